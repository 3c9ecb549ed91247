"""Progress bars on standard error."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def create_progress_bar(label: str, steps: Iterable[Any] | None = None, *, show: bool = True, **options: Any) -> tqdm:
    """Return a tqdm bar over `steps`. It appears after one second, if `show` and standard error is a terminal."""
    return tqdm(steps, desc=label, leave=False, delay=1, disable=None if show else True, **options)

"""A cached property without a lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy_property(Generic[Value]):
    """Compute an attribute on first use and store it in the instance.

    Before Python 3.12, `cached_property` has one lock for all instances, so threads on different segments would block.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:  # pickle looks up the owner of a function that is nested in `compute`
            raise AttributeError(self._compute.__name__)
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))

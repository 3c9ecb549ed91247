"""zamler turns a library of OCR'd books into a tagged corpus that linguists can search."""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING, Any

from zamler.util.version import VERSION

__version__ = VERSION
__all__ = [
    "ZamlerError",
    "diacritize",
    "export_vectors",
    "fold",
    "list_variants",
    "normalize",
    "parse",
    "register",
    "run",
    "search",
    "search_frame",
    "search_treebank",
    "similar",
    "sql",
    "status",
    "tag",
    "tokenize",
    "translit",
]

if TYPE_CHECKING:
    from zamler.api import *


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that a command or a worker imports only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'zamler' has no attribute {name!r}")
    from zamler import api

    return getattr(api, name)

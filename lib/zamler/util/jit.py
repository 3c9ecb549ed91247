"""Decorators that compile functions with numba."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Integer: TypeAlias = Any  # kernels do not distinguish NumPy integers from Python integers
Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}
# Decorates a short function that is called both from kernels and from Python. In a kernel it is inlined without
# reference counting, which would take longer than its work.
kernel_helper = register_jitable(_nrt=False, forceinline=True)


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, and cache it on disk unless no directory is writable (some containers)."""
    try:
        return cast("Function", njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:
        return cast("Function", njit(**_OPTIONS, **options)(function))


def non_allocating_kernel(function: Function) -> Function:
    """Compile a `function` that allocates no array, without reference counting, which can dominate a short loop."""
    return kernel(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile `function` so that numba inlines it into every kernel that calls it."""
    return cast("Function", njit(inline="always", **_OPTIONS)(function))

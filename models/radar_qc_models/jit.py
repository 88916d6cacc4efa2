"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered so that loops vectorise, but NaN keeps its meaning: it marks a missing value.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. The kernel releases the GIL and does not check bounds."""
    # Without forceinline, a kernel that calls another rounds differently when fresh and when loaded from the cache.
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy", forceinline=True)
    return cast(Function, compiler(function))

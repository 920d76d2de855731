"""Array types, and the blocking that keeps intermediate arrays small."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_BLOCK_ELEMENTS = 1 << 20
_LARGEST_BLOCK = 1 << 23
_STRIP = 32


def exact_float(bound: int) -> type[np.floating[Any]]:
    """A floating type that holds every whole number up to `bound`, so that BLAS can sum them."""
    return np.float32 if bound <= 1 << 24 else np.float64


def factorized(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each value's place among them in a narrow type."""
    distinct = np.unique(values)
    places = np.searchsorted(distinct, values)
    return distinct, places.astype(np.int16 if len(distinct) < 1 << 15 else np.int64)


def transposed(x: Array) -> Array:
    """`x.T`, contiguous. Copying it in strips keeps the strided side in the cache."""
    if x.T.flags.c_contiguous:
        return x.T
    result = np.empty(x.shape[::-1], x.dtype)
    for start in range(0, len(x), _STRIP):
        result[:, start : start + _STRIP] = x[start : start + _STRIP].T
    return result


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices over `rows` rows of `width` elements.

    A block stays in cache where it can, and is otherwise long enough for vector instructions.
    """
    size = max(_BLOCK_ELEMENTS // width, min(64, _LARGEST_BLOCK // width), 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def blockwise(function: Callable[[Array], Array], x: Array, width: int) -> Array:
    """`function(x)` for a function of independent rows, a block at a time."""
    empty = function(x[:0])
    result = np.empty((len(x), *empty.shape[1:]), empty.dtype)
    for block in blocks(len(x), width):
        result[block] = function(x[block])
    return result

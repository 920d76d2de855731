"""The array type, and working in blocks of rows so that intermediate arrays stay small."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_BLOCK_ELEMENTS = 1 << 20
_LARGEST_BLOCK = 1 << 23
_STRIP = 32


def exact_float(bound: int) -> type[np.floating[Any]]:
    """Return a float type that holds every integer up to `bound`, so that BLAS sums exactly."""
    return np.float32 if bound <= 1 << 24 else np.float64


def factorized(values: Array) -> tuple[Array, Array]:
    """Return the sorted distinct values, and each value's index among them in a narrow type."""
    distinct = np.unique(values)
    places = np.searchsorted(distinct, values)
    return distinct, places.astype(np.int16 if len(distinct) < 1 << 15 else np.int64)


def transposed(x: Array) -> Array:
    """Return a contiguous `x.T`. It is copied in strips, which keeps both sides in the cache."""
    if x.T.flags.c_contiguous:
        return x.T
    result = np.empty(x.shape[::-1], x.dtype)
    for start in range(0, len(x), _STRIP):
        result[:, start : start + _STRIP] = x[start : start + _STRIP].T
    return result


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Yield slices that cover `rows` rows of `width` elements each.

    A block is small enough to stay in the cache if the rows are narrow, and otherwise has enough
    rows for vector instructions.
    """
    size = max(_BLOCK_ELEMENTS // width, min(64, _LARGEST_BLOCK // width), 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def blockwise(function: Callable[[Array], Array], x: Array, width: int) -> Array:
    """Return `function(x)`, computed a block of rows at a time.

    The rows must be independent. `width` is the number of elements that `function` needs for each.
    """
    remaining = blocks(len(x), width)
    first = function(x[next(remaining, slice(0))])
    result = np.empty((len(x), *first.shape[1:]), first.dtype)
    result[: len(first)] = first
    for block in remaining:
        result[block] = function(x[block])
    return result

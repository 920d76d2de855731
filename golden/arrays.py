"""The array type, and working in blocks of rows so that intermediate arrays stay small."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_BLOCK_ELEMENTS = 1 << 20
_LARGEST_BLOCK = 1 << 23
_STRIP = 32
#: A tile of a table that is stored column by column has at most this many rows.
_TILE_ROWS = 4096
#: This is the smallest buffer, in elements, that `np.setbufsize` accepts.
_LEAST_BUFFER = 16


def exact_float(bound: int) -> type[np.floating[Any]]:
    """Return a float type that holds every integer up to `bound`, so that BLAS sums exactly."""
    return np.float32 if bound <= 1 << 24 else np.float64


def factorized(values: Array) -> tuple[Array, Array]:
    """Return the sorted distinct values, and each value's index among them in a narrow type."""
    distinct = np.unique(values)
    places = np.searchsorted(distinct, values)
    return distinct, places.astype(np.int16 if len(distinct) < 1 << 15 else np.int64)


def is_stored_by_column(x: Array) -> bool:
    """Return whether the table `x` lies in memory column by column, as a data frame does."""
    return bool(x.strides[0] < x.strides[1])


def transposed(x: Array) -> Array:
    """Return a contiguous `x.T`. It is copied in strips, which keeps both sides in the cache."""
    if is_stored_by_column(x) or x.T.flags.c_contiguous:
        return np.ascontiguousarray(x.T)
    result = np.empty(x.shape[::-1], x.dtype)
    for start in range(0, len(x), _STRIP):
        result[:, start : start + _STRIP] = x[start : start + _STRIP].T
    return result


@contextmanager
def unbuffered() -> Iterator[None]:
    """Make NumPy broadcast along rows without copying the operands through its buffers.

    That is twice as fast for long rows of one type, and far slower for operands that need a cast.
    """
    with np.errstate():  # Leaving this restores the buffer's size.
        np.setbufsize(_LEAST_BUFFER)
        yield


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Yield slices that cover `rows` rows of `width` elements each.

    A block is small enough to stay in the cache if the rows are narrow, and otherwise has enough
    rows for vector instructions.
    """
    size = max(_BLOCK_ELEMENTS // width, min(64, _LARGEST_BLOCK // width), 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def tiles(x: Array, weight: int) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and the columns of each of the cache-sized tiles that cover the table `x`.

    `weight` is the number of elements that the work needs for each value. A tile is a few whole
    rows, or a few long columns if the table is stored column by column, as a data frame is.
    """
    if not is_stored_by_column(x):
        return ((rows, slice(None)) for rows in blocks(len(x), weight * x.shape[1]))
    height = min(len(x), _TILE_ROWS)
    width = max(_BLOCK_ELEMENTS // weight // max(height, 1), 1)
    corners = product(range(0, len(x), _TILE_ROWS), range(0, x.shape[1], width))
    return ((slice(top, top + height), slice(left, left + width)) for top, left in corners)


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

"""Array types, and the blocking that keeps intermediate arrays small."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_BLOCK_ELEMENTS = 1 << 20


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices over `rows` rows of `width` elements, each small enough to stay in cache."""
    size = max(64, _BLOCK_ELEMENTS // width)
    return (slice(start, start + size) for start in range(0, rows, size))


def blockwise(function: Callable[[Array], Array], x: Array, width: int) -> Array:
    """`function(x)` for a function of independent rows, a block at a time."""
    empty = function(x[:0])
    result = np.empty((len(x), *empty.shape[1:]), empty.dtype)
    for block in blocks(len(x), width):
        result[block] = function(x[block])
    return result

"""The Hamming distance between packed thermometer words."""

import numpy as np

from thermohd.golden.arrays import Array, blockwise


def expand(levels: Array, bits: int) -> Array:
    """Return the thermometer words of (n, D) levels as booleans, (n, bits, D)."""
    return levels[:, None, :] > np.arange(bits, dtype=np.uint8)[:, None]


def pack(levels: Array, bits: int) -> Array:
    """Return the thermometer words of (n, D) levels, packed into n rows of 64-bit integers."""
    n, dim = levels.shape
    packed = np.zeros((n, -(-dim * bits // 64) * 8), np.uint8)
    packed[:, : -(-dim * bits // 8)] = np.packbits(expand(levels, bits).reshape(n, dim * bits), 1)
    return packed.view(np.uint64)


def hamming(queries: Array, classes: Array) -> Array:
    """Return the distances, (n, L), between packed queries and packed classes."""

    def count(block: Array) -> Array:
        ones = np.bitwise_count(block ^ classes[:, None])
        return np.asarray(np.einsum("lnw->nl", ones, dtype=dtype, casting="safe"), np.int32)

    dtype = np.promote_types(np.uint16, np.min_scalar_type(64 * classes.shape[1]))
    return blockwise(count, queries, classes.size * 4)

"""The fast Hadamard transform, which the encoders and the front ends share."""

import numpy as np

from .arrays import Array


def hadamard_matrix(points: int) -> Array:
    """Return the Hadamard matrix of this size, in Sylvester's order."""
    return np.asarray(butterfly(np.eye(points, dtype=np.int8)[None])[0])


def butterfly(values: Array) -> Array:
    """Return the Hadamard transform along the middle axis of (steps, P, n) `values`.

    The array `values` is overwritten.
    """
    steps, points, n = values.shape
    spare = np.empty_like(values)
    for stage in range(points.bit_length() - 1):
        shape = (steps, points >> (stage + 1), 2, n << stage)
        pairs, result = values.reshape(shape), spare.reshape(shape)
        np.add(pairs[:, :, 0], pairs[:, :, 1], out=result[:, :, 0])
        np.subtract(pairs[:, :, 0], pairs[:, :, 1], out=result[:, :, 1])
        values, spare = spare, values
    return values

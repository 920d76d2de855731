"""The quantisers that TQHD is compared with. They run in software only.

Each turns class vectors, (L, D), into a matrix of the same shape that few bits describe. A query is
reduced to its signs, and the class with the largest dot product wins.
"""

from collections.abc import Callable

import numpy as np

from thermohd.golden.arrays import Array, blocks
from thermohd.golden.memory.thermometer import normalize
from thermohd.golden.reference import Rows

TERNARY_THRESHOLD = 0.42
RETRAINING_RATE = 0.05
RETRAINING_ROUNDS = 10


def sign(vectors: Array) -> Array:
    """Return +1 where a value is above zero, and -1 elsewhere."""
    signs = (vectors > 0).astype(np.float32)
    signs *= 2
    signs -= 1
    return signs


def nearest(queries: Array, memory: Array) -> Array:
    """Return each query's class. In a memory of signs, it has the least Hamming distance."""
    return np.asarray((sign(queries) @ memory.astype(np.float32).T).argmax(axis=1))


def ternary(vectors: Array) -> Array:
    """Quantise as QuantHD does: to signs, with 0 within 0.42 deviations of zero."""
    unit = normalize(vectors)
    return np.asarray(sign(unit) * (np.abs(unit) > TERNARY_THRESHOLD * unit.std(ddof=1)))


def uniform(vectors: Array, bits: int) -> Array:
    """Quantise as ReHD does: to 2 ** `bits` evenly spaced values, which are searched by cosine.

    The spacing is the one, of 64 tried, that leaves the least squared error.
    """
    unit, half = normalize(vectors), 2.0 ** (bits - 1)

    def rounded(spacing: float) -> Array:
        return np.asarray((np.ceil(unit / spacing).clip(1 - half, half) - 0.5) * spacing)

    spacings = (np.abs(unit).max() or 1) / half * np.geomspace(1 / 16, 2, 64)
    return normalize(rounded(min(spacings, key=lambda s: np.square(rounded(s) - unit).sum())))


def projected(vectors: Array, bits: int) -> Array:
    """Quantise as PQ-HDC does: each class becomes a weighted sum of `bits` vectors of signs.

    Each vector holds the signs of what those before it left unexplained. The weights are fitted by
    least squares.
    """
    memory = np.empty(vectors.shape)
    for number, vector in enumerate(normalize(vectors)):
        residual, signs = vector, []
        for _ in range(bits):
            signs.append(sign(residual))
            residual = residual - signs[-1] * np.abs(residual).mean()
        basis = np.array(signs, np.float64).T
        memory[number] = basis @ np.linalg.lstsq(basis, vector)[0]
    return normalize(memory)


def retrained(
    quantize: Callable[[Array], Array], vectors: Array, hypervectors: Rows, y: Array
) -> Array:
    """Retrain as QuantHD and ReHD do: the quantised memory's mistakes correct the float one.

    Of the first memory and the ten that follow, the one with the fewest training mistakes is kept.
    """
    vectors, rows = vectors.astype(np.float64), np.arange(len(y))
    best, fewest = vectors, len(y) + 1
    for _ in range(RETRAINING_ROUNDS + 1):
        memory, mistakes = quantize(vectors), 0
        for block in blocks(len(y), vectors.shape[1]):
            queries, right = hypervectors[rows[block]], y[block]
            found = nearest(queries, memory)
            wrong, classes = found != right, np.arange(len(vectors))[:, None]
            moves = (right[wrong] == classes).astype(np.float32) - (found[wrong] == classes)
            vectors += RETRAINING_RATE * (moves @ queries[wrong])
            mistakes += int(wrong.sum())
        if mistakes < fewest:
            best, fewest = memory, mistakes
        if not mistakes:
            break
    return best

"""Aware training: class levels learnt against the Hamming distance that the chip computes."""

import math

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.memory.hamming import hamming, pack
from thermohd.golden.prng import GOLDEN_SECTION
from thermohd.golden.progress import track
from thermohd.golden.reference import Rows, bundle

from .descent import BATCH, Adam, batches, class_errors

#: RATE is Adam's first step size, as a fraction of the level range, and it decays along a cosine.
#: A run longer than USUAL_STEPS starts lower, and a shorter one higher, up to MOST_RATE.
RATE, MOST_RATE, USUAL_STEPS = 0.03, 0.08, (800, 2000)
#: The starting levels' deviation about the middle, as a fraction of the level range.
SPREAD = 0.15
_START_ROWS = 8192
_SLOPE_ROWS = 1024


def fit_levels(
    queries: Rows,
    y: Array,
    *,
    classes: int,
    bits: int,
    steps: int,
    margin: float,
    rng: np.random.Generator,
) -> Array:
    """Learn the class levels, (L, D), from the levels of `queries` with class indices `y`.

    Each class keeps real-valued *latent* levels, which Adam updates. The forward pass rounds them
    and takes the true Hamming distances. The backward pass needs a distance's slope with respect to
    a class's level. It takes the slope for the typical query, less 2 / B for each level by which
    this query is above the mean.

    The right class has to win by `margin` times sqrt(D * B) before a sample stops mattering. A wide
    margin guards little data against overfitting, but with much data it wastes the memory.
    """
    examples = rng.permutation(len(y))[:_START_ROWS]
    latent = starting_levels(queries, y, classes, bits, examples)
    slopes = level_slopes(queries[examples[:_SLOPE_ROWS]], bits)
    first_rate = bits * min(RATE * math.sqrt(np.clip(steps, *USUAL_STEPS) / steps), MOST_RATE)
    adam, batch = Adam(latent, first_rate, steps, (0, bits)), min(BATCH, len(y))
    words = _packed_once(queries, bits) if steps * batch > len(y) else None
    for _, rows in zip(track(range(steps), "training"), batches(len(y), batch, rng), strict=False):
        levels = queries[rows]
        packed = pack(levels, bits) if words is None else words[rows]
        distances = hamming(packed, pack(np.rint(latent).astype(np.uint8), bits))
        error, informative = class_errors(distances, y[rows], margin, latent.shape[1] * bits)
        adam.step(level_gradient(latent, levels[informative], error, slopes))
    return np.asarray(np.rint(latent), np.uint8)


def level_gradient(latent: Array, queries: Array, error: Array, slopes: Array) -> Array:
    """Return the gradient of the `latent` class levels, for the `class_errors` of `queries`."""
    gradient = error.T @ queries.astype(np.float32)
    columns = np.arange(0, slopes.size, slopes.shape[1])
    gradient += error.sum(axis=0)[:, None] * slopes.take(columns + latent.astype(np.uint8))
    return np.asarray(gradient)


def _packed_once(queries: Rows, bits: int) -> Array | None:
    """Return the thermometer words of all the `queries`, if their levels are kept in memory."""
    if not isinstance(queries, np.ndarray):
        return None
    return blockwise(lambda levels: pack(levels, bits), queries, queries.shape[1] * bits)


def level_slopes(levels: Array, bits: int) -> Array:
    """Return the part of the gradient that depends on a class's level, (D, B + 1).

    Added to a query's level, it gives -B / 2 times the slope. One slope for all levels would have
    the wrong sign in a dimension whose queries hardly vary.
    """
    below = np.stack([(levels <= min(n, bits - 1)).mean(axis=0) for n in range(bits + 1)], axis=1)
    return np.asarray(bits / 2 * (1 - 2 * below) - levels.mean(axis=0)[:, None], np.float32)


def starting_levels(queries: Rows, y: Array, classes: int, bits: int, rows: Array) -> Array:
    """Return the starting latent levels: the centred centroids, shrunk about the middle level."""
    counts = np.bincount(y[rows], minlength=classes)[:, None]
    sums = bundle(queries, y, classes, rows)
    centroids = (sums - counts * sums.sum(axis=0) / len(rows)) / np.maximum(counts, 1)
    spread = SPREAD * bits / (centroids.std() or 1)
    # Dimensions that behave alike would otherwise all cross a rounding boundary in the same step,
    # and swing a class's distances far more than the gradient asks.
    stagger = np.arange(sums.shape[1]) * GOLDEN_SECTION % 1 - 0.5
    return np.asarray(np.clip(bits / 2 + spread * centroids + stagger, 0, bits), np.float32)

"""The parts of gradient descent that aware training uses: batches, the loss, and Adam."""

import math
from collections.abc import Iterator

import numpy as np

from thermohd.golden.arrays import Array

BATCH = 128
#: A logit is -SHARPNESS * distance / sqrt(margin * D * B).
SHARPNESS = 3.0
#: A sample is left out of a step if its error is under this share of the batch's mean.
_NEGLIGIBLE = 0.05


def batches(samples: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield batches of row numbers without end, shuffling the rows afresh for each epoch."""
    while True:
        order = rng.permutation(samples)
        for start in range(0, samples - size + 1, size):
            yield order[start : start + size]


def class_errors(distances: Array, y: Array, margin: float, word_bits: int) -> tuple[Array, Array]:
    """Return the loss's gradient with respect to the logits, and the rows that it is given for.

    The loss is the cross-entropy of the `distances`, (n, L), between hypervectors of `word_bits`
    bits. The right class has to win by `margin` times sqrt(`word_bits`) before a sample stops
    mattering. Samples that are won by far are left out, as they would only cost time.
    """
    right = np.arange(len(y)), y
    logits = distances.astype(np.float32) * -np.float32(SHARPNESS / math.sqrt(margin * word_bits))
    logits[right] -= SHARPNESS * math.sqrt(margin)
    # The floor keeps subnormal numbers, which are slow, out of the products that follow.
    error = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -20))
    error /= error.sum(axis=1, keepdims=True)
    error[right] -= 1
    informative = np.flatnonzero(error[right] <= _NEGLIGIBLE * error[right].mean())
    return error[informative], informative


class Adam:
    """Updates `values` in place, at a `rate` that decays along a cosine over so many `steps`.

    The values stay within `limits`, if there are any.
    """

    def __init__(
        self, values: Array, rate: float, steps: int, limits: tuple[float, float] | None = None
    ) -> None:
        self._values, self._rate, self._steps, self._limits = values, rate, steps, limits
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)
        self._done = 0

    def step(self, gradient: Array) -> None:
        """Move the values against this `gradient`."""
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rate = self._rate * (1 + math.cos(math.pi * self._done / self._steps)) / 2
        self._done += 1
        unbiased = math.sqrt(1 - 0.99**self._done) / (1 - 0.9**self._done)
        self._values -= self._mean * (rate * unbiased) / (np.sqrt(self._square) + 1e-6)
        if self._limits:
            self._values.clip(*self._limits, out=self._values)

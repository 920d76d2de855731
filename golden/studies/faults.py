"""Accuracy with random bits flipped, in the memories as they are really stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.model.baseline import Baseline, features_of
from thermohd.golden.model.model import COUNTER_BITS, Model
from thermohd.golden.model.online import Learner

from . import quantizers

#: The number of random patterns of faults over which a figure is averaged.
DRAWS = 5
#: A flipped counter does no harm until its class is corrected, so this many lessons follow.
LESSONS = 1000


def flipped(words: Array, bits: int, rate: float, rng: np.random.Generator) -> Array:
    """Flip each of the low `bits` bits of some bytes, with probability `rate`."""
    flips = np.zeros(words.shape, np.uint8)
    for bit in range(bits):
        flips |= (rng.random(words.shape, np.float32) < rate).astype(np.uint8) << bit
    return np.asarray(words.astype(np.uint8) ^ flips)


@dataclass(frozen=True, eq=False)
class Faults:
    """A study of bit faults in `model` and in the classifiers that it is compared with.

    `learnt` and `test` each hold raw samples and their class indices. `vectors` are floating-point
    classes on the same encoder, whose signs are one of those classifiers.
    """

    model: Model
    vectors: Array
    learnt: tuple[Array, Array]
    test: tuple[Array, Array]

    def accuracies(self, rate: float) -> dict[str, float]:
        """Return the test accuracy for each memory, with a share `rate` of its bits flipped."""
        memories: dict[str, Callable[[float, np.random.Generator], Array]] = {
            "class memory": self._classes,
            "learning counters": self._counters,
            "sign quantisation": self._signs,
        }
        if self._logistic:
            memories["int8 logistic regression"] = self._weights
        rng, draws = np.random.default_rng(self.model.seed), range(DRAWS if rate else 1)
        return {
            name: float(np.mean([predict(rate, rng) == self.test[1] for _ in draws]))
            for name, predict in memories.items()
        }

    @cached_property
    def _inputs(self) -> Array:
        return self.model.inputs(self.test[0])

    def _nearest(self, levels: Array) -> Array:
        """Classify with these class levels. The circuit reads a level above the top as the top."""
        levels = np.minimum(levels, self.model.geometry.bits).astype(np.uint8)
        return replace(self.model, class_levels=levels).nearest(self._inputs)

    def _classes(self, rate: float, rng: np.random.Generator) -> Array:
        model = self.model
        return self._nearest(flipped(model.class_levels, model.geometry.level_bits, rate, rng))

    def _counters(self, rate: float, rng: np.random.Generator) -> Array:
        model, (x, y) = self.model, self.learnt
        learner, rows = Learner(model, len(model.labels)), rng.permutation(len(y))[:LESSONS]
        learner.state[:] = flipped(learner.state, COUNTER_BITS, rate, rng)
        learner.learn(model.inputs(x[rows]), y[rows])
        # The worst case, in which every class has been corrected since.
        return self._nearest(learner.state[1:] >> COUNTER_BITS - model.geometry.level_bits)

    def _signs(self, rate: float, rng: np.random.Generator) -> Array:
        memory = quantizers.sign(flipped(self.vectors > 0, 1, rate, rng))
        return blockwise(
            lambda x: quantizers.nearest(self.model.encode(x), memory),
            self._inputs,
            memory.shape[1],
        )

    @cached_property
    def _logistic(self) -> tuple[Baseline, Array] | None:
        """The logistic regression, and the value of one int8 step in each of its weights.

        One step size serves all the weights of the standardised features.
        """
        if (baseline := Baseline.fit(*self.learnt, len(self.model.labels))) is None:
            return None
        spread = np.nan_to_num(np.nanstd(features_of(self.learnt[0][:10_000]), axis=0))[:, None]
        largest = np.abs(baseline.weights * spread).max()
        return baseline, (largest or 1) / 127 / np.where(spread > 0, spread, np.inf)

    def _weights(self, rate: float, rng: np.random.Generator) -> Array:
        assert self._logistic
        baseline, step = self._logistic
        stored = np.rint(baseline.weights / np.where(step > 0, step, np.inf)).astype(np.int8)
        weights = flipped(stored, 8, rate, rng).view(np.int8) * step
        return replace(baseline, weights=weights).nearest(self.test[0])

"""Training a learnt projection's weights and phases together with the class levels."""

import math

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.learnt import LearntProjection, gathered, step_sums
from thermohd.golden.progress import track
from thermohd.golden.reference import Rows
from thermohd.golden.tables import Tables

from . import aware
from .descent import BATCH, Adam, batches, class_errors

#: Adam's first step sizes: for a weight of each width, for a phase in radians, and for a class
#: level as a share of the level range.
_WEIGHT_RATES, _PHASE_RATE, _LEVEL_RATE = {2: 0.08, 3: 0.12}, 0.05, 0.03
#: The weights settle after this share of the steps. A weight that flips changes its dimension at a
#: stroke, so the phases and the levels need some time after the last flip.
_WEIGHT_SHARE = 0.7
#: The features' means come from this many samples, and the starting levels from the second number.
_MEAN_ROWS, _START_ROWS = 4096, 2048
#: The slopes of the class levels are measured again after every so many steps.
_SLOPE_STEPS = 50
#: Noise is drawn once, and each batch takes it from one of this many starting points.
_NOISE_STARTS = 1 << 17


class LatentProjection:
    """A learnt projection with real-valued weights and phases, which the forward pass rounds.

    Samples run along the last axis of every array. The features are centred, so that a weight's
    gradient does not also move its dimension's mean phase.
    """

    def __init__(
        self,
        encoder: LearntProjection,
        start: Tables,
        mean: Array,
        thresholds: Array,
        rng: np.random.Generator,
    ) -> None:
        self._encoder, self._start = encoder, start
        self._read = encoder.features_read(start)
        self._mean = np.r_[mean, 0].astype(np.float32)[:, None]
        self._read_means = self._mean[self._read]
        #: The angles, in radians, of one unit of a sum and of one step of a stored phase.
        self._unit = math.tau / (1 << encoder.turn_bits)
        self._phase_step = math.tau / (1 << encoder.phase_bits)
        boundaries = (encoder.phase_limits(thresholds) + 1) * self._phase_step
        self._cosines = np.cos(boundaries).astype(np.float32)[:, None, None]
        self.weights = encoder.by_step(start.arrays["weights"])
        self.weights += rng.uniform(-0.5, 0.5, self.weights.shape)
        self.phases = encoder.by_step(start.arrays["phases"][None]) * self._phase_step

    def _rounded(self) -> tuple[Array, Array, Array]:
        """Return the integer weights and phases, and the angles that they give the mean sample."""
        most = self._encoder.largest_weight
        weights = np.rint(self.weights).clip(-most, most)
        unphased = (
            weights @ self._read_means + self._encoder.constants(weights) + 0.5
        ) * self._unit
        phases = np.rint((self.phases - unphased) / self._phase_step)
        return weights, phases, unphased + phases * self._phase_step

    def forward(self, inputs: Array, noise: Array | None = None) -> tuple[Array, Array]:
        """Return the centred features, (J + 1, n), and the angles, (D, n)."""
        columns = np.zeros((len(self._mean), len(inputs)), np.float32)
        columns[:-1] = inputs.T
        columns -= self._mean
        if noise is not None:
            columns[:-1] += noise
        weights, _, offsets = self._rounded()
        angles = step_sums(weights * self._unit, self._read, columns)
        angles += offsets
        return columns, angles.reshape(-1, len(inputs))

    def weight_gradient(self, gradient: Array, columns: Array) -> Array:
        """Return the weights' gradient, given the angles', (steps, P, n), and centred features."""
        result = np.empty_like(self.weights)
        for steps, features in gathered(self._read, columns):
            np.matmul(gradient[steps], features.swapaxes(1, 2), out=result[steps])
        return result

    def thermometer(self, angles: Array) -> Array:
        """Return the thermometer words of those angles, as booleans, (B, D, n)."""
        return np.asarray(np.cos(angles[: self._encoder.dim]) > self._cosines)

    def tables(self) -> Tables:
        """Return the tables of the rounded projection."""
        encoder, specs = self._encoder, self._encoder.tables
        weights, phases, _ = self._rounded()
        trained = {
            "weights": specs["weights"].rounded(
                weights.reshape(-1, encoder.fan_in)[: encoder.dim].T
            ),
            "phases": specs["phases"].rounded(
                phases.ravel()[: encoder.dim] % (1 << encoder.phase_bits)
            ),
        }
        return Tables(self._start.seed, {**self._start.arrays, **trained})


def fit_projection(
    encoder: LearntProjection,
    start: Tables,
    inputs: Rows,
    y: Array,
    *,
    classes: int,
    thresholds: Array,
    steps: int,
    margin: float,
    noise: float,
    rng: np.random.Generator,
) -> tuple[Tables, Array]:
    """Learn the tables and the class levels, (L, D), from int8 `inputs` with class indices `y`.

    The loss is that of aware training. The forward pass computes the chip's levels, apart from
    Gaussian `noise` of this many input steps on each feature. The backward pass goes straight
    through every rounding, and takes a level to rise evenly with the cosine.
    """
    bits, dim, batch = len(thresholds), encoder.dim, min(BATCH, len(y))
    examples = rng.permutation(len(y))[:_MEAN_ROWS]
    latent = LatentProjection(encoder, start, inputs[examples].mean(axis=0), thresholds, rng)
    examples = examples[:_START_ROWS]
    _, angles = latent.forward(inputs[examples])
    queries = latent.thermometer(angles).sum(axis=0, dtype=np.uint8).T
    levels = aware.starting_levels(queries, y[examples], classes, bits, np.arange(len(examples)))
    most, weight_rate = encoder.largest_weight, _WEIGHT_RATES[encoder.weight_bits]
    weight_steps = math.ceil(_WEIGHT_SHARE * steps)
    weights = Adam(latent.weights, weight_rate, weight_steps, (-most - 0.5, most + 0.5))
    phases = Adam(latent.phases, _PHASE_RATE, steps)
    class_levels = Adam(levels, _LEVEL_RATE * bits, steps, (0, bits))
    size = encoder.features * batch
    pool = rng.standard_normal(size + _NOISE_STARTS, np.float32) * noise if noise else None
    draws = zip(track(range(steps), "training"), batches(len(y), batch, rng), strict=False)
    for step, rows in draws:
        drawn = (
            None if pool is None else pool[rng.integers(_NOISE_STARTS) :][:size].reshape(-1, batch)
        )
        columns, angles = latent.forward(inputs[rows], drawn)
        words = latent.thermometer(angles)
        queries = words.sum(axis=0, dtype=np.uint8)
        if step % _SLOPE_STEPS == 0:
            slopes = aware.level_slopes(queries.T, bits)
        rounded = np.rint(levels)
        ones = (rounded[:, None] > np.arange(bits)[:, None]).reshape(classes, -1)
        signs = 1 - 2 * ones.astype(np.float32)
        distances = (signs @ words.reshape(-1, batch).astype(np.float32)).T + rounded.sum(axis=1)
        error, informative = class_errors(distances, y[rows], margin, dim * bits)

        gradient = np.zeros((len(angles), len(informative)), np.float32)
        gradient[:dim] = (bits / 2 - rounded).T @ error.T
        gradient *= np.sin(angles.take(informative, axis=1))
        by_step = gradient.reshape(encoder.steps, encoder.points, -1)
        if step < weight_steps:
            weights.step(latent.weight_gradient(by_step, columns.take(informative, axis=1)))
        phases.step(by_step.sum(axis=2, keepdims=True))
        taken = queries.take(informative, axis=1).T
        class_levels.step(aware.level_gradient(levels, taken, error, slopes))
    return latent.tables(), np.rint(levels).astype(np.uint8)

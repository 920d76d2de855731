"""Scoring options on parts of the training data that are held back from a trial."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.composite import Composite
from thermohd.golden.model.model import decide
from thermohd.golden.train.configure import encoder_of, scaler_of
from thermohd.golden.train.descent import BATCH
from thermohd.golden.train.options import Options
from thermohd.golden.train.splits import Runs, splits
from thermohd.golden.train.trainer import fit

log = logging.getLogger(__name__)

_FOLDS = 5
#: Folds are added until this many rows are scored in all.
_MIN_SCORED_ROWS = 1000
#: One fold scores at most this many rows.
_MAX_SCORED_ROWS = 10_000
#: A trial learns from about this many input values at most, which limits the rows of large samples.
_MAX_TRIAL_VALUES = 1 << 27
_MIN_STEPS, _MAX_STEPS = 100, 2000
_MIN_LEARNING_STEPS = 250
#: Even a quick trial takes enough rows to expect this many of the rarest class.
_ROWS_PER_CLASS = 50
#: Tuning does not make up for this many times the mistakes, or for this many times fewer hits.
_HOPELESS_FACTOR = 2
#: The share of the validation samples that the default threshold marks as unsure.
UNSURE_SHARE = 0.05


@dataclass(frozen=True)
class Effort:
    """The length of a trial: the most `rows` that it learns from, and its `epochs`.

    Each fold scores at most `scored` rows, and trains for at least `least_steps`.

    A basis takes many steps to learn, however few the rows are. Its trial has at least `learning`
    steps x dimensions, which all its folds share.
    """

    rows: int
    epochs: int
    learning: int
    scored: int = _MAX_SCORED_ROWS
    least_steps: int = _MIN_STEPS

    def steps(self, options: Options, rows: int, folds: int) -> int:
        """Return the number of training steps for each of `folds` folds of `rows` rows."""
        steps = max(self.epochs * math.ceil(rows / BATCH), self.least_steps)
        if options.learns_basis and options.dim:
            steps = max(steps, self.learning // options.dim // max(folds, 1), _MIN_LEARNING_STEPS)
        return min(steps, _MAX_STEPS)


#: A screening trial shows only whether a way of encoding a sample is hopeless.
SCREEN = Effort(rows=500, epochs=4, learning=0, scored=300, least_steps=30)
#: A quick trial is enough to rank ways of encoding a sample.
QUICK = Effort(rows=16_000, epochs=4, learning=200_000)
#: Sizes and training settings differ only late in training, so they need a longer trial.
TRIAL = Effort(rows=50_000, epochs=15, learning=800_000)


class _Rows(NamedTuple):
    """The most rows of each fold that a trial learns from, and the most that it scores."""

    learnt: int
    scored: int


class _Result(NamedTuple):
    accuracy: float
    unsure_below: int


def _unsure_threshold(margins: list[Array]) -> int:
    """Return the margin below which `UNSURE_SHARE` of the results lie. A tie is always unsure."""
    found = np.quantile(np.concatenate(margins), UNSURE_SHARE, method="lower") if margins else 0
    return max(int(found), 1)


class Validation:
    """Scores options by short training runs on raw samples `x` with class indices `y`.

    Small data is split into several folds, so that each score rests on enough rows. No fold
    separates the samples of one of the `runs`. If the data has a validation part of its own, pass
    its samples and class indices as `held_back`; it is then the only fold. No trial is run twice.

    Attributes
    ----------
    x, y
        The training samples and their class indices, followed by any that were `held_back`.
    samples, classes
        The numbers of training samples and of classes.
    folds
        For each fold, the numbers of the rows to learn from and of the rows to score, shuffled.
    """

    def __init__(
        self, x: Array, y: Array, runs: Runs | None, held_back: tuple[Array, Array] | None = None
    ) -> None:
        self.x, self.y = x, y
        self.samples = len(y)
        self.classes = int(y.max()) + 1
        parts = splits(y, _FOLDS, runs)
        if held_back is not None:
            self.x = np.concatenate([x, held_back[0].reshape(-1, *x.shape[1:])])
            self.y = np.concatenate([y, held_back[1]])
            shuffled = np.random.default_rng(0).permutation(len(held_back[1]))
            parts = iter([(np.arange(len(y)), len(y) + shuffled)])
        self.folds: list[tuple[Array, Array]] = []
        self._min_rows = _ROWS_PER_CLASS * len(y) // max(int(np.bincount(y).min()), 1)
        max_rows = max(min(TRIAL.rows, _MAX_TRIAL_VALUES // x[:1].size), _MIN_SCORED_ROWS)
        for kept, held in parts:
            if len(held):
                kept = np.random.default_rng(0).choice(
                    kept, min(max_rows, len(kept)), replace=False
                )
                self.folds.append((kept, held[: min(max_rows, _MAX_SCORED_ROWS)]))
            if sum(len(held) for _, held in self.folds) >= _MIN_SCORED_ROWS:
                break
        self._cached_trial = cache(self._trial)
        # Copying the rows of large data takes as long as a quick trial, so the latest copy is kept.
        self._samples = lru_cache(1)(self._copy_samples)
        self._front_end_outputs = lru_cache(4)(self._run_front_end)

    def accuracy(self, options: Options, effort: Effort = TRIAL) -> float:
        """Return the `score` of a model that is trained with `options` for the given `effort`."""
        return self._cached_trial(options, *self._length(options, effort)).accuracy

    def accuracy_in_full(self, options: Options) -> float:
        """Return the `score` of a model whose training is not cut short."""
        rows, _ = self._length(options, TRIAL)
        return self._cached_trial(options, rows, None).accuracy

    def unsure_below(self, options: Options) -> int:
        """Return the margin that all but `UNSURE_SHARE` of the validation samples reach."""
        return self._cached_trial(options, *self._length(options, TRIAL)).unsure_below

    def score(self, predicted: list[Array]) -> float:
        """Return the mean of accuracy and balanced accuracy, so that a rare class counts too.

        `predicted` has, for each fold, the predicted classes of the first rows that it scores.
        """
        if not self.folds:
            return 0.0
        pairs = zip(self.folds, predicted, strict=True)
        truth = np.concatenate([self.y[held[: len(found)]] for (_, held), found in pairs])
        right = np.concatenate(predicted) == truth
        counts = np.bincount(truth)
        recalls = np.bincount(truth, right)[counts > 0] / counts[counts > 0]
        return float(right.mean() + recalls.mean()) / 2

    def noise(self, accuracy: float, effort: Effort = TRIAL) -> float:
        """Return the standard error of a score of `accuracy`."""
        scored = sum(min(len(held), effort.scored) for _, held in self.folds)
        return math.sqrt(accuracy * (1 - accuracy) / max(scored, 1))

    def clearly_beats(self, accuracy: float, other: float) -> bool:
        """Return whether `accuracy` leads `other` by more than the noise of their difference."""
        return accuracy - other > math.hypot(self.noise(accuracy), self.noise(other))

    def is_hopeless(self, options: Options, peer: Options, effort: Effort) -> bool:
        """Return whether a trial leaves `options` too far behind `peer` to be worth tuning."""
        target = self.accuracy(peer, effort)
        lowest = max(1 - _HOPELESS_FACTOR * (1 - target), target / _HOPELESS_FACTOR)
        return self.accuracy(options, effort) < lowest - 2 * self.noise(target, effort)

    def _length(self, options: Options, effort: Effort) -> tuple[_Rows, int]:
        """Return a trial's rows and its steps, in each fold.

        On small data the efforts agree, and so share trials.
        """
        available = max((len(part) for fold in self.folds for part in fold), default=0)
        rows = min(max(effort.rows, self._min_rows), available)
        return _Rows(rows, effort.scored), effort.steps(options, rows, len(self.folds))

    def _trial(self, options: Options, rows: _Rows, steps: int | None) -> _Result:
        """Train on the first `rows` of each fold for at most `steps` steps, and score it."""
        predicted, margins = [], []
        remaining, inputs = self._inputs(options, rows)
        for (kept, _), (learnt, scored) in zip(self.folds, inputs, strict=True):
            model = fit(
                learnt, self.y[kept[: rows.learnt]], self.classes, remaining, trial=steps
            ).model
            fold_classes, fold_margins = decide(model.distances(model.inputs(scored)))
            predicted.append(fold_classes)
            margins.append(fold_margins)
        accuracy = self.score(predicted)
        length = f"{steps} steps" if steps else "training in full"
        log.debug(
            "Validation %.1f %% after %s: %s", 100 * accuracy, length, options.describe(),
            extra={"trial": True},
        )  # fmt: skip
        return _Result(accuracy, _unsure_threshold(margins))

    def _copy_samples(self, rows: _Rows) -> list[tuple[Array, Array]]:
        """Return, for each fold, so many raw samples to learn from and so many to score."""
        return [
            (self.x[kept[: rows.learnt]], self.x[held[: rows.scored]]) for kept, held in self.folds
        ]

    def _inputs(
        self, options: Options, rows: _Rows
    ) -> tuple[Options, Iterable[tuple[Array, Array]]]:
        """Return the options that a trial trains with, and each fold's inputs for it.

        A front end is slow, and most options do not affect it. So its outputs are cached, and the
        rest of the model is trained on them as on a table.
        """
        if options.front_end_class is None:
            return options, self._samples(rows)
        points = options.encoder_class.allowed_points[0]
        front_end = replace(
            options, dim=1, points=points, sigma=None, scaling=None, margin=None, noise=None
        )
        scaling = "feature" if options.scaling == "sensor" else options.scaling
        cleared: dict[str, Any] = dict.fromkeys(options.front_end_class.own_options)
        rest = replace(options, framing="none", scaling=scaling, **cleared)
        return rest, self._front_end_outputs(front_end, rows)

    def _run_front_end(self, options: Options, rows: _Rows) -> list[tuple[Array, Array]]:
        """Return `_samples` as they leave the front end of `options`."""
        shape = self.x.shape[1:]
        encoder = encoder_of(options, shape)
        assert isinstance(encoder, Composite)
        measure, outputs = encoder.front_end.measure, []
        for parts in self._samples(rows):
            learnt, scored = map(encoder.arrange, parts)
            quantize = scaler_of(encoder, learnt, options, shape).quantize
            outputs.append((measure(quantize(learnt)), measure(quantize(scored))))
        return outputs

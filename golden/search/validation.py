"""Scoring options on parts of the training data that are held back from a trial."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.composite import Composite
from thermohd.golden.model.model import decide
from thermohd.golden.train.aware import BATCH
from thermohd.golden.train.configure import encoder_of, scaler_of
from thermohd.golden.train.options import Options
from thermohd.golden.train.splits import Runs, splits
from thermohd.golden.train.trainer import fit

log = logging.getLogger(__name__)

_FOLDS = 5
_LEAST_VALIDATED = 1000
_MOST_VALIDATED = 10_000
_TRIAL_VALUES = 1 << 27
_LEAST_STEPS, _MOST_STEPS = 100, 2000
#: However small the effort, a trial has room for this many rows of the rarest class.
_ROWS_A_CLASS = 50
UNSURE_SHARE = 0.05


@dataclass(frozen=True)
class Effort:
    """How far a trial goes: the most `rows` that it learns from or scores, and its `epochs`."""

    rows: int
    epochs: int

    def steps(self, rows: int) -> int:
        return min(max(self.epochs * math.ceil(rows / BATCH), _LEAST_STEPS), _MOST_STEPS)


#: Enough to tell what is hopeless; to rank encoders; to rank sizes and ways of training.
SKIM, GLANCE, TRIAL = Effort(1500, 4), Effort(16_000, 4), Effort(50_000, 15)


def thin_margin(margins: list[Array]) -> int:
    """The threshold for an unsure result. A tie is always one."""
    found = np.quantile(np.concatenate(margins), UNSURE_SHARE, method="lower") if margins else 0
    return max(int(found), 1)


class Validation:
    """`folds` has the rows to learn from and those to score, for raw samples `x` of classes `y`.

    Small data has several folds, so that a choice rests on enough rows. Both parts are shuffled.
    Samples and classes that were `held_back` for the purpose make the only fold, and are added to
    `x` and `y` after the training `samples`.
    """

    def __init__(
        self, x: Array, y: Array, runs: Runs | None, held_back: tuple[Array, Array] | None = None
    ) -> None:
        self.x, self.y, self.samples, self.classes = x, y, len(y), int(y.max()) + 1
        parts = splits(y, _FOLDS, runs)
        if held_back is not None:
            self.x = np.concatenate([x, held_back[0].reshape(-1, *x.shape[1:])])
            self.y = np.concatenate([y, held_back[1]])
            shuffled = np.random.default_rng(0).permutation(len(held_back[1]))
            parts = iter([(np.arange(len(y)), len(y) + shuffled)])
        self.folds: list[tuple[Array, Array]] = []
        self._least_rows = _ROWS_A_CLASS * len(y) // max(int(np.bincount(y).min()), 1)
        most = max(min(TRIAL.rows, _TRIAL_VALUES // x[:1].size), _LEAST_VALIDATED)
        for kept, held in parts:
            if len(held):
                kept = np.random.default_rng(0).choice(kept, min(most, len(kept)), replace=False)
                self.folds.append((kept, held[: min(most, _MOST_VALIDATED)]))
            if sum(len(held) for _, held in self.folds) >= _LEAST_VALIDATED:
                break
        self._tried, self._logarithms = cache(self._trial), lru_cache(4)(self._front)

    def accuracy(self, options: Options, effort: Effort = TRIAL) -> float:
        return self._tried(options, *self._extent(effort))[0]

    def accuracy_in_full(self, options: Options) -> float:
        """The score when training is not cut short."""
        return self._tried(options, self._extent(TRIAL)[0], None)[0]

    def unsure_below(self, options: Options) -> int:
        """The margin that all but `UNSURE_SHARE` of the validation samples reach."""
        return self._tried(options, *self._extent(TRIAL))[1]

    def score(self, predicted: list[Array]) -> float:
        """The mean of accuracy and balanced accuracy, so that a rare class has a say.

        `predicted` has the classes of the first rows that each fold scores.
        """
        if not self.folds:
            return 0.0
        pairs = zip(self.folds, predicted, strict=True)
        truth = np.concatenate([self.y[held[: len(found)]] for (_, held), found in pairs])
        right, counts = np.concatenate(predicted) == truth, np.bincount(truth)
        recalls = np.bincount(truth, right)[counts > 0] / counts[counts > 0]
        return float(right.mean() + recalls.mean()) / 2

    def noise(self, accuracy: float, effort: Effort = TRIAL) -> float:
        """One standard error."""
        scored = sum(len(held) for _, held in self._first(self._extent(effort)[0]))
        return math.sqrt(accuracy * (1 - accuracy) / max(scored, 1))

    def clearly_beats(self, accuracy: float, other: float) -> bool:
        """Whether a score leads another by more than the standard error of their difference."""
        return accuracy - other > math.hypot(self.noise(accuracy), self.noise(other))

    def _extent(self, effort: Effort) -> tuple[int, int]:
        """Rows and steps. With little data the efforts come to the same, and share their trials."""
        there = max((len(part) for fold in self.folds for part in fold), default=0)
        rows = min(max(effort.rows, self._least_rows), there)
        return rows, effort.steps(rows)

    def _first(self, rows: int) -> list[tuple[Array, Array]]:
        return [(kept[:rows], held[:rows]) for kept, held in self.folds]

    def _trial(self, options: Options, rows: int, steps: int | None) -> tuple[float, int]:
        """A front end is run once, and its outputs then serve as a table."""
        decisions, flat = [], options
        for number, (kept, held) in enumerate(self._first(rows)):
            if options.front_end_class:
                front = replace(
                    options,
                    dim=1,
                    points=options.point_choices()[0] if options.basis != "hadamard" else 2,
                    sigma=None,
                    scaling=None,
                    margin=None,
                )
                flat = replace(options, framing="none", frame=None, blocks=None)
                flat = replace(flat, scaling="feature") if flat.scaling == "sensor" else flat
                learnt, scored = self._logarithms(front, rows)[number]
            else:
                learnt, scored = self.x[kept], self.x[held]
            model = fit(learnt, self.y[kept], self.classes, flat, trial=steps).model
            decisions.append(decide(model.distances(model.inputs(scored))))
        accuracy = self.score([classes for classes, _ in decisions])
        effort = f"{steps} steps" if steps else "training in full"
        log.info("Validation %.1f %% after %s: %s", 100 * accuracy, effort, options.describe())
        return accuracy, thin_margin([margins for _, margins in decisions])

    def _front(self, options: Options, rows: int) -> list[tuple[Array, Array]]:
        encoder, parts = encoder_of(options, self.x.shape[1:]), []
        assert isinstance(encoder, Composite)
        for fold in self._first(rows):
            learnt, scored = (encoder.arrange(self.x[part]) for part in fold)
            quantize = scaler_of(encoder, learnt, options, self.x.shape[1:]).quantize
            parts.append(
                (
                    encoder.front_end.measure(quantize(learnt)),
                    encoder.front_end.measure(quantize(scored)),
                )
            )
        return parts

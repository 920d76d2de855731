"""One trial of `tune`: a candidate's accuracy, latency and cost of training."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.methods import Budget
from thermohd.golden.train.options import Options
from thermohd.golden.train.trainer import encode_samples, fit_encoded

from .energy import WATTS, Meter
from .validation import TRIAL, Validation

#: Returns a geometry's latency on some chip, in microseconds, and the share of the chip it takes.
Chip = Callable[[Geometry], tuple[float, float]]

#: A trial of aware training gets about this many steps x dimensions, and at least so many steps.
_STEPS_TIMES_DIM = 1 << 22
_LEAST_STEPS = 100


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A candidate and its figures, which come from validation data alone.

    A candidate that cannot be built, or that does not fit the chip, has no accuracy. The time and
    the energy are estimates, scaled up from a short run to training in full. `load` is the share of
    the chip that it takes.
    """

    options: Options
    accuracy: float | None = None
    latency_us: float | None = None
    training_seconds: float | None = None
    training_joules: float | None = None
    load: float | None = None

    @property
    def costs(self) -> tuple[float, ...]:
        """The four objectives, each of which is to be made small."""
        figures = (
            self.accuracy and -self.accuracy,
            self.latency_us,
            self.training_seconds,
            self.training_joules,
        )
        return tuple(1e12 if figure is None else figure for figure in figures)


def planned_trial(options: Options, validation: Validation, chip: Chip | None) -> Trial:
    """Choose the best P for `options`, and fill in the figures that need no training."""
    found, refusal = [], None
    for points in options.point_choices()[: None if chip else 1]:
        sized = replace(options, points=points)
        try:
            geometry = Geometry(
                encoder_of(sized, validation.x.shape[1:]), validation.classes, sized.bits
            )
        except ThermoHDError as error:
            refusal = error
            continue
        latency, load = chip(geometry) if chip else (None, None)
        found.append(Trial(options=sized, latency_us=latency, load=load))
    if refusal and not found:
        raise refusal
    return min(found, key=lambda trial: (max(trial.load or 0, 1), trial.latency_us or 0))


def measured_trial(trial: Trial, validation: Validation, watts: float = WATTS) -> Trial:
    """Train a `planned_trial` on each fold, and fill in its accuracy and its cost of training.

    If it was planned for no chip, its latency is that of the software.
    """
    options, method, x, y = trial.options, trial.options.method, validation.x, validation.y
    assert options.dim
    affordable = max(_STEPS_TIMES_DIM // options.dim, _LEAST_STEPS)
    inference, predicted = Meter(watts), []
    seconds = joules = 0.0
    for kept, held in validation.folds:
        budget = Budget(
            steps=min(TRIAL.steps(options, len(kept), len(validation.folds)), affordable)
        )
        with Meter(watts) as encoding:
            encoded = encode_samples(x[kept], y[kept], validation.classes, options, keep=True)
            if not options.learns_basis:
                method.hypervectors(encoded)
        with Meter(watts) as learning:
            model = fit_encoded(encoded, options, budget).model
        # Training in full encodes more samples, and learns for longer.
        more = validation.samples / len(kept)
        longer = method.work(validation.samples, options) / method.work(len(kept), options, budget)
        seconds += more * encoding.seconds + longer * learning.seconds
        joules += more * encoding.joules + longer * learning.joules
        scored = x[held]
        with inference:
            predicted.append(model.nearest(model.inputs(scored)))
    folds, samples = len(predicted), sum(map(len, predicted))
    return replace(
        trial,
        accuracy=validation.score(predicted),
        latency_us=trial.latency_us or 1e6 * inference.seconds / samples,
        training_seconds=seconds / folds,
        training_joules=joules / folds,
    )


def pareto(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials that no other beats in one objective and matches in the rest.

    The most accurate comes first.
    """
    front: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: trial.costs):
        if not any(all(map(operator.le, kept.costs, trial.costs, strict=True)) for kept in front):
            front.append(trial)
    return front

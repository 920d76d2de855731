"""Training with open options, which are settled on a validation split of the training data."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from .arrays import Array
from .errors import ThermoHDError, require_positive
from .options import Options
from .samples import checked_samples
from .scaling import SCALINGS
from .sizes import Rate, Sizes
from .splits import Runs, class_indices
from .structures import structures
from .training import Fit, fit
from .validation import GLANCE, SKIM, TRIAL, Effort, Validation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Ladder:
    """A rung has to lead by `handicap` standard errors, and ends the climb `patience` behind."""

    rungs: tuple[Any, ...]
    handicap: float = 0
    patience: float = 0


#: Sigma 1 suits most data, so a lead of a sample or two does not move it. A fine boundary gains
#: nothing until sigma is high enough for it, so the climb upwards is the more patient.
_SIGMAS = (
    _Ladder(tuple(round(2 ** (-n / 2), 2) for n in range(1, 7)), handicap=0.5, patience=1),
    _Ladder(tuple(round(2 ** (n / 2), 2) for n in range(1, 9)), handicap=0.5, patience=2),
)
#: With fewer samples a class than this, the margin is 1. With more, the search starts narrow.
_NARROWING_SAMPLES, _NARROW = 500, 0.25
_MARGINS = (_Ladder((0.5, 1.0)), _Ladder((0.125,)))
_SEARCH_DIM = 2048
#: A structure whose mistakes or hits start this factor behind the leader's is not worth tuning.
_OUTCLASSED = 2
#: Below a size that is this many standard errors behind the best, none will catch up.
_DECLINE = 3


def train(
    x: Array,
    y: Array,
    options: Options,
    *,
    runs: Runs | None = None,
    rate: Rate | None = None,
    min_rate: float | None = None,
    calibrate: bool = False,
) -> Fit:
    """Train on raw samples `x` and labels `y`. Validation keeps each of the `runs` whole.

    With `rate`, the size is the fastest whose validation accuracy is within one standard error of
    the best; with `min_rate` as well, it is the most accurate that reaches that rate. To
    `calibrate` the threshold for unsure results may take one more trial.
    """
    x = checked_samples(x)
    labels, y = class_indices(y, len(x))
    if min_rate is not None:
        require_positive("the minimum rate", min_rate)
    validation = Validation(x, y, runs)
    chosen = settle(validation, options, rate=rate, min_rate=min_rate)
    unsure_below = validation.unsure_below(chosen) if calibrate else 1
    log.info("Training %s on all %d samples", chosen.describe(), len(y))
    result = fit(x, y, len(labels), chosen)
    record = {"options": asdict(chosen)}
    model = replace(result.model, labels=labels, unsure_below=unsure_below, training=record)
    return replace(result, model=model)


def settle(
    validation: Validation,
    options: Options,
    *,
    rate: Rate | None = None,
    min_rate: float | None = None,
) -> Options:
    """`options` with none left open."""
    shape, samples, classes = validation.x.shape[1:], len(validation.y), validation.classes
    sizes = Sizes(shape=shape, samples=samples, classes=classes, rate=rate, min_rate=min_rate)
    return _Search(validation, sizes).settle(options.with_defaults(shape))


class _Search:
    def __init__(self, validation: Validation, sizes: Sizes) -> None:
        self._accuracy, self._noise, self._sizes = validation.accuracy, validation.noise, sizes

    def settle(self, options: Options) -> Options:
        plenty = self._sizes.samples >= _NARROWING_SAMPLES * self._sizes.classes
        narrowing = plenty and options.training == "aware" and options.margin is None
        probes = self._hopeful(replace(options, margin=_NARROW) if narrowing else options)
        shaped = self._first_unbeaten(map(self._tuned, probes), GLANCE)
        # Sigma can change the geometry, and with it the rate, so the sizes are rated again.
        best = self._sized(replace(shaped, dim=options.dim, points=options.points))
        if narrowing:
            best = self._climbed(best, "margin", _MARGINS, TRIAL)
        if best.training == "aware" and best.jitter is None and best.basis == "local":
            # A short trial understates what moved images give, so they get the benefit of doubt.
            chosen = self._first_unbeaten([replace(best, jitter=1), best], TRIAL, errors=2)
            return replace(chosen, jitter=chosen.jitter or 0)
        return best

    def _hopeful(self, options: Options) -> list[Options]:
        """Each structure that fits and is not far behind the others, at a size to tune it at."""
        probes, refusals = [], []
        for structure in structures(options, self._sizes.shape):
            try:
                largest = next(self._sizes.of(structure))
            except ThermoHDError as error:  # It is too slow or too large.
                refusals.append(error)
            else:
                probes.append(replace(largest, dim=min(largest.dim or 0, _SEARCH_DIM)))
        if not probes:
            raise refusals[0]
        plainest = _starts(probes[0])[0]
        if len(probes) == 1 or all(self._accuracy(plainest, e) == 1 for e in (SKIM, GLANCE)):
            return probes[:1]
        starts = {probe: self._accuracy(_starts(probe)[0], SKIM) for probe in probes}
        leader = max(starts.values())
        least = max(1 - _OUTCLASSED * (1 - leader), leader / _OUTCLASSED)
        return [p for p in probes if starts[p] >= least - 2 * self._noise(leader, SKIM)]

    def _tuned(self, probe: Options) -> Options:
        """With the scaling settled, and then sigma."""
        scaled = self._first_unbeaten(_starts(probe), GLANCE, errors=0 if probe.projects else 1)
        if scaled.sigma == probe.sigma:
            return scaled
        return self._climbed(scaled, "sigma", _SIGMAS, GLANCE)

    def _sized(self, options: Options) -> Options:
        sizes, hurried = list(self._sizes.of(options)), not self._sizes.min_rate
        chosen, best = sizes[0], 0.0
        for size in sizes if len(sizes) > 1 else []:
            # Where speed counts, a smaller size wins a tie; where it does not, the larger one does.
            accuracy, noise = self._accuracy(size), self._noise(best)
            if accuracy >= best + (-noise if hurried else noise):
                chosen = size
            elif not hurried or accuracy < best - _DECLINE * noise:
                break
            best = max(best, accuracy)
        return chosen

    def _first_unbeaten(
        self, candidates: Iterable[Options], effort: Effort, errors: int = 1
    ) -> Options:
        """The first that is within so many standard errors of the best."""
        if len(candidates := list(candidates)) == 1:
            return candidates[0]
        scores = {}
        for candidate in candidates:
            scores[candidate] = self._accuracy(candidate, effort)
            if scores[candidate] == 1:
                break
        least = (best := max(scores.values())) - errors * self._noise(best, effort)
        return next(candidate for candidate in scores if scores[candidate] >= least)

    def _climbed(
        self, start: Options, name: str, ladders: Iterable[_Ladder], effort: Effort
    ) -> Options:
        """Move the option `name` along each ladder for as long as accuracy holds up."""
        best = start
        for ladder in ladders:
            for tried in (replace(start, **{name: rung}) for rung in ladder.rungs):
                if (leader := self._accuracy(best, effort)) == 1:
                    return best
                lead, noise = self._accuracy(tried, effort) - leader, self._noise(leader, effort)
                if lead > ladder.handicap * noise:
                    best = tried
                elif lead <= -ladder.patience * noise:
                    break
        return best


def _starts(options: Options) -> list[Options]:
    """With each scaling that is open, the preferred first; at sigma 1 if that is open."""
    if options.encoder == "rff" and options.sigma is None:
        options = replace(options, sigma=1.0)
    if options.scaling is None and options.projects:
        return [replace(options, scaling=scaling) for scaling in SCALINGS]
    if options.scaling is None and options.levels and not options.value_range:
        return [replace(options, scaling=scaling) for scaling in reversed(SCALINGS)]
    return [options]

"""Training with open options, which are settled on a validation split of the training data."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.inputs.samples import checked_samples
from thermohd.golden.inputs.scaling import SCALINGS
from thermohd.golden.train.options import Options
from thermohd.golden.train.splits import Runs, class_indices
from thermohd.golden.train.trainer import Fit, fit

from .sizes import MOST_DEFAULT_DIM, Rate, RuledOut, Sizes
from .structures import structures, with_fewer_blocks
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
#: A model that cannot be chosen is tuned only for as long as each rung gains.
_QUICK_SIGMAS = tuple(replace(ladder, patience=0) for ladder in _SIGMAS)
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
    held_back: tuple[Array, Array] | None = None,
    rate: Rate | None = None,
    min_rate: float | None = None,
    calibrate: bool = False,
) -> Fit:
    """Train on raw samples `x` and labels `y`. Validation keeps each of the `runs` whole.

    Samples and class indices that were `held_back` are validated on instead, and not learnt from.

    With `rate`, the size is the fastest whose validation accuracy is within one standard error of
    the best; with `min_rate` as well, it is the most accurate that reaches that rate. To
    `calibrate` the threshold for unsure results may take one more trial. If `rate` or `min_rate`
    rules out a clearly better model, a warning says so.
    """
    x = checked_samples(x)
    labels, y = class_indices(y, len(x))
    if min_rate is not None:
        require_positive("the minimum rate", min_rate)
    validation = Validation(x, y, runs, held_back)
    search = Search(validation, rate=rate, min_rate=min_rate)
    chosen = search.settle(options)
    search.warn_of_ruled_out(options, chosen)
    unsure_below = validation.unsure_below(chosen) if calibrate else 1
    log.info("Training %s on all %d samples", chosen.describe(), len(y))
    result = fit(x, y, len(labels), chosen)
    record = {"options": asdict(chosen)}
    model = replace(result.model, labels=labels, unsure_below=unsure_below, training=record)
    return replace(result, model=model)


def settle(validation: Validation, options: Options) -> Options:
    """`options` with none left open, for no particular hardware."""
    return Search(validation).settle(options)


class Search:
    """Chooses among the models that `rate` and `min_rate` allow, by their `validation` scores."""

    def __init__(
        self, validation: Validation, *, rate: Rate | None = None, min_rate: float | None = None
    ) -> None:
        self._accuracy, self._noise = validation.accuracy, validation.noise
        self._clearly_beats = validation.clearly_beats
        self._sizes = Sizes(
            shape=validation.x.shape[1:],
            samples=validation.samples,
            classes=validation.classes,
            rate=rate,
            min_rate=min_rate,
        )

    def settle(self, options: Options) -> Options:
        """`options` with none left open."""
        options = options.with_defaults(self._sizes.shape)
        plenty = self._sizes.samples >= _NARROWING_SAMPLES * self._sizes.classes
        narrowing = plenty and options.training == "aware" and options.margin is None
        probes = self._hopeful(replace(options, margin=_NARROW) if narrowing else options)
        shaped = self._first_unbeaten(map(self._tuned, probes), GLANCE)
        best = self._sized(shaped, options)
        if narrowing:
            best = self._climbed(best, "margin", _MARGINS, TRIAL)
        if best.training == "aware" and best.jitter is None and best.basis == "local":
            # A short trial understates what moved images give, so they get the benefit of doubt.
            chosen = self._first_unbeaten([replace(best, jitter=1), best], TRIAL, errors=2)
            return replace(chosen, jitter=chosen.jitter or 0)
        return best

    def warn_of_ruled_out(self, options: Options, chosen: Options) -> None:
        """Warn if the hardware rules out a model that validates clearly better than `chosen`.

        `options` are those that the user gave.
        """
        if self._sizes.rate is None or not self._clearly_beats(1, self._accuracy(chosen)):
            return
        options = options.with_defaults(self._sizes.shape)
        if not (rivals := list(self._rivals(options, chosen))):
            return
        rival = self._first_unbeaten(rivals, TRIAL)
        if not self._clearly_beats(self._accuracy(rival), self._accuracy(chosen)):
            return
        log.warning(
            "A better model was ruled out. It validates at %.1f %% (%s), and the one chosen at "
            "%.1f %% (%s). But %s",
            100 * self._accuracy(rival), rival.describe(),
            100 * self._accuracy(chosen), chosen.describe(),
            self._why_ruled_out(replace(rival, points=options.points), options),
        )  # fmt: skip

    def _why_ruled_out(self, rival: Options, given: Options) -> str:
        refusal = self._sizes.refusal(rival)
        if given.dim or not (isinstance(refusal, RuledOut) and refusal.is_too_large):
            return str(refusal)
        nearest = self._sizes.refusal(replace(rival, dim=None))
        if isinstance(nearest, RuledOut) and nearest.is_too_large:
            return f"no size of it fits. Even at the nearest, {nearest.at_this_dim()}"
        return refusal.at_this_dim()

    def _rivals(self, options: Options, chosen: Options) -> Iterator[Options]:
        """The models that are ruled out and may beat `chosen`, each with its sigma tuned.

        They are `chosen` at the largest default D, and the other structures at the search's D.
        """
        unlimited = replace(self._sizes, rate=None, min_rate=None)

        def is_ruled_out(model: Options) -> bool:
            unrated = replace(model, points=options.points)
            return bool(self._sizes.refusal(unrated)) and not unlimited.refusal(unrated)

        larger = replace(chosen, dim=options.dim or max(chosen.dim or 0, MOST_DEFAULT_DIM))
        if is_ruled_out(larger):
            yield larger
        # A sensor's scaling leaves patches out of the search, and that is ruling them out too.
        for structure in structures(replace(options, scaling=None), self._sizes.shape):
            other = replace(structure, scaling=options.scaling, dim=options.dim or _SEARCH_DIM)
            if other.structure() == chosen.structure() or not is_ruled_out(other):
                continue
            probe = next(unlimited.of(other))
            if self._is_outclassed(probe, self._accuracy(chosen, SKIM)):
                continue
            tuned = replace(self._tuned(probe, _QUICK_SIGMAS), margin=chosen.margin)
            # The smallest front end comes first, because the least has to change for it to fit.
            smaller = [] if options.blocks else reversed(with_fewer_blocks(tuned))
            yield from filter(is_ruled_out, [*smaller, tuned])

    def _hopeful(self, options: Options) -> list[Options]:
        """Each structure that fits and is not far behind the others, at a size to tune it at."""
        probes, refusals = [], []
        for structure in structures(options, self._sizes.shape):
            try:
                largest = self._largest(structure, options)
            except ThermoHDError as error:  # It is too slow or too large.
                refusals.append(error)
            else:
                probes.append(replace(largest, dim=min(largest.dim or 0, _SEARCH_DIM)))
        if not probes:
            raise refusals[0]
        plainest = _starts(probes[0])[0]
        if len(probes) == 1 or all(self._accuracy(plainest, e) == 1 for e in (SKIM, GLANCE)):
            return probes[:1]
        leader = max(self._accuracy(_starts(probe)[0], SKIM) for probe in probes)
        return [probe for probe in probes if not self._is_outclassed(probe, leader)]

    def _largest(self, structure: Options, given: Options) -> Options:
        """At its largest size. A front end that is too large gives up blocks until it fits."""
        try:
            return next(self._sizes.of(structure))
        except RuledOut as refusal:
            smaller = with_fewer_blocks(structure)
            if given.blocks or not smaller or not refusal.is_too_large:
                raise
        return self._largest(smaller[0], given)

    def _is_outclassed(self, probe: Options, leader: float) -> bool:
        """Whether the shortest trial leaves `probe` too far behind the `leader`'s score to tune."""
        least = max(1 - _OUTCLASSED * (1 - leader), leader / _OUTCLASSED)
        return self._accuracy(_starts(probe)[0], SKIM) < least - 2 * self._noise(leader, SKIM)

    def _tuned(self, probe: Options, sigmas: Iterable[_Ladder] = _SIGMAS) -> Options:
        """With the scaling settled, and then sigma."""
        scaled = self._first_unbeaten(_starts(probe), GLANCE, errors=0 if probe.projects else 1)
        if scaled.sigma == probe.sigma:
            return scaled
        return self._climbed(scaled, "sigma", sigmas, GLANCE)

    def _sized(self, probe: Options, given: Options) -> Options:
        """The preferred size of those within a standard error of the best that was tried."""
        # Sigma can change the geometry, and with it the rate, so the sizes are rated again.
        sizes = list(self._sizes.of(replace(probe, dim=given.dim, points=given.points)))
        if len(sizes) == 1 and (given.dim or sizes[0].dim == probe.dim):
            return sizes[0]
        tried, best = [], 0.0
        for size in sizes:
            tried.append(size)
            lead, noise = self._accuracy(size) - best, self._noise(best)
            best = max(best, self._accuracy(size))
            # With a minimum rate speed does not count, so only a gain leads further down.
            if (lead <= noise) if self._sizes.min_rate else (lead < -_DECLINE * noise):
                break
        # The descent can end above the probe's size, and more dimensions are not always better.
        if self._accuracy(probe, GLANCE) > best and not self._sizes.refusal(probe):
            tried.append(probe)
        return self._first_unbeaten(self._sizes.preferred_first(tried), TRIAL)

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

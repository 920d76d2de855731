"""The rule by which the search chooses among candidates, and the values that it tries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from thermohd.golden.encoders.local import LocalProjection
from thermohd.golden.train.options import Options

from .validation import QUICK, TRIAL, Effort, Validation

#: A series is abandoned once it is this many standard errors behind the best score. A smaller
#: deficit is often chance.
PATIENCE = 2
#: Scaling each feature by its rank is slow, and wider rows are seldom of unlike features.
_MOST_TABLE_FEATURES = 256


def choose(
    validation: Validation,
    series: Iterable[Iterable[Options]],
    effort: Effort,
    *,
    patience: float = PATIENCE,
    tolerance: float = 1,
    cost: Callable[[Options], float] | None = None,
) -> Options:
    """Return the preferred candidate among those within `tolerance` standard errors of the best.

    Each of the `series` is a run of candidates that lead in one direction, and is followed until a
    candidate is `patience` standard errors behind the best. The earliest candidate is preferred, or
    the one of least `cost` if that is given.
    """
    scores: dict[Options, float] = {}
    best = 0.0
    for candidates in series:
        for candidate in candidates:
            score = scores[candidate] = validation.accuracy(candidate, effort)
            if score == 1 and cost is None:
                return candidate  # No later candidate can beat it, or be preferred to it.
            best = max(best, score)
            if score < best - patience * validation.noise(best):
                break
    least = best - tolerance * validation.noise(best)
    unbeaten = [each for each, score in scores.items() if score >= least]
    return min(unbeaten, key=cost) if cost else unbeaten[0]


def choose_among(validation: Validation, candidates: Iterable[Options], effort: Effort) -> Options:
    """Apply `choose` to unrelated candidates, none of which is skipped. A lone one is not tried."""
    distinct = list(dict.fromkeys(candidates))
    if len(distinct) == 1:
        return distinct[0]
    return choose(validation, ([each] for each in distinct), effort)


def is_table(validation: Validation, options: Options) -> bool:
    """Return whether `options` take the samples as the rows of a table, of moderate width."""
    is_image = options.basis == LocalProjection.kind or (options.width or 1) > 1
    is_plain = validation.x.ndim == 2 and not (is_image or options.front_end_class)
    return is_plain and validation.x.shape[1] <= _MOST_TABLE_FEATURES


@dataclass(frozen=True, kw_only=True)
class SearchedOption:
    """An option that the search settles by trying fixed values.

    Attributes
    ----------
    name
        The field of `Options`.
    start
        The value that the option has until its turn comes.
    series
        The values to try, as series for `choose`, the preferred value first.
    effort
        The length of each trial.
    tolerance
        The number of standard errors by which another value must lead the preferred one.
    min_samples_per_class
        With less data than this, the option is not searched and the trainer's default applies.
    overridden_by
        Another option which, if it is given, leaves this one without effect.
    for_tables
        More series, which are tried only if each sample is a row of a table of moderate width.
    """

    name: str
    start: Any
    series: tuple[tuple[Any, ...], ...]
    effort: Effort
    tolerance: float = 1
    min_samples_per_class: int = 0
    overridden_by: str | None = None
    for_tables: tuple[tuple[Any, ...], ...] = ()

    def is_open(self, validation: Validation, current: Options, given: Options) -> bool:
        """Return whether the user has left this option open, and it has an effect on `current`."""
        return (
            getattr(given, self.name) is None
            and current.takes(self.name)
            and not (self.overridden_by and getattr(given, self.overridden_by))
            and validation.samples >= self.min_samples_per_class * validation.classes
        )

    def settle(
        self, validation: Validation, current: Options, given: Options, patience: float = PATIENCE
    ) -> Options:
        """Return `current` with the chosen value of this option, if `given` leaves it open."""
        if not (validation.folds and self.is_open(validation, current, given)):
            return current
        if validation.accuracy(current, self.effort) == 1:
            return current
        tried = self.series + (self.for_tables if is_table(validation, current) else ())
        series = [[replace(current, **{self.name: v}) for v in values] for values in tried]
        return choose(validation, series, self.effort, patience=patience, tolerance=self.tolerance)


#: Neither scaling is the safer guess: a scale for each feature amplifies those that are only noise,
#: and a shared one silences those in small units. So any lead decides.
SCALING = SearchedOption(
    name="scaling",
    start="feature",
    series=(("feature", "shared"),),
    effort=QUICK,
    tolerance=0,
    overridden_by="value_range",
)
#: Sigma 1 suits most data. A lower one gives a smoother boundary, so it is preferred to a higher.
SIGMA = SearchedOption(
    name="sigma",
    start=1.0,
    series=(
        (1.0, 0.71, 0.5, 0.35, 0.25, 0.18, 0.12),
        (1.41, 2.0, 2.83, 4.0, 5.66, 8.0, 11.31, 16.0),
    ),
    effort=QUICK,
)
#: The trainer's wide margin guards little data against overfitting, but wastes memory on much data.
MARGIN = SearchedOption(
    name="margin",
    start=0.25,
    series=((0.25, 0.125), (0.5, 1.0)),
    effort=TRIAL,
    min_samples_per_class=500,
)
#: Jitter is preferred, because a short trial understates what it gives in full training.
JITTER = SearchedOption(name="jitter", start=0, series=((1, 0),), effort=TRIAL)

#: The options that are settled before the size, and those that are settled after it.
ENCODING_OPTIONS = (SCALING, SIGMA)
TRAINING_OPTIONS = (MARGIN, JITTER)


def with_start_values(
    validation: Validation,
    structure: Options,
    given: Options,
    options: Iterable[SearchedOption] = (*ENCODING_OPTIONS, *TRAINING_OPTIONS),
) -> Options:
    """Return `structure` with the start value of each of the `options` that `given` leaves open."""
    starts = {
        option.name: option.start
        for option in options
        if option.is_open(validation, structure, given)
    }
    return replace(structure, **starts)

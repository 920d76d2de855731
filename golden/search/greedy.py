"""The search that settles the options which the user left open, and the training that follows it.

The search scores candidates by short training runs on validation data. It settles one option at a
time and never goes back. Only models that fit the board and reach the minimum rate are candidates.

1. With quick trials at D <= 2,048: the structure (basis and front end), the scaling, and sigma.
2. With longer trials: the size (D and P), the margin, and jitter.
3. Where it has a chance, a learnt basis gets a search of its own, and the better model is kept.

One rule makes every choice: take the preferred candidate unless another leads it by more than the
noise, which is one standard error. The plainest structure and the usual value are preferred; so is
the fastest size on a board, or the largest if there is a minimum rate or no board. Neither scaling
is preferred. Values are tried outwards from the usual one, and sizes downwards, until they fall
clearly behind the best.
"""

import logging
import math
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.learnt import LearntProjection
from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.inputs.samples import checked_samples
from thermohd.golden.progress import ticking
from thermohd.golden.train.methods import Aware
from thermohd.golden.train.options import Options
from thermohd.golden.train.splits import Runs, class_indices
from thermohd.golden.train.trainer import Fit, fit

from . import ruled_out
from .choice import (
    ENCODING_OPTIONS,
    SCALING,
    TRAINING_OPTIONS,
    choose,
    choose_among,
    is_table,
    with_start_values,
)
from .learnt import LearntSearch
from .sizes import QUICK_DIM, Rate, RuledOut, Sizes, nearest_miss
from .structures import structures, with_fewer_blocks
from .validation import QUICK, SCREEN, TRIAL, Validation

log = logging.getLogger(__name__)

#: The search gives up on smaller sizes later than on other values, because each has a P of its own,
#: so their scores rise and fall, and because one that recovers would be faster.
_SIZE_PATIENCE = 3
#: With fewer samples than this, screening the structures would cost more than it saves.
_LEAST_SCREENED_SAMPLES = 5000
#: A learnt basis is tried on samples of at most this many values. With fewer samples than the
#: second number, it is tried only if a minimum rate holds a random basis's D below the third.
_MOST_LEARNT_FEATURES, _LEAST_LEARNT_SAMPLES, _ROOMY_DIM = 4096, 2000, 1024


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
    """Settle the open `options`, and then train on all the raw samples `x` with labels `y`.

    Parameters
    ----------
    runs
        The groups of samples that a validation split must not separate.
    held_back
        Samples and class indices to validate on, instead of a split of `x`. They are not learnt.
    rate
        The throughput of a model on the board, if there is one. The search then takes the fastest
        size whose accuracy is within the noise of the best.
    min_rate
        The samples a second that the model must reach. The search then takes the most accurate
        size that does. A warning says so if this or the board rules out a clearly better model.
    calibrate
        Whether to set the threshold for unsure results, which may take one more trial.
    """
    x = checked_samples(x)
    labels, y = class_indices(y, len(x))
    if min_rate is not None:
        require_positive("the minimum rate", min_rate)
    with ticking("choosing options"):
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
    """Return `options` with the open ones chosen, for no particular hardware.

    An open basis is chosen among the random ones.
    """
    return Search(validation).settle(options, try_learnt=False)


class Search:
    """Chooses among the models that `rate` and `min_rate` allow, by their `validation` scores."""

    def __init__(
        self, validation: Validation, *, rate: Rate | None = None, min_rate: float | None = None
    ) -> None:
        self._validation = validation
        self._sizes = Sizes(
            shape=validation.x.shape[1:],
            samples=validation.samples,
            classes=validation.classes,
            rate=rate,
            min_rate=min_rate,
        )

    def settle(self, options: Options, *, try_learnt: bool = True) -> Options:
        """Return `options` with the open ones chosen.

        Without `try_learnt`, an open basis is chosen among the random ones.
        """
        given = options.with_defaults(self._sizes.shape)
        if given.learns_basis:
            return self._settle_learnt(given, None)
        try_learnt = try_learnt and self._may_learn(given)
        try:
            best = self._settle_random(given)
        except RuledOut as refusal:
            if not try_learnt:
                raise
            try:
                return self._settle_learnt(given, None)
            except RuledOut as other:
                raise nearest_miss([refusal, other]) from None
        if try_learnt and self._may_be_beaten(best):
            with suppress(RuledOut):
                return self._settle_learnt(given, best)
        return best

    def _settle_random(self, given: Options) -> Options:
        """Return the best options with a random basis, or with an encoder that has no basis."""
        best = choose_among(self._validation, self._screened(self._viable_structures(given)), QUICK)
        for option in ENCODING_OPTIONS:
            best = option.settle(self._validation, best, given)
        if is_table(self._validation, best) and SCALING.is_open(self._validation, best, given):
            best = choose_among(self._validation, [best, replace(best, scaling="rank")], QUICK)
        best = self._settle_size(best, given)
        for option in TRAINING_OPTIONS:
            best = option.settle(self._validation, best, given)
        return best

    def _may_learn(self, given: Options) -> bool:
        """Return whether the `given` options and the data leave room for a learnt basis."""
        if given.basis or not given.projects or not isinstance(given.method, Aware):
            return False
        try:
            replace(given, basis=LearntProjection.kind)
        except ThermoHDError:
            return False
        is_small = math.prod(self._sizes.shape) <= _MOST_LEARNT_FEATURES
        return is_small and bool(self._validation.folds) and given.shift is None

    def _may_be_beaten(self, random: Options) -> bool:
        """Return whether a learnt basis has a real chance against the best `random` one."""
        validation, sizes = self._validation, self._sizes
        if random.front_end_class:
            return False
        is_cramped = bool(sizes.min_rate) and (random.dim or 0) < _ROOMY_DIM
        if validation.samples < _LEAST_LEARNT_SAMPLES and not is_cramped:
            return False
        wants_speed = sizes.rate is not None and not sizes.min_rate
        return wants_speed or validation.clearly_beats(1, validation.accuracy(random))

    def _settle_learnt(self, given: Options, random: Options | None) -> Options:
        """Return the best options with a learnt basis, or `random` if that is better."""
        validation, sizes = self._validation, self._sizes
        learnt = LearntSearch(validation, sizes, given).settle()
        if sizes.rate and not sizes.min_rate:
            rivals = [[random]] if random else []
            series = [*rivals, sizes.below(learnt, given.points) if given.dim is None else [learnt]]
            return choose(validation, series, TRIAL, cost=sizes.seconds)
        if random is None:
            return learnt
        if sizes.min_rate:
            # A short trial understates a learnt basis by more than it does a random one.
            return choose(validation, [[learnt], [random]], TRIAL, tolerance=0.5)
        return choose(validation, [[random], [learnt]], TRIAL, tolerance=0)

    def warn_of_ruled_out(self, options: Options, chosen: Options) -> None:
        """Warn if the hardware rules out a model that validates clearly better than `chosen`.

        `options` are those that the user gave.
        """
        given = options.with_defaults(self._sizes.shape)
        ruled_out.warn(self._validation, self._sizes, given, chosen)

    def _viable_structures(self, given: Options) -> list[Options]:
        """Return each structure that the hardware allows, ready for a quick trial."""
        viable, refusals = [], []
        for structure in structures(given, self._sizes.shape):
            try:
                largest = self._largest(structure, given)
            except ThermoHDError as error:  # The structure is too slow or too large.
                refusals.append(error)
            else:
                small = replace(largest, dim=min(largest.dim or 0, QUICK_DIM))
                viable.append(with_start_values(self._validation, small, given))
        if not viable:
            raise refusals[0]
        return viable

    def _screened(self, viable: list[Options]) -> list[Options]:
        """Leave out each front end that is hopeless on a few rows, as it is slow on many."""
        validation, plainest = self._validation, viable[0]
        if validation.samples < _LEAST_SCREENED_SAMPLES or plainest.front_end_class:
            return viable
        return [
            each
            for each in viable
            if not (each.front_end_class and validation.is_hopeless(each, plainest, SCREEN))
        ]

    def _largest(self, structure: Options, given: Options) -> Options:
        """Return `structure` at its largest size. A front end gives up blocks until it fits."""
        try:
            return next(self._sizes.of(structure))
        except RuledOut as refusal:
            smaller = with_fewer_blocks(structure)
            if given.blocks or not smaller or not refusal.is_too_large:
                raise
        return self._largest(smaller[0], given)

    def _settle_size(self, current: Options, given: Options) -> Options:
        """Return `current` with D and P chosen."""
        validation, sizes = self._validation, self._sizes
        # Sigma can change the circuit, and with it the rate, so the sizes are rated afresh.
        descending = sizes.of(replace(current, dim=given.dim, points=given.points))
        if given.dim:
            return next(descending)
        if sizes.rate and not sizes.min_rate:
            chosen = choose(
                validation, [descending], TRIAL, patience=_SIZE_PATIENCE, cost=sizes.seconds
            )
        else:
            # Speed is worth nothing here, so there is no reason to go far below the largest size.
            chosen = choose_among(validation, islice(descending, 2), TRIAL)
        # More dimensions are not always better, so the size of the quick trials may compete too.
        if (
            chosen.dim != current.dim
            and validation.accuracy(current, QUICK) > validation.accuracy(chosen)
            and not sizes.refusal(current)
        ):
            return choose_among(validation, [chosen, current], TRIAL)
        return chosen

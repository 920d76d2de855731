"""The warning that the board or the minimum rate ruled out a better model than the chosen one."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from thermohd.golden.train.options import Options

from .choice import ENCODING_OPTIONS, TRAINING_OPTIONS, choose_among, with_start_values
from .learnt import USUAL_LEARNT_DIM
from .sizes import MAX_DEFAULT_DIM, QUICK_DIM, RuledOut, Sizes
from .structures import structures, with_fewer_blocks
from .validation import QUICK, TRIAL, Validation

log = logging.getLogger(__name__)


def warn(validation: Validation, sizes: Sizes, given: Options, chosen: Options) -> None:
    """Log a warning if a model that `sizes` rules out validates clearly better than `chosen`.

    `given` has the user's options, with the encoder's defaults filled in.
    """
    if sizes.rate is None or not validation.clearly_beats(1, validation.accuracy(chosen)):
        return
    if not (rivals := list(_rivals(validation, sizes, given, chosen))):
        return
    rival = choose_among(validation, rivals, TRIAL)
    if not validation.clearly_beats(validation.accuracy(rival), validation.accuracy(chosen)):
        return
    log.warning(
        "A better model was ruled out. It validates at %.1f %% (%s), and the one chosen at "
        "%.1f %% (%s). But %s",
        100 * validation.accuracy(rival), rival.describe(),
        100 * validation.accuracy(chosen), chosen.describe(),
        _reason(sizes, replace(rival, points=given.points), given),
    )  # fmt: skip


def _rivals(
    validation: Validation, sizes: Sizes, given: Options, chosen: Options
) -> Iterator[Options]:
    """Yield the models that are ruled out and may beat `chosen`.

    They are `chosen` at the largest default D, and the other structures at the D of a quick trial,
    each with its own scaling and sigma.
    """
    unlimited = replace(sizes, rate=None, min_rate=None)

    def is_ruled_out(model: Options) -> bool:
        any_points = replace(model, points=given.points)
        return bool(sizes.refusal(any_points)) and not unlimited.refusal(any_points)

    usual = USUAL_LEARNT_DIM if chosen.learns_basis else MAX_DEFAULT_DIM
    larger = replace(chosen, dim=given.dim or max(chosen.dim or 0, usual))
    if is_ruled_out(larger):
        yield larger
    # A rival's first trial is compared with `chosen` at a like size and with like training.
    peer = replace(chosen, dim=min(chosen.dim or 0, given.dim or QUICK_DIM))
    peer = with_start_values(validation, peer, given, TRAINING_OPTIONS)
    # A sensor's scaling keeps patches out of the search, which rules them out as well.
    for structure in structures(replace(given, scaling=None), sizes.shape):
        other = replace(structure, scaling=given.scaling, dim=given.dim or QUICK_DIM)
        if other.structure() == chosen.structure() or not is_ruled_out(other):
            continue
        rival = with_start_values(validation, next(unlimited.of(other)), given)
        if validation.is_hopeless(rival, peer, QUICK):
            continue
        for option in ENCODING_OPTIONS:
            # A model that cannot be chosen is tuned only for as long as no step loses accuracy.
            rival = option.settle(validation, rival, given, patience=0)
        rival = replace(rival, margin=given.margin if chosen.learns_basis else chosen.margin)
        # The smallest front end comes first, because the least has to change for it to fit.
        smaller = [] if given.blocks else reversed(with_fewer_blocks(rival))
        yield from filter(is_ruled_out, [*smaller, rival])


def _reason(sizes: Sizes, rival: Options, given: Options) -> str:
    """Say why `rival` is ruled out, without advising a smaller D, which the search has tried."""
    refusal = sizes.refusal(rival)
    if given.dim or not (isinstance(refusal, RuledOut) and refusal.is_too_large):
        return str(refusal)
    nearest = sizes.refusal(replace(rival, dim=None))
    if isinstance(nearest, RuledOut) and nearest.is_too_large:
        return f"no size of it fits. Even at the nearest, {nearest.at_this_dim()}"
    return refusal.at_this_dim()

"""Whether a set of lessons would make a model forget the classes that it already knows."""

from collections.abc import Callable

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.model.model import Model

from .splits import Runs, splits

#: The most that the mean recall of the old classes may fall.
MOST_LOSS = 0.02
_FOLDS = 5
#: No further fold is tried once every old class has been scored on its share of this many samples.
_ENOUGH_SCORED = 1000
#: A mix is even if every old class has at least this share of the commonest class's samples.
_EVEN_SHARE = 0.5
#: A few samples can hide a loss, so beside a new class this many more count as lost. Three is the
#: 95 % bound on a count of zero; an even mix does far less harm, and needs less proof.
_UNSEEN_LOSSES_IF_EVEN, _UNSEEN_LOSSES_IF_LOPSIDED = 1, 3


def forgetting(
    model: Model, inputs: Array, slots: Array, runs: Runs | None, taught: Callable[[Array], Model]
) -> tuple[str, Array] | None:
    """Return why int8 `inputs` with class indices `slots` are not safe to learn, or else None.

    The reason comes with the indices of the old classes that need more samples. `taught` returns
    `model` after it has learnt some of the rows, so that it can be scored on the others.
    """
    old = len(model.labels)
    counts = np.bincount(slots, minlength=old)
    adds_classes, even = len(counts) > old, counts[:old].min() >= _EVEN_SHARE * counts.max()
    if even and not adds_classes:
        return None

    if not counts[:old].all():
        return "the data has no samples of some of them", np.flatnonzero(counts[:old] == 0)
    scored, right_before, right_after = np.zeros((3, old))
    for kept, held in splits(slots, _FOLDS, runs):
        if len(held := held[slots[held] < old]):
            truth = slots[held]
            scored += np.bincount(truth, minlength=old)
            right_before += np.bincount(truth, model.nearest(inputs[held]) == truth, old)
            right_after += np.bincount(truth, taught(kept).nearest(inputs[held]) == truth, old)
        if (scored >= np.minimum(counts[:old], _ENOUGH_SCORED / old)).all():
            break
    # The only sample of a class is never held out, so that class shows no loss.
    scored = np.maximum(scored, 1)
    losses = (right_before - right_after) / scored
    if losses.mean() > MOST_LOSS:
        reason = f"on held-out samples, their mean recall falls by {100 * losses.mean():.1f} points"
        return reason, np.flatnonzero(losses > MOST_LOSS)
    unseen = _UNSEEN_LOSSES_IF_EVEN if even else _UNSEEN_LOSSES_IF_LOPSIDED
    if adds_classes and np.mean(losses + unseen / old / scored) > MOST_LOSS:
        reason = (
            f"{counts[:old].sum():,} samples of them are too few to show that they lose at most "
            f"{100 * MOST_LOSS:g} points"
        )
        return reason, np.flatnonzero(scored <= scored.mean())
    return None

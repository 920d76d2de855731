"""Judging from the data whether neighbouring samples are too alike to be split at random."""

import logging
from dataclasses import replace

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.inputs.duplicates import originals
from thermohd.golden.inputs.samples import is_text

from .dataset import Dataset, Samples

log = logging.getLogger(__name__)

#: Samples whose correlation is below this are unalike.
_UNALIKE = 0.15
#: Samples that share a class only with the next one or two have to be this alike to matter.
_NEARLY_THE_SAME = 0.7
#: A correlation has to be this many standard errors from zero, since the largest of many counts.
_CERTAINTY = 6
_LEAST_PAIRS, _MOST_PAIRS, _MOST_FEATURES = 20, 20_000, 256
#: The gap at a cut takes no more than this share of the smallest class.
_LONGEST_GAP = 0.05
_LONG_STRETCH = 10
#: A sample with this many values may be a stretch of signal.
_SIGNAL_VALUES = 32
#: A column with no more values than this is coarse enough for samples to be equal by chance.
_COARSE_VALUES = 256
_MOST_BY_CHANCE = 0.15


def stretches(*marks: Array) -> Array:
    """For each row, how many times any of the `marks` has changed up to it."""
    changes = np.zeros(len(marks[0]), bool)
    for mark in marks:
        changes[1:] |= mark[1:] != mark[:-1]
    return changes.cumsum(dtype=np.int32)


def in_blocks(samples: Samples, *, timed: bool, images: bool) -> None:
    """Make each stretch of one label a run, if the samples are alike, `timed`, or of a log.

    `images` count as alike only if they are nearly the same, as the frames of a video are.
    """
    x, y = samples.x, samples.codes
    if y is None or samples.runs is not None or is_text(x):
        return
    pairs, reach = np.count_nonzero(y[1:] == y[:-1]), 0
    if pairs >= max(0.4 * len(y), _LEAST_PAIRS):
        least = _UNALIKE if pairs > 0.6 * len(y) and not images else _NEARLY_THE_SAME
        least = max(least, min(_CERTAINTY / np.sqrt(pairs), _NEARLY_THE_SAME))
        is_signal = x[:1].size >= _SIGNAL_VALUES and not images
        reach = _reach(x, y, least)
        if is_signal and not reach:
            reach = _reach(_levels(x[:_MOST_PAIRS]), y[:_MOST_PAIRS], least)
    if reach or timed or _is_log(y):
        samples.runs, samples.block = stretches(y), 1 + 4 * reach
        smallest = min(samples.counts().values())
        samples.gap = max(min(reach, int(_LONGEST_GAP * smallest)), 1)


def _is_log(y: Array) -> bool:
    """Whether each class comes back in several long stretches, as no sorting would leave them."""
    lengths = np.diff(np.flatnonzero(np.r_[True, y[1:] != y[:-1], True]))
    is_long = lengths >= _LONG_STRETCH
    several = np.count_nonzero(is_long) >= 3 * np.count_nonzero(np.bincount(y))
    return bool(
        several and lengths[is_long].sum() > 0.95 * len(y) and np.median(lengths) >= _LONG_STRETCH
    )


def _levels(x: Array) -> Array:
    """The mean, the spread and the roughness of each signal, which do not depend on its phase."""

    def measured(block: Array) -> Array:
        signals = np.nan_to_num(block.astype(float), posinf=0, neginf=0)
        signals = signals.reshape(len(block), x[:1].size // channels, channels)
        spread = signals.std(axis=1)
        roughness = np.diff(signals, axis=1).std(axis=1) / np.where(spread, spread, 1)
        return np.hstack([signals.mean(axis=1), spread, roughness])

    channels = x.shape[2] if x.ndim == 3 and x.shape[2] < x.shape[1] else 1
    return blockwise(measured, x, x[:1].size)


def _reach(x: Array, y: Array, least: float) -> int:
    """How many places apart two samples have to be to be unalike; 0 if under `least` alike at 1."""

    def alike(lag: int) -> float:
        # One drifting sensor among a few is enough to give the class away.
        found = np.sort(resemblance(x, y, lag))
        return float(found[-max(len(found) // 8, 1) :].mean()) if len(found) else 0

    if alike(1) < least:
        return 0
    lag = 2
    while lag < len(y) and alike(lag) > _UNALIKE:
        lag *= 2
    return lag


def resemblance(x: Array, y: Array, lag: int) -> Array:
    """For features that vary, the rank correlation of samples of one class that are `lag` apart.

    What the class explains is taken out. So is a feature by which the samples were sorted.
    """
    firsts = np.flatnonzero(y[lag:] == y[:-lag])
    firsts = firsts[:: 1 + len(firsts) // _MOST_PAIRS]
    if len(firsts) < 2:
        return np.zeros(0)
    rows, classes = np.r_[firsts, firsts + lag], np.tile(y[firsts], 2)
    step = 1 + x[:1].size // _MOST_FEATURES
    values = x.reshape(len(x), -1)[:, ::step][rows].T.astype(float)
    ranks = np.array([np.searchsorted(np.sort(v), v) for v in values], float)
    earlier, later = np.split(ranks, 2, axis=1)
    rising, falling = (later > earlier).sum(axis=1), (later < earlier).sum(axis=1)
    is_key = (np.minimum(rising, falling) <= 0.01 * (rising + falling)) & (rising + falling > 4)
    sizes = np.maximum(np.bincount(classes), 1)
    ranks -= np.array([(np.bincount(classes, r) / sizes)[classes] for r in ranks])
    others = ranks[~is_key]
    if is_key.any() and len(others):
        keys = ranks[is_key].T
        others = others - (keys @ np.linalg.lstsq(keys, others.T)[0]).T
    spread = np.square(others).mean(axis=1)
    earlier, later = np.split(others[spread > 1e-6], 2, axis=1)
    return np.asarray((earlier * later).mean(axis=1) / spread[spread > 1e-6])


def without_copies_of_test(dataset: Dataset) -> Dataset:
    """`dataset` without the training samples that its test or validation part has too.

    Coarse readings repeat by chance. A few such repeats are left in, if the training part has
    about as many within itself.
    """
    learnt, *others = dataset.parts
    if not others or learnt.codes is None:
        return dataset
    hashes = np.concatenate([part.hashes for part in (*others, learnt)])
    scored = len(hashes) - len(learnt)
    # Each scored sample counts as one of the class of its twin in the training part.
    order = np.argsort(learnt.hashes)
    twins = order[np.searchsorted(learnt.hashes, hashes[:scored], sorter=order) % len(learnt)]
    first = originals(hashes, np.r_[learnt.codes[twins], learnt.codes])
    if first is None or not (copied := first[scored:] < scored).any():
        return dataset
    share = np.mean(learnt.hashes[twins] == hashes[:scored])
    within = 1 - len(np.unique(learnt.hashes)) / len(learnt)
    if share < min(_MOST_BY_CHANCE, 4 * within) and _is_coarse(learnt.x):
        return dataset
    if len(np.unique(learnt.codes[~copied])) < len(learnt.counts()):
        log.warning("The test part repeats the training part, so its score is optimistic")
        return dataset
    log.warning("Left out %d training samples that are also in a part to be scored", copied.sum())
    return replace(dataset, samples=learnt[np.flatnonzero(~copied)])


def _is_coarse(x: Array) -> bool:
    few = x[:: 1 + len(x) // _MOST_PAIRS]
    return x.ndim == 2 and all(len(np.unique(column)) <= _COARSE_VALUES for column in few.T)

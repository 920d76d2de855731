"""Finding samples that are not independent, and that would make a score optimistic.

Neighbouring samples of a log can be so correlated that a random split tests on what it trained on;
`group_dependent_samples` groups them into runs. A test part can also repeat training samples;
`without_copies_of_test` removes those.
"""

import logging
from dataclasses import replace

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.inputs.duplicates import originals
from thermohd.golden.inputs.samples import is_text

from .dataset import Dataset, Samples

log = logging.getLogger(__name__)

#: Samples whose correlation is below this count as independent.
_INDEPENDENT = 0.15
#: Images, and samples whose class changes every two or three rows, count as independent unless
#: their correlation reaches this.
_NEARLY_THE_SAME = 0.7
#: A correlation must be this many standard errors from zero. The bar is high because the largest
#: correlations among many features are tested.
_STANDARD_ERRORS = 6
_MIN_PAIRS = 20
#: Correlations are estimated from at most this many pairs of samples, and this many features.
_MAX_PAIRS = 20_000
_MAX_FEATURES = 256
#: Where a split cuts a run, the gap that it leaves drops at most this share of the smallest class.
_MAX_GAP_SHARE = 0.05
#: This many consecutive samples of one class make a long stretch.
_LONG_STRETCH = 10
#: A sample with at least this many values may be a signal.
_SIGNAL_VALUES = 32
#: A column with at most this many distinct values is so coarse that samples can be equal by chance.
_COARSE_VALUES = 256
#: At most this share of the scored samples can equal a training sample by chance.
_MAX_CHANCE_SHARE = 0.15


def stretches(*marks: Array) -> Array:
    """Number the stretches of consecutive rows in which none of the arrays `marks` changes.

    The result has the number of each row's stretch, counted from 0.
    """
    changes = np.zeros(len(marks[0]), bool)
    for mark in marks:
        changes[1:] |= mark[1:] != mark[:-1]
    return changes.cumsum(dtype=np.int32)


def group_dependent_samples(samples: Samples, *, timed: bool, images: bool) -> None:
    """Group samples that are not independent into runs, one for each stretch of a label.

    That is done if neighbouring samples are correlated, if they have timestamps (`timed`), or if
    their labels look like those of a log. `images` count as correlated only if they are nearly the
    same, as those of a video are. This sets `runs`, `block` and `gap` of `samples` in place.
    """
    x, y = samples.x, samples.codes
    if y is None or samples.runs is not None or is_text(x):
        return
    pairs = np.count_nonzero(y[1:] == y[:-1])
    lag = 0
    if pairs >= max(0.4 * len(y), _MIN_PAIRS):
        threshold = _INDEPENDENT if pairs > 0.6 * len(y) and not images else _NEARLY_THE_SAME
        threshold = max(threshold, min(_STANDARD_ERRORS / np.sqrt(pairs), _NEARLY_THE_SAME))
        is_signal = x[:1].size >= _SIGNAL_VALUES and not images
        lag = _decorrelation_lag(x, y, threshold)
        if is_signal and not lag:
            lag = _decorrelation_lag(_signal_statistics(x[:_MAX_PAIRS]), y[:_MAX_PAIRS], threshold)
    if lag or timed or _is_log(y):
        samples.runs, samples.block = stretches(y), 1 + 4 * lag
        smallest_class = min(samples.counts().values())
        samples.gap = max(min(lag, int(_MAX_GAP_SHARE * smallest_class)), 1)


def _is_log(y: Array) -> bool:
    """Return whether the classes come back in several long stretches, unlike sorted data."""
    lengths = np.diff(np.flatnonzero(np.r_[True, y[1:] != y[:-1], True]))
    is_long = lengths >= _LONG_STRETCH
    several = np.count_nonzero(is_long) >= 3 * np.count_nonzero(np.bincount(y))
    return bool(
        several and lengths[is_long].sum() > 0.95 * len(y) and np.median(lengths) >= _LONG_STRETCH
    )


def _signal_statistics(x: Array) -> Array:
    """Return each signal's mean, deviation and roughness, none of which depends on its phase."""

    def statistics(block: Array) -> Array:
        signals = np.nan_to_num(block.astype(float), posinf=0, neginf=0)
        signals = signals.reshape(len(block), x[:1].size // channels, channels)
        deviation = signals.std(axis=1)
        roughness = np.diff(signals, axis=1).std(axis=1) / np.where(deviation, deviation, 1)
        return np.hstack([signals.mean(axis=1), deviation, roughness])

    channels = x.shape[2] if x.ndim == 3 and x.shape[2] < x.shape[1] else 1
    return blockwise(statistics, x, x[:1].size)


def _decorrelation_lag(x: Array, y: Array, threshold: float) -> int:
    """Return a lag, a power of two, at which samples of one class are no longer correlated.

    The result is 0 if the correlation of direct neighbours is below `threshold`.
    """

    def correlation(lag: int) -> float:
        # One drifting sensor among a few is enough to leak the label.
        by_feature = np.sort(lag_correlations(x, y, lag))
        return float(by_feature[-max(len(by_feature) // 8, 1) :].mean()) if len(by_feature) else 0

    if correlation(1) < threshold:
        return 0
    lag = 2
    while lag < len(y) and correlation(lag) > _INDEPENDENT:
        lag *= 2
    return lag


def lag_correlations(x: Array, y: Array, lag: int) -> Array:
    """Return each feature's rank correlation between samples of one class, `lag` rows apart.

    The class means are subtracted first. A feature by which the samples were sorted is regressed
    out of the others, and has no entry in the result. Nor has a constant feature.
    """
    firsts = np.flatnonzero(y[lag:] == y[:-lag])
    firsts = firsts[:: 1 + len(firsts) // _MAX_PAIRS]
    if len(firsts) < 2:
        return np.zeros(0)
    rows, classes = np.r_[firsts, firsts + lag], np.tile(y[firsts], 2)
    step = 1 + x[:1].size // _MAX_FEATURES
    values = x.reshape(len(x), -1)[:, ::step][rows].T.astype(float)
    ranks = np.array([np.searchsorted(np.sort(v), v) for v in values], float)
    is_sort_key = _are_sorted(*np.split(ranks, 2, axis=1))
    class_sizes = np.maximum(np.bincount(classes), 1)
    ranks -= np.array([(np.bincount(classes, r) / class_sizes)[classes] for r in ranks])
    others = ranks[~is_sort_key]
    if is_sort_key.any() and len(others):
        keys = ranks[is_sort_key].T
        others = others - (keys @ np.linalg.lstsq(keys, others.T)[0]).T
    variance = np.square(others).mean(axis=1)
    earlier, later = np.split(others[variance > 1e-6], 2, axis=1)
    return np.asarray((earlier * later).mean(axis=1) / variance[variance > 1e-6])


def _are_sorted(earlier: Array, later: Array) -> Array:
    """Return whether each feature nearly always changes in one direction.

    Both arrays have a row for each feature, and a column for each pair of samples.
    """
    rising, falling = (later > earlier).sum(axis=1), (later < earlier).sum(axis=1)
    changes = rising + falling
    return np.asarray((np.minimum(rising, falling) <= 0.01 * changes) & (changes > 4))


def without_copies_of_test(dataset: Dataset) -> Dataset:
    """Return `dataset` without the training samples that its test or validation part repeats.

    Coarse readings repeat by chance. A few such repeats stay in, if the training part has about as
    many within itself.
    """
    training, *others = dataset.parts
    if not others or training.codes is None:
        return dataset
    hashes = np.concatenate([part.hashes for part in (*others, training)])
    scored = len(hashes) - len(training)
    # To find copies whatever their labels, each scored sample takes the class of its twin in the
    # training part.
    order = np.argsort(training.hashes)
    twins = order[np.searchsorted(training.hashes, hashes[:scored], sorter=order) % len(training)]
    first = originals(hashes, np.r_[training.codes[twins], training.codes])
    if first is None or not (copied := first[scored:] < scored).any():
        return dataset
    scored_repeats = np.mean(training.hashes[twins] == hashes[:scored])
    training_repeats = 1 - len(np.unique(training.hashes)) / len(training)
    if scored_repeats < min(_MAX_CHANCE_SHARE, 4 * training_repeats) and _is_coarse(training.x):
        return dataset
    if len(np.unique(training.codes[~copied])) < len(training.counts()):
        log.warning("The test part repeats the training part, so its score is optimistic")
        return dataset
    log.warning("Left out %d training samples that are also in a part to be scored", copied.sum())
    return replace(dataset, samples=training[np.flatnonzero(~copied)])


def _is_coarse(x: Array) -> bool:
    """Return whether `x` is a table in which every column has few distinct values."""
    rows = x[:: 1 + len(x) // _MAX_PAIRS]
    return x.ndim == 2 and all(len(np.unique(column)) <= _COARSE_VALUES for column in rows.T)

"""Splitting labelled samples into folds, without parting the samples that belong together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import MAX_CLASSES, Label


@dataclass(frozen=True, eq=False)
class Runs:
    """What ties samples together, so that they must not be scored against each other.

    Attributes
    ----------
    numbers
        The run of each sample. The samples of a run are in the order of time.
    gap
        A sample is too like those that are up to this many places away in its run.
    originals
        For each sample, the first one that it is a copy of.
    """

    numbers: Array | None
    gap: int = 1
    originals: Array | None = None


def class_indices(
    y: Array, samples: int, names: Array | None = None
) -> tuple[tuple[Label, ...], Array]:
    """Return the classes among the labels `y` of so many `samples`, and each one's index.

    If `names` is given, `y` holds indices into it.
    """
    if np.shape(y) != (samples,):
        raise ThermoHDError(f"{samples} samples need {samples} labels, not shape {np.shape(y)}")
    labels, indices = factorized(y)
    labels = labels if names is None else names[labels]
    if len(labels) < 2:
        raise ThermoHDError(
            f"the training data has only one class ({labels[0]}); a classifier needs at least two"
        )
    if len(labels) > MAX_CLASSES:
        raise ThermoHDError(
            f"the labels have {len(labels):,} different values, and the limit is {MAX_CLASSES:,} "
            "classes: check that they are classes and not measurements"
        )
    return tuple(labels.tolist()), indices


def stratified_folds(y: Array, folds: int, runs: Array | None = None) -> list[Array]:
    """Return shuffled row numbers in `folds` parts, with each class spread evenly over them.

    The only row of a class is in no fold, so that training never loses a class. The split does not
    depend on the model's seed, so models of different seeds are scored on the same rows.

    With `runs`, the rows of a run stay together. A run that is the only one of its class is cut by
    time instead, and the first fold gets its end.
    """
    indices, rng = factorized(y)[1], np.random.default_rng(0)
    counts = np.bincount(indices)
    if runs is not None:
        fold = _folds_by_run(indices, factorized(runs)[1], folds)
        return [rng.permutation(np.flatnonzero(fold == n)) for n in range(folds)]
    rows = rng.permutation(np.flatnonzero(counts[indices] > 1))
    by_class = rows[np.argsort(indices[rows], kind="stable")]
    return [rng.permutation(by_class[n::folds]) for n in range(folds)]


def splits(y: Array, folds: int, runs: Runs | None = None) -> Iterator[tuple[Array, Array]]:
    """Yield for each of the `stratified_folds` the rows to learn from and the rows to score.

    A copy goes into the fold of its original. Where runs decide the folds, a copy stays with its
    run, and is not learnt from while its twin is being scored.
    """
    runs = runs or Runs(None)
    for held in stratified_folds(y, folds, runs.numbers):
        kept = np.ones(len(y), bool)
        kept[held] = False
        if runs.numbers is not None:
            near = _near(~kept, runs.numbers, runs.gap)
            if runs.originals is not None:
                near |= np.isin(runs.originals, runs.originals[held], kind="table")
            # A class too short for the gap keeps its neighbours instead of vanishing.
            kept &= (
                ~(near & np.isin(y, np.unique(y[kept & ~near]))) if (near & kept).any() else kept
            )
        elif runs.originals is not None:
            kept = kept[runs.originals]
            kept |= ~np.isin(y, np.unique(y[kept]))
            joining = np.setdiff1d(np.flatnonzero(~kept), held)
            held = np.r_[held[~kept[held]], np.random.default_rng(0).permutation(joining)]
        yield np.flatnonzero(kept), held


def _near(held: Array, runs: Array, gap: int) -> Array:
    """Return whether each row is within `gap` places of a held-out row of its own run."""
    order = slice(None) if (runs[1:] >= runs[:-1]).all() else np.argsort(runs, kind="stable")
    numbers, held = runs[order], held[order]
    # Only a run that is cut has such rows, and they lie around the cuts.
    cuts = 1 + np.flatnonzero((held[1:] != held[:-1]) & (numbers[1:] == numbers[:-1]))
    starts = np.maximum(cuts - gap, np.searchsorted(numbers, numbers[cuts]))
    ends = np.minimum(cuts + gap, np.searchsorted(numbers, numbers[cuts], "right"))
    ordered, near = held.copy(), np.empty_like(held)
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        ordered[start:end] = True
    near[order] = ordered
    return near


def _folds_by_run(y: Array, runs: Array, folds: int) -> Array:
    """Return each row's fold, or -1 for none.

    The runs are stratified too. A run of several classes counts as the one that the fewest runs
    have.
    """
    classes = int(y.max()) + 1
    changes = np.flatnonzero(np.r_[True, (runs[1:] != runs[:-1]) | (y[1:] != y[:-1])])
    run, label = np.divmod(
        np.unique(runs[changes].astype(np.int64) * classes + y[changes]), classes
    )
    rarest = np.full(run[-1] + 1, np.iinfo(np.int64).max)
    np.minimum.at(rarest, run, np.bincount(label)[label] * classes + label)
    of_run = np.full(len(rarest), -1, np.int16)
    for n, members in enumerate(stratified_folds(rarest, folds)):
        of_run[members] = n
    # A class with fewer runs than there are folds still has to be in the first, which gets scored.
    for kind in np.unique(rarest):
        if 1 < len(members := np.flatnonzero(rarest == kind)) < folds:
            of_run[members[np.argsort(of_run[members])]] = np.arange(len(members))
    fold = of_run[runs]
    lone = np.flatnonzero(fold < 0)
    for label in np.unique(y[lone]):
        if len(rows := lone[y[lone] == label]) > 1:
            fold[rows[::-1]] = np.arange(len(rows)) * folds // len(rows)
    return np.asarray(fold)

"""Splitting labelled rows."""

import numpy as np

from .arrays import Array


def stratified_folds(y: Array, folds: int) -> list[Array]:
    """Shuffled row numbers in `folds` parts, with each class spread evenly over them.

    The only row of a class is in no fold, so that training never loses a class. The split does not
    depend on the model's seed, so models of different seeds are scored on the same rows.
    """
    _, indices, counts = np.unique(y, return_inverse=True, return_counts=True)
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(counts[indices] > 1))
    by_class = rows[np.argsort(indices[rows], kind="stable")]
    return [rng.permutation(by_class[n::folds]) for n in range(folds)]

import numpy as np
import pytest

from thermohd.golden.train.splits import stratified_folds


@pytest.mark.parametrize("seed", range(20))
def test_no_fold_takes_a_whole_class_or_splits_a_run_that_has_a_peer(seed):
    rng = np.random.default_rng(seed)
    runs = np.repeat(np.arange(14), rng.integers(2, 20, 14))
    y = np.r_[0, 0, 1, 1, 2, rng.integers(2, size=9)][runs]
    folds = stratified_folds(y, 5, runs)
    assert sorted(np.concatenate(folds)) == list(range(len(y)))
    for fold in folds:
        assert set(np.delete(y, fold)) == {0, 1, 2}
        assert set(runs[fold]) & set(np.delete(runs, fold)) <= {4}


def test_the_only_run_of_a_class_gives_up_its_end():
    y = np.repeat([0, 1], 10)
    assert sorted(stratified_folds(y, 5, y)[0]) == [8, 9, 18, 19]


def test_runs_of_mixed_classes_stay_whole():
    runs, y = np.arange(60) // 10, np.arange(60) % 3
    assert [len(set(runs[f])) * 10 == len(f) > 0 for f in stratified_folds(y, 5, runs)] == [
        True
    ] * 5


@pytest.mark.parametrize("each", [2, 3, 4, 5, 7])
def test_the_first_fold_has_every_class(each):
    runs = np.arange(10 * each * 3) // 3
    assert set((runs // each)[stratified_folds(runs // each, 5, runs)[0]]) == set(range(10))

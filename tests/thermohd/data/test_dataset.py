"""`Samples` and `Dataset`, built directly from arrays."""

import numpy as np
import pytest

from thermohd import Dataset, Samples, ThermoHDError

ROWS = np.arange(20.0)[:, None]


def test_the_five_folds_hold_out_every_sample_once():
    dataset = Dataset(Samples(ROWS, ["ok", "worn"] * 10))
    held_out = [dataset.split(fold)[1].x for fold in np.arange(5)]
    assert sorted(np.concatenate(held_out).tolist()) == ROWS.tolist()


@pytest.mark.parametrize("fold", [-1, 5])
def test_a_fold_that_does_not_exist_is_refused(fold):
    with pytest.raises(ThermoHDError, match=f"the fold must be .* from 0 to 4, not {fold}"):
        Dataset(Samples(ROWS, ["ok", "worn"] * 10)).split(fold)


def test_samples_with_no_labels_cannot_be_indexed_or_split():
    samples = Samples(ROWS)
    for refused in (samples.indexed, lambda: samples.folds(2), Dataset(samples).split):
        with pytest.raises(ThermoHDError, match="has no labels"):
            refused()

"""Scores must not be inflated by runs, correlated neighbours, duplicates or leaking columns."""

import logging

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn import datasets

import thermohd
from tests.cases import real_data
from thermohd import Dataset, Samples, ThermoHDError, inspect, read
from thermohd.golden.train.splits import Runs, splits

#: A model that is quick to train, and learns its training rows by heart.
MEMORISING = {"dim": 1024, "sigma": 2.0, "basis": "hadamard", "scaling": "feature"}


def labelled_frame(x, y):
    return pd.DataFrame(x.round(3)).add_prefix("f").assign(label=np.array(["ok", "worn"])[y])


def noise(rng, rows=300):
    """Return a table of independent readings with random labels."""
    return labelled_frame(rng.normal(size=(rows, 8)), rng.integers(2, size=rows))


def machines(rng, count=40, rows=25):
    """Return each row's machine, and a table in which each machine has its own offsets.

    The machines' labels have nothing to do with those offsets.
    """
    machine = np.arange(count * rows) // rows
    x = rng.normal(size=(count, 6))[machine] + rng.normal(0, 0.2, (len(machine), 6))
    return machine, labelled_frame(x, 2 * machine // count)


def scores_like_chance(result):
    """Return whether the interval includes 50 %, and the result claims no skill."""
    return result.interval[0] <= 0.5 <= result.interval[1] and not result.beats_majority


@pytest.mark.parametrize("order", ["blocks", "shuffled", "interleaved"])
@pytest.mark.parametrize("spelling", ["{}", "10{}7", "pump {}"])
def test_an_id_that_repeats_names_the_runs_whatever_it_is_called(rng, order, spelling):
    machine, frame = machines(rng)
    frame["which"] = [spelling.format(n) for n in machine]
    keys = {"blocks": machine, "shuffled": rng.random(1000), "interleaved": np.arange(1000) % 25}
    frame = frame.iloc[np.argsort(keys[order], kind="stable")]
    inspected = inspect(frame)
    assert (inspected.run_column, inspected.runs, inspected.shape) == ("which", 40, (6,))
    assert inspect(frame, group="none").runs is None


@pytest.mark.parametrize("decimals", [0, 3])
def test_a_reading_by_which_a_table_is_sorted_stays_a_feature(rng, decimals):
    pressure = np.sort(rng.normal(50, 10, 400)).round(decimals)
    frame = pd.DataFrame({"pressure": pressure, "flow": pressure + rng.normal(0, 5, 400)})
    inspected = inspect(frame.assign(label=pressure + rng.normal(0, 3, 400) > 50))
    assert (inspected.columns, inspected.runs) == (("pressure", "flow"), None)


@pytest.mark.parametrize("by", [[], ["label"], ["label", "f36"]])
def test_no_pixel_is_taken_for_an_id_or_a_counter(digits, by):
    frame = pd.DataFrame(digits[0]).add_prefix("f").assign(label=digits[1])
    assert inspect(frame.sort_values(by)).left_out == {}


@pytest.mark.parametrize("name", ["ai4i", "shuttle"])
def test_no_reading_of_a_real_table_is_lost_by_sorting(name):
    samples = read(real_data(f"tables/{name}.npz")).samples[:8000]
    frame = pd.DataFrame(samples.x).add_prefix("f").assign(label=samples.y)
    for column in frame.columns[:-1]:
        assert inspect(frame.sort_values(column)).left_out == {}


def test_settings_and_categories_stay_features(rng):
    frame = noise(rng, 400).assign(
        speed=np.repeat([1000, 1500, 2000, 2500], 100),
        gear=rng.integers(1, 7, 400),
        tool=rng.choice([*"ABCDEFGHIJKL"], 400),
    )
    assert inspect(frame.assign(f0=frame.f0 + frame.gear % 3)).left_out == {}


@pytest.mark.parametrize(
    "counter",
    [
        np.arange(300),
        np.arange(300) - (np.arange(300) == 7),
        np.arange(300) // 2,
        np.arange(300) % 256,
        300 - np.arange(300),
        np.arange(300) * 0.37 + np.random.default_rng(0).normal(0, 0.03, 300),
    ],
)
def test_a_row_counter_is_left_out(rng, counter):
    assert list(inspect(noise(rng).sort_values("label").assign(n=counter)).left_out) == ["n"]


def test_a_copy_of_the_label_is_left_out_and_a_near_copy_gets_a_warning(rng, caplog):
    frame = noise(rng)
    worn = frame.label == "worn"
    frame = frame.assign(code=np.where(worn, 7, 3), note=np.where(worn, "replace", ""))
    inspected = inspect(frame.assign(hours=np.where(worn, 900, 100) + rng.normal(0, 9, 300)))
    assert inspected.left_out == dict.fromkeys(["code", "note"], "a copy of the label")
    assert "gives the label away: 'hours'." in caplog.text


@pytest.mark.parametrize("as_arrays", [False, True])
def test_rows_that_resemble_their_neighbours_are_split_in_blocks(rng, as_arrays):
    x = lfilter([1], [1, -0.99], rng.normal(size=(2000, 6)), axis=0)
    y = np.arange(2000) // 50 % 2
    data = (x, y) if as_arrays else labelled_frame(x, y)
    assert scores_like_chance(thermohd.train(data, **MEMORISING))
    assert thermohd.train(data, group="none", **MEMORISING).interval[0] > 0.6


def test_an_odometer_does_not_leak_a_label_that_comes_in_stretches(rng):
    frame = pd.DataFrame(
        {"km": rng.exponential(size=1000).cumsum(), "label": np.arange(1000) // 50 % 2}
    )
    assert not thermohd.train(frame).beats_majority
    assert thermohd.train(frame, group="none").accuracy > 0.7


def test_windows_that_were_cut_beforehand_are_split_in_blocks(rng):
    gains = np.repeat(rng.uniform(0.5, 3, 20), 30)
    x = gains[:, None] * rng.normal(size=(600, 64))
    assert inspect((x, np.arange(600) // 30 % 2)).runs == 20


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_independent_rows_are_split_at_random(name):
    assert inspect(getattr(datasets, f"load_{name}")(return_X_y=True)).runs is None


@pytest.mark.parametrize("with_runs", [False, True])
def test_duplicate_rows_stay_on_one_side_of_a_split(rng, with_runs):
    frame = pd.concat([noise(rng, 150)] * 3).sample(frac=1, random_state=0)
    frame = frame.assign(batch=np.arange(450) // 15) if with_runs else frame
    for fold in range(5):
        training, held = read(frame).split(fold)
        assert len(held) > 40 and not {*map(tuple, training.x)} & {*map(tuple, held.x)}
    assert scores_like_chance(thermohd.train(frame, **MEMORISING))


def test_repeats_among_a_few_binary_patterns_do_not_count_as_duplicates(rng):
    x = rng.integers(2, size=(400, 3))
    assert thermohd.train((x, x.sum(axis=1) % 2), **MEMORISING).accuracy == 1


def test_training_rows_that_the_test_part_repeats_are_dropped(rng):
    samples = read(noise(rng)).samples
    result = thermohd.train(Dataset(samples, samples[:100]), **MEMORISING)
    assert scores_like_chance(result) and len(result.model.learnt) == 200


def test_the_gap_at_a_cut_is_kept_in_interleaved_runs():
    y = np.arange(40) % 2
    kept, held = next(splits(y, 5, Runs(y, gap=3)))
    assert (sorted(held), kept.tolist()) == (list(range(32, 40)), list(range(26)))


def test_scoring_any_training_row_warns_that_the_score_is_optimistic(rng, tmp_path, caplog):
    x, y = rng.normal(size=(10_000, 3)).round(3), rng.integers(2, size=10_000)
    thermohd.train((x, y), tmp_path / "m.thd", dim=16, training="centroid")
    model, (training, held) = thermohd.load(tmp_path / "m.thd"), read((x, y)).split()
    for n in range(0, 8000, 400):
        thermohd.evaluate(model, (training.x[n : n + 1].astype("f4"), training.y[n : n + 1]))
    assert caplog.text.count("optimistic") == 20
    thermohd.evaluate(model, (held.x, held.y))
    assert caplog.text.count("optimistic") == 20


def test_cross_validation_scores_every_run_and_then_trains_on_all(rng, caplog):
    machine, frame = machines(rng)
    with caplog.at_level(logging.INFO):
        result = thermohd.train(frame.assign(machine_id=machine), folds=4, **MEMORISING)
    assert (result.samples, result.runs, len(result.model.learnt)) == (1000, 40, 1000)
    assert scores_like_chance(result) and np.mean(result.fold_accuracies) == pytest.approx(
        result.accuracy
    )
    assert np.mean(result.model.predict(frame) == frame.label) > 0.95
    assert "fifth" not in caplog.text
    with pytest.raises(ThermoHDError, match="number of folds"):
        thermohd.train(frame, folds=1)


def test_cross_validation_does_not_train_on_the_test_part(digits):
    x, y = digits
    data = Dataset(Samples(x[:600], y[:600]), Samples(x[600:700], y[600:700]))
    result = thermohd.train(data, folds=2, **MEMORISING | {"sigma": 1.0})
    assert (result.samples, len(result.model.learnt)) == (100, 600)
    assert min(result.fold_accuracies) > 0.8

"""Scores that do not flatter: runs, neighbours, copies, and columns that give the label away."""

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


def frame_of(x, y):
    return pd.DataFrame(x.round(3)).add_prefix("f").assign(label=np.array(["ok", "worn"])[y])


def noise(rng, rows=300):
    return frame_of(rng.normal(size=(rows, 8)), rng.integers(2, size=rows))


def machines(rng, count=40, rows=25):
    """Each has offsets of its own, and a label that has nothing to do with them."""
    machine = np.arange(count * rows) // rows
    x = rng.normal(size=(count, 6))[machine] + rng.normal(0, 0.2, (len(machine), 6))
    return machine, frame_of(x, 2 * machine // count)


def is_honest(result):
    return result.interval[0] <= 0.5 <= result.interval[1] and not result.beats_majority


@pytest.mark.parametrize("order", ["blocks", "shuffled", "interleaved"])
@pytest.mark.parametrize("spelling", ["{}", "10{}7", "pump {}"])
def test_an_id_that_repeats_names_the_runs_whatever_it_is_called(rng, order, spelling):
    machine, frame = machines(rng)
    frame["which"] = [spelling.format(n) for n in machine]
    keys = {"blocks": machine, "shuffled": rng.random(1000), "interleaved": np.arange(1000) % 25}
    frame = frame.iloc[np.argsort(keys[order], kind="stable")]
    found = inspect(frame)
    assert (found.run_column, found.runs, found.shape) == ("which", 40, (6,))
    assert inspect(frame, group="none").runs is None


@pytest.mark.parametrize("decimals", [0, 3])
def test_a_reading_by_which_a_table_is_sorted_stays_a_feature(rng, decimals):
    pressure = np.sort(rng.normal(50, 10, 400)).round(decimals)
    frame = pd.DataFrame({"pressure": pressure, "flow": pressure + rng.normal(0, 5, 400)})
    found = inspect(frame.assign(label=pressure + rng.normal(0, 3, 400) > 50))
    assert (found.columns, found.runs) == (("pressure", "flow"), None)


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
def test_a_counter_is_no_feature(rng, counter):
    assert list(inspect(noise(rng).sort_values("label").assign(n=counter)).left_out) == ["n"]


def test_a_copy_of_the_label_is_left_out_and_a_near_copy_is_named(rng, caplog):
    frame = noise(rng)
    worn = frame.label == "worn"
    frame = frame.assign(code=np.where(worn, 7, 3), note=np.where(worn, "replace", ""))
    found = inspect(frame.assign(hours=np.where(worn, 900, 100) + rng.normal(0, 9, 300)))
    assert found.left_out == dict.fromkeys(["code", "note"], "a copy of the label")
    assert "gives the label away: 'hours'." in caplog.text


@pytest.mark.parametrize("as_arrays", [False, True])
def test_rows_that_resemble_their_neighbours_are_split_in_blocks(rng, as_arrays):
    x = lfilter([1], [1, -0.99], rng.normal(size=(2000, 6)), axis=0)
    y = np.arange(2000) // 50 % 2
    data = (x, y) if as_arrays else frame_of(x, y)
    assert is_honest(thermohd.train(data, **MEMORISING))
    assert thermohd.train(data, group="none", **MEMORISING).interval[0] > 0.6


def test_an_odometer_does_not_give_away_a_label_that_comes_in_stretches(rng):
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
def test_copies_stay_on_one_side(rng, with_runs):
    frame = pd.concat([noise(rng, 150)] * 3).sample(frac=1, random_state=0)
    frame = frame.assign(batch=np.arange(450) // 15) if with_runs else frame
    for fold in range(5):
        learnt, held = read(frame).split(fold)
        assert len(held) > 40 and not {*map(tuple, learnt.x)} & {*map(tuple, held.x)}
    assert is_honest(thermohd.train(frame, **MEMORISING))


def test_a_few_patterns_that_repeat_by_nature_are_not_copies(rng):
    x = rng.integers(2, size=(400, 3))
    assert thermohd.train((x, x.sum(axis=1) % 2), **MEMORISING).accuracy == 1


def test_copies_of_the_test_part_are_not_learnt(rng):
    samples = read(noise(rng)).samples
    result = thermohd.train(Dataset(samples, samples[:100]), **MEMORISING)
    assert is_honest(result) and len(result.model.learnt) == 200


def test_the_gap_at_a_cut_is_kept_in_interleaved_runs():
    y = np.arange(40) % 2
    kept, held = next(splits(y, 5, Runs(y, gap=3)))
    assert (sorted(held), kept.tolist()) == (list(range(32, 40)), list(range(26)))


def test_a_score_on_any_learnt_row_gets_its_notice(rng, tmp_path, caplog):
    x, y = rng.normal(size=(10_000, 3)).round(3), rng.integers(2, size=10_000)
    thermohd.train((x, y), tmp_path / "m.thd", dim=16, training="centroid")
    model, (learnt, held) = thermohd.load(tmp_path / "m.thd"), read((x, y)).split()
    for n in range(0, 8000, 400):
        thermohd.evaluate(model, (learnt.x[n : n + 1].astype("f4"), learnt.y[n : n + 1]))
    assert caplog.text.count("optimistic") == 20
    thermohd.evaluate(model, (held.x, held.y))
    assert caplog.text.count("optimistic") == 20


def test_folds_score_every_run_and_then_learn_from_all(rng, caplog):
    machine, frame = machines(rng)
    with caplog.at_level(logging.INFO):
        result = thermohd.train(frame.assign(machine_id=machine), folds=4, **MEMORISING)
    assert (result.samples, result.runs, len(result.model.learnt)) == (1000, 40, 1000)
    assert is_honest(result) and np.mean(result.fold_accuracies) == pytest.approx(result.accuracy)
    assert np.mean(result.model.predict(frame) == frame.label) > 0.95
    assert "fifth" not in caplog.text
    with pytest.raises(ThermoHDError, match="number of folds"):
        thermohd.train(frame, folds=1)


def test_folds_leave_a_test_part_alone(digits):
    x, y = digits
    data = Dataset(Samples(x[:600], y[:600]), Samples(x[600:700], y[600:700]))
    result = thermohd.train(data, folds=2, **MEMORISING | {"sigma": 1.0})
    assert (result.samples, len(result.model.learnt)) == (100, 600)
    assert min(result.fold_accuracies) > 0.8

from dataclasses import replace

import numpy as np
import pytest

import thermohd
from tests.cases import geometry, random_inputs, random_model
from thermohd import ThermoHDError
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.model import online
from thermohd.golden.studies import faults


def test_one_lesson_by_hand(rng):
    model = replace(
        random_model(rng, geometry("hypervectors", 3, 3)),
        thresholds=np.array([0, 1, 2], np.int32),
        counters=(counters := np.array([[3, 100, 250], [250, 100, 2], [130, 255, 130]], np.uint8)),
        class_levels=counters >> 6,
        typical=np.array([128, 160, 64], np.uint8),
    )
    learner = online.Learner(model, 3)
    # Levels 0, 1 and 3 are 0, 6 and 5 from the classes, so naming class 1 is a mistake against 0.
    classes, margins = learner.learn(np.array([[0, 1, 3]], np.int8), np.array([1]))
    assert (classes.tolist(), margins.tolist()) == ([0], [5])
    # The errors are -96, -64 and 160, and with the leak -96, -60 and 152; the step is a sixteenth.
    assert learner.state.tolist() == [[122, 156, 74], [9, 104, 240], [244, 96, 12], [130, 255, 130]]


@pytest.mark.parametrize("bits", [1, 2, 3, 4, 7, 31])
def test_counters_saturate_and_keep_the_levels(bits, rng):
    model = random_model(rng, geometry(dim=16, bits=bits))
    learner, rule = online.Learner(model, 3), online.Rule.of(model.geometry)
    assert (learner.state[1:] >> rule.shift == model.class_levels).all()
    learner.state[1:] = rng.choice([0, rule.top], (3, 16))
    for row in random_inputs(rng, 30, 21):
        learner.learn(row[None], rng.integers(3, size=1))
        assert learner.state.min() >= 0 and learner.state.max() <= rule.top
    assert learner.updates > 10
    assert rule.top >> rule.shift == bits


def test_learning_in_two_sittings_is_learning_in_one(digits, tmp_path):
    (x, y), options = digits, {"dim": 256, "sigma": 1.0, "scaling": "shared", "basis": "hadamard"}
    once, twice = (thermohd.HDClassifier(**options).partial_fit(x[:300], y[:300]) for _ in range(2))
    once.partial_fit(x[300:1400], y[300:1400])
    thermohd.save(twice.partial_fit(x[300:700], y[300:700]).model_, tmp_path / "m.thd")
    twice.model_ = thermohd.load(tmp_path / "m.thd")
    assert (
        twice.partial_fit(x[700:1400], y[700:1400]).model_.counters == once.model_.counters
    ).all()
    assert once.score(x[1400:], y[1400:]) > 0.8


def test_a_new_class_and_a_sorted_file(digits):
    x, y = digits
    old = thermohd.train(
        (x[y < 9], y[y < 9]), dim=1024, sigma=1.0, scaling="shared", basis="hadamard"
    )
    rows = np.argsort(y[:1400])
    data = thermohd.Dataset(
        thermohd.Samples(x[rows], y[rows]), thermohd.Samples(x[1400:], y[1400:])
    )
    learnt = thermohd.learn(old.model, data)
    assert learnt.new_classes == [9] and learnt.accuracy > learnt.accuracy_before + 0.04
    assert thermohd.learn(old.model, data, reset=True, epochs=3).accuracy > 0.85


@pytest.fixture(scope="module")
def school(digits):
    """A model of the digits 0 to 8; a maker of lessons; and a scorer of those digits."""
    x, y = digits
    first, later, test = np.split(np.random.default_rng(0).permutation(len(y)), [600, 1300])
    first, test = first[y[first] < 9], test[y[test] < 9]
    options = {"dim": 256, "sigma": 1.0, "scaling": "shared", "basis": "hadamard"}
    model = thermohd.train((x[first], y[first]), **options).model

    def lessons(counts):
        rows = np.concatenate([later[y[later] == n][:count] for n, count in enumerate(counts)])
        return x[rows], y[rows]

    return model, lessons, lambda learnt: np.mean(learnt.predict(x[test]) == y[test])


@pytest.mark.parametrize("epochs", [1, 5])
@pytest.mark.parametrize(
    "counts",
    [[0] * 9 + [70], [30] * 3 + [0] * 6 + [70], [1] * 9 + [70], [3] * 9 + [70]],
    ids=["alone", "some old classes", "one of each", "lopsided"],
)
def test_lessons_that_would_wreck_the_old_classes_are_refused(
    school, counts, epochs, tmp_path, caplog
):
    model, lessons, old_accuracy = school
    with pytest.raises(ThermoHDError, match="Add more old examples"):
        thermohd.learn(model, lessons(counts), tmp_path / "m.thd", epochs=epochs)
    assert not (tmp_path / "m.thd").exists()
    forgetful = thermohd.learn(model, lessons(counts), epochs=epochs, allow_forgetting=True)
    assert old_accuracy(forgetful.model) < old_accuracy(model) - 0.02
    assert "could harm" in caplog.text


@pytest.mark.parametrize("epochs", [1, 5])
def test_a_new_class_among_old_ones_costs_them_at_most_two_points(school, digits, epochs):
    model, lessons, old_accuracy = school
    learnt = thermohd.learn(model, lessons([60] * 10), epochs=epochs).model
    assert old_accuracy(learnt) >= old_accuracy(model) - 0.02
    assert np.mean(learnt.predict(digits[0][digits[1] == 9]) == 9) > 0.7


def test_old_classes_that_are_left_out_are_named_before_a_board_is_opened(school):
    model, lessons, _ = school
    with pytest.raises(ThermoHDError, match="above all of 7, 8;"):
        thermohd.learn(model, lessons([40] * 7), board="icebreaker", port="no-such-port")


def test_an_old_class_that_swamps_another_is_refused(rng):
    """The classes overlap, and the second has 30 times the lessons of the first."""

    def samples(*counts):
        y = np.repeat([0, 1], counts)
        return rng.normal(size=(len(y), 8)) + 0.7 * y[:, None], y

    model = thermohd.train(samples(500, 500), dim=128, sigma=1.0).model
    lessons, (x, y) = samples(40, 1200), samples(1000, 1000)
    with pytest.raises(ThermoHDError, match=r"mean recall falls by .* above all of 0;"):
        thermohd.learn(model, lessons)
    forgetful = thermohd.learn(model, lessons, allow_forgetting=True).model
    assert np.mean(forgetful.predict(x) == y) < np.mean(model.predict(x) == y) - 0.02


@pytest.mark.parametrize("counts", [[2] * 9, [60] * 4 + [15] * 4 + [1]], ids=["even", "uneven"])
def test_drift_is_learnt_from_all_the_classes(school, counts):
    model, lessons, _ = school
    drifted, held = ((np.roll(x, 1, axis=1), y) for x, y in map(lessons, (counts, [70] * 9)))
    learnt = thermohd.learn(model, drifted, epochs=2).model
    before, after = (np.mean(m.predict(held[0]) == held[1]) for m in (model, learnt))
    assert after > before + 0.1


def test_an_empty_memory_has_no_old_classes_to_keep(school):
    model, lessons, _ = school
    x, y = lessons([50, 50])
    assert np.mean(thermohd.learn(model, (x, y), reset=True).model.predict(x) == y) > 0.9


def test_nothing_is_learnt_from_a_test_part(school):
    model, lessons, _ = school
    x, y = lessons([20] * 9)
    tested = thermohd.Dataset(thermohd.Samples(x, y), thermohd.Samples(*lessons([5] * 9 + [70])))
    with_test, without = (thermohd.learn(model, data) for data in (tested, (x, y)))
    assert (with_test.lessons, with_test.new_classes) == (180, [])
    assert (with_test.model.counters == without.model.counters).all()


@pytest.mark.parametrize(
    ("rule", "alarms"),
    [({"alarms": (1,)}, (1, 3, 4)), ({"has_alarm_rule": True}, (3, 4)), ({}, ())],
)
def test_a_class_that_is_learnt_later_raises_the_alarm(rule, alarms, rng):
    model = replace(
        random_model(rng, geometry()), labels=(0, 1, 2), alarms=(), has_alarm_rule=False
    )
    learnt = online.with_state(replace(model, **rule), online.state_of(model, 5), range(5))
    assert learnt.alarms == alarms


def test_a_share_of_the_stored_bits_is_flipped(rng):
    flips = faults.flipped(np.zeros(100_000, np.uint8), 2, 0.01, rng)
    assert flips.max() == 3 and int(np.bitwise_count(flips).sum()) == pytest.approx(2000, rel=0.1)


def test_a_snapped_scaler_is_close_and_stays_put(rng):
    scaler = Scaler(rng.uniform(-3e4, 3e4, 1000), 2.0 ** rng.uniform(-20, 6.9, 1000))
    once = scaler.snapped()
    assert np.abs(once.gain / scaler.gain - 1).max() < 2**-10
    assert (once.snapped().gain == once.gain).all() and (once.offset % 1 == 0).all()

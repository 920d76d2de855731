import json

import numpy as np
import pytest

import thermohd
from thermohd import ThermoHDError
from thermohd.cli import main
from thermohd.golden.memory.thermometer import normalize
from thermohd.golden.reference import bundle


@pytest.mark.parametrize(("bits", "poles"), [(1, 2), (3, 4), (4, 3), (8, 9), (31, 32)])
def test_hypervectors_of_one_length_get_the_papers_levels(rng, bits, poles):
    vectors, queries = rng.normal(size=(5, 400)), 37 * normalize(rng.normal(size=(50, 400)))
    queries[:, 0] = 0
    model = thermohd.convert({"class_vectors": vectors}, queries, bits=bits, poles=poles).model
    unit = 37 * np.sqrt(np.square(queries / 37).mean(axis=1)).mean()
    edges = thermohd.TQHD(bits=bits, poles=poles).thresholds(unit)
    assert (
        np.mean(model.levels(model.inputs(queries)) != (queries[..., None] > edges).sum(2)) < 2e-4
    )


@pytest.mark.parametrize("fourier", [False, True])
def test_stored_weights_follow_the_float_model_whatever_the_units(digits, rng, fourier):
    units = 10.0 ** rng.integers(-3, 4, 64)
    x, y = (digits[0] + 500 * fourier) * units, digits[1]
    arrays = {"projection": rng.normal(0, 0.03, (300, 64)) / units}
    queries = x @ arrays["projection"].T
    if fourier:
        arrays["offsets"] = rng.uniform(0, 7, 300)
        queries = np.cos(queries + arrays["offsets"])
    result = thermohd.convert(arrays | {"class_vectors": bundle(queries, y, 10)}, (x, y), bits=15)
    values = result.model.encode(result.model.inputs(x))
    assert np.corrcoef(values.ravel(), queries.ravel())[0, 1] > 0.995
    assert result.float_accuracy > 0.88 and result.accuracy > result.float_accuracy - 0.04


def test_a_projection_of_signs_needs_only_two_bit_weights(rng):
    matrix = rng.choice([-0.3, 0.3], (7, 40))
    arrays = {"class_vectors": rng.normal(size=(2, 40)), "projection": matrix}
    model = thermohd.convert(arrays, rng.normal(size=(9, 7)), weight_bits=2).model
    np.testing.assert_array_equal(model.tables["weights"], np.sign(matrix))


@pytest.mark.parametrize("whole", [False, True], ids=["hypervectors", "stored"])
def test_from_files_to_a_simulated_chip(digits, rng, tmp_path, monkeypatch, capsys, whole):
    monkeypatch.chdir(tmp_path)
    x, y, matrix = digits[0] - 5, digits[1], rng.normal(size=(100, 64))
    names, samples = np.array(list("jihgfedcba")), x if whole else x @ matrix.T
    extra = {"projection": matrix} if whole else {}
    np.savez("theirs.npz", class_vectors=bundle(x @ matrix.T, y, 10), labels=names, **extra)
    np.savez("data.npz", X_train=samples[200:], X_test=samples[:200], y_test=names[y[:200]])
    assert main(["convert", "theirs.npz", "data.npz", "-o", "m.thd", "--json"]) == 0
    accuracy = json.loads(capsys.readouterr().out)["accuracy"]
    simulated = thermohd.simulate("m.thd", "data.npz", board="icebreaker")
    assert (simulated.mismatches, simulated.accuracy) == (0, accuracy) and accuracy > 0.75


def test_weights_too_large_for_a_board_are_refused(rng):
    arrays = {"class_vectors": np.eye(2, 1000), "projection": rng.normal(size=(1000, 617))}
    model = thermohd.convert(arrays, rng.normal(size=(4, 617))).model
    assert "block RAMs" in thermohd.estimate(model, board="icebreaker").shortfall


@pytest.mark.parametrize(
    ("arrays", "data", "message"),
    [
        ({"weight": np.eye(3)}, np.eye(3), "this has 'weight'"),
        ({"class_vectors": np.eye(3), "bias": [1]}, np.eye(3), "'bias'"),
        ({"class_vectors": np.eye(3) * np.nan}, np.eye(3), "finite real numbers"),
        ({"class_vectors": np.eye(3) * 1j}, np.eye(3), "finite real numbers"),
        ({"class_vectors": np.eye(3)}, np.eye(4), "4 features"),
        ({"class_vectors": np.eye(3)}, np.zeros((3, 3)), "no scale"),
        ({"class_vectors": np.eye(3)}, (np.eye(3), [1, 2, 3]), "add an array `labels`"),
        ({"class_vectors": np.eye(3), "labels": [1, 1, 2]}, np.eye(3), "3 different classes"),
        ({"class_vectors": np.eye(3), "projection": np.eye(4)}, np.eye(4), r"\(3, features\)"),
        ({"class_vectors": np.eye(3), "offsets": [0, 0, 0]}, np.eye(3), "need a projection"),
    ],
)
def test_a_bad_model_is_refused_with_the_reason(arrays, data, message):
    with pytest.raises(ThermoHDError, match=message):
        thermohd.convert(arrays, data)

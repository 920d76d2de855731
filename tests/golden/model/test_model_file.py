import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import thermohd
from tests.cases import geometry, random_inputs, random_model
from thermohd import ThermoHDError
from thermohd.golden.inputs.schema import Schema

RELEASED = sorted(Path(__file__).with_name("released").glob("*.thd"))


@pytest.fixture
def saved(rng, tmp_path):
    model = random_model(rng, geometry(features=3, dim=8))
    model = replace(
        model, labels=("ok", 'say "é"/\n', "007"), schema=Schema(columns=("a", "b", "ç"))
    )
    thermohd.save(model, tmp_path / "m.thd")
    return model, tmp_path / "m.thd"


def rewrite(path, header=(), **arrays):
    with np.load(path) as archive:
        members = dict(archive) | arrays
    text = json.dumps(json.loads(bytes(members["header"])) | dict(header))
    with path.open("wb") as file:
        np.savez(file, **members | {"header": np.frombuffer(text.encode(), np.uint8)})


def test_there_are_released_models():
    assert len(RELEASED) >= 20


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_released_models_predict_as_they_did(path):
    model, known = thermohd.load(path), json.loads(path.with_suffix(".json").read_text())
    x = np.array(known["samples"])
    assert model.distances(model.inputs(x)).tolist() == known["distances"]
    assert thermohd.predict(path, x) == known["labels"]
    assert model.columns == (known["columns"] and tuple(known["columns"]))


def test_a_released_model_that_has_learnt_opens_whole():
    model = thermohd.load(RELEASED[0].with_name("v2-learnt.thd"))
    known = json.loads(RELEASED[0].with_name("v2-learnt.json").read_text())["state"]
    assert [
        model.unsure_below,
        [*model.alarms],
        model.typical.tolist(),
        model.counters.tolist(),
    ] == known


def test_a_released_model_keeps_its_record_of_the_data():
    model = thermohd.load(RELEASED[0].with_name("v3-log.thd"))
    schema = model.schema
    assert (schema.label_column, schema.run_column, schema.time_columns) == (
        "state",
        "unit",
        ("time",),
    )
    assert (model.alarms, model.has_alarm_rule, len(model.learnt)) == ((), True, 48)
    older = thermohd.load(RELEASED[0].with_name("v2-inverted.thd")).schema
    assert (older.columns, older.label_column) == (("temp", "vib"), "label")


def test_round_trip(saved, rng, tmp_path):
    model, path = saved
    loaded, x = thermohd.load(path), random_inputs(rng, 20, 3)
    assert (loaded.labels, loaded.schema) == (model.labels, model.schema)
    np.testing.assert_array_equal(loaded.distances(x), model.distances(x))
    thermohd.save(loaded, tmp_path / "again.thd")
    assert (tmp_path / "again.thd").read_bytes() == path.read_bytes()


def test_damage_is_refused_or_harmless(saved, tmp_path):
    _, path = saved
    good, refused = path.read_bytes(), 0
    flips = (good[:n] + bytes([good[n] ^ 1 << n % 8]) + good[n + 1 :] for n in range(len(good)))
    for damaged in [*flips, *(good[:n] for n in range(0, len(good), 37))]:
        path.write_bytes(damaged)
        try:
            thermohd.save(thermohd.load(path), tmp_path / "again.thd")
        except ThermoHDError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            assert (tmp_path / "again.thd").read_bytes() == good
    assert refused > len(good) / 2


@pytest.mark.parametrize(
    "change",
    [
        {"class_levels": np.full((3, 8), 4, np.uint8)},
        {"thresholds": np.array([3, 2, 1], np.int32)},
        {"gain": np.array([1, np.nan, 1])},
        {"offset": np.array([print, 1, 1], object)},
        {"header": {"labels": ["a", "a", "b"]}},
        {"header": {"seed": "1"}},
        {"header": {"encoder": {"kind": "hadamard"}}},
    ],
)
def test_impossible_contents_are_refused(saved, change):
    rewrite(saved[1], **change)
    with pytest.raises(ThermoHDError, match="damaged"):
        thermohd.load(saved[1])


def test_a_newer_format_says_to_upgrade(saved):
    rewrite(saved[1], header={"version": 99})
    with pytest.raises(ThermoHDError, match=r"version 99.*upgrade"):
        thermohd.load(saved[1])


def test_a_failed_write_keeps_the_old_file(saved, monkeypatch):
    model, path = saved
    before = path.read_bytes()

    def disk_full(file, **_):
        file.write(b"half")
        raise OSError("no space")

    monkeypatch.setattr(np, "savez", disk_full)
    with pytest.raises(OSError, match="no space"):
        thermohd.save(model, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]

"""Parts, labels and side files, in folders as people and instruments leave them."""

import gzip
import json
import re
import shutil
import struct

import cbor2
import h5py
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

import thermohd
from tests.cases import write_files
from thermohd import ThermoHDError, inspect, read
from thermohd.readers.names import classes_in_names, split_part

CLASSES = ["good", "worn"]


def table(rng, rows):
    """Return a table of three features that tell the two classes apart."""
    y = np.arange(rows) % 2
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) + 3 * y[:, None], columns=[*"abc"]).round(4)
    return frame.assign(label=np.array(CLASSES)[y])


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def signal(rng, rows=100, gain=1):
    """Return the CSV text of two channels of noise."""
    return csv(pd.DataFrame(gain * rng.normal(size=(rows, 2)), columns=["ax", "ay"]).round(4))


def part_sizes(inspected):
    return inspected.samples, inspected.validation_samples, inspected.test_samples


@pytest.mark.parametrize(
    ("name", "part", "rest"),
    [
        ("Pump_TRAIN", "training", "Pump"), ("test_data", "test", ""), ("val", "validation", ""),
        ("TrainingSet", "training", ""), ("Xtest", "test", "x"), ("t10k-images", "test", ""),
        ("strain", None, "strain"), ("VALVE", None, "VALVE"), ("latest_run", None, "latest_run"),
    ],
)  # fmt: skip
def test_a_name_is_split_into_its_part_and_the_rest(name, part, rest):
    assert split_part(name) == (part, rest)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("train.csv val.csv test.csv", (100, 40, 20)),
        ("learn.csv test.csv", (100, 0, 40)),
        ("Pump_TRAIN.tsv Pump_TEST.tsv", (100, 0, 40)),
        ("train.csv valid.csv", (100, 0, 40)),
        ("pump.csv pump_test.csv", (100, 0, 40)),
        ("export/training/a.csv export/test_data/a.csv", (100, 0, 40)),
        ("train/a.csv holdout.csv", (100, 0, 40)),
        ("adult.data adult.test", (100, 0, 40)),
        ("test_1.csv test_2.csv", (140, 0, 0)),
    ],
)
def test_parts_are_found_as_people_name_them(tmp_path, rng, names, expected):
    files = {
        name: csv(table(rng, n)) for name, n in zip(names.split(), (100, 40, 20), strict=False)
    }
    assert part_sizes(inspect(write_files(tmp_path, files))) == expected


def test_a_name_that_may_be_a_part_or_a_class_is_refused(tmp_path, rng):
    write_files(tmp_path, {f"{name}/1.csv": signal(rng) for name in ("bus", "car", "train")})
    with pytest.raises(ThermoHDError, match=r"'train' may be a part.*--parts none"):
        read(tmp_path)
    model = thermohd.train(tmp_path, parts="none", window=5, dim=16).model
    assert (
        model.labels == ("bus", "car", "train") and thermohd.evaluate(model, tmp_path).samples == 60
    )


def test_a_column_can_name_the_parts(rng):
    frame = table(rng, 100).assign(split=["train"] * 70 + ["test"] * 30)
    result = thermohd.train(frame, dim=16)
    assert (result.samples, result.columns) == (30, ("a", "b", "c"))
    assert len(thermohd.predict(result.model, frame)) == 100


def test_the_test_part_has_no_effect_on_the_model(tmp_path, rng):
    train, validation = csv(table(rng, 100)), csv(table(rng, 40))
    for n in range(2):
        test = csv(table(rng, 30).assign(a=1000 * n))
        write_files(
            tmp_path / f"{n}", {"train.csv": train, "val.csv": validation, "test.csv": test}
        )
        assert thermohd.train(tmp_path / f"{n}", tmp_path / f"{n}.thd").samples == 30
    assert (tmp_path / "0.thd").read_bytes() == (tmp_path / "1.thd").read_bytes()
    assert len(thermohd.load(tmp_path / "0.thd").learnt) == 100


def test_a_validation_part_chooses_the_options(tmp_path, rng, caplog):
    flipped = table(rng, 40).assign(label=CLASSES[::-1] * 20)
    files = {"train.csv": table(rng, 100), "val.csv": flipped, "test.csv": table(rng, 30)}
    write_files(tmp_path, {name: csv(frame) for name, frame in files.items()})
    with caplog.at_level("DEBUG", "thermohd"):
        thermohd.train(tmp_path)
    scores = [float(text) for text in re.findall(r"Validation ([\d.]+) %", caplog.text)]
    assert scores and min(scores) < 10


def test_training_on_only_a_test_part_is_refused(tmp_path, rng):
    x, y = rng.normal(size=(40, 3)), np.arange(40) % 2
    np.savez(path := tmp_path / "d.npz", X_test=x, y_test=y)
    model = thermohd.train((x + 1, y), dim=16).model
    for learning in (lambda: thermohd.train(path), lambda: thermohd.learn(model, path)):
        with pytest.raises(ThermoHDError, match="only a test part"):
            learning()
    assert thermohd.evaluate(model, path).samples == inspect(path, parts="none").samples == 40


def test_a_test_part_with_no_labels_is_only_predicted(tmp_path, rng):
    files = {"train.csv": csv(table(rng, 100)), "test.csv": csv(table(rng, 30)[[*"abc"]])}
    result = thermohd.train(write_files(tmp_path, files), dim=16)
    assert result.samples == 20 and len(thermohd.predict(result.model, tmp_path)) == 30


@pytest.mark.parametrize(
    ("stems", "classes"),
    [
        ("good worn", "good worn"),
        ("good_1 good_2 worn_10", "good good worn"),
        ("good.3 worn.s1.ingestion-5c4", "good worn"),
        ("good1 good2 worn1", "good good worn"),
        ("fault1_1 fault1_2 fault2_1", "fault1 fault1 fault2"),
        ("good_run1 worn_run2", "good worn"),
        ("001_good 002_worn", "good worn"),
        ("good_2026-01-31 worn_20260201_101500", "good worn"),
        ("0.007_1 0.014_1", "0.007 0.014"),
    ],
)
def test_the_class_is_the_file_name_without_its_numbering(stems, classes):
    assert classes_in_names(stems.split()) == classes.split()


@pytest.mark.parametrize(
    "stems", ["ok fault1 fault2", "3_ann_0 3_bo_0 7_ann_0", "ir_7_1 ir_14_1 ok_1"]
)
def test_ambiguous_file_names_are_refused(stems):
    with pytest.raises(ThermoHDError, match=r"the classes may be .*, or "):
        classes_in_names(stems.split())


@pytest.mark.parametrize(
    ("pattern", "runs"),
    [
        ("{label}_{n}.csv", 6),
        ("{label}/{n}.dat", 6),
        ("{label}/session {n}/Raw Data.csv", 3),
        ("day{n}/{label}.csv", 3),
        ("subject{n}/{label}/rec.csv", 3),
        ("rig/{label}.{n}.csv.gz", 6),
    ],
)
def test_labels_from_names_and_folders(tmp_path, rng, pattern, runs):
    pack = gzip.compress if pattern.endswith(".gz") else bytes
    names = [pattern.format(label=label, n=n) for label in CLASSES for n in range(3)]
    side = {
        "notes.txt": "Recorded on rig 2",
        "settings.csv": "key,value\nrate,100\n",
        "empty.csv": "",
    }
    write_files(tmp_path / "d", {name: pack(signal(rng).encode()) for name in names} | side)
    for path in (tmp_path / "d", shutil.make_archive(tmp_path / "z", "zip", tmp_path, "d")):
        inspected = inspect(path, window=10)
        assert (inspected.class_samples, inspected.runs) == ({"good": 30, "worn": 30}, runs)
    model = thermohd.train(tmp_path / "d", window=10, dim=16).model
    later = write_files(tmp_path / "later", {names[-1]: pack(signal(rng).encode())})
    assert list(thermohd.evaluate(model, later).recall) == ["worn"]


@pytest.mark.parametrize(
    ("names", "message", "option", "classes"),
    [
        ("a/walk a/run b/walk b/run", None, {}, ["a", "b"]),
        ("p1/jog p1/sit p2/jog p2/sit", "from name", {"label_from": "name"}, ["jog", "sit"]),
        ("u/a/1 u/b/1 v/a/1 v/b/1", "from top-folder", {"label_from": "folder"}, ["a", "b"]),
        ("a1/r a2/r b1/r b2/r", "numbered-folder", {"label_from": "numbered-folder"}, ["a", "b"]),
        ("ok_1/r ok_2/r worn_1/r worn_2/r", None, {}, ["ok", "worn"]),
        ("a_acc a_gyro", "different sensors", {"label_from": "name"}, ["a_acc", "a_gyro"]),
        ("cat/good cat/x dog/y dog/z", None, {}, ["cat", "dog"]),
        ("train_2025/a_1 train_2025/b_1 test_2026/a_1", None, {}, ["a", "b"]),
        ("a b old/a new/b", "from name", {"label_from": "name"}, ["a", "b"]),
        ("a/acc a/gyro b/acc b/gyro", "different sensors", {"label_from": "folder"}, ["a", "b"]),
    ],
)  # fmt: skip
def test_ambiguous_folders_are_refused_until_an_option_settles_them(
    tmp_path, rng, names, message, option, classes
):
    write_files(tmp_path, {f"{name}.csv": signal(rng) for name in names.split()})
    if message:
        with pytest.raises(ThermoHDError, match=message):
            read(tmp_path)
    assert inspect(tmp_path, **option).classes == classes


def test_files_of_very_different_scale_are_refused_as_different_sensors(tmp_path, rng):
    files = {
        f"{c}/{n}.csv": signal(rng, gain=g) for c in CLASSES for n, g in (("up", 9), ("on", 1))
    }
    with pytest.raises(ThermoHDError, match="different sensors"):
        read(write_files(tmp_path, files))


def test_a_column_that_could_hold_the_classes_is_not_overruled_by_names(tmp_path, rng):
    days = {
        f"{day}.csv": csv(table(rng, 40).rename(columns={"label": "state"}))
        for day in ("mon", "tue")
    }
    with pytest.raises(ThermoHDError, match=r"'mon', 'tue'.*--label 'state'"):
        read(write_files(tmp_path / "days", days))
    people = {f"{name}/log.csv": csv(table(rng, 40)) for name in ("ann", "bo")}
    with pytest.raises(ThermoHDError, match=r"'ann', 'bo'.*--label 'label'"):
        read(write_files(tmp_path / "people", people))
    copies = {f"{c}/log.csv": csv(table(rng, 40).assign(label=n)) for n, c in enumerate(CLASSES)}
    inspected = inspect(write_files(tmp_path / "copies", copies))
    assert (inspected.classes, inspected.left_out) == (CLASSES, {"label": "a copy of the label"})


def test_labels_and_runs_from_parallel_files(tmp_path, rng):
    files = {"activity_labels.txt": "1 WALKING\n2 SITTING\n"}
    for part, rows in (("train", 60), ("test", 20)):
        files[f"{part}/X_{part}.txt"] = csv(table(rng, rows)[[*"abc"]], sep=" ", header=False)
        files[f"{part}/y_{part}.txt"] = "inner race\nok\n" * (rows // 2)
        files[f"{part}/subject_{part}.txt"] = "".join(f"{n // 10}\n" for n in range(rows))
    inspected = inspect(write_files(tmp_path, files))
    assert (part_sizes(inspected), inspected.shape, inspected.runs) == ((60, 0, 20), (3,), 6)
    assert read(tmp_path / "test/X_test.txt").samples.y[:2].tolist() == ["inner race", "ok"]
    write_files(tmp_path, {"test/y_test.txt": "ok\n" * 19})
    with pytest.raises(ThermoHDError, match="19 rows, but the data has 20"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("names", "header"),
    [("X.csv y.csv", ["label"]), ("X.csv y.csv", [0]), ("a.data a.labels", False)],
)
def test_a_file_of_labels_with_or_without_its_header(tmp_path, rng, names, header):
    y, (samples, labels) = pd.DataFrame(np.arange(40) % 3), names.split()
    files = {
        samples: csv(table(rng, 40)[[*"abc"]]),
        labels: csv(y, header=header),
        "a.names": "Notes",
    }
    assert read(write_files(tmp_path, files)).samples.y.tolist() == y[0].tolist()


def test_a_parallel_table_with_only_a_header_is_refused(tmp_path, rng):
    write_files(tmp_path, {"X.csv": csv(table(rng, 40)[[*"abc"]]), "y.csv": "state,note\n"})
    with pytest.raises(ThermoHDError, match=r"y\.csv: it has column names but no rows"):
        read(tmp_path)


def test_recordings_with_only_a_header_are_refused(tmp_path):
    write_files(tmp_path, {f"{c}/{n}.csv": "ax,ay\n" for c in CLASSES for n in ("up", "on")})
    with pytest.raises(ThermoHDError, match=r"good/on\.csv: it has column names but no rows"):
        read(tmp_path)


def test_a_parallel_table_must_have_its_rows_in_the_same_order(tmp_path, rng):
    frame = table(rng, 40).assign(id=range(40))
    files = {"fab.data": csv(frame[["id", "a"]]), "fab_labels.data": csv(frame[["id", "label"]])}
    assert read(write_files(tmp_path, files) / "fab.data").samples.y.tolist() == [*frame.label]
    write_files(tmp_path, {"fab_labels.data": csv(frame[["id", "label"]][::-1])})
    with pytest.raises(ThermoHDError, match="'id' differs"):
        read(tmp_path / "fab.data")


def test_a_signal_on_each_line_needs_a_window_of_one(tmp_path, rng):
    lines = np.sin(np.arange(64) / 3 + rng.uniform(0, 6, (2, 80, 1)))
    write_files(
        tmp_path,
        {
            f"{c}.txt": csv(pd.DataFrame(x), sep=" ", header=False)
            for c, x in zip(CLASSES, lines, strict=True)
        },
    )
    with pytest.raises(ThermoHDError, match="--window 1"):
        read(tmp_path)
    np.testing.assert_array_equal(read(tmp_path, window=1).samples.x, lines.reshape(160, 1, 64))


def test_an_aborted_recording_does_not_shrink_the_window(tmp_path, rng, caplog):
    for name, length in (("a/1", 3000), ("a/2", 1500), ("a/3", 16), ("b/1", 3000)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{name}.wav", rng.uniform(-1, 1, length), 8000)
    assert read(tmp_path).samples.x.shape == (5, 1500, 1) and "a/3.wav" in caplog.text
    model = thermohd.train(tmp_path, window=100, dim=16, framing="none").model
    soundfile.write(tmp_path / "stereo.wav", rng.uniform(-1, 1, (300, 2)), 8000)
    with pytest.raises(ThermoHDError, match="2 channels, but the data so far had 1"):
        thermohd.predict(model, tmp_path / "stereo.wav")
    assert len(thermohd.predict(model, tmp_path / "stereo.wav", ignore=2)) == 3


@pytest.mark.parametrize("suffix", ["json", "cbor"])
def test_an_edge_impulse_export_is_read_with_its_parts_and_labels(tmp_path, rng, suffix):
    values, files, listed = rng.normal(size=(4, 50, 2)), {}, []
    for n, part in enumerate(["training", "training", "testing", "testing"]):
        payload = {
            "interval_ms": 16,
            "sensors": [{"name": "x"}, {"name": "y"}],
            "values": values[n].tolist(),
        }
        name = f"{part}/{CLASSES[n % 2]}.4ac{n}.ingestion-6c55.{suffix}"
        files[name] = (json.dumps if suffix == "json" else cbor2.dumps)({"payload": payload})
        listed.append(
            {"path": name, "category": part, "label": {"type": "label", "label": "pq"[n % 2]}}
        )
    data = read(write_files(tmp_path, files))
    np.testing.assert_array_equal([data.samples.x, data.test.x], values.reshape(2, 2, 50, 2))
    assert data.test.y.tolist() == CLASSES
    # A label that was changed in the studio is in the list, and not in the name.
    write_files(tmp_path, {"info.labels": json.dumps({"version": 1, "files": listed})})
    assert read(tmp_path).test.y.tolist() == ["p", "q"]


X, Y = np.arange(24).reshape(4, 3, 2), [0, 1, 1, 0]


def as_ts(path):
    rows = [
        ":".join([*(",".join(map(str, c)) for c in x.T), str(y)]) for x, y in zip(X, Y, strict=True)
    ]
    head = "# A comment\n@problemName P\n@classLabel true 0 1\n@data\n"
    write_files(path, dict.fromkeys(["P_TRAIN.ts", "P_TEST.ts"], head + "\n".join(rows)))


def as_relational_arff(path):
    steps = "".join(f"@attribute t{n} numeric\n" for n in range(3))
    head = f"@relation P\n@attribute s relational\n{steps}@end s\n@attribute class {{0,1}}\n@data\n"
    series = ("\\n".join(",".join(map(str, channel)) for channel in x.T) for x in X)
    rows = "".join(f"'{s}',{y}\n" for s, y in zip(series, Y, strict=True))
    write_files(path, dict.fromkeys(["P_TRAIN.arff", "P_TEST.arff"], head + rows))


def as_idx(path):
    images = struct.pack(">4I", 2051, *X.shape) + X.astype("u1").tobytes()
    labels = struct.pack(">2I", 2049, 4) + bytes(Y)
    for part in ("train", "t10k"):
        files = {
            f"{part}-images-idx3-ubyte.gz": gzip.compress(images),
            f"{part}-labels.idx1-ubyte": labels,
        }
        write_files(path, files)


def as_hdf5(path):
    with h5py.File(path / "d.h5", "w") as file:
        for part in ("train", "test"):
            file[f"{part}/X"], file[f"{part}/y"] = X, Y


def as_matlab_structs(path):
    savemat(path / "d.mat", {"train": {"X": X, "y": Y}, "test": {"X": X, "y": Y}})


def as_matlab_73(path):
    """Write HDF5 behind a header of 512 bytes, with the axes reversed and a cell of labels."""
    with h5py.File(path / "d.mat", "w", userblock_size=512) as file:
        cells = []
        for n, y in enumerate(Y):
            cells.append(file.create_dataset(f"#refs#/{n}", data=[[ord(str(y))]], dtype="u2"))
            cells[-1].attrs["MATLAB_class"] = np.bytes_("char")
        for part in ("Train", "Test"):
            file[f"X{part}"] = X.T
            references = np.array([[cell.ref for cell in cells]], h5py.ref_dtype)
            file.create_dataset(f"Y{part}", data=references).attrs["MATLAB_class"] = np.bytes_(
                "cell"
            )
    with (path / "d.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def as_npy_files(path):
    for part in ("train", "test"):
        np.save(path / f"{part}_data.npy", X)
        np.save(path / f"{part}_labels.npy", Y)


@pytest.mark.parametrize(
    "save",
    [as_ts, as_relational_arff, as_idx, as_hdf5, as_matlab_structs, as_matlab_73, as_npy_files],
)
def test_every_array_format_gives_the_same_samples(tmp_path, save):
    save(tmp_path)
    parts = read(tmp_path).parts
    assert [(part.x.tolist(), list(map(int, part.y))) for part in parts] == [(X.tolist(), Y)] * 2


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("thermohd.readers.formats.folders.MAX_BYTES", 1000)
    write_files(tmp_path, {"a.csv.gz": gzip.compress(b"1,2\n" * 999), "d/b.csv": "1,2\n" * 999})
    for path in (tmp_path / "a.csv.gz", shutil.make_archive(tmp_path / "z", "zip", tmp_path / "d")):
        with pytest.raises(ThermoHDError, match="unpacks to over"):
            read(path)


def test_inspect_prints_each_guess_with_its_option(tmp_path, rng, command, capsys):
    frame = table(rng, 100).assign(batch=np.arange(100) // 10, time=np.arange(100) / 10)
    write_files(tmp_path, {"d.csv": csv(frame)})
    inspected = command(f"inspect {tmp_path}/d.csv")
    expected = {"samples": 100, "test_samples": 0, "shape": [3], "classes": CLASSES, "runs": 10}
    assert {key: inspected[key] for key in expected} == expected
    assert inspected["left_out"] == {"batch": "names the runs", "time": "a timestamp"}
    for line in (f"inspect {tmp_path}/d.csv", f"train {tmp_path}/d.csv -o {tmp_path}/m --dim 16"):
        assert thermohd.cli.main(line.split()) == 0
        printed = "".join(capsys.readouterr())
        assert all(f"[--{option} COL" in printed for option in ("label", "group", "time", "keep"))
    assert "will not have seen that fifth" in printed

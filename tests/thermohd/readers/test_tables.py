"""One table in every format, and what becomes of each kind of column."""

import arff
import h5py
import numpy as np
import pandas as pd
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

import thermohd
from examples.bearings import vibration
from thermohd import ThermoHDError, read
from thermohd.readers.cells import parse_number
from thermohd.readers.formats import delimited

FRAME = pd.DataFrame(
    {
        "load": [1.5, np.nan, -3.25, 1234.0],
        "tool": ["End", "prep", "end", "Prep"],
        "state": ["ok", "worn", "worn", "ok"],
    }
)
FEATURES = [[1.5, 1, 0], [np.nan, 0, 1], [-3.25, 1, 0], [1234, 0, 1]]


def write_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Exported by the mill"]]).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
        book.sheets["Data"]["A1"] = "Night shift"


def write_arff(path):
    kinds = [("load", "REAL"), ("tool", "STRING"), ("state", ["ok", "worn"])]
    rows = FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()
    path.write_text(arff.dumps({"relation": "r", "attributes": kinds, "data": rows}))


def write_hdf5(path):
    with h5py.File(path, "w", track_order=True) as file:
        for name, values in FRAME.to_dict("list").items():
            file[name] = values


def write_tdms(path):
    channels = [ChannelObject("rig", k, np.array(v)) for k, v in FRAME.to_dict("list").items()]
    with TdmsWriter(path) as writer:
        writer.write_segment(channels)


def text_writer(contents, encoding="utf-8"):
    """Return a function that writes `contents` to a path."""
    return lambda path: path.write_text(contents, encoding=encoding)


WRITERS = {
    "plain.csv": lambda path: FRAME.to_csv(path),
    "german.csv": text_writer(
        "load;tool;state\n1,5;End;ok\nn/a;prep;worn\n-3,25;end;worn\n1.234;Prep;ok\n"
    ),
    "quoted.csv": text_writer(
        'load,tool,state\n1.5,End,ok\n#N/A,prep,worn\n(3.25),end,worn\n"1,234",Prep,ok'
    ),
    "units.tsv": text_writer(
        "Logger 7\nRate\t10\nload\ttool\tstate\nkN\t-\t\n1.5\tEnd\tok\n\tprep\tworn\n"
        "load\ttool\tstate\n\u22123.25\tend\tworn\n1 234\tPrep\tok\nTotal\t\t\n"
    ),
    "aligned.txt": text_writer(
        " load tool  state\n  1.5 End   ok\n  NaN prep  worn\n-3.25 end worn\n1234 Prep ok\n"
    ),
    "typed.csv": text_writer(
        "load,tool,STATE\n\uff11.5,End.,ok\n?,prep,worn\n3.25-, END ,worn\n1234,Prep,ok"
    ),
    "book.xlsx": write_workbook,
    "unicode.txt": lambda path: FRAME.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "any_suffix.log": lambda path: FRAME.to_csv(path, index=False),
    "packed.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "packed.zip": lambda path: FRAME.to_csv(path, index=False),
    "lines.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "records.json": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "columns.h5": write_hdf5,
    "channels.tdms": write_tdms,
    "columns.parquet": lambda path: FRAME.astype({"tool": "category"}).to_parquet(path),
    "weka.arff": write_arff,
    "variables.mat": lambda path: savemat(path, {**FRAME.to_dict("list"), "rate": 10}),
    "records.npy": lambda path: np.save(
        path, FRAME.to_records(index=False, column_dtypes={"tool": "U4", "state": "U4"})
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = read(tmp_path / name, label="state")
    assert (data.columns, data.schema.categories) == (("load", "tool"), {"tool": ["end", "prep"]})
    np.testing.assert_array_equal(data.samples.x, FEATURES)
    assert data.samples.y.tolist() == FRAME.state.tolist()


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name[-4:] not in (".csv", ".tsv", ".txt", ".log")]
)
def test_a_truncated_file_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: len(path.read_bytes()) * 2 // 5])
    with pytest.raises(ThermoHDError, match="cannot be read"):
        read(path, label="state")


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1.234,5", None, 1234.5), ("1,234.5", None, 1234.5), ("1'234'567", None, 1234567),
        ("1,234,567", None, 1234567), ("0,125", None, 0.125), ("1,234", ",", 1.234),
        ("1.234", ",", 1234), ("1.234", None, 1.234), ("1,5E-3", None, 0.0015),
        ("45 %", None, 0.45), ("-$12.", None, -12), ("+.5", None, 0.5), ("20.5°C", None, 20.5),
        ("1.2.3", None, None), ("12,34,56", None, None), ("3-4", None, None), ("<5", None, None),
        ("M6", None, None), ("1/2", None, None), ("0x1F", None, None),
    ],
)  # fmt: skip
def test_numbers_are_parsed_with_separators_units_and_currencies(cell, decimal, value):
    assert (parse_number(cell, decimal) or [None])[0] == value


def test_an_accent_is_one_label_however_it_is_composed(tmp_path):
    text_writer("a,class\n1,cass\u00e9\n2,casse\u0301\n")(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv").samples.y.tolist() == ["cass\u00e9"] * 2


def test_a_table_with_no_header_has_numbered_columns(tmp_path):
    (path := tmp_path / "iris.csv").write_text("Trial 4\n5.1,3.5,setosa\n7,3.2,other\n")
    for label in ("3", "-1", "column 3"):
        data = read(path, label=label)
        assert (data.samples.x.tolist(), data.samples.y[0]) == ([[5.1, 3.5], [7, 3.2]], "setosa")
    with pytest.raises(ThermoHDError, match=r"--label.*'column 3'"):
        read(path)


@pytest.mark.parametrize("header", ["400,402,Label", "0,1,2"])
def test_a_header_of_numbers_is_recognised(tmp_path, header):
    (path := tmp_path / "spectra.csv").write_text(f"{header}\n.1,.2,a\n.3,.4,b\n")
    assert read(path, label="-1").samples.x.tolist() == [[0.1, 0.2], [0.3, 0.4]]


def test_an_encoding_and_a_sheet_can_be_named(tmp_path):
    for written, given in (("cp1252", None), ("utf-8-sig", "utf-8"), ("mac-roman", "mac-roman")):
        text_writer("°C,class\n1,é\n", written)(tmp_path / "a.csv")
        data = read(tmp_path / "a.csv", encoding=given)
        assert (data.columns, data.samples.y.tolist()) == (("°C",), ["é"])
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        for rows in (2, 3):
            FRAME[:rows].to_excel(book, sheet_name=f"day {rows}", index=False)
    with pytest.raises(ThermoHDError, match="'day 2', 'day 3' with --sheet"):
        read(tmp_path / "b.xlsx", label="state")
    assert len(read(tmp_path / "b.xlsx", label="state", sheet="day 3").samples) == 3


@pytest.fixture
def log(rng):
    """A log sorted by class, so that any column that follows the rows would leak the label."""
    n = 200
    return pd.DataFrame(
        {
            "when": pd.date_range("2026-01-01", periods=n, freq="min"),
            "Time (s)": np.arange(n) // 2 / 10,
            "stamp": 1.7e9 + np.arange(n) // 2,
            "part": 1000 + np.cumsum(rng.integers(1, 9, n)),
            "MachineID": np.arange(n) // 50,
            "serial": [f"SN-{k:05}" for k in rng.permutation(n)],
            "note": [f"remark {k}" for k in rng.permutation(n)],
            "unused": np.nan,
            "constant": 7,
            "T_oil": np.repeat([20.1, 20.2, 20.1, 20.2], n // 4),
            "cycle_time": rng.normal(30, 1, n),
            "coolant": rng.choice([True, False], n),
            "state": np.repeat(["ok", "worn"], n // 2),
        }
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_times_and_ids_are_left_out_with_a_reason(log, tmp_path, suffix):
    path = tmp_path / f"log.{suffix}"
    getattr(log, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    result = thermohd.train(path, label="state", dim=64)
    assert result.columns == ("constant", "T_oil", "cycle_time", "coolant")
    assert result.left_out == {
        "when": "a timestamp", "Time (s)": "a timestamp", "stamp": "a timestamp",
        "part": "only follows the order of the rows", "MachineID": "names the runs",
        "serial": "an ID", "note": "free text or an ID", "unused": "empty",
    }  # fmt: skip
    assert not result.beats_majority
    assert "part" in read(path, label="state", keep=["part"]).columns


def test_a_log_is_split_by_time_with_a_gap(log):
    log["row"] = np.arange(200) + np.resize([0, 0.5, -0.9], 200)
    for options, training_end, test_start in (({}, 78, 80), ({"window": 10, "stride": 2}, 69, 72)):
        parts = read(log[["when", "row", "state"]], label="state", keep=["row"], **options).split()
        training, test = (part.x[part.y == "ok"] for part in parts)
        assert (round(training.max()), round(test.min())) == pytest.approx(
            (training_end, test_start), abs=2
        )
        assert training.max() < test.min()


def test_training_copes_with_outliers_missing_values_and_rare_categories(rng, tmp_path):
    n = 1500
    y = np.r_[rng.integers(2, size=n - 15), [2] * 15]
    spiky = np.where(rng.random(n) < 0.01, 1e9, (y == 1) + rng.normal(0, 0.1, n))
    frame = pd.DataFrame(
        {
            "spiky": spiky,
            "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.normal(0, 1e-6, n)),
            "alarm": np.where(y == 2, "jam", rng.choice(["none", "idle"], n)),
            "class": y,
        }
    )
    result = thermohd.train(frame, tmp_path / "m.thd")
    assert result.recall["2"] == 1 and result.accuracy > 0.98
    later = pd.DataFrame({"alarm": ["JAM", "new"], "gappy": [np.nan] * 2, "spiky": [0, 1]})
    assert thermohd.predict(tmp_path / "m.thd", later) == [2, 1]


def test_a_later_file_in_other_units_is_refused(tmp_path):
    text_writer("gap,class\n" + "1 mm,a\n9 mm,b\n" * 10)(tmp_path / "mm.csv")
    text_writer("gap\n1 cm\n")(tmp_path / "cm.csv")
    with pytest.raises(ThermoHDError, match="'mm', 'cm'"):
        thermohd.predict(thermohd.train(tmp_path / "mm.csv", dim=32).model, tmp_path / "cm.csv")


def test_the_chunk_size_does_not_change_the_samples(rng, tmp_path, monkeypatch):
    n = 2000
    late = np.where(np.arange(n) > 900, rng.choice(["p", "q"], n), "")
    columns = {"a": rng.normal(size=n).round(3), "far": 1e7 + rng.random(n).round(4), "late": late}
    pd.DataFrame(columns | {"class": np.arange(n) // 700}).to_csv(tmp_path / "a.csv", index=False)
    whole = read(tmp_path / "a.csv", window=7).samples
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 4000)
    monkeypatch.setattr(delimited, "_COLUMN_CHARACTERS", 1)
    monkeypatch.setattr("thermohd.readers.tabular.rows._EXACT_CELLS", 1000)
    chunked = read(tmp_path / "a.csv", window=7).samples
    np.testing.assert_allclose(chunked.x, whole.x, rtol=0, atol=1e-6)
    assert chunked.y.tolist() == whole.y.tolist() and whole.x.shape[2] == 4


def test_windows_over_the_size_limit_are_refused_before_they_are_allocated(rng):
    with pytest.raises(ThermoHDError, match="the limit"):
        read((rng.normal(size=(200_000, 4)), np.zeros(200_000)), window=50_000, stride=1)


def test_mat_and_npy_files_give_samples_or_tables(tmp_path, rng):
    x, y = rng.normal(size=(6, 3)), np.array(["a", "bb"] * 3)
    savemat(tmp_path / "m.mat", {"X": x, "y": y.astype(object)[:, None]})
    (tmp_path / "npy").mkdir()
    np.save(tmp_path / "npy/X.npy", x)
    np.save(tmp_path / "npy/y.npy", y)
    for name in ("m.mat", "npy"):
        samples = read(tmp_path / name).samples
        assert (samples.x.tolist(), samples.y.tolist()) == (x.tolist(), y.tolist())
    np.save(tmp_path / "t.npy", np.column_stack([x, [1, 2] * 3]))
    assert read(tmp_path / "t.npy", label="-1").samples.y.tolist() == [1, 2] * 3
    assert read(tmp_path / "npy/X.npy").samples.x.tolist() == x.tolist()


SAVERS = {
    "wav": lambda path, x, n: soundfile.write(path, x / 8, 12_000, "PCM_24"),
    "mat": lambda path, x, n: savemat(
        path, {f"X{n}_DE": x[:, None], f"X{n}_FE": x[::-1], "RPM": 1}
    ),
    "npy": lambda path, x, n: np.save(path, x),
    "csv": lambda path, x, n: np.savetxt(path, np.c_[np.arange(len(x)) / 1e4, x], "%.5f", ","),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_vibration_is_recognised_at_an_unseen_load(tmp_path, suffix, rng):
    for n, (fault, load) in enumerate(np.ndindex(3, 3)):
        folder = tmp_path / ("test" if load == 2 else "train") / f"fault {fault}"
        folder.mkdir(parents=True, exist_ok=True)
        SAVERS[suffix](folder / f"{n}.{suffix}", vibration(rng, fault, load, 30_000), n)
    result = thermohd.train(tmp_path, tmp_path / "m.thd", dim=256)
    assert (result.options["framing"], result.samples) == ("frames", 3 * 14)
    assert result.accuracy > 0.95 > 0.7 > result.logistic_accuracy
    assert set(thermohd.predict(result.model, tmp_path / f"test/fault 2/8.{suffix}")) == {"fault 2"}


def test_recordings_at_two_rates_are_refused(tmp_path):
    for name, rate in (("a", 8000), ("b", 16_000)):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "1.wav", np.linspace(-1, 1, 99), rate)
    with pytest.raises(ThermoHDError, match="16000 samples a second, not 8000"):
        read(tmp_path)


def test_a_column_named_like_a_run_keeps_its_rows_together(rng):
    frame = pd.DataFrame(
        {"Batch_No": np.arange(100) // 10, "x": rng.normal(size=100), "label": np.arange(100) % 2}
    )
    training, test = read(frame).split()
    assert (training.x.shape[1], len(test), set(training.runs) & set(test.runs)) == (1, 20, set())


def test_true_and_false_are_numbers_and_no_row_of_a_frame_is_skipped(tmp_path):
    text_writer("on,class\n" + "True,a\nFalse,b\n" * 10)(tmp_path / "a.csv")
    text_writer("on,note\nTRUE,\n,x\nfalse,\n")(tmp_path / "b.csv")
    model = thermohd.train(tmp_path / "a.csv", dim=32).model
    np.testing.assert_array_equal(
        read(tmp_path / "b.csv", model=model).samples.x, [[1], [np.nan], [0]]
    )
    assert thermohd.predict(model, pd.DataFrame({"on": [1, np.nan, 0]}))[::2] == ["a", "b"]

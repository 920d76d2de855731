"""Logs as instruments and terminals write them: preambles, damaged rows, clocks and labels."""

import csv
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import thermohd
from tests.cases import write_files
from thermohd import ThermoHDError, read

VALUES = np.random.default_rng(0).normal(size=(120, 2)).round(4)
ROWS = [f"{a},{b}" for a, b in VALUES]
TIMED = [f"{n * 1e-6:.7f},{row}" for n, row in enumerate(ROWS)]
SETTINGS = ["Record Length,120", "Sample Interval,1e-6", ",", "Source,CH1"]

EXPORTS = {
    "settings in the header": [
        "X,CH1,CH2,Start,Increment,",
        "Sequence,Volt,Volt,-1e-3,1e-6",
        *(f"{n},{row}," for n, row in enumerate(ROWS)),
    ],
    "a preamble of numbers": ["Points,120,120", "Scale,1.0,2.0", "", "Second,A,B", *TIMED],
    "numbered channels": ["x-axis,1,2", "second,Volt,Volt", *TIMED],
    "messages at start-up": ["rst:power on,boot:flash", "Sensor found", *TIMED],
    "settings right beside": [f"{'Length,120' if n < 3 else ','},{r}" for n, r in enumerate(TIMED)],
    "a long preamble": [*(f"Setting {n}: on" for n in range(300)), "[Data]", "t,a,b", *TIMED],
    "settings beside": [f"{(SETTINGS[n:] or [','])[0]},,{row}," for n, row in enumerate(TIMED)],
    "settings on the right": [
        "a,b,,Setting,Value",
        *(f"{row},,{(SETTINGS[n:] or [','])[0]}" for n, row in enumerate(ROWS)),
    ],
    "LabVIEW": [
        "LabVIEW Measurement\t",
        "Writer_Version\t2",
        "***End_of_Header***\t",
        "Samples\t120\t120\t",
        "X_Value\tfront\trear\tComment",
        *(f"\t{a}\t{b}" + "\tstarted" * (n == 0) for n, (a, b) in enumerate(VALUES)),
    ],
    "four lines of header": ['"TOA5","Rig"', '"RECORD","a","b"', '"RN","mV","mV"', '"","Avg","Avg"']
    + [f"{n},{row}" for n, row in enumerate(ROWS)],
    "a serial monitor": [f"10:15:00.{n:03} -> {row}" for n, row in enumerate(["a,b", *ROWS])],
    "a terminal's log": [f"[2026-01-31 10:15:00.{n:03}] {row}" for n, row in enumerate(ROWS)],
    "a footer": ["a,b", *ROWS, "End of capture"],
    "double spacing": [f"{row}\n" for row in ("a,b", *ROWS)],
    "aligned columns": [f"  {a:10.4f}  {b:10.4f} " for a, b in VALUES],
}


def recordings(folder, lines):
    """Write the same lines as a recording of each of two classes, and return the folder."""
    return write_files(folder, dict.fromkeys(["good/x.csv", "worn/x.csv"], "\n".join(lines) + "\n"))


@pytest.mark.parametrize("name", EXPORTS)
def test_the_table_in_an_export_is_found(tmp_path, name):
    np.testing.assert_array_equal(read(recordings(tmp_path, EXPORTS[name])).samples.x, [VALUES] * 2)


@pytest.mark.parametrize("damage", ["0.5", "0.12340.5", "0.1,0.20.3,0.4"])
@pytest.mark.parametrize("header", [["a,b"], []])
def test_a_damaged_row_gets_a_warning_and_no_window_spans_it(tmp_path, caplog, damage, header):
    lines = [*header, *ROWS[:45], damage, *ROWS[46:]]
    x = read(recordings(tmp_path, lines), window=20).samples.x
    np.testing.assert_array_equal(x[:5], [VALUES[n : n + 20] for n in (0, 20, 46, 66, 86)])
    assert f"line {46 + len(header)}" in caplog.text


def test_a_table_with_many_damaged_rows_is_refused(tmp_path):
    lines = ["a,b", *(row if n % 4 else "0.5" for n, row in enumerate(ROWS, 1))]
    with pytest.raises(ThermoHDError, match="line 5 has more values or fewer"):
        read(recordings(tmp_path, lines))


def test_no_window_crosses_a_blank_line(tmp_path):
    lines = ["a,b", *ROWS[:32], "", *ROWS[32:60], "", *ROWS[60:92]]
    x = read(recordings(tmp_path, lines), window=32).samples.x
    np.testing.assert_array_equal(x, [VALUES[:32], VALUES[60:92]] * 2)


@pytest.fixture
def temperatures(rng):
    """A table in which the temperature tells the class, and the load is noise."""
    y = np.arange(200) % 2
    frame = pd.DataFrame(
        {"temp": 60 + 25 * y + rng.normal(0, 4, 200), "load": rng.normal(size=200)}
    )
    return frame.round(2).assign(label=np.array(["ok", "hot"])[y])


def test_predict_gives_a_result_for_every_row(tmp_path, temperatures, caplog):
    # The cosine of rff wraps round, so only a linear encoder says what a saturated reading is near.
    model = thermohd.train(temperatures, encoder="rp", dim=256).model
    assert model.inputs([[np.inf, 0], [-np.inf, 0]])[:, 0].tolist() == [127, -128]
    lines = ["temp,load", *["60,0"] * 20, ",", "NaN,NaN", "0.3", "85,0", "inf,0", "", ",", ","]
    predicted = thermohd.predict(
        model, write_files(tmp_path, {"a.csv": "\n".join(lines)}) / "a.csv"
    )
    assert len(predicted) == 25 and predicted[19] == "ok" and predicted[23:] == ["hot", "hot"]
    assert "too many: line 24" in caplog.text and "empty rows: line 22" in caplog.text


def test_an_infinite_value_saturates_and_does_not_distort_the_scaling(temperatures):
    clean = thermohd.train(temperatures, dim=64).model
    assert clean.inputs([[np.inf, -np.inf]]).tolist() == [[127, -128]]
    temperatures.loc[[1, 3, 5], "temp"] = np.inf
    for training in ("aware", "centroid"):
        result = thermohd.train(temperatures, dim=256, training=training)
        assert result.accuracy > 0.9 and result.logistic_accuracy > 0.9


def test_a_model_matches_the_columns_of_a_data_frame_by_name(temperatures):
    temperatures["tool"] = np.resize(["Prep", "End", "End"], 200)
    model = thermohd.train(temperatures, dim=64).model
    shuffled = temperatures[["tool", "load", "label", "temp"]].rename(columns=str.upper)
    np.testing.assert_array_equal(model.features(shuffled), read(temperatures).samples.x)
    with pytest.raises(ThermoHDError, match="no column 'temp'"):
        model.predict(temperatures[["load", "tool"]])


def test_a_unit_prefix_that_the_training_data_lacked_is_refused(tmp_path, temperatures):
    model = thermohd.train(temperatures, dim=16).model
    write_files(tmp_path, {"a.csv": "temp,load\n1.2k,0\n", "b.csv": "temp;load\n1.200;0\n"})
    with pytest.raises(ThermoHDError, match="thousandfold"):
        thermohd.predict(model, tmp_path / "a.csv")
    assert read(tmp_path / "b.csv", model=model, decimal=",").samples.x.tolist() == [[1200, 0]]


def test_a_point_is_ambiguous_in_a_column_that_reached_thousands_in_training(
    tmp_path, temperatures
):
    model = thermohd.train(temperatures.assign(temp=30 * temperatures.temp), dim=16).model
    write_files(tmp_path, {"a.txt": "temp\tload\n1.800\t1\n2.550\t0\n"})
    with pytest.raises(ThermoHDError, match=r"'1\.800'.*--decimal"):
        thermohd.predict(model, tmp_path / "a.txt")


def test_no_early_row_is_taken_for_the_header(tmp_path):
    lines = ["a,b,kind", "NaN,NaN,other", *(f"{row},target" for row in ROWS)]
    data = read(write_files(tmp_path, {"a.csv": "\n".join(lines)}) / "a.csv", label=-1)
    assert (data.columns, data.samples.counts()) == (("a", "b"), {"other": 1, "target": 120})


def test_numbers_typed_as_text_in_a_workbook_use_their_own_decimal_mark(tmp_path):
    columns = {"a": ["1.234,5", "2.371", "850"], "b": [1.234, -2.5, 3], "label": [*"xyx"]}
    pd.DataFrame(columns).to_excel(tmp_path / "a.xlsx", index=False)
    assert read(tmp_path / "a.xlsx").samples.x.tolist() == [[1234.5, 1.234], [2371, -2.5], [850, 3]]


TIMES = pd.date_range("2026-01-31 23:58", periods=120, freq="2s")
CLOCKS = {
    "ISO": {"when": TIMES.strftime("%Y-%m-%dT%H:%M:%SZ")},
    "day first": {"when": TIMES.strftime("%d/%m/%Y %H:%M:%S")},
    "month first": {"when": TIMES.strftime("%m/%d/%Y %I:%M:%S %p")},
    "date and time": {"day": TIMES.strftime("%d.%m.%Y"), "hour": TIMES.strftime("%H:%M:%S")},
    "Unix": {"timestamp": 1.7e9 + 2 * np.arange(120)},
    "seconds": {"Time (s)": np.arange(120) / 50},
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("order", [np.arange(120)[::-1], np.random.default_rng(0).permutation(120)])
def test_rows_are_taken_in_the_order_of_time(tmp_path, clock, order):
    log = pd.DataFrame(VALUES, columns=["a", "b"]).assign(**CLOCKS[clock], label="x")
    log.iloc[order].to_csv(tmp_path / "a.csv", index=False)
    x = read(tmp_path / "a.csv", window=20).samples.x
    np.testing.assert_array_equal(x, VALUES.reshape(6, 20, 2))
    unsorted = read(tmp_path / "a.csv", window=20, time="none").samples.x
    np.testing.assert_array_equal(unsorted, VALUES[order].reshape(6, 20, 2))


def test_each_restart_of_the_clock_begins_a_run():
    log = pd.DataFrame(VALUES, columns=["a", "b"]).assign(time=np.arange(120) % 30, label="x")
    samples = read(log, window=20).samples
    np.testing.assert_array_equal(samples.x, VALUES.reshape(4, 30, 2)[:, :20])
    assert samples.runs.tolist() == [0, 1, 2, 3]


def test_windows_of_an_interleaved_log_are_of_one_machine():
    log = pd.DataFrame(VALUES, columns=["a", "b"])
    log = log.assign(when=TIMES[np.arange(120) // 4], press=np.resize([7, 3, 9, 4], 120), label="x")
    expected = VALUES.reshape(30, 4, 2).swapaxes(0, 1)[[1, 3, 0, 2]]
    np.testing.assert_array_equal(read(log, window=30).samples.x, expected)


def test_predict_keeps_the_order_of_the_file_and_applies_or_refuses_each_option():
    y = np.arange(1000) // 100 % 2
    ramp = np.abs(y - np.arange(1000) % 20 / 20) + np.resize(VALUES, 1000) / 20
    log = pd.DataFrame({"time": np.arange(1000), "p": ramp, "label": y})
    model = thermohd.train(log, window=20, dim=256).model
    assert thermohd.predict(model, log[::-1]) == y[::-20].tolist()
    assert len(thermohd.predict(model, log, stride=1)) == 981
    untimed = thermohd.train(log[["p", "label"]], window=20, dim=256).model
    assert thermohd.predict(untimed, log[::-1]) == y[::-20].tolist()
    durations = log.drop(columns="time").assign(cycle_time=np.resize(VALUES, 1000))
    assert thermohd.predict(untimed, durations) == y[::20].tolist()
    for option in ({"window": 50}, {"ignore": "p"}, {"keep": "time"}, {"size": (2, 2)}):
        with pytest.raises(ThermoHDError, match=f"--{next(iter(option))} cannot"):
            thermohd.predict(model, log, **option)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("1.1 1.10 1.2", ["1.1", "1.10", "1.2"]), ("007 014", ["007", "014"]),
        ("1E3 +1 01", ["1E3", "+1", "01"]), ("TRUE FALSE", ["TRUE", "FALSE"]),
        ("1 0 1.0", [1, 0, 1]), ("2.0000000e+00 1.0000000e+00", [2, 1]),
        ("None NA crack #N/A nan", ["None", "crack"]),
        ("ok OK Worn worn", ["ok", "ok", "Worn", "Worn"]),
    ],
)  # fmt: skip
def test_labels_stay_as_written(tmp_path, written, labels):
    lines = ["a,label", *(f"0.5,{label}" for label in written.split())]
    assert (
        read(write_files(tmp_path, {"a.csv": "\n".join(lines)}) / "a.csv").samples.y.tolist()
        == labels
    )


def test_runs_and_categories_stay_as_written(tmp_path, rng):
    frame = pd.DataFrame(
        {"grade": rng.choice(["01", "1", "A", "B", "C"], 100), "x": rng.random(100)}
    )
    frame = frame.assign(
        batch=rng.choice(["1.1", "1.10", "1.2"], 100), label=rng.choice([*"ab"], 100)
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert thermohd.inspect(tmp_path / "a.csv").runs == 3
    model = thermohd.train(tmp_path / "a.csv", dim=16).model
    write_files(tmp_path, {"b.csv": "grade,x\n01,0\n1,0\n"})
    assert read(tmp_path / "b.csv", model=model).samples.x[:, :2].tolist() == [[1, 0], [0, 1]]


def test_a_label_of_measurements_is_refused(rng):
    frame = pd.DataFrame({"a": rng.normal(size=900)})
    for label in (
        rng.normal(60, 9, 900).round(),
        rng.normal(5, 1, 900).round(1),
        -np.arange(900) % 100,
    ):
        with pytest.raises(ThermoHDError, match="look like measurements"):
            read(frame.assign(label=label))
        assert len(read(frame.assign(label=label), keep="label").samples.classes) > 30
    assert len(read(frame[:60].assign(label=np.arange(60) % 26)).samples.classes) == 26
    for label in (np.arange(900) % 70, 100 + 17 * rng.geometric(0.1, 900).clip(0, 24)):
        assert len(read(frame.assign(label=label)).samples.classes) == len(set(label))


def test_missing_training_values_get_a_warning(temperatures, caplog):
    gappy = temperatures.assign(load=temperatures.load.where(temperatures.index % 2 == 0))
    thermohd.train(
        thermohd.Dataset(read(gappy).samples, read(temperatures[:0:-1]).samples[:9]), dim=16
    )
    assert "% of the training values are missing" in caplog.text


def test_a_table_past_the_limit_on_columns_is_refused(tmp_path):
    lines = [",".join(f"f{n}" for n in range(65_537)) + ",label", "1," * 65_537 + "a"]
    with pytest.raises(ThermoHDError, match="65,537 columns of values, and the limit is 65,536"):
        read(write_files(tmp_path, {"a.csv": "\n".join(lines)}) / "a.csv")


def random_export(rng):
    """Return the text of a table in a random dialect, with its readings and labels."""
    rows, width = rng.integers(3, 80), rng.integers(2, 6)
    x = (rng.normal(size=(rows, width)) * 10.0 ** rng.integers(-1, 3)).round(2)
    x[1:][rng.random((rows - 1, width)) < 0.02] = np.nan
    frame = pd.DataFrame(x).add_prefix("ch")
    frame.insert(rng.integers(width + 1), "label", rng.choice(["ok", "défaut"], rows))
    delimiter = rng.choice([*",;\t| "])
    text = frame.to_csv(
        index=False,
        sep=delimiter,
        decimal=rng.choice([*".,"]) if delimiter in ";\t" else ".",
        na_rep=rng.choice(["NaN", "#N/A", "?"]),
        quoting=(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)[rng.integers(2)],
        lineterminator="\n",
    ).replace("\n", rng.choice(["\n", "\r\n", f"{delimiter}\n"]))
    return rng.choice(["", "Rig 3\n\n", f"Rate{delimiter}100\n"]) + text, x, frame.label


@pytest.mark.parametrize("seed", range(40))
def test_any_dialect_gives_the_same_table_and_damage_gives_a_message(tmp_path, seed):
    text, x, labels = random_export(rng := np.random.default_rng(seed))
    saved = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    samples = read(write_files(tmp_path, {"a.csv": saved}) / "a.csv").samples
    np.testing.assert_array_equal(samples.x, x)
    assert samples.y.tolist() == labels.tolist()
    for _ in range(5):
        damaged = bytearray(saved[: rng.integers(1, 2 * len(saved))])
        for place in rng.integers(len(damaged), size=3):
            damaged[place] = rng.choice([*b'\0\n\r",;\t #-:\xff'])
        with suppress(ThermoHDError):
            data = read(write_files(tmp_path, {"a.csv": bytes(damaged)}) / "a.csv", labelled=None)
            assert len(data.samples) <= len(x) + 8

"""Reading one CSV or .npz file, and matching its columns and labels to a model's."""

import numpy as np
import pandas as pd
import pytest

import thermohd
from thermohd import ThermoHDError, read

CLEAN = "a,kind,b\n1.5,None,-2\n3,007,4e2\n"


def read_csv(tmp_path, text, **options):
    path = tmp_path / "data.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(path, **{"label": "kind", **options})


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", ";\n"),
        CLEAN.replace("\n", "\r\r\n"),
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace("b\n", "b\n-,,-\n"),
        CLEAN + "Total,,398\n",
        "Mill 3, night shift,,\n# exported today\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"a","kind","b"\n"1.5","None","-2"\n"3","007","4e2"\n',
        ",a,kind,b\n0,1.5,None,-2\n1,3,007,4e2\n",
    ],
)
def test_every_csv_dialect_gives_the_same_table(tmp_path, text):
    data = read_csv(tmp_path, text)
    assert data.columns == ("a", "b")
    assert data.samples.x.tolist() == [[1.5, -2], [3, 400]]
    assert data.samples.y.tolist() == ["None", "007"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("a,kind\n", "no rows"),
        ("a,b\n1,2\n", "no column 'kind' among 'a', 'b'"),
        ("a,a,kind\n1,2,x\n", "repeats 'a'"),
        ("a,kind\n1,x\n2,x\n\nERR,y\n", "line 5, column 'a' holds 'ERR' among numbers"),
        ("a;kind\n1,500;x\n", "holds '1,500'.*--decimal"),
        ("a,kind\n5 mm,x\n2 cm,y\n", "line 3, column 'a' has the units 'mm', 'cm'"),
        ("a,kind\n1,\n", "'kind' is empty"),
        ("a,kind\n1,5,x\n2,5,y\n", "more values"),
        ("a,kind\n1,x\n2,5,y\n", "line 3"),
        ("a,,kind\n1,2,x\n", "column 2 has values but no name"),
        ("kind\nx\n", "no column is left"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ('a,kind\n1,x\n2,"y\n3,x\n4,y\n', "quote on line 3"),
        ("a;kind\n850;x\n2.371;y\n", "holds '2.371'.*--decimal"),
        ("a,kind\n850,x\n2.371,y\n", "holds '2.371'.*--decimal"),
        ("a,kind\n850,x\n2.37k,y\n", "line 3.*unit 'k' and numbers without it"),
    ],
)
def test_the_error_for_a_bad_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(ThermoHDError, match=message):
        read_csv(tmp_path, text)


def test_a_table_of_five_thousand_columns_is_read(tmp_path):
    names = ",".join(f"a_rather_long_name_for_column_{n}" for n in range(5000))
    assert read_csv(tmp_path, f"{names},kind\n{'1,' * 5000}x\n").samples.x.shape == (1, 5000)


def test_row_numbers_and_ignored_columns_are_left_out(tmp_path):
    rows = "".join(f"{n},{n * n},note,{n // 6}\n" for n in range(1, 13))
    data = read_csv(tmp_path, "id,a,text,kind\n" + rows, ignore=["text"])
    assert data.columns == ("a",)
    assert data.samples.y.dtype.kind == "i"
    assert data.left_out == {"text": "ignored", "id": "an ID"}


def test_columns_match_by_name_and_labels_come_back_as_written(tmp_path, rng):
    frame = pd.DataFrame(rng.uniform(-1, 1, (60, 2)), columns=["up", "noise"])
    frame["kind"] = np.where(frame.up > 0, "01", 'said "é"')
    frame.up += 3 * np.sign(frame.up)
    frame.to_csv(tmp_path / "train.csv", index=False)
    model = thermohd.train(tmp_path / "train.csv", label="kind", dim=64).model

    later = frame[["noise", "up"]].assign(extra="text", kind="")
    later.to_csv(tmp_path / "later.csv", index=False)
    assert thermohd.predict(model, tmp_path / "later.csv") == frame.kind.tolist()
    assert thermohd.predict(model, frame[["noise", "up"]]) == frame.kind.tolist()
    later.drop(columns="up").to_csv(tmp_path / "later.csv", index=False)
    with pytest.raises(ThermoHDError, match="no column 'up'"):
        thermohd.predict(model, tmp_path / "later.csv")


def test_scoring_matches_labels_of_other_types_and_warns_of_unknown_ones(rng, caplog):
    y = np.arange(100) % 2
    x = rng.normal(size=(100, 4)) + 9 * y[:, None]
    model = thermohd.train((x, y), dim=64).model
    assert thermohd.evaluate(model, (x + 0.3, y.astype(float).astype(str))).accuracy == 1
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert thermohd.evaluate(model, (x, 2 * y)).accuracy == 0.5
    assert "learnt from" in caplog.text and "does not know the label 2" in caplog.text
    thermohd.predict(model, x + 1e6)
    assert "100 % of the input values" in caplog.text
    with pytest.raises(ThermoHDError, match="its classes are 0, 1"):
        thermohd.evaluate(model, (x, y + 5))


def test_npz_files_are_read_and_bad_arrays_are_refused(tmp_path):
    path, images = tmp_path / "data.npz", np.arange(24).reshape(2, 3, 4)
    np.savez(path, x_train=images, y_train=[[b"a"], [b"b"]], x_test=images[:1], y_test=["a"])
    data = read(path)
    assert (data.samples.x.shape, data.samples.y.tolist(), len(data.test)) == (
        (2, 3, 4),
        ["a", "b"],
        1,
    )
    for arrays, message in (
        ({"a": images, "b": images}, "needs arrays X and y"),
        ({"X": images, "y": [1]}, "one label each"),
        ({"X": images, "y": [1, np.nan]}, "sample 2 is nan"),
        ({"X": np.array([[print]])}, "plain data"),
        ({"X": [["1"]]}, "real numbers"),
        ({"X": np.zeros((0, 3))}, "non-empty"),
        ({"X_train": images, "X_test": images[:, 0]}, "12 features and the test part 4"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(ThermoHDError, match=message):
            read(path)

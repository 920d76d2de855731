"""Folders of images, text and runs, and the windows cut from rows."""

import numpy as np
import pytest
from PIL import Image

import thermohd
from tests.cases import real_data, write_files
from thermohd import ThermoHDError, read

PICTURE = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
GREY = Image.fromarray(PICTURE)


def rotated_with_exif():
    image = GREY.transpose(Image.Transpose.ROTATE_90)
    image.getexif()[0x0112] = 6
    return image


class TestImages:
    @pytest.mark.parametrize(
        ("name", "image"),
        [
            ("x.PNG", GREY.convert("RGB")),
            ("x.png", GREY.convert("RGBA")),
            ("x.png", GREY.convert("P")),
            ("x.png", Image.fromarray(PICTURE.astype(np.uint16) * 257)),
            ("x.tif", Image.fromarray(PICTURE.astype(np.uint16) * 257)),
            ("x.png", rotated_with_exif()),
            ("x.bmp", GREY),
        ],
    )
    def test_every_image_format_and_mode_gives_the_same_pixels(self, tmp_path, name, image):
        clutter = {".DS_Store": "", "ok/Thumbs.db": "", "ok/._a.png": "?", "__MACOSX/a.png": "?"}
        data = read(write_files(tmp_path, {"ok/a.png": GREY, f"worn é/{name}": image, **clutter}))
        np.testing.assert_array_equal(data.samples.x, [PICTURE, PICTURE])
        assert data.samples.y.tolist() == ["ok", "worn é"]

    def test_colour_is_kept_transparency_is_white_and_names_sort_by_number(self, tmp_path):
        red, clear = Image.new("RGB", (6, 4), "red"), Image.new("RGBA", (6, 4))
        data = read(write_files(tmp_path, {"10/a.png": GREY, "9/b10.png": red, "9/b9.png": clear}))
        assert data.samples.x[:, 0, 1].tolist() == [[255] * 3, [255, 0, 0], [10] * 3]
        assert data.samples.y.tolist() == [9, 9, 10]

    def test_images_of_different_sizes_need_the_size_option(self, tmp_path):
        write_files(tmp_path, {"a/1.png": GREY, "b/1.png": GREY.resize((12, 8), 0)})
        with pytest.raises(ThermoHDError, match=r"12 x 8, but a/1.png is 6 x 4.*--size"):
            read(tmp_path)
        assert (
            read(tmp_path, size=(3, 2)).samples.x.tolist() == [[[35, 55, 75], [155, 175, 195]]] * 2
        )

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            ({"b/bad.png": "no picture"}, r"bad\.png: it cannot be read"),
            ({"0/huge.png": Image.new("L", (1100, 1000))}, "1,100,000 values.*--size"),
        ],
    )
    def test_the_error_for_a_bad_image_names_the_cause(self, tmp_path, files, message):
        with pytest.raises(ThermoHDError, match=message):
            read(write_files(tmp_path, {"a/1.png": GREY, **files}))

    def test_an_image_outside_the_class_folders_is_left_out_but_a_nested_one_is_read(
        self, tmp_path, caplog
    ):
        data = read(
            write_files(tmp_path, dict.fromkeys(["a/1.png", "b/x/1.png", "plot.png"], GREY))
        )
        assert data.samples.y.tolist() == ["a", "b"] and "plot.png" in caplog.text

    @pytest.mark.parametrize(
        ("name", "pixels"),
        [("x.png", PICTURE.astype("u2") * 16), ("x.tif", PICTURE / np.float32(255))],
    )
    def test_bit_depths_whose_brightness_cannot_be_compared_are_refused(
        self, tmp_path, name, pixels
    ):
        both = {"a/1.png": GREY, "a/2.png": GREY, "b/1.png": GREY.rotate(180), "b/2.png": GREY}
        model = thermohd.train(write_files(tmp_path / "d", both), dim=16).model
        write_files(tmp_path, {name: Image.fromarray(pixels)})
        with pytest.raises(ThermoHDError, match="differ in bit depth"):
            thermohd.predict(model, tmp_path / name)
        GREY.convert("RGB").convert("LAB").save(tmp_path / "lab.tif")
        lab = read(tmp_path / "lab.tif", model=model).samples.x
        np.testing.assert_allclose(lab[0], PICTURE, atol=2)

    def test_new_images_are_converted_to_the_shape_of_the_training_images(self, tmp_path):
        dark = Image.fromarray(PICTURE[::-1])
        parts = [f"{part}/{{}}/{n}.png" for part in ("Train", "test") for n in range(3)]
        write_files(
            tmp_path / "data",
            {p.format(k): v for p in parts for k, v in (("up", GREY), ("down", dark))},
        )
        assert thermohd.train(tmp_path / "data", tmp_path / "m.thd", dim=64).samples == 6
        later = write_files(
            tmp_path / "new", {"1.png": dark.resize((18, 12), 0), "2.jpg": GREY.convert("RGB")}
        )
        assert thermohd.predict(tmp_path / "m.thd", later) == ["down", "up"]
        assert thermohd.predict(tmp_path / "m.thd", later / "2.jpg") == ["up"]
        with pytest.raises(ThermoHDError, match=r"shape \(6, 4\), but the model needs \(4, 6\)"):
            thermohd.predict(tmp_path / "m.thd", PICTURE.T[None])


class TestText:
    @pytest.mark.parametrize(
        "text",
        [
            "un\ndeux é",
            "\ufeffun\r\n\r\n \r\ndeux é\r\n",
            "un\rdeux é",
            "un\ndeux é".encode("cp1252"),
        ],
    )
    def test_every_encoding_and_line_ending_gives_the_same_lines(self, tmp_path, text):
        data = read(
            write_files(tmp_path, {"fr.TXT": text, "en.txt": "one\n", "README.txt": "notes"})
        )
        assert data.samples.x.tolist() == ["one", "un", "deux é"]
        assert data.samples.y.tolist() == ["en", "fr", "fr"]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("a".encode("utf-16-le"), "--encoding"),
            ("\n", "empty"),
        ],
    )
    def test_the_error_for_a_bad_text_file_names_the_file(self, tmp_path, text, message):
        with pytest.raises(ThermoHDError, match=rf"fr\.txt: .*{message}"):
            read(write_files(tmp_path, {"fr.txt": text, "en.txt": "one"}))

    def test_predict_accepts_a_text_file_or_a_list_of_strings(self, tmp_path):
        write_files(
            tmp_path, {"data/a.txt": "abab\n" * 5, "data/x.txt": "xyxy\n" * 5, "new.txt": "yx\nba"}
        )
        model = thermohd.train(tmp_path / "data", dim=64).model
        assert thermohd.predict(model, tmp_path / "new.txt") == ["x", "a"]
        assert thermohd.predict(model, ["yx", "ba"]) == ["x", "a"]


RUNS = {
    "run_02.csv": "a,b,stage\n1,2,Prep\n3,4,End\n5,6,End\n",
    "run_10.csv": "b;stage;a\n8;Prep;7\n10;End;9\n",
}


class TestRuns:
    @pytest.mark.parametrize(
        "labels",
        [
            "No,speed,state\n2,10,ok\n10,10,worn\n",
            "state;file\nworn;RUN_10.csv\nok;run_02.csv\n",
            "Trial log\n\nid,state\nrun_02,ok\nrun_10,worn\nrun_11,ok\n",
            "n,state\n2.0,ok\n010,worn\n",
        ],
    )
    def test_a_table_of_labels_is_matched_to_the_files_by_name_or_number(self, tmp_path, labels):
        data = read(write_files(tmp_path, {**RUNS, "labels.csv": labels}), label="state", window=2)
        assert (data.columns, data.samples.y.tolist()) == (("a", "b", "stage"), ["ok", "worn"])
        assert data.samples.x[..., :2].tolist() == [[[1, 2], [3, 4]], [[7, 8], [9, 10]]]

    def test_beside_labelled_runs_a_note_is_skipped_and_an_unlabelled_run_is_refused(
        self, tmp_path, caplog
    ):
        runs = {"1.csv": "a,b,state\n1,2,ok\n3,5,worn\n", "2.csv": "a,b,state\n4,3,ok\n"}
        data = read(
            write_files(tmp_path, runs | {"notes.csv": "run,speed\n1,9\n2,8\n"}), label="state"
        )
        assert data.samples.y.tolist() == ["ok", "worn", "ok"] and "notes.csv" in caplog.text
        with pytest.raises(ThermoHDError, match=r"it is not in '3\.csv'$"):
            read(write_files(tmp_path, {"3.csv": "a,b\n7,8\n"}), label="state")

    def test_a_run_without_a_label_is_left_out(self, tmp_path, caplog):
        data = read(write_files(tmp_path, {**RUNS, "l.csv": "n,state\n2,\n10,ok\n"}), label="state")
        assert data.samples.x.tolist() == [[8, 7], [10, 9]] and "run_02.csv" in caplog.text

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            ({}, "in no file"),
            ({"l.csv": "n,state\n7,ok\n8,ok\n"}, "names each run once"),
            ({"l.csv": "n,state\n2,ok\n2,worn\n10,ok\n"}, "names each run once"),
            ({"l.csv": "n,m,state\n2,10,ok\n10,2,worn\n"}, "they disagree"),
            (
                {"l.csv": "n,state\n2,ok\n10,ok\n", "run_10.csv": "a\n1\n"},
                "run_10.csv: .*no column 'b'",
            ),
        ],
    )
    def test_a_missing_or_ambiguous_table_of_labels_is_refused(self, tmp_path, files, message):
        with pytest.raises(ThermoHDError, match=message):
            read(write_files(tmp_path, RUNS | files), label="state")

    def test_a_label_that_only_names_the_run_scores_near_chance(self, tmp_path, rng):
        rows = {n: rng.normal(size=8) + rng.normal(0, 0.01, (20, 8)) for n in range(200)}
        for n, values in rows.items():
            np.savetxt(
                tmp_path / f"{n}.csv", values, "%.3f", ",", header=",".join("abcdefgh"), comments=""
            )
        write_files(
            tmp_path, {"labels.csv": "run,state\n" + "".join(f"{n},{n % 2}\n" for n in rows)}
        )
        options = {"dim": 2048, "sigma": 4.0, "scaling": "shared", "basis": "hadamard"}
        split_by_run = thermohd.train(tmp_path, label="state", window=2, **options)
        samples = read(tmp_path, label="state", window=2).samples
        split_at_random = thermohd.train((samples.x, samples.y), group="none", **options)
        assert split_by_run.accuracy < 0.7
        assert split_at_random.accuracy > 0.95
        assert len(thermohd.predict(split_by_run.model, tmp_path / "7.csv")) == 10

    def test_the_cnc_mill_data_is_read_as_published(self):
        samples = read(real_data("cnc_mill"), label="tool_condition", window=10).samples
        assert samples.x.shape == (2523, 10, 47 + 10)  # Machining_Process has ten stages.
        assert len(set(samples.runs[samples.y == "worn"])) == 10


def test_windows_stop_at_a_change_of_label_or_run(tmp_path):
    marks = ["a,p"] * 5 + ["a,q"] * 4 + ["b,q"] * 5 + ["b,r"] * 2
    text = "x,kind,run\n" + "".join(f"{n * n},{mark}\n" for n, mark in enumerate(marks))
    path = write_files(tmp_path, {"log.csv": text}) / "log.csv"
    data = read(path, label="kind", group="run", window=2)
    assert np.sqrt(data.samples.x[:, 0, 0]).tolist() == [0, 2, 5, 7, 9, 11, 14]
    model = thermohd.train(path, label="kind", group="run", window=2, dim=32).model
    assert thermohd.evaluate(model, path).samples == 7
    with pytest.raises(ThermoHDError, match="the most is 5"):
        read(path, label="kind", group="run", window=6)

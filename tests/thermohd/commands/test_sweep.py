import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import thermohd
from thermohd import ThermoHDError
from thermohd.cli import main
from thermohd.golden.encoders.record import Record
from thermohd.golden.studies.experiment import QUANTIZERS, Experiment

FIXED = {"dim": 128, "scaling": "shared"}


@pytest.fixture
def data(digits):
    return digits[0][:400], digits[1][:400]


@pytest.mark.parametrize("encoder", [{"encoder": "record"}, {"encoder": "rff", "sigma": 1.0}])
def test_each_row_has_the_accuracy_that_train_gives(data, tmp_path, encoder):
    trainings = ["aware", "perceptron", "centroid"]
    found = thermohd.sweep(
        data, tmp_path, training=trainings, bits=[1, 4], seed=3, **FIXED, **encoder
    )
    assert len(found.rows) == 6
    for row in found.rows.to_dict("records"):
        options = {"training": row["training"], "bits": row["bits"], "seed": 3}
        trained = thermohd.train(data, **options, **FIXED, **encoder)
        assert (row["accuracy"], row["float_accuracy"]) == (
            trained.accuracy,
            trained.float_accuracy,
        )


def test_every_quantizer_shares_one_encoding(data, tmp_path, monkeypatch):
    encoded, encode = [], Record.encode
    monkeypatch.setattr(
        Record, "encode", lambda s, x, seed: encoded.append(len(x)) or encode(s, x, seed)
    )
    axes = {"quantizer": list(QUANTIZERS), "bits": [1, 3], "first_pole": [0.5, 1]}
    rows = thermohd.sweep(data, tmp_path, encoder="record", **axes, **FIXED).rows
    # The calibration sample, the training part and the test part, each with one probe.
    assert sum(encoded) == 320 + 321 + 81
    stored = rows.groupby("quantizer").memory_bits.agg(lambda bits: sorted(bits // 1280))
    assert stored.to_dict() == {
        "chip": [1, 1, 2, 2], "tqhd": [1, 1, 3, 3], "float": [32], "sign": [1],
        "quanthd-binary": [1], "quanthd-ternary": [2], "rehd": [1, 3], "pqhdc": [1, 3],
    }  # fmt: skip
    one_bit = rows[(rows.memory_bits == 1280) & rows.quantizer.isin(["sign", "tqhd", "chip"])]
    assert one_bit.accuracy.nunique() == 1


def test_an_interrupted_sweep_resumes(data, tmp_path, monkeypatch):
    axes = {"training": "centroid", "samples": [10, 100], "seeds": 3, "sigma": 1, **FIXED}
    whole, measure, calls = thermohd.sweep(data, tmp_path / "whole", **axes), Experiment.measure, []

    def interrupted(self, setting):
        if len(calls) == 4:
            raise KeyboardInterrupt
        return calls.append(setting) or measure(self, setting)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Experiment, "measure", interrupted)
        thermohd.sweep(data, tmp_path, **axes)
    resumed = thermohd.sweep(data, tmp_path, **axes)
    assert (resumed.computed, resumed.rows.accuracy.tolist()) == (2, whole.rows.accuracy.tolist())
    assert thermohd.sweep(data, tmp_path, **axes | {"seeds": 4}).computed == 2
    assert thermohd.sweep((data[0][::-1], data[1][::-1]), tmp_path, **axes).computed == 6
    means = whole.rows.groupby("samples").accuracy.mean()
    assert means[10] + 0.05 < means[100]


def test_the_command_writes_a_table_and_plots(data, tmp_path, capsys):
    np.savez(tmp_path / "d.npz", X=data[0], y=data[1])
    grid = "--encoder rp rff --sigma 0.5 2 --dim 32 64 --bits 2 3 --poles 3 4 --training perceptron"
    assert (
        main(
            ["sweep", str(tmp_path / "d.npz"), "-o", str(tmp_path / "out"), *grid.split(), "--json"]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    rows = pd.read_csv(result["csv"])
    assert len(rows) == result["settings"] == (1 + 2) * 2 * 2
    assert set(zip(rows.bits, rows.poles, strict=True)) == {(2, 3), (3, 4)}
    assert result["accuracy"] == pytest.approx(rows.accuracy.max())
    assert (rows.retraining_operations == rows.corrections * rows.dim * (64 + 10 + 1)).all()
    assert [Image.open(path).format for path in result["plots"]] == ["PNG"] * 5


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"samples": 321}, "from 10 to 320"),
        ({"quantizer": "best"}, "must be one of"),
        ({"levels": [4]}, "means nothing to rff"),
        ({"bits": 3, "poles": 3}, "even number"),
        ({"dim": []}, "no values"),
        ({"seeds": 2000, "dim": range(1, 2000)}, "the limit"),
    ],
)
def test_a_bad_grid_is_refused(data, tmp_path, axes, message):
    with pytest.raises(ThermoHDError, match=message):
        thermohd.sweep(data, tmp_path, **axes)


def test_an_axis_of_none_is_left_to_the_search(data, tmp_path):
    left_out = thermohd.sweep(data, tmp_path, training="centroid", **FIXED)
    given_none = thermohd.sweep(data, tmp_path, training="centroid", sigma=None, **FIXED)
    assert (left_out.computed, given_none.computed) == (1, 0)


def test_an_output_folder_inside_the_data_is_refused(tmp_path):
    with pytest.raises(ThermoHDError, match="inside the data"):
        thermohd.sweep(tmp_path, tmp_path / "plots")


def test_accuracy_is_measured_at_each_bit_fault_rate(digits, tmp_path):
    axes = {"dim": 512, "sigma": 1, "scaling": "feature", "basis": "hadamard", "framing": "none"}
    found = thermohd.sweep(digits, tmp_path, fault_rate=[0.01, 0.5], **axes)
    table = pd.read_csv(tmp_path / "faults.csv").pivot_table("accuracy", "fault_rate", "memory")
    assert table.shape == (3, 4) and found.plots[-1].name == "accuracy-by-fault-rate.png"
    assert table["class memory"][0] == pytest.approx(found.accuracy)
    # With half of its bits flipped a memory is noise; only the counters have learnt since.
    assert (table.loc[0] > 0.85).all() and (table.loc[0.5].drop("learning counters") < 0.25).all()
    assert table["class memory"][0.01] > table["class memory"][0] - 0.02

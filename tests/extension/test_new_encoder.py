"""An encoder takes one golden file, one RTL file and one registration in each, and nothing else."""

import numpy as np
import pytest

import thermohd
from examples.bearings import vibration
from tests.extension.signs_golden import Signs
from tests.extension.signs_rtl import SignsCircuit
from thermohd.flow.target import Target
from thermohd.golden.encoders import ENCODERS
from thermohd.rtl.encoders import CIRCUITS
from thermohd.rtl.spec.descriptor import descriptor_of, parse_descriptor

BOARD = "icebreaker"


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(ENCODERS, "signs", Signs)
    monkeypatch.setitem(CIRCUITS, "signs", SignsCircuit)


def check_on_the_chip(path, data, board):
    """Require that the saved model is bit-exact, takes the planned cycles, and describes itself."""
    simulated = thermohd.simulate(path, data, board=board, limit=20)
    estimated = thermohd.estimate(path, board=board)
    assert (simulated.samples, simulated.mismatches) == (20, 0)
    assert simulated.cycles_per_sample == estimated.cycles_per_sample
    assert simulated.latency_cycles == estimated.latency_cycles
    design = Target(board=board).plan_for(thermohd.load(path)).design
    assert parse_descriptor(descriptor_of(design, 48)) == (design, 48)


def test_a_new_encoder_works_from_the_command_line_to_the_chip(digits, command, tmp_path):
    data, model = tmp_path / "digits.npz", tmp_path / "signs.thd"
    np.savez(data, X=digits[0], y=digits[1])
    trained = command(f"train {data} --encoder signs --board {BOARD} --dim 256 -o {model}")
    assert trained["accuracy"] > 0.9
    assert isinstance(thermohd.load(model).geometry.encoder, Signs)
    check_on_the_chip(model, data, BOARD)
    exported = command(f"export {model} -o {tmp_path / 'core'}")
    assert (tmp_path / "core" / "thermohd_core.v").as_posix() in exported["files"]


def test_a_new_encoder_refuses_the_options_of_others(digits):
    with pytest.raises(thermohd.ThermoHDError, match="--sigma means nothing to the signs encoder"):
        thermohd.train(digits, encoder="signs", sigma=1.0)


@pytest.mark.parametrize(
    ("options", "kind"),
    [({"encoder": "signs"}, "framed+signs"), ({"basis": "gaussian"}, "framed+gaussian")],
)
def test_a_front_end_feeds_any_encoder_that_takes_one(options, kind, rng, tmp_path):
    y = np.arange(120) % 3
    data = np.array([vibration(rng, n, 0, 700)[rng.integers(188) :][:512] for n in y]), y
    front_end = {"framing": "frames", "frame": 32, "blocks": 1}
    trained = thermohd.train(data, tmp_path / "model.thd", dim=64, **front_end, **options)
    assert (trained.model.geometry.encoder.kind, trained.accuracy > 0.85) == (kind, True)
    check_on_the_chip(tmp_path / "model.thd", data, "ulx3s-25f")

"""Verification must find each of the faults that these tests plant in a model or in the RTL."""

import re

import numpy as np
import pytest

from tests.cases import flip_one_bit, geometry, needs_icarus, random_inputs, random_model
from thermohd import ThermoHDError
from thermohd.golden.model.model import decide
from thermohd.rtl.core import argmin, quantizer
from thermohd.rtl.lib import emit, pipeline
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.cocotb import runner, verification
from thermohd.sim.stimulus import corners

pytestmark = needs_icarus

DESIGN = Design(geometry(), Folding(input_lanes=4, steps=1, lanes=4))
MODEL = random_model(np.random.default_rng(2), DESIGN.geometry)
INPUTS = random_inputs(np.random.default_rng(3), 24, 21)


def verify(model=MODEL, simulator="icarus"):
    return verification.verify(MemoryImage.of(model, DESIGN), MODEL, INPUTS, simulator)


def edit_verilog(monkeypatch, pattern, replacement):
    original = emit.verilog

    def edited(*arguments):
        text, count = re.subn(pattern, replacement, original(*arguments))
        assert count
        return text

    monkeypatch.setattr(emit, "verilog", edited)


@pytest.mark.parametrize("simulator", runner.SIMULATORS)
def test_one_flipped_model_bit_fails(simulator):
    if simulator not in runner.installed():
        pytest.skip(f"no {simulator} that cocotb supports is installed")
    # The last three samples meet a model that is loaded afresh.
    assert verify(flip_one_bit(MODEL), simulator).tolist() == [True] * 29 + [False] * 3


def test_corner_cases_are_what_they_claim():
    other = corners.corner_case_model(MODEL, INPUTS)
    assert np.isin(other.thresholds, other.geometry.encoder.encode(INPUTS[:1], other.seed)).all()
    assert other.distances(INPUTS[:1])[0, [0, -1]].tolist() == [0, 0]
    assert decide(other.distances(INPUTS[:1])) == (0, 0)
    first = MODEL.geometry.encoder.project(corners.full_scale(MODEL), MODEL.seed)[:, 0]
    reach = 127 * np.abs(MODEL.geometry.encoder.matrix(MODEL.seed)[:, 0]).sum()
    assert first[2] >= reach and first[3] <= -reach


def test_a_wrong_threshold_rule_fails(monkeypatch):
    monkeypatch.setattr(quantizer, "exceeds", pipeline.reaches)
    assert verify()[-1]


def test_a_wrong_tie_rule_fails(monkeypatch):
    monkeypatch.setattr(argmin, "reaches", pipeline.exceeds)
    assert verify()[-1]


def test_an_x_fails(monkeypatch):
    edit_verilog(monkeypatch, r"(reg \[\d+:0\] held) = [^;]*;", r"\1;")
    with pytest.raises(ThermoHDError, match="X or Z on distances__payload"):
        verify()


def test_ignoring_back_pressure_fails(monkeypatch):
    edit_verilog(monkeypatch, r"\(results__ready\)", "(1'b1)")
    with pytest.raises(ThermoHDError, match="changed before it was taken"):
        verify()


def test_ignoring_reset_fails(monkeypatch):
    edit_verilog(monkeypatch, r"\.rst\(rst\)", ".rst(1'b0)")
    with pytest.raises(ThermoHDError, match="failed"):
        verify()

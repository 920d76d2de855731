import json
from dataclasses import replace
from pathlib import Path

import pytest

import thermohd
from tests.cases import geometry, random_model
from thermohd import ThermoHDError, flow
from thermohd.cli import main
from thermohd.constraints import BOARDS
from thermohd.rtl.image import Image
from thermohd.rtl.plan import plan


def check_clock(report, mhz):
    """nextpnr derives the constraint from the PLL's settings, so this checks those as well."""
    (clock,) = json.loads(Path(report).read_text())["fmax"].values()
    assert clock["constraint"] == pytest.approx(mhz, rel=1e-3)
    assert clock["achieved"] >= mhz


def test_demo(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["accuracy"] > 0.95 and result["mismatches"] == 0
    assert b"\x7e\xaa\x99\x7e" in Path(result["bitstream"]).read_bytes()[:64]
    check_clock(tmp_path / "nextpnr.json", result["clock_mhz"])
    assert "Derived frequency constraint" in (tmp_path / "nextpnr.log").read_text()


def test_ecp5_build_agrees_with_the_estimate(rng, tmp_path):
    model = random_model(rng, geometry("gaussian", features=50, dim=16, shift=7))
    built = thermohd.build(model, tmp_path, board="ulx3s-25f")
    estimated = thermohd.estimate(model, board="ulx3s-25f")
    assert b"LFE5U-25F" in built.bitstream.read_bytes()[:64]
    check_clock(built.nextpnr_report, built.clock_mhz)
    assert (built.dsps, built.block_rams) == (16, estimated.block_rams)
    assert estimated.luts == pytest.approx(built.luts, rel=0.15)


def test_missing_timing_leaves_no_bitstream_and_harms_no_old_one(rng, tmp_path):
    model = random_model(rng, geometry(dim=4))
    planned = replace(plan(model.geometry, BOARDS["icebreaker"]), clock_mhz=96)
    (tmp_path / "thermohd.bin").write_text("an earlier build")
    with pytest.raises(ThermoHDError, match=r"did not close at 96 MHz.*--clock-mhz \d\d"):
        flow.build(planned, Image.of(model, planned.design), tmp_path)
    assert (tmp_path / "thermohd.bin").read_text() == "an earlier build"
    assert {path.name for path in tmp_path.iterdir()} == {"thermohd.bin", "failed"}
    assert {path.suffix for path in (tmp_path / "failed").iterdir()} == {".log"}

import json
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import thermohd
from tests.cases import geometry, random_model
from thermohd import ThermoHDError
from thermohd.cli import main
from thermohd.flow import congested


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


def test_gowin_build_agrees_with_the_estimate(rng, tmp_path):
    model = random_model(rng, geometry(dim=8, points=2))
    built = thermohd.build(model, tmp_path, board="tangnano9k")
    estimated = thermohd.estimate(model, board="tangnano9k")
    # The GW1NR-9C's IDCODE.
    assert f"{0x1100481B:032b}" in built.bitstream.read_text()[:2000]
    check_clock(built.nextpnr_report, built.clock_mhz)
    assert built.block_rams == estimated.block_rams
    assert estimated.luts == pytest.approx(built.luts, rel=0.15)


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Stand-ins for a system's tools. The router plays one (MHz, log) for each seed."""

    def install(*placements, yosys="Yosys 0.50", crowded=False, offered=""):
        scripts = {
            "yosys": "open('script', 'w').write(sys.argv[-1])",
            "icepack": "open('thermohd.bin', 'w').write('new')",
        }
        scripts["nextpnr-ice40"] = f"""
            if "minsrst" not in open("script").read() and {crowded}:
                sys.exit("ERROR: Unable to find legal placement for cell 'x'")
            mhz, log = {placements!r}[(int(sys.argv[-3]) - 1) % {len(placements)}]
            print(log, *sys.argv, sep="\\n", flush=True)
            time.sleep(0 if mhz else 600)
            report = {{"fmax": {{"clk": {{"achieved": mhz}}}}, "utilization": {{}}}}
            json.dump(report, open("nextpnr.json", "w")), open("routed.txt", "w")"""
        (tmp_path / "bin").mkdir()
        for name, script in scripts.items():
            answer = yosys if name == "yosys" else offered
            asked = f"if sys.argv[1] in ('-V', '--help'): sys.exit(print({answer!r}))"
            text = (
                f"#!{sys.executable}\nimport json, sys, time\n{asked}\n{textwrap.dedent(script)}\n"
            )
            (tmp_path / "bin" / name).write_text(text)
            (tmp_path / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        (tmp_path / "out").mkdir()
        (tmp_path / "out" / "thermohd.bin").write_text("an earlier build")
        model = random_model(np.random.default_rng(0), geometry(dim=4))
        return lambda: thermohd.build(model, tmp_path / "out", board="icebreaker", tools="system")

    return install


HOLD = "Warning: Hold/min time violation for clock 'posedge clk':"


def test_only_a_placement_with_no_violation_is_packed(system):
    built = system((45, ""), (70, HOLD), (60, ""))()
    assert (built.fmax_mhz, built.bitstream.read_text()) == (60, "new")


@pytest.mark.parametrize(
    ("placement", "message"),
    [((40, ""), r"did not close at 48 MHz.*--clock-mhz 36"), ((70, HOLD), "broke a hold time")],
)
def test_missing_timing_leaves_no_bitstream_and_harms_no_old_one(
    placement, message, system, tmp_path
):
    with pytest.raises(ThermoHDError, match=f"{message}.*still that of an earlier build"):
        system(placement)()
    assert (tmp_path / "out/thermohd.bin").read_text() == "an earlier build"
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"thermohd.bin", "failed"}
    assert {path.suffix for path in (tmp_path / "out/failed").iterdir()} == {".log"}


def progress(*stretches):
    """The router's log, for stretches of (lines, arcs gained a line, seconds a line)."""
    steps = np.repeat([s[1:] for s in stretches], [s[0] for s in stretches], axis=0).cumsum(axis=0)
    return "\n".join(
        f"Info: {n}000 |   124135     228230 |  582   418 | {50_000 - done}|  9.67  {seconds}.00|"
        for n, (done, seconds) in enumerate(steps, 1)
    )


@pytest.mark.parametrize(
    ("end", "stuck"), [((5, 40, 30), True), ((5, 400, 30), False), ((5, 0, 1), False)]
)
def test_only_a_router_that_is_slow_and_gains_nothing_is_stuck(end, stuck):
    assert congested(progress((100, 400, 1), end)) == stuck


def test_a_placement_that_will_not_route_gives_way_to_the_next(system):
    assert system((0, progress((100, 400, 1), (5, 40, 30))), (62, ""))().fmax_mhz == 62


def test_a_design_that_never_routes_ends_in_advice(system):
    with pytest.raises(ThermoHDError, match=r"standstill.*lower --dim"):
        system((0, progress((100, 400, 1), (5, 40, 30))))()


def test_a_netlist_that_cannot_be_placed_is_made_again(system):
    assert system((61, ""), crowded=True)().fmax_mhz == 61


@pytest.mark.parametrize("offered", ["", "--placer-heap-cell-placement-timeout arg"])
def test_nextpnr_gets_only_the_placer_options_that_it_has(offered, system, tmp_path):
    system((61, ""), offered=offered)()
    assert ("placement-timeout\n200" in (tmp_path / "out/nextpnr.log").read_text()) == bool(offered)


def test_the_yosys_that_corrupts_memories_is_refused(system):
    with pytest.raises(ThermoHDError, match="corrupts block RAMs"):
        system((70, ""), yosys="Yosys 0.71 (git sha1 abc)")()

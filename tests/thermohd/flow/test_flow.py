"""Builds with the real tools, and the flow's handling of failures with stand-ins for them."""

import json
import os
import re
import sys
import textwrap
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import thermohd
from tests.cases import geometry, random_model
from thermohd import ThermoHDError
from thermohd.cli import main
from thermohd.constraints.families import FAMILIES
from thermohd.flow.build_folder import BuildFolder
from thermohd.flow.place_route import is_congested, require_registered_multipliers
from thermohd.flow.target import Target
from thermohd.rtl.spec.descriptor import descriptor_of

PACKED = b"\x7e\xaa\x99\x7e new"


def check_clock(report, mhz):
    """Check that timing closed at `mhz`, which nextpnr derives from the PLL's settings."""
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
    # Command 0x92 sets the boot flags, and bit 0 of them leaves the flash awake.
    assert b"\x92\x00\x21" in Path(result["bitstream"]).read_bytes()[:64]
    # A build recognises the files of an earlier build, so it needs no force to replace them.
    assert thermohd.build(result["model"], tmp_path, board="icebreaker").bitstream.exists()


def test_ecp5_build_agrees_with_the_estimate(rng, tmp_path):
    model = random_model(rng, geometry("gaussian", features=50, dim=16, shift=7))
    built = thermohd.build(model, tmp_path, board="ulx3s-25f")
    estimated = thermohd.estimate(model, board="ulx3s-25f")
    assert b"LFE5U-25F" in built.bitstream.read_bytes()[:64]
    check_clock(built.nextpnr_report, built.clock_mhz)
    assert thermohd.build(model, tmp_path, board="ulx3s-25f") == built
    for pin in ("L2", "F1"):  # Each is the ESP32's GPIO0 on some revisions of the board.
        pins = (tmp_path / "thermohd.lpf").read_text()
        port = re.search(rf'"(\w+)" SITE "{pin}";\n.*PULLMODE=UP', pins)[1]
        assert f"input {port};" in (tmp_path / "thermohd.v").read_text()
        assert f"'{port}$tr_io' constrained" in (tmp_path / "nextpnr.log").read_text()
    assert (built.dsps, built.block_rams) == (16, estimated.block_rams)
    assert estimated.luts == pytest.approx(built.luts, rel=0.15)


def test_gowin_build_agrees_with_the_estimate(rng, tmp_path):
    model = random_model(rng, geometry(dim=8, points=2))
    built = thermohd.build(model, tmp_path, board="tangnano9k")
    estimated = thermohd.estimate(model, board="tangnano9k")
    # The GW1NR-9C's IDCODE.
    assert f"{0x1100481B:032b}" in built.bitstream.read_text()[:2000]
    check_clock(built.nextpnr_report, built.clock_mhz)
    assert thermohd.build(model, tmp_path, board="tangnano9k") == built
    assert built.block_rams == estimated.block_rams
    assert estimated.luts == pytest.approx(built.luts, rel=0.15)


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Return a function that installs stand-in tools, and returns a `build` that uses them.

    The stand-in nextpnr reports one of the given (MHz, log) placements for each seed. It places
    nothing unless the words of `needs` are among its arguments or in Yosys' script.
    """

    def install(*placements, yosys="Yosys 0.50", needs=(), offered=""):
        scripts = {
            "yosys": "print(sys.argv[-1], file=open('script', 'w')), print(sys.argv[-1])\n"
            """open('netlist.json', 'w').write('{"creator": "Yosys"}')""",
            "icepack": f"open('thermohd.bin', 'wb').write({PACKED!r}), print(*sys.argv[1:])",
        }
        scripts["nextpnr-ice40"] = f"""
            if not set({needs!r}) <= {{*sys.argv, *open("script").read().split()}}:
                sys.exit("ERROR: Unable to find legal placement for cell 'x'")
            mhz, log = {placements!r}[(int(sys.argv[-3]) - 1) % {len(placements)}]
            print(log, *sys.argv, sep="\\n", flush=True)
            time.sleep(0 if mhz else 600)
            report = {{"critical_paths": [], "utilization": {{}}}}
            report["fmax"] = {{"clk": {{"achieved": mhz}}}}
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
        model = random_model(np.random.default_rng(0), geometry(dim=4))
        options = {"output": tmp_path / "out", "board": "icebreaker", "tools": "system"}
        return partial(thermohd.build, model=model, **options)

    return install


HOLD = "Warning: Hold/min time violation for clock 'posedge clk':"


def test_only_a_placement_with_no_violation_is_packed(system):
    built = system((45, ""), (70, HOLD), (60, ""))()
    assert (built.fmax_mhz, built.bitstream.read_bytes()) == (60, PACKED)


@pytest.mark.parametrize(
    ("placement", "message"),
    [((40, ""), r"did not close at 54 MHz.*--clock-mhz 36"), ((70, HOLD), "broke a hold time")],
)
def test_a_build_that_misses_timing_writes_no_bitstream_and_keeps_the_old_one(
    placement, message, system, tmp_path
):
    build = system(placement)
    (tmp_path / "out/thermohd.bin").write_text("an earlier build")
    for _ in range(2):
        with pytest.raises(ThermoHDError, match=f"{message}.*still that of an earlier build"):
            build(force=True)
    assert (tmp_path / "out/thermohd.bin").read_text() == "an earlier build"
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"thermohd.bin", "failed"}
    assert {path.suffix for path in (tmp_path / "out/failed").iterdir()} == {".log"}


def progress(*stretches):
    """Return a router's log, from stretches of (lines, arcs routed per line, seconds per line)."""
    steps = np.repeat([s[1:] for s in stretches], [s[0] for s in stretches], axis=0).cumsum(axis=0)
    return "\n".join(
        f"Info: {n}000 |   124135     228230 |  582   418 | {50_000 - done}|  9.67  {seconds}.00|"
        for n, (done, seconds) in enumerate(steps, 1)
    )


@pytest.mark.parametrize(
    ("end", "stuck"), [((5, 40, 30), True), ((5, 400, 30), False), ((5, 0, 1), False)]
)
def test_only_a_router_that_is_slow_and_gains_nothing_is_stuck(end, stuck):
    assert is_congested(progress((100, 400, 1), end)) == stuck


@pytest.mark.parametrize(("lines", "stuck"), [(199, False), (200, True)])
def test_a_quick_router_that_goes_round_in_circles_is_stuck_in_the_end(lines, stuck):
    assert is_congested(progress((8, 700, 1), (lines, 0, 1))) == stuck


def test_a_congested_placement_is_dropped_for_the_next_seed(system):
    assert system((0, progress((100, 400, 1), (5, 40, 30))), (62, ""))().fmax_mhz == 62


def test_a_design_that_never_routes_fails_with_advice(system):
    with pytest.raises(ThermoHDError, match=r"standstill.*lower --dim"):
        system((0, progress((100, 400, 1), (5, 40, 30))))()


def test_a_netlist_that_cannot_be_placed_is_synthesised_again(system):
    assert system((61, ""), needs=["-minsrst"])().fmax_mhz == 61


@pytest.mark.parametrize("has_it", [False, True])
def test_the_last_resort_is_the_static_placer_if_nextpnr_has_it(has_it, system):
    offered = "--placer arg  available: sa, heap" + ", static" * has_it
    build = system((61, ""), needs=["-minsrst", "static"], offered=offered)
    with nullcontext() if has_it else pytest.raises(ThermoHDError, match=r"legal.*lower --dim"):
        assert build().fmax_mhz == 61


@pytest.mark.parametrize("offered", ["", "--placer-heap-cell-placement-timeout arg"])
def test_nextpnr_gets_only_the_placer_options_that_it_has(offered, system, tmp_path):
    system((61, ""), offered=offered)()
    assert ("placement-timeout\n200" in (tmp_path / "out/nextpnr.log").read_text()) == bool(offered)


def test_the_yosys_that_corrupts_memories_is_refused(system):
    with pytest.raises(ThermoHDError, match="corrupts block RAMs"):
        system((70, ""), yosys="Yosys 0.71 (git sha1 abc)")()


@pytest.mark.parametrize(("output_select", "refused"), [("01", False), ("11", True)])
def test_an_ice40_multiplier_that_nextpnr_cannot_time_is_refused(output_select, refused, tmp_path):
    settings = {"A_REG": "1", "B_REG": "1", "BOTOUTPUT_SELECT": output_select}
    cells = {"a": {"type": "SB_LUT4"}, "b": {"type": "SB_MAC16", "parameters": settings}}
    (tmp_path / "n.json").write_text(json.dumps({"modules": {"thermohd": {"cells": cells}}}))
    with pytest.raises(ThermoHDError, match="outside its DSP") if refused else nullcontext():
        require_registered_multipliers(tmp_path / "n.json", FAMILIES["ice40"].recipe)


@pytest.mark.parametrize("name", ["thermohd.bin", "nextpnr.json", "thermohd.v"])
def test_a_damaged_build_in_the_cache_is_made_again(name, system, tmp_path, monkeypatch):
    monkeypatch.setenv("THERMOHD_CACHE", str(tmp_path / "cache"))
    (build := system((61, "")))()
    (entry,) = (tmp_path / "cache").rglob(name)
    os.truncate(entry, 5)
    build(output=tmp_path / "again")
    assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


@pytest.mark.parametrize("built_before", [False, True])
@pytest.mark.parametrize(
    "name", ["thermohd.v", "netlist.json", "thermohd.bin", "thermohd.json", "thermohd-built-in.thd"]
)
def test_a_build_replaces_a_users_file_only_by_force(name, built_before, system, tmp_path):
    build, mine = system((61, "")), tmp_path / "out" / name
    if built_before:
        build()
    mine.write_text("mine")
    mine.chmod(0o640)
    before = {path: path.read_bytes() for path in mine.parent.iterdir()}
    with pytest.raises(ThermoHDError, match=f"{name} already exists.*--force"):
        build()
    assert {path: path.read_bytes() for path in mine.parent.iterdir()} == before
    build(force=True)
    build()
    assert mine.read_bytes() != b"mine" and mine.stat().st_mode & 0o777 == 0o640


def test_a_build_does_not_overwrite_its_input_or_another_projects_files(system, tmp_path):
    build, out = system((60, "")), tmp_path / "out"
    (out / "netlist.json").write_text('{"creator": "Yosys 0.40"}')
    with pytest.raises(ThermoHDError, match=r"netlist\.json already exists"):
        build()
    build(force=True)
    with pytest.raises(ThermoHDError, match="is an input of this command"):
        build(model=out / "thermohd-built-in.thd")
    (out / "failed").mkdir()
    (out / "failed/nextpnr.log").write_text("mine")
    with pytest.raises(ThermoHDError, match=r"did not close.*logs in .*failed-2"):
        build(clock_mhz=63)
    assert (out / "failed/nextpnr.log").read_text() == "mine"


def test_a_stand_alone_build_needs_an_alarm_rule_and_states_its_own_rate(system, rng, tmp_path):
    model = replace(random_model(rng, geometry(features=3, dim=4)), labels=("a", "b", "c"))
    build = partial(system((61, "")), model=model, standalone="uart")
    with pytest.raises(ThermoHDError, match="among 'a', 'b', 'c' with --normal"):
        build()
    assert not any((tmp_path / "out").iterdir())
    assert build(model=replace(model, labels=("a", "OK", "c"))).alarms == ("a", "c")
    assert build(alarm=["b"]).alarms == ("b",)
    built = build(model=replace(model, alarms=("b",)), normal=["b"])
    assert built.alarms == BuildFolder.open(tmp_path / "out").model.alarms == ("a", "c")
    assert BuildFolder.open(tmp_path / "out").holds(model)
    assert not BuildFolder.open(tmp_path / "out").holds(replace(model, unsure_below=9))
    # A row is a packet of 12 bytes, at 200,000 bytes a second.
    estimated = thermohd.estimate(model, board="icebreaker", standalone="uart")
    assert built.samples_per_second == estimated.samples_per_second == pytest.approx(200_000 / 12)
    assert build(standalone=None).alarms is None


@pytest.mark.parametrize(
    ("name", "as_recorded"),
    [("ulx3s-25f", {"high_pins": ["L2"]}), ("tangnano20k", {"programmer": ["-b", "tangnano20k"]})],
)
def test_a_build_of_release_0_3_is_read_with_the_current_board_definition(
    name, as_recorded, rng, tmp_path
):
    plan = Target(board=name).plan_for(random_model(rng, geometry(dim=4)))
    board = asdict(plan.board) | as_recorded
    del board["pull_up_pins"], board["bootloader_bytes"]
    record = {"board": board, "design": descriptor_of(plan.design, plan.clock_mhz)}
    (tmp_path / "thermohd.json").write_text(json.dumps(record))
    assert BuildFolder.open(tmp_path).plan == BuildFolder.open(tmp_path, name).plan == plan

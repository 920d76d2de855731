"""An FPGA family is one set of facts and one set of primitives, and nothing else needs to know."""

import ast
import math
import sys

import pytest
from amaranth import Instance, Signal

import thermohd
from tests.cases import ROOT, geometry, random_model
from thermohd import ThermoHDError
from thermohd.constraints import BOARDS
from thermohd.constraints.families import FAMILIES, Family
from thermohd.constraints.families.base import PinFormat, Program, Recipe
from thermohd.flow.build_folder import BuildFolder
from thermohd.flow.netlist import netlist
from thermohd.flow.place_route import Flow
from thermohd.flow.target import Target
from thermohd.flow.toolchain import toolchain_of
from thermohd.rtl.vendor import PRIMITIVES
from thermohd.rtl.vendor.base import Primitives

TOY_FACTS = Family(
    title="Toy",
    ram_shapes=((512, 32), (1024, 16)),
    ram_cost=100,
    bank_styles=("block",),
    slow_ram=False,
    has_spram=True,
    uses_dsps=False,
    usable=0.8,
    lut_weights=dict.fromkeys(FAMILIES["ice40"].lut_weights, 1.0),
    clocks=((math.inf, 40),),
    wide_mhz=40,
    dsp_mhz=40,
    times_dsps=True,
    device_options="--part",
    part_fields=lambda device: {"part": device[1]},
    pin_format=PinFormat(
        file_name="thermohd.pins",
        mark=b"place oscillator",
        pin="place {port} {pin} {io_standard}{pull_up}",
        pull_up=" pulled",
        clock="clock {mhz}",
    ),
    recipe=Recipe(
        synthesis="synth_toy -part {part}",
        router=Program("nextpnr-toy", "yowasp_nextpnr_toy"),
        router_arguments=("--pins", "{pins}"),
        routed_option="--out",
        packer=Program("toypack", "yowasp_nextpnr_toy"),
        packer_arguments=("{part}", "{routed}", "{bitstream}"),
        bitstream="thermohd.toy",
        bitstream_mark=b"TOY!",
        lut_cells=("TOY_LUT", "TOY_ADDER"),
        block_ram_cell="TOY_RAM",
        dsp_cell="TOY_DSP",
    ),
)
TOY_BOARD = """
family = "toy"
device = ["--part", "t1"]
luts = 9000
block_rams = 20
spram = true
oscillator_mhz = 10
oscillator_pin = "A1"
rx_pin = "A2"
tx_pin = "A3"
low_voltage_pins = ["A3"]
"""
#: Stand-ins for the toy's tools. Each prints its arguments, and writes the files that it should.
TOY_TOOLS = {
    "yosys": """open("netlist.json", "w").write('{"creator": "Yosys"}')""",
    "nextpnr-toy": """
used = {"TOY_LUT": {"used": 1000}, "TOY_ADDER": {"used": 234}, "TOY_RAM": {"used": 5}}
report = {"critical_paths": [], "utilization": used, "fmax": {"clk": {"achieved": 45}}}
json.dump(report, open("nextpnr.json", "w"))
open(sys.argv[-1], "w")""",
    "toypack": """open(sys.argv[-1], "w").write("TOY!")""",
}


def toy_pll_settings(reference_mhz, output_mhz):
    multiplier, remainder = divmod(output_mhz, reference_mhz)
    return None if remainder else {"TIMES": multiplier}


def toy_pll(board, settings, reference, clock, locked):
    return Instance("TOY_PLL", p_TIMES=settings["TIMES"], i_I=reference, o_O=clock, o_OK=locked)


def toy_spram(m, address, read, write, write_data):
    data = Signal.like(write_data)
    m.submodules.spram = Instance(
        "TOY_SPRAM", i_A=address, i_R=read, i_W=write, i_D=write_data, o_Q=data
    )
    return data


@pytest.fixture
def toy_board(tmp_path, monkeypatch):
    """Register the toy family, and return the path of a board file that uses it."""
    primitives = Primitives(
        clock_range=range(20, 61), pll_settings=toy_pll_settings, pll=toy_pll, spram=toy_spram
    )
    monkeypatch.setitem(FAMILIES, "toy", TOY_FACTS)
    monkeypatch.setitem(PRIMITIVES, "toy", primitives)
    (tmp_path / "toy.toml").write_text(TOY_BOARD)
    return tmp_path / "toy.toml"


def test_a_new_family_is_planned_and_gets_its_own_primitives_and_pin_file(toy_board, rng):
    plan, image = Target(board=toy_board).plan_and_image(random_model(rng, geometry(dim=4)))
    assert plan.clock_mhz == 40
    sources = Flow(plan, toolchain_of(plan.board)).sources(image)
    assert sources["thermohd.pins"].splitlines() == [
        "place oscillator A1 LVCMOS33",
        "place rx A2 LVCMOS33 pulled",
        "place tx A3 LVCMOS18",
        "clock 10",
    ]
    for text in ("TOY_PLL", ".TIMES(32'd4)", "TOY_SPRAM"):
        assert text in sources["thermohd.v"]
    with pytest.raises(ThermoHDError, match="no true model of the cells of toy"):
        netlist(plan, image)


def test_a_new_family_is_built_with_its_own_tools(toy_board, rng, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, script in TOY_TOOLS.items():
        opening = "import json, sys\nprint(*sys.argv[1:])\nif sys.argv[1] == '-V': sys.exit()"
        (tmp_path / "bin" / name).write_text(f"#!{sys.executable}\n{opening}\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    model, out = random_model(rng, geometry(dim=4)), tmp_path / "out"

    built = thermohd.build(model, out, board=toy_board, tools="system")
    assert (built.bitstream.name, built.bitstream.read_bytes()) == ("thermohd.toy", b"TOY!")
    assert (built.luts, built.block_rams, built.dsps, built.fmax_mhz) == (1234, 5, 0, 45)
    assert "synth_toy -part t1 -top thermohd" in (out / "yosys.log").read_text()
    router_log = (out / "nextpnr.log").read_text()
    assert router_log.startswith("--part t1 --json netlist.json --pins thermohd.pins --freq 40")
    assert (out / "packer.log").read_text() == "t1 routed.txt thermohd.toy\n"
    assert BuildFolder.open(out).plan.board.family == "toy"

    # The family's marks tell its own files, which a build may replace, from a user's.
    assert thermohd.build(model, out, board=toy_board, tools="system") == built
    (out / "thermohd.pins").write_text("mine")
    with pytest.raises(ThermoHDError, match=r"thermohd\.pins already exists"):
        thermohd.build(model, out, board=toy_board, tools="system")


def test_every_family_has_both_its_facts_and_its_primitives():
    has_spram = {name: family.has_spram for name, family in FAMILIES.items()}
    assert has_spram == {name: vendor.spram is not None for name, vendor in PRIMITIVES.items()}


def test_every_family_weighs_the_same_kinds_of_logic():
    assert len({frozenset(family.lut_weights) for family in FAMILIES.values()}) == 1


@pytest.mark.parametrize("folder", ["constraints", "rtl/core", "rtl/vendor", "thermohd/flow"])
def test_no_code_branches_on_the_name_of_a_family(folder):
    comparisons = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(n, ast.Constant) and n.value in FAMILIES for n in ast.walk(node))
    ]
    assert comparisons == []


@pytest.mark.parametrize(
    ("board", "expected"),
    [
        ("icebreaker", "set_io -pullup yes rx 1\nset_io led 10\nset_frequency oscillator 12\n"),
        (
            "ulx3s-25f",
            'LOCATE COMP "rx" SITE "1";\nIOBUF PORT "rx" IO_TYPE=LVCMOS33 PULLMODE=UP;\n'
            'LOCATE COMP "led" SITE "10";\nIOBUF PORT "led" IO_TYPE=LVCMOS33;\n'
            'FREQUENCY PORT "oscillator" 25 MHZ;\n',
        ),
        (
            "tangnano9k",
            'IO_LOC "rx" 1;\nIO_PORT "rx" IO_TYPE=LVCMOS33 PULL_MODE=UP;\n'
            'IO_LOC "led" 10;\nIO_PORT "led" IO_TYPE=LVCMOS18;\n',
        ),
    ],
    ids=["pcf", "lpf", "cst"],
)
def test_pins_are_constrained_in_the_familys_format(board, expected):
    assert BOARDS[board].pin_constraints({"rx": "1", "led": "~10"}, ["rx"]) == expected

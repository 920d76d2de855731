"""Count the logic cells that the host link and the model port take on the iCEBreaker.

    python benchmarks/link_size.py

It synthesises the real top level, with the core's data path and the power-on reset as black boxes,
and packs the rest with nextpnr. That leaves the UART, the framing, the controller, the packer, the
replay buffer, the descriptor, the counters, and the model port with its registers.

The multiplexer that reads the tables back grows with their rows. Its share is the growth of the
total when the rows are made twice as wide. Exits with 1 if the rest is 1,000 cells or more.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from harness.commands import Metric, check
from thermohd.constraints import BOARDS
from thermohd.flow.place_route import Flow
from thermohd.flow.toolchain import toolchain_of
from thermohd.golden.encoders import ENCODERS
from thermohd.golden.model.model import Geometry
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage

BOARD = BOARDS["icebreaker"]
#: The size of an ISOLET model, and a folding of it that reads 208 bits of the classes in a cycle.
GEOMETRY = Geometry(ENCODERS["hadamard"](features=617, dim=1024, points=8, shift=2), 26, 3)
FOLDING = Folding(input_lanes=4, steps=1, lanes=4, spram="replay")
#: Yosys commands that move all of the core but its model port into a module, and empty that.
HIDE_DATA_PATH = (
    "hierarchy -top thermohd",
    "proc",
    "select -set port t:thermohd__system__core__model*",
    "select -assert-count 1 @port",
    "submod -name data_path thermohd__system__core/c:* @port %d",
    "blackbox data_path thermohd__reset",
)
#: After synthesis the black boxes' ports become pins, as nextpnr cannot pack an unknown cell.
WRITE_NETLIST = "expose -evert t:data_path t:thermohd__reset; write_json netlist.json"


def link_cells(design, folder):
    """Synthesise and pack the design without its data path, and return the logic cells used."""
    tools = toolchain_of(BOARD)
    recipe = replace(tools.recipe, yosys_setup=(*HIDE_DATA_PATH, *tools.recipe.yosys_setup))
    flow = Flow(Plan.of(design, BOARD).with_clock(54), replace(tools, recipe=recipe))
    # A register that starts at 1 is stored inverted. The data path's LUTs would absorb that, but a
    # black box would need an inverter for each bit, so the registers start with no model.
    for name, text in flow.sources(MemoryImage.blank(design)).items():
        (folder / name).write_text(text)
    flow.tools.synthesize(folder, "thermohd", WRITE_NETLIST)
    return flow.route(folder, "--pack-only", "--pcf-allow-unconstrained").resources.luts


def main():
    typical = Design(GEOMETRY, FOLDING)
    wider = Design(GEOMETRY, replace(FOLDING, lanes=2 * FOLDING.lanes))
    with tempfile.TemporaryDirectory() as folder:
        total, wider_total = (link_cells(design, Path(folder)) for design in (typical, wider))
    read_back = wider_total - total
    metrics = [
        Metric("link and model port", total - read_back, at_most=999),
        Metric(f"read-back of {typical.row_bits}-bit rows", read_back),
        Metric("read-back, for each bit", round(read_back / typical.row_bits, 2)),
        Metric("both together", total),
    ]
    return int(check(f"Logic cells on {BOARD.name}", metrics))


if __name__ == "__main__":
    sys.exit(main())

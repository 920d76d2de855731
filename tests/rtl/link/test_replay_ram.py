"""The block RAM that the replay buffer becomes."""

import json

from amaranth import Signal
from amaranth.back import rtlil

from tests.cases import geometry
from thermohd.constraints import BOARDS
from thermohd.flow.toolchain import toolchain_of
from thermohd.rtl.lib import emit
from thermohd.rtl.link.replay import ReplayBuffer
from thermohd.rtl.spec.design import Design, Folding


def test_on_gowin_the_buffer_is_not_a_single_port_ram(tmp_path):
    design = Design(geometry(), Folding(input_lanes=4, steps=1, lanes=2))
    block = ReplayBuffer(design, "gowin")
    members = block.signature.flatten(block)
    ports = [value for _, _, value in members if isinstance(value, Signal)]
    text = rtlil.convert(block, name="top", platform="gowin", ports=ports)
    (tmp_path / "top.v").write_text(emit.verilog_of(text))
    toolchain_of(BOARDS["tangnano9k"]).synthesize(tmp_path, "top", "write_json netlist.json")
    cells = json.loads((tmp_path / "netlist.json").read_text())["modules"]["top"]["cells"]
    kinds = [cell["type"] for cell in cells.values()]
    assert [kind for kind in kinds if kind.startswith(("SP", "SDP", "DP"))] == ["SDPX9B"]

"""The synthesised netlist of a core, in a form that a Verilog simulator can run."""

import importlib.resources
import json
import tempfile
from pathlib import Path

from thermohd.constraints.families import FAMILIES
from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.core.core import Core
from thermohd.rtl.lib import emit
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.cocotb.runner import TOP

from .toolchain import toolchain_of

#: Yosys records a flattened module in a cell of this type, which has no logic.
_SCOPE_CELL = "$scopeinfo"


def netlist(plan: Plan, image: MemoryImage) -> str:
    """Synthesise the core for the plan's board, and return it as self-contained Verilog.

    The text includes Yosys' models of the family's cells. A netlist is refused if it needs a cell
    whose model is not known to be accurate.
    """
    board = plan.board
    family = FAMILIES[board.family]
    models = family.cell_models
    if models is None:
        supported = " or ".join(other.title for other in FAMILIES.values() if other.cell_models)
        raise ThermoHDError(
            f"Yosys has no true model of the {family.unmodelled_cells} of {board.name}, so a "
            f"simulation of its netlist would prove nothing: --netlist needs a board of the "
            f"{supported} family"
        )
    tools = toolchain_of(board)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / f"{TOP}.v").write_text(emit.verilog(Core(image), TOP, board.family))
        tools.synthesize(folder, TOP, "write_json net.json; write_verilog net.v")
        cells = json.loads((folder / "net.json").read_text())["modules"][TOP]["cells"].values()
        verilog = (folder / "net.v").read_text()
    used = {cell["type"] for cell in cells} - {_SCOPE_CELL}
    if unmodelled := sorted(kind for kind in used if not kind.startswith(models.accurate)):
        raise ThermoHDError(
            f"Yosys has no true model of {', '.join(unmodelled)}, which this netlist uses: "
            "verify without --netlist"
        )
    library = importlib.resources.files(tools.yosys.package) / models.file
    return models.preamble + library.read_text() + verilog

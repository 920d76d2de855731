"""From a plan to a bitstream."""

import json
import logging
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .golden.errors import ThermoHDError
from .rtl import emit
from .rtl.cost import Resources
from .rtl.image import Image
from .rtl.plan import Plan
from .rtl.pll import clocks
from .rtl.top import Top
from .toolchain import TOOLCHAINS

log = logging.getLogger(__name__)

#: Placement is random, and one seed in a few misses a clock that the others meet.
SEEDS = 8
#: A placement this far short of the clock shows that no seed will meet it.
_HOPELESS = 0.8
_REPORT = "nextpnr.json"


@dataclass(frozen=True)
class Routed:
    """nextpnr's figures for one placement."""

    resources: Resources
    fmax_mhz: float


def build(plan: Plan, image: Image, folder: Path) -> tuple[Path, Path, Routed]:
    """Build in scratch space, then move everything into `folder`.

    Returns the bitstream, nextpnr's report and its figures. A failure leaves only logs, in
    `folder`/failed, and touches nothing else there.
    """
    toolchain = TOOLCHAINS[plan.board.family]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".thermohd-") as name:
        scratch = Path(name)
        try:
            synthesize(plan, image, scratch)
            routed = _close_timing(plan, scratch)
            if not toolchain.packer.run(["routed.txt", toolchain.bitstream], scratch, "packer.log"):
                raise _failure(scratch / "packer.log")
        except ThermoHDError as error:
            (folder / "failed").mkdir(exist_ok=True)
            for path in scratch.glob("*.log"):
                shutil.copy(path, folder / "failed")
            stale = (folder / toolchain.bitstream).exists()
            note = f"; {toolchain.bitstream} is still that of an earlier build" * stale
            raise ThermoHDError(f"{error} (logs in {folder / 'failed'}{note})") from None
        (scratch / "routed.txt").unlink()
        for path in scratch.iterdir():
            path.replace(folder / path.name)
    return folder / toolchain.bitstream, folder / _REPORT, routed


def synthesize(plan: Plan, image: Image, folder: Path) -> None:
    """Write the top level's Verilog and pins to `folder`, and synthesise it to netlist.json."""
    log.info("Synthesising (the tools take a minute longer the first time that they run)")
    (folder / "thermohd.v").write_text(emit.verilog(Top(plan, image), "thermohd"))
    kind, pins = plan.board.pin_constraints()
    (folder / f"thermohd.{kind}").write_text(pins)
    if not TOOLCHAINS[plan.board.family].synthesize(folder, "thermohd", "write_json netlist.json"):
        raise _failure(folder / "yosys.log")


def route(plan: Plan, folder: Path, *options: str) -> Routed:
    """Place and route the netlist in `folder`."""
    toolchain, (kind, _) = TOOLCHAINS[plan.board.family], plan.board.pin_constraints()
    arguments = [*plan.board.device, "--json", "netlist.json", f"--{kind}", f"thermohd.{kind}"]
    arguments += ["--freq", str(plan.clock_mhz), "--timing-allow-fail", "--report", _REPORT]
    advice = ". If the design is too large, train with a lower --dim or use a larger board"
    if not toolchain.router.run([*arguments, *options], folder, "nextpnr.log"):
        raise _failure(folder / "nextpnr.log", advice)
    report = json.loads((folder / _REPORT).read_text())
    used = Resources(*(report["utilization"][cell]["used"] for cell in toolchain.cells))
    return Routed(used, min((clock["achieved"] for clock in report["fmax"].values()), default=0))


def _close_timing(plan: Plan, folder: Path) -> Routed:
    best = 0.0
    for seed in range(1, SEEDS + 1):
        log.info("Placing and routing for %d MHz, seed %d", plan.clock_mhz, seed)
        output = TOOLCHAINS[plan.board.family].routed
        routed = route(plan, folder, "--seed", str(seed), output, "routed.txt")
        if routed.fmax_mhz >= plan.clock_mhz:
            return routed
        best = max(best, routed.fmax_mhz)
        if best < _HOPELESS * plan.clock_mhz:
            break
    choices = clocks(plan.board)
    slower = max((mhz for mhz in choices if mhz <= 0.97 * best), default=choices[0])
    raise ThermoHDError(
        f"timing did not close at {plan.clock_mhz} MHz: the best placement reached {best:.1f} MHz. "
        f"Build with --clock-mhz {slower}"
    )


def _failure(log_file: Path, advice: str = "") -> ThermoHDError:
    lines = log_file.read_text(errors="replace").splitlines()
    reason = next((line for line in lines if "ERROR" in line), "".join(lines[-1:]))
    return ThermoHDError(f"{log_file.stem} failed: {reason}{advice}")

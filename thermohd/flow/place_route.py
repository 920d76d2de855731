"""From a plan to a bitstream."""

import json
import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from thermohd.constraints import FORMATS
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.lib import emit
from thermohd.rtl.planner.cost import Resources
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.top.board import Top, is_pulled_up, pins_of
from thermohd.rtl.vendor.pll import clocks
from thermohd.sim.cache import cached

from .toolchain import Toolchain, failure

log = logging.getLogger(__name__)

#: Placement is random, and one seed in a few misses a clock that the others meet.
SEEDS = 12
#: A placement this far short of the clock shows that no seed will meet it.
_HOPELESS = 0.8
REPORT = "nextpnr.json"
_ROUTED = "routed.txt"
_STANDSTILLS = 3
#: The router's line for each 1,000 attempts ends with the arcs left and the seconds so far.
_PROGRESS = re.compile(r"(?m)^Info: +\d+000 \|.*\| +(\d+)\| +[\d.]+ +([\d.]+)\|$")


class _CongestionError(ThermoHDError):
    """A placement that the router would never finish."""


def congested(router_log: str) -> bool:
    """Whether the last 5,000 attempts routed under 250 more arcs, and were five times as slow."""
    lines = [(int(left), float(seconds)) for left, seconds in _PROGRESS.findall(router_log)]
    if len(lines) < 30:
        return False
    (before, then), (left, now) = lines[-6], lines[-1]
    return before - left < 250 < left and (now - then) / 5 > 5 * now / len(lines)


def require_registered_multipliers(netlist: Path) -> None:
    """Refuse an iCE40 netlist unless each DSP block holds the registers on both sides of it.

    nextpnr times every DSP block as if it did, so it would miss a multiplication of up to 9 ns.
    """
    for cell in json.loads(netlist.read_text())["modules"]["thermohd"]["cells"].values():
        # For the lower half of the product, an output select of 1 is the output register.
        settings = ("A_REG", "B_REG", "BOTOUTPUT_SELECT")
        if cell["type"] == "SB_MAC16" and any(int(cell["parameters"][s], 2) != 1 for s in settings):
            raise ThermoHDError(
                "Yosys left a multiplier's register outside its DSP block, where nextpnr cannot "
                "check its timing: use --tools builtin, or train with --basis hadamard"
            )


@dataclass(frozen=True)
class Routed:
    """nextpnr's figures for one placement. It `holds` if no path is too short."""

    resources: Resources
    fmax_mhz: float
    holds: bool


@dataclass(frozen=True)
class Flow:
    """The steps, each in a folder that has the files of the steps before."""

    plan: Plan
    tools: Toolchain

    @property
    def files(self) -> list[str]:
        """The names of the files that a finished build leaves."""
        logs = ["yosys.log", "nextpnr.log", "packer.log"]
        return ["thermohd.v", self._pins, "netlist.json", REPORT, *logs, self.tools.bitstream]

    def sources(self, image: MemoryImage) -> dict[str, str]:
        board, pins = self.plan.board, pins_of(self.plan)
        design = Top(self.plan, image.built_in)
        return {
            "thermohd.v": emit.verilog(design, "thermohd", board.family),
            self._pins: board.pin_constraints(pins, [*filter(is_pulled_up, pins)]),
        }

    def built(self, image: MemoryImage, logs: Path) -> Path:
        """The cache's folder for this design and these tools, filled if need be.

        A failure leaves its logs in `logs`, and nothing in the cache.
        """
        sources, tools, ran = self.sources(image), self.tools, False

        def fill(folder: Path) -> None:
            nonlocal ran
            ran = True
            try:
                self._place(sources, folder)
                if not tools.packer.run(self._filled(tools.packing), folder, "packer.log"):
                    raise failure(folder / "packer.log")
            except ThermoHDError as error:
                for path in folder.glob("*.log"):
                    with replacing(logs / path.name) as scratch:
                        shutil.copyfile(path, scratch)
                raise ThermoHDError(f"{error} (logs in {logs})") from None
            (folder / _ROUTED).unlink()

        recipe = [sources, tools, tools.script("", ""), tools.versions(), self._arguments(())]
        entry = cached("builds", recipe, fill)
        if not ran:
            log.info("This design was built before, with the same tools: taking it from the cache")
        return entry

    def synthesize(self, sources: dict[str, str], folder: Path, *, roomy: bool = False) -> None:
        log.info("Synthesising (the tools take a minute longer the first time that they run)")
        for name, text in sources.items():
            (folder / name).write_text(text)
        self.tools.synthesize(folder, "thermohd", "write_json netlist.json", roomy=roomy)
        if self.plan.board.family == "ice40" and self.plan.resources.dsps:
            require_registered_multipliers(folder / "netlist.json")

    def route(self, folder: Path, *options: str) -> Routed:
        advice = ". If the design is too large, train with a lower --dim or use a larger board"
        path = folder / "nextpnr.log"

        def watch() -> None:
            if congested(path.read_text(errors="replace")):
                raise _CongestionError(f"routing came to a standstill{advice}")

        if not self.tools.router.run(self._arguments(options), folder, path.name, watch):
            raise failure(path, advice)
        return self.routed(folder)

    def routed(self, folder: Path) -> Routed:
        report = json.loads((folder / REPORT).read_text())
        used = {cell: figures["used"] for cell, figures in report["utilization"].items()}
        luts, rams, dsps = (used.get(cell, 0) for cell in self.tools.cells)
        # Gowin's adder cells take the place of LUTs, and after routing are counted apart.
        luts += used.get("ALU", 0)
        fmax = min((clock["achieved"] for clock in report["fmax"].values()), default=0)
        # The report leaves hold times out, and --timing-allow-fail makes them warnings.
        holds = "time violation" not in (folder / "nextpnr.log").read_text(errors="replace")
        return Routed(Resources(luts, rams, dsps), fmax, holds)

    @property
    def _pins(self) -> str:
        return f"thermohd.{FORMATS[self.plan.board.family]}"

    def _filled(self, arguments: tuple[str, ...]) -> list[str]:
        files = {"pins": self._pins, "routed": _ROUTED, "bitstream": self.tools.bitstream}
        return [argument.format_map(files) for argument in arguments]

    def _arguments(self, options: tuple[str, ...]) -> list[str]:
        design = [
            *self.plan.board.device,
            "--json",
            "netlist.json",
            *self._filled(self.tools.routing),
        ]
        timing = ["--freq", str(self.plan.clock_mhz), "--timing-allow-fail", "--report", REPORT]
        return [*design, *timing, *self.tools.placing, *options]

    def _place(self, sources: dict[str, str], folder: Path) -> None:
        self.synthesize(sources, folder)
        try:
            self._close_timing(folder)
        except ThermoHDError as error:
            if "legal placement" not in str(error) or not self.tools.roomier:
                raise
            log.info("That netlist cannot be placed, so its resets are shared more widely")
            self.synthesize(sources, folder, roomy=True)
            self._close_timing(folder)

    def _close_timing(self, folder: Path) -> None:
        best, mhz, standstills = 0.0, self.plan.clock_mhz, 0
        for seed in range(1, SEEDS + 1):
            log.info("Placing and routing for %d MHz, seed %d", mhz, seed)
            try:
                routed = self.route(folder, "--seed", str(seed), self.tools.writing, _ROUTED)
            except _CongestionError:
                if (standstills := standstills + 1) == _STANDSTILLS:
                    raise
                continue
            if routed.fmax_mhz >= mhz and routed.holds:
                return
            best = max(best, routed.fmax_mhz)
            if best < _HOPELESS * mhz:
                break
        if best >= mhz:
            raise ThermoHDError(
                "every placement that met the clock broke a hold time. Build with another "
                "--clock-mhz, which places the design afresh"
            )
        choices = clocks(self.plan.board)
        slower = max((choice for choice in choices if choice <= 0.97 * best), default=choices[0])
        raise ThermoHDError(
            f"timing did not close at {mhz} MHz: the best placement reached {best:.1f} MHz. "
            f"Build with --clock-mhz {slower}"
        )

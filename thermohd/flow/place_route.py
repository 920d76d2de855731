"""Building a bitstream from a plan: synthesis, then place and route until timing closes."""

import json
import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from thermohd.constraints.families import FAMILIES
from thermohd.constraints.families.base import Recipe
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.lib import emit
from thermohd.rtl.planner.cost import Resources
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.top.board import Top, is_pulled_up, pins_of
from thermohd.rtl.vendor.pll import clocks
from thermohd.sim.cache import cached

from .toolchain import Toolchain, error_from_log

log = logging.getLogger(__name__)

#: The most placements to try. Placement is random, and some seeds miss a clock that others meet.
SEEDS = 12
#: The file in which nextpnr reports utilisation and timing.
REPORT = "nextpnr.json"
_ROUTED = "routed.txt"
#: If the best placement reaches less than this fraction of the clock, no other seed will meet it.
_GIVE_UP_BELOW = 0.8
#: A build fails once this many placements have been too congested to route.
_MOST_CONGESTED = 3
#: The router prints a line for each 1,000 attempts. It ends with the arcs (connections) that are
#: left to route, the seconds for those attempts, and the seconds so far.
_ROUTER_PROGRESS = re.compile(r"(?m)^Info: +\d+000 \|.*\| +(\d+)\| +[\d.]+ +([\d.]+)\|$")


class _PlacementError(ThermoHDError):
    """The placer found no legal place for some cell."""


class _CongestionError(ThermoHDError):
    """The router would never finish this placement."""


def is_congested(router_log: str) -> bool:
    """Return whether the router has come to a standstill, judging by its log so far.

    It has if its last 5,000 attempts routed fewer than 250 arcs, left more than that to route, and
    were five times as slow as the average attempt. It also has if its last 200,000 attempts never
    left fewer arcs than an earlier one did, as happens when two arcs keep displacing each other.
    """
    progress = [(int(arcs), float(time)) for arcs, time in _ROUTER_PROGRESS.findall(router_log)]
    if len(progress) < 30:
        return False
    arcs = [left for left, _ in progress]
    if arcs.index(min(arcs)) < len(arcs) - 200:
        return True
    arcs_before, seconds_before = progress[-6]
    arcs_left, seconds = progress[-1]
    recent_seconds_per_line = (seconds - seconds_before) / 5
    is_slow = recent_seconds_per_line > 5 * seconds / len(progress)
    return is_slow and arcs_before - arcs_left < 250 < arcs_left


def require_registered_multipliers(netlist: Path, recipe: Recipe) -> None:
    """Refuse a netlist with a DSP block that lacks the registers in `recipe.dsp_registers`.

    nextpnr times such a block as if it had them, so it would report too high a clock.
    """
    for cell in json.loads(netlist.read_text())["modules"]["thermohd"]["cells"].values():
        required = recipe.dsp_registers.get(cell["type"], {})
        if any(int(cell["parameters"][name], 2) != value for name, value in required.items()):
            raise ThermoHDError(
                "Yosys left a multiplier's register outside its DSP block, where nextpnr cannot "
                "check its timing: use --tools builtin, or train with --basis hadamard"
            )


@dataclass(frozen=True)
class Routed:
    """nextpnr's results for one placement: its size, top clock, and whether hold times are met."""

    resources: Resources
    fmax_mhz: float
    meets_hold_times: bool


@dataclass(frozen=True)
class Flow:
    """The steps that build `plan` with `tools`.

    `built` runs them all. Each single step takes a folder with the files of the steps before it.
    """

    plan: Plan
    tools: Toolchain

    @property
    def files(self) -> list[str]:
        """The names of the files that a finished build leaves."""
        logs = ["yosys.log", "nextpnr.log", "packer.log"]
        return ["thermohd.v", self._pin_file, "netlist.json", REPORT, *logs, self.tools.bitstream]

    def sources(self, image: MemoryImage) -> dict[str, str]:
        """Return the text of the Verilog and of the pin constraints, under their file names."""
        board = self.plan.board
        pins = pins_of(self.plan)
        top = Top(self.plan, image.built_in)
        return {
            "thermohd.v": emit.verilog(top, "thermohd", board.family),
            self._pin_file: board.pin_constraints(pins, [*filter(is_pulled_up, pins)]),
        }

    def built(self, image: MemoryImage, logs: Path) -> Path:
        """Return the cache's folder with the finished build, running the tools if it is not there.

        A failure leaves its logs in the folder `logs`, and nothing in the cache.
        """
        sources = self.sources(image)
        tools = self.tools
        was_cached = True

        def run_tools(folder: Path) -> None:
            nonlocal was_cached
            was_cached = False
            try:
                self._synthesize_and_route(sources, folder)
                self._pack(folder)
            except ThermoHDError as error:
                for path in folder.glob("*.log"):
                    with replacing(logs / path.name) as scratch:
                        shutil.copyfile(path, scratch)
                raise ThermoHDError(f"{error} (logs in {logs})") from None
            (folder / _ROUTED).unlink()

        key = [sources, tools, tools.script("", ""), tools.versions(), self._nextpnr_arguments()]
        entry = cached("builds", key, run_tools)
        if was_cached:
            log.info("This design was built before, with the same tools: taking it from the cache")
        return entry

    def synthesize(
        self, sources: dict[str, str], folder: Path, *, ease_placement: bool = False
    ) -> None:
        """Write `sources` into `folder`, and synthesise them into netlist.json."""
        log.info("Synthesising (the tools take a minute longer the first time that they run)")
        for name, text in sources.items():
            (folder / name).write_text(text)
        self.tools.synthesize(
            folder, "thermohd", "write_json netlist.json", ease_placement=ease_placement
        )
        if self.tools.recipe.dsp_registers and self.plan.resources.dsps:
            require_registered_multipliers(folder / "netlist.json", self.tools.recipe)

    def route(self, folder: Path, *options: str) -> Routed:
        """Run nextpnr once, with the extra `options`, and return its results."""
        advice = ". If the design is too large, train with a lower --dim or use a larger board"
        log_file = folder / "nextpnr.log"

        def stop_if_congested() -> None:
            if is_congested(log_file.read_text(errors="replace")):
                raise _CongestionError(f"routing came to a standstill{advice}")

        arguments = [*self._nextpnr_arguments(), *options]
        if not self.tools.router.run(arguments, folder, log_file.name, stop_if_congested):
            error = error_from_log(log_file, advice)
            raise _PlacementError(str(error)) if "legal placement" in str(error) else error
        return self.routed(folder)

    def routed(self, folder: Path) -> Routed:
        """Read the results of nextpnr's last run in `folder`."""
        recipe = self.tools.recipe
        report = json.loads((folder / REPORT).read_text())
        used = {cell: figures["used"] for cell, figures in report["utilization"].items()}
        resources = Resources(
            luts=sum(used.get(cell, 0) for cell in recipe.lut_cells),
            block_rams=used.get(recipe.block_ram_cell, 0),
            dsps=used.get(recipe.dsp_cell, 0),
        )
        fmax_mhz = min((clock["achieved"] for clock in report["fmax"].values()), default=0)
        # The report leaves hold times out, and --timing-allow-fail makes a violation a warning.
        router_log = (folder / "nextpnr.log").read_text(errors="replace")
        return Routed(resources, fmax_mhz, meets_hold_times="time violation" not in router_log)

    @property
    def _pin_file(self) -> str:
        return FAMILIES[self.plan.board.family].pin_format.file_name

    def _expand(self, templates: tuple[str, ...]) -> list[str]:
        """Fill the file names and the part's fields into a recipe's arguments."""
        files = {"pins": self._pin_file, "routed": _ROUTED, "bitstream": self.tools.bitstream}
        return [template.format_map(self.tools.part_fields | files) for template in templates]

    def _nextpnr_arguments(self) -> list[str]:
        recipe = self.tools.recipe
        inputs = ["--json", "netlist.json", *self._expand(recipe.router_arguments)]
        timing = ["--freq", str(self.plan.clock_mhz), "--timing-allow-fail", "--report", REPORT]
        return [*self.plan.board.device, *inputs, *timing, *recipe.placer_options]

    def _synthesize_and_route(self, sources: dict[str, str], folder: Path) -> None:
        """Synthesise, place and route until timing closes.

        If the netlist cannot be placed, this tries a denser netlist, and then another placer.
        """
        recipe = self.tools.recipe
        fallback = recipe.fallback_placer
        self.synthesize(sources, folder)
        try:
            return self._close_timing(folder)
        except _PlacementError:
            if not recipe.ease_placement:
                raise
        log.info("The netlist cannot be placed: synthesising one that packs more densely")
        self.synthesize(sources, folder, ease_placement=True)
        try:
            return self._close_timing(folder)
        except _PlacementError:
            if not (fallback and self.tools.router.supports(fallback)):
                raise
        log.info("That netlist cannot be placed either: trying another placer")
        return self._close_timing(folder, *fallback)

    def _close_timing(self, folder: Path, *placer: str) -> None:
        """Try seeds until a placement meets setup and hold times, or fail with advice.

        `placer` has any options that select another placer than the usual one.
        """
        mhz = self.plan.clock_mhz
        best_mhz = 0.0
        congested = 0
        for seed in range(1, SEEDS + 1):
            log.info("Placing and routing for %d MHz, seed %d", mhz, seed)
            options = (*placer, "--seed", str(seed), self.tools.recipe.routed_option, _ROUTED)
            try:
                routed = self.route(folder, *options)
            except _CongestionError:
                congested += 1
                if congested == _MOST_CONGESTED:
                    raise
                continue
            if routed.fmax_mhz >= mhz and routed.meets_hold_times:
                return
            best_mhz = max(best_mhz, routed.fmax_mhz)
            if best_mhz < _GIVE_UP_BELOW * mhz:
                break
        if best_mhz >= mhz:
            raise ThermoHDError(
                "every placement that met the clock broke a hold time. Build with another "
                "--clock-mhz, which places the design afresh"
            )
        choices = clocks(self.plan.board)
        within_reach = [choice for choice in choices if choice <= 0.97 * best_mhz]
        raise ThermoHDError(
            f"timing did not close at {mhz} MHz: the best placement reached {best_mhz:.1f} MHz. "
            f"Build with --clock-mhz {max(within_reach, default=choices[0])}"
        )

    def _pack(self, folder: Path) -> None:
        arguments = self._expand(self.tools.recipe.packer_arguments)
        if not self.tools.packer.run(arguments, folder, "packer.log"):
            raise error_from_log(folder / "packer.log")

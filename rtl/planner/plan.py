"""The planner: the fastest folding of a geometry that fits a board."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from thermohd.constraints import BOARDS, Board
from thermohd.constraints.families import FAMILIES
from thermohd.golden.errors import ThermoHDError, require_choice
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.golden.model.model import COUNTER_BITS, Geometry
from thermohd.golden.search.sizes import RuledOut
from thermohd.rtl.core.core import cycles_per_sample, latency_cycles
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.encoders import circuit_of, widths_of
from thermohd.rtl.spec.design import Design, Extras, Folding
from thermohd.rtl.spec.memory_image import tables
from thermohd.rtl.spec.protocol import Command, request
from thermohd.rtl.vendor import pll
from thermohd.rtl.vendor.ram import SPRAM_BITS, SPRAM_DEPTH

from . import cost

#: The narrowest design is nearly the smallest; this far over a board, none like it fits.
_OVERFULL = 1.2
_SAMPLES_A_LESSON = 3
_LEAST_DIVISOR = 8
_BAUD_TOLERANCE = 0.021
_LEAST_ADVISED_DIM = 64


@dataclass(frozen=True)
class Plan:
    """A design on a board, with the cost model's figures for it.

    `spare` says how many of the design's class slots the model leaves empty.
    """

    design: Design
    board: Board
    resources: cost.Resources
    clock_mhz: int
    spare: int = 0

    @classmethod
    def of(cls, design: Design, board: Board) -> Plan:
        resources = cost.resources(design, board)
        return cls(design, board, resources, cost.clock_mhz(design, resources, board))

    @property
    def cycles_per_sample(self) -> int:
        return cycles_per_sample(self.design)

    @property
    def latency_cycles(self) -> int:
        return latency_cycles(self.design)

    @property
    def input_bits(self) -> int:
        return INPUT_BITS * self.design.folding.input_lanes

    @property
    def samples_per_second(self) -> float:
        return self.clock_mhz * 1e6 / self.cycles_per_sample

    @property
    def pace(self) -> int:
        """Cycles a sample, as the planner counts them: a learner should keep up as well."""
        lesson = self.design.extras.learn * lesson_cycles(self.design) // _SAMPLES_A_LESSON
        return max(self.cycles_per_sample, lesson)

    @property
    def merit(self) -> float:
        return self.clock_mhz * 1e6 / self.pace

    @property
    def link_samples_per_second(self) -> float:
        """An upper bound: requests back to back, with no byte escaped."""
        sample = self.design.input_beats * self.design.folding.input_lanes
        line = len(request(Command.CLASSIFY)) + sample + self.line_bytes(self.answer_cycles)
        return self.board.baud / 10 / line

    @property
    def answer_cycles(self) -> int:
        """The most from the end of a sample's frame to its result."""
        return self.latency_cycles - self.design.input_beats + 32

    def line_bytes(self, cycles: int) -> int:
        """Those that the host's line carries in that time."""
        return math.ceil(cycles / (10 * self.divisor(self.board.baud)))

    def divisor(self, baud: int) -> int:
        """Cycles in a serial bit."""
        exact = self.clock_mhz * 1e6 / baud
        if exact < _LEAST_DIVISOR or abs(round(exact) / exact - 1) > _BAUD_TOLERANCE:
            raise ThermoHDError(
                f"a clock of {self.clock_mhz} MHz cannot make {baud:,} baud: choose another "
                "--clock-mhz, or another rate in a board file"
            )
        return round(exact)

    @property
    def demands(self) -> dict[str, tuple[int, int]]:
        """What the design needs of each resource, and what the board can give."""
        used, board, family = self.resources, self.board, FAMILIES[self.board.family]
        words = [table.rows for table in tables(self.design).values() if table.spram]
        return {
            "SPRAM words": (max(words, default=0), SPRAM_DEPTH),
            "LUTs": (used.luts, int(min(board.luts * family.usable, family.most_luts))),
            "block RAMs": (used.block_rams, board.block_rams),
            "DSPs": (used.dsps, board.dsps),
        }

    @property
    def load(self) -> float:
        """The share taken of the scarcest resource."""
        return max(needed / (there or 0.5) for needed, there in self.demands.values())

    @property
    def fits(self) -> bool:
        return self.load <= 1

    @property
    def shortfall(self) -> str:
        """Why the design does not fit, and what to change."""
        return str(TooLarge(self))

    def require_fit(self) -> Plan:
        if not self.fits:
            raise TooLarge(self)
        return self

    def at(self, clock_mhz: int) -> Plan:
        """The same design on another clock."""
        choices = pll.clocks(self.board)
        if self.resources.dsps and not (family := FAMILIES[self.board.family]).times_dsps:
            choices = [mhz for mhz in choices if mhz <= family.dsp_mhz]
        require_choice(
            f"the clock of this design on {self.board.name}, in MHz,", clock_mhz, choices
        )
        return replace(self, clock_mhz=clock_mhz)


class TooLarge(RuledOut):
    """A plan does not fit its board. Each remedy in the message has been planned, and fits.

    A search meets many of these and shows few, so the message is made only when it is read.
    """

    def __init__(self, missed: Plan) -> None:
        super().__init__(missed)
        self._missed = missed

    @property
    def load(self) -> float:
        return self._missed.load

    def __str__(self) -> str:
        return self._message([*self._remedies(), *self._fewer_dimensions()])

    def at_this_dim(self) -> str:
        return self._message(list(self._remedies()))

    def _message(self, remedies: list[str]) -> str:
        missed, geometry = self._missed, self._missed.design.geometry
        lacking = [f"{n:,} {name} of {t:,}" for name, (n, t) in missed.demands.items() if n > t]
        advice = (
            f"It would fit {', or '.join(remedies)}"
            if remedies
            else "No single change makes it fit: it needs fewer features, classes or dimensions"
        )
        return (
            f"the model ({geometry.encoder.features:,} features, {geometry.classes} classes, dim "
            f"{geometry.encoder.dim:,}) is too large for {missed.board.name}: it needs at least "
            f"{' and '.join(lacking)}. {advice}"
        )

    def _remedies(self) -> Iterator[str]:
        missed = self._missed
        geometry, extras, board = missed.design.geometry, missed.design.extras, missed.board
        sensor = extras.sensor
        on_spi = replace(extras, sensor=sensor and replace(sensor, bus="spi"))
        no_spares = replace(geometry, classes=geometry.classes - missed.spare)
        changes = {
            "with the sensor on spi": (geometry, on_spi),
            "with a host to send its samples": (geometry, replace(extras, sensor=None)),
            "without the learner": (geometry, replace(extras, learn=False)),
            "without spare class slots": (no_spares, extras),
            "if trained with --bits 1": (replace(geometry, bits=1), extras),
        }
        for remedy, (new_geometry, new_extras) in changes.items():
            changed = (new_geometry, new_extras) != (geometry, extras)
            if changed and plan(new_geometry, board, new_extras).fits:
                yield remedy
        for other in sorted(BOARDS.values(), key=lambda other: other.luts):
            if other != board and plan(geometry, other, extras).fits:
                yield f"on {other.name}"
                break

    def _fewer_dimensions(self) -> Iterator[str]:
        """The largest power of two that fits, if any does."""
        design = self._missed.design
        encoder = design.geometry.encoder
        if encoder.trained_elsewhere:
            return
        dim = 1 << (encoder.dim - 1).bit_length()
        while (dim := dim // 2) >= _LEAST_ADVISED_DIM:
            with suppress(ThermoHDError):  # The encoder does not allow so few.
                smaller = replace(design.geometry, encoder=encoder.resized(dim))
                if plan(smaller, self._missed.board, design.extras).fits:
                    yield f"if trained with --dim {dim}"
                    return


@lru_cache(maxsize=256)
def plan(geometry: Geometry, board: Board, extras: Extras | None = None) -> Plan:
    """The fastest plan that fits, and of those the smallest. If none fits, the nearest miss.

    The classes go into SPRAM, and so into the flash, only if nothing else fits.
    """
    extras = extras or Extras()
    found = [_fastest(geometry, board, extras, "replay" if board.spram else None)]
    if board.spram and board.flash_pins and (extras.learn or not found[0].fits):
        found.append(_fastest(geometry, board, extras, "counters" if extras.learn else "classes"))
    return min(found, key=lambda p: -p.merit if p.fits else p.load)


def _fastest(geometry: Geometry, board: Board, extras: Extras, spram: str | None) -> Plan:
    widths = widths_of(geometry.encoder, board.input_bits // INPUT_BITS)
    top_clock = FAMILIES[board.family].clocks[0][1] * 1e6
    plans: list[Plan] = []
    best, exhausted = 0.0, set()
    for input_lanes, steps in sorted(widths, key=lambda width: (-width[0], width[1])):
        if input_lanes in exhausted:
            continue
        designs = [
            _placed(Design(geometry, folding, extras), board)
            for folding in _foldings(geometry, board, input_lanes, steps, spram)
        ]
        found = [Plan.of(d, board) for d in designs if top_clock / cycles_per_sample(d) >= best]
        plans += found
        rate = max((p.merit for p in found if p.fits), default=0)
        best, intake = max(best, rate), circuit_of(designs[0]).intake_cycles
        # More steps only add logic, and cannot help once the input is what the core waits for.
        waiting = any(p.fits and p.pace == intake for p in found)
        luts, usable = Plan.of(designs[0], board).demands["LUTs"]
        if waiting or top_clock / intake < best or luts > _OVERFULL * usable:
            exhausted.add(input_lanes)
    if fitting := [p for p in plans if p.fits]:
        return min(fitting, key=lambda p: (-p.merit, p.resources.luts, p.load))
    return min(plans, key=lambda p: p.load)


def _foldings(
    geometry: Geometry, board: Board, input_lanes: int, steps: int, spram: str | None
) -> Iterator[Folding]:
    """The narrowest first."""
    wide = steps * geometry.encoder.points
    most = SPRAM_BITS // COUNTER_BITS if spram == "counters" else wide
    divisors = [lanes for lanes in range(1, most + 1) if wide % lanes == 0]
    for lanes, banks in product(divisors, FAMILIES[board.family].bank_styles):
        yield Folding(
            input_lanes=input_lanes, steps=steps, lanes=lanes, bank_style=banks, spram=spram
        )


def _placed(design: Design, board: Board) -> Design:
    slow = cost.slow_classes(design, board)
    return replace(design, folding=replace(design.folding, register_classes=slow))

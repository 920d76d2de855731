"""The planner, which finds the fastest folding of a model's geometry that fits a board."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import TYPE_CHECKING

from thermohd.constraints import Board
from thermohd.constraints.families import FAMILIES
from thermohd.golden.errors import require_choice
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.golden.model.model import COUNTER_BITS, Geometry
from thermohd.rtl.core.core import cycles_per_sample, latency_cycles, memory_stalls
from thermohd.rtl.core.memory import AssociativeMemory
from thermohd.rtl.encoders import circuit_of, widths_of
from thermohd.rtl.link import link_of
from thermohd.rtl.spec.design import Design, Extras, Folding
from thermohd.rtl.spec.memory_image import tables
from thermohd.rtl.spec.protocol import Command, request
from thermohd.rtl.vendor import pll
from thermohd.rtl.vendor.ram import SPRAM_BITS, SPRAM_DEPTH

from . import cost
from .grouping import GroupSearch

if TYPE_CHECKING:
    from .advice import TooLarge

#: The design with the fewest lanes is nearly the smallest of its encoder width. If it needs this
#: many times a board's LUTs, no design of that width or a greater one fits.
_HOPELESS_LUT_RATIO = 1.2
#: The most distances that are read out in a cycle.
_MAX_READOUT = 16
#: Dividing the classes into groups nearly doubles the latency, so it has to give this much speed.
_MIN_GROUPING_SPEEDUP = 1.05
#: The latency is what limits a stand-alone design, so there it has to give this much.
_MIN_STANDALONE_GROUPING_SPEEDUP = 2
#: Groups save accumulators. That is no help while those take less than this share of a board.
_MIN_ACCUMULATOR_SHARE = 0.08
#: An upper bound on the cycles that the link controller adds between a request and its reply.
_CONTROLLER_CYCLES = 32


@dataclass(frozen=True)
class Plan:
    """A design on a board, with the cost model's figures for it.

    Attributes
    ----------
    design : Design
        The geometry, the folding and the optional parts.
    board : Board
        The board that the figures are for. The design may or may not fit it.
    resources : Resources
        The estimated LUTs, block RAMs and DSPs.
    clock_mhz : int
        The clock of the whole design.
    spare : int
        How many of the design's class slots the model leaves empty.
    """

    design: Design
    board: Board
    resources: cost.Resources
    clock_mhz: int
    spare: int = 0

    @classmethod
    def of(cls, design: Design, board: Board) -> Plan:
        """Return the plan of a given design, with the cost model's resources and clock."""
        resources = cost.resources(design, board)
        return cls(design, board, resources, cost.clock_mhz(design, resources, board))

    @property
    def cycles_per_sample(self) -> int:
        """The cycles between the core's results when samples come back to back."""
        return cycles_per_sample(self.design)

    @property
    def latency_cycles(self) -> int:
        """The cycles from a sample's first input beat to its result."""
        return latency_cycles(self.design)

    @property
    def input_bits(self) -> int:
        """The width of a beat on the core's input stream."""
        return INPUT_BITS * self.design.folding.input_lanes

    @property
    def samples_per_second(self) -> float:
        """The core's throughput, with no limit from the host link or the sensor."""
        return self.clock_mhz * 1e6 / self.cycles_per_sample

    @property
    def sustained_cycles(self) -> int:
        """The cycles for each sample at which the learner, if there is one, also keeps up."""
        return max(self.cycles_per_sample, cost.learner_cycles(self.design))

    @property
    def sustained_rate(self) -> float:
        """The samples a second at `sustained_cycles`. The planner maximises this."""
        return self.clock_mhz * 1e6 / self.sustained_cycles

    @property
    def link_samples_per_second(self) -> float:
        """The throughput over the host link, if requests come back to back with no byte escaped."""
        payload = self.design.input_beats * self.design.folding.input_lanes
        padding = self.link_bytes(self.reply_cycles)
        request_bytes = len(request(Command.CLASSIFY)) + payload + padding
        return link_of(self.design).bytes_per_second(self.board) / request_bytes

    @property
    def reply_cycles(self) -> int:
        """The most cycles from the end of a sample's packet to its result."""
        return self.latency_cycles - self.design.input_beats + _CONTROLLER_CYCLES

    def link_bytes(self, cycles: int) -> int:
        """Return how many bytes the host link carries in `cycles` clock cycles, rounded up."""
        return math.ceil(cycles / link_of(self.design).cycles_per_byte(self.board, self.clock_mhz))

    @property
    def demands(self) -> dict[str, tuple[int, int]]:
        """For each resource, how much the design needs and how much of the board's is usable."""
        used, board = self.resources, self.board
        spram_words = [table.rows for table in tables(self.design).values() if table.spram]
        demands = {
            "SPRAM words": (max(spram_words, default=0), SPRAM_DEPTH),
            "LUTs": (used.luts, cost.usable_luts(board)),
            "block RAMs": (used.block_rams, board.block_rams),
            "DSPs": (used.dsps, board.dsps),
        }
        family = FAMILIES[board.family]
        if family.most_tree_luts < board.luts:
            trees = circuit_of(self.design).logic(family).get("tree", 0)
            demands["LUTs in adder trees"] = round(trees), int(family.most_tree_luts)
        return demands

    @cached_property
    def load(self) -> float:
        """The share that the design takes of the board's scarcest resource."""
        return max(cost.share(needed, usable) for needed, usable in self.demands.values())

    @property
    def fits(self) -> bool:
        """Whether the board has enough of every resource."""
        return self.load <= 1

    @property
    def shortfall(self) -> str:
        """A message that says why the design does not fit, and what to change."""
        return str(self._too_large())

    def require_fit(self) -> Plan:
        """Return this plan if it fits, and raise `TooLarge` if it does not."""
        if not self.fits:
            raise self._too_large()
        return self

    def with_clock(self, clock_mhz: int) -> Plan:
        """Return this plan with another clock, which must be one that the board's PLL can make."""
        family, choices = FAMILIES[self.board.family], pll.clocks(self.board)
        if self.resources.dsps and not family.times_dsps:
            choices = [mhz for mhz in choices if mhz <= family.dsp_mhz]
        require_choice(
            f"the clock of this design on {self.board.name}, in MHz,", clock_mhz, choices
        )
        return replace(self, clock_mhz=clock_mhz)

    def _too_large(self) -> TooLarge:
        # The advice plans each of its remedies, so its module imports this one.
        from .advice import TooLarge

        return TooLarge(self)


@lru_cache(maxsize=256)
def plan(geometry: Geometry, board: Board, extras: Extras | None = None) -> Plan:
    """Return the fastest plan that fits, and among equals the smallest; or else the nearest miss.

    The class memory goes into SPRAM only if nothing else fits, since it must then be loaded from
    the flash at power-on. A learner's counters go there whenever that is faster. The classes
    are divided into groups only if that is clearly faster, or if nothing else fits.
    """
    extras = extras or Extras()
    plans = [_fastest(geometry, board, extras, "replay" if board.spram else None)]
    if board.spram and board.flash_pins and (extras.learn or not plans[0].fits):
        plans.append(_fastest(geometry, board, extras, "counters" if extras.learn else "classes"))
    return _best(plans)


def _best(plans: list[Plan]) -> Plan:
    """Return the fastest of the plans that fit and then the smallest, or else the nearest miss."""
    if fitting := [p for p in plans if p.fits]:
        return min(fitting, key=lambda p: (-p.sustained_rate, p.resources.luts, p.load))
    return min(plans, key=lambda p: p.load)


def _fastest(geometry: Geometry, board: Board, extras: Extras, spram: str | None) -> Plan:
    """Return the best plan in which the SPRAM holds `spram`."""
    whole = _fastest_ungrouped(geometry, board, extras, spram)
    if not _groups_may_help(whole):
        return whole
    speedup = _MIN_STANDALONE_GROUPING_SPEEDUP if extras.sensor else _MIN_GROUPING_SPEEDUP
    min_rate = speedup * whole.sustained_rate if whole.fits else 0
    return _best([whole, *_grouped_plans(geometry, board, extras, spram, min_rate)])


def _groups_may_help(whole: Plan) -> bool:
    """Return whether groups are worth a search, given the best plan without them."""
    design, board, geometry = whole.design, whole.board, whole.design.geometry
    if design.folding.spram == "classes":  # A group's row can be made to fill the SPRAM's width.
        return True
    if whole.fits:
        accumulators = cost.memory_terms(design, board)["classes"]
        return accumulators >= _MIN_ACCUMULATOR_SHARE * cost.usable_luts(board)
    block_bits = max(depth * width for depth, width in FAMILIES[board.family].ram_shapes)
    class_bits = geometry.classes * geometry.encoder.dim * geometry.level_bits
    return class_bits <= board.block_rams * block_bits


def _fastest_ungrouped(geometry: Geometry, board: Board, extras: Extras, spram: str | None) -> Plan:
    """Return the best plan that compares a query with every class at once.

    For each input width, from the widest down, the encoder is widened until that cannot help.
    """
    top_clock_hz = FAMILIES[board.family].clocks[0][1] * 1e6
    plans: list[Plan] = []
    best_rate = 0.0
    finished_input_lanes = set()
    for input_lanes, steps in _widths(geometry, board):
        if input_lanes in finished_input_lanes:
            continue
        designs = [
            design
            for folding in _foldings(geometry, board, input_lanes, steps, spram)
            for design in _readouts(Design(geometry, folding, extras))
        ]
        promising = [
            Plan.of(cost.with_ram_registers(design, board), board)
            for design in designs
            if top_clock_hz / cycles_per_sample(design) >= best_rate
        ]
        plans += promising
        best_rate = max([best_rate, *(p.sustained_rate for p in promising if p.fits)])

        # More steps only add logic, and cannot help once the core is waiting for its input.
        intake_cycles = circuit_of(designs[0]).intake_cycles
        input_bound = any(p.fits and p.sustained_cycles == intake_cycles for p in promising)
        input_too_slow = top_clock_hz / intake_cycles < best_rate
        luts, usable_luts = Plan.of(designs[0], board).demands["LUTs"]
        if input_bound or input_too_slow or luts > _HOPELESS_LUT_RATIO * usable_luts:
            finished_input_lanes.add(input_lanes)
    return _best(plans)


def _grouped_plans(
    geometry: Geometry, board: Board, extras: Extras, spram: str | None, min_rate: float
) -> Iterator[Plan]:
    """Yield the most promising plans with several groups that give `min_rate` samples a second."""
    search = GroupSearch(geometry, board, extras, min_rate)
    finished_input_lanes = set()
    for input_lanes, steps in _widths(geometry, board):
        if input_lanes in finished_input_lanes:
            continue
        designs, wider_may_help = search.shortlist(
            _foldings(geometry, board, input_lanes, steps, spram)
        )
        plans = (Plan.of(design, board) for design in designs)
        yield from (p for p in plans if p.sustained_rate >= min_rate)
        if not wider_may_help:
            finished_input_lanes.add(input_lanes)


def _widths(geometry: Geometry, board: Board) -> list[tuple[int, int]]:
    """Return each pair of `input_lanes` and `steps`, from the widest input and the fewest steps."""
    widths = widths_of(geometry.encoder, board.input_bits // INPUT_BITS)
    return sorted(widths, key=lambda width: (-width[0], width[1]))


def _foldings(
    geometry: Geometry, board: Board, input_lanes: int, steps: int, spram: str | None
) -> Iterator[Folding]:
    """Yield every folding with this input and encoder width, those with the fewest lanes first."""
    encoder_lanes = steps * geometry.encoder.points
    max_lanes = SPRAM_BITS // COUNTER_BITS if spram == "counters" else encoder_lanes
    divisors = [lanes for lanes in range(1, max_lanes + 1) if encoder_lanes % lanes == 0]
    for lanes, bank_style in product(divisors, FAMILIES[board.family].bank_styles):
        yield Folding(
            input_lanes=input_lanes, steps=steps, lanes=lanes, bank_style=bank_style, spram=spram
        )


def _readouts(design: Design) -> Iterator[Design]:
    """Yield `design`, and then double its read-out for as long as that holds the encoder up."""
    yield design
    while memory_stalls(design) and not design.extras.learn:
        readout = 2 * design.folding.readout
        wider = replace(design, folding=replace(design.folding, readout=readout))
        is_quicker = AssociativeMemory.interval(wider) < AssociativeMemory.interval(design)
        if readout > _MAX_READOUT or not is_quicker:
            return
        yield (design := wider)

"""The cost model: it estimates a design's resources and clock without running any FPGA tool."""

from dataclasses import dataclass

from thermohd.constraints import Board
from thermohd.constraints.families import FAMILIES
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.link import link_of
from thermohd.rtl.link.replay import replay_ram
from thermohd.rtl.sensors import bus_of
from thermohd.rtl.sensors.windows import ring_buffer
from thermohd.rtl.spec.design import Design, Extras
from thermohd.rtl.spec.memory_image import tables
from thermohd.rtl.spec.registers import WORD_BITS
from thermohd.rtl.vendor import pll
from thermohd.rtl.vendor.ram_cost import RamCost

#: The LUTs that every design has apart from its host link: the protocol, registers and control.
_BASE_LUTS = 1520
#: The LUTs that a stand-alone design adds apart from its sensor bus: scaling, windows and counters.
_STANDALONE_LUTS = 600


@dataclass(frozen=True)
class Resources:
    """The FPGA resources that a whole design uses, its host link included."""

    luts: int
    block_rams: int
    dsps: int


def _rams(design: Design, board: Board) -> list[RamCost]:
    """Return every memory in the design."""
    rams = [*circuit_of(design).rams()]
    for table in tables(design).values():
        rams += table.rams
    if design.extras.learn:  # The learner keeps a copy of the query.
        rams.append(RamCost(1, design.rows, design.folding.lanes * design.geometry.level_bits))
    if design.extras.sensor:
        rams.append(ring_buffer(design))
    return [*rams, replay_ram(design, board.family)]


def needs_class_register(design: Design, board: Board) -> bool:
    """Return whether the class memory is too slow to feed the first adders in the same cycle."""
    family = FAMILIES[board.family]
    _, ranks = RamCost(1, design.rows, min(design.row_bits, WORD_BITS)).tiling(family)
    return family.slow_ram or ranks > 1 or design.geometry.bits > 3 or design.boots


def logic_terms(design: Design, board: Board) -> dict[str, float]:
    """Return how much of each kind of logic the design has, in rough LUTs.

    The estimate of the LUTs is the sum of these terms, each times the family's fitted weight. A
    term that has no weight in `lut_weights` counts as it is.
    """
    family, geometry, folding = FAMILIES[board.family], design.geometry, design.folding
    circuit, rams, bus = circuit_of(design), _rams(design, board), bus_of(design)
    lanes, learns = folding.lanes, design.extras.learn
    # At three bits a dimension, the XORs merge into the LUTs of the first adders.
    comparison = 6 if geometry.bits == 3 else 3 * geometry.bits
    return circuit.logic(family) | {
        "fixed": _BASE_LUTS + link_of(design).luts,
        "read_back": 0.6 * sum(table.row_bits for table in tables(design).values()),
        "learner": 350 + 140 * lanes if learns else 0,
        "corrections": design.row_bits if learns else 0,
        "sensor": _STANDALONE_LUTS + bus.luts if bus else 0,
        "boot": (100 if design.boots else 0) + (design.row_bits if design.paced else 0),
        "input": 8 * folding.input_lanes,
        "splitter": design.encoder_lanes * circuit.shape.width if design.splits else 0,
        "quantizer": (lanes + 1) * geometry.bits * (geometry.encoder.value_bits + 2),
        "compare": geometry.classes * lanes * comparison,
        "classes": geometry.classes * 2 * geometry.distance_bits,
        "ram_logic": sum(ram.logic() for ram in rams),
        "ram_ranks": sum(ram.count * ram.width * (ram.tiling(family)[1] - 1) for ram in rams),
        "row_register": design.row_bits if folding.register_classes else 0,
    }


def resources(design: Design, board: Board) -> Resources:
    """Estimate the resources that `design` uses on `board`."""
    family = FAMILIES[board.family]
    terms, weights = logic_terms(design, board), family.lut_weights
    return Resources(
        luts=round(sum(weights.get(name, 1) * amount for name, amount in terms.items())),
        block_rams=sum(ram.count * ram.tiling(family)[0] for ram in _rams(design, board)),
        dsps=circuit_of(design).dsps(family),
    )


def clock_mhz(design: Design, used: Resources, board: Board) -> int:
    """Return the fastest PLL clock at which designs of this kind and size close timing, or 0."""
    family = FAMILIES[board.family]
    limit = next(mhz for max_luts, mhz in family.clocks if used.luts <= max_luts)
    is_basic = design.extras == Extras() and not design.boots and design.geometry.bits <= 3
    if not (is_basic and circuit_of(design).meets_top_clock):
        limit = min(limit, family.wide_mhz)
    if used.dsps:
        limit = min(limit, family.dsp_mhz)
    return max((choice for choice in pll.clocks(board) if choice <= limit), default=0)

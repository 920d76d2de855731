"""The cost model: it estimates a design's resources and clock without running any FPGA tool."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from thermohd.constraints import Board
from thermohd.constraints.families import FAMILIES, Family
from thermohd.rtl.core.core import encoder_stalls
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.core.query_buffer import query_ram
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.link import link_of
from thermohd.rtl.link.replay import replay_ram
from thermohd.rtl.sensors import bus_of
from thermohd.rtl.sensors.windows import ring_buffer
from thermohd.rtl.spec.design import Design, Extras
from thermohd.rtl.spec.memory_image import class_table, tables
from thermohd.rtl.spec.registers import WORD_BITS
from thermohd.rtl.vendor import pll
from thermohd.rtl.vendor.ram_cost import RamCost

#: The LUTs that every design has apart from its host link: the protocol, registers and control.
_BASE_LUTS = 1070
#: The LUTs that a stand-alone design adds apart from its sensor bus: scaling, windows and counters.
_STANDALONE_LUTS = 600
#: The LUTs of the counters that play a query once for each group of classes.
_GROUP_CONTROL_LUTS = 70
#: The RAMs of a design whose class memory has rows this wide lie far from the logic that they feed.
_WIDE_ROW_BITS = 512
#: A learner should keep up with the core if one sample in this many causes an update.
_SAMPLES_PER_UPDATE = 3


@dataclass(frozen=True)
class Resources:
    """The FPGA resources that a whole design uses, its host link included."""

    luts: int
    block_rams: int
    dsps: int


def usable_luts(board: Board) -> int:
    """Return the most LUTs that a design may take on `board`."""
    family = FAMILIES[board.family]
    return int(min(board.luts * family.usable, family.most_luts))


def share(needed: int, usable: int) -> float:
    """Return the share of a board's resource that a design takes."""
    # A resource that the board lacks counts as half a unit, so that any need is too much.
    return needed / (usable or 0.5)


def learner_cycles(design: Design) -> int:
    """Return the fewest cycles for each sample at which the learner keeps up, or 0 without one."""
    return lesson_cycles(design) // _SAMPLES_PER_UPDATE if design.extras.learn else 0


def _memory_rams(design: Design) -> list[RamCost]:
    """Return the RAMs of the associative memory."""
    return class_table(design).rams + ([query_ram(design)] if design.grouped else [])


def _other_rams(design: Design, board: Board) -> list[RamCost]:
    """Return every RAM outside the associative memory."""
    rams = [*circuit_of(design).rams()]
    for name, table in tables(design).items():
        rams += table.rams if name != "classes" else []
    if design.extras.learn:  # The learner keeps a copy of the query.
        rams.append(RamCost(1, design.rows, design.folding.lanes * design.geometry.level_bits))
    if design.extras.sensor:
        rams.append(ring_buffer(design))
    return [*rams, replay_ram(design, board.family)]


def with_ram_registers(design: Design, board: Board) -> Design:
    """Return `design` with as many registers after its RAMs as it needs on `board`.

    It needs one if the class memory is too slow to feed the first adders in the same cycle. If the
    RAMs also lie all over the chip, a second one lets the first stay beside its RAM.
    """
    family = FAMILIES[board.family]
    _, ranks = RamCost(1, design.class_rows, min(design.row_bits, WORD_BITS)).tiling(family)
    if family.slow_ram or ranks > 1 or design.geometry.bits > 3 or design.boots:
        count = 2 if family.slow_ram and design.row_bits >= _WIDE_ROW_BITS else 1
        return replace(design, folding=replace(design.folding, ram_registers=count))
    return design


def _ram_terms(rams: list[RamCost], family: Family) -> dict[str, float]:
    """Return the logic that `rams` take."""
    return {
        "ram_logic": sum(ram.logic() for ram in rams),
        "ram_ranks": sum(ram.count * ram.width * (ram.tiling(family)[1] - 1) for ram in rams),
    }


def memory_terms(design: Design, board: Board) -> dict[str, float]:
    """Return the associative memory's part of `logic_terms`.

    It depends on the memory's groups and on its `row_lanes`, but not on the encoder's widths.
    """
    geometry, classes = design.geometry, design.group_classes
    # At three bits a dimension, the XORs merge into the LUTs of the first adders.
    comparison = 6 if geometry.bits == 3 else 3 * geometry.bits
    query_bits = design.row_lanes * geometry.level_bits
    return _ram_terms(_memory_rams(design), FAMILIES[board.family]) | {
        "read_back": 0.47 * class_table(design).row_bits,
        "corrections": design.row_bits if design.extras.learn else 0,
        "boot": design.row_bits if design.paced else 0,
        "compare": classes * design.row_lanes * comparison,
        "classes": classes * 2 * geometry.distance_bits,
        "row_register": design.row_bits * design.folding.ram_registers,
        "query_buffer": _GROUP_CONTROL_LUTS + 3 * query_bits if design.grouped else 0,
    }


def _other_terms(design: Design, board: Board) -> dict[str, float]:
    """Return the part of `logic_terms` that is outside the associative memory."""
    family, geometry, folding = FAMILIES[board.family], design.geometry, design.folding
    circuit, bus, lanes = circuit_of(design), bus_of(design), folding.lanes
    beat_bits = design.encoder_lanes * circuit.shape.width
    other_tables = (table for name, table in tables(design).items() if name != "classes")
    terms = circuit.logic(family) | _ram_terms(_other_rams(design, board), family)
    return terms | {
        "fixed": _BASE_LUTS + link_of(design).luts,
        "read_back": 0.47 * sum(table.row_bits for table in other_tables),
        "learner": 350 + 140 * lanes if design.extras.learn else 0,
        "sensor": _STANDALONE_LUTS + bus.luts if bus else 0,
        "boot": 100 if design.boots else 0,
        "input": 8 * folding.input_lanes,
        "splitter": beat_bits if design.splits else 0,
        "skid": beat_bits if encoder_stalls(design) else 0,
        "quantizer": (lanes + 1) * geometry.bits * (geometry.encoder.value_bits + 2),
        "enables": 3 * geometry.classes,
        "readout": (folding.readout - 1) * 20 * geometry.distance_bits,
    }


def logic_terms(design: Design, board: Board) -> dict[str, float]:
    """Return how much of each kind of logic the design has, in rough LUTs.

    The estimate of the LUTs is the sum of these terms, each times the family's fitted weight. A
    term that has no weight in `lut_weights` counts as it is.
    """
    terms, memory = _other_terms(design, board), memory_terms(design, board)
    return terms | {name: terms.get(name, 0) + amount for name, amount in memory.items()}


def _luts(terms: Mapping[str, float], family: Family) -> int:
    return round(sum(family.lut_weights.get(name, 1) * amount for name, amount in terms.items()))


def _block_rams(rams: list[RamCost], family: Family) -> int:
    return sum(ram.count * ram.tiling(family)[0] for ram in rams)


def resources(design: Design, board: Board) -> Resources:
    """Estimate the resources that `design` uses on `board`."""
    family = FAMILIES[board.family]
    return Resources(
        luts=_luts(logic_terms(design, board), family),
        block_rams=_block_rams(_memory_rams(design) + _other_rams(design, board), family),
        dsps=circuit_of(design).dsps(family),
    )


def memory_resources(design: Design, board: Board) -> Resources:
    """Estimate the associative memory's part of `resources`."""
    family = FAMILIES[board.family]
    luts = _luts(memory_terms(design, board), family)
    return Resources(luts=luts, block_rams=_block_rams(_memory_rams(design), family), dsps=0)


def resources_outside_memory(design: Design, board: Board) -> Resources:
    """Estimate the part of `resources` that is outside the associative memory."""
    family = FAMILIES[board.family]
    return Resources(
        luts=_luts(_other_terms(design, board), family),
        block_rams=_block_rams(_other_rams(design, board), family),
        dsps=circuit_of(design).dsps(family),
    )


def size_limit_mhz(luts: int, board: Board) -> int:
    """Return the fastest clock at which designs of that many LUTs close timing on `board`."""
    return next(mhz for max_luts, mhz in FAMILIES[board.family].clocks if luts <= max_luts)


def clock_mhz(design: Design, used: Resources, board: Board) -> int:
    """Return the fastest PLL clock at which designs of this kind and size close timing, or 0."""
    family = FAMILIES[board.family]
    # Only one register follows a learner's counters. Where reading a block RAM takes most of a
    # cycle, that leaves little time for the wires, which grow with the design. Such a design
    # therefore gets the clock of one twice its size.
    size = 2 * used.luts if design.extras.learn and family.slow_ram else used.luts
    limit = size_limit_mhz(size, board)
    is_basic = design.extras == Extras() and not design.boots and design.geometry.bits <= 3
    if not (is_basic and circuit_of(design).meets_top_clock):
        limit = min(limit, family.wide_mhz)
    if used.dsps:
        limit = min(limit, family.dsp_mhz)
    return max((choice for choice in pll.clocks(board) if choice <= limit), default=0)

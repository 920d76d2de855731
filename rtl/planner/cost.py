"""The cost model: what a design takes on a board, link included, without running any tool."""

from dataclasses import dataclass

from thermohd.constraints import Board
from thermohd.constraints.families import FAMILIES
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.link.replay import replay_ram
from thermohd.rtl.sensors.windows import ring
from thermohd.rtl.spec.design import Design, Extras
from thermohd.rtl.spec.memory_image import tables
from thermohd.rtl.spec.registers import WORD_BITS
from thermohd.rtl.vendor import pll
from thermohd.rtl.vendor.ram_cost import RamCost


@dataclass(frozen=True)
class Resources:
    luts: int
    block_rams: int
    dsps: int


def _rams(design: Design, board: Board) -> list[RamCost]:
    rams = [*circuit_of(design).rams(), *(r for t in tables(design).values() for r in t.rams)]
    if design.extras.learn:
        rams.append(RamCost(1, design.rows, design.folding.lanes * design.geometry.level_bits))
    if design.extras.sensor:
        rams.append(ring(design))
    return [*rams, replay_ram(design, board.family)]


def slow_classes(design: Design, board: Board) -> bool:
    """Whether reading and expanding a row leaves too little of the cycle for the first adders."""
    family = FAMILIES[board.family]
    _, ranks = RamCost(1, design.rows, min(design.row_bits, WORD_BITS)).tiling(family)
    return family.slow_ram or ranks > 1 or design.geometry.bits > 3 or design.boots


def logic_terms(design: Design, board: Board) -> dict[str, float]:
    """How much of each kind of logic the design has, in rough LUTs."""
    family, geometry, folding = FAMILIES[board.family], design.geometry, design.folding
    circuit, lanes, rams = circuit_of(design), folding.lanes, _rams(design, board)
    sensor = design.extras.sensor
    # At three bits a dimension, the XORs vanish into the first adders.
    comparison = 6 if geometry.bits == 3 else 3 * geometry.bits
    return circuit.logic(family) | {
        "fixed": 1600,
        "read_back": 0.6 * sum(table.row_bits for table in tables(design).values()),
        "learner": design.extras.learn * (350 + 140 * lanes),
        "corrections": design.extras.learn * design.row_bits,
        "sensor": 0 if not sensor else 750 if sensor.bus == "uart" else 650,
        "boot": design.boots * 100 + design.paced * design.row_bits,
        "input": 8 * folding.input_lanes,
        "splitter": design.splits * design.encoder_lanes * circuit.shape.width,
        "quantizer": (lanes + 1) * geometry.bits * (geometry.encoder.value_bits + 2),
        "compare": geometry.classes * lanes * comparison,
        "classes": geometry.classes * 2 * geometry.distance_bits,
        "ram_logic": sum(ram.logic() for ram in rams),
        "ram_ranks": sum(r.count * r.width * (r.tiling(family)[1] - 1) for r in rams),
        "row_register": folding.register_classes * design.row_bits,
    }


def resources(design: Design, board: Board) -> Resources:
    family = FAMILIES[board.family]
    terms = logic_terms(design, board)
    return Resources(
        luts=round(sum(family.lut_weights[name] * amount for name, amount in terms.items())),
        block_rams=sum(ram.count * ram.tiling(family)[0] for ram in _rams(design, board)),
        dsps=circuit_of(design).dsps(family),
    )


def clock_mhz(design: Design, used: Resources, board: Board) -> int:
    """The clock at which designs of this kind and size close timing."""
    family = FAMILIES[board.family]
    mhz = next(mhz for most, mhz in family.clocks if used.luts <= most)
    plain = design.extras == Extras() and not design.boots and design.geometry.bits <= 3
    if not (plain and circuit_of(design).meets_top_clock):
        mhz = min(mhz, family.wide_mhz)
    mhz = min(mhz, family.dsp_mhz) if used.dsps else mhz
    return max((choice for choice in pll.clocks(board) if choice <= mhz), default=0)

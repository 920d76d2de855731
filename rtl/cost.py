"""The cost model: what a design takes on a board, link included, without running any tool."""

import math
from dataclasses import dataclass

from thermohd.constraints import Board
from thermohd.golden.projection import INPUT_BITS

from .families import FAMILIES, Family
from .folding import Design
from .image import columns
from .projection import sum_bits
from .replay import replay_depth


@dataclass(frozen=True)
class Resources:
    luts: int
    block_rams: int
    dsps: int


@dataclass(frozen=True)
class _Ram:
    count: int
    depth: int
    width: int
    style: str

    def tiling(self, family: Family) -> tuple[int, int]:
        """Block RAMs, and the ranks that a read has to choose between, in the best setting."""
        if self.style != "block":
            return 0, 1
        options = [
            (math.ceil(self.depth / d), math.ceil(self.width / w)) for d, w in family.ram_shapes
        ]
        return min((ranks * across, ranks) for ranks, across in options)

    def logic(self) -> float:
        """LUTs for a memory in flip-flops, or in 16-word LUT RAMs."""
        words = {"block": 0, "logic": 1.7 * self.depth, "distributed": 2.4 * -(-self.depth // 16)}
        return self.count * self.width * words[self.style]


def _rams(design: Design, board: Board) -> list[_Ram]:
    projection, folding = design.geometry.encoder, design.folding
    banks, copies = (projection.points, folding.steps) if projection.basis == "hadamard" else (1, 1)
    depth = 2 * math.ceil(projection.features / banks)
    widths = columns(design)
    rams = [
        _Ram(min(banks, projection.features) * copies, depth, INPUT_BITS, folding.bank_style),
        _Ram(len(widths) - 1, design.rows, widths[0], "block"),
        _Ram(1, design.rows, widths[-1], "block"),
    ]
    if board.family != "ice40":
        width = INPUT_BITS * folding.input_lanes
        rams.append(
            _Ram(math.ceil(width / 32), replay_depth(design, board.family), min(width, 32), "block")
        )
    return rams


def slow_classes(design: Design, board: Board) -> bool:
    """Whether reading and expanding a row leaves too little of the cycle for the first adders."""
    family = FAMILIES[board.family]
    _, ranks = _Ram(1, design.rows, columns(design)[0], "block").tiling(family)
    return family.slow_ram or ranks > 1 or design.geometry.bits > 3


def _dsps(design: Design, family: Family) -> int:
    projection = design.geometry.encoder
    on_dsps = projection.basis == "gaussian" and sum_bits(projection) >= family.least_dsp_bits
    return design.encoder_lanes * on_dsps


def logic_terms(design: Design, board: Board) -> dict[str, float]:
    """How much of each kind of logic the design has, in rough LUTs."""
    family, geometry, folding = FAMILIES[board.family], design.geometry, design.folding
    projection, wide, lanes = geometry.encoder, design.encoder_lanes, folding.lanes
    hadamard, width = projection.basis == "hadamard", sum_bits(projection)
    levels = projection.points.bit_length() - 1
    address_bits = (math.ceil(projection.features / projection.points) - 1).bit_length()
    rams = _rams(design, board)
    # At three bits a dimension, the XORs vanish into the first adders.
    comparison = 6 if geometry.bits == 3 else 3 * geometry.bits
    return {
        "fixed": 1100,
        "input": 8 * folding.input_lanes,
        "generator": 200 * folding.steps,
        "address": hadamard * wide * 4 * address_bits,
        "butterfly": hadamard
        * wide
        * (2 * INPUT_BITS + 1.5 * levels * min(width, 10 + levels / 2)),
        "weights": (not hadamard) * wide * 20,
        "multipliers": (not hadamard) * (wide - _dsps(design, family)) * 70,
        "sums": (projection.reads > 1) * wide * width,
        "splitter": (design.split > 1) * wide * projection.value_bits,
        "cosine": (projection.activation == "rff") * lanes * 25,
        "quantizer": (lanes + 1) * geometry.bits * (projection.value_bits + 2),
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
        dsps=_dsps(design, family),
    )


def clock_mhz(design: Design, used: Resources, board: Board) -> int:
    """The clock at which designs of this kind and size close timing."""
    family, projection = FAMILIES[board.family], design.geometry.encoder
    mhz = next(mhz for most, mhz in family.clocks if used.luts <= most)
    if projection.reads > 1 or projection.activation == "rp" or design.geometry.bits > 3:
        mhz = min(mhz, family.wide_mhz)
    return min(mhz, family.dsp_mhz) if used.dsps else mhz

"""The cost model: what a design takes on a board, link included, without running any tool."""

import math
from dataclasses import dataclass

from thermohd.constraints import Board
from thermohd.golden.projection import INPUT_BITS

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
class Family:
    """What the planner knows about an FPGA family.

    ram_shapes: the (depth, width) settings of a block RAM that byte-wide data can fill.
    bank_styles: the places where the planner may put the sample.
    lut_weights: LUTs for each unit of `logic_terms`, fitted by benchmarks/cost_model.py.
    least_dsp_bits: Yosys leaves a narrower product in logic.
    usable: the share of the LUTs that still routes.
    clocks: (most LUTs, MHz) pairs; a design gets the first that it is small enough for.
    dsp_mhz: the limit for a design with multipliers.
    """

    ram_shapes: tuple[tuple[int, int], ...]
    bank_styles: tuple[str, ...]
    slow_ram: bool
    lut_weights: dict[str, float]
    least_dsp_bits: int
    usable: float
    clocks: tuple[tuple[float, int], ...]
    dsp_mhz: int


_ONES = dict.fromkeys(
    [
        "generator",
        "address",
        "butterfly",
        "weights",
        "multipliers",
        "sums",
        "splitter",
        "cosine",
        "quantizer",
        "compare",
        "classes",
        "ram_logic",
        "ram_ranks",
        "input",
    ],
    1.0,
)

FAMILIES = {
    "ice40": Family(
        ram_shapes=((256, 16), (512, 8), (1024, 4), (2048, 2)),
        bank_styles=("block", "logic"),
        slow_ram=False,
        lut_weights={**_ONES, "fixed": 1.0},
        least_dsp_bits=11,
        usable=0.85,
        clocks=((4000, 54), (math.inf, 48)),
        # nextpnr does not time through these blocks; the data sheet rates them at 50 MHz.
        dsp_mhz=48,
    ),
    "ecp5": Family(
        ram_shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)),
        bank_styles=("block", "distributed"),
        slow_ram=True,
        lut_weights={**_ONES, "fixed": 1.0},
        least_dsp_bits=0,
        usable=0.6,
        clocks=((10_000, 100), (20_000, 90), (math.inf, 75)),
        dsp_mhz=75,
    ),
}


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
    per_logic_bit = 1.7 if board.family == "ice40" else 0.15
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
        "ram_logic": sum(
            r.count
            * r.width
            * (r.depth if r.style == "logic" else -(-r.depth // 16) * 16)
            * per_logic_bit
            for r in rams
            if r.style != "block"
        ),
        "ram_ranks": sum(r.count * r.width * (r.tiling(family)[1] - 1) for r in rams),
    }


def resources(design: Design, board: Board) -> Resources:
    family = FAMILIES[board.family]
    terms = logic_terms(design, board)
    return Resources(
        luts=round(sum(family.lut_weights[name] * amount for name, amount in terms.items())),
        block_rams=sum(ram.count * ram.tiling(family)[0] for ram in _rams(design, board)),
        dsps=_dsps(design, family),
    )


def clock_mhz(used: Resources, board: Board) -> int:
    """The clock at which designs of this size close timing."""
    family = FAMILIES[board.family]
    mhz = next(mhz for most, mhz in family.clocks if used.luts <= most)
    return min(mhz, family.dsp_mhz) if used.dsps else mhz

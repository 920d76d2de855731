"""What the planner knows about each FPGA family."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Family:
    """Figures that come from the data sheet or from building many designs.

    ram_shapes: the (depth, width) settings of a block RAM.
    ram_cost: what Yosys counts a block RAM as, against half for each multiplexer input.
    bank_styles: the places where the planner may put the sample.
    slow_ram: a block RAM read takes most of a cycle.
    least_dsp_bits: Yosys leaves a narrower product in logic.
    usable: the share of the LUTs that still routes at these clocks. Beyond `most_luts`, routing
        takes too long.
    clocks: (most LUTs, MHz) pairs; a design gets the first that it is small enough for.
    wide_mhz: the most for an encoder that is not `meets_top_clock`, or words over 3 bits.
    dsp_mhz: the most for a design with multipliers.
    times_dsps: nextpnr checks the paths through multipliers, so a faster clock may be tried.
    lut_weights: LUTs for each unit of `cost.logic_terms`, fitted by benchmarks/cost_model.py.
    """

    ram_shapes: tuple[tuple[int, int], ...]
    ram_cost: int
    bank_styles: tuple[str, ...]
    slow_ram: bool
    least_dsp_bits: float
    usable: float
    most_luts: float = math.inf
    clocks: tuple[tuple[float, int], ...]
    wide_mhz: int
    dsp_mhz: int
    times_dsps: bool
    lut_weights: dict[str, float]


FAMILIES = {
    "ice40": Family(
        ram_shapes=((256, 16), (512, 8), (1024, 4), (2048, 2)),
        ram_cost=64,
        bank_styles=("block", "logic"),
        slow_ram=False,
        least_dsp_bits=11,
        usable=0.88,
        clocks=((4300, 54), (math.inf, 51)),
        wide_mhz=48,
        # nextpnr does not time inside these blocks, so the flow checks that each holds its own
        # registers. The data sheet rates them at 50 MHz.
        dsp_mhz=48,
        times_dsps=False,
        lut_weights={
            "fixed": 0.94, "input": 0.93, "generator": 1.09, "address": 1.73, "butterfly": 0.97,
            "weights": 2.46, "multipliers": 0.69, "sums": 2.07, "splitter": 2.42, "cosine": 1.01,
            "quantizer": 1.75, "compare": 1.03, "classes": 1.2, "ram_logic": 1.0, "ram_ranks": 1.66,
            "row_register": 0.73, "binding": 1.56, "counting": 0.28, "grams": 0.96,
            "products": 0.68, "stored": 0.99, "front": 0.91, "delays": 0.88, "read_back": 0.86,
            "learner": 1.35, "corrections": 0.88, "sensor": 1.0, "boot": 0.45, "product_sums": 1.68,
        },
    ),
    "ecp5": Family(
        ram_shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)),
        ram_cost=128,
        bank_styles=("block", "distributed"),
        slow_ram=True,
        least_dsp_bits=0,
        usable=0.45,
        clocks=((13_000, 100), (28_000, 90), (math.inf, 80)),
        wide_mhz=90,
        # Yosys does not use the multipliers' own registers, so both routes count against a cycle.
        dsp_mhz=75,
        times_dsps=True,
        lut_weights={
            "fixed": 0.61, "input": 1.12, "generator": 1.09, "address": 2.53, "butterfly": 0.73,
            "weights": 1.24, "multipliers": 1.0, "sums": 2.24, "splitter": 1.79, "cosine": 0.91,
            "quantizer": 1.63, "compare": 1.08, "classes": 1.04, "ram_logic": 1.22,
            "ram_ranks": 2.24, "row_register": 0.27, "binding": 1.31, "counting": 0.07,
            "grams": 0.0, "products": 0.34, "stored": 0.72, "front": 0.8, "delays": 0.64,
            "read_back": 0.69, "learner": 0.77, "corrections": 0.11, "sensor": 1.1, "boot": 1.0,
            "product_sums": 0.7,
        },
    ),
    # nextpnr's figures for these parts are too good to believe, so they get the iCE40's clocks.
    "gowin": Family(
        ram_shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)),
        ram_cost=128,
        bank_styles=("block", "logic"),
        slow_ram=False,
        least_dsp_bits=math.inf,
        usable=0.79,
        most_luts=10_400,
        clocks=((math.inf, 54),),
        wide_mhz=54,
        dsp_mhz=54,
        times_dsps=False,
        lut_weights={
            "fixed": 0.72, "input": 1.07, "generator": 1.21, "address": 2.1, "butterfly": 0.89,
            "weights": 0.86, "multipliers": 1.72, "sums": 2.04, "splitter": 1.71, "cosine": 0.97,
            "quantizer": 1.75, "compare": 1.31, "classes": 1.43, "ram_logic": 0.7,
            "ram_ranks": 1.15, "row_register": 0.0, "binding": 1.61, "counting": 0.06,
            "grams": 0.88, "products": 0.73, "stored": 1.23, "front": 0.96, "delays": 0.0,
            "read_back": 0.74, "learner": 0.78, "corrections": 1.5, "sensor": 1.11, "boot": 1.16,
            "product_sums": 2.12,
        },
    ),
}  # fmt: skip

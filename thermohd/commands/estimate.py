"""The `estimate` command."""

from dataclasses import dataclass
from typing import Any

from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.rtl.planner import rates
from thermohd.rtl.spec.design import Folding
from thermohd.storage.files import ModelOrPath, as_model


@dataclass(frozen=True)
class Estimate:
    """The cost model's figures. Cycles are exact; `shortfall` says why a model does not fit.

    The cycles are the core's. A stand-alone design takes at most `rows_per_second` from its sensor,
    and its `samples_per_second` are the windows that those rows make.
    """

    fits: bool
    luts: int
    block_rams: int
    dsps: int
    input_bits: int
    cycles_per_sample: int
    latency_cycles: int
    clock_mhz: int
    samples_per_second: float
    rows_per_second: float | None
    folding: Folding
    shortfall: str | None


def estimate(model: ModelOrPath, *, board: BoardOrName, **target: Any) -> Estimate:
    """Resources and speed of the folding that the other commands will use for that `Target`."""
    planned = Target(board=board, **target).planned(as_model(model))
    return Estimate(
        fits=planned.fits,
        **vars(planned.resources),
        input_bits=planned.input_bits,
        cycles_per_sample=planned.cycles_per_sample,
        latency_cycles=planned.latency_cycles,
        clock_mhz=planned.clock_mhz,
        samples_per_second=rates.samples_per_second(planned),
        rows_per_second=rates.rows_per_second(planned),
        folding=planned.design.folding,
        shortfall=None if planned.fits else planned.shortfall,
    )

"""The `estimate` command: a circuit's size and speed from the cost model, with no build."""

from dataclasses import dataclass

from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.rtl.planner import rates
from thermohd.rtl.spec.design import Folding
from thermohd.storage.files import ModelOrPath, as_model


@dataclass(frozen=True)
class Estimate:
    """The cost model's figures for a circuit. The counts of cycles are exact.

    Attributes
    ----------
    fits, shortfall
        Whether the circuit fits the board, and if it does not, what the board lacks.
    luts, block_rams, dsps
        The estimated resources.
    input_bits
        The width of the core's input stream.
    cycles_per_sample, latency_cycles
        The core's cycles from one sample to the next, and from a first input beat to the result.
    clock_mhz
        The clock frequency that `build` will aim for.
    samples_per_second
        The core's throughput. For a stand-alone board, it counts the sensor's windows.
    rows_per_second
        The most rows a second that a stand-alone board takes from its sensor.
    folding
        How much of the computation runs in parallel.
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


def estimate(
    model: ModelOrPath,
    *,
    board: BoardOrName,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
) -> Estimate:
    """Estimate the size and speed of the circuit that `simulate` and `build` would make.

    Parameters
    ----------
    model
        The model, or the path of its file.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    learn
        Add the learner, so that the chip can go on learning.
    spare
        The number of empty class slots, for classes that come later.
    standalone
        "uart" or "spi": classify the raw rows that a sensor sends over this bus.

    Returns
    -------
    Estimate
        The resources, cycles and rates. A model that does not fit gets an answer too.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> thermohd.estimate(model, board="icebreaker").fits
    True
    """
    target = Target(board=board, learn=learn, spare=spare, standalone=standalone)
    planned = target.plan_for(as_model(model))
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

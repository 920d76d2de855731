"""The `simulate` command: the compiled RTL against the golden model."""

import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from thermohd.alarms import AlarmRule
from thermohd.data.dataset import Data, Samples
from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.model.model import Model, decide
from thermohd.golden.model.sensor import require_readings
from thermohd.reading_options import ReadingKeywords
from thermohd.rtl.planner import rates
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.register_types import Block
from thermohd.rtl.spec.registers import Register
from thermohd.scoring.inputs import scored_part
from thermohd.scoring.scores import accuracy
from thermohd.signatures import spell_out_options
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output, has_signature

log = logging.getLogger(__name__)

#: Without a limit, a waveform takes as many samples as fill this many cycles.
_WAVEFORM_CYCLES = 1024
_IS_WAVEFORM = has_signature(b"$timescale 1 ps $end\n$scope module core $end")


@dataclass(frozen=True)
class Simulation:
    """What the simulated circuit did.

    Attributes
    ----------
    samples, mismatches
        The number of samples, and of those with any distance, class or margin that differs from the
        golden model's.
    accuracy
        The circuit's accuracy, if the data has labels.
    cycles_per_sample, latency_cycles
        The core's cycles from one sample to the next, and from a first input beat to the result.
    simulator
        The simulator that ran.
    windows, overruns, lost_rows
        For a stand-alone board: the windows in the sensor's rows, those that it had no time to
        classify, and the rows that it lost.
    """

    samples: int
    mismatches: int
    accuracy: float | None
    cycles_per_sample: float
    latency_cycles: int
    simulator: str
    windows: int | None = None
    overruns: int | None = None
    lost_rows: int | None = None


@spell_out_options
def simulate(
    model: ModelOrPath,
    data: Data,
    *,
    board: BoardOrName,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    limit: int | None = None,
    vcd: FilePath | None = None,
    row_rate: float | None = None,
    simulator: str | None = None,
    force: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> Simulation:
    """Run the compiled RTL over the data, and compare every distance with the golden model's.

    A stand-alone board is also sent the samples' raw rows on its pins, and the results on its pins
    are compared too. Simulation needs a C++ compiler.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    learn
        Add the learner, so that the chip can go on learning.
    spare
        The number of empty class slots, for classes that come later.
    standalone
        "uart" or "spi": classify the raw rows that a sensor sends over this bus.
    limit
        Use only this many samples, from the start of the data.
    vcd
        Write waveforms of the first samples to this file.
    row_rate
        With `standalone`: the sensor's rows a second. By default they come back to back. A rate
        that the sensor's bus cannot carry is refused.
    simulator
        "verilator" or "cxxrtl". The default is Verilator, if it is installed.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Simulation
        The number of mismatches, the accuracy, and the counts of cycles.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> result = thermohd.simulate(model, X[:4], board="icebreaker", simulator="cxxrtl")
    >>> result.samples, result.mismatches
    (4, 0)
    """
    from thermohd.sim.compiled import run

    if vcd is not None:
        check_output(vcd, model, data, board, own=_IS_WAVEFORM, force=force)
    model = AlarmRule().apply_to(as_model(model))
    target = Target(board=board, learn=learn, spare=spare, standalone=standalone)
    if row_rate is not None:
        require_positive("the row rate", row_rate)
        if not target.standalone:
            raise ThermoHDError("--row-rate needs --standalone")
    planned, image = target.plan_and_image(model)
    samples, inputs = scored_part(model, data, limit=limit, **reading)
    sensor_counts = (
        _simulate_sensor(planned, image, model, samples, row_rate) if target.standalone else {}
    )
    result = run.simulate(image, model, inputs, simulator)
    if vcd is not None:
        shown = inputs[: limit or max(2, _WAVEFORM_CYCLES // planned.cycles_per_sample)]
        log.info("Recording waveforms of the first %d samples", len(shown))
        run.record_waveforms(image, shown, Path(vcd), planned.clock_mhz)
    return Simulation(
        samples=len(samples),
        mismatches=int(result.mismatched.sum()) + sensor_counts.pop("mismatches", 0),
        accuracy=accuracy(model, samples, result.classes),
        cycles_per_sample=result.cycles_per_sample,
        latency_cycles=result.latency_cycles,
        simulator=result.simulator,
        **sensor_counts,
    )


def _simulate_sensor(
    plan: Plan, image: MemoryImage, model: Model, samples: Samples, rate: float | None
) -> dict[str, int]:
    """Send the samples' rows to a simulated stand-alone board, and count its wrong results.

    The rows go as one stream, so some windows span two samples.
    """
    from thermohd.host.device import Device
    from thermohd.sim.compiled.virtual_board import VirtualBoard, encode_rows

    sensor = plan.design.extras.sensor
    assert sensor
    rows = samples.x.reshape(-1, sensor.channels)
    require_readings(rows)
    if np.isnan(rows).any():
        raise ThermoHDError("a sensor sends no missing values, but the data has some")
    sent = encode_rows(plan, rows)
    if rate is not None:  # The board would refuse it too, but only after it has been compiled.
        rates.require_row_rate(plan, sent, rate)
    with closing(VirtualBoard(plan, image)) as board:
        shown = [(p.label, p.unsure, p.alarm) for p in board.sense_bytes(sent, rate)]
        status = Device(board, plan.board).status()
    windows = sensor.windows(rows).reshape(-1, *samples.x.shape[1:])
    classes, margins = decide(model.distances(model.inputs(windows)))
    alarms = np.isin(classes, [model.labels.index(label) for label in model.alarms])
    expected = list(zip(classes, margins < model.unsure_below, alarms, strict=True))
    # The pins have to show the expected results in order, but for windows that overran.
    waiting = iter(expected)
    wrong = sum(result not in waiting for result in shown)
    # The board's own count of overruns wraps at 16 bits.
    period = 1 << Register.OVERRUNS.bits(plan.design, Block.BOARD)
    wraps, unexplained = divmod(len(expected) - len(shown) - status["overruns"], period)
    overruns = status["overruns"] + max(wraps, 0) * period
    counts = {"overruns": overruns, "lost_rows": status["lost_rows"]}
    return {"windows": len(expected), "mismatches": int(wrong + unexplained), **counts}

"""The `simulate` command."""

import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.alarms import AlarmRule
from thermohd.data.dataset import Data, Samples
from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.model.model import Model, decide
from thermohd.golden.model.sensor import require_readings
from thermohd.keywords import taken
from thermohd.rtl.planner import rates
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.scoring.inputs import scored_part
from thermohd.scoring.scores import accuracy
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output, marked

log = logging.getLogger(__name__)

#: Without a limit, a waveform takes as many samples as fill this many cycles.
_WAVEFORM_CYCLES = 1024
_IS_WAVEFORM = marked(b"$timescale 1 ps $end\n$scope module core $end")


@dataclass(frozen=True)
class Simulation:
    """`mismatches` counts samples with any distance, class or margin unlike the golden model's.

    A stand-alone board also has its `windows`, the `overruns` among them, and its `lost_rows`.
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


def simulate(
    model: ModelOrPath,
    data: Data,
    *,
    board: BoardOrName,
    limit: int | None = None,
    vcd: FilePath | None = None,
    row_rate: float | None = None,
    simulator: str | None = None,
    force: bool = False,
    **options: Any,
) -> Simulation:
    """Run the compiled RTL over the data, and compare every distance with the golden model's.

    `simulator` is `cxxrtl`, or by default `verilator` where that is installed. A stand-alone board
    is also sent the samples' raw rows on its pins, `row_rate` a second or else back to back, and
    what its pins show is compared. A rate that the sensor's wire cannot carry is refused. With
    `force`, `vcd` may replace any file. It takes `Target` and `Reading` options.
    """
    from thermohd.sim.compiled import run

    if vcd is not None:
        check_output(vcd, model, data, board, own=_IS_WAVEFORM, force=force)
    model = AlarmRule().applied(as_model(model))
    target = Target(board=board, **taken(options, Target))
    if row_rate is not None:
        require_positive("the row rate", row_rate)
        if not target.standalone:
            raise ThermoHDError("--row-rate needs --standalone")
    planned, image = target.placed(model)
    samples, inputs = scored_part(model, data, limit=limit, **options)
    sensed = _sensed(planned, image, model, samples, row_rate) if target.standalone else {}
    result = run.simulate(image, model, inputs, simulator)
    if vcd is not None:
        shown = inputs[: limit or max(2, _WAVEFORM_CYCLES // planned.cycles_per_sample)]
        log.info("Recording waveforms of the first %d samples", len(shown))
        run.record_waveforms(image, shown, Path(vcd), planned.clock_mhz)
    return Simulation(
        samples=len(samples),
        mismatches=int(result.mismatched.sum()) + sensed.pop("mismatches", 0),
        accuracy=accuracy(model, samples, result.classes),
        cycles_per_sample=result.cycles_per_sample,
        latency_cycles=result.latency_cycles,
        simulator=result.simulator,
        **sensed,
    )


def _sensed(
    plan: Plan, image: MemoryImage, model: Model, samples: Samples, rate: float | None
) -> dict[str, int]:
    """The samples' rows are sent as one stream, so some windows span two of them."""
    from thermohd.host.device import Device
    from thermohd.sim.compiled.virtual_board import VirtualBoard, on_the_wire

    sensor = plan.design.extras.sensor
    assert sensor
    rows = samples.x.reshape(-1, sensor.channels)
    require_readings(rows)
    if np.isnan(rows).any():
        raise ThermoHDError("a sensor sends no missing values, but the data has some")
    sent = on_the_wire(plan, rows)
    if rate is not None:  # The board would refuse it too, but only after it has been compiled.
        rates.require_row_rate(plan, sent, rate)
    with closing(VirtualBoard(plan, image)) as board:
        shown = [(p.label, p.unsure, p.alarm) for p in board.sense_bytes(sent, rate)]
        status = Device(board, plan.board).status()
    windows = sensor.windows(rows).reshape(-1, *samples.x.shape[1:])
    classes, margins = decide(model.distances(model.inputs(windows)))
    alarms = np.isin(classes, [model.labels.index(label) for label in model.alarms])
    expected = list(zip(classes, margins < model.unsure_below, alarms, strict=True))
    # What is shown has to be the expected results in order, less those of the overruns.
    waiting = iter(expected)
    wrong = sum(result not in waiting for result in shown)
    # The board's own count of overruns wraps at 16 bits.
    wraps, unexplained = divmod(len(expected) - len(shown) - status["overruns"], 1 << 16)
    overruns = status["overruns"] + (max(wraps, 0) << 16)
    counts = {"overruns": overruns, "lost_rows": status["lost_rows"]}
    return {"windows": len(expected), "mismatches": int(wrong + unexplained), **counts}

"""The commands that check a model against a board's circuit: estimate, simulate and verify."""

import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .alarms import AlarmRule
from .boards import BoardOrName
from .data import Data, Samples
from .files import FilePath, ModelOrPath, as_model, check_output, marked
from .golden.errors import ThermoHDError, require_choice, require_positive
from .golden.model import Model, decide
from .golden.sensor import require_readings
from .inputs import scored_part
from .keywords import taken
from .rtl import rates
from .rtl.folding import Folding
from .rtl.image import Image
from .rtl.plan import Plan
from .scores import accuracy
from .targets import Target

log = logging.getLogger(__name__)

#: Without a limit, event-driven simulation and waveforms take as many samples as fill these cycles.
_VERIFY_CYCLES = 8192
_WAVEFORM_CYCLES = 1024
_IS_WAVEFORM = marked(b"$timescale 1 ps $end\n$scope module core $end")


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


@dataclass(frozen=True)
class Verification:
    """`mismatches` covers the `samples` and the `corner_cases`, under all the `simulators`."""

    samples: int
    corner_cases: int
    mismatches: int
    simulators: list[str]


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
    from .sim import compiled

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
    result = compiled.simulate(image, model, inputs, simulator)
    if vcd is not None:
        shown = inputs[: limit or max(2, _WAVEFORM_CYCLES // planned.cycles_per_sample)]
        log.info("Recording waveforms of the first %d samples", len(shown))
        compiled.record_waveforms(image, shown, Path(vcd), planned.clock_mhz)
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
    plan: Plan, image: Image, model: Model, samples: Samples, rate: float | None
) -> dict[str, int]:
    """The samples' rows are sent as one stream, so some windows span two of them."""
    from .driver import Device
    from .sim.virtual import VirtualBoard, on_the_wire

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


def verify(
    model: ModelOrPath,
    data: Data,
    *,
    board: BoardOrName,
    limit: int | None = None,
    simulator: str | None = None,
    netlist: bool = False,
    **options: Any,
) -> Verification:
    """Stress the emitted Verilog under `simulator`; by default, under each one installed.

    With `netlist`, replay the samples on the core as synthesised instead, by default under Icarus.
    """
    from .netlist import netlist as synthesized
    from .sim import runner, verification

    model = as_model(model)
    planned, image = Target(board=board, **taken(options, Target)).placed(model)
    if limit is None:
        limit = min(max(2, _VERIFY_CYCLES // (1 + 3 * netlist) // planned.cycles_per_sample), 32)
    _, inputs = scored_part(model, data, limit=limit, scoring=False, **options)
    simulators = [simulator] if simulator else ([] if netlist else runner.installed()) or ["icarus"]
    require_choice("the simulator", simulators[0], runner.SIMULATORS)
    runner.require(simulators[0])
    source = synthesized(planned, image) if netlist else None
    runs = [verification.verify(image, model, inputs, name, netlist=source) for name in simulators]
    flags = np.any(runs, axis=0)
    return Verification(len(inputs), len(flags) - len(inputs), int(flags.sum()), simulators)

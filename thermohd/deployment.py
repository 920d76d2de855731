"""The commands that talk to a board: status, upload and download."""

import logging
from dataclasses import dataclass, field
from typing import Any

import serial

from .alarms import AlarmRule
from .boards import BoardOrName, board_named
from .builds import BUILT_IN_MODEL, Built
from .driver import Device
from .files import FilePath, ModelOrPath, as_model, check_output
from .golden import learning, modelfile
from .golden.errors import ThermoHDError
from .golden.model import Label, Model
from .rtl.image import Image
from .session import POLL_SECONDS
from .targets import Target

log = logging.getLogger(__name__)

VIRTUAL = "virtual"
_WRITE_SECONDS = 30


@dataclass(frozen=True)
class Status:
    """What a board holds. `model` is a hash, and `changed` says that it has learnt since."""

    design: dict[str, Any]
    model_hash: str | None
    changed: bool
    counters: dict[str, int]


@dataclass(frozen=True)
class Upload:
    """`repaired` counts the wrong words, where the board held this model already.

    `alarms` are the classes for which a stand-alone board now raises its alarm.
    """

    model_hash: str
    repaired: int
    alarms: tuple[Label, ...] | None


@dataclass(frozen=True)
class Download:
    """`corrupted` counts the words that were not as they should be."""

    model: Model = field(repr=False)
    classes: int
    corrupted: int


def connect(
    port: str,
    *,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    model: ModelOrPath | None = None,
    **target: Any,
) -> Device:
    """The board on a serial port, which is either of `board` or that of the folder `build`.

    The port "virtual" has a simulated board: that build, or else one of `model` for the `Target`.
    """
    built = None if build is None else Built.at(build, board)
    if board is None and built is None:
        raise ThermoHDError("name the board with --board, or its build's folder with --build")
    hardware = built.plan.board if built else board_named(board or "")
    line: serial.SerialBase
    if port == VIRTUAL:
        from .sim.virtual import VirtualBoard

        if built:
            line = VirtualBoard(built.plan, Image.of(built.model, built.plan.design))
        elif model is not None:
            model = AlarmRule().applied(as_model(model))
            line = VirtualBoard(*Target(board=hardware, **target).placed(model))
        else:
            raise ThermoHDError("a virtual board needs a build: name its folder with --build")
    else:
        line = serial.Serial(
            port, hardware.baud, timeout=POLL_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True
        )
    try:
        return Device(line, hardware)
    except BaseException:
        line.close()
        raise


def status(*, port: str, **where: Any) -> Status:
    """The design, the model and the counters of the board that `connect` finds."""
    with connect(port, **where) as device:
        counters, design = device.status(), device.plan.design
    geometry, sensor = design.geometry, design.extras.sensor
    encoder, name, changed = geometry.encoder, counters.pop("model"), counters.pop("changed")
    sizes = {"encoder": encoder.kind, "features": encoder.features, "dim": encoder.dim}
    sizes |= {"bits": geometry.bits, "slots": geometry.classes, "learn": design.extras.learn}
    sizes |= {"standalone": sensor and sensor.bus, "clock_mhz": device.plan.clock_mhz}
    return Status(sizes, f"{name:08x}" if name else None, changed, counters)


def upload(model: ModelOrPath, *, port: str, discard: bool = False, **where: Any) -> Upload:
    """Load a model until the board is next powered on; or check and repair it, if it is there."""
    model = as_model(model)
    with connect(port, model=model, **where) as device:
        repaired = device.load(model, discard=discard)
        alarms = device.model.alarms if device.plan.design.extras.sensor else None
        return Upload(f"{device.status()['model']:08x}", repaired, alarms)


def download(
    model: ModelOrPath,
    output: FilePath,
    *,
    port: str | None = None,
    state: FilePath | None = None,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    force: bool = False,
    **target: Any,
) -> Download:
    """Save the board's model, with all that it has learnt. `model` is the one that it was given.

    In place of a `port`, `state` is a file of the words that an exported core's driver saved. With
    `force`, the `output` may replace any file.
    """
    built_in = None if build is None else Built.at(build, board).folder / BUILT_IN_MODEL
    check_output(output, model, state, board, built_in, force=force)
    model = as_model(model)
    if state is not None and port is None:
        return _from_state(model, state, output)
    if state is not None or port is None:
        raise ThermoHDError("give either --port or --state")
    with connect(port, board=board, build=build, model=model, **target) as device:
        if not (device.attach(model) or device.attach(learning.emptied(model))):
            raise ThermoHDError("the board was given another model: name that one")
        changed, corrupted, found = device.status()["changed"], device.check(), device.read()
        modelfile.save(found, output)
        if changed:
            device.saved(found)
        elif corrupted:
            log.warning("The board's memory is corrupted, and so is this copy: upload the model")
    return Download(found, len(found.labels), corrupted)


def _from_state(model: Model, state: FilePath, output: FilePath) -> Download:
    from .ipcore import image_of_state

    there = image_of_state(state)
    if there.model != Image.of(model, there.design).model:
        raise ThermoHDError(f"the core that {state} is from was given another model: name that one")
    modelfile.save(found := there.restored(model, model.labels), output)
    return Download(found, len(found.labels), there.differing(Image.of(found, there.design)))


def provide(device: Device, model: Model) -> None:
    """Have `model` at work, but never in place of what a board has learnt or is in service with."""
    if device.attach(model):
        model = device.model
    else:
        if device.plan.design.extras.sensor and device.status()["model"]:
            raise ThermoHDError("the board is in service with another model: upload this one first")
        log.info("The board holds another model, so this one is uploaded")
    if repaired := device.load(model):
        log.warning("Repaired %d corrupted words of the board's memory", repaired)

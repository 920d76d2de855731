"""The commands that talk to a board: status, upload and download."""

import logging
from dataclasses import dataclass, field
from typing import Any

from thermohd.flow.board_file import BoardOrName
from thermohd.flow.build_folder import BUILT_IN_MODEL, BuildFolder
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file, online
from thermohd.golden.model.model import Label, Model
from thermohd.host.connection import connect
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output

log = logging.getLogger(__name__)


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
    built_in = None if build is None else BuildFolder.at(build, board).folder / BUILT_IN_MODEL
    check_output(output, model, state, board, built_in, force=force)
    model = as_model(model)
    if state is not None and port is None:
        return _from_state(model, state, output)
    if state is not None or port is None:
        raise ThermoHDError("give either --port or --state")
    with connect(port, board=board, build=build, model=model, **target) as device:
        if not (device.attach(model) or device.attach(online.emptied(model))):
            raise ThermoHDError("the board was given another model: name that one")
        changed, corrupted, found = device.status()["changed"], device.check(), device.read()
        model_file.save(found, output)
        if changed:
            device.saved(found)
        elif corrupted:
            log.warning("The board's memory is corrupted, and so is this copy: upload the model")
    return Download(found, len(found.labels), corrupted)


def _from_state(model: Model, state: FilePath, output: FilePath) -> Download:
    from .export import image_of_state

    there = image_of_state(state)
    if there.model != MemoryImage.of(model, there.design).model:
        raise ThermoHDError(f"the core that {state} is from was given another model: name that one")
    model_file.save(found := there.restored(model, model.labels), output)
    return Download(found, len(found.labels), there.differing(MemoryImage.of(found, there.design)))

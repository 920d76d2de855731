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
from thermohd.rtl.spec.saved_state import image_of_state
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    """What a board holds.

    Attributes
    ----------
    design
        The sizes and the options of the board's circuit.
    model_hash
        The hash of the model that the board was given, or None if it holds none.
    changed
        Whether the board has learnt anything that is not yet saved.
    counters
        The board's counters, by name.
    """

    design: dict[str, Any]
    model_hash: str | None
    changed: bool
    counters: dict[str, int]


@dataclass(frozen=True)
class Upload:
    """The result of loading a model into a board.

    Attributes
    ----------
    model_hash
        The hash of the model that the board now holds.
    repaired
        The number of corrupted words that were rewritten, if the board held this model already.
    alarms
        The classes for which a stand-alone board now raises its alarm.
    """

    model_hash: str
    repaired: int
    alarms: tuple[Label, ...] | None


@dataclass(frozen=True)
class Download:
    """A model that was read back from a board.

    Attributes
    ----------
    model, classes
        The model with all that it has learnt, and its number of classes.
    corrupted
        The number of words in the board's memory that did not have their expected value.
    """

    model: Model = field(repr=False)
    classes: int
    corrupted: int


def status(
    *,
    port: str,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    model: ModelOrPath | None = None,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
) -> Status:
    """Read a board's design, the hash of its model, and its counters.

    Parameters
    ----------
    port
        The board's serial port, or "virtual" for a simulated board.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    build
        In place of `board`: the folder of the build that the board is running.
    model
        The model of a virtual board that has no `build`.
    learn, spare, standalone
        The circuit of a virtual board that has no `build`, as for `estimate`.

    Returns
    -------
    Status
        What the board holds.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> thermohd.status(port="virtual", board="icebreaker", model=model).design["dim"]
    64
    """
    with connect(
        port, board=board, build=build, model=model, learn=learn, spare=spare, standalone=standalone
    ) as device:
        counters, design = device.status(), device.plan.design
    geometry, sensor = design.geometry, design.extras.sensor
    encoder = geometry.encoder
    model_hash, changed = counters.pop("model"), counters.pop("changed")
    sizes = {"encoder": encoder.kind, "features": encoder.features, "dim": encoder.dim}
    sizes |= {"bits": geometry.bits, "slots": geometry.classes, "learn": design.extras.learn}
    sizes |= {"standalone": sensor and sensor.bus, "clock_mhz": device.plan.clock_mhz}
    return Status(sizes, f"{model_hash:08x}" if model_hash else None, changed, counters)


def upload(
    model: ModelOrPath,
    *,
    port: str,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    discard: bool = False,
) -> Upload:
    """Load a model into a board, where it stays until the power goes off.

    If the board holds this model already, its memory is checked and repaired.

    Parameters
    ----------
    model
        The model, or the path of its file.
    port
        The board's serial port, or "virtual" for a simulated board.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    build
        In place of `board`: the folder of the build that the board is running.
    learn, spare, standalone
        The circuit of a virtual board that has no `build`, as for `estimate`.
    discard
        Overwrite what the board has learnt and not yet saved.

    Returns
    -------
    Upload
        The model's hash, and the number of words that were repaired.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> thermohd.upload(model, port="virtual", board="icebreaker").repaired
    0
    """
    model = as_model(model)
    with connect(
        port, board=board, build=build, model=model, learn=learn, spare=spare, standalone=standalone
    ) as device:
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
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    force: bool = False,
) -> Download:
    """Save a board's model, with all that it has learnt.

    Parameters
    ----------
    model
        The model that the board was given, or the path of its file.
    output
        The model file to write.
    port
        The board's serial port, or "virtual" for a simulated board.
    state
        In place of `port`: a file of the state that an exported core's driver saved.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    build
        In place of `board`: the folder of the build that the board is running.
    learn, spare, standalone
        The circuit of a virtual board that has no `build`, as for `estimate`.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Download
        The model, and the number of corrupted words in the board's memory.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> saved = thermohd.download(model, "learnt.thd", port="virtual", board="icebreaker")
    >>> saved.classes, saved.corrupted
    (3, 0)
    """
    built_in = None if build is None else BuildFolder.open(build, board).folder / BUILT_IN_MODEL
    check_output(output, model, state, board, built_in, force=force)
    model = as_model(model)
    if state is not None and port is None:
        return _from_state(model, state, output)
    if state is not None or port is None:
        raise ThermoHDError("give either --port or --state")
    with connect(
        port, board=board, build=build, model=model, learn=learn, spare=spare, standalone=standalone
    ) as device:
        if not (device.attach(model) or device.attach(online.emptied(model))):
            raise ThermoHDError("the board was given another model: name that one")
        changed = device.status()["changed"]
        corrupted = device.check()
        found = device.read()
        model_file.save(found, output)
        if changed:
            device.saved(found)
        elif corrupted:
            log.warning("The board's memory is corrupted, and so is this copy: upload the model")
    return Download(found, len(found.labels), corrupted)


def _from_state(model: Model, state: FilePath, output: FilePath) -> Download:
    """Save the model in a file of an exported core's state."""
    image = image_of_state(state)
    if image.model != MemoryImage.of(model, image.design).model:
        raise ThermoHDError(f"the core that {state} is from was given another model: name that one")
    model_file.save(found := image.restored(model, model.labels), output)
    return Download(found, len(found.labels), image.differing(MemoryImage.of(found, image.design)))

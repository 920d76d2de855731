"""Opening a real or virtual board, and making sure that it holds the right model."""

import logging
from collections.abc import Callable

import serial

from thermohd.alarms import AlarmRule
from thermohd.constraints import Board
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.build_folder import BuildFolder
from thermohd.flow.target import Target
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Model
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.storage.files import FilePath, ModelOrPath, as_model

from .device import Device
from .serial_port import open_serial_port
from .transport import Transport

log = logging.getLogger(__name__)

#: The name of the port that has a simulated board on it.
VIRTUAL = "virtual"
#: The function that opens a port, by the prefix of the port's name. The longest prefix that
#: matches is used, so a name with no other prefix is that of a serial port.
PORT_OPENERS: dict[str, Callable[[str, Board], Transport | serial.SerialBase]] = {
    "": open_serial_port,
}


def connect(
    port: str,
    *,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    model: ModelOrPath | None = None,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
) -> Device:
    """Open the board on a port, or a simulated board.

    A real board describes its own design, so only `board` or `build` is needed to open it. A
    simulated board holds the design in `build`, or else one that is planned for `model` with
    `learn`, `spare` and `standalone`. It needs a C++ compiler the first time that a design is used.

    Parameters
    ----------
    port : str
        A serial port such as "/dev/ttyUSB1" or "COM3", or "virtual" for a simulated board.
    board : str, path or Board, optional
        The name of a built-in board, or a board file. It is required unless `build` is given.
    build : path, optional
        The folder that `build` wrote, which names the board and the design.
    model : Model or path, optional
        The model that a simulated board starts with, if no `build` is given.
    learn : bool, default False
        Whether that simulated board has the on-chip learner.
    spare : int, default 0
        How many class slots that simulated board has beyond the model's classes.
    standalone : str, optional
        The sensor bus, "uart" or "spi", if that simulated board is to be a stand-alone one.

    Returns
    -------
    Device
        The open board. Use it in a ``with`` statement, which closes the port at its end. Call its
        `load` or `attach` method before classifying.

    Raises
    ------
    ThermoHDError
        If an option is missing or invalid, or no ThermoHD bitstream answers on the port.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64, basis="hadamard", points=2, sigma=1.0).model
    >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
    ...     device.attach(model)
    ...     device.predict(X[:3]).tolist()
    True
    [0, 0, 0]
    """
    built = None if build is None else BuildFolder.open(build, board)
    if built:
        hardware = built.plan.board
    elif board is not None:
        hardware = board_named(board)
    else:
        raise ThermoHDError("name the board with --board, or its build's folder with --build")
    target = Target(board=hardware, learn=learn, spare=spare, standalone=standalone)
    opened: Transport | serial.SerialBase
    if port == VIRTUAL:
        opened = _virtual_board(built, model, target)
    else:
        prefix = max(filter(port.startswith, PORT_OPENERS), key=len)
        opened = PORT_OPENERS[prefix](port, hardware)
    try:
        return Device(opened, hardware)
    except BaseException:
        opened.close()
        raise


def _virtual_board(
    built: BuildFolder | None, model: ModelOrPath | None, target: Target
) -> serial.SerialBase:
    """Return a simulated board that holds the build, or else `model` as planned for `target`."""
    from thermohd.sim.compiled.virtual_board import VirtualBoard

    if built:
        return VirtualBoard(built.plan, MemoryImage.of(built.model, built.plan.design))
    if model is None:
        raise ThermoHDError("a virtual board needs a build: name its folder with --build")
    return VirtualBoard(*target.plan_and_image(AlarmRule().apply_to(as_model(model))))


def ensure_model(device: Device, model: Model) -> None:
    """Make sure that `device` holds `model`: upload it, or check and repair it if it is there.

    This never overwrites what a board has learnt, or the model of a stand-alone board in service.
    """
    if device.attach(model):
        model = device.model
    else:
        if device.plan.design.extras.sensor and device.status()["model"]:
            raise ThermoHDError("the board is in service with another model: upload this one first")
        log.info("The board holds another model, so this one is uploaded")
    if repaired := device.load(model):
        log.warning("Repaired %d corrupted words of the board's memory", repaired)

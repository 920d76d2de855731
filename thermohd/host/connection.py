"""Opening a real or virtual board, and making sure that it holds the right model."""

import logging
from typing import Any

import serial

from thermohd.alarms import AlarmRule
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.build_folder import BuildFolder
from thermohd.flow.target import Target
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Model
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.storage.files import FilePath, ModelOrPath, as_model

from .device import Device
from .session import POLL_SECONDS

log = logging.getLogger(__name__)
VIRTUAL = "virtual"
_WRITE_SECONDS = 30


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
    built = None if build is None else BuildFolder.at(build, board)
    if board is None and built is None:
        raise ThermoHDError("name the board with --board, or its build's folder with --build")
    hardware = built.plan.board if built else board_named(board or "")
    line: serial.SerialBase
    if port == VIRTUAL:
        from thermohd.sim.compiled.virtual_board import VirtualBoard

        if built:
            line = VirtualBoard(built.plan, MemoryImage.of(built.model, built.plan.design))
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

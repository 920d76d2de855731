"""The host's end of the UART link, through pyserial."""

import math

import serial

from thermohd.constraints import Board
from thermohd.rtl.lib.uart import BITS_PER_BYTE

from .transport import Transport

#: The port's read timeout. A longer wait is made of several reads.
_POLL_SECONDS = 0.02
_WRITE_TIMEOUT_SECONDS = 30
#: The time allowed for a reply to cross a USB adapter.
_ADAPTER_SECONDS = 0.1


def open_serial_port(name: str, board: Board) -> serial.SerialBase:
    """Open the serial port `name`, such as /dev/ttyUSB1 or COM3, at the board's baud rate."""
    return serial.Serial(
        name,
        board.baud,
        timeout=_POLL_SECONDS,
        write_timeout=_WRITE_TIMEOUT_SECONDS,
        exclusive=True,
    )


class SerialTransport(Transport):
    """A transport over an open pyserial port, real or virtual.

    The port's timeout is set here and never again: pyserial reconfigures the port for any change of
    a setting, which on macOS and Windows corrupts the bytes that are still being sent.
    """

    def __init__(self, port: serial.Serial) -> None:
        if port.timeout != _POLL_SECONDS:
            port.timeout = _POLL_SECONDS
        self._port = port

    def send(self, data: bytes) -> None:
        self._port.write(data)

    def receive(self, seconds: float) -> bytes:
        if not seconds:
            return self._port.read(self._port.in_waiting)
        for _ in range(math.ceil(seconds / _POLL_SECONDS)):
            if data := self._port.read(self._port.in_waiting or 1):
                return data
        return b""

    def reply_seconds(self, exchange_bytes: int) -> float:
        """Allow twice the time that the bytes take on the line, and that of the USB adapter."""
        return _ADAPTER_SECONDS + 2 * BITS_PER_BYTE * exchange_bytes / self._port.baudrate

    def close(self) -> None:
        self._port.close()

"""A board in the compiled simulator, behind a serial port."""

import ctypes
from typing import Any

import numpy as np
import serial

from thermohd.golden.arrays import Array
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.planner.rates import require_row_rate
from thermohd.rtl.sensors.spi import SPI_DIVISOR
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.protocol import frame
from thermohd.rtl.spec.transfers import flash_contents
from thermohd.rtl.top.io import BoardIO
from thermohd.rtl.top.system import SHOWN, System
from thermohd.rtl.vendor.reset import PowerOnReset

from . import compiler
from .translators import Cxxrtl

#: The input pins, as the harness numbers them.
_RX, _DATA, _CLOCK, _SELECT = 1, 2, 4, 8
_IDLE = _RX | _DATA | _SELECT
_FOR_EVER = 1 << 40


class VirtualBoard(serial.SerialBase):
    """All of a board's top level but its PLL, down to the bits on its pins, once it has booted.

    `flash` is what its configuration flash holds; by default, what a build puts there. Time passes
    only inside its methods, and `timeout` is in the board's seconds.

    As on a real adapter, `write` returns while its bytes are still under way. Changing a setting of
    the port before they have gone, `timeout` included, loses them.
    """

    def __init__(self, plan: Plan, image: MemoryImage, flash: bytes | None = None) -> None:
        super().__init__(baudrate=plan.board.baud, timeout=1)
        parts = {
            "reset": PowerOnReset(plan.board.family, plan.clock_mhz),
            "lines": BoardIO(plan),
            "station": System(plan, image.built_in),
        }
        self._plan, self._library = plan, compiler.load(parts, "board", Cxxrtl())
        handle, number = ctypes.c_void_p, ctypes.c_int64
        array = np.ctypeslib.ndpointer(flags="C")
        for name, result, arguments in (
            ("power_on", handle, [number, number, ctypes.c_char_p, number]),
            ("power_off", None, [handle]),
            ("drive", None, [handle, array, array, number, number]),
            ("collect", number, [handle, number, array, number]),
            ("result_pins", number, [handle]),
        ):
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._flash = flash_contents(b"", image) if flash is None else flash
        self._board = None
        self.power_cycle()

    def power_cycle(self) -> None:
        self.close()
        clock_mhz, divisor = self._plan.clock_mhz, self._plan.divisor(self.baudrate)
        self._board = self._library.power_on(clock_mhz, divisor, self._flash, len(self._flash))
        self.is_open, self._under_way = True, b""
        self._drive([_IDLE], [_FOR_EVER])

    def close(self) -> None:
        if self.is_open:
            self._library.power_off(self._board)
        self.is_open = False

    def _reconfigure_port(self) -> None:
        """pyserial calls this when a setting changes."""
        self._under_way = b""

    def write(self, data: Any, /) -> int:
        self.flush()
        self._under_way = bytes(data)
        return len(data)

    def flush(self) -> None:
        """Let the time pass that the bytes under way take to reach the board."""
        bits, self._under_way = _uart_bits(self._under_way), b""
        self._drive(_IDLE & ~_RX | _RX * bits, self._bit_cycles(len(bits), self.baudrate))

    def read(self, size: int = 1, /) -> bytes:
        if self.in_waiting < size and self._under_way:
            self.flush()
        if self.in_waiting < size:
            seconds = self.timeout
            cycles = _FOR_EVER if seconds is None else int(seconds * self._plan.clock_mhz * 1e6)
            self._drive([_IDLE], [cycles], size)
        return self._collect(0, size).astype(np.uint8).tobytes()

    @property
    def in_waiting(self) -> int:
        self._drive([], [])
        return int(self._library.collect(self._board, 0, np.empty(0, np.uint32), 0))

    @property
    def pins_of(self) -> Any:
        """The fields of `SHOWN`, as a stand-alone board's pins are now."""
        self.flush()
        return SHOWN.from_bits(self._library.result_pins(self._board))

    def sense(self, rows: Array, rate: float | None = None) -> list[Any]:
        """Send rows of readings as the sensor would, `rate` a second or else back to back.

        Returns the pins as they were at each result. A rate that the wire cannot carry is refused.
        """
        return self.sense_bytes(on_the_wire(self._plan, rows), rate)

    def sense_bytes(self, rows: list[bytes], rate: float | None = None) -> list[Any]:
        """As `sense`, for each row's bytes on the wire."""
        sensor = self._plan.design.extras.sensor
        assert sensor
        if rate is not None and rows:
            require_row_rate(self._plan, rows, rate)
        self.flush()
        period = 0 if rate is None else min(self._plan.clock_mhz * 1e6 / rate, _FOR_EVER)
        # The cycles until the next row is due. A row with many escapes may make the next ones late.
        early = 0.0
        for row in rows:
            if sensor.bus == "uart":
                levels = _IDLE & ~_DATA | _DATA * _uart_bits(row)
                cycles = self._bit_cycles(len(levels), self._plan.board.sensor_baud)
            else:
                bits = np.unpackbits(np.frombuffer(row, np.uint8))
                levels = np.r_[(_RX | _DATA * bits[:, None] | [0, _CLOCK]).ravel(), _RX, _IDLE]
                cycles = np.full(len(levels), SPI_DIVISOR // 2)
            early += period - cycles.sum()
            rest = max(round(early), 0)
            early -= rest
            self._drive(np.r_[levels, _IDLE], np.r_[cycles, rest])
        self._drive([_IDLE], [_FOR_EVER])
        return [SHOWN.from_bits(pins) for pins in self._collect(1, len(rows) + 1).tolist()]

    def _bit_cycles(self, bits: int, baud: float) -> Array:
        """At the sender's own exact rate, which the board's divisor may only approach."""
        edges = np.rint(np.arange(bits + 1) * (self._plan.clock_mhz * 1e6 / baud))
        return np.asarray(np.diff(edges), np.int64)

    def _drive(self, levels: Any, cycles: Any, enough: int = 0) -> None:
        """The simulator stops short of a long time once nothing changes any more."""
        if not self.is_open:
            raise serial.PortNotOpenError
        levels, cycles = np.asarray(levels, np.uint8), np.asarray(cycles, np.int64)
        self._library.drive(self._board, levels, cycles, len(levels), enough)

    def _collect(self, which: int, most: int) -> Array:
        found = np.empty(most, np.uint32)
        return found[: self._library.collect(self._board, which, found, most)]


def on_the_wire(plan: Plan, rows: Array) -> list[bytes]:
    """The bytes that the sensor of a stand-alone design sends for each row of readings."""
    sensor = plan.design.extras.sensor
    assert sensor
    contents = [row.tobytes() for row in rows.astype("<i2")]
    return [*map(frame, contents)] if sensor.bus == "uart" else contents


def _uart_bits(data: bytes) -> Array:
    bits = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
    return np.pad(bits, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1))).ravel()

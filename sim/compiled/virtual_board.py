"""A whole board in the compiled simulator, behind a pyserial port."""

import ctypes
from typing import Any

import numpy as np
import serial
from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.arrays import Array
from thermohd.rtl.lib.uart import BITS_PER_BYTE
from thermohd.rtl.link import link_of
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.planner.rates import require_row_rate
from thermohd.rtl.sensors import bus_of
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.transfers import flash_contents
from thermohd.rtl.top.io import FLASH_PORTS, BoardIO
from thermohd.rtl.top.system import RESULT_PINS, WIRES, System
from thermohd.rtl.vendor.reset import PowerOnReset

from . import compiler
from .drivers import LINK_DRIVERS, SENSOR_DRIVERS
from .translators import Cxxrtl
from .waveform import Waveform

#: The numbers of the queues in board.cc.
_HOST_BYTES, _RESULTS = 0, 1
#: A number of cycles that is never reached, because the harness stops once nothing changes.
_UNTIL_IDLE = 1 << 40


class VirtualBoard(serial.SerialBase):
    """Simulates a board's whole top level except its PLL, down to the bits on its pins.

    Time passes only inside this object's methods, and `timeout` is in the board's own seconds. The
    board has finished booting when the constructor returns.

    As on a real USB adapter, `write` returns while its bytes are still on their way. Changing a
    setting of the port before they have arrived, `timeout` included, loses them.

    Parameters
    ----------
    plan : Plan
        The design, the board and the clock.
    image : MemoryImage
        The model that the board is built with.
    flash : bytes, optional
        The contents of the configuration flash. The default is what a build puts there.
    """

    def __init__(self, plan: Plan, image: MemoryImage, flash: bytes | None = None) -> None:
        link = link_of(plan.design)
        # pyserial states a speed in baud, so this is the speed of an equally fast UART.
        baudrate = round(BITS_PER_BYTE * link.bytes_per_second(plan.board))
        super().__init__(baudrate=baudrate, timeout=1)
        self._plan = plan
        self._link_driver = LINK_DRIVERS[link.name]
        io = _PackedIO(plan)
        self._input_bits, self._idle_levels = io.input_bits, io.inputs.init
        parts = {
            "board_reset": PowerOnReset(plan.board.family, plan.clock_mhz),
            "board_io": io,
            "board_system": System(plan, image.built_in),
        }
        self._library = _load_harness(parts, self._link_driver.listener(plan))
        self._flash = flash_contents(b"", image) if flash is None else flash
        self._board = None
        self.power_cycle()

    def power_cycle(self) -> None:
        """Switch the board off and on again, and wait until it has booted."""
        self.close()
        self._board = self._library.power_on(self._plan.clock_mhz, self._flash, len(self._flash))
        self.is_open = True
        self._unsent = b""
        self._wait(_UNTIL_IDLE)

    def close(self) -> None:
        """Switch the board off."""
        if self.is_open:
            self._library.power_off(self._board)
        self.is_open = False

    def _reconfigure_port(self) -> None:
        """Lose the bytes that are on their way. pyserial calls this when a setting changes."""
        self._unsent = b""

    def write(self, data: Any, /) -> int:
        """Start to send `data`, once the bytes of the previous write have arrived."""
        self.flush()
        self._unsent = bytes(data)
        return len(data)

    def flush(self) -> None:
        """Simulate until the bytes that were written have reached the board."""
        data, self._unsent = self._unsent, b""
        self._play(self._link_driver.send(self._plan, data, self.baudrate))

    def read(self, size: int = 1, /) -> bytes:
        """Return up to `size` bytes from the board, after simulating for at most `timeout`."""
        if self.in_waiting < size and self._unsent:
            self.flush()
        if self.in_waiting < size:
            seconds = self.timeout
            cycles = _UNTIL_IDLE if seconds is None else int(seconds * self._plan.clock_mhz * 1e6)
            self._wait(cycles, enough_bytes=size)
        return self._collect(_HOST_BYTES, size).astype(np.uint8).tobytes()

    @property
    def in_waiting(self) -> int:
        """How many bytes from the board can be read without simulating any further."""
        return int(self._library.collect(self._handle, _HOST_BYTES, np.empty(0, np.uint32), 0))

    @property
    def pins(self) -> Any:
        """The state of a stand-alone board's result pins, with the fields of `RESULT_PINS`."""
        self.flush()
        return RESULT_PINS.from_bits(self._library.result_pins(self._handle))

    def sense(self, rows: Array, rate: float | None = None) -> list[Any]:
        """Send rows of readings to a stand-alone board, as its sensor would.

        Parameters
        ----------
        rows : array of shape (n, channels)
            The raw 16-bit readings.
        rate : float, optional
            The rows a second. The default is back to back. A rate that the sensor bus cannot carry
            is refused.

        Returns
        -------
        list
            The state of `pins` at each result.
        """
        return self.sense_bytes(encode_rows(self._plan, rows), rate)

    def sense_bytes(self, rows: list[bytes], rate: float | None = None) -> list[Any]:
        """Do the same as `sense`, with each row given as its bytes on the wire."""
        bus = bus_of(self._plan.design)
        assert bus
        if rate is not None and rows:
            require_row_rate(self._plan, rows, rate)
        self.flush()
        period = 0 if rate is None else min(self._plan.clock_mhz * 1e6 / rate, _UNTIL_IDLE)
        # This goes negative if a row with many escaped bytes makes the next ones late.
        cycles_to_next_row = 0.0
        for row in rows:
            waveform = SENSOR_DRIVERS[bus.name](self._plan, row)
            self._play(waveform)
            cycles_to_next_row += period - waveform.cycles.sum()
            gap = max(round(cycles_to_next_row), 0)
            self._wait(gap)
            cycles_to_next_row -= gap
        self._wait(_UNTIL_IDLE)
        return [
            RESULT_PINS.from_bits(pins) for pins in self._collect(_RESULTS, len(rows) + 1).tolist()
        ]

    @property
    def _handle(self) -> Any:
        """The harness's pointer to the board, which is valid only while the port is open."""
        if not self.is_open:
            raise serial.PortNotOpenError
        return self._board

    def _play(self, waveform: Waveform) -> None:
        """Simulate the board while `waveform` is on its input pins."""
        levels = np.full(len(waveform.cycles), self._idle_levels, np.uint32)
        for port, level in waveform.levels.items():
            mask = np.uint32(1 << self._input_bits[port])
            levels = np.where(level, levels | mask, levels & ~mask)
        cycles = np.ascontiguousarray(waveform.cycles, np.int64)
        self._library.drive(self._handle, levels, cycles, len(levels), 0)

    def _wait(self, cycles: int, enough_bytes: int = 0) -> None:
        """Simulate with idle pins, for `cycles` or until `enough_bytes` wait for the host."""
        levels = np.array([self._idle_levels], np.uint32)
        self._library.drive(self._handle, levels, np.array([cycles], np.int64), 1, enough_bytes)

    def _collect(self, queue: int, limit: int) -> Array:
        """Take up to `limit` entries out of one of the harness's queues."""
        entries = np.empty(limit, np.uint32)
        return entries[: self._library.collect(self._handle, queue, entries, limit)]


def encode_rows(plan: Plan, rows: Array) -> list[bytes]:
    """Return the bytes that the sensor of a stand-alone design sends for each row of readings."""
    bus = bus_of(plan.design)
    assert bus
    return [bus.encode_row(row.tobytes()) for row in rows.astype("<i2")]


class _PackedIO(wiring.Component):  # type: ignore[misc]  # Amaranth ships no types.
    """`BoardIO` with its link's and sensor's pins packed into words, so one harness fits them all.

    It adds no logic and no delay.

    Members
    -------
    inputs : In(len(input_bits))
        The input pins of the link and the sensor bus. Its initial value has their idle levels, and
        the attribute `input_bits` gives each port's bit.
    link_outputs : Out(number of the link's outputs)
        The link's output pins, in the order of its `ports`.
    the members of `FLASH_PORTS`, and wires
        These are as in `BoardIO`.
    """

    def __init__(self, plan: Plan) -> None:
        self._io = BoardIO(plan)
        link, bus = link_of(plan.design), bus_of(plan.design)
        inputs = link.ports_with(In) + (bus.ports_with(In) if bus else [])
        self.input_bits = {port: bit for bit, port in enumerate(inputs)}
        self._link_outputs = link.ports_with(Out)
        idle = sum(getattr(self._io, port).init << bit for port, bit in self.input_bits.items())
        super().__init__(
            {
                "inputs": In(len(inputs), init=idle),
                "link_outputs": Out(len(self._link_outputs)),
                **FLASH_PORTS,
                "wires": Out(WIRES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.io = io = self._io
        wiring.connect(m, io.wires, wiring.flipped(self.wires))
        m.d.comb += [
            Cat(getattr(io, port) for port in self.input_bits).eq(self.inputs),
            self.link_outputs.eq(Cat(getattr(io, port) for port in self._link_outputs)),
            self.flash_select.eq(io.flash_select),
            self.flash_clock.eq(io.flash_clock),
            self.flash_command.eq(io.flash_command),
            io.flash_data.eq(self.flash_data),
        ]
        return m


def _load_harness(parts: dict[str, wiring.Component], listener: str) -> ctypes.CDLL:
    """Return board.cc compiled with `parts` and `listener`, with its functions' types declared."""
    library = compiler.load(parts, "board", Cxxrtl(), headers={"listener.h": listener})
    handle, number, array = ctypes.c_void_p, ctypes.c_int64, np.ctypeslib.ndpointer(flags="C")
    for name, result, arguments in (
        ("power_on", handle, [number, ctypes.c_char_p, number]),
        ("power_off", None, [handle]),
        ("drive", None, [handle, array, array, number, number]),
        ("collect", number, [handle, number, array, number]),
        ("result_pins", number, [handle]),
    ):
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library

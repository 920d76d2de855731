"""The sensor bus over a UART: 8N1 at the board's `sensor_baud`, one HDLC-framed packet a row."""

from types import MappingProxyType

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.constraints import Board
from thermohd.rtl.lib.uart import BITS_PER_BYTE, Receiver
from thermohd.rtl.link.hdlc import CONTENTS, Deframer
from thermohd.rtl.link.uart import cycles_per_bit
from thermohd.rtl.spec.protocol import CRC_BYTES, encode_packet

from .bus import SensorBus
from .spi import SpiBus


class UartBus(SensorBus):
    """A sensor that sends its rows on one wire, each with a CRC."""

    name = "uart"
    ports = MappingProxyType({"sensor_data": In(1, init=1)})
    luts = 150
    too_slow_advice = f"use --standalone {SpiBus.name}, or a board file with a higher sensor_baud"
    smaller_bus = SpiBus.name

    def component(self, board: Board, clock_mhz: int) -> wiring.Component:
        return UartRowReceiver(cycles_per_bit(clock_mhz, board.sensor_baud))

    def encode_row(self, row: bytes) -> bytes:
        return encode_packet(row)

    def wire_bytes(self, row_bytes: int) -> int:
        """Add the CRC and the two flags, and assume that no byte is escaped."""
        return row_bytes + CRC_BYTES + 2

    def cycles_per_row(self, wire_bytes: float, board: Board, clock_mhz: int) -> float:
        return BITS_PER_BYTE * wire_bytes * clock_mhz * 1e6 / board.sensor_baud

    def describe(self, board: Board, clock_mhz: int) -> str:
        return f"a UART at {board.sensor_baud:,} baud"


class UartRowReceiver(wiring.Component):
    """Receives HDLC-framed rows on a UART line. A row is intact if its CRC is right.

    The timing of `o` is that of `Deframer`, counted from the middle of each stop bit. Reset drops
    the row in progress.

    Parameters
    ----------
    divisor : int
        Clock cycles for each bit.

    Members
    -------
    sensor_data : In(1)
        The line from the sensor. It may be asynchronous.
    o : Out(CONTENTS)
        The bytes of each row.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({**UartBus.ports, "o": Out(CONTENTS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.deframer = deframer = Deframer()
        m.d.comb += receiver.pin.eq(self.sensor_data)
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, deframer.o, wiring.flipped(self.o))
        return m

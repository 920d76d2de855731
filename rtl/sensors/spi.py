"""The sensor bus over SPI, in mode 0 with the high bit first. The sensor drives the clock."""

from types import MappingProxyType

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from thermohd.constraints import Board
from thermohd.rtl.lib.pipeline import counter, register
from thermohd.rtl.link.hdlc import CONTENTS

from .bus import SensorBus

#: A period of the SPI clock must last at least this many of the board's clock cycles.
MIN_CYCLES_PER_BIT = 8


class SpiBus(SensorBus):
    """A sensor that is the SPI controller, and sends one row each time it selects the board."""

    name = "spi"
    ports = MappingProxyType(
        {"sensor_data": In(1, init=1), "sensor_clock": In(1), "sensor_select": In(1, init=1)}
    )
    luts = 50

    def component(self, board: Board, clock_mhz: int) -> wiring.Component:
        return SpiRowReceiver()

    def cycles_per_row(self, wire_bytes: float, board: Board, clock_mhz: int) -> float:
        """Count one SPI clock period for each bit, and one idle period between rows."""
        return (8 * wire_bytes + 1) * MIN_CYCLES_PER_BIT

    def describe(self, board: Board, clock_mhz: int) -> str:
        return f"SPI at {clock_mhz / MIN_CYCLES_PER_BIT:g} MHz"


class SpiRowReceiver(wiring.Component):
    """An SPI peripheral that takes all that is clocked in during one selection as a row.

    A row is intact if it has whole bytes. A byte appears on `o` three cycles after the clock edge
    of its last bit, and `o.intact` or `o.damaged` pulses three cycles after `sensor_select` rises.
    Reset drops the bits received so far. All three pins may be asynchronous.

    Members
    -------
    sensor_data : In(1)
        The data, which is sampled at the rising edge of `sensor_clock`.
    sensor_clock : In(1)
        The SPI clock, with a period of at least `MIN_CYCLES_PER_BIT` cycles.
    sensor_select : In(1)
        The chip select, active low.
    o : Out(CONTENTS)
        The bytes of each row.
    """

    def __init__(self) -> None:
        super().__init__({**SpiBus.ports, "o": Out(CONTENTS)})

    def elaborate(self, platform: object) -> Module:
        m, o = Module(), self.o
        pins = Cat(self.sensor_data, self.sensor_clock, self.sensor_select)
        synchronized = Signal(3, init=0b100)
        m.submodules.synchronizer = FFSynchronizer(pins, synchronized, init=synchronized.init)
        data, clock, deselected = synchronized
        rising_edge = clock & ~register(m, clock, "clock_was_high") & ~deselected
        bit, last_bit = counter(m, 8, rising_edge, clear=deselected, name="bit")
        row_started = Signal()
        m.d.sync += [
            row_started.eq(~deselected & (row_started | rising_edge)),
            o.valid.eq(rising_edge & last_bit),
            o.intact.eq(deselected & row_started & (bit == 0)),
            o.damaged.eq(deselected & row_started & (bit != 0)),
        ]
        with m.If(rising_edge):
            m.d.sync += o.payload.eq(Cat(data, o.payload))
        return m

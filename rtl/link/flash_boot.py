"""Reading the model from the SPI configuration flash after power-on."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, lookup
from thermohd.rtl.spec.transfers import FLASH_OFFSET

#: The reader gives up after 2 ** _COUNT_BITS bytes, which is more than any model takes.
_COUNT_BITS = 19
#: The commands of a 25-series flash: release from deep power-down, and read data.
_WAKE, _READ = 0xAB, 0x03
#: A flash takes 3 to 30 microseconds to wake. This many bytes take 58 at the highest clock.
_WAKING_BYTES = 128


class FlashReader(wiring.Component):
    """Streams the flash's contents from `FLASH_OFFSET` onwards, starting at reset.

    A bootloader may have put the flash into deep power-down, so the reader wakes it and waits
    before it sends the read command. The SPI clock is a quarter of the board's, in mode 0. Without
    `stop`, the reader gives up after 512 kB. Only a reset starts it again.

    Members
    -------
    select : Out(1)
        The flash's chip select, active low.
    clock : Out(1)
        The SPI clock.
    command : Out(1)
        The data to the flash.
    data : In(1)
        The data from the flash.
    stop : In(1)
        Ends the reading.
    active : Out(1)
        High from reset until one cycle after `stop`.
    o : Out(stream.Signature(8, always_ready=True))
        The bytes that were read, one every 32 cycles.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "select": Out(1, init=1),
                "clock": Out(1),
                "command": Out(1),
                "data": In(1),
                "stop": In(1),
                "active": Out(1, init=1),
                "o": Out(stream.Signature(8, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        phase, byte_ends = counter(m, 32, self.active, name="phase")
        selected = Signal()
        reading = Signal()
        byte_count = Signal(_COUNT_BITS + 1)
        # These eight bytes repeat on `command`. The flash sees only those for which it is selected.
        command_bytes = [0, _WAKE, 0, 0, _READ, *FLASH_OFFSET.to_bytes(3, "big")]
        command_bits = [byte >> (7 - n) & 1 for byte in command_bytes for n in range(8)]
        m.d.sync += [
            self.active.eq(self.active & ~self.stop & ~byte_count[-1]),
            self.select.eq(~(self.active & selected)),
            self.clock.eq(self.active & selected & phase[1]),
            self.command.eq(lookup(command_bits, Cat(phase[2:], byte_count[:3]), 1)),
            self.o.valid.eq(self.active & reading & byte_ends),
        ]
        with m.If(phase[:2].all()):
            m.d.sync += self.o.payload.eq(Cat(self.data, self.o.payload))
        with m.If(self.active & byte_ends):
            m.d.sync += byte_count.eq(byte_count + 1)
            with m.If(~reading):
                finished = byte_count[: _WAKING_BYTES.bit_length()]
                m.d.sync += selected.eq((finished == 0) | (finished >= _WAKING_BYTES + 3))
                m.d.sync += reading.eq(finished == _WAKING_BYTES + 7)
        return m

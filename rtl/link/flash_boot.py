"""Reading the model from the configuration flash after power-on."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, lookup
from thermohd.rtl.spec.transfers import FLASH_OFFSET

_FLASH_BITS = 19
_WAKE, _READ = 0xAB, 0x03
#: A flash takes from 3 to 30 microseconds to wake. This many bytes last 58 at the highest clock.
_WAKING_BYTES = 128


class FlashReader(wiring.Component):
    """After reset, the flash's bytes from `FLASH_OFFSET`, 32 cycles apart, until `stop`.

    Our bitstreams leave the flash awake, but a bootloader may have sent it to sleep, so this wakes
    it first. With no `stop` it gives up after 512 kB, which is more than any model takes.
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
        phase, byte_end = counter(m, 32, self.active, name="phase")
        talking, reading, count = Signal(), Signal(), Signal(_FLASH_BITS + 1)
        words = [0, _WAKE, 0, 0, _READ, *FLASH_OFFSET.to_bytes(3, "big")]
        bits = [word >> 7 - n & 1 for word in words for n in range(8)]
        m.d.sync += [
            self.active.eq(self.active & ~self.stop & ~count[-1]),
            self.select.eq(~(self.active & talking)),
            self.clock.eq(self.active & talking & phase[1]),
            self.command.eq(lookup(bits, Cat(phase[2:], count[:3]), 1)),
            self.o.valid.eq(self.active & reading & byte_end),
        ]
        with m.If(phase[:2].all()):
            m.d.sync += self.o.payload.eq(Cat(self.data, self.o.payload))
        with m.If(self.active & byte_end):
            m.d.sync += count.eq(count + 1)
            with m.If(~reading):
                low = count[: _WAKING_BYTES.bit_length()]
                m.d.sync += talking.eq((low == 0) | (low >= _WAKING_BYTES + 3))
                m.d.sync += reading.eq(low == _WAKING_BYTES + 7)
        return m

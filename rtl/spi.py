"""SPI, mode 0 and high bit first: a sensor's rows, and the configuration flash."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .framing import CONTENTS
from .pipeline import counter, lookup, named

#: The sensor's clock may be at most the board's over this.
SPI_DIVISOR = 8
#: Where the model lies in the flash: just past the UP5K's bitstream of 104 kB.
FLASH_OFFSET = 0x2_0000
_FLASH_BITS = 19
_WAKE, _READ = 0xAB, 0x03
#: A flash takes from 3 to 30 microseconds to wake. This many bytes last 58 at the highest clock.
_WAKING_BYTES = 128


class SpiReceiver(wiring.Component):
    """What is clocked in while `select` is low is one frame. It is intact if it has whole bytes."""

    def __init__(self) -> None:
        pins = {"data": In(1), "clock": In(1), "select": In(1, init=1)}
        super().__init__({**pins, "o": Out(CONTENTS)})

    def elaborate(self, platform: object) -> Module:
        m, o = Module(), self.o
        data, clock, idle = pins = Signal(3, init=0b100)
        m.submodules.synchronizer = FFSynchronizer(
            Cat(self.data, self.clock, self.select), pins, init=pins.init
        )
        rising = clock & ~named(m, clock, "was_high", "sync") & ~idle
        bit, final = counter(m, 8, rising, clear=idle, name="bit")
        begun = Signal()
        m.d.sync += [
            begun.eq(~idle & (begun | rising)),
            o.valid.eq(rising & final),
            o.intact.eq(idle & begun & (bit == 0)),
            o.damaged.eq(idle & begun & (bit != 0)),
        ]
        with m.If(rising):
            m.d.sync += o.payload.eq(Cat(data, o.payload))
        return m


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

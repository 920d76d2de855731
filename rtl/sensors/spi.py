"""A sensor's rows over SPI, in mode 0 with the high bit first."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, register
from thermohd.rtl.link.hdlc import CONTENTS

#: The sensor's clock may be at most the board's over this.
SPI_DIVISOR = 8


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
        rising = clock & ~register(m, clock, "was_high") & ~idle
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

"""8N1 serial bits."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .pipeline import counter


class Receiver(wiring.Component):
    """Bytes from `pin`, `divisor` cycles a bit, sampled at mid-bit. A bad stop bit drops a byte."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"pin": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, active, middle = Signal(init=1), Signal(), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.pin, line, init=1)
        phase, _ = counter(m, self._divisor, active, clear=~active, name="phase")
        bit, stop = counter(m, 10, middle, clear=~active, name="bit")
        m.d.sync += [middle.eq(active & (phase == self._divisor // 2 - 2)), self.o.valid.eq(0)]
        with m.If(~active):
            m.d.sync += active.eq(~line)
        with m.Elif(middle):
            with m.If(stop):
                m.d.sync += [active.eq(0), self.o.valid.eq(line)]
            with m.Elif((bit == 0) & line):
                m.d.sync += active.eq(0)  # A glitch, not a start bit.
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m


class Transmitter(wiring.Component):
    """Bytes to `pin`, `divisor` cycles a bit."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "pin": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        active, bits = Signal(), Signal(8)
        _, tick = counter(m, self._divisor, active, name="phase")
        _, stop = counter(m, 10, tick, name="bit")
        m.d.comb += self.i.ready.eq(~active)
        with m.If(~active):
            m.d.sync += [
                active.eq(self.i.valid),
                self.pin.eq(~self.i.valid),
                bits.eq(self.i.payload),
            ]
        with m.Elif(tick):
            m.d.sync += [Cat(self.pin, bits).eq(Cat(bits, 1)), active.eq(~stop)]
        return m

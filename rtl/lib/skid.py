"""A cut in a stream's `ready` path."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class SkidBuffer(wiring.Component):
    """Passes beats through with no delay, and catches the one that a stall leaves in flight.

    That makes `i.ready` a register, so a stall has a whole cycle to reach the stages behind it.
    `will_be_ready` is its value in the next cycle.
    """

    def __init__(self, signature: stream.Signature) -> None:
        super().__init__({"i": In(signature), "o": Out(signature), "will_be_ready": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        payload = self.i.payload.as_value()
        empty, caught = Signal(init=1), Signal(len(payload), reset_less=True)
        m.d.comb += [
            self.i.ready.eq(empty),
            self.o.valid.eq(self.i.valid | ~empty),
            self.o.payload.eq(Mux(empty, payload, caught)),
            self.will_be_ready.eq(self.o.ready | ~self.o.valid),
        ]
        m.d.sync += [empty.eq(self.will_be_ready), caught.eq(self.o.payload)]
        return m

"""A skid buffer, which puts a register in a stream's `ready` path."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class SkidBuffer(wiring.Component):
    """Passes beats through with no delay, and catches the one that a stall leaves in flight.

    That makes `i.ready` a register, so a stall has a whole cycle to reach the stages behind it.
    Reset drops the beat that was caught.

    Parameters
    ----------
    signature : stream.Signature
        The signature of both streams.

    Members
    -------
    i : In(signature)
        The input. Its `ready` is high while the buffer is empty, and does not wait for `valid`.
    o : Out(signature)
        The output: the beat that was caught if there is one, and otherwise the beat on `i`.
    will_be_ready : Out(1)
        The value that `i.ready` will have in the next cycle.
    """

    def __init__(self, signature: stream.Signature) -> None:
        super().__init__({"i": In(signature), "o": Out(signature), "will_be_ready": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        payload = self.i.payload.as_value()
        empty = Signal(init=1)
        caught = Signal(len(payload), reset_less=True)
        m.d.comb += [
            self.i.ready.eq(empty),
            self.o.valid.eq(self.i.valid | ~empty),
            self.o.payload.eq(Mux(empty, payload, caught)),
            self.will_be_ready.eq(self.o.ready | ~self.o.valid),
        ]
        m.d.sync += [empty.eq(self.will_be_ready), caught.eq(self.o.payload)]
        return m

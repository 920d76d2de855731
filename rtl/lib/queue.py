"""A short queue that lets a source which cannot stall feed a receiver that can."""

from amaranth import Cat, Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


def occupancy(m: Module, most: int, enters: Value, leaves: Value, *, name: str) -> Signal:
    """Return a count of up to `most` things, as a word with that many of its low bits set.

    The count stops at both ends of its range. Reset returns it to 0.
    """
    count = Signal(most, name=name)
    with m.If(enters != leaves):
        m.d.sync += count.eq(Mux(enters, Cat(1, count), count[1:]))
    return count


class BypassQueue(wiring.Component):
    """Passes beats through with no delay, and keeps in order those that are not taken at once.

    Reset drops the beats that it keeps.

    Parameters
    ----------
    shape : ShapeLike
        The shape of a payload.
    depth : int
        The most beats that it keeps. The source has to see to it that there are never more.

    Members
    -------
    i : In(stream.Signature(shape, always_ready=True))
        The input.
    o : Out(stream.Signature(shape))
        The output: the oldest beat that was kept if there is one, and otherwise the beat on `i`.
    """

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "i": In(stream.Signature(shape, always_ready=True)),
                "o": Out(stream.Signature(shape)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming = Value.cast(self.i.payload)
        filled = occupancy(m, self._depth, self.i.valid, self.o.ready, name="filled")
        # The oldest beat is in slot 0, and the others move down when it leaves.
        from_above = incoming
        for n in reversed(range(self._depth)):
            slot = Signal(len(incoming), reset_less=True, name=f"slot{n}")
            with m.If(self.o.ready | ~filled[n]):
                m.d.sync += slot.eq(from_above)
            from_above = Mux(filled[n], slot, incoming)
        m.d.comb += [self.o.valid.eq(filled[0] | self.i.valid), self.o.payload.eq(from_above)]
        return m

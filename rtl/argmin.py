"""The nearest class and its margin."""

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.model import Geometry

from .pipeline import framed, transfer


def result(geometry: Geometry) -> stream.Signature:
    """A stream of class indices, each with its margin over the runner-up."""
    return stream.Signature(
        data.StructLayout({"label": range(geometry.classes), "margin": geometry.distance_bits})
    )


class Argmin(wiring.Component):
    """One result on `o`, `latency` cycles after each sample's last distance on `i`.

    Of equally near classes the lowest wins, with margin 0. A class whose bit in `enabled` is low
    counts as all ones, which is further than any distance.
    """

    latency = 3

    def __init__(self, geometry: Geometry) -> None:
        self._width = geometry.distance_bits
        super().__init__(
            {
                "i": In(framed(unsigned(geometry.distance_bits), 1)),
                "o": Out(result(geometry)),
                "enabled": In(geometry.classes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, far = self.i, self.o, (1 << self._width) - 1
        index, candidate, winner = (
            Signal.like(o.payload.label, name=n) for n in ("index", "candidate", "winner")
        )
        distance, best, second = (
            Signal(self._width, init=far, name=n) for n in ("distance", "best", "second")
        )
        full, ending, ended = Signal(), Signal(), Signal()

        m.d.comb += i.ready.eq(~full)
        with m.If(transfer(i)):
            m.d.sync += [index.eq(Mux(i.payload.last, 0, index + 1)), full.eq(i.payload.last)]
        counts = transfer(i) & self.enabled.bit_select(index, 1)
        m.d.sync += [
            distance.eq(Mux(counts, i.payload.data[0], far)),
            candidate.eq(index),
            ending.eq(transfer(i) & i.payload.last),
            ended.eq(ending),
        ]

        with m.If(ended):
            m.d.sync += [o.valid.eq(1), o.payload.label.eq(winner)]
            m.d.sync += [o.payload.margin.eq(second - best), best.eq(far), second.eq(far)]
            m.d.sync += winner.eq(0)
        with m.Elif(distance < best):
            m.d.sync += [best.eq(distance), second.eq(best), winner.eq(candidate)]
        with m.Elif(distance < second):
            m.d.sync += second.eq(distance)
        with m.If(transfer(o)):
            m.d.sync += [o.valid.eq(0), full.eq(0)]
        return m

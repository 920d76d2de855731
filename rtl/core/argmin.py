"""The nearest class and its margin."""

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.model.model import Geometry
from thermohd.rtl.lib.pipeline import counter, reaches, register, sample_stream, transfer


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

    latency = 4

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(
            {
                "i": In(sample_stream(unsigned(geometry.distance_bits), 1)),
                "o": Out(result(geometry)),
                "enabled": In(geometry.classes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        full, ending = Signal(), Signal(3)
        index, _ = counter(m, len(self.enabled), transfer(i), name="index")
        m.d.comb += i.ready.eq(~full)
        m.d.sync += ending.eq(ending << 1 | transfer(i) & i.payload.last)
        with m.If(transfer(i)):
            m.d.sync += full.eq(i.payload.last)

        # Distances already seen are kept inverted: zero then stands for no class yet.
        distance, counts = register(m, i.payload.data[0], "distance"), Signal()
        previous = register(m, ~distance, "previous")
        best, second = (Signal(len(distance), name=name) for name in ("best", "second"))
        m.d.sync += counts.eq(transfer(i) & self.enabled.bit_select(index, 1))
        candidate = register(m, register(m, index, "newest"), "candidate")

        # `previous` is being ranked meanwhile, so compare with whatever that will leave in place.
        beats_previous, beats_best, beats_second = (
            ~reaches(distance, other) for other in (previous, best, second)
        )
        wins, places, winner = Signal(), Signal(), Signal.like(o.payload.label)
        m.d.sync += [
            wins.eq(counts & Mux(wins, beats_previous, beats_best)),
            places.eq(counts & Mux(wins, beats_best, Mux(places, beats_previous, beats_second))),
        ]
        with m.If(wins):
            m.d.sync += [best.eq(previous), winner.eq(candidate)]
        with m.If(places):
            m.d.sync += second.eq(Mux(wins, best, previous))
        with m.If(ending[-1]):
            m.d.sync += [o.valid.eq(1), o.payload.label.eq(winner), winner.eq(0)]
            m.d.sync += [o.payload.margin.eq(best - second), best.eq(0), second.eq(0)]
        with m.If(transfer(o)):
            m.d.sync += [o.valid.eq(0), full.eq(0)]
        return m

"""The block that finds the nearest class, and its margin over the runner-up."""

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.model.model import Geometry
from thermohd.rtl.lib.pipeline import counter, reaches, register, sample_stream, transfer


def result(geometry: Geometry) -> stream.Signature:
    """Return the signature of a stream of results.

    `label` is the index of the nearest class, and `margin` is how much further the runner-up is.
    """
    return stream.Signature(
        data.StructLayout({"label": range(geometry.classes), "margin": geometry.distance_bits})
    )


class Argmin(wiring.Component):
    """Finds the smallest of each sample's class distances, and its lead over the second smallest.

    There is one result on `o`, `latency` cycles after each sample's last distance on `i`. Of
    equally near classes the lowest wins, with margin 0. Reset drops the sample in progress, and a
    result that has not been taken.

    Parameters
    ----------
    geometry : Geometry
        Gives the number of classes and the width of a distance.

    Members
    -------
    i : In(sample_stream(unsigned(distance_bits), 1))
        One distance for each class, in order. After a sample's last distance, `ready` is low until
        its result has been taken.
    o : Out(result(geometry))
        The nearest class and its margin.
    enabled : In(classes)
        One bit for each class. A class whose bit is low counts as having a distance of all ones,
        which is further than any real distance.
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
        result_pending = Signal()
        last_distance_delay = Signal(self.latency - 1)
        index, _ = counter(m, len(self.enabled), transfer(i), name="index")
        m.d.comb += i.ready.eq(~result_pending)
        m.d.sync += last_distance_delay.eq(last_distance_delay << 1 | transfer(i) & i.payload.last)
        with m.If(transfer(i)):
            m.d.sync += result_pending.eq(i.payload.last)

        # A distance is compared in one cycle, and ranked in the next. From then on it is kept
        # inverted, so that zero stands for no class yet.
        distance = register(m, i.payload.data[0], "distance")
        distance_index = register(m, index, "distance_index")
        competes = Signal()
        m.d.sync += competes.eq(transfer(i) & self.enabled.bit_select(index, 1))
        previous = register(m, ~distance, "previous_inverted")
        previous_index = register(m, distance_index, "previous_index")
        best = Signal(len(distance), name="best_inverted")
        best_index = Signal.like(o.payload.label)
        second = Signal(len(distance), name="second_inverted")

        # `previous` is being ranked in this same cycle, so `distance` is compared with whichever
        # values that will leave in first and second place.
        beats_previous, beats_best, beats_second = (
            ~reaches(distance, other) for other in (previous, best, second)
        )
        is_best = Signal()
        in_top_two = Signal()
        beats_next_best = Mux(is_best, beats_previous, beats_best)
        beats_next_second = Mux(is_best, beats_best, Mux(in_top_two, beats_previous, beats_second))
        m.d.sync += [
            is_best.eq(competes & beats_next_best),
            in_top_two.eq(competes & beats_next_second),
        ]
        with m.If(is_best):
            m.d.sync += [best.eq(previous), best_index.eq(previous_index)]
        with m.If(in_top_two):
            m.d.sync += second.eq(Mux(is_best, best, previous))

        with m.If(last_distance_delay[-1]):
            m.d.sync += [
                o.valid.eq(1),
                o.payload.label.eq(best_index),
                o.payload.margin.eq(best - second),
            ]
            m.d.sync += [best_index.eq(0), best.eq(0), second.eq(0)]
        with m.If(transfer(o)):
            m.d.sync += [o.valid.eq(0), result_pending.eq(0)]
        return m

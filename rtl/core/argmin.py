"""The block that finds the nearest class, and its margin over the runner-up."""

import math
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.model.model import Geometry
from thermohd.rtl.lib.pipeline import (
    Pipeline,
    counter,
    numbered,
    reaches,
    register,
    sample_stream,
    wire,
)
from thermohd.rtl.spec.design import Design

#: The most bits of a beat's number by which a class's enable is selected in one cycle.
_SELECT_BITS = 5
#: The cycles from comparing a lane's last distance until its two nearest classes are known.
_RANKING_CYCLES = 2
#: The cycles for each level of the tree that merges the lanes.
_MERGING_CYCLES = 2


def distance_stream(design: Design) -> stream.Signature:
    """Return the signature of a stream of distances, `folding.readout` a beat. It cannot stall."""
    beats = sample_stream(unsigned(design.geometry.distance_bits), design.folding.readout)
    return stream.Signature(beats.members["payload"].shape, always_ready=True)


def result(geometry: Geometry, *, always_ready: bool = False) -> stream.Signature:
    """Return the signature of a stream of results.

    `label` is the index of the nearest class, and `margin` is how much further the runner-up is.
    """
    layout = data.StructLayout({"label": range(geometry.classes), "margin": geometry.distance_bits})
    return stream.Signature(layout, always_ready=always_ready)


class _TopTwo(NamedTuple):
    """The two nearest classes of some neighbouring lanes.

    `best` and `second` are their distances, inverted, so that zero stands for no class. The nearest
    class came in the beat `beat`, and `lane` counts from the first of these lanes.
    """

    best: Value
    second: Value
    beat: Value
    lane: Value


class Argmin(wiring.Component):
    """Finds the smallest of each sample's class distances, and its lead over the second smallest.

    Each lane ranks its own classes, and a tree then merges the lanes. There is one result on `o`,
    `latency(design)` cycles after each sample's last beat on `i`, and the next sample may follow
    with no gap. Of equally near classes the lowest wins, with margin 0. Reset drops the samples in
    progress.

    Parameters
    ----------
    design : Design
        Gives the number of classes, the width of a distance and the distances in a beat.

    Members
    -------
    i : In(distance_stream(design))
        One distance for each class, in order. Lanes past the last class are ignored.
    o : Out(result(geometry, always_ready=True))
        The nearest class and its margin. The payload stays until the next result.
    enabled : In(classes)
        One bit for each class. A class whose bit is low counts as having a distance of all ones,
        which is further than any real distance.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        super().__init__(
            {
                "i": In(distance_stream(design)),
                "o": Out(result(design.geometry, always_ready=True)),
                "enabled": In(design.geometry.classes),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        """Return the cycles from a sample's last beat to its result."""
        merging = _MERGING_CYCLES * (design.folding.readout.bit_length() - 1)
        return len(_select_widths(design)) + _RANKING_CYCLES + merging + 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, i, o = self._design, self.i, self.o
        pipe, distances, competing = self._select_enables(m)
        is_first = pipe.tags["is_first"]
        previous_is_first = register(m, is_first, "previous_is_first")
        previous_beat = register(m, pipe.tags["beat"], "previous_beat")
        ranked = [
            _rank(
                m,
                f"lane{lane}",
                distance=distance,
                competes=competes,
                is_first=is_first,
                previous_is_first=previous_is_first,
                previous_beat=previous_beat,
            )
            for lane, (distance, competes) in enumerate(zip(distances, competing, strict=True))
        ]
        while len(ranked) > 1:
            ranked = [
                _merge(m, f"merge{len(ranked)}_{n // 2}", ranked[n], ranked[n + 1])
                for n in range(0, len(ranked), 2)
            ]
        (nearest,) = ranked

        last_beat_delay = Signal(self.latency(design) - 1)
        m.d.sync += [
            last_beat_delay.eq(Cat(i.valid & i.payload.last, last_beat_delay)),
            o.valid.eq(last_beat_delay[-1]),
        ]
        with m.If(last_beat_delay[-1]):
            m.d.sync += [
                o.payload.label.eq(Cat(nearest.lane, nearest.beat)),
                o.payload.margin.eq(nearest.best - nearest.second),
            ]
        return m

    def _select_enables(self, m: Module) -> tuple[Pipeline, list[Value], list[Value]]:
        """Add the stages that find whether the class in each lane of `i` is enabled.

        Returns their pipeline, with the tags `beat` and `is_first`, and for each lane its distance
        and whether that competes. No distance competes in a gap.
        """
        design, i, lanes = self._design, self.i, self._design.folding.readout
        beat, _ = counter(m, design.readout_beats, i.valid, name="beat")
        mid_sample = Signal()
        with m.If(i.valid):
            m.d.sync += mid_sample.eq(~i.payload.last)
        pipe = Pipeline(m, Const(1), i.valid, beat=beat, is_first=i.valid & ~mid_sample)

        # Each stage keeps the enables that agree with some more of the low bits of `beat`.
        distances = i.payload.data.as_value()
        enables = [self.enabled[lane::lanes] for lane in range(lanes)]
        used_bits = 0
        for n, width in enumerate(_select_widths(design)):
            index = pipe.tags["beat"][used_bits:][:width]
            used_bits += width
            selected = (
                Cat(
                    pipe.valid & choices[low:][: 1 << width].bit_select(index, 1)
                    for low in range(0, len(choices) or 1, 1 << width)
                )
                for choices in enables
            )
            values = {"distances": distances, **numbered("enables", selected)}
            distances, *enables = pipe.stage(values, f"select{n}")
        width = design.geometry.distance_bits
        return pipe, [distances.word_select(lane, width) for lane in range(lanes)], enables


def _select_widths(design: Design) -> list[int]:
    """Return how many bits of a beat's number each stage of the enables' multiplexer uses."""
    bits = max(1, (design.readout_beats - 1).bit_length())
    stages = math.ceil(bits / _SELECT_BITS)
    return [(bits + n) // stages for n in range(stages)]


def _rank(
    m: Module,
    name: str,
    *,
    distance: Value,
    competes: Value,
    is_first: Value,
    previous_is_first: Value,
    previous_beat: Value,
) -> _TopTwo:
    """Keep the two nearest classes of one lane. They take in `distance` two cycles after it comes.

    A distance is compared in one cycle, and ranked in the next, in which it is called `previous`.
    A sample's first distance replaces both classes, even if it does not compete.
    """
    previous = register(m, Mux(competes, ~distance, 0), f"{name}_previous_inverted")
    best = Signal(len(distance), reset_less=True, name=f"{name}_best_inverted")
    best_beat = Signal(len(previous_beat), reset_less=True, name=f"{name}_best_beat")
    second = Signal(len(distance), reset_less=True, name=f"{name}_second_inverted")

    # `previous` is being ranked in this same cycle, so `distance` is compared with all three. The
    # next cycle picks the comparisons with the two that were left in first and second place.
    def beats(other: Value, other_name: str, is_stale: Value | int = 0) -> Signal:
        is_nearer = competes & (is_stale | ~reaches(distance, other))
        return register(m, is_first | is_nearer, f"{name}_beats_{other_name}")

    beats_previous, beats_second = beats(previous, "previous"), beats(second, "second")
    beats_best = beats(best, "best", is_stale=previous_is_first)
    was_best = Signal(reset_less=True, name=f"{name}_was_best")
    was_in_top_two = Signal(reset_less=True, name=f"{name}_was_in_top_two")
    is_best = wire(m, Mux(was_best, beats_previous, beats_best), f"{name}_is_best")
    in_top_two = Mux(was_best, beats_best, Mux(was_in_top_two, beats_previous, beats_second))
    in_top_two = wire(m, in_top_two, f"{name}_in_top_two")
    m.d.sync += [was_best.eq(is_best), was_in_top_two.eq(in_top_two)]
    with m.If(is_best):
        m.d.sync += [best.eq(previous), best_beat.eq(previous_beat)]
    with m.If(in_top_two):
        m.d.sync += second.eq(Mux(previous_is_first, 0, Mux(is_best, best, previous)))
    return _TopTwo(best, second, best_beat, Const(0, 0))


def _merge(m: Module, name: str, low: _TopTwo, high: _TopTwo) -> _TopTwo:
    """Return the two nearest classes of the lanes `low` and the next lanes, two cycles later."""

    def registered(top: _TopTwo, prefix: str) -> _TopTwo:
        return _TopTwo(*(register(m, v, f"{prefix}_{key}") for key, v in top._asdict().items()))

    # Of equally near classes, the one in the earlier beat is the lower.
    high_wins, low_keeps_second, high_keeps_second = (
        register(m, comparison, f"{name}_{key}")
        for key, comparison in {
            "high_wins": Cat(low.beat, high.best) > Cat(high.beat, low.best),
            "low_keeps_second": low.second > high.best,
            "high_keeps_second": high.second > low.best,
        }.items()
    )
    low, high = registered(low, f"{name}_low"), registered(high, f"{name}_high")
    merged = _TopTwo(
        best=Mux(high_wins, high.best, low.best),
        second=Mux(
            high_wins,
            Mux(high_keeps_second, high.second, low.best),
            Mux(low_keeps_second, low.second, high.best),
        ),
        beat=Mux(high_wins, high.beat, low.beat),
        lane=Cat(Mux(high_wins, high.lane, low.lane), high_wins),
    )
    return registered(merged, name)

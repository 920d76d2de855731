"""Packing bytes into the beats of the core's input stream."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.counting import last_of
from thermohd.rtl.lib.pipeline import sample_stream, transfer
from thermohd.rtl.spec.design import Design


class Packer(wiring.Component):
    """Packs the bytes of one sample into beats, and holds the last beat back until `end`.

    The core therefore cannot finish a sample before its packet's CRC has been checked. A beat is
    offered one cycle after its last byte, and the held beat one cycle after `end`. The beats of a
    replay pass through the same register, in one cycle, and are counted off into samples. Reset
    drops the sample in progress.

    Parameters
    ----------
    design : Design
        Gives the bytes in a beat and the beats in a sample.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        The sample's bytes, padded to whole beats.
    storing : In(1)
        While it is high, any number of beats go to `stored`, and `end` sends nothing.
    length_valid : Out(1)
        The bytes so far are exactly one sample, or whole beats if `storing` is high, and each
        beat left before the next byte came.
    end : In(1)
        A pulse sends the last beat, complete or not, and starts a new sample.
    o : Out(sample_stream(signed(INPUT_BITS), design.folding.input_lanes))
        The beats for the core. As with `Pipeline.between`, `ready` must not wait for `valid`.
    stored : Out(stream.Signature(beat_bits, always_ready=True))
        The beats for the replay buffer.
    replayed : In(stream.Signature(beat_bits))
        The beats from the replay buffer, which come after `end`, and while `i` is idle.
    at_last_beat : Out(1)
        The beat on `replayed` is the last of a sample.
    sample_played : Out(1)
        Pulses in the cycle after such a beat has been taken.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        beat_bits = INPUT_BITS * design.folding.input_lanes
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "storing": In(1),
                "length_valid": Out(1),
                "end": In(1),
                "o": Out(sample_stream(signed(INPUT_BITS), design.folding.input_lanes)),
                "stored": Out(stream.Signature(beat_bits, always_ready=True)),
                "replayed": In(stream.Signature(beat_bits)),
                "at_last_beat": Out(1),
                "sample_played": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, design, i, o, replayed = Module(), self._design, self.i, self.o, self.replayed
        last_lane = last_of(m, design.folding.input_lanes, i.valid, clear=self.end, name="lane")
        beat_ends = i.valid & last_lane | transfer(replayed)
        last_beat = last_of(m, design.input_beats, beat_ends, clear=self.end, name="beat_index")
        beat = Signal(len(replayed.payload), reset_less=True)
        with m.If(i.valid | transfer(replayed)):
            m.d.sync += beat.eq(Mux(replayed.valid, replayed.payload, Cat(beat[8:], i.payload)))
        m.d.comb += [
            o.payload.data.eq(beat),
            self.stored.payload.eq(beat),
            replayed.ready.eq(o.ready),
            self.at_last_beat.eq(last_beat),
        ]
        m.d.sync += [
            self.stored.valid.eq(i.valid & last_lane & self.storing),
            self.sample_played.eq(transfer(replayed) & last_beat),
        ]

        # A byte came while a beat was still waiting, or after the sample was complete.
        overflowed = Signal()
        with m.If(o.ready):
            m.d.sync += [o.valid.eq(replayed.valid), o.payload.last.eq(replayed.valid & last_beat)]
        with m.If(i.valid):
            overflows = overflowed | o.valid | self.length_valid & ~self.storing
            m.d.sync += [
                overflowed.eq(overflows),
                self.length_valid.eq(last_lane & (last_beat | self.storing) & ~overflows),
                o.valid.eq(last_lane & ~last_beat & ~self.storing & ~overflows),
            ]
        with m.If(self.end):
            m.d.sync += [self.length_valid.eq(0), overflowed.eq(0)]
            m.d.sync += [o.valid.eq(~self.storing), o.payload.last.eq(~self.storing)]
        return m

"""Packing bytes into the beats of the core's input stream."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import counter, sample_stream, transfer
from thermohd.rtl.spec.design import Design


class Packer(wiring.Component):
    """Packs the bytes of one sample into beats, and holds the last beat back until `end`.

    The core therefore cannot finish a sample before its packet's CRC has been checked. A beat is
    offered one cycle after its last byte, and the held beat one cycle after `end`. Reset drops the
    sample in progress.

    Parameters
    ----------
    design : Design
        Gives the bytes in a beat and the beats in a sample.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        The sample's bytes, padded to whole beats.
    any_length : In(1)
        While it is high, any number of beats pass, none is held back, and `end` sends nothing.
    length_valid : Out(1)
        The bytes so far are exactly one sample, or whole beats if `any_length` is high, and each
        beat left before the next byte came.
    end : In(1)
        A pulse sends the last beat, complete or not, and starts a new sample.
    o : Out(sample_stream(signed(INPUT_BITS), design.folding.input_lanes))
        The beats.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "any_length": In(1),
                "length_valid": Out(1),
                "end": In(1),
                "o": Out(sample_stream(signed(INPUT_BITS), design.folding.input_lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, design, i, o = Module(), self._design, self.i, self.o
        _, last_lane = counter(m, design.folding.input_lanes, i.valid, clear=self.end, name="lane")
        _, last_beat = counter(
            m, design.input_beats, i.valid & last_lane, clear=self.end, name="beat"
        )
        beat = o.payload.data.as_value()
        # A byte came while a beat was still waiting, or after the sample was complete.
        overflowed = Signal()
        with m.If(transfer(o)):
            m.d.sync += [o.valid.eq(0), o.payload.last.eq(0)]
        with m.If(i.valid):
            overflows = overflowed | o.valid | self.length_valid & ~self.any_length
            m.d.sync += [
                beat.eq(Cat(beat[8:], i.payload)),
                overflowed.eq(overflows),
                self.length_valid.eq(last_lane & (last_beat | self.any_length) & ~overflows),
                o.valid.eq(last_lane & (~last_beat | self.any_length) & ~overflows),
            ]
        with m.If(self.end):
            m.d.sync += [self.length_valid.eq(0), overflowed.eq(0)]
            m.d.sync += [o.valid.eq(~self.any_length), o.payload.last.eq(~self.any_length)]
        return m

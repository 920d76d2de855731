"""From bytes to the core's input beats."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import counter, sample_stream, transfer
from thermohd.rtl.spec.design import Design


class Packer(wiring.Component):
    """Packs one sample's bytes into beats, and keeps the last beat back until `end`.

    So the core cannot finish a sample before its frame has been checked.

    whole: the bytes so far are exactly one sample, and each beat left before the next byte came.
    end: send a last beat, whole or not, and start afresh.
    raw: pass on any number of beats, and nothing at `end`. `whole` then means whole beats.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "raw": In(1),
                "whole": Out(1),
                "end": In(1),
                "o": Out(sample_stream(signed(INPUT_BITS), design.folding.input_lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, design, i, o = Module(), self._design, self.i, self.o
        _, filled = counter(m, design.folding.input_lanes, i.valid, clear=self.end, name="lane")
        _, final = counter(m, design.input_beats, i.valid & filled, clear=self.end, name="beat")
        word, spoilt = o.payload.data.as_value(), Signal()
        with m.If(transfer(o)):
            m.d.sync += [o.valid.eq(0), o.payload.last.eq(0)]
        with m.If(i.valid):
            spoiling = spoilt | o.valid | self.whole & ~self.raw
            m.d.sync += [
                word.eq(Cat(word[8:], i.payload)),
                spoilt.eq(spoiling),
                self.whole.eq(filled & (final | self.raw) & ~spoiling),
                o.valid.eq(filled & (~final | self.raw) & ~spoiling),
            ]
        with m.If(self.end):
            m.d.sync += [self.whole.eq(0), spoilt.eq(0)]
            m.d.sync += [o.valid.eq(~self.raw), o.payload.last.eq(~self.raw)]
        return m

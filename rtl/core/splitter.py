"""From the encoder's wide beats to the memory's narrow ones."""

from amaranth import Module, Mux, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, sample_stream
from thermohd.rtl.spec.design import Design


class Splitter(wiring.Component):
    """Each beat of `i` leaves `o` in `design.split` pieces, low lanes first, from the next cycle.

    They are `design.row_reads` cycles apart. Those wholly past the last dimension are dropped.
    Like `Pipeline.between`, it moves only while `o.ready` is high.
    """

    latency = 1

    def __init__(self, design: Design, shape: Shape) -> None:
        self._design = design
        super().__init__(
            {
                "i": In(sample_stream(shape, design.encoder_lanes)),
                "o": Out(sample_stream(shape, design.folding.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, i, o = self._design, self.i, self.o
        piece = len(o.payload.data.as_value())
        held = Signal(len(i.payload.data.as_value()), reset_less=True)
        left, final, last = Signal(range(design.split)), Signal(init=1), Signal()
        holding = Signal() if design.paced else o.valid
        _, rested = counter(m, design.row_reads, o.ready & holding, name="rest")
        free = rested | ~holding if design.paced else 1
        m.d.comb += [
            i.ready.eq(o.ready & final & free),
            o.payload.data.eq(held[:piece]),
            o.payload.last.eq(last & final),
        ]
        with m.If(i.ready):
            m.d.sync += [
                o.valid.eq(i.valid),
                holding.eq(i.valid),
                held.eq(i.payload.data),
                last.eq(i.payload.last),
                left.eq(Mux(i.payload.last, design.last_split - 1, design.split - 1)),
                final.eq(~i.valid | Mux(i.payload.last, design.last_split == 1, design.split == 1)),
            ]
        with m.Elif(o.ready & free):
            m.d.sync += [held[:-piece].eq(held[piece:]), left.eq(left - 1), final.eq(left == 1)]
            m.d.sync += o.valid.eq(1)
        with m.Elif(o.ready):
            m.d.sync += o.valid.eq(0)
        return m

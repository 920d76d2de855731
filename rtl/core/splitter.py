"""The width converter between the encoder's wide beats and the memory's narrow ones."""

from amaranth import Module, Mux, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, sample_stream, wire
from thermohd.rtl.spec.design import Design


class Splitter(wiring.Component):
    """Splits each beat of `i` into `design.split` narrower pieces on `o`, low lanes first.

    The first piece leaves one cycle after its beat is taken, and pieces are `design.row_reads`
    cycles apart. Pieces that lie wholly past the last dimension are dropped. The block moves only
    while `o.ready` is high, as in `Pipeline.between`. Reset drops the beat that is being split.

    Parameters
    ----------
    design : Design
        Gives the widths of both streams, and the pace of the output.
    shape : Shape
        The shape of one lane.
    stalls : bool
        If this is false, `i.ready` is the constant 1, so that synthesis removes the stall logic
        before it. `o.ready` must then stay high, and each beat must come no sooner than the
        pieces of the one before it have had their cycles.

    Members
    -------
    i : In(sample_stream(shape, design.encoder_lanes))
        The encoder's beats.
    o : Out(sample_stream(shape, design.folding.lanes))
        The pieces, one for each row of the class memory.
    """

    latency = 1

    def __init__(self, design: Design, shape: Shape, *, stalls: bool = True) -> None:
        self._design = design
        self._stalls = stalls
        super().__init__(
            {
                "i": In(sample_stream(shape, design.encoder_lanes)),
                "o": Out(sample_stream(shape, design.folding.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, i, o = self._design, self.i, self.o
        piece_bits = len(o.payload.data.as_value())
        unsent = Signal(len(i.payload.data.as_value()), reset_less=True)
        pieces_left = Signal(range(design.split))
        final_piece = Signal(init=1)
        last_beat = Signal()
        # In a paced design, a piece is valid for one cycle and then followed by a gap.
        has_piece = Signal(name="has_piece") if design.paced else o.valid
        _, gap_over = counter(m, design.row_reads, o.ready & has_piece, name="gap")
        may_advance = gap_over | ~has_piece if design.paced else 1
        has_room = wire(m, o.ready & final_piece & may_advance, "has_room")
        m.d.comb += [
            i.ready.eq(has_room if self._stalls else 1),
            o.payload.data.eq(unsent[:piece_bits]),
            o.payload.last.eq(last_beat & final_piece),
        ]
        with m.If(has_room):
            is_one_piece = Mux(i.payload.last, design.last_split == 1, design.split == 1)
            m.d.sync += [
                o.valid.eq(i.valid),
                has_piece.eq(i.valid),
                unsent.eq(i.payload.data),
                last_beat.eq(i.payload.last),
                pieces_left.eq(Mux(i.payload.last, design.last_split - 1, design.split - 1)),
                final_piece.eq(~i.valid | is_one_piece),
            ]
        with m.Elif(o.ready & may_advance):
            m.d.sync += [
                unsent[:-piece_bits].eq(unsent[piece_bits:]),
                pieces_left.eq(pieces_left - 1),
                final_piece.eq(pieces_left == 1),
                o.valid.eq(1),
            ]
        with m.Elif(o.ready):
            m.d.sync += o.valid.eq(0)
        return m

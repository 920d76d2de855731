"""The store that lets a query be compared with one group of classes after another."""

from amaranth import Cat, Const, Module, Signal, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import Pipeline, counter, sample_stream
from thermohd.rtl.spec.design import Design
from thermohd.rtl.vendor.ram import Ram
from thermohd.rtl.vendor.ram_cost import RamCost


def query_ram(design: Design) -> RamCost:
    """Return the buffer's memory, which has two pages of one query each."""
    return RamCost(1, 2 * design.group_rows, design.row_lanes * design.geometry.level_bits)


class QueryBuffer(wiring.Component):
    """Stores each query, and plays it `folding.groups` times while the next one arrives.

    Neither stream can stall, so the last beats of two queries must be at least `design.class_rows`
    cycles apart. Reset drops the queries in progress.

    Parameters
    ----------
    design : Design
        Gives the widths of both streams, and the number of groups.

    Members
    -------
    i : In(sample_stream(unsigned(level_bits), lanes))
        Each query, as exactly `design.rows` beats. `ready` is always high.
    o : Out(sample_stream(unsigned(level_bits), design.row_lanes))
        Each playing, as `design.group_rows` beats with no gaps. A beat is `folding.gather` beats
        of `i`, with zeros for any that are past the query's last. `ready` is ignored.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        level = unsigned(design.geometry.level_bits)
        super().__init__(
            {
                "i": In(sample_stream(level, design.folding.lanes)),
                "o": Out(sample_stream(level, design.row_lanes)),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        """Return the cycles from a query's last beat to the last beat of its last playing."""
        return design.class_rows + 2

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, i, size = self._design, self.i, query_ram(self._design)
        m.submodules.ram = ram = Ram(size.depth, size.width, spram=False)

        gather, beat = design.folding.gather, i.payload.data.as_value()
        query_ends = i.valid & i.payload.last
        part, final_part = counter(m, gather, i.valid, clear=query_ends, name="part")
        parts = [Signal(len(beat), reset_less=True, name=f"part{n}") for n in range(gather)]
        for n, gathered in enumerate(parts):
            with m.If(i.valid & (part == n)):
                m.d.sync += gathered.eq(beat)
            if n > (design.rows - 1) % gather:
                with m.If(query_ends):
                    m.d.sync += gathered.eq(0)

        writing = Signal()
        stored = Signal()
        write_page = Signal()
        write_row, _ = counter(m, design.group_rows, writing, name="write_row")
        m.d.sync += [
            writing.eq(i.valid & final_part | query_ends),
            stored.eq(query_ends),
            write_page.eq(write_page ^ stored),
        ]

        # The page that is played is always the one that is not being written.
        playing = Signal()
        read_row, final_row = counter(m, design.group_rows, playing, name="read_row")
        _, final_group = counter(m, design.folding.groups, playing & final_row, name="group")
        m.d.sync += playing.eq(stored | playing & ~(final_row & final_group))
        m.d.comb += [
            i.ready.eq(1),
            ram.write.eq(writing),
            ram.write_address.eq(Cat(write_page, write_row)),
            ram.write_data.eq(Cat(parts)),
            ram.read.eq(1),
            ram.read_address.eq(Cat(~write_page, read_row)),
        ]
        pipe = Pipeline(m, Const(1), playing, last=final_row)
        pipe.stage(name="played")
        width = design.geometry.level_bits
        pipe.emit(self.o, (ram.data.word_select(n, width) for n in range(design.row_lanes)))
        return m

"""The associative memory: XOR and popcount against every class at once."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from . import popcount
from .folding import Design
from .image import Image, columns
from .modelport import class_write
from .pipeline import Pipeline, counter, framed, ram_attributes, transfer


class AssociativeMemory(wiring.Component):
    """A query's levels in, its Hamming distance to each class out, one class a beat.

    The data path never stalls. Instead a query's last beat is refused until the distances of the
    one before have left, so queries are at least `latency` + L cycles apart.

    i: `design.rows` beats a query. Lanes past the last dimension are ignored.
    o: L beats a query, the first `latency` cycles after the query's last beat.
    write: replaces words of the class memory, while no query is under way.
    """

    def __init__(self, image: Image) -> None:
        self._image = image
        design, geometry = image.design, image.design.geometry
        super().__init__(
            {
                "i": In(framed(unsigned(geometry.level_bits), design.folding.lanes)),
                "o": Out(framed(unsigned(geometry.distance_bits), 1)),
                "write": In(class_write(design)),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        counting = popcount.latency(design.folding.lanes * design.geometry.bits)
        return 3 + design.folding.register_classes + counting

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, geometry = self._image.design, self._image.design.geometry
        i, lanes = self.i, design.folding.lanes

        busy = Signal()
        m.d.comb += i.ready.eq(~(busy & i.payload.last))
        with m.If(transfer(i) & i.payload.last):
            m.d.sync += busy.eq(1)
        with m.Elif(transfer(self.o) & self.o.payload.last):
            m.d.sync += busy.eq(0)

        # Unused lanes of the last row are stored as level 0, so the query's must be 0 as well.
        used = geometry.encoder.dim - (design.rows - 1) * lanes
        levels = [
            level if lane < used else Mux(i.payload.last, 0, level)
            for lane, level in enumerate(i.payload.data)
        ]
        planes = Cat(level[bit] for bit in range(geometry.level_bits) for level in levels)
        pipe = Pipeline(m, Const(1), transfer(i), last=i.payload.last)
        (query,), stored = pipe.stage([planes], "query"), self._read_row(m)
        if design.folding.register_classes:
            query, stored = pipe.stage([query, stored], "read")

        words = _thermometer(query, lanes, geometry.bits)
        counts = []
        for n in range(geometry.classes):
            differing = words ^ _thermometer(stored.word_select(n, len(query)), lanes, geometry.bits)
            counts.append(popcount.popcount(m, differing, f"count{n}"))
        for n in range(popcount.latency(len(words))):
            pipe.stage(name=f"counting{n}")
        self._accumulate(m, pipe, counts)
        return m

    def _read_row(self, m: Module) -> Value:
        """The row for the beat on `i`, in the next cycle."""
        design, row = self._image.design, Signal.like(self.write.row)
        with m.If(transfer(self.i)):
            m.d.sync += row.eq(Mux(self.i.payload.last, 0, row + 1))
        words = []
        for n, width in enumerate(columns(design)):
            memory = m.submodules[f"column{n}"] = Memory(
                shape=width,
                depth=max(design.rows, 2),
                init=self._image.rows[:, n].tolist(),
                attrs=ram_attributes(design.folding.class_style),
            )
            write, read = memory.write_port(), memory.read_port()
            m.d.comb += [
                write.en.eq(self.write.strobes[n]),
                write.addr.eq(self.write.row),
                write.data.eq(self.write.word),
                read.addr.eq(row),
            ]
            words.append(read.data)
        return Cat(words)

    def _accumulate(self, m: Module, pipe: Pipeline, counts: list[Signal]) -> None:
        """Sum each class's counts over the query, then shift the sums out."""
        o, width = self.o, self._image.design.geometry.distance_bits
        sums = [Signal(width, name=f"sum{n}", reset_less=True) for n in range(len(counts))]
        fresh, done = Signal(init=1), Signal()
        m.d.sync += done.eq(pipe.valid & pipe.tags["last"])
        with m.If(pipe.valid):
            m.d.sync += fresh.eq(pipe.tags["last"])
            m.d.sync += [s.eq(Mux(fresh, c, s + c)) for s, c in zip(sums, counts, strict=True)]

        held = Signal(width * len(sums), reset_less=True)
        _, final = counter(m, len(sums), transfer(o), name="sent")
        m.d.comb += [o.payload.data.eq(held[:width]), o.payload.last.eq(final)]
        with m.If(done):
            m.d.sync += [held.eq(Cat(sums)), o.valid.eq(1)]
        with m.Elif(transfer(o)):
            m.d.sync += [held[:-width].eq(held[width:]), o.valid.eq(~final)]


def _thermometer(planes: Value, lanes: int, bits: int) -> Value:
    """Expand levels, given as one plane of `lanes` bits for each binary digit, to `bits` planes."""
    words = []
    for step in range(bits):
        above = Const(0, lanes)
        for digit in range(bits.bit_length()):
            plane = planes.word_select(digit, lanes)
            above = plane & above if step >> digit & 1 else plane | above
        words.append(above)
    return Cat(words)

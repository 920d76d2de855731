"""The associative memory: XOR and popcount against every class at once."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib import popcount
from thermohd.rtl.lib.pipeline import Pipeline, counter, register, sample_stream, transfer, wire
from thermohd.rtl.lib.skid import SkidBuffer
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, tables


def correction(design: Design) -> wiring.Signature:
    """The learner's hold on the memory, and its view of the query.

    While `active`, the memory reads `row`. In that read's next cycle, `write` puts `levels` in the
    class `slot`. Levels are laid out as all the first bits, then all the second.
    """
    planes, row = design.geometry.level_bits * design.folding.lanes, range(max(design.rows, 2))
    return wiring.Signature(
        {
            "query": In(planes),
            "query_row": In(row),
            "query_valid": In(1),
            "active": Out(1),
            "row": Out(row),
            "write": Out(1),
            "slot": Out(range(design.geometry.classes)),
            "levels": Out(planes),
        }
    )


class AssociativeMemory(wiring.Component):
    """A query's levels in, its Hamming distance to each class out, one class a beat.

    The data path never stalls. Instead a query's last beat is held until the distances of the
    one before have left, so queries are at least `latency` + L cycles apart.

    i: `design.rows` beats a query, which are counted, at least `design.row_reads` cycles apart.
        Lanes past the last dimension are ignored.
    o: L beats a query, the first `latency` cycles after the query's last beat.
    classes, learner: the bus's and the learner's ways in, while no query is under way.
    """

    def __init__(self, image: MemoryImage) -> None:
        self._image = image
        design, geometry = image.design, image.design.geometry
        self._table = tables(design)["classes"]
        super().__init__(
            {
                "i": In(sample_stream(unsigned(geometry.level_bits), design.folding.lanes)),
                "o": Out(sample_stream(unsigned(geometry.distance_bits), 1)),
                "classes": In(self._table.port),
                **({"learner": In(correction(design))} if design.extras.learn else {}),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        counting = popcount.latency(design.folding.lanes * design.geometry.bits)
        return 2 + design.row_reads + design.folding.register_classes + counting

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, geometry = self._image.design, self._image.design.geometry
        m.submodules.skid = skid = SkidBuffer(self.i.signature.flip())
        wiring.connect(m, wiring.flipped(self.i), skid.i)
        i, lanes = skid.o, design.folding.lanes

        row, final = counter(m, design.rows, transfer(i), name="row")
        busy, drained = Signal(), transfer(self.o) & self.o.payload.last
        m.d.sync += busy.eq(busy & ~drained | transfer(i) & final)
        m.d.comb += i.ready.eq(~(busy & final))

        # Unused lanes of the last row are stored as level 0, so the query's must be 0 as well.
        used = geometry.encoder.dim - (design.rows - 1) * lanes
        levels = [
            level if lane < used else Mux(final, 0, level)
            for lane, level in enumerate(i.payload.data)
        ]
        planes = Cat(level[bit] for bit in range(geometry.level_bits) for level in levels)
        pipe = Pipeline(m, Const(1), transfer(i), last=final)
        (query,) = pipe.stage([planes], "query")
        if design.paced:
            query, stored = self._gathered(pipe, transfer(i), query)
        elif design.extras.learn:
            stored = self._corrected(pipe, row, query)
        else:
            stored = self._read(m, row)
        digits = [stored.word_select(n, geometry.classes) for n in range(len(query))]
        if design.folding.register_classes:
            query, *digits = pipe.stage([query, *digits], "read")
        if design.reads_back_late:
            m.d.comb += self.classes.data.eq(Cat(digits))

        differing = [
            kept ^ Mux(asked, (1 << geometry.classes) - 1, 0)
            for lane in range(lanes)
            for asked, kept in zip(
                _thermometer(list(query[lane::lanes]), geometry.bits),
                _thermometer(digits[lane::lanes], geometry.bits),
                strict=True,
            )
        ]
        counts = popcount.popcounts(m, differing)
        for n in range(popcount.latency(lanes * geometry.bits)):
            pipe.stage(name=f"counting{n}")
        self._accumulate(m, pipe, counts)
        return m

    def _read(self, m: Module, row: Value, update: tuple[Value, Value] | None = None) -> Value:
        words = self._image.words["classes"]
        return self._table.read(m, "stored", words, self.classes, row, update=update)

    def _gathered(self, pipe: Pipeline, starting: Value, query: Value) -> tuple[Value, Value]:
        """A row that takes several reads, the first while `starting`; and the query by then."""
        m, design, reading = pipe.m, self._image.design, starting
        held = Signal.like(query, reset_less=True)
        with m.If(pipe.valid):
            m.d.sync += held.eq(query)
        for n in range(1, design.row_reads):
            reading |= pipe.valid
            pipe.stage(name=f"part{n}")
        address, _ = counter(m, self._table.rows, reading, name="part")
        part = self._read(m, address)
        earlier = Signal((design.row_reads - 1) * len(part), reset_less=True)
        m.d.sync += earlier.eq(Cat(earlier[len(part) :], part))
        return held, wire(m, Cat(earlier, part)[: design.row_bits], "gathered")

    def _corrected(self, pipe: Pipeline, row: Value, query: Value) -> Value:
        m, learner, classes = pipe.m, self.learner, self._image.design.geometry.classes
        new = Signal(self._table.row_bits)
        stored = self._read(m, Mux(learner.active, learner.row, row), (learner.write, new))
        # With every class chosen and the levels 0, `new` is 0, and that takes no logic of its own.
        chosen = Cat(~learner.active | (learner.slot == n) for n in range(classes))
        chosen = register(m, chosen, "chosen").replicate(len(query))
        levels = wire(m, Mux(learner.active, learner.levels, 0), "levels")
        spread = Cat(Mux(bit, (1 << classes) - 1, 0) for bit in levels)
        m.d.comb += [
            new.eq(spread & chosen | stored & ~chosen),
            learner.query.eq(query),
            learner.query_row.eq(register(m, row, "query_row")),
            learner.query_valid.eq(pipe.valid),
        ]
        return stored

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


def _thermometer(digits: Sequence[Value], bits: int) -> list[Value]:
    """The planes of thermometer words, from those of their levels; both lowest first."""
    words = []
    for step in range(1, bits + 1):
        # level >= step, from the lowest digit that can decide it.
        lowest = (step & -step).bit_length() - 1
        above = digits[lowest]
        for n in range(lowest + 1, len(digits)):
            above = digits[n] & above if step >> n & 1 else digits[n] | above
        words.append(above)
    return words

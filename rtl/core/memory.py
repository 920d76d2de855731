"""The associative memory, which finds a query's Hamming distance to every class at once.

A *query* is a sample's quantised hypervector. The memory stores each dimension as a binary level,
and expands it to a thermometer word just before the XOR and the popcount.
"""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib import popcount
from thermohd.rtl.lib.pipeline import Pipeline, counter, register, sample_stream, transfer, wire
from thermohd.rtl.lib.skid import SkidBuffer
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.table_ram import read_table


def learner_port(design: Design) -> wiring.Signature:
    """Return the port through which the learner sees each query and rewrites the classes.

    The levels of a row are laid out by bit: the lowest bit of every lane, then the next bit.

    Members
    -------
    query, query_row, query_valid : In
        One row of the query's levels, and its number, one cycle after the memory takes it.
    active : Out(1)
        While this is high, the memory reads `row` in place of a query's row.
    row : Out
        The row to update. It has to stay the same for the read and for the write that follows.
    write : Out(1)
        In the cycle after that read, replaces the row's levels of the class `slot` by `levels`.
    slot : Out(range(classes))
        The class to update. It has to be valid from the cycle before `write`.
    levels : Out
        The class's new levels.
    """
    row_of_levels = design.geometry.level_bits * design.folding.lanes
    row = range(max(design.rows, 2))
    return wiring.Signature(
        {
            "query": In(row_of_levels),
            "query_row": In(row),
            "query_valid": In(1),
            "active": Out(1),
            "row": Out(row),
            "write": Out(1),
            "slot": Out(range(design.geometry.classes)),
            "levels": Out(row_of_levels),
        }
    )


class AssociativeMemory(wiring.Component):
    """Takes a query's levels, and gives its Hamming distance to each class.

    The data path never stalls. Instead, a query's last beat waits until the distances of the query
    before it have left, so queries are at least `latency(design)` + `classes` cycles apart.

    Reset drops the queries in progress and their distances, and keeps the stored classes.

    Parameters
    ----------
    image : MemoryImage
        The design, and the classes that the memory starts with.

    Members
    -------
    i : In(sample_stream(unsigned(level_bits), lanes))
        Each query, as `design.rows` beats that are at least `design.row_reads` cycles apart. The
        beats are counted, so `last` is ignored, as are lanes past the last dimension.
    o : Out(sample_stream(unsigned(distance_bits), 1))
        One distance for each class, in order. The first comes `latency(design)` cycles after the
        query's last beat.
    classes : In(Table.port)
        The model port's access to the stored classes. Use it only while no query is in progress.
    learner : In(learner_port(design))
        The learner's access, under the same condition. Only a design that learns has it.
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
                **({"learner": In(learner_port(design))} if design.extras.learn else {}),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        """Return the cycles from a query's last beat to its first distance."""
        counting = popcount.latency(design.folding.lanes * design.geometry.bits)
        return 2 + design.row_reads + design.folding.register_classes + counting

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, geometry = self._image.design, self._image.design.geometry
        lanes = design.folding.lanes
        m.submodules.skid = skid = SkidBuffer(self.i.signature.flip())
        wiring.connect(m, wiring.flipped(self.i), skid.i)
        i = skid.o

        row, final_row = counter(m, design.rows, transfer(i), name="row")
        distances_pending = Signal()
        last_distance_leaves = transfer(self.o) & self.o.payload.last
        m.d.sync += distances_pending.eq(
            distances_pending & ~last_distance_leaves | transfer(i) & final_row
        )
        m.d.comb += i.ready.eq(~(distances_pending & final_row))

        # Unused lanes of the last row are stored as level 0, so the query's must be 0 as well.
        last_row_lanes = geometry.encoder.dim - (design.rows - 1) * lanes
        levels = [
            level if lane < last_row_lanes else Mux(final_row, 0, level)
            for lane, level in enumerate(i.payload.data)
        ]
        query = Cat(level[bit] for bit in range(geometry.level_bits) for level in levels)
        pipe = Pipeline(m, Const(1), transfer(i), last=final_row)
        (query,) = pipe.stage({"query": query}, "reading")
        if design.paced:
            query, stored = self._read_in_parts(pipe, transfer(i), query)
        elif design.extras.learn:
            stored = self._read_with_learner(pipe, row, query)
        else:
            stored = self._read(m, row)

        # For each bit of `query`, a plane holds the same bit of every class.
        planes = [stored.word_select(n, geometry.classes) for n in range(len(query))]
        if design.folding.register_classes:
            named_planes = {f"plane{n}": plane for n, plane in enumerate(planes)}
            query, *planes = pipe.stage({"query": query, **named_planes}, "fetched")
        if design.reads_back_late:
            m.d.comb += self.classes.data.eq(Cat(planes))

        differences = [
            class_bits ^ Mux(query_bit, (1 << geometry.classes) - 1, 0)
            for lane in range(lanes)
            for query_bit, class_bits in zip(
                _to_thermometer(list(query[lane::lanes]), geometry.bits),
                _to_thermometer(planes[lane::lanes], geometry.bits),
                strict=True,
            )
        ]
        counts = popcount.popcounts(m, differences)
        for n in range(popcount.latency(lanes * geometry.bits)):
            pipe.stage(name=f"counting{n}")
        self._accumulate(m, pipe, counts)
        return m

    def _read(self, m: Module, row: Value, update: tuple[Value, Value] | None = None) -> Value:
        """Add the class RAM, and return its `row` one cycle later. See `read_table`."""
        words = self._image.words["classes"]
        return read_table(m, self._table, "stored", words, self.classes, row, update=update)

    def _read_in_parts(self, pipe: Pipeline, start: Value, query: Value) -> tuple[Value, Value]:
        """Read a row that is wider than the SPRAM, one part in each cycle from `start` on.

        Returns the query and the whole row, both in the last of the stages that this adds.
        """
        m, design = pipe.m, self._image.design
        waiting_query = Signal.like(query, reset_less=True)
        with m.If(pipe.valid):
            m.d.sync += waiting_query.eq(query)
        reading = start
        for n in range(1, design.row_reads):
            reading |= pipe.valid
            pipe.stage(name=f"reading_part{n}")
        address, _ = counter(m, self._table.rows, reading, name="part_address")
        part = self._read(m, address)
        earlier_parts = Signal((design.row_reads - 1) * len(part), reset_less=True)
        m.d.sync += earlier_parts.eq(Cat(earlier_parts[len(part) :], part))
        return waiting_query, wire(m, Cat(earlier_parts, part)[: design.row_bits], "whole_row")

    def _read_with_learner(self, pipe: Pipeline, row: Value, query: Value) -> Value:
        """Return `row` one cycle later, from a RAM in which the learner can rewrite one class."""
        m, learner = pipe.m, self.learner
        classes = self._image.design.geometry.classes
        updated_row = Signal(self._table.row_bits)
        stored = self._read(m, Mux(learner.active, learner.row, row), (learner.write, updated_row))
        # The table needs `updated_row` to be 0 while the learner is idle. Replacing every class
        # by level 0 achieves that without a gate for each bit of the row.
        replaced = Cat(~learner.active | (learner.slot == n) for n in range(classes))
        mask = register(m, replaced, "replaced_classes").replicate(len(query))
        new_levels = wire(m, Mux(learner.active, learner.levels, 0), "new_levels")
        new_planes = Cat(Mux(bit, (1 << classes) - 1, 0) for bit in new_levels)
        m.d.comb += [
            updated_row.eq(new_planes & mask | stored & ~mask),
            learner.query.eq(query),
            learner.query_row.eq(register(m, row, "query_row")),
            learner.query_valid.eq(pipe.valid),
        ]
        return stored

    def _accumulate(self, m: Module, pipe: Pipeline, counts: list[Signal]) -> None:
        """Sum each class's counts over the rows of a query, then shift the sums out on `o`."""
        o = self.o
        width = self._image.design.geometry.distance_bits
        sums = [Signal(width, name=f"sum{n}", reset_less=True) for n in range(len(counts))]
        first_row = Signal(init=1)
        sums_complete = Signal()
        m.d.sync += sums_complete.eq(pipe.valid & pipe.tags["last"])
        with m.If(pipe.valid):
            m.d.sync += first_row.eq(pipe.tags["last"])
            for total, count in zip(sums, counts, strict=True):
                m.d.sync += total.eq(Mux(first_row, count, total + count))

        # The finished sums are held here, so that the next query can start while they leave.
        held = Signal(width * len(sums), reset_less=True)
        _, final_class = counter(m, len(sums), transfer(o), name="output_class")
        m.d.comb += [o.payload.data.eq(held[:width]), o.payload.last.eq(final_class)]
        with m.If(sums_complete):
            m.d.sync += [held.eq(Cat(sums)), o.valid.eq(1)]
        with m.Elif(transfer(o)):
            m.d.sync += [held[:-width].eq(held[width:]), o.valid.eq(~final_class)]


def _to_thermometer(level: Sequence[Value], bits: int) -> list[Value]:
    """Expand the binary digits of a level into the `bits` bits of its thermometer word.

    Both lists start with the lowest bit. An entry may be a plane, to expand many levels at once.
    """
    word = []
    for step in range(1, bits + 1):
        # Compute level >= step. The digits below the lowest set bit of `step` cannot change that.
        lowest = (step & -step).bit_length() - 1
        reached = level[lowest]
        for n in range(lowest + 1, len(level)):
            reached = level[n] & reached if step >> n & 1 else level[n] | reached
        word.append(reached)
    return word

"""The associative memory, which finds a query's Hamming distance to many classes at once.

A *query* is a sample's quantised hypervector. The memory stores each dimension as a binary level,
and expands it to a thermometer word just before the XOR and the popcount.
"""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib import popcount
from thermohd.rtl.lib.pipeline import (
    Pipeline,
    counter,
    numbered,
    register,
    sample_stream,
    transfer,
    wire,
)
from thermohd.rtl.lib.skid import SkidBuffer
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, class_table
from thermohd.rtl.table_ram import read_table
from thermohd.rtl.vendor.flip_flops import chosen

from .argmin import distance_stream
from .query_buffer import QueryBuffer

#: The fewest cycles between two results. The blocks that take them need a few cycles for each.
_MIN_INTERVAL = 4


def learner_port(design: Design) -> wiring.Signature:
    """Return the port through which the learner sees each query and rewrites the classes.

    The levels of a row are laid out by bit: the lowest bit of every lane, then the next bit.

    Members
    -------
    query, query_valid : In
        Each row of the query's levels, in order. The whole query comes once for each group.
    active : Out(1)
        While this is high, the memory reads `row` in place of a query's row.
    row : Out
        The row to update. It has to stay the same for the read and for the write that follows.
    write : Out(1)
        In the cycle after that read, replaces the row's levels of the class `slot` by `levels`.
    slot : Out(range(group_classes))
        The class to update, within its group. It has to be valid from the cycle before `write`.
    levels : Out
        The class's new levels.
    """
    row_of_levels = design.geometry.level_bits * design.folding.lanes
    return wiring.Signature(
        {
            "query": In(row_of_levels),
            "query_valid": In(1),
            "active": Out(1),
            "row": Out(range(max(design.class_rows, 2))),
            "write": Out(1),
            "slot": Out(range(max(design.group_classes, 2))),
            "levels": Out(row_of_levels),
        }
    )


class AssociativeMemory(wiring.Component):
    """Takes a query's levels, and gives its Hamming distance to each class.

    The data path never stalls. Instead, a query's last beat waits until `interval(design)` cycles
    after the last beat of the query before it.

    Reset drops the queries in progress and their distances, and keeps the stored classes.

    Parameters
    ----------
    image : MemoryImage
        The design, and the classes that the memory starts with.
    stalls : bool
        If this is false, `i.ready` is the constant 1, so that synthesis removes the stall logic
        before it. The source must then keep the interval itself.

    Members
    -------
    i : In(sample_stream(unsigned(level_bits), lanes))
        Each query, as `design.rows` beats that are at least `design.row_reads` cycles apart. The
        beats are counted, so `last` is ignored, as are lanes past the last dimension.
    o : Out(distance_stream(design))
        One distance for each class, in order. The last beat comes `latency(design)` cycles after
        the query's last beat.
    classes : In(Table.port)
        The model port's access to the stored classes. Use it only while no query is in progress.
    learner : In(learner_port(design))
        The learner's access, under the same condition. Only a design that learns has it.
    """

    def __init__(self, image: MemoryImage, *, stalls: bool = True) -> None:
        self._image = image
        self._stalls = stalls
        design, geometry = image.design, image.design.geometry
        self._table = class_table(design)
        super().__init__(
            {
                "i": In(sample_stream(unsigned(geometry.level_bits), design.folding.lanes)),
                "o": Out(distance_stream(design)),
                "classes": In(self._table.port),
                **({"learner": In(learner_port(design))} if design.extras.learn else {}),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        """Return the cycles from a query's last beat to the last beat of its distances."""
        counting = popcount.latency(design.row_lanes * design.geometry.bits)
        summing = 2 + design.row_reads + design.folding.ram_registers + counting
        if design.grouped:
            return QueryBuffer.latency(design) + summing + design.last_group_classes - 1
        return summing + design.readout_beats - 1

    @staticmethod
    def interval(design: Design) -> int:
        """Return the fewest cycles that the memory needs between the last beats of two queries."""
        return max(_MIN_INTERVAL, design.class_rows if design.grouped else design.readout_beats)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, geometry = self._image.design, self._image.design.geometry
        lanes, classes = design.row_lanes, design.group_classes
        pipe, row, levels = self._take_beats(m)
        if design.grouped:
            pipe, row, levels = self._repeat_for_groups(pipe, levels)

        row_starts = pipe.valid
        query = Cat(level[bit] for bit in range(geometry.level_bits) for level in levels)
        (query,) = pipe.stage({"query": query}, "reading")
        if design.paced:
            query, stored = self._read_in_parts(pipe, row_starts, query)
        elif design.extras.learn:
            stored = self._read_with_learner(pipe, row, query)
        else:
            stored = self._read(m, row)

        # For each bit of `query`, a plane holds the same bit of every class in the group.
        planes = [stored.word_select(n, classes) for n in range(len(query))]
        fetched = {"query": query, **numbered("plane", planes)}
        query, *planes = pipe.delay(fetched, "fetched", stages=design.folding.ram_registers)
        if design.read_back_delay:
            m.d.comb += self.classes.data.eq(Cat(planes))

        differences = [
            class_bits ^ Mux(query_bit, (1 << classes) - 1, 0)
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
        self._read_out(m, *self._accumulate(pipe, counts, platform))
        return m

    def _take_beats(self, m: Module) -> tuple[Pipeline, Value, list[Value]]:
        """Take the beats of `i`, and keep the interval between queries.

        Returns a pipeline with no stages yet, the number of the beat that enters it, and that
        beat's levels.
        """
        design, i = self._image.design, self.i
        if self._stalls:
            m.submodules.skid = skid = SkidBuffer(self.i.signature.flip())
            wiring.connect(m, wiring.flipped(self.i), skid.i)
            i = skid.o
        row, final_row = counter(m, design.rows, transfer(i), name="row")
        too_soon = Signal()
        if self._stalls:
            _, wait_ends = counter(m, self.interval(design) - 1, too_soon, name="wait")
            m.d.sync += too_soon.eq(too_soon & ~wait_ends | transfer(i) & final_row)
        m.d.comb += i.ready.eq(~(too_soon & final_row))

        # Unused lanes of the last row are stored as level 0, so the query's must be 0 as well.
        last_row_lanes = design.geometry.encoder.dim - (design.rows - 1) * design.folding.lanes
        levels = [
            level if lane < last_row_lanes else Mux(final_row, 0, level)
            for lane, level in enumerate(i.payload.data)
        ]
        return Pipeline(m, Const(1), transfer(i), last=final_row), row, levels

    def _repeat_for_groups(
        self, pipe: Pipeline, levels: list[Value]
    ) -> tuple[Pipeline, Value, list[Value]]:
        """Store each query, and play it once for each group. The return is as for `_take_beats`."""
        m, design = pipe.m, self._image.design
        m.submodules.queries = queries = QueryBuffer(design)
        m.d.comb += [
            queries.i.valid.eq(pipe.valid),
            queries.i.payload.data.eq(Cat(levels)),
            queries.i.payload.last.eq(pipe.tags["last"]),
        ]
        played = queries.o
        row, _ = counter(m, design.class_rows, played.valid, name="class_row")
        pipe = Pipeline(m, Const(1), played.valid, last=played.payload.last)
        return pipe, row, list(played.payload.data)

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
        classes = self._image.design.group_classes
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
            learner.query_valid.eq(pipe.valid),
        ]
        return stored

    def _accumulate(
        self, pipe: Pipeline, counts: list[Signal], platform: object
    ) -> tuple[Value, Value]:
        """Sum each class's counts over the rows of a group.

        Returns the sums side by side, and a pulse for the one cycle in which they are complete.
        """
        m = pipe.m
        width = self._image.design.geometry.distance_bits
        sums = [Signal(width, name=f"sum{n}", reset_less=True) for n in range(len(counts))]
        first_row = Signal(init=1)
        sums_complete = Signal()
        m.d.sync += sums_complete.eq(pipe.valid & pipe.tags["last"])
        with m.If(pipe.valid):
            m.d.sync += first_row.eq(pipe.tags["last"])
            for total, count in zip(sums, counts, strict=True):
                m.d.sync += total.eq(chosen(platform, first_row, count, total + count))
        return Cat(sums), sums_complete

    def _read_out(self, m: Module, sums: Value, complete: Value) -> None:
        """Shift the complete sums out on `o`, from a copy, so that the next sums can start."""
        design, o = self._image.design, self.o
        held = Signal(len(sums), reset_less=True)
        _, final_beat = counter(m, design.readout_beats, o.valid, name="output_beat")
        group_ends = final_beat
        if design.grouped:
            _, final_class = counter(
                m, design.group_classes, o.valid, clear=o.valid & final_beat, name="output_class"
            )
            group_ends |= final_class
        m.d.comb += [o.payload.data.eq(held), o.payload.last.eq(final_beat)]
        m.d.sync += [
            held.eq(Mux(complete, sums, held.shift_right(len(o.payload.data.as_value())))),
            o.valid.eq(complete | o.valid & ~group_ends),
        ]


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

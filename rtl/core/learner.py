"""On-chip learning, by the rule of `golden.model.online`.

A *lesson* is one labelled sample. Its *rival* is the nearest enabled class other than the right
one, and its *lead* is the rival's distance minus the right class's. Each dimension of each class
has a counter, whose top bits are the level in the associative memory. One more set of counters
tracks the mean query.
"""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import COUNTER_BITS
from thermohd.golden.model.online import LEAK_SHIFT, STEP_SHIFTS, TYPICAL_SHIFT, Rule
from thermohd.rtl.lib.pipeline import Pipeline, counter, exceeds, lookup, register, wire
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.table_ram import read_table
from thermohd.rtl.vendor.ram import Ram

from .memory import learner_port

#: The cycles from `start` until the lead has been compared with the rule's limits.
_COMPARE_CYCLES = 4
#: The bits of the one-hot `turn`, which says whose counters are being updated.
_MEAN, _RIGHT, _RIVAL = range(3)


def lesson_cycles(design: Design) -> int:
    """Return the most cycles that a lesson adds to a sample's latency."""
    return 6 * design.rows + 32


class Learner(wiring.Component):
    """Records each query and its distances, and on `start` updates the classes by that lesson.

    If the lead is large enough, nothing changes, and `done` follows `start` by five cycles.
    Otherwise the learner updates the counters row by row, within `lesson_cycles(design)`. A row
    takes three turns: for the mean query, the right class and the rival. A turn is one cycle that
    reads and one that writes, so a single-port RAM can hold all the counters.

    Reset abandons a lesson. The rows that it has already updated stay updated.

    Parameters
    ----------
    image : MemoryImage
        The design, and the counters that the learner starts with.

    Members
    -------
    memory : Out(learner_port(design))
        The connection to the associative memory.
    counters : In(Table.port)
        The model port's access to the counters. Use it only while no lesson is in progress.
    distance : In(distance_bits)
        Each class's distance from the query, in order.
    distance_valid : In(1)
        High for one cycle with each distance.
    enabled : In(classes)
        One bit for each class that may be the rival.
    label : In(range(classes))
        The right class. It has to be steady from before the query's distances until `done`. A
        label beyond the last class changes nothing.
    start : In(1)
        A pulse that starts the lesson, once all the query's distances have arrived.
    done : Out(1)
        A pulse at the end of the lesson.
    taught : Out(classes)
        The bit of the class `label` pulses together with `done`.
    updated : Out(1)
        A pulse when the learner begins to update the counters.
    """

    def __init__(self, image: MemoryImage) -> None:
        design, geometry = image.design, image.design.geometry
        if (widths := (design.folding.readout, design.folding.gather)) != (1, 1):
            raise ThermoHDError(f"a learner needs a readout and a gather of 1, not {widths}")
        self._image = image
        self._rule = Rule.of(geometry)
        self._table = tables(design)["counters"]
        super().__init__(
            {
                "memory": Out(learner_port(design)),
                "counters": In(self._table.port),
                "distance": In(geometry.distance_bits),
                "distance_valid": In(1),
                "enabled": In(geometry.classes),
                "label": In(range(geometry.classes)),
                "start": In(1),
                "done": Out(1),
                "taught": Out(geometry.classes),
                "updated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design = self._image.design
        below_limit, rival_index, right_base, rival_base = self._compare_with_rival(m)
        needs_update = below_limit[-1]
        start_delay = Signal(_COMPARE_CYCLES)
        last_write = Signal()
        m.d.sync += [
            start_delay.eq(Cat(self.start, start_delay)),
            self.updated.eq(start_delay[-1] & needs_update),
            self.done.eq(start_delay[-1] & ~needs_update | last_write),
        ]
        m.d.comb += self.taught.eq(
            Cat(self.done & (self.label == n) for n in range(design.geometry.classes))
        )

        # `issuing` is high while turns enter the pipeline, and `memory.active` until they have
        # left it. The pipeline moves in every second cycle, which is the one that writes.
        issuing = Signal()
        write_cycle = Signal()
        turn = Signal(3, init=1 << _MEAN)
        m.d.sync += write_cycle.eq(~write_cycle & (issuing | self.memory.active))
        row, final_row = counter(m, design.rows, write_cycle & issuing & turn[_RIVAL], name="row")
        with m.If(write_cycle & issuing):
            m.d.sync += [turn.eq(turn.rotate_left(1)), issuing.eq(~(turn[_RIVAL] & final_row))]
        with m.If(self.updated):
            m.d.sync += [issuing.eq(1), self.memory.active.eq(1)]
        with m.If(last_write):
            m.d.sync += self.memory.active.eq(0)

        pipe = Pipeline(m, write_cycle, issuing, turn=turn, row=row, final_row=final_row)
        base = Mux(turn[_MEAN], 0, Mux(turn[_RIGHT], right_base, rival_base))
        (base,) = pipe.stage({"base": base}, "select")
        (pipe.tags["address"],) = pipe.stage({"address": base + pipe.tags["row"]}, "read")
        counters = self._update_counters(pipe, below_limit, rival_index)

        turn = pipe.tags["turn"]
        last_turn = pipe.tags["final_row"] & turn[_RIVAL]
        level_bits = range(self._rule.shift, COUNTER_BITS)
        m.d.comb += [
            last_write.eq(write_cycle & pipe.valid & last_turn),
            self.memory.write.eq(write_cycle & pipe.valid & ~turn[_MEAN]),
            self.memory.levels.eq(Cat(lane[bit] for bit in level_bits for lane in counters)),
        ]
        return m

    def _compare_with_rival(self, m: Module) -> tuple[Signal, Signal, Signal, Signal]:
        """Watch the distances, find the rival, and compare the lead with the rule's limits.

        Returns
        -------
        below_limit : Signal
            Bit k is high if the lead is below limit k. All are low if there is nothing to learn.
        rival_index : Signal
            The rival class.
        right_base, rival_base : Signal
            The addresses of the first row of counters of the right class and of the rival.
        """
        design = self._image.design
        index, final_class = counter(m, design.geometry.classes, self.distance_valid, name="index")
        # The mean query's counters come first in the table, and each class's follow.
        base = Signal(range(self._table.rows), init=design.rows)
        with m.If(self.distance_valid):
            m.d.sync += base.eq(Mux(final_class, design.rows, base + design.rows))
        is_right = index == self.label
        competes = self.enabled.bit_select(index, 1) & ~is_right

        # A possible rival's distance is kept inverted, so that 0 stands for no rival.
        pipe = Pipeline(m, Const(1), self.distance_valid, is_right=is_right, is_first=index == 0)
        distance, candidate_inverted, index, base = pipe.stage(
            {
                "distance": self.distance,
                "inverted": Mux(competes, ~self.distance, 0),
                "index": index,
                "base": base,
            },
            "candidate",
        )
        is_right, is_first = pipe.tags["is_right"], pipe.tags["is_first"]

        label_found = Signal()
        right_distance = Signal(len(distance), reset_less=True)
        right_base = Signal.like(base)
        rival_inverted = Signal(len(distance), reset_less=True)
        rival_index = Signal.like(index)
        rival_base = Signal.like(base)
        with m.If(pipe.valid):
            m.d.sync += label_found.eq(label_found & ~is_first | is_right)
        with m.If(pipe.valid & is_right):
            m.d.sync += [right_distance.eq(distance), right_base.eq(base)]
        with m.If(pipe.valid & (is_first | exceeds(candidate_inverted, ~rival_inverted))):
            m.d.sync += [
                rival_inverted.eq(candidate_inverted),
                rival_index.eq(index),
                rival_base.eq(base),
            ]
        lead = register(m, ~rival_inverted - right_distance, "lead")
        below_limit = Cat(
            label_found & rival_inverted.any() & (lead < limit) for limit in self._rule.limits
        )
        return register(m, below_limit, "below_limit"), rival_index, right_base, rival_base

    def _update_counters(
        self, pipe: Pipeline, below_limit: Value, rival_index: Value
    ) -> list[Signal]:
        """Add the stages that read the counters at the tag `address`, update and write them back.

        Returns each lane's new counter, in the stage that writes it.
        """
        m, design, memory = pipe.m, self._image.design, self.memory
        m.submodules.query = query_ram = Ram(design.rows, len(memory.query), spram=False)
        query_row, _ = counter(m, design.rows, memory.query_valid, name="query_row")
        m.d.comb += [
            query_ram.write.eq(memory.query_valid),
            query_ram.write_address.eq(query_row),
            query_ram.write_data.eq(memory.query),
            query_ram.read.eq(1),
            query_ram.read_address.eq(pipe.tags["row"]),
        ]
        read_address = pipe.tags["address"]
        ram_address = Signal.like(self.counters.row)
        ram_write = Signal()
        ram_write_data = Signal(self._table.row_bits)
        old = read_table(
            m,
            self._table,
            "counters",
            self._image.words["counters"],
            self.counters,
            ram_address,
            update=(ram_write, ram_write_data),
        )
        old, query = pipe.stage({"counters": old, "query": query_ram.data}, "fetched")
        errors, class_updates = self._errors(pipe, old, query)
        (old,) = pipe.stage({"counters": old}, "waiting")

        if design.grouped:
            self._address_grouped_class(pipe, rival_index)
        changes = self._changes(pipe, errors, class_updates, below_limit)
        named_changes = {f"change{lane}": change for lane, change in enumerate(changes)}
        old, *changes = pipe.stage({"counters": old, **named_changes}, "adding")
        sums = [
            (Cat(1, old.word_select(lane, COUNTER_BITS)) + change).shift_right(1)
            for lane, change in enumerate(changes)
        ]
        sums = pipe.stage(sums, "sum")
        new = pipe.stage(self._saturate(sums, pipe.tags["final_row"]), "new_counter")
        m.d.comb += [
            ram_address.eq(Mux(pipe.advance, pipe.tags["address"], read_address)),
            ram_write.eq(pipe.advance & pipe.valid),
            ram_write_data.eq(Mux(memory.active, Cat(new), 0)),
        ]
        if not design.grouped:
            m.d.comb += memory.row.eq(pipe.tags["row"])
            m.d.comb += memory.slot.eq(self._class_in_turn(pipe, rival_index))
        return new

    def _class_in_turn(self, pipe: Pipeline, rival_index: Value) -> Value:
        """Return the class whose turn is in the last stage of `pipe`."""
        return Mux(pipe.tags["turn"][_RIGHT], self.label, rival_index)

    def _address_grouped_class(self, pipe: Pipeline, rival_index: Value) -> None:
        """Give the memory a turn's row and slot, in stages beside the next three of `pipe`."""
        design, memory = self._image.design, self.memory
        places = [divmod(n, design.group_classes) for n in range(design.geometry.classes)]
        first_rows = [group * design.group_rows for group, _ in places]
        slots = [slot for _, slot in places]
        side = Pipeline(pipe.m, pipe.advance, pipe.valid, row=pipe.tags["row"])
        (index,) = side.stage({"class": self._class_in_turn(pipe, rival_index)}, "chosen")
        side.tags["slot"] = lookup(slots, index, len(memory.slot))
        (first,) = side.stage({"first_row": lookup(first_rows, index, len(memory.row))}, "group")
        (row,) = side.stage({"class_row": first + side.tags.pop("row")}, "located")
        pipe.m.d.comb += [memory.row.eq(row), memory.slot.eq(side.tags["slot"])]

    def _errors(
        self, pipe: Pipeline, counters: Value, query: Value
    ) -> tuple[list[Signal], list[Signal]]:
        """Return each lane's error (the query minus the mean query), and that error plus the leak.

        Both are captured in a row's first turn, when `counters` are the mean query's, and are kept
        for its other two turns. The second is the unscaled update for a class.
        """
        m, rule, design = pipe.m, self._rule, self._image.design
        lanes = design.folding.lanes
        errors, class_updates = [], []
        for lane in range(lanes):
            mean = counters.word_select(lane, COUNTER_BITS)
            level = query[lane::lanes][: design.geometry.level_bits]
            # On the scale of a counter, the query is in the middle of its level.
            centred_query = Cat(Const(1 << rule.shift - 1, rule.shift), level)
            error = Signal(signed(COUNTER_BITS + 1), reset_less=True, name=f"error{lane}")
            leak = Signal(
                signed(COUNTER_BITS + 1 - LEAK_SHIFT), reset_less=True, name=f"leak{lane}"
            )
            with m.If(pipe.advance & pipe.tags["turn"][_MEAN]):
                m.d.sync += error.eq(centred_query - mean)
                m.d.sync += leak.eq(mean[LEAK_SHIFT:] - (rule.middle >> LEAK_SHIFT))
            errors.append(error)
            class_updates.append(register(m, error + leak, f"class_update{lane}"))
        return errors, class_updates

    @staticmethod
    def _changes(
        pipe: Pipeline, errors: list[Signal], class_updates: list[Signal], below_limit: Value
    ) -> list[Value]:
        """Return what this turn adds to each lane's counter, with one fractional bit.

        The adder takes that bit as its carry, which rounds halves up. Inverting all the bits
        negates the rounded value, which gives the rival's change.
        """
        turn = pipe.tags["turn"]
        changes = []
        for lane, (error, update) in enumerate(zip(errors, class_updates, strict=True)):
            large, medium, small = (update.shift_right(shift - 1) for shift in STEP_SHIFTS)
            step = Mux(below_limit[0], large, Mux(below_limit[1], medium, small))
            step = wire(pipe.m, step, f"step{lane}")
            mean_change = error.shift_right(TYPICAL_SHIFT - 1)
            changes.append(Mux(turn[_MEAN], mean_change, Mux(turn[_RIVAL], ~step, step)))
        return changes

    def _saturate(self, sums: list[Signal], final_row: Value) -> list[Value]:
        """Limit each sum to a counter's range, and set lanes past the last dimension to 0."""
        rule = self._rule
        last_row_lanes = rule.dim - (self._image.design.rows - 1) * len(sums)
        counters = []
        for lane, total in enumerate(sums):
            too_high = total[rule.shift : -1] > rule.bits
            limited = Mux(too_high, rule.top, total[:COUNTER_BITS])
            negative = total[-1]
            unused = final_row if lane >= last_row_lanes else 0
            counters.append(Mux(negative | unused, 0, limited)[:COUNTER_BITS])
        return counters

"""The golden model's learning rule, behind the quantiser."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.model.model import COUNTER_BITS
from thermohd.golden.model.online import LEAK_SHIFT, STEP_SHIFTS, TYPICAL_SHIFT, Rule
from thermohd.rtl.lib.pipeline import Pipeline, counter, exceeds, register, wire
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.vendor.ram import Ram

from .memory import correction

#: Cycles from `start` until the last distance has been judged.
_JUDGING = 4


def lesson_cycles(design: Design) -> int:
    """The most that a lesson adds to a sample's latency."""
    return 6 * design.rows + 32


class Learner(wiring.Component):
    """Keeps the last query and its distances, and on `start` corrects the class `label` by them.

    Each row takes three turns of two cycles, a read and a write of the counters: those of the
    typical query, of the right class and of its rival. So one single-port RAM holds them all.

    label: steady from before the query's distances until `done`. One past the slots is ignored.
    taught: one bit for `label`, high with `done`. `updated` pulses if the counters changed.
    """

    def __init__(self, image: MemoryImage) -> None:
        self._image, design, geometry = image, image.design, image.design.geometry
        self._rule, self._table = Rule.of(geometry), tables(design)["counters"]
        super().__init__(
            {
                "memory": Out(correction(design)),
                "counters": In(self._table.port),
                "distance": In(geometry.distance_bits),
                "measured": In(1),
                "enabled": In(geometry.classes),
                "label": In(range(geometry.classes)),
                "start": In(1),
                "done": Out(1),
                "taught": Out(geometry.classes),
                "updated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, classes = Module(), self._image.design.geometry.classes
        judging, sweeping, swept = Signal(_JUDGING), Signal(), Signal()
        steps, slots, bases = self._judge(m)
        m.d.sync += judging.eq(Cat(self.start, judging))
        m.d.sync += self.updated.eq(judging[-1] & steps[-1])
        m.d.sync += self.done.eq(judging[-1] & ~steps[-1] | swept)
        m.d.comb += self.taught.eq(Cat(self.done & (self.label == n) for n in range(classes)))

        writing, turn = Signal(), Signal(3, init=1)
        m.d.sync += writing.eq(~writing & (sweeping | self.memory.active))
        row, final = counter(m, self._image.design.rows, writing & sweeping & turn[2], name="row")
        with m.If(writing & sweeping):
            m.d.sync += [turn.eq(turn.rotate_left(1)), sweeping.eq(~(turn[2] & final))]
        with m.If(self.updated):
            m.d.sync += [sweeping.eq(1), self.memory.active.eq(1)]
        with m.If(swept):
            m.d.sync += self.memory.active.eq(0)

        pipe = Pipeline(m, writing, sweeping, turn=turn, row=row, final=final)
        (base,) = pipe.stage([Mux(turn[0], 0, Mux(turn[1], *bases))], "base")
        (pipe.tags["address"],) = pipe.stage([base + pipe.tags["row"]], "address")
        new = self._corrected(pipe, steps)
        last = pipe.tags["final"] & pipe.tags["turn"][2]
        m.d.comb += swept.eq(writing & pipe.valid & last)

        shift, turn = self._rule.shift, pipe.tags["turn"]
        slot = Mux(turn[1], *slots)
        m.d.comb += [
            self.memory.row.eq(pipe.tags["row"]),
            self.memory.write.eq(writing & pipe.valid & ~turn[0]),
            self.memory.slot.eq(slot),
            self.memory.levels.eq(Cat(c[bit] for bit in range(shift, COUNTER_BITS) for c in new)),
        ]
        return m

    def _judge(self, m: Module) -> tuple[Signal, list[Value], list[Value]]:
        """Which limits the lead is under; and for the right class and its rival, the index and the
        first row of counters."""
        design, width = self._image.design, len(self.distance)
        index, final = counter(m, design.geometry.classes, self.measured, name="index")
        base = Signal(range(self._table.rows), init=design.rows)
        with m.If(self.measured):
            m.d.sync += base.eq(Mux(final, design.rows, base + design.rows))
        is_right = index == self.label
        competes = self.enabled.bit_select(index, 1) & ~is_right
        pipe = Pipeline(m, Const(1), self.measured, right=is_right, first=index == 0)
        distance, contender, index, base = pipe.stage(
            [self.distance, Mux(competes, ~self.distance, 0), index, base], "seen"
        )

        # The rival's distance is kept inverted, so that 0 stands for no rival.
        own, rival = Signal(width, reset_less=True), Signal(width, reset_less=True)
        known, rival_index = Signal(), Signal.like(index)
        bases = [Signal.like(base, name=name) for name in ("right_base", "rival_base")]
        with m.If(pipe.valid):
            m.d.sync += known.eq(known & ~pipe.tags["first"] | pipe.tags["right"])
        with m.If(pipe.valid & pipe.tags["right"]):
            m.d.sync += [own.eq(distance), bases[0].eq(base)]
        with m.If(pipe.valid & (pipe.tags["first"] | exceeds(contender, ~rival))):
            m.d.sync += [rival.eq(contender), rival_index.eq(index), bases[1].eq(base)]
        lead = register(m, ~rival - own, "lead")
        steps = Cat(known & rival.any() & (lead < limit) for limit in self._rule.limits)
        return register(m, steps, "steps"), [self.label, rival_index], [*bases]

    def _corrected(self, pipe: Pipeline, steps: Value) -> list[Value]:
        """Reads the counters of the newest stage, and writes them back from four stages on."""
        m, design, rule, memory = pipe.m, self._image.design, self._rule, self.memory
        lanes, level_bits = design.folding.lanes, design.geometry.level_bits
        m.submodules.query = query = Ram(design.rows, len(memory.query), spram=False)
        m.d.comb += [
            query.write.eq(memory.query_valid),
            query.write_address.eq(memory.query_row),
            query.write_data.eq(memory.query),
            query.read.eq(1),
            query.read_address.eq(pipe.tags["row"]),
        ]
        address, strobe = Signal.like(self.counters.row), Signal()
        new = Signal(self._table.row_bits)
        words, first = self._image.words["counters"], pipe.tags["address"]
        old = self._table.read(m, "counters", words, self.counters, address, update=(strobe, new))
        old, planes = pipe.stage([old, query.data], "read")

        # These are set in a row's first turn, and serve its other two.
        errors, pulls = [], []
        for lane in range(lanes):
            typical, level = old.word_select(lane, COUNTER_BITS), planes[lane::lanes][:level_bits]
            error = Signal(signed(COUNTER_BITS + 1), reset_less=True, name=f"error{lane}")
            leak = Signal(signed(COUNTER_BITS + 1 - LEAK_SHIFT), reset_less=True, name="leak")
            with m.If(pipe.advance & pipe.tags["turn"][0]):
                m.d.sync += error.eq(Cat(Const(1 << rule.shift - 1, rule.shift), level) - typical)
                m.d.sync += leak.eq(typical[LEAK_SHIFT:] - (rule.middle >> LEAK_SHIFT))
            errors.append(error)
            pulls.append(register(m, error + leak, f"pull{lane}"))
        (old,) = pipe.stage([old], "waiting")

        # A change has one bit below the point, which rounds it as a carry. Inverting negates both.
        turn, changes = pipe.tags["turn"], []
        for error, pull in zip(errors, pulls, strict=True):
            large, middle, small = (pull.shift_right(shift - 1) for shift in STEP_SHIFTS)
            step = wire(m, Mux(steps[0], large, Mux(steps[1], middle, small)), "step")
            towards = error.shift_right(TYPICAL_SHIFT - 1)
            changes.append(Mux(turn[0], towards, Mux(turn[2], ~step, step)))
        old, *changes = pipe.stage([old, *changes], "change")
        sums = pipe.stage(
            (
                (Cat(1, old.word_select(n, COUNTER_BITS)) + change).shift_right(1)
                for n, change in enumerate(changes)
            ),
            "sum",
        )
        used = rule.dim - (design.rows - 1) * lanes
        counters = []
        for lane, total in enumerate(sums):
            over = total[rule.shift : -1] > rule.bits
            limited = Mux(over, rule.top, total[:COUNTER_BITS])
            unused = pipe.tags["final"] if lane >= used else 0
            counters.append(Mux(total[-1] | unused, 0, limited)[:COUNTER_BITS])
        result = pipe.stage(counters, "counter")
        m.d.comb += [
            address.eq(Mux(pipe.advance, pipe.tags["address"], first)),
            strobe.eq(pipe.advance & pipe.valid),
            new.eq(Mux(memory.active, Cat(result), 0)),
        ]
        return list(result)

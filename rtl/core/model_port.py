"""The port through which a model is replaced, and read back, at run time."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.spec.memory_image import MemoryImage, register_widths, tables
from thermohd.rtl.spec.registers import ADDRESS_BITS, REGISTER_BITS, STATUS, WORD_BITS, Register

from .readout import picked, selects, tallies

ACCESS = data.StructLayout({"address": ADDRESS_BITS, "word": WORD_BITS, "write": 1})


class ModelPort(wiring.Component):
    """Holds the model's registers, and serves reads and writes. Reset leaves the model as it is.

    i: accesses. `word` has what was read as one is taken; an address outside the map reads 0.
    waiting: the access is a write, or reads a table, and starts only while `allow` is high.
    loaded: `model` is not 0. A write to any other address clears it, and only then can it be set.
    rekeyed: high in the cycle that ends with a new `key`.
    taught, updated: pulses from the learner. The first switches those classes on.
    Each table has a port of its name.
    """

    def __init__(self, image: MemoryImage) -> None:
        self._image = image
        geometry = image.design.geometry
        value = signed(geometry.encoder.value_bits)
        super().__init__(
            {
                "i": In(stream.Signature(ACCESS)),
                "word": Out(WORD_BITS),
                "waiting": Out(1),
                "allow": In(1),
                "idle": In(1),
                "taught": In(geometry.classes),
                "updated": In(1),
                "model": Out(WORD_BITS),
                "loaded": Out(1),
                "key": Out(WORD_BITS),
                "rekeyed": Out(1),
                "unsure_below": Out(geometry.distance_bits),
                "thresholds": Out(data.ArrayLayout(value, geometry.bits)),
                "enabled": Out(geometry.classes),
                "alarms": Out(geometry.classes),
                **{name: Out(table.port) for name, table in tables(image.design).items()},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, i, design = Module(), self.i, self._image.design
        address, word = i.payload.address, i.payload.word
        # Decoding takes two cycles, through which the stream holds its payload.
        direct, start, busy, seized, writing = (Signal(name=f"access{n}") for n in range(5))
        guarded = i.payload.write | address[REGISTER_BITS:].any()
        m.d.sync += [
            self.waiting.eq(i.valid & ~i.ready & guarded),
            direct.eq(i.valid & ~i.ready & ~guarded),
            start.eq((self.waiting & self.allow | direct) & ~start & ~busy),
            busy.eq(start | busy & ~i.ready),
            seized.eq(start & self.waiting | seized & ~i.ready),
            writing.eq(start & i.payload.write),
        ]

        widths = register_widths(design)
        readings = tallies(m, {Register.UPDATES: self.updated} if design.extras.learn else {}, 16)
        readings[Register.STATUS] = (status := Signal(STATUS)).as_value()
        chosen = selects(m, address, [*widths, *readings])
        loaded = Signal(init=bool(self._image.model), reset_less=True)
        changed, naming = Signal(reset_less=True), chosen[Register.MODEL]
        for at, width in widths.items():
            init = self._image.registers.get(at, 0)
            readings[at] = Signal(width, init=init, reset_less=True, name=f"register{at:02x}")
            if design.extras.learn and Register.ENABLES <= at < Register.ALARMS:
                taught = self.taught[(at - Register.ENABLES) * WORD_BITS :][:width]
                m.d.sync += readings[at].eq(readings[at] | taught)
            with m.If(writing & chosen[at] & (~loaded if at == Register.MODEL else 1)):
                m.d.sync += readings[at].eq(word)

        nonzero = register(m, word.any(), "nonzero")
        with m.If(writing):
            m.d.sync += loaded.eq(naming & (loaded | nonzero))
        m.d.sync += changed.eq(changed & loaded | self.taught.any())
        with m.If(writing & ~naming):
            m.d.sync += readings[Register.MODEL].eq(0)

        def words_from(first: int) -> Cat:
            return Cat(readings[at] for at in widths if first <= at < first + WORD_BITS)

        m.d.comb += [
            status.eq(Cat(loaded, self.idle, changed)),
            self.loaded.eq(loaded),
            self.model.eq(readings[Register.MODEL]),
            self.key.eq(readings[Register.KEY]),
            self.rekeyed.eq(writing & chosen[Register.KEY]),
            self.unsure_below.eq(readings[Register.UNSURE_BELOW]),
            self.thresholds.eq(words_from(Register.THRESHOLDS)),
            self.enabled.eq(words_from(Register.ENABLES)),
            self.alarms.eq(words_from(Register.ALARMS)),
        ]

        late = design.reads_back_late
        choices = [(chosen[at], value) for at, value in readings.items()]
        for name, table in tables(design).items():
            port, column_bits = getattr(self, name), table.column_bits
            span = column_bits + len(port.row)
            column, row = address[:column_bits], address[column_bits:span]
            inside = (address[span:] == table.base >> span) & (row < table.rows)
            inside = register(m, inside, f"in_{name}")
            columns = Cat(inside & (column == n) for n in range(len(table.columns)))
            columns = register(m, columns, f"{name}_columns")
            m.d.comb += [port.seized.eq(seized), port.row.eq(row), port.word.eq(word)]
            m.d.comb += port.strobes.eq(columns & writing.replicate(len(columns)))
            # A level's bits lie together in the memory's register, so their words are merged first.
            planes = design.geometry.level_bits if name == "classes" and late else 1
            starts = range(0, table.row_bits, WORD_BITS)
            for at in sorted(starts, key=lambda at: at % (table.row_bits // planes)):
                choices.append((columns[at // WORD_BITS], port.data[at:][:WORD_BITS]))

        found, cycles = picked(m, choices)
        reading = Signal(1 + late + cycles)
        m.d.sync += reading.eq(Cat(start & ~i.payload.write, reading))
        m.d.sync += i.ready.eq(start & i.payload.write | reading[-1])
        m.d.comb += self.word.eq(found)
        return m

"""The port through which a model is replaced, and read back, at run time."""

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.counting import last_of
from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.spec.register_types import Block
from thermohd.rtl.spec.registers import (
    ADDRESS_BITS,
    REGISTER_BITS,
    STATUS,
    WORD_BITS,
    Register,
    register_widths,
    word_name,
)
from thermohd.rtl.spec.table import Table
from thermohd.rtl.vendor.flip_flops import chosen

from .readout import (
    check_implemented,
    decode_address,
    event_counters,
    read_multiplexer,
    words_differ,
)

#: One access to the address map: a write of `word` to `address`, or a read if `write` is low.
ACCESS = data.StructLayout({"address": ADDRESS_BITS, "word": WORD_BITS, "write": 1})


class ModelPort(wiring.Component):
    """The core's registers, and the bus through which they and its tables are read and written.

    It serves one access at a time. A write is accepted in its fourth cycle on `i`, if `allow` is
    high. A read takes a cycle longer, plus the latency of the read multiplexer, plus the
    design's `read_back_delay`.

    Reset drops the access under way and clears the UPDATES counter. It keeps the model.

    Parameters
    ----------
    image : MemoryImage
        The design, and the registers' values at power-on.

    Members
    -------
    i : In(stream.Signature(ACCESS))
        The reads and writes.
    word : Out(32)
        The word that was read, in the cycle in which a read is accepted, and 0 in every other
        cycle. An address that the core does not implement reads 0.
    waiting : Out(1)
        The access on `i` is a write, or a read of a table, so the data path has to stop for it.
    allow : In(1)
        The data path has stopped. An access that is `waiting` starts only while this is high.
    idle : In(1)
        The value of the `idle` bit of STATUS.
    taught : In(classes)
        A pulse from the learner on the bit of the class that it has learnt. It enables that
        class, and sets the `changed` bit of STATUS.
    updated : In(1)
        A pulse from the learner for each lesson that changed the model, which UPDATES counts.
    model : Out(32)
        The MODEL register, which holds the model's hash. A write to any other address clears it,
        and it can be set only while it is 0.
    loaded : Out(1)
        `model` is not 0.
    key : Out(32)
        The KEY register, or 0 if the design has none.
    rekeyed : Out(1)
        High in the cycle at whose end `key` is written.
    unsure_below : Out(distance_bits)
        The UNSURE_BELOW register.
    thresholds : Out(data.ArrayLayout(signed(value_bits), bits))
        The THRESHOLDS registers.
    enabled : Out(classes)
        The ENABLES registers.
    alarms : Out(classes)
        The ALARMS registers, or 0 if the design has none.
    <name of each table> : Out(Table.port)
        The port to that table's RAMs, which belong to the block that uses them.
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
        m = Module()
        i, design = self.i, self._image.design

        # Decoding the address takes two cycles, during which the stream holds its payload.
        register_read = Signal()
        start = Signal()
        busy = Signal()
        tables_seized = Signal()
        write_strobe = Signal()
        stops_data_path = i.payload.write | i.payload.address[REGISTER_BITS:].any()
        m.d.sync += [
            self.waiting.eq(i.valid & ~i.ready & stops_data_path),
            register_read.eq(i.valid & ~i.ready & ~stops_data_path),
            start.eq((self.waiting & self.allow | register_read) & ~start & ~busy),
            busy.eq(start | busy & ~i.ready),
            tables_seized.eq(start & self.waiting | tables_seized & ~i.ready),
            write_strobe.eq(start & i.payload.write),
        ]

        choices = self._add_registers(m, write_strobe, platform)
        for name, table in tables(design).items():
            choices += self._connect_table(m, name, table, tables_seized, start & i.payload.write)

        read_ends = Signal()
        read_word, multiplexer_cycles = read_multiplexer(m, choices, read_ends)
        reading = Signal()
        read_cycles = 1 + design.read_back_delay + multiplexer_cycles
        m.d.comb += read_ends.eq(last_of(m, read_cycles, reading, name="read_cycle"))
        m.d.sync += reading.eq(start & ~i.payload.write | reading & ~read_ends)
        m.d.sync += i.ready.eq(start & i.payload.write | read_ends)
        m.d.comb += self.word.eq(read_word)
        return m

    def _add_registers(
        self, m: Module, write_strobe: Value, platform: object
    ) -> list[tuple[Value, Value]]:
        """Add the core's registers, and return a (select, value) pair to read each word."""
        design, access = self._image.design, self.i.payload
        status = Signal(STATUS)
        values = event_counters(m, design, Block.CORE, {Register.UPDATES: self.updated})
        values[Register.STATUS] = status.as_value()
        widths = register_widths(design)
        selects = decode_address(m, access.address, [*widths, *values])

        loaded = Signal(init=bool(self._image.model), reset_less=True, name="model_loaded")
        enables = Register.ENABLES.words(design, Block.CORE)
        for address, width in widths.items():
            init = self._image.registers.get(address, 0)
            value = Signal(width, init=init, reset_less=True, name=f"{word_name(address)}_register")
            kept = value
            if design.extras.learn and address in enables:
                kept = value | self.taught[(address - Register.ENABLES) * WORD_BITS :][:width]
            writable = ~loaded if address == Register.MODEL else 1
            write = write_strobe & selects[address] & writable
            m.d.sync += value.eq(chosen(platform, write, access.word[:width], kept))
            values[address] = value
        check_implemented(design, Block.CORE, values)

        changed = Signal(reset_less=True)
        # MODEL is 0 whenever it can be set. Comparing with it shares the link's hash comparator.
        word_nonzero = words_differ(m, access.word, values[Register.MODEL], "bytes_unlike_model")
        with m.If(write_strobe):
            m.d.sync += loaded.eq(selects[Register.MODEL] & (loaded | word_nonzero))
        m.d.sync += changed.eq(changed & loaded | self.taught.any())
        with m.If(write_strobe & ~selects[Register.MODEL]):
            m.d.sync += values[Register.MODEL].eq(0)

        def contents(of: Register) -> Cat:
            return Cat(values[address] for address in of.words(design, Block.CORE))

        m.d.comb += [
            status.loaded.eq(loaded),
            status.idle.eq(self.idle),
            status.changed.eq(changed),
            self.loaded.eq(loaded),
            self.model.eq(contents(Register.MODEL)),
            self.key.eq(contents(Register.KEY)),
            self.rekeyed.eq(write_strobe & selects.get(Register.KEY, 0)),
            self.unsure_below.eq(contents(Register.UNSURE_BELOW)),
            self.thresholds.eq(contents(Register.THRESHOLDS)),
            self.enabled.eq(contents(Register.ENABLES)),
            self.alarms.eq(contents(Register.ALARMS)),
        ]
        return [(selects[address], value) for address, value in values.items()]

    def _connect_table(
        self, m: Module, name: str, table: Table, seized: Value, will_write: Value
    ) -> list[tuple[Value, Value]]:
        """Drive a table's port, and return a (select, value) pair to read each of its columns."""
        design, address, port = self._image.design, self.i.payload.address, getattr(self, name)
        offset_bits = table.column_bits + len(port.row)
        column = address[: table.column_bits]
        row = address[table.column_bits : offset_bits]
        in_table = (address[offset_bits:] == table.base >> offset_bits) & (row < table.rows)
        in_table = register(m, in_table, f"in_{name}")
        selects = Cat(in_table & (column == n) for n in range(len(table.columns)))
        selects = register(m, selects, f"select_{name}_columns")
        m.d.sync += port.strobes.eq(selects & will_write.replicate(len(selects)))
        # A register shortens the long path from the link to the RAMs. It costs no cycle, because
        # the address is steady for two cycles before an access starts.
        if design.read_back_delay:
            row = register(m, row, f"{name}_bus_row")
        m.d.comb += [
            port.seized.eq(seized),
            port.row.eq(row),
            port.word.eq(self.i.payload.word),
        ]

        # The bits of one level are placed close together in the class memory's output register.
        # Making neighbours of the words that hold them keeps the multiplexer's wires short.
        planes = design.geometry.level_bits if name == "classes" and design.read_back_delay else 1
        plane_bits = table.row_bits // planes
        low_bits = sorted(range(0, table.row_bits, WORD_BITS), key=lambda low: low % plane_bits)
        return [(selects[low // WORD_BITS], port.data[low:][:WORD_BITS]) for low in low_bits]

"""The RAMs of a model's table, which the data path and the model port share."""

from collections.abc import Mapping

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import wiring

from thermohd.golden.arrays import Array
from thermohd.rtl.lib.pipeline import Pipeline, wire
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.registers import WORD_BITS
from thermohd.rtl.spec.table import Table
from thermohd.rtl.vendor.ram import Ram


def read_table(
    m: Module,
    table: Table,
    name: str,
    words: Array,
    port: wiring.PureInterface,
    row: Value,
    enable: Value | None = None,
    update: tuple[Value, Value] | None = None,
) -> Value:
    """Add a table's RAMs to `m`, and return the row that the data path reads from them.

    The row comes one cycle after its index. Reset does not change the contents.

    Parameters
    ----------
    m
        The module to add the RAMs to.
    table
        The table's size.
    name
        The start of the RAMs' and signals' names.
    words
        The initial contents, (rows, columns).
    port
        An interface with the table's `port` signature. While it has seized the table, `row`
        and `enable` are ignored.
    row
        The index of the row to read.
    enable
        The read enable. Without one, a row is read in every cycle.
    update
        A write enable and a whole row of data, with which the data path writes to `row`. The
        data must be 0 while the port has seized the table.
    """
    address = wire(m, Mux(port.seized, port.row, row)[: len(port.row)], f"{name}_row")
    updating, new_row = update or (Const(0), Const(0, table.row_bits))
    word = port.word
    if update:
        word = wire(m, Mux(port.seized, port.word, 0), f"{name}_bus_word")
    outputs = []
    for column, width in enumerate(table.columns):
        ram = Ram(table.rows, width, spram=table.spram, init=words[:, column].tolist())
        m.submodules[f"{name}{column}"] = ram
        m.d.comb += [
            ram.read_address.eq(address),
            ram.read.eq(1 if enable is None else enable | port.seized),
            ram.write_address.eq(address if update or table.spram else port.row),
            ram.write.eq(port.strobes[column] | updating),
            ram.write_data.eq(word | new_row[column * WORD_BITS :][:width]),
        ]
        outputs.append(ram.data)
    data = wire(m, Cat(outputs), name)
    m.d.comb += port.data.eq(data)
    return data


def delay_row(
    pipe: Pipeline,
    design: Design,
    port: wiring.PureInterface,
    name: str,
    stored: Value,
    others: Mapping[str, Value],
) -> list[Value]:
    """Add the design's `ram_registers` behind a table, and return `stored` and `others` after them.

    `stored` is the row that `read_table` returned. Where the design has a `read_back_delay`, the
    table's `port` reads that row from the last of the registers too, so `pipe` has to advance
    while the table is seized. `name` starts the registers' names.
    """
    delayed = pipe.delay({"stored": stored, **others}, name, stages=design.folding.ram_registers)
    if design.read_back_delay:
        pipe.m.d.comb += port.data.eq(delayed[0])
    return delayed

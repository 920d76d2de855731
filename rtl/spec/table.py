"""A memory of wide rows that is loaded and read back a word at a time."""

from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.arrays import Array
from thermohd.rtl.lib.pipeline import wire
from thermohd.rtl.vendor.ram import Ram
from thermohd.rtl.vendor.ram_cost import RamCost

from .registers import WORD_BITS


@dataclass(frozen=True)
class Table:
    """Word `column` of row `row` is at address `base` + (row << `column_bits`) + column."""

    base: int
    rows: int
    row_bits: int
    spram: bool = False

    @property
    def columns(self) -> list[int]:
        """The widths of the words that make up a row."""
        return [min(WORD_BITS, self.row_bits - at) for at in range(0, self.row_bits, WORD_BITS)]

    @property
    def column_bits(self) -> int:
        return (len(self.columns) - 1).bit_length()

    @property
    def port(self) -> wiring.Signature:
        """The bus's way in. While `seized`, `data` is that of `row`; a strobe writes a column."""
        return wiring.Signature(
            {
                "seized": Out(1),
                "row": Out(range(max(self.rows, 2))),
                "word": Out(WORD_BITS),
                "strobes": Out(len(self.columns)),
                "data": In(self.row_bits),
            }
        )

    @property
    def rams(self) -> list[RamCost]:
        *whole, last = self.columns
        parts = [RamCost(len(whole), self.rows, WORD_BITS), RamCost(1, self.rows, last)]
        return [] if self.spram else parts

    def words(self, bits: Array | int) -> Array:
        """The contents, (rows, columns), from each row's bits, lowest first."""
        padded = np.zeros((self.rows, len(self.columns) * WORD_BITS), np.uint8)
        padded[:, : self.row_bits] = bits
        return np.packbits(padded, axis=1, bitorder="little").view("<u4")

    def bits(self, words: Array) -> Array:
        """The reverse of `words`."""
        octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
        return np.unpackbits(octets, axis=1, count=self.row_bits, bitorder="little")

    def addresses(self) -> Array:
        """Of each word, (rows, columns)."""
        row, column = np.indices((self.rows, len(self.columns)))
        return np.asarray(self.base + (row << self.column_bits) + column)

    def read(
        self,
        m: Module,
        name: str,
        words: Array,
        port: wiring.PureInterface,
        row: Value,
        enable: Value | None = None,
        update: tuple[Value, Value] | None = None,
    ) -> Value:
        """Row number `row` of a memory that starts with `words`, after a cycle with `enable`.

        `update` is a strobe that writes that row instead, and its data, which must be 0 while the
        port is seized.
        """
        address = wire(m, Mux(port.seized, port.row, row)[: len(port.row)], f"{name}_row")
        strobe, new = update or (Const(0), Const(0, self.row_bits))
        word = wire(m, Mux(port.seized, port.word, 0), "word") if update else port.word
        parts = []
        for n, width in enumerate(self.columns):
            store = m.submodules[f"{name}{n}"] = Ram(
                self.rows, width, spram=self.spram, init=words[:, n].tolist()
            )
            m.d.comb += [
                store.read_address.eq(address),
                store.read.eq(1 if enable is None else enable | port.seized),
                store.write_address.eq(address if update or self.spram else port.row),
                store.write.eq(port.strobes[n] | strobe),
                store.write_data.eq(word | new[n * WORD_BITS :][:width]),
            ]
            parts.append(store.data)
        data = wire(m, Cat(parts), name)
        m.d.comb += port.data.eq(data)
        return data

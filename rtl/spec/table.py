"""A table of the model: a memory of wide rows that is loaded and read back a word at a time."""

from dataclasses import dataclass

import numpy as np
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.arrays import Array
from thermohd.rtl.vendor.ram_cost import RamCost

from .registers import WORD_BITS


@dataclass(frozen=True)
class Table:
    """The size of a table and its place in the address map.

    Each row is cut into columns of one word, starting at its low bits. The word in column `c` of
    row `r` has the address `base + (r << column_bits) + c`.

    Attributes
    ----------
    base
        The word address of the first word, which is the start of a `Region`.
    rows
        The number of rows.
    row_bits
        The width of a row.
    spram
        Whether the table is in the iCE40's SPRAM, and not in block RAM.
    """

    base: int
    rows: int
    row_bits: int
    spram: bool = False

    @property
    def columns(self) -> list[int]:
        """The width of each column. Only the last can be narrower than a word."""
        return [min(WORD_BITS, self.row_bits - low) for low in range(0, self.row_bits, WORD_BITS)]

    @property
    def column_bits(self) -> int:
        """The number of low address bits that select a column."""
        return (len(self.columns) - 1).bit_length()

    @property
    def port(self) -> wiring.Signature:
        """The signature through which `ModelPort` reaches the table, as `ModelPort` sees it.

        Members
        -------
        seized : Out(1)
            The model port has taken the table over from the data path.
        row : Out(range(rows))
            The row to read or write while `seized` is high.
        word : Out(32)
            The word to write.
        strobes : Out(len(columns))
            A write enable for each column.
        data : In(row_bits)
            The contents of `row`, one cycle after it is given with `seized` high.
        """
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
        """The block RAMs that the table needs, one for each column. In SPRAM it needs none."""
        if self.spram:
            return []
        *whole, last = self.columns
        return [RamCost(len(whole), self.rows, WORD_BITS), RamCost(1, self.rows, last)]

    def words(self, bits: Array | int) -> Array:
        """Pack `bits`, (rows, row_bits) with the lowest bit first, into words, (rows, columns)."""
        padded = np.zeros((self.rows, len(self.columns) * WORD_BITS), np.uint8)
        padded[:, : self.row_bits] = bits
        return np.packbits(padded, axis=1, bitorder="little").view("<u4")

    def bits(self, words: Array) -> Array:
        """Unpack `words`, (rows, columns), into bits, (rows, row_bits). This reverses `words`."""
        octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
        return np.unpackbits(octets, axis=1, count=self.row_bits, bitorder="little")

    def addresses(self) -> Array:
        """Return the address of each word, (rows, columns)."""
        row, column = np.indices((self.rows, len(self.columns)))
        return np.asarray(self.base + (row << self.column_bits) + column)

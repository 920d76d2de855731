"""Splitting the first lines of a text into rows of cells, for the search for its heading."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from thermohd.golden.inputs.schema import folded
from thermohd.readers.cells import is_missing, is_number, is_time

#: In order of preference: a file split by tabs or semicolons may have decimal commas.
DELIMITERS = "\t;,| "


class Kind(IntEnum):
    """What a cell holds. In a column of mixed kinds, the lowest is considered first."""

    NUMBER = 0
    TIME = 1
    WORD = 2
    MISSING = 3


@dataclass(frozen=True)
class TextRow:
    """The cells of one row, which covers several lines if a quoted cell does."""

    cells: list[str]
    lines_before: int
    #: The number of the line on which the row ends, counted from 1.
    line: int

    def cell(self, column: int) -> str:
        """Return the text in a column, which is empty beyond the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""

    def kind(self, column: int) -> Kind:
        """Return what the cell in a column holds."""
        return self._kinds[column] if column < len(self.cells) else Kind.MISSING

    @cached_property
    def _kinds(self) -> list[Kind]:
        return [_kind_of(cell) for cell in self.cells]

    @property
    def filled_columns(self) -> set[int]:
        """The columns whose cells are not empty."""
        return {n for n, cell in enumerate(self.cells) if cell}

    def uncommented(self, delimiter: str) -> TextRow:
        """Return the row without a leading comment mark, which NumPy and Octave put on a header."""
        first = re.sub(r"^(#|%|//)(?: +|(?=\w)|$)", "", self.cells[0])
        if first:
            return TextRow([first, *self.cells[1:]], self.lines_before, self.line)
        # A mark in a cell of its own is the name of a column, unless spaces are the delimiter.
        return TextRow(self.cells[1:], self.lines_before, self.line) if delimiter == " " else self


def _kind_of(cell: str) -> Kind:
    if is_missing(cell):
        return Kind.MISSING
    if is_number(cell):
        return Kind.NUMBER
    return Kind.TIME if is_time(cell) else Kind.WORD


def split_rows(lines: list[str], delimiter: str) -> list[TextRow]:
    """Split `lines` at `delimiter`, and return the rows that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    lines_before = 0
    for cells in reader:
        if "".join(cells).strip(DELIMITERS):
            kept = [cell.strip() for cell in (filter(None, cells) if delimiter == " " else cells)]
            rows.append(TextRow(kept, lines_before, reader.line_num))
        lines_before = reader.line_num
    return rows


def row_with_names(rows: list[TextRow], delimiter: str, expected: Sequence[str]) -> TextRow | None:
    """Return the row that has all the `expected` names, or None.

    A title may mention the names too, so of several such rows the one with the most cells wins.
    """
    if not (wanted := set(map(folded, expected))):
        return None
    matches = []
    for row in rows:
        if folded(expected[0]) in folded(" ".join(row.cells)):
            forms = (row.uncommented(delimiter), row)
            matches += [form for form in forms if wanted <= set(map(folded, form.cells))][:1]
    return max(matches, key=lambda row: len(row.filled_columns), default=None)

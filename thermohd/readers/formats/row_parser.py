"""Parsing blocks of delimited text into columns, and setting aside lines that are not rows."""

import csv
import logging
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import is_number
from thermohd.readers.source import Chunk

from .heading import TERMINAL_TIME, Heading

log = logging.getLogger(__name__)

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|mean:?|average:?", re.IGNORECASE)
#: White space that is put on each blank line, so that Arrow counts the line.
_BLANK = "\v"


@dataclass
class RowParser:
    """Parses the rows below a `heading`, a block at a time.

    lines: the number of lines before the next block.
    rows: the number of rows parsed so far.
    damaged: the line numbers of rows with too few values or too many. Their values are not used,
        since nobody can tell which column each belongs to.
    empty: the line numbers of empty rows that were kept.
    remarks: the line numbers of comments, other lines of words, and a final row of totals.
    """

    heading: Heading
    lines: int
    rows: int = 0
    damaged: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)
    remarks: list[int] = field(default_factory=list)

    def parse(self, text: str, *, every_row: bool, last: bool) -> Chunk:
        """Return the rows in `text`, which is the end of the file if `last` is set.

        With `every_row`, damaged and empty rows stay in the result, with empty cells.
        """
        names = self.heading.names
        columns, lines, damaged = self._parse_cells(self._cleaned(text))
        named = {name: cells for name, cells in zip(names, columns, strict=False) if name}
        empty = np.ones(len(lines), bool)
        for cells in named.values():
            empty &= _cells_equal(cells, "")
            if not empty.any():
                break
        kept = ~(damaged | empty) | every_row
        if last:
            # Spreadsheets leave rows of bare delimiters, and totals, below a table.
            end = int(np.flatnonzero(~empty | damaged).max(initial=-1)) + 1
            if end > 1 and _is_total(columns, end - 1):
                self.remarks.append(int(lines[end - 1]))
                end = int(np.flatnonzero(~empty[: end - 1]).max(initial=-1)) + 1
            kept[end:] = False
        # Logs that were concatenated repeat their header.
        equal_own_name = [_cells_equal(named[name], name) for name in list(named)[:2]]
        kept &= ~np.logical_and.reduce(equal_own_name)
        self.rows += len(lines)
        self.damaged += lines[damaged].tolist()
        self.empty += lines[kept & empty & ~damaged].tolist()
        if damaged.any():
            named = {name: pc.if_else(damaged, "", cells) for name, cells in named.items()}
        return Chunk(lines, named).where(kept)

    def warn_of_skipped_lines(self, name: str, *, every_row: bool) -> None:
        """Warn of the damaged, empty and skipped lines since the last call, in the file `name`."""
        where = f"{name}: " if name else ""
        fate = "Used missing values for" if every_row else "Left out"
        for lines, notice in (
            (self.damaged, f"{fate} the rows with too few values or too many"),
            (self.empty, "Used missing values for the empty rows"),
            (self.remarks, "Left out the lines that are not rows of data"),
        ):
            if lines:
                log.warning("%s%s: line %s", where, notice, format_list(lines))
        self.damaged, self.empty, self.remarks = [], [], []

    def _cleaned(self, text: str) -> str:
        """Return the text without terminal timestamps, final semicolons, NULs and padding."""
        heading = self.heading
        text = text.replace("\0", "") if "\0" in text else text
        if not text.endswith("\n"):
            text += "\n"
        if heading.timestamped:
            text = TERMINAL_TIME.sub("", text)
        if heading.final_semicolon:
            text = re.sub(r";[ \t]*\n", "\n", text)
        if heading.delimiter == " ":
            while "  " in text:
                text = text.replace("  ", " ")
            text = text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
        elif '"' in text and ' "' in text:
            text = re.sub(rf'({re.escape(heading.delimiter)}) +"', r'\1"', text)
        return text

    def _parse_cells(self, text: str) -> tuple[list[Any], Array, Array]:
        """Return the cells of each column, each row's line number, and whether it is damaged."""
        heading = self.heading
        columns, lines, irregular = _split_columns(text, heading, self.lines)
        lines_before = self.lines
        self.lines += len(lines) + len(irregular)
        columns += [pa.repeat("", len(lines))] * (len(heading.names) - heading.width)
        if heading.width == 1:
            filled = np.asarray(pc.not_equal(pc.ascii_trim(columns[0], " "), _BLANK))
            columns, lines = [cells.filter(filled) for cells in columns], lines[filled]
        damaged = np.zeros(len(lines), bool)
        for cells in columns[self._max_cells :]:
            damaged |= ~_cells_equal(cells, "")
        lines += lines_before
        irregular_rows = {
            lines_before + n: self._parse_irregular_line(lines_before + n, line)
            for n, line in irregular.items()
        }
        if not (padded := {line: row for line, row in irregular_rows.items() if row}):
            return columns, lines, damaged
        # Put the irregular rows back among the others, in the order of their lines.
        lines = np.r_[lines, list(padded)].astype(np.int32)
        order = np.argsort(lines)
        rows, flags = zip(*padded.values(), strict=True)
        columns = [
            pa.concat_arrays([cells, pa.array(more, pa.string())]).take(order)
            for cells, more in zip(columns, zip(*rows, strict=True), strict=True)
        ]
        return columns, lines[order], np.r_[damaged, flags][order]

    @property
    def _max_cells(self) -> int:
        """The number of cells that a row may fill, counting any settings beside the table."""
        return len(self.heading.names) if self.heading.left_out else self._named_width

    @property
    def _named_width(self) -> int:
        """The number of columns up to and including the last one that has a name."""
        return max((n + 1 for n, name in enumerate(self.heading.names) if name), default=0)

    def _parse_irregular_line(self, number: int, line: str) -> tuple[list[str], bool] | None:
        """Parse a line that has an unusual number of cells.

        Return its cells, padded or cut to the table's width, and whether it is damaged. Return None
        if the line is not a row at all.
        """
        names, delimiter = self.heading.names, self.heading.delimiter
        if not line.strip():
            return None
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
        filled = max((n + 1 for n, cell in enumerate(cells) if cell), default=0)
        if filled == 0 or cells[:2] == names[:2]:
            return None
        if line.lstrip().startswith("#") or not any(map(is_number, cells)):
            self.remarks.append(number)
            return None
        complete = len(cells) >= self.heading.width or filled >= self._named_width
        return (cells + [""] * len(names))[: len(names)], not complete or filled > self._max_cells


def _split_columns(
    text: str, heading: Heading, before: int
) -> tuple[list[Any], Array, dict[int, str]]:
    """Parse `text` with Arrow. `before` is the number of lines above it, for messages.

    Return the columns and line numbers of the rows that have the usual width, and the text of every
    other line by its number. Line numbers count from 1 within `text`.
    """
    irregular = {}

    def set_aside(row: Any) -> str:
        irregular[row.number] = row.text
        return "skip"

    keys, data = list(map(str, range(heading.width))), text.encode()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=heading.delimiter, invalid_row_handler=set_aside, newlines_in_values=True
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
    )
    count = len(table) + len(irregular)
    if count < np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")):
        # Arrow passes over blank lines without counting them, so they are marked.
        if text.startswith("\n") or "\n\n" in text:
            return _split_columns(re.sub(r"(?<![^\n])\n", f"{_BLANK}\n", text), heading, before)
        if text.count('"') % 2:
            line = before + text.count("\n", 0, text.rfind('"')) + 1
            raise ThermoHDError(f"the quote on line {line} or above is never closed")
    lines = np.delete(np.arange(1, count + 1, dtype=np.int32), [n - 1 for n in irregular])
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return columns, lines, irregular


def _cells_equal(cells: Any, text: str) -> Array:
    """Return whether each cell equals `text`, ignoring spaces around it."""
    return np.asarray(pc.equal(pc.ascii_trim_whitespace(cells), text))


def _is_total(columns: list[Any], row: int) -> bool:
    """Return whether the row begins with a word such as Total, and is the first that does."""
    for cells in columns:
        if word := cells[row].as_py():
            return bool(_TOTAL.fullmatch(word.strip()) and pc.index(cells, word).as_py() == row)
    return False

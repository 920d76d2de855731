"""Reading the rows of delimited text in chunks, with every cell as it was written."""

import csv
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thermohd.data.dataset import listing
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import is_number
from thermohd.readers.source import Chunk, Source

from .heading import STAMP, Heading, find_heading

log = logging.getLogger(__name__)

_HEAD_LINES = 500
_HEAD_CHARACTERS = 1 << 19
#: A block of text has this many characters, or in a wide table this many for each column.
CHUNK_CHARACTERS, _COLUMN_CHARACTERS = 1 << 22, 1 << 12
#: If over this share of its rows is damaged, a file has been misunderstood, and is refused.
_MOST_DAMAGED = 0.1
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|mean:?|average:?", re.IGNORECASE)
#: White space that stands for a blank line.
_BLANK = "\v"

Opener = Callable[[], AbstractContextManager[TextIO]]


def delimited(opener: Opener, expected: Sequence[str], name: str = "") -> Source:
    """The table in the text that `opener` opens. Notices call the file by `name`."""
    with opener() as file:
        head = list(islice(file, 20))
        head += islice(file, min(_HEAD_LINES, _HEAD_CHARACTERS // max(map(len, [*head, "."]))))
    if sum(line.count("\0") for line in head) > sum(map(len, head)) / 4:
        raise ThermoHDError("it is not text in a usual encoding: give its --encoding")
    heading = find_heading([line.replace("\0", "") for line in head], expected)

    def chunks(every_row: bool) -> Iterator[Chunk]:
        parser = RowParser(heading, heading.skip)
        size = min(max(CHUNK_CHARACTERS, _COLUMN_CHARACTERS * heading.width), 16 * CHUNK_CHARACTERS)
        with opener() as file, ThreadPoolExecutor(1) as worker:
            for _ in range(heading.skip):
                file.readline()
            text, parsed = _block(file, size), None
            # While the caller converts one chunk, the worker parses the next.
            while text:
                following = _block(file, size)
                parsing = worker.submit(parser.parse, text, every_row=every_row, last=not following)
                if parsed:
                    yield parsed.result()
                text, parsed = following, parsing
            if parsed:
                yield parsed.result()
        if len(parser.damaged) > _MOST_DAMAGED * parser.rows:
            raise ThermoHDError(
                f"line {parser.damaged[0]} has more values or fewer than the table has columns, "
                f"as {len(parser.damaged):,} of its {parser.rows:,} rows do: correct them"
            )
        # Results that go row for row with the file must not lose one unseen.
        parser.remarks[:0] = heading.unit_lines if every_row else []
        parser.give_notice(name, every_row=every_row)

    return source_of(heading, chunks)


def source_of(heading: Heading, chunks: Callable[[bool], Iterator[Chunk]]) -> Source:
    return Source(
        [name for name in heading.names if name],
        chunks,
        decimal=heading.decimal,
        left_out=heading.left_out,
        numeric=heading.numeric,
        first_row=heading.first_row,
    )


def _block(file: TextIO, size: int) -> str:
    """Whole lines, which do not end inside a quoted cell."""
    text = file.read(size) + file.readline()
    quotes = text.count('"') if '"' in text else 0
    more: list[str] = []
    while quotes % 2 and len(more) < _HEAD_LINES and (line := file.readline()):
        quotes += line.count('"')
        more.append(line)
    return text + "".join(more)


@dataclass
class RowParser:
    """Parses the text after the first `lines` lines, a block at a time.

    A row with too few values or too many is `damaged`, since nobody can tell which column each
    belongs to. A line of words that is no row, or a row of totals, is a `remark`. `empty` rows
    are noted where they are kept.
    """

    heading: Heading
    lines: int
    rows: int = 0
    damaged: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)
    remarks: list[int] = field(default_factory=list)

    def parse(self, text: str, *, every_row: bool, last: bool) -> Chunk:
        """The rows in `text`. With `every_row`, damaged and empty ones stay, with no values."""
        names = self.heading.names
        columns, lines, damaged = self._cells(self._plain(text))
        named = {name: cells for name, cells in zip(names, columns, strict=False) if name}
        empty = np.ones(len(lines), bool)
        for cells in named.values():
            empty &= _equal(cells, "")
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
        # Logs that were joined end to end repeat their names.
        kept &= ~np.logical_and.reduce([_equal(named[name], name) for name in list(named)[:2]])
        self.rows += len(lines)
        self.damaged += lines[damaged].tolist()
        self.empty += lines[kept & empty & ~damaged].tolist()
        if damaged.any():
            named = {name: pc.if_else(damaged, "", cells) for name, cells in named.items()}
        return Chunk(lines, named).where(kept)

    def give_notice(self, name: str, *, every_row: bool) -> None:
        """Name the lines that have not been read as rows since the last notice."""
        where = f"{name}: " if name else ""
        if self.damaged:
            fate = "Took as missing" if every_row else "Left out"
            lines = listing(self.damaged)
            log.warning(
                "%s%s the rows with too few values or too many: line %s", where, fate, lines
            )
        if self.empty:
            log.warning("%sTook as missing the empty rows: line %s", where, listing(self.empty))
        if self.remarks:
            log.warning("%sLeft out what is no row of data: line %s", where, listing(self.remarks))
        self.damaged, self.empty, self.remarks = [], [], []

    def _plain(self, text: str) -> str:
        """The text with nothing but cells and delimiters."""
        heading = self.heading
        text = text.replace("\0", "") if "\0" in text else text
        text += "\n" * (not text.endswith("\n"))
        if heading.stamped:
            text = STAMP.sub("", text)
        if heading.terminated:
            text = re.sub(r";[ \t]*\n", "\n", text)
        if heading.delimiter == " ":
            while "  " in text:
                text = text.replace("  ", " ")
            text = text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
        elif '"' in text and ' "' in text:
            text = re.sub(rf'({re.escape(heading.delimiter)}) +"', r'\1"', text)
        return text

    def _cells(self, text: str) -> tuple[list[Any], Array, Array]:
        """The cells of each column, each row's line, and whether the row is damaged."""
        heading = self.heading
        columns, lines, odd = _split(text, heading, self.lines)
        first, self.lines = self.lines, self.lines + len(lines) + len(odd)
        columns += [pa.repeat("", len(lines))] * (len(heading.names) - heading.width)
        if heading.width == 1:
            filled = np.asarray(pc.not_equal(pc.ascii_trim(columns[0], " "), _BLANK))
            columns, lines = [cells.filter(filled) for cells in columns], lines[filled]
        damaged = np.zeros(len(lines), bool)
        for cells in columns[self._most_cells :]:
            damaged |= ~_equal(cells, "")
        lines += first
        odd_rows = {first + n: self._odd_row(first + n, line) for n, line in odd.items()}
        if not (mended := {line: row for line, row in odd_rows.items() if row}):
            return columns, lines, damaged
        order = np.argsort(lines := np.r_[lines, list(mended)].astype(np.int32))
        rows, flags = zip(*mended.values(), strict=True)
        columns = [
            pa.concat_arrays([cells, pa.array(more, pa.string())]).take(order)
            for cells, more in zip(columns, zip(*rows, strict=True), strict=True)
        ]
        return columns, lines[order], np.r_[damaged, flags][order]

    @property
    def _most_cells(self) -> int:
        """A value beyond this many cells belongs to no column, unless settings stand there."""
        return len(self.heading.names) if self.heading.left_out else self._named_width

    @property
    def _named_width(self) -> int:
        return max((n + 1 for n, name in enumerate(self.heading.names) if name), default=0)

    def _odd_row(self, number: int, line: str) -> tuple[list[str], bool] | None:
        """The cells of a line with an unusual number of them, and whether it is damaged."""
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
        whole = len(cells) >= self.heading.width or filled >= self._named_width
        return (cells + [""] * len(names))[: len(names)], not whole or filled > self._most_cells


def _split(text: str, heading: Heading, before: int) -> tuple[list[Any], Array, dict[int, str]]:
    """The columns and lines of the rows that have the usual width, and the others by line."""
    odd = {}

    def set_aside(row: Any) -> str:
        odd[row.number] = row.text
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
    count = len(table) + len(odd)
    if count < np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")):
        # Arrow passes over blank lines without counting them, so they are marked.
        if text.startswith("\n") or "\n\n" in text:
            return _split(re.sub(r"(?<![^\n])\n", f"{_BLANK}\n", text), heading, before)
        if text.count('"') % 2:
            line = before + text.count("\n", 0, text.rfind('"')) + 1
            raise ThermoHDError(f"the quote on line {line} or above is never closed")
    lines = np.delete(np.arange(1, count + 1, dtype=np.int32), [n - 1 for n in odd])
    return (
        [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns],
        lines,
        odd,
    )


def _equal(cells: Any, text: str) -> Array:
    """Whether each cell is `text`, but for spaces around it."""
    return np.asarray(pc.equal(pc.ascii_trim_whitespace(cells), text))


def _is_total(columns: list[Any], row: int) -> bool:
    """Whether the row begins with a word such as Total, which no row above it has there."""
    for cells in columns:
        if word := cells[row].as_py():
            return bool(_TOTAL.fullmatch(word.strip()) and pc.index(cells, word).as_py() == row)
    return False

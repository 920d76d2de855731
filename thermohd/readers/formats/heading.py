"""Finding a table in the first lines of a text: its delimiter, column names and first row.

Instruments write titles, settings and units above and beside their tables. The last of the lines
are taken to be rows of the table. They decide the delimiter here, and `header_search` then works
upwards from them to the first row and the names.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import AMBIGUOUS_MARK, AMBIGUOUS_NUMBER, decimal_mark, is_number

from .header_search import MAX_EXAMINED_CELLS, TYPICAL_ROWS, HeaderSearch
from .text_rows import DELIMITERS, TextRow, row_with_names, split_rows

#: The time that a terminal program writes before each line that it receives.
TERMINAL_TIME = re.compile(
    r"^(?:\[[-\d/. T]*\d:\d\d[\d:.,]*\] *|[-\d/. T]*\d:\d\d:\d\d[\d.]* "
    r"(?:-?> *|(?=-?\d+\.\d+[,;\t])))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Heading:
    """Everything that is needed to parse the rows of a delimited text.

    delimiter: the character between cells. A space stands for any number of spaces.
    names: the name of each column, or "" for a column that is not read.
    skip: the number of lines above the first row.
    unit_lines: the numbers of the lines of units between the names and the first row.
    width: the usual number of cells in a row.
    decimal: the decimal mark, `AMBIGUOUS_MARK`, or None if no number shows it.
    left_out: the columns that are not read, each with the reason.
    timestamped: whether a terminal program has put the time before each line.
    final_semicolon: whether each line ends with a semicolon that is not the delimiter.
    numeric: the share of the columns that hold numbers.
    first_row: the cells of the first row, by column name.
    """

    delimiter: str
    names: list[str]
    skip: int
    unit_lines: list[int]
    width: int
    decimal: str | None
    left_out: dict[str, str]
    timestamped: bool
    final_semicolon: bool
    numeric: float
    first_row: dict[str, str]


def find_heading(lines: list[str], expected: Sequence[str]) -> Heading:
    """Find the table that begins in `lines`. A row with all the `expected` names is its header."""
    # A line split by the wrong delimiter is one field, which can be as long as the file.
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
    last = [line for line in lines if line.strip()][-TYPICAL_ROWS:]
    if timestamped := 2 * sum(bool(TERMINAL_TIME.match(line)) for line in last) > len(last):
        lines = [TERMINAL_TIME.sub("", line) for line in lines]
    if final_semicolon := 2 * sum(map(_has_final_semicolon, last)) > len(last):
        lines = [re.sub(r";(?=\s*$)", "", line) for line in lines]
    delimiter = max(DELIMITERS, key=lambda mark: _delimiter_rank(lines, mark, expected))
    if not (rows := split_rows(lines, delimiter)):
        raise ThermoHDError("it is empty")
    search = HeaderSearch(rows, delimiter, expected)
    data = [row for row in rows if row.line > search.skip]
    names, left_out = search.column_names(data)
    return Heading(
        delimiter=delimiter,
        names=names,
        skip=search.skip,
        unit_lines=search.unit_lines,
        width=search.full_width(),
        decimal=_find_decimal_mark(data, delimiter),
        left_out=left_out,
        timestamped=timestamped,
        final_semicolon=final_semicolon,
        numeric=search.numeric_share,
        first_row=dict(zip(names, data[0].cells, strict=False)) if data else {},
    )


def _has_final_semicolon(line: str) -> bool:
    """Return whether a line of comma-separated values ends with its only semicolon."""
    return line.count(";") == 1 and bool(re.search(r"[,\t ].*,.*;\s*$", line))


def _delimiter_rank(
    lines: list[str], delimiter: str, expected: Sequence[str]
) -> tuple[bool, bool, bool]:
    """Return a key by which the best delimiter sorts last.

    In order of importance: does it find the `expected` names, does it split off a number, and does
    it split most rows at all?
    """
    mentions = [line for line in lines if expected and expected[0].casefold() in line.casefold()]
    header = row_with_names(split_rows(mentions, delimiter), delimiter, expected)
    rows = split_rows(lines[-4 * TYPICAL_ROWS :], delimiter) or split_rows(lines, delimiter)
    rows = rows[len(rows) // 2 :]
    splits = 2 * sum(len(row.cells) > 1 for row in rows) > len(rows)
    splits &= header is None or len(header.cells) > 1
    finds_numbers = splits and any(is_number(cell) for row in rows[-3:] for cell in row.cells[:50])
    return header is not None, finds_numbers, splits


def _find_decimal_mark(rows: list[TextRow], delimiter: str) -> str | None:
    """Return the decimal mark that the numbers show, or None if they show none.

    The result is `AMBIGUOUS_MARK` if 1.234 may mean 1234: in a column that also has numbers such as
    987, or in a file with semicolons, which usually has decimal commas.
    """
    if rows:
        rows = rows[: max(MAX_EXAMINED_CELLS // max(len(rows[0].cells), 1), 2)]
    cells = (cell for row in rows for cell in row.cells[:MAX_EXAMINED_CELLS])
    if mark := decimal_mark({cell for cell in cells if re.search("[.,]", cell)}):
        return mark
    ambiguous = {
        n for row in rows for n, cell in enumerate(row.cells) if AMBIGUOUS_NUMBER.fullmatch(cell)
    }
    has_hundreds = any(re.fullmatch(r"\d{3}", row.cell(n)) for row in rows for n in ambiguous)
    return AMBIGUOUS_MARK if has_hundreds or delimiter == ";" else None

"""Finding a table in the first lines of a text: its delimiter, its names and its first row.

The last of those lines are taken to be rows of the table. They show what each column holds, the
table begins where the lines begin to look like them, and its names are the nearest words above.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from thermohd.data.dataset import listing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import folded
from thermohd.readers.cells import EITHER, IN_DOUBT, decimal_mark, is_missing, is_number, is_time
from thermohd.readers.names import is_label_name
from thermohd.readers.request import unnamed

#: In order of preference: a file split by tabs or semicolons may have decimal commas.
_DELIMITERS = "\t;,| "
_TYPICAL_ROWS = 12
_MOST_CELLS = 4000
_NUMBER, _TIME, _WORD, _MISSING = range(4)
#: The time that a terminal program writes before each line that it receives.
STAMP = re.compile(
    r"^(?:\[[-\d/. T]*\d:\d\d[\d:.,]*\] *|[-\d/. T]*\d:\d\d:\d\d[\d.]* "
    r"(?:-?> *|(?=-?\d+\.\d+[,;\t])))",
    re.MULTILINE,
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%/²].*|[kMmµμun]?(s|V|A|g|N|Nm|W|m|Hz|Pa|bar)|K|"
    r"(?i:sec|seconds?|volts?|amps?|rpm|psi|dB|deg\w*|counts?|units?)"
)


@dataclass(frozen=True)
class Heading:
    """How to read the rows, which follow the first `skip` lines and usually have `width` cells.

    `names` has an empty name for each column that is not read, and `left_out` gives the reasons.
    `stamped` lines begin with a terminal's time, and `terminated` ones end with a semicolon.
    `numeric` is the share of the columns that hold numbers, and `first_row` names a row's cells.
    The `unit_lines` lie between the names and the rows.
    """

    delimiter: str
    names: list[str]
    skip: int
    unit_lines: list[int]
    width: int
    decimal: str | None
    left_out: dict[str, str]
    stamped: bool
    terminated: bool
    numeric: float
    first_row: dict[str, str]


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    #: The number of lines before it, and the line on which it ends.
    start: int
    line: int

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @cached_property
    def _kinds(self) -> list[int]:
        tests = ((is_missing, _MISSING), (is_number, _NUMBER), (is_time, _TIME))
        return [next((kind for test, kind in tests if test(cell)), _WORD) for cell in self.cells]

    def kind(self, column: int) -> int:
        return self._kinds[column] if column < len(self.cells) else _MISSING


def find_heading(lines: list[str], expected: Sequence[str]) -> Heading:
    """The table that `lines` begin. A row with all of the `expected` names is its header."""
    # A line split by the wrong delimiter is one field, which can be as long as the file.
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
    last = [line for line in lines if line.strip()][-_TYPICAL_ROWS:]
    if stamped := 2 * sum(bool(STAMP.match(line)) for line in last) > len(last):
        lines = [STAMP.sub("", line) for line in lines]
    ends = sum(line.count(";") == 1 and bool(re.search(r"[,\t ].*,.*;\s*$", line)) for line in last)
    if terminated := 2 * ends > len(last):
        lines = [re.sub(r";(?=\s*$)", "", line) for line in lines]
    delimiter = max(_DELIMITERS, key=lambda mark: _merit(lines, mark, expected))
    if not (rows := _rows(lines, delimiter)):
        raise ThermoHDError("it is empty")
    table = _Table(rows, delimiter, expected)
    names, left_out = table.names()
    data = [row for row in rows if row.line > table.skip]
    return Heading(
        delimiter=delimiter,
        names=names,
        skip=table.skip,
        unit_lines=table.unit_lines,
        width=table.width,
        decimal=_decimal(data, delimiter),
        left_out=left_out,
        stamped=stamped,
        terminated=terminated,
        numeric=list(table.typed.values()).count(_NUMBER) / max(len(table.used), 1),
        first_row=dict(zip(names, data[0].cells, strict=False)) if data else {},
    )


def _rows(lines: list[str], delimiter: str) -> list[_Row]:
    """The rows that are not blank."""
    reader, rows, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], 0
    for cells in reader:
        if "".join(cells).strip(_DELIMITERS):
            kept = [cell.strip() for cell in (filter(None, cells) if delimiter == " " else cells)]
            rows.append(_Row(kept, start, reader.line_num))
        start = reader.line_num
    return rows


def _uncommented(row: _Row, delimiter: str) -> _Row:
    """NumPy and Octave write a comment's mark before the names."""
    first = re.sub(r"^(#|%|//)(?: +|(?=\w)|$)", "", row.cells[0])
    cells = row.cells[1:] if delimiter == " " and not first else [first, *row.cells[1:]]
    return _Row(cells, row.start, row.line) if first or delimiter == " " else row


def _merit(lines: list[str], delimiter: str, expected: Sequence[str]) -> tuple[bool, bool, bool]:
    """Whether it finds the expected names, splits numbers apart, and splits the rows at all."""
    mentions = [line for line in lines if expected and expected[0].casefold() in line.casefold()]
    header = _naming(_rows(mentions, delimiter), delimiter, expected)
    rows = _rows(lines[-4 * _TYPICAL_ROWS :], delimiter) or _rows(lines, delimiter)
    rows = rows[len(rows) // 2 :]
    split = 2 * sum(len(row.cells) > 1 for row in rows) > len(rows)
    split &= header is None or len(header.cells) > 1
    numbers = split and any(is_number(cell) for row in rows[-3:] for cell in row.cells[:50])
    return header is not None, numbers, split


def _naming(rows: list[_Row], delimiter: str, expected: Sequence[str]) -> _Row | None:
    """The fullest row that has all the `expected` names; a title may mention them too."""
    if not (wanted := set(map(folded, expected))):
        return None
    worded = (row for row in rows if folded(expected[0]) in folded(" ".join(row.cells)))
    holding = []
    for row in worded:
        forms = (_uncommented(row, delimiter), row)
        holding += [form for form in forms if wanted <= set(map(folded, form.cells))][:1]
    return max(holding, key=lambda row: sum(map(bool, row.cells)), default=None)


class _Table:
    """`used` columns have cells in the typical rows, and `typed` ones hold numbers or times."""

    def __init__(self, rows: list[_Row], delimiter: str, expected: Sequence[str]) -> None:
        self._rows, self._delimiter = rows, delimiter
        self._late = rows[len(rows) // 2 :]
        widths = Counter(len(row.cells) for row in self._late)
        self.width = max(widths, key=lambda n: (widths[n], n == len(rows[0].cells), n))
        typical = [row for row in self._late if len(row.cells) == self.width]
        typical = typical[-max(min(_TYPICAL_ROWS, _MOST_CELLS // self.width), 2) :]
        self.used = [n for n in range(self.width) if any(row.cells[n] for row in typical)]
        self.typed: dict[int, int] = {}
        for n in self.used:
            kinds = [kind for row in typical if (kind := row.kind(n)) != _MISSING]
            if kinds and 2 * kinds.count(kind := min(kinds)) >= len(kinds) and kind != _WORD:
                self.typed[n] = kind
        # A row with a cell such as `label` is the header, unless that is the name of a class.
        mentions = [r for r in rows if any(map(is_label_name, _uncommented(r, delimiter).cells))]
        is_class = len({tuple(row.cells) for row in mentions if self._agreeing(row)}) > 1
        self._mentions = [row for row in mentions if not (is_class and self._agreeing(row))]
        first = self._first_data(0)
        self._header = _naming(rows, delimiter, expected) or self._header_above(first)
        if self._header is None:
            self._header = self._header_below(first)
        self.unit_lines: list[int] = []
        self.skip = self._lines_above_data(first)

    def _agreeing(self, row: _Row) -> int:
        return sum(row.kind(n) == kind for n, kind in self.typed.items())

    def _is_data(self, row: _Row) -> bool:
        if row in self._mentions:
            return False
        if len(row.cells) > 2 and row.cells == list(map(str, range(len(row.cells)))):
            return False
        strays = any(row.kind(n) not in (kind, _MISSING) for n, kind in self.typed.items())
        filled = {n for n, cell in enumerate(row.cells) if cell}
        fitting = filled <= set(self.used) or row.line >= self._late[0].line
        enough = 2 * self._agreeing(row) >= max(len(self.typed), 1)
        return fitting and enough and 2 * len(filled) >= len(self.used) and not strays

    def _first_data(self, start: int) -> int:
        """The index of the first row from `start` on that is like the typical ones."""
        found = (n for n in range(start, len(self._rows)) if self._is_data(self._rows[n]))
        return next(found, min(start + 1, len(self._rows)))

    def _could_name(self, row: _Row) -> bool:
        """Whether the row has a word for each used column, but for at most one blank."""
        kinds = [row.kind(n) for n in self.used if row.cell(n)]
        full = len(kinds) >= len(self.used) - 1 and 2 * len(kinds) > len(self.used)
        worded = 2 * sum(row.kind(n) == _WORD for n in self.typed) >= len(self.typed)
        return full and worded and _WORD in kinds and not {_NUMBER, _TIME}.intersection(kinds)

    def _is_units(self, row: _Row) -> bool:
        cells = [row.cell(n) for n in self.used]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        return 2 * units >= len(cells) or len(set(cells)) < len(cells) or "" in cells[1:]

    def _header_above(self, first: int) -> _Row | None:
        """The nearest row of words, or the one above it if that holds only units."""
        above = [_uncommented(row, self._delimiter) for row in self._rows[:first]]
        for row, written in zip(above[::-1], self._rows[:first][::-1], strict=True):
            if written in self._mentions and len(row.cells) >= len(self.used):
                return row
        # A shorter row right above the data is a header that lacks a name, and is refused later.
        naming = [
            self._could_name(row) and (len(row.cells) >= len(self.used) or row is above[-1])
            for row in above
        ]
        if not any(naming):
            return next((row for row in above[-1:] if self._names_by_number(row)), None)
        n = len(above) - 1 - naming[::-1].index(True)
        while (
            n
            and self._is_units(above[n])
            and (naming[n - 1] or self._names_by_number(above[n - 1]))
        ):
            n -= 1
        return above[n]

    def _names_by_number(self, row: _Row) -> bool:
        """Whether a row that is no data names the used columns by rising numbers."""
        numbers = [float(cell) for cell in row.cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
        rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))
        filled = {n for n, cell in enumerate(row.cells) if cell}
        return not self.typed or (rising and set(self.used[1:]) <= filled <= set(self.used))

    def _header_below(self, first: int) -> _Row | None:
        """A few lines of a preamble can look like rows. The real ones then follow their names."""
        for n, row in enumerate(self._rows[first : 2 * first + 3], first):
            if self.typed and self._could_name(row) and row.line < self._late[-1].line:
                return self._header_above(self._first_data(n))
        return None

    def _lines_above_data(self, first: int) -> int:
        rows, header = self._rows, self._header
        if header is not None:
            skip = header.line
            for row in (row for row in rows if row.line > header.line):
                # A row of units has words or dashes where the numbers are.
                units = any(row.kind(n) == _WORD or row.cell(n) == "-" for n in self.typed)
                if self._agreeing(row) or not units:
                    break
                self.unit_lines.append(skip := row.line)
            return skip
        if (self._delimiter, self.width, first, len(rows[0].cells)) == (",", 2, 1, 1):
            raise ThermoHDError(
                f"line {rows[0].line} has one name, but the rows have a comma: if that marks "
                "decimals, save the file with points; otherwise name both columns"
            )
        # Rows with settings beside them, and damaged ones, belong to the table too.
        while first and (
            2 * self._agreeing(rows[first - 1]) > len(self.typed)
            or all(map(is_number, rows[first - 1].cells))
        ):
            first -= 1
        return rows[first].start if first < len(rows) else rows[-1].line

    def names(self) -> tuple[list[str], dict[str, str]]:
        """Each column's name, or "" if it is not to be read; and the reasons for that."""
        data = [row for row in self._rows if row.line > self.skip]
        header, width = self._header, self.width
        names = list(header.cells) if header else [unnamed(n + 1) for n in range(width)]
        names += [""] * (width - len(names))
        left_out: dict[str, str] = {}
        used = set(self.used)
        idle = [n for n in range(len(names)) if n not in used]
        empty = {n for n in idle if not any(row.cell(n) for row in data)}
        for n in (n for n in idle if n not in empty and len(data) > 2 * _TYPICAL_ROWS):
            # Settings fill only the first rows, of columns that stand apart from the named ones.
            apart = any(n < gap < min(used) or max(used) < gap < n for gap in empty)
            if (apart or not header or not names[n]) and not any(r.cell(n) for r in self._late):
                left_out[names[n] or unnamed(n + 1)] = "holds settings beside the table"
                names[n] = ""
        if header is None:
            # A delimiter at the end of each row makes no column.
            trailing = {n for n in empty if n > max(used)}
            return ["" if n in trailing else name for n, name in enumerate(names)], left_out
        for n in (n for n in self.used if data and not names[n]):
            if n >= len(header.cells):
                raise ThermoHDError(f"line {data[0].line} has more values than there are names")
            if n != self.used[0]:
                raise ThermoHDError(f"column {n + 1} has values but no name")
            left_out[unnamed(n + 1)] = "has no name, and is taken for an index"
        if repeated := [name for name, n in Counter(filter(None, names)).items() if n > 1]:
            raise ThermoHDError(
                f"line {header.line} must give each column its own name, but repeats "
                f"{listing(repeated)}"
            )
        # If some rows have a number in a later column, the shorter rows are the damaged ones.
        for row in self._late:
            if self.width < len(row.cells) <= len(header.cells) and is_number(row.cells[-1]):
                self.width = len(row.cells)
        return names, left_out


def _decimal(rows: list[_Row], delimiter: str) -> str | None:
    """The mark that the numbers show, or `IN_DOUBT` if 1.234 may well be over a thousand."""
    rows = rows[: max(_MOST_CELLS // max(len(rows[0].cells), 1), 2)] if rows else []
    marked = {cell for row in rows for cell in row.cells[:_MOST_CELLS] if re.search("[.,]", cell)}
    if mark := decimal_mark(marked):
        return mark
    grouped = {n for row in rows for n, cell in enumerate(row.cells) if EITHER.fullmatch(cell)}
    hundreds = any(re.fullmatch(r"\d{3}", row.cell(n)) for row in rows for n in grouped)
    return IN_DOUBT if hundreds or delimiter == ";" else None

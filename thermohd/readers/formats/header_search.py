"""Finding the header and the first row of data among the first rows of a text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import is_number
from thermohd.readers.names import is_label_name
from thermohd.readers.request import default_column_name

from .text_rows import Kind, TextRow, row_with_names

#: The columns are judged from this many rows, or from fewer if those have too many cells.
TYPICAL_ROWS = 12
MAX_EXAMINED_CELLS = 4000
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%/²].*|[kMmµμun]?(s|V|A|g|N|Nm|W|m|Hz|Pa|bar)|K|"
    r"(?i:sec|seconds?|volts?|amps?|rpm|psi|dB|deg\w*|counts?|units?)"
)


class HeaderSearch:
    """Finds where the table begins in `rows`, and what its columns are called.

    The last rows of the usual width are the *typical* rows. They show which columns are *used*,
    and which of those are *typed*, holding numbers or times. The data begins at the first row that
    looks like them. The header is the row with the `expected` names, or else the nearest row of
    words above the data.

    `skip` is the number of lines above the data, and `unit_lines` has the numbers of the lines of
    units between the header and the data.
    """

    def __init__(self, rows: list[TextRow], delimiter: str, expected: Sequence[str]) -> None:
        self._rows = rows
        self._delimiter = delimiter
        self._second_half = rows[len(rows) // 2 :]
        widths = Counter(len(row.cells) for row in self._second_half)
        self._width = max(widths, key=lambda n: (widths[n], n == len(rows[0].cells), n))
        typical = [row for row in self._second_half if len(row.cells) == self._width]
        typical = typical[-max(min(TYPICAL_ROWS, MAX_EXAMINED_CELLS // self._width), 2) :]
        self._used = [n for n in range(self._width) if any(row.cells[n] for row in typical)]
        self._typed = _typed_columns(typical, self._used)
        self._label_headers = self._rows_naming_a_label()

        first = self._first_data_row(0)
        self._header = (
            row_with_names(rows, delimiter, expected)
            or self._header_above(first)
            or self._header_below(first)
        )
        self.unit_lines: list[int] = []
        if self._header is None:
            self.skip = self._lines_above_headerless_data(first)
        else:
            self.unit_lines = self._unit_lines_below(self._header)
            self.skip = max(self.unit_lines, default=self._header.line)

    @property
    def numeric_share(self) -> float:
        """The share of the used columns that hold numbers."""
        return list(self._typed.values()).count(Kind.NUMBER) / max(len(self._used), 1)

    def full_width(self) -> int:
        """Return the number of cells that an undamaged row has.

        If some rows have a number in a later named column, the shorter rows are the damaged ones.
        """
        width, named = self._width, len(self._header.cells) if self._header else 0
        for row in self._second_half:
            if width < len(row.cells) <= named and is_number(row.cells[-1]):
                width = len(row.cells)
        return width

    def column_names(self, data: list[TextRow]) -> tuple[list[str], dict[str, str]]:
        """Return each column's name, or "" if it is not to be read; and why each is left out.

        `data` has the rows below the first `skip` lines.
        """
        header, width, used = self._header, self._width, set(self._used)
        names = list(header.cells) if header else [default_column_name(n + 1) for n in range(width)]
        names += [""] * (width - len(names))
        left_out: dict[str, str] = {}
        unused = [n for n in range(len(names)) if n not in used]
        empty = {n for n in unused if not any(row.cell(n) for row in data)}
        for n in (n for n in unused if n not in empty and len(data) > 2 * TYPICAL_ROWS):
            # Settings fill only the first rows, in columns that have no name or that an empty
            # column separates from the table.
            apart = any(n < gap < min(used) or max(used) < gap < n for gap in empty)
            has_name = header and names[n]
            if (apart or not has_name) and not any(row.cell(n) for row in self._second_half):
                left_out[names[n] or default_column_name(n + 1)] = "holds settings beside the table"
                names[n] = ""
        if header is None:
            # A delimiter at the end of each row does not make a column.
            trailing = {n for n in empty if n > max(used)}
            return ["" if n in trailing else name for n, name in enumerate(names)], left_out
        return names, left_out | self._check_names(header, names, data)

    def _check_names(
        self, header: TextRow, names: list[str], data: list[TextRow]
    ) -> dict[str, str]:
        """Refuse missing and repeated names. An unnamed first column is returned as left out."""
        left_out = {}
        for n in (n for n in self._used if data and not names[n]):
            if n >= len(header.cells):
                raise ThermoHDError(f"line {data[0].line} has more values than there are names")
            if n != self._used[0]:
                raise ThermoHDError(f"column {n + 1} has values but no name")
            left_out[default_column_name(n + 1)] = "has no name, and is taken for an index"
        if repeated := [name for name, n in Counter(filter(None, names)).items() if n > 1]:
            raise ThermoHDError(
                f"line {header.line} must give each column its own name, but repeats "
                f"{format_list(repeated)}"
            )
        return left_out

    def _rows_naming_a_label(self) -> list[TextRow]:
        """Return the rows with a cell such as `label`, except where that is the name of a class."""
        delimiter = self._delimiter
        rows = [r for r in self._rows if any(map(is_label_name, r.uncommented(delimiter).cells))]
        is_class = len({tuple(row.cells) for row in rows if self._typed_matches(row)}) > 1
        return [row for row in rows if not (is_class and self._typed_matches(row))]

    def _typed_matches(self, row: TextRow) -> int:
        """Count the typed columns in which the row has the same kind of cell as typical rows."""
        return sum(row.kind(n) == kind for n, kind in self._typed.items())

    def _is_data(self, row: TextRow) -> bool:
        """Return whether the row looks like the typical rows."""
        if row in self._label_headers:
            return False
        # pandas calls unnamed columns 0, 1, 2 and so on.
        if len(row.cells) > 2 and row.cells == list(map(str, range(len(row.cells)))):
            return False
        if any(row.kind(n) not in (kind, Kind.MISSING) for n, kind in self._typed.items()):
            return False
        filled = row.filled_columns
        fits_columns = filled <= set(self._used) or row.line >= self._second_half[0].line
        enough_typed = 2 * self._typed_matches(row) >= max(len(self._typed), 1)
        return fits_columns and enough_typed and 2 * len(filled) >= len(self._used)

    def _first_data_row(self, start: int) -> int:
        """Return the index of the first row of data from `start` on, or else of the next row."""
        indices = (n for n in range(start, len(self._rows)) if self._is_data(self._rows[n]))
        return next(indices, min(start + 1, len(self._rows)))

    def _could_be_header(self, row: TextRow) -> bool:
        """Return whether the row has a word for each used column, except for at most one blank."""
        kinds = [row.kind(n) for n in self._used if row.cell(n)]
        full = len(kinds) >= len(self._used) - 1 and 2 * len(kinds) > len(self._used)
        names_typed = 2 * sum(row.kind(n) == Kind.WORD for n in self._typed) >= len(self._typed)
        only_words = Kind.WORD in kinds and not {Kind.NUMBER, Kind.TIME}.intersection(kinds)
        return full and names_typed and only_words

    def _could_be_numbered_header(self, row: TextRow) -> bool:
        """Return whether a row names the columns by rising numbers, as in a table of spectra.

        If no column is typed, nothing tells a header from the data, and any row could be one.
        """
        numbers = [float(cell) for cell in row.cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
        rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))
        fits_columns = set(self._used[1:]) <= row.filled_columns <= set(self._used)
        return not self._typed or (rising and fits_columns)

    def _could_be_units(self, row: TextRow) -> bool:
        """Return whether the row is mostly units, or has repeats or gaps that names would not."""
        cells = [row.cell(n) for n in self._used]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        return 2 * units >= len(cells) or len(set(cells)) < len(cells) or "" in cells[1:]

    def _header_above(self, first: int) -> TextRow | None:
        """Return the nearest row of words above index `first`, skipping any rows of units."""
        above = [row.uncommented(self._delimiter) for row in self._rows[:first]]
        for row, written in zip(above[::-1], self._rows[:first][::-1], strict=True):
            if written in self._label_headers and len(row.cells) >= len(self._used):
                return row
        # A shorter row right above the data is a header that lacks a name, and is refused later.
        is_candidate = [
            self._could_be_header(row) and (len(row.cells) >= len(self._used) or row is above[-1])
            for row in above
        ]
        if not any(is_candidate):
            return next((row for row in above[-1:] if self._could_be_numbered_header(row)), None)
        n = len(above) - 1 - is_candidate[::-1].index(True)
        while (
            n
            and self._could_be_units(above[n])
            and (is_candidate[n - 1] or self._could_be_numbered_header(above[n - 1]))
        ):
            n -= 1
        return above[n]

    def _header_below(self, first: int) -> TextRow | None:
        """Return a header a little below index `first`, for a preamble that looks like data."""
        for n, row in enumerate(self._rows[first : 2 * first + 3], first):
            if self._typed and self._could_be_header(row) and row.line < self._rows[-1].line:
                return self._header_above(self._first_data_row(n))
        return None

    def _unit_lines_below(self, header: TextRow) -> list[int]:
        """Return the lines right below `header` that have words or dashes in the typed columns."""
        lines = []
        for row in (row for row in self._rows if row.line > header.line):
            has_units = any(row.kind(n) == Kind.WORD or row.cell(n) == "-" for n in self._typed)
            if self._typed_matches(row) or not has_units:
                break
            lines.append(row.line)
        return lines

    def _lines_above_headerless_data(self, first: int) -> int:
        """Count the lines above a table with no header, given the index of its first clean row."""
        rows = self._rows
        if (self._delimiter, self._width, first, len(rows[0].cells)) == (",", 2, 1, 1):
            raise ThermoHDError(
                f"line {rows[0].line} has one name, but the rows have a comma: if that marks "
                "decimals, save the file with points; otherwise name both columns"
            )
        # Rows with settings beside them, and damaged ones, belong to the table too.
        while first and (
            2 * self._typed_matches(rows[first - 1]) > len(self._typed)
            or all(map(is_number, rows[first - 1].cells))
        ):
            first -= 1
        return rows[first].lines_before if first < len(rows) else rows[-1].line


def _typed_columns(typical: list[TextRow], used: list[int]) -> dict[int, Kind]:
    """Return the kind of each column in which at least half of the values are numbers or times."""
    typed: dict[int, Kind] = {}
    for n in used:
        kinds: list[Kind] = [kind for row in typical if (kind := row.kind(n)) != Kind.MISSING]
        kind = min(kinds, default=Kind.WORD)
        if kind != Kind.WORD and 2 * kinds.count(kind) >= len(kinds):
            typed[n] = kind
    return typed

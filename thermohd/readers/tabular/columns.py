"""Converting the cells of one column to numbers, words or times."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import folded
from thermohd.readers.cells import AMBIGUOUS_MARK, MISSING, is_missing, is_time, parse_number
from thermohd.readers.names import is_id_name
from thermohd.readers.source import distinct_texts

#: The kinds of column.
NUMBERS, WORDS, TIMES, FREE_TEXT = "numbers", "words", "times", "free text or an ID"
#: A column of words gives a feature for each distinct word, if it has at most this many.
MAX_CATEGORIES = 32
#: The kind of a column is judged from this many distinct cells.
_EXAMINED_CELLS = 1000
#: A column with more distinct words than this is free text, unless they repeat.
_MAX_WORDS = 1 << 12
#: A unit with an SI prefix. A number without it may be on another scale.
_PREFIXED_UNIT = re.compile(r"[kKMG].*|[mμunp]")


class Column:
    """Collects the values of one column, a chunk at a time.

    kind: `NUMBERS`, `WORDS`, `TIMES` or `FREE_TEXT`. If it is None, the first values decide.
    unit: the unit after its numbers. Pass the one that the column had in training, which may be "",
        or None if the column has not been read before.
    chunks: an array for each chunk, of the numbers or of each word's index in `words`. An empty
        cell is NaN.
    words: the index of each distinct word, in order of appearance.
    times: an Arrow array for each chunk of a column of times, as they were written.
    """

    def __init__(self, name: str, kind: str | None = None, unit: str | None = None) -> None:
        self.name = name
        self.kind = kind
        self.unit = unit or ""
        self.chunks: list[Array] = []
        self.words: dict[str, int] = {}
        self.times: list[Any] = []
        self._keeps_times = True
        self._kind_was_given = kind is not None
        self._rows = 0
        #: Whether some number, here or in training, had no unit.
        self._has_unitless = unit == ""
        self._low, self._high = np.inf, -np.inf
        #: Whether the first numbers seldom fall, so that the column may be a clock.
        self._is_rising = False

    @property
    def fits_float32(self) -> bool:
        """Whether the rounding error of float32 is far smaller than the range of values so far."""
        size = max(-self._low, self._high)
        return size <= 0 or (1e-30 < size < 1e30 and not 0 < 1e4 * (self._high - self._low) < size)

    @property
    def reaches_thousands(self) -> bool:
        """Whether any number so far has a magnitude of 1,000 or more."""
        return bool(max(-self._low, self._high) >= 1000)

    def values(self) -> Array:
        """Return the values of all the chunks as one array."""
        return np.concatenate(self.chunks)

    def written_times(self) -> Any:
        """Return the times of all the chunks as one Arrow array."""
        return pa.concat_arrays([cells.cast(self.times[0].type) for cells in self.times])

    def forget_times(self) -> None:
        """Free the times and keep no more of them, because the rows will not be sorted."""
        self.times, self._keeps_times = [], False

    def add(self, cells: Any, lines: Array, decimal: str | None, *, compact: bool) -> None:
        """Add a chunk: the Arrow array `cells`, which are on the line numbers `lines`.

        `decimal` is the decimal mark. With `compact`, the chunk is stored as float32 if that is
        precise enough.
        """
        self._rows += len(cells)
        if self.kind is None and pa.types.is_temporal(cells.type):
            self.kind = TIMES
        values = _plain_numbers(cells, decimal) if self.kind in (None, NUMBERS) else None
        if values is not None:
            self._note_numbers(values)
            if (self.unit or not self._has_unitless) and (np.abs(values) > 0).any():
                self._note_unit("", int(lines[0]))
        elif self.kind not in (TIMES, FREE_TEXT):
            values = self._from_texts(cells, lines, decimal)
        if self.kind == TIMES and self._keeps_times:
            self.times.append(cells)
        if values is None or self.kind not in (NUMBERS, WORDS):
            values = np.broadcast_to(np.float32(np.nan), len(cells))
        elif compact and self.fits_float32 and not self._is_rising:
            values = values.astype(np.float32, copy=False)
        self.chunks.append(values)

    def _note_numbers(self, values: Array) -> None:
        """Update the column's kind and range with a chunk of numbers."""
        low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
        if not np.isnan(low):
            # A clock needs every digit, to tell one row's time from the next.
            if self._low > self._high and low < high:
                self._is_rising = bool(np.mean(values[1:] < values[:-1]) < 0.1)
            self.kind = NUMBERS
            self._low, self._high = min(self._low, float(low)), max(self._high, float(high))

    def _from_texts(self, cells: Any, lines: Array, decimal: str | None) -> Array | None:
        """Convert cells by parsing each distinct text once. Return None for times or free text."""
        try:
            texts, indices = distinct_texts(cells)
        except ThermoHDError as error:
            raise ThermoHDError(f"column {self.name!r} {error}") from None
        self.kind = self.kind or self._kind_of(texts)
        if self.kind == WORDS:
            words = self.words
            codes = [words.setdefault(text, len(words)) if text else np.nan for text in texts]
            if not self._kind_was_given and len(words) > max(_MAX_WORDS, self._rows / 2):
                self.kind, self.words = FREE_TEXT, {}
            return np.array(codes, np.float32)[indices]
        if self.kind != NUMBERS:
            return None
        # The texts are in the order in which they first appear.
        first_lines = lines[np.unique(indices, return_index=True)[1]].tolist()
        numbers = [
            self._parse_cell(*pair, decimal) for pair in zip(texts, first_lines, strict=True)
        ]
        self._note_numbers(values := np.array(numbers, float)[indices])
        return np.asarray(values)

    def _kind_of(self, texts: list[str]) -> str | None:
        """Judge the column's kind from its distinct `texts`. Return None if all are missing."""
        if not (examined := [text for text in texts[:_EXAMINED_CELLS] if not is_missing(text)]):
            return None
        if 2 * sum(map(is_time, examined)) > len(examined):
            return TIMES
        if {folded(text) for text in examined} <= {"true", "false"}:
            return NUMBERS
        numbers = {text: parsed for text in examined if (parsed := parse_number(text, "."))}
        # 1A, 2B and 3C are codes, but "5 mm" and "2 cm" are a mistake to point out.
        are_codes = len({unit for _, unit in numbers.values()}) > 1 and not any(
            unit and (" " in text or "." in text) for text, (_, unit) in numbers.items()
        )
        are_codes &= len(examined) <= MAX_CATEGORIES or is_id_name(self.name)
        return NUMBERS if 2 * len(numbers) >= len(examined) and not are_codes else WORDS

    def _parse_cell(self, text: str, line: int, decimal: str | None) -> float:
        """Parse one cell of a column of numbers, and check its unit."""
        if is_missing(text):
            return np.nan
        if text.casefold() in ("true", "false"):
            return text.casefold() == "true"
        try:
            parsed = parse_number(text, decimal)
        except ThermoHDError as error:
            raise self._cell_error(line, str(error)) from None
        if parsed is None:
            advice = "correct it, empty the cell, or --ignore the column"
            raise self._cell_error(line, f"holds {text!r} among numbers: {advice}")
        if parsed[1] or 0 < abs(parsed[0]) < np.inf:
            self._note_unit(parsed[1], line)
        return parsed[0]

    def _note_unit(self, unit: str, line: int) -> None:
        """Record the unit of a number, and refuse one that conflicts with those seen before."""
        if unit and unit != (self.unit or unit):
            raise self._cell_error(
                line, f"has the units {format_list([self.unit, unit])}: convert them to one"
            )
        self.unit, self._has_unitless = self.unit or unit, self._has_unitless or not unit
        # A unit such as kg that the training data had may be omitted later, but a bare prefix such
        # as k may not.
        unit_omitted = self._kind_was_given and not unit and len(self.unit) > 1
        if self._has_unitless and not unit_omitted and _PREFIXED_UNIT.fullmatch(self.unit):
            raise self._cell_error(
                line,
                f"has numbers with the unit {self.unit!r} and numbers without it, here or in "
                "training, which may differ a thousandfold: write them all out alike",
            )

    def _cell_error(self, line: int, problem: str) -> ThermoHDError:
        return ThermoHDError(f"line {line}, column {self.name!r} {problem}")


def _plain_numbers(cells: Any, decimal: str | None) -> Array | None:
    """Convert the cells to float64 in one step, if each is a plain number or is missing.

    This is the fast path. It returns None for cells with units, thousands separators or words.
    """
    kind = cells.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        if decimal in (",", AMBIGUOUS_MARK) and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        if decimal == ",":
            cells = pc.replace_substring(cells, ",", ".")
        # A cast that fails takes long, so the first cells are tried by themselves.
        if _as_floats(cells[:16]) is not None and (values := _as_floats(cells)) is not None:
            return values
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, kind)), None, cells)
        return None if _as_floats(cells[:16]) is None else _as_floats(cells)
    typed = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return _as_floats(cells) if any(test(kind) for test in typed) else None


def _as_floats(cells: Any) -> Array | None:
    """Cast an Arrow array to float64, or return None if a cell is not a number."""
    try:
        return np.asarray(cells.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return None

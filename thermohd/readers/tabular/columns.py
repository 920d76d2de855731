"""The cells of one column, as numbers, words or times."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thermohd.data.dataset import listing
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import folded
from thermohd.readers.cells import IN_DOUBT, MISSING, is_missing, is_time, number
from thermohd.readers.names import is_id_name
from thermohd.readers.source import distinct_texts

NUMBERS, WORDS, TIMES, FREE_TEXT = "numbers", "words", "times", "free text or an ID"
MAX_CATEGORIES = 32
_EXAMINED = 1000
#: A column with more different words than this is free text, unless they repeat.
_MOST_WORDS = 1 << 12
#: A unit that multiplies the number, so that a number without it has another scale.
_MULTIPLIER = re.compile(r"[kKMG].*|[mμunp]")


class Column:
    """Collects a column's values a chunk at a time. If no `kind` is given, its first cells decide.

    `chunks` has an array for each chunk: the numbers, or each word's place among `words`, with NaN
    where a cell is empty. Times stay in `times` as they were written. `unit` is the one that the
    column had in training, which may be empty, or None if it has not been read before.
    """

    def __init__(self, name: str, kind: str | None = None, unit: str | None = None) -> None:
        self.name, self.kind, self.unit = name, kind, unit or ""
        self.chunks: list[Array] = []
        self.times: list[Any] = []
        self._keeps_times = True
        self.words: dict[str, int] = {}
        self._given, self._rows = kind is not None, 0
        #: Whether some number, here or in training, had no unit.
        self._bare = unit == ""
        self._low, self._high, self._steady = np.inf, -np.inf, False

    @property
    def fits_single(self) -> bool:
        """Whether single precision is far finer than the range of the values so far."""
        size = max(-self._low, self._high)
        return size <= 0 or (1e-30 < size < 1e30 and not 0 < 1e4 * (self._high - self._low) < size)

    @property
    def reaches_thousands(self) -> bool:
        return bool(max(-self._low, self._high) >= 1000)

    def values(self) -> Array:
        return np.concatenate(self.chunks)

    def written_times(self) -> Any:
        """The times as one Arrow array."""
        return pa.concat_arrays([cells.cast(self.times[0].type) for cells in self.times])

    def forget_times(self) -> None:
        self.times, self._keeps_times = [], False

    def add(self, cells: Any, lines: Array, decimal: str | None, *, compact: bool) -> None:
        """Add the Arrow array `cells`. If `compact`, in single precision if that loses nothing."""
        self._rows += len(cells)
        if self.kind is None and pa.types.is_temporal(cells.type):
            self.kind = TIMES
        values = _plain_numbers(cells, decimal) if self.kind in (None, NUMBERS) else None
        if values is not None:
            self._note_numbers(values)
            if (self.unit or not self._bare) and (np.abs(values) > 0).any():
                self._note_unit("", int(lines[0]))
        elif self.kind not in (TIMES, FREE_TEXT):
            values = self._from_texts(cells, lines, decimal)
        if self.kind == TIMES and self._keeps_times:
            self.times.append(cells)
        if values is None or self.kind not in (NUMBERS, WORDS):
            values = np.broadcast_to(np.float32(np.nan), len(cells))
        elif compact and self.fits_single and not self._steady:
            values = values.astype(np.float32, copy=False)
        self.chunks.append(values)

    def _note_numbers(self, values: Array) -> None:
        low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
        if not np.isnan(low):
            # A clock needs every digit, to tell one row's time from the next.
            if self._low > self._high and low < high:
                self._steady = bool(np.mean(values[1:] < values[:-1]) < 0.1)
            self.kind = NUMBERS
            self._low, self._high = min(self._low, float(low)), max(self._high, float(high))

    def _from_texts(self, cells: Any, lines: Array, decimal: str | None) -> Array | None:
        try:
            texts, places = distinct_texts(cells)
        except ThermoHDError as error:
            raise ThermoHDError(f"column {self.name!r} {error}") from None
        self.kind = self.kind or self._kind_of(texts)
        if self.kind == WORDS:
            words = self.words
            codes = [words.setdefault(text, len(words)) if text else np.nan for text in texts]
            if not self._given and len(words) > max(_MOST_WORDS, self._rows / 2):
                self.kind, self.words = FREE_TEXT, {}
            return np.array(codes, np.float32)[places]
        if self.kind != NUMBERS:
            return None
        # The texts are in the order in which they first appear.
        firsts = lines[np.unique(places, return_index=True)[1]].tolist()
        numbers = [self._number(*pair, decimal) for pair in zip(texts, firsts, strict=True)]
        self._note_numbers(values := np.array(numbers, float)[places])
        return np.asarray(values)

    def _kind_of(self, texts: list[str]) -> str | None:
        if not (first := [text for text in texts[:_EXAMINED] if not is_missing(text)]):
            return None
        if 2 * sum(map(is_time, first)) > len(first):
            return TIMES
        if {folded(text) for text in first} <= {"true", "false"}:
            return NUMBERS
        numbers = {text: parsed for text in first if (parsed := number(text, "."))}
        # 1A, 2B and 3C are codes, but "5 mm" and "2 cm" are a mistake to point out.
        coded = len({unit for _, unit in numbers.values()}) > 1 and not any(
            unit and (" " in text or "." in text) for text, (_, unit) in numbers.items()
        )
        coded &= len(first) <= MAX_CATEGORIES or is_id_name(self.name)
        return NUMBERS if 2 * len(numbers) >= len(first) and not coded else WORDS

    def _number(self, text: str, line: int, decimal: str | None) -> float:
        if is_missing(text):
            return np.nan
        if text.casefold() in ("true", "false"):
            return text.casefold() == "true"
        try:
            parsed = number(text, decimal)
        except ThermoHDError as error:
            raise self._fault(line, str(error)) from None
        if parsed is None:
            advice = "correct it, empty the cell, or --ignore the column"
            raise self._fault(line, f"holds {text!r} among numbers: {advice}")
        if parsed[1] or 0 < abs(parsed[0]) < np.inf:
            self._note_unit(parsed[1], line)
        return parsed[0]

    def _note_unit(self, unit: str, line: int) -> None:
        if unit and unit != (self.unit or unit):
            raise self._fault(
                line, f"has the units {listing([self.unit, unit])}: convert them to one"
            )
        self.unit, self._bare = self.unit or unit, self._bare or not unit
        # A unit such as kg that the training data had may be left off later, but a mere k may not.
        left_off = self._given and not unit and len(self.unit) > 1
        if self._bare and not left_off and _MULTIPLIER.fullmatch(self.unit):
            raise self._fault(
                line,
                f"has numbers with the unit {self.unit!r} and numbers without it, here or in "
                "training, which may differ a thousandfold: write them all out alike",
            )

    def _fault(self, line: int, problem: str) -> ThermoHDError:
        return ThermoHDError(f"line {line}, column {self.name!r} {problem}")


def _plain_numbers(cells: Any, decimal: str | None) -> Array | None:
    """The cells as doubles, if all are missing or are numbers with nothing but a decimal mark."""
    kind = cells.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        if decimal in (",", IN_DOUBT) and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        if decimal == ",":
            cells = pc.replace_substring(cells, ",", ".")
        # A cast that fails takes long, so the first cells are tried by themselves.
        if _cast(cells[:16]) is not None and (values := _cast(cells)) is not None:
            return values
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, kind)), None, cells)
        return None if _cast(cells[:16]) is None else _cast(cells)
    typed = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return _cast(cells) if any(test(kind) for test in typed) else None


def _cast(cells: Any) -> Array | None:
    try:
        return np.asarray(cells.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return None

"""`Source`, the interface through which a table of any file format gives its rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import folded, spelt

from .request import default_column_name


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table.

    `lines` has each row's line number in the file, and `columns` has an Arrow array for each name.
    """

    lines: Array
    columns: dict[str, Any]

    def where(self, kept: Array) -> Chunk:
        """Return the rows for which the boolean array `kept` is true."""
        if kept.all():
            return self
        mask = pa.array(kept)
        return Chunk(self.lines[kept], {n: cells.filter(mask) for n, cells in self.columns.items()})


@dataclass(frozen=True)
class Source:
    """A table whose rows can be read in chunks, any number of times.

    names: the names of the columns.
    chunks: a function that yields the rows. If its argument `every_row` is true, empty and damaged
        rows are yielded too, so that results stay in step with the file.
    decimal: the decimal mark of its numbers, or None if they do not show one.
    label, group: the columns of classes and of runs, if the file format itself marks them.
    left_out: the columns that cannot be read, each with the reason.
    signal: whether every column is a channel of a recording, as in a sound file.
    sample_rate: the rows per second, if the file states that.
    numeric: the share of the columns that hold numbers.
    first_row: the text in the first row, by column. It may omit the columns of numbers.
    """

    names: list[str]
    chunks: Callable[[bool], Iterable[Chunk]]
    decimal: str | None = "."
    label: str | None = None
    group: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    signal: bool = False
    sample_rate: int | None = None
    numeric: float = 1
    first_row: dict[str, str] = field(default_factory=dict)

    def texts(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return every cell of the columns `names` as text, by column."""
        by_column: dict[str, list[str]] = {name: [] for name in names}
        for chunk in self.chunks(True):
            for name in names:
                distinct, indices = distinct_texts(chunk.columns[name])
                by_column[name] += np.array(distinct, object)[indices].tolist()
        return by_column

    def with_matching_names(self, names: Sequence[str]) -> Source:
        """Return the table with columns renamed to the `names` that they nearly match.

        A near match differs only in case, spacing or Unicode form, and must be the only one.
        """
        if not (lacking := set(names) - set(self.names)):
            return self
        unclaimed: dict[str, list[str]] = {}
        for name in set(self.names) - set(names):
            unclaimed.setdefault(folded(name), []).append(name)
        renames = {}
        for name in lacking:
            if len(matches := unclaimed.get(folded(name), [])) == 1:
                renames[matches[0]] = name

        def chunks(every_row: bool) -> Iterator[Chunk]:
            for chunk in self.chunks(every_row):
                yield Chunk(chunk.lines, {renames.get(n, n): c for n, c in chunk.columns.items()})

        return replace(self, names=[renames.get(name, name) for name in self.names], chunks=chunks)


def distinct_texts(cells: Any) -> tuple[list[str], Array]:
    """Return the distinct texts in an Arrow array, and each cell's index among them.

    A null counts as the empty text.
    """
    if pa.types.is_nested(cells.type):
        raise ThermoHDError("holds lists: --ignore it")
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    coded = cells.dictionary_encode(null_encoding="encode")
    values = coded.dictionary.to_pylist()
    return ["" if v is None else spelt(v) for v in values], np.asarray(coded.indices.fill_null(0))


def table_from_columns(columns: Mapping[str, Any], **fields: Any) -> Source:
    """Make a table from NumPy arrays, lists or pandas series, with rows numbered from 1.

    `fields` are further fields of the `Source`.
    """
    cells = {name: _to_arrow(values) for name, values in columns.items()}
    rows = len(next(iter(cells.values()), ()))
    chunk = Chunk(np.arange(1, rows + 1, dtype=np.int32), cells)
    return Source(list(cells), lambda _: [chunk], **column_summary(cells) | fields)


def column_summary(cells: dict[str, Any]) -> dict[str, Any]:
    """Return the `Source` fields `numeric` and `first_row`, given the first rows in Arrow."""
    numeric_types = (pa.types.is_integer, pa.types.is_floating)
    text_columns = [
        name for name, c in cells.items() if not any(test(c.type) for test in numeric_types)
    ]
    first = {name: spelt(cells[name][0].as_py()) for name in text_columns if len(cells[name])}
    return {"numeric": 1 - len(text_columns) / max(len(cells), 1), "first_row": first}


def _to_arrow(values: Any) -> Any:
    """Convert a column to one Arrow array, with a null for each missing value."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    try:
        cells = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:  # The column mixes numbers and words.
        return pa.array([None if v is None or v != v else spelt(v) for v in values], pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def table_from_frame(frame: Any) -> Source:
    """Make a table from a pandas data frame."""
    names = [str(name).strip() for name in frame.columns]
    if len(set(names)) < len(names):
        raise ThermoHDError(f"each column needs its own name, but they are {format_list(names)}")
    return table_from_columns(
        {name: cells for name, (_, cells) in zip(names, frame.items(), strict=True)}
    )


def table_from_array(array: Array, **fields: Any) -> Source:
    """Make a table from a vector, a matrix or a structured array."""
    if array.dtype.names:
        return table_from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2) or not array.size:
        raise ThermoHDError(f"an array of shape {array.shape} is not a table of rows and columns")
    columns = array.reshape(len(array), -1).T
    return table_from_columns(
        {default_column_name(n + 1): values for n, values in enumerate(columns)}, **fields
    )

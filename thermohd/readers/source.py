"""Rows and columns behind one interface, whatever kind of file holds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from thermohd.data.dataset import listing
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import folded, spelt

from .request import unnamed


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table: the `lines` that they are on, and each column as an Arrow array."""

    lines: Array
    columns: dict[str, Any]

    def where(self, kept: Array) -> Chunk:
        if kept.all():
            return self
        mask = pa.array(kept)
        return Chunk(self.lines[kept], {n: cells.filter(mask) for n, cells in self.columns.items()})


@dataclass(frozen=True)
class Source:
    """A table. `chunks(every_row)` yields its rows, and the empty ones too if `every_row` is set.

    `decimal` is the mark that its numbers show. `label` and `group` are the columns that the format
    itself sets apart, and `left_out` those that it cannot offer. A `signal` has nothing but
    channels. `numeric` is the share of its columns that hold numbers, and `first_row` has the text
    in its first row.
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
        """Every cell of the columns `names`, as text."""
        found: dict[str, list[str]] = {name: [] for name in names}
        for chunk in self.chunks(True):
            for name in names:
                distinct, places = distinct_texts(chunk.columns[name])
                found[name] += np.array(distinct, object)[places].tolist()
        return found

    def respelt(self, names: Sequence[str]) -> Source:
        """The table with each of `names` in place of a column that is only typed differently."""
        if not (lacking := set(names) - set(self.names)):
            return self
        spare: dict[str, list[str]] = {}
        for name in set(self.names) - set(names):
            spare.setdefault(folded(name), []).append(name)
        ours = {
            alike[0]: name for name in lacking if len(alike := spare.get(folded(name), [])) == 1
        }

        def chunks(every_row: bool) -> Iterator[Chunk]:
            for chunk in self.chunks(every_row):
                yield Chunk(chunk.lines, {ours.get(n, n): c for n, c in chunk.columns.items()})

        return replace(self, names=[ours.get(name, name) for name in self.names], chunks=chunks)


def distinct_texts(cells: Any) -> tuple[list[str], Array]:
    """The different texts in an Arrow array, and each cell's place among them. A null is ""."""
    if pa.types.is_nested(cells.type):
        raise ThermoHDError("holds lists: --ignore it")
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    coded = cells.dictionary_encode(null_encoding="encode")
    values = coded.dictionary.to_pylist()
    return ["" if v is None else spelt(v) for v in values], np.asarray(coded.indices.fill_null(0))


def of_columns(columns: Mapping[str, Any], **fields: Any) -> Source:
    """A table of NumPy arrays, lists or pandas series. Its rows are numbered from 1."""
    cells = {name: _arrow(values) for name, values in columns.items()}
    rows = len(next(iter(cells.values()), ()))
    chunk = Chunk(np.arange(1, rows + 1, dtype=np.int32), cells)
    return Source(list(cells), lambda _: [chunk], **described(cells) | fields)


def described(cells: dict[str, Any]) -> dict[str, Any]:
    """The fields `numeric` and `first_row` of a table whose first rows are these Arrow arrays."""
    numbers = (pa.types.is_integer, pa.types.is_floating)
    words = [name for name, c in cells.items() if not any(test(c.type) for test in numbers)]
    first = {name: spelt(cells[name][0].as_py()) for name in words if len(cells[name])}
    return {"numeric": 1 - len(words) / max(len(cells), 1), "first_row": first}


def _arrow(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    try:
        cells = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:  # The column mixes numbers and words.
        return pa.array([None if v is None or v != v else spelt(v) for v in values], pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def of_frame(frame: Any) -> Source:
    names = [str(name).strip() for name in frame.columns]
    if len(set(names)) < len(names):
        raise ThermoHDError(f"each column needs its own name, but they are {listing(names)}")
    return of_columns({name: cells for name, (_, cells) in zip(names, frame.items(), strict=True)})


def of_array(array: Array, **fields: Any) -> Source:
    if array.dtype.names:
        return of_columns({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2) or not array.size:
        raise ThermoHDError(f"an array of shape {array.shape} is no table of rows and columns")
    columns = array.reshape(len(array), -1).T
    return of_columns({unnamed(n + 1): values for n, values in enumerate(columns)}, **fields)

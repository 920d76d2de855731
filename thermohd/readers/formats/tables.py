"""Opening a file of any format as a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import CONTAINERS, DataFile
from thermohd.readers.request import Request, library_errors_reported
from thermohd.readers.source import (
    Chunk,
    Source,
    column_summary,
    table_from_array,
    table_from_columns,
)

from .containers import open_arrays
from .delimited import open_delimited
from .documents import read_cbor, read_json
from .workbooks import read_workbook

#: A Parquet file is read in chunks of about this many cells.
_PARQUET_CELLS = 1 << 22
#: A matrix with at most this many rows, and more columns, has a signal in each row.
_MAX_ROW_SIGNALS = 8


def open_table(file: DataFile, request: Request, expected: Sequence[str] = ()) -> Source:
    """Open `file` as a table. In text or a workbook, the `expected` names identify the header."""
    file.check_size()
    if file.format == "text":
        table = open_delimited(partial(file.text, request.encoding), expected, str(file.name))
    elif file.format == "workbook":
        table = read_workbook(file, request.sheet, expected)
    elif file.format in _READERS:
        with library_errors_reported(str(file.format)):
            table = _READERS[file.format](file, request)
    else:
        raise ThermoHDError("it is not text, and not a table or a recording in a supported format")
    return table.with_matching_names([*expected, *request.names])


def _read_parquet(file: DataFile, _: Request) -> Source:
    import pyarrow.parquet

    names = pyarrow.parquet.read_schema(file.path).names
    names = [name for name in names if not name.startswith("__index_level_")]

    def chunks(_: bool, rows: int = max(_PARQUET_CELLS // len(names), 256)) -> Iterator[Chunk]:
        row = 1
        with library_errors_reported("Parquet"), pyarrow.parquet.ParquetFile(file.path) as table:
            for batch in table.iter_batches(rows, columns=names):
                lines = np.arange(row, row := row + len(batch), dtype=np.int32)
                yield Chunk(lines, {name: batch[name] for name in names})

    first = next(chunks(True, rows=1), None)
    return Source(names, chunks, **column_summary(first.columns if first else {}))


def _read_arff(file: DataFile, request: Request) -> Source:
    """Read an ARFF table, whose label is the attribute called `class`, or else the last one."""
    import arff

    with file.text(request.encoding) as text:
        contents = arff.loads(text.read())
    names = [name for name, _ in contents["attributes"]]
    columns = {name: [row[n] for row in contents["data"]] for n, name in enumerate(names)}
    usual = [name for name in names if name.casefold() == "class"]
    return table_from_columns(columns, label=(usual or names)[-1])


def _read_sound(file: DataFile, _: Request) -> Source:
    """Read a sound file as a table with a column for each channel."""
    import soundfile

    values, rate = soundfile.read(file.path, dtype="float32")
    if not len(values):
        raise ThermoHDError("it is empty")
    return table_from_array(values, signal=True, sample_rate=rate)


def _read_named_arrays(file: DataFile, request: Request) -> Source:
    """Read named arrays as a table. The longest are its columns, and single numbers are ignored."""
    with open_arrays(file, request.sheet) as contents:
        arrays = {name: np.squeeze(contents[name]) for name in contents}
    # MATLAB users keep signals in rows as often as in columns.
    if file.format == "MATLAB" or len(arrays) == 1:
        arrays = {
            name: a.T if a.ndim == 2 and len(a) <= _MAX_ROW_SIGNALS < a.shape[1] else a
            for name, a in arrays.items()
        }
    length = max((len(a) for a in arrays.values() if a.ndim), default=0)
    shorter = [n for n, a in arrays.items() if a.ndim and _MAX_ROW_SIGNALS < len(a) < length]
    arrays = {name: a for name, a in arrays.items() if a.ndim and len(a) == length}
    left_out = dict.fromkeys(shorter, "is shorter than the other arrays")
    if len(arrays) == 1:
        return replace(table_from_array(*arrays.values()), left_out=left_out)
    if not arrays or any(a.ndim > 2 for a in arrays.values()):
        raise ThermoHDError(
            "it needs arrays X and y, or X_train, y_train, X_test and y_test, or one matrix, or a "
            f"vector for each column, but has {format_list(list(arrays)) or 'none'}"
        )
    return table_from_columns(_columns_of_arrays(arrays), left_out=left_out)


def _columns_of_arrays(arrays: dict[str, Any]) -> dict[str, Any]:
    """Return a named column for each vector, and for each column of each matrix."""
    leaves = [name.rpartition("/")[2] for name in arrays]
    if len(set(leaves)) < len(leaves):
        groups = list(dict.fromkeys(name.rpartition("/")[0] for name in arrays))
        raise ThermoHDError(
            f"its groups {format_list(groups)} have arrays of the same name, and may be "
            "separate runs or sensors of one run: choose one with --sheet, or save each run in its "
            "own file"
        )
    # A prefix that all share, as in X097_DE_time and X097_FE_time, often numbers the file.
    prefixes = {re.split(r"(?<=\d)_", name)[0] + "_" for name in leaves}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    columns: dict[str, Any] = {}
    for leaf, array in zip(leaves, arrays.values(), strict=True):
        name = leaf.removeprefix(prefix)
        if array.ndim == 1:
            columns[name] = array
        else:
            columns |= {f"{name}.{n}": values for n, values in enumerate(array.T, 1)}
    return columns


_READERS: dict[str | None, Callable[[DataFile, Request], Source]] = {
    "ARFF": _read_arff,
    "CBOR": read_cbor,
    "JSON": read_json,
    "Parquet": _read_parquet,
    "sound": _read_sound,
    **dict.fromkeys(CONTAINERS, _read_named_arrays),
}

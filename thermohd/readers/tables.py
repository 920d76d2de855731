"""Opening a file of any format as a table."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..data import listing
from ..golden.errors import ThermoHDError
from .containers import members
from .delimited import delimited
from .formats import CONTAINERS, DataFile
from .request import Request, decoding
from .source import Chunk, Source, described, of_array, of_columns

_PARQUET_CELLS = 1 << 22
#: A matrix with no more rows than this, and more columns, has a signal in each row.
_MOST_ROW_SIGNALS = 8


def open_table(file: DataFile, request: Request, expected: Sequence[str] = ()) -> Source:
    """The table in `file`. Where its names have to be searched for, they include `expected`."""
    file.check_size()
    if file.format == "text":
        found = delimited(partial(file.text, request.encoding), expected, str(file.name))
    elif file.format == "workbook":
        found = _workbook(file, request.sheet, expected)
    elif file.format in _READERS:
        with decoding(file.format):
            found = _READERS[file.format](file, request)
    else:
        raise ThermoHDError("it is not text, nor a table or a recording in a format that is read")
    return found.respelt([*expected, *request.names])


def _workbook(file: DataFile, sheet: str | None, expected: Sequence[str]) -> Source:
    """A sheet goes through the reader for text, since it has the same titles and gaps."""
    import pandas as pd

    with decoding(file.suffix), pd.ExcelFile(file.path, engine="calamine") as book:
        names = list(map(str, book.sheet_names))
        if sheet is not None and sheet not in names:
            raise ThermoHDError(f"there is no sheet {sheet!r} among {listing(names)}")
        grids = {
            name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            for name in ([sheet] if sheet else names)
        }
    as_text = {"sep": "\t", "header": False, "index": False, "lineterminator": "\n"}
    texts = {name: grid.to_csv(**as_text) for name, grid in grids.items() if grid.size}  # type: ignore[call-overload]
    holding = {
        k: t for k, t in texts.items() if all(n.casefold() in t.casefold() for n in expected)
    } or texts
    if len(holding) != 1:
        choice = f"choose among {listing(list(holding))} with --sheet"
        raise ThermoHDError(f"it has several sheets: {choice}" if holding else "it is empty")
    (text,) = holding.values()
    # A number in a cell is typed, and was written above with a point.
    return replace(delimited(partial(io.StringIO, text), expected, str(file.name)), decimal=".")


def _parquet(file: DataFile, _: Request) -> Source:
    import pyarrow.parquet

    names = pyarrow.parquet.read_schema(file.path).names
    names = [name for name in names if not name.startswith("__index_level_")]

    def chunks(_: bool, rows: int = max(_PARQUET_CELLS // len(names), 256)) -> Iterator[Chunk]:
        row = 1
        with decoding("Parquet"), pyarrow.parquet.ParquetFile(file.path) as table:
            for batch in table.iter_batches(rows, columns=names):
                lines = np.arange(row, row := row + len(batch), dtype=np.int32)
                yield Chunk(lines, {name: batch[name] for name in names})

    first = next(chunks(True, rows=1), None)
    return Source(names, chunks, **described(first.columns if first else {}))


def _arff(file: DataFile, request: Request) -> Source:
    import arff

    with file.text(request.encoding) as text:
        contents = arff.loads(text.read())
    names = [name for name, _ in contents["attributes"]]
    columns = {name: [row[n] for row in contents["data"]] for n, name in enumerate(names)}
    usual = [name for name in names if name.casefold() == "class"]
    return of_columns(columns, label=(usual or names)[-1])


def _sound(file: DataFile, _: Request) -> Source:
    import soundfile

    values, rate = soundfile.read(file.path, dtype="float32")
    if not len(values):
        raise ThermoHDError("it is empty")
    return of_array(values, signal=True, sample_rate=rate)


def _json(file: DataFile, request: Request) -> Source:
    """One document, or JSON Lines: a record on each line. Numbers stay as they were written."""
    with file.text(request.encoding) as opened:
        text = opened.read().strip()
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    documents, end, space = [], 0, re.compile(r"\s*")
    while end < len(text):
        document, end = decoder.raw_decode(text, end)
        documents.append(document)
        end += len((space.match(text, end) or [""])[0])
    return _of_document(documents[0] if len(documents) == 1 else documents)


def _cbor(file: DataFile, _: Request) -> Source:
    import cbor2

    return _of_document(cbor2.loads(file.path.read_bytes()))


def _of_document(document: Any) -> Source:
    """Edge Impulse's recording, a list for each column, or a list of records."""
    if isinstance(document, dict) and "sensors" in (payload := document.get("payload") or {}):
        names = [sensor["name"] for sensor in payload["sensors"]]
        values = np.array(payload["values"], float).reshape(len(payload["values"]), len(names))
        rate = round(1000 / float(payload["interval_ms"])) or None
        return of_columns(dict(zip(names, values.T, strict=True)), signal=True, sample_rate=rate)
    if isinstance(document, dict):
        lists = {name: value for name, value in document.items() if isinstance(value, list)}
        if len(lists) > 1 and len(set(map(len, lists.values()))) == 1:
            document = [
                dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)
            ]
        else:
            records = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
            document = records[0] if len(records) == 1 else [document]
    rows = [dict(_fields(record, "")) for record in document]
    names = list(dict.fromkeys(name for row in rows for name in row))
    found = of_columns({name: [row.get(name) for row in rows] for name in names})
    numbers = [cell for cell in found.first_row.values() if re.fullmatch(r"[-+.\deE]+", cell)]
    return replace(found, numeric=len(numbers) / max(len(names), 1))


def _fields(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """A record's values by name. Nested ones are called `outer.inner`, and listed ones `list.1`."""
    if not isinstance(value, dict | list):
        yield name or "value", value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
        yield from _fields(inner, f"{name}.{key}" if name else str(key))


def _variables(file: DataFile, request: Request) -> Source:
    """A file of named arrays. The longest ones are the columns; single numbers are settings."""
    with members(file, request.sheet) as found:
        arrays = {name: np.squeeze(found[name]) for name in found}
    # MATLAB users keep signals in rows as often as in columns.
    if file.format == "MATLAB" or len(arrays) == 1:
        arrays = {
            name: a.T if a.ndim == 2 and len(a) <= _MOST_ROW_SIGNALS < a.shape[1] else a
            for name, a in arrays.items()
        }
    length = max((len(a) for a in arrays.values() if a.ndim), default=0)
    shorter = [n for n, a in arrays.items() if a.ndim and _MOST_ROW_SIGNALS < len(a) < length]
    arrays = {name: a for name, a in arrays.items() if a.ndim and len(a) == length}
    left_out = dict.fromkeys(shorter, "is shorter than the other arrays")
    if len(arrays) == 1:
        return replace(of_array(*arrays.values()), left_out=left_out)
    if not arrays or any(a.ndim > 2 for a in arrays.values()):
        raise ThermoHDError(
            "it needs arrays X and y, or X_train, y_train, X_test and y_test, or one matrix, or a "
            f"vector for each column, but has {listing(list(arrays)) or 'none'}"
        )
    leaves = [name.rpartition("/")[2] for name in arrays]
    if len(set(leaves)) < len(leaves):
        groups = list(dict.fromkeys(name.rpartition("/")[0] for name in arrays))
        raise ThermoHDError(
            f"its groups {listing(groups)} have arrays of the same name, and may be separate runs "
            "or sensors of one run: choose one with --sheet, or save each run in its own file"
        )
    # A prefix that all share, as in X097_DE_time and X097_FE_time, often numbers the file.
    prefixes = {re.split(r"(?<=\d)_", name)[0] + "_" for name in leaves}
    prefix, columns = prefixes.pop() if len(prefixes) == 1 else "", {}
    for leaf, array in zip(leaves, arrays.values(), strict=True):
        name = leaf.removeprefix(prefix)
        channels = (
            {f"{name}.{n}": values for n, values in enumerate(array.T, 1)}
            if array.ndim == 2
            else {name: array}
        )
        columns |= channels
    return of_columns(columns, left_out=left_out)


_READERS: dict[str | None, Callable[[DataFile, Request], Source]] = {
    "ARFF": _arff,
    "CBOR": _cbor,
    "JSON": _json,
    "Parquet": _parquet,
    "sound": _sound,
    **dict.fromkeys(CONTAINERS, _variables),
}

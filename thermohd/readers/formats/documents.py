"""Reading JSON, JSON Lines and CBOR as a table: records, or an Edge Impulse recording."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from thermohd.readers.cells import is_number
from thermohd.readers.data_file import DataFile
from thermohd.readers.request import Request
from thermohd.readers.source import Source, table_from_columns

_SPACE = re.compile(r"\s*")


def read_json(file: DataFile, request: Request) -> Source:
    """Read a file with one JSON document, or one for each record. Numbers stay as text."""
    with file.text(request.encoding) as opened:
        text = opened.read().rstrip()
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    documents, end = [], 0
    while end < len(text) and (space := _SPACE.match(text, end)):
        document, end = decoder.raw_decode(text, space.end())
        documents.append(document)
    return _document_table(documents[0] if len(documents) == 1 else documents)


def read_cbor(file: DataFile, request: Request) -> Source:
    """Read a CBOR file, which may hold the same structures as a JSON file."""
    import cbor2

    return _document_table(cbor2.loads(file.path.read_bytes()))


def _document_table(document: Any) -> Source:
    """Convert a parsed document to a table."""
    payload = document.get("payload") if isinstance(document, dict) else None
    if isinstance(payload, dict) and "sensors" in payload:
        names = [sensor["name"] for sensor in payload["sensors"]]
        values = np.array(payload["values"], float).reshape(len(payload["values"]), len(names))
        rate = round(1000 / float(payload["interval_ms"])) or None
        return table_from_columns(
            dict(zip(names, values.T, strict=True)), signal=True, sample_rate=rate
        )
    rows = [dict(_flattened_fields(record, "")) for record in _records(document)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    table = table_from_columns({name: [row.get(name) for row in rows] for name in names})
    text_columns = sum(not is_number(cell) for cell in table.first_row.values())
    # A single record is more likely a file of settings, however many numbers it has.
    return replace(table, numeric=1 - text_columns / len(names) if len(rows) > 1 and names else 0)


def _records(document: Any) -> list[Any]:
    """Return the records in a document.

    The document may be a list of records, contain such a list, contain a list for each column, or
    be a single record.
    """
    if not isinstance(document, dict):
        return list(document)
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    nested = [rows for rows in lists.values() if isinstance(rows[0], dict)]
    if len(nested) == 1:
        return nested[0]
    if len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return [document]


def _flattened_fields(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield a record's values by name: `outer.inner` for nested ones, `list.1` for listed ones."""
    if not isinstance(value, dict | list):
        yield name or "value", value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
        yield from _flattened_fields(inner, f"{name}.{key}" if name else str(key))

"""Reading spreadsheets.

A sheet has the same titles, units and gaps as a CSV file, so it is converted to delimited text and
read as that.
"""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import AMBIGUOUS_MARK, AMBIGUOUS_NUMBER, decimal_mark
from thermohd.readers.data_file import DataFile
from thermohd.readers.request import library_errors_reported
from thermohd.readers.source import Source

from .delimited import open_delimited

#: The decimal mark is detected from this many rows.
_EXAMINED_ROWS = 200


def read_workbook(file: DataFile, sheet: str | None, expected: Sequence[str]) -> Source:
    """Return the table on `sheet`, or on the only sheet with numbers and the `expected` names."""
    import pandas as pd

    with library_errors_reported(file.suffix), pd.ExcelFile(file.path, engine="calamine") as book:
        names = list(map(str, book.sheet_names))
        if sheet is not None and sheet not in names:
            raise ThermoHDError(f"there is no sheet {sheet!r} among {format_list(names)}")
        grids = {
            name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            for name in ([sheet] if sheet else names)
        }
    sheets = {name: grid.to_numpy().tolist() for name, grid in grids.items() if grid.size}
    if len(sheets) == 1:
        return _sheet_table(next(iter(sheets.values())), expected, file)
    tables = {}
    for name, rows in sheets.items():
        with suppress(ThermoHDError):
            if (table := _sheet_table(rows, expected, file)).numeric:
                tables[name] = table
    named = {
        n: t
        for n, t in tables.items()
        if set(expected) <= set(t.with_matching_names(expected).names)
    }
    if len(candidates := named or tables) != 1:
        choice = f"choose among {format_list(list(candidates or sheets))} with --sheet"
        raise ThermoHDError(f"it has several sheets: {choice}" if sheets else "it is empty")
    return next(iter(candidates.values()))


def _sheet_table(rows: list[list[Any]], expected: Sequence[str], file: DataFile) -> Source:
    """Convert the cells of one sheet to a table."""
    # Only numbers that were typed in as text can have a decimal mark other than a point.
    texts = {cell for row in rows[:_EXAMINED_ROWS] for cell in row if isinstance(cell, str)}
    decimal = decimal_mark(texts) or (
        AMBIGUOUS_MARK if any(map(AMBIGUOUS_NUMBER.fullmatch, texts)) else "."
    )
    if decimal != ".":
        rows = [list(map(_unambiguous, row)) for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    table = open_delimited(partial(io.StringIO, text.getvalue()), expected, str(file.name))
    return replace(table, decimal=decimal)


def _unambiguous(cell: Any) -> Any:
    """Write a number such as 1.234 as 1.2340, so that its point cannot mark thousands."""
    is_ambiguous = isinstance(cell, float) and AMBIGUOUS_NUMBER.fullmatch(str(abs(cell)))
    return f"{cell}0" if is_ambiguous else cell

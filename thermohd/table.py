"""The reader for CSV files: a row of column names, then one sample a row."""

import csv
import logging
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from .data import Dataset, Samples, column_numbers, listing
from .golden.arrays import Array
from .golden.errors import ThermoHDError
from .golden.model import Model

log = logging.getLogger(__name__)

_ENCODING = "utf-8-sig"
_DELIMITERS = ",;\t"
_MOST_TITLE_ROWS = 50
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_csv(
    path: Path, label: str | None, ignore: Sequence[str], model: Model | None, labelled: bool
) -> Dataset:
    """Features and labels: for `model` its own columns, and otherwise all but those to `ignore`."""
    # A line split by the wrong delimiter is one field, which can be as long as the file.
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
    try:
        names, delimiter, header_line = _header(
            path, model.columns[0] if model and model.columns else label
        )
        if label is None and model is not None and model.label_column in names:
            label = model.label_column
        if label is None and model is None:
            raise ThermoHDError(f"name the column of classes with --label; it has {listing(names)}")
        label_numbers = [] if label is None else column_numbers([label], names)
        rows = _rows(path, delimiter, header_line, len(names), label_numbers)
    except UnicodeError:
        raise ThermoHDError("it is not UTF-8 text: save it as CSV UTF-8") from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise ThermoHDError(f"it is not a regular table: {str(error).strip()}") from None

    if model is not None and model.columns is not None:
        numbers = column_numbers(model.columns, names)
    else:
        unwanted = {*label_numbers, *column_numbers(ignore, names)}
        numbers = [n for n, name in enumerate(names) if name and n not in unwanted]
        _check_unnamed(rows, names)
        if model is None:
            numbers = [n for n in numbers if not _is_row_counter(rows[n], names[n])]
    if not numbers:
        raise ThermoHDError("no column is left to serve as a feature")
    x = np.stack([_numbers(rows[n], names[n]) for n in numbers], axis=1)
    y = _labels(rows[label_numbers[0]], label) if labelled and label is not None else None
    return Dataset(Samples(x, y), columns=tuple(names[n] for n in numbers), label_column=label)


def _header(path: Path, expected: str | None) -> tuple[list[str], str, int]:
    """The column names, the delimiter, and the number of the line on which the names end.

    The names are the first row that has `expected` in it, which passes over titles. Failing that
    they are the first row, split by whichever delimiter gives the most.
    """
    readings = []
    for delimiter in _DELIMITERS:
        with path.open(encoding=_ENCODING, newline="") as file:
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            rows = [
                ([name.strip() for name in row], delimiter, reader.line_num)
                for row in islice(reader, _MOST_TITLE_ROWS)
                if "".join(row).strip(f" {_DELIMITERS}")
            ]
        first = rows[0] if rows else ([], delimiter, 0)
        readings.append(next((row for row in rows if expected in row[0]), first))
    names, delimiter, line = max(readings, key=lambda row: (expected in row[0], len(row[0])))
    if not names:
        raise ThermoHDError("it is empty")
    if repeated := [name for name, n in Counter(filter(None, names)).items() if n > 1]:
        raise ThermoHDError(
            f"line {line} must give each column its own name, but repeats {listing(repeated)}"
        )
    return names, delimiter, line


def _rows(path: Path, delimiter: str, skip: int, width: int, text: list[int]) -> pd.DataFrame:
    """The rows that are not blank, indexed by line number. The columns in `text` stay text."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            rows = pd.read_csv(
                path,
                encoding=_ENCODING,
                sep=delimiter,
                skiprows=skip,
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(text, str),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
            )
        except pd.errors.ParserWarning:
            raise ThermoHDError(f"its rows have more values than line {skip} has names") from None
    rows.index += skip + 1
    rows = rows.dropna(how="all")
    if rows.empty:
        raise ThermoHDError("it has column names but no rows")
    return rows


def _check_unnamed(rows: pd.DataFrame, names: list[str]) -> None:
    """Only an empty column, or the index that pandas and R write first, may go without a name."""
    for number, name in enumerate(names):
        if name or rows[number].isna().all():
            continue
        if number:
            raise ThermoHDError(f"column {number + 1} has values but no name")
        log.warning("Left out the first column, which has no name and is taken for an index")


def _is_row_counter(column: "pd.Series[float]", name: str) -> bool:
    """In a file sorted by class, a row number gives the class away and inflates every score."""
    counter = len(column) >= 10 and column.dtype.kind in "iuf" and (column.diff()[1:] == 1).all()
    if counter:
        log.warning("Left out column %r, which only counts the rows", name)
    return bool(counter)


def _numbers(column: "pd.Series[float]", name: str) -> Array:
    values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        cell = column.iloc[bad[0]]
        found = "is empty" if pd.isna(cell) else f"holds {str(cell)!r}"
        raise ThermoHDError(
            f"line {column.index[bad[0]]}, column {name!r} {found}, but needs a finite number with "
            "no NaN, unit or decimal comma. Correct it, or train with --ignore for that column"
        )
    return values


def _labels(column: "pd.Series[str]", name: str) -> Array:
    """Text as written, less the space around it; whole numbers become integers."""
    labels = column.str.strip()
    if (missing := labels.isna() | (labels == "")).any():
        raise ThermoHDError(f"line {missing.idxmax()} has no label in column {name!r}")
    distinct = labels.unique().tolist()
    spellings = Counter(label.casefold() for label in distinct)
    if alike := sorted(label for label in distinct if spellings[label.casefold()] > 1):
        log.warning("The labels %s differ only in case, and count as different", listing(alike))
    whole = all(_WHOLE_NUMBER.fullmatch(label) for label in distinct)
    return np.array(labels.tolist()).astype(np.int64 if whole else str)

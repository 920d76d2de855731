"""Putting the rows of a log in the order of their timestamps."""

import re
import warnings
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..golden.arrays import Array
from .columns import NUMBERS, TIMES, Column

_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
#: A step back by no more than this many usual steps is jitter, and not a new start.
_JITTER = 3


def clock_of(columns: list[Column]) -> tuple[tuple[str, ...], Array | None]:
    """The finest clock among `columns`: the names of those that make it, and each row's instant."""
    written = {
        c.name: pa.concat_arrays([t.cast(c.times[0].type) for t in c.times])
        for c in columns
        if c.kind == TIMES and c.times
    }
    firsts = {name: str(cells[0]) for name, cells in written.items()}
    days = [
        name for name, first in firsts.items() if ":" not in first or first.endswith(" 00:00:00")
    ]
    hours = [name for name, first in firsts.items() if _TIME_OF_DAY.match(first)]
    clocks: dict[tuple[str, ...], Array | None] = {}
    if len(days) == 1 and len(hours) == 1 and days != hours:
        day, hour = (written.pop(name).cast(pa.string()) for name in (*days, *hours))
        day = pc.replace_substring_regex(day, " 00:00:00.*", "")
        clocks[*days, *hours] = _instants(pc.binary_join_element_wise(day, hour, " "))
    clocks |= {(name,): _instants(cells) for name, cells in written.items()}
    clocks |= {(c.name,): c.values() for c in columns if c.kind == NUMBERS}
    known = {n: t for n, t in clocks.items() if t is not None and np.isnan(t).mean() < 0.5}
    if not known:
        return tuple(column.name for column in columns[:1]), None
    names = max(known, key=lambda n: np.count_nonzero(np.diff(known[n])))
    # A row with no time stays after the row before it.
    latest = np.maximum.accumulate(
        np.where(np.isnan(known[names]), 0, np.arange(len(known[names])))
    )
    return names, known[names][latest]


def _instants(cells: Any) -> Array | None:
    """A number that grows with each cell's time, or NaN where it has none."""
    if not pa.types.is_temporal(cells.type):
        cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        if _TIME_OF_DAY.match(str(cells[0])):
            cells = pc.binary_join_element_wise("2000-01-01", cells, " ")
        cells = _iso_times(cells) or cells
    if not pa.types.is_temporal(cells.type):
        return _local_times(cells)
    return np.array(
        cells.view(pa.int64() if cells.type.bit_width == 64 else pa.int32()).cast(
            pa.float64(), safe=False
        )
    )


def _iso_times(cells: Any) -> Any:
    for zone in (None, "UTC"):
        try:
            cells[:1].cast(pa.timestamp("ns", zone))
            return cells.cast(pa.timestamp("ns", zone))
        except pa.ArrowInvalid:
            continue
    return None


def _local_times(cells: Any) -> Array | None:
    """Of day first and month first, take the one that reads more dates, or spans less time."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    coded = cells.dictionary_encode(null_encoding="encode")
    texts, readings = (
        coded.dictionary.to_pandas().str.replace(r"(:\d\d)[,:](\d{3})", r"\1.\2", regex=True),
        [],
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        examples = [str(texts.iloc[n]) for n in (0, -1)]
        forms = {
            guess_datetime_format(text, dayfirst=day) for text in examples for day in (False, True)
        }
        for form in sorted(filter(None, forms)):
            times = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
            readings.append((times - times.min()).dt.total_seconds().to_numpy())
    best = min(readings, key=lambda t: (np.isnan(t).sum(), np.nan_to_num(t).max()), default=None)
    return None if best is None or np.isnan(best).mean() > 0.1 else best[np.asarray(coded.indices)]


def in_time_order(instants: Array | None, logs: Array) -> tuple[Array | None, Array]:
    """The order that puts the rows of each of the `logs` together and oldest first; None if they are.

    Also whether each row, in that order, follows a step back in time: there a log starts again.
    """
    order = None
    if (logs[1:] < logs[:-1]).any():
        order = np.argsort(logs, kind="stable")
        logs, instants = logs[order], None if instants is None else instants[order]
    if instants is None:
        return order, np.zeros(len(logs), bool)
    steps = _steps(instants, logs)
    if not (steps < 0).any():
        return order, steps < 0
    back, forward = np.bincount(logs, steps < 0), np.bincount(logs, steps > 0)
    leaps = np.bincount(logs, steps < -_JITTER * np.median(np.abs(steps[steps != 0])))
    newest_first = back > 9 * forward
    to_sort = ~newest_first & ((back > 0.5 * forward) | (leaps == 0))
    places = np.arange(len(logs))
    key = np.where(to_sort[logs], instants, np.where(newest_first[logs], -places, places))
    timed = np.lexsort((key, logs))
    return timed if order is None else order[timed], _steps(instants[timed], logs) < 0


def _steps(instants: Array, logs: Array) -> Array:
    """The time since the row before in the same log, or 0."""
    return np.r_[0, np.where(logs[1:] == logs[:-1], np.nan_to_num(np.diff(instants)), 0)]

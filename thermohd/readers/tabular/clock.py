"""Putting the rows of a log in the order of their timestamps."""

import logging
import re
import warnings
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thermohd.data.dataset import listing
from thermohd.golden.arrays import Array

from .columns import NUMBERS, Column

log = logging.getLogger(__name__)

_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
_MIDNIGHT = " 00:00:00"
#: A step back by no more than this many usual steps is jitter, and not a new start.
_JITTER = 3


def clock_of(columns: list[Column]) -> tuple[tuple[str, ...], Array | None]:
    """The finest clock among `columns`: the names of those that make it, and each row's instant."""
    written = {column.name: column.written_times() for column in columns if column.times}
    firsts = {name: str(cells[0]) for name, cells in written.items()}
    days = [name for name, text in firsts.items() if ":" not in text or text.endswith(_MIDNIGHT)]
    hours = [name for name, text in firsts.items() if _TIME_OF_DAY.match(text)]
    clocks: dict[tuple[str, ...], Array | None] = {}
    if len(days) == 1 and len(hours) == 1:
        day, hour = (written.pop(name).cast(pa.string()) for name in (*days, *hours))
        day = pc.replace_substring_regex(day, f"{_MIDNIGHT}.*", "")
        clocks[*days, *hours] = _instants(pc.binary_join_element_wise(day, hour, " "))
    clocks |= {(name,): _instants(cells) for name, cells in written.items()}
    clocks |= {(column.name,): column.values() for column in columns if column.kind == NUMBERS}
    known = {n: t for n, t in clocks.items() if t is not None and np.isnan(t).mean() < 0.5}
    if not known:
        if written:
            log.warning(
                "The times in %s cannot be read, so the rows stay in the file's order",
                listing(list(written)),
            )
        return tuple(column.name for column in columns[:1]), None
    names, instants = max(known.items(), key=lambda clock: np.count_nonzero(np.diff(clock[1])))
    if (missing := np.isnan(instants)).any():
        # A row with no time stays after the row before it.
        timed = np.where(missing, missing.argmin(), np.arange(len(instants)))
        instants = instants[np.maximum.accumulate(timed)]
    return names, instants


def _instants(cells: Any) -> Array | None:
    """A number that grows with each cell's time, or NaN where it has none."""
    if not pa.types.is_temporal(cells.type):
        cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        if _TIME_OF_DAY.match(str(cells[0])):
            cells = pc.binary_join_element_wise("2000-01-01", cells, " ")
        if (times := _iso_times(cells)) is None:
            return _local_times(cells)
        cells = times
    counts = cells.view(pa.int64() if cells.type.bit_width == 64 else pa.int32())
    return np.asarray(counts.cast(pa.float64(), safe=False))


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

    coded, readings = cells.dictionary_encode(null_encoding="encode"), []
    # Some loggers put a comma or a colon before the milliseconds.
    texts = pc.replace_substring_regex(
        coded.dictionary, r"(:\d\d)[,:](\d{3})", r"\1.\2"
    ).to_pandas()
    # pandas recognises a time of twelve hours only in the morning.
    ends = (re.sub(r"(?i)\d\d?(:[\d:.]+ ?)[AP]M", r"11\1AM", str(texts.iloc[n])) for n in (0, -1))
    examples = product(ends, (False, True))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        forms = {guess_datetime_format(text, dayfirst=day_first) for text, day_first in examples}
        for form in sorted(filter(None, forms)):
            times = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
            readings.append((times - times.min()).dt.total_seconds().to_numpy())
    best = min(readings, key=lambda t: (np.isnan(t).sum(), np.nan_to_num(t).max()), default=None)
    return None if best is None or np.isnan(best).mean() > 0.1 else best[np.asarray(coded.indices)]


def in_time_order(instants: Array | None, logs: Array) -> tuple[Array | None, Array]:
    """The order that puts the rows of each of the `logs` together, oldest first.

    That is None if they are so already. The second result says whether each row, in that order,
    follows a step back in time, where a log starts again.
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
    steps: Array = np.diff(instants, prepend=instants[0])
    steps[1:][logs[1:] != logs[:-1]] = 0
    return steps

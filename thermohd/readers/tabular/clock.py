"""Putting the rows of a log in the order of their timestamps."""

import logging
import re
import warnings
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array

from .columns import NUMBERS, Column

log = logging.getLogger(__name__)

_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
_MIDNIGHT = " 00:00:00"
#: A step back in time of at most this many median steps is jitter, and not a restart of the log.
_JITTER_STEPS = 3


def find_clock(columns: list[Column]) -> tuple[tuple[str, ...], Array | None]:
    """Choose the clock with the finest resolution among the time `columns`.

    Return the names of its columns (one, or a date and a time of day), and a number for each row
    that grows with its time. The numbers are None if no column can be parsed.
    """
    written = {column.name: column.written_times() for column in columns if column.times}
    first_cells = {name: str(cells[0]) for name, cells in written.items()}
    dates = [n for n, text in first_cells.items() if ":" not in text or text.endswith(_MIDNIGHT)]
    times_of_day = [name for name, text in first_cells.items() if _TIME_OF_DAY.match(text)]
    clocks: dict[tuple[str, ...], Array | None] = {}
    if len(dates) == 1 and len(times_of_day) == 1:
        date, time = (written.pop(name).cast(pa.string()) for name in (*dates, *times_of_day))
        date = pc.replace_substring_regex(date, f"{_MIDNIGHT}.*", "")
        clocks[*dates, *times_of_day] = _instants(pc.binary_join_element_wise(date, time, " "))
    clocks |= {(name,): _instants(cells) for name, cells in written.items()}
    clocks |= {(column.name,): column.values() for column in columns if column.kind == NUMBERS}
    usable = {n: t for n, t in clocks.items() if t is not None and np.isnan(t).mean() < 0.5}
    if not usable:
        if written:
            log.warning(
                "The times in %s cannot be read, so the rows stay in the file's order",
                format_list(list(written)),
            )
        return tuple(column.name for column in columns[:1]), None
    names, instants = max(usable.items(), key=lambda clock: np.count_nonzero(np.diff(clock[1])))
    if (missing := np.isnan(instants)).any():
        # A row with no time takes that of the row before it.
        timed_rows = np.where(missing, missing.argmin(), np.arange(len(instants)))
        instants = instants[np.maximum.accumulate(timed_rows)]
    return names, instants


def _instants(cells: Any) -> Array | None:
    """Return a number that grows with each cell's time, or NaN for a cell that has none.

    The result is None if the cells cannot be parsed as times.
    """
    if not pa.types.is_temporal(cells.type):
        cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        if _TIME_OF_DAY.match(str(cells[0])):
            cells = pc.binary_join_element_wise("2000-01-01", cells, " ")
        if (times := _iso_times(cells)) is None:
            return _regional_times(cells)
        cells = times
    counts = cells.view(pa.int64() if cells.type.bit_width == 64 else pa.int32())
    return np.asarray(counts.cast(pa.float64(), safe=False))


def _iso_times(cells: Any) -> Any:
    """Parse ISO 8601 times, with or without a zone, into an Arrow array, or return None."""
    for zone in (None, "UTC"):
        try:
            # A cast that fails takes long, so the first cell is tried by itself.
            cells[:1].cast(pa.timestamp("ns", zone))
            return cells.cast(pa.timestamp("ns", zone))
        except pa.ArrowInvalid:
            continue
    return None


def _regional_times(cells: Any) -> Array | None:
    """Parse times in a regional format into seconds. Return None if over a tenth of them fail.

    Day first and month first are both tried. The one that parses more dates wins, and then the one
    that spans less time.
    """
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    coded = cells.dictionary_encode(null_encoding="encode")
    # Some loggers put a comma or a colon before the milliseconds.
    distinct = pc.replace_substring_regex(coded.dictionary, r"(:\d\d)[,:](\d{3})", r"\1.\2")
    texts = distinct.to_pandas()
    # pandas guesses the format of a 12-hour time only if the example is in the morning.
    ends = (re.sub(r"(?i)\d\d?(:[\d:.]+ ?)[AP]M", r"11\1AM", str(texts.iloc[n])) for n in (0, -1))
    examples = product(ends, (False, True))
    candidates = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        formats = {guess_datetime_format(text, dayfirst=day_first) for text, day_first in examples}
        for time_format in sorted(filter(None, formats)):
            times = pd.to_datetime(texts, format=time_format, errors="coerce", utc=True)
            candidates.append((times - times.min()).dt.total_seconds().to_numpy())
    best = min(candidates, key=lambda t: (np.isnan(t).sum(), np.nan_to_num(t).max()), default=None)
    return None if best is None or np.isnan(best).mean() > 0.1 else best[np.asarray(coded.indices)]


def in_time_order(instants: Array | None, logs: Array) -> tuple[Array | None, Array]:
    """Find the order that puts the rows of each log together, oldest first.

    `logs` has the number of each row's log. Return the row indices in that order, or None if the
    rows are in order already; and for each row in that order, whether the clock restarts at it.

    A log that runs backwards is reversed, and one that is shuffled or only jitters is sorted. A log
    whose clock restarts now and then keeps its order.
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
    jitter = _JITTER_STEPS * np.median(np.abs(steps[steps != 0]))
    long_steps_back = np.bincount(logs, steps < -jitter)
    newest_first = back > 9 * forward
    to_sort = ~newest_first & ((back > 0.5 * forward) | (long_steps_back == 0))
    positions = np.arange(len(logs))
    key = np.where(to_sort[logs], instants, np.where(newest_first[logs], -positions, positions))
    by_time = np.lexsort((key, logs))
    return by_time if order is None else order[by_time], _steps(instants[by_time], logs) < 0


def _steps(instants: Array, logs: Array) -> Array:
    """Return the time since the previous row, or 0 for the first row of a log."""
    steps: Array = np.diff(instants, prepend=instants[0])
    steps[1:][logs[1:] != logs[:-1]] = 0
    return steps

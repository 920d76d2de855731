"""Cutting the rows of a log into windows, each of which is one sample."""

import logging
import math

import numpy as np

from thermohd.data.dataset import Samples, format_list
from thermohd.data.dependence import lag_correlations, stretches
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label
from thermohd.readers.request import check_size

log = logging.getLogger(__name__)

_DEFAULT_WINDOW = 2048
#: A recording shorter than this share of the median length for its class counts as aborted.
_ABORTED_SHARE = 0.25
#: A table with `_WIDE` columns may hold a whole signal on each line.
#: One with `_VERY_WIDE` columns probably does.
_WIDE = 8
_VERY_WIDE = 32
#: Neighbouring values with a higher correlation than this are taken to be one signal.
_CORRELATED = 0.3


def _stretch_lengths(rows: Samples, segments: Array | None) -> Array:
    """Return the length of each stretch of rows with one run, one label and one segment."""
    marks = [mark for mark in (rows.codes, rows.runs, segments) if mark is not None]
    return np.bincount(stretches(np.zeros(len(rows), bool), *marks))


def default_window(rows: Samples, segments: Array) -> int:
    """Return the default window, or the length of the shortest whole recording if that is less."""
    lengths = _stretch_lengths(rows, segments)
    y = np.zeros(len(lengths), int) if rows.codes is None else rows.codes[lengths.cumsum() - 1]
    usual = np.full(len(lengths), np.quantile(lengths, 0.5, method="higher"))
    for label in np.flatnonzero(np.bincount(y) > 1):
        usual[y == label] = np.quantile(lengths[y == label], 0.5, method="higher")
    shortest = lengths[lengths >= _ABORTED_SHARE * usual].min()
    if np.mean(lengths == (commonest := np.median(lengths))) > 0.75:
        shortest = commonest
    return min(_DEFAULT_WINDOW, int(shortest))


def refuse_signal_on_each_line(rows: Samples, window: int) -> None:
    """Refuse to guess a window for a wide table that may hold a whole signal on each line."""
    x, width = rows.x[:_DEFAULT_WINDOW], rows.x.shape[1]
    if width < _WIDE or len(x) < 3:
        return
    between_lines = np.abs(lag_correlations(x, np.zeros(len(x), int), 1)).mean()
    centred = np.nan_to_num(x - np.nanmean(x, axis=1, keepdims=True), posinf=0, neginf=0)
    energy = max(np.square(centred).sum(), 1e-300)
    within_lines = abs(np.sum(centred[:, 1:] * centred[:, :-1])) / energy
    lines_look_like_signals = width >= _VERY_WIDE or within_lines > _CORRELATED
    if window <= width or (between_lines < _CORRELATED and lines_look_like_signals):
        raise ThermoHDError(
            f"each line has {width:,} values, which may be one whole sample, or one instant of "
            f"{width:,} channels: give --window 1 for the first, or a longer --window"
        )


def window_starts(rows: Samples, window: int, stride: int, segments: Array | None = None) -> Array:
    """Return the first row of each window. No window crosses a change of run, label or segment.

    `segments` has a number for each row that changes wherever the signal is interrupted.
    """
    if rows.x.ndim != 2:
        raise ThermoHDError(f"windows are cut from rows, not from samples of {rows.x.shape[1:]}")
    lengths = _stretch_lengths(rows, segments)
    counts = np.maximum((lengths - window) // stride + 1, 0)
    if not counts.any():
        raise ThermoHDError(
            f"a window needs {window:,} unbroken rows of one run and label, and the most is "
            f"{lengths.max():,}: lower --window"
        )
    check_size(int(counts.sum()) * window * rows.x.shape[1])
    first_rows = lengths.cumsum() - lengths
    earlier_windows = counts.cumsum() - counts
    offsets = np.repeat(first_rows - stride * earlier_windows, counts)
    starts = offsets + stride * np.arange(len(offsets))
    _warn_of_short_stretches(rows, lengths.cumsum() - 1, counts == 0, window)
    return np.asarray(starts)


def _warn_of_short_stretches(rows: Samples, ends: Array, short: Array, window: int) -> None:
    """Warn of the classes and runs that give no window, because all their stretches are short.

    `ends` has the last row of each stretch, and `short` whether it is shorter than `window`.
    """
    lost: dict[str, list[Label]] = {}
    if rows.codes is not None and rows.classes is not None:
        codes = np.setdiff1d(rows.codes[ends], rows.codes[ends[~short]])
        lost["classes"] = rows.classes[codes].tolist()
    if rows.runs is not None:
        runs = np.setdiff1d(rows.runs[ends], rows.runs[ends[~short]])
        lost["runs"] = [rows.run_name(run) for run in runs.tolist()]
    for what, names in lost.items():
        if names:
            log.warning(
                "Left out %s with under %d unbroken rows: %s", what, window, format_list(names)
            )
    if short.any() and not any(lost.values()):
        log.info("Left out %d stretches of under %d rows", short.sum(), window)


def windows_at(rows: Samples, starts: Array, window: int, stride: int) -> Samples:
    """Return the windows that begin at the rows `starts`, with shape (n, `window`, columns).

    If the rows have no runs, each stretch of one label becomes a run.
    """
    x = np.lib.stride_tricks.sliding_window_view(rows.x, window, axis=0).swapaxes(1, 2)[starts]
    windows = rows.with_values(starts, x)
    if rows.runs is None and rows.codes is not None:
        windows.runs = stretches(rows.codes)[starts]
    windows.gap = math.ceil(window / stride)
    return windows


def windowed(rows: Samples, window: int | None, stride: int | None) -> Samples:
    """Cut `rows` into windows, or return them unchanged if `window` is None."""
    if window is None:
        return rows
    stride = stride or window
    return windows_at(rows, window_starts(rows, window, stride), window, stride)

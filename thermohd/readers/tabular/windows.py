"""From the rows of a log to samples of several rows."""

import logging
import math

import numpy as np

from thermohd.data.dataset import Samples, listing
from thermohd.data.dependence import resemblance, stretches
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label
from thermohd.readers.request import check_size

log = logging.getLogger(__name__)

_USUAL_WINDOW = 2048
#: A recording under this share of the usual length for its class was aborted.
_ABORTED = 0.25
#: A table with this many columns may hold a signal on each line; with the second, it probably does.
_WIDE, _VERY_WIDE = 8, 32
_ALIKE = 0.3


def _pieces(rows: Samples, parts: Array | None) -> Array:
    """The lengths of the stretches that have one run, one label and one of the `parts`."""
    marks = [m for m in (np.zeros(len(rows), bool), rows.codes, rows.runs, parts) if m is not None]
    return np.bincount(stretches(*marks))


def usual_window(rows: Samples, parts: Array) -> int:
    """The window for recordings: the usual one, or the length of the shortest whole recording."""
    lengths = _pieces(rows, parts)
    y = np.zeros(len(lengths), int) if rows.codes is None else rows.codes[lengths.cumsum() - 1]
    usual = np.full(len(lengths), np.quantile(lengths, 0.5, method="higher"))
    for label in np.flatnonzero(np.bincount(y) > 1):
        usual[y == label] = np.quantile(lengths[y == label], 0.5, method="higher")
    shortest = lengths[lengths >= _ABORTED * usual].min()
    if np.mean(lengths == (commonest := np.median(lengths))) > 0.75:
        shortest = commonest
    return min(_USUAL_WINDOW, int(shortest))


def refuse_signal_on_each_line(rows: Samples, window: int) -> None:
    """Refuse to choose a window for a wide table whose lines do not continue each other."""
    x, width = rows.x[:_USUAL_WINDOW], rows.x.shape[1]
    if width < _WIDE or len(x) < 3:
        return
    along = np.abs(resemblance(x, np.zeros(len(x), int), 1)).mean()
    centred = np.nan_to_num(x - np.nanmean(x, axis=1, keepdims=True), posinf=0, neginf=0)
    across = abs(np.sum(centred[:, 1:] * centred[:, :-1])) / max(np.square(centred).sum(), 1e-300)
    if window <= width or (along < _ALIKE and (width >= _VERY_WIDE or across > _ALIKE)):
        raise ThermoHDError(
            f"each line has {width:,} values, which may be one whole sample, or one instant of "
            f"{width:,} channels: give --window 1 for the first, or a longer --window"
        )


def window_starts(rows: Samples, window: int, stride: int, parts: Array | None = None) -> Array:
    """The first row of each window. None crosses a change of run, of label or of `parts`."""
    if rows.x.ndim != 2:
        raise ThermoHDError(f"windows are cut from rows, not from samples of {rows.x.shape[1:]}")
    lengths = _pieces(rows, parts)
    counts = np.maximum((lengths - window) // stride + 1, 0)
    if not counts.any():
        raise ThermoHDError(
            f"a window needs {window:,} unbroken rows of one run and label, and the most is "
            f"{lengths.max():,}: lower --window"
        )
    check_size(int(counts.sum()) * window * rows.x.shape[1])
    firsts = np.repeat(lengths.cumsum() - lengths - stride * (counts.cumsum() - counts), counts)
    starts = firsts + stride * np.arange(len(firsts))
    _give_notice_of_short(rows, lengths.cumsum() - 1, counts == 0, window)
    return np.asarray(starts)


def _give_notice_of_short(rows: Samples, ends: Array, short: Array, window: int) -> None:
    """Name the classes and runs whose stretches, which have these `ends`, are all `short`."""
    lost: dict[str, list[Label]] = {}
    if rows.codes is not None and rows.classes is not None:
        codes = np.setdiff1d(rows.codes[ends], rows.codes[ends[~short]])
        lost["classes"] = rows.classes[codes].tolist()
    if rows.runs is not None:
        runs = np.setdiff1d(rows.runs[ends], rows.runs[ends[~short]])
        lost["runs"] = [rows.run_name(run) for run in runs.tolist()]
    for what, names in lost.items():
        if names:
            log.warning("Left out %s with under %d unbroken rows: %s", what, window, listing(names))
    if short.any() and not any(lost.values()):
        log.info("Left out %d stretches of under %d rows", short.sum(), window)


def windows_at(rows: Samples, starts: Array, window: int, stride: int) -> Samples:
    """Windows, (n, `window`, columns). If the rows name no runs, each stretch of a label is one."""
    x = np.lib.stride_tricks.sliding_window_view(rows.x, window, axis=0).swapaxes(1, 2)[starts]
    windows = rows.at(starts, x)
    if rows.runs is None and rows.codes is not None:
        windows.runs = stretches(rows.codes)[starts]
    windows.gap = math.ceil(window / stride)
    return windows


def windowed(rows: Samples, window: int | None, stride: int | None) -> Samples:
    """The windows of `rows`, or if `window` is None, the rows themselves."""
    if window is None:
        return rows
    stride = stride or window
    return windows_at(rows, window_starts(rows, window, stride), window, stride)

"""Telling whether the files in a folder are different sensors of one recording.

Such files, `acc.csv` and `gyro.csv` for example, are neither classes nor separate runs.
"""

import re

import numpy as np

from thermohd.readers.cells import is_number, is_time
from thermohd.readers.entry import Entry
from thermohd.readers.names import is_time_name
from thermohd.readers.tabular.columns import NUMBERS, Column

_SENSOR_NAME = re.compile(r"acc(el.*)?|gyr.*|mag(net.*)?|gravity|[xyz]")
#: Readings whose RMS differs by more than this factor come from different sensors.
_SCALE_RATIO = 4
_EXAMINED_FOLDERS = 3


def is_sensor_name(word: str) -> bool:
    """Return whether a word in lower case names a motion sensor or an axis."""
    return bool(_SENSOR_NAME.fullmatch(word))


def are_different_sensors(entries: list[Entry], folders: list[str], stems: list[str]) -> bool:
    """Return whether the files in each folder are different sensors, by their names or contents.

    `folders` has the folder of each entry, and `stems` its file's name without the numbering.
    """
    if sum(is_sensor_name(stem.casefold()) for stem in set(stems)) > 1:
        return True
    verdicts = []
    for folder in list(dict.fromkeys(folders))[:_EXAMINED_FOLDERS]:
        files = {s: e for e, f, s in zip(entries, folders, stems, strict=True) if f == folder}
        one, *others = (files[stem] for stem in sorted(files))
        verdicts.append(any(_differ_as_sensors(one, other) for other in others))
    return all(verdicts)


def _differ_as_sensors(one: Entry, other: Entry) -> bool:
    """Return whether two tables have other columns, start in one second, or differ in scale."""
    first, second = one.table, other.table
    shared = set(first.names) & set(second.names)
    if 2 * len(shared) <= len(first.names):
        return True
    for name in filter(is_time_name, shared):
        start, other_start = (_to_the_second(t.first_row.get(name, "")) for t in (first, second))
        if start and start == other_start:
            return True
    ratios = np.divide(_column_rms(one, sorted(shared)), _column_rms(other, sorted(shared)))
    ratios = np.abs(np.log(ratios[np.isfinite(ratios)]))
    return bool(len(ratios) and np.median(ratios) > np.log(_SCALE_RATIO))


def _to_the_second(cell: str) -> str:
    """Cut a Unix time, or a date with its time, to whole seconds. Return "" for any other cell."""
    if is_number(cell):
        whole = cell.partition(".")[0]
        return whole[:10] if len(whole) >= 10 else ""
    return cell[:19] if len(cell) >= 10 and is_time(cell) else ""


def _column_rms(entry: Entry, names: list[str]) -> list[float]:
    """Return the RMS of each column but the times, over the first chunk; NaN for no numbers."""
    names = [name for name in names if not is_time_name(name)]
    chunk = next(iter(entry.table.chunks(False)), None)
    if chunk is None or not len(chunk.lines):
        return [np.nan] * len(names)
    by_column = []
    for name in names:
        column = Column(name)
        column.add(chunk.columns[name], chunk.lines, entry.table.decimal, compact=False)
        rms = np.sqrt(np.nanmean(np.square(column.values()))) if column.kind == NUMBERS else 0
        by_column.append(float(rms) or np.nan)
    return by_column

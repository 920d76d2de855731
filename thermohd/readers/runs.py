"""The reader for a folder of runs: a file for each, and usually a table that labels them."""

import logging
import re
from pathlib import Path

import pandas as pd

from ..data import Dataset, listing
from ..golden.errors import ThermoHDError
from ..golden.progress import track
from .cells import spelt
from .folders import files
from .request import ARRAYS, LABEL_NAMES, TABLES, Request, naming
from .sources import Source, source
from .table import Rows

log = logging.getLogger(__name__)

_NEVER_LABELS = (".wav", ".flac", *ARRAYS)


def read_runs(folder: Path, request: Request) -> Dataset:
    """The rows or windows of every run. Their labels are in each file, or in a table of runs."""
    request.allow("a folder of runs", "ignore", "keep", "window", "stride")
    paths, label = files(folder, TABLES), request.known_label
    holders, columns = {}, {}
    for path in (path for path in paths if path.suffix.lower() not in _NEVER_LABELS):
        with naming(path.name):
            columns[path] = source(path, request, [label] if label else ()).names
        for name in columns[path]:
            if name == label or (not (label or request.model) and name.casefold() in LABEL_NAMES):
                holders[path] = name
    # Beside runs that hold their own labels, a table of other columns is a note on them.
    usual = {name for path in holders for name in columns[path]} if len(holders) > 1 else set()
    notes = [p for p in columns if p not in holders and 2 * len(usual & {*columns[p]}) < len(usual)]
    if notes:
        log.warning("Left out the tables that are no runs: %s", listing([p.name for p in notes]))
        paths = [path for path in paths if path not in notes]
    inside = len(holders) == len(paths)
    if not (inside or len(holders) == 1) and (holders or request.label or not request.columns):
        if not label and not holders:
            raise ThermoHDError("name the column of classes, in the table of labels, with --label")
        lacking = listing([path.name for path in paths if path not in holders])
        raise ThermoHDError(
            f"the column {label or LABEL_NAMES[0]!r} has to be in every run or in one table of "
            f"labels, but it is {f'not in {lacking}' if holders else 'in no file'}"
        )
    label, labels = next(iter(holders.values()), label), dict.fromkeys(paths, "")
    if holders and label and not inside:
        (table,) = holders
        del labels[table]
        if request.labelled is not False:
            with naming(table.name):
                labels = _labels(source(table, request, [label]), label, list(labels))

    rows = Rows(request)
    for path, run_label in track(labels.items(), "reading runs"):
        with naming(path.name):
            found = source(path, request, request.columns or ([holders[path]] if inside else ()))
            rows.add(found, label=holders.get(path), run=path.name, run_label=run_label)
    return rows.dataset(label)


def _labels(found: Source, label: str, paths: list[Path]) -> dict[Path, str]:
    """The label of each run that has one.

    A row belongs to a run by a column that holds its file's name, or the last number in that name.
    """
    by_name = {name.casefold(): path for path in paths for name in (path.name, path.stem)}
    numbered = [(int(n[-1]), path) for path in paths if (n := re.findall(r"[0-9]+", path.stem))]
    by_number = dict(numbered) if len(dict(numbered)) == len(numbered) else {}

    def run(cell: str) -> Path | None:
        number = re.fullmatch(r"([0-9]{1,18})(\.0*)?", cell)
        return by_name.get(cell.casefold()) or (by_number.get(int(number[1])) if number else None)

    table = pd.concat(found.chunks(found.names, None))

    def text(name: str) -> list[str]:
        return ["" if pd.isna(cell) else spelt(cell) for cell in table[name]]

    cells, readings = text(label), {}
    for name in (name for name in found.names if name and name != label):
        rows = [(run(key), cell) for key, cell in zip(text(name), cells, strict=True)]
        matched = [(path, cell) for path, cell in rows if path]
        # A column of settings can hold a few of the runs' numbers by chance.
        if len(dict(matched)) == len(matched) and 2 * len(matched) > min(len(paths), len(rows)):
            readings[name] = dict(matched)
    if not readings:
        raise ThermoHDError(
            "it needs a column that names each run once, by its file's name or by the number in "
            f"it; the files are {listing([path.name for path in paths])}"
        )
    best = max(readings.values(), key=len)
    if any(len(other) == len(best) and other != best for other in readings.values()):
        raise ThermoHDError(
            f"any of {listing(list(readings))} could name the runs, and they disagree: keep one"
        )
    if len(best) < len(cells):
        log.warning("%d rows of the table of labels have no file", len(cells) - len(best))
    if unlabelled := [path.name for path in paths if not best.get(path)]:
        if len(unlabelled) == len(paths):
            raise ThermoHDError(f"column {label!r} is empty")
        log.warning("Left out the runs with no label: %s", listing(unlabelled))
    return {path: best[path] for path in paths if best.get(path)}

"""Labels from a side file that lists the data files: a table, or Edge Impulse's `info.labels`."""

import json
import logging
import re
from collections import Counter
from pathlib import PurePosixPath

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import DataFile
from thermohd.readers.entry import Entry, warn_left_out
from thermohd.readers.labels import is_no_label
from thermohd.readers.names import split_part
from thermohd.readers.request import errors_prefixed, library_errors_reported

from .parts import part_column

log = logging.getLogger(__name__)


def label_from_table(entries: list[Entry], tables: list[Entry], label: str) -> list[Entry]:
    """Label the entries from the column `label` of `tables`, and return those that got a label.

    If there are several tables, or a column of parts, the entries get their parts too.
    """
    for table in tables:
        with errors_prefixed(table.name):
            parts = part_column(table.table, label)
            cells = table.table.texts(table.table.names)
            rows = _match_rows_to_files(
                entries, {n: c for n, c in cells.items() if n != label}, len(tables)
            )
        if len(rows) < len(cells[label]):
            log.warning("%d rows of %s have no file", len(cells[label]) - len(rows), table.name)
        part_of_table = (
            split_part(str(table.file.name.with_suffix("")))[0] if len(tables) > 1 else None
        )
        for entry, row in rows.items():
            entry.label = "" if is_no_label(cells[label][row]) else cells[label][row]
            entry.part = parts[1][row] if parts else part_of_table
    if not any(entry.label for entry in entries):
        raise ThermoHDError(f"{tables[0].name}: column {label!r} is empty")
    warn_left_out((entry.file for entry in entries if not entry.label), "the files with no label")
    return [entry for entry in entries if entry.label]


def _match_rows_to_files(
    entries: list[Entry], columns: dict[str, list[str]], tables: int
) -> dict[Entry, int]:
    """Return the row of each entry, by the column that holds its file's name or last number.

    `tables` is the number of tables among which the entries are shared.
    """

    def keys(entry: Entry) -> set[str | int]:
        name, numbers = entry.file.name, re.findall(r"[0-9]{1,18}", entry.file.stem)
        spellings = str(name), str(name.with_suffix("")), name.name, entry.file.stem
        return {*(spelling.casefold() for spelling in spellings), *map(int, numbers[-1:])}

    uses = Counter(key for entry in entries for key in keys(entry))
    by_key = {key: entry for entry in entries for key in keys(entry) if uses[key] == 1}

    def file_in(cell: str) -> Entry | None:
        number = re.fullmatch(r"([0-9]{1,18})(\.0*)?", cell)
        path = PurePosixPath(cell.casefold().replace("\\", "/"))
        entry = by_key.get(str(path)) or by_key.get(path.name)
        return entry or (by_key.get(int(number[1])) if number else None)

    candidates = {}
    for name, cells in columns.items():
        matched = [(entry, row) for row, cell in enumerate(cells) if (entry := file_in(cell))]
        # A column of settings can hold a few of the runs' numbers by chance.
        enough = 2 * len(matched) > min(len(entries) / tables, len(cells))
        if enough and len(dict(matched)) == len(matched):
            candidates[name] = dict(matched)
    if not candidates:
        raise ThermoHDError(
            "it needs a column that names each run once, by its file's name or by the number in "
            f"it; the files are {format_list([entry.name for entry in entries])}"
        )
    best = max(candidates.values(), key=len)
    if any(len(other) == len(best) and other != best for other in candidates.values()):
        raise ThermoHDError(
            f"any of {format_list(list(candidates))} could name the runs, and they disagree: "
            "keep one"
        )
    return best


def is_edge_impulse_list(file: DataFile) -> bool:
    """Return whether the file is the list of labels in an Edge Impulse export."""
    return file.name.name == "info.labels"


def label_from_edge_impulse(entries: list[Entry], lists: list[DataFile]) -> list[Entry]:
    """Give the entries their classes and parts from `info.labels`. Return those with a class."""
    by_name = {entry.file.name: entry for entry in entries}
    for file in lists:
        with errors_prefixed(file.name), library_errors_reported("JSON"):
            for item in json.loads(file.path.read_bytes())["files"]:
                if (entry := by_name.get(file.name.parent / item["path"])) is None:
                    continue
                if item["label"]["type"] not in ("label", "unlabeled"):
                    raise ThermoHDError(f"{item['path']} has several labels: split it into samples")
                entry.label = item["label"].get("label", "")
                entry.part = split_part(item["category"])[0]
    warn_left_out((entry.file for entry in entries if not entry.label), "the files with no label")
    if not (labelled := [entry for entry in entries if entry.label]):
        raise ThermoHDError(f"{lists[0].name} gives none of the files a label")
    return labelled

"""Labels that are kept in another file: one for each row of the data, or for each of its files."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from thermohd.data.dataset import Samples, listing
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import is_number, is_time
from thermohd.readers.data_file import IMAGE_FORMATS, DataFile
from thermohd.readers.entry import Entry, pass_over
from thermohd.readers.formats.containers import members
from thermohd.readers.formats.tables import open_table
from thermohd.readers.labels import as_labels, is_no_label
from thermohd.readers.names import LABELS, RUNS, SAMPLES, is_id_name, split_part, split_role
from thermohd.readers.request import Request, decoding, is_unnamed, naming
from thermohd.readers.source import Chunk, Source

from .parts import part_column

log = logging.getLogger(__name__)

#: A file's parallel files, by their role.
Parallel = dict[str, DataFile]


def parallel_files(files: list[DataFile]) -> dict[DataFile, Parallel]:
    """The files that have one of labels beside them, as `X_train.txt` has `y_train.txt`."""
    groups: dict[object, dict[str, list[DataFile]]] = {}
    axes = {file.name.parent for file in files if file.stem.lower() == "z"}
    for file in (f for f in files if f.suffix not in IMAGE_FORMATS and f.name.parent not in axes):
        role, key = split_role(file.stem)
        groups.setdefault((file.name.parent, key), {}).setdefault(role or SAMPLES, []).append(file)
    pairs = {}
    for roles in groups.values():
        if SAMPLES in roles and len(roles.get(LABELS, ())) == 1:
            # Notes on the data may have its name too.
            data = max(roles[SAMPLES], key=lambda file: file.size)
            pairs[data] = {role: roles[role][0] for role in (LABELS, RUNS) if role in roles}
    return pairs


def with_parallel_columns(found: Source, parallel: Parallel, request: Request) -> Source:
    """The table with a column for each of its `parallel` files."""
    rows = sum(len(chunk.lines) for chunk in found.chunks(True))
    names = {LABELS: "label", RUNS: "run"} | ({LABELS: request.label} if request.label else {})
    added = {
        names[role]: pa.array(_one_for_each(file, rows, request, found), pa.string())
        for role, file in parallel.items()
    }

    def chunks(_: bool) -> Iterator[Chunk]:
        row = 0
        for chunk in found.chunks(True):
            part = slice(row, row := row + len(chunk.lines))
            yield Chunk(chunk.lines, chunk.columns | {n: cells[part] for n, cells in added.items()})

    return replace(
        found,
        names=[*(name for name in found.names if name not in added), *added],
        chunks=chunks,
        label=names[LABELS],
        group=names[RUNS] if RUNS in parallel else None,
    )


def with_parallel_arrays(samples: Samples, parallel: Parallel, request: Request) -> Samples:
    """The samples with the labels and runs in their `parallel` files."""
    found = {}
    for role, file in parallel.items():
        if file.format in ("npy", "IDX"):
            with naming(file.name), members(file) as arrays:
                found[role] = np.array(arrays["X"])
        else:
            found[role] = as_labels(_one_for_each(file, len(samples), request, None))
    return Samples(samples.x, found[LABELS], found.get(RUNS))


def _one_for_each(file: DataFile, rows: int, request: Request, data: Source | None) -> list[str]:
    """The cells of a file that has one for each of the data's `rows`."""
    with naming(file.name):
        cells = _bare_lines(file, request) or _only_column(file, request, data)
        # pandas calls a column with no name 0.
        named = cells[:1] == ["0"] or (
            cells and not is_number(cells[0]) and cells[0] not in cells[1:]
        )
        if len(cells) == rows + 1 and named:
            return cells[1:]
        if len(cells) != rows:
            raise ThermoHDError(f"it has {len(cells):,} rows, but the data has {rows:,}")
    return cells


def _bare_lines(file: DataFile, request: Request) -> list[str] | None:
    """The lines of a text that has nothing but one word, phrase or number on each."""
    if file.format != "text":
        return None
    with file.text(request.encoding) as opened:
        text = opened.read().strip()
    split = re.search(r'(?m)[,;\t|"]|^ *[-\d.]+ +\S', text)
    return None if split else [line.strip() for line in text.split("\n")]


def _only_column(file: DataFile, request: Request, data: Source | None) -> list[str]:
    table = open_table(file, request)
    cells = table.texts(table.names)
    # A column that both files have, such as an ID, shows whether their rows are in step.
    keys = [n for n in table.names if data and n in data.names and not is_unnamed(n)]
    if data and keys and data.texts(keys) != {name: cells[name] for name in keys}:
        raise ThermoHDError(f"its column {listing(keys)} differs from the data's: sort both alike")
    names = [
        n for n in table.names if n not in keys and not is_time(cells[n][0]) and not is_id_name(n)
    ]
    if len(names) > 1:
        names = [*filter(None, [request.label_among(names)])] or names
    if len(names) != 1:
        raise ThermoHDError(
            f"name its column of classes with --label; it has {listing(table.names)}"
        )
    return cells[names[0]]


def label_from_table(entries: list[Entry], tables: list[Entry], label: str) -> list[Entry]:
    """The entries that the column `label` of `tables` gives a class, with that class.

    Where there are several tables, or a column of parts, those give the entries their parts too.
    """
    for table in tables:
        with naming(table.name):
            parts = part_column(table.table, label)
            cells = table.table.texts(table.table.names)
            rows = _rows_of(entries, {n: c for n, c in cells.items() if n != label}, len(tables))
        if len(rows) < len(cells[label]):
            log.warning("%d rows of %s have no file", len(cells[label]) - len(rows), table.name)
        own = split_part(str(table.file.name.with_suffix("")))[0] if len(tables) > 1 else None
        for entry, row in rows.items():
            entry.label = "" if is_no_label(cells[label][row]) else cells[label][row]
            entry.part = parts[1][row] if parts else own
    if not any(entry.label for entry in entries):
        raise ThermoHDError(f"{tables[0].name}: column {label!r} is empty")
    pass_over((entry.file for entry in entries if not entry.label), "the files with no label")
    return [entry for entry in entries if entry.label]


def _rows_of(entries: list[Entry], columns: dict[str, list[str]], tables: int) -> dict[Entry, int]:
    """Each file's row, by a column that holds its name, or the last number in that name."""

    def keys(entry: Entry) -> set[str | int]:
        name, numbers = entry.file.name, re.findall(r"[0-9]{1,18}", entry.file.stem)
        spellings = str(name), str(name.with_suffix("")), name.name, entry.file.stem
        return {*(spelling.casefold() for spelling in spellings), *map(int, numbers[-1:])}

    uses = Counter(key for entry in entries for key in keys(entry))
    by_key = {key: entry for entry in entries for key in keys(entry) if uses[key] == 1}

    def file_in(cell: str) -> Entry | None:
        number = re.fullmatch(r"([0-9]{1,18})(\.0*)?", cell)
        path = PurePosixPath(cell.casefold().replace("\\", "/"))
        found = by_key.get(str(path)) or by_key.get(path.name)
        return found or (by_key.get(int(number[1])) if number else None)

    readings = {}
    for name, cells in columns.items():
        matched = [(entry, row) for row, cell in enumerate(cells) if (entry := file_in(cell))]
        # A column of settings can hold a few of the runs' numbers by chance.
        enough = 2 * len(matched) > min(len(entries) / tables, len(cells))
        if enough and len(dict(matched)) == len(matched):
            readings[name] = dict(matched)
    if not readings:
        raise ThermoHDError(
            "it needs a column that names each run once, by its file's name or by the number in "
            f"it; the files are {listing([entry.name for entry in entries])}"
        )
    best = max(readings.values(), key=len)
    if any(len(other) == len(best) and other != best for other in readings.values()):
        raise ThermoHDError(
            f"any of {listing(list(readings))} could name the runs, and they disagree: keep one"
        )
    return best


def is_edge_impulse_list(file: DataFile) -> bool:
    return file.name.name == "info.labels"


def label_from_edge_impulse(entries: list[Entry], lists: list[DataFile]) -> list[Entry]:
    """The entries that an export's `info.labels` files label, with their class and part."""
    by_name = {entry.file.name: entry for entry in entries}
    for file in lists:
        with naming(file.name), decoding("JSON"):
            for item in json.loads(file.path.read_bytes())["files"]:
                if (entry := by_name.get(file.name.parent / item["path"])) is None:
                    continue
                if item["label"]["type"] not in ("label", "unlabeled"):
                    raise ThermoHDError(f"{item['path']} has several labels: split it into samples")
                entry.label = item["label"].get("label", "")
                entry.part = split_part(item["category"])[0]
    pass_over((entry.file for entry in entries if not entry.label), "the files with no label")
    if not (labelled := [entry for entry in entries if entry.label]):
        raise ThermoHDError(f"{lists[0].name} gives none of the files a label")
    return labelled

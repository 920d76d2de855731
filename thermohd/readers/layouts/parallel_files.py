"""Labels and runs in parallel files, with a line for each sample: `y_train` beside `X_train`."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from thermohd.data.dataset import Samples, format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import is_number, is_time
from thermohd.readers.data_file import IMAGE_FORMATS, DataFile
from thermohd.readers.formats.containers import open_arrays
from thermohd.readers.formats.tables import open_table
from thermohd.readers.labels import as_labels
from thermohd.readers.names import LABELS, RUNS, SAMPLES, is_id_name, split_role
from thermohd.readers.request import Request, errors_prefixed, is_unnamed
from thermohd.readers.source import Chunk, Source

#: The parallel files of one data file, by their role: `LABELS`, and perhaps `RUNS`.
Parallel = dict[str, DataFile]


def find_parallel_files(files: list[DataFile]) -> dict[DataFile, Parallel]:
    """Return each data file that has a file of labels beside it, with its parallel files."""
    groups: dict[object, dict[str, list[DataFile]]] = {}
    # Beside a file called `z`, the files `x` and `y` are the axes of a sensor.
    axes = {file.name.parent for file in files if file.stem.lower() == "z"}
    for file in (f for f in files if f.suffix not in IMAGE_FORMATS and f.name.parent not in axes):
        role, key = split_role(file.stem)
        groups.setdefault((file.name.parent, key), {}).setdefault(role or SAMPLES, []).append(file)
    pairs = {}
    for roles in groups.values():
        if SAMPLES in roles and len(roles.get(LABELS, ())) == 1:
            # A file of notes may have the same name as the data, so the largest file is taken.
            data = max(roles[SAMPLES], key=lambda file: file.size)
            pairs[data] = {role: roles[role][0] for role in (LABELS, RUNS) if role in roles}
    return pairs


def with_parallel_columns(table: Source, parallel: Parallel, request: Request) -> Source:
    """Return `table` with a column added for each of its `parallel` files."""
    rows = sum(len(chunk.lines) for chunk in table.chunks(True))
    names = {LABELS: "label", RUNS: "run"} | ({LABELS: request.label} if request.label else {})
    added = {
        names[role]: pa.array(_read_parallel_cells(file, rows, request, table), pa.string())
        for role, file in parallel.items()
    }

    def chunks(_: bool) -> Iterator[Chunk]:
        row = 0
        for chunk in table.chunks(True):
            part = slice(row, row := row + len(chunk.lines))
            yield Chunk(chunk.lines, chunk.columns | {n: cells[part] for n, cells in added.items()})

    return replace(
        table,
        names=[*(name for name in table.names if name not in added), *added],
        chunks=chunks,
        label=names[LABELS],
        group=names[RUNS] if RUNS in parallel else None,
    )


def with_parallel_arrays(samples: Samples, parallel: Parallel, request: Request) -> Samples:
    """Return the samples with the labels and runs from their `parallel` files."""
    by_role = {}
    for role, file in parallel.items():
        if file.format in ("npy", "IDX"):
            with errors_prefixed(file.name), open_arrays(file) as arrays:
                by_role[role] = np.array(arrays["X"])
        else:
            by_role[role] = as_labels(_read_parallel_cells(file, len(samples), request, None))
    return Samples(samples.x, by_role[LABELS], by_role.get(RUNS))


def _read_parallel_cells(
    file: DataFile, rows: int, request: Request, data: Source | None
) -> list[str]:
    """Return the cells of a parallel file, without its header. It must match the data's `rows`."""
    with errors_prefixed(file.name):
        cells = _single_column_lines(file, request) or _only_column(file, request, data)
        # pandas calls a column with no name 0.
        has_header = cells[:1] == ["0"] or (
            cells and not is_number(cells[0]) and cells[0] not in cells[1:]
        )
        if len(cells) == rows + 1 and has_header:
            return cells[1:]
        if len(cells) != rows:
            raise ThermoHDError(f"it has {len(cells):,} rows, but the data has {rows:,}")
    return cells


def _single_column_lines(file: DataFile, request: Request) -> list[str] | None:
    """Return the lines of a text file that has a single column, or None for any other file."""
    if file.format != "text":
        return None
    with file.text(request.encoding) as opened:
        text = opened.read().strip()
    split = re.search(r'(?m)[,;\t|"]|^ *[-\d.]+ +\S', text)
    return None if split else [line.strip() for line in text.split("\n")]


def _only_column(file: DataFile, request: Request, data: Source | None) -> list[str]:
    """Return the one column of a parallel table that is not an ID, a time or a shared key."""
    table = open_table(file, request)
    cells = table.texts(table.names)
    if not any(cells.values()):
        raise ThermoHDError("it has column names but no rows")
    # A column that both files have, such as an ID, shows whether their rows are in step.
    keys = [n for n in table.names if data and n in data.names and not is_unnamed(n)]
    if data and keys and data.texts(keys) != {name: cells[name] for name in keys}:
        raise ThermoHDError(
            f"its column {format_list(keys)} differs from the data's: sort both alike"
        )
    names = [
        n for n in table.names if n not in keys and not is_time(cells[n][0]) and not is_id_name(n)
    ]
    if len(names) > 1:
        names = [*filter(None, [request.find_label_column(names)])] or names
    if len(names) != 1:
        raise ThermoHDError(
            f"name its column of classes with --label; it has {format_list(table.names)}"
        )
    return cells[names[0]]

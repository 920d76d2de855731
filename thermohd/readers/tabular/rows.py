"""Collecting the rows of one or more tables into a `Dataset`."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa

from thermohd.data.dataset import Dataset, Samples, format_list
from thermohd.data.dependence import stretches
from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import Schema
from thermohd.readers.cells import AMBIGUOUS_MARK
from thermohd.readers.labels import as_labels, is_no_label
from thermohd.readers.request import Request, check_size
from thermohd.readers.source import Chunk, Source, distinct_texts

from .clock import find_clock, in_time_order
from .columns import NUMBERS, WORDS
from .features import category_names, feature_matrix
from .roles import TIMESTAMP, Roles, decide_roles
from .selection import Selection
from .windows import default_window, refuse_signal_on_each_line, window_starts, windows_at

log = logging.getLogger(__name__)

#: Beyond this many cells, values are stored as float32 if that is precise enough.
_EXACT_CELLS = 1 << 24
#: A log with more rows than this is assumed to be in time order, unless windows are cut from it.
_MAX_SORTED_ROWS = 1 << 20
#: If the clock restarts at least this many times, each restart begins a run.
_MIN_RESTARTS = 3


class RowCollector:
    """Collects the rows of tables that have the same columns as `first`.

    `label` is the column of classes, or None. Call `add` for each table, including `first`, and
    then `dataset` once.
    """

    def __init__(self, first: Source, label: str | None, request: Request) -> None:
        request.refuse_other_options(
            "a table", "ignore", "keep", "group", "time", "window", "stride"
        )
        self._request = request
        self._selection = Selection(first, label, request)
        self._is_signal = first.signal
        self._reached_thousands = set(request.schema.thousands)
        self._rate = request.schema.sample_rate or first.sample_rate
        windowed_by_default = not request.precedent and (request.recordings or self._rate)
        self._windowed = (
            bool(request.window_rows or windowed_by_default) and not request.rows_as_given
        )
        #: The index of each distinct label, in order of appearance.
        self._labels: dict[str, int] = {}
        #: For each chunk, the label index of each row.
        self._y: list[Array] = []
        #: For each chunk, whether lines are missing just before each row.
        self._breaks: list[Array] = []
        #: For each table, the name of its run and its number of rows.
        self._tables: list[tuple[str, int]] = []
        #: The number of cells stored so far, and of rows dropped for having no label.
        self._cells = 0
        self._unlabelled = 0

    def add(self, table: Source, label: str | None, *, run: str = "", run_label: str = "") -> None:
        """Add a table that belongs to `run`.

        Its classes are in the column `label`. If that is None, all its rows have `run_label`.
        """
        request = self._request
        if table.sample_rate and table.sample_rate != (self._rate or table.sample_rate):
            raise ThermoHDError(f"it has {table.sample_rate} samples a second, not {self._rate}")
        self._selection.match(table, label)
        label = label if request.labelled is not False else None
        # A result for each row keeps predictions in step with the file.
        every_row = request.labelled is False and not self._windowed
        rows = kept = last_line = spacing = 0
        for chunk in (chunk for chunk in table.chunks(every_row) if len(chunk.lines)):
            # In a file with a blank line after every row, those lines are not gaps.
            if not spacing:
                spacing = 2 if len(chunk.lines) > 2 and np.diff(chunk.lines).min() > 1 else 1
            y = self._label_codes(chunk, label, run_label)
            labelled = (y >= 0) | (label is None)
            rows += len(y)
            chunk = chunk.where(labelled)
            if len(chunk.lines):
                self._y.append(y[labelled])
                self._breaks.append(np.diff(chunk.lines, prepend=last_line) > spacing)
                self._add_cells(chunk, request.decimal or table.decimal)
                kept += len(chunk.lines)
                last_line = chunk.lines[-1]
        if not rows:
            raise ThermoHDError("it has column names but no rows")
        self._unlabelled += rows - kept
        self._tables.append((run, kept))

    def _label_codes(self, chunk: Chunk, column: str | None, default: str) -> Array:
        """Return each row's label index, or -1. Without a `column`, every label is `default`."""
        labels = self._labels
        if column is None:
            code = labels.setdefault(default, len(labels)) if default else -1
            return np.full(len(chunk.lines), code, np.int32)
        texts, indices = distinct_texts(chunk.columns[column])
        codes = [-1 if is_no_label(t) else labels.setdefault(t, len(labels)) for t in texts]
        return np.array(codes, np.int32)[indices]

    def _add_cells(self, chunk: Chunk, decimal: str | None) -> None:
        """Pass a chunk's cells to the selected columns, within the limit on size."""
        columns, group = self._selection.columns, self._selection.group
        for name, column in columns.items():
            if column.kind in (None, NUMBERS, WORDS):
                self._cells += len(chunk.lines)
            check_size(self._cells)
            compact = self._cells > _EXACT_CELLS
            # In a column that reached 1,000 in training, the point in 1.234 may mark thousands.
            mark = decimal or (AMBIGUOUS_MARK if name in self._reached_thousands else None)
            column.add(chunk.columns[name], chunk.lines, mark, compact=compact)
            if not self._windowed and sum(map(len, column.times)) > _MAX_SORTED_ROWS:
                column.forget_times()
        if self._request.group and group and (blank := np.isnan(columns[group].chunks[-1])).any():
            raise ThermoHDError(f"line {chunk.lines[blank.argmax()]} has no run in {group!r}")

    def dataset(self) -> Dataset:
        """Return the rows as samples, or windows of them, with each log in time order."""
        request, columns = self._request, self._selection.columns
        if self._unlabelled:
            log.warning("Left out %d rows that have no label", self._unlabelled)
        if not self._y:
            raise ThermoHDError(f"column {self._selection.label!r} is empty")
        classes, y = self._classes()
        sizes = [rows for _, rows in self._tables]
        files = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        if request.columns:
            schema = replace(request.schema, time_columns=self._selection.known_clocks())
        else:
            schema = self._decide_schema(y, files)
        # Predictions for single rows stay in the file's order.
        ordered = not request.rows_as_given and (self._windowed or request.labelled is not False)
        timed = ordered and not request.is_off("time")
        time_columns, instants = find_clock(
            [columns[name] for name in schema.time_columns if timed]
        )
        schema = replace(schema, time_columns=time_columns)
        runs, run_names = self._runs(files)
        features = [columns[name] for name in schema.columns or ()]
        columns.clear()
        samples = Samples(
            feature_matrix(features, schema, compact=self._cells > _EXACT_CELLS), runs=runs
        )
        pa.default_memory_pool().release_unused()
        samples.classes, samples.codes, samples.run_names = classes, y, run_names
        if self._windowed or instants is not None:
            samples = self._sort_and_window(samples, instants, files)
        return Dataset(samples, schema=schema)

    def _classes(self) -> tuple[Array | None, Array | None]:
        """Return the sorted classes and each row's index among them, if there are labels."""
        chunks, self._y = self._y, []
        if not self._labels:
            return None, None
        classes, indices = factorized(as_labels(list(self._labels)))
        return classes, indices[np.concatenate(chunks)]

    def _decide_schema(self, y: Array | None, files: Array) -> Schema:
        """Decide the role of each column and return the schema, for data that has none yet."""
        request, selection = self._request, self._selection
        columns = [
            c for c in selection.columns.values() if c.name not in (selection.group, selection.time)
        ]
        roles = Roles()
        if not self._is_signal:
            find_runs = selection.group is None and not request.is_off("group")
            roles = decide_roles(columns, y, files, kept=selection.kept, find_runs=find_runs)
        selection.group = selection.group or roles.run_column
        left_out = selection.left_out | roles.left_out
        left_out |= {selection.time: TIMESTAMP} if selection.time else {}
        if not (features := [column for column in columns if column.name not in left_out]):
            reasons = [f"{name}: {reason}" for name, reason in left_out.items()]
            raise ThermoHDError(f"no column is left to serve as a feature ({format_list(reasons)})")
        if roles.leaking and not request.precedent:
            log.warning(
                "One column alone gives the label away: %s. If that is not a reading which the "
                "board will have, leave it out with --ignore",
                format_list(roles.leaking),
            )
        return Schema(
            columns=tuple(column.name for column in features),
            left_out=left_out,
            label_column=selection.label,
            run_column=selection.group,
            time_columns=(selection.time,) if selection.time else roles.time_columns,
            categories={c.name: category_names(c) for c in features if c.kind == WORDS},
            units={column.name: column.unit for column in features if column.unit},
            thousands=tuple(column.name for column in features if column.reaches_thousands),
            stride=request.stride,
            sample_rate=self._rate,
        )

    def _runs(self, files: Array) -> tuple[Array | None, list[str] | None]:
        """Return each row's run index, from the run column or its file, and the runs' names."""
        if group := self._selection.group:
            column = self._selection.columns[group]
            values, words = column.values(), list(column.words)
            distinct, runs = factorized(np.where(np.isnan(values), np.inf, values))
            named = distinct[np.isfinite(distinct)].tolist()
            return runs, [*(words[int(v)] if words else f"{v:.0f}" for v in named), "no name"]
        numbers = {run: n for n, run in enumerate(dict.fromkeys(run for run, _ in self._tables))}
        if len(numbers) < 2:
            return None, None
        return np.array([numbers[run] for run, _ in self._tables], np.int32)[files], list(numbers)

    def _sort_and_window(self, rows: Samples, instants: Array | None, files: Array) -> Samples:
        """Sort the rows of each log by time, and cut them into windows if windows are wanted.

        A log is the rows of one run within one file. No window crosses the end of a log, a gap in
        its lines or a restart of its clock.
        """
        request, logs = self._request, files
        if self._selection.group and rows.runs is not None:
            logs = factorized(files * np.int64(len(rows)) + rows.runs)[1]
        order, restarts = in_time_order(instants, logs)
        gaps = np.concatenate(self._breaks).cumsum()
        restarts_so_far = restarts.cumsum(dtype=np.int32)
        if order is not None:
            # Among shuffled or interleaved rows, a gap in the file is not a gap in a log.
            neighbours_stay = np.mean(np.abs(np.diff(order)) == 1) > 0.9
            gaps = gaps[order] if neighbours_stay else np.zeros_like(gaps)
            rows, logs = rows[order], logs[order]
        if rows.runs is None and restarts_so_far[-1] >= _MIN_RESTARTS:
            rows.runs = restarts_so_far
        if not self._windowed:
            return rows
        segments = stretches(logs, gaps, restarts_so_far)
        if (window := request.window_rows) is None:
            window = default_window(rows, segments)
            if instants is None and not self._is_signal:
                refuse_signal_on_each_line(rows, window)
        stride = request.stride or request.schema.stride or window
        starts = window_starts(rows, window, stride, segments)
        if order is not None and request.labelled is False:
            starts = starts[np.argsort(order[starts])]  # Predictions follow the file.
        return windows_at(rows, starts, window, stride)

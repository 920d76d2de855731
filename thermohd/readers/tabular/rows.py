"""From the rows of one or more tables to samples."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa

from thermohd.data.dataset import Dataset, Samples, listing
from thermohd.data.dependence import stretches
from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import Schema
from thermohd.readers.cells import IN_DOUBT
from thermohd.readers.labels import as_labels, is_no_label
from thermohd.readers.request import Request, check_size
from thermohd.readers.source import Chunk, Source, distinct_texts

from .clock import clock_of, in_time_order
from .columns import NUMBERS, WORDS
from .features import categories_of, features_of
from .roles import TIMESTAMP, Roles, decide_roles
from .selection import Selection
from .windows import refuse_signal_on_each_line, usual_window, window_starts, windows_at

log = logging.getLogger(__name__)

#: Beyond this many cells, values are kept in single precision if that loses nothing that matters.
_EXACT_CELLS = 1 << 24
#: A longer log is taken to be in order, unless windows are cut from it.
_MOST_TIMED_ROWS = 1 << 20
#: A clock that starts again this often marks the runs.
_LEAST_RESTARTS = 3


class Rows:
    """Collects the rows of tables like `first`, whose classes are in the column `label` if any."""

    def __init__(self, first: Source, label: str | None, request: Request) -> None:
        request.allow("a table", "ignore", "keep", "group", "time", "window", "stride")
        self._request, self._selection = request, Selection(first, label, request)
        self._is_signal, self._thousands = first.signal, set(request.schema.thousands)
        self._rate = request.schema.sample_rate or first.sample_rate
        by_default = not request.precedent and (request.recordings or self._rate)
        self._windowed = bool(request.window_rows or by_default) and not request.bare
        #: For each chunk, its rows' labels, and whether lines are missing before each row.
        self._y: list[Array] = []
        self._breaks: list[Array] = []
        self._labels: dict[str, int] = {}
        #: For each table, its run and the number of its rows.
        self._tables: list[tuple[str, int]] = []
        self._cells = self._unlabelled = 0

    def add(self, found: Source, label: str | None, *, run: str = "", run_label: str = "") -> None:
        """Add a table of one `run`. Its classes are in column `label`, or are all `run_label`."""
        request = self._request
        if found.sample_rate and found.sample_rate != (self._rate or found.sample_rate):
            raise ThermoHDError(f"it has {found.sample_rate} samples a second, not {self._rate}")
        self._selection.match(found, label)
        label = label if request.labelled is not False else None
        # A result for each row keeps predictions in step with the file.
        every_row = request.labelled is False and not self._windowed
        rows = kept = last_line = spacing = 0
        for chunk in (chunk for chunk in found.chunks(every_row) if len(chunk.lines)):
            # In a file with a blank line after every row, those lines are no gaps.
            spacing = spacing or 1 + (len(chunk.lines) > 2 and np.diff(chunk.lines).min() > 1)
            y = self._label_codes(chunk, label, run_label)
            labelled = (y >= 0) | (label is None)
            rows, chunk = rows + len(y), chunk.where(labelled)
            if len(chunk.lines):
                self._y.append(y[labelled])
                self._breaks.append(np.diff(chunk.lines, prepend=last_line) > spacing)
                self._add_cells(chunk, request.decimal or found.decimal)
                kept, last_line = kept + len(chunk.lines), chunk.lines[-1]
        if not rows:
            raise ThermoHDError("it has column names but no rows")
        self._unlabelled += rows - kept
        self._tables.append((run, kept))

    def _label_codes(self, chunk: Chunk, column: str | None, otherwise: str) -> Array:
        """Each row's label as a number, in order of appearance; -1 where it has none."""
        labels = self._labels
        if column is None:
            code = labels.setdefault(otherwise, len(labels)) if otherwise else -1
            return np.full(len(chunk.lines), code, np.int32)
        texts, places = distinct_texts(chunk.columns[column])
        codes = [-1 if is_no_label(t) else labels.setdefault(t, len(labels)) for t in texts]
        return np.array(codes, np.int32)[places]

    def _add_cells(self, chunk: Chunk, decimal: str | None) -> None:
        columns, group = self._selection.columns, self._selection.group
        for name, column in columns.items():
            self._cells += len(chunk.lines) * (column.kind in (None, NUMBERS, WORDS))
            check_size(self._cells)
            compact = self._cells > _EXACT_CELLS
            mark = decimal or (IN_DOUBT if name in self._thousands else None)
            column.add(chunk.columns[name], chunk.lines, mark, compact=compact)
            if not self._windowed and sum(map(len, column.times)) > _MOST_TIMED_ROWS:
                column.forget_times()
        if self._request.group and group and (blank := np.isnan(columns[group].chunks[-1])).any():
            raise ThermoHDError(f"line {chunk.lines[blank.argmax()]} has no run in {group!r}")

    def dataset(self) -> Dataset:
        """The samples: the rows, or windows of them, with each log in the order of time."""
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
            schema = self._decided(y, files)
        # Predictions for single rows stay in the file's order.
        ordered = not request.bare and (self._windowed or request.labelled is not False)
        timed = ordered and not request.is_off("time")
        used, instants = clock_of([columns[name] for name in schema.time_columns if timed])
        schema = replace(schema, time_columns=used)
        runs, run_names = self._runs(files)
        features = [columns[name] for name in schema.columns or ()]
        columns.clear()
        samples = Samples(
            features_of(features, schema, compact=self._cells > _EXACT_CELLS), runs=runs
        )
        pa.default_memory_pool().release_unused()
        samples.classes, samples.codes, samples.run_names = classes, y, run_names
        if self._windowed or instants is not None:
            samples = self._arranged(samples, instants, files)
        return Dataset(samples, schema=schema)

    def _classes(self) -> tuple[Array | None, Array | None]:
        """The classes in order, and each row's place among them, if the rows have labels."""
        chunks, self._y = self._y, []
        if not self._labels:
            return None, None
        classes, places = factorized(as_labels(list(self._labels)))
        return classes, places[np.concatenate(chunks)]

    def _decided(self, y: Array | None, files: Array) -> Schema:
        """The schema of a table that nothing has been learnt from before."""
        request, chosen = self._request, self._selection
        columns = [c for c in chosen.columns.values() if c.name not in (chosen.group, chosen.time)]
        roles = Roles()
        if not self._is_signal:
            find_runs = chosen.group is None and not request.is_off("group")
            roles = decide_roles(columns, y, files, kept=chosen.kept, find_runs=find_runs)
        chosen.group = chosen.group or roles.run_column
        left_out = chosen.left_out | roles.left_out
        left_out |= {chosen.time: TIMESTAMP} if chosen.time else {}
        if not (features := [column for column in columns if column.name not in left_out]):
            reasons = [f"{name}: {reason}" for name, reason in left_out.items()]
            raise ThermoHDError(f"no column is left to serve as a feature ({listing(reasons)})")
        if roles.giving_away and not request.precedent:
            log.warning(
                "One column alone gives the label away: %s. If that is not a reading which the "
                "board will have, leave it out with --ignore",
                listing(roles.giving_away),
            )
        return Schema(
            columns=tuple(column.name for column in features),
            left_out=left_out,
            label_column=chosen.label,
            run_column=chosen.group,
            time_columns=(chosen.time,) if chosen.time else roles.time_columns,
            categories={c.name: categories_of(c) for c in features if c.kind == WORDS},
            units={column.name: column.unit for column in features if column.unit},
            thousands=tuple(column.name for column in features if column.reaches_thousands),
            stride=request.stride,
            sample_rate=self._rate,
        )

    def _runs(self, files: Array) -> tuple[Array | None, list[str] | None]:
        """Each row's run, from the column that names it or else from its file; and their names."""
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

    def _arranged(self, rows: Samples, instants: Array | None, files: Array) -> Samples:
        """The rows in the order of time, or their windows. One file's rows of one run are a log."""
        request, logs = self._request, files
        if self._selection.group and rows.runs is not None:
            logs = factorized(files * np.int64(len(rows)) + rows.runs)[1]
        order, restarts = in_time_order(instants, logs)
        gaps, starts_so_far = np.concatenate(self._breaks).cumsum(), restarts.cumsum(dtype=np.int32)
        if order is not None:
            # Among shuffled or interleaved rows, a gap in the file is no gap in a log.
            neighbours_stay = np.mean(np.abs(np.diff(order)) == 1) > 0.9
            rows, logs, gaps = rows[order], logs[order], gaps[order] * neighbours_stay
        if rows.runs is None and starts_so_far[-1] >= _LEAST_RESTARTS:
            rows.runs = starts_so_far
        if not self._windowed:
            return rows
        parts = stretches(logs, gaps, starts_so_far)
        if (window := request.window_rows) is None:
            window = usual_window(rows, parts)
            if instants is None and not self._is_signal:
                refuse_signal_on_each_line(rows, window)
        stride = request.stride or request.schema.stride or window
        starts = window_starts(rows, window, stride, parts)
        if order is not None and request.labelled is False:
            starts = starts[np.argsort(order[starts])]  # Predictions follow the file.
        return windows_at(rows, starts, window, stride)

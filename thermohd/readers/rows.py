"""From the rows of one or more tables to samples."""

import logging
from dataclasses import replace

import numpy as np

from ..data import Dataset, Samples, column_numbers, listing
from ..dependence import stretches
from ..golden.arrays import Array, factorized
from ..golden.errors import ThermoHDError
from ..golden.schema import Schema, folded
from .cells import is_missing
from .clock import clock_of, in_time_order
from .columns import NUMBERS, WORDS, Column
from .labels import as_labels, is_no_label
from .names import is_run_name, is_time_name
from .request import MAX_COLUMNS, Request, check_size, is_unnamed
from .roles import TIMESTAMP, Roles, decide_roles
from .source import Chunk, Source, distinct_texts
from .windows import refuse_signal_on_each_line, usual_window, window_starts, windows_at

log = logging.getLogger(__name__)

#: Beyond this many cells, values are kept in single precision if that loses nothing that matters.
_EXACT_CELLS = 1 << 24
#: A longer log is taken to be in order, unless windows are cut from it.
_MOST_TIMED_ROWS = 1 << 20
#: A clock that starts again this often marks the runs.
_LEAST_RESTARTS = 3
_NOT_EVERYWHERE = "not in every file"


class Rows:
    """Collects the rows of tables, a chunk at a time. The first table decides the columns."""

    def __init__(self, request: Request) -> None:
        request.allow("a table", "ignore", "keep", "group", "time", "window", "stride")
        self._request, self._schema = request, request.schema
        self._columns: dict[str, Column] = {}
        #: For each chunk, its rows' labels, and whether rows are missing before each.
        self._y: list[Array] = []
        self._breaks: list[Array] = []
        self._labels: dict[str, int] = {}
        #: For each table, its run and the number of its rows.
        self._tables: list[tuple[str, int]] = []
        self._left_out: dict[str, str] = {}
        self._kept: set[str] = set()
        self._cells = self._unlabelled = 0
        self._rate = self._schema.sample_rate
        self._label: str | None = None
        self._group: str | None = None
        self._time: str | None = None
        self._is_signal = False

    @property
    def _windowed(self) -> bool:
        request = self._request
        by_default = not request.precedent and (request.recordings or self._rate)
        return bool(request.window_rows or by_default) and not request.bare

    def add(self, found: Source, *, label: str | None, run: str = "", run_label: str = "") -> None:
        """Add a table of one `run`. Its classes are in the column `label`, or are all `run_label`."""
        request = self._request
        if found.sample_rate and found.sample_rate != (self._rate or found.sample_rate):
            raise ThermoHDError(f"it has {found.sample_rate} samples a second, not {self._rate}")
        self._rate = self._rate or found.sample_rate
        if not self._tables:
            self._label = label
            self._choose_columns(found)
        self._match(found, label)
        label = label if request.labelled is not False else None
        # A result for each row keeps predictions in step with the file.
        every_row = request.labelled is False and not (request.shape and request.columns)
        rows = kept = 0
        last_line, spacing, after_gap = 0, 0, False
        for chunk in found.chunks(every_row):
            if not len(chunk.lines):
                continue
            # In a file with a blank line after every row, those are no gaps.
            spacing = spacing or int(
                np.diff(chunk.lines).min(initial=2 if len(chunk.lines) > 1 else 1)
            )
            breaks = np.diff(chunk.lines, prepend=last_line) > spacing
            y = self._label_codes(chunk, label, run_label)
            labelled = (y >= 0) | (label is None)
            breaks |= np.r_[after_gap, ~labelled[:-1]]
            last_line, after_gap = chunk.lines[-1], not labelled[-1]
            rows, kept = rows + len(y), kept + int(labelled.sum())
            if labelled.any():
                self._y.append(y[labelled])
                self._breaks.append(breaks[labelled])
                self._add_cells(chunk.where(labelled), request.decimal or found.decimal)
        if not rows:
            raise ThermoHDError("it has column names but no rows")
        self._unlabelled += rows - kept
        self._tables.append((run, kept))

    def _label_codes(self, chunk: Chunk, column: str | None, otherwise: str) -> Array:
        """Each row's label as a number, in order of appearance; -1 where it has none."""
        if column is None:
            code = self._labels.setdefault(otherwise, len(self._labels)) if otherwise else -1
            return np.full(len(chunk.lines), code, np.int32)
        texts, places = distinct_texts(chunk.columns[column])
        labels = self._labels
        codes = [-1 if is_no_label(t) else labels.setdefault(t, len(labels)) for t in texts]
        return np.array(codes, np.int32)[places]

    def _choose_columns(self, found: Source) -> None:
        request, schema, names = self._request, self._schema, found.names
        self._group, self._time = (
            None if given is None or request.is_off(option) else request.among([given], names)[0]
            for option, given in (("group", request.group), ("time", request.time))
        )
        if self._group is None and not request.is_off("group"):
            self._group = found.group or (schema.run_column if schema.run_column in names else None)
        if request.columns:
            for name in request.columns:
                kind = WORDS if name in schema.categories else NUMBERS
                self._columns[name] = Column(name, kind, schema.units.get(name, ""))
            spare = [name for name in names if name not in {*self._columns, self._label}]
            clocks = [n for n in spare if n in schema.time_columns or n == self._time]
            clocks = clocks or [
                n for n in spare if self._windowed and is_time_name(n) and n not in schema.left_out
            ]
            self._columns |= {name: Column(name) for name in clocks}
        else:
            ignored, kept = (request.among(g, names) for g in (request.ignore, request.keep))
            self._left_out = found.left_out | dict.fromkeys(ignored, "ignored")
            self._is_signal = found.signal
            self._kept = set(names if found.signal or request.model else kept)
            unused = {self._label, *ignored}
            for name in (name for name in names if name not in unused):
                # Runs stay as written: 1.10 is not 1.1.
                as_written = is_run_name(name) and name not in self._kept
                self._columns[name] = Column(name, WORDS if as_written else None)
            if len(self._columns) > MAX_COLUMNS and not request.precedent:
                raise ThermoHDError(
                    f"it has {len(self._columns):,} columns of values, and the limit is "
                    f"{MAX_COLUMNS:,}: save longer samples as arrays X and y in a .npz file"
                )
        if self._group:
            self._columns[self._group] = Column(self._group, WORDS)

    def _match(self, found: Source, label: str | None) -> None:
        """Check that a table has the columns that are being read."""
        request, present = self._request, set(found.names)
        column_numbers([*filter(None, [label]), *(request.columns or ())], found.names)
        known = {label, self._label, *self._columns, *self._left_out, *self._schema.left_out}
        known |= {self._schema.label_column, self._schema.run_column}
        extra = [name for name in found.names if name not in known]
        absent = [name for name in self._columns if name not in present]
        # Columns with no names are told apart only by their number, which therefore has to agree.
        if unlike := [name for name in (*extra, *absent) if is_unnamed(name)]:
            if request.among(request.ignore, found.names) != unlike:
                things = "channels" if found.signal else "columns with no names"
                width = len(found.names) - len(extra) + len(absent)
                raise ThermoHDError(
                    f"it has {len(found.names)} {things}, where {width} were read before: save it "
                    "like the others, or drop one with --ignore and its number"
                )
        if 2 * len(absent) > len(self._columns) or self._group in absent:
            column_numbers(absent, found.names)
        for name in absent:
            del self._columns[name]
        if not request.columns:
            self._left_out |= dict.fromkeys((*absent, *extra), _NOT_EVERYWHERE)

    def _add_cells(self, chunk: Chunk, decimal: str | None) -> None:
        for name, column in self._columns.items():
            self._cells += len(chunk.lines) * (column.kind in (None, NUMBERS, WORDS))
            check_size(self._cells)
            column.add(
                chunk.columns[name], chunk.lines, decimal, compact=self._cells > _EXACT_CELLS
            )
            if not self._windowed and sum(map(len, column.times)) > _MOST_TIMED_ROWS:
                column.forget_times()
        if (
            self._request.group
            and self._group
            and np.isnan(runs := self._columns[self._group].chunks[-1]).any()
        ):
            line = chunk.lines[np.isnan(runs).argmax()]
            raise ThermoHDError(f"line {line} has no run in column {self._group!r}")

    def dataset(self) -> Dataset:
        """The samples: the rows, or windows of them, with each log in the order of time."""
        request = self._request
        if self._unlabelled:
            log.warning("Left out %d rows that have no label", self._unlabelled)
        if not self._y:
            raise ThermoHDError(f"column {self._label!r} is empty")
        y, breaks = np.concatenate(self._y), np.concatenate(self._breaks)
        self._y, self._breaks = [], []
        labels = as_labels(list(self._labels)) if self._labels else None
        if labels is not None:
            labels, places = factorized(labels)
            y = places[y]
        files = np.repeat(
            np.arange(len(self._tables), dtype=np.int32), [n for _, n in self._tables]
        )
        schema = (
            self._schema if request.columns else self._decided(None if labels is None else y, files)
        )

        clocks = (
            [self._time]
            if self._time
            else schema.time_columns
            if not request.columns
            else [n for n in self._columns if n not in (*request.columns, self._group)]
        )
        # Predictions for single rows stay in the file's order.
        ordered = not request.bare and (self._windowed or request.labelled is not False)
        instants = None
        if clocks and ordered and not request.is_off("time"):
            used, instants = clock_of(
                [self._columns[name] for name in clocks if name in self._columns]
            )
            schema = replace(schema, time_columns=used)
        else:
            schema = replace(schema, time_columns=())
        runs, run_names = self._runs(files)
        samples = Samples(self._features(schema, len(y)), runs=runs)
        samples.run_names = run_names
        if labels is not None:
            samples.label(labels, y)
        if ordered and (instants is not None or self._windowed):
            samples = self._arranged(samples, instants, files, breaks)
        return Dataset(samples, schema=schema)

    def _decided(self, y: Array | None, files: Array) -> Schema:
        """The schema of a table that no model has read before."""
        request, given = self._request, {self._group, self._time}
        columns = [column for name, column in self._columns.items() if name not in given]
        find_runs = self._group is None and not request.is_off("group")
        roles = (
            Roles()
            if self._is_signal
            else decide_roles(columns, y, files, kept=self._kept, find_runs=find_runs)
        )
        self._group = self._group or roles.run_column
        left_out = self._left_out | roles.left_out | ({self._time: TIMESTAMP} if self._time else {})
        if not (features := [column for column in columns if column.name not in left_out]):
            reasons = [f"{name}: {reason}" for name, reason in left_out.items()]
            raise ThermoHDError(f"no column is left to serve as a feature ({listing(reasons)})")
        if roles.giving_away and not request.precedent:
            log.warning(
                "The label can be told from this column alone: %s. If it is not a reading that the "
                "board will have, leave it out with --ignore",
                listing(roles.giving_away),
            )
        return Schema(
            columns=tuple(column.name for column in features),
            left_out=left_out,
            label_column=self._label,
            run_column=self._group,
            time_columns=roles.time_columns,
            categories={
                c.name: sorted({folded(word) for word in c.words if not is_missing(word)})
                for c in features
                if c.kind == WORDS
            },
            units={column.name: column.unit for column in features if column.unit},
            stride=request.stride,
            sample_rate=self._rate,
        )

    def _runs(self, files: Array) -> tuple[Array | None, list[str] | None]:
        """Each row's run, from the column that names it or else from its file; and their names."""
        if self._group:
            column = self._columns[self._group]
            distinct, runs = np.unique(column.values(), return_inverse=True)
            words = list(column.words)
            names = [
                "" if np.isnan(v) else words[int(v)] if words else f"{v:.0f}"
                for v in distinct.tolist()
            ]
            return runs.astype(np.int32), names
        names = list(dict.fromkeys(run for run, _ in self._tables))
        if len(names) < 2 or self._request.is_off("group"):
            return None, None
        numbers = {name: n for n, name in enumerate(names)}
        return np.array([numbers[run] for run, _ in self._tables], np.int32)[files], names

    def _arranged(
        self, rows: Samples, instants: Array | None, files: Array, breaks: Array
    ) -> Samples:
        """The rows in the order of time, or their windows."""
        request, logs = self._request, files
        if self._group and rows.runs is not None:
            logs = np.unique(files * np.int64(len(rows)) + rows.runs, return_inverse=True)[1]
        order, restarts = in_time_order(instants, logs)
        gaps = breaks.cumsum(dtype=np.int32)
        if order is not None:
            rows, logs, gaps = rows[order], logs[order], gaps[order]
            # Among shuffled or interleaved rows, a gap in the file is no gap in a log.
            gaps = gaps if np.mean(np.abs(np.diff(order)) == 1) > 0.9 else 0 * gaps
        if rows.runs is None and restarts.sum() >= _LEAST_RESTARTS and not request.is_off("group"):
            rows.runs = restarts.cumsum(dtype=np.int32)
        if not self._windowed:
            return rows
        parts = stretches(logs, gaps, restarts.cumsum(dtype=np.int32))
        if (window := request.window_rows) is None:
            window = usual_window(rows, parts)
            if instants is None and not self._is_signal:
                refuse_signal_on_each_line(rows, window)
        stride = request.stride or self._schema.stride or window
        starts = window_starts(rows, window, stride, parts)
        if order is not None and request.labelled is False:
            starts = starts[np.argsort(order[starts])]
        return windows_at(rows, starts, window, stride)

    def _features(self, schema: Schema, rows: int) -> Array:
        """The chunks in one array; each is let go once it is copied."""
        columns = [self._columns[name] for name in schema.columns or ()]
        width = sum(schema.width(column.name) for column in columns)
        check_size(rows * width)
        single = self._cells > _EXACT_CELLS and all(column.fits_single for column in columns)
        x, row = np.empty((rows, width), np.float32 if single else np.float64), 0
        places = {c: _category_places(c, schema) for c in columns if c.kind == WORDS}
        while columns[0].chunks:
            parts = []
            for column in columns:
                values = column.chunks.pop(0)
                if column in places:
                    found = places[column][np.nan_to_num(values, nan=-1).astype(int)]
                    parts += [found == n for n in range(schema.width(column.name))]
                else:
                    parts.append(values)
            x[row : (row := row + len(parts[0]))] = np.array(parts, x.dtype).T
        return x


def _category_places(column: Column, schema: Schema) -> Array:
    """The place of each of the column's words among its categories, or -1; and -1 at the end."""
    known = {category: n for n, category in enumerate(schema.categories[column.name])}
    if unknown := [w for w in column.words if folded(w) not in known and not is_missing(w)]:
        log.warning("Column %r has values not met in training: %s", column.name, listing(unknown))
    return np.array([*(known.get(folded(word), -1) for word in column.words), -1])

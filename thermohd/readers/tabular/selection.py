"""Choosing the columns of a table to read, and checking that further tables have them too."""

from thermohd.data.dataset import column_indices
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.names import is_run_name, is_time_name
from thermohd.readers.request import MAX_COLUMNS, Request, is_unnamed
from thermohd.readers.source import Source

from .columns import NUMBERS, WORDS, Column
from .roles import is_timestamp


class Selection:
    """The columns to read from tables like `first`, whose classes are in the column `label`.

    If a model or a training part has already fixed the features, only those are read, with the runs
    and the time. Otherwise every column is read that the user does not ignore.

    columns: a `Column` for each name that is read.
    left_out: the columns that are not read, each with the reason.
    group, time: the columns of runs and of times, if they are known before any row is read.
    kept: the columns that must stay features, whatever they look like.
    """

    def __init__(self, first: Source, label: str | None, request: Request) -> None:
        self.label = label
        self._request = request
        names = first.names
        self.group, self.time = (
            self._column_for_option(option, names) for option in ("group", "time")
        )
        if self.group is None and not request.is_off("group"):
            known = request.schema.run_column
            self.group = first.group or (known if known in names else None)
        self.columns: dict[str, Column] = {}
        self.left_out: dict[str, str] = {}
        self.kept: set[str] = set()
        if request.columns:
            self._select_known(names)
        else:
            self._select_all(first)
        if self.group:
            self.columns[self.group] = Column(self.group, WORDS)

    def _column_for_option(self, option: str, names: list[str]) -> str | None:
        """Return the column that the user named with `--group` or `--time`, or None."""
        request, given = self._request, getattr(self._request, option)
        if given is None or request.is_off(option):
            return None
        (name,) = request.resolve_columns([given], names)
        if name == self.label or name in (request.columns or ()):
            raise ThermoHDError(
                f"column {name!r} is the label or a feature, so it cannot be the --{option}"
            )
        return name

    def _select_known(self, names: list[str]) -> None:
        """Select the features that the schema lists, and the clocks if the rows may be sorted."""
        schema = self._request.schema
        for name in schema.columns or ():
            kind = WORDS if name in schema.categories else NUMBERS
            self.columns[name] = Column(name, kind, schema.units.get(name, ""))
        spare = [name for name in names if name not in self.columns and name != self.label]
        clocks = [self.time] if self.time else [n for n in spare if n in schema.time_columns]
        if not clocks and self._request.shape:
            # This file may have a clock that the training data lacked.
            clocks = [name for name in spare if is_time_name(name) and name not in schema.left_out]
        if self._request.shape or self._request.labelled is not False:
            self.columns |= {name: Column(name) for name in clocks}

    def known_clocks(self) -> tuple[str, ...]:
        """Return the names of the time columns that were read beside the schema's features."""
        schema = self._request.schema
        trusted, others = {self.time, *schema.time_columns}, {self.group, *(schema.columns or ())}
        read = (column for name, column in self.columns.items() if name not in others)
        return tuple(c.name for c in read if c.name in trusted or is_timestamp(c))

    def _select_all(self, first: Source) -> None:
        """Select every column except the label and those that the user ignores."""
        request, names = self._request, first.names
        ignored, kept = (
            request.resolve_columns(given, names) for given in (request.ignore, request.keep)
        )
        self.left_out = first.left_out | dict.fromkeys(ignored, "ignored")
        self.kept = set(names if request.model else kept)
        unused = {self.label, *ignored}
        if (count := sum(name not in unused for name in names)) > MAX_COLUMNS and not request.model:
            raise ThermoHDError(
                f"it has {count:,} columns of values, and the limit is {MAX_COLUMNS:,}: save "
                "longer samples as arrays X and y in a .npz file"
            )
        for name in (name for name in names if name not in unused):
            # Runs stay as written: 1.10 is not 1.1.
            as_written = is_run_name(name) and name not in self.kept
            self.columns[name] = Column(name, WORDS if as_written else None)

    def match(self, table: Source, label: str | None) -> None:
        """Check that `table` has the selected columns, and drop those that are not in every table.

        It is an error if the table lacks the label, the runs, the time, a feature of the schema, or
        most of the selected columns.
        """
        request, schema, present = self._request, self._request.schema, set(table.names)
        column_indices([*filter(None, [label]), *(request.columns or ())], table.names)
        known = {label, self.label, schema.label_column, schema.run_column}
        known |= {*self.columns, *self.left_out, *schema.left_out}
        extra = [name for name in table.names if name not in known]
        absent = [name for name in self.columns if name not in present]
        # Columns with no names are matched by position, so their number has to agree.
        unmatched = [name for name in (*extra, *absent) if is_unnamed(name)]
        if unmatched and request.resolve_columns(request.ignore, table.names) != unmatched:
            things = "channels" if table.signal else "columns with no names"
            raise ThermoHDError(
                f"it has {len(present)} {things}, but the data so far had "
                f"{len(present) - len(extra) + len(absent)}: save it like the rest, or drop a last "
                "one with --ignore and its number"
            )
        if 2 * len(absent) > len(self.columns) or {self.group, self.time}.intersection(absent):
            column_indices(absent, table.names)
        for name in absent:
            del self.columns[name]
        self.left_out |= dict.fromkeys((*absent, *extra), "not in every file")

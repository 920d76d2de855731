"""Which of a table's columns are read, and the check that further tables have the same."""

from thermohd.data.dataset import column_numbers
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.names import is_run_name, is_time_name
from thermohd.readers.request import MAX_COLUMNS, Request, is_unnamed
from thermohd.readers.source import Source

from .columns import NUMBERS, WORDS, Column
from .roles import is_timestamp


class Selection:
    """The `columns` to read from tables like `first`, whose classes are in the column `label`.

    Where a model or a training part has decided the features, only those are read, with the runs
    and the time. Otherwise all are, but for those already `left_out`. `group` and `time` are the
    columns that are known to have those roles, and `kept` ones are sure to be features.
    """

    def __init__(self, first: Source, label: str | None, request: Request) -> None:
        self.label, self._request, names = label, request, first.names
        self.group, self.time = (self._named(option, names) for option in ("group", "time"))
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

    def _named(self, option: str, names: list[str]) -> str | None:
        """The column that the user gave as `option`."""
        request, given = self._request, getattr(self._request, option)
        if given is None or request.is_off(option):
            return None
        (name,) = request.among([given], names)
        if name == self.label or name in (request.columns or ()):
            raise ThermoHDError(
                f"column {name!r} is the label or a feature, so it is no --{option}"
            )
        return name

    def _select_known(self, names: list[str]) -> None:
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
        """Of the columns read beside the known features, those that tell the time."""
        schema = self._request.schema
        trusted, others = {self.time, *schema.time_columns}, {self.group, *(schema.columns or ())}
        read = (column for name, column in self.columns.items() if name not in others)
        return tuple(c.name for c in read if c.name in trusted or is_timestamp(c))

    def _select_all(self, first: Source) -> None:
        request, names = self._request, first.names
        ignored, kept = (request.among(given, names) for given in (request.ignore, request.keep))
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

    def match(self, found: Source, label: str | None) -> None:
        """Check that a table has the columns. One that only a few tables lack is left out."""
        request, schema, present = self._request, self._request.schema, set(found.names)
        column_numbers([*filter(None, [label]), *(request.columns or ())], found.names)
        known = {label, self.label, schema.label_column, schema.run_column}
        known |= {*self.columns, *self.left_out, *schema.left_out}
        extra = [name for name in found.names if name not in known]
        absent = [name for name in self.columns if name not in present]
        # Columns with no names are told apart only by their place, so their number has to agree.
        unlike = [name for name in (*extra, *absent) if is_unnamed(name)]
        if unlike and request.among(request.ignore, found.names) != unlike:
            things = "channels" if found.signal else "columns with no names"
            raise ThermoHDError(
                f"it has {len(present)} {things}, but the data so far had "
                f"{len(present) - len(extra) + len(absent)}: save it like the rest, or drop a last "
                "one with --ignore and its number"
            )
        if 2 * len(absent) > len(self.columns) or {self.group, self.time}.intersection(absent):
            column_numbers(absent, found.names)
        for name in absent:
            del self.columns[name]
        self.left_out |= dict.fromkeys((*absent, *extra), "not in every file")

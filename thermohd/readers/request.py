"""What a reader is asked for, and the limits and messages that all readers share."""

import codecs
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..data import Dataset, column_numbers, listing
from ..golden.errors import ThermoHDError, require_choice, require_range
from ..golden.model import Model
from ..golden.schema import Schema

log = logging.getLogger(__name__)

#: The most numbers in the samples, and the largest file that has to be parsed in one piece.
MAX_VALUES = 1 << 30
MAX_BYTES = 8 << 30
MAX_WHOLE_BYTES = 256 << 20

SPREADSHEETS = (".ods", ".xls", ".xlsb", ".xlsm", ".xlsx")
ARRAYS = (".mat", ".npy", ".npz")
_SOUNDS = (".wav", ".flac")
TABLES = (".csv", ".tsv", ".dat", ".arff", ".parquet", ".pq", *_SOUNDS, *SPREADSHEETS, *ARRAYS)
#: A column of one of these names holds the classes, unless another is named.
LABEL_NAMES = ("label", "class", "target")
_RUN_NAME = re.compile(
    r"(run|batch|lot|experiment|trial|session|subject|recording)[ _-]?(id|no|nr|number|name)?", re.I
)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the data. Every command that reads any takes these options.

    label, group: the columns that hold the class and the run. A number counts columns from 1.
    ignore, keep: columns to leave out; columns to use although they look like a time or an ID.
    window, stride: the rows in a sample, and from one sample to the next.
    size: the width and height to bring images to.
    sheet, encoding, decimal: a workbook's sheet, a text's encoding and its decimal mark.
    """

    label: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    window: int | None = None
    stride: int | None = None
    size: Sequence[int] | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        # From Python, a column can come as a number, and a list of one as its only item.
        for name in ("label", "group"):
            if (column := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(column))
        for name in ("ignore", "keep"):
            columns = [given] if isinstance(given := getattr(self, name), str | int) else given
            object.__setattr__(self, name, tuple(map(str, columns)))
        for name in ("window", "stride"):
            if (rows := getattr(self, name)) is not None:
                require_range(f"the {name}", rows, 1, 1 << 24)
        if self.size is not None and len(self.size) != 2:
            raise ThermoHDError(f"the size must be a width and a height, not {self.size!r}")
        for side in self.size or ():
            require_range("a side of the size", side, 1, 1 << 16)
        if self.decimal is not None:
            require_choice("the decimal mark", self.decimal, (".", ","))
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ThermoHDError(f"there is no encoding {self.encoding!r}") from None


@dataclass(frozen=True, kw_only=True)
class Request(Reading):
    """Data has to be read as that of `model` was, or as the part `like` it.

    Labels are skipped if `labelled` is False, and optional if it is None. `recordings` get a window
    even where none is asked for. A `bare` table has no labels, and is read row for row.
    """

    model: Model | None = None
    like: Dataset | None = None
    labelled: bool | None = True
    recordings: bool = False
    bare: bool = False

    @property
    def _precedent(self) -> Model | Dataset | None:
        return self.model or self.like

    @property
    def columns(self) -> tuple[str, ...] | None:
        return self._precedent.columns if self._precedent else None

    @property
    def schema(self) -> Schema:
        return self._precedent.schema if self._precedent else Schema()

    @property
    def shape(self) -> tuple[int, ...] | None:
        """Of a sample with several axes."""
        return self._precedent.shape if self._precedent else None

    @property
    def window_rows(self) -> int | None:
        return self.shape[0] if self.columns and self.shape else self.window

    @property
    def known_label(self) -> str | None:
        return self.label or (self._precedent.label_column if self._precedent else None)

    @property
    def names(self) -> list[str]:
        """Every column that is asked for."""
        single = (self.known_label, self.group, self.schema.run_column)
        return [*filter(None, single), *self.ignore, *self.keep, *(self.columns or ())]

    @property
    def expected(self) -> Sequence[str]:
        """Names by which to recognise a table's header."""
        named = [self.label] if self.label and not self.label.lstrip("-").isdigit() else []
        return self.columns or named

    def among(self, given: Sequence[str], names: Sequence[str]) -> list[str]:
        """The columns that the user means. A number counts from 1, or back from -1."""

        def resolved(name: str) -> str:
            number = int(name) if name.removeprefix("-").isdecimal() else 0
            counted = name not in names and 0 < abs(number) <= len(names)
            return names[number - (number > 0)] if counted else name

        wanted = [resolved(name) for name in given]
        column_numbers(wanted, names)
        return wanted

    def label_among(self, names: Sequence[str], default: str | None = None) -> str | None:
        """The column of classes."""
        if self.bare:
            return None
        if self.label is not None:
            return self.among([self.label], names)[0]
        if self._precedent:
            return self.known_label if self.known_label in names else None
        usual = [name for name in names if name.casefold() in LABEL_NAMES]
        found = usual[0] if len(usual) == 1 else default
        if found is None and self.labelled:
            raise ThermoHDError(f"name the column of classes with --label; it has {listing(names)}")
        return found

    def group_among(self, names: Sequence[str]) -> str | None:
        if self.group is not None:
            return self.among([self.group], names)[0]
        if self._precedent or self.bare:
            return self.schema.run_column if self.schema.run_column in names else None
        spoken = {*self.ignore, *self.keep, self.label}
        group = next((n for n in names if _RUN_NAME.fullmatch(n) and n not in spoken), None)
        if group:
            log.info("Column %r is taken to name the runs; --keep makes it a feature", group)
        return group

    def allow(self, what: str, *options: str) -> None:
        """Refuse an option that means nothing for `what` kind of data."""
        for name in ("ignore", "keep", "group", "window", "stride", "size"):
            if getattr(self, name) and name not in options:
                raise ThermoHDError(f"--{name} does not apply to {what}")


def unnamed(number: int) -> str:
    return f"column {number}"


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ThermoHDError(
            f"the samples would hold over {MAX_VALUES:,} numbers, which is the limit: use fewer "
            "rows or columns, a longer --stride or a smaller --size"
        )


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put `source` in front of the message of any mistake found in the block."""
    try:
        yield
    except ThermoHDError as error:
        raise ThermoHDError(f"{source}: {error}") from None


@contextmanager
def decoding(suffix: str) -> Iterator[None]:
    """Report a library's failure on a file as the file's fault. Each has errors of its own."""
    try:
        yield
    except (ThermoHDError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise ThermoHDError(
            f"it cannot be read as a {suffix} file of plain data ({error})"
        ) from None

"""What a reader is asked for, and the limits and messages that all readers share."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from thermohd.data.dataset import Dataset, column_numbers, listing
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.model.model import Model

from .names import is_label_name

#: The most numbers in the samples, and the largest file that has to be parsed in one piece.
MAX_VALUES = 1 << 30
MAX_BYTES = 8 << 30
MAX_WHOLE_BYTES = 256 << 20
MAX_COLUMNS = 1 << 16

#: As the value of `group`, `time` or `parts`, this switches a guess off.
NONE = "none"
LABEL_PLACES = ("folder", "top-folder", "numbered-folder", "name")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the data. Every command that reads any takes these options.

    label, group, time: the columns that hold the class, the run and the time. A number counts
        columns from 1. A group of `none` makes the samples independent, and a time of `none` keeps
        the rows in the file's order.
    label_from: take the class from each file's own `folder`, its `top-folder`, that folder's name
        less its number (`numbered-folder`), or its own `name`.
    parts: `names` trusts every name that speaks of a training or test part; `none` ignores them.
    ignore, keep: columns to leave out; columns to use although they look like a time or an ID.
    window, stride: the rows in a sample, and from one sample to the next.
    size: the width and height to bring images to.
    sheet, encoding, decimal: a workbook's sheet, a text's encoding and its decimal mark.
    """

    label: str | None = None
    group: str | None = None
    time: str | None = None
    label_from: str | None = None
    parts: str | None = None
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
        for name in ("label", "group", "time"):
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
        if self.parts is not None:
            require_choice("--parts", self.parts, ("names", NONE))
        if self.label_from is not None:
            require_choice("--label-from", self.label_from, LABEL_PLACES)
            if self.label is not None:
                raise ThermoHDError("give --label or --label-from, not both")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ThermoHDError(f"there is no encoding {self.encoding!r}") from None


@dataclass(frozen=True, kw_only=True)
class Request(Reading):
    """Data has to be read as that of `model` was, or as the training part `like` it.

    Labels are skipped if `labelled` is False, and optional if it is None. `recordings` get a window
    even where none is asked for. A `bare` table has no labels, and is read row for row. `encoder`
    is the kind that will learn from the data, if the user chose one. `learning` says that the
    `model` is to learn from it.
    """

    model: Model | None = None
    like: Dataset | None = None
    labelled: bool | None = True
    recordings: bool = False
    bare: bool = False
    encoder: str | None = None
    learning: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is None:
            return
        if used := [name for name in self.ignore if name in (self.columns or ())]:
            raise ThermoHDError(f"the model needs {listing(used)}, so --ignore cannot apply")
        if unused := [name for name in self.keep if self.columns and name not in self.columns]:
            raise ThermoHDError(f"the model does not use {listing(unused)}, so --keep cannot apply")
        shape = self.shape or ()
        if self.window and self.window != (shape[0] if shape else None):
            takes = f"windows of {shape[0]:,} rows" if shape else "single rows"
            raise ThermoHDError(f"the model takes {takes}, so --window cannot be {self.window:,}")
        if self.size and tuple(self.size) != shape[1::-1]:
            raise ThermoHDError(f"the model's samples have shape {shape}, so --size cannot apply")

    @property
    def precedent(self) -> Model | Dataset | None:
        """The model or the training part that has already decided what the data is."""
        return self.model or self.like

    @property
    def schema(self) -> Schema:
        return self.precedent.schema if self.precedent else Schema()

    @property
    def columns(self) -> tuple[str, ...] | None:
        return self.schema.columns

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape that a sample with several axes has to have."""
        return self.precedent.shape if self.precedent else None

    @property
    def wants_text(self) -> bool:
        return (self.model.geometry.encoder.kind if self.model else self.encoder) == "ngram"

    @property
    def window_rows(self) -> int | None:
        return self.shape[0] if self.columns and self.shape else self.window

    @property
    def known_label(self) -> str | None:
        return self.label or (None if self.label_from else self.schema.label_column)

    @property
    def names(self) -> list[str]:
        """Every column that is asked for."""
        schema = self.schema
        single = (self.known_label, self.group, self.time, schema.run_column, *schema.time_columns)
        return [*filter(None, single), *self.ignore, *self.keep, *(self.columns or ())]

    @property
    def expected(self) -> Sequence[str]:
        """Names by which to recognise a table's header."""
        named = [self.label] if self.label and not self.label.lstrip("-").isdigit() else []
        return self.columns or named

    def is_off(self, option: str) -> bool:
        """Whether the user, now or in training, set `group`, `time` or `parts` to `none`."""
        given = getattr(self, option)
        return option in self.schema.switched_off if given is None else bool(given == NONE)

    def among(self, given: Sequence[str], names: Sequence[str]) -> list[str]:
        """The columns that the user means. A number counts from 1, or back from -1."""

        def resolved(name: str) -> str:
            if name in names or not name.removeprefix("-").isdecimal():
                return name
            number = int(name)
            if unnamed(number) in names:
                return unnamed(number)
            return names[number - (number > 0)] if 0 < abs(number) <= len(names) else name

        wanted = [resolved(name) for name in given]
        column_numbers(wanted, names)
        return wanted

    def label_among(self, names: Sequence[str], default: str | None = None) -> str | None:
        """The column of classes, if there is one."""
        if self.bare or self.label_from:
            return None
        if self.label is not None:
            return self.among([self.label], names)[0]
        if self.known_label in names:
            return self.known_label
        usual = [n for n in names if is_label_name(n) and n not in (self.columns or ())]
        if len(usual) > 1 and self.labelled and not default:
            raise ThermoHDError(
                f"any of {listing(usual)} may hold the classes: name one with --label"
            )
        return default or (usual[0] if len(usual) == 1 else None)

    def label_in(self, names: Sequence[str], default: str | None = None) -> str | None:
        """Like `label_among`, but None where that would be refused."""
        try:
            return self.label_among(names, default)
        except ThermoHDError:
            return None

    def allow(self, what: str, *options: str) -> None:
        """Refuse an option that means nothing for `what` kind of data."""
        for name in ("ignore", "keep", "group", "time", "window", "stride", "size"):
            if getattr(self, name) not in (None, (), NONE) and name not in options:
                raise ThermoHDError(f"--{name} does not apply to {what}")


def unnamed(number: int) -> str:
    """What a column is called in a table with no header."""
    return f"column {number}"


def is_unnamed(name: str) -> bool:
    return name.startswith("column ") and name.removeprefix("column ").isdecimal()


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ThermoHDError(
            f"the samples would hold over {MAX_VALUES:,} numbers, which is the limit: use fewer "
            "rows or columns, a longer --stride or a smaller --size"
        )


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put `source`, unless it is empty, in front of the message of any mistake in the block."""
    try:
        yield
    except ThermoHDError as error:
        raise ThermoHDError(f"{source}: {error}" if source else str(error)) from None


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report a library's failure on a file as the file's fault. Each has errors of its own."""
    try:
        yield
    except ThermoHDError, MemoryError, FileNotFoundError, PermissionError:
        raise
    except Exception as error:
        raise ThermoHDError(f"it cannot be read as a {kind} file of plain data ({error})") from None

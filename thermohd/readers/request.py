"""What a reader is asked for, and the limits and messages that all readers share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from thermohd.data.dataset import Dataset, column_indices, format_list
from thermohd.golden.encoders import ENCODERS
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.model.model import Model
from thermohd.reading_options import NONE, Reading

from .names import is_label_name

#: The most numbers that all the samples together may hold.
MAX_VALUES = 1 << 30
#: The most bytes that compressed data may unpack to.
MAX_BYTES = 8 << 30
#: The largest file that may be parsed in one piece.
MAX_WHOLE_BYTES = 256 << 20
MAX_COLUMNS = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Request(Reading):
    """The reading options, with what the command knows about the data that it needs.

    Attributes
    ----------
    model
        Read the data in the way that this model's training data was read.
    like
        Read the data in the way that this training part was read.
    labelled
        Whether labels are required (True), optional (None) or skipped (False).
    recordings
        Cut the rows into windows even if no window was asked for.
    rows_as_given
        The table has no labels, and each of its rows is kept.
    encoder
        The encoder that will learn from the data, if the user chose one.
    learning
        Whether `model` is going to learn from the data.
    """

    model: Model | None = None
    like: Dataset | None = None
    labelled: bool | None = True
    recordings: bool = False
    rows_as_given: bool = False
    encoder: str | None = None
    learning: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is None:
            return
        if used := [name for name in self.ignore if name in (self.columns or ())]:
            raise ThermoHDError(f"the model needs {format_list(used)}, so --ignore cannot apply")
        if unused := [name for name in self.keep if self.columns and name not in self.columns]:
            raise ThermoHDError(
                f"the model does not use {format_list(unused)}, so --keep cannot apply"
            )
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
        """The precedent's schema, or an empty one if there is no precedent."""
        return self.precedent.schema if self.precedent else Schema()

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The feature columns that the data must have, if they are known."""
        return self.schema.columns

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape that a sample with several axes has to have."""
        return self.precedent.shape if self.precedent else None

    @property
    def wants_text(self) -> bool:
        """Whether the samples have to be lines of text."""
        if self.model:
            return self.model.geometry.encoder.reads_text
        return any(each.reads_text and self.encoder in each.names for each in ENCODERS.values())

    @property
    def window_rows(self) -> int | None:
        """The number of rows in a window, from the precedent or else from the user."""
        return self.shape[0] if self.columns and self.shape else self.window

    @property
    def known_label(self) -> str | None:
        """The label column that the user named, or else the one that the precedent had."""
        return self.label or (None if self.label_from else self.schema.label_column)

    @property
    def names(self) -> list[str]:
        """The name of every column that the user or the precedent asks for."""
        schema = self.schema
        single = (self.known_label, self.group, self.time, schema.run_column, *schema.time_columns)
        return [*filter(None, single), *self.ignore, *self.keep, *(self.columns or ())]

    @property
    def header_names(self) -> Sequence[str]:
        """The column names by which to recognise a table's header."""
        named = [self.label] if self.label and not self.label.lstrip("-").isdigit() else []
        return self.columns or named

    def is_off(self, option: str) -> bool:
        """Say whether the user, now or in training, set `group`, `time` or `parts` to `none`."""
        given = getattr(self, option)
        return option in self.schema.switched_off if given is None else bool(given == NONE)

    def resolve_columns(self, given: Sequence[str], names: Sequence[str]) -> list[str]:
        """Return the column `names` that `given` means. Numbers count from 1, or back from -1."""

        def resolved(name: str) -> str:
            if name in names or not name.removeprefix("-").isdecimal():
                return name
            number = int(name)
            if default_column_name(number) in names:
                return default_column_name(number)
            return names[number - (number > 0)] if 0 < abs(number) <= len(names) else name

        wanted = [resolved(name) for name in given]
        column_indices(wanted, names)
        return wanted

    def find_label_column(self, names: Sequence[str], default: str | None = None) -> str | None:
        """Return the label column among `names`, or None. Refuse if several could be it."""
        if self.rows_as_given or self.label_from:
            return None
        if self.label is not None:
            return self.resolve_columns([self.label], names)[0]
        if self.known_label in names:
            return self.known_label
        usual = [n for n in names if is_label_name(n) and n not in (self.columns or ())]
        if len(usual) > 1 and self.labelled and not default:
            raise ThermoHDError(
                f"any of {format_list(usual)} may hold the classes: name one with --label"
            )
        return default or (usual[0] if len(usual) == 1 else None)

    def label_column_or_none(self, names: Sequence[str], default: str | None = None) -> str | None:
        """Return what `find_label_column` does, or None where it would raise an error."""
        try:
            return self.find_label_column(names, default)
        except ThermoHDError:
            return None

    def refuse_other_options(self, what: str, *options: str) -> None:
        """Refuse any given option but `options`, the ones that apply to data of kind `what`."""
        for name in ("ignore", "keep", "group", "time", "window", "stride", "size"):
            if getattr(self, name) not in (None, (), NONE) and name not in options:
                raise ThermoHDError(f"--{name} does not apply to {what}")


def default_column_name(number: int) -> str:
    """Return the name of column `number` in a table with no header."""
    return f"column {number}"


def is_unnamed(name: str) -> bool:
    """Say whether `name` was made up by `default_column_name`."""
    return name.startswith("column ") and name.removeprefix("column ").isdecimal()


def check_size(values: int) -> None:
    """Refuse samples that would hold more than `MAX_VALUES` numbers."""
    if values > MAX_VALUES:
        raise ThermoHDError(
            f"the samples would hold over {MAX_VALUES:,} numbers, which is the limit: use fewer "
            "rows or columns, a longer --stride or a smaller --size"
        )


@contextmanager
def errors_prefixed(source: object) -> Iterator[None]:
    """Put `source`, unless it is empty, in front of any `ThermoHDError` from the block."""
    try:
        yield
    except ThermoHDError as error:
        raise ThermoHDError(f"{source}: {error}" if source else str(error)) from None


@contextmanager
def library_errors_reported(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file of this `kind` into a `ThermoHDError`."""
    try:
        yield
    except ThermoHDError, MemoryError, FileNotFoundError, PermissionError:
        raise
    except Exception as error:
        raise ThermoHDError(f"it cannot be read as a {kind} file of plain data ({error})") from None

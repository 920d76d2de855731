"""The table of reading options, which every command that reads data takes.

The command line and the Python keywords come from this table. The command line reads it before it
has checked its arguments, so this module must not import NumPy.
"""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.options import flag, option, table_of

#: As the value of `group`, `time` or `parts`, this word switches the reader's guess off.
NONE = "none"
_MAX_ROWS = 1 << 24
_MAX_IMAGE_SIDE = 1 << 16

_COLUMNS, _SAMPLES = "reading: labels and columns", "reading: samples and files"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """A value for each reading option. The reader guesses those that are left at None."""

    label: str | None = option(
        "COL",
        "The column that holds the class. Any column can be given by its name, or by its number, "
        "counted from 1.",
        subject=_COLUMNS,
    )
    label_from: str | None = option(
        "PLACE",
        "Take each file's class from a name: folder (the one that holds the file), top-folder, "
        "numbered-folder (the folder's name without its number) or name (the file's own).",
        subject=_COLUMNS,
        choices=("folder", "top-folder", "numbered-folder", "name"),
    )
    group: str | None = option(
        "COL|none",
        "The column that names each row's run. A run is never split between training and "
        "scoring. With none, the samples count as independent.",
        subject=_COLUMNS,
    )
    time: str | None = option(
        "COL|none",
        "The column that puts the rows in order. With none, they keep the file's order.",
        subject=_COLUMNS,
    )
    ignore: Sequence[str] = option("COL", "The columns to leave out.", default=(), subject=_COLUMNS)
    keep: Sequence[str] = option(
        "COL",
        "The columns to use as features although they look like an ID, a counter or a time.",
        default=(),
        subject=_COLUMNS,
    )
    parts: str | None = option(
        "names|none",
        "With names, every name such as train or test marks a part of the data's own split. With "
        "none, no name does.",
        subject=_SAMPLES,
        choices=("names", NONE),
    )
    window: int | None = option(
        "N",
        "The number of consecutive rows that make one sample.",
        subject=_SAMPLES,
        limits=(1, _MAX_ROWS),
    )
    stride: int | None = option(
        "N",
        "The number of rows from the start of one window to the start of the next. The default "
        "is the window's length.",
        subject=_SAMPLES,
        limits=(1, _MAX_ROWS),
    )
    size: Sequence[int] | None = option(
        ("W", "H"), "The width and the height in pixels to resize images to.", subject=_SAMPLES
    )
    sheet: str | None = option(
        "NAME",
        "The sheet to read, if the data is a workbook; or the group, if it is an HDF5, MATLAB or "
        "TDMS file.",
        subject=_SAMPLES,
    )
    encoding: str | None = option(
        "NAME",
        "The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.",
        subject=_SAMPLES,
    )
    decimal: str | None = option(
        ".|,",
        "The decimal mark, a point or a comma, if a file's numbers could be read either way.",
        subject=_SAMPLES,
        choices=(".", ","),
    )

    def __post_init__(self) -> None:
        # From Python, a column can come as a number, and a list of one as its only item.
        for name in ("label", "group", "time"):
            if (column := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(column))
        for name in ("ignore", "keep"):
            given = getattr(self, name)
            columns = [given] if isinstance(given, str | int) else given
            object.__setattr__(self, name, tuple(map(str, columns)))
        for name, row in READING_OPTIONS.items():
            if (value := getattr(self, name)) is not None:
                row.check(flag(name), value)
        if self.size is not None and len(self.size) != 2:
            raise ThermoHDError(f"the size must be a width and a height, not {self.size!r}")
        for side in self.size or ():
            require_range("each side of --size", side, 1, _MAX_IMAGE_SIDE)
        if self.label_from is not None and self.label is not None:
            raise ThermoHDError("give --label or --label-from, not both")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ThermoHDError(f"there is no encoding {self.encoding!r}") from None


READING_OPTIONS = table_of(Reading)


# A type checker cannot read keywords from a dataclass, so this class repeats the names above, with
# the looser types that `Reading` converts. A test keeps the two alike.
class ReadingKeywords(TypedDict, total=False):
    """The reading options, as keywords of every function that reads data."""

    label: str | int | None
    label_from: str | None
    group: str | int | None
    time: str | int | None
    ignore: Sequence[str | int] | str | int
    keep: Sequence[str | int] | str | int
    parts: str | None
    window: int | None
    stride: int | None
    size: Sequence[int] | None
    sheet: str | None
    encoding: str | None
    decimal: str | None


def split_reading(options: Mapping[str, Any]) -> tuple[ReadingKeywords, dict[str, Any]]:
    """Return the reading options among `options`, and the rest in the order that they came in."""
    reading = {name: value for name, value in options.items() if name in READING_OPTIONS}
    rest = {name: value for name, value in options.items() if name not in READING_OPTIONS}
    return cast(ReadingKeywords, reading), rest

"""The record of what the data is, which is decided once and which a model keeps."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError


@dataclass(frozen=True, kw_only=True)
class Schema:
    """How a file's contents became samples, so that more of the same data is read alike.

    columns: the columns of a table that give the features, in order.
    left_out: the reason for which each other column was not used.
    label_column, run_column: the columns that name each row's class and its run.
    time_columns: the column that orders the rows, or a date and a time of day that do so together.
    categories: for a column of text, the values that each get a feature, 1 or 0.
    units: for a column whose numbers are written with a unit, that unit.
    thousands: the columns whose numbers reach 1,000, in which 1.234 may therefore mean 1,234.
    stride: the rows from one window to the next, if that is not the window's length.
    sample_rate: the rate of recordings, in hertz.
    image_depth: how the pixels of images were stored.
    switched_off: the reading options that the user set to `none`.
    findings: for each subject, such as the labels or the runs, what was decided, in words.
    """

    columns: tuple[str, ...] | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    label_column: str | None = None
    run_column: str | None = None
    time_columns: tuple[str, ...] = ()
    categories: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    thousands: tuple[str, ...] = ()
    stride: int | None = None
    sample_rate: int | None = None
    image_depth: str | None = None
    switched_off: tuple[str, ...] = ()
    findings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A model file's JSON gives lists.
        for name in ("columns", "time_columns", "thousands", "switched_off"):
            if (names := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(names))

    def width(self, column: str) -> int:
        """Return the number of features that `column` gives."""
        return len(self.categories.get(column, [column]))

    def features_of(self, frame: Any) -> Array:
        """Return the features in a data frame, finding its columns by name in any order or case.

        A frame whose columns are only numbered 0, 1, 2 and so on is taken in its own order.
        """
        names, wanted = list(frame.columns), self.columns or ()
        places = {folded(str(name)): n for n, name in enumerate(names)}
        places |= {str(name): n for n, name in enumerate(names)}
        found = [places.get(name, places.get(folded(name))) for name in wanted]
        if None in found and names == list(range(len(names))):
            return np.asarray(frame)
        features = []
        for name, place in zip(wanted, found, strict=True):
            if place is None:
                raise ThermoHDError(f"the data frame has no column {name!r}, which the model needs")
            cells = frame.iloc[:, place]
            if name in self.categories:
                words = np.array([folded(spelt(cell)) for cell in cells])
                features += [words == category for category in self.categories[name]]
                continue
            try:
                features.append(cells.to_numpy(float, na_value=np.nan))
            except TypeError, ValueError:
                raise ThermoHDError(
                    f"column {name!r} is not plain numbers: use thermohd.predict, which reads text"
                ) from None
        return np.column_stack(features)


def folded(text: str) -> str:
    """Return a form of a name or a word that is the same whatever its case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def spelt(value: object) -> str:
    """Return the cell of a typed file or a data frame as a CSV file would write it."""
    whole = isinstance(value, float) and value.is_integer()
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.removesuffix(".0") if whole else text.strip()

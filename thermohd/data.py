"""Labelled data, from a file or from arrays, and how it lines up with a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from .golden.arrays import Array
from .golden.errors import ThermoHDError
from .golden.model import Label, Model, checked_samples


@dataclass(frozen=True, eq=False)
class Samples:
    """Features, (n, J), and their labels if there are any. Images are flattened."""

    x: Array
    y: Array | None = None

    def __post_init__(self) -> None:
        x = np.asarray(self.x)
        flat = x.reshape(len(x), -1) if x.ndim > 2 and x.size else x
        object.__setattr__(self, "x", checked_samples(flat))
        if self.y is None:
            return
        y = np.asarray(self.y)
        y = y[:, 0] if y.shape == (len(x), 1) else y
        if y.shape != (len(x),):
            raise ThermoHDError(f"{len(x)} samples need one label each, not an array of {y.shape}")
        if y.dtype.kind == "S":
            y = np.char.decode(y, "utf-8")
        elif y.dtype.kind == "O":
            y = np.array(y.tolist()) if len(set(map(type, y))) == 1 else y
        if y.dtype.kind not in "biufU":
            raise ThermoHDError("labels must be all numbers or all text, with none missing")
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            row = np.flatnonzero(~np.isfinite(y))[0]
            raise ThermoHDError(f"the label of sample {row + 1} is {y[row]}: fill it in or drop it")
        object.__setattr__(self, "y", y)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Array | slice) -> "Samples":
        return Samples(self.x[rows], None if self.y is None else self.y[rows])


@dataclass(frozen=True, eq=False)
class Dataset:
    """`samples` to learn from; `test`, if the data has its own split, is what gets scored."""

    samples: Samples
    test: Samples | None = None
    columns: tuple[str, ...] | None = None
    label_column: str | None = None

    def __post_init__(self) -> None:
        if self.test is not None and self.test.x.shape[1] != self.samples.x.shape[1]:
            raise ThermoHDError(
                f"the training part has {self.samples.x.shape[1]} features and the test part "
                f"{self.test.x.shape[1]}"
            )


Data = str | PathLike[str] | Dataset | tuple[Array, Array] | Array


def read(
    data: Data,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    model: Model | None = None,
    labelled: bool = True,
) -> Dataset:
    """Read a .npz or .csv file, or wrap `(X, y)` or `X`.

    `label` and `ignore` name a table's columns. Given a `model`, its own columns are read by name.
    Unless `labelled`, a table's labels are passed over.
    """
    if isinstance(data, Dataset):
        return data
    if not isinstance(data, str | PathLike):
        x, y = data if isinstance(data, tuple) else (data, None)
        return _from_arrays(x, y, model)
    path = Path(data)
    if not path.is_dir() and path.stat().st_size == 0:
        raise ThermoHDError(f"{path} is empty")
    try:
        match path.suffix.lower():
            case ".npz":
                from .npz import read_npz

                if ignore:
                    raise ThermoHDError("its features have no names for --ignore to match")
                return read_npz(path)
            case ".csv" | ".tsv" | ".txt":
                from .table import read_csv

                return read_csv(path, label, ignore, model, labelled)
        raise ThermoHDError("only .npz and .csv files can be read")
    except ThermoHDError as error:
        raise ThermoHDError(f"{path}: {error}") from None


def _from_arrays(x: Array, y: Array | None, model: Model | None) -> Dataset:
    """A data frame's columns keep their names, and are matched with the model's."""
    names = [str(name) for name in getattr(x, "columns", [])]
    dataset = Dataset(Samples(x, y), columns=tuple(names) or None)
    if not names or model is None or model.columns is None:
        return dataset
    order = column_numbers(model.columns, names)
    return replace(dataset, samples=Samples(dataset.samples.x[:, order], y), columns=model.columns)


def column_numbers(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each `wanted` column is among `names`."""
    numbers = {name: number for number, name in enumerate(names)}
    if missing := [name for name in wanted if name not in numbers]:
        raise ThermoHDError(f"there is no column {listing(missing)} among {listing(names)}")
    return [numbers[name] for name in wanted]


def listing(items: Sequence[Label]) -> str:
    """A few items for a message."""
    shown = ", ".join(repr(item) for item in items[:8])
    return shown if len(items) <= 8 else f"{shown}, ... {items[-1]!r} ({len(items):,} in all)"

"""Labelled data in memory."""

import copy
import hashlib
import importlib.metadata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.duplicates import originals, sample_hashes
from thermohd.golden.inputs.samples import checked_samples
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.model.model import Label, Model
from thermohd.golden.train.splits import Runs, class_indices, splits

HELD_OUT_FOLDS = 5


class Samples:
    """Numbers, (n, ...), or lines of text; their labels `y`; and the run that each comes from.

    The samples of one run are alike, so no split puts them on both sides; where one has to be cut,
    `gap` samples are dropped at the cut. The labels are kept as `codes` into the sorted `classes`.
    """

    #: The name of each run, if `runs` holds numbers that stand for them.
    run_names: Sequence[str] | None = None
    #: If the runs are only stretches of a log: so many samples in a row count as one in a score.
    block: int | None = None

    def __init__(self, x: Any, y: Any = None, runs: Any = None, *, gap: int = 1) -> None:
        self.x, self.gap = checked_samples(x), gap
        self.runs = None if runs is None else self._one_each(runs, "run")
        self.classes: Array | None = None
        self.codes: Array | None = None
        if y is not None:
            self.classes, self.codes = factorized(_checked_labels(self._one_each(y, "label")))

    def _one_each(self, values: Any, what: str) -> Array:
        array, n = np.asarray(values), len(self.x)
        if array.shape not in ((n,), (n, 1), (1, n)):
            raise ThermoHDError(f"{n} samples need one {what} each, not an array of {array.shape}")
        return array.reshape(n)

    def label(self, labels: Array, places: Array) -> Samples:
        """Give the samples `labels[places]`, without writing those out."""
        self.classes, codes = factorized(labels)
        self.codes = codes[places]
        return self

    @property
    def y(self) -> Array | None:
        return None if self.classes is None else self.classes[self.codes]

    @cached_property
    def hashes(self) -> Array:
        """A hash of each sample, by which its copies are recognised."""
        return sample_hashes(self.x)

    @cached_property
    def originals(self) -> Array | None:
        """For each labelled sample, the first that it is a copy of. None if there are no copies."""
        return None if self.codes is None else originals(self.hashes, self.codes)

    @property
    def grouping(self) -> Runs | None:
        """The runs and copies that a split has to respect, if there are any."""
        if self.runs is None and self.originals is None:
            return None
        return Runs(self.runs, self.gap, self.originals)

    def run_name(self, run: Any) -> str:
        """What to call `run`, which is one of `runs`."""
        return f"run {run}" if self.run_names is None else self.run_names[run]

    def counts(self) -> dict[Label, int]:
        """The number of samples of each class that occurs."""
        if self.classes is None or self.codes is None:
            return {}
        pairs = zip(self.classes.tolist(), np.bincount(self.codes).tolist(), strict=False)
        return {label: count for label, count in pairs if count}

    def indexed(self) -> tuple[tuple[Label, ...], Array]:
        """The classes to learn, and each sample's index among them."""
        assert self.classes is not None and self.codes is not None
        return class_indices(self.codes, len(self), self.classes)

    def folds(self, count: int) -> Iterator[tuple[Array, Array]]:
        """For each of `count` folds, the rows to learn from and the rows to score, in order."""
        assert self.codes is not None
        return ((kept, np.sort(held)) for kept, held in splits(self.codes, count, self.grouping))

    def fingerprint(self) -> str:
        """A hash of everything here and of this release, under which to keep results."""
        release = importlib.metadata.version("thermohd")
        digest = hashlib.sha256(repr((release, self.x.shape, self.x.dtype, self.gap)).encode())
        for array in (self.x, self.classes, self.codes, self.runs):
            if array is not None and array.dtype.kind in "biuf":
                digest.update(np.ascontiguousarray(array).data)
            else:
                digest.update(ascii(np.asarray(array).tolist()).encode())
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Array | slice) -> Samples:
        part = self.at(rows, self.x[rows])
        if "hashes" in vars(self):
            part.hashes = self.hashes[rows]
        return part

    def at(self, rows: Array | slice, x: Array) -> Samples:
        """The samples `x`, with the labels and runs of `rows`."""
        part = copy.copy(self)
        for cached in ("hashes", "originals"):
            vars(part).pop(cached, None)
        part.x = x
        part.runs = None if self.runs is None else self.runs[rows]
        part.codes = None if self.codes is None else self.codes[rows]
        return part


def _checked_labels(y: Array) -> Array:
    if y.dtype.kind == "O":
        y = np.array(y.tolist()) if len(set(map(type, y))) == 1 else y
    if y.dtype.kind == "S":
        y = np.char.decode(y, "utf-8")
    if y.dtype.kind not in "biufU" or y.ndim != 1:
        raise ThermoHDError("labels must be all numbers or all text, with none missing")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        row = np.flatnonzero(~np.isfinite(y))[0]
        raise ThermoHDError(f"the label of sample {row + 1} is {y[row]}: fill it in or drop it")
    return y


@dataclass(frozen=True, eq=False)
class Dataset:
    """`samples` to learn from; `test`, if the data has its own split, is what gets scored.

    A `validation` part serves only to choose options. `schema` records how the data was read.
    """

    samples: Samples
    test: Samples | None = None
    validation: Samples | None = None
    schema: Schema = field(default_factory=Schema)

    def __post_init__(self) -> None:
        features = self.samples.x[:1].size
        for name, part in (("test", self.test), ("validation", self.validation)):
            if part is not None and part.x[:1].size != features:
                raise ThermoHDError(
                    f"the training part has {features} features and the {name} part "
                    f"{part.x[:1].size}"
                )

    @property
    def parts(self) -> list[Samples]:
        """The training, validation and test parts, as far as the data has them."""
        return [part for part in (self.samples, self.validation, self.test) if part is not None]

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The columns of a table that give the features."""
        return self.schema.columns

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for which each other column was not used."""
        return self.schema.left_out

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape of a sample, if it has several axes."""
        return self.samples.x.shape[1:] if self.samples.x.ndim > 2 else None

    def found(self, **findings: str) -> Dataset:
        """The same data, with these findings added to its schema."""
        schema = replace(self.schema, findings=self.schema.findings | findings)
        return replace(self, schema=schema)

    def describe(self, model: Model) -> Model:
        """`model`, knowing how to read data like this."""
        return replace(model, schema=self.schema)

    def require_labels(self) -> None:
        """Refuse data with a part that has no labels."""
        if any(part.codes is None for part in self.parts):
            raise ThermoHDError("the data has no labels to learn from and to score against")

    def split(self, fold: int = 0) -> tuple[Samples, Samples]:
        """The part to learn from and the part to score.

        Data with no split of its own gives up one of five folds: a fifth of each class, or of its
        runs.
        """
        self.require_labels()
        samples = self.samples
        if self.test is not None:
            return samples, self.test
        kept, held = next(islice(samples.folds(HELD_OUT_FOLDS), fold, None))
        if not len(held):
            advice = (
                "lower --window, to 1 if each row is a sample"
                if self.columns and self.shape
                else "check --label"
            )
            raise ThermoHDError(
                f"every sample has a label of its own, so none can be held out: {advice}"
            )
        return samples[kept], samples[held]


Data = str | PathLike[str] | Dataset | tuple[Array, Array] | Array | list[str]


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

"""`Samples` and `Dataset`, which hold labelled data in memory."""

import copy
import hashlib
import importlib.metadata
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.duplicates import originals, sample_hashes
from thermohd.golden.inputs.samples import checked_samples
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.model.model import Label, Model
from thermohd.golden.train.splits import Runs, class_indices, splits

#: Data with no test part is split into this many folds, and one of them is held out for scoring.
HELD_OUT_FOLDS = 5
_NO_LABELS = "the data has no labels to learn from and to score against"


class Samples:
    """An array of samples, with the label and the run of each.

    A *run* is a group of samples that resemble each other for a reason other than their class,
    such as the windows of one recording. Splits keep a run on one side, so that a score shows how
    the model does on a new run.

    Parameters
    ----------
    x : array_like
        The samples, along the first axis: numbers of shape (n, ...), or n lines of text.
    y : array_like of shape (n,), optional
        The label of each sample. Labels are all numbers or all text.
    runs : array_like of shape (n,), optional
        The run of each sample. The samples of a run are in the order of time.
    gap : int, default 1
        If a run has to be cut in two, this many training samples are dropped at the cut.

    Attributes
    ----------
    classes : ndarray or None
        The distinct labels, sorted.
    codes : ndarray of shape (n,) or None
        The index of each sample's label in `classes`.

    Examples
    --------
    >>> from thermohd import Samples
    >>> samples = Samples([[0.1, 2.0], [0.3, 1.5], [4.0, 0.2]], ["ok", "ok", "worn"])
    >>> len(samples), samples.classes.tolist(), samples.codes.tolist()
    (3, ['ok', 'worn'], [0, 0, 1])
    >>> samples[1:].y.tolist()
    ['ok', 'worn']
    """

    #: The name of each run, if `runs` holds indices into this list.
    run_names: Sequence[str] | None = None
    #: Set if the runs are stretches of one log. A confidence interval then counts this many
    #: consecutive samples as one independent observation.
    block: int | None = None

    def __init__(self, x: Any, y: Any = None, runs: Any = None, *, gap: int = 1) -> None:
        self.x = checked_samples(x)
        self.gap = gap
        self.runs = None if runs is None else self._per_sample(runs, "run")
        self.classes: Array | None = None
        self.codes: Array | None = None
        if y is not None:
            self.classes, self.codes = factorized(_checked_labels(self._per_sample(y, "label")))

    def _per_sample(self, values: Any, what: str) -> Array:
        """Return `values` as a vector, after checking that there is one for each sample."""
        array, n = np.asarray(values), len(self.x)
        if array.shape not in ((n,), (n, 1), (1, n)):
            raise ThermoHDError(f"{n} samples need one {what} each, not an array of {array.shape}")
        return array.reshape(n)

    @property
    def y(self) -> Array | None:
        """The label of each sample, or None if the samples have no labels."""
        return None if self.classes is None else self.classes[self.codes]

    @cached_property
    def hashes(self) -> Array:
        """A hash of each sample's values, by which duplicates are found."""
        return sample_hashes(self.x)

    @cached_property
    def originals(self) -> Array | None:
        """For each sample, the index of the first sample with the same values, which may be itself.

        The value is None if there are no duplicates or no labels.
        """
        return None if self.codes is None else originals(self.hashes, self.codes)

    @property
    def grouping(self) -> Runs | None:
        """The runs and duplicates that a split must keep together, or None if there are none."""
        if self.runs is None and self.originals is None:
            return None
        return Runs(self.runs, self.gap, self.originals)

    def run_name(self, run: Any) -> str:
        """Return the name by which messages and scores refer to a run.

        Parameters
        ----------
        run : int or str
            One of the values in `runs`.

        Returns
        -------
        str
            The run's file or ID if the reader found one, and otherwise "run" and the value.

        Examples
        --------
        >>> from thermohd import Samples
        >>> Samples([[1.0], [2.0]], runs=[7, 8]).run_name(7)
        'run 7'
        """
        return f"run {run}" if self.run_names is None else self.run_names[run]

    def counts(self) -> dict[Label, int]:
        """Count the samples of each class.

        Returns
        -------
        dict
            The number of samples for each label that occurs. It is empty if there are no labels.

        Examples
        --------
        >>> from thermohd import Samples
        >>> Samples([[1.0], [2.0], [3.0]], ["ok", "worn", "ok"]).counts()
        {'ok': 2, 'worn': 1}
        """
        if self.classes is None or self.codes is None:
            return {}
        pairs = zip(self.classes.tolist(), np.bincount(self.codes).tolist(), strict=False)
        return {label: count for label, count in pairs if count}

    def indexed(self) -> tuple[tuple[Label, ...], Array]:
        """Return the labels as class indices for training. There must be at least two classes.

        Returns
        -------
        labels : tuple
            The labels that occur, sorted.
        indices : ndarray of shape (n,)
            The index of each sample's label in `labels`.

        Examples
        --------
        >>> from thermohd import Samples
        >>> labels, indices = Samples([[1.0], [2.0], [3.0]], ["worn", "ok", "worn"]).indexed()
        >>> labels, indices.tolist()
        (('ok', 'worn'), [1, 0, 1])
        """
        if self.classes is None or self.codes is None:
            raise ThermoHDError(_NO_LABELS)
        return class_indices(self.codes, len(self), self.classes)

    def folds(self, count: int) -> Iterator[tuple[Array, Array]]:
        """Split labelled samples into stratified folds that keep runs and duplicates together.

        Parameters
        ----------
        count : int
            The number of folds.

        Returns
        -------
        iterator of (ndarray, ndarray)
            For each fold, the sorted indices of the samples to train on and of those to score.

        Examples
        --------
        >>> from thermohd import Samples
        >>> samples = Samples([[n] for n in range(12)], ["ok", "worn"] * 6)
        >>> [(len(train), len(test)) for train, test in samples.folds(3)]
        [(8, 4), (8, 4), (8, 4)]
        """
        if self.codes is None:
            raise ThermoHDError(_NO_LABELS)
        return ((kept, np.sort(held)) for kept, held in splits(self.codes, count, self.grouping))

    def fingerprint(self) -> str:
        """Hash the samples, labels and runs together with ThermoHD's version.

        Returns
        -------
        str
            A SHA-256 digest in hexadecimal. Commands that can resume use it as a cache key.

        Examples
        --------
        >>> from thermohd import Samples
        >>> Samples([[1.0]], ["ok"]).fingerprint() == Samples([[1.0]], ["worn"]).fingerprint()
        False
        """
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
        """Return the samples that a slice or an array of indices selects."""
        part = self.with_values(rows, self.x[rows])
        if "hashes" in vars(self):
            part.hashes = self.hashes[rows]
        return part

    def with_values(self, rows: Array | slice, x: Array) -> Samples:
        """Make samples from new values, with the labels and runs of some of these samples.

        Parameters
        ----------
        rows : ndarray or slice
            The samples whose labels and runs are taken.
        x : ndarray
            The new values: one sample for each of `rows`.

        Returns
        -------
        Samples
            The new samples. These samples do not change.

        Examples
        --------
        >>> from thermohd import Samples
        >>> samples = Samples([[1.0], [2.0], [3.0]], ["ok", "worn", "ok"])
        >>> doubled = samples.with_values(slice(2), 2 * samples.x[:2])
        >>> doubled.x.tolist(), doubled.y.tolist()
        ([[2.0], [4.0]], ['ok', 'worn'])
        """
        part = copy.copy(self)
        for cached in ("hashes", "originals"):
            vars(part).pop(cached, None)
        part.x = x
        part.runs = None if self.runs is None else self.runs[rows]
        part.codes = None if self.codes is None else self.codes[rows]
        return part


def _checked_labels(y: Array) -> Array:
    """Return the labels as a vector of numbers or of strings. Refuse mixed or missing labels."""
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
    """The training, validation and test parts of some data, and a record of how it was read.

    `thermohd.read` returns a `Dataset`, and every function that takes data accepts one.

    Parameters
    ----------
    samples : Samples
        The training part, or all of the data if it has no split of its own.
    test : Samples, optional
        The part on which a model is scored. Without it, `split` holds out a fifth of `samples`.
    validation : Samples, optional
        The part on which training options are compared.
    schema : Schema, optional
        The record of how files became samples: the columns, units, windows and so on.

    Examples
    --------
    >>> from thermohd import Dataset, Samples
    >>> training = Samples([[0.0, 1.0], [1.0, 0.0]], ["ok", "worn"])
    >>> dataset = Dataset(training, test=Samples([[0.9, 0.1]], ["worn"]))
    >>> [len(part) for part in dataset.parts]
    [2, 1]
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
        """The training, validation and test parts in that order, without any that is absent."""
        return [part for part in (self.samples, self.validation, self.test) if part is not None]

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the columns that give the features, or None if the data is not a table."""
        return self.schema.columns

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that are not features, each with the reason why it was left out."""
        return self.schema.left_out

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape of one sample, or None if a sample is a plain vector or a line of text."""
        return self.samples.x.shape[1:] if self.samples.x.ndim > 2 else None

    def with_findings(self, **findings: str) -> Dataset:
        """Record what a reader decided about the data, for `thermohd inspect` to show.

        Parameters
        ----------
        **findings : str
            A phrase for each subject that was decided: `parts`, `labels` or `runs`.

        Returns
        -------
        Dataset
            The same samples, with the phrases added to `schema.findings`.

        Examples
        --------
        >>> from thermohd import Dataset, Samples
        >>> data = Dataset(Samples([[1.0]], ["ok"]))
        >>> data.with_findings(labels="from the log book").schema.findings
        {'labels': 'from the log book'}
        """
        schema = replace(self.schema, findings=self.schema.findings | findings)
        return replace(self, schema=schema)

    def attach_schema(self, model: Model) -> Model:
        """Attach this data's schema to a model, so that new data is read in the same way.

        Parameters
        ----------
        model : Model
            A model that was trained on this data.

        Returns
        -------
        Model
            A copy of `model` with this data's `schema`.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> dataset = thermohd.read(load_iris(as_frame=True).frame)
        >>> classifier = thermohd.HDClassifier(dim=64).fit(dataset.samples.x, dataset.samples.y)
        >>> dataset.attach_schema(classifier.model_).columns[0]
        'sepal length (cm)'
        """
        return replace(model, schema=self.schema)

    def require_labels(self) -> None:
        """Raise `ThermoHDError` unless every part has labels.

        Examples
        --------
        >>> from thermohd import Dataset, Samples
        >>> Dataset(Samples([[1.0], [2.0]], ["ok", "worn"])).require_labels()
        """
        if any(part.codes is None for part in self.parts):
            raise ThermoHDError(_NO_LABELS)

    def split(self, fold: int = 0) -> tuple[Samples, Samples]:
        """Return the samples to train on and the samples to score.

        Data with a test part is split as it came. Other data is cut into five folds, each with a
        fifth of every class, or of its runs, and one fold is held out.

        Parameters
        ----------
        fold : int, default 0
            The fold to hold out, from 0 to 4. It has no effect on data with a test part.

        Returns
        -------
        training, test : Samples
            The samples to train on, and the samples to score.

        Examples
        --------
        >>> from thermohd import Dataset, Samples
        >>> dataset = Dataset(Samples([[n] for n in range(20)], ["ok", "worn"] * 10))
        >>> training, test = dataset.split()
        >>> len(training), test.counts()
        (16, {'ok': 2, 'worn': 2})
        """
        self.require_labels()
        require_range("the fold", operator.index(fold), 0, HELD_OUT_FOLDS - 1)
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


#: What a command accepts as data: a path, a `Dataset`, `(X, y)`, `X` alone, or lines of text.
Data = str | PathLike[str] | Dataset | tuple[Array, Array] | Array | list[str]


def column_indices(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the index in `names` of each `wanted` column. Refuse a column that is absent."""
    numbers = {name: number for number, name in enumerate(names)}
    if missing := [name for name in wanted if name not in numbers]:
        raise ThermoHDError(f"there is no column {format_list(missing)} among {format_list(names)}")
    return [numbers[name] for name in wanted]


def format_list(items: Sequence[Label]) -> str:
    """Format `items` for a message. A long list shows its first eight, its last and its length."""
    shown = ", ".join(repr(item) for item in items[:8])
    return shown if len(items) <= 8 else f"{shown}, ... {items[-1]!r} ({len(items):,} in all)"

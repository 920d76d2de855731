"""The `inspect` command: how the data will be read, and the option that overrides each guess."""

from dataclasses import dataclass
from typing import Unpack

from thermohd.data.dataset import Data
from thermohd.data.findings import findings, run_count
from thermohd.golden.model.model import Label
from thermohd.readers import read
from thermohd.reading_options import ReadingKeywords
from thermohd.scoring.inputs import missing_share
from thermohd.signatures import spell_out_options


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """How `train` would read the data.

    Attributes
    ----------
    samples, validation_samples, test_samples
        The number of samples in each part, or 0 for a part that is absent.
    shape
        The shape of one sample, which is empty for a line of text.
    classes, class_samples
        The classes of the training part, and the number of samples in each.
    columns, left_out
        The columns that give the features, and why each other column is not used.
    label_column, run_column, time_columns
        The columns that hold the class, name the run, and put the rows in order.
    runs
        The number of runs in the training part, or None if its samples are independent.
    missing
        The share of the training part's values that are missing.
    findings
        Each decision in words, with the option that overrides it.
    """

    samples: int
    validation_samples: int
    test_samples: int
    shape: tuple[int, ...]
    classes: list[Label]
    class_samples: dict[str, int]
    columns: tuple[str, ...] | None
    left_out: dict[str, str]
    label_column: str | None
    run_column: str | None
    time_columns: tuple[str, ...]
    runs: int | None
    missing: float
    findings: dict[str, str]


@spell_out_options
def inspect(data: Data, **reading: Unpack[ReadingKeywords]) -> Inspection:
    """Read the data as `train` would, and describe it without training.

    Parameters
    ----------
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.

    Returns
    -------
    Inspection
        The sizes, the classes, and what each column is used for.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> found = thermohd.inspect((X, y))
    >>> found.samples, found.shape, found.classes
    (150, (4,), [0, 1, 2])
    """
    dataset = read(data, **reading)
    samples, schema, counts = dataset.samples, dataset.schema, dataset.samples.counts()
    return Inspection(
        samples=len(samples),
        validation_samples=len(dataset.validation or ()),
        test_samples=len(dataset.test or ()),
        shape=samples.x.shape[1:],
        classes=list(counts),
        class_samples={str(label): count for label, count in counts.items()},
        columns=schema.columns,
        left_out=schema.left_out,
        label_column=schema.label_column,
        run_column=schema.run_column,
        time_columns=schema.time_columns,
        runs=run_count(samples),
        missing=missing_share(samples.x),
        findings=findings(dataset),
    )

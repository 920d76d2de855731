"""The `inspect` command: what the data is taken to be, and the option that overrides each guess."""

from dataclasses import dataclass
from typing import Any

from thermohd.data.dataset import Data
from thermohd.data.findings import findings, run_count
from thermohd.golden.model.model import Label
from thermohd.readers import read
from thermohd.scoring.inputs import missing_share


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """What `train` would make of the data.

    samples, validation_samples, test_samples: the sizes of the parts; 0 for one that is absent.
    shape: the shape of one sample, which is empty for a line of text.
    classes, class_samples: the classes of the training part, and the samples of each.
    columns, left_out: the columns that give the features, and why each other one is not used.
    runs: the number of runs in the training part, or None if its samples are independent.
    missing: the share of the training part's values that are missing.
    findings: each decision in words, with the option that overrides it.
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


def inspect(data: Data, **reading: Any) -> Inspection:
    """Read the data with the given `Reading` options, as `train` would, and say what it is."""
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

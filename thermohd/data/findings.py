"""What was decided about the data, in words, with the option that overrides each guess."""

import numpy as np

from .dataset import Dataset, Samples, listing


def run_count(samples: Samples) -> int | None:
    return None if samples.runs is None else len(np.unique(samples.runs))


def findings(dataset: Dataset) -> dict[str, str]:
    """For each subject that applies, what was decided, and in brackets how to override that."""
    schema, samples, noted = dataset.schema, dataset.samples, dataset.schema.findings
    found = {}
    if dataset.test is not None:
        named = noted.get("parts", "as the data names them")
        found["parts"] = f"{named} [--parts none]"
    if counts := samples.counts():
        column = f"from column {schema.label_column!r}" if schema.label_column else "as given"
        options = "--label COL, --label-from PLACE" if "labels" in noted else "--label COL"
        options = f" [{options}]" if "labels" in noted or schema.label_column else ""
        found["labels"] = f"{listing(list(counts))}, {noted.get('labels', column)}{options}"
    found["runs"] = _runs(dataset)
    if schema.time_columns:
        found["time"] = f"in the order of {listing(schema.time_columns)} [--time COL, --time none]"
    if schema.columns:
        found["features"] = f"{listing(schema.columns)} [--ignore COL]"
    if schema.left_out:
        reasons = [f"{name!r} ({reason})" for name, reason in schema.left_out.items()]
        found["left out"] = f"{', '.join(reasons)} [--keep COL]"
    if dataset.shape and (schema.columns or schema.stride):
        window, stride = dataset.shape[0], schema.stride or dataset.shape[0]
        found["windows"] = f"{window:,} rows, every {stride:,} rows [--window N, --stride N]"
    return found


def _runs(dataset: Dataset) -> str:
    schema, samples = dataset.schema, dataset.samples
    options = "--group COL, --group none" if schema.columns else "--group none"
    if samples.runs is None:
        return "none, so the samples count as independent" + " [--group COL]" * bool(schema.columns)
    if "runs" in schema.findings:
        origin = schema.findings["runs"]
    elif schema.run_column:
        origin = f"named by column {schema.run_column!r}"
    elif samples.run_names:
        origin = f"one for each file or folder, such as {samples.run_names[0]!r}"
    elif samples.block is not None:
        why = "neighbouring samples are alike" if samples.block > 1 else "the rows are a log"
        origin = f"one for each stretch of a label, since {why}"
    elif schema.columns or schema.stride:
        origin = "one for each stretch of a label, or each start of the clock"
    else:
        origin = "as given"
    return f"{run_count(samples):,}, {origin} [{options}]"

"""Telling the user what the readers decided about the data, and which option overrides it."""

import numpy as np

from .dataset import Dataset, Samples, format_list


def run_count(samples: Samples) -> int | None:
    """Return the number of distinct runs, or None if the samples have no runs."""
    return None if samples.runs is None else len(np.unique(samples.runs))


def findings(dataset: Dataset) -> dict[str, str]:
    """Describe what was decided about each subject, such as the labels, runs and features.

    Each description ends with the options that override the decision, in brackets.
    """
    schema, samples, noted = dataset.schema, dataset.samples, dataset.schema.findings
    descriptions = {}
    if dataset.test is not None:
        named = noted.get("parts", "as the data names them")
        descriptions["parts"] = f"{named} [--parts none]"
    if counts := samples.counts():
        column = f"from column {schema.label_column!r}" if schema.label_column else "as given"
        options = "--label COL, --label-from PLACE" if "labels" in noted else "--label COL"
        options = f" [{options}]" if "labels" in noted or schema.label_column else ""
        descriptions["labels"] = (
            f"{format_list(list(counts))}, {noted.get('labels', column)}{options}"
        )
    descriptions["runs"] = _describe_runs(dataset)
    if schema.time_columns:
        descriptions["time"] = (
            f"in the order of {format_list(schema.time_columns)} [--time COL, --time none]"
        )
    if schema.columns:
        descriptions["features"] = f"{format_list(schema.columns)} [--ignore COL]"
    if schema.left_out:
        reasons = [f"{name!r} ({reason})" for name, reason in schema.left_out.items()]
        descriptions["left out"] = f"{', '.join(reasons)} [--keep COL]"
    if dataset.shape and (schema.columns or schema.stride):
        window, stride = dataset.shape[0], schema.stride or dataset.shape[0]
        descriptions["windows"] = f"{window:,} rows, every {stride:,} rows [--window N, --stride N]"
    return descriptions


def _describe_runs(dataset: Dataset) -> str:
    """Describe how many runs the training part has, and where they come from."""
    schema, samples = dataset.schema, dataset.samples
    options = "--group COL, --group none" if schema.columns else "--group none"
    if samples.runs is None:
        advice = " [--group COL]" if schema.columns else ""
        return f"none, so the samples count as independent{advice}"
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

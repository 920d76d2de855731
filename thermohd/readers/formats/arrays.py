"""Reading files that hold whole samples instead of rows: named arrays, `.ts` and nested ARFF."""

import re
from collections.abc import Mapping

import numpy as np

from thermohd.data.dataset import Samples, format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import CONTAINERS, DataFile
from thermohd.readers.labels import as_labels
from thermohd.readers.names import LABELS, PARTS, RUNS, SAMPLES, split_part, split_role
from thermohd.readers.request import Request, library_errors_reported

from .containers import open_arrays

#: An ARFF file is searched for a nested table in this many characters at its start.
_ARFF_HEAD_CHARACTERS = 1 << 20


def read_samples(file: DataFile, request: Request) -> dict[str | None, Samples]:
    """Return the samples in `file` for each part that it names, with None for an unnamed part.

    The result is empty if the file is a table.
    """
    file.check_size()
    if file.format == "ts":
        return {None: _read_ts(file, request)}
    if file.format == "ARFF":
        with file.text(request.encoding) as text:
            relational = re.search(
                r"(?im)^\s*@attribute\b.*\srelational\s*$", text.read(_ARFF_HEAD_CHARACTERS)
            )
        return {None: _read_relational_arff(file, request)} if relational else {}
    # A lone matrix is a table if the user or the model refers to its columns.
    is_table = file.format == "npy" and (request.label or request.columns)
    if is_table or file.format not in CONTAINERS:
        return {}
    with open_arrays(file, request.sheet) as arrays:
        return _named_samples(arrays)


def _named_samples(arrays: Mapping[str, Array]) -> dict[str | None, Samples]:
    """Group arrays with names such as `X`, `y_train` or `train/images` into samples by part."""
    names: dict[tuple[str | None, str], list[str]] = {}
    for name in arrays:
        *groups, leaf = name.split("/")
        role, (part, *rest) = split_role(leaf)
        part = part or next(filter(None, (split_part(group)[0] for group in groups)), None)
        if role and not rest:
            names.setdefault((part, role), []).append(name)

    def member(part: str | None, role: str) -> Array | None:
        candidates = names.get((part, role), [])
        plainest = [name for name in candidates if name.lower() in ("x", "y", "groups")]
        if len(candidates := plainest or candidates) > 1:
            raise ThermoHDError(
                f"any of {format_list(candidates)} may hold the {role}: keep one, or choose a "
                "group with --sheet"
            )
        return arrays[candidates[0]] if candidates else None

    parts: dict[str | None, Samples] = {}
    for part in (*PARTS, None):
        # Beside a training part, a plain X is all the parts together.
        if (part is None and PARTS[0] in parts) or (x := member(part, SAMPLES)) is None:
            continue
        # A vector named x is one column of a table.
        if not x.dtype.names and (x.ndim > 1 or x.dtype.kind not in "biuf"):
            y, runs = member(part, LABELS), member(part, RUNS)
            parts[part] = Samples(x, y, runs if runs is not None and runs.size == len(x) else None)
    return parts


def _read_ts(file: DataFile, request: Request) -> Samples:
    """Read a `.ts` file, which has a sample on each line and colons between channels and class."""
    settings: dict[str, str] = {}
    series: list[Array] = []
    labels = []
    with file.text(request.encoding) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if line.startswith("@"):
                key, *values = line.lower().split()
                settings[key] = "".join(values[:1])
                if settings.get("@timestamps") == "true" or settings.get("@targetlabel") == "true":
                    raise ThermoHDError(f"{line} is not supported: save plain series with classes")
            elif line and "@data" in settings and line[0] not in "#%":
                channels = line.split(":")
                if settings.get("@classlabel") == "true":
                    labels.append(channels.pop().strip())
                try:
                    rows = [channel.replace("?", "nan").split(",") for channel in channels]
                    series.append(np.array(rows, float).T)
                except ValueError:
                    raise ThermoHDError(
                        f"line {number} is not channels of numbers that are all of one length"
                    ) from None
                if series[-1].shape != series[0].shape:
                    raise ThermoHDError(
                        f"line {number} has a series of shape {series[-1].shape}, but the first "
                        f"has {series[0].shape}: bring them to one length"
                    )
    if not series:
        raise ThermoHDError("it has no series below a line @data")
    x = np.stack(series)
    return Samples(x[..., 0] if x.shape[2] == 1 else x, as_labels(labels) if labels else None)


def _read_relational_arff(file: DataFile, request: Request) -> Samples:
    """Read an ARFF file of time series, in which each row of the nested table is a channel."""
    from scipy.io.arff import loadarff

    with library_errors_reported("ARFF"), file.text(request.encoding) as text:
        rows, metadata = loadarff(text)
        series, label = metadata.names()
        x = np.array([channels.tolist() for channels in rows[series]], float).swapaxes(1, 2)
    return Samples(x, as_labels([name.decode() for name in rows[label]]))

"""Reads files or arrays into a `Dataset`. A format's reader is imported only when it is needed.

Reading has three steps. `layout` decides which files hold the data, whether each is for training
or testing, and where the labels are. `assembly` reads the files, and decides what each column of a
table is for. `dependence` finds the samples that are too alike to be split between training and
scoring. The data set's schema records all these decisions.
"""

import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from thermohd.data.dataset import Data, Dataset, Samples
from thermohd.data.dependence import group_dependent_samples
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Model
from thermohd.reading_options import ReadingKeywords
from thermohd.signatures import spell_out_options

from .labels import refuse_measurements
from .request import Request, errors_prefixed


@spell_out_options
def read(
    data: Data,
    *,
    model: Model | None = None,
    labelled: bool | None = True,
    encoder: str | None = None,
    learning: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> Dataset:
    """Read a file or a folder, or wrap data that is already in memory.

    Parameters
    ----------
    data
        A file or a folder; or a data frame, `(X, y)`, `X` or a `Dataset`.
    model
        Read the data in the way that this model's training data was read.
    labelled
        Whether labels are required (True), optional (None) or skipped (False).
    encoder
        The encoder that will learn from the data. With "ngram", a file is read as lines of text.
    learning
        Whether `model` is going to learn from the data, which then needs a training part.

    Returns
    -------
    Dataset
        The samples, any validation and test parts, and a schema of how they were read.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> thermohd.read((X, y)).samples.x.shape
    (150, 4)
    """
    given: dict[str, Any] = dict(reading)  # `Request` converts these to its stricter types.
    request = Request(model=model, labelled=labelled, encoder=encoder, learning=learning, **given)
    if isinstance(data, Dataset):
        request.refuse_other_options("a Dataset")
        return data
    if not isinstance(data, str | PathLike):
        x, y = data if isinstance(data, tuple) else (data, None)
        return _checked(_from_memory(x, y, request), request)
    from .formats.folders import Unpacker
    from .layouts.assembly import assemble
    from .layouts.layout import find_layout

    with errors_prefixed(data), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        layout = find_layout(Path(data), request, Unpacker(Path(scratch)))
        return _checked(assemble(layout, request).with_findings(**layout.findings), request)


def _from_memory(x: Any, y: Any, request: Request) -> Dataset:
    """Make a data set of a data frame or of arrays, with the labels `y` if there are any."""
    from .layouts.assembly import assemble, dataset_from_arrays

    if not hasattr(x, "columns"):
        return dataset_from_arrays(Samples(x, y), request)
    from .data_file import DataFile
    from .entry import TABLES, Entry
    from .layouts.layout import Layout, with_parts_from_column
    from .source import table_from_frame
    from .tabular.windows import windowed

    source = table_from_frame(x).with_matching_names(request.names)
    layout = Layout(TABLES, [Entry(DataFile.from_path(Path("frame")), source=source)])
    if y is None:
        layout = with_parts_from_column(layout, request)
        return assemble(layout, request).with_findings(**layout.findings)
    # With a separate y, a data frame is a table of features, as it is to scikit-learn.
    numbers = [str(name).strip() for name, dtype in x.dtypes.items() if dtype.kind in "iuf"]
    kept = () if request.model else numbers
    dataset = assemble(layout, replace(request, keep=kept, labelled=False, rows_as_given=True))
    samples = Samples(dataset.samples.x, y, dataset.samples.runs)
    samples.run_names = dataset.samples.run_names
    stride = request.stride or dataset.schema.stride
    return replace(dataset, samples=windowed(samples, request.window_rows, stride))


def _checked(dataset: Dataset, request: Request) -> Dataset:
    """Make the last checks on a data set, and group its dependent samples into runs."""
    if request.stride and dataset.shape is None:
        raise ThermoHDError("--stride needs --window")
    schema, label = dataset.schema, dataset.schema.label_column
    if request.model is None and label not in request.keep:
        refuse_measurements(dataset.samples, label)
    for part in dataset.parts if request.labelled is not False else ():
        if request.is_off("group"):
            part.runs = None
        else:
            group_dependent_samples(
                part, timed=bool(schema.time_columns), images=bool(schema.image_depth)
            )
    off = tuple(filter(request.is_off, ("group", "time", "parts")))
    return replace(dataset, schema=replace(schema, switched_off=off))

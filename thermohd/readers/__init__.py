"""From files or arrays to a `Dataset`. The readers are imported only when data is read.

Reading has three steps. `layout` decides which files hold the data, which part each is of, and
where the labels are. `assembly` reads them, and for tables decides what each column is for.
`dependence` judges which samples are too alike to be split. The data set's schema records it all.
"""

import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from thermohd.data.dataset import Data, Dataset, Samples
from thermohd.data.dependence import in_blocks
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Model

from .labels import refuse_measurements
from .request import Request, naming


def read(
    data: Data, *, model: Model | None = None, labelled: bool | None = True, **options: Any
) -> Dataset:
    """Read a file or a folder, or wrap a data frame, `(X, y)` or `X`, with `Reading` options.

    Given a `model`, the data is read as the model's was. Labels are skipped if `labelled` is False,
    and optional if it is None.
    """
    request = Request(model=model, labelled=labelled, **options)
    if isinstance(data, Dataset):
        request.allow("a Dataset")
        return data
    if not isinstance(data, str | PathLike):
        x, y = data if isinstance(data, tuple) else (data, None)
        return _judged(_from_memory(x, y, request), request)
    from .formats.folders import Unpacker
    from .layouts.assembly import assemble
    from .layouts.layout import layout_of

    with naming(data), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        layout = layout_of(Path(data), request, Unpacker(Path(scratch)))
        return _judged(assemble(layout, request).found(**layout.findings), request)


def _from_memory(x: Any, y: Any, request: Request) -> Dataset:
    from .layouts.assembly import assemble, of_arrays

    if not hasattr(x, "columns"):
        return of_arrays(Samples(x, y), request)
    from .data_file import DataFile
    from .entry import TABLES, Entry
    from .layouts.layout import Layout, with_parts_from_column
    from .source import of_frame
    from .tabular.windows import windowed

    source = of_frame(x).respelt(request.names)
    layout = Layout(TABLES, [Entry(DataFile.at(Path("frame")), source=source)])
    if y is None:
        layout = with_parts_from_column(layout, request)
        return assemble(layout, request).found(**layout.findings)
    # Beside its own y, a frame is a table of features, as it is to scikit-learn.
    numbers = [str(name).strip() for name, dtype in x.dtypes.items() if dtype.kind in "iuf"]
    kept = () if request.model else numbers
    dataset = assemble(layout, replace(request, keep=kept, labelled=False, bare=True))
    samples = Samples(dataset.samples.x, y, dataset.samples.runs)
    samples.run_names = dataset.samples.run_names
    stride = request.stride or dataset.schema.stride
    return replace(dataset, samples=windowed(samples, request.window_rows, stride))


def _judged(dataset: Dataset, request: Request) -> Dataset:
    """The data set with the runs that its samples show, once it has passed the last checks."""
    if request.stride and dataset.shape is None:
        raise ThermoHDError("--stride needs --window")
    schema, label = dataset.schema, dataset.schema.label_column
    if request.model is None and label not in request.keep:
        refuse_measurements(dataset.samples, label)
    for part in dataset.parts if request.labelled is not False else ():
        if request.is_off("group"):
            part.runs = None
        else:
            in_blocks(part, timed=bool(schema.time_columns), images=bool(schema.image_depth))
    off = tuple(filter(request.is_off, ("group", "time", "parts")))
    return replace(dataset, schema=replace(schema, switched_off=off))

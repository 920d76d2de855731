"""The reader for samples that are already arrays: .npz, .npy and .mat files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..data import Dataset, Samples
from ..golden.arrays import Array
from ..golden.errors import ThermoHDError
from .folders import files
from .request import decoding

#: What the samples, their labels and their runs may be called, in any case.
_ROLES = (
    ("x", "data", "features", "images"),
    ("y", "labels", "label", "target"),
    ("groups", "runs"),
)


@contextmanager
def members(path: Path) -> Iterator[Mapping[str, Array]]:
    """The named arrays of a file, or of a folder of .npy files."""
    suffix = ".npy" if path.is_dir() else path.suffix.lower()
    with decoding(suffix):
        if suffix == ".mat":
            yield _matlab(path)
        elif suffix == ".npy":
            paths = files(path, [suffix]) if path.is_dir() else [path]
            yield {file.stem: np.lib.format.open_memmap(file, "r") for file in paths}
        else:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                yield archive


def _matlab(path: Path) -> dict[str, Array]:
    """A struct's fields count as variables."""
    from scipy.io import loadmat

    try:
        pending = [*loadmat(path, simplify_cells=True).items()]
    except NotImplementedError:
        raise ThermoHDError("it is in MATLAB's format 7.3: save it with -v7") from None
    arrays = {}
    for name, value in pending:
        if isinstance(value, dict):
            pending += value.items()
        elif not name.startswith("__"):
            array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
            # The rows of a character matrix are padded with spaces.
            arrays[name] = np.char.rstrip(array) if array.dtype.kind == "U" else array
    return arrays


def read_arrays(path: Path, *, bare: bool = False) -> Dataset | None:
    """`X` and `y`, or `X_train`, `y_train`, `X_test` and `y_test`. None if there is no such `X`.

    If `bare`, a .npy file's one array counts as `X`.
    """
    with members(path) as found:
        names = {name.lower(): name for name in found}
        if path.suffix.lower() == ".npy":
            names = {"x": path.stem} if bare and not found[path.stem].dtype.names else {}

        def member(role: tuple[str, ...], which: str) -> Array | None:
            keys = (key.strip("_") for r in role for key in (f"{r}_{which}", f"{which}_{r}"))
            return next((found[names[key]] for key in keys if key in names), None)

        def part(which: str) -> Samples | None:
            x, y, runs = (member(role, which) for role in _ROLES)
            # A vector named x is one column of a table.
            table = x is None or (x.ndim == 1 and x.dtype.kind in "biuf")
            return None if table else Samples(x, y, runs)

        first, test = part("train") or part(""), part("test")
    if first is None:
        return None if test is None else Dataset(test)
    return Dataset(first, test)

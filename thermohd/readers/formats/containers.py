"""Reading the named arrays in NumPy, MATLAB, HDF5, TDMS and IDX files."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import DataFile
from thermohd.readers.request import check_size, library_errors_reported

#: The third byte of an IDX file gives the type of its values.
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


@contextmanager
def open_arrays(file: DataFile, group: str | None = None) -> Iterator[Mapping[str, Array]]:
    """Open a file as a mapping from names to arrays, limited to one `group` if that is given.

    A nested array is called `group/name`. The single array of an `.npy` or IDX file is called `X`.
    """
    with library_errors_reported(file.format or "npz"):
        if file.format not in _READERS:
            with file.path.open("rb") as opened, np.lib.npyio.NpzFile(opened) as archive:
                yield archive
            return
        arrays = _READERS[file.format](file.path)
    if group is not None:
        if not (inside := {n: a for n, a in arrays.items() if n.startswith(f"{group}/")}):
            raise ThermoHDError(f"there is no group {group!r} among {format_list(list(arrays))}")
        arrays = inside
    yield arrays


def _read_npy(path: Path) -> dict[str, Array]:
    return {"X": np.lib.format.open_memmap(path, "r")}


def _read_idx(path: Path) -> dict[str, Array]:
    """Read an IDX file: two zero bytes, the type, the number of axes, their lengths, the values."""
    _, _, kind, axes = np.fromfile(path, np.uint8, 4).tolist()
    shape = np.fromfile(path, ">u4", axes, offset=4).tolist()
    values = np.fromfile(path, _IDX_TYPES[kind], offset=4 + 4 * axes).reshape(shape)
    return {"X": values.astype(values.dtype.newbyteorder("="), copy=False)}


def _read_tdms(path: Path) -> dict[str, Array]:
    from nptdms import TdmsFile

    contents = TdmsFile.read(path)
    if contents.file_status.incomplete_final_segment or not contents.groups():
        raise ValueError("it is cut short")
    return {f"{g.name}/{c.name}": c[:] for g in contents.groups() for c in g.channels()}


def _read_matlab(path: Path) -> dict[str, Array]:
    """Read a MATLAB file. A struct counts as a group, and so does each struct in an array."""
    from scipy.io import loadmat

    try:
        pending = [*loadmat(path, simplify_cells=True).items()]
    except NotImplementedError:  # Format 7.3 is HDF5.
        return _read_hdf5(path, matlab=True)
    arrays = {}
    for name, value in pending:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = dict(enumerate(value, 1))
        if isinstance(value, dict):
            pending += ((f"{name}/{key}", inner) for key, inner in value.items())
        elif not name.startswith("__"):
            array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
            # The rows of a character matrix are padded with spaces.
            arrays[name] = np.char.rstrip(array) if array.dtype.kind == "U" else array
    return arrays


def _read_hdf5(path: Path, *, matlab: bool = False) -> dict[str, Array]:
    """Read the datasets of an HDF5 file, with MATLAB's conventions if `matlab` is set."""
    import h5py

    datasets: dict[str, Any] = {}

    def collect(name: str, node: Any) -> None:
        # MATLAB keeps the contents of its cells in a group of its own, called #refs#.
        if isinstance(node, h5py.Dataset) and node.shape is not None and name[0] != "#":
            if node.external or node.is_virtual:
                raise ValueError(f"{name} is stored in another file")
            datasets[name] = node

    with h5py.File(path, "r") as file:
        file.visititems(collect)
        check_size(sum(math.prod(node.shape) for node in datasets.values()))
        return {
            name: _matlab_array(node) if matlab else np.asarray(node[()])
            for name, node in datasets.items()
        }


def _matlab_array(node: Any) -> Array:
    """Decode a MATLAB dataset, which has reversed axes, text in UTF-16 and cells as references."""
    array, kind = np.asarray(node[()]).T, node.attrs.get("MATLAB_class")
    if kind in (b"char", "char"):
        rows = np.atleast_2d(array).astype("<u2")
        array = np.array([row.tobytes().decode("utf-16-le").rstrip() for row in rows])
    elif kind in (b"cell", "cell"):
        array = np.array([_matlab_array(node.file[reference]) for reference in array.flat])
    return np.squeeze(array)


_READERS = {
    "npy": _read_npy,
    "IDX": _read_idx,
    "TDMS": _read_tdms,
    "MATLAB": _read_matlab,
    "HDF5": _read_hdf5,
}

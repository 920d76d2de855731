"""The reader for NumPy archives."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from .data import Dataset, Samples, listing
from .golden.errors import ThermoHDError


def read_npz(path: Path) -> Dataset:
    """`X` and `y`, or `X_train`, `y_train`, `X_test` and `y_test`, in upper or lower case."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            names = {name.lower(): name for name in archive.files}
            parts = [
                Samples(*(archive[names[key]] for key in (f"x{part}", f"y{part}") if key in names))
                for part in ("_train" if "x_train" in names else "", "_test")
                if f"x{part}" in names
            ]
    except ThermoHDError:
        raise
    except (ValueError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise ThermoHDError(f"it is not a .npz file of plain arrays ({error})") from None
    if not parts:
        raise ThermoHDError(
            "it needs arrays X and y, or X_train, y_train, X_test and y_test, but has "
            + (listing(list(names.values())) or "none")
        )
    return Dataset(parts[0], parts[1] if len(parts) > 1 else None)

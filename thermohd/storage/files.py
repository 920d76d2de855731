"""Opening the model that a command is given, and checking that its output is safe to write."""

import os
import stat
import zipfile
from collections.abc import Callable
from pathlib import Path

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file
from thermohd.golden.model.model import Model

FilePath = str | os.PathLike[str]
ModelOrPath = Model | FilePath
#: A function that tells whether an existing file is an earlier output of the same kind.
OwnKind = Callable[[Path], bool]

#: `has_signature` searches this many bytes at the start of a file.
_MARKED_BYTES = 1 << 12


def as_model(model: ModelOrPath) -> Model:
    """Return `model` itself, or load it if it is a path."""
    return model if isinstance(model, Model) else model_file.load(model)


def is_model(path: Path) -> bool:
    """Return whether the file is a ThermoHD model, of any format version."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"header.npy", "class_levels.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def has_signature(mark: bytes) -> OwnKind:
    """Return a function that tells whether a file has the bytes `mark` near its start."""

    def has_mark(path: Path) -> bool:
        with path.open("rb") as file:
            return mark in file.read(_MARKED_BYTES)

    return has_mark


def check_output(
    output: FilePath, *inputs: object, own: OwnKind = is_model, force: bool = False
) -> None:
    """Raise `ThermoHDError` if writing to `output` would destroy a file. Call it before any work.

    Without `force`, an existing file may be replaced only if it is empty or `own` recognises it as
    an earlier output, is not one of the `inputs`, and is not read-only. Inputs that are not paths
    are skipped.
    """
    path = Path(output)
    if not path.exists():
        return
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise ThermoHDError(f"{path} is {kind}; the output has to be a file")
    if force:
        return
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    if any(source.exists() and path.samefile(source) for source in sources):
        problem = "is an input of this command"
    elif path.stat().st_size and not own(path):
        problem = "already exists, and is not an earlier output of this kind"
    elif not path.stat().st_mode & stat.S_IWUSR:
        problem = "is read-only"
    else:
        return
    raise ThermoHDError(f"{path} {problem}: choose another output, or replace it with --force")

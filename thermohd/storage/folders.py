"""Checking and writing an output folder, as `build` and `export` do."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError

from .files import OwnKind, check_output


def check_folder(folder: Path, kinds: Mapping[str, OwnKind], *inputs: object, force: bool) -> None:
    """Apply `check_output` to each file that will be written in `folder`, which need not exist.

    `kinds` maps the name of each file to the function that recognises an earlier version of it.
    """
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise ThermoHDError(f"{nearest} is a file; the output has to be a folder")
    for name, own in kinds.items():
        check_output(folder / name, *inputs, own=own, force=force)


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, a mapping from names to contents, into `folder`.

    No file is replaced until all have been written, and a replaced file keeps its permissions.
    """
    with ExitStack() as stack:
        for name, contents in files.items():
            stack.enter_context(replacing(folder / name)).write_bytes(contents)

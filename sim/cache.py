"""The cache of compiled simulators and finished builds. An entry is checked at every use."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

log = logging.getLogger(__name__)

_CHECKSUMS = "SHA256SUMS"


def cache_folder() -> Path:
    return Path(os.environ.get("THERMOHD_CACHE") or platformdirs.user_cache_dir("thermohd"))


def cached(kind: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """The folder of the entry for `recipe`, whose `repr` holds all that its files depend on.

    If the entry is missing or damaged, `fill` writes its files into an empty folder first.
    """
    entry = cache_folder() / kind / hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
    if _is_intact(entry):
        return entry
    if entry.exists():
        log.warning("The cache's entry %s is damaged, so it is made again", entry)
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        (new := Path(scratch, "new")).mkdir()
        fill(new)
        (new / _CHECKSUMS).write_bytes(_checksums(new))
        try:
            if entry.exists() and not _is_intact(entry):
                shutil.move(entry, Path(scratch, "damaged"))
            new.rename(entry)
        except OSError:
            # Another process may have been quicker, and then its entry serves.
            if not _is_intact(entry):
                raise
    return entry


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / _CHECKSUMS).read_bytes() == _checksums(entry) != b""
    except OSError:
        return False


def _checksums(entry: Path) -> bytes:
    files = sorted(path for path in entry.iterdir() if path.name != _CHECKSUMS)
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files)
    return os.fsencode("".join(lines))

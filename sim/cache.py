"""The cache of compiled simulators and finished builds. Each use verifies an entry's checksums."""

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
    """Return the folder of the cache: $THERMOHD_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("THERMOHD_CACHE") or platformdirs.user_cache_dir("thermohd"))


def cached(kind: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """Return the folder of the cache entry for `recipe`, and make the entry if necessary.

    The `repr` of `recipe` must hold everything that the entry's files depend on. If the entry is
    missing or damaged, `fill` is called to write its files into an empty folder. `kind` is the
    subfolder of the cache.
    """
    entry = cache_folder() / kind / hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
    if _is_intact(entry):
        return entry
    if entry.exists():
        log.warning("The cache entry %s is damaged, so it is being rebuilt", entry)
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        fill(new)
        (new / _CHECKSUMS).write_bytes(_checksums(new))
        try:
            if entry.exists() and not _is_intact(entry):
                shutil.move(entry, Path(scratch, "damaged"))
            new.rename(entry)
        except OSError:
            # Another process may have made the entry first, in which case that one is used.
            if not _is_intact(entry):
                raise
    return entry


def _is_intact(entry: Path) -> bool:
    """Return whether `entry` has files, and they match its stored checksums."""
    try:
        return (entry / _CHECKSUMS).read_bytes() == _checksums(entry) != b""
    except OSError:
        return False


def _checksums(entry: Path) -> bytes:
    """Return the SHA-256 of each file in `entry`, in the format of sha256sum."""
    files = sorted(path for path in entry.iterdir() if path.name != _CHECKSUMS)
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files)
    return os.fsencode("".join(lines))

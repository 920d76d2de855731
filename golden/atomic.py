"""Writing a file so that a failure leaves the old one untouched."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds.

    A file that is replaced keeps its permissions, and its owner and group where the system allows.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".thermohd-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        if path.exists():
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(scratch, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, scratch)
        scratch.replace(path)

"""The SQLite files in which commands keep their progress, and how to tell them from others."""

import sqlite3
from contextlib import closing
from pathlib import Path

from thermohd.golden.atomic import replacing

from .files import OwnKind


def has_table(table: str, columns: str) -> OwnKind:
    """A test for the SQLite files that have a `table` with these `columns`."""

    def is_own(path: Path) -> bool:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            try:
                database.execute(f"SELECT {columns} FROM {table} LIMIT 0")
            except sqlite3.DatabaseError as error:
                # Any other error, such as a lock that is never released, says nothing of the kind.
                if error.sqlite_errorcode in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_NOTADB):
                    return False
        return True

    return is_own


def claim(path: Path, own: OwnKind) -> None:
    """Make `path` ready to open: create its folder, and empty a file that is of another kind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size and not own(path):
        with replacing(path) as scratch:
            scratch.touch()

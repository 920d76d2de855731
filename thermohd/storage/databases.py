"""Recognising and preparing the SQLite files in which commands save their progress."""

import sqlite3
from contextlib import closing
from pathlib import Path

from thermohd.golden.atomic import replacing

from .files import OwnKind


def has_table(table: str, columns: str) -> OwnKind:
    """Return a function that tells whether a file is a database with this table and columns."""

    def is_own(path: Path) -> bool:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            try:
                database.execute(f"SELECT {columns} FROM {table} LIMIT 0")
            except sqlite3.DatabaseError as error:
                # Other errors, such as a lock timeout, do not show that the file is a foreign one,
                # so they must not get it replaced.
                if error.sqlite_errorcode in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_NOTADB):
                    return False
        return True

    return is_own


def prepare_database(path: Path, own: OwnKind) -> None:
    """Prepare `path` for SQLite: create its folder, and empty the file if `own` rejects it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size and not own(path):
        with replacing(path) as scratch:
            scratch.touch()

"""A cache of finished work on disk, from which an interrupted command resumes."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from thermohd.golden.errors import ThermoHDError

from .databases import has_table, prepare_database

#: Tells whether a file holds a journal.
is_journal = has_table("done", "key, value")


class Journal:
    """A persistent cache whose keys and values are anything that JSON can hold.

    `subject` is part of every key, so one file can serve several data sets. `added` counts the
    values that this object had to compute.
    """

    def __init__(self, database: sqlite3.Connection, subject: str) -> None:
        self._database = database
        self._subject = subject
        self.added = 0
        database.execute("CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, value TEXT)")

    def get(self, key: object, work: Callable[[], Any]) -> Any:
        """Return the value for `key`. If there is none, call `work` and save its result first."""
        name = json.dumps([self._subject, key], sort_keys=True)
        row = self._database.execute("SELECT value FROM done WHERE key = ?", [name]).fetchone()
        if row is None:
            row = [json.dumps(work())]
            self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?)", [name, *row])
            self.added += 1
        return json.loads(row[0])


@contextmanager
def journal(path: Path, subject: str) -> Iterator[Journal]:
    """Open the journal for `subject` in the file `path`, which is created if necessary.

    A file that is not a journal is replaced, so the caller must call `check_output` first.
    """
    try:
        prepare_database(path, is_journal)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            yield Journal(database, subject)
    except sqlite3.Error as error:
        raise ThermoHDError(
            f"{path} cannot be used ({error}): move it away to start again"
        ) from None

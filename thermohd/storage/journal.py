"""Finished work, kept on disk so that an interrupted command can resume."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from thermohd.golden.errors import ThermoHDError

from .databases import claim, has_table

#: Whether a file is one in which a journal is kept.
is_journal = has_table("done", "key, value")


class Journal:
    """JSON values by JSON keys. Each is on disk before `get` returns it. `added` counts them."""

    def __init__(self, database: sqlite3.Connection, subject: str) -> None:
        self._database, self._subject, self.added = database, subject, 0
        database.execute("CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, value TEXT)")

    def get(self, key: object, work: Callable[[], Any]) -> Any:
        name = json.dumps([self._subject, key], sort_keys=True)
        row = self._database.execute("SELECT value FROM done WHERE key = ?", [name]).fetchone()
        if row is None:
            row = [json.dumps(work())]
            self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?)", [name, *row])
            self.added += 1
        return json.loads(row[0])


@contextmanager
def journal(path: Path, subject: str) -> Iterator[Journal]:
    """The entries in the file `path` that are about `subject`.

    A file of another kind is replaced, so the caller has to `check_output` first.
    """
    try:
        claim(path, is_journal)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            yield Journal(database, subject)
    except sqlite3.Error as error:
        raise ThermoHDError(
            f"{path} cannot be used ({error}): move it away to start again"
        ) from None

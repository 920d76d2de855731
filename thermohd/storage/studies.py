"""Opening the Optuna study of `tune`: in memory, in a file, or on a database server."""

import sqlite3
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import optuna
from sqlalchemy import make_url
from sqlalchemy.exc import IntegrityError, ProgrammingError, SQLAlchemyError

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.search.bayesian import OBJECTIVES

from .databases import has_table, prepare_database

#: How often to try to create the tables on a database server.
_ATTEMPTS = 5

#: Tells whether a file holds Optuna studies.
is_study = has_table("studies", "study_name")


@contextmanager
def study(name: str, place: str | Path | None) -> Iterator[optuna.Study]:
    """Create or resume the study `name`.

    `place` is a database URL, the path of a SQLite file, or None to keep the study in memory. A
    file that holds no studies is replaced, so the caller must call `check_output` first.
    """
    storage = None
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        storage = None if place is None else _storage(place)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield optuna.create_study(
                storage=storage,
                study_name=name,
                directions=["minimize"] * len(OBJECTIVES),
                load_if_exists=True,
            )
    except (SQLAlchemyError, sqlite3.Error, optuna.exceptions.StorageInternalError) as error:
        # The URL may hold a password, so it is not repeated.
        where = place if isinstance(place, Path) else "--storage"
        reason = str(getattr(error, "orig", None) or type(error).__name__).partition("\n")[0]
        raise ThermoHDError(f"the study cannot be kept in {where}: {reason}") from None
    finally:
        optuna.logging.set_verbosity(verbosity)
        if storage is not None:
            storage.remove_session()
            storage.engine.dispose()


def _storage(place: str | Path) -> optuna.storages.RDBStorage:
    """Connect to a SQLite file or a database server, and create Optuna's tables there."""
    if isinstance(place, Path):
        prepare_database(place, is_study)
        # Not every path can be written as a URL, so SQLAlchemy is given a ready connection.
        connect = {"creator": lambda: sqlite3.connect(place, timeout=60)}
        return optuna.storages.RDBStorage("sqlite://", engine_kwargs=connect)
    try:
        url = make_url(place)
    except ValueError, SQLAlchemyError:
        raise ThermoHDError(
            "--storage needs a URL such as postgresql://user@host/database"
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    for attempt in range(_ATTEMPTS):
        try:
            return optuna.storages.RDBStorage(url.render_as_string(hide_password=False))
        except ImportError:
            raise ThermoHDError(
                f"{url.drivername} needs its driver; for PostgreSQL, install the extra `postgresql`"
            ) from None
        except IntegrityError, ProgrammingError, AssertionError:
            # Workers that start together race to create the tables.
            if attempt + 1 == _ATTEMPTS:
                raise
            time.sleep(0.5)
    raise AssertionError

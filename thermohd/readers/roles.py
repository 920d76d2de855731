"""What each column of a table is for, judged from its values in the training part.

A column is a feature unless it copies the label, tells the time, names the runs or counts the rows.
A column's name only counts together with values that bear it out.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ..golden.arrays import Array
from ..golden.schema import folded
from .cells import is_missing
from .columns import FREE_TEXT, MAX_CATEGORIES, NUMBERS, TIMES, WORDS, Column
from .identifiers import Identifiers
from .names import is_id_name, is_label_name, is_run_name, is_time_name, words

TIMESTAMP, LABEL_COPY, COUNTER = (
    "a timestamp",
    "a copy of the label",
    "only follows the order of the rows",
)
#: A long table is judged from this many stretches of rows, with this many cells between them.
_STRETCHES, _MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 25, 50_000, 2000, 1 << 21
#: In a very wide table, only this many columns at each side can be anything but features.
_OUTER_COLUMNS = 512
#: Fewer rows than this show no pattern, and fewer than the second only an exact one.
_FEW_ROWS, _SOME_ROWS = 10, 30
#: A counter's steps vary less than this share of their mean. Those of sorted readings vary more.
_EVEN = 0.65
#: A column gives the label away if it leaves under this share of the mistakes of guessing.
_GIVING_AWAY = 0.1


@dataclass
class Roles:
    """`left_out` has the reason for each column that is no feature, the `run_column` included."""

    left_out: dict[str, str] = field(default_factory=dict)
    run_column: str | None = None
    time_columns: tuple[str, ...] = ()
    giving_away: list[str] = field(default_factory=list)


def decide_roles(
    columns: list[Column], y: Array | None, files: Array, *, kept: Collection[str], find_runs: bool
) -> Roles:
    """The roles of `columns`, for rows of classes `y` from `files`. Those `kept` stay features."""
    roles = Roles({c.name: c.kind or "empty" for c in columns if c.kind in (None, FREE_TEXT)})
    roles.left_out |= {c.name: TIMESTAMP for c in columns if c.kind == TIMES}
    rows = _judged_rows(len(files), len(columns))
    outer = columns[:_OUTER_COLUMNS] + columns[_OUTER_COLUMNS:][-_OUTER_COLUMNS:]
    values = {c: c.values()[rows].astype(float) for c in outer if c.name not in roles.left_out}
    values = {c: np.where(np.isinf(v), np.nan, v) for c, v in values.items()}
    labels, files = np.zeros(len(rows), int) if y is None else y[rows], files[rows]

    doubtful, clock = {}, None
    for column, found in values.items():
        if column.name in kept:
            continue
        if y is not None and _copies(column, found, labels) and _copies(column, column.values(), y):
            doubtful[column.name] = LABEL_COPY
        elif column.kind == NUMBERS and (role := _role_in_time(column.name, found, files)):
            doubtful[column.name], clock = role, found if clock is None else clock
    timestamps = [
        c for c in columns if TIMESTAMP in (roles.left_out.get(c.name), doubtful.get(c.name))
    ]
    roles.time_columns = tuple(column.name for column in timestamps)

    readings = {
        c.name: v for c, v in values.items() if c.kind == NUMBERS and c.name not in doubtful
    }
    identifiers = Identifiers(labels, files, clock, readings)
    strengths = {}
    for column, found in values.items():
        if column.name in kept or doubtful.get(column.name) in (LABEL_COPY, TIMESTAMP):
            continue
        named = is_run_name(column.name) or is_id_name(column.name)
        evidence = identifiers.evidence(column, found, named=named)
        if evidence is not None:
            doubtful[column.name] = "an ID"
            if evidence and find_runs:
                strengths[column.name] = evidence
    if strengths:
        roles.run_column = max(strengths, key=lambda name: strengths[name])
        doubtful[roles.run_column] = "names the runs"

    for column in columns:
        if column.kind == WORDS and column.name not in doubtful:
            distinct = len({folded(word) for word in column.words if not is_missing(word)})
            rare = column.name not in kept and 2 * distinct > np.isfinite(column.values()).sum()
            if distinct > MAX_CATEGORIES or rare or not distinct:
                roles.left_out[column.name] = FREE_TEXT if distinct else "empty"
    # A table's only reading may well be a ramp, or a switch that settles the class.
    if len(roles.left_out | doubtful) == len(columns):
        suspects = (LABEL_COPY, COUNTER)
        doubtful = {
            n: role for n, role in doubtful.items() if role not in suspects or is_label_name(n)
        }
    roles.left_out |= doubtful
    features = ((c.name, v) for c, v in values.items() if c.name not in roles.left_out)
    roles.giving_away = [name for name, found in features if _gives_away(found, labels)]
    return roles


def _judged_rows(rows: int, columns: int) -> Array:
    most = min(max(_MOST_CELLS // max(columns, 1), _LEAST_ROWS), _MOST_ROWS)
    if rows <= most:
        return np.arange(rows)
    length = most // _STRETCHES
    starts = np.linspace(0, rows - length, _STRETCHES).astype(int)
    return np.asarray((starts[:, None] + np.arange(length)).ravel())


def _copies(column: Column, values: Array, y: Array) -> bool:
    """Whether each class has one value of its own, or none, as a second spelling of it has."""
    present = ~np.isnan(values)
    # One class may be written as an empty cell, or any cell may have been left out.
    own = np.full(int(y.max()) + 1, np.nan)
    own[y[present]] = values[present]
    if (own[y[present]] != values[present]).any():
        return False
    own = own[np.bincount(y) > 0]
    enough = is_label_name(column.name) or present.sum() >= max(_FEW_ROWS, 3 * len(own))
    return bool(enough and len(np.unique(own)) == len(own) > 1)


def _role_in_time(name: str, values: Array, files: Array) -> str | None:
    """Whether the numbers are a timestamp or a counter. Either may start again, or skip a step."""
    present = ~np.isnan(values)
    values, files = values[present], files[present]
    steps = np.diff(values)[files[1:] == files[:-1]]
    if len(values) < _FEW_ROWS or not steps.any():
        return None
    steps = steps if (steps > 0).sum() >= (steps < 0).sum() else -steps
    steady = (steps > 0).sum() > 0.9 * np.count_nonzero(steps)
    unix = 1e9 < values.min() <= values.max() < 2 * values.min()
    if steady and (unix or is_time_name(name)):
        return TIMESTAMP
    usual = np.median(steps)
    counts = usual > 0 and np.isclose(steps, usual, atol=0).mean() >= 0.75
    if counts or (steady and len(values) >= _SOME_ROWS and _is_even(steps[steps >= 0])):
        return TIMESTAMP if is_time_name(name) else COUNTER
    # The rows may have been shuffled since they were timed or numbered.
    distinct = np.unique(values)
    if len(distinct) < _SOME_ROWS:
        return None
    once = len(distinct) == len(values)
    if is_time_name(name) and (
        unix or "timestamp" in words(name) or (once and _is_even(np.diff(distinct)))
    ):
        return TIMESTAMP
    whole = (distinct == np.rint(distinct)).all()
    return "an ID" if once and whole and np.ptp(distinct) < 1.5 * len(distinct) else None


def _is_even(steps: Array) -> bool:
    """Whether the steps have one pace, apart from a few pauses. A slow clock moves every few rows."""
    waits = np.diff(np.flatnonzero(steps))
    if len(waits) > _FEW_ROWS and waits.mean() < 5 and waits.std() < 0.3 * waits.mean():
        steps = steps[steps > 0]
    steps = steps[steps <= np.quantile(steps, 0.98)]
    return bool(steps.std() < _EVEN * steps.mean())


def _gives_away(values: Array, y: Array) -> bool:
    """Whether rows with nearly the same value nearly always have the same class."""
    if len(y) < _SOME_ROWS:
        return False
    shares = np.bincount(y) / len(y)
    # Rows of one value are shuffled, or a table sorted by class would seem to agree.
    shuffled = np.random.default_rng(0).permutation(len(y))
    ordered = y[shuffled[np.argsort(values[shuffled])]]
    changes = np.count_nonzero(np.diff(ordered)) - (np.count_nonzero(shares) - 1)
    return bool(changes < _GIVING_AWAY * (1 - shares @ shares) * len(y))

"""What each column of a table is for, judged from its values in the training part.

A column is a feature unless it copies the label, tells the time, names the runs or counts the rows.
A column's name only counts together with values that bear it out.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.inputs.samples import finite
from thermohd.readers.names import is_label_name, is_time_name, words
from thermohd.readers.source import distinct_texts

from .columns import FREE_TEXT, MAX_CATEGORIES, NUMBERS, TIMES, WORDS, Column
from .features import categories_of
from .identifiers import Table, claim_of

TIMESTAMP = "a timestamp"
LABEL_COPY = "a copy of the label"
COUNTER = "only follows the order of the rows"
IDENTIFIER = "an ID"
#: A long table is judged from this many stretches of rows, which together have these sizes.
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
    unusable = {None: "empty", FREE_TEXT: FREE_TEXT, TIMES: TIMESTAMP}
    left_out = {c.name: unusable[c.kind] for c in columns if c.kind in unusable}
    rows = _judged_rows(len(files), len(columns))
    outer = columns[:_OUTER_COLUMNS] + columns[_OUTER_COLUMNS:][-_OUTER_COLUMNS:]
    values = {c: finite(c.values()[rows].astype(float)) for c in outer if c.name not in left_out}
    labels = np.zeros(len(rows), np.int64) if y is None else y[rows].astype(np.int64)
    files = files[rows].astype(np.int64)
    open_to_doubt = {column: found for column, found in values.items() if column.name not in kept}

    roles = {}
    for column, found in open_to_doubt.items():
        if y is not None and _copies(column, found, labels) and _copies(column, column.values(), y):
            roles[column.name] = LABEL_COPY
        elif column.kind == NUMBERS and (role := _role_in_time(column.name, found, files)):
            roles[column.name] = role
    times = [c for c in columns if (left_out.get(c.name) or roles.get(c.name)) == TIMESTAMP]
    counters = [c for c in columns if roles.get(c.name) == COUNTER]
    readings = {c.name: v for c, v in values.items() if c.kind == NUMBERS and c.name not in roles}
    table = Table(labels, files, _ticks([*times, *counters], rows), readings)

    claims = {}
    for column, found in open_to_doubt.items():
        taken = roles.get(column.name) in (LABEL_COPY, TIMESTAMP)
        if not taken and (claim := claim_of(column, found, table)):
            roles[column.name], claims[column.name] = IDENTIFIER, claim
    run_column = max(claims, key=lambda name: claims[name], default=None)
    if run_column and find_runs and claims[run_column].can_name_runs:
        roles[run_column] = "names the runs"
    else:
        run_column = None

    for column in (c for c in columns if c.kind == WORDS and c.name not in roles):
        if fault := _fault_as_categories(column, kept=column.name in kept):
            left_out[column.name] = fault
    # A table's only reading may well be a ramp, or a switch that settles the class.
    if len(left_out | roles) == len(columns):
        doubtful = (LABEL_COPY, COUNTER)
        roles = {n: role for n, role in roles.items() if role not in doubtful or is_label_name(n)}
    left_out |= roles
    features = {c.name: found for c, found in values.items() if c.name not in left_out}
    return Roles(
        left_out={c.name: left_out[c.name] for c in columns if c.name in left_out},
        run_column=run_column,
        time_columns=tuple(column.name for column in times),
        giving_away=[name for name, found in features.items() if _gives_away(found, labels)],
    )


def is_timestamp(column: Column) -> bool:
    """Whether a column's values bear out that it is the time."""
    if column.kind != NUMBERS:
        return column.kind == TIMES
    values = finite(column.values()[:_MOST_ROWS])
    return _role_in_time(column.name, values, np.zeros(len(values), int)) == TIMESTAMP


def _ticks(clocks: list[Column], rows: Array) -> Array | None:
    """For each of `rows`, a number that is the same where the first of the `clocks` is."""
    for column in clocks:
        if column.kind == NUMBERS:
            return np.asarray(column.values()[rows])
        if column.times:
            return distinct_texts(column.written_times().take(rows))[1]
    return None


def _fault_as_categories(column: Column, *, kept: bool) -> str | None:
    """Why a column of words cannot give a feature for each word, if it cannot."""
    if not (count := len(categories_of(column))):
        return "empty"
    filled = np.isfinite(column.values())
    # A few comments in a long log are no category, even if one is repeated.
    repeats = filled.sum() >= max(2 * count, min(_FEW_ROWS, len(filled) / 10))
    return None if (kept or repeats) and count <= MAX_CATEGORIES else FREE_TEXT


def _judged_rows(rows: int, columns: int) -> Array:
    most = min(max(_MOST_CELLS // max(columns, 1), _LEAST_ROWS), _MOST_ROWS)
    if rows <= most:
        return np.arange(rows)
    length = most // _STRETCHES
    starts = np.linspace(0, rows - length, _STRETCHES).astype(int)
    return np.asarray((starts[:, None] + np.arange(length)).ravel())


def _copies(column: Column, values: Array, y: Array) -> bool:
    """Whether each class has one value of its own, as a second spelling of the label would."""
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
    ticks = once and _is_even(np.diff(distinct))
    if is_time_name(name) and (unix or ticks or "timestamp" in words(name)):
        return TIMESTAMP
    whole = (distinct == np.rint(distinct)).all()
    return IDENTIFIER if once and whole and np.ptp(distinct) < 1.5 * len(distinct) else None


def _is_even(steps: Array) -> bool:
    """Whether the steps have one pace, but for a few pauses. A slow clock waits a few rows."""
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

"""Deciding the role of each column of a table, from its values in the training part.

A column is a feature unless it copies the label, tells the time, names the runs or counts the rows.
A column's name counts only if its values support it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.inputs.samples import finite
from thermohd.readers.names import is_label_name, is_time_name, words
from thermohd.readers.source import distinct_texts

from .columns import FREE_TEXT, MAX_CATEGORIES, NUMBERS, TIMES, WORDS, Column
from .features import category_names
from .identifiers import Table, identifier_claim

#: The reasons for leaving a column out, as the user reads them.
TIMESTAMP = "a timestamp"
LABEL_COPY = "a copy of the label"
COUNTER = "only follows the order of the rows"
IDENTIFIER = "an ID"
#: A long table is judged from this many evenly spaced stretches of rows.
_STRETCHES = 25
#: Together the stretches have about `_EXAMINED_CELLS` cells, within these limits on their rows.
_MIN_EXAMINED_ROWS = 2000
_MAX_EXAMINED_ROWS = 50_000
_EXAMINED_CELLS = 1 << 21
#: In a very wide table, only this many columns at each side can be anything but features.
_OUTER_COLUMNS = 512
#: It takes this many rows to trust an exact pattern, and this many to trust a statistical one.
_ROWS_FOR_EXACT_TEST = 10
_ROWS_FOR_STATISTICS = 30
#: A counter's steps deviate by less than this share of their mean. Sorted readings deviate more.
_MAX_STEP_DEVIATION = 0.65
#: A column leaks the label if it leaves less than this share of the errors of random guessing.
_LEAK_ERROR_SHARE = 0.1


@dataclass
class Roles:
    """The roles of a table's columns.

    left_out: the columns that are not features, each with the reason.
    run_column: the column that names the runs, which is also in `left_out`.
    time_columns: the columns that tell the time, which are also in `left_out`.
    leaking: the features that predict the label almost perfectly by themselves.
    """

    left_out: dict[str, str] = field(default_factory=dict)
    run_column: str | None = None
    time_columns: tuple[str, ...] = ()
    leaking: list[str] = field(default_factory=list)


def decide_roles(
    columns: list[Column], y: Array | None, files: Array, *, kept: Collection[str], find_runs: bool
) -> Roles:
    """Decide the roles of `columns`, given each row's class index `y` and file index `files`.

    The columns named in `kept` stay features. A column of runs is chosen only if `find_runs`.
    """
    unusable = {None: "empty", FREE_TEXT: FREE_TEXT, TIMES: TIMESTAMP}
    left_out = {c.name: unusable[c.kind] for c in columns if c.kind in unusable}
    rows = _examined_rows(len(files), len(columns))
    outer = columns[:_OUTER_COLUMNS] + columns[_OUTER_COLUMNS:][-_OUTER_COLUMNS:]
    examined = {c: finite(c.values()[rows].astype(float)) for c in outer if c.name not in left_out}
    labels = np.zeros(len(rows), np.int64) if y is None else y[rows].astype(np.int64)
    files = files[rows].astype(np.int64)
    undecided = {column: values for column, values in examined.items() if column.name not in kept}

    roles = _label_copies_and_clocks(undecided, labels, files, y)
    times = [c for c in columns if (left_out.get(c.name) or roles.get(c.name)) == TIMESTAMP]
    counters = [c for c in columns if roles.get(c.name) == COUNTER]
    readings = {c.name: v for c, v in examined.items() if c.kind == NUMBERS and c.name not in roles}
    table = Table(labels, files, _time_keys([*times, *counters], rows), readings)
    run_column = _mark_identifiers(roles, undecided, table, find_runs=find_runs)

    for column in (c for c in columns if c.kind == WORDS and c.name not in roles):
        if reason := _why_not_categorical(column, kept=column.name in kept):
            left_out[column.name] = reason
    # If no feature would be left, the "counter" may be a reading that ramps, and the "copy of the
    # label" a switch that decides the class.
    if len(left_out | roles) == len(columns):
        doubtful = (LABEL_COPY, COUNTER)
        roles = {n: role for n, role in roles.items() if role not in doubtful or is_label_name(n)}
    left_out |= roles
    features = {c.name: values for c, values in examined.items() if c.name not in left_out}
    return Roles(
        left_out={c.name: left_out[c.name] for c in columns if c.name in left_out},
        run_column=run_column,
        time_columns=tuple(column.name for column in times),
        leaking=[name for name, values in features.items() if _leaks_label(values, labels)],
    )


def _label_copies_and_clocks(
    examined: dict[Column, Array], labels: Array, files: Array, y: Array | None
) -> dict[str, str]:
    """Return the role of each column that copies the label, tells the time or numbers the rows.

    `examined`, `labels` and `files` cover the examined rows. A copy of the label is confirmed
    against `y`, which covers all the rows.
    """
    roles = {}
    for column, values in examined.items():
        if (
            y is not None
            and _copies_label(column, values, labels)
            and _copies_label(column, column.values(), y)
        ):
            roles[column.name] = LABEL_COPY
        elif column.kind == NUMBERS and (role := _sequence_role(column.name, values, files)):
            roles[column.name] = role
    return roles


def _mark_identifiers(
    roles: dict[str, str], examined: dict[Column, Array], table: Table, *, find_runs: bool
) -> str | None:
    """Add the ID columns to `roles`, and return the one that names the runs, if any does."""
    claims = {}
    for column, values in examined.items():
        taken = roles.get(column.name) in (LABEL_COPY, TIMESTAMP)
        if not taken and (claim := identifier_claim(column, values, table)):
            roles[column.name] = IDENTIFIER
            claims[column.name] = claim
    best = max(claims, key=lambda name: claims[name], default=None)
    if not (best and find_runs and claims[best].can_name_runs):
        return None
    roles[best] = "names the runs"
    return best


def is_timestamp(column: Column) -> bool:
    """Return whether a column's values show that it tells the time."""
    if column.kind != NUMBERS:
        return column.kind == TIMES
    values = finite(column.values()[:_MAX_EXAMINED_ROWS])
    return _sequence_role(column.name, values, np.zeros(len(values), int)) == TIMESTAMP


def _time_keys(clocks: list[Column], rows: Array) -> Array | None:
    """Return a number for each of `rows` that is equal where the first usable clock is equal."""
    for column in clocks:
        if column.kind == NUMBERS:
            return np.asarray(column.values()[rows])
        if column.times:
            return distinct_texts(column.written_times().take(rows))[1]
    return None


def _why_not_categorical(column: Column, *, kept: bool) -> str | None:
    """Return the reason why a column of words cannot be one-hot encoded, or None if it can."""
    if not (count := len(category_names(column))):
        return "empty"
    filled = np.isfinite(column.values())
    # A few comments in a long log are not categories, even if one is repeated.
    repeats = filled.sum() >= max(2 * count, min(_ROWS_FOR_EXACT_TEST, len(filled) / 10))
    return None if (kept or repeats) and count <= MAX_CATEGORIES else FREE_TEXT


def _examined_rows(rows: int, columns: int) -> Array:
    """Return the indices of the rows to examine in a table of this size."""
    limit = min(max(_EXAMINED_CELLS // max(columns, 1), _MIN_EXAMINED_ROWS), _MAX_EXAMINED_ROWS)
    if rows <= limit:
        return np.arange(rows)
    length = limit // _STRETCHES
    starts = np.linspace(0, rows - length, _STRETCHES).astype(int)
    return np.asarray((starts[:, None] + np.arange(length)).ravel())


def _copies_label(column: Column, values: Array, y: Array) -> bool:
    """Return whether each class has one value of its own, as a second spelling of the label has."""
    present = ~np.isnan(values)
    # One class may be written as an empty cell, or any cell may have been left out.
    class_values = np.full(int(y.max()) + 1, np.nan)
    class_values[y[present]] = values[present]
    if (class_values[y[present]] != values[present]).any():
        return False
    class_values = class_values[np.bincount(y) > 0]
    enough = is_label_name(column.name) or present.sum() >= max(
        _ROWS_FOR_EXACT_TEST, 3 * len(class_values)
    )
    return bool(enough and len(np.unique(class_values)) == len(class_values) > 1)


def _sequence_role(name: str, values: Array, files: Array) -> str | None:
    """Return `TIMESTAMP`, `COUNTER` or `IDENTIFIER` if the numbers form a sequence, or else None.

    A clock or a counter may restart or skip a step. Shuffled row numbers are an `IDENTIFIER`.
    """
    present = ~np.isnan(values)
    values, files = values[present], files[present]
    steps = np.diff(values)[files[1:] == files[:-1]]
    if len(values) < _ROWS_FOR_EXACT_TEST or not steps.any():
        return None
    steps = steps if (steps > 0).sum() >= (steps < 0).sum() else -steps
    monotonic = (steps > 0).sum() > 0.9 * np.count_nonzero(steps)
    is_unix_time = 1e9 < values.min() <= values.max() < 2 * values.min()
    if monotonic and (is_unix_time or is_time_name(name)):
        return TIMESTAMP
    usual_step = np.median(steps)
    constant_step = usual_step > 0 and np.isclose(steps, usual_step, atol=0).mean() >= 0.75
    if constant_step or (
        monotonic and len(values) >= _ROWS_FOR_STATISTICS and _are_even_steps(steps[steps >= 0])
    ):
        return TIMESTAMP if is_time_name(name) else COUNTER
    # The rows may have been shuffled since they were timed or numbered.
    distinct = np.unique(values)
    if len(distinct) < _ROWS_FOR_STATISTICS:
        return None
    all_distinct = len(distinct) == len(values)
    evenly_spaced = all_distinct and _are_even_steps(np.diff(distinct))
    if is_time_name(name) and (is_unix_time or evenly_spaced or "timestamp" in words(name)):
        return TIMESTAMP
    whole = (distinct == np.rint(distinct)).all()
    return IDENTIFIER if all_distinct and whole and np.ptp(distinct) < 1.5 * len(distinct) else None


def _are_even_steps(steps: Array) -> bool:
    """Return whether the steps are nearly equal, apart from a few pauses.

    Steps of zero are ignored if they come regularly, as from a clock that is slower than the rows.
    """
    waits = np.diff(np.flatnonzero(steps))
    if len(waits) > _ROWS_FOR_EXACT_TEST and waits.mean() < 5 and waits.std() < 0.3 * waits.mean():
        steps = steps[steps > 0]
    steps = steps[steps <= np.quantile(steps, 0.98)]
    return bool(steps.std() < _MAX_STEP_DEVIATION * steps.mean())


def _leaks_label(values: Array, y: Array) -> bool:
    """Return whether rows with nearly the same value nearly always have the same class."""
    if len(y) < _ROWS_FOR_STATISTICS:
        return False
    shares = np.bincount(y) / len(y)
    # Rows of one value are shuffled, or a table sorted by class would seem to agree.
    shuffled = np.random.default_rng(0).permutation(len(y))
    ordered = y[shuffled[np.argsort(values[shuffled])]]
    changes = np.count_nonzero(np.diff(ordered)) - (np.count_nonzero(shares) - 1)
    return bool(changes < _LEAK_ERROR_SHARE * (1 - shares @ shares) * len(y))

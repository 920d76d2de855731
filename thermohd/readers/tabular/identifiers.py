"""Telling a column that names machines, people or batches from one that measures something.

A column of whole numbers or words whose values repeat is an ID if it is called one, or if:

- its rows are laid out as runs are, and each value has offsets of its own in the readings;
- each of many values has one class, in no order;
- it tells apart the rows that have the same time; or
- it numbers blocks of rows.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.readers.names import is_id_name, is_run_name, only_numbered

from .columns import MAX_CATEGORIES, WORDS, Column

#: Without a name that says so, it takes this many different values to be an ID.
_LEAST_VALUES = 4
#: It takes this many, if the only sign is that each value has one class or one block.
_MANY_VALUES = 10
#: Rows that come in blocks usually have at least this many in a block.
_BLOCK_ROWS = 5
#: Blocks of unequal length count as numbered, with no other sign, only up to this many.
_MOST_NUMBERED = 64
_MOST_READINGS = 32
#: An ID's own offsets make up at least this share of the variance of some reading.
_OFFSET_SHARE = 0.3


class Claim(NamedTuple):
    """An ID's claim to name the runs. Claims compare by their fields, in this order."""

    can_name_runs: bool
    ties_rows: bool = False
    is_called_one: bool = False
    has_enough_values: bool = False
    coarseness: int = 0


@dataclass(frozen=True)
class Table:
    """Each row's class `y`, its file, its time on some `clock`, and its `readings` by column."""

    y: Array
    files: Array
    clock: Array | None
    readings: dict[str, Array]

    @cached_property
    def files_are_runs(self) -> bool:
        """Whether every class has several files, so that whole files can be held out."""
        classes = np.unique(self.files * (self.y.max() + 1) + self.y) % (self.y.max() + 1)
        return bool(np.unique(classes, return_counts=True)[1].min() > 1)

    @cached_property
    def moments(self) -> Array | None:
        """A number for each time in each file, if most rows share theirs with others."""
        if self.clock is None:
            return None
        times = np.unique(self.clock, return_inverse=True)[1]
        moments = np.unique(times + self.files * len(times), return_inverse=True)[1]
        return moments if moments.max() < len(moments) / 2 else None


def claim_of(column: Column, values: Array, table: Table) -> Claim | None:
    """The claim of a column with these `values` in the rows of `table`, or None if it is no ID."""
    named = is_run_name(column.name) or is_id_name(column.name)
    present = values[~np.isnan(values)]
    if not len(present) or (present != np.rint(present)).any():
        return None
    distinct, of_row = np.unique(values, return_inverse=True)
    if not 2 <= len(distinct) <= len(values) / 2 or len(present) < len(values) / 2:
        return Claim(can_name_runs=False) if named else None
    groups, enough = _Groups(column, distinct, of_row, table), len(distinct) >= _LEAST_VALUES
    # If the files are runs already, a column that changes within one is more likely a state.
    within_runs = table.files_are_runs and not groups.follow_files
    if not named and (within_runs or not enough or not groups.behave_like_runs):
        return None
    ties_rows = groups.have_offsets or groups.have_one_class
    laid_out = groups.in_blocks or groups.complete_the_clock
    fit = enough or ties_rows or laid_out or is_run_name(column.name)
    return Claim(
        groups.have_offsets if within_runs else fit, ties_rows, named, enough, -len(distinct)
    )


class _Groups:
    """The rows of `table` that share each of the `distinct` values of `column`."""

    def __init__(self, column: Column, distinct: Array, of_row: Array, table: Table) -> None:
        self._column, self._distinct, self._of_row, self._table = column, distinct, of_row, table
        self._sizes = np.bincount(of_row)

    @property
    def behave_like_runs(self) -> bool:
        count, words = len(self._sizes), self._column.kind == WORDS
        # A reading that is nearly always 0, and otherwise never the same, has no runs.
        if np.median(self._sizes) < 2 or self._sizes.max() > 0.6 * len(self._of_row):
            return False
        # With as few values as classes, one class for each value says nothing of runs.
        labelled_so = self.have_one_class and count >= 2 * (self._table.y.max() + 1)
        no_category = words and count > MAX_CATEGORIES
        if (self.in_blocks or self._take_turns or labelled_so or no_category) and self.have_offsets:
            return True
        if labelled_so and count >= _MANY_VALUES and (words or not self._classes_come_in_ranges):
            return True
        return self.complete_the_clock or (self.in_blocks and self._are_numbered)

    @cached_property
    def _class_counts(self) -> tuple[Array, Array, Array]:
        """Each pair of a group and a class that occurs, and its number of rows."""
        classes = self._table.y.max() + 1
        pairs, counts = np.unique(self._of_row * classes + self._table.y, return_counts=True)
        return pairs // classes, pairs % classes, counts

    @cached_property
    def have_one_class(self) -> bool:
        groups, _, counts = self._class_counts
        largest = np.zeros(len(self._sizes), int)
        np.maximum.at(largest, groups, counts)
        rows, commonest = len(self._of_row), np.bincount(self._table.y).max()
        return bool(rows - largest.sum() < 0.05 * (rows - commonest))

    @property
    def _classes_come_in_ranges(self) -> bool:
        """Whether the class changes seldom along the values, as it does along a reading."""
        groups, classes, counts = self._class_counts
        changes = np.count_nonzero(np.diff(classes[2 * counts > self._sizes[groups]]))
        return bool(changes <= max(2 * classes.max() + 1, len(self._sizes) / 4))

    @cached_property
    def in_blocks(self) -> bool:
        """Whether each group's rows follow each other, at least within one class or one file."""
        # The blocks of a reading by which the table was sorted dwindle towards its extremes.
        usual, small = np.quantile(self._sizes, [0.5, 0.1])
        if usual < _BLOCK_ROWS or (small < usual / 5 and self._column.kind != WORDS):
            return False
        for within in (0, self._table.y, self._table.files):
            blocks = within * len(self._sizes) + self._of_row
            count = 1 + np.count_nonzero(np.diff(blocks))
            if count == len(np.unique(blocks)) and len(blocks) >= _BLOCK_ROWS * count:
                return True
        return False

    @property
    def _take_turns(self) -> bool:
        """Whether the rows go round the groups, as in a log of several machines."""
        count, of_row, files = len(self._sizes), self._of_row, self._table.files
        changing, long_enough = np.mean(np.diff(of_row) != 0) > 0.5, files[count:] == files[:-count]
        repeating = (of_row[count:] == of_row[:-count]) & long_enough
        return bool(changing and repeating.mean() > 0.9)

    @property
    def follow_files(self) -> bool:
        """Whether each file is of one group."""
        return not np.diff(self._of_row)[np.diff(self._table.files) == 0].any()

    @cached_property
    def complete_the_clock(self) -> bool:
        """Whether times repeat, about once for each group and never within one."""
        moments, count = self._table.moments, len(self._sizes)
        if moments is None or count > 2 * np.bincount(moments).max():
            return False
        return len(np.unique(moments * count + self._of_row)) == len(moments)

    @property
    def _are_numbered(self) -> bool:
        """Whether the values name the blocks, and are no setting or reading that was sorted by."""
        count, y = len(self._sizes), self._table.y
        if self._column.kind == WORDS:
            return count >= _MANY_VALUES or only_numbered(self._column.words)
        steps = np.diff(np.unique(self._of_row, return_index=True)[1])
        if not ((steps > 0).all() or (steps < 0).all()) and self._are_whole_blocks:
            return True
        if np.ptp(self._distinct) >= 2 * count:
            return False
        if np.ptp(self._sizes[:-1]) == 0:
            return True
        # Numbering starts afresh, as at 1 or 101, and says nothing of the class.
        rank = (self._of_row - self._of_row.mean()) / self._of_row.std()
        trend = (np.square(np.bincount(y, rank)) / np.maximum(np.bincount(y), 1)).sum() / len(y)
        return bool(self._distinct[0] % 100 in (0, 1) and trend < 0.05 and count <= _MOST_NUMBERED)

    @property
    def _are_whole_blocks(self) -> bool:
        return bool(np.count_nonzero(np.diff(self._of_row)) < len(self._sizes))

    @cached_property
    def have_offsets(self) -> bool:
        """Whether the groups' mean readings jump about, beyond what the class and chance explain.

        Readings that merely depend on the column change smoothly from one value to the next, so the
        jumps are measured as second differences.
        """
        y, of_row, sizes = self._table.y, self._of_row, self._sizes
        if len(sizes) < _LEAST_VALUES:
            return False
        weights = 6 / (1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:])
        others = (v for name, v in self._table.readings.items() if name != self._column.name)
        for values in islice(others, _MOST_READINGS):
            values = (
                np.nan_to_num(values - np.nanmean(values)) if np.isfinite(values).any() else 0 * y
            )
            values = values - (np.bincount(y, values) / np.maximum(np.bincount(y), 1))[y]
            means = np.bincount(of_row, values) / sizes
            within = np.square(values - means[of_row]).sum() / (len(of_row) - len(sizes))
            jumps = np.average(np.square(np.diff(means, 2)) / 6, weights=weights)
            by_chance = within / weights.mean()
            certain = jumps > by_chance * (1 + 8 / np.sqrt(len(weights)))
            if certain and jumps - by_chance > _OFFSET_SHARE * values.var() > 0:
                return True
        return False

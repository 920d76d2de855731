"""Telling a column of IDs, such as machines, people or batches, from a column of measurements.

A column of whole numbers or words whose values repeat is an ID if its name says so, or if:

- its rows come in blocks or take turns, and each value shifts the readings by its own offset;
- it has many values, each with one class, and the classes do not follow the values' order;
- it tells apart the rows that have the same timestamp; or
- it numbers blocks of rows.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.readers.names import differ_only_in_numbers, is_id_name, is_run_name

from .columns import MAX_CATEGORIES, WORDS, Column

#: Unless its name says that it is an ID, a column needs this many distinct values to be one.
_MIN_VALUES = 4
#: It needs this many, if the only evidence is that each value has one class or one block.
_MANY_VALUES = 10
#: Rows count as coming in blocks if a typical block has at least this many.
_BLOCK_ROWS = 5
#: With no other evidence, at most this many blocks of unequal length count as numbered.
_MAX_NUMBERED_BLOCKS = 64
#: Offsets are looked for in at most this many columns of readings.
_MAX_READINGS = 32
#: An ID's own offsets make up at least this share of the variance of some reading.
_OFFSET_SHARE = 0.3


class Claim(NamedTuple):
    """The evidence that an ID column names the runs. Of several IDs, the greatest claim wins.

    Claims compare field by field, in this order.
    """

    can_name_runs: bool
    #: Whether rows with the same ID share an offset in their readings, or a class.
    ties_rows: bool = False
    has_id_name: bool = False
    has_enough_values: bool = False
    #: Minus the number of distinct values, so that fewer and larger runs win.
    coarseness: int = 0


@dataclass(frozen=True)
class Table:
    """The rows against which a possible ID is judged.

    y: the class index of each row.
    files: the index of each row's file.
    clock: a number for each row that is equal for rows of the same time, if there is a clock.
    readings: the values of each column of numbers that may be a feature.
    """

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
        """An index for each row's pair of file and time, or None unless most rows share theirs."""
        if self.clock is None:
            return None
        times = np.unique(self.clock, return_inverse=True)[1]
        moments = np.unique(times + self.files * len(times), return_inverse=True)[1]
        return moments if moments.max() < len(moments) / 2 else None


def identifier_claim(column: Column, values: Array, table: Table) -> Claim | None:
    """Return the claim of a column with these `values` in `table`, or None if it is not an ID."""
    named = is_run_name(column.name) or is_id_name(column.name)
    present = values[~np.isnan(values)]
    if not len(present) or (present != np.rint(present)).any():
        return None
    distinct, group_of_row = np.unique(values, return_inverse=True)
    if not 2 <= len(distinct) <= len(values) / 2 or len(present) < len(values) / 2:
        return Claim(can_name_runs=False) if named else None
    groups = _Groups(column, distinct, group_of_row, table)
    enough = len(distinct) >= _MIN_VALUES
    # If the files are runs already, a column that changes within one is more likely a state.
    within_runs = table.files_are_runs and not groups.are_whole_files
    if not named and (within_runs or not enough or not groups.behave_like_runs):
        return None
    ties_rows = groups.have_offsets or groups.have_one_class
    laid_out = groups.in_blocks or groups.separate_equal_times
    if within_runs:
        can_name_runs = groups.have_offsets
    else:
        can_name_runs = enough or ties_rows or laid_out or is_run_name(column.name)
    return Claim(can_name_runs, ties_rows, named, enough, -len(distinct))


class _Groups:
    """The rows of `table`, grouped by the `distinct` values of `column`.

    `group_of_row` has the index in `distinct` of each row's value. Each property tests one sign
    that the groups are runs.
    """

    def __init__(self, column: Column, distinct: Array, group_of_row: Array, table: Table) -> None:
        self._column = column
        self._distinct = distinct
        self._group_of_row = group_of_row
        self._table = table
        self._sizes = np.bincount(group_of_row)

    @property
    def behave_like_runs(self) -> bool:
        """Whether the values alone show that the column is an ID, by the module's rules."""
        count = len(self._sizes)
        is_words = self._column.kind == WORDS
        # A reading that is nearly always 0, and otherwise never the same, has no runs.
        if np.median(self._sizes) < 2 or self._sizes.max() > 0.6 * len(self._group_of_row):
            return False
        # With as few values as classes, one class for each value is no evidence of runs.
        one_class_each = self.have_one_class and count >= 2 * (self._table.y.max() + 1)
        too_many_words = is_words and count > MAX_CATEGORIES
        plausible = self.in_blocks or self._take_turns or one_class_each or too_many_words
        if plausible and self.have_offsets:
            return True
        many = count >= _MANY_VALUES
        if one_class_each and many and (is_words or not self._classes_come_in_ranges):
            return True
        return self.separate_equal_times or (self.in_blocks and self._are_numbered)

    @cached_property
    def _class_counts(self) -> tuple[Array, Array, Array]:
        """The group, the class and the number of rows of each such pair that occurs."""
        classes = self._table.y.max() + 1
        pairs, counts = np.unique(self._group_of_row * classes + self._table.y, return_counts=True)
        return pairs // classes, pairs % classes, counts

    @cached_property
    def have_one_class(self) -> bool:
        """Whether each group's commonest class makes under 5 % as many errors as the table's."""
        groups, _, counts = self._class_counts
        largest = np.zeros(len(self._sizes), int)
        np.maximum.at(largest, groups, counts)
        rows, commonest = len(self._group_of_row), np.bincount(self._table.y).max()
        return bool(rows - largest.sum() < 0.05 * (rows - commonest))

    @property
    def _classes_come_in_ranges(self) -> bool:
        """Whether the class seldom changes from one value to the next, as along a measurement."""
        groups, classes, counts = self._class_counts
        changes = np.count_nonzero(np.diff(classes[2 * counts > self._sizes[groups]]))
        return bool(changes <= max(2 * classes.max() + 1, len(self._sizes) / 4))

    @cached_property
    def in_blocks(self) -> bool:
        """Whether each group's rows are consecutive, at least within one class or one file."""
        # A table that is sorted by a reading has blocks too, but they shrink towards the extremes.
        usual, small = np.quantile(self._sizes, [0.5, 0.1])
        if usual < _BLOCK_ROWS or (small < usual / 5 and self._column.kind != WORDS):
            return False
        for within in (0, self._table.y, self._table.files):
            blocks = within * len(self._sizes) + self._group_of_row
            count = 1 + np.count_nonzero(np.diff(blocks))
            if count == len(np.unique(blocks)) and len(blocks) >= _BLOCK_ROWS * count:
                return True
        return False

    @property
    def _take_turns(self) -> bool:
        """Whether the rows cycle through the groups, as in one log of several machines."""
        count, group_of_row, files = len(self._sizes), self._group_of_row, self._table.files
        changing = np.mean(np.diff(group_of_row) != 0) > 0.5
        same_file = files[count:] == files[:-count]
        repeating = (group_of_row[count:] == group_of_row[:-count]) & same_file
        return bool(changing and repeating.mean() > 0.9)

    @property
    def are_whole_files(self) -> bool:
        """Whether all the rows of each file are in one group."""
        return not np.diff(self._group_of_row)[np.diff(self._table.files) == 0].any()

    @cached_property
    def separate_equal_times(self) -> bool:
        """Whether each time occurs about once in every group, and never twice in one."""
        moments, count = self._table.moments, len(self._sizes)
        if moments is None or count > 2 * np.bincount(moments).max():
            return False
        return len(np.unique(moments * count + self._group_of_row)) == len(moments)

    @property
    def _are_numbered(self) -> bool:
        """Whether the values number the blocks, instead of being a setting or a sort key."""
        count, y = len(self._sizes), self._table.y
        if self._column.kind == WORDS:
            return count >= _MANY_VALUES or differ_only_in_numbers(self._column.words)
        steps = np.diff(np.unique(self._group_of_row, return_index=True)[1])
        if not ((steps > 0).all() or (steps < 0).all()) and self._are_whole_blocks:
            return True
        if np.ptp(self._distinct) >= 2 * count:
            return False
        if np.ptp(self._sizes[:-1]) == 0:
            return True
        # Numbering starts at a value such as 1 or 101, and does not correlate with the class.
        rank = (self._group_of_row - self._group_of_row.mean()) / self._group_of_row.std()
        trend = (np.square(np.bincount(y, rank)) / np.maximum(np.bincount(y), 1)).sum() / len(y)
        return bool(
            self._distinct[0] % 100 in (0, 1) and trend < 0.05 and count <= _MAX_NUMBERED_BLOCKS
        )

    @property
    def _are_whole_blocks(self) -> bool:
        """Whether each group is a single block of rows in the whole table."""
        return bool(np.count_nonzero(np.diff(self._group_of_row)) < len(self._sizes))

    @cached_property
    def have_offsets(self) -> bool:
        """Whether the groups' mean readings differ by more than the class and chance explain.

        A reading that merely depends on the column changes smoothly from one value to the next, so
        the differences are measured as second differences.
        """
        y, group_of_row, sizes = self._table.y, self._group_of_row, self._sizes
        if len(sizes) < _MIN_VALUES:
            return False
        degrees_of_freedom = len(group_of_row) - len(sizes)
        # A second difference of three means has the variance 1/n0 + 4/n1 + 1/n2 of one row.
        weights = 6 / (1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:])
        others = (v for name, v in self._table.readings.items() if name != self._column.name)
        for values in islice(others, _MAX_READINGS):
            if not np.isfinite(values).any():
                continue
            centred = np.nan_to_num(values - np.nanmean(values))
            class_means = np.bincount(y, centred) / np.maximum(np.bincount(y), 1)
            residuals = centred - class_means[y]
            means = np.bincount(group_of_row, residuals) / sizes
            within_groups = np.square(residuals - means[group_of_row]).sum() / degrees_of_freedom
            between_groups = np.average(np.square(np.diff(means, 2)) / 6, weights=weights)
            by_chance = within_groups / weights.mean()
            significant = between_groups > by_chance * (1 + 8 / np.sqrt(len(weights)))
            if significant and between_groups - by_chance > _OFFSET_SHARE * residuals.var() > 0:
                return True
        return False

"""Telling a column that names machines, people or batches from one that measures something."""

from functools import cached_property

import numpy as np

from ..golden.arrays import Array
from .columns import MAX_CATEGORIES, WORDS, Column
from .names import is_run_name, only_numbered

#: Without a name that says so, it takes this many different values to be an ID.
_LEAST_VALUES = 4
#: It takes this many, if the only sign is that each value has one class.
_MANY_VALUES = 10
#: Rows that come in blocks have at least this many in a block, on average.
_BLOCK_ROWS = 5
_MOST_READINGS = 32
#: An ID's own offsets make up at least this share of the variance of some reading.
_OFFSET_SHARE = 0.3


class Identifiers:
    """Judges the columns of rows that have the classes `y`, and come from `files`.

    `clock` is a column that counts or times the rows, if there is one, and `readings` are the other
    columns of numbers.
    """

    def __init__(
        self, y: Array, files: Array, clock: Array | None, readings: dict[str, Array]
    ) -> None:
        self._y, self._files, self._clock = y.astype(np.int64), files.astype(np.int64), clock
        self._readings = dict(list(readings.items())[:_MOST_READINGS])
        classes = np.unique(self._files * (y.max() + 1) + y) % (y.max() + 1)
        self._files_are_runs = np.unique(classes, return_counts=True)[1].min() > 1

    def evidence(self, column: Column, values: Array, *, named: bool) -> tuple[int, ...] | None:
        """None if the column is no ID. Otherwise its claim to name the runs, which may be empty.

        The strongest claim is of an ID whose rows share a class or their offsets, then of one that
        is `named` so, and then of the one with the fewest values.
        """
        present = values[~np.isnan(values)]
        if not len(present) or (present != np.rint(present)).any():
            return None
        distinct, group = np.unique(values, return_inverse=True)
        if not 2 <= len(distinct) <= len(values) / 2 or len(present) < len(values) / 2:
            return () if named else None
        if not named and len(distinct) < _LEAST_VALUES:
            return None
        groups = _Groups(group, self._y, self._files)
        if not named and self._files_are_runs and not groups.follow_files:
            return None
        has_offsets = self._has_offsets(column.name, groups) if named or groups.notable else False
        if not (named or self._behaves_like_one(column, distinct, groups, has_offsets)):
            many_words = column.kind == WORDS and len(distinct) > MAX_CATEGORIES
            return (0, 0, 0, 0) if many_words and self._has_offsets(column.name, groups) else None
        dependent = has_offsets or groups.have_one_class
        if self._files_are_runs and not (groups.follow_files or has_offsets):
            return ()
        if not (
            dependent
            or groups.in_blocks
            or groups.take_turns
            or is_run_name(column.name)
            or len(distinct) >= _LEAST_VALUES
        ):
            return ()
        return dependent, named, len(distinct) >= _LEAST_VALUES, -len(distinct)

    def _behaves_like_one(
        self, column: Column, distinct: Array, groups: "_Groups", has_offsets: bool
    ) -> bool:
        if has_offsets:
            return True
        if not groups.notable:
            return False
        is_words, count = column.kind == WORDS, len(distinct)
        classes = groups.counts.argmax(axis=1)
        # A reading that settles the class does so by ranges. The classes of IDs are in no order.
        disorderly = is_words or np.count_nonzero(np.diff(classes)) > max(
            2 * classes.max() + 1, count / 4
        )
        if groups.have_one_class and disorderly and count >= _MANY_VALUES:
            return True
        if (groups.in_blocks or groups.take_turns) and self._completes_clock(groups.of_row):
            return True
        if not groups.in_blocks:
            return False
        if is_words:
            return count >= _MANY_VALUES or only_numbered(column.words)
        # A table may also have been sorted by a reading, or by a setting such as the speed.
        firsts = np.diff(np.unique(groups.of_row, return_index=True)[1])
        in_order = (firsts > 0).all() or (firsts < 0).all()
        if in_order and np.ptp(distinct) >= 2 * count:
            return False
        return bool(np.ptp(groups.sizes[:-1]) == 0 or not groups.class_follows_value)

    def _completes_clock(self, group: Array) -> bool:
        """Whether times repeat, but never within one of these groups."""
        if self._clock is None:
            return False
        moments = np.unique(self._clock, return_inverse=True)[1] + self._files * len(group)
        moments = np.unique(moments, return_inverse=True)[1]
        repeat = moments.max() < len(group) / 2
        own = len(np.unique(moments * len(group) + group)) == len(group)
        return bool(
            repeat
            and own
            and len(np.unique(moments + group * len(group))) > group.max() + 1
            and group.max() < 2 * np.bincount(moments).max()
        )

    def _has_offsets(self, name: str, groups: "_Groups") -> bool:
        """Whether the groups' mean readings jump about, beyond what the class and chance explain.

        Readings that merely depend on the column change smoothly from one of its values to the next.
        """
        if len(groups.sizes) < _LEAST_VALUES:
            return False
        y, group, sizes = self._y, groups.of_row, groups.sizes
        chance = (1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:]) / 6
        for other, values in self._readings.items():
            if other == name or np.isnan(values).all():
                continue
            values = np.nan_to_num(values - np.nanmean(values))
            values = values - (np.bincount(y, values) / np.maximum(np.bincount(y), 1))[y]
            means = np.bincount(group, values) / sizes
            within = np.square(values - means[group]).sum() / (len(group) - len(sizes))
            jumps = np.average(np.square(np.diff(means, 2)) / 6, weights=1 / chance)
            by_chance = within * np.average(chance, weights=1 / chance)
            noise = by_chance * (1 + 8 / np.sqrt(len(chance)))
            if jumps > noise and jumps - by_chance > _OFFSET_SHARE * values.var() > 0:
                return True
        return False


class _Groups:
    """The rows that share each value of a column, in the order of those values."""

    def __init__(self, of_row: Array, y: Array, files: Array) -> None:
        self.of_row, self.sizes, self._y, self._files = of_row, np.bincount(of_row), y, files
        self._stretches = 1 + np.count_nonzero(np.diff(of_row))

    @cached_property
    def counts(self) -> Array:
        """The rows of each group in each class."""
        classes = int(self._y.max()) + 1
        if len(self.sizes) * classes > 1 << 24:
            return self.sizes[:, None] * np.ones(2, int) // 2
        pairs = np.bincount(self.of_row * classes + self._y, minlength=len(self.sizes) * classes)
        return pairs.reshape(-1, classes)

    @cached_property
    def have_one_class(self) -> bool:
        strays = len(self._y) - self.counts.max(axis=1).sum()
        return bool(strays < 0.05 * (len(self._y) - self.counts.sum(axis=0).max()))

    @cached_property
    def in_blocks(self) -> bool:
        """Whether each group's rows follow each other, at least within one class or one file."""
        if len(self.of_row) < _BLOCK_ROWS * self._stretches:
            return False
        in_files = len(np.unique(self._files * len(self.sizes) + self.of_row))
        return bool(self._stretches <= max(np.count_nonzero(self.counts), in_files))

    @cached_property
    def take_turns(self) -> bool:
        """Whether the rows go round the groups, as in a log of several machines."""
        count = len(self.sizes)
        return bool(
            np.mean(self.of_row[count:] == self.of_row[:-count])
            > 0.9
            > 1 - self._stretches / len(self.of_row)
        )

    @cached_property
    def follow_files(self) -> bool:
        """Whether each file is of one group."""
        return not np.diff(self.of_row)[np.diff(self._files) == 0].any()

    @property
    def notable(self) -> bool:
        """Whether the groups are laid out, or labelled, as runs would be."""
        several = len(self.sizes) >= 2 * self.counts.shape[1]
        return self.in_blocks or self.take_turns or (self.have_one_class and several)

    @property
    def class_follows_value(self) -> bool:
        """Whether some class is plainly commoner at one end of the values."""
        rank = (self.of_row - self.of_row.mean()) / self.of_row.std()
        sums, sizes = np.bincount(self._y, rank), np.maximum(np.bincount(self._y), 1)
        return bool((np.square(sums) / sizes).sum() > 0.05 * len(rank))

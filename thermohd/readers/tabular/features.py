"""Joining the columns that have been read into one array of features."""

import logging

import numpy as np

from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array
from thermohd.golden.inputs.schema import Schema, folded
from thermohd.readers.cells import is_missing
from thermohd.readers.request import check_size

from .columns import WORDS, Column

log = logging.getLogger(__name__)


def category_names(column: Column) -> list[str]:
    """Return the distinct words in a column, sorted, ignoring differences of case and spacing."""
    return sorted({folded(word) for word in column.words if not is_missing(word)})


def feature_matrix(columns: list[Column], schema: Schema, *, compact: bool) -> Array:
    """Return an array with a feature for each column of numbers and a 0 or 1 for each category.

    The columns are emptied as the array fills, to save memory. With `compact`, the array is float32
    if that is precise enough for every column.
    """
    rows = sum(map(len, columns[0].chunks))
    width = sum(schema.width(column.name) for column in columns)
    check_size(rows * width)
    use_float32 = compact and all(column.fits_float32 for column in columns)
    x = np.empty((rows, width), np.float32 if use_float32 else np.float64)
    category_indices = {c: _category_indices(c, schema) for c in columns if c.kind == WORDS}
    # The chunks that were made last go first, since their memory is the easiest to give back.
    while columns[0].chunks:
        features = []
        for column in columns:
            values = column.chunks.pop()
            if column in category_indices:
                categories = category_indices[column][np.nan_to_num(values, nan=-1).astype(int)]
                features += [categories == n for n in range(schema.width(column.name))]
            else:
                features.append(values)
        x[rows - len(features[0]) : rows] = np.array(features, x.dtype).T
        rows -= len(features[0])
    return x


def _category_indices(column: Column, schema: Schema) -> Array:
    """Return the category index of each of the column's words, or -1 for an unknown word.

    The array ends with an extra -1, which an empty cell selects.
    """
    known = {category: n for n, category in enumerate(schema.categories[column.name])}
    if unknown := [w for w in column.words if folded(w) not in known and not is_missing(w)]:
        log.warning(
            "Column %r has values not seen in training: %s", column.name, format_list(unknown)
        )
    return np.array([*(known.get(folded(word), -1) for word in column.words), -1])

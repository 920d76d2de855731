"""From the columns that have been read to one array of features."""

import logging

import numpy as np

from thermohd.data.dataset import listing
from thermohd.golden.arrays import Array
from thermohd.golden.inputs.schema import Schema, folded
from thermohd.readers.cells import is_missing
from thermohd.readers.request import check_size

from .columns import WORDS, Column

log = logging.getLogger(__name__)


def categories_of(column: Column) -> list[str]:
    """The different words in a column, however they are typed."""
    return sorted({folded(word) for word in column.words if not is_missing(word)})


def features_of(columns: list[Column], schema: Schema, *, compact: bool) -> Array:
    """A feature for each column of numbers and each category. The columns are emptied meanwhile.

    If `compact`, the array has single precision, unless that would lose something.
    """
    rows, width = sum(map(len, columns[0].chunks)), sum(schema.width(c.name) for c in columns)
    check_size(rows * width)
    single = compact and all(column.fits_single for column in columns)
    x = np.empty((rows, width), np.float32 if single else np.float64)
    places = {c: _category_places(c, schema) for c in columns if c.kind == WORDS}
    # The chunks that were made last go first, since their memory is the easiest to give back.
    while columns[0].chunks:
        parts = []
        for column in columns:
            values = column.chunks.pop()
            if column in places:
                found = places[column][np.nan_to_num(values, nan=-1).astype(int)]
                parts += [found == n for n in range(schema.width(column.name))]
            else:
                parts.append(values)
        x[rows - len(parts[0]) : rows] = np.array(parts, x.dtype).T
        rows -= len(parts[0])
    return x


def _category_places(column: Column, schema: Schema) -> Array:
    """The place of each of the column's words among its categories, or -1; and -1 at the end."""
    known = {category: n for n, category in enumerate(schema.categories[column.name])}
    if unknown := [w for w in column.words if folded(w) not in known and not is_missing(w)]:
        log.warning("Column %r has values not met in training: %s", column.name, listing(unknown))
    return np.array([*(known.get(folded(word), -1) for word in column.words), -1])

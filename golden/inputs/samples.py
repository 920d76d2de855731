"""What counts as samples: an array of numbers, or lines of text."""

from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError

#: Larger values overflow when they are squared and summed.
MAX_MAGNITUDE = 1e150


def is_text(x: Array) -> bool:
    """Say whether checked samples are lines of text."""
    return x.ndim == 1


def checked_samples(x: Any) -> Array:
    """Return `x` as an array of numbers, (n, ...), or of strings, (n,), or else refuse it.

    A missing number is NaN.
    """
    # A fixed-width array of strings would give every line the room of the longest.
    lines = isinstance(x, list | tuple) and x and isinstance(x[0], str)
    array = np.asarray(x, object if lines else None)
    if array.ndim == 1 and array.size and array.dtype.kind in "OUT":
        if not all(isinstance(line, str) for line in array):
            raise ThermoHDError("samples must be all text or all numbers, with none missing")
        return array
    if array.dtype.kind not in "biuf":
        raise ThermoHDError(f"samples must be real numbers, not {array.dtype}")
    if array.ndim < 2 or array.size == 0:
        raise ThermoHDError(
            f"samples must be a non-empty table (rows, features), not {array.shape}"
        )
    low, high = float(np.fmin.reduce(array, None)), float(np.fmax.reduce(array, None))
    if max(-low, high) >= MAX_MAGNITUDE:
        table = array.reshape(len(array), -1)
        huge = np.isfinite(table) & (np.abs(table) >= np.float64(MAX_MAGNITUDE))
        for row, column in np.argwhere(huge)[:1]:
            raise ThermoHDError(
                f"sample {row + 1}, feature {column + 1} is {table[row, column]}: every value must "
                f"be below {MAX_MAGNITUDE:g}, so correct it or make it NaN, for missing"
            )
    return array


def finite(x: Array) -> Array:
    """Return `x` with each infinite value made missing, so that it cannot ruin a statistic."""
    infinite = x.dtype.kind == "f" and np.isinf([np.fmin.reduce(x, None), np.fmax.reduce(x, None)])
    return np.where(np.isinf(x), np.nan, x) if np.any(infinite) else x


def flattened(x: Array, features: int) -> Array:
    """Return checked samples as a table of `features` columns, or else refuse them."""
    if is_text(x):
        raise ThermoHDError("the data is text, which only the ngram encoder reads")
    if (found := int(np.prod(x.shape[1:]))) != features:
        raise ThermoHDError(f"the data has {found} features, but the model needs {features}")
    return x.reshape(len(x), features)

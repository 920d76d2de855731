"""Labels that were written as text: in a cell, or as the name of a file or a folder."""

import logging
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from thermohd.data.dataset import Samples, listing
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError

log = logging.getLogger(__name__)

#: How R, Excel, pandas and databases write that there is no label. `None` and `-` may be classes.
_NO_LABEL = re.compile(r"|\?|NA|<NA>|NULL|null|(?i:n/a|nan|#(n/a|div/0!|num!|value!|ref!|name\?))")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")
#: A whole number as NumPy and MATLAB write a matrix of floats.
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]{6,}[eE]\+0+[0-9]")
#: A column with no more different numbers than this is never taken for measurements.
_FEW_FRACTIONS, _FEW_WHOLE_NUMBERS = 10, 20


def is_no_label(text: str) -> bool:
    return bool(_NO_LABEL.fullmatch(text))


def as_labels(written: Sequence[str]) -> Array:
    """Text stays as written, unless it is all whole numbers, which become integers.

    Labels that differ only in case, or in how an accent is composed, take the first spelling.
    """
    distinct = dict.fromkeys(written)
    whole = {text: _whole_number(text) for text in distinct}
    if None not in whole.values():
        return np.array([whole[text] for text in written], np.int64)
    first: dict[str, str] = {}
    spelling = {text: first.setdefault(_composed(text).casefold(), text) for text in distinct}
    if merged := [text for text in distinct if _composed(text) != _composed(spelling[text])]:
        kept = [spelling[text] for text in merged]
        log.warning(
            "Merged labels that differ only in case: %s into %s", *map(listing, (merged, kept))
        )
    return np.array([spelling[text] for text in written], str)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _whole_number(text: str) -> int | None:
    if found := _WHOLE_NUMBER.fullmatch(text):
        return int(found[1])
    return int(float(text)) if _SCIENTIFIC.fullmatch(text) and float(text).is_integer() else None


def refuse_measurements(samples: Samples, column: str | None) -> None:
    """Refuse labels that are readings on a scale: many numbers, of which some are rare."""
    found = samples.counts()
    if len(found) <= _FEW_FRACTIONS:
        return
    try:
        values = np.array([float(str(label).replace(",", ".")) for label in found])
    except ValueError:
        return
    counts = np.array(list(found.values()))
    rare, uneven = counts.min() < 3, counts.max() > 4 * counts.min()
    if (values != np.rint(values)).any():
        measured = rare or uneven or len(values) > 2 * _FEW_WHOLE_NUMBERS
    elif column is None or len(values) <= _FEW_WHOLE_NUMBERS:
        # Whole numbers in an array of labels are classes, as they are to scikit-learn.
        return
    else:
        # Classes are numbered from 0 or 1, and codes for faults are far apart.
        dense = np.ptp(values) < 2 * len(values)
        numbered = dense and values.min() in (0, 1)
        sparse = counts.mean() < 3 and np.ptp(counts) > 0 and len(values) > 2 * _FEW_WHOLE_NUMBERS
        # The life that a machine has left counts down from row to row.
        countdown = np.mean(np.diff(np.asarray(samples.codes)[:10_000]) == -1) > 0.75
        if numbered:
            measured = (
                countdown or sparse or (rare and counts.max() > 10 * counts.min() and counts[0] < 3)
            )
        else:
            measured = countdown or counts.mean() < 3 or (dense and (rare or uneven))
    if measured:
        holder = "the labels are" if column is None else f"column {column!r} holds"
        advice = "give them as text" if column is None else f"add --keep {column!r}"
        raise ThermoHDError(
            f"{holder} {len(values):,} different numbers from {values.min():g} to "
            f"{values.max():g}, which look like measurements and not classes: use another label, "
            f"or sort the values into a few ranges. If they are classes, {advice}"
        )

"""Turning labels that were written as text into classes, and refusing measurements as labels."""

import logging
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from thermohd.data.dataset import Samples, format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError

log = logging.getLogger(__name__)

#: How R, Excel, pandas and databases write that there is no label. `None` and `-` may be classes.
_NO_LABEL = re.compile(r"|\?|NA|<NA>|NULL|null|(?i:n/a|nan|#(n/a|div/0!|num!|value!|ref!|name\?))")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")
#: A whole number as NumPy and MATLAB write a matrix of floats.
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]{6,}[eE]\+0+[0-9]")
#: A column with at most this many distinct fractions, or whole numbers, is accepted as classes.
_FEW_FRACTIONS = 10
_FEW_WHOLE_NUMBERS = 20


def is_no_label(text: str) -> bool:
    """Return whether the text in a label's cell means that the row has no label."""
    return bool(_NO_LABEL.fullmatch(text))


def as_labels(written: Sequence[str]) -> Array:
    """Return an array of labels: integers if all are whole numbers, and otherwise the text.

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
            "Merged labels that differ only in case: %s into %s", *map(format_list, (merged, kept))
        )
    return np.array([spelling[text] for text in written], str)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _whole_number(text: str) -> int | None:
    if found := _WHOLE_NUMBER.fullmatch(text):
        return int(found[1])
    return int(float(text)) if _SCIENTIFIC.fullmatch(text) and float(text).is_integer() else None


def refuse_measurements(samples: Samples, column: str | None) -> None:
    """Refuse labels that look like measurements: many different numbers, some of them rare.

    `column` is the name of the table's column of labels, or None if they came as an array.
    """
    by_label = samples.counts()
    if len(by_label) <= _FEW_FRACTIONS:
        return
    try:
        values = np.array([float(str(label).replace(",", ".")) for label in by_label])
    except ValueError:
        return
    counts = np.array(list(by_label.values()))
    if (values != np.rint(values)).any():
        measured = _are_unbalanced(counts) or len(values) > 2 * _FEW_WHOLE_NUMBERS
    elif column is None or len(values) <= _FEW_WHOLE_NUMBERS:
        # Whole numbers in an array of labels are classes, as they are to scikit-learn.
        return
    else:
        measured = _whole_numbers_are_measurements(values, counts, np.asarray(samples.codes))
    if measured:
        holder = "the labels are" if column is None else f"column {column!r} holds"
        advice = "give them as text" if column is None else f"add --keep {column!r}"
        raise ThermoHDError(
            f"{holder} {len(values):,} different numbers from {values.min():g} to "
            f"{values.max():g}, which look like measurements and not classes: use another label, "
            f"or sort the values into a few ranges. If they are classes, {advice}"
        )


def _are_unbalanced(counts: Array) -> bool:
    """Return whether some label is rare, or much rarer than another."""
    return bool(counts.min() < 3 or counts.max() > 4 * counts.min())


def _whole_numbers_are_measurements(values: Array, counts: Array, codes: Array) -> bool:
    """Judge whole-number labels by their distinct `values`, `counts` and order in the rows."""
    # A machine's remaining useful life counts down from row to row.
    if np.mean(np.diff(codes[:10_000]) == -1) > 0.75:
        return True
    # Classes are either numbered densely from 0 or 1, or are fault codes that lie far apart.
    dense = np.ptp(values) < 2 * len(values)
    mostly_rare = counts.mean() < 3
    if dense and values.min() in (0, 1):
        scattered = mostly_rare and np.ptp(counts) > 0 and len(values) > 2 * _FEW_WHOLE_NUMBERS
        thin_tail = counts[0] < 3 and counts.max() > 10 * counts.min()
        return bool(scattered or thin_tail)
    return bool(mostly_rare or (dense and _are_unbalanced(counts)))

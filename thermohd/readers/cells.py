"""Recognising numbers, times and missing values in cells of text, as people write them."""

import re
import unicodedata
from collections.abc import Iterable

from thermohd.golden.errors import ThermoHDError

#: The ways in which loggers, spreadsheets, R and pandas write a missing value.
MISSING = (
    "", "-", "--", "---", "\u2013", "\u2014", ".", "?", "NA", "N/A", "n/a", "n.a.", "<NA>", "NaN",
    "nan", "-nan", "NAN", "NULL", "null", "None", "#N/A", "#DIV/0!",
    "#NUM!", "#VALUE!", "#REF!",
)  # fmt: skip
_MISSING = {spelling.casefold() for spelling in MISSING}

#: Stands for the decimal mark of a file in which the point in 1.234 may separate thousands.
AMBIGUOUS_MARK = "?"

_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_INFINITE = re.compile(r"([-+\u2212]?)(inf|infinity|\u221e|1\.#inf0*)", re.IGNORECASE)
#: A number as a spreadsheet may show it: with thousands separators, a currency or a unit, and
#: negative by a minus sign on either side or by parentheses.
_NUMBER = re.compile(
    r"""(?P<open>\()? (?P<sign>[-+\u2212])? (?P<currency>[$€£¥])? \s* (?P<inner>-)?
    (?P<digits> [0-9]{1,3} (?:[ '\u2019][0-9]{3})+ (?:[.,][0-9]+)? | [0-9.,]*[0-9][.,]?)
    (?P<exponent>[eE][-+]?[0-9]+)? (?P<trailing>-$)? \s*
    (?P<unit>[^\s0-9.,:/()+-][^\s0-9)]{0,9}[23]?)? (?(open)\))""",
    re.VERBOSE,
)
#: A number such as 1,234 or 1.234, whose mark may be a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
#: A whole number with thousands separators, such as 1,234,567.
_GROUPED = re.compile(r"[0-9]{1,3}(?:([.,])[0-9]{3})(?:\1[0-9]{3})*")
_TIME = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d:\d\d|"
    r"\d[- ][A-Za-z]{3,9}[- ]\d|[A-Za-z]{3}\.? \d\d?,? \d{4}"
)


def _match_number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).strip().removeprefix("'"))


def is_missing(cell: str) -> bool:
    """Return whether the cell is empty or marks a missing value, as `NA` does."""
    return cell.strip().casefold() in _MISSING


def is_time(cell: str) -> bool:
    """Return whether the cell contains a date or a time of day."""
    return bool(_TIME.search(cell))


def is_number(cell: str) -> bool:
    """Return whether the cell holds a number, with or without a unit."""
    return bool(_PLAIN.fullmatch(cell)) or parse_number(cell, ".") is not None


def parse_number(cell: str, decimal: str | None) -> tuple[float, str] | None:
    """Return the value and the unit in a cell, or None if it does not hold a number.

    `decimal` is the file's decimal mark, which settles what 1,234 and 1.234 mean. If it is None,
    1,234 is refused. If it is `AMBIGUOUS_MARK`, both are.
    """
    if infinite := _INFINITE.fullmatch(cell.strip()):
        return float("inf" if infinite[1] in ("", "+") else "-inf"), ""
    if not (match := _match_number(cell)):
        return None
    digits = re.sub(r"[^0-9.,]", "", match["digits"])
    mark = _evident_mark(match["digits"], match["exponent"]) or decimal
    if (mark in (None, AMBIGUOUS_MARK) and "," in digits) or (
        mark == AMBIGUOUS_MARK and "." in digits
    ):
        raise ThermoHDError(
            f"holds {cell!r}, whose {'comma' if ',' in digits else 'point'} may mark decimals or "
            "thousands: say which mark is the decimal one with --decimal"
        )
    whole, _, fraction = digits.partition("," if mark == "," else ".")
    whole_is_valid = whole.isdigit() or not whole or _GROUPED.fullmatch(whole)
    if not whole_is_valid or re.search("[.,]", fraction):
        return None
    value = float(f"{re.sub('[.,]', '', whole)}.{fraction}{match['exponent'] or ''}")
    if match["open"] or match["inner"] or match["trailing"] or match["sign"] in ("-", "\u2212"):
        value = -value
    unit = match["unit"] or match["currency"] or ""
    return (value / 100, "") if unit == "%" else (value, unit)


def _evident_mark(digits: str, exponent: str | None) -> str | None:
    """Return the decimal mark if the number itself shows it, as 1,5 and 1.234.567 do."""
    marks = re.findall("[.,]", digits)
    if not marks or (AMBIGUOUS_NUMBER.fullmatch(digits) and not exponent):
        return None
    repeated = marks.count(marks[-1]) > 1
    return {".": ",", ",": "."}[marks[-1]] if repeated else str(marks[-1])


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that the numbers among `cells` show, or None if none or both show."""
    matches = ((cell, _match_number(cell)) for cell in cells)
    marks = {
        _evident_mark(m["digits"], m["exponent"]) for cell, m in matches if m and is_number(cell)
    }
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None

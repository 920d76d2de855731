"""What a cell of text is: a number as people write it, a mark for a missing value, or words."""

import re
import unicodedata
from collections.abc import Iterable

from thermohd.golden.errors import ThermoHDError

#: As loggers, spreadsheets, R and pandas spell them.
MISSING = (
    "", "-", "--", "---", "\u2013", "\u2014", ".", "?", "NA", "N/A", "n/a", "n.a.", "<NA>", "NaN",
    "nan", "-nan", "NAN", "NULL", "null", "None", "#N/A", "#DIV/0!",
    "#NUM!", "#VALUE!", "#REF!",
)  # fmt: skip
_MISSING = {spelling.casefold() for spelling in MISSING}

#: In place of a decimal mark: the file gives reason to doubt that the point in 1.234 is one.
IN_DOUBT = "?"

_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_INFINITE = re.compile(r"([-+\u2212]?)(inf|infinity|\u221e|1\.#inf0*)", re.IGNORECASE)
_NUMBER = re.compile(
    r"""(?P<open>\()? (?P<sign>[-+\u2212])? (?P<currency>[$€£¥])? \s* (?P<inner>-)?
    (?P<digits> [0-9]{1,3} (?:[ '\u2019][0-9]{3})+ (?:[.,][0-9]+)? | [0-9.,]*[0-9][.,]?)
    (?P<exponent>[eE][-+]?[0-9]+)? (?P<trailing>-$)? \s*
    (?P<unit>[^\s0-9.,:/()+-][^\s0-9)]{0,9}[23]?)? (?(open)\))""",
    re.VERBOSE,
)
#: 1,234 or 1.234.
EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[0-9]{1,3}(?:([.,])[0-9]{3})(?:\1[0-9]{3})*")
_TIME = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d:\d\d|"
    r"\d[- ][A-Za-z]{3,9}[- ]\d|[A-Za-z]{3}\.? \d\d?,? \d{4}"
)


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).strip().removeprefix("'"))


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING


def is_time(cell: str) -> bool:
    return bool(_TIME.search(cell))


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell)) or number(cell, ".") is not None


def number(cell: str, decimal: str | None) -> tuple[float, str] | None:
    """The value and its unit. `decimal` settles 1,234 and 1.234; without it, 1,234 is refused."""
    if infinite := _INFINITE.fullmatch(cell.strip()):
        return float("inf" if infinite[1] in ("", "+") else "-inf"), ""
    if not (match := _match(cell)):
        return None
    digits = re.sub(r"[^0-9.,]", "", match["digits"])
    mark = _mark(match["digits"], match["exponent"]) or decimal
    if (mark in (None, IN_DOUBT) and "," in digits) or (mark == IN_DOUBT and "." in digits):
        raise ThermoHDError(
            f"holds {cell!r}, whose {'comma' if ',' in digits else 'point'} may mark decimals or "
            "thousands: say which mark is the decimal one with --decimal"
        )
    whole, _, fraction = digits.partition("," if mark == "," else ".")
    if not (whole.isdigit() or not whole or _GROUPED.fullmatch(whole)) or re.search(
        "[.,]", fraction
    ):
        return None
    value = float(f"{re.sub('[.,]', '', whole)}.{fraction}{match['exponent'] or ''}")
    if match["open"] or match["inner"] or match["trailing"] or match["sign"] in ("-", "\u2212"):
        value = -value
    unit = match["unit"] or match["currency"] or ""
    return (value / 100, "") if unit == "%" else (value, unit)


def _mark(digits: str, exponent: str | None) -> str | None:
    """The decimal mark, where the number itself shows it."""
    marks = re.findall("[.,]", digits)
    if not marks or (EITHER.fullmatch(digits) and not exponent):
        return None
    repeated = marks.count(marks[-1]) > 1
    return {".": ",", ",": "."}[marks[-1]] if repeated else str(marks[-1])


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one that the numbers among `cells` show, if they agree."""
    matches = ((cell, _match(cell)) for cell in cells)
    marks = {_mark(m["digits"], m["exponent"]) for cell, m in matches if m and is_number(cell)}
    return marks.pop() if len(marks := marks - {None}) == 1 else None

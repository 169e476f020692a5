"""Numbers, units, dates and gaps, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

NO_READING = "unavailable", "unknown"
"""What Home Assistant reports for a sensor that gives nothing. They may also be categories."""

_GAPS = {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "-", "--", "–", "—", "?", ".", "\\n", "<na>"}
_SPREADSHEET_ERROR = re.compile(r"#(n/?[av]|[a-z/0]+[!?]|#+)")
_WHOLE = re.compile(r"[+-]?\d+", re.ASCII)
_POINTED = re.compile(r"[+-]?(0\.\d+|\d+\.(\d\d?|\d{4,}))", re.ASCII)  # never a group of thousands
_DRESSED = re.compile(
    r"([+-]?)[$€£¥₹₽₩₺]? ?([+-]?)([\d.,][\d.,' ]*?(?:e[+-]?\d+)?) ?(?:[%$€£¥₹₽₩₺]|°[cf]?)?(-?)", re.ASCII
)
_NUMBERS = {
    mark: re.compile(rf"((\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?", re.ASCII)
    for mark, group in (".,", ",.")
}

_QUANTITY = re.compile(
    r"('?[-+−]?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?)(?<=\d)(\s?)"
    r"((?:% ?|[*°º]|[^\W\d_])(?:[^\W\d_]|[/^°·]\w?|(?<=m)[23]){0,11})"
)
_PREFIXES = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
# Dashboards change these units' prefixes from row to row. Others, such as kg, mm and hPa, people keep, and ask in.
_SCALED = re.compile(f"({'|'.join(_PREFIXES)})(W|Wh|V|A|Ah|VA|var|Hz|Ω|Ohm|lx|J|B|B/s|b/s)")
_FIXED = re.compile(
    r"([*°º]|deg)?[CF]|K|% ?(?i:r[hf])|[mck]?m|[mk]?g|[mµu]?s|min|h|m?[lL]|[hkM]?Pa|m?bar|psi|pp[mb]|lux|rpm|dB[mA]?"
    r"|[mµμu]?T|lbs?|ft|rad/s|m/s\^?[2²]?|km/h|mph|[µμu]g/m[3³]|in"
)

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Perhaps a weekday; then a day or a time; then more digits, with a few short words such as T, PM and GMT among them.
_DATE = re.compile(
    rf"""([a-z]{{3,9}},?[ ])?
    (\d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d(?!\d)) | \d\d?:\d\d | (19|20)\d{{6}}[t_ -]\d{{6}}
    | \d\d?\W+{_MONTH}\W+\d\d | {_MONTH}\W+\d\d?\W+\d\d | \d\d?\.?[ ](de[ ])?[^\W\d]+\.?[ ](de[ ])?20\d\d)
    [\d:.,+_ -]*+ ([a-z]{{1,4}}(?![a-z])[\d:.,+_ -]*+){{0,3}} (\(.*\))?""",
    re.IGNORECASE | re.VERBOSE,
)


class Written(NamedTuple):
    """A `number` as it is written, and the `factor` that brings it to the `unit`."""

    number: object
    unit: str = ""
    factor: float = 1.0
    is_certain: bool = True
    """Whether it can be nothing else, as the seat "12A" or "3 bedrooms" can."""


def is_missing(cell: object) -> bool:
    """Whether the cell is empty, or holds one of the usual marks for a missing value."""
    if not isinstance(cell, str):
        return cell is None or cell != cell
    text = cell.strip().lower()
    return text in _GAPS or (text[0] == "#" and bool(_SPREADSHEET_ERROR.fullmatch(text)))


def is_gap(cell: object) -> bool:
    """Whether the cell stands for a missing value in a column of numbers."""
    return is_missing(cell) or (isinstance(cell, str) and cell.lower() in (*NO_READING, "none", "nil"))


def is_date(cell: object) -> bool:
    """Whether the cell is a date, a time of day, or both."""
    return isinstance(cell, str) and len(cell) < 80 and bool(_DATE.fullmatch(cell.strip()))


def is_value(cell: object) -> bool:
    """Whether the cell is a number, with or without a unit, or a date."""
    written = split_unit(cell)
    return (written.is_certain and bool(readings(written.number))) or is_date(cell)


def readings(cell: object) -> dict[str, float]:
    """The cell's value with each decimal mark under which it is a number.

    >>> readings("1,5"), readings("(1 234.5)"), readings("1,234"), readings("open")
    ({',': 1.5}, {'.': -1234.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if isinstance(cell, int | float):
        return dict.fromkeys(_NUMBERS, float(str(cell + 0)))  # as text, a huge whole number becomes infinity
    if not isinstance(cell, str) or len(cell) > 400:
        return {}
    if _WHOLE.fullmatch(cell):
        return dict.fromkeys(_NUMBERS, float(cell))
    return {".": float(cell)} if _POINTED.fullmatch(cell) else _dressed_readings(cell)


def _dressed_readings(cell: str) -> dict[str, float]:
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-").replace("’", "'")
    text = text.removeprefix("'")  # exports put it before a minus, lest a spreadsheet take that for a formula
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    if not (match := _DRESSED.fullmatch(text)) or len(sign := match[1] + match[2] + match[4]) > 1:
        return {}
    return {
        mark: float(sign + re.sub(f"[^-+e0-9{mark}]", "", match[3]).replace(",", "."))
        for mark, number in _NUMBERS.items()
        if number.fullmatch(match[3])
    }


def read_number(cell: object, decimal: str = ".") -> float | None:
    """The cell's number, if it is one. `decimal` decides only where both marks would do."""
    values = readings(cell)
    return values.get(decimal, next(iter(values.values()), None))


def split_unit(cell: object) -> Written:
    """Take the unit off a cell, if it has one.

    >>> [split_unit(cell)[:3] for cell in ("1.25 kW", "20.5°C", "3rd")]
    [('1.25', 'W', 1000.0), ('20.5', 'C', 1.0), ('3rd', '', 1.0)]
    """
    may_have_unit = isinstance(cell, str) and len(cell) <= 60 and not cell[-2:].lstrip(".,").isdecimal()
    match = _QUANTITY.fullmatch(str(cell).strip()) if may_have_unit else None
    return (match and _with_unit(*match.groups())) or Written(cell)


def _with_unit(number: str, space: str, unit: str) -> Written | None:
    is_joined = not space and number.isdigit()
    is_certain = not (is_joined and re.fullmatch("[A-UX-Z]", unit))
    if scaled := _SCALED.fullmatch(unit):
        return Written(number, scaled[2], _PREFIXES[scaled[1]], is_certain)
    if _FIXED.fullmatch(unit):
        return Written(number, unit.lstrip("*°º").removeprefix("deg"), 1.0, is_certain)
    is_code = is_joined and len(unit) < 3  # such as "3rd" or "720p"
    return None if is_code or unit in "°%" else Written(number, unit, 1.0, False)


def as_text(cell: object) -> str:
    """The cell as text, without outer spaces, and with accents in the one form."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


def mostly(flags: Iterable[object], share: float = 0.5) -> bool:
    """Whether there are any flags, and more than that share of them are true."""
    truths = [bool(flag) for flag in flags]
    return sum(truths) > share * len(truths)

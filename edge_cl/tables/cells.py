"""Numbers, dates and gaps, as people and spreadsheets write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from edge_cl.tables.units import split_unit

_GAPS = {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "-", "--", "–", "—", "?", ".", "\\n", "<na>"}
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
_DECIMAL = re.compile(r"(?<!0[.:])0\.0(?!\.0)")  # not a part of a time, a version or an address
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = (
    rf"({_DAY})([t,_ ]+({_CLOCK}|\d\d[-_.]\d\d[-_.]\d\d)( [a-z]{{3,4}})?)?|{_CLOCK}"
    rf"|{_MONTH} +\d\d?,? {_CLOCK}( [a-z]{{3,4}})?( \d{{4}})?|(19|20)\d{{6}}[t_ -]\d{{6}}z?"
)
_DATE = re.compile(rf"([a-z]{{3,9}},? )?({_STAMP})", re.IGNORECASE)


def is_missing(cell: object) -> bool:
    """Whether the cell is empty, or holds one of the usual marks for a missing value."""
    if not isinstance(cell, str):
        return cell is None or cell != cell
    text = cell.strip().lower()
    return text in _GAPS or (text[0] == "#" and bool(_SPREADSHEET_ERROR.fullmatch(text)))


def is_date(cell: object) -> bool:
    """Whether the cell is a date, a time of day, or both."""
    return isinstance(cell, str) and len(cell) < 50 and bool(_DATE.fullmatch(cell.strip()))


def readings(cell: object) -> dict[str, float]:
    """The cell's value with each decimal mark under which it is a number.

    >>> readings("1,5"), readings("(1 234.5)"), readings("1,234"), readings("open")
    ({',': 1.5}, {'.': -1234.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if isinstance(cell, int | float):
        cell = str(cell + 0)
        return dict.fromkeys(_NUMBERS, float(cell))
    if not isinstance(cell, str) or len(cell) > 400:
        return {}
    if _WHOLE.fullmatch(cell):
        return dict.fromkeys(_NUMBERS, float(cell))
    if _POINTED.fullmatch(cell):
        return {".": float(cell)}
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


def is_value(cell: object) -> bool:
    """Whether the cell is a number, with or without a unit, or a date."""
    return (
        bool(readings(cell))
        or is_date(cell)
        or ((quantity := split_unit(cell)).is_certain and bool(readings(quantity.number)))
    )


def without_unit(cell: str) -> float | str:
    """The number of a cell such as "1.2 kW" or "45 %", as a table's column would give it. Others stay as they are."""
    quantity = split_unit(cell)
    has_unit = quantity.is_certain or cell.rstrip().endswith("%")
    number = read_number(quantity.number) if has_unit else None
    return cell if number is None else number * quantity.factor


def hide_readings(texts: Sequence[str]) -> bool:
    """Whether many texts differ in little but their decimal numbers, as a program's output does.

    >>> hide_readings([f"X {n}.5 Y 0.{n}" for n in range(10)])
    True
    """
    patterns = Counter(re.sub(r"-?\d+", "0", text) for text in texts)
    usual = sum(count for pattern, count in patterns.most_common(3) if count > 2 and _DECIMAL.search(pattern))
    return len(set(texts)) >= max(10, len(texts) / 2) and usual > 0.8 * len(texts)


def as_text(cell: object) -> str:
    """The cell as text, without outer spaces, and with accents in the one form."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


@lru_cache(4_096)  # the same names come with every row
def folded(text: str) -> str:
    """What is left of a name or label without its case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(name: str) -> list[str]:
    """The words of a name, however they are joined.

    >>> words("tRel"), words("Time (s)"), words("seg_train2")
    (['t', 'rel'], ['time', 's'], ['seg', 'train'])
    """
    return re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def mostly(flags: Iterable[object], share: float = 0.5) -> bool:
    """Whether there are any flags, and more than that share of them are true."""
    truths = [bool(flag) for flag in flags]
    return sum(truths) > share * len(truths)

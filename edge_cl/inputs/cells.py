"""Numbers, dates and gaps, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable

_GAPS = {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "-", "--", "–", "—", "?", ".", "\\n", "<na>"}
_SPREADSHEET_ERROR = re.compile(r"#(n/?[av]|[a-z/0]+[!?]|#+)")
_PLAIN = re.compile(r"[+-]?\d+", re.ASCII)
_DRESSED = re.compile(r"([+-]?)[$€£¥]? ?([+-]?)([\d.,][\d.,' ]*?(?:e[+-]?\d+)?) ?(?:[%$€£¥]|°[cf]?)?(-?)", re.ASCII)
_NUMBERS = {
    mark: re.compile(rf"((\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?", re.ASCII)
    for mark, group in (".,", ",.")
}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = re.compile(rf"([a-z]{{3,9}},? )?({_DAY})([t, ]+{_CLOCK})?|{_CLOCK}", re.IGNORECASE)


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
    if _PLAIN.fullmatch(cell):
        return dict.fromkeys(_NUMBERS, float(cell))
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-").replace("’", "'")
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


def proven_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    return next((next(iter(values)) for values in map(readings, cells) if len(values) == 1), None)


def is_doubtful(cell: object) -> bool:
    """Whether the cell is like 1,234, whose mark may be for decimals or for thousands."""
    return len(set(readings(cell).values())) > 1


def as_text(cell: object) -> str:
    """The cell as text, without outer spaces, and with accents in the one form."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


def folded(text: str) -> str:
    """What is left of a name or label without its case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def mostly(flags: Iterable[object], share: float = 0.5) -> bool:
    """Whether there are any flags, and more than that share of them are true."""
    truths = [bool(flag) for flag in flags]
    return sum(truths) > share * len(truths)

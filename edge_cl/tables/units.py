"""Numbers that are written with a unit."""

import re
from typing import NamedTuple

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


class Quantity(NamedTuple):
    """A `number` as it is written, and the `factor` that brings it to the `unit`."""

    number: object
    unit: str = ""
    factor: float = 1.0
    is_certain: bool = False
    """Whether it can be nothing else, as the seat "12A" or "3 bedrooms" can."""


def split_unit(cell: object) -> Quantity:
    """Take the unit off a cell, if it has one.

    >>> [split_unit(cell)[:3] for cell in ("1.25 kW", "20.5°C", "3rd")]
    [('1.25', 'W', 1000.0), ('20.5', 'C', 1.0), ('3rd', '', 1.0)]
    """
    if not isinstance(cell, str) or cell[-2:].lstrip(".,").isdecimal() or len(cell) > 60:
        return Quantity(cell)
    if not (match := _QUANTITY.fullmatch(cell.strip())):
        return Quantity(cell)
    number, space, unit = match.groups()
    is_certain = bool(space) or not number.isdigit() or not re.fullmatch("[A-Z]", unit) or unit in "VW"
    if scaled := _SCALED.fullmatch(unit):
        return Quantity(number, scaled[2], _PREFIXES[scaled[1]], is_certain)
    if _FIXED.fullmatch(unit):
        return Quantity(number, unit.lstrip("*°º"), 1.0, is_certain)
    is_code = not space and number.isdigit() and len(unit) < 3  # such as "3rd" or "720p"
    return Quantity(cell) if is_code or unit in "°%" else Quantity(number, unit)

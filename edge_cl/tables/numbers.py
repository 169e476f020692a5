"""How a column writes its numbers. What one cell leaves open, its decimal mark and its unit, the column settles."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge_cl.errors import quote
from edge_cl.results import Choice
from edge_cl.tables.cells import Written, is_gap, mostly, read_number, readings, split_unit
from edge_cl.tables.records import UnclearError

_PLAIN = re.compile(r"-?\d{1,30}(\.\d+)?", re.ASCII)


class NumberFormat(NamedTuple):
    """With no decimal `mark`, each cell's own counts. If it is `strict`, a cell with the other one is no number."""

    mark: str | None = None
    strict: bool = False
    unit: str = ""

    def read(self, cell: object) -> float | None:
        """The cell's finite number in the column's unit, if it is one."""
        if self.mark != "," and type(cell) is str and _PLAIN.fullmatch(cell):
            return float(cell)
        written = split_unit(cell)
        if written.unit not in ("", self.unit) and (self.unit or not written.is_certain):
            return None
        number = self._bare(written.number) * written.factor
        return number if math.isfinite(number) else None

    def _bare(self, cell: object) -> float:
        mark = self.mark or ("," if "," in str(cell) else ".")
        number = readings(cell).get(mark) if self.strict else read_number(cell, mark)
        return math.nan if number is None else number


def are_numbers(cells: Sequence[object]) -> bool:
    """Whether these are the cells of a column of numbers."""
    written = [split_unit(cell) for cell in cells if not is_gap(cell)][:50]
    is_unit = len({one.unit for one in written}) == 1  # seats and engines, such as 12A and 2.0TDI, end in several ways
    return mostly(((is_unit or one.is_certain) and readings(one.number) for one in written), 0.49)


def proven_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    marked = (readings(split_unit(cell).number) for cell in cells if isinstance(cell, str) and not cell.isdigit())
    return next((next(iter(values)) for values in marked if len(values) == 1), None)


def number_format(where: str, cells: Sequence[object], usual_mark: str | None, decimal: str | None) -> NumberFormat:
    """`usual_mark` is that of the other columns, and `decimal` the user's. Doubt raises `UnclearError`."""
    written = [split_unit(cell) for cell in cells if not is_gap(cell)]
    mark = decimal or proven_mark(cells) or usual_mark
    if mark is None:
        _refuse_doubtful_mark(where, written)
    return NumberFormat(mark, bool(decimal), _unit(where, written))


def _refuse_doubtful_mark(where: str, written: list[Written]) -> None:
    """If all cells are like 1,234, a wrong guess only scales the column, which heads do not mind."""
    by_meanings = {len(set(readings(one.number).values())): one.number for one in reversed(written)}
    if 1 in by_meanings and 2 in by_meanings:
        raise UnclearError(
            f"{quote(by_meanings[2])} in {where} may have decimals or thousands.",
            "Give --decimal '.' or --decimal ','.",
            [Choice("A point is the decimal mark", {"decimal": "."}), Choice("A comma is", {"decimal": ","})],
        )


def _unit(where: str, written: list[Written]) -> str:
    units = [one.unit for one in written if one.unit]
    certain = {one.unit for one in written if one.is_certain} - {""}
    found = certain or set(units if 2 * len(units) >= len(written) else ())
    # Beside bare numbers, a dashboard's K is for thousands.
    if len(found) > 1 or (found == {"K"} and len(units) < len(written)):
        raise UnclearError(
            f"The cells of {where} are in several units: {quote(sorted({one.unit for one in written}))}.",
            "Write it in one unit, or leave it out with --ignore-column.",
        )
    return min(found, default="")

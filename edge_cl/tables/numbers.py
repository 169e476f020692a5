"""Reads a table's numbers. What one cell leaves open, its decimal mark and its unit, the column settles."""

import math
from collections import Counter
from collections.abc import Sequence

from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import is_missing, mostly, read_number, readings
from edge_cl.tables.records import Table
from edge_cl.tables.units import split_unit


def is_unavailable(cell: object) -> bool:
    """Home Assistant's mark for a sensor that is offline."""
    return isinstance(cell, str) and cell.lower() == "unavailable"


def is_gap(cell: object) -> bool:
    """Whether a cell stands for a missing value in a column of numbers."""
    return is_missing(cell) or is_unavailable(cell) or str(cell).lower() == "unknown"


def are_numbers(cells: Sequence[object]) -> bool:
    """Whether these are the cells of a column of numbers."""
    quantities = [split_unit(cell) for cell in cells if not is_gap(cell)][:50]
    doubtful = [quantity for quantity in quantities if quantity.unit and not quantity.is_certain]
    if len(doubtful) <= len(quantities) / 2:
        return mostly((readings(quantity.number) and quantity not in doubtful for quantity in quantities), 0.49)
    numbers = {read_number(quantity.number) for quantity in quantities}
    units, are_whole = {quantity.unit for quantity in quantities}, not any(number and number % 1 for number in numbers)
    # Seats, engines and terms, such as 12A, 2.0TDI and 36 months, are whole or come again.
    if None in numbers or (are_whole and len(numbers) < min(9, len(quantities) / 3) and len(doubtful[0].unit) > 1):
        return False
    return len(units) == 1 or (len(units) <= 3 and not are_whole and len(numbers) > max(8, len(quantities) / 2))


class Numbers:
    """Goes by the first rows of the `numeric` columns. Doubt about a `used` one raises `InputError`."""

    def __init__(self, table: Table, numeric: list[str], used: list[str], decimal: str | None) -> None:
        self._table, self._decimal = table, decimal
        cells = {column: [record.cells.get(column) for record in table.head] for column in {*numeric, *used}}
        self._units = {column: self._unit(column, cells[column]) for column in used if column in numeric}
        cells = {column: [split_unit(cell).number for cell in cells[column]] for column in cells}
        self._marks = {column: mark for column in numeric if (mark := _proven_mark(cells[column]))}
        self._usual_mark = decimal or next(iter(self._marks.values()), "." if table.separator == "," else None)
        if self._usual_mark is None:
            for column in used:
                self._doubt_mark(column, cells[column])

    def read(self, column: str, cell: object) -> float | None:
        """The cell's finite number, if it is one."""
        factor = 1.0
        if column in self._units:
            quantity = split_unit(cell)
            if quantity.unit and quantity.unit != (self._units[column] or (quantity.is_certain and quantity.unit)):
                return None
            cell, factor = quantity.number, quantity.factor
        if self._decimal:
            number = readings(cell).get(self._decimal)
        else:
            number = read_number(cell, self._marks.get(column) or self._usual_mark or _own_mark(cell))
        return number * factor if number is not None and math.isfinite(number * factor) else None

    def _unit(self, column: str, cells: list[object]) -> str:
        quantities = [split_unit(cell) for cell in cells if not is_gap(cell)]
        counts = Counter(quantity.unit for quantity in quantities)
        bare = counts.pop("", 0)
        units = sorted({q.unit for q in quantities if q.is_certain} or (counts if counts.total() >= bare else ()))
        # Beside bare numbers, a dashboard's K is for thousands.
        if len(units) > 1 or (units == ["K"] and bare):
            raise InputError(
                f"The column {quote(column)} of {self._table.name} mixes the units {quote(units + [''] * bool(bare))}. "
                "Write it in one unit, or leave it out with --ignore-column."
            )
        if any(quantity.factor != 1 for quantity in quantities if quantity.is_certain):
            self._table.notes.append(f"{self._table.name}: {quote(column)} is read in {units[0]}; ask in that unit.")
        return units[0] if units else ""

    def _doubt_mark(self, column: str, cells: list[object]) -> None:
        if (doubtful := next(filter(_is_doubtful, cells), None)) is None:
            return
        doubt, notes = f"{quote(doubtful)} in the column {quote(column)} of {self._table.name}", self._table.notes
        # If all cells have the mark, a wrong guess only scales the column, which heads do not mind.
        if any(readings(cell) and not _is_doubtful(cell) for cell in cells):
            raise InputError(f"{doubt} may have decimals or thousands. Give --decimal '.' or --decimal ','.")
        if _own_mark(doubtful) == "," and not any("--decimal" in note for note in notes):
            notes.append(f"{doubt} is read with a decimal comma; --decimal '.' makes it thousands.")


def _proven_mark(cells: list[object]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    return next((next(iter(values)) for values in map(readings, cells) if len(values) == 1), None)


def _is_doubtful(cell: object) -> bool:
    """Whether the cell is like 1,234, whose mark may be for decimals or for thousands."""
    return len(set(readings(cell).values())) > 1


def _own_mark(cell: object) -> str:
    return "," if "," in str(cell) else "."

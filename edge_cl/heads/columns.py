"""Turns table rows into vectors. Scaling them is the head's job."""

import hashlib
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.types import Row, Vector

Cells = dict[str, float | str | None]

# A missing number is filled in with the mean of about this many recent ones, so the filling drifts with the sensor.
MEAN_HORIZON = 50
# Later categories of a column must come twice to get a coordinate, which ids and timestamps never do.
TRUSTED_CATEGORIES = 16
WAITING_CATEGORIES = 256


@dataclass
class Column:
    """Where one column's cells go. It has no coordinate until it has had a value."""

    coordinate: int | None = None
    origin: float = 0.0
    mean: float = 0.0
    count: int = 0
    categories: dict[str, int] = field(default_factory=dict)
    """The coordinate of each category, by fingerprint."""
    waiting: list[str] = field(default_factory=list)
    """Fingerprints of the latest categories that have come once."""


class Columns:
    """One coordinate for each column of numbers and one for each category, in order of arrival.

    Coordinates never move, and a new one reads as if it had always been 0. A column that starts with text may go on
    with numbers, because a sensor's first reading can be "warming up"; text in a column of numbers is refused.
    """

    def __init__(self) -> None:
        self._columns: dict[str, Column] = {}
        self.dimension = 0

    @property
    def names(self) -> list[str]:
        """The columns in the order that a sequence must have. Those taught by position are "0", "1", …"""
        return list(self._columns)

    def encode(self, row: Row) -> Vector:
        """Give the row's vector, and change nothing. Columns and categories that were never taught are left out."""
        return self._vector(self._cells(row))

    def learn(self, row: Row) -> Vector:
        """Take in the row's new columns and categories, and give its vector, which may be longer than the last."""
        cells = self._cells(row)
        if len(self._columns.keys() | cells.keys()) > limits.COLUMNS:
            raise InputError(f"This row would take the learner past {limits.COLUMNS} columns. Leave some out.")
        if not self.dimension and all(cell is None for cell in cells.values()):
            raise InputError("Every value of this row is missing. The first lesson needs at least one.")

        late = self.dimension > 0
        for name, cell in cells.items():
            if name not in self._columns:
                self._columns[name] = Column()
            if isinstance(cell, str):
                self._learn_category(self._columns[name], _fingerprint(cell))
            elif cell is not None:
                self._learn_number(self._columns[name], cell, late)
        return self._vector(cells)

    def save(self) -> dict[str, Any]:
        """Return all state as JSON. The columns are a list, since their order matters."""
        return {"dimension": self.dimension, "columns": [[name, asdict(c)] for name, c in self._columns.items()]}

    def load(self, saved: dict[str, Any]) -> None:
        """Take over what `save` gave."""
        self.dimension = saved["dimension"]
        self._columns = {name: Column(**fields) for name, fields in saved["columns"]}
        for column in self._columns.values():
            column.categories, column.waiting = dict(column.categories), list(column.waiting)

    def _cells(self, row: Row) -> Cells:
        """Name the row's cells, or refuse it if it does not fit what was taught."""
        if isinstance(row, dict):
            cells = row
            if self._columns and self._columns.keys().isdisjoint(row):
                raise InputError(
                    f"This row has the columns {quote(list(row))}, but the learner was taught {quote(self.names)}. "
                    f"Use those names, or a list of {len(self._columns)} values in that order."
                )
        elif self._columns and len(row) != len(self._columns):
            raise InputError(
                f"This row has {len(row)} values, but the learner was taught {len(self._columns)} columns: "
                f"{quote(self.names)}. Give one value for each, with None or null for a missing one."
            )
        else:
            cells = dict(zip(self._columns or map(str, range(len(row))), row, strict=True))

        for name, cell in cells.items():
            if isinstance(cell, str):
                column = self._columns.get(name)
                if column and column.count and not column.categories:
                    raise InputError(
                        f"The column {quote(name)} holds numbers, but this row has the text {quote(cell)} there. "
                        "Give a number, or leave it empty if the value is missing."
                    )
            elif cell is not None and abs(cell) > limits.CELL_MAGNITUDE:
                raise InputError(
                    f"The column {quote(name)} has {cell:g} in this row; the limit is ±{limits.CELL_MAGNITUDE:g}. "
                    "If that stands for a missing value, leave it empty."
                )
        return cells

    def _vector(self, cells: Cells) -> Vector:
        vector = np.zeros(self.dimension)
        for name, column in self._columns.items():
            cell = cells.get(name)
            if isinstance(cell, str):
                if (coordinate := column.categories.get(_fingerprint(cell))) is not None:
                    vector[coordinate] = 1.0
                cell = None
            if column.coordinate is not None:
                vector[column.coordinate] = (column.mean if cell is None else cell) - column.origin
        return vector

    def _learn_number(self, column: Column, number: float, late: bool) -> None:
        if column.coordinate is None:
            column.coordinate = self._add_coordinate()
            # The head takes a late column for 0 until now. A jump from 0 to 1013 hPa would dwarf all its real changes.
            column.origin = number if late else 0.0
        column.count += 1
        column.mean += (number - column.mean) / min(column.count, MEAN_HORIZON)

    def _learn_category(self, column: Column, fingerprint: str) -> None:
        if fingerprint in column.categories or len(column.categories) >= limits.CATEGORIES_PER_COLUMN:
            return
        # A column's first category is always taken: that is what marks it as text.
        if column.categories and sum(len(c.categories) for c in self._columns.values()) >= limits.CATEGORIES:
            return
        if fingerprint in column.waiting:
            column.waiting.remove(fingerprint)
        elif len(column.categories) >= TRUSTED_CATEGORIES:
            column.waiting = [*column.waiting[1 - WAITING_CATEGORIES :], fingerprint]
            return
        column.categories[fingerprint] = self._add_coordinate()

    def _add_coordinate(self) -> int:
        self.dimension += 1
        return self.dimension - 1


def _fingerprint(category: str) -> str:
    """Stand in for a category's text, which is not stored. Case and outer spaces do not count."""
    return hashlib.blake2b(category.strip().casefold().encode(errors="surrogatepass"), digest_size=8).hexdigest()

"""Turns table rows into vectors. Scaling them is the head's job."""

import hashlib
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.heads.base import Head
from edge_cl.types import Row, Vector

Cells = dict[str, float | str | None]

# A missing number is filled in with the mean of about this many recent ones, so the filling drifts with the sensor.
MEAN_HORIZON = 50
# Later categories of a column must come twice to get a coordinate, which ids and timestamps never do.
TRUSTED_CATEGORIES = 16
WAITING_CATEGORIES = 256
# What Home Assistant reports for a sensor with no reading. In a column of categories they are categories.
NO_READING = ("unavailable", "unknown")


@dataclass
class Column:
    """Where one column's cells go. It has no coordinate until it has had a value.

    `named_by` and `origin_from` are sets of labels, one bit each: those whose rows had the column, and its origin.
    """

    named_by: int = 0
    coordinate: int | None = None
    origin: float = 0.0
    origin_from: int = 0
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
        self._written_by: list[int] = []  # The labels that gave each coordinate a value, as bits. With none it is free.

    @property
    def dimension(self) -> int:
        return len(self._written_by)

    @property
    def names(self) -> list[str]:
        """The columns in the order that a sequence must have. Those taught by position are "0", "1", …"""
        return list(self._columns)

    def encode(self, row: Row) -> Vector:
        """Give the row's vector, and change nothing. Columns and categories that were never taught are left out."""
        return self._vector(self._cells(row))

    def lacks(self, row: Cells) -> bool:
        """Whether the row has a value in a column that was never taught."""
        return any(cell is not None and name not in self._columns for name, cell in self._cells(row).items())

    def learn(self, row: Row, label: int = 0) -> Vector:
        """Take in the row's new columns and categories, and give its vector, which may be longer than the last."""
        cells = self._cells(row)
        if len(self._columns.keys() | cells.keys()) > limits.COLUMNS:
            raise InputError(f"This row would take the learner past {limits.COLUMNS} columns. Leave some out.")
        if not self.dimension and all(cell is None for cell in cells.values()):
            raise InputError("Every value of this row is missing. The first lesson needs at least one.")

        late, bit = self.dimension > 0, 1 << label
        for name, cell in cells.items():
            if name not in self._columns:
                self._columns[name] = Column()
            column = self._columns[name]
            column.named_by |= bit
            if isinstance(cell, str):
                self._learn_category(column, _fingerprint(cell), bit)
            elif cell is not None:
                self._learn_number(column, cell, late, bit)
        return self._vector(cells)

    def forget(self, label: int, head: Head) -> None:
        """Drop the columns, categories and values that came from this label alone, once the head has forgotten it."""
        self._written_by = [_without(labels, label) for labels in self._written_by]
        erased, moved = np.array([not labels for labels in self._written_by]), np.zeros(self.dimension, bool)
        for column in self._columns.values():
            column.named_by, column.origin_from = _without(column.named_by, label), _without(column.origin_from, label)
            column.categories = {key: place for key, place in column.categories.items() if not erased[place]}
            column.waiting = []
            if (place := column.coordinate) is not None and erased[place]:
                column.coordinate, column.origin, column.mean, column.count = None, 0.0, 0.0, 0
            elif place is not None and column.origin and not column.origin_from:
                moved[place], column.origin_from = True, self._written_by[place]
        self._columns = {name: column for name, column in self._columns.items() if column.named_by}
        usual = head.rebase(erased, moved)
        for column in self._columns.values():
            if column.coordinate is not None:
                column.mean = column.origin + usual.item(column.coordinate)
                column.origin = column.mean if moved[column.coordinate] else column.origin

    def join(self, old: int, new: int) -> None:
        """What came from the label `old` now counts as from `new`."""

        def joined(labels: int) -> int:
            return _without(labels | (labels >> old & 1) << new, old)

        self._written_by = [joined(labels) for labels in self._written_by]
        for column in self._columns.values():
            column.named_by, column.origin_from = joined(column.named_by), joined(column.origin_from)

    def save(self) -> dict[str, Any]:
        """Return all state as JSON. The columns are a list, since their order matters."""
        return {"written_by": [*self._written_by], "columns": [[name, asdict(c)] for name, c in self._columns.items()]}

    def load(self, saved: dict[str, Any]) -> None:
        """Take over what `save` gave."""
        self._written_by = list(saved["written_by"])
        self._columns = {name: Column(**fields) for name, fields in saved["columns"]}
        for column in self._columns.values():
            column.categories, column.waiting = dict(column.categories), list(column.waiting)

    def _cells(self, row: Row) -> Cells:
        """Name the row's cells, or refuse it if it does not fit what was taught."""
        if isinstance(row, dict):
            cells = row if row.keys() <= self._columns.keys() else self._respelled(row)
            if self._columns and self._columns.keys().isdisjoint(cells):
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
                if cell.strip().casefold() in NO_READING and not (column and column.categories):
                    cells = cells | {name: None}
                elif column and column.count and not column.categories:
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

    def _respelled(self, row: Cells) -> Cells:
        """Take "Heat " for a column "heat" that the row lacks. It would else pass for missing, unnoticed."""
        lacking = {name.strip().casefold(): name for name in self._columns if name not in row}
        return {
            name if name in self._columns else lacking.pop(name.strip().casefold(), name): cell
            for name, cell in row.items()
        }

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

    def _learn_number(self, column: Column, number: float, late: bool, bit: int) -> None:
        if column.coordinate is None:
            column.coordinate = self._add_coordinate()
            # The head takes a late column for 0 until now. A jump from 0 to 1013 hPa would dwarf all its real changes.
            column.origin = number if late else 0.0
        self._written_by[column.coordinate] |= bit
        if number == column.origin:
            column.origin_from |= bit
        column.count += 1
        column.mean += (number - column.mean) / min(column.count, MEAN_HORIZON)

    def _learn_category(self, column: Column, fingerprint: str, bit: int) -> None:
        if fingerprint not in column.categories:
            self._admit_category(column, fingerprint)
        if fingerprint in column.categories:
            self._written_by[column.categories[fingerprint]] |= bit

    def _admit_category(self, column: Column, fingerprint: str) -> None:
        if len(column.categories) >= limits.CATEGORIES_PER_COLUMN:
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
        if all(self._written_by):
            self._written_by.append(0)
        return self._written_by.index(0)


def _without(labels: int, label: int) -> int:
    """A set of labels without this one, and with the later ones moved down."""
    return labels >> (label + 1) << label | labels & ((1 << label) - 1)


def _fingerprint(category: str) -> str:
    """Stand in for a category's text, which is not stored. Case and outer spaces do not count."""
    return hashlib.blake2b(category.strip().casefold().encode(errors="surrogatepass"), digest_size=8).hexdigest()

"""A learner's schema: its columns with their order, types and units, or its channels. It turns rows into vectors."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.heads.base import Head
from edge_cl.kinds.row import INFINITE, LEFT_OUT, as_category, read_quantity
from edge_cl.naming import match, respell, spelling_key
from edge_cl.tables.cells import NO_READING, is_gap
from edge_cl.types import Cell, Features, Quantity, Row, Vector

Cells = dict[str, Cell]

# A missing number is filled in with the mean of about this many recent ones, so the filling drifts with the sensor.
MEAN_HORIZON = 50
# Later categories of a column must come twice to get a coordinate, which ids and timestamps never do.
TRUSTED_CATEGORIES = 16
WAITING_CATEGORIES = 256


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
    unit: str = ""
    left_out: bool = False

    @property
    def coordinates(self) -> list[int]:
        return [place for place in (self.coordinate, *self.categories.values()) if place is not None]

    def category(self, text: str) -> str:
        """The fingerprint that the text goes by: its own if that is known, else the one of all its spellings."""
        return own if (own := _fingerprint(text)) in self.categories else _fingerprint(spelling_key(text))

    def read(self, name: str, cell: Cell) -> Cell:
        """The cell as this column takes it: as a number, perhaps with its unit, as a category, or as missing."""
        if type(cell) is float and abs(cell) <= limits.CELL_MAGNITUDE and not self.categories:  # the usual case
            return cell
        if cell is None or cell == LEFT_OUT:
            return None
        if isinstance(cell, str):
            return self._text(name, cell)
        if isinstance(cell, list | tuple):  # the log gives a list
            return self._quantity(name, Quantity(*cell))
        if abs(cell) > limits.CELL_MAGNITUDE:
            raise InputError(
                f"The column {quote(name)} has {cell:g} in this row; the limit is ±{limits.CELL_MAGNITUDE:g}. "
                "If that stands for a missing value, leave it empty."
            )
        if self.categories and self.category(text := str(as_category(cell))) in self.categories:
            return text
        return cell

    def _text(self, name: str, text: str) -> Cell:
        if text == INFINITE:
            raise InputError(f"Column {quote(name)} holds an infinite number. Send a finite one, or leave it empty.")
        _check_length(name, text)
        if self.categories or not self.count:
            return None if text.casefold() in NO_READING and not self.categories else text
        if is_gap(text):
            return None
        if quantity := read_quantity(text):
            return self._quantity(name, quantity)
        raise InputError(
            f"The column {quote(name)} holds numbers, but this row has the text {quote(text)} there. "
            "Give a number, or leave it empty if the value is missing."
        )

    def _quantity(self, name: str, quantity: Quantity) -> Cell:
        if self.categories and not self.count:
            return quantity.text if self.category(quantity.text) in self.categories else f"'{quantity.text}"
        if self.unit and quantity.unit not in ("", self.unit):
            raise InputError(f"The column {quote(name)} is in {self.unit}, but this row has {quote(quantity.text)}.")
        self.read(name, quantity.number)
        return quantity


class Gap(NamedTuple):
    """A taught column that a row has no value for. `labels` are those whose lessons had one, as bits."""

    name: str
    coordinates: list[int]
    labels: int


class Columns:
    """One coordinate for each column of numbers and one for each category, in order of arrival.

    Coordinates never move, and a new one reads as if it had always been 0. A column that starts with text may go on
    with numbers, because a sensor's first reading can be "warming up"; text in a column of numbers is refused.
    """

    def __init__(self) -> None:
        self._columns: dict[str, Column] = {}
        self._written_by: list[int] = []  # The labels that gave each coordinate a value, as bits. With none it is free.
        self._channels: list[str] = []

    @property
    def dimension(self) -> int:
        return len(self._written_by)

    @property
    def names(self) -> list[str]:
        """The columns in the order that a sequence must have. Those taught by position are "0", "1", …"""
        return self._channels or [name for name, column in self._columns.items() if not column.left_out]

    @property
    def left_out(self) -> list[str]:
        return [name for name, column in self._columns.items() if column.left_out]

    def encode(self, row: Row) -> Vector:
        """Give the row's vector, and change nothing. Columns and categories that were never taught are left out."""
        return self._vector(self._taught(row))

    def gaps(self, row: Row) -> tuple[list[Gap], bool]:
        """The taught columns that the row has no value for, and whether that is all of them."""
        cells = self._taught(row)
        places = {name: column.coordinates for name, column in self._columns.items() if cells.get(name) is None}
        writers = {name: reduce(or_, map(self._written_by.__getitem__, own), 0) for name, own in places.items()}
        gaps = [Gap(name, own, writers[name]) for name, own in places.items() if own]
        return gaps, all(cell is None for cell in cells.values())

    def lacks(self, row: Row) -> bool:
        """Whether the row has a value in a column that was never taught."""
        return any(
            cell not in (None, LEFT_OUT) and name not in self._columns for name, cell in self._named(row).items()
        )

    def learn(self, row: Row, label: int = 0) -> Vector:
        """Take in the row's new columns and categories, and give its vector, which may be longer than the last."""
        named = self._named(row)
        columns = {name: self._columns.get(name) or Column() for name in named}
        cells = {name: None if one.left_out else one.read(name, named[name]) for name, one in columns.items()}
        self._check_lesson(cells)

        late, bit = self.dimension > 0, 1 << label
        self._columns |= columns
        for name, column in columns.items():
            column.named_by |= bit
            if isinstance(cell := cells[name], str):
                self._learn_category(column, column.category(cell), bit)
            elif cell is not None:
                self._learn_number(column, cell, late, bit)
            elif named[name] == LEFT_OUT and not column.coordinates:
                column.left_out = True
        return self._vector(cells)

    def learn_channels(self, features: Features) -> None:
        """The first lesson whose channels have names fixes them, and their order."""
        self._channels = self._channels or list(features.channels)

    def arrange(self, features: Features) -> Vector:
        """The features in the order of the taught channels, each of which has as many."""
        if not self._channels or not features.channels or list(features.channels) == self._channels:
            return features.values
        places = {
            own: features.channels.index(name) for name, own in respell(features.channels, self._channels).items()
        }
        if len(places) < len(self._channels):
            raise InputError(f"The channels are {quote(features.channels)}, but {quote(self._channels)} were taught.")
        return features.values.reshape(len(features.channels), -1)[[places[name] for name in self._channels]].ravel()

    def forget(self, label: int, head: Head) -> None:
        """Drop the columns, categories and values that came from this label alone, once the head has forgotten it."""
        self._written_by = [_without(labels, label) for labels in self._written_by]
        for column in self._columns.values():
            column.named_by, column.origin_from = _without(column.named_by, label), _without(column.origin_from, label)
        self._drop_unwritten(head)

    def withdraw(self, rows: Iterable[Row], head: Head) -> None:
        """Drop the columns, categories and origins that came from these rows alone, once the head has lost them."""
        in_use, has_changed = np.count_nonzero(head.held_inputs(), axis=0), False
        for name, cell in (pair for row in rows for pair in self._still_taught(row)):
            column = self._columns[name]
            if isinstance(cell, str):
                place = column.categories.get(column.category(cell))
                is_free = place is not None and not in_use[place]
            else:
                place, column.count = column.coordinate, max(column.count - 1, 0)
                is_free = not column.count
                if column.origin and column.origin == (cell.number if isinstance(cell, Quantity) else cell):
                    column.origin_from, has_changed = 0, True
            if place is not None and is_free:
                self._written_by[place], has_changed = 0, True
                if not any(self._written_by[own] for own in column.coordinates):
                    column.named_by = 0
        if has_changed:
            self._drop_unwritten(head)

    def _still_taught(self, row: Row) -> list[tuple[str, Cell]]:
        """The values of a row that was a lesson. Its columns may have changed since."""
        try:
            return [(name, cell) for name, cell in self._taught(row).items() if cell is not None]
        except InputError:
            return []

    def _drop_unwritten(self, head: Head) -> None:
        erased, moved = np.array([not labels for labels in self._written_by]), np.zeros(self.dimension, bool)
        for column in self._columns.values():
            column.categories = {key: place for key, place in column.categories.items() if not erased[place]}
            column.waiting = []
            if (place := column.coordinate) is not None and erased[place]:
                column.coordinate, column.origin, column.mean, column.count, column.unit = None, 0.0, 0.0, 0, ""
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
        columns = [[name, asdict(column)] for name, column in self._columns.items()]
        return {"written_by": [*self._written_by], "columns": columns, "channels": [*self._channels]}

    def load(self, saved: dict[str, Any]) -> None:
        """Take over what `save` gave."""
        self._written_by, self._channels = list(saved["written_by"]), list(saved.get("channels", ()))
        self._columns = {name: Column(**fields) for name, fields in saved["columns"]}
        for column in self._columns.values():
            column.categories, column.waiting = dict(column.categories), list(column.waiting)

    def _named(self, row: Row) -> Cells:
        """Give the row's cells the learner's names, or refuse it if it does not fit what was taught."""
        if not isinstance(row, dict):
            names = self.names or list(map(str, range(len(row))))
            if len(row) != len(names):
                raise InputError(
                    f"This row has {len(row)} values, but the learner was taught {len(names)} columns: "
                    f"{quote(names)}. Give one value for each, with None or null for a missing one."
                )
            return dict(zip(names, row, strict=True))
        if not self._columns or row.keys() <= self._columns.keys():
            return row
        own = match(row, self.names) | respell(row, self._columns)
        if not own:
            raise InputError(
                f"This row has the columns {quote(list(row))}, but the learner was taught {quote(self.names)}. "
                f"Use those names, or a list of {len(self.names)} values in that order."
            )
        return {own.get(name, name): cell for name, cell in row.items()}

    def _taught(self, row: Row) -> Cells:
        """Only columns that have had a value count in a question, so no other can refuse it or make it look full."""
        columns = ((name, self._columns.get(name), cell) for name, cell in self._named(row).items())
        return {name: one.read(name, cell) for name, one, cell in columns if one and (one.count or one.categories)}

    def _check_lesson(self, cells: Cells) -> None:
        if new := cells.keys() - self._columns.keys():
            _check_length(longest := max(new, key=len), longest)
        if len(self._columns) + len(new) > limits.COLUMNS:
            raise InputError(f"This row would take the learner past {limits.COLUMNS} columns. Leave some out.")
        if not self.dimension and all(cell is None for cell in cells.values()):
            raise InputError("Every value of this row is missing. The first lesson needs at least one.")

    def _vector(self, cells: Cells) -> Vector:
        vector = np.zeros(self.dimension)
        for name, column in self._columns.items():
            cell = cells.get(name)
            if isinstance(cell, str) and (coordinate := column.categories.get(column.category(cell))) is not None:
                vector[coordinate] = 1.0
            if column.coordinate is not None:
                number = cell.number if isinstance(cell, Quantity) else cell
                vector[column.coordinate] = (
                    column.mean if number is None or isinstance(number, str) else number
                ) - column.origin
        return vector

    def _learn_number(self, column: Column, cell: float | Quantity, late: bool, bit: int) -> None:
        number, unit = cell[1:] if isinstance(cell, Quantity) else (cell, "")
        column.unit = column.unit or unit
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


def _check_length(name: str, text: str) -> None:
    if len(text) > limits.CELL_CHARACTERS:
        raise InputError(
            f"Column {quote(name)} has a name or value of more than {limits.CELL_CHARACTERS} characters. "
            "Leave the column out, or teach sentences to a text learner."
        )


def _without(labels: int, label: int) -> int:
    """A set of labels without this one, and with the later ones moved down."""
    return labels >> (label + 1) << label | labels & ((1 << label) - 1)


def _fingerprint(category: str) -> str:
    """Stand in for a category's text, which is not stored. Case and outer spaces do not count."""
    return hashlib.blake2b(category.strip().casefold().encode(errors="surrogatepass"), digest_size=8).hexdigest()

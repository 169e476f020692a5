"""A table's records become items."""

import math
from pathlib import Path

from edge_cl.errors import InputError, quote
from edge_cl.inputs.cells import as_text, folded, is_doubtful, is_missing, proven_mark, read_number, readings
from edge_cl.inputs.items import Data, Item, Reading, Record, Table
from edge_cl.inputs.roles import assign_roles
from edge_cl.inputs.spelling import spelling_key, usual_spellings
from edge_cl.types import Label, Sample

_SUMMARIES = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean"}


def read_table(table: Table, reading: Reading, name: str, folder: Path) -> Data:
    """Give the items, with labels as they are written. Files that cells name are looked for in `folder`."""
    reader = _RecordReader(table, reading, name, folder)
    label = reader.roles.label
    ahead = [as_text(record.cells.get(label)) for record in table.head] if label else []
    return Data(reader.roles.kind, map(reader.item, table.records), notes=reader.notes, first_labels=ahead)


class _RecordReader:
    def __init__(self, table: Table, reading: Reading, name: str, folder: Path) -> None:
        self.roles = roles = assign_roles(table, reading, name, folder)
        self.notes = list(roles.notes)
        self._table, self._reading, self._folder = table, reading, folder
        self._spellings = {folded(column): column for column in (*table.names, *reading.known_columns)}
        self._left_out = {folded(column) for column in (*roles.left_out, roles.label or "")}
        numeric = [column for column in table.names if roles.contents[column] == "numbers"]
        used = [] if roles.column else [column for column in numeric if column not in roles.left_out]
        if reading.task == "regress" and roles.label:
            used.append(roles.label)
        self._marks = self._decimal_marks(numeric, used, name)
        self._categories = {
            column: usual_spellings(as_text(record.cells.get(column)) for record in table.head)
            for column, content in roles.contents.items()
            if content == "categories"
        }
        self._summaries = _SUMMARIES - {
            folded(as_text(cell)) for record in table.head[:-3] for cell in list(record.cells.values())[:1]
        }

    def item(self, record: Record) -> Item:
        columns = {name: as_text(cell) for name, cell in record.cells.items() if not isinstance(cell, list | dict)}
        if record.problem:
            return Item(record.origin, columns=columns, problem=record.problem)
        try:
            return Item(record.origin, self._sample(record), self._label(record), columns)
        except InputError as error:
            return Item(record.origin, columns=columns, problem=str(error))

    def _label(self, record: Record) -> Label | None:
        if self.roles.label is None or not self._reading.needs_labels:
            return None
        cell = self._cell(record, self.roles.label)
        if isinstance(cell, list | dict):
            raise InputError(f"The label is {quote(cell)}. Give each sample one label.")
        number = self._number(self.roles.label, cell) if self._reading.task == "regress" else None
        return as_text(cell) if number is None else number

    def _sample(self, record: Record) -> Sample:
        if self.roles.column is None:
            return self._row(record)
        cell = self._cell(record, self.roles.column)
        if not isinstance(cell, list | dict) and not as_text(cell):
            raise InputError(f"There is nothing in {quote(self.roles.column)}.")
        if self.roles.kind in ("row", "vector") or isinstance(cell, list | dict):
            return cell
        return as_text(cell) if self.roles.kind == "text" else self._folder / str(cell).strip()

    def _cell(self, record: Record, column: str) -> object:
        if column in record.cells:
            return record.cells[column]
        return next((cell for name, cell in record.cells.items() if folded(name) == folded(column)), None)

    def _row(self, record: Record) -> Sample:
        first, *rest = record.cells.values() or [""]
        if folded(as_text(first)).rstrip(":") in self._summaries and all(is_missing(c) or readings(c) for c in rest):
            raise InputError("This row sums up the others.")
        row = {
            self._spellings.get(key, name): self._value(name, cell)
            for name, cell in record.cells.items()
            if (key := folded(name)) not in self._left_out
        }
        if all(value is None for value in row.values()):
            raise InputError("Every value of this row is missing.")
        return row if self._table.named and self.roles.kind == "row" else list(row.values())

    def _value(self, column: str, cell: object) -> object:
        content = self.roles.contents.get(column)
        if is_missing(cell):
            return as_text(cell) if content == "categories" and folded(as_text(cell)) == "none" else None
        if (number := self._number(column, cell)) is not None:
            return number
        if content == "numbers":
            raise InputError(f"The column {quote(column)} holds numbers, but has {quote(cell)} here.")
        return (
            self._categories.get(column, {}).get(spelling_key(cell), as_text(cell)) if isinstance(cell, str) else cell
        )

    def _number(self, column: str, cell: object) -> float | None:
        given, mark = self._reading.decimal, self._marks.get(column) or self._marks.get("") or _own_mark(cell)
        number = readings(cell).get(given) if given else read_number(cell, mark)
        return number if number is None or math.isfinite(number) else None

    def _decimal_marks(self, numeric: list[str], used: list[str], name: str) -> dict[str, str]:
        """The mark that settles cells like 1,234: for each column, under "" for the others, or else the cell's own."""
        cells = {column: [record.cells.get(column) for record in self._table.head] for column in numeric}
        marks = {column: mark for column in numeric if (mark := proven_mark(cells[column]))}
        shared = self._reading.decimal or next(iter(marks.values()), None)
        if shared or self._table.separator == ",":
            return {"": shared or ".", **marks}
        for column in used:
            if doubtful := next(filter(is_doubtful, cells.get(column, [])), None):
                doubt = f"{quote(doubtful)} in the column {quote(column)} of {name}"
                # If all cells have the mark, a wrong guess only scales the column, which heads do not mind.
                if any(readings(cell) and not is_doubtful(cell) for cell in cells[column]):
                    raise InputError(f"{doubt} may have decimals or thousands. Give --decimal '.' or --decimal ','.")
                if _own_mark(doubtful) == "," and not any("--decimal" in note for note in self.notes):
                    self.notes.append(f"{doubt} is read with a decimal comma; --decimal '.' makes it thousands.")
        return {}


def _own_mark(cell: object) -> str:
    return "," if "," in str(cell) else "."

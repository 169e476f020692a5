"""A table's records become items."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from edge_cl.datasets.columns import Columns
from edge_cl.datasets.files import FileReader
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.labels import flag, shared_start
from edge_cl.datasets.roles import KIND_OF_KEY, assign_roles
from edge_cl.datasets.spelling import spelling_key, usual_spellings
from edge_cl.datasets.windows import Windows
from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import as_text, folded, is_missing, mostly, readings
from edge_cl.tables.header import TEXT_NAMES
from edge_cl.tables.json_lines import spread
from edge_cl.tables.numbers import Numbers, is_gap, is_unavailable
from edge_cl.tables.records import Record, Table
from edge_cl.types import Label, Sample

_PRINTED_LIST = re.compile(r"""\[['"][^'"]+['"]\]""")  # a list of one, as pandas writes it into a CSV
_SUMMARIES = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean"}


def table_data(table: Table, reading: Reading, folder: Path, live: bool) -> Data:
    """Give the items, with labels as they are written. Files that cells name are looked for in `folder`."""
    columns = Columns(table, reading, folder)
    if reading.kind == "motion" and not _holds_windows(columns):
        return Windows(reading, table.notes).data(table, live)
    if axes := _lists_among_readings(columns, reading):
        table = spread(table, axes)
        columns = Columns(table, reading, folder)
    reader = _RecordReader(columns, reading)
    items = map(reader.item, table.records)
    head = list(islice(items, len(table.head)))
    first = [item for item in head if not item.problem]
    labels = [as_text(item.label) for item in first] if reading.needs_labels else []
    if len(first) > 3 and len(set(labels)) > 1 and all(item.sample == first[0].sample for item in first):
        raise InputError(
            f"Every row of {table.name} gives the same sample, {quote(first[0].sample)}, so nothing tells the labels "
            f"apart. It has the columns {quote(table.columns, 200)}: check --label-column and --text-column."
        )
    files = [(item.sample, label) for item, label in zip(first, labels, strict=False) if isinstance(item.sample, Path)]
    if len(files) > 3 and mostly((count > 1 for count in Counter(file for file, _ in set(files)).values()), 0.2):
        raise InputError(
            f"{table.name} gives many files several labels, as a table of boxes or of spans does. "
            "Cut the files up, or keep one row a file."
        )
    return Data(reader.roles.kind, reader.with_files_read(chain(head, items)), notes=table.notes, first_labels=labels)


def _holds_windows(columns: Columns) -> bool:
    """Whether each row has a whole window, or names its file, rather than being one sample of a recording."""
    lists = columns.holding(columns.names, "lists")
    deep = any(columns.word(name) == "motion" or str(columns.cells[name][0]).startswith("[[") for name in lists)
    return deep or bool(columns.holding(columns.names, "files"))


def _lists_among_readings(columns: Columns, reading: Reading) -> list[str]:
    """Lists of numbers that are a part of a row, as [x, y, z] is beside a temperature, rather than the sample."""
    names = [name for name in columns.names if columns.word(name) != "label" and name != reading.label_column]
    lists = [name for name in columns.holding(names, "lists") if re.match(r"\['?-?\d", str(columns.cells[name][0]))]
    if reading.kind == "row" and columns.known:
        return [name for name in lists if any(known.endswith(f"{columns.word(name)} 1") for known in columns.known)]
    is_sample = {*TEXT_NAMES, *KIND_OF_KEY} & set(map(columns.word, names)) or columns.holding(
        names, "sentences", "files"
    )
    has_label = reading.needs_labels and names == columns.names
    is_row = (
        reading.kind in (None, "row") and len(columns.holding(names, "numbers", "categories", "lists")) > 1 + has_label
    )
    return lists if is_row and not is_sample and not reading.text_column else []


class _RecordReader:
    def __init__(self, columns: Columns, reading: Reading) -> None:
        self.roles = roles = assign_roles(columns, reading)
        self._columns, self._table, self._reading = columns, columns.table, reading
        table = columns.table
        self._names = {folded(column): column.removeprefix(roles.prefix) for column in table.columns}
        self._names |= {
            key: known for known in reading.known_columns for key in (folded(known), folded(roles.prefix + known))
        }
        self._left_out = {folded(column) for column in table.columns if column not in roles.used}
        numeric = columns.holding(table.columns, "numbers")
        used = [column for column in numeric if column in roles.used]
        self._numbers = Numbers(table, numeric, used + roles.labels * (reading.task == "regress"), reading.decimal)
        self._categories = {
            column: usual_spellings(as_text(record.cells.get(column)) for record in table.head)
            for column in columns.holding(list(roles.used), "categories")
        }
        # Where Home Assistant's mark stands among numbers, it is no category or label either.
        self._unavailable = any(any(map(is_unavailable, columns.cells[column])) for column in numeric)
        self._summaries = _SUMMARIES - {
            folded(as_text(cell)) for record in table.head[:-3] for cell in list(record.cells.values())[:1]
        }

    def with_files_read(self, items: Iterator[Item]) -> Iterator[Item]:
        files = FileReader(self.roles.kind, self._reading, self._table.notes)
        for item in items:
            yield from files.read(item) if isinstance(item.sample, Path) else [item]

    def item(self, record: Record) -> Item:
        columns = {name: as_text(cell) for name, cell in record.cells.items() if not isinstance(cell, list | dict)}
        if record.problem:
            return Item(record.origin, columns=columns, problem=record.problem)
        try:
            return Item(record.origin, self._sample(record), self._label(record), columns)
        except InputError as error:
            return Item(record.origin, columns=columns, problem=str(error))

    def _label(self, record: Record) -> Label | None:
        if not self._reading.needs_labels:
            return None
        column, *others = self.roles.labels
        cell = _cell(record, column)
        if others:
            start = shared_start(self.roles.labels)
            cell = [name.removeprefix(start) for name in self.roles.labels if flag(_cell(record, name))]
        elif isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell) and cell not in self._reading.known_labels:
            cell = cell[2:-2]
        elif is_unavailable(cell) and self._unavailable and not self._reading.exact_labels:
            raise InputError(f"The label is missing: {quote(cell)}. If that is a label, give --exact-labels.")
        if isinstance(cell, list) and len(cell) < 2:
            cell = cell[0] if cell else None
        if isinstance(cell, list | dict):
            raise InputError(f"The label is {quote(cell)}. Give each sample one label.")
        number = self._numbers.read(column, cell) if self._reading.task == "regress" else None
        return as_text(cell) if number is None else number

    def _sample(self, record: Record) -> Sample:
        if (column := self.roles.column) is None:
            return self._row(record)
        if isinstance(cell := _cell(record, column), list | dict):
            return cell
        if not as_text(cell):
            raise InputError(f"There is nothing in {quote(column)}.")
        if self._columns.contents[column] == "files" and not self._reading.text_column:
            return self._columns.finder.path(str(cell).strip())
        if self.roles.kind != "text":
            raise InputError(f"Expected a list or an object in {quote(column)}, but got {quote(cell)}.")
        return as_text(cell)

    def _row(self, record: Record) -> Sample:
        first, *rest = record.cells.values() or [""]
        if folded(as_text(first)).rstrip(":") in self._summaries and all(is_missing(c) or readings(c) for c in rest):
            raise InputError("This row sums up the others.")
        row = {
            self._names.get(key, name.removeprefix(self.roles.prefix)): self._value(name, cell)
            for name, cell in record.cells.items()
            if (key := folded(name)) not in self._left_out
        }
        if all(value is None for value in row.values()):
            raise InputError("Every value of this row is missing.")
        return row if self._table.named and self.roles.kind == "row" else list(row.values())

    def _value(self, column: str, cell: object) -> object:
        content = self._columns.contents.get(column)
        if (number := self._numbers.read(column, cell)) is not None:
            return number
        if content == "numbers":
            if is_gap(cell):
                return None
            raise InputError(f"The column {quote(column)} holds numbers, but has {quote(cell)} here.")
        if is_missing(cell) or (is_unavailable(cell) and (self._unavailable or content == "nothing")):
            return as_text(cell) if content == "categories" and folded(as_text(cell)) == "none" else None
        if not isinstance(cell, str):
            return cell
        return self._categories.get(column, {}).get(spelling_key(cell), as_text(cell))


def _cell(record: Record, column: str) -> object:
    """Keys in JSON Lines may differ in case from line to line."""
    if column in record.cells:
        return record.cells[column]
    return next((cell for name, cell in record.cells.items() if folded(name) == folded(column)), None)

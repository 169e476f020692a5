"""A file or pipe of text becomes items: a table's rows as its schema says, or else one sample a line."""

import re
from collections import Counter
from itertools import chain, islice

from edge_cl.datasets.bundles import File
from edge_cl.datasets.files import holds_readings, named_file, read_files, text_lines
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.schema import Schema, flag, shared_start
from edge_cl.datasets.windows import Windows, holds_windows
from edge_cl.errors import InputError, quote
from edge_cl.kinds.row import LEFT_OUT, as_category, read_cell
from edge_cl.tables.cells import as_text, is_gap, mostly, split_unit
from edge_cl.tables.columns import holding, names_of
from edge_cl.tables.lines import Lines
from edge_cl.tables.logs import hide_readings, is_framed, is_log
from edge_cl.tables.reader import assumed_encoding, looks_like_table, read_table, refuse_other_formats
from edge_cl.tables.records import Record, UnclearError
from edge_cl.types import Label, Quantity, Sample


def read_text_file(lines: Lines, file: File, reading: Reading) -> Data:
    if not _is_table(lines, file.suffix.lower(), reading):
        return _texts(lines, reading)
    table = read_table(lines, reading, file.suffix.lower())
    if reading.kind == "motion" and not holds_windows(table):
        return Windows(reading).of_table(table, lines.live and not lines.ended)
    schema = Schema(table, reading, file.parent)
    reading.findings.tell(*schema.summary())
    reading.findings.choices += schema.choices
    items = map(_RowReader(schema, reading).item, schema.table.records())
    head = list(islice(items, len(table.head)))
    first = [item for item in head if not item.problem] if reading.needs_labels else []
    _refuse_contradictions(schema, first)
    found = read_files(chain(head, items), schema.kind, reading) if schema.folder else chain(head, items)
    return Data(schema.kind, found, first_labels=[as_text(item.label) for item in first])


def _is_table(lines: Lines, suffix: str, reading: Reading) -> bool:
    is_told = reading.separator or reading.text_column or reading.header_line is not None
    if is_told or reading.needs_labels or reading.kind not in (None, "text") or looks_like_table(lines, suffix):
        return True
    return reading.kind is None and _are_readings(lines.texts())


def _are_readings(texts: list[str]) -> bool:
    has_words = any(map(str.isalpha, "".join(texts[:1])))
    return not has_words or holds_readings(texts[:20]) or is_log(texts) or is_framed(texts)


def _texts(lines: Lines, reading: Reading) -> Data:
    if reading.labelled:
        refuse_other_formats(lines)
        reading.findings.tell("Read as one text a line" + assumed_encoding(lines, lines.first()))
    if reading.kind is None and hide_readings(first := lines.texts()):
        raise InputError(
            f"{lines.name} has readings inside text, as in {quote(first[-1])}. Print them as CSV, or as in "
            "temp:20.5,hum:44. To learn them as sentences, give --backbone minilm."
        )
    return Data("text", text_lines(lines))


def _refuse_contradictions(schema: Schema, first: list[Item]) -> None:
    """The samples must be able to tell the labels apart."""
    name, columns = schema.table.name, quote(schema.table.columns, 200)
    if "_task_hash" in schema.table.columns and any(item.columns.get("answer") == "reject" for item in first):
        raise InputError(f"{name} is Prodigy's, and has labels that were rejected. Keep only the accepted lines.")
    labels = Counter(sample for sample, _ in {(str(item.sample), item.label) for item in first})
    if len(first) < 4:
        return
    if len(labels) == 1 < labels.total():
        cause = f"Every row of {name} gives the same sample, so nothing tells the labels apart."
        raise UnclearError(cause, f"It has the columns {columns}: check --label-column and --text-column.")
    if schema.folder and mostly((count > 1 for count in labels.values()), 0.2):
        raise InputError(f"{name} gives many files several labels, as a table of boxes does. Cut the files up.")


class _RowReader:
    """Applies a schema. It only undoes a file's way of writing: the learner reads a row as it does a request's."""

    def __init__(self, schema: Schema, reading: Reading) -> None:
        self._schema, self._reading, self._labels = schema, reading, names_of(schema.labels)
        self._unused = {*self._labels, *names_of(schema.left_out)}
        self._clocks = [one.name for one in holding(schema.left_out, "clock") if not mostly(map(_is_word, one.cells))]
        self._categories = {one.name for one in holding(schema.used, "categories")}
        self._is_named = schema.table.named and schema.kind == "row"
        is_lesson = self._is_named and reading.labelled
        self._left_out = dict.fromkeys(names_of(schema.left_out) if is_lesson else (), LEFT_OUT)
        # Where Home Assistant's mark stands among numbers, it is no label either.
        self._offline = any("unavailable" in one.texts for one in holding(schema.used, "numbers", "empty"))
        # A list of one label, as pandas writes it into a CSV.
        self._are_lists = mostly(re.fullmatch(r"\['[^']+'\]", text) for one in schema.labels for text in one.texts)

    def item(self, record: Record) -> Item:
        origin, cells = self._schema.table.origin(record), record.cells
        try:
            if record.problem:
                raise InputError(record.problem)
            for name in self._clocks:
                if _is_word(cells.get(name)):  # as in a last row that sums up the others
                    raise InputError(f"The column {quote(name)} holds times, but has {quote(cells[name])} here.")
            sample = self._row(cells) if self._schema.whole is None else self._whole(cells, self._schema.whole.name)
            return Item(origin, sample, self._label(cells) if self._reading.needs_labels else None, cells)
        except InputError as error:
            return Item(origin, columns=cells, problem=str(error))

    def _label(self, cells: dict[str, object]) -> Label:
        cell = cells.get(self._labels[0])
        if self._labels[1:]:
            cell = [name.removeprefix(shared_start(self._labels)) for name in self._labels if flag(cells.get(name))]
        if isinstance(cell, dict) or (isinstance(cell, list) and cell[1:]):
            raise InputError(f"The label is {quote(cell)}. Give each sample one label.")
        return self._one_label(next(iter(cell), None) if isinstance(cell, list) else cell)

    def _one_label(self, cell: object) -> Label:
        if cell == "unavailable" and self._offline and not self._reading.exact_labels:
            raise InputError(f"The label is missing: {quote(cell)}. If that is a label, give --exact-labels.")
        form = self._schema.formats.get(self._labels[0])
        if form and (number := form.read(cell)) is not None:
            return number
        text = as_text(cell)
        return text[2:-2] if self._are_lists and text[:2] == "['" and text not in self._reading.known_labels else text

    def _whole(self, cells: dict[str, object], name: str) -> Sample:
        if isinstance(cell := cells.get(name), list | dict):
            return cell
        if not (text := cell.strip() if isinstance(cell, str) else as_text(cell)):
            raise InputError(f"There is nothing in {quote(name)}.")
        if self._schema.folder:
            return named_file(self._schema.folder, text)
        if self._schema.kind != "text":
            raise InputError(f"Expected a list or an object in {quote(name)}, but got {quote(cell)}.")
        return text

    def _row(self, cells: dict[str, object]) -> Sample:
        row = {name: self._cell(name, cell) for name, cell in cells.items() if name not in self._unused}
        if self._reading.labelled and all(cell is None for cell in row.values()):
            raise InputError("Every value of this row is missing.")
        return row | self._left_out if self._is_named else list(row.values())

    def _cell(self, name: str, cell: object) -> object:
        if (form := self._schema.formats.get(name)) is None:
            return self._category(name, cell) if name in self._categories else None if is_gap(cell) else cell
        if (number := form.read(cell)) is not None:
            has_unit = form.unit and self._schema.kind == "row" and split_unit(f"1 {form.unit}").is_certain
            return f"{number!r} {form.unit}" if has_unit else number
        if is_gap(cell):
            return None
        raise InputError(f"The column {quote(name)} holds numbers, but has {quote(cell)} here.")

    def _category(self, name: str, cell: object) -> object:
        if isinstance(cell, list | dict) or not self._reading.labelled:
            return cell
        read = read_cell(cell, name)
        return as_category(read) if isinstance(read, float) else f"'{read.text}" if isinstance(read, Quantity) else read


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and not is_gap(cell) and not any(map(str.isdigit, cell))

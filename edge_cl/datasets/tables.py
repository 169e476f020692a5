"""A file or pipe of text becomes items: a table's rows as its schema says, or else one sample a line."""

import re
from collections import Counter
from itertools import chain, islice
from math import isclose
from operator import itemgetter

from edge_cl.datasets.bundles import File
from edge_cl.datasets.files import holds_readings, named_file, read_files, text_lines
from edge_cl.datasets.items import Data, Findings, Item, Reading
from edge_cl.datasets.schema import Schema, flag, shared_start
from edge_cl.datasets.windows import Windows, holds_windows
from edge_cl.errors import InputError, quote
from edge_cl.kinds.row import LEFT_OUT, as_category
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, is_gap, mostly, split_unit
from edge_cl.tables.columns import holding, names_of
from edge_cl.tables.delimited import has_header
from edge_cl.tables.json_lines import looks_like_json
from edge_cl.tables.lines import Lines
from edge_cl.tables.logs import hide_readings, is_framed, is_log
from edge_cl.tables.reader import read_table, refuse_other_formats
from edge_cl.tables.records import TABLE_SUFFIXES, Record, UnclearError
from edge_cl.types import Label, Sample


def read_text_file(lines: Lines, file: File, reading: Reading) -> Data:
    if not _is_table(lines, file.suffix.lower(), reading):
        return _texts(lines, reading)
    table = read_table(lines, reading, file.suffix.lower())
    if reading.kind == "motion" and not holds_windows(table):
        return Windows(reading).of_table(table, lines.live and not lines.ended)
    schema = Schema(table, reading, file.parent)
    reading.findings.tell(*schema.summary())
    reading.findings.choices += schema.choices
    _show_encoding(lines, table.head, reading.findings)
    items = map(_RowReader(schema, reading).item, schema.table.records())
    head = list(islice(items, len(table.head)))
    first = [item for item in head if not item.problem] if reading.needs_labels else []
    _refuse_contradictions(schema, first)
    found = read_files(chain(head, items), schema.kind, reading) if schema.folder else chain(head, items)
    return Data(schema.kind, found, first_labels=[as_text(item.label) for item in first])


def _is_table(lines: Lines, suffix: str, reading: Reading) -> bool:
    """Or else each line is a text."""
    first = lines.first() or [""]
    is_told = any([reading.separator, reading.text_column, reading.header_line is not None, reading.needs_labels])
    if is_told or suffix in TABLE_SUFFIXES or looks_like_json(first) or has_header(first[0]):
        return True
    if reading.kind:
        return reading.kind != "text"
    texts = lines.texts()
    return any([not any(map(str.isalpha, first[0])), holds_readings(texts[:20]), is_log(texts), is_framed(texts)])


def _texts(lines: Lines, reading: Reading) -> Data:
    if reading.labelled:
        refuse_other_formats(lines)
        reading.findings.tell("Read as one text a line")
        _show_encoding(lines, lines.first(), reading.findings)
    if reading.kind is None and hide_readings(first := lines.texts()):
        raise InputError(
            f"{lines.name} has readings inside text, as in {quote(first[-1])}. Print them as CSV, or as in "
            "temp:20.5,hum:44. To learn them as sentences, give --backbone minilm."
        )
    return Data("text", text_lines(lines))


def _show_encoding(lines: Lines, sample: object, findings: Findings) -> None:
    """Nearly any bytes pass for Windows-1252. Only someone who knows the language can tell whether that is right."""
    if lines.encoding == "cp1252" and (word := re.search(r"\w{0,20}[^\0-\x7f][^\s'\",]{0,20}", str(sample))):
        findings.tell(f"Encoding: Windows-1252, as in {quote(word[0])}")
        for other in "cp1250", "cp1251":
            if (text := word[0].encode("cp1252", "replace").decode(other, "replace")) != word[0]:
                findings.choices.append(Choice(f"It should read {quote(text)}", {"encoding": other}))


def _refuse_contradictions(schema: Schema, first: list[Item]) -> None:
    """The samples must be able to tell the labels apart."""
    name, columns = schema.table.name, schema.table.columns
    if "_task_hash" in columns and any(item.columns.get("answer") == "reject" for item in first):
        raise InputError(f"{name} is Prodigy's, and has labels that were rejected. Keep only the accepted lines.")
    labels = Counter(map(itemgetter(0), {(str(item.sample), item.label) for item in first}))
    if len(labels) == 1 < labels.total() and len(first) > 3:
        cause = f"Every row of {name} gives the same sample, so nothing tells the labels apart."
        raise UnclearError(cause, f"It has {quote(columns, 200)}: check --label-column and --text-column.")
    if schema.folder and len(first) > 3 and mostly((count > 1 for count in labels.values()), 0.2):
        raise InputError(f"{name} gives many files several labels, as a table of boxes does. Cut the files up.")


class _RowReader:
    """Applies a schema. It only undoes a file's way of writing: the learner reads a row as it does a request's."""

    def __init__(self, schema: Schema, reading: Reading) -> None:
        self._schema, self._reading, self._labels = schema, reading, names_of(schema.labels)
        self._unused = {*self._labels, *names_of(schema.left_out)}
        self._footers = _Footers(schema) if reading.labelled and schema.table.separator else None
        self._empty = {one.name for one in schema.used if not one.taught and all(map(is_gap, one.cells))}
        self._categories = {*names_of(holding(schema.used, "categories") * reading.labelled)} - self._empty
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
            if self._footers and self._footers.sums_up(cells):
                raise InputError("This row sums up the others, and is no sample.")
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
        if isinstance(cell := cells.get(name), list | dict) and not self._schema.folder:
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
        if name in self._categories:
            return as_category(cell, name)
        if (form := self._schema.formats.get(name)) is None:
            return None if name in self._empty and is_gap(cell) else cell
        if (number := form.read(cell)) is not None:
            has_unit = form.unit and self._schema.kind == "row" and split_unit(f"1 {form.unit}").is_certain
            return f"{number!r} {form.unit}" if has_unit else number
        if is_gap(cell):
            return None
        raise InputError(f"The column {quote(name)} holds numbers, but has {quote(cell)} here.")


class _Footers:
    """Tells a spreadsheet's row of totals without knowing the word for it, so that "total" may be a label."""

    def __init__(self, schema: Schema) -> None:
        self._first, self._formats = schema.columns[0], dict(islice(schema.formats.items(), 2))
        self._sums, self._largest = dict.fromkeys(self._formats, 0.0), 0.0
        is_numbered = self._first.content == "ids" and mostly(map(str.isdigit, self._first.texts), 0.7)
        self._is_wordless = is_numbered or self._first.content == "clock"

    def sums_up(self, cells: dict[str, object]) -> bool:
        """It has a word in place of its time or number; or a word of its own, and the sums of the rows above."""
        first = cells.get(self._first.name)
        if self._first.content != "categories":
            return self._is_wordless and _is_word(first)
        numbers = {name: number for name, form in self._formats.items() if (number := form.read(cells.get(name)))}
        largest = max(map(abs, numbers.values()), default=0.0)
        matches = (isclose(number, self._sums[name], rel_tol=1e-3) for name, number in numbers.items())
        if largest > 3 * self._largest and all(matches) and self._first.cells.count(first) <= 1:
            return True
        self._largest = max(self._largest, largest)
        for name, number in numbers.items():
            self._sums[name] += number
        return False


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and not any(map(str.isdigit, cell)) and not is_gap(cell)

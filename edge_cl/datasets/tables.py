"""A file or pipe of text becomes items: a table's rows, by a schema that is inferred once, or else a sample a line."""

from collections import Counter, defaultdict
from itertools import chain, islice
from math import isclose

from edge_cl.datasets.bundles import File
from edge_cl.datasets.files import file_kind, folder_of, holds_readings, named_file, read_files, text_lines
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.labels import Labels, label_choices
from edge_cl.datasets.windows import Windows, holds_windows
from edge_cl.errors import InputError, quote
from edge_cl.kinds.files import FILE_KINDS, sniff
from edge_cl.kinds.row import LEFT_OUT, as_category
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, is_gap, mostly, split_unit
from edge_cl.tables.columns import Column, called, describe, holding, names_of, number_formats, without_clock
from edge_cl.tables.lines import Lines
from edge_cl.tables.logs import hide_readings, is_framed, is_log
from edge_cl.tables.reader import is_plainly_a_table, read_table, refuse_other_formats
from edge_cl.tables.records import TEXT_NAMES, Record, Table, UnclearError
from edge_cl.types import Kind, Label, Sample

_KIND_OF_KEY: dict[str, Kind] = {"row": "row", "vector": "vector", "embedding": "vector", "motion": "motion"}
_FEW_READINGS = 16  # a longer list by itself is an encoder's vector


def read_text_file(lines: Lines, file: File, reading: Reading) -> Data:
    if not _is_table(lines, file.suffix.lower(), reading):
        return _texts(lines, reading)
    table = read_table(lines, reading, file.suffix.lower())
    if reading.kind == "motion" and not holds_windows(table):
        return Windows(reading).of_table(table, lines.live and not lines.ended)
    schema = Schema(table, reading, file.parent)
    reading.findings.tell(*schema.summary())
    items = map(_RowReader(schema, reading).item, schema.table.records())
    head = list(islice(items, len(table.head)))
    first = [item for item in head if not item.problem] if reading.needs_labels else []
    _refuse_contradictions(schema, first)
    found = read_files(chain(head, items), schema.kind, reading) if schema.folder else chain(head, items)
    return Data(schema.kind, found, first_labels=[as_text(item.label) for item in first])


def _is_table(lines: Lines, suffix: str, reading: Reading) -> bool:
    """Or else each line is a text."""
    if reading.needs_labels or reading.kind not in (None, "text") or is_plainly_a_table(lines, reading, suffix):
        return True
    if reading.kind == "text":
        return False
    texts = lines.texts() or [""]
    return any([not any(map(str.isalpha, texts[0])), holds_readings(texts[:20]), is_log(texts), is_framed(texts)])


def _texts(lines: Lines, reading: Reading) -> Data:
    if reading.labelled:
        refuse_other_formats(lines)
        reading.findings.tell("Read as one text a line")
    if reading.kind is None and hide_readings(first := lines.texts()):
        raise InputError(
            f"{lines.name} has readings inside text, as in {quote(first[-1])}. Print them as CSV, or as in "
            "temp:20.5,hum:44. To learn them as sentences, give --backbone minilm."
        )
    return Data("text", text_lines(lines))


class Schema:
    """Judges a table by its first rows, or raises `InputError` if that would be a guess.

    The sample is in the one column `whole`, or else is the row of those `used`. Files are named from the `folder`.
    """

    def __init__(self, table: Table, reading: Reading, beside: File) -> None:
        self.table, self._reading, self.columns = table, reading, describe(table, reading)
        self.folder = self._find_files(beside)
        text = self._named(reading.text_column)
        self.labels = Labels(table, self._without(text), reading, self._named(reading.label_column))
        self.kind, self.whole = ("text", text[0]) if text else self._sample(self._without(self.labels.columns))
        self.used = [] if self.whole else self._row_columns()
        self.left_out = [one for one in self._without(self.labels.columns + self.used) if one is not self.whole]
        self.formats = number_formats(table, self.columns, self._written_numbers(), reading.decimal)
        if reading.needs_labels:
            self.labels.refuse_constant(self.left_out, self.used)
            reading.findings.choices += label_choices(self._without(self.labels.columns))

    def summary(self) -> list[str]:
        parts = defaultdict(list, Labels=names_of(self.labels.columns))
        parts[self.kind.capitalize()] += [self.whole.name] if self.whole else []
        for column in self.used:
            unit = self.formats[column.name].unit if column.name in self.formats else ""
            parts[column.content.capitalize()].append(column.name + f" ({unit})" * bool(unit))
        parts["Left out"] = [one.name + f" ({one.content})" * one.is_aside for one in self.left_out]
        form = self.table.form + ", with decimal commas" * any(one.mark == "," for one in self.formats.values())
        listed = {part: ", ".join(names[:20]) + ", …" * bool(names[20:]) for part, names in parts.items() if names}
        return [f"Read as {form}", *map(": ".join, listed.items())]

    def _named(self, option: str | None) -> list[Column]:
        name = option and self.table.find(option)
        return [column for column in self.columns if column.name == name]

    def _without(self, taken: list[Column]) -> list[Column]:
        names = set(names_of(taken))
        return [column for column in self.columns if column.name not in names]

    def _find_files(self, beside: File) -> File | None:
        for column in holding(self.columns, "categories", "ids", "sentences"):
            if not (column.taught or self._reading.text_column) and (folder := folder_of(column.texts[:20], beside)):
                column.content = "files"
                return folder
        return None

    def _sample(self, rest: list[Column]) -> tuple[Kind, Column | None]:
        """The kind of sample, and the column that holds it unless it is the whole row."""
        wanted, useful = self._reading.kind, [column for column in rest if not column.is_aside]
        if found := self._in_files(useful) or _in_list(useful, wanted):
            return found
        self.folder = None
        if self._reading.labelled and wanted != "text" and not called(rest, *TEXT_NAMES):
            _refuse_hidden_samples(self.table, rest)
        if wanted in ("row", "vector", "motion"):
            return wanted, None
        text = self._text(useful or [one for one in holding(rest, "remarks", "ids") if not one.is_id])
        return ("text", text) if text else ("row", None)

    def _in_files(self, useful: list[Column]) -> tuple[Kind, Column] | None:
        for column in holding(useful, "files"):
            assert self.folder
            kind = next(filter(None, (file_kind(named_file(self.folder, name)) for name in column.texts)))
            # Beside a text or readings, the name of a text file or a table only tells where they are from.
            if self._reading.kind in (None, kind, *FILE_KINDS) and (kind in FILE_KINDS or len(useful) == 1):
                return kind, column
        return None

    def _text(self, useful: list[Column]) -> Column | None:
        """The column that is called so, or the only one of words."""
        must, sentences = self._reading.kind == "text", holding(useful, "sentences")
        readings = [] if must else holding(useful, "numbers") or holding(useful, "lists") * (not sentences)
        named = [one for one in called(useful, *TEXT_NAMES) if len(useful) == 1 or not _is_reading(one, readings)]
        found = sentences or holding(useful, "categories", "ids", "remarks")
        if named or (len(found) == 1 and not readings):
            return (named + found)[0]
        if must or sentences:
            raise UnclearError(
                f"It is not clear which of {quote(self.table.columns, 200)} in {self.table.name} is the text.",
                "Name it with --text-column; or, for a row of readings, leave sentences out with --ignore-column.",
                [Choice(f"The text is in {quote(name)}", {"text_column": name}) for name in names_of(found)[:8]],
            )
        return None

    def _row_columns(self) -> list[Column]:
        if lists := set(names_of(holding(self._without(self.labels.columns), "lists"))):
            self.table = self.table.spread(lists)
            self.columns = describe(self.table, self._reading)
        rest = self._without(self.labels.columns)
        used = [one for one in holding(rest, "numbers", "categories", "empty") if not self.labels.repeated_by(one)]
        if not used:
            raise UnclearError(
                f"{self.table.name} has no column to learn from among {quote(self.table.columns, 200)}. It needs text "
                "or numbers beside the label; dates and ids do not count, and files' names need their endings.",
                "Check --separator, name one in --keep-column, or give all rows one --label.",
            )
        return self._asked(used if self.table.named else without_clock(used, self._reading))

    def _asked(self, used: list[Column]) -> list[Column]:
        """What the learner was never taught is no part of a question, and so cannot refuse it."""
        taught = len(self._reading.known_columns)
        if not self.table.named and not self._reading.needs_labels and 0 < taught == len(used) - 1:
            return used[:-1]  # without the label
        return used if self._reading.labelled else [column for column in used if column.taught] or used

    def _written_numbers(self) -> list[Column]:
        """JSON has no locale, so its taught columns are left to the learner, as a request's are."""
        columns = self.used + self.labels.columns * (self._reading.task == "regress")
        is_json = self.table.form.startswith("JSON")
        return [one for one in holding(columns, "numbers", "running total", "clock") if not (one.taught and is_json)]


def _is_reading(column: Column, readings: list[Column]) -> bool:
    """Beside readings, a "message" that is always one of a few words is a state."""
    is_state = column.content == "categories" and column.distinct < 0.2 * len(column.cells) and column.word != "text"
    return column in readings or (bool(readings) and is_state)


def _in_list(useful: list[Column], wanted: Kind | None) -> tuple[Kind, Column] | None:
    """A list is the sample if its key says so, if it is a window, or if it is long and alone."""
    for column in holding(useful, "lists") if wanted != "text" else ():
        written, is_alone = str(column.cells[0]), len(useful) == 1
        if wanted == "motion" or (is_alone and written.startswith("[[")):
            return "motion", column
        is_vector = is_alone and (wanted == "vector" or written.count(",") >= _FEW_READINGS)
        if is_vector or column.word in _KIND_OF_KEY:
            return wanted if wanted in ("row", "vector") else _KIND_OF_KEY.get(column.word, "vector"), column
    return None


def _refuse_hidden_samples(table: Table, rest: list[Column]) -> None:
    """Files that are not there, and numbers in a form that is not read, would pass for ids or words."""
    for column in (one for one in holding(rest, "ids", "categories", "sentences") if not one.taught):
        where, first = f"The column {quote(column.name)} of {table.name}", column.texts[0]
        if "." in first and sniff(b"", first[first.rindex(".") :]):
            raise UnclearError(
                f"{where} names files that are not there, such as {quote(first)}.", "Or --ignore-column."
            )
        if not column.is_id and hide_readings(column.texts):
            cause = f"{where} has readings inside text, as in {quote(first)}. Give each a column of its own."
            raise UnclearError(cause, "Or name it in --ignore-column or --text-column.")


def _refuse_contradictions(schema: Schema, first: list[Item]) -> None:
    """The samples must be able to tell the labels apart."""
    name, columns = schema.table.name, schema.table.columns
    if "_task_hash" in columns and any(item.columns.get("answer") == "reject" for item in first):
        raise InputError(f"{name} is Prodigy's, and has labels that were rejected. Keep only the accepted lines.")
    if len(first) <= 3:
        return
    labels = Counter(sample for sample, _ in {(str(item.sample), item.label) for item in first})
    if len(labels) == 1 < labels.total():
        cause = f"Every row of {name} gives the same sample, so nothing tells the labels apart."
        raise UnclearError(cause, f"It has {quote(columns, 200)}: check --label-column and --text-column.")
    if schema.folder and mostly((count > 1 for count in labels.values()), 0.2):
        raise InputError(f"{name} gives many files several labels, as a table of boxes does. Cut the files up.")


class _RowReader:
    """Applies a schema. It only undoes a file's way of writing: the learner reads a row as it does a request's."""

    def __init__(self, schema: Schema, reading: Reading) -> None:
        self._schema, self._reading = schema, reading
        self._unused = set(names_of(schema.labels.columns + schema.left_out))
        self._footers = _Footers(schema) if reading.labelled and schema.table.separator else None
        self._empty = {one.name for one in schema.used if one.is_blank and not one.taught}
        self._categories = {*names_of(holding(schema.used, "categories") * reading.labelled)} - self._empty
        self._is_named = schema.table.named and schema.kind == "row"
        is_lesson = self._is_named and reading.labelled
        self._left_out = dict.fromkeys(names_of(schema.left_out) if is_lesson else (), LEFT_OUT)
        # Where Home Assistant's mark stands among numbers, it is no label either.
        self._offline = any("unavailable" in one.texts for one in holding(schema.used, "numbers", "empty"))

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
        label = self._schema.labels.read(cells, self._schema.formats)
        if label == "unavailable" and self._offline and not self._reading.exact_labels:
            raise InputError(f"The label is missing: {quote(label)}. If that is a label, give --exact-labels.")
        return label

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

"""A table's schema: which columns are the labels, which make the sample, and of what kind that is."""

from collections import defaultdict
from dataclasses import dataclass

from edge_cl.datasets.bundles import File
from edge_cl.datasets.files import file_kind, folder_of, named_file
from edge_cl.datasets.items import Reading
from edge_cl.datasets.labels import label_choices, label_columns
from edge_cl.errors import InputError, quote
from edge_cl.kinds.files import FILE_KINDS, sniff
from edge_cl.results import Choice
from edge_cl.tables.cells import is_date, is_value, mostly
from edge_cl.tables.clocks import counts_steadily, numbers_in
from edge_cl.tables.columns import ASIDE, Column, describe, holding, names_of, number_formats
from edge_cl.tables.logs import hide_readings
from edge_cl.tables.names import TEXT_NAMES, words
from edge_cl.tables.numbers import NumberFormat
from edge_cl.tables.records import Table, UnclearError
from edge_cl.types import Kind

_KIND_OF_KEY: dict[str, Kind] = {"row": "row", "vector": "vector", "embedding": "vector", "motion": "motion"}
_FEW_READINGS = 16  # a longer list by itself is an encoder's vector


@dataclass(frozen=True, slots=True)
class Schema:
    """The sample is in the one column `whole`, or else is the row of those `used`. Files are named from `folder`."""

    table: Table
    kind: Kind
    labels: list[Column]
    whole: Column | None
    used: list[Column]
    left_out: list[Column]
    formats: dict[str, NumberFormat]
    folder: File | None

    def summary(self) -> list[str]:
        parts = defaultdict(list, Labels=names_of(self.labels))
        parts[self.kind.capitalize()] += [self.whole.name] if self.whole else []
        for column in self.used:
            unit = self.formats.get(column.name, NumberFormat()).unit
            part = "Empty so far" if column.content == "nothing" else column.content.capitalize()
            parts[part].append(column.name + f" ({unit})" * bool(unit))
        parts["Left out"] = [one.name + f" ({one.content})" * (one.content in ASIDE) for one in self.left_out]
        form = self.table.form + ", with decimal commas" * any(one.mark == "," for one in self.formats.values())
        return [f"Read as {form}", *(f"{part}: {listed(names)}" for part, names in parts.items() if names)]


def listed(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + f", and {len(names) - most:,} more" * (len(names) > most)


def infer(table: Table, reading: Reading, beside: File) -> Schema:
    """Judge the table by its first rows, or raise `InputError` if that would be a guess."""
    columns, folder = describe(table, reading), None
    for column in holding(columns, "categories", "ids", "sentences"):
        if not column.taught and (found := folder_of(column.texts[:20], beside)):
            column.content, folder = "files", folder or found
    text = [column for column in columns if reading.text_column and column.name == table.find(reading.text_column)]
    labels = label_columns(table, [column for column in columns if column not in text], reading)
    reading.findings.choices += label_choices(columns, labels) if reading.needs_labels else []
    rest = [column for column in columns if column not in labels]
    kind, whole = ("text", text[0]) if text else _sample(table, rest, reading, folder)
    if whole is None:
        return _row_schema(table, kind, columns, labels, reading)
    formats = _formats(table, columns, labels * (reading.task == "regress"), reading)
    rest.remove(whole)
    return Schema(table, kind, labels, whole, [], rest, formats, None if text or whole.content != "files" else folder)


def _row_schema(table: Table, kind: Kind, columns: list[Column], labels: list[Column], reading: Reading) -> Schema:
    if lists := {column.name for column in holding(columns, "lists")} - set(names_of(labels)):
        columns = describe(table := table.spread(lists), reading)
        labels = [column for column in columns if column.name in names_of(labels)]
    rest = [column for column in columns if column not in labels]
    used = [one for one in holding(rest, "numbers", "categories", "nothing") if not _repeats(one, labels)]
    used = _to_ask(used, reading) if table.named else _by_position(used, reading)
    if not (used := used or [one for one in rest if not rest[1:] and not is_date(one.cells[0]) and not one.is_id]):
        raise _nothing_to_learn(table)
    formats = _formats(table, columns, used + labels * (reading.task == "regress"), reading)
    return Schema(table, kind, labels, None, used, [one for one in rest if one not in used], formats, None)


def _formats(table: Table, columns: list[Column], used: list[Column], reading: Reading) -> dict[str, NumberFormat]:
    """JSON has no locale, so what a learner has been taught it reads by itself, as it does in a request."""
    numeric = holding(used, "numbers", "running total", "clock")
    numeric = [column for column in numeric if not (column.taught and table.form.startswith("JSON"))]
    return dict(zip(names_of(numeric), number_formats(table, columns, numeric, reading.decimal), strict=True))


def _repeats(column: Column, labels: list[Column]) -> bool:
    """Whether it is a "label_id" beside the "label". Learned, it would give every answer away."""
    own, *theirs = (set(words(one.name)) - {"id", "name", "code", "text", "index"} for one in (column, *labels))
    return bool(own) and theirs == [own] and not column.taught and column.distinct == labels[0].distinct > 1


def _to_ask(used: list[Column], reading: Reading) -> list[Column]:
    """What the learner was never taught is no part of a question, and so cannot refuse it."""
    return used if reading.labelled else [column for column in used if column.taught] or used


def _by_position(used: list[Column], reading: Reading) -> list[Column]:
    """Without a header, only even steps give a clock away. A learner that was taught as many columns keeps all."""
    taught = len(reading.known_columns)
    if len(used) > max(1, taught) and not reading.keep_columns and counts_steadily(numbers_in(used[0].cells)):
        used[0].content, used = "clock", used[1:]
    return used[:-1] if taught and len(used) == taught + 1 and not reading.needs_labels else used  # a label


def _sample(table: Table, rest: list[Column], reading: Reading, folder: File | None) -> tuple[Kind, Column | None]:
    """The kind of sample, and the column that holds it unless it is the whole row."""
    useful = [column for column in rest if column.content not in ASIDE]
    outer = [column for column in useful if not column.is_nested]
    if holding(outer, "sentences", "files") or any(one.word in (*TEXT_NAMES, *_KIND_OF_KEY) for one in outer):
        useful = outer  # objects beside such a sample are remarks on it
    if reading.labelled and reading.kind != "text":
        _refuse_hidden_samples(table, rest)
    if found := _in_files(useful, reading, folder) or _in_list(useful, reading.kind):
        return found
    if reading.kind in ("row", "vector", "motion"):
        return reading.kind, None
    text = _text(table, useful or _last_words(rest), reading)
    return ("text", text) if text else ("row", None)


def _last_words(columns: list[Column]) -> list[Column]:
    """With nothing else, remarks and what look like ids are the text."""
    return [one for one in holding(columns, "remarks", "ids") if not one.is_id and not mostly(map(is_value, one.cells))]


def _in_files(useful: list[Column], reading: Reading, folder: File | None) -> tuple[Kind, Column] | None:
    for column in holding(useful, "files") if folder else ():
        kind = next(filter(None, (file_kind(named_file(folder, name)) for name in column.texts[:20] if folder)), None)
        # Beside a text or readings, the name of a text file or a table only tells where they are from.
        if kind and reading.kind in (None, kind, *FILE_KINDS) and (kind in FILE_KINDS or not useful[1:]):
            return kind, column
    return None


def _in_list(useful: list[Column], wanted: Kind | None) -> tuple[Kind, Column] | None:
    """A list is the sample if its key says so, if it is a window, or if it is long and alone."""
    for column in holding(useful, "lists"):
        written, is_alone = str(column.cells[0]), len(useful) == 1
        kind = _KIND_OF_KEY.get(column.word)
        if written.startswith("[[") and (is_alone or wanted == "motion"):
            kind = "motion"
        elif is_alone and (wanted == "vector" or written.count(",") >= _FEW_READINGS):
            kind = kind or "vector"
        if kind and wanted != "text":
            return "row" if wanted == "row" else kind, column
    return None


def _text(table: Table, useful: list[Column], reading: Reading) -> Column | None:
    has_readings = reading.kind != "text" and bool(holding(useful, "numbers"))
    named = [column for word in TEXT_NAMES for column in useful if column.word == word]
    named = [column for column in named if column.content != "numbers" or reading.kind == "text" or not useful[1:]]
    most = max((len(column.cells) for column in useful), default=0)
    sentences = [column for column in holding(useful, "sentences") if len(column.cells) > most / 2]
    found = sentences or holding(useful, "categories", "ids", "remarks")
    if named or (len(found) == 1 and not has_readings):
        return (named or found)[0]
    if sentences or reading.kind == "text":
        raise _text_or_row(table, found)
    return None


def _text_or_row(table: Table, found: list[Column]) -> InputError:
    names = names_of(found)[:8]
    return UnclearError(
        f"It is not clear which column of {table.name} is the text to learn from, of {quote(table.columns, 200)}.",
        f"Name it, as in --text-column {quote((names or table.columns)[0])}. For a row of numbers and categories, "
        "leave sentences out with --ignore-column.",
        [Choice(f"The text is in {quote(name)}", {"text_column": name}) for name in names],
    )


def _refuse_hidden_samples(table: Table, rest: list[Column]) -> None:
    """Files that are not there, and numbers in a form that is not read, would pass for ids or words."""
    if holding(rest, "files") or any(column.word in TEXT_NAMES for column in rest):
        return
    for column in holding(rest, "ids", "categories", "sentences"):
        where, first = f"The column {quote(column.name)} of {table.name}", column.texts[0]
        if not column.taught and sniff(b"", "." + first.rpartition(".")[2]):
            raise InputError(f"{where} names files, such as {quote(first)}, that are not there. Put them beside it.")
        if not (column.taught or column.is_id) and hide_readings(column.texts):
            raise UnclearError(
                f"{where} has readings inside text, as in {quote(first)}. Give each a column of its own.",
                "Or name it in --ignore-column or --text-column.",
            )


def _nothing_to_learn(table: Table) -> InputError:
    return UnclearError(
        f"{table.name} has no column to learn from among {quote(table.columns, 200)}. It needs text or numbers beside "
        "the label; dates and ids do not count, and files' names need their endings.",
        "Check --separator, or give all rows one --label.",
    )

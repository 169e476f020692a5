"""Which of a table's columns make the sample, and of what kind that is."""

import re
from dataclasses import dataclass

from edge_cl.datasets.columns import Columns
from edge_cl.datasets.items import Reading
from edge_cl.datasets.labels import label_columns, likeliest_labels
from edge_cl.errors import InputError, quote
from edge_cl.kinds.files import FILE_KINDS
from edge_cl.tables.cells import as_text, folded, hide_readings, is_date, is_value, mostly, words
from edge_cl.tables.header import TEXT_NAMES, find_column, suggests_labels
from edge_cl.tables.json_lines import SHAPES
from edge_cl.types import Kind

KIND_OF_KEY: dict[str, Kind] = {"row": "row", "vector": "vector", "embedding": "vector", "motion": "motion"}


@dataclass(frozen=True, slots=True)
class Roles:
    """The sample is the one `column`, or else a row of the `used` ones, whose names lose the `prefix`."""

    kind: Kind
    labels: list[str]
    column: str | None = None
    used: tuple[str, ...] = ()
    prefix: str = ""


def assign_roles(columns: Columns, reading: Reading) -> Roles:
    """Judge the columns by the table's first rows, or raise `InputError` if that would be a guess."""
    table = columns.table
    text = find_column(table, reading.text_column, "--text-column") if reading.text_column else None
    labels = label_columns(columns, [column for column in columns.names if column != text], reading)
    rest = [column for column in columns.names if column not in labels]
    if text:
        return Roles("text", labels, text)
    if reading.labelled and reading.kind != "text":
        _refuse_hidden_readings(columns, rest)
    useful = _useful(columns, rest)
    kind, column = _sample_column(columns, useful, reading)
    if column is not None:
        others = [other for other in useful if other != column and columns.cells[other]]
        if others and table.short and reading.needs_labels and not reading.label_column:
            _refuse_constant_label(columns, labels[0], others, reading)
        if others and reading.labelled:
            table.notes.append(f"{table.name}: the sample is {quote(column)}, without {quote(others, 200)}.")
        return Roles(kind, labels, column)

    used = [column for column in useful if columns.contents[column] not in ("sentences", "lists", "objects", "files")]
    for column in columns.holding(useful, "lists") if reading.labelled else ():
        if not used or re.search(r"^\[\{.*\d\.\d", str(columns.cells[column][0])):
            raise InputError(
                f"{table.name} has its data in lists, such as {quote(column)}. Write one sample a line, such as "
                f"{SHAPES}; or leave it out with --ignore-column."
            )
    used = [column for column in used if not _repeats_labels(columns, column, labels)] or used
    prefix = _sole_object(columns, rest)
    names = {column: folded(column.removeprefix(prefix)) for column in used}
    if columns.known & set(names.values()) and not reading.needs_labels:
        used = [column for column in used if names[column] in columns.known]
    if not table.named and not reading.needs_labels and len(used) == len(reading.known_columns) + 1 > 1:
        used.pop()
    dropped = [f"{quote(other)} ({columns.contents[other]})" for other in rest if other not in used]
    if dropped and reading.labelled:
        table.notes.append(f"{table.name}: left out {', '.join(dropped)}.")
    lacking = [column for column in reading.known_columns if columns.known and folded(column) not in names.values()]
    if lacking:
        table.notes.append(
            f"{table.name} lacks {quote(lacking, 200)}, which the learner was taught; those count as missing."
        )
    return Roles(kind, labels, None, tuple(used), prefix)


def _refuse_hidden_readings(columns: Columns, among: list[str]) -> None:
    """Numbers in a form that is not read would be left out as ids, or be learned as words."""
    if {*TEXT_NAMES} & set(map(columns.word, among)) or columns.holding(among, "files"):
        return
    for column in columns.holding(among, "ids", "categories", "sentences"):
        texts = list(map(as_text, columns.cells[column]))
        if not columns.is_id(column) and folded(column) not in columns.known and hide_readings(texts):
            raise InputError(
                f"The column {quote(column)} of {columns.table.name} has readings inside text, as in "
                f"{quote(texts[-1])}. Give each a column of its own, or name it in --ignore-column or --text-column."
            )


def _refuse_constant_label(columns: Columns, label: str, unused: list[str], reading: Reading) -> None:
    """Only for a short table, as a long one may be sorted by label."""
    varied = columns.varied(columns.holding(unused, "categories", "lists"))
    if not varied or columns.distinct(label) > 1 or suggests_labels(label) or len(columns.rows) <= 3:
        return
    if (value := as_text(columns.cells[label][0])) not in reading.known_labels:
        other = likeliest_labels(columns, varied)
        hint = " If they lie deeper than that, export the data as CSV." if columns.contents[other] == "lists" else ""
        raise InputError(
            f"The column {quote(label)} of {columns.table.name} would give every row the label {quote(value)}. "
            f"Name the labels' column, even if it is this one, as in --label-column {quote(other)}.{hint}"
        )


def _repeats_labels(columns: Columns, column: str, labels: list[str]) -> bool:
    """Whether it is a "label_id" beside the "label". Learned, it would give every answer away."""
    if len(labels) != 1 or folded(column) in columns.known:
        return False
    own, theirs = (set(words(name)) - {"id", "name", "code", "text", "index"} for name in (column, labels[0]))
    pairs = {(as_text(row.get(column)), as_text(row.get(labels[0]))) for row in columns.rows}
    return bool(own) and own == theirs and len(pairs) == columns.distinct(column) == columns.distinct(labels[0]) > 1


def _useful(columns: Columns, among: list[str]) -> list[str]:
    useful = [column for column in among if columns.contents[column] not in ("clock", "ids", "remarks")]
    outer = [column for column in useful if column not in columns.table.nested]
    if columns.holding(outer, "sentences", "files") or {*TEXT_NAMES, *KIND_OF_KEY} & set(map(columns.word, outer)):
        return outer  # objects beside such a sample are remarks on it
    # With nothing else, remarks and what look like ids are the text, and what looks like a clock is a duration.
    texts = [name for name in among if not columns.is_id(name) and not mostly(map(is_value, columns.cells[name]))]
    useful = useful or texts[-1:]
    if (
        not useful
        and len(among) == 1
        and columns.contents[among[0]] == "clock"
        and not is_date(columns.cells[among[0]][0])
    ):
        columns.contents[among[0]], useful = "numbers", among
    if not useful:
        raise InputError(
            f"{columns.table.name} has no column to learn from among {quote(columns.table.columns, 200)}. It needs "
            "text or numbers beside the label; dates and ids do not count, and files' names need their endings. "
            "Check --separator, or give all rows one --label."
        )
    return useful


def _sole_object(columns: Columns, among: list[str]) -> str:
    """If all of a row is in one flat object, such as "features", that object's name and a dot."""
    readings = [column for column in among if columns.contents[column] not in ("clock", "ids")]
    outside = {column.rpartition(".")[0] if column in columns.table.nested else "" for column in readings}
    if len(outside) != 1 or "" in outside or columns.known & set(map(folded, readings)):
        return ""
    return outside.pop() + "."


def _sample_column(columns: Columns, among: list[str], reading: Reading) -> tuple[Kind, str | None]:
    """The kind of sample, and the column that holds it unless it is the whole row."""
    name, cells, numbers = columns.table.name, columns.cells, columns.holding(among, "numbers")
    named_text = [column for word in TEXT_NAMES for column in among if columns.word(column) == word]
    named_text = [column for column in named_text if column not in numbers or reading.kind == "text"]
    for column in columns.holding(among, "files"):
        kind = columns.finder.kind(list(map(as_text, cells[column])))
        # Beside a text or readings, the name of a text file or a table only tells where they are from.
        if reading.kind in (None, kind, *FILE_KINDS) and (kind in FILE_KINDS or len(among) == 1):
            return kind, column
    inner = [column for column in columns.holding(among, "lists", "objects") if columns.word(column) in KIND_OF_KEY]
    inner = inner or (columns.holding(among, "lists", "objects") if len(among) == 1 else [])
    if inner and not (named_text and reading.kind == "text"):
        if reading.kind in ("row", "motion"):
            return reading.kind, inner[0]
        is_object = columns.contents[inner[0]] == "objects"
        return "row" if is_object else KIND_OF_KEY.get(columns.word(inner[0]), "vector"), inner[0]
    if reading.kind in ("row", "vector") and columns.holding(among, "numbers", "categories", "nothing"):
        return reading.kind, None
    if named_text:
        return "text", named_text[0]

    most = max(len(cells[column]) for column in among)
    sentences = [column for column in columns.holding(among, "sentences") if len(cells[column]) > most / 2]
    terms = columns.holding(among, "categories", "ids")
    if not sentences and len(terms) == 1 and (reading.kind == "text" or not numbers):
        return "text", terms[0]
    if not sentences and reading.kind != "text":
        return "row", None
    if len(sentences) == 1 and (reading.kind == "text" or not numbers):
        return "text", sentences[0]
    if not sentences:
        raise InputError(f"This learner takes text, but no column of {name} has sentences. Name one: --text-column.")
    raise InputError(
        f"{name} has sentences in {quote(sentences[0])} beside other columns, and a learner takes one or the other. "
        f"Give --text-column {quote(sentences[0])} to learn from the text, or --ignore-column to leave it out."
    )

"""Which of a table's columns is the label, which make the sample, and which say nothing about it."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal

from edge_cl.errors import InputError, quote
from edge_cl.inputs.cells import as_text, folded, is_date, is_missing, mostly, read_number, readings
from edge_cl.inputs.items import Reading, Table
from edge_cl.inputs.kinds import sniff
from edge_cl.types import Kind

Content = Literal[
    "nothing", "numbers", "categories", "sentences", "dates", "ids", "remarks", "files", "lists", "objects"
]

_TEXT_NAMES = (
    "text",
    "sentence",
    "utterance",
    "message",
    "question",
    "query",
    "headline",
    "review",
    "title",
    "comment",
)
_LABEL_NAMES = ("label", "class", "category", "target", "intent", "topic", "tag", "sentiment")
_REMARK_NAMES = ("remark", "remarks", "notes", "comments")
_ID_NAME = re.compile(r"id|uuid|guid|index|idx|row|nr|#|unnamed: 0")
_ID_ENDING = re.compile(r".*([ _-](?i:id)|[a-z]I[dD])")
_DATE_NAME = re.compile(r"date|datetime|time|timestamp|time stamp|ts|epoch|(created|updated)[ _]at")
COLUMN_WORDS = frozenset({*_TEXT_NAMES, *_LABEL_NAMES, "id", "file", "filename", "path", "date", "timestamp"})
"""A cell that is one of these marks its row as the header."""


@dataclass(frozen=True, slots=True)
class Roles:
    """The sample is the one `column`, or else a row of all columns that are neither the `label` nor `left_out`."""

    kind: Kind
    label: str | None
    column: str | None = None
    left_out: frozenset[str] = frozenset()
    contents: dict[str, Content] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def assign_roles(table: Table, reading: Reading, name: str, folder: Path) -> Roles:
    """Judge the columns by the table's first rows, or raise `InputError` if that would be a guess."""
    rows = [record.cells for record in table.head if not record.problem]
    cells = {column: [row[column] for row in rows if not is_missing(row.get(column))] for column in table.names}
    ignored = {_find(table, column, "--ignore-column", name) for column in reading.ignore_columns}
    known = {folded(column) for column in reading.known_columns} if table.named else set()
    contents = {column: _content(column, cells[column], folder, folded(column) in known) for column in table.names}
    columns = [column for column in table.names if column not in ignored]

    text = _find(table, reading.text_column, "--text-column", name) if reading.text_column else None
    label = _label_column(table, [column for column in columns if column != text], contents, reading, name)
    columns = [column for column in columns if column != label]
    useful = [column for column in columns if contents[column] not in ("dates", "ids", "remarks")]
    # Remarks, and single words that look like ids, are the text if there is nothing else.
    useful = useful or [column for column in columns if not mostly(map(_is_value, cells[column]))][-1:]
    if not useful:
        raise InputError(
            f"{name} has no column to learn from among {quote(table.names, 200)}. It needs text or numbers beside the "
            "label; dates and ids do not count. Check --separator, or give all rows one --label."
        )
    if reading.needs_labels and label and not reading.label_column and contents[label] == "sentences":
        _doubt_label(label, [column for column in useful if contents[column] != "sentences"], cells, name)

    notes = []
    if reading.needs_labels and table.named and not reading.label_column and folded(label or "") not in _LABEL_NAMES:
        notes.append(f"{name}: the labels are in {quote(label)}; --label-column names another column.")

    kind, column = ("text", text) if text else _sample_column(useful, contents, cells, reading, name, folder)
    if column is not None:
        others = [quote(other) for other in useful if other != column and cells[other]]
        if others and reading.labelled and not text:
            notes.append(f"{name}: the sample is {quote(column)}, without {', '.join(others)}.")
        return Roles(kind, label, column, contents=contents, notes=notes)

    used = [column for column in useful if contents[column] not in ("sentences", "lists", "objects", "files")]
    if known & set(map(folded, used)) and not reading.needs_labels:
        used = [column for column in used if folded(column) in known]
    if not table.named and not reading.needs_labels and len(used) == len(reading.known_columns) + 1:
        used.pop()
    dropped = [f"{quote(other)} ({contents[other]})" for other in columns if other not in used]
    if dropped and reading.labelled:
        notes.append(f"{name}: left out {', '.join(dropped)}.")
    lacking = [column for column in reading.known_columns if known and folded(column) not in map(folded, used)]
    if lacking:
        notes.append(f"{name} lacks {quote(lacking, 200)}, which the learner was taught; those count as missing.")
    return Roles(kind, label, None, frozenset(table.names) - set(used), contents, notes)


def _find(table: Table, wanted: str, option: str, name: str) -> str:
    for column in table.names:
        if folded(column) == folded(wanted):
            return column
    if re.fullmatch(r"[1-9]\d{0,5}", wanted) and int(wanted) <= len(table.names):
        return table.names[int(wanted) - 1]
    raise InputError(
        f"{name} has no column {quote(wanted)} for {option}. It has {quote(table.names, 200)}; "
        "give one of those, or its number from 1."
    )


def _content(column: str, cells: list[object], folder: Path, known: bool) -> Content:
    if not cells:
        return "nothing"
    if mostly(isinstance(cell, list) for cell in cells):
        return "lists"
    if mostly(isinstance(cell, dict) for cell in cells):
        return "objects"
    numbers = mostly(map(readings, cells[:50]), 0.49)
    if known:
        return "numbers" if numbers else "categories"
    if mostly(map(is_date, cells[:50])) or (numbers and _counts_time(column, cells)):
        return "dates"
    if folded(column) in _REMARK_NAMES:
        return "remarks"
    texts = list(map(as_text, cells))
    if not numbers and any(_names_file(text, folder) for text in texts[:20]):
        return "files"
    distinct = len(set(texts)) / len(texts)
    if _ID_NAME.fullmatch(folded(column)) and distinct > 0.9:
        return "ids"
    if _ID_ENDING.fullmatch(column) and distinct == 1 and len(texts) >= 10:
        return "ids"
    if numbers:
        return "numbers"
    # Scripts that are written without spaces say in a character what others say in a short word.
    if distinct > 0.3 and mostly(len(text.split()) > 2 or len(text.encode()) > 2 * len(text) + 5 for text in texts):
        return "sentences"
    coded = mostly(re.search(r"\d", text) for text in texts)
    return "ids" if distinct == 1 and len(texts) >= 20 and coded else "categories"


def _names_file(text: str, folder: Path) -> bool:
    return bool(re.fullmatch(r"[^\n]{1,250}\.\w{3,4}", text)) and sniff(folder / text) is not None


def _counts_time(column: str, cells: list[object]) -> bool:
    """Whether these numbers are a spreadsheet's days, or seconds since 1970."""
    if not _DATE_NAME.fullmatch(folded(column)):
        return False
    numbers = [number for number in map(read_number, cells) if number is not None]
    return min(numbers) > 20_000 and (folded(column) != "time" or all(a <= b for a, b in pairwise(numbers)))


def _is_value(cell: object) -> bool:
    return bool(readings(cell)) or is_date(cell)


def _label_column(
    table: Table, columns: list[str], contents: dict[str, Content], reading: Reading, name: str
) -> str | None:
    if reading.label_column:
        return _find(table, reading.label_column, "--label-column", name)
    named = next((column for column in columns if folded(column) == "label"), None)
    if named or not reading.needs_labels:
        return named
    filled = [column for column in columns if contents[column] != "nothing"]
    known = set(map(folded, reading.known_columns)) if table.named else set()
    if known and len(unknown := [column for column in filled if folded(column) not in known]) < len(filled):
        filled = [column for column in unknown if contents[column] not in ("dates", "ids")]
    # What is plainly no label is passed over, so that remarks or a time at the end of the row do no harm.
    filled = [column for column in filled if contents[column] not in ("dates", "lists", "objects", "files")]
    filled = [column for column in filled if folded(column) not in _TEXT_NAMES + _REMARK_NAMES]
    if not filled or len(table.names) < 2:
        raise InputError(
            f"{name} has no column of labels among {quote(table.names, 200)}. "
            "Name it with --label-column, give all rows one --label, or check --separator."
        )
    return filled[-1]


def _doubt_label(label: str, plain: list[str], cells: dict[str, list[object]], name: str) -> None:
    """Sentences that never repeat, beside a column that is plainer, are more likely the text than the labels."""
    distinct = len(set(map(as_text, cells[label]))) > 0.9 * len(cells[label])
    if plain and distinct and folded(label) not in _LABEL_NAMES:
        raise InputError(
            f"The column {quote(label)} of {name} holds sentences rather than labels. "
            f"Say where the labels are, as in --label-column {quote(plain[-1])}."
        )


def _sample_column(
    columns: list[str],
    contents: dict[str, Content],
    cells: dict[str, list[object]],
    reading: Reading,
    name: str,
    folder: Path,
) -> tuple[Kind, str | None]:
    """The kind of sample, and the column that holds it unless it is the whole row."""

    def holding(*wanted: Content) -> list[str]:
        return [column for column in columns if contents[column] in wanted]

    if (files := holding("files")) and reading.kind in (None, "picture", "sound"):
        kinds = (sniff(folder / as_text(cell)) for cell in cells[files[0]])
        return next(filter(None, kinds)), files[0]
    named_text = [column for word in _TEXT_NAMES for column in columns if folded(column) == word]
    named_text = [column for column in named_text if contents[column] != "numbers" or reading.kind == "text"]
    nested = [column for column in holding("lists", "objects") if folded(column) in ("row", "vector", "embedding")]
    nested = nested or (holding("lists", "objects") if len(columns) == 1 else [])
    if nested and not (named_text and reading.kind == "text"):
        is_row = reading.kind == "row" or contents[nested[0]] == "objects" or folded(nested[0]) == "row"
        return "row" if is_row else "vector", nested[0]
    if reading.kind in ("row", "vector") and holding("numbers", "categories", "nothing"):
        return reading.kind, None
    if named_text:
        return "text", named_text[0]

    most = max(len(cells[column]) for column in columns)
    sentences = [column for column in holding("sentences") if len(cells[column]) > most / 2]
    words = holding("categories", "ids")
    if not sentences and len(words) == 1 and (reading.kind == "text" or not holding("numbers")):
        return "text", words[0]
    if not sentences and reading.kind != "text":
        return "row", None
    if len(sentences) == 1 and (reading.kind == "text" or not holding("numbers")):
        return "text", sentences[0]
    if not sentences:
        raise InputError(f"This learner takes text, but no column of {name} has sentences. Name one: --text-column.")
    raise InputError(
        f"{name} has sentences in {quote(sentences[0])} beside other columns, and a learner takes one or the other. "
        f"Give --text-column {quote(sentences[0])} to learn from the text, or --ignore-column to leave it out."
    )

"""Which row of a table is its header, and what columns are usually called."""

import re
from collections import Counter

from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import as_text, folded, is_missing, is_value, mostly, readings, words
from edge_cl.tables.records import Table, TableOptions

Cells = list[str]
NumberedRow = tuple[int, Cells]

TEXT_NAMES = "text", "sentence", "utterance", "message", "question", "query", "headline", "review", "title", "comment"
LABEL_NAMES = "label", "labels", "class", "intent", "target"
"""Such a column holds the labels wherever it stands."""
LIKELY_LABEL_NAMES = *LABEL_NAMES, "category", "topic", "tag", "sentiment"
_LABEL_WORDS = {*LIKELY_LABEL_NAMES, "choice", "activity", "gesture", "kategorie", "klasse", "classe", "categoria"}
ID_NAME = re.compile(r"id|uuid|guid|index|idx|row|nr\.?|no\.|#|unnamed: 0")
# Commas come last, because they also turn up inside the numbers and sentences of all the others.
SEPARATORS = "\t;|,"
ROWS_TO_COMPARE = 100

_COLUMN_WORDS = frozenset({*TEXT_NAMES, *LIKELY_LABEL_NAMES, "id", "file", "filename", "path", "date", "timestamp"})
_ROWS_ABOVE_HEADER = 30


def find_column(table: Table, wanted: str, option: str) -> str:
    """The column that an option names, or gives the number of."""
    for column in table.columns:
        if folded(column) == folded(wanted):
            return column
    if re.fullmatch(r"[1-9]\d{0,5}", wanted) and int(wanted) <= len(table.columns):
        return table.columns[int(wanted) - 1]
    raise InputError(
        f"{table.name} has no column {quote(wanted)} for {option}. It has {quote(table.columns, 200)}; "
        "give one of those, or its number from 1."
    )


def ignored_columns(table: Table, options: TableOptions) -> set[str]:
    grouping = {find_column(table, options.group_column, "--group-by")} if options.group_column else set()
    return grouping | {find_column(table, column, "--ignore-column") for column in options.ignore_columns}


def suggests_labels(column: str) -> bool:
    """Whether a column is called "category", "Intent Name" or the like."""
    named = set(words(column)) - {"name", "text", "n"}
    return len(named) == 1 and named <= _LABEL_WORDS


def has_header(line: str) -> bool:
    """Whether a line has several cells, one of which is a usual name for a column."""
    cells = re.split(f"[{SEPARATORS}]", line)
    return len(cells) > 1 and any(folded(cell.strip('" ')) in _COLUMN_WORDS for cell in cells)


def find_header(head: list[NumberedRow], options: TableOptions, name: str) -> int | None:
    """The header's place among the rows, or None if the table has none."""
    if options.header_line is not None:
        start = next((index for index, (number, _) in enumerate(head) if number == options.header_line), None)
        if start is None and options.header_line:
            raise InputError(f"Line {options.header_line} of {name} holds no names. Check --header-line.")
        return start

    rows = [trimmed(cells) for _, cells in head[:ROWS_TO_COMPARE]]
    width = usual([len(row) for row in rows])
    top = range(min(len(rows), _ROWS_ABOVE_HEADER))
    if (start := _header_by_words(rows, width, options)) is not None:
        return start

    full = [row for row in rows if len(row) == width]
    typed = [
        column
        for column in range(width)
        if mostly((is_value(row[column]) for row in full[-20:] if not is_missing(row[column])), 0.4)
    ]
    if not typed:
        return _header_among_text(rows, width, options, name)
    candidates = []
    for index in top:
        row = rows[index]
        cells = [row[column] for column in typed if column < len(row) and not is_missing(row[column])]
        if len(row) >= width and mostly(map(is_value, cells), 0.4):
            break
        if cells and len(row) >= min(width, 2) and not mostly(map(is_value, cells)):
            candidates.append(index)
    # Titles, group names and units have gaps or repeats. The header names the most columns.
    return max(candidates, key=lambda index: len(set(rows[index]) - {""}), default=None)


def _header_by_words(rows: list[Cells], width: int, options: TableOptions) -> int | None:
    """Find the row with the most words that are usual for columns, or that the user or the learner has named."""
    if len(rows[0]) > 2 and rows[0] == [str(number) for number in range(len(rows[0]))]:
        return 0  # pandas numbers the columns that have no names
    asked = [
        options.label_column,
        options.text_column,
        options.group_column,
        *options.ignore_columns,
        *options.known_columns,
    ]
    usual_words = _COLUMN_WORDS | {folded(word) for word in asked if word and not readings(word)}
    occurrences = Counter(cell for row in set(map(tuple, rows)) for cell in set(map(folded, row)))
    scores = {}
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if len(row) == width > 1 and occurrences[folded(row[-1])] > 1 and folded(row[-1]) != "label":
            break  # a label that comes again: the samples have begun
        values = [cell for cell in row if is_value(cell)]
        numbered = index == 0 and len(row) > 2 and all(cell.isdigit() for cell in values)
        found = sum(folded(cell) in usual_words and occurrences[folded(cell)] == 1 for cell in row)
        if found and (numbered or not values) and (len(row) >= width or (index == 0 and len(row) > 2)):
            scores[index] = found
    return max(scores, key=scores.__getitem__, default=None)


def _header_among_text(rows: list[Cells], width: int, options: TableOptions, name: str) -> int | None:
    """With no numbers to go by, a header shows in that its last cell is no label."""
    if width == 1:
        return None
    start = next(index for index, row in enumerate(rows) if len(row) == width)
    first, labels = rows[start], Counter(folded(row[-1]) for row in rows[start + 1 :] if len(row) == width)
    sentences = any(len(cell.split()) > 3 or cell.endswith(("?", "!", ".")) for cell in first)
    if sentences or folded(first[-1]) in {*labels, *map(folded, options.known_labels)}:
        return None
    if mostly(labels[label] > 1 for label in labels.elements()):
        return start
    raise InputError(
        f"It is not clear whether {quote(', '.join(first))} in {name} is a header or a sample. "
        "Give the header's line with --header-line, or --header-line 0 if there is none."
    )


def column_names(header: Cells) -> list[str]:
    names: dict[str, str] = {}
    for number, cell in enumerate(header, 1):
        name = as_text(cell.removeprefix("# ")) or ("index" if number == 1 else f"column {number}")
        name = f"{name} ({number})" if folded(name) in names else name
        names[folded(name)] = name
    return list(names.values())


def trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def usual(numbers: list[int]) -> int:
    """The most common of them, and of several such the largest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))

"""CSV and its kin: find the separator and the header, then give one record a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from edge_cl.errors import InputError, quote
from edge_cl.inputs.cells import as_text, folded, is_date, is_missing, mostly, readings
from edge_cl.inputs.items import Reading, Record, Table
from edge_cl.inputs.lines import Line, Lines
from edge_cl.inputs.roles import COLUMN_WORDS

Cells = list[str]
NumberedRow = tuple[int, Cells]

# Commas come last, because they also turn up inside the numbers and sentences of all the others.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ROWS_ABOVE_HEADER = 30
_ROWS_TO_COMPARE = 100


def read_delimited(lines: Lines, reading: Reading) -> Table:
    """Work out the layout from the first lines."""
    ahead = lines.head(at_least=2)
    if not lines.first():
        raise InputError(f"{lines.name} is empty. Check the file, or whatever wrote it.")
    hint = re.fullmatch(r'"?sep=(.)"?\s*', ahead[0][1], re.IGNORECASE)
    if hint:
        next(lines)
    given = reading.separator or (hint[1] if hint else None)
    separator = _named_separator(given) if given else _guess_separator(ahead)
    head = list(_rows(lines, separator, until=ahead[-1][0]))
    rows = _rows(lines, separator)
    if not head:
        raise InputError(f"{lines.name} has no rows. Check the file.")

    start = _find_header(head, reading, lines.name)
    if start is None:
        width = max(_usual([len(_trimmed(cells)) for _, cells in head]), 1)
        header, names = None, [str(number + 1) for number in range(width)]
    else:
        if start and reading.header_line is None:
            lines.notes.append(f"{lines.name}: the header is line {head[start][0]}; --header-line names another.")
        header, head = _trimmed(head[start][1]), head[start + 1 :] or list(islice(rows, 1))
        names = _names(header)
        _check_body(head, len(names), separator, lines.name)

    def records(numbered: Iterator[NumberedRow]) -> Iterator[Record]:
        for number, cells in numbered:
            if _trimmed(cells) != header:  # files that were joined repeat it
                yield _record(f"{lines.name} line {number}", cells, names, separator)

    first = list(records(iter(head)))
    return Table(names, first, chain(first, records(rows)), named=header is not None, separator=separator)


def has_header(line: str) -> bool:
    """Whether a line has several cells, one of which is a usual name for a column."""
    cells = re.split(f"[{_SEPARATORS}]", line)
    return len(cells) > 1 and any(folded(cell.strip('" ')) in COLUMN_WORDS for cell in cells)


def _named_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator is {quote(given)}. Give one character, or the word tab or space.")
    return separator


def _guess_separator(head: list[Line]) -> str:
    # Separators inside quotes do not count, and a quoted line break does not end a row.
    text = "\n".join(text for _, text in head[:_ROWS_TO_COMPARE])
    quoted = rf'(?:^|(?<=[{_SEPARATORS}])) *"(?:[^"]|"")*+"(?= *(?:[{_SEPARATORS}]|$))'
    rows = [row for row in re.sub(quoted, "x", text, flags=re.MULTILINE).split("\n") if row.strip()]
    agreeing = {}
    for separator in _SEPARATORS:
        counts = [row.count(separator) for row in rows if separator in row]
        agreeing[separator] = counts.count(_usual(counts)) if counts else 0
    if max(agreeing.values()) * 3 < len(rows):
        if mostly(len(row.split()) > 1 and mostly(map(readings, row.split()), 0.4) for row in rows):
            return " "
        if sum("," in row for row in rows) * 2 < len(rows):
            return "\t"  # one column, which may hold a comma now and then
    enough = len(rows) if agreeing[","] == len(rows) else 0.9 * max(agreeing.values())
    return next(separator for separator in _SEPARATORS if agreeing[separator] >= enough)


def _rows(lines: Lines, separator: str, until: int | None = None) -> Iterator[NumberedRow]:
    for number, text in lines:
        if '"' in text:
            cells = _split_quoted(text, lines, separator)
        else:
            cells = text.split(None if separator == " " else separator)
        cells = [cell.strip() for cell in cells]
        if any(cells) and not text.startswith("```"):
            yield number, cells
        if until is not None and lines.position >= until:
            return


def _split_quoted(text: str, lines: Lines, separator: str) -> Cells:
    """Split a row that may go on over several lines. A quote that is never closed must not swallow the rows below."""
    further: list[Line] = []

    def feed() -> Iterator[str]:
        yield text + "\n"
        for line in lines:
            further.append(line)
            yield line[1] + "\n"

    try:
        return next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        lines.put_back(further)
    if text.count('"') % 2 == 0 and len(text) < csv.field_size_limit():
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split(separator)


def _find_header(head: list[NumberedRow], reading: Reading, name: str) -> int | None:
    """The header's place among the rows, or None if the table has none."""
    if reading.header_line is not None:
        start = next((index for index, (number, _) in enumerate(head) if number == reading.header_line), None)
        if start is None and reading.header_line:
            raise InputError(f"Line {reading.header_line} of {name} holds no names. Check --header-line.")
        return start

    rows = [_trimmed(cells) for _, cells in head[:_ROWS_TO_COMPARE]]
    width = _usual([len(row) for row in rows])
    top = range(min(len(rows), _ROWS_ABOVE_HEADER))
    if (start := _header_by_words(rows, width, reading)) is not None:
        return start

    def is_value(cell: str) -> bool:
        return bool(readings(cell)) or is_date(cell)

    full = [row for row in rows if len(row) == width]
    typed = [
        column
        for column in range(width)
        if mostly((is_value(row[column]) for row in full[-20:] if not is_missing(row[column])), 0.4)
    ]
    if not typed:
        return _header_among_text(rows, width, reading, name)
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


def _header_by_words(rows: list[Cells], width: int, reading: Reading) -> int | None:
    """Find the row with the most words that are usual for columns, or that the user or the learner has named."""
    if len(rows[0]) > 2 and rows[0] == [str(number) for number in range(len(rows[0]))]:
        return 0  # pandas numbers the columns that have no names
    asked = [reading.label_column, reading.text_column, *reading.ignore_columns, *reading.known_columns]
    words = COLUMN_WORDS | {folded(word) for word in asked if word and not readings(word)}
    occurrences = Counter(cell for row in set(map(tuple, rows)) for cell in set(map(folded, row)))
    scores = {}
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if len(row) == width > 1 and occurrences[folded(row[-1])] > 1 and folded(row[-1]) != "label":
            break  # a label that comes again: the samples have begun
        values = [cell for cell in row if readings(cell) or is_date(cell)]
        numbered = index == 0 and len(row) > 2 and all(cell.isdigit() for cell in values)
        found = sum(folded(cell) in words and occurrences[folded(cell)] == 1 for cell in row)
        if found and (numbered or not values) and (len(row) >= width or (index == 0 and len(row) > 2)):
            scores[index] = found
    return max(scores, key=scores.__getitem__, default=None)


def _header_among_text(rows: list[Cells], width: int, reading: Reading, name: str) -> int | None:
    """With no numbers to go by, a header shows in that its last cell is no label."""
    if width == 1:
        return None
    start = next(index for index, row in enumerate(rows) if len(row) == width)
    first, labels = rows[start], Counter(folded(row[-1]) for row in rows[start + 1 :] if len(row) == width)
    sentences = any(len(cell.split()) > 3 or cell.endswith(("?", "!", ".")) for cell in first)
    if sentences or folded(first[-1]) in {*labels, *map(folded, reading.known_labels)}:
        return None
    if mostly(labels[label] > 1 for label in labels.elements()):
        return start
    raise InputError(
        f"It is not clear whether {quote(', '.join(first))} in {name} is a header or a sample. "
        "Give the header's line with --header-line, or --header-line 0 if there is none."
    )


def _names(header: Cells) -> list[str]:
    names: dict[str, str] = {}
    for number, cell in enumerate(header, 1):
        name = as_text(cell.removeprefix("# ")) or ("index" if number == 1 else f"column {number}")
        name = f"{name} ({number})" if folded(name) in names else name
        names[folded(name)] = name
    return list(names.values())


def _check_body(head: list[NumberedRow], width: int, separator: str, name: str) -> None:
    if not head:
        raise InputError(f"{name} has a header but no rows. Check the file.")
    long = [(number, len(_trimmed(cells))) for number, cells in head if len(_trimmed(cells)) > width]
    if len(long) > len(head) / 2:
        cause = "Decimal commas and commas in text need quotes around the cell, or another separator. "
        raise InputError(
            f"The header of {name} names {width} columns, but most rows have more: line {long[0][0]} has {long[0][1]}. "
            f"{cause if separator == ',' else ''}If the wrong line or separator was taken, "
            "give --header-line or --separator."
        )


def _record(origin: str, cells: Cells, names: list[str], separator: str) -> Record:
    problem = None
    if len(cells) < len(names) or any(cells[len(names) :]):
        problem = f"The row has {len(cells)} of {len(names)} cells."
        if len(cells) > len(names):
            problem = f"The row has {len(cells)} cells, not {len(names)}. Put quotes around one with {separator!r}."
    return Record(origin, dict(zip(names, cells, strict=False)), problem)


def _trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _usual(numbers: list[int]) -> int:
    """The most common of them, and of several such the largest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))

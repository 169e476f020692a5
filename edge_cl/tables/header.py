"""Which row of a table is its header."""

import re
from collections import Counter
from collections.abc import Iterable

from edge_cl.errors import InputError, quote
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, is_missing, is_value, mostly, readings
from edge_cl.tables.names import LIKELY_LABEL_NAMES, TEXT_NAMES, folded
from edge_cl.tables.records import TableOptions, UnclearError

Cells = list[str]

SEPARATORS = "\t;|,"
ROWS_TO_COMPARE = 100
_ROWS_ABOVE_HEADER = 30
_USUAL_NAMES = frozenset({*TEXT_NAMES, *LIKELY_LABEL_NAMES, "id", "file", "filename", "path", "date", "timestamp"})


def has_header(line: str) -> bool:
    """Whether a line has several cells, one of which is a usual name for a column."""
    cells = re.split(f"[{SEPARATORS}]", line)
    return len(cells) > 1 and any(folded(cell.strip('" ')) in _USUAL_NAMES for cell in cells)


def find_header(head: list[tuple[int, Cells]], options: TableOptions, name: str) -> int | None:
    """The header's place among the numbered rows, or None if the table has none."""
    numbers = [number for number, _ in head]
    if options.header_line is not None:
        if options.header_line and options.header_line not in numbers:
            raise InputError(f"Line {options.header_line} of {name} holds no names, so it is no header.")
        return numbers.index(options.header_line) if options.header_line else None
    rows = [trimmed(cells) for _, cells in head[:ROWS_TO_COMPARE]]
    width = usual(map(len, rows))
    if (start := _by_names(rows, width, _expected_names(options))) is not None:
        return start
    if typed := _typed_columns(rows, width):
        return _above_values(rows, width, typed)
    return _among_text(rows, numbers, options, name)


def _expected_names(options: TableOptions) -> set[str]:
    given = options.label_column, options.text_column, options.group_column, *options.ignore_columns
    return {*_USUAL_NAMES, *(folded(name) for name in (*given, *options.known_columns) if name and not readings(name))}


def _by_names(rows: list[Cells], width: int, expected: set[str]) -> int | None:
    """The first row with the most names that are usual for columns, or that the user or the learner has."""
    if len(rows[0]) > 2 and rows[0] == list(map(str, range(len(rows[0])))):
        return 0  # pandas numbers the columns that have no names
    last_cells = Counter(folded(row[-1]) for row in set(map(tuple, rows)))
    scores = []
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if len(row) == width > 1 and last_cells[folded(row[-1])] > 1 and folded(row[-1]) != "label":
            break  # a label that comes again: the samples have begun
        scores.append(len(expected.intersection(map(folded, row))) * _may_be_names(row, width, index == 0))
    return scores.index(max(scores)) if any(scores) else None


def _may_be_names(row: Cells, width: int, is_first: bool) -> bool:
    """Pixels and years are named by whole numbers, but a title is short, and has its date or count."""
    if is_first and len(row) > 2:
        return all(cell.isdigit() for cell in row if is_value(cell))
    return len(row) >= width and not any(map(is_value, row))


def _typed_columns(rows: list[Cells], width: int) -> list[int]:
    """Those that hold numbers or dates."""
    columns = zip(*[row for row in rows if len(row) == width][-20:], strict=True)
    return [
        place
        for place, cells in enumerate(columns)
        if mostly((is_value(cell) for cell in cells if not is_missing(cell)), 0.4)
    ]


def _above_values(rows: list[Cells], width: int, typed: list[int]) -> int | None:
    """Titles, group names and units have gaps or repeats. The header is the row that names the most columns."""
    named = {}
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        are_values = [is_value(row[place]) for place in typed if place < len(row) and not is_missing(row[place])]
        if len(row) >= width and mostly(are_values, 0.4):
            break
        if are_values and len(row) >= min(width, 2) and not mostly(are_values):
            named[index] = len(set(row) - {""})
    return max(named, key=named.__getitem__, default=None)


def _among_text(rows: list[Cells], numbers: list[int], options: TableOptions, name: str) -> int | None:
    """With no numbers to go by, a header shows in that its last cell is no label."""
    width = usual(map(len, rows))
    first, *others = (row for row in rows if len(row) == width)
    labels = Counter(folded(row[-1]) for row in others)
    is_sentence = any(re.search(r"(\S+\s+){3}|[?!.]$", cell[-200:]) for cell in first)
    if width == 1 or is_sentence or folded(first[-1]) in {*labels, *map(folded, options.known_labels)}:
        return None
    if mostly(labels[label] > 1 for label in labels.elements()):
        return rows.index(first)
    raise UnclearError(
        f"It is not clear whether {quote(', '.join(first))} in {name} is a header or a sample.",
        "Give the header's line with --header-line, or --header-line 0 if there is none.",
        [Choice("A header", {"header_line": numbers[rows.index(first)]}), Choice("A sample", {"header_line": 0})],
    )


def column_names(header: Cells) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = as_text(cell.removeprefix("# ")) or ("index" if number == 1 else f"column {number}")
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def usual(numbers: Iterable[int]) -> int:
    """The most common of them, and of several such the largest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))

"""CSV and its kin. The `csv` module parses it; only the separator and the header are found here."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from statistics import multimode

from edge_cl.errors import InputError, quote
from edge_cl.naming import folded
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, is_missing, is_value, mostly, readings
from edge_cl.tables.clocks import counts_steadily, numbers_in
from edge_cl.tables.lines import Lines
from edge_cl.tables.records import LIKELY_LABELS, TEXT_NAMES, Record, Table, TableOptions, UnclearError

Cells = list[str]
Row = tuple[int, Cells]
"""With the number of its first line."""

_SEPARATORS = "\t;|,"
_ROWS_TO_COMPARE = 100
_ROWS_ABOVE_HEADER = 30
_USUAL_NAMES = frozenset({*TEXT_NAMES, *LIKELY_LABELS, "id", "file", "filename", "path", "date", "timestamp"})
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ONE_COLUMN = "\x1f"


def read_delimited(lines: Lines, options: TableOptions) -> Table:
    separator = _separator(lines, options.separator)
    if not (head := lines.take(rows := _rows(lines, separator))):
        raise InputError(f"{lines.name} has no rows. Check the file.")

    form = "one column" if separator == _ONE_COLUMN else f"columns between {separator!r}"
    if (start := _find_header(head, options, lines.name)) is None:
        header, form = None, f"{form}, with no header"
        names = [str(number + 1) for number in range(_usual(len(_trimmed(cells)) for _, cells in head))]
    else:
        header, form = _trimmed(head[start][1]), f"{form}, with the header in line {head[start][0]}"
        names, head = _column_names(header), _body(head[start + 1 :], rows, len(header), lines.name)
    first, rest = (_records(part, names, header) for part in (head, rows))
    return Table(lines.name, form, list(first), rest, header is not None, separator)


def _separator(lines: Lines, given: str | None) -> str:
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines.head(at_least=2)[0], re.IGNORECASE):  # Excel's
        next(lines)
    if not (given := given or (hint and hint[1])):
        return _find_separator(lines.head())
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator is {quote(given)}. Give one character, or the word tab or space.")
    return separator


def _find_separator(ahead: list[str]) -> str:
    """The one with which the most rows have the same number of cells."""
    shares = {separator: _share_that_agrees(ahead, separator) for separator in _SEPARATORS}
    best = max(shares.values())
    if best < 1 / 3:
        fields = filter(None, map(str.split, ahead[:_ROWS_TO_COMPARE]))
        return " " if mostly(row[1:] and mostly(map(readings, row), 0.4) for row in fields) else _ONE_COLUMN
    # Commas also turn up in titles, numbers and sentences, so short of all rows they must win clearly.
    enough = 1 if shares[","] == 1 else 0.9 * best
    return next(separator for separator in _SEPARATORS if shares[separator] >= enough)


def _share_that_agrees(ahead: list[str], separator: str) -> float:
    widths: list[int] = []
    with suppress(csv.Error):
        rows = filter(None, csv.reader(ahead, delimiter=separator, skipinitialspace=True))
        widths.extend(map(len, islice(rows, _ROWS_TO_COMPARE)))
    several = [width for width in widths if width > 1]
    return several.count(_usual(several)) / len(widths) if several else 0


def _rows(lines: Lines, separator: str) -> Iterator[Row]:
    def feed() -> Iterator[str]:
        # Before a row there may be the byte order mark of a file that was appended, or a power cut's zeros.
        for text in lines:
            taken.append(text.lstrip("\ufeff\0") if lines.number == number else text)
            yield taken[-1]

    quote_mark = None if separator == "\t" and _is_unquoted(lines.texts()) else '"'
    reader = csv.reader(feed(), delimiter=separator, quotechar=quote_mark, skipinitialspace=True, strict=True)
    while True:
        number, taken = lines.number + 1, list[str]()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if taken[1:] or len(taken[0]) > csv.field_size_limit():  # a stray quote must not swallow the rows below
                raise InputError(
                    f"Line {number} of {lines.name} is not valid CSV: {error}. A cell with a quote in it needs quotes "
                    'around it, and each inner one doubled, as in "5"" tall".'
                ) from None
            cells = next(csv.reader(taken, delimiter=separator, skipinitialspace=True))
        cells = list(map(str.strip, cells))
        is_rule = separator == "|" and not "".join(cells).strip("-:")  # below the header, in Markdown
        if any(cells) and not is_rule:
            yield number, cells


def _is_unquoted(texts: list[str]) -> bool:
    """TSV as its standard has it: each line is a row, and a quote is a character like any other."""
    try:
        list(csv.reader(texts, delimiter="\t", strict=True))
    except csv.Error:
        return '"' not in texts[0] and len({text.count("\t") for text in texts}) == 1
    return False


def _body(head: list[Row], rest: Iterator[Row], width: int, name: str) -> list[Row]:
    if not (head := head or list(islice(rest, 1))):
        raise InputError(f"{name} has a header but no rows. Check the file.")
    long = [(number, len(_trimmed(cells))) for number, cells in head if len(_trimmed(cells)) > width]
    if len(long) > len(head) / 2:
        raise UnclearError(
            f"The header of {name} names {width} columns, but most rows have more: line {long[0][0]} has {long[0][1]}. "
            "Decimal commas and commas in text need quotes around the cell, or another separator.",
            "If the wrong line or separator was taken, give --header-line or --separator.",
        )
    return head


def _records(rows: Iterable[Row], names: list[str], header: Cells | None) -> Iterator[Record]:
    for number, cells in rows:
        if len(cells) < len(names) or any(cells[len(names) :]):
            named: dict[str, object] = dict(zip_longest(names, cells[: len(names)]))
            yield Record(number, named, f"The row has {len(cells)} cells, not {len(names)}. Check its quotes.")
        elif cells[: len(names)] != header:  # files that were joined repeat it
            yield Record(number, dict(zip(names, cells, strict=False)))


def has_header(line: str) -> bool:
    """Whether a line has several cells, one of which is a usual name for a column."""
    cells = re.split(f"[{_SEPARATORS}]", line)
    return len(cells) > 1 and any(folded(cell.strip('" ')) in _USUAL_NAMES for cell in cells)


def _find_header(head: list[Row], options: TableOptions, name: str) -> int | None:
    """The header's place among the numbered rows, or None if the table has none."""
    numbers = [number for number, _ in head]
    if options.header_line is not None:
        if options.header_line and options.header_line not in numbers:
            raise InputError(f"Line {options.header_line} of {name} holds no names, so it is no header.")
        return numbers.index(options.header_line) if options.header_line else None
    rows = [_trimmed(cells) for _, cells in head[:_ROWS_TO_COMPARE]]
    width = _usual(map(len, rows))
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
    last_cells = Counter(folded(row[-1]) for row in set(map(tuple, rows)))
    # pandas numbers the columns that have no names. Years and wavelengths stand before the name of the labels.
    is_name = last_cells[folded(rows[0][-1])] == 1 and len(last_cells) < len(rows) / 4 and not is_value(rows[0][-1])
    is_numbered = len(rows[0]) > 2 and rows[0] == list(map(str, range(len(rows[0]))))
    if is_numbered or (is_name and counts_steadily(numbers_in(rows[0]), 3)):
        return 0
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
    width = _usual(map(len, rows))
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


def _column_names(header: Cells) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = as_text(cell.removeprefix("# ")) or ("index" if number == 1 else f"column {number}")
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def _trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _usual(numbers: Iterable[int]) -> int:
    """The most common of them, and of several such the largest."""
    return max(multimode(numbers))

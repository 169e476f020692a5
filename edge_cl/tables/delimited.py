"""CSV and its kin. The `csv` module parses it; only the separator and the header are found here."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest

from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import mostly, readings
from edge_cl.tables.header import ROWS_TO_COMPARE, SEPARATORS, Cells, column_names, find_header, trimmed, usual
from edge_cl.tables.lines import Lines
from edge_cl.tables.records import Record, Table, TableOptions, UnclearError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ONE_COLUMN = "\x1f"


def read_delimited(lines: Lines, options: TableOptions) -> Table:
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines.head(at_least=2)[0], re.IGNORECASE):
        next(lines)
    ahead, given = lines.head(), options.separator or (hint and hint[1])
    separator = _named_separator(given) if given else _find_separator(ahead)
    rows = _rows(lines, separator)
    if not (head := lines.take(rows, ahead)):
        raise InputError(f"{lines.name} has no rows. Check the file.")

    form = "one column" if separator == _ONE_COLUMN else f"columns between {separator!r}"
    if (start := find_header(head, options, lines.name)) is None:
        header, form = None, f"{form}, with no header"
        names = [str(number + 1) for number in range(usual(len(trimmed(cells)) for _, cells in head))]
    else:
        header, form = trimmed(head[start][1]), f"{form}, with the header in line {head[start][0]}"
        names, head = column_names(header), _body(head[start + 1 :], rows, len(header), lines.name)
    first, rest = (_records(part, names, header) for part in (head, rows))
    return Table(lines.name, form, list(first), rest, header is not None, separator)


def _named_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator is {quote(given)}. Give one character, or the word tab or space.")
    return separator


def _find_separator(ahead: list[str]) -> str:
    """The one with which the most rows have the same number of cells."""
    shares = {separator: _share_that_agrees(ahead, separator) for separator in SEPARATORS}
    best = max(shares.values())
    if best < 1 / 3:
        fields = [line.split() for line in ahead if line.strip()][:ROWS_TO_COMPARE]
        return " " if mostly(row[1:] and mostly(map(readings, row), 0.4) for row in fields) else _ONE_COLUMN
    # Commas also turn up in titles, numbers and sentences, so short of all rows they must win clearly.
    enough = 1 if shares[","] == 1 else 0.9 * best
    return next(separator for separator in SEPARATORS if shares[separator] >= enough)


def _share_that_agrees(ahead: list[str], separator: str) -> float:
    widths = []
    reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
    for _ in range(ROWS_TO_COMPARE):
        with suppress(StopIteration):
            try:
                widths.append(len(next(reader)))
            except csv.Error:
                widths.append(1)
    several = [width for width in widths if width > 1]
    return several.count(usual(several)) / (len(widths) - widths.count(0)) if several else 0


def _rows(lines: Lines, separator: str) -> Iterator[tuple[int, Cells]]:
    """Each row that is not empty, with its first line's number."""

    def feed() -> Iterator[str]:
        # Before a row there may be the byte order mark of a file that was appended, or a power cut's zeros.
        for text in lines:
            taken.append(text.lstrip("\ufeff\0") if lines.number == number else text)
            yield taken[-1]

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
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


def _body(
    head: list[tuple[int, Cells]], rest: Iterator[tuple[int, Cells]], width: int, name: str
) -> list[tuple[int, Cells]]:
    if not (head := head or list(islice(rest, 1))):
        raise InputError(f"{name} has a header but no rows. Check the file.")
    long = [(number, len(trimmed(cells))) for number, cells in head if len(trimmed(cells)) > width]
    if len(long) > len(head) / 2:
        raise UnclearError(
            f"The header of {name} names {width} columns, but most rows have more: line {long[0][0]} has {long[0][1]}. "
            "Decimal commas and commas in text need quotes around the cell, or another separator.",
            "If the wrong line or separator was taken, give --header-line or --separator.",
        )
    return head


def _records(rows: Iterable[tuple[int, Cells]], names: list[str], header: Cells | None) -> Iterator[Record]:
    for number, cells in rows:
        if len(cells) < len(names) or any(cells[len(names) :]):
            named: dict[str, object] = dict(zip_longest(names, cells[: len(names)]))
            yield Record(number, named, f"The row has {len(cells)} cells, not {len(names)}. Check its quotes.")
        elif cells[: len(names)] != header:  # files that were joined repeat it
            yield Record(number, dict(zip(names, cells, strict=False)))

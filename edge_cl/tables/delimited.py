"""CSV and its kin: find the separator, then give one record a row."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import mostly, readings
from edge_cl.tables.header import (
    ROWS_TO_COMPARE,
    SEPARATORS,
    Cells,
    NumberedRow,
    column_names,
    find_header,
    trimmed,
    usual,
)
from edge_cl.tables.lines import Line, Lines
from edge_cl.tables.records import Record, Table, TableOptions

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_RULE = re.compile(r"```|[|+: ]*---[-|+: ]*$")  # Markdown's fence, or the line below a table's header


def read_delimited(lines: Lines, options: TableOptions) -> Table:
    """Work out the layout from the first lines."""
    ahead = lines.head(at_least=2)
    hint = re.fullmatch(r'"?sep=(.)"?\s*', ahead[0][1], re.IGNORECASE)
    if hint:
        next(lines)
    given = options.separator or (hint[1] if hint else None)
    separator = _named_separator(given) if given else _guess_separator(ahead)
    head = list(_rows(lines, separator, until=ahead[-1][0]))
    rows = _rows(lines, separator)
    if not head:
        raise InputError(f"{lines.name} has no rows. Check the file.")

    start = find_header(head, options, lines.name)
    if start is None:
        width = max(usual([len(trimmed(cells)) for _, cells in head]), 1)
        header, names = None, [str(number + 1) for number in range(width)]
    else:
        if start and options.header_line is None:
            lines.notes.append(f"{lines.name}: the header is line {head[start][0]}; --header-line names another.")
        header, head = trimmed(head[start][1]), head[start + 1 :] or list(islice(rows, 1))
        names = column_names(header)
        _check_body(head, len(names), separator, lines.name)

    def records(numbered: Iterator[NumberedRow]) -> Iterator[Record]:
        for number, cells in numbered:
            if trimmed(cells) != header:  # files that were joined repeat it
                yield _record(lines.name, number, cells, names, separator)

    first = list(records(iter(head)))
    return Table(lines.name, names, first, chain(first, records(rows)), lines.notes, header is not None, separator)


def _named_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator is {quote(given)}. Give one character, or the word tab or space.")
    return separator


def _guess_separator(head: list[Line]) -> str:
    # Separators inside quotes do not count, and a quoted line break does not end a row.
    text = "\n".join(text for _, text in head[:ROWS_TO_COMPARE])
    quoted = rf'(?:^|(?<=[{SEPARATORS}])) *"(?:[^"]|"")*+"(?= *(?:[{SEPARATORS}]|$))'
    rows = [row for row in re.sub(quoted, "x", text, flags=re.MULTILINE).split("\n") if row.strip()]
    agreeing = {}
    for separator in SEPARATORS:
        counts = [row.count(separator) for row in rows if separator in row]
        agreeing[separator] = counts.count(usual(counts)) if counts else 0
    if max(agreeing.values()) * 3 < len(rows):
        if mostly(len(row.split()) > 1 and mostly(map(readings, row.split()), 0.4) for row in rows):
            return " "
        if sum("," in row for row in rows) * 2 < len(rows):
            return "\t"  # one column, which may hold a comma now and then
    enough = len(rows) if agreeing[","] == len(rows) else 0.9 * max(agreeing.values())
    return next(separator for separator in SEPARATORS if agreeing[separator] >= enough)


def _rows(lines: Lines, separator: str, until: int | None = None) -> Iterator[NumberedRow]:
    for number, text in lines:
        if '"' in text:
            cells = _split_quoted(text, lines, separator)
        else:
            cells = text.split(None if separator == " " else separator)
        cells = [cell.strip() for cell in cells]
        if any(cells) and not _RULE.match(text):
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


def _check_body(head: list[NumberedRow], width: int, separator: str, name: str) -> None:
    if not head:
        raise InputError(f"{name} has a header but no rows. Check the file.")
    long = [(number, len(trimmed(cells))) for number, cells in head if len(trimmed(cells)) > width]
    if len(long) > len(head) / 2:
        cause = "Decimal commas and commas in text need quotes around the cell, or another separator. "
        raise InputError(
            f"The header of {name} names {width} columns, but most rows have more: line {long[0][0]} has {long[0][1]}. "
            f"{cause if separator == ',' else ''}If the wrong line or separator was taken, "
            "give --header-line or --separator."
        )


def _record(file: str, number: int, cells: Cells, names: list[str], separator: str) -> Record:
    problem = None
    if len(cells) < len(names) or any(cells[len(names) :]):
        problem = f"The row has {len(cells)} of {len(names)} cells."
        if len(cells) > len(names):
            problem = f"The row has {len(cells)} cells, not {len(names)}. Put quotes around one with {separator!r}."
    return Record(file, number, dict(zip(names, cells, strict=False)), problem)

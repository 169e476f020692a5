"""JSON Lines, or one JSON array: one record a value."""

import ast
import json
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import as_text
from edge_cl.tables.lines import HEAD_LINES, Lines, is_filler
from edge_cl.tables.records import Record, Table

_DEPTH = 8
_PRINTED_CHARACTERS = 5_000
SHAPES = '{"text": …, "label": …}, {"row": {…}, "label": …} or {"motion": [[x, y, z], …], "label": …}'
_WHOLE = "row", "label"  # these keys' values are never taken apart


def looks_like_json(line: str) -> bool:
    """Whether the first line begins an object or an array, as opposed to a title such as "[draft]"."""
    return bool(re.match(r'\{\s*(["\']|$)|\[\s*([{["]|$|-?[\d.]+(e[+-]?\d+)?\s*(,|\]$))', line))


def read_json(lines: Lines) -> Table:
    """Read the first values, to learn which keys there are."""
    first = lines.arrived()[0]
    if first in ("[", "{") or re.match(r"\[\s*[{[]", first):
        records = _document(lines)
        head = list(islice(records, HEAD_LINES))
    else:
        ahead = sum(not is_filler(text) for _, text in lines.head())
        records = (_line(lines.name, number, text) for number, text in lines if not is_filler(text))
        head = list(islice(records, ahead))
    names = list(dict.fromkeys(name for record in head for name in record.cells))
    if not names:
        problem = next((f"{record.origin}: {record.problem}" for record in head if record.problem), None)
        raise InputError(problem or f"{lines.name} is empty. Check the file, or whatever wrote it.")
    if len(head) == 1 and lines.ended:
        _refuse_wrapped(head[0])
    nested = frozenset(name for name in names if "." in name)
    return Table(lines.name, names, head, chain(head, records), lines.notes, nested=nested)


def spread(table: Table, columns: Container[str]) -> Table:
    """Make each list in these columns, such as [x, y, z], as many columns."""

    def flat(record: Record) -> Record:
        cells: dict[str, object] = {}
        for name, cell in record.cells.items():
            if name in columns and isinstance(cell, list):
                cells |= {f"{name} {place}": value for place, value in enumerate(cell, 1)}
            else:
                cells[name] = cell
        return replace(record, cells=cells)

    head = list(map(flat, table.head))
    names = list(dict.fromkeys(name for record in head for name in record.cells))
    return replace(table, head=head, columns=names or table.columns, records=map(flat, table.records))


def _refuse_wrapped(record: Record) -> None:
    """Many tools write one object, with the samples somewhere inside it."""
    lists = {name: cell for name, cell in record.cells.items() if isinstance(cell, list) and len(cell) > 1}
    for name, cell in lists.items():
        is_column = isinstance(cell[0], str) and len(lists) == len(record.cells) > 1
        if name not in ("motion", "vector") and (is_column or isinstance(cell[0], list | dict)):
            raise InputError(
                f"{record.origin} is one object, with its data inside {quote(name)}. "
                f"Write one sample a line, such as {SHAPES}."
            )


def _line(file: str, number: int, text: str) -> Record:
    try:
        if re.match(r"\{'", text) and len(text) < _PRINTED_CHARACTERS:  # a dict, as Python prints it
            with suppress(ValueError, SyntaxError, TypeError, MemoryError):
                text = json.dumps(ast.literal_eval(text))
        return _record(file, number, json.loads(text.strip().removesuffix(","), strict=False))
    except (ValueError, RecursionError) as error:
        return Record(file, number, {}, f"This is not JSON: {getattr(error, 'msg', 'too large or too deeply nested')}.")


def _document(lines: Lines) -> Iterator[Record]:
    texts, size = [], 0
    for _, text in lines:
        texts.append("" if is_filler(text) else text)
        size += len(text) + 1
        if size > limits.LINE_CHARACTERS:
            raise InputError(
                f"{lines.name} is one JSON value of more than {limits.LINE_CHARACTERS:,} characters. "
                "Write it as JSON Lines, one item a line, which may be of any length."
            )
    try:
        values = json.loads("\n".join(texts), strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{lines.name} is not JSON: {error}. Mend it, or write one object on each line.") from None
    for number, value in enumerate(values if isinstance(values, list) else [values], 1):
        yield replace(_record(lines.name, number, value), unit="item")


def _flat(value: dict[str, object], path: tuple[str, ...] = ()) -> Iterator[tuple[str, object]]:
    """The keys of inner objects become columns such as "ENERGY.Power"."""
    for key, cell in value.items():
        if isinstance(cell, dict) and len(path) < _DEPTH and key.lower() not in _WHOLE:
            yield from _flat(cell, (*path, as_text(key)))
        else:
            yield ".".join((*path, as_text(key))), cell


def _record(file: str, number: int, value: object) -> Record:
    if isinstance(value, dict):
        return Record(file, number, dict(_flat(value)))
    if isinstance(value, str | list):
        return Record(file, number, {"text" if isinstance(value, str) else "vector": value})
    return Record(file, number, {}, f'Expected an object such as {{"text": …, "label": …}}, but got {quote(value)}.')

"""JSON Lines, or one JSON array: one record a value."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.inputs.cells import as_text
from edge_cl.inputs.items import Record, Table
from edge_cl.inputs.lines import Lines, is_filler

_HEAD_RECORDS = 1_000


def looks_like_json(line: str) -> bool:
    """Whether the first line begins an object or an array, as opposed to a title such as "[draft]"."""
    return bool(re.match(r'\{\s*("|$)|\[\s*([{["]|$|-?[\d.]+(e[+-]?\d+)?\s*(,|\]$))', line))


def read_json(lines: Lines) -> Table:
    """Read the first values, to learn which keys there are."""
    first = lines.first()
    if first in ("[", "{") or re.match(r"\[\s*[{[]", first):
        records = _document(lines)
        head = list(islice(records, _HEAD_RECORDS))
    else:
        ahead = sum(not is_filler(text) for _, text in lines.head())
        records = (_line(f"{lines.name} line {number}", text) for number, text in lines if not is_filler(text))
        head = list(islice(records, ahead))
    names = list(dict.fromkeys(name for record in head for name in record.cells))
    if not names:
        problem = next((f"{record.origin}: {record.problem}" for record in head if record.problem), None)
        raise InputError(problem or f"{lines.name} is empty. Check the file, or whatever wrote it.")
    return Table(names, head, chain(head, records))


def _line(origin: str, text: str) -> Record:
    try:
        return _record(origin, json.loads(text.strip().removesuffix(","), strict=False))
    except (ValueError, RecursionError) as error:
        return Record(origin, {}, f"This is not JSON: {getattr(error, 'msg', 'too large or too deeply nested')}.")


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
        yield _record(f"{lines.name} item {number}", value)


def _record(origin: str, value: object) -> Record:
    if isinstance(value, dict):
        return Record(origin, {as_text(name): cell for name, cell in value.items()})
    if isinstance(value, str | list):
        return Record(origin, {"text" if isinstance(value, str) else "vector": value})
    return Record(origin, {}, f'Expected an object such as {{"text": …, "label": …}}, but got {quote(value)}.')

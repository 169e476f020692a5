"""JSON Lines, or one JSON value: one record for each line or item."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice, zip_longest
from typing import Any

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.naming import flatten, folded
from edge_cl.tables.lines import HEAD_LINES, Lines
from edge_cl.tables.records import Record, Table

_PRINTED_CHARACTERS = 5_000
_SHAPES = '{"text": …, "label": …}, {"row": {…}, "label": …} or {"motion": [[x, y, z], …], "label": …}'
_WHOLE = "row", "motion", "label"  # these keys' values are never taken apart
_FILLER = "```", "//"  # the fence around what was copied from a chat or a README, and comments


def looks_like_json(texts: list[str]) -> bool:
    """Whether the first line begins an object or an array, as opposed to a title such as "[draft]"."""
    return bool(re.match(r'\{\s*(["\']|$)|\[\s*([{["]|$|-?[\d.]+(e[+-]?\d+)?\s*(,|\]$))', _first(texts)))


def read_json(lines: Lines) -> Table:
    if re.match(r"[{[]$|\[\s*[{[]", _first(lines.first())):
        table = table_of(lines.name, _document(lines))
    else:
        records = _lines(lines)
        table = Table(lines.name, "JSON Lines", lines.take(records), records)
    if not table.columns:
        problems = (f"{table.origin(record)}: {record.problem}" for record in table.head if record.problem)
        raise InputError(next(problems, f"{lines.name} is empty. Check the file, or whatever wrote it."))
    if len(table.head) == 1 and lines.ended and (inner := _unwrapped(table)):
        return inner
    return _in_one_spelling(table)


def table_of(name: str, values: Iterable[Any]) -> Table:
    """The table of values that have been parsed already."""
    records = map(_record, count(1), values)
    return Table(name, "JSON", list(islice(records, HEAD_LINES)), records, unit="item")


def _in_one_spelling(table: Table) -> Table:
    """Keys may differ in case from line to line. The first spelling holds, unless a line has both."""
    first = {folded(name): name for name in reversed(table.columns)}

    def spelled(cells: dict[str, object]) -> dict[str, object]:
        respelled = {first.get(folded(name), name): cell for name, cell in cells.items()}
        return respelled if len(respelled) == len(cells) else cells

    return table.changed(spelled)


def _unwrapped(table: Table) -> Table | None:
    """Many tools write one object, with the samples somewhere inside it. Of those, Edge Impulse's is read."""
    cells = table.head[0].cells
    sensors, values = cells.get("payload.sensors"), cells.get("payload.values")
    if isinstance(sensors, list) and isinstance(values, list):
        return _edge_impulse(table.name, sensors, values, cells.get("payload.interval_ms"))
    lists = {name: cell for name, cell in cells.items() if isinstance(cell, list) and cell[1:]}
    are_columns = len(lists) == len(cells) > 1
    for name in lists.keys() - {"motion", "vector"}:
        if isinstance(lists[name][0], list | dict | str if are_columns else list | dict):
            raise InputError(
                f"{table.name} is one object, with its data inside {quote(name)}. "
                f"Write one sample a line, such as {_SHAPES}."
            )
    return None


def _edge_impulse(name: str, sensors: list[Any], values: list[Any], interval: object) -> Table:
    if not all(isinstance(sensor, dict) and sensor.get("units") != "wav" for sensor in sensors):
        raise InputError(f"{name} is a sound as Edge Impulse keeps it. Export the project's data as WAV files.")
    names = ["timestamp (ms)", *(str(sensor.get("name")) for sensor in sensors)]
    step = interval if isinstance(interval, int | float) else 0
    rows = ([place * step, *(value if isinstance(value, list) else [value])] for place, value in enumerate(values))
    return table_of(name, (dict(zip_longest(names, row[: len(names)])) for row in rows))


def _first(texts: list[str]) -> str:
    return next((text for text in texts if not text.startswith(_FILLER)), "")


def _lines(lines: Lines) -> Iterator[Record]:
    for line in lines:
        if not (text := line.lstrip("\ufeff\0").strip().removesuffix(",")) or text.startswith(_FILLER):
            continue
        try:
            if text.startswith("{'") and len(text) < _PRINTED_CHARACTERS:  # a dict, as Python prints it
                with suppress(ValueError, SyntaxError, TypeError, MemoryError):
                    text = json.dumps(ast.literal_eval(text))
            yield _record(lines.number, json.loads(text, strict=False))
        except (ValueError, RecursionError) as error:
            yield Record(lines.number, {}, f"This is not JSON: {getattr(error, 'msg', 'too large or too deep')}.")


def _document(lines: Lines) -> list[Any]:
    texts, size = [], 0
    for text in lines:
        texts.append("\n" if text.lstrip().startswith(_FILLER) else text)
        if (size := size + len(text)) > limits.LINE_CHARACTERS:
            raise InputError(
                f"{lines.name} is one JSON value of more than {limits.LINE_CHARACTERS:,} characters. "
                "Write it as JSON Lines, one item a line, which may be of any length."
            )
    try:
        values = json.loads("".join(texts), strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{lines.name} is not JSON: {error}. Mend it, or write one object on each line.") from None
    return values if isinstance(values, list) else [values]


def _record(number: int, value: object) -> Record:
    if isinstance(value, str | list):
        return Record(number, {"text" if isinstance(value, str) else "vector": value})
    if not isinstance(value, dict):
        return Record(number, {}, f'Expected an object such as {{"text": …, "label": …}}, but got {quote(value)}.')
    cells: dict[str, object] = {}
    for key, inner in value.items():
        name = str(key)
        cells.update([(name, inner)] if name.lower() in _WHOLE else flatten(inner, name, lists=False, depth=1))
    return Record(number, cells)

"""One row of a table, by column name or by position. Files, requests and messages all come through `read_row`."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Real

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind, Wire
from edge_cl.naming import flatten
from edge_cl.tables.cells import read_number, split_unit
from edge_cl.types import Cell, Quantity, Row, Sample

LEFT_OUT = "(left out)"
"""In place of a value in a lesson's row, it has the learner pass over that column from then on."""
INFINITE = "±infinity"
"""In place of a number that JSON cannot hold. Like a text that is too long, it is refused only where it would count."""

# Stricter than float(), which also reads "1_000".
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_WORDS = {"": None, "nan": None, "na": None, "n/a": None, "null": None, "true": 1.0, "false": 0.0}
_CELL = {"type": ["number", "string", "boolean", "null"]}


def read_row(sample: Sample) -> Row:
    """Return a new, flat row whose cells are finite numbers, numbers with a unit, categories, or None for missing.

    >>> read_row({"warmth": "3.5", "room": " hall ", "light": float("nan"), "plug": {"on": [True, False]}})
    {'warmth': 3.5, 'room': 'hall', 'light': None, 'plug.on 1': 1.0, 'plug.on 2': 0.0}
    """
    if hasattr(sample, "items") and hasattr(sample, "__len__"):
        row: Row = dict(islice(_named_cells(sample), limits.COLUMNS + 1))
    else:
        row = [read_cell(value, column) for column, value in enumerate(_listed(sample)[: limits.COLUMNS + 1])]
    if not 0 < len(row) <= limits.COLUMNS:
        columns = max(len(sample), len(row)) if row else 0
        raise InputError(f"The row has {columns:,} columns. It must have from 1 to {limits.COLUMNS:,}.")
    return row


def _named_cells(sample: Sample) -> Iterator[tuple[str, Cell]]:
    for key, inner in sample.items():
        if type(inner) is float and type(key) is str and key.isascii() and math.isfinite(inner):  # the usual case
            yield key[: limits.CELL_CHARACTERS + 1], inner
        else:
            for name, value in flatten(inner, _name(key), depth=1):
                yield _storable(name, name), read_cell(value, name)


def read_cell(value: object, column: object) -> Cell:
    if isinstance(value, dict | list) and isinstance(column, str):  # too long or too deep to be taken apart
        value = quote(value, limits.CELL_CHARACTERS).ljust(limits.CELL_CHARACTERS + 1, "…")
    if isinstance(value, str):
        text = _storable(value.strip(), column)
        return _number(text) if _NUMBER.fullmatch(text) else _text(text)
    if not isinstance(value, float | int | np.bool_ | Real | Decimal | None):
        raise InputError(f"Column {quote(column)} holds {quote(value)}. A cell must be a number, text or missing.")
    return None if value is None else _number(value)


def read_quantity(text: str) -> Quantity | None:
    """Read a text by itself, with no column to go by. "1,234" is left open.

    >>> read_quantity("1,25 kW"), read_quantity("1,234")
    (Quantity(text='1,25 kW', number=1250.0, unit='W'), None)
    """
    written = split_unit(text)
    number = read_number(written.number)
    if number is None or ("," in text and number != read_number(written.number, ",")):
        return None
    return Quantity(text, number * written.factor, written.unit)


def as_category(value: object, column: str = "") -> object:
    """Mark a number that is among categories, as the room 101 is beside "hall", as text: as a spreadsheet does."""
    cell = value if isinstance(value, list | dict) else read_cell(value, column)
    return f"'{cell:.15g}" if isinstance(cell, float) else f"'{cell.text}" if isinstance(cell, Quantity) else cell


def _listed(sample: Sample) -> Sequence[object]:
    if isinstance(sample, np.ndarray) and sample.ndim == 2 and len(sample) == 1:
        sample = sample[0]
    is_listed = sample.ndim == 1 if isinstance(sample, np.ndarray) else isinstance(sample, Sequence)
    if not is_listed or isinstance(sample, str | bytes | bytearray | memoryview):
        raise InputError(
            f"This learner takes a table row, as a dict or a flat list of values, but got {quote(sample)}. "
            "For text, pictures or sounds, create a learner with a backbone of that kind."
        )
    return sample if isinstance(sample, np.ndarray | list | tuple) else list(sample)  # type: ignore[return-value]


def _name(column: object) -> str:
    if not isinstance(column, str | int | np.integer):
        raise InputError(f"A column's name must be text, but got {quote(column)}.")
    return str(column)


def _number(value: Sample) -> Cell:
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return INFINITE
    return None if math.isnan(number) else INFINITE if math.isinf(number) else number


def _text(text: str) -> Cell:
    """An apostrophe keeps a number text, as in a spreadsheet."""
    is_quantity = any(map(str.isdigit, text[:4])) and text[0] != "'" and split_unit(text).is_certain
    quantity = read_quantity(text) if is_quantity else None
    return quantity if quantity and math.isfinite(quantity.number) else _WORDS.get(text.lower(), text)


def _storable(text: str, column: object) -> str:
    try:
        return text[: limits.CELL_CHARACTERS + 1].encode().decode()
    except UnicodeEncodeError:
        raise InputError(f"Column {quote(column)} has text that is not valid Unicode. Send it as UTF-8.") from None


class TableRow(SampleKind):
    name, noun, plural = "row", "a table row", "table rows"
    sent_as = 'as {"row": {"column": 1.5, …}}'
    schema = {"anyOf": [{"type": "object"}, {"type": "array", "items": _CELL}]}  # noqa: RUF012
    backbone = "table"

    def to_wire(self, sample: Sample) -> Wire:
        def written(cell: Cell) -> object:
            return cell.text if isinstance(cell, Quantity) else cell

        row = read_row(sample)
        return {"row": {name: written(row[name]) for name in row} if isinstance(row, dict) else [*map(written, row)]}

    def from_option(self, text: str) -> Sample:
        try:
            if text.lstrip().startswith(("{", "[")):
                return json.loads(text)
            if "=" not in text:
                return text.split(",")
            return {name.strip(): value for name, value in (cell.split("=", 1) for cell in text.split(","))}
        except (ValueError, RecursionError):
            raise InputError(f"--row is {quote(text)}. Give JSON, or a list such as temp=21.5,room=hall.") from None

    def example(self, seed: int) -> Sample:
        return np.random.default_rng(seed).normal(size=8).tolist()


KIND = TableRow()

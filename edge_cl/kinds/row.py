"""One row of a table, by column name or by position."""

import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind, Wire
from edge_cl.tables.cells import without_unit
from edge_cl.types import Row, Sample

# Stricter than float(), which also reads "1_000".
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_WORDS = {"": None, "nan": None, "na": None, "n/a": None, "null": None, "true": 1.0, "false": 0.0}
_CELL = {"type": ["number", "string", "boolean", "null"]}


def read_row(sample: Sample) -> Row:
    """Return a new row whose cells are finite numbers, categories, or None for missing.

    >>> read_row({"warmth": "3.5", "room": " hall ", "open": True, "light": float("nan")})
    {'warmth': 3.5, 'room': 'hall', 'open': 1.0, 'light': None}
    """
    if isinstance(sample, np.ndarray) and sample.ndim == 2 and len(sample) == 1:
        sample = sample[0]
    named = hasattr(sample, "items") and hasattr(sample, "__len__")
    listed = sample.ndim == 1 if isinstance(sample, np.ndarray) else isinstance(sample, Sequence)
    if not (named or listed) or isinstance(sample, str | bytes | bytearray | memoryview):
        raise InputError(
            f"This learner takes a table row, as a dict or a flat list of values, but got {quote(sample)}. "
            "For text, pictures or sounds, create a learner with a backbone of that kind."
        )
    if not 0 < len(sample) <= limits.COLUMNS:
        raise InputError(f"The row has {len(sample):,} columns. It must have from 1 to {limits.COLUMNS:,}.")
    if not named:
        return [_cell(value, column) for column, value in enumerate(sample)]
    row = {_name(column): _cell(value, column) for column, value in sample.items()}
    if len(row) < len(sample):
        raise InputError("Two columns of the row have the same name. Give each a name of its own.")
    return row


def _name(column: object) -> str:
    if not isinstance(column, str | int | np.integer):
        raise InputError(f"A column's name must be text, but got {quote(column)}.")
    return _storable(str(column), column)


def _cell(value: object, column: object) -> float | str | None:
    if value is None:
        return None
    if isinstance(value, str):
        text = _storable(value.strip(), column)
        if not _NUMBER.fullmatch(text):
            return _WORDS.get(text.lower(), text)
    elif not isinstance(value, float | int | np.bool_ | Real | Decimal):
        raise InputError(f"Column {quote(column)} holds {quote(value)}. A cell must be a number, text or missing.")
    try:
        number = float(value)
    except (OverflowError, ValueError):
        number = math.inf
    if math.isinf(number):
        raise InputError(
            f"Column {quote(column)} holds an infinite number. Send a finite one, or leave the cell empty."
        )
    return None if math.isnan(number) else number


def _storable(text: str, column: object) -> str:
    if len(text) > limits.CELL_CHARACTERS:
        raise InputError(
            f"Column {quote(column)} has a name or value of {len(text):,} characters; the limit is "
            f"{limits.CELL_CHARACTERS}. Leave the column out, or teach sentences to a text learner."
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"Column {quote(column)} has text that is not valid Unicode. Send it as UTF-8.") from None
    return text


class TableRow(SampleKind):
    name, noun, plural = "row", "a table row", "table rows"
    sent_as = 'as {"row": {"column": 1.5, …}}'
    schema = {"anyOf": [{"type": "object", "additionalProperties": _CELL}, {"type": "array", "items": _CELL}]}  # noqa: RUF012
    backbone = "table"

    def to_wire(self, sample: Sample) -> Wire:
        return {"row": read_row(sample)}

    def from_option(self, text: str) -> Sample:
        try:
            if text.lstrip().startswith(("{", "[")):
                return json.loads(text)
            if "=" not in text:
                return list(map(without_unit, text.split(",")))
            return {
                name.strip(): without_unit(value) for name, value in (cell.split("=", 1) for cell in text.split(","))
            }
        except (ValueError, RecursionError):
            raise InputError(f"--row is {quote(text)}. Give JSON, or a list such as temp=21.5,room=hall.") from None

    def example(self, seed: int) -> Sample:
        return np.random.default_rng(seed).normal(size=8).tolist()


KIND = TableRow()

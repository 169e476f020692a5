"""A sensor's MQTT messages become table rows, or windows of motion."""

import json
from collections.abc import Iterator
from typing import Any

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.row import read_row
from edge_cl.tables.clocks import is_clock
from edge_cl.types import Row


def read_message(payload: bytes, columns: list[str] | None) -> list[Row]:
    """The readings in a message: JSON, or values between commas. Only a list of lists or objects holds several."""
    if len(payload) > limits.FORM_BYTES:
        raise InputError(f"A message is larger than {limits.FORM_BYTES // 2**20} MiB. Send fewer readings at once.")
    try:
        text = payload.decode().strip()
        value = json.loads(text) if text.startswith(("{", "[", '"')) else text.split(",")
        is_many = isinstance(value, list) and value and all(isinstance(one, list | dict) for one in value)
        return [_reading(one, columns) for one in (value if is_many else [value])]
    except (ValueError, RecursionError):
        raise InputError('A message is no reading. Publish JSON such as {"warmth": 21.5}, or numbers.') from None


def _reading(value: Any, columns: list[str] | None) -> Row:
    if not isinstance(value, dict):
        return read_row(value if isinstance(value, list) else [value])
    cells = dict(_flat(value, ""))
    if columns is None:
        return read_row({name: cell for name, cell in cells.items() if not is_clock(name, [cell])})
    if not cells.keys() & columns:
        raise InputError(f"A message has none of the columns {quote(columns)}. It has {quote(list(cells), 200)}.")
    return read_row({name: cells.get(name) for name in columns})


def _flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """As Tasmota nests them: {"DHT": {"Humidity": 40}} has the column DHT.Humidity."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(inner, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


class Windows:
    """Gathers single readings into windows that overlap by half. A message of several readings is a window itself."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._gathered: list[list[Any]] = []
        self._channels: list[str] = []

    def add(self, readings: list[Row]) -> list[list[Any]] | None:
        """Give a window if one is complete."""
        samples = [self._values(reading) for reading in readings]
        if len(samples) > 1:
            return samples
        self._gathered += samples
        if len(self._gathered) < self._length:
            return None
        window, self._gathered = self._gathered, self._gathered[self._length // 2 :]
        return window

    def clear(self) -> None:
        """After a gap, no window may join what came before to what comes next."""
        self._gathered = []

    def _values(self, reading: Row) -> list[Any]:
        if isinstance(reading, list):
            return reading
        channels = [name for name, cell in reading.items() if not isinstance(cell, str)]
        if set(channels) != set(self._channels):  # the order of keys may vary, and that of channels must not
            self._channels = channels
        return [reading[name] for name in self._channels]

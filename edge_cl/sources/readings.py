"""A sensor's MQTT messages become samples, as the lines of a log of them would."""

import json
from collections.abc import Sequence
from typing import Any

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.motion import window_of
from edge_cl.kinds.row import LEFT_OUT
from edge_cl.naming import flatten, match
from edge_cl.spans.motion import Windows
from edge_cl.tables.columns import describe
from edge_cl.tables.json_lines import table_of
from edge_cl.tables.records import TableOptions
from edge_cl.types import Kind, Sample

Reading = dict[str, Any] | list[Any]

_MESSAGES_TO_JUDGE = 100


class Topic:
    """Gives a row for each reading, or windows of motion that overlap by half.

    Only the `columns` are read, if any are named. Many devices send just what has changed, so a key that a message
    lacks keeps its last value for `stale_after` seconds.
    """

    def __init__(self, kind: Kind, window: int, columns: Sequence[str] | None, stale_after: float) -> None:
        self._kind, self._columns, self._stale_after = kind, columns, stale_after
        self._standing: dict[str, tuple[Any, float]] = {}
        self._windows = Windows[Reading](window)
        self._first: list[Reading] = []
        self._aside: set[str] = set()

    def read(self, payload: bytes, taught: Sequence[str], now: float) -> list[Sample]:
        """`taught` are the learner's columns or channels."""
        readings = [self._completed(self._chosen(reading), now) for reading in _readings(payload)]
        if self._kind == "row":
            return [self._row(reading, taught) for reading in readings]
        window = readings if len(readings) > 1 else self._windows.add(readings[0])  # several are a window themselves
        return [window_of(window, taught or self._columns or ())] if window else []

    def clear(self) -> None:
        """After a gap, no window may join what came before to what comes next."""
        self._windows.clear()

    def _chosen(self, reading: Reading) -> Reading:
        if self._columns is None or isinstance(reading, list):
            return reading
        found = {column: reading[name] for name, column in match(reading, self._columns).items()}
        if not found and not self._standing:
            raise InputError(
                f"A message has none of the columns {quote(self._columns)}. It has {quote(list(reading), 200)}."
            )
        return {column: found[column] for column in self._columns if column in found}

    def _completed(self, reading: Reading, now: float) -> Reading:
        if isinstance(reading, list):
            return reading
        standing = {name: last for name, last in self._standing.items() if now - last[1] < self._stale_after}
        arrived = {name: (value, now) for name, value in reading.items()}
        self._standing = standing | arrived if len(standing.keys() | arrived) <= limits.COLUMNS else arrived
        return dict.fromkeys(self._columns or ()) | {name: value for name, (value, _) in self._standing.items()}

    def _row(self, reading: Reading, taught: Sequence[str]) -> Sample:
        """A row may become a lesson, so clocks and the like are marked, going by the first messages."""
        if isinstance(reading, list) or self._columns:
            return reading
        if len(self._first) < _MESSAGES_TO_JUDGE:
            self._first.append(reading)
            columns = describe(table_of("The topic", self._first), TableOptions())
            self._aside = {column.name for column in columns if column.is_aside}
        long = {name for name, value in reading.items() if len(str(value)) > limits.CELL_CHARACTERS}
        aside = reading.keys() & (self._aside | long) - match(reading, taught).keys()
        return reading | dict.fromkeys(aside, LEFT_OUT)


def _readings(payload: bytes) -> list[Reading]:
    """JSON, or values between commas. Only a list of lists or objects holds several readings."""
    if len(payload) > limits.FORM_BYTES:
        raise InputError(f"A message is larger than {limits.FORM_BYTES // 2**20} MiB. Send fewer readings at once.")
    try:
        text = payload.decode("utf-8-sig").rstrip("\0").strip()  # firmware in C may send its string's end too
        value = json.loads(text, strict=False) if text.startswith(("{", "[", '"')) else text.split(",")
    except (ValueError, RecursionError):
        value = None
    if not value:
        raise InputError('A message is no reading. Publish JSON such as {"warmth": 21.5}, or numbers.')
    is_many = isinstance(value, list) and all(isinstance(one, list | dict) for one in value)
    return list(map(_reading, value if is_many else [value]))


def _reading(value: Any) -> Reading:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if len(reading := dict(flatten(value))) > limits.COLUMNS:
        raise InputError(f"A message has {len(reading):,} values; the limit is {limits.COLUMNS:,}.")
    return reading

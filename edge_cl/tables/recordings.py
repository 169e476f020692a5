"""A table whose rows are a sensor's samples in time order, and whose columns of numbers are its channels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from edge_cl.errors import InputError, quote
from edge_cl.naming import match, words
from edge_cl.tables.cells import mostly
from edge_cl.tables.columns import Column, describe, holding, names_of, number_formats, without_clock
from edge_cl.tables.records import LABEL_NAMES, Record, Table, TableOptions, suggests_labels

Window = dict[str, list[float]] | list[list[float]]
"""Each channel's values under its name or, if they have no names, one row a sample."""

_AXIS = re.compile(r"(?i:(?<![a-z])[xyz](?![a-z]))|(?<=[a-z])[XYZ](?![a-z])|(?i:[xyz])$")
_WHICH_SENSOR = "sensor", "type", "sensor_type", "entity_id", "_field"
_OWNERS = {"user", "subject", "participant", "session", "trial", "device", "id"}


class Recording:
    """Finds the columns of the `channels`, and the `label` column if there is one.

    `names` is what the learner calls the channels: its `known_columns`, if it has any. It is empty without a header.
    """

    def __init__(self, table: Table, options: TableOptions) -> None:
        is_named = table.named and table.columns != ["vector"]
        self.table = table = table if table.separator else table.spread(table.columns)
        self.columns = columns = describe(table, options)
        _refuse_sensors_in_turn(table, columns)
        self.label = table.find(options.label_column) if options.label_column else _label_column(columns)
        found = {column.name: column for column in _readings(columns, self.label, options)}
        if not found:
            raise InputError(f"{table.name} has no column of readings. It needs one sample a row, in numbers.")
        self.channels = pick_channels(list(found), options.known_columns if is_named else ())
        self.names = list(options.known_columns or self.channels) if is_named else []
        self.formats = number_formats(table, columns, list(map(found.__getitem__, self.channels)), options.decimal)

    def values(self, record: Record) -> list[float] | None:
        """One for each channel, or None if the row is broken."""
        values = [form.read(record.cells.get(name)) for name, form in self.formats.items()]
        return None if record.problem or None in values else cast(list[float], values)

    def window(self, records: Sequence[Record]) -> Window:
        """Broken rows at either end are dropped, as a log may be cut in mid-line."""
        rows = {place: values for place, record in enumerate(records) if (values := self.values(record))}
        if broken := [records[before + 1] for before, after in pairwise(rows) if after > before + 1]:
            cause = broken[0].problem or f"A number is missing among {quote(self.channels)}."
            raise InputError(f"{self.table.origin(broken[0])}: {cause} A window needs every channel in every row.")
        by_channel = map(list, zip(*rows.values(), strict=True))
        return dict(zip(self.names, by_channel, strict=False)) or list(rows.values())


def pick_channels(names: Sequence[str], taught: Sequence[str]) -> list[str]:
    """Those that are the taught channels, in that order. With none taught it is all, with x before y before z.

    >>> pick_channels(["accZ", "accY", "accX", "light", "gy", "gx"], [])
    ['accX', 'accY', 'accZ', 'light', 'gx', 'gy']
    >>> pick_channels(["battery", "Roll", "pitch"], ["pitch", "roll"])
    ['pitch', 'Roll']
    """
    own = {theirs: name for name, theirs in match(names, taught).items()}
    if taught and len(own) == len(taught):
        return [own[theirs] for theirs in taught]
    axes = defaultdict(list)
    for name in sorted(names, key=str.lower):
        axes[_AXIS.sub("", name)].append(name)
    ordered = [axes[_AXIS.sub("", name)].pop(0) for name in names]
    if taught and not (_are_bare_axes(ordered, taught) or _are_bare_axes(taught, ordered)):
        raise InputError(f"The channels are {quote(ordered, 200)}, but those taught are {quote(list(taught), 200)}.")
    return ordered


def _are_bare_axes(bare: Sequence[str], named: Sequence[str]) -> bool:
    """Whether they are x, y and z, which may stand for accX, accY and accZ."""
    return [name.lower() for name in bare] == ["".join(_AXIS.findall(name)).lower() for name in named]


def _readings(columns: list[Column], label: str | None, options: TableOptions) -> list[Column]:
    """Without those that tell when or by whom a sample was recorded."""
    found = [one for one in holding(columns, "numbers") if one.name != label and (one.taught or not _is_owner(one))]
    return found if not found or _AXIS.search(found[0].name) else without_clock(found, options)


def _is_owner(column: Column) -> bool:
    return column.is_id or (not _OWNERS.isdisjoint(words(column.name)[-1:]) and _comes_in_runs(column))


def _label_column(columns: list[Column]) -> str | None:
    filled = [column for column in holding(columns, "numbers", "categories", "running total") if not column.taught]
    named = [column for column in filled if column.word in LABEL_NAMES]
    likely = [column for column in filled if suggests_labels(column.name) and _comes_in_runs(column)]
    return next(iter(names_of(named + likely + holding(filled, "categories")[::-1])), None)


def _refuse_sensors_in_turn(table: Table, columns: list[Column]) -> None:
    for column in holding(columns, "categories"):
        if column.word in _WHICH_SENSOR and not _comes_in_runs(column):
            raise InputError(
                f"{table.name} has several sensors' rows in turn, as {quote(column.name)} says. Keep one sensor's, "
                "or put them side by side."
            )


def _comes_in_runs(column: Column) -> bool:
    return len(column.cells) < 2 or mostly((earlier == later for earlier, later in pairwise(column.cells)), 0.8)

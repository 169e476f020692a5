"""A table whose rows are a sensor's samples in time order, and whose columns of numbers are its channels."""

import re
from collections.abc import Sequence
from itertools import pairwise

from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import folded, mostly, words
from edge_cl.tables.clocks import counts_steadily, is_clock
from edge_cl.tables.header import ID_NAME, LABEL_NAMES, find_column, ignored_columns, suggests_labels
from edge_cl.tables.json_lines import spread
from edge_cl.tables.numbers import Numbers, are_numbers, is_gap
from edge_cl.tables.records import Record, Table, TableOptions

_AXIS = re.compile(r"(?i:(?<![a-z])[xyz](?![a-z]))|(?<=[a-z])[XYZ](?![a-z])|(?i:[xyz])$")
_WHICH_SENSOR = "sensor", "type", "sensor_type", "entity_id", "_field"
_OWNERS = {"user", "subject", "participant", "session", "trial", "device", "id"}


class Recording:
    """Finds the `channels`, and the `label` column if there is one. Clocks, ids and text are left out."""

    def __init__(self, table: Table, options: TableOptions, wanted: Sequence[str] = ()) -> None:
        """`wanted` are the channels of an earlier recording, which this one must have too."""
        self.table = table = spread(table, table.columns)
        ignored = ignored_columns(table, options)
        cells = {
            column: [cell for record in table.head if not is_gap(cell := record.cells.get(column))]
            for column in table.columns
            if column not in ignored
        }
        cells = {name: cells[name] for name in cells if cells[name] and not _is_aside(name, cells[name])}
        numeric = [column for column in cells if are_numbers(cells[column])]
        texts = [column for column in cells if column not in numeric]
        for column in texts:
            if folded(column) in _WHICH_SENSOR and not _comes_in_runs(cells[column]):
                raise InputError(
                    f"{table.name} has several sensors' rows in turn, as {quote(column)} says. Keep one sensor's, "
                    "or put them side by side."
                )
        if options.label_column:
            self.label: str | None = find_column(table, options.label_column, "--label-column")
        else:
            named = [column for column in cells if folded(column) in LABEL_NAMES]
            likely = [column for column in cells if suggests_labels(column) and _comes_in_runs(cells[column])]
            self.label = next(iter(named + likely + texts[::-1]), None)
        readings = channels = [column for column in numeric if column != self.label]
        if len(channels) > 1 and not _AXIS.search(channels[0]) and counts_steadily(cells[channels[0]]):
            channels = channels[1:]
        if not channels:
            raise InputError(
                f"{table.name} has no column of readings. It needs one sample a row, and numbers for each channel."
            )
        are_numbered = not table.named or "".join(wanted).isdigit()
        if not wanted or (are_numbered and len(wanted) == len(channels)):
            self.channels = _axes_in_order(channels)
        elif set(wanted) == set(readings) or (not are_numbered and set(wanted) < set(readings)):
            self.channels = list(wanted)
        else:
            raise InputError(f"The channels are {quote(channels)}, but the first recording's are {quote(wanted)}.")
        self._numbers = Numbers(table, numeric, self.channels, options.decimal)

    def window(self, records: Sequence[Record]) -> list[list[float]]:
        """The numbers of rows of `table`. Broken ones at either end are dropped, as a log may be cut in mid-line."""
        rows = [
            [None if record.problem else self._numbers.read(name, record.cells.get(name)) for name in self.channels]
            for record in records
        ]
        whole = [index for index, row in enumerate(rows) if None not in row]
        for index in range(whole[0], whole[-1]) if whole else ():
            if None in rows[index]:
                record, channel = records[index], self.channels[rows[index].index(None)]
                cause = record.problem or f"There is no number in {quote(channel)}."
                raise InputError(f"{record.origin}: {cause} A window needs every channel in every row.")
        return [[number for number in rows[index] if number is not None] for index in whole]


def _is_aside(column: str, cells: list[object]) -> bool:
    """Whether a column tells when or by whom a sample was recorded."""
    is_owner = not _OWNERS.isdisjoint(words(column)[-1:]) and are_numbers(cells) and _comes_in_runs(cells)
    return is_owner or is_clock(column, cells) or bool(ID_NAME.fullmatch(folded(column)))


def _comes_in_runs(cells: list[object]) -> bool:
    return len(cells) < 2 or mostly((earlier == later for earlier, later in pairwise(cells)), 0.8)


def _axes_in_order(channels: list[str]) -> list[str]:
    """Loggers differ in whether x or z comes first.

    >>> _axes_in_order(["accZ", "accY", "accX", "light", "gy", "gx"])
    ['accX', 'accY', 'accZ', 'light', 'gx', 'gy']
    """
    sensors = [_AXIS.sub("", channel) for channel in channels]
    axes = {sensor: sorted((c for c in channels if _AXIS.sub("", c) == sensor), key=str.lower) for sensor in sensors}
    return [axes[sensor].pop(0) for sensor in sensors]

"""Recordings of motion become windows: a short one is one, and a long one or a pipe is cut."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from statistics import median

from edge_cl import limits
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import as_text, folded
from edge_cl.tables.header import suggests_labels
from edge_cl.tables.recordings import Recording
from edge_cl.tables.records import Record, Table
from edge_cl.types import Label

_WINDOW = 200
_SHORTEST_RUN = 5
_LONGEST_WHOLE = 1_000
_LONGEST_WHOLE_IN_WINDOWS = 3  # once a learner has lessons to go by


class Windows:
    """Reads the recordings of one import, which must all have the channels of the first."""

    def __init__(self, reading: Reading, notes: list[str]) -> None:
        self._reading, self._notes = reading, notes
        self._length = reading.window or reading.known_window or _WINDOW
        self._channels: list[str] = []
        self._has_cut = False
        if self._length > limits.MOTION_NUMBERS:
            raise InputError(
                f"--window is {self._length:,}, but a window holds at most {limits.MOTION_NUMBERS:,} numbers."
            )

    def data(self, table: Table, live: bool) -> Data:
        """The windows of a table that was named by itself. Each run of one label in its label column is a recording."""
        recording = self._open(table)
        table = recording.table
        runs: Iterator[tuple[str | None, Iterator[Record]]] = iter([(None, table.records)])
        if self._reading.needs_labels:
            if (column := recording.label) is None:
                raise InputError(
                    f"{table.name} needs a label. Give --label, --label-column, or a folder with one sub-folder of "
                    "recordings for each label."
                )
            lengths = [len(list(run)) for _, run in groupby(record.cells.get(column) for record in table.head)]
            if len(lengths) > 2 and median(lengths) < max(_SHORTEST_RUN, len(recording.channels)):
                raise InputError(
                    f"The label in {quote(column)} of {table.name} changes every few rows, so these are no recordings. "
                    "Give one sample a row, in time order; or --backbone table for separate readings."
                )
            if folded(column) != "label" and not self._reading.label_column:
                self._notes.append(f"{table.name}: the labels are in {quote(column)}; --label-column names another.")
            whole_rows = (record for record in table.records if not record.problem)
            runs = groupby(whole_rows, lambda record: as_text(record.cells.get(column)))
        items = (item for label, records in runs for item in self._cut(recording, records, label, live))
        first = [] if live else list(islice(items, 2))
        if single := len(first) == 1:
            first = [Item(table.name, first[0].sample, first[0].label, problem=first[0].problem)]
        return Data("motion", chain(first, items), notes=self._notes, single=single)

    def items(self, table: Table, label: Label | None) -> Iterator[Item]:
        """The windows of one of many recordings."""
        recording = self._open(table)
        inner = {as_text(record.cells.get(recording.label or "")) for record in table.head} - {""}
        if self._reading.needs_labels and suggests_labels(recording.label or "") and len(inner) > 1:
            raise InputError(
                f"This table has several labels of its own, in {quote(recording.label)}. Give it by itself."
            )
        return self._cut(recording, recording.table.records, label, live=False, name=table.name)

    def _open(self, table: Table) -> Recording:
        recording = Recording(table, self._reading, self._channels)
        if not self._channels and self._reading.labelled:
            self._notes.append(f"{table.name}: the channels are {quote(recording.channels, 200)}.")
        self._channels = self._channels or recording.channels
        return recording

    def _cut(
        self, recording: Recording, records: Iterator[Record], label: Label | None, live: bool, name: str = ""
    ) -> Iterator[Item]:
        def item(rows: list[Record], origin: str = "") -> Item:
            origin = origin or f"{rows[0].origin} to {rows[-1].number}"
            try:
                return Item(origin, recording.window(rows), label)
            except InputError as error:
                return Item(origin, problem=str(error))

        reading, length = self._reading, self._length
        if not (live or reading.window or reading.stride) and _has_captures(recording.table.head):
            yield from map(item, _blocks(records))
            return
        longest = _LONGEST_WHOLE_IN_WINDOWS * length if reading.known_window else _LONGEST_WHOLE
        if live or reading.window or reading.stride:
            longest = length - 1
        first = list(islice(records, longest + 1))
        if len(first) <= longest:
            if first:
                yield item(first, name)
            return
        if not self._has_cut and not reading.window:
            self._notes.append(
                f"Long recordings are cut into windows of {length} samples; --window sets another length."
            )
        self._has_cut = True
        rest, stride = chain(first, records), reading.stride or length
        rows = list(islice(rest, length))
        while len(rows) == length:
            yield item(rows)
            rows = rows[stride:] + list(islice(rest, max(0, stride - length), stride))


def _has_captures(records: list[Record]) -> bool:
    """Whether empty lines part them into blocks of one length, as sketches print that capture a gesture at a time."""
    lengths = list(map(len, _blocks(records)))[:-1]
    return len(lengths) > 1 and min(lengths) == max(lengths) >= 2 * _SHORTEST_RUN


def _blocks(records: Iterable[Record]) -> Iterator[list[Record]]:
    blocks = groupby(enumerate(records), lambda pair: pair[1].number - pair[0])
    return ([record for _, record in islice(block, limits.MOTION_NUMBERS + 1)] for _, block in blocks)

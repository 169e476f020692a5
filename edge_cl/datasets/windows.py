"""Recordings of motion become windows: a short one is one, and a long one or a pipe is cut."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from statistics import median

from edge_cl import limits
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.errors import InputError, quote
from edge_cl.naming import spelling_key
from edge_cl.tables.cells import as_text
from edge_cl.tables.recordings import Recording
from edge_cl.tables.records import TABLE_SUFFIXES, Record, Table, UnclearError, suggests_labels

_WINDOW = 200
_SHORTEST_RUN = 5
_LONGEST_WHOLE = 1_000
_LONGEST_WHOLE_IN_WINDOWS = 3  # once a learner has lessons to go by


def holds_windows(table: Table) -> bool:
    """Whether each row has a whole window, or names its file, rather than being one sample of a recording."""
    cells = next((record.cells for record in table.head if not record.problem), {})
    names_file = any(str(cell).lower().endswith((*TABLE_SUFFIXES, ".txt")) for cell in cells.values())
    return names_file or isinstance(cells.get("motion"), list | dict) or "[[" in str(cells)


class Windows:
    """Reads the recordings of one import. All must have the learner's channels, or else those of the first."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._length = reading, reading.window or reading.known_window or _WINDOW
        if self._length > limits.MOTION_NUMBERS:
            raise InputError(f"A window holds at most {limits.MOTION_NUMBERS:,} numbers. Ask for a shorter one.")

    def of_table(self, table: Table, live: bool) -> Data:
        """A table that was named by itself. Each run of one label in its label column is a recording."""
        recording = self._open(table)
        runs = self._runs(recording) if self._reading.needs_labels else [(None, recording.table.records())]
        items = (item._replace(label=label) for label, run in runs for item in self._cut(recording, run, live))
        first = [] if live else list(islice(items, 2))
        if single := len(first) == 1:
            first = [first[0]._replace(origin=table.name)]
        return Data("motion", chain(first, items), single=single)

    def of_one_among_many(self, table: Table) -> Iterator[Item]:
        recording = self._open(table)
        inner = {as_text(record.cells.get(recording.label or "")) for record in table.head} - {""}
        if self._reading.needs_labels and suggests_labels(recording.label or "") and len(inner) > 1:
            raise InputError(f"This table has labels of its own, in {quote(recording.label)}. Give it by itself.")
        return self._cut(recording, recording.table.records(), live=False, name=table.name)

    def _open(self, table: Table) -> Recording:
        recording = Recording(table, self._reading)
        self._reading = replace(self._reading, known_columns=self._reading.known_columns or recording.names)
        self._reading.findings.tell(f"Channels: {', '.join(recording.names or recording.channels)}")
        return recording

    def _runs(self, recording: Recording) -> Iterable[tuple[str | None, Iterator[Record]]]:
        table, column = recording.table, recording.label
        if column is None:
            remedy = "Give --label, --label-column, or a folder with one sub-folder of recordings for each label."
            raise UnclearError(f"{table.name} needs a label.", remedy)
        spellings: dict[str, str] = {}

        def label(record: Record) -> str:
            text = as_text(record.cells.get(column))
            return text if self._reading.exact_labels else spellings.setdefault(spelling_key(text), text)

        lengths = [len(list(run)) for _, run in groupby(table.head, label)]
        if len(lengths) > 2 and median(lengths) < max(_SHORTEST_RUN, len(recording.channels)):
            raise UnclearError(
                f"The label in {quote(column)} of {table.name} changes every few rows, so these are no recordings.",
                "Give one sample a row, in time order; or --backbone table for separate readings.",
            )
        self._reading.findings.tell(f"Labels: {column}")
        return groupby((record for record in table.records() if not record.problem), label)

    def _cut(self, recording: Recording, records: Iterator[Record], live: bool, name: str = "") -> Iterator[Item]:
        for rows, is_whole in self._parts(recording.table.head, records, live):
            origin = name if name and is_whole else f"{recording.table.origin(rows[0])} to {rows[-1].number}"
            try:
                yield Item(origin, recording.window(rows))
            except InputError as error:
                yield Item(origin, problem=str(error))

    def _parts(self, head: list[Record], records: Iterator[Record], live: bool) -> Iterator[tuple[list[Record], bool]]:
        reading, length = self._reading, self._length
        longest = _LONGEST_WHOLE_IN_WINDOWS * length if reading.known_window else _LONGEST_WHOLE
        if live or reading.window or reading.stride:
            longest = length - 1
        elif _has_captures(head):
            yield from ((block, False) for block in _blocks(records))
        if len(first := list(islice(records, longest + 1))) <= longest:
            yield from [(first, True)] * bool(first)
            return
        reading.findings.tell(f"Windows: {length} samples each, cut from longer recordings")
        rest, stride = chain(first, records), reading.stride or length
        rows = list(islice(rest, length))
        while len(rows) == length:
            yield rows, False
            rows = rows[stride:] + list(islice(rest, max(0, stride - length), stride))


def _has_captures(records: list[Record]) -> bool:
    """Whether empty lines part them into blocks of one length, as sketches print that capture a gesture at a time."""
    lengths = list(map(len, _blocks(records)))[:-1]
    return len(lengths) > 1 and min(lengths) == max(lengths) >= 2 * _SHORTEST_RUN


def _blocks(records: Iterable[Record]) -> Iterator[list[Record]]:
    blocks = groupby(enumerate(records), lambda pair: pair[1].number - pair[0])
    return ([record for _, record in islice(block, limits.MOTION_NUMBERS + 1)] for _, block in blocks)

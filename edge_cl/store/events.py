"""The events: all that has happened to a learner, in order. Whether one is in force is for a `Version` to say."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from types import MappingProxyType
from typing import Any, NamedTuple, cast

from edge_cl import limits
from edge_cl.results import Event, EventKind
from edge_cl.state.labels import Labels
from edge_cl.store.database import Database, listed
from edge_cl.store.versions import Version
from edge_cl.types import Label

LESSONS = ("lesson", "unknown", "relabel")
CHANGES = (*LESSONS, "withdraw", "rename", "merge_labels", "protect", "unprotect", "unlearn")
"""The kinds that are applied to the state, and so have an entry in the log."""
FOLDED = "folded"
"""Stands for the trimmed events of a large group, so that the group can still be undone."""

_IS_STEP = f"(kind IN {CHANGES} OR replaces IS NOT NULL OR effect IS NOT NULL)"


class Record(NamedTuple):
    """An event as it is stored. Beside the fields of `Event` it has:

    `label_id`   the label's identity, which a rename keeps
    `digest`     of a lesson's embedding, which tells a retry from another lesson
    `sample`     the serial number of the kept sample
    `stamp`      by which a merge knows the lesson
    `call`       the number of the first event of a call that wrote several
    `first`      of a lesson that was corrected or removed, the number under which it was first taught
    `replaces`   the lesson that it takes out: of the version or, if it is a "withdraw", only of the head
    `effect`     what else undoing it must revert: a `Delta`, and values of the `meta` table, before and after
    """

    kind: str
    id: str | None = None
    label: Label | None = None
    label_id: str | None = None
    detail: Mapping[str, Any] = MappingProxyType({})
    group: str | None = None
    origin: str | None = None
    digest: int | None = None
    sample: int | None = None
    stamp: bytes | None = None
    call: int | None = None
    first: int | None = None
    replaces: int | None = None
    effect: dict[str, Any] | None = None
    number: int = 0
    time: float = 0.0

    @property
    def lineage(self) -> int:
        """The same for a lesson and for all that corrected or removed it."""
        return self.first or self.number


class Link(NamedTuple):
    """The little of an event that undoing it needs. It is quick to read by the thousand."""

    number: int
    kind: str
    group: str | None
    call: int | None
    replaces: int | None
    effect: str | None


class Events:
    """Lookups are scans: an index would cost a page of wear on every lesson, to save a millisecond on some."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last: int | None = None

    @property
    def last(self) -> int:
        if self._last is None:
            self._last = self._database.value("SELECT max(number) FROM events") or 0
        return self._last

    def reload(self) -> None:
        """After a transaction was abandoned."""
        self._last = None

    def append(self, record: Record, when: float) -> int:
        self._last = self.last + 1
        self._database.defer(partial(self.write, record, self._last, when))
        return self._last

    def write(self, record: Record, number: int, when: float) -> None:
        kind, lesson_id, label, label_id, detail, *trace, effect, _, _ = record
        label_text = None if label is None else json.dumps(label)
        self._database.run(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(number, when, kind, lesson_id, label_text, label_id, _text(detail), *trace, _text(effect)),
        )

    def remove(self, numbers: Iterable[int]) -> None:
        self._database.run(f"DELETE FROM events WHERE number IN {listed(numbers)}")

    def select(self, condition: str = "1", *values: object, limit: int = -1) -> list[Record]:
        """Newest first."""
        decode = self._database.decode
        rows = self._database.run(
            f"SELECT * FROM events WHERE {condition} ORDER BY number DESC LIMIT {limit:d}", *values
        )
        records = []
        for number, when, kind, id, label, label_id, detail, *trace, effect in rows:
            texts = label and decode(label), label_id, decode(detail) if detail else {}
            records.append(Record._make((kind, id, *texts, *trace, effect and decode(effect), number, when)))
        return records

    def at(self, numbers: Iterable[int]) -> list[Record]:
        """Those that have not been trimmed, newest first."""
        return self.select(f"number IN {listed(numbers)}")

    def numbers(self, condition: str = "1", *values: object) -> list[int]:
        """Oldest first."""
        return self._database.column(f"SELECT number FROM events WHERE {condition} ORDER BY number", *values)

    def links(self, condition: str, *values: object) -> list[Link]:
        """Of the events that undo can take back, newest first."""
        sql = f"SELECT number, kind, group_name, call, replaces, effect FROM events WHERE {_IS_STEP} AND {condition}"
        return list(map(Link._make, self._database.run(sql + " ORDER BY number DESC", *values)))

    def withdrawals(self) -> dict[int, int]:
        """The lesson that each "withdraw" took out of the head."""
        return dict(self._database.run("SELECT number, replaces FROM events WHERE kind = 'withdraw'"))

    def gone(self, version: Version) -> frozenset[int]:
        """The events that do not stand in a version: those out of force, and the lessons that were withdrawn."""
        return version.excluded.union(lesson for number, lesson in self.withdrawals().items() if version.has(number))

    def taken_back(self, version: Version) -> list[int]:
        """The stamps of the lessons that do not stand, as far as the history has them."""
        sql = f"SELECT stamp FROM events WHERE stamp IS NOT NULL AND number IN {listed(self.gone(version))}"
        return [int.from_bytes(stamp) for stamp in self._database.column(sql)]

    def lesson(self, version: Version, condition: str, *values: object) -> tuple[Record | None, bool]:
        """Of the lessons that fit, the one that stands or else the latest, and whether it stands."""
        found = self.select(f"kind IN {LESSONS} AND {condition}", *values)
        gone = self.gone(version) if found else ()
        standing = next((lesson for lesson in found if lesson.number not in gone), None)
        return standing or next(iter(found), None), standing is not None

    def latest(self, count: int, version: Version, labels: Labels, grouped: bool) -> list[Event]:
        """As `shown`, oldest first."""
        is_line = f"kind != '{FOLDED}' AND NOT (kind = 'withdraw' AND detail IS NOT NULL)"
        records = self.select(is_line, limit=limits.HISTORY if grouped else count)
        return self.shown(records, version, labels, grouped)[:count][::-1]

    def shown(self, records: Sequence[Record], version: Version, labels: Labels, grouped: bool = False) -> list[Event]:
        """As the owner sees them, in the order given. If `grouped`, each run of one call or group is one event."""
        gone, listed_records = self.gone(version), [record for record in records if is_shown(record)]
        earlier = self.at(record.detail["was"] for record in listed_records if record.kind == "relabel")
        was = {record.number: record.label for record in earlier}
        events = [(record, _event(record, record.number in gone, labels, was)) for record in listed_records]
        if not grouped:
            return [event for _, event in events]

        def run_of(pair: tuple[Record, Event]) -> object:
            record, event = pair
            return record.group or record.call or record.number, event.kind, event.undone

        return [_joined([event for _, event in run]) for _, run in groupby(events, run_of)]


def present_label(record: Record, labels: Labels) -> Label | None:
    """What the event's label is called now. One that is gone keeps the name that it had."""
    label = labels.with_id(record.label_id)
    return label.name if label else record.label


def is_shown(record: Record) -> bool:
    """The withdrawal of a lesson that is relabelled is half of one line."""
    return record.kind != FOLDED and not record.detail.get("relabelled")


def _event(record: Record, undone: bool, labels: Labels, was: dict[int, Label | None]) -> Event:
    detail = dict(record.detail)
    detail.pop("into", None)
    if record.kind == "relabel":
        earlier = detail.pop("was")
        detail |= {"was": was[earlier]} if earlier in was else {}
    elif record.kind == "alarm":
        detail["labels"] = labels.names_of(detail["labels"])
    kind = cast(EventKind, "retract" if record.kind == "withdraw" else record.kind)
    return Event(record.number, record.time, kind, record.id, record.label, detail, undone, record.group, record.origin)


def _joined(run: list[Event]) -> Event:
    """The last event of a run, with the `count` and the `labels` of all in `detail`."""
    last = max(run, key=lambda event: event.number)
    if len(run) == 1:
        return last
    labels = Counter(event.label for event in run if isinstance(event.label, str))
    label = last.label if all(event.label == last.label for event in run) else None
    return replace(last, id=None, label=label, detail={"count": len(run), "labels": dict(labels)})


def _text(value: Mapping[str, Any] | None) -> str | None:
    return json.dumps(value) if value else None

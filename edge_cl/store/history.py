"""The audit trail. An event's number also orders the log, the checkpoints and the snapshots."""

import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple, get_args

from edge_cl import limits
from edge_cl.results import Event, EventKind
from edge_cl.state.changes import ChangeKind
from edge_cl.store.database import Database, listed
from edge_cl.types import Label

TRIM_EVERY = 500
LESSONS = ("lesson", "unknown")
RENAMES = ("rename", "merge_labels")
_CHANGES = (*get_args(ChangeKind), "merge")


class Trace(NamedTuple):
    """What is noted of a change beside the event's own fields. `sample` is the serial number of a kept one."""

    group: str | None = None
    origin: str | None = None
    digest: int | None = None
    sample: int | None = None


class Names:
    """Follows a label through the renames and joins that stand."""

    def __init__(self, renames: Iterable[Event]) -> None:
        self._renames = [event for event in renames if not event.undone]

    def now(self, label: Label | None, number: int) -> Label | None:
        """The present name of what was called `label` at that event."""
        for rename in self._renames:
            if rename.number > number and rename.label == label:
                label = rename.detail["new"]
        return label


class History:
    """Lookups are scans: an index would cost a page of wear on every lesson, to save a millisecond on some.

    `held` gives the ids of the lessons that the head can still name.
    """

    def __init__(self, database: Database, held: Callable[[], Collection[str]]) -> None:
        self._database, self._held = database, held

    def record(self, kind: EventKind, lesson_id: str | None = None, label: Label | None = None, **detail: Any) -> int:
        return self.record_at(time.time(), kind, lesson_id, label, detail, Trace())

    def record_at(
        self,
        when: float,
        kind: EventKind,
        lesson_id: str | None,
        label: Label | None,
        detail: dict[str, Any],
        trace: Trace,
    ) -> int:
        """Add an event and return its number."""
        texts = None if label is None else json.dumps(label), json.dumps(detail) if detail else None
        sql = "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?)"
        number = self._database.insert(sql, when, kind, lesson_id, *texts, *trace)
        if number % TRIM_EVERY == 0 and number > limits.HISTORY:
            self._trim(number - limits.HISTORY)
        return number

    def last_number(self) -> int:
        return self._database.value("SELECT max(number) FROM history") or 0

    def latest(self, count: int) -> list[Event]:
        """Oldest first."""
        return self._select("ORDER BY number DESC LIMIT ?", count)[::-1]

    def all(self) -> list[Event]:
        return self._select("ORDER BY number")

    def events(self, numbers: Iterable[int]) -> list[Event]:
        """Newest first."""
        return self._select(f"WHERE number IN {listed(numbers)} ORDER BY number DESC")

    def trace(self, number: int) -> Trace:
        sql = "SELECT group_name, origin, digest, sample FROM history WHERE number = ?"
        return Trace(*self._database.run(sql, number)[0])

    def lesson(self, lesson_id: str) -> Event | None:
        """The lesson with this id that stands, or else the last that was taken back."""
        clause = f"WHERE id = ? AND kind IN {LESSONS} ORDER BY undone, number DESC LIMIT 1"
        return next(iter(self._select(clause, lesson_id)), None)

    def last_lesson(self, pattern: str) -> Event | None:
        """The latest lesson that stands and whose id fits this pattern of SQL's GLOB."""
        clause = f"WHERE id GLOB ? AND kind IN {LESSONS} AND NOT undone ORDER BY number DESC LIMIT 1"
        return next(iter(self._select(clause, pattern)), None)

    def standing(self, after: int = 0) -> list[Event]:
        """The changes that have not been taken back, oldest first."""
        return self._select(f"WHERE number > ? AND kind IN {_CHANGES} AND NOT undone ORDER BY number", after)

    def of_group(self, group: str) -> list[Event]:
        """Newest first."""
        return self._select("WHERE group_name = ? ORDER BY number DESC", group)

    def extent(self, group: str) -> tuple[int, Any]:
        """How many changes of a group stand, and the number of the first."""
        sql = "SELECT count(*), min(number) FROM history WHERE group_name = ? AND NOT undone"
        return self._database.run(sql, group)[0]

    def has_changed(self, since: int) -> bool:
        return bool(self._select(f"WHERE number > ? AND kind IN {(*_CHANGES, 'undo', 'retract')} LIMIT 1", since))

    def count_lessons(self, after: int) -> int:
        sql = "SELECT count(*) FROM history WHERE number > ? AND kind = 'lesson' AND NOT undone"
        return self._database.value(sql, after)

    def time_after(self, number: int) -> float:
        """The last moment at which that event was the latest."""
        following = self._database.value("SELECT time FROM history WHERE number > ? ORDER BY number LIMIT 1", number)
        return time.time() if following is None else following - 1e-6

    def alarms(self, after: int) -> list[Event]:
        return self._select("WHERE number > ? AND kind = 'alarm' ORDER BY number", after)

    def renames(self) -> list[Event]:
        return self._select(f"WHERE kind IN {RENAMES} ORDER BY number")

    def names(self) -> Names:
        return Names(self.renames())

    def has_label(self, lesson: Event, label: Label | None) -> bool:
        """Whether that is the lesson's label, as it was given or as it has been renamed since."""
        return label == lesson.label or label == self.names().now(lesson.label, lesson.number)

    def undone_until(self, number: int) -> set[int]:
        return set(self._database.column("SELECT number FROM history WHERE undone AND number <= ?", number))

    def withdrawn_since(self, moment: int) -> list[int]:
        """The lessons that stood at that number and have been withdrawn since."""
        later = self._select("WHERE number > ? AND kind = 'withdraw' AND NOT undone", moment)
        return [event.detail["lesson"] for event in later if event.detail["lesson"] <= moment]

    def return_to(self, number: int, undone: Iterable[int]) -> None:
        """Mark the changes as they stood at that event, when these were undone."""
        was = f"(number > {number:d} OR number IN {listed(undone)})"
        self._database.run(f"UPDATE history SET undone = {was} WHERE kind IN {_CHANGES} AND undone != {was}")

    def mark_undone(self, numbers: Iterable[int], undone: bool = True) -> None:
        self._database.run(f"UPDATE history SET undone = ? WHERE number IN {listed(numbers)}", undone)

    def remove(self, numbers: Iterable[int]) -> None:
        self._database.run(f"DELETE FROM history WHERE number IN {listed(numbers)}")

    def amend(self, number: int, detail: dict[str, Any]) -> None:
        self._database.run("UPDATE history SET detail = ? WHERE number = ?", json.dumps(detail), number)

    def _trim(self, until: int) -> None:
        """Older events stay while something else is known by them. Each of those things has a bound of its own."""
        held = list(self._held())
        self._database.run(
            f"""DELETE FROM history WHERE number <= ? AND NOT (
                number IN (SELECT number FROM log)
                OR (NOT undone AND ifnull(sample, 0) IN (SELECT serial FROM samples))
                OR number IN (
                    SELECT max(number) FROM history WHERE sample IN (SELECT serial FROM samples) GROUP BY sample)
                OR number IN (SELECT number FROM history WHERE kind IN {RENAMES} ORDER BY number DESC LIMIT ?)
                OR number IN (
                    SELECT max(number) FROM history WHERE id IN ({", ".join("?" * len(held))}) GROUP BY id))""",
            *(until, limits.RENAMES, *held),
        )

    def _select(self, clause: str, *values: object) -> list[Event]:
        decode = self._database.decode
        columns = "number, time, kind, id, label, detail, undone, group_name, origin"
        return [
            Event(number, when, kind, id, label and decode(label), decode(detail or "{}"), bool(undone), *trace)
            for number, when, kind, id, label, detail, undone, *trace in self._database.run(
                f"SELECT {columns} FROM history {clause}", *values
            )
        ]


def by_group(events: Iterable[Event]) -> list[Event]:
    """Each run of one group as its last event, with the `count` and the `labels` of all in `detail`."""
    joined = []
    for _, found in groupby(events, lambda event: (event.group or event.number, event.kind, event.undone)):
        *_, last = run = list(found)
        if len(run) > 1:
            labels = Counter(event.label for event in run if isinstance(event.label, str))
            label = last.label if all(event.label == last.label for event in run) else None
            last = replace(last, id=None, label=label, detail={"count": len(run), "labels": dict(labels)})
        joined.append(last)
    return joined

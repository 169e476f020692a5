"""The audit trail. An event's number also orders the log, the checkpoints and the snapshots."""

import json
import time
from collections.abc import Iterable
from typing import Any, get_args

from edge_cl import limits
from edge_cl.results import Event, EventKind
from edge_cl.state.changes import ChangeKind
from edge_cl.store.database import Database
from edge_cl.types import Label

TRIM_EVERY = 100


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, kind: EventKind, lesson_id: str | None = None, label: Label | None = None, **detail: Any) -> None:
        self.record_at(time.time(), kind, lesson_id, label, detail)

    def record_at(
        self, when: float, kind: EventKind, lesson_id: str | None, label: Label | None, detail: dict[str, Any]
    ) -> int:
        """Add an event and return its number."""
        self._database.run(
            "INSERT INTO history (time, kind, id, label, detail) VALUES (?, ?, ?, ?, ?)",
            when,
            kind,
            lesson_id,
            None if label is None else json.dumps(label),
            json.dumps(detail) if detail else None,
        )
        number = self.last_number()
        if number % TRIM_EVERY == 0:
            self._database.run(
                "DELETE FROM history WHERE number <= ? AND number NOT IN (SELECT number FROM log)",
                number - limits.HISTORY,
            )
        return number

    def last_number(self) -> int:
        return self._database.value("SELECT max(number) FROM history") or 0

    def latest(self, count: int) -> list[Event]:
        """Oldest first."""
        return self._select("ORDER BY number DESC LIMIT ?", count)[::-1]

    def lesson(self, lesson_id: str) -> Event | None:
        """The lesson with this id that stands, or else the last that was taken back."""
        # A scan: an index would cost a page of wear on every lesson, to save a fraction of a millisecond on some.
        clause = "WHERE id = ? AND kind = 'lesson' ORDER BY undone, number DESC LIMIT 1"
        return next(iter(self._select(clause, lesson_id)), None)

    def last_lesson(self, prefix: str) -> Event | None:
        """The latest lesson that stands and whose id starts so."""
        clause = "WHERE instr(id, ?) = 1 AND kind = 'lesson' AND NOT undone ORDER BY number DESC LIMIT 1"
        return next(iter(self._select(clause, prefix)), None)

    def has_label(self, lesson: Event, label: Label) -> bool:
        """Whether that is the lesson's label, as it was given or as it has been renamed since."""
        now = lesson.label
        for rename in self._select("WHERE number > ? AND kind = 'rename' AND NOT undone", lesson.number):
            now = rename.detail["new"] if rename.label == now else now
        return label in (lesson.label, now)

    def undone_until(self, number: int) -> list[int]:
        rows = self._database.run("SELECT number FROM history WHERE undone AND number <= ?", number)
        return [found for (found,) in rows]

    def return_to(self, number: int, undone: list[int]) -> None:
        """Mark the changes as they stood at that event, when these were undone."""
        self._database.run(f"UPDATE history SET undone = number > ? WHERE kind IN {get_args(ChangeKind)}", number)
        self.mark_undone(undone)

    def mark_undone(self, numbers: Iterable[int], undone: bool = True) -> None:
        for number in numbers:
            self._database.run("UPDATE history SET undone = ? WHERE number = ?", undone, number)

    def events(self, numbers: Iterable[int]) -> list[Event]:
        return [event for number in numbers for event in self._select("WHERE number = ?", number)]

    def remove(self, number: int) -> None:
        self._database.run("DELETE FROM history WHERE number = ?", number)

    def amend(self, number: int, detail: dict[str, Any]) -> None:
        self._database.run("UPDATE history SET detail = ? WHERE number = ?", json.dumps(detail), number)

    def _select(self, clause: str, *values: object) -> list[Event]:
        decode = self._database.decode
        rows = self._database.run(
            f"SELECT number, time, kind, id, label, detail, undone FROM history {clause}", *values
        )
        return [
            Event(number, when, kind, lesson_id, decode(label or "null"), decode(detail or "{}"), bool(undone))
            for number, when, kind, lesson_id, label, detail, undone in rows
        ]

"""Writes what a watch sees into its file, as spans of time with no pictures."""

import json
import logging
import math
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edge_cl import limits, watchfile
from edge_cl.sources.state import Condition

_log = logging.getLogger(__name__)

# After a crash, the history ends at the last mark of life. Each writes a page to the card, so they come the less often
# the older the youngest span is. A crash then takes at most this share of any span, within these bounds.
_LOST_SHARE = 1 / 8
_LEAST_MARK_SECONDS, _MOST_MARK_SECONDS = 5, 300
_TRIM_SECONDS = 3600


class Entry(NamedTuple):
    """How one part of a scene stands. `label` is an id."""

    state: Condition
    label: str | None = None
    problem: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None


class History:
    """Writes the spans, and the few notes that a watch keeps between runs. A failing disk does not stop the watch."""

    def __init__(self, learner: Path) -> None:
        self._learner, self._path = learner, watchfile.path_of(learner)
        self._connection: sqlite3.Connection | None = None
        self._notes: dict[str, Any] = {}
        self._entries: dict[str, Entry] = {}
        self._starts: dict[str, float] = {}
        self._marked_at = self._next_mark = self._trimmed_at = 0.0
        self._is_failing = False
        with self._writing() as database:
            self._notes = {key: json.loads(value) for key, value in database.execute("SELECT * FROM notes")}
            for region, *_ in database.execute("SELECT region FROM spans WHERE stop IS NULL").fetchall():
                _begin(database, region, Entry("off"), self._notes.get("alive", 0), limits.STATES)

    def recall(self, key: str) -> Any:
        return self._notes.get(key)

    def note(self, key: str, value: object) -> None:
        if self._notes.get(key) != value:
            self._notes[key] = value
            with self._writing() as database:
                _note(database, key, value)

    def name(self, labels: Mapping[str, str], regions: Mapping[str, str], is_another_learner: bool) -> dict[str, str]:
        """Note the present name of each id, and return the name that each label had first.

        Another learner, such as a backup, may again have a label that the last one had forgotten.
        """
        with self._writing() as database:
            if is_another_learner:
                database.execute("DELETE FROM labels WHERE name IS NULL")
            watchfile.write_names(database, labels, regions)
            return dict(database.execute("SELECT id, first_name FROM labels WHERE first_name NOT NULL ORDER BY rowid"))
        return {}

    def record(self, entries: Mapping[str, Entry], number_seconds: float = 0) -> None:
        """Note how every part stands now, by its id. A number is written at most once in `number_seconds`."""
        now = time.time()
        changed = {
            region: entry for region, entry in entries.items() if self._is_new(region, entry, now, number_seconds)
        }
        has_other_parts = entries.keys() != self._entries.keys()
        if not (changed or has_other_parts) and self._marked_at <= now < self._next_mark:
            return
        room = max(limits.STATES_PER_REGION, limits.STATES // max(1, len(entries)))
        starts = {region: now if region in changed else self._starts[region] for region in entries}
        youngest = now - max(starts.values(), default=now)
        next_mark = now + min(max(_LEAST_MARK_SECONDS, _LOST_SHARE * youngest), _MOST_MARK_SECONDS)
        with self._writing() as database:
            for region, entry in changed.items():
                _begin(database, region, entry, now, room)
            if has_other_parts:
                gone = "stop IS NULL AND region NOT IN (SELECT value FROM json_each(?))"
                database.execute(
                    f"UPDATE spans SET stop = max(start, ?) WHERE {gone}", (now, json.dumps(list(entries)))
                )
            if abs(now - self._trimmed_at) > _TRIM_SECONDS:
                oldest_kept = "SELECT start FROM spans ORDER BY start DESC LIMIT 1 OFFSET ?"
                database.execute(f"DELETE FROM spans WHERE stop AND start <= ({oldest_kept})", (limits.STATES,))
                self._trimmed_at = now
            _note(database, "alive", now)
            _note(database, "due", next_mark)
            database.commit()
            self._entries = {region: changed.get(region) or self._entries[region] for region in entries}
            self._starts, self._marked_at, self._next_mark = starts, now, next_mark

    def clear(self) -> None:
        """Begin a new file, with only the notes."""
        self._disconnect()
        self._entries = {}
        watchfile.delete(self._learner)
        with self._writing() as database:
            for key, value in self._notes.items():
                _note(database, key, value)

    def close(self) -> None:
        if self._entries:
            self.record(dict.fromkeys(self._entries, Entry("off")))
        self._disconnect()

    def _is_new(self, region: str, entry: Entry, now: float, number_seconds: float) -> bool:
        old = self._entries.get(region)
        is_next_number = old is not None and old.state == entry.state == "number"
        return entry != old and not (is_next_number and 0 <= now - self._starts.get(region, -math.inf) < number_seconds)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        database = self._connection or self._connect()
        try:
            with database:
                yield database
            self._is_failing = self._connection is None
        except sqlite3.Error as error:
            self._complain(error)
        finally:
            if database is not self._connection:
                database.close()

    def _connect(self) -> sqlite3.Connection:
        """While the file cannot be opened, what is written goes nowhere."""
        try:
            if not self._path.exists():  # closing a handle on an open database would drop SQLite's locks
                self._path.touch(0o600)
            self._connection = watchfile.connect(self._path)
        except (sqlite3.Error, OSError) as error:
            self._complain(error)
        return self._connection or watchfile.connect(None)

    def _complain(self, error: Exception) -> None:
        if not self._is_failing:
            _log.warning("The history in %s cannot be written (%s). Check the disk, or delete it.", self._path, error)
        self._is_failing = True


def _note(database: sqlite3.Connection, key: str, value: object) -> None:
    database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))


def _begin(database: sqlite3.Connection, region: str, entry: Entry, now: float, room: int) -> None:
    """End the region's last span and begin one, keeping at most `room` of them."""
    latest = f"SELECT number, start, stop, {', '.join(Entry._fields)} FROM spans WHERE region = ? ORDER BY number DESC"
    number, start, stop, *last = database.execute(latest, (region,)).fetchone() or (0, now, now)
    now = max(start, now)  # a board with no clock of its own may start in the past
    if stop is None:
        if tuple(last) == entry:
            return
        database.execute("UPDATE spans SET stop = ? WHERE region = ? AND number = ?", (now, region, number))
    database.execute("INSERT INTO spans VALUES (?, ?, ?, NULL, ?, ?, ?, ?, ?, ?)", (region, number + 1, now, *entry))
    database.execute("DELETE FROM spans WHERE region = ? AND number <= ?", (region, number + 1 - room))

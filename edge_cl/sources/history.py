"""What a watch has seen, as spans of time with no pictures. It lies beside the learner, in a file of its own."""

import csv
import json
import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edge_cl import limits
from edge_cl.errors import StorageError

_log = logging.getLogger(__name__)

Condition = Literal["label", "unsure", "quiet", "unavailable", "off"]

# After a crash, the history ends at the last of these marks. Each writes a page to the card.
_ALIVE_SECONDS = 300
_FORGOTTEN = "(forgotten)"
_SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS spans (
        region TEXT NOT NULL, number INTEGER NOT NULL, start REAL NOT NULL, stop REAL,
        state TEXT NOT NULL, label TEXT, problem TEXT, PRIMARY KEY (region, number)
    ) WITHOUT ROWID;
"""


class Entry(NamedTuple):
    """How one part of a scene stands."""

    state: Condition
    label: str | None = None
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """From `start` to `end`, in seconds since 1970; one that still lasts has no end.

    `state` is "label", "unsure", "quiet" (there was nothing to judge), "unavailable" (`problem` says why), or "off"
    (the watch was not running).
    """

    region: str | None
    start: float
    end: float | None
    state: Condition
    label: str | None
    problem: str | None


@dataclass(frozen=True, slots=True)
class Spans:
    """Oldest first. With `more`, older ones were left out."""

    spans: list[Span]
    more: bool


def history_path(folder: Path, name: str) -> Path:
    return folder / f".{name}.watch"


class History:
    """Writes the spans, and the few notes that a watch keeps between runs. A failing disk does not stop the watch."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._notes: dict[str, Any] = {}
        self._entries: dict[str | None, Entry] = {}
        self._alive_at = 0.0
        self._is_failing = False
        with self._writing() as database:
            self._notes = {key: json.loads(value) for key, value in database.execute("SELECT * FROM notes")}
            for region, *_ in database.execute("SELECT region FROM spans WHERE stop IS NULL").fetchall():
                _begin(database, region, Entry("off"), self._notes.get("alive", 0))

    def recall(self, key: str) -> Any:
        return self._notes.get(key)

    def note(self, key: str, value: object) -> None:
        if self._notes.get(key) != value:
            self._notes[key] = value
            with self._writing() as database:
                _note(database, key, value)

    def record(self, entries: Mapping[str | None, Entry]) -> None:
        """Note how every part stands now. Only what has changed is written."""
        now = time.time()
        if entries == self._entries and abs(now - self._alive_at) < _ALIVE_SECONDS:
            return
        with self._writing() as database:
            for region, entry in entries.items():
                if entry != self._entries.get(region):
                    _begin(database, region or "", entry, now)
            if entries.keys() != self._entries.keys():
                gone = "stop IS NULL AND region NOT IN (SELECT value FROM json_each(?))"
                names = json.dumps([region or "" for region in entries])
                database.execute(f"UPDATE spans SET stop = max(start, ?) WHERE {gone}", (now, names))
            if now - self._notes.get("trimmed", 0) > 3600:
                oldest_kept = "SELECT start FROM spans ORDER BY start DESC LIMIT 1 OFFSET ?"
                database.execute(f"DELETE FROM spans WHERE stop AND start <= ({oldest_kept})", (limits.STATES,))
                self._notes["trimmed"] = now
            _note(database, "alive", now)
            database.commit()
            self._entries, self._alive_at = dict(entries), now

    def labels(self) -> set[str]:
        """Those that it mentions."""
        with self._writing() as database:
            found = database.execute("SELECT DISTINCT label FROM spans WHERE label != ?", (_FORGOTTEN,))
            return {label for (label,) in found}
        return set()

    def forget(self, labels: Iterable[str]) -> None:
        with self._writing() as database:
            database.executemany("UPDATE spans SET label = ? WHERE label = ?", [(_FORGOTTEN, one) for one in labels])
            database.commit()
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def clear(self) -> None:
        """Begin a new file, with only the notes."""
        self._disconnect()
        self._entries = {}
        for suffix in ("", "-wal", "-shm"):
            self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)
        with self._writing() as database:
            for key, value in self._notes.items():
                _note(database, key, value)

    def close(self) -> None:
        if self._entries:
            self.record(dict.fromkeys(self._entries, Entry("off")))
        self._disconnect()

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

    def _connect(self) -> sqlite3.Connection:
        """While the file cannot be opened, what is written goes nowhere."""
        try:
            if not self._path.exists():  # closing a handle on an open database would drop SQLite's locks
                self._path.touch(0o600)
            self._connection = sqlite3.connect(self._path, check_same_thread=False)
            return self._connection.executescript(_SCHEMA).connection
        except (sqlite3.Error, OSError) as error:
            self._disconnect()
            self._complain(error)
            return sqlite3.connect(":memory:").executescript(_SCHEMA).connection

    def _complain(self, error: Exception) -> None:
        if not self._is_failing:
            _log.warning("The history in %s cannot be written (%s). Check the disk, or delete it.", self._path, error)
        self._is_failing = True


def _note(database: sqlite3.Connection, key: str, value: object) -> None:
    database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))


def _begin(database: sqlite3.Connection, region: str, entry: Entry, now: float) -> None:
    latest = "SELECT number, start, stop, state, label, problem FROM spans WHERE region = ? ORDER BY number DESC"
    number, start, stop, *last = database.execute(latest, (region,)).fetchone() or (0, now, now)
    if stop is None:
        if tuple(last) == entry:
            return
        # A board with no clock of its own may start in the past.
        database.execute("UPDATE spans SET stop = ? WHERE region = ? AND number = ?", (max(start, now), region, number))
    database.execute("INSERT INTO spans VALUES (?, ?, ?, NULL, ?, ?, ?)", (region, number + 1, max(start, now), *entry))
    database.execute(
        "DELETE FROM spans WHERE region = ? AND number <= ?", (region, number + 1 - limits.STATES_PER_REGION)
    )


def read_spans(
    path: Path, since: float | None = None, until: float | None = None, region: str | None = None, limit: int = -1
) -> Spans:
    """The newest spans that overlap that time. Any process may read them while the watch runs."""
    if not path.exists():
        return Spans([], False)
    query = """
        SELECT nullif(region, ''), start, stop, state, label, problem FROM spans
        WHERE (:since IS NULL OR stop IS NULL OR stop > :since) AND (:until IS NULL OR start < :until)
            AND (:region IS NULL OR region = :region)
        ORDER BY start DESC, region DESC, number DESC LIMIT :limit
    """
    arguments = {"since": since, "until": until, "region": region, "limit": limit + (limit >= 0)}
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as database:
            rows = database.execute(query, arguments).fetchall()
            alive = float(database.execute("SELECT total(value) FROM notes WHERE key = 'alive'").fetchone()[0])
    except sqlite3.Error as error:
        raise StorageError(f"The history in {path} cannot be read ({error}). Delete that file.") from None
    # A watch that was killed has left its last spans open.
    ended = alive if time.time() - alive > 2 * _ALIVE_SECONDS else None
    spans = [
        Span(name, start, ended if stop is None and entry[0] != "off" else stop, *entry)
        for name, start, stop, *entry in reversed(rows if limit < 0 else rows[:limit])
    ]
    return Spans(spans, len(spans) < len(rows))


def as_csv(spans: Iterable[Span]) -> str:
    """Times are local, with their offset. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def moment(seconds: float | None) -> str:
        return "" if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")

    def text(value: str | None) -> str | None:
        return f"'{value}" if value and value[0] in "=+-@\t\r" else value

    writer = csv.writer(file := StringIO(), lineterminator="\n")
    writer.writerow(["start", "end", "seconds", "region", "state", "label", "problem"])
    for span in spans:
        seconds = "" if span.end is None else round(span.end - span.start, 1)
        times = moment(span.start), moment(span.end), seconds
        writer.writerow([*times, text(span.region), span.state, text(span.label), span.problem])
    return file.getvalue()

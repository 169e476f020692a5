"""Named states to roll back to."""

import json
import time
import zlib
from itertools import count

from edge_cl import limits
from edge_cl.errors import NotFoundError, StateError, StorageError, quote
from edge_cl.results import Cause, Snapshot
from edge_cl.state import State, pack
from edge_cl.store.database import Database
from edge_cl.store.history import History
from edge_cl.store.log import Log


class Snapshots:
    def __init__(self, database: Database, history: History, log: Log) -> None:
        self._database, self._history, self._log = database, history, log

    def all(self) -> dict[str, Snapshot]:
        """Oldest first."""
        rows = self._database.run("SELECT name, time, lessons, cause FROM snapshots ORDER BY rowid")
        return {row[0]: Snapshot(*row) for row in rows}

    def add(self, name: str | None, cause: Cause | None, state: State, number: int, spare: str = "") -> Snapshot:
        """Keep the state as of event `number`. The oldest automatic ones of its cause make room, except `spare`."""
        existing = self.all()
        alike = [snapshot.name for snapshot in existing.values() if snapshot.cause == cause]
        if name in existing:
            raise StateError(
                f"There is already a snapshot {quote(name)}. Choose another name, or delete that one first."
            )
        if cause is None and len(alike) >= limits.NAMED_SNAPSHOTS:
            raise StateError(f"A learner keeps at most {limits.NAMED_SNAPSHOTS} snapshots of yours. Delete one first.")
        if cause is not None and len(alike) >= limits.AUTOMATIC_SNAPSHOTS_PER_CAUSE:
            self.remove(next(old for old in alike if old != spare))
        if name is None:
            stem = f"before-{cause}" if cause else "snapshot"
            name = next(free for n in count(number) if (free := f"{stem}-{n}") not in existing)
        snapshot, packed = Snapshot(name, time.time(), state.lessons, cause), pack(state)
        undone = json.dumps(sorted({*self._history.undone_until(number)} - {*self._log.replaced_since(number)}))
        self._database.run(
            "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(name, snapshot.time, snapshot.lessons, cause, number, undone, zlib.crc32(packed), packed),
        )
        return snapshot

    def moment(self, name: str) -> tuple[int, list[int]]:
        """A snapshot's event number, and the earlier changes that had been taken back by then."""
        [(number, undone)] = self._database.run("SELECT number, undone FROM snapshots WHERE name = ?", name)
        return number, self._database.decode(undone)

    def read(self, name: str) -> bytes:
        """A snapshot's packed state."""
        self._require(name)
        [(checksum, packed)] = self._database.run("SELECT checksum, state FROM snapshots WHERE name = ?", name)
        if not isinstance(packed, bytes) or zlib.crc32(packed) != checksum:
            raise StorageError(f"The snapshot {quote(name)} is damaged. Roll back to another, and delete this one.")
        return packed

    def rewrite(self, name: str, state: State) -> None:
        packed = pack(state)
        sql = "UPDATE snapshots SET lessons = ?, checksum = ?, state = ? WHERE name = ?"
        self._database.run(sql, state.lessons, zlib.crc32(packed), packed, name)

    def remove(self, name: str) -> None:
        self._require(name)
        self._database.run("DELETE FROM snapshots WHERE name = ?", name)

    def _require(self, name: str) -> None:
        if name not in (existing := self.all()):
            hint = f"The latest are {', '.join(map(quote, list(existing)[-5:]))}." if existing else "Take one first."
            raise NotFoundError(f"There is no snapshot {quote(name)}. {hint}")

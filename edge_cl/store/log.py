"""The changes since the oldest checkpoint. They serve only to rebuild a state; nothing is rehearsed from them."""

import json
import logging
import math
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from edge_cl.state import Change
from edge_cl.store.database import Database

logger = logging.getLogger("edge_cl")

_FIELDS = ("label", "max_decay", "sequential", "id", "new", "imported", "opens")


class Log:
    """A change that a correction has replaced stays, out of force, so that the correction can be undone."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, number: int, change: Change) -> None:
        rows = [row for row in change.embeddings if not isinstance(row, np.ndarray)]
        vectors = b"".join(
            x.astype("<f4", copy=False).tobytes() for x in change.embeddings if isinstance(x, np.ndarray)
        )
        record = json.dumps([len(change.embeddings), rows, *(getattr(change, name) for name in _FIELDS)]).encode()
        checksum = _checksum(change.kind, record, vectors)
        self._database.run(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, NULL)", number, change.kind, checksum, record, vectors
        )

    def between(self, after: int, until: float, as_of: float = math.inf) -> Iterator[tuple[int, Change]]:
        """The changes with `after < number <= until` that were in force at the number `as_of`, in order."""
        sql = "SELECT * FROM log WHERE number > ? AND number <= ? AND ifnull(replaced_by > ?, 1) ORDER BY number"
        for number, kind, checksum, record, vectors, _ in self._database.run(sql, after, until, as_of):
            if _checksum(kind, record, vectors) != checksum:
                logger.warning("%s: change %d is damaged, and is left out.", self._database.name, number)
                continue
            count, rows, *fields = json.loads(record)
            embeddings = np.frombuffer(vectors, "<f4").astype(np.float32).reshape(count, -1) if vectors else rows
            yield number, Change(kind, embeddings=tuple(embeddings), **dict(zip(_FIELDS, fields, strict=True)))

    def latest(self, count: int, after: int = 0, kind: str = "%") -> list[int]:
        """The numbers of the last `count` changes, newest first."""
        sql = "SELECT number FROM log WHERE number > ? AND kind LIKE ? ORDER BY number DESC LIMIT ?"
        return [number for (number,) in self._database.run(sql, after, kind, count)]

    def count(self, after: int, until: float) -> int:
        return self._database.value("SELECT count(*) FROM log WHERE number > ? AND number <= ?", after, until)

    def replace(self, numbers: Iterable[int], by: int) -> None:
        for number in numbers:
            self._database.run("UPDATE log SET replaced_by = ? WHERE number = ?", by, number)

    def replaced_since(self, moment: int) -> list[int]:
        """The changes that were in force at that number and have been replaced since, oldest first."""
        sql = "SELECT number FROM log WHERE number <= ? AND replaced_by > ? ORDER BY number"
        return [number for (number,) in self._database.run(sql, moment, moment)]

    def remove(self, numbers: list[int]) -> list[int]:
        """Return the changes that these had replaced, which are in force again."""
        listed = ", ".join(map(str, numbers))
        self._database.run(f"DELETE FROM log WHERE number IN ({listed})")
        revived = self._database.run(f"SELECT number FROM log WHERE replaced_by IN ({listed})")
        self._database.run(f"UPDATE log SET replaced_by = NULL WHERE replaced_by IN ({listed})")
        return [number for (number,) in revived]

    def remove_until(self, number: float) -> None:
        self._database.run("DELETE FROM log WHERE number <= ?", number)


def _checksum(kind: str, record: bytes, vectors: bytes) -> int:
    return zlib.crc32(vectors, zlib.crc32(record, zlib.crc32(kind.encode())))

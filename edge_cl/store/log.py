"""The changes since the oldest checkpoint. They serve only to rebuild a state; nothing is rehearsed from them."""

import json
import logging
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from edge_cl.state import Change
from edge_cl.store.database import Database

logger = logging.getLogger("edge_cl")


class Log:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, number: int, change: Change) -> None:
        rows = [row for row in change.embeddings if not isinstance(row, np.ndarray)]
        vectors = b"".join(
            x.astype("<f4", copy=False).tobytes() for x in change.embeddings if isinstance(x, np.ndarray)
        )
        fields = change.label, change.max_decay, change.sequential, change.id, change.new, len(change.embeddings), rows
        record = json.dumps(fields).encode()
        checksum = _checksum(change.kind, record, vectors)
        self._database.run("INSERT INTO log VALUES (?, ?, ?, ?, ?)", number, change.kind, checksum, record, vectors)

    def between(self, after: int, until: float) -> Iterator[tuple[int, Change]]:
        """The changes with `after < number <= until`, in order."""
        found = self._database.run("SELECT * FROM log WHERE number > ? AND number <= ? ORDER BY number", after, until)
        for number, kind, checksum, record, vectors in found:
            if _checksum(kind, record, vectors) != checksum:
                logger.warning("%s: change %d is damaged, and is left out.", self._database.name, number)
                continue
            label, max_decay, sequential, lesson_id, new, count, rows = json.loads(record)
            embeddings = np.frombuffer(vectors, "<f4").astype(np.float32).reshape(count, -1) if vectors else rows
            yield number, Change(kind, label, max_decay, sequential, tuple(embeddings), lesson_id, new)

    def latest(self, count: int, after: int = 0, kind: str = "%") -> list[int]:
        """The numbers of the last `count` changes, newest first."""
        sql = "SELECT number FROM log WHERE number > ? AND kind LIKE ? ORDER BY number DESC LIMIT ?"
        return [number for (number,) in self._database.run(sql, after, kind, count)]

    def count(self, after: int, until: float) -> int:
        return self._database.value("SELECT count(*) FROM log WHERE number > ? AND number <= ?", after, until)

    def remove(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._database.run("DELETE FROM log WHERE number = ?", number)

    def remove_until(self, number: float) -> None:
        self._database.run("DELETE FROM log WHERE number <= ?", number)


def _checksum(kind: str, record: bytes, vectors: bytes) -> int:
    return zlib.crc32(vectors, zlib.crc32(record, zlib.crc32(kind.encode())))

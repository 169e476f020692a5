"""What it takes to apply recent changes again: their embeddings and settings. Nothing is rehearsed from it."""

import json
import logging
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from edge_cl.state import Change
from edge_cl.state.changes import ChangeKind
from edge_cl.state.embeddings import pack_embedding, unpack_embedding
from edge_cl.store.database import Database, listed
from edge_cl.types import Embedding

logger = logging.getLogger("edge_cl")

_PLAIN_FIELDS = [
    (place, name, Change._field_defaults.get(name, ...))
    for place, name in enumerate(Change._fields)
    if name not in ("kind", "embeddings", "frame")
]
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Log:
    """One entry for each event that is a change, under that event's number."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, number: int, change: Change) -> None:
        packed = [pack_embedding(embedding) for embedding in change.embeddings]
        fields: dict[str, Any] = {
            name: change[place] for place, name, default in _PLAIN_FIELDS if change[place] is not default
        }
        fields["embeddings"] = [[description, len(numbers)] for description, numbers in packed]
        parts = [numbers for _, numbers in packed]
        if change.frame is not None:
            fields["frame"] = change.frame.shape
            parts.append(change.frame.tobytes())
        record, numbers = _encode(fields).encode(), b"".join(parts)
        sql = "INSERT INTO log VALUES (?, ?, ?, ?, ?)"
        self._database.run(sql, number, change.kind, checksum(change.kind, record, numbers), record, numbers)

    def read(self, numbers: Iterable[int]) -> Iterator[tuple[int, Change]]:
        """Those of these changes that are still here and whole, one at a time."""
        for number in numbers:
            for kind, stored, record, values in self._database.run(
                "SELECT kind, checksum, record, numbers FROM log WHERE number = ?", number
            ):
                if checksum(kind, record, values) == stored:
                    yield number, _decode(kind, record, values)
                else:
                    logger.warning("%s: change %d is damaged, and is left out.", self._database.name, number)

    def numbers(self, after: int = 0, kind: str | None = None) -> list[int]:
        """Oldest first."""
        sql = "SELECT number FROM log WHERE number > ? AND kind = ifnull(?, kind) ORDER BY number"
        return self._database.column(sql, after, kind)

    def size(self, numbers: Iterable[int]) -> int:
        sql = f"SELECT total(length(record) + length(numbers)) FROM log WHERE number IN {listed(numbers)}"
        return int(self._database.value(sql))

    def remove(self, numbers: Iterable[int], overwrite: bool = False) -> None:
        self._database.delete(f"DELETE FROM log WHERE number IN {listed(numbers)}", overwrite=overwrite)


def checksum(kind: str, record: bytes, numbers: bytes) -> int:
    return zlib.crc32(numbers, zlib.crc32(record, zlib.crc32(kind.encode())))


def _decode(kind: ChangeKind, record: bytes, numbers: bytes) -> Change:
    fields, start = json.loads(record), 0
    embeddings: list[Embedding] = []
    for description, size in fields.pop("embeddings"):
        embeddings.append(unpack_embedding(description, numbers[start : start + size]))
        start += size
    if "frame" in fields:
        fields["frame"] = np.ndarray(fields["frame"], np.int8, numbers, start).copy()
    return Change(kind, embeddings=tuple(embeddings), **fields)

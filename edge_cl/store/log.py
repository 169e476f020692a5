"""The changes since the oldest checkpoint. They serve only to rebuild a state; nothing is rehearsed from them."""

import json
import logging
import math
from collections.abc import Iterable, Iterator

from edge_cl.state import Change
from edge_cl.state.changes import ChangeKind
from edge_cl.state.embeddings import pack_embedding, unpack_embedding
from edge_cl.store.database import Database, listed
from edge_cl.store.schema import checksum

logger = logging.getLogger("edge_cl")

# Other rows stay only while a snapshot needs them. One that was taken back is "replaced by 0".
_LIVE = "number > (SELECT min(number) FROM checkpoints) AND replaced_by IS NOT 0"


class Log:
    """A change that a correction has replaced stays, out of force, so that the correction can be undone."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, number: int, change: Change) -> None:
        """The record lists the change's fields in order, so new ones must go at its end."""
        packed = [pack_embedding(embedding) for embedding in change.embeddings]
        kind, label, max_decay, sequential, _, *rest = change
        fields = [label, max_decay, sequential, [description for description, _ in packed], *rest]
        record, numbers = json.dumps(fields).encode(), b"".join([numbers for _, numbers in packed])
        sql = "INSERT INTO log VALUES (?, ?, NULL, ?, ?, ?)"
        self._database.run(sql, number, kind, checksum(kind, record, numbers), record, numbers)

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

    def between(self, after: int, until: float = math.inf, as_of: float = math.inf) -> list[int]:
        """The changes with `after < number <= until` that were in force at the number `as_of`, in order."""
        clause = "number > ? AND number <= ? AND ifnull(replaced_by > ?, 1) ORDER BY number"
        return self._numbers(clause, after, until, as_of)

    def latest(self, count: int, after: int = 0, kind: str = "%") -> list[int]:
        """The last `count` changes, newest first."""
        return self._numbers("number > ? AND kind LIKE ? ORDER BY number DESC LIMIT ?", after, kind, count)

    def count(self, after: int, until: float = math.inf) -> int:
        sql = f"SELECT count(*) FROM log WHERE number > ? AND number <= ? AND {_LIVE}"
        return self._database.value(sql, after, until)

    def replace(self, numbers: Iterable[int], by: int) -> None:
        self._database.run(f"UPDATE log SET replaced_by = ? WHERE number IN {listed(numbers)}", by)

    def successor(self, number: int) -> int | None:
        return self._database.value("SELECT replaced_by FROM log WHERE number = ?", number)

    def replaced_since(self, moment: int) -> list[int]:
        """The changes that were in force at that number and have been replaced since, oldest first."""
        return self._numbers("number <= ? AND replaced_by > ? ORDER BY number", moment, moment)

    def remove(self, numbers: list[int]) -> list[int]:
        """Return the changes that these had replaced, which are in force again."""
        self.replace(numbers, by=0)
        revived = self._numbers(f"replaced_by IN {listed(numbers)}")
        self._database.run(f"UPDATE log SET replaced_by = NULL WHERE number IN {listed(revived)}")
        return revived

    def size(self, numbers: Iterable[int]) -> int:
        sql = f"SELECT total(length(record) + length(numbers)) FROM log WHERE number IN {listed(numbers)}"
        return int(self._database.value(sql))

    def sweep(self, needed: Iterable[int]) -> None:
        """Delete what has left the log, unless it is `needed`."""
        self._database.run(f"DELETE FROM log WHERE NOT ifnull({_LIVE}, 0) AND number NOT IN {listed(needed)}")

    def _numbers(self, clause: str, *values: object) -> list[int]:
        return self._database.column(f"SELECT number FROM log WHERE {_LIVE} AND {clause}", *values)


def _decode(kind: ChangeKind, record: bytes, numbers: bytes) -> Change:
    label, max_decay, sequential, descriptions, *rest = json.loads(record)
    size = len(numbers) // max(len(descriptions), 1)
    embeddings = tuple(
        unpack_embedding(description, numbers[place * size : (place + 1) * size])
        for place, description in enumerate(descriptions)
    )
    return Change(kind, label, max_decay, sequential, embeddings, *rest)

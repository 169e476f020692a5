"""Saved states from which the log is applied again."""

import logging
import zlib

from edge_cl.store.database import Database
from edge_cl.store.log import Log

logger = logging.getLogger("edge_cl")


class Checkpoints:
    """Each holds the state after all changes up to its number. There are always two, in case one is damaged."""

    def __init__(self, database: Database, log: Log) -> None:
        self._database, self._log = database, log
        self._damaged: set[int] = set()

    def newest(self, until: float) -> tuple[int, bytes]:
        """The number and state of the newest sound checkpoint that is no later than `until`."""
        for serial, number in reversed(self._marks()):
            if number > until:
                continue
            [(checksum, packed)] = self._database.run(
                "SELECT checksum, state FROM checkpoints WHERE serial = ?", serial
            )
            # SQLite's own integrity check does not look inside a blob.
            if isinstance(packed, bytes) and zlib.crc32(packed) == checksum:
                return number, packed
            logger.warning("%s: a checkpoint is damaged; using the one before it.", self._database.name)
            self._damaged.add(serial)
        raise self._database.damaged("no checkpoint from that time is whole")

    def newest_number(self) -> int:
        return self._marks()[-1][1]

    def are_too_few(self) -> bool:
        return len(self._marks()) < 2

    def add(self, number: int, packed: bytes) -> None:
        for _ in range(max(2 - len(self._marks()), 1)):
            sql = "INSERT INTO checkpoints (number, checksum, state) VALUES (?, ?, ?)"
            self._database.run(sql, number, zlib.crc32(packed), packed)

    def remove_from(self, number: int) -> None:
        self._database.run("DELETE FROM checkpoints WHERE number >= ?", number)

    def thin(self, horizon: int, spacing: int) -> None:
        """Before adding one: keep the newest, and enough to rebuild any state from `horizon` on. Trim the log."""
        marks = self._marks()
        start = max((place for place, (_, number) in enumerate(marks) if number <= horizon), default=0)
        kept = marks[start : start + 1]
        for mark in marks[start + 1 :]:
            if mark == marks[-1] or self._log.count(kept[-1][1], mark[1]) >= spacing:
                kept.append(mark)
        serials = [serial for serial, _ in kept]
        self._database.run(f"DELETE FROM checkpoints WHERE serial NOT IN ({', '.join('?' * len(kept))})", *serials)
        if kept:
            self._log.remove_until(kept[0][1])

    def _marks(self) -> list[tuple[int, int]]:
        marks = self._database.run("SELECT serial, number FROM checkpoints ORDER BY serial")
        return [mark for mark in marks if mark[0] not in self._damaged]

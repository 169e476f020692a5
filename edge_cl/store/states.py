"""Saved states: a cache from which the state of a version is built, by applying the rest of its changes."""

import logging
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from edge_cl.errors import EdgeCLError
from edge_cl.settings import Settings
from edge_cl.state import State, pack, reading, unpack
from edge_cl.store.database import Database, listed
from edge_cl.store.log import Log
from edge_cl.store.versions import Version, mark

logger = logging.getLogger("edge_cl")

IN_MEMORY = 0
"""The serial number of the one state that is cached in memory."""


class _ChecksumError(Exception):
    """SQLite's own integrity check does not look inside a blob."""


class Route(NamedTuple):
    """A way to a version's state: a saved state, and the logged changes to apply to it."""

    state: int
    changes: tuple[int, ...]


class Saved(NamedTuple):
    """`last` is the newest change that went into it."""

    serial: int
    last: int
    digest: int


class Router:
    """Finds routes among the saved states and logged changes that there were when it was made."""

    def __init__(self, saved: Iterable[Saved], logged: list[int]) -> None:
        self.saved, self.logged = list(saved), logged
        self._by_digest: dict[int, list[Saved]] = defaultdict(list)
        for state in self.saved:
            self._by_digest[state.digest].append(state)

    def routes(self, version: Version) -> Iterator[Route]:
        """Shortest first: take the version's changes off its digest, newest first, until that is a saved state's."""
        digest = version.digest
        later: list[int] = []
        yield from (Route(state.serial, ()) for state in self._by_digest.get(digest, ()))
        for number in reversed(self.logged[: bisect_right(self.logged, version.last)]):
            if number not in version.excluded:
                digest ^= mark(number)
                later.append(number)
                for state in self._by_digest.get(digest, ()):
                    if state.last < number:  # Else the changes would be applied out of order.
                        yield Route(state.serial, tuple(reversed(later)))

    def shortest(self, version: Version) -> Route | None:
        return next(self.routes(version), None)


class States:
    """Those in the file, and one recent state in memory that makes undoing the last few changes quick."""

    def __init__(self, database: Database, log: Log) -> None:
        self._database, self._log = database, log
        self._damaged: set[int] = set()
        self.largest_in_memory = 0
        self._cached: Saved | None = None
        self._packed: bytes | memoryview = b""

    @property
    def memory(self) -> int:
        return len(self._packed)

    @property
    def has_damage(self) -> bool:
        """Whether a state that is still in the file was found damaged."""
        if not self._damaged:
            return False
        return bool(self._database.run(f"SELECT 1 FROM states WHERE serial IN {listed(self._damaged)}"))

    def router(self, with_memory: bool = False) -> Router:
        """It leaves out the states that were found damaged."""
        rows = self._database.run("SELECT serial, last, digest FROM states ORDER BY serial DESC")
        saved = [Saved(*row) for row in rows if row[0] not in self._damaged]
        return Router([self._cached, *saved] if with_memory and self._cached else saved, self._log.numbers())

    def save(self, state: State, last: int, digest: int) -> int:
        packed = pack(state)
        sql = "INSERT INTO states (last, digest, checksum, state) VALUES (?, ?, ?, zeroblob(?))"
        with self._database.caching(len(packed)):  # Or the zeros would reach the disk before the state does.
            serial = self._database.insert(sql, last, digest, zlib.crc32(packed), len(packed))
            with self._database.blob("states", "state", serial, readonly=False) as blob:
                blob.write(packed)
        return serial

    def cache(self, state: State, last: int, digest: int) -> None:
        self.drop_cache()
        if reading.size(state) <= self.largest_in_memory:
            self._cached, self._packed = Saved(IN_MEMORY, last, digest), pack(state)

    def drop_cache(self) -> None:
        self._cached, self._packed = None, b""

    def load(self, serial: int, settings: Settings) -> State | None:
        """None if it is damaged."""
        if serial == IN_MEMORY:
            return unpack(self._packed, settings)
        try:
            return unpack(self._read(serial), settings)
        except _ChecksumError:
            logger.warning("%s: a checkpoint is damaged; using another, with the log.", self._database.name)
            self._damaged.add(serial)
            return None

    def replay(self, state: State, changes: Iterable[int]) -> State:
        """A change may have lost what it was about, as a rename has whose label is now never taught. It lapses."""
        for call, run in groupby((change for _, change in self._log.read(changes)), lambda change: change.call):
            if call:
                state.withdraw(list(run))
                continue
            for change in run:
                with suppress(EdgeCLError):
                    state.apply(change)
        return state

    def build(self, version: Version, settings: Settings) -> State | None:
        """None if no route is left, or whole."""
        for route in self.router().routes(version):
            if state := self.load(route.state, settings):
                return self.replay(state, route.changes)
        return None

    def size(self, routes: Iterable[Route]) -> int:
        """The bytes that these take together."""
        serials, changes = set[int](), set[int]()
        for route in routes:
            serials.add(route.state)
            changes.update(route.changes)
        sql = f"SELECT total(length(state)) FROM states WHERE serial IN {listed(serials)}"
        return int(self._database.value(sql)) + self._log.size(changes)

    def note_taken_back(self, number: int) -> None:
        """The states that may hold this lesson are to be overwritten when they go. For all, that would double wear."""
        noted = set(self._database.get("stale_states") or ())
        holding = self._database.column("SELECT serial FROM states WHERE last >= ?", number)
        if not noted.issuperset(holding):
            self._database.set("stale_states", sorted(noted.union(holding)))

    def keep_only(self, serials: set[int]) -> None:
        stale = set(self._database.get("stale_states") or ())
        if going := stale - serials:
            self._database.delete(f"DELETE FROM states WHERE serial IN {listed(going)}", overwrite=True)
            self._database.set("stale_states", sorted(stale - going))
        self._database.run(f"DELETE FROM states WHERE serial NOT IN {listed(serials)}")

    def _read(self, serial: int) -> bytes:
        with self._database.blob("states", "state", serial) as blob:
            packed = blob.read()
        if zlib.crc32(packed) != self._database.value("SELECT checksum FROM states WHERE serial = ?", serial):
            raise _ChecksumError
        return packed

"""One SQLite connection: opening, transactions, and its errors in plain words."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edge_cl.errors import EdgeCLError, LockedError, StateError, StorageError
from edge_cl.settings import Settings
from edge_cl.store.files import Ownership
from edge_cl.store.schema import APPLICATION_ID, FORMAT, SCHEMA

Write = Callable[[], None]

CACHE_BYTES = 2**20
PRAGMAS = (
    # For new files. A lesson rewrites four pages for a few bytes each, so smaller ones save a sixth of its wear.
    "page_size = 2048",
    f"cache_size = -{CACHE_BYTES // 1024}",
    "journal_mode = WAL",
    "synchronous = FULL",
    "journal_size_limit = 4194304",
    # Zeroing every freed page would double the wear; `delete` and `scrub` do it when it matters.
    "secure_delete = FAST",
)


class DamagedError(StorageError):
    """The file holds what edge-cl did not write."""


class Database:
    """A learner's file, or memory if there is no path. The caller keeps to one thread at a time."""

    def __init__(self, path: Path | None, name: str | None = None) -> None:
        self.path = path
        self.name = name or (path.name if path else "The learner")
        self._ownership = Ownership(path) if path else None
        self._connection: sqlite3.Connection | None = None
        self._meta: dict[str, Any] = {}
        self._begin_due = False
        self._deferred: list[Write] = []
        self._settled = 0  # So many of those belong to transactions that have ended.
        self._erased = False
        self.format = FORMAT
        """As the file was found. An older one must be migrated before anything else is done with it."""
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    @property
    def closed(self) -> bool:
        return self._connection is None

    def run(self, sql: str, *values: object) -> list[Any]:
        """Run one statement and return its rows."""
        try:
            return self._ready().execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def insert(self, sql: str, *values: object) -> int:
        """Add a row and return its number."""
        try:
            return self._ready().execute(sql, values).lastrowid or 0
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(sql, *values)]

    def delete(self, sql: str, *values: object, overwrite: bool) -> None:
        """Within a transaction. With `overwrite`, leave nothing of it in the file or, after the commit, beside it."""
        if not overwrite:
            self.run(sql, *values)
            return
        self.run("PRAGMA secure_delete = ON")
        try:
            self.run(sql, *values)
            self._erased |= bool(self.value("SELECT changes()"))
        finally:
            self.run("PRAGMA secure_delete = FAST")

    @contextmanager
    def blob(self, table: str, column: str, row: int, readonly: bool = True) -> Iterator[sqlite3.Blob]:
        """A large value as a file. Passing it through a statement would copy it twice more."""
        try:
            with self._ready().blobopen(table, column, row, readonly=readonly) as blob:
                yield blob
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @contextmanager
    def caching(self, size: int) -> Iterator[None]:
        """Let so many more bytes of changed pages wait in memory."""
        self.run(f"PRAGMA cache_size = -{(CACHE_BYTES + size + size // 4) // 1024}")  # Each page has a header too.
        try:
            yield
        finally:
            self.run(f"PRAGMA cache_size = -{CACHE_BYTES // 1024}")

    def defer(self, write: Write) -> None:
        """Within a transaction: write before the next statement runs, or else when it commits.

        Memory has no commit to wait for, so there the writes of many lessons run together, several times faster.
        """
        self._deferred.append(write)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def get(self, key: str) -> Any:
        """Read a value from the `meta` table, or None."""
        if key not in self._meta:
            self._meta[key] = self.decode(self.value("SELECT value FROM meta WHERE key = ?", key) or "null")
        return self._meta[key]

    def set(self, key: str, value: object) -> None:
        self._meta.pop(key, None)
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))

    def settings(self) -> Settings:
        try:
            return Settings(**self.get("settings"))
        except TypeError as error:
            raise self.damaged("its settings cannot be read") from error

    def decode(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (TypeError, ValueError) as error:
            raise self.damaged("a record cannot be read") from error

    def begin(self) -> None:
        self._begin_due = True

    def commit(self) -> None:
        if self._begin_due and self.path is None:
            self._begin_due, self._settled = False, len(self._deferred)
            return
        self.run("COMMIT")
        if self._erased:
            self._erased = False
            with suppress(StateError):  # The commit stands, and closing empties the write-ahead log too.
                self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def abandon(self) -> None:
        self._begin_due, self._meta = False, {}
        del self._deferred[self._settled :]
        # After a full disk the transaction is gone already.
        if self._connection and self._connection.in_transaction:
            with suppress(sqlite3.Error):
                self._connection.execute("ROLLBACK")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self.begin()
            yield
            self.commit()
        except BaseException:
            self.abandon()
            raise

    def scrub(self) -> None:
        """Rewrite the file and empty the write-ahead log, so that nothing deleted lingers in either."""
        self.run("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise LockedError(f"{self.name} is being read by another program. Close that, then open the learner again.")

    def copy_to(self, draft: Path, path: Path) -> None:
        """Write a compact copy that needs no side file, as the draft of `path`."""
        try:
            self._ready().execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(draft)])
        except sqlite3.Error as error:
            raise self._explain(error, written=path.name) from error

    def close(self) -> None:
        connection, self._connection = self._connection, None
        self._deferred, self._settled = [], 0
        if connection:
            connection.close()
        if self._ownership:
            self._ownership.release()

    def damaged(self, how: str) -> StorageError:
        return DamagedError(f"{self.name} is damaged: {how}. Bring back a backup with `edge-cl restore`.")

    def _ready(self) -> sqlite3.Connection:
        """The connection, with all that was put off done."""
        if self._connection is None:
            raise StateError("This learner is closed. Open it again to go on.")
        if self._begin_due or self._deferred:
            writes, settled, begin_due = self._deferred, self._settled, self._begin_due
            self._deferred, self._settled, self._begin_due = [], 0, False
            if settled:
                try:
                    self._write_all(writes[:settled], begin=True)
                    self.run("COMMIT")
                except BaseException:
                    self.abandon()
                    self._deferred, self._settled = writes[:settled], settled
                    raise
            self._write_all(writes[settled:], begin_due)
        return self._connection

    def _write_all(self, writes: list[Write], begin: bool) -> None:
        if begin:
            self.run("BEGIN IMMEDIATE")
        for write in writes:
            write()

    def _connect(self) -> None:
        try:
            self._connection = sqlite3.connect(
                self.path or ":memory:", timeout=1, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._explain(error) from error
        # An exclusive connection needs no shared-memory file, so it opens on a full disk too.
        self.run("PRAGMA locking_mode = EXCLUSIVE")
        version = self.value("PRAGMA user_version")
        if self.value("PRAGMA application_id") != APPLICATION_ID and self.run("SELECT 1 FROM sqlite_master"):
            raise StateError(f"{self.name} is a database, but not a learner. Name another file.")
        if version > FORMAT:
            raise StateError(
                f"{self.name} has format version {version}, and this edge-cl reads up to {FORMAT}. "
                "Upgrade edge-cl to open it."
            )
        for pragma in PRAGMAS:
            self.run(f"PRAGMA {pragma}")
        self.format = version or FORMAT
        if not version:
            with self.transaction():
                self.create_tables()

    def create_tables(self) -> None:
        """Those that are missing."""
        for statement in SCHEMA:
            self.run(statement)

    def _explain(self, error: sqlite3.Error, written: str | None = None) -> EdgeCLError:
        written = written or self.name
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return StorageError(
                f"{written} cannot be written: the disk is full or failing ({error}). "
                "Nothing was changed. Free some space and try again."
            )
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            return StorageError(f"{written} cannot be written ({error}). Check its permissions, and its folder's.")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return LockedError(f"{self.name} is open in another program. Close it there first.")
        if code == sqlite3.SQLITE_NOTADB:
            return StateError(f"{self.name} is not a learner's file. Name another, or bring back a backup.")
        return self.damaged(str(error))


def listed(numbers: Iterable[int]) -> str:
    """Whole numbers as SQL's list. They may be more than a statement takes as parameters."""
    return f"({', '.join(map(str, numbers))})"

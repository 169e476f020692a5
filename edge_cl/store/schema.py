"""The file format. Its version is the number of migrations applied. Append; never edit one that was released."""

import json
import zlib
from collections.abc import Callable
from typing import Any, TypeAlias

APPLICATION_ID = 0x4564434C  # "EdCL"

Run: TypeAlias = Callable[..., list[Any]]
Step: TypeAlias = str | Callable[[Run], None]


def checksum(kind: str, record: bytes, numbers: bytes) -> int:
    """Of a row of the log."""
    return zlib.crc32(numbers, zlib.crc32(record, zlib.crc32(kind.encode())))


def _convert_the_log(run: Run) -> None:
    """Format 1 had only vectors and rows. A damaged row is carried over as it is, and so stays damaged."""
    for (number,) in run("SELECT number FROM old_log"):
        [(_, kind, stored, record, numbers, replaced_by)] = run("SELECT * FROM old_log WHERE number = ?", number)
        if checksum(kind, record, numbers) == stored:
            count, rows, *fields = json.loads(record)
            embeddings = [{"row": row} for row in rows] or [{}] * count
            record = json.dumps([*fields[:3], embeddings, *fields[3:]]).encode()
            stored = checksum(kind, record, numbers)
        run("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)", number, kind, replaced_by, stored, record, numbers)


MIGRATIONS: list[tuple[Step, ...]] = [
    (
        "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE history (
            number INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL,
            id TEXT, label TEXT, detail TEXT, undone INTEGER NOT NULL DEFAULT 0)""",
        """CREATE TABLE log (
            number INTEGER PRIMARY KEY, kind TEXT NOT NULL,
            checksum INTEGER NOT NULL, record BLOB NOT NULL, vectors BLOB NOT NULL, replaced_by INTEGER)""",
        """CREATE TABLE checkpoints (
            serial INTEGER PRIMARY KEY AUTOINCREMENT,
            number INTEGER NOT NULL, checksum INTEGER NOT NULL, state BLOB NOT NULL)""",
        """CREATE TABLE snapshots (
            name TEXT NOT NULL UNIQUE, time REAL NOT NULL, lessons INTEGER NOT NULL, cause TEXT,
            number INTEGER NOT NULL, undone TEXT NOT NULL, checksum INTEGER NOT NULL, state BLOB NOT NULL)""",
        """CREATE TABLE answers (
            serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, row TEXT, vector BLOB NOT NULL)""",
    ),
    (
        "INSERT INTO meta VALUES ('heads', '1')",
        "INSERT INTO meta SELECT 'from_format_1', 'true' FROM meta WHERE key = 'settings'",
        # Checkpoints and snapshots become recipes, which share the saved states.
        "ALTER TABLE checkpoints RENAME TO states",
        """CREATE TABLE checkpoints (
            serial INTEGER PRIMARY KEY, number INTEGER NOT NULL, state INTEGER NOT NULL, changes TEXT NOT NULL)""",
        "INSERT INTO checkpoints SELECT serial, number, serial, '[]' FROM states",
        "ALTER TABLE snapshots RENAME TO old_snapshots",
        """CREATE TABLE snapshots (
            serial INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, time REAL NOT NULL, lessons INTEGER NOT NULL,
            cause TEXT, permanent INTEGER NOT NULL, group_name TEXT, size INTEGER NOT NULL,
            number INTEGER NOT NULL, state INTEGER NOT NULL, changes TEXT NOT NULL, undone TEXT NOT NULL)""",
        # The size of an earlier import is not known, so it is taken for a large one.
        """INSERT INTO snapshots SELECT
            rowid, name, time, lessons, cause, ifnull(cause = 'rollback', 1), NULL, 1000 * (cause IS 'import'),
            number, rowid + (SELECT ifnull(max(serial), 0) FROM states), '[]', undone FROM old_snapshots""",
        """INSERT INTO states SELECT snapshots.state, old.number, old.checksum, old.state
            FROM old_snapshots AS old JOIN snapshots USING (name)""",
        "DROP TABLE old_snapshots",
        "ALTER TABLE log RENAME TO old_log",
        """CREATE TABLE log (
            number INTEGER PRIMARY KEY, kind TEXT NOT NULL, replaced_by INTEGER,
            checksum INTEGER NOT NULL, record BLOB NOT NULL, numbers BLOB NOT NULL)""",
        _convert_the_log,
        "DROP TABLE old_log",
        "ALTER TABLE history ADD COLUMN group_name TEXT",
        "ALTER TABLE history ADD COLUMN origin TEXT",
        "ALTER TABLE history ADD COLUMN digest INTEGER",
        "ALTER TABLE history ADD COLUMN sample INTEGER",
        """UPDATE answers SET row = ifnull('{"row": ' || row || '}', '{}')""",
        "ALTER TABLE answers RENAME COLUMN row TO record",
        "ALTER TABLE answers RENAME COLUMN vector TO numbers",
        """CREATE TABLE samples (
            serial INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER NOT NULL,
            media_type TEXT NOT NULL, crop TEXT NOT NULL, content BLOB NOT NULL)""",
        "CREATE INDEX sample_sizes ON samples (size, media_type)",
        """CREATE TABLE waiting (
            serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            media_type TEXT NOT NULL, about TEXT NOT NULL, content BLOB NOT NULL)""",
    ),
]

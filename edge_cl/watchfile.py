"""Internal: the file `.NAME.watch` beside a learner, which holds what its watch has seen.

Spans name their label and region by an id, and two small tables give each id its present name. So a rename changes one
row, and `forget` knows which spans are the label's. The learner calls in here itself, whether or not a watch runs. It
is a file of its own because the learner's is locked by one process, while a watch may run in another.
"""

import json
import logging
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from edge_cl.errors import StorageError

_log = logging.getLogger(__name__)

FORGOTTEN = "(forgotten)"
_PRAGMAS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200; PRAGMA secure_delete = ON;
"""
# One tuple of statements for each version. Files of version 0 had the first two tables, with labels by their names.
_MIGRATIONS = (
    (
        "CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE IF NOT EXISTS spans (
            region TEXT NOT NULL, number INTEGER NOT NULL, start REAL NOT NULL, stop REAL,
            state TEXT NOT NULL, label TEXT, problem TEXT, PRIMARY KEY (region, number)
        ) WITHOUT ROWID""",
        "ALTER TABLE spans ADD COLUMN value REAL",
        "ALTER TABLE spans ADD COLUMN low REAL",
        "ALTER TABLE spans ADD COLUMN high REAL",
        # A label with no name has been forgotten. One with no first name is known only by its name so far.
        "CREATE TABLE labels (id TEXT NOT NULL UNIQUE, name TEXT, first_name TEXT)",
        "CREATE TABLE regions (id TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID",
        f"""INSERT INTO labels
            SELECT hex(randomblob(8)), label, NULL FROM spans WHERE label != '{FORGOTTEN}' GROUP BY label""",
        "CREATE INDEX labels_by_name ON labels (name)",
        "UPDATE spans SET label = (SELECT id FROM labels WHERE name = spans.label) WHERE label IS NOT NULL",
    ),
)


def path_of(learner: Path) -> Path:
    return learner.with_name(f".{learner.stem}.watch")


def connect(path: Path | None) -> sqlite3.Connection:
    """Open a file that exists, or with None a database in memory, and bring it to the present version."""
    address = f"{path.absolute().as_uri()}?mode=rw" if path else ":memory:"
    database = sqlite3.connect(address, uri=True, check_same_thread=False)
    try:
        database.executescript(_PRAGMAS)
        if _version(database) < len(_MIGRATIONS):
            with database:
                database.execute("BEGIN IMMEDIATE")  # another process may be doing the same
                for statements in _MIGRATIONS[_version(database) :]:
                    for statement in statements:
                        database.execute(statement)
                database.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")
    except BaseException:
        database.close()
        raise
    return database


def set_names(
    learner: Path, labels: Mapping[str, str], regions: Mapping[str, str], former: Mapping[str, str] | None = None
) -> None:
    """Give the ids of labels and regions their present names. `former` has the ids of names that are no longer used.

    A failure costs nothing for good, since the watch writes the names again when it starts.
    """
    if (path := path_of(learner)).exists():
        try:
            with closing(connect(path)) as database, database:
                write_names(database, labels, regions, former)
        except sqlite3.Error as error:
            _log.warning("The history in %s keeps its old names for now (%s).", path.name, error)


def write_names(
    database: sqlite3.Connection,
    labels: Mapping[str, str],
    regions: Mapping[str, str],
    former: Mapping[str, str] | None = None,
) -> None:
    """The same, in an open file. A forgotten label stays without a name, as the caller may not have heard of that."""
    database.executemany(
        "INSERT INTO labels VALUES (:id, :name, :name) ON CONFLICT (id) DO UPDATE SET name = :name WHERE name != :name",
        [{"id": id, "name": name} for id, name in labels.items()],
    )
    database.executemany(
        "INSERT INTO regions VALUES (:id, :name) ON CONFLICT (id) DO UPDATE SET name = :name WHERE name != :name",
        [{"id": id, "name": name} for id, name in regions.items()],
    )
    ids = dict(former or {}) | {name: id for id, name in labels.items()}
    for old_id, name in database.execute("SELECT id, name FROM labels WHERE first_name IS NULL").fetchall():
        if name in ids:
            database.execute("UPDATE spans SET label = ? WHERE label = ?", (ids[name], old_id))
            database.execute("DELETE FROM labels WHERE id = ?", (old_id,))


def add_note(learner: Path, key: str, value: object) -> None:
    """Leave a note for the watch's next start, unless it has one of its own under that key."""
    try:
        path_of(learner).touch(0o600)
        with closing(connect(path_of(learner))) as database, database:
            database.execute("INSERT OR IGNORE INTO notes VALUES (?, ?)", (key, json.dumps(value)))
    except (OSError, sqlite3.Error) as error:
        _log.warning("The watch's history in %s cannot be written (%s).", path_of(learner).name, error)


def has_label(learner: Path, name: str) -> bool:
    """The history may know a label that the learner does not, such as one from before a backup was restored."""
    if not (path := path_of(learner)).exists():
        return False
    with suppress(sqlite3.Error), closing(connect(path)) as database:
        return bool(database.execute("SELECT 1 FROM labels WHERE name = ?", (name,)).fetchone())
    return False


def forget_labels(learner: Path, ids: Iterable[str], names: Iterable[str]) -> None:
    """Erase the labels with those ids, and those with those names. Their spans stay, as ones of no label."""
    if not (path := path_of(learner)).exists():
        return
    try:
        with closing(connect(path)) as database:
            with database:
                _erase(database, set(ids), set(names))
            database.execute("VACUUM")
            is_busy, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if is_busy:
                raise sqlite3.OperationalError("it is being read")
    except sqlite3.OperationalError as error:
        message = f"The label cannot be erased from the watch's history in {path} ({error}). Check the disk."
        raise StorageError(message, path=path) from None
    except sqlite3.DatabaseError:  # Nobody can read a damaged file's spans, but its bytes may still hold the name.
        delete(learner)


def delete(learner: Path) -> None:
    path = path_of(learner)
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):  # Windows keeps a file that is held; its watch then removes it.
            path.with_name(path.name + suffix).unlink()


def _erase(database: sqlite3.Connection, ids: set[str], names: set[str]) -> None:
    ids |= {id for id, name in database.execute("SELECT id, name FROM labels") if name in names}
    rows = [(id,) for id in ids]
    database.executemany("INSERT OR REPLACE INTO labels VALUES (?, NULL, NULL)", rows)
    database.executemany("UPDATE spans SET label = NULL WHERE label = ?", rows)
    # Another label may have had one of the names first.
    database.executemany("UPDATE labels SET first_name = name WHERE first_name = ?", [(name,) for name in names])


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]

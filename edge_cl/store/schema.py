"""The file format. Its version is the number of migrations applied. Append; never edit one that was released."""

APPLICATION_ID = 0x4564434C  # "EdCL"

MIGRATIONS: list[tuple[str, ...]] = [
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
]

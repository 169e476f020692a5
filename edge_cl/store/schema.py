"""The file format. A change to it raises `FORMAT`, and adds a step to `migration.py`."""

APPLICATION_ID = 0x4564434C  # "EdCL"
FORMAT = 3

TABLES = {
    "meta": "key TEXT PRIMARY KEY, value TEXT NOT NULL",
    "events": """
        number INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, id TEXT, label TEXT, label_id TEXT,
        detail TEXT, group_name TEXT, origin TEXT, digest INTEGER, sample INTEGER,
        stamp BLOB, call INTEGER, first INTEGER, replaces INTEGER, effect TEXT""",
    "log": """
        number INTEGER PRIMARY KEY, kind TEXT NOT NULL, checksum INTEGER NOT NULL,
        record BLOB NOT NULL, numbers BLOB NOT NULL""",
    "states": """
        serial INTEGER PRIMARY KEY AUTOINCREMENT, last INTEGER NOT NULL, digest INTEGER NOT NULL,
        checksum INTEGER NOT NULL, state BLOB NOT NULL""",
    "snapshots": """
        serial INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, time REAL NOT NULL, lessons INTEGER NOT NULL,
        cause TEXT, permanent INTEGER NOT NULL, group_name TEXT, size INTEGER NOT NULL, version TEXT NOT NULL""",
    "answers": "serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT, numbers BLOB NOT NULL",
    "samples": """
        serial INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER NOT NULL,
        media_type TEXT NOT NULL, crop TEXT NOT NULL, content BLOB NOT NULL""",
    "waiting": """
        serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
        media_type TEXT NOT NULL, about TEXT NOT NULL, content BLOB NOT NULL""",
}

SCHEMA = (
    *(f"CREATE TABLE IF NOT EXISTS {table} ({columns})" for table, columns in TABLES.items()),
    "CREATE INDEX IF NOT EXISTS sample_sizes ON samples (size, media_type)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)

"""Backups: a learner's file, complete in itself."""

import shutil
from pathlib import Path

from edge_cl.errors import EdgeCLError, InputError, StateError
from edge_cl.store.database import Database
from edge_cl.store.files import cannot, is_learner_file, is_vacant, replacing, replacing_backup, side_file
from edge_cl.store.timeline import Timeline


def write_backup(database: Database, path: Path) -> None:
    if path == database.path:
        raise InputError(f"{path.name} is the learner's own file. Name another for the backup.")
    with replacing_backup(path) as draft:
        database.copy_to(draft, path)


def restore_backup(backup: Path, path: Path, replace: bool) -> None:
    """Check a copy of the backup, then put that copy in place."""
    if not backup.is_file():
        raise InputError(f"There is no backup at {backup}. Check the path.")
    if side_file(backup, "-wal").exists():
        raise StateError(f"{backup.name} is a learner that is open or was not closed. Restore from a backup of it.")
    with replacing(path) as draft:
        if not is_vacant(path) and not replace:
            raise StateError(f"{path.name} exists. Restore under another name, or ask to replace it.")
        try:
            shutil.copyfile(backup, draft)
        except OSError as error:
            raise cannot("copy", backup, error) from error
        if fault := _fault(draft):
            raise InputError(f"{backup.name} cannot be restored: {fault} Use a whole file that `backup` wrote.")


def _fault(path: Path) -> str | None:
    """Why this file would not open, if it would not."""
    if not is_learner_file(path):
        return "it is not a learner's file."
    database = None
    try:
        database = Database(path)
        if database.value("PRAGMA quick_check") != "ok":
            return "it is damaged."
        _ = Timeline(database, database.settings()).state
    except EdgeCLError as error:
        return str(error).replace(path.name, "it").split(". ")[0] + "."
    except Exception:  # The file can hold anything, and nothing of it is kept.
        return "it is damaged."
    finally:
        if database:
            database.close()
    return None

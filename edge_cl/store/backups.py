"""Backups: a learner's file, complete in itself."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from edge_cl.errors import InputError, StateError, StorageError
from edge_cl.store.database import DamagedError, Database
from edge_cl.store.files import (
    Ownership,
    cannot,
    format_version,
    is_backup,
    is_learner_file,
    is_vacant,
    replacing,
    replacing_backup,
    scratch,
    side_file,
)
from edge_cl.store.schema import FORMAT
from edge_cl.store.store import open_timeline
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
        _copy(backup, draft)
        with _checked(draft, backup.name, "restored"):
            pass


@contextmanager
def reading_copy(path: Path, folder: Path | None) -> Iterator[Timeline]:
    """A backup, or a learner that nobody has open. Opening the file itself could migrate it, so a copy is read."""
    with ExitStack() as stack:
        try:
            copy = stack.enter_context(scratch(folder or Path(tempfile.gettempdir()))) / "copy"
        except OSError as error:
            raise cannot("copy", path, error) from error
        ownership = None if is_backup(path) else Ownership(path)
        try:
            _copy(path, copy)
            if side_file(path, "-wal").exists():
                _copy(side_file(path, "-wal"), side_file(copy, "-wal"))
        finally:
            if ownership:
                ownership.release()
        yield stack.enter_context(_checked(copy, path.name, "read"))


def _copy(source: Path, target: Path) -> None:
    try:
        shutil.copyfile(source, target)
    except OSError as error:
        raise cannot("copy", source, error) from error


@contextmanager
def _checked(path: Path, name: str, verb: str) -> Iterator[Timeline]:
    """Open a file that can hold anything, and read its state."""

    def refusal(fault: str, remedy: str = "Use a whole file that `backup` wrote.") -> InputError:
        return InputError(f"{name} cannot be {verb}: {fault}. {remedy}")

    if not is_learner_file(path):
        raise refusal("it is not a learner's file")
    if format_version(path) > FORMAT:
        raise refusal(f"it has format version {format_version(path)}", "Upgrade edge-cl to open it.")
    with ExitStack() as stack:
        try:
            database = stack.enter_context(closing(Database(path, name)))
            if database.value("PRAGMA quick_check") != "ok":
                raise DamagedError
            timeline = open_timeline(database)
            _ = timeline.state
        except Exception as error:
            is_the_disk = isinstance(error, StorageError) and not isinstance(error, DamagedError)
            if is_the_disk and hasattr(error.__cause__, "sqlite_errorcode"):
                raise
            raise refusal("it is damaged") from error
        yield timeline

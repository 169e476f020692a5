"""A learner's file as a whole: who owns it, and how it is replaced or removed."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from edge_cl import watchfile
from edge_cl.errors import InputError, LockedError, StorageError, quote
from edge_cl.store.schema import APPLICATION_ID

PATIENCE_SECONDS = 1.0
PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
_SCRATCH = ".scratch-"


class Ownership:
    """The right to a learner's file, until `release` or the end of the process.

    It locks a side file: closing any handle on the database itself would drop SQLite's own locks.
    """

    def __init__(self, path: Path) -> None:
        from filelock import FileLock, Timeout

        self._lock = FileLock(side_file(path, ".lock"), mode=PRIVATE_FILE, thread_local=False)
        try:
            path.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            self._lock.acquire(timeout=PATIENCE_SECONDS)
        except Timeout:
            raise LockedError(
                f"{path.name} is open in another Learner or process. "
                "Close it there; if a server holds it, use edge_cl.Client or the edge-cl command."
            ) from None
        except OSError as error:
            raise cannot("open", path, error) from error

    def release(self) -> None:
        self._lock.release()


def check_path(path: object) -> Path:
    """The absolute path of a file that need not exist yet."""
    try:
        resolved = Path(path).expanduser().resolve()  # type: ignore[arg-type]
        is_folder = resolved.is_dir()
    except (TypeError, ValueError, OSError, RuntimeError):
        raise InputError(f"{quote(path)} is no usable path. Name a file, such as 'door.db'.") from None
    if is_folder:
        raise InputError(f"{quote(str(path))} is a folder. Name a file in it, such as 'door.db'.")
    return resolved


def side_file(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def cannot(verb: str, path: Path, error: OSError) -> StorageError:
    return StorageError(f"Cannot {verb} {path.name}: {error.strerror}. Check its folder, permissions and free space.")


def is_vacant(path: Path) -> bool:
    """An empty file holds nothing to lose; `mkstemp` and `touch` make them."""
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


def is_learner_file(path: Path) -> bool:
    """Judge by the header. Only for a file that this process does not have open."""
    header = _header(path)
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:], "big") == APPLICATION_ID


def is_backup(path: Path) -> bool:
    """A file that has ever been opened as a learner is in WAL mode, which byte 18 tells."""
    return is_learner_file(path) and _header(path)[18] == 1


def format_version(path: Path) -> int:
    return int.from_bytes(_header(path)[60:64], "big")


def make_private(path: Path) -> None:
    """For files from before they were made so. One that a group may write was shared on purpose."""
    for file in (path, side_file(path, "-wal")):
        with suppress(OSError):  # FAT has no modes.
            mode = file.stat().st_mode
            file.chmod(mode & (0o660 if mode & stat.S_IWGRP else PRIVATE_FILE))


def delete(path: Path) -> None:
    """Remove a learner that nobody has open."""
    ownership = Ownership(path)
    try:
        path.unlink(missing_ok=True)
        _remove_side_files(path)
        watchfile.delete(path)
        remove_leftovers(path.parent)
    except OSError as error:
        raise cannot("delete", path, error) from error
    finally:
        ownership.release()


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A private folder for drafts and copies. If this process is killed, `remove_leftovers` removes it."""
    from filelock import FileLock

    remove_leftovers(folder)
    place = folder / f"{_SCRATCH}{secrets.token_hex(6)}"
    lock = FileLock(side_file(place, ".lock"), mode=PRIVATE_FILE, thread_local=False)
    with lock:
        try:
            place.mkdir(PRIVATE_FOLDER)
            yield place
        finally:
            shutil.rmtree(place, ignore_errors=True)
            with suppress(OSError):  # Windows keeps a file that is held.
                side_file(place, ".lock").unlink()


def remove_leftovers(folder: Path) -> None:
    """Remove the scratch folders that nobody holds. They may have copies of what is to be forgotten."""
    from filelock import FileLock

    for place in folder.glob(_SCRATCH + "?" * 12):
        with suppress(OSError), FileLock(side_file(place, ".lock"), timeout=0, mode=PRIVATE_FILE):
            shutil.rmtree(place)
            side_file(place, ".lock").unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a new, private file. It takes the place of `path` in one step, or not at all."""
    ownership, stack = Ownership(path), ExitStack()
    try:
        draft = stack.enter_context(scratch(path.parent)) / "draft"
        draft.touch(PRIVATE_FILE, exist_ok=False)
        yield draft
        _flush(draft)
        with suppress(OSError, AttributeError):  # What root restores must stay the service's. Windows has no owners.
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        # SQLite would apply the old file's write-ahead log to the new one.
        side_file(path, "-wal").unlink(missing_ok=True)
        draft.replace(path)
        _remove_side_files(path)
        with suppress(OSError):  # Not every system can flush a folder.
            _flush(path.parent)
    except OSError as error:
        raise cannot("write", path, error) from error
    finally:
        with suppress(OSError):
            stack.close()
            if not path.exists():
                _remove_side_files(path)
            elif not is_learner_file(path):  # Somebody's own file, which was refused.
                side_file(path, ".lock").unlink()
        ownership.release()


@contextmanager
def replacing_backup(path: Path) -> Iterator[Path]:
    """Like `replacing`, but of all files only an earlier backup gives way."""
    with replacing(path) as draft:
        if not is_vacant(path) and not is_backup(path):
            raise InputError(f"{path.name} exists and is no backup. Name another file, or remove that one first.")
        yield draft


@contextmanager
def replacing_shared(path: Path) -> Iterator[Path]:
    """Like `replacing`, but only an earlier file of `share` gives way: a zip archive that starts with its record."""
    with replacing(path) as draft:
        if not is_vacant(path) and _header(path)[30:43] != b"knowledge.npy":
            raise InputError(f"{path.name} exists and was not shared. Name another file, or remove that one first.")
        yield draft


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(72)


def _remove_side_files(path: Path) -> None:
    for suffix in ("-wal", "-shm", "-journal"):
        side_file(path, suffix).unlink(missing_ok=True)
    with suppress(OSError):  # Windows keeps a file that is held.
        side_file(path, ".lock").unlink()


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)

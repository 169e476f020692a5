"""The server's learners: opened on demand, and closed again when others need the room."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from edge_cl import limits, store
from edge_cl.errors import EdgeCLError, InputError, NotFoundError, StateError, StorageError, quote
from edge_cl.home import Home
from edge_cl.learner import Learner
from edge_cl.results import Status

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Open:
    learner: Learner
    borrowers: int = 0


class Pool:
    """Keeps at most `capacity` learners open, besides those in use. Any thread may call it.

    Opening, closing and replacing a file are slow, so they happen outside the pool's lock. The path is marked busy
    meanwhile, and only those who want that very learner wait.
    """

    def __init__(self, home: Home, capacity: int = limits.OPEN_LEARNERS) -> None:
        self._home = home
        self._path = lru_cache(capacity)(home.path)
        self._capacity = capacity
        self._changed = threading.Condition()
        self._open: OrderedDict[Path, _Open] = OrderedDict()  # the least recently used first
        self._busy: set[Path] = set()
        self._arriving: set[Path] = set()
        self._statuses: dict[Path, tuple[tuple[int, ...], Status]] = {}
        self._closed = False

    def __len__(self) -> int:
        return len(self._open)

    @contextmanager
    def borrow(self, name: str, *, touch: bool = True) -> Iterator[Learner]:
        """Lend a learner, which stays open until the block ends. Without `touch`, this does not count as a use."""
        path = self._path(name)
        entry = self._lend(path, touch)
        try:
            yield entry.learner
        finally:
            with self._changed:
                entry.borrowers -= 1
                self._changed.notify_all()
            self._trim()

    def create(self, name: str, settings: Mapping[str, Any]) -> bool:
        """Create the learner, or give the existing one these settings. Return whether it is new."""
        path = self._path(name)
        if not path.exists():
            with self._alone(path):
                if not path.exists():
                    with self._admitting(path):
                        learner = Learner(path, **settings)
                    with self._changed:
                        self._open[path] = _Open(learner)
                    return True
        with self.borrow(name) as learner:
            learner.configure(**settings)
        return False

    def delete(self, name: str) -> None:
        """Remove the learner, once nobody is using it. A damaged one can be removed too."""
        path = self._path(name)
        with self._alone(path):
            self._require(path)
            store.delete(path)

    def restore(self, name: str, backup: Path, overwrite: bool) -> None:
        """Put a backup in the learner's place, once nobody is using it."""
        path = self._path(name)
        with self._alone(path), self._admitting(path):
            Learner.restore(backup, path, replace=overwrite)

    def survey(self) -> dict[str, Status | EdgeCLError]:
        """Every learner's status without its curve, or why it cannot be opened. A closed file is read only once."""
        found: dict[str, Status | EdgeCLError] = {}
        for name in self._home.names():
            try:
                found[name] = self._brief_status(name)
            except (NotFoundError, FileNotFoundError):
                continue  # deleted meanwhile
            except EdgeCLError as error:
                found[name] = error
        return found

    def close(self) -> None:
        """Close every learner, once nobody is using it, and open no more."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._busy)
            self._capacity = 0
            self._changed.wait_for(lambda: not any(entry.borrowers for entry in self._open.values()))
        self._trim()
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)

    def _brief_status(self, name: str) -> Status:
        path = self._path(name)
        stamp, status = self._statuses.get(path, (None, None))
        if status is not None and path not in self._open and stamp == _stamp(path):
            return status
        with self.borrow(name, touch=False) as learner:
            return replace(learner.status(), curve=[])

    def _lend(self, path: Path, touch: bool) -> _Open:
        with self._changed:
            self._wait_until_free(path)
            if entry := self._open.get(path):
                entry.borrowers += 1
                if touch:
                    self._open.move_to_end(path)
                return entry
            self._busy.add(path)
        try:
            self._require(path)
            entry = _Open(_reopen(path), borrowers=1)
            with self._changed:
                self._statuses.pop(path, None)
                self._open[path] = entry
                self._open.move_to_end(path, last=touch)
            return entry
        finally:
            self._free(path)

    @contextmanager
    def _alone(self, path: Path) -> Iterator[None]:
        """Have the file closed, and keep everyone else from it."""
        with self._changed:
            self._wait_until_free(path)
            self._busy.add(path)
            self._changed.wait_for(lambda: path not in self._open or not self._open[path].borrowers)
            entry = self._open.pop(path, None)
        try:
            if entry:
                self._close(path, entry.learner)
            self._statuses.pop(path, None)
            yield
        finally:
            self._free(path)
            self._trim()

    @contextmanager
    def _admitting(self, path: Path) -> Iterator[None]:
        """Keep a place for a new learner while its file is made."""
        with self._changed:
            others = {*self._home.names(), *(arriving.stem for arriving in self._arriving)} - {path.stem}
            if len(others) >= limits.LEARNERS and not path.exists():
                raise StateError(f"This server has {limits.LEARNERS:,} learners, which is the limit. Delete one first.")
            self._arriving.add(path)
        try:
            yield
        finally:
            with self._changed:
                self._arriving.remove(path)

    def _trim(self) -> None:
        while len(self._open) > self._capacity:
            with self._changed:
                idle = (path for path, entry in self._open.items() if not entry.borrowers and path not in self._busy)
                path = next(idle, None)
                if path is None or len(self._open) <= self._capacity:
                    return
                self._busy.add(path)
                entry = self._open.pop(path)
            try:
                self._close(path, entry.learner)
            finally:
                self._free(path)

    def _close(self, path: Path, learner: Learner) -> None:
        # Its lessons are on disk already, and whoever needed the room is not to blame for a failure.
        try:
            with learner:
                status = replace(learner.status(), curve=[])
            self._statuses[path] = _stamp(path), status
        except (EdgeCLError, OSError) as error:
            _log.warning("Closing the learner %s: %s", path.stem, error)

    def _wait_until_free(self, path: Path) -> None:
        self._changed.wait_for(lambda: path not in self._busy)
        if self._closed:
            raise StateError("The server is stopping. Try again when it is back.")

    def _free(self, path: Path) -> None:
        with self._changed:
            self._busy.remove(path)
            self._changed.notify_all()

    def _require(self, path: Path) -> None:
        if not path.is_file():
            raise NotFoundError(f"There is no learner {quote(path.stem)}. Create it with PUT /v1/learners/{path.stem}.")


def _reopen(path: Path) -> Learner:
    try:
        return Learner(path)
    except InputError as error:  # the fault is in the file, not in this request
        raise StateError(f"{path.name} cannot be opened. {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        _log.warning("Opening the learner %s: %r", path.stem, error)
        raise StorageError(f"{path.name} is damaged. Restore it from a backup, or delete it.") from None


def _stamp(path: Path) -> tuple[int, ...]:
    """Changes when another process has changed the closed file."""
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns

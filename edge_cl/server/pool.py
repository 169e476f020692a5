"""The server's learners: opened on demand, and closed again when others need the room."""

import logging
import os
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
from edge_cl.results import Imported, Status

_log = logging.getLogger(__name__)

# An open learner holds up to four files, and half of what the system allows is left for connections.
_OPEN_FILES_ALLOW = os.sysconf("SC_OPEN_MAX") // 8 if hasattr(os, "sysconf") else limits.LEARNERS


@dataclass(slots=True)
class _Open:
    learner: Learner
    borrowers: int = 0
    wanted: bool = True
    """False while it has been opened only for a survey."""
    bytes: int = 0
    opened_as: int | None = None
    """The learner's revision when it was opened."""


class Pool:
    """Keeps learners open within a `budget` of bytes; those in use and the latest stay. Any thread may call it.

    Opening, closing and replacing a file are slow, so they happen outside the pool's lock. The path is marked busy
    meanwhile, and only those who want that very learner wait.
    """

    def __init__(self, home: Home, budget: int) -> None:
        self._home = home
        self._path = lru_cache(limits.LEARNERS)(home.path)
        self._budget = budget
        self._changed = threading.Condition()
        self._open: OrderedDict[Path, _Open] = OrderedDict()  # the least recently used first
        self._busy: set[Path] = set()
        self._arriving: set[Path] = set()
        self._statuses: dict[Path, tuple[tuple[int, ...], Status]] = {}
        self._only_asked: set[Path] = set()  # when they were last open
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
                entry.bytes = entry.learner.memory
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
                        self._open[path] = _Open(learner, bytes=learner.memory)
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

    def reteach(self, name: str, new_name: str, settings: Mapping[str, Any]) -> Imported:
        """Make a new learner from one's kept samples."""
        path = self._path(new_name)
        with self.borrow(name) as learner:
            if path.exists():
                raise StateError(f"There is a learner {quote(path.stem)} already. Choose another name for the new one.")
            with self._alone(path), self._admitting(path):
                return learner.reteach(path, **settings)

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
        self._trim()
        with self._changed:  # whoever has one of the rest closes it afterwards
            self._changed.wait_for(lambda: not self._busy and not self._open)

    def _brief_status(self, name: str) -> Status:
        path = self._path(name)
        stamp, status = self._statuses.get(path, (None, None))
        if status is not None and path not in self._open and (path in self._busy or stamp == _stamp(path)):
            return status
        with self.borrow(name, touch=False) as learner:
            return replace(learner.status(), curve=[])

    def _lend(self, path: Path, touch: bool) -> _Open:
        with self._changed:
            # A survey is for all learners, so it does not queue behind a delete that waits for an import to end.
            if touch or path not in self._open:
                self._wait_until_free(path)
            if entry := self._open.get(path):
                entry.borrowers += 1
                if touch:
                    entry.wanted = True
                    self._open.move_to_end(path)
                return entry
            self._busy.add(path)
        try:
            self._require(path)
            learner = _reopen(path)
            if path in self._only_asked:
                learner.shorten_log()
            entry = _Open(learner, borrowers=1, wanted=touch, opened_as=learner.revision)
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
                self._close(path, entry)
            yield
        finally:
            self._statuses.pop(path, None)
            self._only_asked.discard(path)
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
        while True:
            with self._changed:
                if (path := self._next_to_close()) is None:
                    return
                self._busy.add(path)
                entry = self._open.pop(path)
            try:
                self._close(path, entry)
            finally:
                self._free(path)

    def _next_to_close(self) -> Path | None:
        held = sum(entry.bytes for entry in self._open.values())
        crowded = held > self._budget or len(self._open) > _OPEN_FILES_ALLOW
        for path, entry in self._open.items():
            spare = self._closed or not entry.wanted or (crowded and path != next(reversed(self._open)))
            if spare and not entry.borrowers and path not in self._busy:
                return path
        return None

    def _close(self, path: Path, entry: _Open) -> None:
        learner = entry.learner
        if entry.wanted and learner.revision == entry.opened_as:
            self._only_asked.add(path)
        else:
            self._only_asked.discard(path)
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
        raise StateError(f"{path.name} cannot be opened. {error.brief}") from None
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        _log.warning("Opening the learner %s: %r", path.stem, error)
        raise StorageError(f"{path.name} is damaged. Restore it from a backup, or delete it.") from None


def _stamp(path: Path) -> tuple[int, ...]:
    """Changes when another process has changed the closed file."""
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns

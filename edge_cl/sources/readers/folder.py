"""Files as they arrive in a folder, or one file that is written again and again."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_cl import limits
from edge_cl.kinds.files import sniff
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import Demand, Items, SourceError, Whole
from edge_cl.types import Kind

_Stamps = dict[str, tuple[int, int]]
"""The time of change and the size of each file."""
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_HIDDEN = (".", "@", "#")  # a NAS keeps its thumbnails and its bin in such folders
_REST_PER_SECOND_OF_LISTING = 20


def folder(config: WatchConfig, demand: Demand) -> Items:
    """Give each new or changed file, oldest first, once it has stopped growing. Begin with the newest picture."""
    tree = _Tree(config.place)
    before = tree.files()
    seen = dict(before)
    if "picture" in demand.kinds:  # it tells how things stand, whereas an old sound is over
        newest = (path for path in sorted(before, key=before.__getitem__, reverse=True) if sniff(path) == "picture")
        seen.pop(next(newest, ""), None)
    demand.stop.wait(min(1.0, 1 / demand.fps))
    for _ in demand.beats():
        began = time.thread_time()
        now = tree.files()
        rest = _REST_PER_SECOND_OF_LISTING * (time.thread_time() - began)
        seen = {path: stamp for path, stamp in seen.items() if path in now}
        finished = [path for path, stamp in now.items() if stamp == before.get(path) != seen.get(path)]
        for path in sorted(finished, key=now.__getitem__):
            seen[path] = now[path]
            if found := _read(path, demand.kinds):
                tree.pass_over(path, now[path][0])
                yield found
        before = now
        yield None
        demand.stop.wait(min(rest, config.timeout / 2))


def folder_kind(place: str) -> Kind:
    """What the folder's files are, which decides a new learner's backbone."""
    return next(filter(None, map(sniff, _Tree(place).files())), "picture")


class _Listed(NamedTuple):
    changed: int
    newest_file: int
    folders: list[str]


class _Tree:
    """A folder's files or, until a sample has lain right inside it, also those below it, as cameras sort them by date.

    Below it, only files that are as new as the last sample count. So years of uploads cost one look at each folder.
    """

    def __init__(self, place: str) -> None:
        self._place = os.fspath(Path(place))
        self._is_flat = False
        self._tried: set[str] = set()
        self._since = 0
        self._listed: dict[str, _Listed] = {}

    def files(self) -> _Stamps:
        try:
            files, folders = _scan(self._place)
        except OSError as error:
            raise SourceError(f"The folder cannot be read: {error.strerror}.") from None
        if folders and not self._is_flat:
            self._is_flat = any(map(sniff, files.keys() - self._tried))
            self._tried = set(files)
        return files if self._is_flat else files | self._below(folders)

    def pass_over(self, path: str, changed: int) -> None:
        """That sample has been given."""
        self._is_flat |= Path(path).parent == Path(self._place)
        self._since = max(self._since, min(changed, time.time_ns()))

    def _below(self, folders: Collection[str]) -> _Stamps:
        found: _Stamps = {}
        known, self._listed, waiting = self._listed, {}, [*folders]
        while waiting:
            path = waiting.pop()
            with suppress(OSError):
                listed, changed = known.get(path), Path(path).stat().st_mtime_ns
                if listed is None or listed.changed != changed or listed.newest_file >= self._since:
                    files, below = _scan(path)
                    listed = _Listed(changed, max(files.values(), default=(-1,))[0], below)
                    found |= {file: stamp for file, stamp in files.items() if stamp[0] >= self._since}
                self._listed[path] = listed
                waiting += listed.folders
        return found


def _scan(place: str) -> tuple[_Stamps, list[str]]:
    """The files and the folders right inside it."""
    if Path(place).is_file():
        found = Path(place).stat()
        return {place: (found.st_mtime_ns, found.st_size)}, []
    files, folders = {}, []
    for entry in list(os.scandir(place)):
        with suppress(FileNotFoundError):
            if entry.is_dir(follow_symlinks=False):
                folders += [] if entry.name.startswith(_HIDDEN) else [entry.path]
            elif not entry.name.startswith(".") and not entry.name.endswith(_UNFINISHED):
                found = entry.stat()
                files[entry.path] = found.st_mtime_ns, found.st_size
    return files, folders


def _read(path: str, kinds: Collection[Kind]) -> Whole | None:
    with suppress(OSError):  # whoever fills the folder may also clear it
        if (kind := sniff(path)) and kind in kinds:
            with Path(path).open("rb") as file:
                content = file.read(min(os.fstat(file.fileno()).st_size, limits.FILE_BYTES + 1))
            return Whole(kind, content) if content else None
    return None

"""Files as they arrive in a folder, or one file that is written again and again."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from edge_cl import limits
from edge_cl.kinds.files import sniff
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import Demand, Items, SourceError, Whole
from edge_cl.types import Kind

_Stamps = dict[str, tuple[int, int]]
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_REST_PER_SECOND_OF_LISTING = 20


def folder(config: WatchConfig, demand: Demand) -> Items:
    """Give each new or changed file, oldest first, once it has stopped growing. Begin with the newest picture."""
    place = Path(config.place)
    before = _list(place)
    seen = dict(before)
    if "picture" in demand.kinds:  # it tells how things stand, whereas an old sound is over
        newest = (path for path in sorted(before, key=before.__getitem__, reverse=True) if sniff(path) == "picture")
        seen.pop(next(newest, ""), None)
    demand.stop.wait(min(1.0, 1 / demand.fps))
    for _ in demand.beats():
        began = time.thread_time()
        now = _list(place)
        rest = _REST_PER_SECOND_OF_LISTING * (time.thread_time() - began)
        seen = {path: stamp for path, stamp in seen.items() if path in now}
        for path in sorted(
            (path for path in now if now[path] == before.get(path) != seen.get(path)), key=now.__getitem__
        ):
            seen[path] = now[path]
            if found := _read(path, demand.kinds):
                yield found
        before = now
        yield None
        demand.stop.wait(min(rest, config.timeout / 2))


def folder_kind(place: str) -> Kind:
    """What the folder's files are, which decides a new learner's backbone."""
    return next(filter(None, map(sniff, _list(Path(place)))), "picture")


def _list(place: Path) -> _Stamps:
    stamps = {}
    try:
        for entry in [place] if place.is_file() else list(os.scandir(place)):
            if not entry.name.startswith(".") and not entry.name.endswith(_UNFINISHED):
                with suppress(FileNotFoundError):
                    found = entry.stat()
                    stamps[os.fspath(entry)] = found.st_mtime_ns, found.st_size
    except OSError as error:
        raise SourceError(f"The folder cannot be read: {error.strerror}.") from None
    return stamps


def _read(path: str, kinds: Collection[Kind]) -> Whole | None:
    with suppress(OSError):  # whoever fills the folder may also clear it
        if (kind := sniff(path)) and kind in kinds:
            with Path(path).open("rb") as file:
                content = file.read(min(os.fstat(file.fileno()).st_size, limits.FILE_BYTES + 1))
            return Whole(kind, content) if content else None
    return None

"""Files as they arrive in a folder, or one file that is written again and again."""

import os
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from edge_cl import limits
from edge_cl.inputs.kinds import sniff
from edge_cl.sources.base import Samples, SourceError, beats
from edge_cl.sources.config import WatchConfig
from edge_cl.types import Kind

_Stamps = dict[str, tuple[int, int]]
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_REST_PER_SECOND_OF_LISTING = 20


def arrivals(config: WatchConfig, kind: Kind, stop: Event) -> Samples:
    """Give each new or changed file, oldest first, once it has stopped growing. Begin with the newest picture."""
    place = Path(config.place)
    before = _list(place)
    seen = dict(before)
    if kind == "picture":  # it tells how things stand, whereas an old sound is over
        newest = (path for path in sorted(before, key=before.__getitem__, reverse=True) if sniff(path) == kind)
        seen.pop(next(newest, ""), None)
    stop.wait(min(1.0, 1 / config.fps))
    for _ in beats(config.fps, stop):
        began = time.thread_time()
        now = _list(place)
        rest = _REST_PER_SECOND_OF_LISTING * (time.thread_time() - began)
        seen = {path: stamp for path, stamp in seen.items() if path in now}
        for path in sorted(
            (path for path in now if now[path] == before.get(path) != seen.get(path)), key=now.__getitem__
        ):
            seen[path] = now[path]
            if content := _read(path, kind):
                yield content
        before = now
        yield None
        stop.wait(min(rest, config.timeout / 2))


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


def _read(path: str, kind: Kind) -> bytes | None:
    with suppress(OSError):  # whoever fills the folder may also clear it
        if sniff(path) == kind:
            with Path(path).open("rb") as file:
                return file.read(min(os.fstat(file.fileno()).st_size, limits.FILE_BYTES + 1))
    return None

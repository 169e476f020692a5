"""What `keep_samples` keeps: small copies of the lessons' samples, and a watch's waiting frames."""

import json
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from edge_cl import limits
from edge_cl.state.embeddings import pack_embedding
from edge_cl.store.database import Database, listed
from edge_cl.store.history import History
from edge_cl.types import Embedding, Label

_SLACK = 0.02  # Trimming reads the whole history, so it frees this share of a bound at once.
_STANDING = "SELECT sample FROM history WHERE sample AND NOT undone"


class Copy(NamedTuple):
    """A small file. A whole frame is kept with the `crop` that it was read through, so that it can be cut anew."""

    content: bytes
    media_type: str
    crop: dict[str, float] | None = None


class Example(NamedTuple):
    """A sample as the store takes it."""

    embedding: Embedding
    region: str | None = None
    copy: Copy | None = None


class Frame(NamedTuple):
    """A sample that waits for its label."""

    id: str
    content: bytes
    media_type: str
    about: dict[str, Any]


class Samples:
    """A sample belongs to the events that name it: a lesson, and those that relabel it."""

    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history

    def add(self, copy: Copy) -> int:
        sql = "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?)"
        return self._database.insert(sql, len(copy.content), copy.media_type, json.dumps(copy.crop), copy.content)

    def of_event(self, number: int) -> Copy | None:
        sql = "SELECT content, media_type, crop FROM history JOIN samples ON sample = serial WHERE number = ?"
        for content, media_type, crop in self._database.run(sql, number):
            return Copy(content, media_type, self._database.decode(crop))
        return None

    def media_types(self) -> dict[int, str]:
        """Of each event that has a sample."""
        kept = dict(self._database.run("SELECT serial, media_type FROM samples"))
        events = self._database.run("SELECT number, sample FROM history WHERE sample") if kept else []
        return {number: kept[serial] for number, serial in events if serial in kept}

    def by_label(self) -> dict[Label | None, deque[tuple[int, int]]]:
        """The serial numbers and sizes of the samples whose lessons stand, oldest first. Amounts are one label."""
        sizes = dict(self._database.run("SELECT serial, size FROM samples"))
        found: dict[Label | None, deque[tuple[int, int]]] = defaultdict(deque)
        if sizes:
            names, sql = self._history.names(), "SELECT number, label, sample FROM history WHERE sample AND NOT undone"
            for number, text, serial in self._database.run(sql + " ORDER BY sample"):
                if serial in sizes:
                    label = names.now(self._database.decode(text or "null"), number)
                    found[None if isinstance(label, float) else label].append((serial, sizes[serial]))
        return dict(found)

    def trim(self) -> None:
        """Past a bound, those of lessons that were rolled back go, and then the oldest of the label that has most."""
        [(count, size)] = self._database.run("SELECT count(*), total(size) FROM samples")
        if count <= limits.KEPT_SAMPLES and size <= limits.KEPT_SAMPLE_BYTES:
            return
        hidden = deque(self._database.run(f"SELECT serial, size FROM samples WHERE serial NOT IN ({_STANDING})"))
        labels, going = self.by_label().values(), []
        most, most_bytes = (bound - int(_SLACK * bound) for bound in (limits.KEPT_SAMPLES, limits.KEPT_SAMPLE_BYTES))
        while count > most or size > most_bytes:
            weigh: Callable[[deque[tuple[int, int]]], int] = len if count > most else _bytes
            serial, freed = (hidden or max(labels, key=weigh)).popleft()
            count, size = count - 1, size - freed
            going.append(serial)
        self._database.run(f"DELETE FROM samples WHERE serial IN {listed(going)}")

    def erase(self, events: Iterable[int]) -> None:
        """Erase the samples of events that were taken back, unless another that stands has them too."""
        theirs = f"SELECT sample FROM history WHERE number IN {listed(events)}"
        self._database.erase(f"DELETE FROM samples WHERE serial IN ({theirs}) AND serial NOT IN ({_STANDING})")

    def sweep(self, reachable: Callable[[list[int]], set[int]]) -> None:
        """Erase the samples of lessons that were rolled back, once none of their events is `reachable`."""
        hidden = f"SELECT serial FROM samples WHERE serial NOT IN ({_STANDING})"
        if serials := self._database.column(hidden):
            events = dict(self._database.run(f"SELECT number, sample FROM history WHERE sample IN {listed(serials)}"))
            going = set(serials) - {events[number] for number in reachable(list(events))}
            self._database.erase(f"DELETE FROM samples WHERE serial IN {listed(going)}")

    def clear(self) -> None:
        self._database.run("DELETE FROM samples")
        self._database.run("DELETE FROM waiting")

    def frames(self) -> list[Frame]:
        """Oldest first."""
        rows = self._database.run("SELECT id, content, media_type, about FROM waiting ORDER BY serial")
        return [Frame(id, content, media_type, self._database.decode(about)) for id, content, media_type, about in rows]

    def add_frame(self, frame: Frame) -> None:
        sql = "INSERT OR REPLACE INTO waiting VALUES (NULL, ?, ?, ?, ?)"
        self._database.run(sql, frame.id, frame.media_type, json.dumps(frame.about), frame.content)
        sql = "DELETE FROM waiting WHERE serial NOT IN (SELECT serial FROM waiting ORDER BY serial DESC LIMIT ?)"
        self._database.run(sql, limits.WAITING_FRAMES)

    def remove_frames(self, frame_id: str | None = None) -> None:
        """One, or all."""
        self._database.erase("DELETE FROM waiting WHERE id = ifnull(?, id)", frame_id)


def digest(embedding: Embedding) -> int:
    """Tells a retried lesson from another under the same id."""
    description, numbers = pack_embedding(embedding)
    return zlib.crc32(numbers or json.dumps(description, sort_keys=True).encode())


def _bytes(samples: Iterable[tuple[int, int]]) -> int:
    return sum(size for _, size in samples)

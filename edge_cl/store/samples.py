"""What `keep_samples` keeps: small copies of the lessons' samples, and a watch's waiting frames."""

import json
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from edge_cl import limits
from edge_cl.state.embeddings import pack_embedding
from edge_cl.state.labels import Labels
from edge_cl.store.database import Database, listed
from edge_cl.types import Embedding, Grid, Label

_SLACK = 0.02  # Trimming reads the whole history, so it frees this share of a bound at once.
_sorted_json = json.JSONEncoder(sort_keys=True).encode


class Copy(NamedTuple):
    """A small file. A whole frame is kept with the `crop` that it was read through, so that it can be cut anew."""

    content: bytes
    media_type: str
    crop: dict[str, float] | None = None


class Example(NamedTuple):
    """A sample as the store takes it. If it is `cut` from a picture, `frame` is the grid of all of that."""

    embedding: Embedding
    region: str | None = None
    copy: Copy | None = None
    frame: Grid | None = None
    cut: bool = False


class Frame(NamedTuple):
    """A sample that waits for its label."""

    id: str
    content: bytes
    media_type: str
    about: dict[str, Any]


class Samples:
    """A sample belongs to the events that name it: a lesson, and those that relabel it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, copy: Copy) -> int:
        sql = "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?)"
        return self._database.insert(sql, len(copy.content), copy.media_type, json.dumps(copy.crop), copy.content)

    def get(self, serial: int | None) -> Copy | None:
        sql = "SELECT content, media_type, crop FROM samples WHERE serial = ?"
        for content, media_type, crop in self._database.run(sql, serial):
            return Copy(content, media_type, self._database.decode(crop))
        return None

    def media_types(self) -> dict[int, str]:
        """By serial number."""
        return dict(self._database.run("SELECT serial, media_type FROM samples"))

    def by_label(self, gone: Collection[int], labels: Labels) -> dict[Label | None, deque[tuple[int, int]]]:
        """The serial numbers and sizes of the samples whose lessons stand, oldest first. Amounts are one label."""
        sizes = dict(self._database.run("SELECT serial, size FROM samples"))
        found: dict[Label | None, deque[tuple[int, int]]] = defaultdict(deque)
        sql = "SELECT number, label, label_id, sample FROM events WHERE sample ORDER BY sample"
        for number, text, label_id, serial in self._database.run(sql) if sizes else ():
            if serial in sizes and number not in gone:
                label = known.name if (known := labels.with_id(label_id)) else self._database.decode(text or "null")
                found[None if isinstance(label, float) else label].append((serial, sizes[serial]))
        return dict(found)

    def is_over_the_bound(self) -> bool:
        [(count, size)] = self._database.run("SELECT count(*), total(size) FROM samples")
        return count > limits.KEPT_SAMPLES or size > limits.KEPT_SAMPLE_BYTES

    def trim(self, gone: Collection[int], labels: Labels) -> None:
        """Those of lessons that were taken back go first, and then the oldest of the label that has most."""
        sizes = dict(self._database.run("SELECT serial, size FROM samples ORDER BY serial"))
        count, size, standing = len(sizes), sum(sizes.values()), self.by_label(gone, labels).values()
        shown = {serial for samples in standing for serial, _ in samples}
        hidden, going = deque(sample for sample in sizes.items() if sample[0] not in shown), []
        most, most_bytes = (bound - int(_SLACK * bound) for bound in (limits.KEPT_SAMPLES, limits.KEPT_SAMPLE_BYTES))
        while count > most or size > most_bytes:
            weigh: Callable[[deque[tuple[int, int]]], int] = len if count > most else _bytes
            serial, freed = (hidden or max(standing, key=weigh)).popleft()
            count, size = count - 1, size - freed
            going.append(serial)
        self._database.delete(f"DELETE FROM samples WHERE serial IN {listed(set(going) - shown)}", overwrite=True)
        self._database.run(f"DELETE FROM samples WHERE serial IN {listed(going)}")

    def sweep(self, lost: Iterable[int]) -> None:
        """Overwrite the samples that no event names, but for these, which nothing can bring back."""
        named = f"SELECT sample FROM events WHERE sample AND number NOT IN {listed(lost)}"
        self._database.delete(f"DELETE FROM samples WHERE serial NOT IN ({named})", overwrite=True)

    def clear(self) -> bool:
        """Say whether a lesson had one."""
        had_any = self._database.value("SELECT 1 FROM samples LIMIT 1")
        self._database.run("DELETE FROM samples")
        self._database.run("DELETE FROM waiting")
        return bool(had_any)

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
        self._database.delete("DELETE FROM waiting WHERE id = ifnull(?, id)", frame_id, overwrite=True)


def digest(embedding: Embedding) -> int:
    """Tells a retried lesson from another under the same id."""
    description, numbers = pack_embedding(embedding)
    return zlib.crc32(numbers or _sorted_json(description).encode())


def _bytes(samples: Iterable[tuple[int, int]]) -> int:
    return sum(size for _, size in samples)

"""Which lessons a learner holds, so that a merge can tell what is new.

A lesson leaves a stamp: a hash of its id, label and embedding. Stamps name no learner, so copies, backups, undo and
knowledge that comes back round need no care, and their number does not depend on the number of sources.
"""

import zlib
from array import array
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from edge_cl.types import Arrays, Embedding

KEPT = 1024
"""Of a label with over three times as many stamps, this many of the latest stay, and this many of the smallest."""
LATEST = KEPT // 4
"""The part of another's latest stamps that is judged one by one. The rest is slack, for lessons given since."""
EVERY = 2**64 - 1

Hashes = NDArray[np.uint64]


class Stamps:
    """One label's stamps, in order of arrival. None up to `ceiling` has been dropped.

    Those are a bottom-k sketch: the same random sample of the lessons in every learner, by which the rest is estimated.
    A sample would miss a single correction among a million lessons, so the latest are kept too.
    """

    def __init__(self, hashes: Iterable[int] = (), ceiling: int = EVERY) -> None:
        self._hashes, self.ceiling = array("Q", hashes), ceiling

    @property
    def hashes(self) -> Hashes:
        return np.array(self._hashes, np.uint64)

    def add(self, stamp: int) -> None:
        self._hashes.append(stamp)
        if len(self._hashes) > 3 * KEPT:
            self._thin(np.zeros(0, np.uint64))

    def unite(self, other: "Stamps") -> None:
        self.ceiling = min(self.ceiling, other.ceiling)
        theirs = other.hashes
        wanted = (theirs <= np.uint64(self.ceiling)) | (np.arange(len(theirs)) >= len(theirs) - LATEST)
        self._hashes.extend(theirs[wanted & ~np.isin(theirs, self.hashes)].tolist())
        if len(self._hashes) > 3 * KEPT:
            self._thin(theirs[-LATEST:])

    def count_new(self, lessons: int, held: Hashes, ceiling: int) -> int:
        """How many of these `lessons` a learner lacks that holds the sorted stamps `held`, complete up to `ceiling`.

        Exact while neither has dropped a stamp. After that, a latest stamp that may have been dropped leans towards
        being new: a lesson that counts twice does less harm than one that is lost.
        """
        hashes = self.hashes
        missing = held.searchsorted(hashes, "left") == held.searchsorted(hashes, "right")
        sampled = hashes <= np.uint64(min(ceiling, self.ceiling))
        latest = np.arange(len(hashes)) >= len(hashes) - LATEST
        earlier = missing[sampled & ~latest]
        new = max(lessons - latest.sum(), len(earlier)) * earlier.mean() if len(earlier) else 0.0
        certain = missing[latest & (hashes <= np.uint64(ceiling))]
        doubtful = missing[latest & (hashes > np.uint64(ceiling))].sum()
        likely = (certain.sum() + 1) / (len(certain) + 1)
        return min(round(new + certain.sum() + np.ceil(doubtful * likely)), lessons)

    def _thin(self, spared: Hashes) -> None:
        hashes = self.hashes
        self.ceiling = min(self.ceiling, int(np.partition(hashes, KEPT)[KEPT]))
        kept = (hashes <= np.uint64(self.ceiling)) | np.isin(hashes, spared)
        kept[-KEPT:] = True
        self._hashes = array("Q", hashes[kept].tolist())


class Provenance:
    """The stamps of each label, by its number. Those of the lessons that say "unknown" are under `UNKNOWN`."""

    UNKNOWN = -1

    def __init__(self) -> None:
        self._stamps = [Stamps()]

    def __getitem__(self, label: int) -> Stamps:
        """A label that has had no lesson gets its place when it is first asked for."""
        while len(self._stamps) < label + 2:
            self._stamps.append(Stamps())
        return self._stamps[label + 1]

    @property
    def hashes(self) -> Hashes:
        return np.concatenate([stamps.hashes for stamps in self._stamps])

    def record(self, label: int, name: str | None, lesson_id: str | None, embedding: Embedding) -> int:
        """Return the stamp. Two learners may each have a lesson with the id "1", so the embedding counts too."""
        numbers = embedding[0] if isinstance(embedding, tuple) else embedding
        content = numbers.tobytes() if isinstance(numbers, np.ndarray) else ascii(numbers).encode()
        stamp = stamp_of(name, lesson_id, zlib.crc32(content))
        self[label].add(stamp)
        return stamp

    def join(self, old: int, new: int) -> None:
        self[new].unite(self[old])
        self.remove(old)

    def remove(self, label: int) -> None:
        self._stamps.remove(self[label])

    def save(self) -> Arrays:
        sizes = [(len(stamps.hashes), stamps.ceiling) for stamps in self._stamps]
        return {"stamps": self.hashes.astype("<u8"), "stamp_sizes": np.array(sizes, "<u8")}

    def load(self, arrays: Arrays) -> None:
        lengths, ceilings = arrays["stamp_sizes"].T
        parts = np.split(arrays["stamps"], lengths.cumsum()[:-1].tolist())
        self._stamps = [Stamps(part.tolist(), int(ceiling)) for part, ceiling in zip(parts, ceilings, strict=True)]


def stamp_of(*parts: object) -> int:
    return int.from_bytes(blake2b(ascii(parts).encode(), digest_size=8).digest())

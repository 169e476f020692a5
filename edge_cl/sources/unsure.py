"""The latest frames and sounds that a learner was not sure of, waiting in memory for a label."""

import itertools
import time
from dataclasses import dataclass

from edge_cl import limits
from edge_cl.errors import NotFoundError
from edge_cl.results import Answer
from edge_cl.sources.frames import Thumbnail, has_changed

_CONFIDENT = 0.6
_KEPT_SECONDS = 24 * 3600
# Scenes that differ by less are one question to their owner.
_ANOTHER_SCENE = 0.05


@dataclass(frozen=True, slots=True)
class Unsure:
    """What the learner made of a waiting sample, and when."""

    id: int
    time: float
    best: str | None
    confidence: float


@dataclass(frozen=True, slots=True)
class Waiting:
    """The cropped sample as a file."""

    about: Unsure
    content: bytes
    media_type: str
    thumbnail: Thumbnail | None


class UnsureQueue:
    """One thread at a time may change it; any may read it."""

    def __init__(self) -> None:
        self._waiting: tuple[Waiting, ...] = ()
        # From the clock, so that a page that outlives a restart cannot label another sample than it shows.
        self._ids = itertools.count(time.time_ns() // 10**6)

    def listed(self) -> list[Unsure]:
        """Newest first."""
        return [one.about for one in self._waiting]

    def wants(self, answer: Answer, thumbnail: Thumbnail | None) -> bool:
        """Whether the answer is a doubtful one, about a scene that is not waiting already."""
        doubtful = answer.label is None or answer.confidence < _CONFIDENT
        return doubtful and all(has_changed(one.thumbnail, thumbnail, _ANOTHER_SCENE) for one in self._waiting)

    def add(self, answer: Answer, content: bytes, media_type: str, thumbnail: Thumbnail | None) -> int:
        about = Unsure(
            next(self._ids), time.time(), None if answer.best is None else str(answer.best), answer.confidence
        )
        self._waiting = (Waiting(about, content, media_type, thumbnail), *self._waiting)[: limits.UNSURE_SAMPLES]
        return about.id

    def get(self, id: int) -> Waiting:
        for one in self._waiting:
            if one.about.id == id:
                return one
        raise NotFoundError("That sample is not waiting any more: it was labelled, dismissed or pushed out.")

    def remove(self, id: int | None) -> None:
        self._waiting = tuple(one for one in self._waiting if one.about.id != id)

    def remove_like(self, thumbnail: Thumbnail | None) -> None:
        """A scene has been taught, so there is no need to ask about it."""
        self._waiting = tuple(one for one in self._waiting if has_changed(one.thumbnail, thumbnail, _ANOTHER_SCENE))

    def expire(self) -> None:
        self._waiting = tuple(one for one in self._waiting if time.time() - one.about.time < _KEPT_SECONDS)

    def clear(self) -> None:
        self._waiting = ()

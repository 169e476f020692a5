"""The latest samples that a learner was not sure of, waiting for a label."""

import itertools
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from edge_cl import limits
from edge_cl.errors import NotFoundError
from edge_cl.kinds.base import SmallCopy
from edge_cl.regions import Box
from edge_cl.results import Answer
from edge_cl.sources.frames import Frame, Thumbnail, changed_share
from edge_cl.sources.state import Unsure
from edge_cl.types import Matrix

_CONFIDENT = 0.6
_KEPT_SECONDS = 24 * 3600
# Scenes that differ by less are one question to their owner. A garage door may be no more than a hundredth.
_ANOTHER_SCENE = 0.004


@dataclass(frozen=True, slots=True, eq=False)
class Waiting:
    """The file is the whole frame, which all its waiting regions share. `frame` is None for one of an earlier run."""

    about: Unsure
    file: SmallCopy
    box: Box | None
    thumbnail: Thumbnail | None
    frame: int | None


class UnsureQueue:
    """One thread at a time may change it; any may read it."""

    def __init__(self) -> None:
        self.waiting: tuple[Waiting, ...] = ()
        """Newest first."""
        self.room = limits.UNSURE_SAMPLES
        self.taught: OrderedDict[str, list[Waiting]] = OrderedDict()
        """Those that the latest lessons have ended, by lesson id. They come back if it is undone."""
        # From the clock, so that a page that outlives a restart cannot label another sample than it shows.
        self._ids = itertools.count(time.time_ns() // 10**6)

    def wants(self, answer: Answer, frame: Frame, region: str | None, weights: Matrix | None) -> bool:
        """Whether the answer is a doubtful one, about a scene that is not waiting already."""
        doubtful = answer.doubt != "blank" and (answer.label is None or answer.confidence < _CONFIDENT)
        return doubtful and not self.like(frame, region, weights)

    def like(self, frame: Frame, region: str | None, weights: Matrix | None) -> list[Waiting]:
        """Those that show the same as that part of the frame, both as a whole and where the learner looks."""
        thumbnail = frame.thumbnails.get(region)

        def difference(one: Waiting) -> float:
            return max(changed_share(one.thumbnail, thumbnail, counted) for counted in (None, weights))

        here = (one for one in self.waiting if one.about.region == region)
        return [one for one in here if one.frame == frame.number or difference(one) < _ANOTHER_SCENE]

    def add(self, answer: Answer, frame: Frame, region: str | None, box: Box | None) -> None:
        best = None if answer.best is None else str(answer.best)
        about = Unsure(next(self._ids), frame.time, best, answer.confidence, region)
        self.put([Waiting(about, frame.file, box, frame.thumbnails.get(region), frame.number)])

    def put(self, more: Iterable[Waiting]) -> None:
        waiting = sorted({one.about.id: one for one in (*self.waiting, *more)}.values(), key=lambda one: -one.about.id)
        while len(waiting) > self.room:
            waiting.remove(_least_missed(waiting))
        self.waiting = tuple(waiting)

    def get(self, id: int) -> Waiting:
        for one in self.waiting:
            if one.about.id == id:
                return one
        raise NotFoundError("That sample is not waiting any more: it was labelled, dismissed or pushed out.")

    def answer(self, lesson: str, answered: list[Waiting]) -> None:
        """A lesson has made those needless."""
        if answered:
            self.taught[lesson] = answered
            self.keep(lambda one: one not in answered)
        while len(self.taught) > self.room:
            self.taught.popitem(last=False)

    def keep(self, condition: Callable[[Waiting], bool]) -> None:
        self.waiting = tuple(filter(condition, self.waiting))

    def expire(self) -> None:
        oldest = time.time() - _KEPT_SECONDS
        self.keep(lambda one: one.about.time > oldest)
        for lesson in [lesson for lesson, answered in self.taught.items() if answered[0].about.time <= oldest]:
            del self.taught[lesson]

    def clear(self) -> None:
        self.waiting = ()
        self.taught.clear()


def _least_missed(waiting: list[Waiting]) -> Waiting:
    """The older of the two that are most alike, so that a swaying tree does not push out the one frame that matters."""
    pairs = [(new, old) for new, old in itertools.combinations(waiting, 2) if new.about.region == old.about.region]
    closest = min(
        pairs, key=lambda pair: (changed_share(pair[0].thumbnail, pair[1].thumbnail), pair[1].about.id), default=waiting
    )
    return closest[-1]

"""With `keep_samples`, the waiting samples are also in the learner's file, and so outlast a restart."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict

from edge_cl.errors import EdgeCLError
from edge_cl.kinds.base import SmallCopy
from edge_cl.learner import Learner, waiting_of
from edge_cl.regions import Layout
from edge_cl.sources.frames import thumbnails
from edge_cl.sources.learners import AnyLearner
from edge_cl.sources.state import Unsure
from edge_cl.sources.unsure import UnsureQueue, Waiting

_log = logging.getLogger(__name__)

# A scene that is always new and doubtful must not wear out the card. What is over this waits, at worst for the stop.
_BURST_BYTES = 16 * 2**20
_BYTES_A_SECOND = 1_000


class Keeper:
    """Makes the file's waiting samples match the queue's."""

    def __init__(self, queue: UnsureQueue, borrow: Callable[[], AbstractContextManager[AnyLearner]]) -> None:
        self.is_on = False
        self._queue, self._borrow = queue, borrow
        self._stored: set[int] = set()
        self._spent_until = 0.0

    def load(self, learner: AnyLearner, keeps_samples: bool, layout: Layout) -> None:
        """Take up what the learner's file has."""
        self.is_on, self._stored = keeps_samples and isinstance(learner, Learner), set()
        if not (self.is_on and isinstance(learner, Learner)):
            return
        known = {one.about.id for one in self._queue.waiting}
        for _, content, media_type, about in waiting_of(learner).all():
            box, unsure = about["box"], Unsure(**about["unsure"])
            self._stored.add(unsure.id)
            with suppress(EdgeCLError):  # its region may have gone
                if unsure.id not in known and layout.box(unsure.region) == box:
                    thumbnail = thumbnails(content, layout)[unsure.region] if media_type == "image/jpeg" else None
                    self._queue.put([Waiting(unsure, SmallCopy(content, media_type), box, thumbnail, None)])

    def save(self, everything: bool = False) -> None:
        if not self.is_on:
            return
        waiting = {one.about.id: one for one in self._queue.waiting}
        gone, new = self._stored - waiting.keys(), []
        for id in waiting.keys() - self._stored:
            if everything or self._afford(len(waiting[id].file.content)):
                new.append(waiting[id])
        if not (gone or new):
            return
        self._stored = self._stored - gone | {one.about.id for one in new}
        try:
            with self._borrow() as learner:
                assert isinstance(learner, Learner)
                for id in gone:
                    waiting_of(learner).remove(str(id))
                for one in new:
                    waiting_of(learner).put(str(one.about.id), *one.file, {"unsure": asdict(one.about), "box": one.box})
        except EdgeCLError as error:
            _log.warning("The samples that wait for a label may not outlast a restart. %s", error)

    def _afford(self, size: int) -> bool:
        now = time.monotonic()
        if self._spent_until - now > _BURST_BYTES / _BYTES_A_SECOND:
            return False
        self._spent_until = max(self._spent_until, now) + size / _BYTES_A_SECOND
        return True

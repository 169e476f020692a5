"""The frames that a watch keeps so that they can be taught: those it has shown, and those that wait for a label."""

import itertools
import logging
import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from edge_cl import limits
from edge_cl.errors import EdgeCLError, NotFoundError
from edge_cl.kinds import kind_named
from edge_cl.kinds.base import SmallCopy
from edge_cl.regions import Layout
from edge_cl.results import Answer, Knock
from edge_cl.sources.change import Thumbnail, changed_share, is_same_scene, thumbnails
from edge_cl.sources.frames import Frame
from edge_cl.sources.learners import Borrow, WatchedLearner
from edge_cl.sources.state import Unsure
from edge_cl.types import Kind, Matrix

_log = logging.getLogger(__name__)

_SHOWN_FRAMES, _SHOWN_BYTES = 60, 16 * 2**20
_CONFIDENT = 0.6
_WAITING_SECONDS = 24 * 3600
# A scene that is always new and doubtful must not wear out the card. What is over this waits, at worst for the stop.
_BURST_BYTES, _BYTES_A_SECOND = 16 * 2**20, 1_000


@dataclass(slots=True, eq=False)
class Question:
    """A part of a frame that waits for a label. All regions of one frame share it."""

    about: Unsure
    frame: Frame
    thumbnail: Thumbnail | None
    knock: Knock | None = None


class KeptFrames:
    """They are in memory. While it `is_storing`, those that wait are in the learner's file too.

    Any thread may show and find frames, and read `waiting`. All else is for the thread that has the watch's turn.
    """

    def __init__(self, borrow: Borrow) -> None:
        self.waiting: tuple[Question, ...] = ()
        """Newest first."""
        self.is_storing = False
        self._borrow = borrow
        self._layout = Layout()
        self._shown: OrderedDict[int, Frame] = OrderedDict()
        self._showing = threading.Lock()
        self._answered: OrderedDict[str, list[Question]] = OrderedDict()
        """The questions that the latest lessons have ended, by lesson id."""
        self._undone: set[str] = set()
        self._stored: set[int] = set()
        self._spent_until = 0.0
        # From the clock, so that a page that outlives a restart cannot label another sample than it shows.
        self._ids = itertools.count(time.time_ns() // 10**6)

    def show(self, frame: Frame) -> Frame:
        """Keep a frame for a while, so that it can be taught when others have followed."""
        small = frame.small
        with self._showing:
            self._shown[frame.number] = small
            sizes = [len(one.file.content) for one in self._shown.values()]
            while len(sizes) > _SHOWN_FRAMES or sum(sizes[:-1]) > _SHOWN_BYTES:
                self._shown.popitem(last=False)
                del sizes[0]
        return small

    def shown(self, number: int) -> Frame:
        if frame := self._shown.get(number):
            return frame
        raise NotFoundError("That frame is gone. Teach the current one.")

    def question(self, id: int) -> Question:
        for one in self.waiting:
            if one.about.id == id:
                return one
        raise NotFoundError("That sample is not waiting any more: it was labelled, dismissed or pushed out.")

    def offer(self, frame: Frame, region: str | None, answer: Answer, weights: Matrix | None) -> bool:
        """Let that part of the frame wait if the answer is doubtful, and no such scene waits. Say whether it does."""
        is_weak = answer.label is not None and answer.confidence < _CONFIDENT
        if answer.doubt in ("blank", "blocked") or not (answer.doubt or is_weak) or self.like(frame, region, weights):
            return False
        best = None if answer.best is None else str(answer.best)
        about = Unsure(next(self._ids), frame.time, best, answer.confidence, region, self._layout.box(region))
        about = replace(about, value=answer.value, low=answer.low, high=answer.high, seconds=frame.seconds)
        self._put([Question(about, frame.small, frame.thumbnails.get(region), answer.knock)])
        return True

    def like(self, frame: Frame, region: str | None, weights: Matrix | None) -> list[Question]:
        """Those that show the same as that part of the frame."""
        thumbnail = frame.thumbnails.get(region)
        here = (one for one in self.waiting if one.about.region == region)
        return [
            one for one in here if one.frame.number == frame.number or is_same_scene(one.thumbnail, thumbnail, weights)
        ]

    def answer(self, lesson: str, questions: list[Question]) -> None:
        """A lesson has made those needless. They come back if it is undone."""
        if questions:
            self._answered[lesson] = questions
            self.remove(questions)
        while len(self._answered) > self._room:
            self._answered.popitem(last=False)

    def remove(self, questions: Collection[Question]) -> None:
        self.waiting = tuple(one for one in self.waiting if one not in questions)

    def expire(self) -> None:
        oldest = time.time() - _WAITING_SECONDS
        self.remove([one for one in self.waiting if one.about.time <= oldest])
        for lesson in [lesson for lesson, questions in self._answered.items() if questions[0].about.time <= oldest]:
            del self._answered[lesson]

    def clear(self) -> None:
        self.waiting = ()
        self._answered.clear()
        with self._showing:
            self._shown.clear()

    def follow(self, learner: WatchedLearner, layout: Layout) -> None:
        """The learner has changed: lessons may have been undone or redone, and regions renamed, moved or removed."""
        self._layout = layout
        if self._answered:
            standing = {lesson.id for lesson in learner.verbs.lessons(ids=list(self._answered))}
            undone = self._answered.keys() - standing
            self.remove([one for lesson in self._undone & standing for one in self._answered[lesson]])
            self._put(one for lesson in undone - self._undone for one in self._answered[lesson])
            self._undone = undone
        self.waiting = tuple(one for one in self.waiting if self._place(one))

    def load(self, learner: WatchedLearner, kind: Kind, keeps_samples: bool) -> None:
        """Take up what the learner's file has."""
        store = learner.waiting if keeps_samples else None
        self.is_storing, self._stored = store is not None, set()
        known = {one.about.id for one in self.waiting}
        for _, content, media_type, stored in store.all() if store else ():
            about = replace(Unsure(**stored["unsure"]), box=stored["box"])
            self._stored.add(about.id)
            with suppress(EdgeCLError):
                frame = Frame(-about.id, kind, kind_named(kind).from_file(content), time=about.time)
                frame.file = SmallCopy(content, media_type)
                if about.id not in known and self._place(question := Question(about, frame, None)):
                    if kind == "picture":
                        question.thumbnail = thumbnails(content, self._layout)[question.about.region]
                    self._put([question])

    def save(self, everything: bool = False) -> None:
        """Make the learner's file match."""
        if not self.is_storing:
            return
        waiting = {one.about.id: one for one in self.waiting}
        gone = self._stored - waiting.keys()
        new = [one for id, one in waiting.items() if id not in self._stored and (everything or self._afford(one))]
        if not (gone or new):
            return
        self._stored = self._stored - gone | {one.about.id for one in new}
        try:
            with self._borrow() as learner:
                assert learner.waiting
                for id in gone:
                    learner.waiting.remove(str(id))
                for one in new:
                    stored = {"unsure": asdict(one.about), "box": one.about.box}
                    learner.waiting.put(str(one.about.id), *one.frame.file, stored)
        except EdgeCLError as error:
            _log.warning("The samples that wait for a label may not outlast a restart. %s", error)

    @property
    def _room(self) -> int:
        return limits.UNSURE_SAMPLES + len(self._layout.regions)

    def _put(self, more: Iterable[Question]) -> None:
        by_id = {one.about.id: one for one in (*self.waiting, *more)}
        waiting = [by_id[id] for id in sorted(by_id, reverse=True)]
        while len(waiting) > self._room:
            waiting.remove(_least_missed(waiting))
        self.waiting = tuple(waiting)

    def _place(self, question: Question) -> bool:
        """Give it the present name of the part with its box, and say whether there is one."""
        about = question.about
        names = [name for name, box in self._layout.parts.items() if box == about.box]
        if names and about.region not in names:
            question.about = replace(about, region=names[0])
        return bool(names)

    def _afford(self, question: Question) -> bool:
        now = time.monotonic()
        if self._spent_until - now > _BURST_BYTES / _BYTES_A_SECOND:
            return False
        self._spent_until = max(self._spent_until, now) + len(question.frame.file.content) / _BYTES_A_SECOND
        return True


def _least_missed(waiting: list[Question]) -> Question:
    """The older of the two that are most alike, so that a swaying tree does not push out the one frame that matters.

    They are of the region that has most questions.
    """
    by_region: dict[str | None, list[Question]] = defaultdict(list)
    for one in waiting:
        by_region[one.about.region].append(one)
    most = max(by_region.values(), key=len)
    pairs = itertools.combinations(most, 2)
    closest = min(
        pairs, key=lambda pair: (changed_share(pair[0].thumbnail, pair[1].thumbnail), pair[1].about.id), default=waiting
    )
    return closest[-1]

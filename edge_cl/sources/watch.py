"""One source's frames meet one learner. It has no thread of its own: it is shown frames and told that time passes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from edge_cl.errors import BlankSampleError, EdgeCLError, NotFoundError, StateError, quote
from edge_cl.results import Answer, Event, Lesson
from edge_cl.sources.config import Crop, WatchConfig
from edge_cl.sources.crops import CropFile
from edge_cl.sources.frames import Eye, Frame, cropped, encode, has_changed
from edge_cl.sources.state import CONNECTING, Debouncer, WatchState
from edge_cl.sources.unsure import UnsureQueue
from edge_cl.types import Kind, Sample

if TYPE_CHECKING:
    from edge_cl.client import Client
    from edge_cl.learner import Learner

# A change too small to notice, or a new setting, shows after this long at the latest.
_REJUDGE_SECONDS = 60
_SECONDS_BETWEEN_UNSURE_FRAMES = 5
_SHOWN_FRAMES = 6


class Learners(Protocol):
    """How watches reach their learners, which differs inside the server and outside."""

    def ensure(self, name: str, backbone: str) -> None:
        """Create the learner unless it exists."""

    def borrow(self, name: str) -> AbstractContextManager["Learner | Client"]:
        """Lend it for a moment."""

    def changed(self, name: str, verb: str, result: object) -> None:
        """Hear that a watch has changed it."""


class Watch:
    """Any thread may call it. `state` never waits, and `listeners` hear when availability or labels change."""

    def __init__(
        self,
        name: str,
        config: WatchConfig,
        learners: Learners,
        folder: Path,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self.config = name, config
        self.kind: Kind = "sound" if config.type in ("microphone", "recording") else "picture"
        self.listeners: list[Callable[[WatchState], None]] = []
        self.unsure = UnsureQueue()
        self.frames_seen = self.frames_judged = 0
        self._learners, self._clock = learners, clock
        self._lock = threading.RLock()
        self._crop_file = CropFile(folder, name, config.crop)
        self._crop = self._crop_file.load()
        self._eye = Eye(config)
        self._debouncer = Debouncer(config.debounce)
        self._shown: deque[Frame] = deque(maxlen=_SHOWN_FRAMES)
        self._frame: Frame | None = None
        self._judged: Frame | None = None
        self._answer: Answer | None = None
        self._queued: tuple[int, int] | None = None  # the last frame that was queued, and its id there
        self._labels: list[str] | None = None
        self._revision: list[Event] | None = None
        self._source_problem: str | None = CONNECTING
        self._frame_problem: str | None = None
        self._bad_frames = 0
        self._closed = self._unasked = False
        self._heard_at = self._frame_at = self._judged_at = clock()
        self._queued_at = clock() - _SECONDS_BETWEEN_UNSURE_FRAMES
        self.state = self._snapshot()

    def see(self, sample: Sample | None) -> None:
        """Take what the source gave: a frame, or None as a sign of life."""
        with self._turn():
            if self._closed:
                return
            self._source_problem = None
            try:
                if sample is not None:
                    self._see(sample)
                    self._frame_problem, self._bad_frames = None, 0
            except EdgeCLError as error:
                # One torn frame among many is no outage.
                self._bad_frames += 1
                if self._bad_frames > 1 or self._judged is None or not self._is_camera:
                    self._frame_problem = str(error)
                    self._drop_scene()
            self._heard_at = self._clock()

    def lose(self, problem: str) -> None:
        """The source has failed."""
        with self._turn():
            self._source_problem, self._frame_problem = problem, None
            self._drop_scene()

    def tick(self) -> None:
        """Notice what no frame tells: a source that hangs, a sound that is over, and lessons from elsewhere."""
        with self._turn():
            if self._closed:
                return
            now, config = self._clock(), self.config
            self.unsure.expire()
            if not self._source_problem and now - self._heard_at > config.timeout + 2 / config.fps:
                self.lose(f"The source has given nothing for {config.timeout:g} seconds.")
            if self.kind == "sound" and self._debouncer.label is not None and now - self._frame_at > config.hold:
                self._debouncer.take(None)
            try:
                self._follow_learner()
            except EdgeCLError as error:
                self._frame_problem, self._revision = str(error), None
                self._drop_scene()

    def show(self) -> tuple[int, bytes, str]:
        """The current frame's number, file and media type. It is kept a while, so that what was shown can be taught."""
        frame = self._current()
        if all(shown.number != frame.number for shown in list(self._shown)):
            self._shown.append(frame)
        return frame.number, *encode(frame.sample, self.kind)

    def teach(self, label: str, number: int | None = None) -> Lesson:
        """Teach the current frame, or the one with that number."""
        with self._turn():
            frames = [self._current()] if number is None else [*self._shown, *filter(None, [self._frame])]
            frame = next((frame for frame in frames if number in (None, frame.number)), None)
            if frame is None:
                raise NotFoundError("That frame is gone. Teach the current one.")
            lesson = self._learn(cropped(frame.sample, self._crop), label)
            self.unsure.remove_like(frame.thumbnail)
            if self._queued and self._queued[0] == frame.number:
                self.unsure.remove(self._queued[1])
            return lesson

    def teach_unsure(self, id: int, label: str) -> Lesson:
        """Teach a waiting sample, which then waits no more."""
        with self._turn():
            lesson = self._learn(self.unsure.get(id).content, label)
            self.unsure.remove(id)
            return lesson

    def dismiss(self, id: int) -> None:
        with self._turn():
            self.unsure.remove(self.unsure.get(id).about.id)

    def undo(self) -> list[Event]:
        """Take back the learner's last change."""
        with self._turn():
            with self._learners.borrow(self.name) as learner:
                events = learner.undo()
            self._learners.changed(self.name, "undo", events)
            self.tick()
            return events

    def set_crop(self, crop: Crop | None) -> None:
        """Keep the crop, and judge the scene through it at once."""
        with self._turn():
            if self.kind != "picture":
                raise StateError(f"{quote(self.name)} listens to sounds, which have no crop.")
            self._crop_file.save(crop)
            self._crop, frame = crop, self._frame
            self.unsure.clear()
            self._drop_scene()
            if frame:
                self.see(frame.sample)

    def close(self) -> None:
        """Wait for work that has begun, and touch the learner no more."""
        with self._lock:
            self._closed = True

    @property
    def _is_camera(self) -> bool:
        return self.kind == "picture" and self.config.type != "folder"

    def _see(self, sample: Sample) -> None:
        now, judged = self._clock(), self._judged
        self.frames_seen += 1
        thumbnail = self._eye.glance(sample, self._crop, now) if self.kind == "picture" else None
        self._frame = frame = Frame(self.frames_seen, sample, thumbnail)
        is_new = judged is None or has_changed(judged.thumbnail, thumbnail, self.config.change)
        self._unasked = self._unasked or is_new
        if is_new or now - self._judged_at > _REJUDGE_SECONDS:
            self._judge(frame)
        self._queue_if_unsure(frame, now)
        if self._is_camera:
            self._debouncer.offer(self._answered(), now)
        else:
            self._debouncer.take(self._answered())
        self._frame_at = self._clock()

    def _judge(self, frame: Frame) -> None:
        with self._learners.borrow(self.name) as learner:
            self._answer = learner.predict(cropped(frame.sample, self._crop), remember=False)
        self._judged, self._judged_at = frame, self._clock()
        self.frames_judged += 1

    def _answered(self) -> str | None:
        return None if self._answer is None or self._answer.label is None else str(self._answer.label)

    def _queue_if_unsure(self, frame: Frame, now: float) -> None:
        if self._is_camera and now - self._queued_at < _SECONDS_BETWEEN_UNSURE_FRAMES:
            return  # someone who walks by must not push out all else
        unasked, self._unasked = self._unasked, False
        if unasked and self._answer and self.unsure.wants(self._answer, frame.thumbnail):
            try:
                file = encode(cropped(frame.sample, self._crop), self.kind)
            except BlankSampleError:
                return
            self._queued, self._queued_at = (frame.number, self.unsure.add(self._answer, *file, frame.thumbnail)), now

    def _follow_learner(self) -> None:
        """If the learner has changed, its new answer counts at once."""
        with self._learners.borrow(self.name) as learner:
            revision = learner.history(1)
            if revision == self._revision:
                return
            self._labels, was_lost, self._revision = list(learner.labels), self._revision is None, revision
        if self._frame is None:
            self._frame_problem = None if was_lost and not self._bad_frames else self._frame_problem
            return
        self._judge(self._frame)
        # A sound that is over must not set off its automation when it is labelled.
        if self.kind == "picture" or self._clock() - self._frame_at <= self.config.hold:
            self._debouncer.take(self._answered())

    def _learn(self, sample: Sample, label: str) -> Lesson:
        with self._learners.borrow(self.name) as learner:
            lesson = learner.learn(sample, label)
        self._learners.changed(self.name, "learn", lesson)
        self.tick()
        return lesson

    def _current(self) -> Frame:
        if (frame := self._frame) is None:
            raise StateError(self.state.problem or "The source has given nothing yet. Try again when it has.")
        return frame

    def _drop_scene(self) -> None:
        self._frame = self._judged = self._answer = None
        self._debouncer.reset()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                before, now = self.state, self._snapshot()
                self.state = now
                if (before.problem, before.label, before.labels) != (now.problem, now.label, now.labels):
                    for listener in self.listeners:
                        listener(now)

    def _snapshot(self) -> WatchState:
        problem = self._source_problem or self._frame_problem
        return WatchState(
            name=self.name,
            source=self.config.type,
            kind=self.kind,
            available=problem is None,
            problem=problem,
            label=self._debouncer.label,
            since=self._debouncer.since,
            answer=self._answer,
            frame=self._frame.number if self._frame else None,
            crop=self._crop.model_dump() if self._crop else None,
            unsure=self.unsure.listed(),
            labels=self._labels,
        )

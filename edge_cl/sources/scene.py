"""Frames become answers and labels. Only the parts that have changed are judged."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from edge_cl.regions import Layout
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.frames import Frame, thumbnails
from edge_cl.sources.learners import AnyLearner, embed_once
from edge_cl.sources.parts import Debouncer, Part
from edge_cl.sources.readers.base import SourceError
from edge_cl.sources.unsure import UnsureQueue
from edge_cl.types import Kind, Sample

# One part is judged this often regardless, for a change too small to notice or away from where the learner looks.
_REFRESH_SECONDS = 60
_SECONDS_BETWEEN_QUESTIONS = 5
_SOUND_HOLD_SECONDS = 3.0


class Scene:
    """The current frame, and the state of each of its parts."""

    def __init__(
        self, config: WatchConfig, kind: Kind, borrow: Callable[[], AbstractContextManager[AnyLearner]]
    ) -> None:
        self.kind = kind
        self.layout = Layout()
        self.frame: Frame | None = None
        self.parts: dict[str | None, Part] = {}
        self.embedded = 0
        self._config, self._borrow = config, borrow
        self._frame_at = self._content_since = self._refreshed_at = 0.0
        self._content: int | None = None
        self._ends_after = _SOUND_HOLD_SECONDS if config.hold is None else config.hold
        self.drop()

    @property
    def is_camera(self) -> bool:
        return self.kind == "picture" and self._config.type != "folder"

    def is_quiet(self, now: float) -> bool:
        """Whether there is nothing to have a label: no sample yet, or a sound that is over."""
        return self.frame is None or (self.kind == "sound" and now - self._frame_at > self._ends_after)

    def drop(self) -> None:
        self.frame = None
        self.parts = {name: self._new_part(name) for name in self.layout.parts}

    def see(self, number: int, sample: Sample, clock: Callable[[], float]) -> None:
        now, before = clock(), self.frame
        frame = Frame(number, self.kind, sample)
        if self.kind == "picture":
            if before and isinstance(sample, bytes) and sample == before.sample:
                frame.thumbnails = before.thumbnails
            else:
                frame.thumbnails = thumbnails(sample, self.layout, self._config.black)
            self._check_frozen(sample, now)
        self.frame = frame
        changed = [part for part in self.parts.values() if part.change(frame) >= self._config.change]
        self.look(frame, changed or self._stalest(frame, now), now)
        for part in self.parts.values():
            part.may_ask, part.is_moving = part.may_ask or part in changed, part in changed
            part.debouncer.offer(part.answered, now)
        self._frame_at = clock()

    def tick(self, now: float) -> None:
        """Where no frames come to repeat it, the last answer stands as time passes."""
        if self.frame and not self.is_camera:
            for part in self.parts.values():
                part.debouncer.offer(None if self.is_quiet(now) else part.answered, now)

    def look(self, frame: Frame, parts: list[Part], now: float) -> None:
        """Embed and judge those parts of the frame."""
        if not parts:
            return
        with self._borrow() as learner:
            embedded = embed_once(learner, frame.sample, [part.name for part in parts])
            for part, one in zip(parts, embedded, strict=True):
                answer = learner.predict(one, remember=False, region=part.name)
                part.show(frame, one, now)
                part.judge(answer)
        self.embedded += len(parts)

    def follow(self, layout: Layout, is_replaced: bool, now: float) -> None:
        """The learner has changed. Its new answers count at once, and only new parts are embedded for them."""
        old, frame = self.layout.parts, self.frame
        kept = {name for name, box in layout.parts.items() if not is_replaced and name in old and old[name] == box}
        self.parts = {name: self.parts[name] if name in kept else self._new_part(name) for name in layout.parts}
        is_other, self.layout = layout != self.layout, layout
        if frame is None:
            return
        if is_other:
            frame.thumbnails = thumbnails(frame.sample, layout)
        with self._borrow() as learner:
            for part in self.parts.values():
                if part.answer:
                    part.judge(learner.predict(part.prepared, remember=False, region=part.name))
        # It may look elsewhere now, where it has been ignoring a change.
        unseen = [part for part in self.parts.values() if not part.answer or self._has_missed(part, frame)]
        self.look(frame, unseen, now)
        for part in self.parts.values():
            part.may_ask = part.may_ask or part in unseen
            # A sound that is over must not set off its automation when it is labelled.
            part.debouncer.take(None if self.is_quiet(now) else part.answered)

    def ask(self, queue: UnsureQueue, now: float) -> None:
        """Let the new and doubtful parts of the frame wait for a label."""
        is_stream = self.is_camera or self._config.type == "topic"
        for part in self.parts.values():
            # Someone who walks by must not push out all else.
            is_early = is_stream and part.is_moving and now - part.asked_at < _SECONDS_BETWEEN_QUESTIONS
            if self.frame and part.answer and part.may_ask and not is_early:
                part.may_ask = False
                if queue.wants(part.answer, self.frame, part.name, part.weights):
                    queue.add(part.answer, self.frame, part.name, self.layout.box(part.name))
                    part.asked_at = now

    def _new_part(self, name: str | None) -> Part:
        config = self._config
        if self.kind == "sound":
            return Part(name, Debouncer(0, 0))
        return Part(name, Debouncer(0 if config.type == "folder" else config.debounce, config.hold or 0))

    def _has_missed(self, part: Part, frame: Frame) -> bool:
        return part.frame != frame.number and part.change(frame) >= self._config.change

    def _stalest(self, frame: Frame, now: float) -> list[Part]:
        old = [part for part in self.parts.values() if now - part.judged_at > _REFRESH_SECONDS]
        if not old or now - self._refreshed_at < _REFRESH_SECONDS:
            return []
        self._refreshed_at = now
        return [max(old, key=lambda part: (now - part.judged_at) * (0.01 + part.change(frame, everywhere=True)))]

    def _check_frozen(self, sample: Sample, now: float) -> None:
        content = hash(sample) if isinstance(sample, bytes) and self._config.frozen_after else None
        if content is None or content != self._content:
            self._content, self._content_since = content, now
        elif now - self._content_since > (self._config.frozen_after or 0):
            raise SourceError("The camera keeps sending the very same picture. Restart it.")

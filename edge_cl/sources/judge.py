"""Frames become answers and labels. Only the parts that have changed are judged."""

from collections.abc import Callable

from edge_cl.regions import Layout
from edge_cl.results import Knock
from edge_cl.sources.change import thumbnails
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.frames import Frame
from edge_cl.sources.frozen import FreezeCheck
from edge_cl.sources.kept import KeptFrames
from edge_cl.sources.learners import Borrow
from edge_cl.sources.parts import UNSURE, Debouncer, Meaning, Part, Verdict
from edge_cl.types import Kind, Sample

# One part is judged this often regardless, for a change too small to notice or away from where the learner looks.
_REFRESH_SECONDS = 60
_SECONDS_BETWEEN_QUESTIONS = 5
# A sound, or a picture that was published, is an event. Its label stays this long, unless `hold` says otherwise.
_SOUND_SECONDS, _PUBLISHED_PICTURE_SECONDS = 3.0, 3600.0
# Each estimate of one knock differs a little. Cutting thumbnails by every one would make all parts seem to change.
_ANOTHER_KNOCK = Knock(right=0.01, down=0.01, angle=1.0)


class Judge:
    """The current frame, and the state of each of its parts."""

    def __init__(self, config: WatchConfig, kind: Kind, borrow: Borrow) -> None:
        self.kind = kind
        self.layout, self.meaning = Layout(), Meaning()
        self.frame: Frame | None = None
        self.parts: dict[str | None, Part] = {}
        self.knock: Knock | None = None
        self.embedded = 0
        self.is_camera = kind == "picture" and config.type not in ("folder", "topic")
        self.freeze = FreezeCheck(config.frozen_after if self.is_camera else config.frozen_after or 0)
        self._config, self._borrow = config, borrow
        self._frame_at = self._refreshed_at = 0.0
        self._event_seconds = _event_seconds(config, kind)
        self.drop()

    def is_quiet(self, now: float) -> bool:
        """Whether there is nothing to have a label: no sample yet, or an event that is over."""
        return self.frame is None or (self._event_seconds is not None and now - self._frame_at > self._event_seconds)

    def drop(self) -> None:
        self.frame = None
        self.parts = {name: self._new_part(name) for name in self.layout.parts}

    def see(self, number: int, sample: Sample, clock: Callable[[], float]) -> None:
        now, before = clock(), self.frame
        frame = Frame(number, self.kind, sample, self.layout)
        if self.kind == "picture":
            if before and isinstance(sample, bytes) and sample == before.sample:
                frame.thumbnails = before.thumbnails
            else:
                frame.thumbnails = thumbnails(sample, self.layout, self._config.black, self.knock)
            self.freeze.check(sample, now)
        self.frame = frame
        # A camera's next frames give a small fault more chances. A part that comes as one file has no other.
        least_change = 0 if self.meaning.mode == "inspection" and not self.is_camera else self._config.change
        changed = [part for part in self.parts.values() if part.change(frame) >= least_change]
        self.look(frame, changed or self._stalest(frame, now), now)
        for part in self.parts.values():
            part.is_moving = part in changed
            part.may_ask |= part.is_moving
            part.debouncer.offer(part.verdict, now)
        self._frame_at = clock()

    def tick(self, now: float) -> None:
        """Where no frames come to repeat it, the last answer stands as time passes."""
        if self.frame and not self.is_camera:
            for part in self.parts.values():
                part.debouncer.offer(self._standing(part, now), now)

    def look(self, frame: Frame, parts: list[Part], now: float) -> None:
        """Embed and judge those parts of the frame."""
        if not parts:
            return
        with self._borrow() as learner:
            prepared = learner.prepare(frame.sample, [part.name for part in parts])
            for part, one in zip(parts, prepared, strict=True):
                answer = learner.verbs.predict(one, remember=False, region=part.name)
                part.judge(answer, self.meaning)
        self._follow_knock(frame, parts)
        for part, one in zip(parts, prepared, strict=True):
            part.show(frame, one, now)
        self.embedded += len(parts)

    def follow(self, layout: Layout, meaning: Meaning, is_replaced: bool, now: float) -> None:
        """The learner has changed. Its new answers count at once, and only new parts are embedded for them."""
        old, frame = self.layout.parts, self.frame
        kept = {name for name, box in layout.parts.items() if not is_replaced and name in old and old[name] == box}
        self.parts = {name: self.parts[name] if name in kept else self._new_part(name) for name in layout.parts}
        self.layout, self.meaning = layout, meaning
        if frame is None:
            return
        if frame.layout != layout:
            frame.layout, frame.thumbnails = layout, thumbnails(frame.sample, layout, knock=self.knock)
        with self._borrow() as learner:
            for part in self.parts.values():
                if part.answer:
                    part.judge(learner.verbs.predict(part.prepared, remember=False, region=part.name), meaning)
        self._follow_knock(frame, [part for part in self.parts.values() if part.frame == frame.number])
        # It may look elsewhere now, where it has been ignoring a change.
        unseen = [part for part in self.parts.values() if not part.answer or self._has_missed(part, frame)]
        self.look(frame, unseen, now)
        for part in self.parts.values():
            part.may_ask |= part in unseen
            part.debouncer.take(self._standing(part, now))

    def ask(self, kept: KeptFrames, now: float) -> None:
        """Let the new and doubtful parts of the frame wait for a label."""
        is_stream = self.is_camera or (self._config.type == "topic" and self._event_seconds is None)
        for part in self.parts.values():
            # Someone who walks by must not push out all else.
            is_early = is_stream and part.is_moving and now - part.asked_at < _SECONDS_BETWEEN_QUESTIONS
            if self.frame and part.answer and part.may_ask and not is_early:
                part.may_ask = False
                if kept.offer(self.frame, part.name, part.answer, part.weights):
                    part.asked_at = now

    def _follow_knock(self, frame: Frame, judged: list[Part]) -> None:
        knocks = [part.answer.knock for part in judged if part.answer and part.answer.doubt != "blocked"]
        if knocks and _is_another(knocks[0], self.knock):
            self.knock = knocks[0]
            frame.thumbnails = thumbnails(frame.sample, self.layout, knock=self.knock)

    def _standing(self, part: Part, now: float) -> Verdict:
        """An event that is over must not set off its automation again, not even when it is labelled."""
        return UNSURE if self.is_quiet(now) else part.verdict

    def _new_part(self, name: str | None) -> Part:
        config = self._config
        if self._event_seconds is not None:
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


def _event_seconds(config: WatchConfig, kind: Kind) -> float | None:
    """How long an event's label stays, or None if the samples show a state that lasts."""
    if kind != "sound" and (kind, config.type) != ("picture", "topic"):
        return None
    if config.hold is not None:
        return config.hold
    return _SOUND_SECONDS if kind == "sound" else _PUBLISHED_PICTURE_SECONDS


def _is_another(new: Knock | None, old: Knock | None) -> bool:
    if new is None or old is None:
        return new is not old
    return (
        abs(new.right - old.right) > _ANOTHER_KNOCK.right
        or abs(new.down - old.down) > _ANOTHER_KNOCK.down
        or abs(new.angle - old.angle) > _ANOTHER_KNOCK.angle
    )

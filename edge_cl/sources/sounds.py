"""The judge of a stream of sound, which has events and states."""

import math
from collections.abc import Callable
from typing import NamedTuple

from edge_cl.regions import Layout
from edge_cl.results import Answer
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.frames import Frame
from edge_cl.sources.judge import Judge
from edge_cl.sources.learners import Borrow
from edge_cl.sources.parts import UNSURE, UNUSUAL, Meaning, Part, Verdict
from edge_cl.spans.clips import Clip
from edge_cl.spans.listening import Listener
from edge_cl.types import Kind, Sample

_TEACHABLE_SECONDS = 10
"""A short sound stays the current frame this long, for its owner to reach the button. Then the background is."""
_STEADY_SECONDS = 3
"""A background waits for a label only if it has stayed the same this long, or a busy room would push out all else."""
_RULED_OUT = 0.1
"""A state ends at once if the background is this unlikely to have its label, even if it has no other."""


class _Held(NamedTuple):
    verdict: Verdict = UNSURE
    until: float = -math.inf


def new_judge(config: WatchConfig, kind: Kind, borrow: Borrow) -> Judge:
    is_stream = kind == "sound" and config.type != "folder"
    return (SoundJudge if is_stream else Judge)(config, kind, borrow)


class SoundJudge(Judge):
    """A sound that stands out has its label until `hold` seconds after it. Otherwise the background has the say.

    The background's label lasts for as long as clips of it keep coming, and through as long a gap as a span does:
    a door that slams, or one clip that is not sure, does not stop a pump.
    """

    def __init__(self, config: WatchConfig, kind: Kind, borrow: Borrow) -> None:
        self._swings: dict[str, float] = {}
        self._usual_is_steady = False
        super().__init__(config, kind, borrow)
        self._hold = self._event_seconds or 0.0

    def is_quiet(self, now: float) -> bool:
        """Whether nothing has stood out of late."""
        return now > self._event.until

    def drop(self) -> None:
        super().drop()
        self._listener = Listener(self._predict, self._swings)
        self._event = self._state = _Held()
        self._steady: Clip | None = None
        """The latest clip of the background, or of a sound that goes on."""
        self._teachable_until: float | None = None
        """None while the current frame is of the background."""
        self._has_asked = False

    def see(self, number: int, clip: Clip, clock: Callable[[], float]) -> None:
        part, answer = self.parts[None], self._listener.answer(clip)
        verdict, now = self.meaning.verdict(answer), clock()
        if clip.sample is None:
            self._state, self._steady = _Held(), None
            self.frame = self.frame if self._teachable_until else None
        elif clip.is_background:
            if verdict == UNSURE and answer.scores.get(self._state.verdict.label or "", 1.0) < _RULED_OUT:
                self._state = _Held()
            self._support(clip, verdict, now)
            self._show_background(number, clip, answer, now)
        else:
            self._hear_sound(clip, verdict, now)
            self._show(number, clip, answer, now)
            part.may_ask = not clip.goes_on
        part.debouncer.offer(self._standing(part, now), now)

    def follow(self, layout: Layout, meaning: Meaning, is_replaced: bool, now: float) -> None:
        """What is still being heard gets its new label at once."""
        with self._borrow() as learner:
            self._swings = learner.verbs.status().swings
        self._listener = Listener(self._predict, self._swings)
        if self._steady and now <= max(self._state.until, self._frame_at + self._steady.gap):
            self.meaning, self._state = meaning, _Held()
            self._support(self._steady, meaning.verdict(self._listener.answer(self._steady)), self._frame_at)
        super().follow(layout, meaning, is_replaced, now)
        part = self.parts[None]
        if self._teachable_until:
            self._event = self._event._replace(verdict=part.verdict)
        elif not self.is_quiet(now):
            self._event = self._event._replace(verdict=UNSURE)
        part.debouncer.take(self._standing(part, now))

    def _hear_sound(self, clip: Clip, verdict: Verdict, now: float) -> None:
        self._teachable_until = now + (self._hold if clip.goes_on else _TEACHABLE_SECONDS)
        if clip.goes_on:
            self._support(clip, verdict, now)
            verdict = self._state.verdict if now <= self._state.until else verdict
        if verdict != UNSURE or self._event.verdict == UNSURE or self.is_quiet(now):
            self._event = _Held(verdict, now + self._hold)

    def _support(self, clip: Clip, verdict: Verdict, now: float) -> None:
        """Count a clip towards the state.

        A learner of one label may know a doorbell, and then the room is not unusual. It is only once that label has
        been heard to last, as a machine's does, and then not for a single clip.
        """
        self._steady, self._frame_at = clip, now
        self._usual_is_steady |= clip.is_background and verdict.label is not None
        is_held = now <= self._state.until and self._state.verdict != UNUSUAL
        if verdict == UNSURE or (verdict == UNUSUAL and (is_held or not self._usual_is_steady)):
            return
        self._state = _Held(verdict, now + max(self._hold, clip.gap + clip.end - clip.start))

    def _show_background(self, number: int, clip: Clip, answer: Answer, now: float) -> None:
        part, is_steady = self.parts[None], self._listener.steady_seconds >= _STEADY_SECONDS
        self._has_asked &= is_steady
        if self._teachable_until and now < self._teachable_until:
            return
        if self._teachable_until or answer is not part.answer:
            self._show(number, clip, answer, now)
        self._teachable_until = None
        part.may_ask, self._has_asked = is_steady and not self._has_asked, is_steady

    def _show(self, number: int, clip: Clip, answer: Answer, now: float) -> None:
        part, self.frame = self.parts[None], Frame(number, self.kind, clip.sample)
        part.judge(answer, self.meaning)
        part.show(self.frame, clip.sample, now)

    def _standing(self, part: Part, now: float) -> Verdict:
        holding = (held.verdict for held in (self._event, self._state) if now <= held.until)
        return next((verdict for verdict in holding if verdict != UNSURE), UNSURE)

    def _predict(self, sample: Sample) -> Answer:
        self.embedded += 1
        with self._borrow() as learner:
            return learner.verbs.predict(sample, remember=False)

"""Answers clips, and spares the model a background that it has just heard."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import mode
from typing import NamedTuple

import numpy as np

from edge_cl.errors import quote
from edge_cl.results import Answer
from edge_cl.spans.clips import Clip
from edge_cl.types import Sample, Vector

SILENT = Answer(reason="The sound is silence.", doubt="blank")

_CHANGE_DECIBELS = 4
_STEADY_DECIBELS = 4  # A label whose lessons swing by less is one of a steady sound, whatever the estimate's error.
_LONGEST_WAIT_SECONDS = 60
_ROOM_CLIPS = 30
_CLOSER_CONFIDENCE = 0.9  # The best of several tries is more often wrong than one is.


class _Judged(NamedTuple):
    """The background that the model last heard. Its answer stands `until` then, unless the sound changes."""

    spectrum: Vector
    answer: Answer
    wait: float
    until: float


class Listener:
    """A background keeps its answer until one of its bands changes.

    It is still judged again from time to time, because two sounds can have the same bands. The wait doubles whenever
    the label stays the same, so that a slip is mended in a second, and a quiet room costs one answer a minute.
    """

    def __init__(self, ask: Callable[[Sample], Answer], swings: Mapping[str, float]) -> None:
        """`swings` are the learner's."""
        self._ask, self._swings = ask, swings
        self._last: _Judged | None = None
        self._room: deque[object] = deque(maxlen=_ROOM_CLIPS)
        """The background's latest labels. The commonest is the room's: the last may be that of a sound's faint end."""

    def answer(self, clip: Clip) -> Answer:
        if clip.sample is None:
            return SILENT
        if clip.spectrum is None:
            return self._answer_sound(clip)
        answer = self._answer_background(clip, clip.spectrum)
        if answer.label is not None:
            self._room.append(answer.label)
        return answer

    def _answer_background(self, clip: Clip, spectrum: Vector) -> Answer:
        last = self._last
        if last and np.abs(spectrum - last.spectrum).max() >= _CHANGE_DECIBELS:
            last = None
        if last and clip.start < last.until:
            return last.answer
        answer, wait = self._vetted(self._ask(clip.sample), clip), 0.0
        if last and answer.label == last.answer.label:
            wait = min(2 * last.wait + 1, _LONGEST_WAIT_SECONDS)
        self._last = _Judged(spectrum, answer, wait, clip.end + wait - (clip.end - clip.start) / 2)
        return answer

    def _answer_sound(self, clip: Clip) -> Answer:
        """A sound that has no label, or only that of the room in which it is heard, gets a closer look."""
        whole, room = self._vetted(self._ask(clip.sample), clip), mode(self._room or [None])
        if whole.label not in (None, room):
            return whole
        closer = (self._vetted(self._ask(sample), clip) for sample in clip.closer())
        sure = (answer for answer in closer if answer.confidence >= _CLOSER_CONFIDENCE)
        others = [answer for answer in sure if answer.label not in (None, room)]
        return max(others, key=lambda answer: answer.confidence, default=whole)

    def _vetted(self, answer: Answer, clip: Clip) -> Answer:
        """A steady sound must not get the label of a sudden one, which it would then have all night."""
        taught = self._swings.get(str(answer.label), 0.0)
        if answer.label is None or clip.swing is None or taught < max(_STEADY_DECIBELS, 2 * clip.swing + 1):
            return answer
        reason = f"It is steadier than the lessons of {quote(answer.label)}."
        return replace(answer, label=None, doubt="unfamiliar", reason=reason)

    @property
    def steady_seconds(self) -> float:
        """About how long the background has been the same, up to a minute."""
        return self._last.wait if self._last else 0.0

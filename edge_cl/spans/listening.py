"""Answers clips, and spares the model a background that it has just heard."""

from collections.abc import Callable, Mapping
from dataclasses import replace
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

    def answer(self, clip: Clip) -> Answer:
        if clip.sample is None:
            return SILENT
        if clip.spectrum is None:
            return self._answer_sound(clip)
        last = self._last
        if last and np.abs(clip.spectrum - last.spectrum).max() >= _CHANGE_DECIBELS:
            last = None
        if last and clip.start < last.until:
            return last.answer
        answer, wait = self._vetted(self._ask(clip.sample), clip), 0.0
        if last and answer.label == last.answer.label:
            wait = min(2 * last.wait + 1, _LONGEST_WAIT_SECONDS)
        self._last = _Judged(clip.spectrum, answer, wait, clip.end + wait - (clip.end - clip.start) / 2)
        return answer

    def _answer_sound(self, clip: Clip) -> Answer:
        """In a busy room a clip holds more than the sound that was taught, which one of its parts may show alone."""
        whole, background = self._vetted(self._ask(clip.sample), clip), self._last.answer.label if self._last else None
        if whole.label not in (None, background):
            return whole
        parts = (self._vetted(self._ask(part), clip) for part in clip.closer)
        sure = (answer for answer in parts if answer.confidence >= _CLOSER_CONFIDENCE)
        others = [answer for answer in sure if answer.label not in (None, background)]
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

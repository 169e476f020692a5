"""Answers clips, and spares the model a background that it has just heard."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edge_cl.results import Answer
from edge_cl.spans.clips import Clip
from edge_cl.types import Sample, Vector

SILENT = Answer(reason="The sound is silence.", doubt="blank")

_CHANGE_DECIBELS = 4
_LONGEST_WAIT_SECONDS = 60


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

    def __init__(self, ask: Callable[[Sample], Answer]) -> None:
        self._ask = ask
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
        answer, wait = self._ask(clip.sample), 0.0
        if last and answer.label == last.answer.label:
            wait = min(2 * last.wait + 1, _LONGEST_WAIT_SECONDS)
        self._last = _Judged(clip.spectrum, answer, wait, clip.end + wait - (clip.end - clip.start) / 2)
        return answer

    def _answer_sound(self, clip: Clip) -> Answer:
        """In a busy room a clip holds more than the sound that was taught, which one of its parts may show alone."""
        whole, background = self._ask(clip.sample), self._last.answer.label if self._last else None
        if whole.label not in (None, background):
            return whole
        parts = [answer for answer in map(self._ask, clip.closer) if answer.label not in (None, background)]
        return max(parts, key=lambda answer: answer.confidence, default=whole)

    @property
    def steady_seconds(self) -> float:
        """About how long the background has been the same, up to a minute."""
        return self._last.wait if self._last else 0.0

    def forget(self) -> None:
        """The learner has changed."""
        self._last = None

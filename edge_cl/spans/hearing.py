"""What a stream of sound is called right now."""

import math

from edge_cl.results import Answer
from edge_cl.spans.clips import Clip

HOLD_SECONDS = 3.0


class Hearing:
    """A sound that stands out has its label until `hold` seconds after it. Otherwise the background has the say.

    The background's label lasts for as long as clips of it keep coming, and through as long a gap as a span does:
    a door that slams, or one clip that is not sure, does not stop a pump.
    """

    def __init__(self, hold: float | None = None) -> None:
        self._hold = HOLD_SECONDS if hold is None else hold
        self._event: tuple[str | None, float] = None, -math.inf
        self._state: tuple[str | None, float] = None, -math.inf
        """Each is a label, and until when it holds."""

    def hear(self, clip: Clip, answer: Answer, now: float) -> None:
        label = None if answer.label is None else str(answer.label)
        if clip.sample is None:
            self._state = None, now
        elif label is not None and (clip.is_background or clip.goes_on):
            self._state = label, now + max(self._hold, clip.gap + clip.end - clip.start)
        if clip.is_background:
            return
        self._event = (label, now + self._hold) if label is not None or now > self._event[1] else self._event

    def label(self, now: float) -> str | None:
        return next((label for label, until in (self._event, self._state) if label and now <= until), None)

    def is_quiet(self, now: float) -> bool:
        """Whether nothing has stood out of late."""
        return now > self._event[1]

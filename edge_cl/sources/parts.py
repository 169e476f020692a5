"""One part of a watched scene: what was last judged there, and the rule by which answers become its label."""

import time

from edge_cl.results import Answer
from edge_cl.sources.frames import Frame, Thumbnail, changed_share
from edge_cl.sources.looking import change_weights
from edge_cl.types import Matrix, Sample

# Frames come a little early or late, which must not cost a whole frame more.
_EARLY = 0.9


class Debouncer:
    """Takes a new label once it has been the answer for some `seconds`, and drops one that no answer supports.

    Through answers without a label, the last one may `hold` for longer.
    """

    def __init__(self, seconds: float, hold: float) -> None:
        self.label: str | None = None
        self.since: float | None = None
        self._seconds, self._hold = seconds, hold
        self._candidate: tuple[str | None, float] | None = None
        self._unsupported_since = 0.0

    def offer(self, label: str | None, now: float) -> None:
        """Count one more answer. The very first is taken at once."""
        if self.since is None or label == self.label:
            return self.take(label)
        if self._candidate is None:
            self._unsupported_since = now
        if self._candidate is None or self._candidate[0] != label:
            self._candidate = label, now
        needed = max(_EARLY * self._seconds, self._hold if label is None else 0)
        if now - self._candidate[1] >= needed:
            self.take(label)
        # Twice as long, so that one stray frame between two labels does not put a gap between them.
        elif self.label is not None and now - self._unsupported_since >= 2 * self._seconds + self._hold:
            self.label, self.since = None, time.time()
        return None

    def take(self, label: str | None) -> None:
        """Change without waiting."""
        if self.since is None or label != self.label:
            self.label, self.since = label, time.time()
        self._candidate = None


class Part:
    """A region, the crop, or the whole sample. It keeps the embedding, so that a lesson costs no second look."""

    def __init__(self, name: str | None, debouncer: Debouncer) -> None:
        self.name, self.debouncer = name, debouncer
        self.answer: Answer | None = None
        self.weights: Matrix | None = None
        self.prepared: Sample = None
        self.frame: int | None = None
        self.judged_at = 0.0
        self.is_moving = False
        self.may_ask = False
        """Whether it shows something new, which has not yet been considered for the waiting samples."""
        self.asked_at = -float("inf")
        self._thumbnail: Thumbnail | None = None

    @property
    def answered(self) -> str | None:
        return None if self.answer is None or self.answer.label is None else str(self.answer.label)

    def change(self, frame: Frame, everywhere: bool = False) -> float:
        """How much of it differs from when it was last judged, by default counting only where the learner looks."""
        return changed_share(self._thumbnail, frame.thumbnails.get(self.name), None if everywhere else self.weights)

    def show(self, frame: Frame, prepared: Sample, now: float) -> None:
        self.prepared, self.frame, self.judged_at = prepared, frame.number, now
        self._thumbnail = frame.thumbnails.get(self.name)

    def judge(self, answer: Answer) -> None:
        self.answer, self.weights = answer, change_weights(answer)

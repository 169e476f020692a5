"""What a watch tells the world, and the rule by which answers become its label."""

import time
from dataclasses import dataclass

from edge_cl.results import Answer
from edge_cl.sources.config import SourceType
from edge_cl.sources.unsure import Unsure
from edge_cl.types import Kind

CONNECTING = "Connecting…"


@dataclass(frozen=True, slots=True)
class WatchState:
    """`label` is the settled answer, held `since` then, and None if the watch is not sure or not `available`.

    `answer` is the very latest, `frame` the number of the current frame, and `labels` those that the learner knows.
    """

    name: str
    source: SourceType
    kind: Kind
    available: bool
    problem: str | None
    label: str | None
    since: float | None
    answer: Answer | None
    frame: int | None
    crop: dict[str, float] | None
    unsure: list[Unsure]
    labels: list[str] | None


class Debouncer:
    """Takes a new label only once it has been the answer for some seconds without a break."""

    def __init__(self, seconds: float) -> None:
        self.label: str | None = None
        self.since: float | None = None
        self._seconds = seconds
        self._candidate: tuple[str | None, float] | None = None

    def offer(self, label: str | None, now: float) -> None:
        """Count one more frame with this answer. The very first is taken at once."""
        if self._candidate is None or self._candidate[0] != label:
            self._candidate = label, now
        # Frames come a little early or late, which must not cost a whole frame more.
        if self.since is None or now - self._candidate[1] >= 0.9 * self._seconds:
            self.take(label)

    def take(self, label: str | None) -> None:
        """Change without waiting."""
        if self.since is None or label != self.label:
            self.label, self.since = label, time.time()
        self._candidate = None

    def reset(self) -> None:
        self.label = self.since = self._candidate = None

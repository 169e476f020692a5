"""The running test-then-train score, and its curve."""

from dataclasses import dataclass, field

from edge_cl.heads.base import Head
from edge_cl.results import Progress

HORIZON = 300
CURVE_POINTS = 120
GLITCH = 1000  # No error counts as more than this many usual ones: one absurd target would hide all others for good.
TRUSTED_LESSONS = 10


@dataclass
class Tally:
    """The plain mean of the first `HORIZON` scores, and a moving one from then on.

    The curve spans the whole stream in a bounded number of points: when it is full, every other point goes.
    """

    lessons: int = 0
    accuracy: float | None = None
    error: float | None = None
    stride: int = 1
    curve: list[Progress] = field(default_factory=list)

    def count(self, head: Head, hit: bool | None = None, error: float | None = None) -> None:
        """Count a lesson. The first has no score, as there was nothing to guess from."""
        share = 1 / min(self.lessons, HORIZON) if self.lessons else 0
        if share and hit is not None:
            self.accuracy = (1 - share) * (self.accuracy or 0.0) + share * hit
        if share and error is not None:
            if self.error and self.lessons >= TRUSTED_LESSONS:
                error = min(error, GLITCH * self.error)
            self.error = (1 - share) * (self.error or 0.0) + share * error
        self.lessons += 1
        if self.lessons % self.stride == 0:
            self.curve.append(Progress(self.lessons, self.accuracy, self.error, float(head.decay().rate)))
        if len(self.curve) == CURVE_POINTS:
            self.curve, self.stride = self.curve[1::2], 2 * self.stride

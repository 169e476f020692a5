"""The running test-then-train score, and its curve."""

import math
from dataclasses import dataclass, field
from typing import Any

from edge_cl.heads.base import COVERAGE, Head
from edge_cl.results import Progress

HORIZON = 300
CURVE_POINTS = 120
GLITCH = 1000  # No error counts as more than this many usual ones: one absurd target would hide all others for good.
TRUSTED_LESSONS = 10
RECENT_ERRORS = 100


def difference(value: Any, other: Any, period: float | None) -> Any:
    """`value − other`, for numbers or arrays. On a round scale it is the shorter way round.

    >>> difference(0.5, 9.5, 10)
    1.0
    """
    return (value - other + period / 2) % period - period / 2 if period else value - other


@dataclass
class Tally:
    """The plain mean of the first `HORIZON` scores, and a moving one from then on.

    The curve spans the whole stream in a bounded number of points: when it is full, every other point goes. For
    `regress`, `errors` are the latest, and `span` is the least and the greatest value taught.
    """

    lessons: int = 0
    accuracy: float | None = None
    error: float | None = None
    stride: int = 1
    curve: list[Progress] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    span: list[float] | None = None

    def reach(self) -> float:
        """How far off an answer may be: the quantile of the latest errors that the next stays under (conformal).

        Fewer than nine errors have no such quantile, so their largest is stretched by as much as they fall short.
        """
        errors = sorted(self.errors)
        if not errors:
            return 2 * self.error if self.error else max([1.0, *map(abs, self.span or ())])
        rank, needed = math.ceil(COVERAGE * (len(errors) + 1)), COVERAGE / (1 - COVERAGE)
        return errors[rank - 1] if rank <= len(errors) else errors[-1] * math.sqrt(needed / len(errors))

    def count_value(self, head: Head, value: float, error: float) -> None:
        self.span = [min(value, *self.span), max(value, *self.span)] if self.span else [value, value]
        if self.lessons:
            self.errors = [*self.errors[1 - RECENT_ERRORS :], error]
        self.count(head, error=error)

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

"""One part of a watched scene: what was last judged there, and the rule by which answers become its state."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

from edge_cl.results import Answer
from edge_cl.sources.change import Thumbnail, change_weights, changed_share
from edge_cl.sources.frames import Frame
from edge_cl.sources.state import Condition, Mode, PartState
from edge_cl.types import Matrix, Sample

# Frames come a little early or late, which must not cost a whole frame more.
_EARLY = 0.9
_STEPS_IN_RANGE = 10
_SIGNIFICANT_DIGITS = 6


class Verdict(NamedTuple):
    """What must last for a while before a part shows it. A number's value may change freely meanwhile."""

    state: Condition
    label: str | None = None


UNSURE, UNUSUAL, NUMBER, BLOCKED = Verdict("unsure"), Verdict("unusual"), Verdict("number"), Verdict("unavailable")


@dataclass(frozen=True, slots=True)
class Meaning:
    """What a learner's answers stand for: labels, a number, or in an inspection whether something is `usual`."""

    mode: Mode = "labels"
    usual: str | None = None
    period: float | None = None

    def verdict(self, answer: Answer) -> Verdict:
        if answer.doubt == "blocked":
            return BLOCKED
        if self.mode == "number":
            return UNSURE if answer.doubt else NUMBER
        if answer.label is not None:
            return Verdict("label", str(answer.label))
        # What cannot be told from a fault must not pass.
        return UNUSUAL if self.mode == "inspection" and answer.doubt in ("unfamiliar", "ambiguous") else UNSURE

    def is_unusual(self, state: Condition, label: str | None) -> bool | None:
        """None if this is no inspection, or if it cannot tell."""
        if self.mode != "inspection" or state in ("unavailable", "unsure"):
            return None
        return state != "quiet" and label != self.usual

    def unusualness(self, answer: Answer | None) -> float | None:
        """One less the smaller of the familiarity and the usual label's probability."""
        if self.usual is None or answer is None or answer.familiarity is None:
            return None
        usualness = min(answer.familiarity, answer.scores.get(self.usual, 0.0))
        return round(min(1.0, 1 - usualness), 2)

    def rounded(self, answer: Answer) -> tuple[float, float | None, float | None]:
        """The value and its range, less the digits that are noise, so that noise is no change to report."""
        value, low, high = answer.value or 0.0, answer.low, answer.high
        if low is None or high is None or high <= low:
            return float(f"{value:.{_SIGNIFICANT_DIGITS}g}"), low, high
        digits = -math.floor(math.log10((high - low) / _STEPS_IN_RANGE))
        wrap = self.period if self.period and round(value, digits) >= self.period else 0
        # Adding zero turns -0.0 into 0.0.
        value, low, high = (round(number - wrap, digits) + 0.0 for number in (value, low, high))
        return value, low, high


class Debouncer:
    """Takes a new verdict once it has been offered for some `seconds`, and drops one that no answer supports.

    Through doubt and a blocked view, the last one may `hold` for longer.
    """

    def __init__(self, seconds: float, hold: float) -> None:
        self.verdict = UNSURE
        self.since: float | None = None
        self._seconds, self._hold = seconds, hold
        self._candidate: tuple[Verdict, float] | None = None
        self._unsupported_since = 0.0

    def offer(self, verdict: Verdict, now: float) -> None:
        """Count one more answer. The very first is taken at once."""
        if self.since is None or verdict == self.verdict:
            return self.take(verdict)
        if self._candidate is None:
            self._unsupported_since = now
        if self._candidate is None or self._candidate[0] != verdict:
            self._candidate = verdict, now
        needed = max(_EARLY * self._seconds, self._hold if verdict in (UNSURE, BLOCKED) else 0)
        if now - self._candidate[1] >= needed:
            self.take(verdict)
        # Twice as long, so that one stray frame between two labels does not put a gap between them.
        elif self.verdict != UNSURE and now - self._unsupported_since >= 2 * self._seconds + self._hold:
            self.verdict, self.since = UNSURE, time.time()
        return None

    def take(self, verdict: Verdict) -> None:
        """Change without waiting."""
        if self.since is None or verdict != self.verdict:
            self.verdict, self.since = verdict, time.time()
        self._candidate = None


class Part:
    """A region, the crop, or the whole sample. It keeps the embedding, so that a lesson costs no second look."""

    def __init__(self, name: str | None, debouncer: Debouncer) -> None:
        self.name, self.debouncer = name, debouncer
        self.answer: Answer | None = None
        self.verdict = UNSURE
        """That of the latest answer."""
        self.weights: Matrix | None = None
        self.prepared: Sample = None
        self.frame: int | None = None
        self.judged_at = 0.0
        self.is_moving = False
        self.may_ask = False
        """Whether it shows something new, which has not yet been considered for the waiting samples."""
        self.asked_at = -math.inf
        self._obstacle: str | None = None
        self._number: tuple[float | None, ...] = ()
        self._thumbnail: Thumbnail | None = None

    def change(self, frame: Frame, everywhere: bool = False) -> float:
        """How much of it differs from when it was last judged, by default counting only where the learner looks."""
        return changed_share(self._thumbnail, frame.thumbnails.get(self.name), None if everywhere else self.weights)

    def show(self, frame: Frame, prepared: Sample, now: float) -> None:
        self.prepared, self.frame, self.judged_at = prepared, frame.number, now
        self._thumbnail = frame.thumbnails.get(self.name)

    def judge(self, answer: Answer, meaning: Meaning) -> None:
        self.answer, self.verdict = answer, meaning.verdict(answer)
        self.weights = None if meaning.mode == "inspection" else change_weights(answer)  # A fault may lie anywhere.
        if self.verdict == NUMBER:
            self._number = meaning.rounded(answer)
        elif self.verdict == BLOCKED:
            self._obstacle = answer.reason

    def state(self, meaning: Meaning, is_quiet: bool) -> PartState:
        verdict = self.debouncer.verdict
        state = "quiet" if is_quiet and verdict == UNSURE else verdict.state
        value, low, high = self._number if verdict == NUMBER else (None, None, None)
        return PartState(
            state=state,
            label=verdict.label,
            since=self.debouncer.since,
            answer=self.answer,
            value=value,
            low=low,
            high=high,
            unusual=meaning.is_unusual(state, verdict.label),
            unusualness=meaning.unusualness(self.answer) if state in ("label", "unusual") else None,
            blocked=verdict == BLOCKED,
            problem=self._obstacle if verdict == BLOCKED else None,
        )

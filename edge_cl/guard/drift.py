"""Notices when lessons start to contradict what is known."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_cl.heads.base import Prediction

REACH = 300
"""The most lessons that a drift's start can lie behind its alarm; the log keeps that many."""

ODDS = 4.0  # The head must have favoured another label by this much: a near miss contradicts nothing.
SURPRISE = 4.0  # For regression: this many times the usual error.
RISE = 0.4  # The drift that is looked for turns this share of agreeing lessons into contradictions.
ALARM = 9.0  # Evidence needed, in nats. Chance gets that far about once in e⁹ tries.
HORIZON = 400  # The usual rate is that of about this many lessons,
FIRST_RATE, FIRST_WEIGHT, LEAST_RATE = 0.2, 5, 0.02  # from this guess, worth this many, and never under this.
MARGIN = 20  # A drift's first lessons can pass for chance, so its start is put up to this much earlier.


class Drift(NamedTuple):
    """A drift that began `lessons` ago. `labels` are the numbers of those involved, the most involved first."""

    lessons: int
    labels: list[int]


def contradicted_label(before: Prediction, label: int) -> int | None:
    """The label that the head firmly held a familiar sample to be, if the lesson says otherwise."""
    if before.familiarity is not None and before.threshold is not None and before.familiarity < before.threshold:
        return None
    best = int(before.probabilities.argmax())
    return best if before.probabilities[best] > ODDS * before.probabilities[label] else None


@dataclass
class DriftDetector:
    """Page's CUSUM test for a rise in the share of lessons that contradict the head.

    With the usual share p, and q = p + RISE (1 − p), a contradiction adds log(q / p) to the evidence and an
    agreement log((1 − q) / (1 − p)), which is negative. The evidence never falls under 0, and a drift began when it
    last left 0. As p is learned, a teacher who has always been careless sets off nothing.
    """

    rate: float = FIRST_RATE
    weight: int = FIRST_WEIGHT
    evidence: float = 0.0
    lessons: int = 0
    """How many have passed since the evidence was 0, judged or not."""
    suspects: list[list[int]] = field(default_factory=list)
    """For each judged lesson since then, [1, labels…] if it contradicted and [0] if not."""

    def skip(self) -> None:
        """Count a lesson that says nothing about drift, such as one of a new label."""
        self.lessons += self.evidence > 0

    def observe(self, contradiction: bool, labels: list[int], taught: int) -> Drift | None:
        """Judge a lesson that involves these labels, after `taught` lessons in all."""
        usual = min(max(self.rate, LEAST_RATE), 0.9)
        risen = usual + RISE * (1 - usual)
        self.evidence += math.log(risen / usual if contradiction else 1 - RISE)
        self.lessons += 1
        self.suspects.append([1, *labels] if contradiction else [0])
        if self.evidence >= ALARM:
            return self._sound(taught)
        if self.evidence <= 0 or self.lessons >= REACH - MARGIN:
            self._settle()
        return None

    def reset(self) -> None:
        """Drop the evidence gathered so far."""
        self.evidence, self.lessons, self.suspects = 0.0, 0, []

    def _settle(self) -> None:
        # Only cleared lessons count towards the usual rate, or a drift would excuse itself.
        for contradiction, *_ in self.suspects:
            self.weight = min(self.weight + 1, HORIZON)
            self.rate += (contradiction - self.rate) / self.weight
        self.reset()

    def _sound(self, taught: int) -> Drift:
        involved = [label for _, *labels in self.suspects for label in labels]
        margin = min(MARGIN, max(taught - self.lessons, 0) // 10)
        drift = Drift(min(self.lessons + margin, REACH), sorted(set(involved), key=lambda n: (-involved.count(n), n)))
        # The drift's own rate becomes the usual one for a while, so that one drift gives one alarm.
        self.rate, self.weight = sum(lesson[0] for lesson in self.suspects) / len(self.suspects), 4 * FIRST_WEIGHT
        self.reset()
        return drift

"""Notices when lessons start to contradict what is known."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_cl.heads.base import Prediction

REACH = 300
"""The most lessons that a drift's start can lie behind its alarm; the log keeps that many."""

SETTLED_LESSONS = 3  # A label's first few are not judged.
ODDS = 4.0  # The head must have favoured another label by this much: a near miss contradicts nothing.
# The head follows a change within a lesson or two, which would hide it. So while it still gives the contradicted
# label this chance, more lessons of the contradicting one count as this much of a contradiction.
DOUBT, DISPUTE = 0.1, 0.75
SURPRISE = 4.0  # For regression: this many times the usual error.
RISE = 0.4  # The drift that is looked for turns this share of agreeing lessons into contradictions.
ALARM = 9.0  # Evidence needed, in nats. Chance gets that far about once in e⁹ tries.
HORIZON = 400  # The usual rate is that of about this many lessons,
FIRST_RATE, FIRST_WEIGHT, LEAST_RATE = 0.2, 5, 0.02  # from this guess, worth this many, and never under this.
WARM_WEIGHT, WARM_RATE = 15, 0.04  # First runs flatter the head: they are worth this many, and give at least this.
LAPSE = 0.25  # Evidence lost with each lesson that is not judged, so that an old slip cannot reach over an import.
MARGIN = 20  # A drift's first lessons can pass for chance, so its start is put up to this much earlier.


class Drift(NamedTuple):
    """A drift that began `lessons` ago. `labels` are the numbers of those involved, the most involved first."""

    lessons: int
    labels: list[int]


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
    reach: int = 0
    """How many have passed since one that was neither judged nor under suspicion. No drift began before that."""
    verdicts: list[float] = field(default_factory=list)
    """For each judged lesson since then, how far it contradicted, from 0 to 1."""
    disputes: list[list[int]] = field(default_factory=list)
    """For each outright contradiction since then, the label that the head held and the one that was taught."""

    def skip(self) -> None:
        """Count a lesson that says nothing about drift, such as one of a new label."""
        self.evidence -= LAPSE
        if self.evidence > 0:
            self.lessons, self.reach = self.lessons + 1, self.reach + 1
        else:
            self._settle()
            self.reach = 0

    def warm_up(self, before: Prediction, label: int) -> None:
        """Take a lesson of a label's first run as no evidence, but as a hint of the usual rate.

        A learner that was taught label by label would else know only the first guess, which hides most drifts.
        """
        self.skip()
        if self.weight <= WARM_WEIGHT:
            self.weight = min(self.weight + 1, WARM_WEIGHT)
            self.rate += ((_is_familiar(before) and _contradicts(before, label)) - self.rate) / self.weight
            self.rate = max(self.rate, WARM_RATE)

    def judge(self, before: Prediction, label: int, taught: int) -> Drift | None:
        """Judge a lesson of a known label by what the head answered before it."""
        if not _is_familiar(before):
            return self.observe(0.0, taught)  # About a stranger nothing was known.
        chances = before.probabilities
        if _contradicts(before, label):
            self.disputes.append([int(chances.argmax()), label])
            return self.observe(1.0, taught)
        disputed = any(new == label and chances.item(old) > DOUBT for old, new in self.disputes)
        return self.observe(DISPUTE * disputed, taught)

    def observe(self, verdict: float, taught: int) -> Drift | None:
        """Weigh a lesson that contradicted this far, after `taught` lessons in all."""
        # One standard error is added, so that a rate that is still a guess gives no alarm.
        usual = min(max(self.rate + math.sqrt(self.rate * (1 - self.rate) / self.weight), LEAST_RATE), 0.9)
        risen = usual + RISE * (1 - usual)
        self.evidence += verdict * math.log(risen / usual) + (1 - verdict) * math.log(1 - RISE)
        self.lessons, self.reach = self.lessons + 1, self.reach + 1
        self.verdicts.append(verdict)
        if self.evidence >= ALARM:
            return self._sound(taught)
        if self.evidence <= 0 or self.lessons >= REACH - MARGIN:
            self._settle()
        return None

    def reset(self) -> None:
        """Drop the evidence gathered so far."""
        self.evidence, self.lessons, self.verdicts, self.disputes = 0.0, 0, [], []

    def _settle(self) -> None:
        # Only cleared lessons count towards the usual rate, or a drift would excuse itself.
        for verdict in self.verdicts:
            self.weight = min(self.weight + 1, HORIZON)
            self.rate += (verdict - self.rate) / self.weight
        self.reset()

    def _sound(self, taught: int) -> Drift:
        involved = [label for dispute in self.disputes for label in dispute]
        margin = min(MARGIN, max(taught - self.lessons, 0) // 10)
        lessons = min(self.lessons + margin, self.reach, REACH)
        drift = Drift(lessons, sorted(set(involved), key=lambda n: (-involved.count(n), n)))
        # The drift's own rate becomes the usual one for a while, so that one drift gives one alarm.
        self.rate, self.weight = sum(self.verdicts) / len(self.verdicts), 4 * FIRST_WEIGHT
        self.reset()
        return drift


def _is_familiar(before: Prediction) -> bool:
    return (before.familiarity or 0.0) >= (before.threshold or 0.0)


def _contradicts(before: Prediction, label: int) -> bool:
    chances = before.probabilities
    return bool(chances.item(chances.argmax()) > ODDS * chances.item(label))

"""Notices when lessons start to contradict what is known."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_cl.heads.base import Prediction
from edge_cl.types import Vector

REACH = 300
"""The most lessons that a drift's start can lie behind its alarm; the log keeps that many."""

SETTLED_LESSONS = 3  # A label's first few are not judged.
# The head must have favoured another label by these odds, and the earlier lessons by this share. A correction was
# picked because the answer was poor, so it takes more: an honest one is a near miss, and a change is not.
ODDS, CORRECTION_ODDS = 4.0, 12.0
SHARE, CORRECTION_SHARE = 0.6, 0.7
SURPRISE = 4.0  # For regression: this many times the usual error.
RISE = 0.4  # The drift that is looked for turns this share of agreeing lessons into contradictions,
SWAPPED, LEAST_CONFUSED = 0.75, 0.08  # or, between two labels, raises their share to this, from at least this.
ALARM, PAIR_ALARM = 9.0, 8.0  # Evidence needed, in nats. Chance gets that far about once in e⁹ tries.
HORIZON = 400  # The usual rate is that of about this many lessons,
FIRST_RATE, FIRST_WEIGHT, LEAST_RATE = 0.2, 5, 0.02  # from this guess, worth this many, and never under this.
WARM_WEIGHT, WARM_RATE = 15, 0.04  # First runs flatter the head: they are worth this many, and give at least this.
LAPSE = 0.25  # Evidence lost with each lesson that says nothing, so that an old slip cannot reach over an import.
MARGIN = 20  # A drift's first lessons can pass for chance, so its start is put up to this much earlier.


class Drift(NamedTuple):
    """A drift that began `lessons` ago. `labels` are the numbers of those involved, the most involved first."""

    lessons: int
    labels: list[int]


@dataclass
class Pair:
    """Two labels, of which one was taught for what was known as the other.

    That was `age` lessons ago, when the head's memory stood at `since`.
    """

    labels: list[int]
    since: int
    age: int = 0
    evidence: float = 0.0


@dataclass
class DriftDetector:
    """Page's CUSUM test for a rise in the share of lessons that contradict the head: among all, and in each pair.

    With the usual share p and the risen share q, a contradiction adds log(q / p) to the evidence and an agreement
    log((1 − q) / (1 − p)), which is negative. The evidence never falls under 0, and a drift began when it last left 0.
    As p is learned, a teacher who has always been careless sets off nothing.

    The head follows a change within a lesson or two, which would hide it. So once a pair is under suspicion, its
    lessons are also held against what was taught before then.
    """

    rate: float = FIRST_RATE
    weight: int = FIRST_WEIGHT
    evidence: float = 0.0
    lessons: int = 0
    """How many have passed since the evidence was 0, judged or not."""
    reach: int = 0
    """How many have passed since one that was neither judged nor under suspicion. No drift began before that."""
    verdicts: list[float] = field(default_factory=list)
    """For each judged lesson since then, 1 if it contradicted, and else 0."""
    disputes: list[list[int]] = field(default_factory=list)
    """For each contradiction since then, its two labels."""
    pairs: list[Pair] = field(default_factory=list)

    def skip(self) -> None:
        """Count a lesson that says nothing about drift, such as one of a new label."""
        for pair in self.pairs:
            pair.evidence -= LAPSE
        self._age_pairs()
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
            self.rate += (_contradicts(before, label, ODDS) - self.rate) / self.weight
            self.rate = max(self.rate, WARM_RATE)

    def moments(self, label: int) -> set[int]:
        """The moments whose view of a lesson of this label `judge` needs."""
        return {pair.since for pair in self.pairs if label in pair.labels}

    def judge(
        self, before: Prediction, label: int, corrects: bool, now: int, earlier: Mapping[int, Vector]
    ) -> Drift | None:
        """Judge a lesson of a known label by what the head answered `before` it, and by the `earlier` votes."""
        outright, dispute = None, None
        if _contradicts(before, label, CORRECTION_ODDS if corrects else ODDS):
            dispute = outright = sorted([int(before.probabilities.argmax()), label])
            if all(pair.labels != outright for pair in self.pairs):
                self.pairs.append(Pair(outright, now))
        usual = max(self.rate / min(max(len(before.probabilities) - 1, 1), 3), LEAST_CONFUSED)
        for pair in self.pairs:
            if label in pair.labels:
                vote = earlier.get(pair.since, before.probabilities)
                if pair.labels == outright or vote[sum(pair.labels) - label] > (
                    CORRECTION_SHARE if corrects else SHARE
                ):
                    pair.evidence, dispute = pair.evidence + math.log(max(SWAPPED / usual, 1.5)), pair.labels
                else:
                    pair.evidence += (
                        math.log((1 - SWAPPED) / (1 - min(usual, 0.5))) if vote.argmax() == label else -LAPSE
                    )
        self._age_pairs()
        if dispute:
            self.disputes.append(dispute)
        return self.observe(float(dispute is not None))

    def observe(self, verdict: float) -> Drift | None:
        """Weigh a lesson that contradicted, with 1, or did not, with 0."""
        # One standard error is added, so that a rate that is still a guess gives no alarm.
        usual = min(max(self.rate + math.sqrt(self.rate * (1 - self.rate) / self.weight), LEAST_RATE), 0.9)
        risen = usual + RISE * (1 - usual)
        self.evidence += verdict * math.log(risen / usual) + (1 - verdict) * math.log(1 - RISE)
        self.lessons, self.reach = self.lessons + 1, self.reach + 1
        self.verdicts.append(verdict)
        if self.evidence >= ALARM or any(pair.evidence >= PAIR_ALARM for pair in self.pairs):
            return self._sound()
        if self.evidence <= 0 or self.lessons >= REACH - MARGIN:
            self._settle()
        return None

    def reset(self) -> None:
        """Drop the evidence gathered so far."""
        self.evidence, self.lessons, self.verdicts, self.disputes, self.pairs = 0.0, 0, [], [], []

    def _age_pairs(self) -> None:
        for pair in self.pairs:
            pair.age += 1
        self.pairs = [pair for pair in self.pairs if pair.evidence > 0 and pair.age < REACH - MARGIN]

    def _settle(self) -> None:
        # Only cleared lessons count towards the usual rate, or a drift would excuse itself.
        for verdict in self.verdicts:
            self.weight = min(self.weight + 1, HORIZON)
            self.rate += (verdict - self.rate) / self.weight
        self.evidence, self.lessons, self.verdicts, self.disputes = 0.0, 0, [], []

    def _sound(self) -> Drift:
        swapped = [pair for pair in self.pairs if pair.evidence >= PAIR_ALARM]
        involved = [label for labels in self.disputes + [pair.labels for pair in swapped] for label in labels]
        age = max([self.lessons, *(pair.age for pair in swapped)])
        lessons = min(max(min(age + MARGIN, self.reach), age), REACH)
        drift = Drift(lessons, sorted(set(involved), key=lambda n: (-involved.count(n), n)))
        # The drift's own rate becomes the usual one for a while, so that one drift gives one alarm.
        self.rate, self.weight = min(sum(self.verdicts) / len(self.verdicts), 0.9), 4 * FIRST_WEIGHT
        self.reset()
        return drift


def _contradicts(before: Prediction, label: int, odds: float) -> bool:
    """About a stranger nothing was known."""
    chances, familiar = before.probabilities, (before.familiarity or 0.0) >= (before.threshold or 0.0)
    return familiar and chances.item(chances.argmax()) > odds * chances.item(label)

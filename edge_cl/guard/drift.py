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
# A lesson contradicts if a wrong label picked at random explains it this many times better than the head does. A
# correction was picked because the answer was poor, so it takes more: an honest one is a near miss.
ODDS, CORRECTION_ODDS = 4.0, 8.0
RIVALS = 5  # No more labels than this count as the ones that a slip could have hit.
SHARE, CORRECTION_SHARE = 0.7, 0.8  # Or if the earlier lessons near it give this share to the other label of a pair.
SURPRISE = 4.0  # For regression: this many times the usual error.
RISE = 0.4  # The drift that is looked for turns this share of agreeing lessons into contradictions,
SWAPPED, LEAST_CONFUSED = 0.75, 0.08  # or, between two labels, raises their share to this, from at least this.
ALARM, PAIR_ALARM = 8.0, 8.0  # Evidence needed, in nats. Chance gets that far about once in e⁸ tries.
HORIZON = 400  # The usual rate is that of about this many lessons,
FIRST_RATE, FIRST_WEIGHT, LEAST_RATE = 0.1, 5, 0.02  # from this guess, worth this many, and never under this.
WARM_WEIGHT, WARM_RATE = 15, 0.04  # First runs flatter the head: they are worth this many, and give at least this.
LAPSE = 0.25  # Evidence lost with each lesson that says nothing, so that an old slip cannot reach over an import.
BEGINNING = 0.7  # A drift began when the evidence was last under this share of one contradiction's.


class Drift(NamedTuple):
    """A drift that began `lessons` ago. `labels` are the numbers of those involved, the most involved first."""

    lessons: int
    labels: list[int]


@dataclass
class Cusum:
    """Page's test: the log-likelihood ratio of a drift against none, summed, and never under 0.

    Its `age` is the drift's length in lessons. Going back takes those, so it errs on the short side: a contradiction
    that later lessons have not borne out is no beginning.
    """

    evidence: float = 0.0
    age: int = 0
    contradiction: float = 0.0
    """The evidence that the latest one added."""

    def add(self, evidence: float) -> None:
        self.evidence = max(self.evidence + evidence, 0.0)
        self.contradiction = evidence if evidence > 0 else self.contradiction
        self.age = min(self.age + 1, REACH) if self.evidence and self.evidence >= BEGINNING * self.contradiction else 0

    def interrupt(self) -> None:
        """One contradiction before a pause or an import is no beginning of what comes after."""
        if self.evidence < 1.5 * self.contradiction:
            self.age = 0


@dataclass
class Pair(Cusum):
    """Two labels, of which one was taught for what was known as the other, when the head's memory stood at `since`."""

    labels: list[int] = field(default_factory=list)
    since: int = 0


@dataclass
class DriftDetector(Cusum):
    """Tests for a rise in the share of lessons that contradict the head: among all, and in each pair of labels.

    With the usual share p and the risen share q, a contradiction adds log(q / p) to the evidence and an agreement
    log((1 − q) / (1 − p)), which is negative. As p is learned, a teacher who has always been careless sets off nothing.

    The head follows a change within a lesson or two, which would hide it. So once a pair is under suspicion, its
    lessons are also held against what was taught before then.
    """

    rate: float = FIRST_RATE
    weight: int = FIRST_WEIGHT
    verdicts: list[float] = field(default_factory=list)
    """For each judged lesson since the evidence was 0: 1 if it contradicted, and else 0."""
    disputes: list[list[int]] = field(default_factory=list)
    """For each contradiction since then, its two labels."""
    pairs: list[Pair] = field(default_factory=list)

    def skip(self) -> None:
        """Count a lesson that says nothing about drift, such as one of a new label."""
        for test in (self, *self.pairs):
            test.add(-LAPSE)
        self.pairs = [pair for pair in self.pairs if pair.evidence]
        if not self.evidence:
            self._settle()

    def pause(self) -> None:
        """Before a lesson that comes after a long pause, or on the other side of an import's start or end."""
        for test in (self, *self.pairs):
            test.interrupt()

    def warm_up(self, before: Prediction, label: int) -> None:
        """Take a lesson of a label's first run as no evidence, but as a hint of the usual rate.

        A learner that was taught label by label would else know only the first guess.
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
        odds, share = (CORRECTION_ODDS, CORRECTION_SHARE) if corrects else (ODDS, SHARE)
        dispute = None
        if _contradicts(before, label, odds):
            dispute = sorted([int(before.probabilities.argmax()), label])
            self.disputes.append(dispute)
            if all(pair.labels != dispute for pair in self.pairs):
                self.pairs.append(Pair(labels=dispute, since=now))

        # Most of a label's confusions are with a few others.
        usual = max(self.rate / min(max(len(before.probabilities) - 1, 1), 3), LEAST_CONFUSED)
        for pair in self.pairs:
            if label not in pair.labels:
                pair.add(0.0)
                continue
            vote, other = earlier.get(pair.since, before.probabilities), sum(pair.labels) - label
            if pair.labels == dispute or vote[other] > share:
                pair.add(math.log(max(SWAPPED / usual, 1.5)))
            elif vote.argmax() == label:
                pair.add(math.log((1 - SWAPPED) / (1 - min(usual, 0.5))))
            else:
                pair.add(-LAPSE)
        self.pairs = [pair for pair in self.pairs if pair.evidence and pair.age < REACH]
        return self.observe(float(dispute is not None))

    def observe(self, verdict: float) -> Drift | None:
        """Weigh a lesson that contradicted, with 1, or did not, with 0."""
        # One standard error is added, so that a rate that is still a guess gives no alarm.
        usual = min(max(self.rate + math.sqrt(self.rate * (1 - self.rate) / self.weight), LEAST_RATE), 0.9)
        risen = usual + RISE * (1 - usual)
        self.add(math.log(risen / usual) if verdict else math.log(1 - RISE))
        self.verdicts.append(verdict)
        swapped = [pair for pair in self.pairs if pair.evidence >= PAIR_ALARM]
        if self.evidence >= ALARM or swapped:
            return self._sound(swapped)
        if not self.evidence or len(self.verdicts) >= REACH:
            self._settle()
        return None

    def reset(self) -> None:
        """Drop the evidence gathered so far."""
        self.evidence, self.age, self.verdicts, self.disputes, self.pairs = 0.0, 0, [], [], []

    def _settle(self) -> None:
        # Only cleared lessons count towards the usual rate, or a drift would excuse itself.
        for verdict in self.verdicts:
            self.weight = min(self.weight + 1, HORIZON)
            self.rate += (verdict - self.rate) / self.weight
        self.evidence, self.age, self.verdicts, self.disputes = 0.0, 0, [], []

    def _sound(self, swapped: list[Pair]) -> Drift:
        involved = [label for labels in self.disputes + [pair.labels for pair in swapped] for label in labels]
        lessons = max(1, self.age, *(pair.age for pair in swapped))
        drift = Drift(lessons, sorted(set(involved), key=lambda label: (-involved.count(label), label)))
        # The drift's own rate becomes the usual one for a while, so that one drift gives one alarm.
        self.rate, self.weight = min(max(sum(self.verdicts) / len(self.verdicts), self.rate), 0.9), 4 * FIRST_WEIGHT
        self.reset()
        return drift


def _contradicts(before: Prediction, label: int, odds: float) -> bool:
    """About a stranger nothing was known.

    With p the label's probability and k labels, a random wrong label has the chance (1 − p) / (k − 1). Being measured
    against all others, and not the best alone, this also sees wrong labels on a learner that is often unsure.
    """
    chance, rivals = before.probabilities.item(label), min(len(before.probabilities) - 1, RIVALS)
    is_familiar = (before.familiarity or 0.0) >= (before.threshold or 0.0)
    return is_familiar and 1 - chance > odds * rivals * chance and before.probabilities.argmax() != label

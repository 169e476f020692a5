"""Keeps later lessons from taking samples away from a protected label."""

import math

import numpy as np

from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.types import Vector

HEAD_START = 7.0  # In logits, over a rival that was taught wholly since the protection began.


class Protection(Part):
    """The protected `labels`, and each label's mass when the first of them was protected.

    Refusing what the head recognises is not enough. The samples that it misses would found a rival, which would then
    win the rest. So a protected label has a head start over its rivals, by the share of their mass that is new.
    """

    state = ("labels", "settled")

    def __init__(self) -> None:
        self.labels: Indices = np.zeros(0, np.int32)
        self.settled: Vector = np.zeros(0, np.float32)

    def set(self, label: int, protected: bool, mass: Vector) -> None:
        if not len(self.labels):
            self.settled = mass.copy()
        others = self.labels[self.labels != label]
        self.labels = np.sort(np.append(others, label)).astype(np.int32) if protected else others

    def favour(self, odds: Vector, mass: Vector) -> Vector:
        if not len(self.labels):
            return odds
        rivals = odds.copy()
        rivals[self.labels] = 0
        newness = (1 - self.settled / (mass + 1e-9)).clip(0, 1)
        odds = odds.copy()
        odds[self.labels] *= math.exp(HEAD_START * float(rivals.dot(newness)) / (float(rivals.sum()) + 1e-300))
        return odds

    def victim(self, belief: Vector, label: int) -> int | None:
        """The protected label that is believed in, if a lesson says otherwise."""
        best = int(belief.argmax())
        return best if best != label and best in self.labels else None

    def grow(self, labels: int) -> None:
        self.settled = padded(self.settled, labels)

    def forget(self, label: int) -> None:
        kept = self.labels[self.labels != label]
        self.labels, self.settled = kept - (kept > label), without(self.settled, label)

"""Predicts the next label from the order of the labels alone."""

import numpy as np

from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.types import Vector

HISTORY, NONE = 512, -1
PSEUDO_COUNT = 16.0  # What followed a label counts as much as the plain guess once it has been seen this often.


class LabelPrior(Part):
    """A repeat of the last label with the chance `repeat`, and else a label as often as it has lately come.

    A head that learns with this prior finds nothing to learn in a run of one label, so the run pushes no other down.
    """

    state = ("recent", "total", "history", "repeat", "lessons")

    def __init__(self) -> None:
        self.recent: Vector = np.zeros(0)
        self.history: Indices = np.full(HISTORY, NONE, np.int32)
        self.total, self.repeat, self.lessons = 0.0, 0.5, 0

    def chances(self, sequential: bool) -> Vector:
        """The chance of each label. If `sequential`, also by what has followed the last one: wash, rinse, spin."""
        total = self.total + 1e-9
        prior = (self.recent + 0.02 * total / len(self.recent)) * ((1 - self.repeat) / (1.02 * total))
        last = self.history.item(-1)
        if last != NONE:
            prior[last] += self.repeat
            if sequential:
                followers = self.history[1:][self.history[:-1] == last]
                prior = (np.bincount(followers, minlength=len(prior)) + PSEUDO_COUNT * prior) / (
                    len(followers) + PSEUDO_COUNT
                )
        return prior

    def observe(self, label: int, sequential: bool) -> None:
        self.lessons += 1
        if self.history.item(-1) != NONE:
            # Repeats that chance explains are no run. A long run makes its own label likely, and must not count so.
            chance = float(self.recent.dot(self.recent)) / (self.total**2 + 1e-30)
            chance = 0.0 if self.repeat > 0.9 else min(chance, 0.9 if sequential else 0.5)
            excess = ((label == self.history.item(-1)) - chance) / (1 - chance)
            self.repeat += max(1 / (self.lessons + 1), 0.02) * (excess - self.repeat)
            self.repeat = min(max(self.repeat, 0.0), 0.999)
        self.recent *= 1 - 1 / HISTORY
        self.recent[label] += 1
        self.total += 1 - self.total / HISTORY
        self.history[:-1] = self.history[1:]
        self.history[-1] = label

    def grow(self, labels: int) -> None:
        self.recent = padded(self.recent, labels)

    def forget(self, label: int) -> None:
        self.recent, kept = without(self.recent, label), self.history[self.history != label]
        self.total = float(self.recent.sum())
        self.history[:] = NONE
        self.history[HISTORY - len(kept) :] = kept - (kept > label)

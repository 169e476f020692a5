"""Predicts the next label from the order of the labels alone."""

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.types import Vector

NONE = -1


class LabelPrior(Part):
    """A repeat of the last label with the chance `repeat`, and else a label as often as it has lately come.

    A head that learns with this prior finds nothing to learn in a run of one label, so the run pushes no other down.
    """

    state = ("recent", "total", "history", "repeat", "lessons")

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.recent: Vector = np.zeros(0)
        self.history: Indices = np.full(constants.horizon // 2, NONE, np.int32)
        self.total, self.repeat, self.lessons = 0.0, 0.5, 0

    def chances(self, sequential: bool) -> Vector:
        """The chance of each label. If `sequential`, also by what has followed the last one: wash, rinse, spin."""
        total = self.total + 1e-9
        prior = (self.recent + self.constants.slips * total / len(self.recent)) * (
            (1 - self.repeat) / ((1 + self.constants.slips) * total)
        )
        last = self.history.item(-1)
        if last != NONE:
            prior[last] += self.repeat
            if sequential:
                followers = self.history[1:][self.history[:-1] == last]
                doubt = self.constants.few  # What followed counts as much as the plain guess after so many times.
                prior = (np.bincount(followers, minlength=len(prior)) + doubt * prior) / (len(followers) + doubt)
        return prior

    def observe(self, label: int, sequential: bool) -> None:
        self.lessons += 1
        if self.history.item(-1) != NONE:
            # Repeats that chance explains are no run. A long run makes its own label likely, and must not count so.
            chance = float(self.recent.dot(self.recent)) / (self.total**2 + 1e-30)
            chance = 0.0 if self.repeat > 0.9 else min(chance, 0.9 if sequential else 0.5)
            excess = ((label == self.history.item(-1)) - chance) / (1 - chance)
            self.repeat += (excess - self.repeat) / min(self.lessons + 1, self.constants.recent)
            self.repeat = min(max(self.repeat, 0.0), 0.999)
        self.recent *= 1 - 1 / len(self.history)
        self.recent[label] += 1
        self.total += 1 - self.total / len(self.history)
        self.history[:-1] = self.history[1:]
        self.history[-1] = label

    def grow(self, labels: int) -> None:
        self.recent = padded(self.recent, labels)

    def forget(self, label: int) -> None:
        self.recent, kept = without(self.recent, label), self.history[self.history != label]
        self.total = float(self.recent.sum())
        self.history[:] = NONE
        self.history[len(self.history) - len(kept) :] = kept - (kept > label)

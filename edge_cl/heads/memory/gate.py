"""Decides how much of each slot a lesson erases."""

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Part, Rate
from edge_cl.heads.memory.slots import Neighbours
from edge_cl.types import Vector


class Gate(Part):
    """λ = surprise · blame · sigmoid(θ + slope · nearness), for each slot near the lesson.

    surprise  the chance that the label was drawn at random rather than from the head's belief, given that the share
              `change_rate` of recent ones were. It is all but 0 while the world stands still.
    blame     how far the slot holds the labels that the head believed in. A bystander keeps what it has.
    nearness  0 for a slot as near as a lesson's nearest usually is, and −1 for an unrelated one.
    θ         learned by FADE's meta-gradient. It rises if surprises turn out to be changes, and falls if noise.
    """

    state = ("logit", "change_rate", "usual", "lessons")

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.logit = Rate(-1.5, -4, 4, step=0.1, floor=1e-3)  # At twice the step, random labels fling the gate open.
        self.least_change = constants.slips / 2
        """The least share of lessons that is expected to come from a changed world."""
        self.change_rate, self.usual, self.lessons = self.least_change, 0.0, 0

    def surprise(self, chance: float, labels: int, mass: float) -> float:
        """Weigh a lesson whose label the head gave this chance, among so many. A label of little `mass` is no news."""
        settled, odds = mass / (mass + self.constants.settled_mass), self.constants.change_odds
        changed, steady = self.change_rate / labels * settled**2, (1 - self.change_rate) * chance
        # A lone surprise may be a slip, which a label of few lessons could not make up for.
        shielded = mass / (mass + self.constants.slip_mass * self.least_change / self.change_rate)
        rate = self.change_rate + (changed / (changed + steady) - self.change_rate) / self.constants.recent
        self.change_rate = min(max(rate, self.least_change), 0.5)
        return settled * shielded * odds * changed / (odds * changed + steady)

    def observe(self, near: Neighbours) -> None:
        self.lessons += 1
        self.usual += (near.least - self.usual) / min(self.lessons, self.constants.recent)

    def decay(self, near: Neighbours, belief: Vector, surprise: float) -> Vector:
        slope = self.constants.gate_slope / max(1 - self.usual, 0.2)
        blame = near.values.dot(belief) + 1e-12
        closed = np.exp(np.minimum(slope * near.distances - (slope * self.usual + self.logit.log), 30))
        return np.sqrt(blame * (surprise**2 / blame.item(blame.argmax()))) / (1 + closed)

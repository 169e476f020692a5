"""Decides how much of each slot a lesson erases."""

import numpy as np

from edge_cl.heads.memory.part import Dial, Part
from edge_cl.heads.memory.slots import Neighbours
from edge_cl.types import Vector

REACH = 8.0  # The fall of the gate's logit from a lesson's usual nearest slot to an unrelated one.
CALM = 0.01  # The least share of lessons that is expected to come from a changed world.
MEMORY = 0.02  # The running means below are of about 1 / MEMORY lessons.
SUSPICION = 10.0  # The gate takes a change to be this much likelier than it has been; θ corrects for it.
STEP = 0.1  # The meta-step of θ. At twice this, a spell of random labels flings the gate open.
NOVICE = 1.5  # A surprise counts half if its label has this much mass.


class Gate(Part):
    """λ = surprise · blame · sigmoid(θ + REACH · nearness), for each slot near the lesson.

    surprise  the chance that the label was drawn at random rather than from the head's belief, given that the share
              `unrest` of recent ones were. It is all but 0 while the world stands still.
    blame     how far the slot holds the labels that the head believed in. A bystander keeps what it has.
    nearness  0 for a slot as near as a lesson's nearest usually is, and −1 for an unrelated one.
    θ         learned by FADE's meta-gradient. It rises if surprises turn out to be changes, and falls if noise.
    """

    state = ("logit", "unrest", "usual", "lessons")

    def __init__(self) -> None:
        self.logit = Dial(-1.5, -4, 4, STEP, floor=1e-3)
        self.unrest, self.usual, self.lessons = CALM, 0.0, 0

    def surprise(self, chance: float, labels: int, mass: float) -> float:
        """Weigh a lesson whose label the head gave this chance, among so many. A label of little `mass` is no news."""
        settled = mass / (mass + NOVICE)
        changed, steady = self.unrest / labels * settled**2, (1 - self.unrest) * chance
        self.unrest = min(max(self.unrest + MEMORY * (changed / (changed + steady) - self.unrest), CALM), 0.5)
        return settled * SUSPICION * changed / (SUSPICION * changed + steady)

    def observe(self, near: Neighbours) -> None:
        self.lessons += 1
        self.usual += max(1 / self.lessons, MEMORY) * (near.least - self.usual)

    def decay(self, near: Neighbours, belief: Vector, surprise: float) -> Vector:
        slope = REACH / max(1 - self.usual, 0.2)
        blame = near.values.dot(belief) + 1e-12
        closed = np.exp(np.minimum(slope * near.distances - (slope * self.usual + self.logit.log), 30))
        return np.sqrt(blame * (surprise**2 / blame.item(blame.argmax()))) / (1 + closed)

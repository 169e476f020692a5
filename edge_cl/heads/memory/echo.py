"""Makes corrections stick: near-duplicates have the last word, and a lesson replaces its twins."""

import math

import numpy as np

from edge_cl.heads.memory.part import Dial, Part
from edge_cl.heads.memory.slots import FEW, Neighbours, Slots
from edge_cl.types import Vector

# Both are shares of `spread`, the usual distance between lessons.
TWIN = 0.02  # A slot this near is the same sample.
WIDEST = 0.15
STEEPNESS = 6
FAINT = 6.0  # This many radii away, an echo is too faint to matter and is not worked out.


class Echo(Part):
    """belief ← (belief + Σ w · values) / (1 + Σ w), where w = (radius / distance)⁶ for each slot nearby.

    The radius is learned. It shrinks if near-duplicates often differ in label, but always covers twins.
    Table rows have no echo, since equal rows may well differ in label.
    """

    state = ("reach", "spread")

    def __init__(self, table: bool) -> None:
        self.table, self.spread = table, 0.0
        self.reach = Dial(math.log(WIDEST), math.log(TWIN), math.log(WIDEST), step=0.2, floor=0.1)

    def blend(self, belief: Vector, near: Neighbours) -> Vector:
        echo = self._echo(near)
        return belief if echo is None else (belief + echo) / (1 + echo.sum())

    def twins(self, near: Neighbours) -> Vector | None:
        """How surely each slot is the very sample that was read, if any may be."""
        radius = self._radius(TWIN)
        if self.table or near.least > FAINT * radius:
            return None
        return 1 / (1 + (near.distances / radius) ** 4)

    def learn(self, belief: Vector, near: Neighbours, label: int, trust: float) -> None:
        """Climb the log-likelihood of the blend. A twin is left out: no radius would have answered it otherwise."""
        echo = self._echo(near)
        if echo is not None and near.least > self._radius(TWIN):
            right, loudness = echo.item(label), float(echo.sum())
            self.reach.ascend(right / (right + belief.item(label) + 1e-12) - loudness / (1 + loudness), trust)

    def survey(self, slots: Slots) -> None:
        weights = 1 / (slots.mass + FEW)
        middle = weights.dot(slots.sums) / (float(slots.mass.dot(weights)) + 1e-9)
        self.spread = max(1 - float(middle.dot(middle)), 0.0)

    def _radius(self, share: float) -> float:
        return share * self.spread + 1e-4

    def _echo(self, near: Neighbours) -> Vector | None:
        radius = self._radius(self.reach.value)
        if self.table or near.least > FAINT * radius:
            return None
        return ((radius / near.distances.astype(np.float64)) ** STEEPNESS).dot(near.values)

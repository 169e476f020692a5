"""Makes corrections stick: near-duplicates have the last word, and a lesson replaces the same sample's label."""

import math

import numpy as np

from edge_cl.heads.arrays import surely
from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Part, Rate
from edge_cl.heads.memory.slots import Neighbours
from edge_cl.types import Vector


class Duplicates(Part):
    """belief ← (belief + Σ w · values) / (1 + Σ w), where w = (radius / distance)⁶ for each slot nearby.

    The radius is a learned share of `spread`, the usual distance between lessons. It shrinks if near-duplicates often
    differ in label, but always covers the same sample.
    """

    state = ("reach", "spread")

    def __init__(self, constants: Constants) -> None:
        self.same, self.spread = constants.same_sample, 0.0
        low, high = (math.log(share or 1e-30) for share in (self.same, constants.near_duplicate))
        self.reach = Rate(high, low, high, step=0.2, floor=0.1)

    def may_matter(self, near: Neighbours) -> bool:
        """Whether any slot is near enough to have a vote. Beyond three radii, its weight is too small."""
        return bool(self.same) and not surely(near.least > 3 * self._radius(self.reach.value))

    def blend(self, belief: Vector, near: Neighbours) -> Vector:
        votes = self._votes(near)
        return belief if votes is None else (belief + votes) / (1 + votes.sum())

    def sameness(self, near: Neighbours) -> Vector | None:
        """How surely each slot is the very sample that was read, if any may be."""
        radius = self._radius(self.same)
        return None if near.least > 6 * radius else 1 / (1 + (near.distances / radius) ** 4)

    def learn(self, belief: Vector, near: Neighbours, label: int, trust: float) -> None:
        """Climb the log-likelihood of the blend. The same sample is left out: no radius would answer it otherwise."""
        votes = self._votes(near)
        if votes is not None and near.least > self._radius(self.same):
            right, total = votes.item(label), float(votes.sum())
            self.reach.ascend(right / (right + belief.item(label) + 1e-12) - total / (1 + total), trust)

    def _radius(self, share: float) -> float:
        return share * self.spread + 1e-4 if self.same else 0.0

    def _votes(self, near: Neighbours) -> Vector | None:
        if not self.may_matter(near):
            return None
        radius = self._radius(self.reach.value)
        return (radius / near.distances.astype(np.float64)) ** 6 @ near.values * (near.least <= 3 * radius)

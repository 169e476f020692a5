"""Keeps later lessons from taking samples away from a protected label."""

import numpy as np

from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.heads.memory.scaling import Unscaled
from edge_cl.heads.memory.slots import TOUCHING, Slots
from edge_cl.types import Vector


class Protection(Part):
    """The protected `labels`, and each label's mass when the first of them was protected.

    Refusing what the head recognises is not enough. The samples that it misses would found a rival, which would then
    win the rest. So a protected label gets a bonus over its rivals, by the share of their mass that is new.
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

    def bonus(self, belief: Vector, mass: Vector) -> Vector:
        """The share of the bonus that each label gets."""
        protected = np.isin(np.arange(len(mass)), self.labels).astype(np.float32)
        rivals, newness = belief * (1 - protected), (1 - self.settled / (mass + 1e-9)).clip(0, 1)
        return protected * (rivals @ newness / (rivals.sum() + 1e-37))

    def victim(self, belief: Vector, label: int) -> int | None:
        """The protected label that is believed in, if a lesson says otherwise."""
        best = int(belief.argmax())
        return best if best != label and best in self.labels else None

    def grow(self, labels: int) -> None:
        self.settled = padded(self.settled, labels)

    def forget(self, label: int) -> None:
        kept = self.labels[self.labels != label]
        self.labels, self.settled = kept - (kept > label), without(self.settled, label)


def is_within(label: int, x: Vector, slots: Slots, scaling: Unscaled, spreads: float) -> bool:
    """Whether a sample lies within so many of a label's own `spreads`, which may be far less than its radius.

    The spread is the distance within which a typical slot of the label has a quarter of the others.
    """
    keys = slots.keys[: slots.used][slots.values[: slots.used, label] > 0.5]
    if len(keys) < 2:
        return True
    sampled = keys[:: -(-len(keys) // 16)]
    quartiles = [np.sort(scaling.distances(key, keys))[-(-len(keys) // 4)] for key in sampled]
    return bool(scaling.distances(x, keys).min() <= spreads * (np.median(quartiles) + TOUCHING))

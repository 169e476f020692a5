"""Tells what is like the lessons from what is not."""

import math

import numpy as np

from edge_cl.heads.memory.part import Indices, Part, lengths
from edge_cl.heads.memory.slots import TOUCHING, Neighbours, Slots
from edge_cl.types import Matrix, Vector

REFUSED = 0.05  # The share of samples like the lessons that may be called unknown.
MARGIN = 1.45  # About the same share, in standard deviations.
LONE = 0.35  # The radius around a lesson while nothing says how much samples vary.
SNUG, ROOMY = 0.1, 0.25  # The range of the least radius, for lessons that hardly vary.
SAMPLED = 512  # At most this many slots are measured.
SPREADS = 3.0  # A label reaches this many times its spread beyond its slots.


class Familiarity(Part):
    """Familiarity is the cosine between a sample and a blend of the nearest key with the nearby keys of its label.

    The blend evens out what is peculiar to one lesson, which helps a label's own samples more than strangers.
    Embeddings are compared as they came: centring would blow up the noise between frames of one scene, and make them
    strangers to each other. Table rows are compared as points, with the nearest alone.
    """

    state = ("measured", "tracked")

    def __init__(self, table: bool) -> None:
        self.table = table
        self.measured, self.tracked = LONE, 0.0

    @property
    def threshold(self) -> float:
        return 1 - min(max(self.measured, self.tracked) * (3 if self.table else 1), 0.95)

    def of(self, x: Vector, near: Neighbours, slots: Slots) -> float:
        cosines = 1 - near.distances if self.table else near.keys.dot(x)
        cosines *= slots.vouches.take(near.rows)
        nearest = cosines.argmax()
        cosine = cosines.item(nearest)
        if not self.table:
            shares = near.values[nearest]
            blend = (near.values.dot(shares) * _pull(1 - cosines, 1 - cosine)).dot(near.keys)
            cosine = float(blend.dot(x)) / math.sqrt(float(blend.dot(blend)) + 1e-20)
            cosine *= min(2 * float(shares.sum()), 1)  # What was unlearned vouches for nothing.
        return min(max(cosine, 0.0), 1.0)

    def is_within(self, label: int, x: Vector, point: Vector, slots: Slots) -> bool:
        """Whether a sample lies within one label's own spread, which may be far less than the radius of them all.

        The spread is the distance within which a typical slot of the label has a quarter of the others.
        """
        own = (2 * slots.values[: slots.used, label] > slots.values[: slots.used].sum(axis=1)).nonzero()[0]
        if len(own) < 2:
            return True
        keys, sample = (slots.points[own], point) if self.table else (slots.keys[own], x)
        directions = keys / lengths(keys)[:, None]
        distances = np.sort(1 - keys[:: -(-len(own) // SAMPLED)] @ directions.T)
        spread = float(np.median(distances[:, -(-len(own) // 4)]))
        return 1 - float(directions.dot(sample).max()) <= SPREADS * (spread + TOUCHING)

    def track(self, familiarity: float) -> None:
        """Follow the distance that all but `REFUSED` of the lessons come within. Merged slots no longer show it."""
        radius = max(self.tracked, self.measured)
        self.tracked = min(radius * math.exp(0.02 * ((1 - familiarity > radius) - REFUSED)), 1.0)

    def measure(self, slots: Slots) -> None:
        """Find the radius within which nearly every slot's lessons would be, if their own slot were left out."""
        if slots.used < 2:
            self.measured = LONE
            return
        keys = (slots.points if self.table else slots.keys)[: slots.used]
        labels = slots.values[: slots.used].argmax(axis=1)
        some = np.arange(0, slots.used, -(-slots.used // SAMPLED))
        # A key is a mean of unit vectors, so this is the mean distance of its lessons.
        distances = 1 - keys[some] @ (keys / lengths(keys)[:, None]).T
        distances[np.arange(len(some)), some] = np.inf
        alike = labels[some, None] == labels
        apart = 2 * ROOMY if alike.all() else float(np.median(np.where(alike, np.inf, distances).min(axis=1)))
        gaps = distances.min(axis=1)
        if not self.table:
            blends = ((labels[distances.argmin(axis=1), None] == labels) * _pull(distances, gaps[:, None])) @ keys
            gaps = 1 - np.einsum("ij,ij->i", keys[some], blends) / lengths(blends)
        paired = alike.sum(axis=1) > 1
        radius = _reach(gaps[paired], labels[some][paired]) if paired.any() else min(0.8 * apart, 2 * LONE)
        self.measured = max(radius, min(max(apart / 2, SNUG), ROOMY))


def _pull(distances: Matrix, least: Matrix | float) -> Matrix:
    """A key's weight in a blend. The offset is far above rounding, which would otherwise decide among twins."""
    return np.square(np.square((least + 1e-3) / (distances + 1e-3)))


def _reach(distances: Vector, labels: Indices) -> float:
    """A distance that few exceed. For few lessons, a mean and a deviation are far steadier than a quantile."""
    # A burst must not decide for all: each label has one say, and near-duplicates have next to none.
    sizes = np.bincount(labels)[labels]
    weights = (distances / SNUG).clip(1e-3, 1) ** 2 / sizes
    # Nor must one odd frame amid a burst, such as a black one.
    far_closer = (labels[:, None] == labels) & (4 * distances + 1e-3 < distances[:, None])
    weights[far_closer.sum(axis=1) >= 0.75 * sizes] = 0
    mean = float(np.average(distances, weights=weights))
    deviation = math.sqrt(np.average((distances - mean) ** 2, weights=weights))
    return (mean + MARGIN * deviation * (1 + 2 / len(distances))) * (1 + 1 / len(distances) ** 2)

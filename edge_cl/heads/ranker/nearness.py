"""How alike two items are, judged against how alike the items at hand usually are.

Backbones differ widely: unrelated sentences have a cosine near 0.1, unrelated sounds near 0.9, and table columns have
any unit. So distances are divided by the usual one, which is measured afresh from the votes and the candidates.
"""

import numpy as np
from numpy.typing import NDArray

from edge_cl.types import Matrix, Vector

SHARPNESS = 8.0
# The squared distance between unrelated unit vectors, assumed while there are too few items to measure it.
ASSUMED_SPREAD = 1.5
# Within this share of the usual squared distance, two embeddings are one item: a reworded headline, a resized photo.
TWIN_DISTANCE = 0.02
TWIN_WEIGHT = 1e3
# What a column counts for when it does not go with the votes at all. One that decides them counts for 1.
IDLE_COLUMN = 0.02


class Nearness:
    """The kernel `exp(−SHARPNESS · d² / usual d²)` of some candidates, to voted items and to each other."""

    def __init__(self, voted: Matrix, candidates: Matrix, relevance: Vector | None) -> None:
        """`relevance` weighs a table's columns, and is None for embeddings."""
        centre = voted.mean(axis=0)
        self._voted, self._candidates = voted - centre, candidates - centre
        self._table = relevance is not None
        if relevance is not None:
            unit = _widths(np.concatenate([self._voted, self._candidates])) / np.sqrt(relevance)
            self._voted, self._candidates = self._voted / unit, self._candidates / unit

        # Likes alone lie close together, so it is the candidates that show how large the world is.
        spread = max(_spread(self._voted), _spread(self._candidates - self._candidates.mean(axis=0)), 1e-12)
        doubt = 1 / (len(voted) + len(candidates) - 1)
        self._usual = spread ** (1 - doubt) * ASSUMED_SPREAD**doubt
        # A table's rows may well be close and different.
        self._twin = spread * (1e-12 if self._table else TWIN_DISTANCE)

    def to_voted(self) -> tuple[Matrix, NDArray[np.bool_]]:
        """The kernel, (candidates, votes), and whether each pair is one item."""
        distances = _squared_distances(self._candidates, self._voted)
        return self._kernel(distances), distances <= self._twin

    def to_candidate(self, index: int) -> Vector:
        """The kernel of every candidate to one of them."""
        return self._kernel(_squared_distances(self._candidates, self._candidates[index : index + 1]))[:, 0]

    def _kernel(self, distances: Matrix) -> Matrix:
        kernel = np.exp(-SHARPNESS / self._usual * distances)
        # A vote on the item itself outweighs any number on its neighbours.
        return np.where(distances <= self._twin, TWIN_WEIGHT, kernel)


def kernel_of_one(voted: Matrix, x: Vector, relevance: Vector | None) -> Vector:
    """`Nearness.to_voted` for a single candidate, in a closed form that `freeze` can trace."""
    centre, votes = voted.mean(axis=0), len(voted)
    voted, x = voted - centre, x - centre
    squares, weights = np.square(voted).sum(axis=0), np.ones(len(centre))
    if relevance is not None:  # The candidate has a say in each column's width.
        span = np.maximum(voted.max(axis=0), x) - np.minimum(voted.min(axis=0), x)
        variance = (squares + x * x * (votes / (votes + 1))) / (votes + 1)
        weights = relevance / (np.maximum(variance, span * span / 16) + (span <= 0))
    spread = np.maximum(2 * (squares @ weights) / max(votes - 1, 1), 1e-12)
    usual = spread ** (1 - 1 / votes) * ASSUMED_SPREAD ** (1 / votes)
    distances = np.square(voted - x) @ weights
    twins = distances <= spread * (TWIN_DISTANCE if relevance is None else 1e-12)
    return np.where(twins, TWIN_WEIGHT, np.exp(-SHARPNESS * distances / usual))


def column_relevance(rows: Matrix, liked: Vector, mass: Vector) -> Vector:
    """Weigh each column by its squared correlation with the votes, so that idle ones do not drown the rest."""
    share = mass / mass.sum()
    x, y = rows - share @ rows, liked - share @ liked
    x = x / _widths(x)
    explained = ((share * y) @ x) ** 2 / ((share @ x**2) * (share @ y**2) + 1e-12)
    return IDLE_COLUMN + explained


def _widths(rows: Matrix) -> Vector:
    """Each column's standard deviation, but at least a quarter of its range, or a rare category would rule."""
    span = np.ptp(rows, axis=0)
    span[span < 1e-300] = 1.0
    return span * np.maximum((rows / span).std(axis=0), 0.25)


def _spread(centred: Matrix) -> float:
    """The mean squared distance between two different rows."""
    return 2 * float(np.vdot(centred, centred)) / max(len(centred) - 1, 1)


def _squared_distances(a: Matrix, b: Matrix) -> Matrix:
    lengths = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    return np.maximum(lengths - 2 * a @ b.T, 0).astype(np.float64)

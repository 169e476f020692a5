"""What comes before the head: rows are standardised, and embeddings pass as they are."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from edge_cl.heads.arrays import squares
from edge_cl.heads.memory.part import Part, padded
from edge_cl.types import CELL_LENGTH, Grid, Matrix, Vector

CONSTANT = float(np.finfo(np.float64).max)  # The scale of a column that has not varied.


class Unscaled(Part):
    """Embeddings have unit length already. A key is one for each view, end to end, at these `spans`."""

    state: ClassVar[tuple[str, ...]] = ()
    key_type: ClassVar[type] = np.float32
    added: ClassVar[int] = 0
    """How many coordinates `scale` adds."""

    def __init__(self, spans: Sequence[slice]) -> None:
        self.spans = spans

    def fit(self, keys: Matrix, weights: Vector) -> None:
        pass

    def scale(self, keys: Matrix) -> Matrix:
        return keys

    def distances(self, x: Vector, keys: Matrix) -> Vector:
        """To each key's lessons, on average. Not centred: that would blow up the noise between frames of one scene."""
        return abs(1 - (keys @ x if len(self.spans) == 1 else keys @ x / len(self.spans)))

    def by_view(self, x: Vector, key: Vector) -> list[Any]:
        """Each view's distance to the key itself."""
        pairs = [(x, key)] if len(self.spans) == 1 else [(x[span], key[span]) for span in self.spans]
        return [abs(1 - (own @ other) / (other @ other + 1e-20) ** 0.5) for own, other in pairs]

    def repeats(self, x: Vector, grid: Grid | None, key: Vector, other: Grid, within: float) -> bool:
        """Whether two samples are all but the same. A single cell is noisier than a view of the whole picture."""
        if not within or self.by_view(x, key)[0] >= within:
            return False
        if grid is None:
            return True
        offsets = np.subtract(grid, other, dtype=np.float32) / CELL_LENGTH
        return bool(offsets @ offsets / 2 <= 4 * within * np.square(grid / CELL_LENGTH).sum())

    def overlooks(self, x: Vector) -> bool:
        """Whether the input differs from every lesson in a way that `scale` hides."""
        return False

    def widen(self, dimension: int) -> None:
        pass


class Standardised(Unscaled):
    """Fitted to the slots, in which each label has an equal say: a flood of one cannot shrink the scales.

    A constant first coordinate keeps a row's length, which has a meaning, when the head puts it on a sphere.
    """

    state = ("centre", "spread", "unit", "constant")
    key_type = np.float64
    added = 1

    def __init__(self, dimension: int, clip: float) -> None:
        self.clip = clip
        self.centre: Vector = np.zeros(dimension)
        self.spread: Vector = np.full(dimension, CONSTANT)
        self.unit, self.constant = self.spread.copy(), 1.0

    def fit(self, keys: Matrix, weights: Vector) -> None:
        weights = weights.astype(np.float64) / weights.sum(dtype=np.float64)
        median = _quantile(keys, np.broadcast_to(weights[:, None], keys.shape), 0.5)
        deviations = keys - median
        deviations[np.abs(deviations) <= 1e-14 * np.abs(median)] = 0  # Averaging equal values leaves rounding.
        usual = _quantile(np.abs(deviations), weights[:, None] * (deviations != 0), 0.5)
        varies = usual > 1e-300
        with np.errstate(over="ignore"):
            steps = deviations / np.where(varies, usual, 1)
        # A glitch lies many times farther out than is clipped. A label that does is none, as it weighs too much.
        far = np.abs(steps) > np.maximum(
            5 * self.clip, 2 * _quantile(np.abs(steps), np.broadcast_to(weights[:, None], keys.shape), 0.9)
        )
        steps = np.where(far, self.clip * np.sign(steps), steps.clip(-1e150, 1e150))
        mean = weights @ steps
        self.centre = median + usual * mean
        self.spread = np.where(varies, usual * np.sqrt(weights @ np.square(steps - mean)), CONSTANT)
        # The spread of a few rows may be small by chance. A constant column is measured by its own size, or by 1.
        wide = np.where(varies, self.spread, 0) * (1 + (6 / len(keys)) ** 2) * math.sqrt(max(varies.sum(), 1))
        self.unit = np.where(varies, wide, np.where(median == 0, 1, np.abs(median)))
        self.constant = 2 * math.sqrt(max(varies.sum(), 1))

    def scale(self, keys: Matrix) -> Matrix:
        rows = len(keys.shape) - 1
        standard = np.minimum(np.maximum((keys - self.centre) / self.spread, -self.clip), self.clip)
        return np.concatenate([np.full((*keys.shape[:rows], 1), self.constant), standard], axis=rows).astype(np.float32)

    def distances(self, x: Vector, keys: Matrix) -> Vector:
        """From the standardised differences. It is a half at two deviations, and 1 for one wild value."""
        summed = squares(np.minimum(abs(keys - x) / self.unit, 1e9))
        return summed / (summed + 4)

    def by_view(self, x: Vector, key: Vector) -> list[Any]:
        return [self.distances(x, key.reshape(1, -1)).sum()]

    def overlooks(self, x: Vector) -> bool:
        constant = (self.spread == CONSTANT).nonzero()[0]
        return len(constant) > 0 and bool((np.abs(x - self.centre) > 1e-12 * np.abs(x))[constant].any())

    def widen(self, dimension: int) -> None:
        added = (0, dimension - len(self.centre))
        self.centre = padded(self.centre, dimension)
        self.spread, self.unit = (np.pad(a, added, constant_values=CONSTANT) for a in (self.spread, self.unit))


def _quantile(values: Matrix, weights: Matrix, share: float) -> Vector:
    """Of each column."""
    order = values.argsort(axis=0, kind="stable")
    reached = np.take_along_axis(weights, order, 0).cumsum(axis=0)
    columns = np.arange(values.shape[1])
    return values[order[(reached >= share * reached[-1]).argmax(axis=0), columns], columns]

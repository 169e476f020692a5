"""Maps inputs to points on a sphere, where what varies within a label counts for less."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.heads.memory.part import Part, lengths, padded
from edge_cl.heads.memory.slots import FEW, Neighbours, Slots
from edge_cl.heads.moments import FAR, WaryMoments
from edge_cl.types import Arrays, Matrix, Vector

BLOCK = 512  # Inputs are whitened in blocks this wide, so that time and memory grow only linearly beyond it.
SHRINKAGE = 2.0  # Added to the scatter's eigenvalues, whose mean is 1.
HORIZON = 4000  # About this many of the latest lessons shape the metric.
PENDING = 64  # Residuals join the scatter this many at once, in one matrix product.
SAY = 50  # A label of this many lessons has half a say in the centre. The mean of a few is mostly noise.
CLIP = 6.0  # In standard deviations.
BEYOND = 3.0  # In standard deviations. A row this far outside the rows nearest to it keeps 1/e of its familiarity.
CONSTANT = float(np.finfo(np.float64).max)  # The scale of a column that has not varied.


def inverse_root(matrix: Matrix) -> Matrix:
    """The inverse of the Cholesky factor. By halves it is mostly matrix products, and several times faster."""
    if len(matrix) <= 48:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half, inverse = len(matrix) // 2, np.zeros_like(matrix)
    top = inverse[:half, :half] = inverse_root(matrix[:half, :half])
    link = matrix[half:, :half] @ top.T
    bottom = inverse[half:, half:] = inverse_root(matrix[half:, half:] - link @ link.T)
    inverse[half:, :half] = -bottom @ (link @ top)
    return inverse


class Metric(Part):
    """`point = unit((x − centre) · whitening)`, which stands still from one `refit` to the next.

    `scatter` and `whitening` are block diagonal, and hold their blocks one under another.
    """

    state: ClassVar[tuple[str, ...]] = ("centre", "whitening", "scatter", "residuals", "pending")

    def __init__(self, dimension: int) -> None:
        self.centre: Vector = np.zeros(dimension, np.float32)
        self.scatter: Matrix = np.zeros((dimension, min(dimension, BLOCK)), np.float32)
        self.whitening: Matrix = np.zeros_like(self.scatter)
        self.residuals: Matrix = np.zeros((PENDING, dimension), np.float32)
        self.pending = 0

    def project(self, x: Matrix) -> Matrix:
        """The point of one input, or of each row."""
        z = self._coordinates(x)
        return z / (math.sqrt(float(z.dot(z)) + 1e-20) if z.ndim == 1 else lengths(z)[:, None])

    def admit(self, x: Vector) -> Vector:
        """Take note of a lesson's input, and return the key to keep it under."""
        return x

    def is_outdated(self) -> bool:
        """Whether a refit cannot wait for its turn."""
        return False

    def overlooks(self, x: Vector) -> bool:
        """Whether the input differs from every lesson in a way that its point does not show."""
        return False

    def plausibility(self, x: Vector, near: Neighbours) -> float:
        """The share of its point's familiarity that the input deserves."""
        return 1.0

    def observe(self, key: Vector, label: int, near: Neighbours, slots: Slots) -> None:
        """Note how a lesson differs from its label's slots nearby. Its label's other clusters are no noise."""
        weights = near.values[:, label] * near.counts / np.square(near.distances)
        total = float(weights.sum())
        if total * near.least**2 > 0.05:
            weights /= total
            self._note((key - weights.dot(near.keys)) / math.sqrt(1 + float(weights.dot(weights / near.counts))))

    def refit(self, slots: Slots) -> None:
        """Centre on the slots, with at most one say a label however many lessons it has, and whiten afresh."""
        weights = slots.holdings() @ (1 / (slots.mass + SAY))
        lessons = float(slots.mass.sum())
        self.centre = weights @ slots.keys[: slots.used] * (lessons / (lessons + FEW) / (float(weights.sum()) + 1e-20))
        self._fit_whitening()

    def relearn(self, slots: Slots) -> None:
        """Fill an empty metric from the slots alone."""
        keys, holdings = slots.keys[: slots.used], slots.holdings()
        for key in keys:
            self.admit(key)
        self.refit(slots)
        means = (holdings / (slots.mass + 1e-20)).T @ keys
        for key, held, count in zip(keys, holdings, slots.counts, strict=False):
            if held.max() > count / 2:
                self._note((key - means[held.argmax()]) * math.sqrt(count))

    def widen(self, dimension: int) -> None:
        self.centre = padded(self.centre, dimension)
        self.residuals = padded(self.residuals, PENDING, dimension)
        self.scatter = padded(self.scatter, dimension, min(dimension, BLOCK))
        self.whitening = padded(self.whitening, *self.scatter.shape)

    def _coordinates(self, x: Matrix) -> Matrix:
        return self._whiten(x - self.centre)

    def _whiten(self, z: Matrix) -> Matrix:
        if len(self.whitening) <= BLOCK:
            return z.dot(self.whitening)
        return np.concatenate([z[..., span] @ block for span, block in _blocks(self.whitening)], axis=-1)

    def _note(self, residual: Vector) -> None:
        self.residuals[self.pending] = residual
        self.pending += 1
        if self.pending == PENDING:
            self._absorb()

    def _absorb(self) -> None:
        # Residuals of rounding size would be blown up into a metric of pure chance.
        residuals = self.residuals[: self.pending]
        residuals = residuals[lengths(residuals) > 1e-4]
        self.scatter *= 1 - len(residuals) / HORIZON
        for span, block in _blocks(self.scatter):
            block += residuals[:, span].T @ residuals[:, span]
        self.residuals[:], self.pending = 0, 0

    def _fit_whitening(self) -> None:
        self._absorb()
        variances = np.concatenate([block.diagonal() for _, block in _blocks(self.scatter)])
        usual = float(variances.sum()) / max(int(np.count_nonzero(variances)), 1) or 1.0
        for (_, scatter), (_, whitening) in zip(_blocks(self.scatter), _blocks(self.whitening), strict=True):
            shrunk = scatter / usual
            shrunk.flat[:: len(shrunk) + 1] += SHRINKAGE
            whitening[:] = inverse_root(shrunk).T


class TableMetric(Metric):
    """Standardises each column first. A constant first coordinate keeps a row's length, which has a meaning."""

    state = (*Metric.state, "scale")

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension)
        self.centre = np.zeros(dimension)
        self.scale: Vector = np.full(dimension, CONSTANT)
        self.moments = WaryMoments(dimension)

    def admit(self, x: Vector) -> Vector:
        """A glitch is kept at the edge of its column, or it would spoil every mean that it enters."""
        self.moments.observe(x)
        self.moments.count = min(self.moments.count, HORIZON)
        return self._held(x)

    def is_outdated(self) -> bool:
        """A column has begun to vary, has outgrown its scale, or is rid of a glitch."""
        scale = self.moments.scale()
        grown = (scale < np.inf) & ((self.scale == CONSTANT) | (scale / 2 > self.scale))
        return bool((grown | self._shrunk(scale)).any())

    def overlooks(self, x: Vector) -> bool:
        """A column that has been constant has another value."""
        return bool(((self.scale == CONSTANT) & ~np.isclose(x, self.centre, rtol=1e-12, atol=0)).any())

    def plausibility(self, x: Vector, near: Neighbours) -> float:
        """Falls as any column leaves the range of the slots nearby. Points are clipped, and cannot show how far.

        A slot at the edge of a column stands for all beyond it. A constant column is measured by its own size.
        """
        low, high = near.keys.min(axis=0), near.keys.max(axis=0)
        unit = np.where((self.scale == CONSTANT) & (self.centre != 0), np.abs(self.centre), self.scale)
        below = np.where(self._standardise(low - self.centre) > -CLIP, low - x, 0)
        above = np.where(self._standardise(high - self.centre) < CLIP, x - high, 0)
        with np.errstate(over="ignore"):
            excess = float((np.maximum(below, above) / unit).max().clip(0, 1e9))
        # The spread of a few rows may be small by chance.
        allowed = BEYOND * (1 + (8 / max(self.moments.count, 1)) ** 3)
        return math.exp(-((excess / allowed) ** 2))

    def observe(self, key: Vector, label: int, near: Neighbours, slots: Slots) -> None:
        """Note how a row differs from its label's mean. In a log, the nearest rows are merely the latest."""
        weights = slots.values[: slots.used, label] * slots.counts[: slots.used].astype(np.float64)
        self._note(key - (weights / weights.sum()) @ slots.keys[: slots.used])

    def refit(self, slots: Slots) -> None:
        self._absorb()
        scale = self.moments.scale()
        with np.errstate(all="ignore"):
            ratio = np.nan_to_num(self.scale / scale, nan=0, posinf=0).clip(0, 1e3)
        # What was measured beside a glitch is worthless, and the glitch itself is still among the keys.
        shrunk, keys = self._shrunk(scale), slots.keys[: slots.used]
        ratio[shrunk], keys[:, shrunk] = 0, self._held(keys)[:, shrunk]
        for span, block in _blocks(self.scatter):
            block *= ratio[span] * ratio[span, None]
        self.centre, self.scale = self.moments.mean.copy(), np.minimum(scale, CONSTANT)
        self._fit_whitening()
        # A typical row then lies half as far out as the constant coordinate is long.
        z = self._coordinates(keys)[:, 1:]
        self.whitening /= 2 * math.sqrt(float(np.square(z).sum()) / max(len(z), 1)) or 1.0

    def widen(self, dimension: int) -> None:
        super().widen(dimension)
        self.scale = np.pad(self.scale, (0, dimension - len(self.scale)), constant_values=CONSTANT)
        self.moments.widen(dimension)

    def collect(self, prefix: str = "") -> Arrays:
        return super().collect(prefix) | self.moments.save(prefix + "moments")

    def restore(self, arrays: Arrays, prefix: str = "") -> None:
        super().restore(arrays, prefix)
        self.moments.load(prefix + "moments", arrays)

    def _coordinates(self, x: Matrix) -> Matrix:
        z = np.ones((*x.shape[:-1], x.shape[-1] + 1), np.float32)
        z[..., 1:] = self._whiten(self._standardise(x - self.centre))
        return z

    def _note(self, residual: Vector) -> None:
        super()._note(self._standardise(residual))

    def _held(self, x: Matrix) -> Matrix:
        with np.errstate(over="ignore"):
            reach = FAR * self.moments.scale()
            return x.clip(self.moments.mean - reach, self.moments.mean + reach)

    def _shrunk(self, scale: Vector) -> NDArray[np.bool_]:
        return (self.scale < CONSTANT) & (scale < self.scale / 2)

    def _standardise(self, deviation: Matrix) -> Matrix:
        with np.errstate(over="ignore"):
            return (deviation / self.scale).clip(-CLIP, CLIP).astype(np.float32)


def _blocks(stacked: Matrix) -> list[tuple[slice, Matrix]]:
    """The inputs that each square block covers, and a view of it."""
    spans = [slice(start, min(start + BLOCK, len(stacked))) for start in range(0, len(stacked), BLOCK)]
    return [(span, stacked[span, : span.stop - span.start]) for span in spans]

"""Maps inputs to points on a sphere, where what varies within a label counts for less."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from edge_cl.heads.arrays import lengths
from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded
from edge_cl.heads.memory.slots import Slots
from edge_cl.types import Arrays, Matrix, Vector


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
    """A point is each view, whitened and of unit length, times its gain. So its cosine is a weighted mean of theirs."""

    state = ("gains",)

    def __init__(self, widths: Sequence[int], constants: Constants) -> None:
        # Wider blocks gained nothing on the further views, and cost as much again as the vector.
        blocks = [constants.block] + [constants.block // 4] * (len(widths) - 1)
        self.views = [Whitener(width, block, constants) for width, block in zip(widths, blocks, strict=True)]
        starts = np.cumsum([0, *widths[:-1]]).tolist()
        self.spans = [slice(*ends) for ends in pairwise([*starts, None])]
        self.gains: Vector = np.full(len(widths), len(widths) ** -0.5, np.float32)

    def collect(self, prefix: str = "") -> Arrays:
        arrays = super().collect(prefix)
        for number, view in enumerate(self.views):
            arrays |= view.collect(f"{prefix}{number}.")
        return arrays

    def restore(self, arrays: Arrays, prefix: str = "") -> None:
        super().restore(arrays, prefix)
        for number, view in enumerate(self.views):
            view.restore(arrays, f"{prefix}{number}.")

    def weigh(self, shares: Vector) -> None:
        """A view's share is of variance, so its square root is the view's say."""
        says = np.sqrt(shares)
        self.gains = np.sqrt(says / says.sum()).astype(np.float32)

    def project(self, x: Matrix) -> Matrix:
        """The point of one input, or of each row."""
        if len(self.views) == 1:
            return self.views[0].project(x)
        parts = [gain * view.project(_columns(x, span)) for span, view, gain in self._each()]
        return np.concatenate(parts, axis=len(x.shape) - 1)

    def absorb(self, residuals: Matrix) -> None:
        """Keep the differences between slots that are being merged."""
        for span, view, _ in self._each():
            view.absorb(residuals[:, span])

    def fit(self, inputs: Matrix, slots: Slots, rows: Indices, left_out: int) -> Matrix:
        """Fit to the slots `rows`, and move all slots to their new points.

        For each of the first `left_out` rows, return its cosine to every slot as if the metric had never seen it.
        """
        points, cosines = [], np.zeros((left_out, len(inputs)), np.float32)
        for span, view, gain in self._each():
            own_points, own_cosines = view.fit(inputs[:, span], slots, rows, left_out)
            points.append(gain * own_points)
            cosines += gain * gain * own_cosines
        slots.move(np.concatenate(points, axis=1))
        return cosines

    def clear(self) -> None:
        """Drop all that is a sum over lessons, which a few could be worked out from. A `fit` must follow."""
        for view in self.views:
            view.centre[:] = view.scatter[:] = view.whitening[:] = view.absorbed = 0.0

    def _each(self) -> list[tuple[slice, "Whitener", float]]:
        return list(zip(self.spans, self.views, self.gains.tolist(), strict=True))


class Whitener(Part):
    """`unit((x − centre) · whitening)` for one view, which stands still from one `fit` to the next.

    It whitens by the scatter within labels: that between the slots, plus the `scatter` that merging averaged away.
    Both matrices are block diagonal, and hold their blocks one under another.
    """

    state = ("centre", "whitening", "scatter", "absorbed")

    def __init__(self, dimension: int, block: int, constants: Constants) -> None:
        self.constants, self.block, self.absorbed = constants, block, 0.0
        self.centre: Vector = np.zeros(dimension, np.float32)
        self.scatter: Matrix = np.zeros((dimension, min(dimension, block)), np.float32)
        self.whitening: Matrix = np.zeros_like(self.scatter)

    def project(self, x: Matrix) -> Matrix:
        z = self._whiten(x - self.centre)
        return z / ((z @ z + np.float32(1e-20)) ** np.float32(0.5) if len(z.shape) == 1 else lengths(z)[:, None])

    def absorb(self, residuals: Matrix) -> None:
        if horizon := self.constants.scatter_horizon:
            count = float(residuals.any(axis=1).sum())
            self.scatter *= (kept := math.exp(-count / horizon))
            self.absorbed = kept * self.absorbed + count
            for span, block in _blocks(self.scatter):
                block += residuals[:, span].T.copy() @ residuals[:, span]  # Faster than as a symmetric product.

    def fit(self, inputs: Matrix, slots: Slots, rows: Indices, left_out: int) -> tuple[Matrix, Matrix]:
        """As `Metric.fit`, but return the points too.

        With residuals R = A X, the scatter is RᵀR. Minimising that over one row of X takes the single direction
        ρ = (AᵀR)ᵢ / ‖A·ᵢ‖ out of it, so Sherman and Morrison's formula gives the whitening without that row.
        """
        lessons, few = float(slots.mass.sum()), self.constants.few
        weights = slots.holdings() @ (1 / (slots.mass + 10 * few))  # The mean of a few lessons is mostly noise.
        weights *= (not self.constants.rows) * lessons / (lessons + few) / (float(weights.sum()) + 1e-20)
        self.centre = weights @ inputs
        centred = inputs - self.centre
        contrasts = self._contrasts(centred[rows], slots.values[rows], slots.counts[rows])
        residuals = contrasts @ centred[rows]
        variances = np.square(residuals).sum(axis=0) + np.concatenate([b.diagonal() for _, b in _blocks(self.scatter)])
        # Residuals of rounding size would be blown up into a metric of pure chance.
        usual = max(float(variances.sum()) / max(int((variances > 1e-10).sum()), 1), 1e-8)
        for (span, scatter), (_, whitening) in zip(_blocks(self.scatter), _blocks(self.whitening), strict=True):
            shrunk = (scatter + residuals[:, span].T @ residuals[:, span]) / usual
            shrunk.flat[:: len(shrunk) + 1] += self.constants.shrinkage / (
                1 + self.absorbed / max(self.constants.scatter_horizon, 1)
            )
            whitening[:] = inverse_root(shrunk).T

        z, asked, columns = self._whiten(centred), rows[:left_out], contrasts[:, :left_out].T
        norms = lengths(z)
        directions = self._whiten(columns @ residuals) / (lengths(columns)[:, None] * math.sqrt(usual))
        products, squares = z[asked] @ z.T, np.tile(norms * norms, (len(asked), 1))
        own = np.arange(len(asked)), asked
        for span, _ in _blocks(self.whitening):
            along = directions[:, span] @ z[:, span].T
            along /= np.sqrt(np.maximum(1 - np.square(directions[:, span]).sum(axis=1), 1e-4))[:, None]
            products += along[own][:, None] * along
            squares += along * along
        # Without the slot, the centre lies a little farther from it.
        shift, square = (weights[asked] / (1 - weights[asked]))[:, None], squares[own][:, None]
        squares += shift * (2 * products + shift * square)
        return z / norms[:, None], (products + shift * square) / np.sqrt(np.maximum(square * squares, 1e-30))

    def widen(self, dimension: int) -> None:
        self.centre = padded(self.centre, dimension)
        self.scatter = padded(self.scatter, dimension, min(dimension, self.block))
        self.whitening = padded(self.whitening, *self.scatter.shape)

    def _contrasts(self, centred: Matrix, values: Matrix, counts: Vector) -> Matrix:
        """Each row subtracts from one slot its label's slots nearby. The label's other clusters are no noise."""
        directions = centred / lengths(centred)[:, None]
        distances = np.maximum(1 - directions @ directions.T, 1e-4)
        np.fill_diagonal(distances, np.inf)
        nearness, alike = np.minimum(distances.min(axis=1), 2)[:, None] / distances, values @ values.T > 0.5
        np.fill_diagonal(alike, False)
        near = np.zeros_like(nearness)
        near[alike] = nearness[alike] ** self.constants.locality
        near *= counts
        near /= np.maximum(near.sum(axis=1), 1e-20)[:, None]
        # A slot amid another label's may be a slip. Whitening its difference away would blur the two labels.
        purity = (nearness * alike).max(axis=1) ** self.constants.locality * alike.any(axis=1)
        contrasts = np.eye(len(near), dtype=np.float32) - near
        held = values.sum(axis=0) + 1e-9
        balance = values @ np.minimum(2 * held.sum() / max(len(held), 1) / held, 1)
        return contrasts * (np.sqrt(purity * balance) / lengths(contrasts))[:, None]

    def _whiten(self, z: Matrix) -> Matrix:
        if len(self.whitening) <= self.block:
            return z @ self.whitening
        parts = [_columns(z, span) @ block for span, block in _blocks(self.whitening)]
        return np.concatenate(parts, axis=len(z.shape) - 1)


def _columns(x: Matrix, span: slice) -> Matrix:
    return x[span] if len(x.shape) == 1 else x[:, span]


def _blocks(stacked: Matrix) -> list[tuple[slice, Matrix]]:
    """The inputs that each square block covers, and a view of it."""
    count, width = stacked.shape
    spans = [slice(start, min(start + width, count)) for start in range(0, count, max(width, 1))]
    return [(span, stacked[span, : span.stop - span.start]) for span in spans]

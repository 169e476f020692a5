"""Maps inputs to points on a sphere, where what varies within a label counts for less."""

import math

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, lengths, padded
from edge_cl.heads.memory.slots import FEW, Slots
from edge_cl.types import Matrix, Vector

BLOCK = 512  # Inputs are whitened in blocks this wide, so that time and memory grow only linearly beyond it.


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
    """`point = unit((x − centre) · whitening)`, which stands still from one `fit` to the next.

    It whitens by the scatter within labels: that between the slots, plus the `scatter` that merging averaged away.
    Both matrices are block diagonal, and hold their blocks one under another.
    """

    state = ("centre", "whitening", "scatter", "absorbed")

    def __init__(self, dimension: int, constants: Constants) -> None:
        self.constants, self.absorbed = constants, 0.0
        self.centre: Vector = np.zeros(dimension, np.float32)
        self.scatter: Matrix = np.zeros((dimension, min(dimension, BLOCK)), np.float32)
        self.whitening: Matrix = np.zeros_like(self.scatter)

    def project(self, x: Matrix) -> Matrix:
        """The point of one input, or of each row."""
        z = self._whiten(x - self.centre)
        return z / (math.sqrt(float(z.dot(z)) + 1e-20) if z.ndim == 1 else lengths(z)[:, None])

    def absorb(self, residuals: Matrix) -> None:
        """Keep the differences between slots that are being merged."""
        if horizon := self.constants.scatter_horizon:
            count = float(residuals.any(axis=1).sum())
            self.scatter *= (kept := math.exp(-count / horizon))
            self.absorbed = kept * self.absorbed + count
            for span, block in _blocks(self.scatter):
                block += residuals[:, span].T @ residuals[:, span]

    def fit(self, inputs: Matrix, slots: Slots, rows: Indices, left_out: int) -> Matrix:
        """Fit to the slots `rows`. For each of the first `left_out`, return its cosine to every slot as if the
        metric had never seen it.

        With residuals R = A X, the scatter is RᵀR. Minimising that over one row of X takes the single direction
        ρ = (AᵀR)ᵢ / ‖A·ᵢ‖ out of it, so Sherman and Morrison's formula gives the whitening without that row.
        """
        lessons = float(slots.mass.sum())
        weights = slots.holdings() @ (1 / (slots.mass + 10 * FEW))  # The mean of a few lessons is mostly noise.
        weights *= self.constants.centring * lessons / (lessons + FEW) / (float(weights.sum()) + 1e-20)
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
                1 + self.absorbed / self.constants.shrinkage_halving
            )
            whitening[:] = inverse_root(shrunk).T

        z, asked, columns = self._whiten(centred), rows[:left_out], contrasts[:, :left_out].T
        norms = lengths(z)
        slots.move(z / norms[:, None])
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
        return (products + shift * square) / np.sqrt(np.maximum(square * squares, 1e-30))

    def clear(self) -> None:
        """Drop all that is a sum over lessons, which a few could be worked out from. A `fit` must follow."""
        self.centre[:] = self.scatter[:] = self.whitening[:] = self.absorbed = 0.0

    def widen(self, dimension: int) -> None:
        self.centre = padded(self.centre, dimension)
        self.scatter = padded(self.scatter, dimension, min(dimension, BLOCK))
        self.whitening = padded(self.whitening, *self.scatter.shape)

    def _contrasts(self, centred: Matrix, values: Matrix, counts: Vector) -> Matrix:
        """Each row subtracts from one slot its label's slots nearby. The label's other clusters are no noise."""
        directions = centred / lengths(centred)[:, None]
        distances = np.maximum(1 - directions @ directions.T, 1e-4)
        np.fill_diagonal(distances, np.inf)
        nearness, alike = np.minimum(distances.min(axis=1), 2)[:, None] / distances, values @ values.T > 0.5
        np.fill_diagonal(alike, False)
        near = nearness**self.constants.locality * alike * counts
        near /= np.maximum(near.sum(axis=1), 1e-20)[:, None]
        # A slot amid another label's may be a slip. Whitening its difference away would blur the two labels.
        purity = (nearness * alike).max(axis=1) ** self.constants.purity * alike.any(axis=1)
        contrasts = np.eye(len(near), dtype=np.float32) - near
        held = values.sum(axis=0) + 1e-9
        balance = values @ np.minimum(2 * held.sum() / max(len(held), 1) / held, 1)
        return contrasts * (np.sqrt(purity * balance) / lengths(contrasts))[:, None]

    def _whiten(self, z: Matrix) -> Matrix:
        if len(self.whitening) <= BLOCK:
            return z.dot(self.whitening)
        return np.concatenate([z[..., span] @ block for span, block in _blocks(self.whitening)], axis=-1)


def _blocks(stacked: Matrix) -> list[tuple[slice, Matrix]]:
    """The inputs that each square block covers, and a view of it."""
    spans = [slice(start, min(start + BLOCK, len(stacked))) for start in range(0, len(stacked), BLOCK)]
    return [(span, stacked[span, : span.stop - span.start]) for span in spans]

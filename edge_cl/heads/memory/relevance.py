"""The one rule by which views and cells are weighed: automatic relevance determination.

Each plain view, and each cell of a grid, has a linear kernel. A Gaussian process sums them, with the weights that make
the lessons' targets likeliest (Rasmussen and Williams, Gaussian Processes for Machine Learning, chapter 5).
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded
from edge_cl.types import CELL_LENGTH, Grid, Matrix, Vector, Views


class HeldOut(NamedTuple):
    """What is predicted for each lesson from the others, by weights that have not seen it either.

    `means` is (lessons, outputs). `variances` are in units of the targets' variance.
    """

    means: Matrix
    variances: Vector
    grid_shares: Vector


class Relevance(Part):
    """A sample is a `key`, which is its plain views end to end, and a grid of the `shape` (rows, columns, numbers).

    Its `features` are centred and scaled so that their inner product is the weighted sum of the kernels. `shares` has
    each view's part in the features' variance, with the grid's last, and `cells` has each cell's weight.
    """

    state = ("widths", "shape", "centre", "gain", "shares", "cells", "spread", "noise")

    def __init__(self, widths: Sequence[int], shape: Sequence[int], constants: Constants) -> None:
        self.constants = constants
        self.widths: Indices = np.array(widths, np.int32)
        self.shape: Indices = np.array(shape, np.int32)
        self.spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(widths).tolist()])]
        self.grid_size, views = math.prod(map(int, shape)), len(widths) + bool(shape[0])
        self.centre: Vector = np.zeros(0, np.float32)
        self.gain: Vector = np.zeros(0, np.float32)
        self.shares: Vector = np.full(views, 1 / views)
        self.cells: Vector = np.ones(shape[0] * shape[1])
        self.spread, self.noise = 1.0, 0.0
        """The variance of the grid's features, and the noise of the targets."""
        self.clear()

    @property
    def grid_share(self) -> float:
        return self.shares.item(-1) if self.grid_size else 0.0

    @property
    def is_plain(self) -> bool:
        """Whether a sample is one vector, so that there is nothing to weigh."""
        return len(self.shares) == 1

    @property
    def has_only_vectors(self) -> bool:
        """Whether a sample is several views and no grid, as a sound or a text is."""
        return not (self.is_plain or self.grid_size)

    def inputs(self, x: Vector, views: Views | None) -> tuple[Vector, Grid | None]:
        """The key and the flat grid. Views that the first lesson lacked are ignored, and missing ones are 0."""
        if self.is_plain:
            return x, None
        others = views.others if views and views.others else [np.zeros(w, np.float32) for w in self.widths[1:]]
        key = np.concatenate([x, *others])
        if not self.grid_size:
            return key, None
        return key, np.zeros(self.grid_size, np.int8) if not views or views.grid is None else views.grid.reshape(-1)

    def views(self, key: Vector, grid: Grid) -> Views:
        """The way back from a slot, whose views may be means and so shorter than 1."""
        vector, *others = (key[span] / max(float(np.linalg.norm(key[span])), 1e-20) for span in self.spans)
        return Views(vector, tuple(others), grid.reshape(self.shape).copy() if self.grid_size else None)

    def features(self, keys: Matrix, grids: Grid | None) -> Matrix:
        """Of one sample, or of each row."""
        if len(keys.shape) == 1:
            flat = keys if grids is None else np.concatenate([keys, grids.astype(np.float32)])
            return (flat - self.centre) * self.gain
        # Many rows are megabytes, so they are copied only once.
        rows = np.concatenate([keys] if grids is None else [keys, grids], axis=1, dtype=np.float32)
        rows -= self.centre
        rows *= self.gain
        return rows

    def where(self) -> Matrix:
        """How much each cell counts, up to 1. The plain views see all of them."""
        by_cell = self.grid_share * self.cells / self.cells.max()
        return (1 - self.grid_share + by_cell).reshape(self.shape[:2])

    def widen(self, width: int) -> None:
        """Take a table's new columns, which count for nothing until the next `fit`."""
        self.widths, self.spans = np.array([width], np.int32), [slice(0, width)]
        self.centre, self.gain = padded(self.centre, width), padded(self.gain, width)

    def clear(self) -> None:
        """Drop the centre, which is a sum over lessons."""
        self.centre, self.gain = np.zeros((2, int(self.widths.sum()) + self.grid_size), np.float32)

    def fit(self, keys: Matrix, grids: Grid, targets: Matrix, say: Vector, folds: Indices | None) -> HeldOut | None:
        """Weigh the views by these lessons, whose `say` adds up to 1. With `folds`, one for each, test that too.

        The `targets` are centred, and their variance is 1 in each direction in which they vary.
        """
        centred = np.concatenate([keys, grids], axis=1, dtype=np.float32)
        self.centre = say.astype(np.float32) @ centred
        centred -= self.centre
        kernels = [centred[None, :, span] @ centred[:, span].T for span in self.spans]
        if self.grid_size:
            cells = centred[:, keys.shape[1] :].reshape(len(keys), len(self.cells), -1).transpose(1, 0, 2) / CELL_LENGTH
            kernels.append(cells @ cells.transpose(0, 2, 1))
        view = np.repeat(np.arange(len(kernels)), [len(some) for some in kernels])
        stacked = np.concatenate(kernels)
        variances = np.einsum("cii->ci", stacked) @ say + 1e-6

        def shares(weights: Vector) -> Vector:
            return np.bincount(view, weights * variances) / (weights @ variances)

        # Two lessons cannot tell the views apart. Then a view counts by how far its most changing part has changed.
        change = np.array([variances[view == number].max() for number in range(len(kernels))])
        first = (change / change.sum() / np.bincount(view, variances))[view]
        noisiness = 1 / (len(say) * say)
        weights, self.noise = weigh(stacked, view, first, targets, noisiness, self.constants)
        self.shares, self.cells = shares(weights), weights[len(self.spans) :]
        self.spread = float(self.cells @ variances[len(self.spans) :])
        roots = np.sqrt(weights)
        by_cell = np.repeat(roots[len(self.spans) :], self.shape[2]) / CELL_LENGTH
        self.gain = np.concatenate([np.repeat(roots[: len(self.spans)], self.widths), by_cell]).astype(np.float32)
        if folds is None:
            return None

        held = HeldOut(np.zeros_like(targets), np.ones(len(say)), np.zeros(len(say)))
        for fold in np.unique(folds):
            asked, kept = folds == fold, (folds != fold).nonzero()[0]
            some = stacked.take(kept, 1).take(kept, 2)
            weights, noise = weigh(some, view, first, targets[kept], noisiness[kept], self.constants)
            kernel = np.tensordot(weights.astype(np.float32), stacked, 1)
            inverse = np.linalg.inv(covariance(kernel, noise * noisiness, self.constants))
            # Leaving one lesson out has a closed form (Rasmussen and Williams, equation 5.12).
            held.variances[asked] = 1 / inverse.diagonal()[asked]
            held.means[asked] = targets[asked] - inverse[asked] @ targets * held.variances[asked, None]
            held.grid_shares[asked] = shares(weights)[-1] if self.grid_size else 0
        return held


def covariance(kernel: Matrix, noise: Vector, constants: Constants) -> Matrix:
    """That of the lessons' targets, in float64: the kernel, 1 for an unknown offset, and each lesson's noise."""
    matrix = kernel.astype(np.float64) + 1
    matrix.flat[:: len(matrix) + 1] += noise + constants.noise_floor
    return matrix


def weigh(
    kernels: Matrix, view: Indices, weights: Vector, targets: Matrix, noisiness: Vector, constants: Constants
) -> tuple[Vector, float]:
    """Climb the marginal likelihood from these `weights`, one for each kernel. Return them, and the noise.

    With the covariance C = Σ w K + 1 + noise and the dual α = C⁻¹ targets, its logarithm's slope by w is half of

        fit − cost = trace(αᵀ K α) − outputs · trace(C⁻¹ K)

    So multiplying each weight by √(fit / cost) climbs, and keeps it positive. Among 49 cells one will fit a few lessons
    by luck. So the cells of a view only share its weight out among themselves, and then the view as a whole grows or
    shrinks by its summed fit and cost. The view's mean cost is added to each cell's, so that a cell which has hardly
    changed cannot win by fitting its own noise.
    """
    count, noise = len(targets), constants.noise_floor
    outputs = int(np.linalg.matrix_rank(targets - targets.mean(axis=0), tol=0.1)) if count else 0
    flat = kernels.reshape(len(kernels), count * count)

    def by_view(values: Vector) -> Vector:
        return np.bincount(view, values)[view].astype(np.float64)

    for _ in range(constants.steps if outputs else 0):
        kernel = (weights.astype(np.float32) @ flat).reshape(count, count)
        inverse = np.linalg.inv(covariance(kernel, noise * noisiness, constants))
        dual = inverse @ targets
        fit = np.maximum(flat @ (dual @ dual.T).astype(np.float32).ravel(), 1e-12)
        cost = np.maximum(outputs * (flat @ inverse.astype(np.float32).ravel()), 1e-12)
        view_fit, view_cost = by_view(weights * fit), by_view(weights * cost)
        shares = weights * np.sqrt(fit / (cost + view_cost / by_view(weights))) + 1e-20
        growth = np.sqrt((view_fit + 0.1) / (view_cost + 0.1))  # A view that has all but vanished stays as it is.
        weights = shares * view_cost / by_view(shares * cost) * growth
        noise *= math.sqrt(noisiness @ np.square(dual).sum(axis=1) / (outputs * noisiness @ inverse.diagonal()))
    return weights, noise


def layout_of(dimension: int, views: Views | None) -> tuple[list[int], tuple[int, ...]]:
    """The widths of a sample's plain views, and the shape of its grid. A single cell differs from nothing."""
    if views is None:
        return [dimension], (0, 0, 0)
    has_cells = views.grid is not None and views.grid[..., 0].size > 1
    return [dimension, *map(len, views.others)], views.grid.shape if has_cells else (0, 0, 0)  # type: ignore[union-attr]

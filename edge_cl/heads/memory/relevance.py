"""Which cells of a picture tell its labels apart, and how alike two pictures are in those."""

from collections.abc import Iterator

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices
from edge_cl.types import Grid, Mask, Matrix, Vector

# To bound the memory of a fit, cells are worked on about this many numbers at a time, and kernels this many rows.
CHUNK, ROWS = 2**18, 64


def unit_cells(grids: Grid | Matrix, mean: Matrix | float = 0.0) -> Matrix:
    cells = np.subtract(grids, mean, dtype=np.float32)
    cells /= np.sqrt(np.einsum("...i,...i->...", cells, cells) + 1e-6)[..., None]
    return cells


def mean_cell(grids: Grid) -> Matrix:
    """What all cells of a picture share: its light, or its tone."""
    return grids.mean(axis=-2, keepdims=True, dtype=np.float32)


class Cells:
    """The cells of some `rows` of grids, less each picture's mean and of unit length. It yields a span at a time."""

    def __init__(self, grids: Grid, rows: Indices) -> None:
        self._grids, self._rows, self.means = grids, rows, mean_cell(grids[rows])

    def __iter__(self) -> Iterator[tuple[slice, Matrix]]:
        count, step = self._grids.shape[1], max(CHUNK // self.means.size, 1)
        for start in range(0, count, step):
            span = slice(start, min(start + step, count))
            yield span, unit_cells(self._grids[self._rows, span], self.means)

    def relevance(self, shares: Matrix, columns: int, constants: Constants) -> Matrix:
        """(fits, cells), adding up to 1: a power of (variance between labels / variance within them).

        A few lessons cannot show how much a cell varies. So it is taken to vary a little as the whole picture does,
        and as its neighbours do: light changes wide areas, while a thing that changed stands out from its surroundings.
        """
        between, within = np.concatenate([_variances(cells, shares) for _, cells in self], axis=-1)
        expected = (between + within).mean(axis=1, keepdims=True) + _around(between, columns) / 2
        ratio = between / (within + constants.unseen_variance * expected + 1e-5) + 1e-3
        weights = (ratio / ratio.max(axis=1, keepdims=True)) ** constants.relevance_power + 1e-9
        return weights / weights.sum(axis=1, keepdims=True)

    def kernels(self, weightings: Matrix) -> Iterator[Matrix]:
        """For each weighting of the cells, the weighted mean cosine between every two grids.

        Kernels are symmetric, so only bands of rows from the diagonal on are worked out and held.
        """
        count = len(self._rows)
        bands = {
            row: np.zeros((len(weightings), min(ROWS, count - row), count - row), np.float32)
            for row in range(0, count, ROWS)
        }
        for span, cells in self:
            for row, band in bands.items():
                products = cells[row : row + ROWS].transpose(1, 0, 2) @ cells[row:].transpose(1, 2, 0)
                band += np.tensordot(weightings[:, span], products, 1)
        for number in range(len(weightings)):
            kernel = np.empty((count, count), np.float32)
            for row, band in bands.items():
                kernel[row : row + ROWS, row:], kernel[row:, row : row + ROWS] = band[number], band[number].T
            yield kernel


def label_shares(values: Matrix, trained: Mask) -> Matrix:
    """(fits, labels, slots): each slot's share in each label's mean, if it is `trained` on in that fit."""
    shares = values.T * trained[:, None]
    return shares / (shares.sum(axis=2, keepdims=True) + 1e-20)


def balanced(values: Matrix, among: Mask) -> Vector:
    """Weights of these slots that add up to 1, and to the same for each label."""
    weights = label_shares(values, among[None])[0].sum(axis=0)
    return weights / (weights.sum() + 1e-20)


def _around(cells: Matrix, columns: int) -> Matrix:
    """(fits, cells): the mean of each cell's four neighbours. At an edge, it stands in for the missing one."""
    grid = np.pad(cells.reshape(len(cells), -1, columns), ((0, 0), (1, 1), (1, 1)), "edge")
    return (grid[:, :-2, 1:-1] + grid[:, 2:, 1:-1] + grid[:, 1:-1, :-2] + grid[:, 1:-1, 2:]).reshape(cells.shape) / 4


def _variances(cells: Matrix, shares: Matrix) -> Matrix:
    """(2, fits, cells): the variance between the labels' means, and the mean variance within a label."""
    present = shares.sum(axis=2)
    present /= present.sum(axis=1, keepdims=True) + 1e-20
    variances = np.zeros((2, len(shares), cells.shape[1]), np.float32)
    for fit, (share, weights) in enumerate(zip(shares, present, strict=True)):
        means = np.tensordot(share, cells, 1)
        squares = weights @ np.einsum("kcd,kcd->kc", means, means)
        variances[:, fit] = squares - np.square(np.tensordot(weights, means, 1)).sum(axis=1), 1 - squares
    return np.maximum(variances, 0)

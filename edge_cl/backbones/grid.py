"""A model's feature map or patch tokens become a grid: few cells, each a short vector of unit length.

Learners store grids, so nothing here may change. Their identity names the layer alone.
"""

import numpy as np

from edge_cl.types import CELL_LENGTH, Grid, Matrix

MOST_CELLS_A_SIDE = 8
MOST_NUMBERS_A_CELL = 128  # with 64, the luck of the projection moves accuracy by three points


class GridPooling:
    """Averages a map's places into cells, and projects their channels."""

    def __init__(self, height: int, width: int, channels: int) -> None:
        self.rows, self.columns = _averaging(height), _averaging(width)
        """Each is (cells, places) along that side."""
        self.projection = _projection(channels)
        """(channels, numbers a cell)."""

    def __call__(self, tokens: Matrix) -> Grid:
        """`tokens` ends with one a place, row by row. Any before those, such as a class token, are left out."""
        cells = self.cells(tokens)
        cells[~np.isfinite(cells)] = 0
        lengths = np.sqrt(np.einsum("ij,ij->i", cells, cells, dtype=np.float64))[:, None]
        cells *= (CELL_LENGTH / np.maximum(lengths, 1e-30)).astype(np.float32)
        return np.rint(cells).astype(np.int8).reshape(len(self.rows), len(self.columns), -1)

    def cells(self, tokens: Matrix) -> Matrix:
        """One row a cell, at any length. A frozen graph's tensors take the same steps."""
        height, width, channels = self.rows.shape[1], self.columns.shape[1], len(self.projection)
        places = tokens.reshape(-1, channels)[-height * width :]
        if max(height, width) > MOST_CELLS_A_SIDE:
            places = self.columns @ (self.rows @ places.reshape(height, -1)).reshape(-1, width, channels)
        return places.reshape(-1, channels) @ self.projection


def _averaging(places: int) -> Matrix:
    """Along one side, 14 places give 7 cells, and 16 give 8. Two cells may share a place."""
    places_a_cell = -(-places // MOST_CELLS_A_SIDE)
    cells = -(-places // places_a_cell)
    return np.eye(places, dtype=np.float32).repeat(cells, axis=0).reshape(cells, places, places).mean(axis=1)


def _projection(channels: int) -> Matrix:
    """Random and orthonormal, so that it keeps angles roughly. Few channels are kept as they are.

    `RandomState` promises the same numbers in every NumPy, and a positive diagonal makes the QR factors unique.
    """
    if channels <= MOST_NUMBERS_A_CELL:
        return np.eye(channels, dtype=np.float32)
    q, r = np.linalg.qr(np.random.RandomState(0).normal(size=(channels, MOST_NUMBERS_A_CELL)))
    return (q * np.sign(r.diagonal())).astype(np.float32)

"""A model's feature map or patch tokens become a grid: few cells, each a short vector.

Learners store grids, so nothing here may change. Their identity names the layer alone.
"""

import numpy as np

from edge_cl.types import CELL_LENGTH, Matrix

MOST_CELLS_A_SIDE = 8
MOST_NUMBERS_A_CELL = 128  # with 64, the luck of the projection moves accuracy by three points


class GridPooling:
    """Averages a map's places into cells, and projects their channels.

    Unless it is told the number of `cells` a side, it serves any network: a transformer has a few tokens that are far
    longer than the rest, so then each cell is brought to one length.
    """

    def __init__(self, height: int, width: int, channels: int, cells: int | None = None) -> None:
        self._rows, self._columns = _averaging(height, cells), _averaging(width, cells)
        self._channels, self._levels = channels, cells is None
        self._projection = _projection(channels) if channels > MOST_NUMBERS_A_CELL else None
        self.shape = len(self._rows), len(self._columns), min(channels, MOST_NUMBERS_A_CELL)

    def places(self, tokens: Matrix) -> Matrix:
        """The map before it is averaged, as (height, width, numbers).

        `tokens` ends with one a place, row by row. Any before those, such as a class token, are left out.
        """
        height, width = self._rows.shape[1], self._columns.shape[1]
        places = tokens.reshape(-1, self._channels)[-height * width :]
        return (places if self._projection is None else places @ self._projection).reshape(height, width, -1)

    def __call__(self, tokens: Matrix) -> Matrix:
        """The cells, of `shape`. A frozen graph's tensors take the same steps."""
        cells = self.places(tokens)
        height, width, numbers = cells.shape
        if cells.shape != self.shape:
            cells = self._columns @ (self._rows @ cells.reshape(height, -1)).reshape(-1, width, numbers)
        cells = cells.reshape(-1, numbers)
        if self._levels:
            lengths = np.sqrt((cells * cells).sum(axis=1, keepdims=True))
            cells = np.rint(cells * (CELL_LENGTH / np.maximum(lengths, 1e-30)))
        return cells.reshape(*self.shape)


def _averaging(places: int, cells: int | None) -> Matrix:
    """The (cells, places) matrix for one side. By default 14 places give 7 cells, and 16 give 8. Two may share one."""
    places_a_cell = -(-places // MOST_CELLS_A_SIDE)
    cells = cells or -(-places // places_a_cell)
    return np.eye(places, dtype=np.float32).repeat(cells, axis=0).reshape(cells, places, places).mean(axis=1)


def _projection(channels: int) -> Matrix:
    """Random and orthonormal, so that it keeps angles roughly.

    `RandomState` promises the same numbers in every NumPy, and a positive diagonal makes the QR factors unique.
    """
    q, r = np.linalg.qr(np.random.RandomState(0).normal(size=(channels, MOST_NUMBERS_A_CELL)))
    return (q * np.sign(r.diagonal())).astype(np.float32)

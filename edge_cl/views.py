"""Splits a picture's cells into two views: what they all share, and how each differs from that. Joins plain views."""

import numpy as np

from edge_cl.types import CELL_LENGTH, Grid, Matrix, Vector, Views


def picture_views(vector: Vector, cells: Matrix | Grid) -> Views:
    """The views of a picture whose `cells` are (rows, columns, numbers), at any scale."""
    mean, centred = split_cells(cells.reshape(-1, cells.shape[2]).astype(np.float32))
    return Views(vector, (mean,), np.rint(CELL_LENGTH * centred).astype(np.int8).reshape(cells.shape))


def split_cells(cells: Matrix) -> tuple[Vector, Matrix]:
    """The mean of the rows, which is mostly the light, and each row less that mean. All have unit length, or are 0."""
    mean = cells.mean(axis=0)
    return _unit(mean), _unit(cells - mean)


def joined(views: Views) -> Vector:
    """The plain views end to end, as one vector of unit length."""
    return _unit(np.concatenate([views.vector, *views.others]))


def _unit(rows: Matrix) -> Matrix:
    return rows / np.sqrt((rows * rows).sum(axis=-1, keepdims=True) + 1e-12)

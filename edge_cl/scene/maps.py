"""Compares what two pictures show where. A map is a picture's grid, with all removed that does not tell its scene."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_cl.results import Knock
from edge_cl.types import CELL_LENGTH, Grid, Mask, Matrix, Vector

_REACH = 0.27
"""How far to each side a scene is looked for, as a share of the view."""
_PLAIN = 2 / 3
"""The length of the inner cells' mean: 0.7 to 0.9 for a bare wall or the dark, and 0.3 to 0.5 for a scene."""
_LEAST_INNER_CELLS = 16  # Fewer are all neighbours, and alike in any picture.


def as_map(grids: Grid) -> Matrix:
    """Unit cells, less the mean of their row and of their column. Shapes are (..., rows, columns, numbers).

    A network tells each cell its place, by padding or by position embeddings, so that any two grids are somewhat
    alike: DINOv2's have a cosine of 0.4. That part is nearly a sum of one term for the row and one for the column.
    Without it, unrelated pictures match at about 0.1 or less, whatever the backbone.
    """
    cells = grids.astype(np.float32)
    cells = _unit(cells - cells.mean(axis=(-3, -2), keepdims=True))
    cells -= cells.mean(axis=-2, keepdims=True)
    cells -= cells.mean(axis=-3, keepdims=True)
    return _unit(cells)


def is_plain(grid: Grid) -> bool:
    """Whether a picture shows nothing, so that only the network's padding sets its outer cells apart from the rest."""
    inner = grid[1:-1, 1:-1].reshape(-1, grid.shape[-1])
    return len(inner) >= _LEAST_INNER_CELLS and bool(np.linalg.norm(inner.mean(axis=0)) > _PLAIN * CELL_LENGTH)


def matches(maps: Matrix, others: Matrix) -> Matrix:
    """The mean cosine between the cells at the same place, as (maps, others)."""
    rows, columns, numbers = others.shape[1:]
    size = rows * columns * numbers
    return maps.reshape(-1, size) @ others.reshape(-1, size).T / (rows * columns)


def whole_shift(seen: Matrix, known: Matrix) -> tuple[int, int, Vector]:
    """By how many whole cells, down and right, the `known` maps show best in `seen`, and each one's match there."""
    rows, columns, numbers = seen.shape
    reach = round(_REACH * min(rows, columns))
    padded = np.zeros((rows + 2 * reach, columns + 2 * reach, numbers), np.float32)
    padded[reach : reach + rows, reach : reach + columns] = seen
    found = matches(sliding_window_view(padded, seen.shape), known) * _overlap_gain(rows, columns, reach)
    best = int(found.max(axis=1).argmax())
    down, right = divmod(best, 2 * reach + 1)
    return down - reach, right - reach, found[best]


def blend(known: Matrix, their_matches: Vector) -> Matrix:
    """The mean of the maps that match best. In it, what comes and goes is fainter than what stays."""
    weights = (their_matches / their_matches.max()).clip(min=0) ** 4
    return _unit(np.tensordot(weights, known, 1))


def fine_shift(
    seen: Matrix, known: Matrix, aspect: float, down: int = 0, right: int = 0, counted: Mask | None = None
) -> Knock:
    """How far `known` has moved in `seen`, given that to the nearest cell. The picture is `aspect` times as wide.

    It is a step of Lucas and Kanade's method. A map that moves by less than a cell is close to a blend of itself and
    its neighbours, which is linear in the map, its two slopes and its two curvatures:

        seen ≈ a · (known − dx · ∂known/∂x − dy · ∂known/∂y) + b · ∂²known/∂x² + c · ∂²known/∂y²

    A small turn θ about the centre adds −θy to dx, and θx to dy. Least squares gives all of them. The gain `a` takes
    up what other light has changed. Only the `counted` cells of `known` are fitted, or all.
    """
    rows, columns, _ = known.shape
    edged = np.pad(known, ((1, 1), (1, 1), (0, 0)))
    above, below, before, after = edged[:-2, 1:-1], edged[2:, 1:-1], edged[1:-1, :-2], edged[1:-1, 2:]
    to_right, to_bottom = (before - after) * (columns / 2), (above - below) * (rows / 2)
    x, y = _centres(columns)[None, :, None], _centres(rows)[:, None, None]
    turned = to_bottom * (x * aspect) - to_right * (y / aspect)
    terms = np.stack([known, to_right, to_bottom, turned, before + after - 2 * known, above + below - 2 * known])
    if counted is not None:
        terms *= counted[:, :, None]

    terms = terms[:, _overlap(rows, -down), _overlap(columns, -right)].reshape(len(terms), -1)
    target = seen[_overlap(rows, down), _overlap(columns, right)].ravel()
    gain, *moves = np.linalg.lstsq(terms @ terms.T, terms @ target, rcond=None)[0][:4].tolist()
    more_right, more_down, turn = (move / gain if gain > 0 else 0.0 for move in moves)
    return Knock(right / columns + more_right, down / rows + more_down, math.degrees(turn))


def in_view(knock: Knock, rows: int, columns: int) -> Mask:
    """The cells of the lessons' view whose centres a knocked camera still sees."""
    return (np.abs(_centres(rows) + knock.down) < 0.5)[:, None] & (np.abs(_centres(columns) + knock.right) < 0.5)


def _unit(cells: Matrix) -> Matrix:
    return cells / np.sqrt(np.einsum("...i,...i->...", cells, cells) + 1e-6)[..., None]


def _centres(cells: int) -> Vector:
    """As shares of the side, from its middle."""
    return (np.arange(cells, dtype=np.float32) + 0.5) / cells - 0.5


def _overlap(cells: int, shift: int) -> slice:
    return slice(max(shift, 0), cells + min(shift, 0))


@cache
def _overlap_gain(rows: int, columns: int, reach: int) -> Matrix:
    """A far shift compares fewer cells. The root makes up for that only so far that chance favours none."""
    lost = np.abs(np.arange(-reach, reach + 1))
    shared = np.outer(rows - lost, columns - lost)
    return np.sqrt(rows * columns / shared, dtype=np.float32).reshape(-1, 1)

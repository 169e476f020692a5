"""Finds how far a camera was knocked: estimate it, look at the picture moved back by that much, and estimate again."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge_cl.results import Knock
from edge_cl.scene.maps import as_map, blend, fine_shift, in_view, matches, whole_shift
from edge_cl.scene.references import LEAST_MATCH, References
from edge_cl.types import Grid, Mask, Matrix

if TYPE_CHECKING:
    from PIL.Image import Image

_USUAL_ASPECT = 4 / 3
_LOOKS = 3
_LEAST_MOVE = 0.2
"""In cells. Shadows and passers-by seem to move a scene by less."""
_LEAST_GAIN = 0.03
"""How much better a cell must match when the knock is taken back."""
_LEAST_DETAIL = 3
"""The standard deviation of a cell's grey levels, of 255. A plain wall has less, even with a sensor's noise."""
_SAMPLES_A_CELL = 8
_SAME_PART = 0.5
"""A part of the frame that matches this well is the very part that was taught, and not a neighbour that is like it."""


class Look(NamedTuple):
    picture: "Image"
    grid: Grid


def seems_moved(known: References, grid: Grid) -> bool:
    """Whether a picture is worth a second look. This runs no model."""
    return _seems_moved(as_map(grid), known.maps)


def is_in_place(known: References, grid: Grid) -> bool:
    """Whether a part of the frame shows beyond doubt that the camera has not moved."""
    seen = as_map(grid)
    return bool(known) and matches(seen, known.maps).max() >= _SAME_PART and not _seems_moved(seen, known.maps)


def follow(
    known: References, grid: Grid, look: Callable[[Knock], Look], aspect: float, least_share: float
) -> Knock | None:
    """The knock, if there was one. `look` gives the picture moved back by so much.

    More than the `least_share` of its cells with detail must then match better.
    """
    seen = as_map(grid)
    knock = _estimate(seen, known.maps, aspect)
    if knock is None:
        return None
    for looks_left in reversed(range(_LOOKS)):
        picture, restored = look(knock).picture, as_map(look(knock).grid)
        their_matches = matches(restored, known.maps)[0]
        if their_matches.max() < LEAST_MATCH:
            return None
        scene = blend(known.maps, their_matches)
        rest = fine_shift(restored, scene, aspect, counted=in_view(knock, *scene.shape[:2]))
        if not looks_left or _cells_moved(rest, seen, aspect) < _LEAST_MOVE / 2:
            break
        knock = Knock(knock.right + rest.right, knock.down + rest.down, knock.angle + rest.angle)
    gains = _cell_matches(restored, known.maps) - _cell_matches(seen, known.maps)
    is_knock = _has_all_moved(gains, _has_detail(picture, *gains.shape), in_view(knock, *gains.shape), least_share)
    return knock if is_knock and _has_stood_still(scene, known.maps) else None


def _has_all_moved(gains: Matrix, has_detail: Mask, visible: Mask, least_share: float) -> bool:
    """Whether enough cells with detail match better, out to three edges of the picture; the fourth may be the sky.

    A knock moves everything. A float or a bolt that moves before a plain wall does not, although that picture too
    matches better as a whole when it is followed.
    """
    inside = np.ix_(visible.any(axis=1), visible.any(axis=0))
    has_detail, has_moved = has_detail[inside], (has_detail & (gains >= _LEAST_GAIN))[inside]
    if has_moved.sum() <= least_share * has_detail.sum():
        return False
    edges = has_moved[0], has_moved[-1], has_moved[:, 0], has_moved[:, -1]
    return sum(bool(edge.any()) for edge in edges) >= 3


def _has_stood_still(scene: Matrix, known: Matrix) -> bool:
    """Whether the lessons that show this scene have it in one place. If not, its place may be what they teach."""
    shifts = [whole_shift(scene, one[None]) for one in known]
    is_in_place = [(down, right) == (0, 0) for down, right, match in shifts if match[0] >= 2 * LEAST_MATCH]
    return sum(is_in_place) >= 0.7 * len(is_in_place)


def _has_detail(picture: "Image", rows: int, columns: int) -> Mask:
    from PIL import Image

    grey = picture.convert("L").resize((columns * _SAMPLES_A_CELL, rows * _SAMPLES_A_CELL), Image.Resampling.BOX)
    cells = np.asarray(grey, np.float32).reshape(rows, _SAMPLES_A_CELL, columns, _SAMPLES_A_CELL)
    return cells.std(axis=(1, 3)) >= _LEAST_DETAIL


def _seems_moved(seen: Matrix, known: Matrix) -> bool:
    knock = _estimate(seen, known, _USUAL_ASPECT)
    return knock is not None and _cells_moved(knock, seen, _USUAL_ASPECT) >= _LEAST_MOVE


def _estimate(seen: Matrix, known: Matrix, aspect: float) -> Knock | None:
    """None if the scene is nowhere near. Between two cells it matches less well than it will in its place."""
    down, right, their_matches = whole_shift(seen, known)
    if their_matches.max() < 0.8 * LEAST_MATCH:
        return None
    return fine_shift(seen, blend(known, their_matches), aspect, down, right)


def _cells_moved(knock: Knock, seen: Matrix, aspect: float) -> float:
    """The root mean square of how far it moves each place. A share of the side, about its middle, has variance 1/12."""
    by_turning = math.radians(knock.angle) * math.sqrt((aspect**2 + aspect**-2) / 12)
    return math.hypot(knock.right, knock.down, by_turning) * len(seen)


def _cell_matches(seen: Matrix, known: Matrix) -> Matrix:
    return np.einsum("ijk,ijk->ij", seen, known[matches(seen, known).argmax()])

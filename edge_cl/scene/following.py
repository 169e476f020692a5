"""Finds how far a camera was knocked: estimate it, look at the picture moved back by that much, and estimate again."""

import math
from collections.abc import Callable

import numpy as np

from edge_cl.results import Knock
from edge_cl.scene.maps import as_map, blend, fine_shift, in_view, matches, whole_shift
from edge_cl.scene.references import LEAST_MATCH, References
from edge_cl.types import Grid, Matrix

_USUAL_ASPECT = 4 / 3
_LEAST_MOVE = 0.2
"""In cells. Shadows and passers-by seem to move a scene by less."""
_LOOKS = 3
_LEAST_GAIN = 0.03
_SAME_PART = 0.5
"""A part of the frame that matches this well is the very part that was taught, and not a neighbour that is like it."""


def seems_moved(known: References, grid: Grid) -> bool:
    """Whether a picture is worth a second look. This runs no model."""
    seen = as_map(grid)
    knock = _estimate(known, seen, _USUAL_ASPECT)
    return knock is not None and _cells_moved(knock, seen, _USUAL_ASPECT) >= _LEAST_MOVE


def is_in_place(known: References, grid: Grid) -> bool:
    """Whether a part of the frame shows beyond doubt that the camera has not moved."""
    return bool(known) and matches(as_map(grid), known.maps).max() >= _SAME_PART and not seems_moved(known, grid)


def follow(known: References, grid: Grid, look: Callable[[Knock], Grid], aspect: float) -> Knock | None:
    """The knock, if there was one. `look` gives the grid of the picture when that has been moved back by so much.

    A knock moves everything, so most cells must match better once it is taken back. A needle, a float or a part
    that moves before a plain wall is no knock, although the whole picture matches better when it is followed.
    """
    seen = as_map(grid)
    knock = _estimate(known, seen, aspect)
    if knock is None:
        return None
    for looks_left in reversed(range(_LOOKS)):
        restored = as_map(look(knock))
        their_matches = matches(restored, known.maps)[0]
        if their_matches.max() < LEAST_MATCH:
            return None
        rest = fine_shift(restored, blend(known.maps, their_matches), aspect)
        if not looks_left or _cells_moved(rest, seen, aspect) < _LEAST_MOVE / 2:
            break
        knock = Knock(knock.right + rest.right, knock.down + rest.down, knock.angle + rest.angle)
    gains = (_cell_matches(known, restored) - _cell_matches(known, seen))[in_view(knock, *seen.shape[:2])]
    return knock if gains.size and np.median(gains) >= _LEAST_GAIN else None


def _estimate(known: References, seen: Matrix, aspect: float) -> Knock | None:
    """None if the scene is nowhere near. Between two cells it matches only about half as well as in its place."""
    down, right, their_matches = whole_shift(seen, known.maps)
    if their_matches.max() < 0.8 * LEAST_MATCH:
        return None
    return fine_shift(seen, blend(known.maps, their_matches), aspect, down, right)


def _cells_moved(knock: Knock, seen: Matrix, aspect: float) -> float:
    """The root mean square of how far it moves each place. A share of the side, about its middle, has variance 1/12."""
    by_turning = math.radians(knock.angle) * math.sqrt((aspect**2 + aspect**-2) / 12)
    return math.hypot(knock.right, knock.down, by_turning) * len(seen)


def _cell_matches(known: References, seen: Matrix) -> Matrix:
    nearest = known.maps[matches(seen, known.maps).argmax()]
    return np.einsum("ijk,ijk->ij", seen, nearest)

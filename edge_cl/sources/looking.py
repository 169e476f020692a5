"""What a watch makes of where its learner looks."""

import numpy as np

from edge_cl.regions import Box
from edge_cl.results import Answer
from edge_cl.types import Matrix

# Both are shares of the peak of `Answer.where`.
_IGNORED_BELOW = 0.2
_CROPPED_FROM = 0.5
_LARGEST_CROP = 0.4


def change_weights(answer: Answer) -> Matrix | None:
    """How much a change counts in each cell, or None if alike in all.

    With one label, anything unusual matters. Whatever made a scene unfamiliar may lie anywhere. And a learner that goes
    mostly by the picture as a whole looks everywhere.
    """
    if not answer.where or len(answer.scores) < 2 or answer.doubt == "unfamiliar":
        return None
    # What all cells share is the say of the picture as a whole.
    where = np.array(answer.where)
    above = where - where.min()
    return np.where(above >= _IGNORED_BELOW * above.max(), above, 0) if above.max() > where.min() else None


def suggest_crop(weights: Matrix | None) -> Box | None:
    """The cells that count most and half a cell around them, if that is a small part of the picture."""
    if weights is None:
        return None
    cells = np.argwhere(weights >= _CROPPED_FROM * weights.max())
    top, left = np.clip((cells.min(axis=0) - 0.5) / weights.shape, 0, 1).round(3).tolist()
    bottom, right = np.clip((cells.max(axis=0) + 1.5) / weights.shape, 0, 1).round(3).tolist()
    is_small = (right - left) * (bottom - top) <= _LARGEST_CROP
    return {"left": left, "top": top, "right": right, "bottom": bottom} if is_small else None

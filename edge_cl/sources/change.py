"""Telling cheaply where a picture has changed."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_cl.errors import InputError
from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.regions import Box, Layout, cut
from edge_cl.results import Answer, Knock
from edge_cl.sources.readers.base import SourceError
from edge_cl.types import Matrix, Sample

Thumbnail: TypeAlias = NDArray[np.int16]

_MOST_CELLS = 64
# A frame is compared at about this many pixels on its shorter side, and its smallest part at about that many.
_FRAME_PIXELS, _PART_PIXELS = 120, 8
# A clock or a name that the camera writes into its picture does not keep that from being black.
_LIT_SHARE = 0.02
# Both are shares of the peak of `Answer.where`.
_IGNORED_BELOW, _CROPPED_FROM = 0.2, 0.5
_LARGEST_CROP = 0.4
# A garage door may be no more than a hundredth of its picture.
_ANOTHER_SCENE = 0.004


def thumbnails(
    sample: Sample, layout: Layout, black: int = 0, knock: Knock | None = None
) -> dict[str | None, Thumbnail]:
    """Shrink each part to cells whose averages hide sensor noise, or raise `SourceError` if there is nothing to see.

    The picture is decoded once, a JPEG at as little as an eighth of its size.
    """
    try:
        image = open_picture(sample, max(_FRAME_PIXELS, math.ceil(_PART_PIXELS / layout.share)))
    except InputError:  # Its message quotes the content, which for a camera's error page may be anything.
        raise SourceError("The camera gives no picture, or a damaged one. Check its address and login.") from None
    if sum(image.convert("L").histogram()[black:]) < _LIT_SHARE * image.width * image.height:
        raise SourceError("The picture is black. Check the lens and the light.")
    return {name: _shrink(cut(image, box, knock)) for name, box in layout.parts.items()}


def _shrink(image: Image.Image) -> Thumbnail:
    width, height = (min(_MOST_CELLS, math.ceil(pixels / 2)) for pixels in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BOX), np.int16)


def changed_share(before: Thumbnail | None, now: Thumbnail | None, weights: Matrix | None = None) -> float:
    """The share of the cells that look different, counted by their `weights`. In a dim scene less difference counts."""
    if before is None or now is None or before.shape != now.shape:
        return 1.0
    contrast = int(before.max()) - int(before.min())
    moved = np.abs(now - before) > min(12, max(4, contrast // 12))
    moved = moved[..., 0] | moved[..., 1] | moved[..., 2]
    if weights is not None and moved.any():
        rows = ((np.arange(moved.shape[0]) + 0.5) * weights.shape[0] / moved.shape[0]).astype(int)
        columns = ((np.arange(moved.shape[1]) + 0.5) * weights.shape[1] / moved.shape[1]).astype(int)
        spread = weights[np.ix_(rows, columns)]
        if spread.any():
            return float(spread[moved].sum() / spread.sum())
    return np.count_nonzero(moved) / moved.size


def is_same_scene(one: Thumbnail | None, other: Thumbnail | None, weights: Matrix | None = None) -> bool:
    """Whether an owner would take two pictures for the same, both as a whole and where the learner looks."""
    return all(changed_share(one, other, counted) < _ANOTHER_SCENE for counted in (None, weights))


def change_weights(answer: Answer) -> Matrix | None:
    """How much a change counts in each cell, by where the learner looked, or None if alike in all.

    Whatever made a scene unfamiliar or blocked may lie anywhere. And a learner that goes mostly by the picture as a
    whole looks everywhere.
    """
    if not answer.where or answer.doubt in ("unfamiliar", "blocked"):
        return None
    # What all cells share is the weight of the picture as a whole.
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

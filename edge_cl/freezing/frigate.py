"""What Frigate's custom classification expects of a model: pictures of 224 by 224, and scores that it can act on.

It reads the first output alone, and takes the top label if its score reaches a threshold, by default 0.8.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from edge_cl.backbones.folder import PictureSettings
from edge_cl.types import Matrix

SIDE = 224
NONE = "none"
NOTE = (
    f'"Not sure" is the label {NONE}. The top score is from 0.8 up, so that Frigate\'s default threshold takes every '
    "answer. Teach on the same square part of the picture that Frigate cuts out."
)

_THRESHOLD = 0.8


def labelmap(labels: Sequence[str]) -> list[str]:
    """`NONE` comes first: Frigate takes a first line that begins with digits for a numbered list."""
    return [NONE, *(label for label in labels if label != NONE)]


def scores(chances: Any, known: Any, labels: Sequence[str]) -> Any:
    """One for each line of `labelmap`. The learner's label, or else `NONE`, gets 0.8 and its share of the other 0.2."""
    lines = labelmap(labels)
    to_lines = np.eye(len(lines), dtype=np.float32)[list(map(lines.index, labels))]
    is_best = chances >= chances.max()
    answered = (_THRESHOLD * is_best / is_best.sum() + (1 - _THRESHOLD) * chances) @ to_lines
    return np.where(known, answered, np.eye(len(lines))[0])


def resized(pixels: Any, settings: PictureSettings) -> Any:
    """Frigate's (rows, columns, 3) pixels at the backbone's size. Like Pillow, it rounds after each direction."""
    height, width = settings.height, settings.width
    if (height, width) == (SIDE, SIDE) and not settings.crop:
        return pixels
    by_row = pixels.astype(np.float32).transpose(0, 2, 1).reshape(-1, SIDE)
    narrowed = _rounded(by_row @ _resampling(width, settings))
    lowered = _rounded(_resampling(height, settings).T @ narrowed.reshape(SIDE, -1))
    return lowered.reshape(height, 3, width).transpose(0, 2, 1)


def _resampling(length: int, settings: PictureSettings) -> Matrix:
    """The (SIDE, length) weights of Pillow's filter, which it shows when it resizes the identity matrix."""
    share = settings.crop * length / max(settings.height, settings.width) if settings.crop else 1
    box = SIDE * (1 - share) / 2, 0, SIDE * (1 + share) / 2, SIDE
    identity = Image.fromarray(np.eye(SIDE, dtype=np.float32))
    return np.asarray(identity.resize((length, SIDE), Image.Resampling[settings.resample.upper()], box))


def _rounded(values: Any) -> Any:
    return np.rint(values + np.float32(1e-3)).clip(0, 255)  # halves go up

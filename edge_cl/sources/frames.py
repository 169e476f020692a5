"""A frame is one sample from a source: how to keep and show it, and how to tell cheaply where it has changed."""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_cl.errors import InputError
from edge_cl.kinds import kind_named
from edge_cl.kinds.base import SmallCopy
from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.regions import Box, Layout, cut
from edge_cl.sources.readers.base import SourceError
from edge_cl.types import Kind, Matrix, Sample

Thumbnail: TypeAlias = NDArray[np.int16]

_MOST_CELLS = 64
# A frame is compared at about this many pixels on its shorter side, and its smallest part at about that many.
_FRAME_PIXELS, _PART_PIXELS = 120, 8
_KEPT_SIDE = 720
_KEPT_BYTES = 2**19
# A clock or a name that the camera writes into its picture does not keep that from being black.
_LIT_SHARE = 0.02


@dataclass
class Frame:
    """A whole sample. A picture has a thumbnail of each part that the learner reads."""

    number: int
    kind: Kind
    sample: Sample
    thumbnails: dict[str | None, Thumbnail] = field(default_factory=dict)
    time: float = field(default_factory=time.time)

    @cached_property
    def file(self) -> SmallCopy:
        """The frame as any browser shows or plays it, and as it can be taught later."""
        if self.kind == "picture":
            is_fit = (
                isinstance(self.sample, bytes) and self.sample[:2] == b"\xff\xd8" and len(self.sample) < _KEPT_BYTES
            )
            return SmallCopy(self.sample, "image/jpeg") if is_fit else _jpeg(open_picture(self.sample, _KEPT_SIDE))
        if self.kind != "sound":
            return kind_named(self.kind).small_copy(self.sample)
        import soundfile

        from edge_cl.kinds.sound.decoding import RATE, read_sound

        soundfile.write(file := BytesIO(), read_sound(self.sample).clip(-1, 1), RATE, format="WAV", subtype="PCM_16")
        return SmallCopy(file.getvalue(), "audio/wav")


def part_of(file: SmallCopy, box: Box | None) -> SmallCopy:
    """That part of a frame's file."""
    return _jpeg(cut(open_picture(file.content, _KEPT_SIDE), box)) if box else file


def _jpeg(image: Image.Image) -> SmallCopy:
    image.save(file := BytesIO(), "JPEG", quality=90)
    return SmallCopy(file.getvalue(), "image/jpeg")


def thumbnails(sample: Sample, layout: Layout, black: int = 0) -> dict[str | None, Thumbnail]:
    """Shrink each part to cells whose averages hide sensor noise, or raise `SourceError` if there is nothing to see.

    The picture is decoded once, a JPEG at as little as an eighth of its size.
    """
    try:
        image = open_picture(sample, max(_FRAME_PIXELS, math.ceil(_PART_PIXELS / layout.share)))
    except InputError:  # Its message quotes the content, which for a camera's error page may be anything.
        raise SourceError("The camera gives no picture, or a damaged one. Check its address and login.") from None
    if sum(image.convert("L").histogram()[black:]) < _LIT_SHARE * image.width * image.height:
        raise SourceError("The picture is black. Check the lens and the light.")
    return {name: _shrink(cut(image, box)) for name, box in layout.parts.items()}


def _shrink(image: Image.Image) -> Thumbnail:
    width, height = (min(_MOST_CELLS, -(-pixels // 2)) for pixels in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BOX), np.int16)


def changed_share(before: Thumbnail | None, now: Thumbnail | None, weights: Matrix | None = None) -> float:
    """The share of the cells that look different, counted by their `weights`. In a dim scene less difference counts."""
    if before is None or now is None or before.shape != now.shape:
        return 1.0
    visible = min(12, max(4, (int(before.max()) - int(before.min())) // 12))
    moved = np.abs(now - before) > visible
    moved = moved[..., 0] | moved[..., 1] | moved[..., 2]
    if weights is None or not moved.any():
        return np.count_nonzero(moved) / moved.size
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(weights.shape, moved.shape, strict=True)
    )
    spread = weights[np.ix_(rows, columns)]
    return float(spread[moved].sum() / spread.sum()) if spread.any() else np.count_nonzero(moved) / moved.size

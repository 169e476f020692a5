"""A frame is one picture or sound from a source: how to crop it, show it, and tell cheaply whether it has changed."""

import math
from dataclasses import dataclass
from io import BytesIO
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_cl.errors import InputError
from edge_cl.inputs.pictures import open_picture
from edge_cl.sources.base import SourceError
from edge_cl.sources.config import Crop, WatchConfig
from edge_cl.types import Kind, Sample

Thumbnail: TypeAlias = NDArray[np.int16]

_CELLS = 32
_JUDGED_SIDE = 448
_SHOWN_SIDE = 720
# A clock or a name that the camera writes into its picture does not keep that from being black.
_LIT_SHARE = 0.02


@dataclass(frozen=True, slots=True)
class Frame:
    """A whole, uncropped sample. Its `thumbnail` is of the crop; a sound has none."""

    number: int
    sample: Sample
    thumbnail: Thumbnail | None = None


class Eye:
    """Takes a first look at each picture of one source."""

    def __init__(self, config: WatchConfig) -> None:
        self._config = config
        self._content: bytes | None = None
        self._content_since = 0.0
        self._last: tuple[Crop | None, Thumbnail] | None = None

    def glance(self, sample: Sample, crop: Crop | None, now: float) -> Thumbnail:
        """Give the crop's thumbnail, or raise `SourceError` if the picture is damaged, black or frozen."""
        content = sample if isinstance(sample, bytes) else None
        if content is None or content != self._content:
            self._content, self._content_since, self._last = content, now, None
        elif 0 < self._config.frozen_after < now - self._content_since:
            raise SourceError("The camera keeps sending the very same picture. Restart it.")
        if self._last is None or self._last[0] != crop:
            self._last = crop, _shrink(sample, crop, self._config.black)
        return self._last[1]


def _shrink(sample: Sample, crop: Crop | None, black: int) -> Thumbnail:
    """Shrink the crop to a few cells, whose averages hide sensor noise. A JPEG is decoded at as little as an eighth."""
    try:
        image = open_picture(sample, math.ceil(1.5 * _CELLS / (crop.share if crop else 1)))
    except InputError:  # Its message quotes the content, which for a camera's error page may be anything.
        raise SourceError("The camera gives no picture, or a damaged one. Check its address and login.") from None
    if sum(image.convert("L").histogram()[black:]) < _LIT_SHARE * image.width * image.height:
        raise SourceError("The picture is black. Check the lens and the light.")
    return np.asarray(image.resize((_CELLS, _CELLS), Image.Resampling.BOX, _box(image, crop)), np.int16)


def has_changed(before: Thumbnail | None, now: Thumbnail | None, share: float) -> bool:
    """Whether at least that share of the cells look different. In a dim scene a smaller difference counts."""
    if before is None or now is None:
        return True
    visible = min(12, max(4, (int(before.max()) - int(before.min())) // 12))
    moved = np.abs(now - before) > visible
    return bool(np.count_nonzero(moved[..., 0] | moved[..., 1] | moved[..., 2]) >= share * _CELLS**2)


def cropped(sample: Sample, crop: Crop | None) -> Sample:
    """What the learner gets."""
    if crop is None:
        return sample
    image = open_picture(sample, math.ceil(_JUDGED_SIDE / crop.share))
    left, top, right, bottom = _box(image, crop)
    return image.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))


def encode(sample: Sample, kind: Kind) -> tuple[bytes, str]:
    """A small file of the sample that any browser plays or shows, and its media type."""
    file = BytesIO()
    if kind == "sound":
        import soundfile

        from edge_cl.inputs.sounds import RATE, read_sound

        soundfile.write(file, read_sound(sample).clip(-1, 1), RATE, format="WAV", subtype="PCM_16")
        return file.getvalue(), "audio/wav"
    open_picture(sample, _SHOWN_SIDE).save(file, "JPEG", quality=90)
    return file.getvalue(), "image/jpeg"


def _box(image: Image.Image, crop: Crop | None) -> tuple[float, float, float, float]:
    width, height = image.size
    return (
        (crop.left * width, crop.top * height, crop.right * width, crop.bottom * height)
        if crop
        else (0, 0, width, height)
    )

"""A picture, however it was saved, becomes upright RGB pixels of the size that a backbone wants."""

import math
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from edge_cl import limits
from edge_cl.errors import InputError
from edge_cl.kinds.picture import KIND
from edge_cl.types import Sample

Pixels: TypeAlias = NDArray[np.uint8]
_Extent: TypeAlias = tuple[float, float]

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {5, 6, 7, 8}
# The fast, coarse ways to shrink stop at this many times the final size, so they leave no trace in it.
_MARGIN = 2
_BYTES_AT_ONCE = 2**19  # a JPEG decodes a twentieth faster than in Pillow's blocks of 64 kB
_STRIP_PIXELS = 200_000
_LARGE_PIXELS = 2_500_000
# At the peak of decoding a picture whole, as measured. Other formats take 4.
_BYTES_A_PIXEL = {"WebP": 16, "AVIF": 10, "HEIC": 8, "JPEG": 6}
_MEMORY_REPORT = Path("/proc/meminfo")
_one_large_picture = threading.Lock()

# Damaged EXIF is ignored on purpose. `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", "(possibly )?corrupt EXIF|truncated file read", module=r"PIL\.TiffImagePlugin")


class _Shrunk(NamedTuple):
    """A picture in RGB that is yet to be turned. Its last row and column may be only partly within its extent."""

    image: Image.Image
    extent: _Extent
    orientation: int


def read_picture(
    sample: Sample, height: int, width: int, crop: float | None = None, resample: str = "bicubic", halve: bool = False
) -> Pixels:
    """Return (height, width, 3) pixels: the whole picture, stretched, or `crop` of its largest centred box.

    With `halve`, it is first halved for as long as that leaves enough pixels. A JPEG decodes so in half the time.
    """
    side = max(height, width) / (crop or 1)
    shrinking = partial(_halved_side, side) if halve else lambda _: round(_MARGIN * side)
    image, (across, down), orientation = _open(sample, shrinking)
    if orientation in _SIDEWAYS:
        height, width = width, height
    left = top = 0.0
    if crop:
        scale = crop * min(across / width, down / height)
        left, top = max(0, across - scale * width) / 2, max(0, down - scale * height) / 2
    box = left, top, across - left, down - top
    return np.asarray(_upright(image.resize((width, height), Image.Resampling[resample.upper()], box), orientation))


def open_picture(sample: Sample, side: int) -> Image.Image:
    """Return the picture upright and in RGB, shrunk while its shorter side stays at least `side`."""
    image, _, orientation = _open(sample, lambda _: side)
    return _upright(image, orientation)


def lossless_file(sample: Sample) -> bytes:
    """A file from which `read_picture` gets the very pixels that it gets from this array or Pillow image."""
    image, _, orientation = _open(sample, lambda _: sys.maxsize)
    file, exif = BytesIO(), Image.Exif()
    if orientation in _TURNS:  # not turned yet, as shrinking first gives other pixels
        exif[ExifTags.Base.Orientation] = orientation
    if exif or image.width * image.height > _LARGE_PIXELS:
        image.save(file, "PNG", compress_level=1, exif=exif)
    else:
        image.save(file, "PPM")
    return file.getvalue()


def _halved_side(side: float, size: tuple[int, int]) -> int:
    """The shorter side after halving, while as many pixels are left as a square of `side` has.

    A picture that is wider than 16:9 counts as that, so that it keeps its rows.
    """
    shorter, longer = sorted(size)
    needed = side * math.sqrt(max(shorter / max(longer, 1), 9 / 16))
    while shorter // 2 >= needed:
        shorter //= 2
    return shorter


def _open(sample: Sample, shrinking: Callable[[tuple[int, int]], int]) -> _Shrunk:
    """`shrinking` gives, for the picture's size, the least that its shorter side must keep."""
    if isinstance(sample, np.ndarray):
        image = _from_array(sample)
        return _decode(image, shrinking(image.size))
    if isinstance(sample, Image.Image):
        with _damage_refused("given"):
            return _decode(sample, shrinking(sample.size))
    with KIND.open(sample) as (file, name), _damage_refused(name):
        image = _identify(file, name)
        streams = name == "JPEG" and _is_one_scan(image, file)
        _check_size(*image.size, limits.JPEG_PIXELS if streams else limits.PICTURE_PIXELS)
        pixels, side = image.width * image.height, shrinking(image.size)
        drafted = image.draft(None, (side, side)) if name == "JPEG" else None  # decodes at down to an eighth the size
        image.decodermaxblock = _BYTES_AT_ONCE  # type: ignore[attr-defined]
        # Many clients at once must not multiply the peak of memory.
        with _one_large_picture if pixels > _LARGE_PIXELS else nullcontext():
            try:
                if pixels > _LARGE_PIXELS and not streams:
                    _check_memory(pixels * _BYTES_A_PIXEL.get(name, 4))
                return _decode(image, side, drafted[1][2:] if drafted else None)
            finally:
                image.close()


def _identify(file: BinaryIO, name: str) -> Image.Image:
    """Read the header. `Image.open` would try risky formats too, and balk at a phone's largest JPEGs."""
    plugin = name if name == "WebP" else name.capitalize()
    try:
        if name == "HEIC":
            return import_module("pillow_heif").HeifImageFile(file)
        return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(file)
    except ImportError:
        remedy = "install pillow-heif" if name == "HEIC" else "upgrade Pillow"
        raise InputError(f"This installation cannot read {name} pictures. Save it as JPEG, or {remedy}.") from None


def _is_one_scan(jpeg: Image.Image, file: BinaryIO) -> bool:
    """Whether a JPEG, just identified, has all its data in one scan. Otherwise decoding holds it at full size."""
    channels = len(jpeg.getbands())
    file.seek(-8 - 2 * channels, os.SEEK_CUR)  # back over the first scan's header, if that lists every channel
    return not jpeg.info.get("progressive") and file.read(5) == bytes([0xFF, 0xDA, 0, 6 + 2 * channels, channels])


@contextmanager
def _damage_refused(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError("There is not enough memory to decode the picture. Send a smaller one, or a JPEG.") from None
    except Exception as error:  # decoders raise anything from SyntaxError to struct.error
        raise InputError(f"The {name} picture is damaged or cut short ({error}). Save or send it again.") from None


def _from_array(array: Pixels) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype != np.uint8 or not (array.ndim == 2 or array.shape[2:] in {(3,), (4,)}):
        raise InputError(
            f"A picture as an array must be H×W×3, RGB and uint8, but got {array.dtype} of shape {array.shape}."
        )
    _check_size(array.shape[1], array.shape[0], limits.PICTURE_PIXELS)
    # A camera's fourth channel is padding (picamera2's XBGR8888), and may be all zeros.
    if array.shape[2:] == (4,) and not array[:, :, 3].any():
        array = array[:, :, :3]
    return Image.fromarray(array)


def _check_size(width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise InputError(
            f"The picture is {width:,}×{height:,} pixels. The limit is {limits.PICTURE_PIXELS // 10**6} megapixels, "
            f"or {limits.JPEG_PIXELS // 10**6} for a camera's JPEG. Make it smaller."
        )
    if not 0 < max(width, height) <= limits.PICTURE_ASPECT * min(width, height):
        raise InputError(
            f"The picture is {width:,}×{height:,} pixels, too thin to show anything. "
            f"One side may be at most {limits.PICTURE_ASPECT} times the other."
        )


def _check_memory(needed: int) -> None:
    """Linux grants memory that it does not have, and then kills the whole server."""
    with suppress(OSError):
        available = re.search(r"MemAvailable:\s*(\d+) kB", _MEMORY_REPORT.read_text())
        if available and needed > 1024 * int(available[1]):
            raise MemoryError


def _decode(image: Image.Image, side: int, extent: _Extent | None = None) -> _Shrunk:
    _check_size(*image.size, limits.PICTURE_PIXELS)
    image.load()
    factor = max(1, min(image.size) // side)
    across, down = extent or image.size
    return _Shrunk(_shrink(image, factor), (across / factor, down / factor), _orientation(image))


def _shrink(image: Image.Image, factor: int) -> Image.Image:
    """A new picture in RGB. Other modes are converted strip by strip, as the whole would need its memory again."""
    if image.mode == "RGB" and "transparency" not in image.info:
        small = image.reduce(factor)
        small.info = {}  # an orientation must not be applied twice
        return small
    small = Image.new("RGB", (-(-image.width // factor), -(-image.height // factor)))
    rows = factor * max(1, _STRIP_PIXELS // (factor * image.width))
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        small.paste(_as_rgb(strip).reduce(factor), (0, top // factor))
    return small


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):  # `convert` would clip these to black or white
        white = 1 if image.mode == "F" else 65535
        image = Image.fromarray(np.rint(np.nan_to_num(np.asarray(image) / white).clip(0, 1) * 255).astype(np.uint8))
    if image.mode in {"RGBA", "RGBa", "LA", "PA"} or "transparency" in image.info or image.mode == "P":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow has turned it while loading
        return 1
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF does not spoil the pixels
        return 1


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image

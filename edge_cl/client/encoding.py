"""Samples and arguments become a request, such that the server's learner gets the embedding that a local one would.

Each sample is checked by the reader that a learner uses, so a bad one raises the same error.
"""

import io
import json
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, BinaryIO

import numpy as np

from edge_cl.errors import InputError, quote
from edge_cl.inputs.kinds import FileKind, open_sample
from edge_cl.inputs.rows import read_row
from edge_cl.inputs.text import read_text
from edge_cl.inputs.vectors import read_vector
from edge_cl.types import Kind, Sample

Encoded = bytes | dict[str, Any]
"""A file's content, or JSON such as `{"text": …}`."""

_UNCOMPRESSED_PIXELS = 2_500_000


def encode_sample(sample: Sample, kind: Kind) -> Encoded:
    """Check the sample, and encode it without loss."""
    match kind:
        case "text":
            return {"text": read_text(sample)}
        case "row":
            return {"row": read_row(sample)}
        case "vector":
            read_vector(sample)  # its result is not sent, as scaling twice changes the last bits
            return {"vector": np.asarray(sample).astype(np.float64).ravel().tolist()}
        case "picture" if isinstance(sample, np.ndarray) or hasattr(sample, "getexif"):
            return _picture(sample)
        case "sound" if isinstance(sample, tuple | list) and len(sample) == 2:
            return _sound(sample)
    return _file(sample, kind)


def as_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The content of a request with a JSON body."""
    return {"content": dump(arguments), "headers": {"Content-Type": "application/json"}}


def as_form(files: Sequence[bytes], fields: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """The content of a multipart request."""
    parts: list[Any] = [(name, (None, str(value))) for name, value in fields]
    return {"files": parts + [("file", ("sample", file, "application/octet-stream")) for file in files]}


def as_file(file: bytes | BinaryIO, **arguments: Any) -> dict[str, Any]:
    """The content of a request whose body is one file."""
    query = {name: str(value) for name, value in arguments.items() if value is not None}
    return {"content": file, "params": query, "headers": {"Content-Type": "application/octet-stream"}}


def dump(value: object) -> bytes:
    """NaN and lone surrogates pass, for the server's learner to refuse."""
    try:
        return json.dumps(value, default=_plain, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError):
        raise InputError(f"{quote(value)} cannot be sent. Use text, numbers, lists and dicts.") from None


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Real):
        return float(value)
    raise InputError(f"{quote(value)} cannot be sent to a server. Use text, a number, or true or false.")


def _file(sample: Sample, kind: FileKind) -> bytes:
    with open_sample(sample, kind) as (file, _):
        return file.read()


def _picture(sample: Sample) -> bytes:
    from PIL import ExifTags, Image, ImageOps

    from edge_cl.inputs.pictures import open_picture

    picture = open_picture(sample, side=sys.maxsize)
    exif = Image.Exif()
    if (orientation := _orientation(sample)) in range(2, 9):
        # A learner shrinks a picture and then turns it, and the other order gives other pixels. So turn it back.
        picture.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
        picture = ImageOps.exif_transpose(picture)
        exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    if exif or picture.width * picture.height > _UNCOMPRESSED_PIXELS:
        picture.save(file, "PNG", compress_level=1, exif=exif)
    else:
        picture.save(file, "PPM")
    return file.getvalue()


def _orientation(sample: Sample) -> Any:
    from PIL import ExifTags

    if isinstance(sample, np.ndarray) or sample.format == "TIFF":  # Pillow turns a TIFF as it loads
        return None
    try:
        return sample.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # damaged EXIF does not spoil the pixels
        return None


def _sound(sample: Sample) -> bytes:
    import soundfile

    from edge_cl.inputs.sounds import read_frames

    frames, rate = read_frames(*sample)
    file = io.BytesIO()
    soundfile.write(file, frames, rate, "FLOAT", format="WAV")
    return file.getvalue()

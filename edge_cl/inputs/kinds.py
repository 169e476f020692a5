"""Tells pictures from sounds by their first bytes, as names often lie, and opens a sample that is a file."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.types import Sample

FileKind = Literal["picture", "sound"]


class Format(NamedTuple):
    name: str
    kind: FileKind
    signature: bytes
    suffixes: str


_FORMATS = (
    Format("JPEG", "picture", rb"\xff\xd8\xff", ".jpg .jpeg .jpe .jfif .mpo"),
    Format("PNG", "picture", rb"\x89PNG", ".png"),
    Format("WebP", "picture", rb"RIFF....WEBP", ".webp"),
    Format("GIF", "picture", rb"GIF8[79]a", ".gif"),
    Format("BMP", "picture", rb"BM.{13}\0\0\0", ".bmp"),
    Format("TIFF", "picture", rb"II[*+]\0|MM\0[*+]", ".tif .tiff"),
    Format("PPM", "picture", rb"P[56]\s+[\d#]", ".ppm .pgm .pnm"),
    Format("AVIF", "picture", rb"....ftyp(....){0,6}avi[fs]", ".avif"),
    Format("HEIC", "picture", rb"....ftyp(he[iv][cxms]|m[is]f1)", ".heic .heif"),
    Format("WAV", "sound", rb"(RIF[FX]|RF64)....WAVE", ".wav"),
    Format("FLAC", "sound", rb"fLaC", ".flac"),
    Format("Ogg", "sound", rb"OggS", ".ogg .oga .opus"),
    # Not \xff\xfe, which starts UTF-16 text.
    Format("MP3", "sound", rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", ".mp3"),
    Format("AIFF", "sound", rb"FORM....AIF[FC]", ".aif .aiff"),
    Format("CAF", "sound", rb"caff\0", ".caf"),
    Format("M4A", "sound", rb"....ftyp(M4A|mp4|iso|3gp|dash)", ".m4a"),
    Format("AAC", "sound", rb"\xff[\xf1\xf9]", ".aac"),
    Format("WebM", "sound", rb"\x1a\x45\xdf\xa3", ".webm"),
)
_HEAD_BYTES = 40
_EXPECTED = {
    "picture": "a picture (a path, bytes, a Pillow image or an H×W×3 uint8 array)",
    "sound": "a sound (a path, bytes or (samples, rate))",
}


def sniff(source: str | os.PathLike[str] | bytes) -> FileKind | None:
    """Say what a file or its content is. Where the content does not tell, as in a damaged file, the name does."""
    if isinstance(source, bytes):
        found = _format(source)
    else:
        path = Path(source)
        try:
            with _open_path(path) as file:
                found = _format(file.read(_HEAD_BYTES))
        except (InputError, OSError):
            found = None
        found = found or next((known for known in _FORMATS if path.suffix.lower() in known.suffixes.split()), None)
    return found.kind if found else None


@contextmanager
def open_sample(sample: Sample, kind: FileKind) -> Iterator[tuple[BinaryIO, str]]:
    """Open a path, bytes or binary file that must hold a `kind`. Yield it, at its start, with its format's name."""
    with _open(sample, kind) as file:
        size = file.seek(0, os.SEEK_END)
        if size > limits.FILE_BYTES:
            raise InputError(f"The file is larger than {limits.FILE_BYTES // 2**20} MiB. Send a smaller {kind}.")
        if not size:
            raise InputError(f"The file is empty, but a {kind} was expected. Check what made it.")
        file.seek(0)
        found = _format(head := file.read(_HEAD_BYTES))
        if found is None:
            usual = "JPEG or PNG" if kind == "picture" else "WAV or FLAC"
            raise InputError(
                f"This is not a {kind} in a known format: it starts with {quote(head[:16])}. Send {usual}."
            )
        if found.kind != kind:
            raise InputError(f"This learner takes {kind}s, but got a {found.name} file. Use a {found.kind} learner.")
        file.seek(0)
        yield file, found.name


def _format(content: bytes) -> Format | None:
    return next((known for known in _FORMATS if re.match(known.signature, content, re.DOTALL)), None)


def _open(sample: Sample, kind: FileKind) -> BinaryIO:
    if isinstance(sample, str | os.PathLike):
        try:
            return _open_path(Path(sample))
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "Not a valid path"
            raise InputError(
                f"Cannot open {quote(str(sample), 200)}: {reason.lower()}. This learner takes {kind}s, not text; "
                "give the path of a file."
            ) from None
    if hasattr(sample, "read"):
        try:
            sample = sample.read(limits.FILE_BYTES + 1)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the file: {error}. Give one that is open in binary mode.") from None
    if isinstance(sample, bytes | bytearray | memoryview):
        return BytesIO(sample if isinstance(sample, bytes) else bytes(sample))
    raise InputError(f"This learner takes {_EXPECTED[kind]}, but got {quote(sample)}.")


def _open_path(path: Path) -> BinaryIO:
    if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
        raise InputError(f"{quote(str(path), 200)} is a folder, pipe or device. Give the path of one file.")
    return path.open("rb")

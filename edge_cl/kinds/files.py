"""Tells a file's format by its first bytes, as names often lie, and opens a sample that is a file."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.base import SampleKind
from edge_cl.types import Kind, Sample

FILE_KINDS: tuple[Kind, ...] = "picture", "sound"
VIDEO_SUFFIXES = ".mp4", ".m4v", ".mov", ".mkv", ".avi"
"""Only the name tells these from a phone's sound recording, short of decoding."""
VIDEO_REMEDY = "Save its frames as pictures or its sound as WAV, or follow it with `edge-cl watch`."

_HEAD_BYTES = 262
# "BMI,age" and "ID3,label" begin with signatures too.
_TEXT = re.compile(rb"[ -~]{3}[^\0-\x08]*")
# What `filetype` does not know.
_SIGNATURES = {
    "jpg": rb"\xff\xd8\xff",  # first, as a camera sends many a second
    "ppm": rb"P[56]\s+[\d#]",
    "tif": rb"II\+\0|MM\0\+",
    "heic": rb"....ftyp(he[iv][xms]|hevc)",
    "wav": rb"(RIFX|RF64)....WAVE",
    "caf": rb"caff\0",
    "mp3": rb"\xff[\xe2\xe3\xfa]",
}


class Format(NamedTuple):
    name: str
    kind: Kind


class FileKind(SampleKind):
    """A kind whose samples travel as files, which its backbones decode."""

    sent_as = "as a file: the body itself, or a form's 'file'. HTTP takes no path or URL"
    formats: dict[str, str]
    """The suffixes of each format, by its name."""
    usual_formats: str
    forms: str
    """What Python code may hand over, in words."""

    def from_file(self, content: bytes) -> Sample:
        return content

    @contextmanager
    def open(self, sample: Sample) -> Iterator[tuple[BinaryIO, str]]:
        """Open a path, bytes or binary file of this kind. Yield it, at its start, with its format's name."""
        if (file := open_file(sample, self)) is None:
            raise InputError(f"This learner takes {self.noun} ({self.forms}), but got {quote(sample)}.")
        with file:
            yield file, self.format_name(file)

    def format_name(self, file: BinaryIO) -> str:
        """The format of a file of this kind, which is left at its start."""
        found = format_of(file.read(_HEAD_BYTES))
        if found is None:
            raise InputError(f"This is not {self.noun} in a known format. Send {self.usual_formats}.")
        if found.kind != self.name:
            raise InputError(
                f"This learner takes {self.plural}, but got a file in {found.name}. Send {self.usual_formats}."
            )
        file.seek(0)
        return found.name

    def content(self, sample: Sample) -> bytes:
        with self.open(sample) as (file, _):
            return file.read()


def sniff(source: str | os.PathLike[str] | bytes, suffix: str = "") -> Kind | None:
    """Say what a file or its content is. Where the content does not tell, as in a damaged file, the name does."""
    if not isinstance(source, bytes):
        path, source = Path(source), b""
        suffix = path.suffix
        with suppress(InputError, OSError, ValueError), _open_path(path) as file:
            source = file.read(_HEAD_BYTES)
    found = format_of(source[:_HEAD_BYTES]) or _by_suffix(suffix[1:].lower())
    return found.kind if found and suffix.lower() not in VIDEO_SUFFIXES else None


def format_of(head: bytes) -> Format | None:
    """The format of a file that begins with these bytes, if it is one of any kind's."""
    import filetype

    suffix = next((suffix for suffix, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    if suffix is None and head and not _TEXT.fullmatch(head):
        suffix = filetype.guess_extension(head)
    return _by_suffix(suffix)


def open_file(sample: Sample, kind: SampleKind) -> BinaryIO | None:
    """Open a path, bytes or binary file of a usable size. Anything else gives None."""
    if isinstance(sample, str | os.PathLike):
        file = open_path(sample, kind)
    else:
        try:
            content = sample.read(limits.FILE_BYTES + 1) if hasattr(sample, "read") else sample
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the file: {error}. Give one that is open in binary mode.") from None
        if not isinstance(content, bytes | bytearray | memoryview):
            return None
        file = BytesIO(bytes(content))
    size = file.seek(0, os.SEEK_END)
    if not 0 < size <= limits.FILE_BYTES:
        file.close()
        if size:
            raise InputError(f"The file is larger than {limits.FILE_BYTES // 2**20} MiB. Send a smaller one.")
        raise InputError(f"The file is empty, but {kind.noun} was expected. Check what made it.")
    file.seek(0)
    return file


def open_path(path: str | os.PathLike[str], kind: SampleKind) -> BinaryIO:
    """Open a file of any size."""
    try:
        return _open_path(Path(path))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "Not a valid path"
        raise InputError(
            f"Cannot open {quote(str(path), 200)}: {reason.lower()}. This learner takes {kind.plural}, not text; "
            "give the path of a file."
        ) from None


def _by_suffix(suffix: str | None) -> Format | None:
    for kind in map(kind_named, FILE_KINDS if suffix else ()):
        assert isinstance(kind, FileKind)
        for name, suffixes in kind.formats.items():
            if suffix in suffixes.split():
                return Format(name, kind.name)
    return None


def _open_path(path: Path) -> BinaryIO:
    if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
        raise InputError(f"{quote(str(path), 200)} is a folder, pipe or device. Give the path of one file.")
    return path.open("rb")

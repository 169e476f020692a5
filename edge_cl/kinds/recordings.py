"""Opens a long recording, which unlike a sample is never read into memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from typing import BinaryIO

from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind
from edge_cl.kinds.files import open_path
from edge_cl.types import Sample


@contextmanager
def open_recording(recording: Sample, kind: SampleKind) -> Iterator[BinaryIO]:
    """Yield a file at its start: that of a path, of bytes or of numbers, or the one given, which is left open."""
    if not isinstance(recording, str | os.PathLike | bytes | bytearray | memoryview) and not hasattr(recording, "read"):
        recording = _sound_file(recording) if kind.name == "sound" else _motion_file(recording)
    if isinstance(recording, bytes | bytearray | memoryview):
        recording = BytesIO(recording)
    with open_path(recording, kind) if isinstance(recording, str | os.PathLike) else nullcontext(recording) as file:
        try:
            file.seek(0)
            first = file.read(1)
            file.seek(0)
        except (OSError, ValueError, AttributeError) as error:
            raise InputError(f"Cannot read {quote(recording)}: {error}. Give a file on disk, not a pipe.") from None
        if not isinstance(first, bytes) or not first:
            raise InputError("The recording is empty, or not open in binary mode. Check what made it.")
        yield file


def _sound_file(numbers: Sample) -> bytes:
    from edge_cl.kinds.sound import KIND, as_wav

    if not isinstance(numbers, tuple | list) or len(numbers) != 2:
        raise InputError(f"A recording of sound is {KIND.forms}, but got {quote(numbers)}.")
    return as_wav(numbers[0], numbers[1], is_long=True)


def _motion_file(numbers: Sample) -> bytes:
    import numpy as np

    if hasattr(numbers, "to_csv"):
        return numbers.to_csv(index=False).encode()
    try:
        np.savetxt(file := BytesIO(), np.asarray(numbers, np.float64), "%.17g", delimiter=",")
    except (TypeError, ValueError):
        raise InputError(
            f"A recording of motion is a CSV file, or an array of (readings, channels), but got {quote(numbers)}."
        ) from None
    return file.getvalue()

"""What a source is: a generator of samples, which is started again whenever it fails."""

import time
from collections.abc import Generator, Iterator
from importlib import import_module
from threading import Event
from typing import Any, TypeAlias

from edge_cl.errors import EdgeCLError, InputError
from edge_cl.types import Sample

Samples: TypeAlias = Generator[Sample | None, None, None]
"""None says that the source is alive but has nothing new."""

_INSTALLS = {
    "av": "USB cameras, RTSP streams and video files need PyAV: pip install av, or on a Pi, "
    "sudo deploy/install.sh --extras video.",
    "sounddevice": "A microphone needs PortAudio and sounddevice: sudo apt install libportaudio2; "
    "then pip install sounddevice, or on a Pi, sudo deploy/install.sh --extras microphone.",
    "picamera2": "A Pi camera needs picamera2 and the system's NumPy: sudo apt install python3-picamera2, "
    "and install edge-cl with deploy/install.sh.",
}


class SourceError(EdgeCLError):
    """A source gives nothing usable for now. The message is shown to users, so it holds no address or password."""


def library(name: str) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(name)
    except (ImportError, OSError, ValueError):  # the last two: a system library is missing, or built for another NumPy
        raise InputError(_INSTALLS[name]) from None


def beats(per_second: float, stop: Event) -> Iterator[None]:
    """Yield at that pace until told to stop. After slow work it does not hurry to catch up."""
    due = time.monotonic()
    while not stop.wait(max(0.0, due - time.monotonic())):
        due = max(due, time.monotonic() - 0.1 / per_second) + 1 / per_second
        yield

"""What readers give, and what they are told."""

import time
from collections.abc import Callable, Collection, Generator, Iterator
from importlib import import_module
from threading import Event
from typing import Any, NamedTuple, Protocol, TypeAlias

from edge_cl.errors import EdgeCLError, InputError
from edge_cl.types import Kind, Sample, Vector

BLOCKS_PER_SECOND = 10
INSTALLS = {
    "av": "USB cameras, RTSP streams and video files need PyAV: pip install av, or on a Pi, "
    "sudo deploy/install.sh --extras video.",
    "sounddevice": "A microphone needs PortAudio and sounddevice: sudo apt install libportaudio2; "
    "then pip install sounddevice, or on a Pi, sudo deploy/install.sh --extras microphone.",
    "picamera2": "A Pi camera needs picamera2 and the system's NumPy: sudo apt install python3-picamera2, "
    "and install edge-cl with deploy/install.sh.",
}


class Whole(NamedTuple):
    """A whole sample. It may be a function that gives it, so that a frame which nobody takes is never converted."""

    kind: Kind
    sample: Sample | Callable[[], Sample]


class Block(NamedTuple):
    """The next mono samples of a stream of sound. An empty one ends the stream."""

    samples: Vector
    rate: int


class Message(NamedTuple):
    """One message of an MQTT topic. One that `is_retained` was published at some time before we came."""

    payload: bytes
    is_retained: bool = False


class Lack(NamedTuple):
    """The source works, but has nothing of this kind."""

    kind: Kind
    problem: str


Item: TypeAlias = Whole | Block | Message | Lack | None
"""None says that the source is alive but has nothing new."""
Items: TypeAlias = Generator[Item, None, None]


class Demand(Protocol):
    """What the watches of a source want of it. That changes as they come and go."""

    stop: Event

    @property
    def fps(self) -> float: ...

    @property
    def kinds(self) -> Collection[Kind]: ...

    def is_due(self) -> bool:
        """Whether any watch would take a picture now."""

    def beats(self) -> Iterator[None]:
        """Yield `fps` times a second until told to stop, but not while every watch is busy."""


class SourceError(EdgeCLError):
    """A source gives nothing usable for now. The message is shown to users, so it holds no address or password."""


class LoginError(SourceError):
    """The camera refuses the login, and may lock this device out if it goes on trying."""

    def __init__(self) -> None:
        super().__init__("The camera refuses the login. Check the user name and password, or the token.")


def library(name: str) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(name)
    except (ImportError, OSError, ValueError):  # the last two: a system library is missing, or built for another NumPy
        raise InputError(INSTALLS[name]) from None


def beats(per_second: Callable[[], float], stop: Event) -> Iterator[None]:
    """Yield at that pace until told to stop. After slow work it does not hurry to catch up."""
    last = -float("inf")
    while not stop.is_set():
        period, now = 1 / per_second(), time.monotonic()
        if now < last + period:
            stop.wait(min(1.0, last + period - now))  # the pace may change meanwhile
        else:
            last = max(last + period, now - 0.1 * period)
            yield

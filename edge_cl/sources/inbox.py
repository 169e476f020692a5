"""What a source has given one watch, until that watch's thread takes it."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from edge_cl.errors import InputError
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import Block, Item, Lack, Message, Whole
from edge_cl.sources.readings import Windows, read_message
from edge_cl.types import Kind, Sample

_BACKLOG = 16
_FILES = ("folder", "video", "recording")
_SECONDS_WITHOUT_READINGS = 3600


class Outage(NamedTuple):
    """The source gives nothing usable. If it `is_over`, it was a file and never will again."""

    problem: str
    is_over: bool = False


class Inbox:
    """Holds a camera's newest frame, or the last few live sounds or readings. Files wait for their turn."""

    def __init__(self, config: WatchConfig, kind: Kind) -> None:
        self.config, self.kind = config, kind
        self._changed = threading.Condition()
        self._waiting: deque[Sample | Outage] = deque(maxlen=_BACKLOG)
        self._is_busy = self._is_alive = self._is_woken = self._is_closed = False
        self._due = 0.0
        self._message_at = time.monotonic()
        self._message_problem: Outage | None = None
        self._windows = Windows(config.window)
        if kind == "sound":
            from edge_cl.sources.sounds import SoundFinder

            self._sounds = SoundFinder(config.loudness)

    @property
    def is_ready(self) -> bool:
        """Whether its watch would take a sample at once."""
        return not (self._is_busy or self._waiting) and (self.kind != "picture" or self.is_due)

    @property
    def is_due(self) -> bool:
        # Frames come a little early or late, which must not cost a whole frame.
        return self.kind == "picture" and time.monotonic() >= self._due - 0.5 / self.config.fps

    def put(self, item: Item | Outage) -> None:
        """Called on the source's thread."""
        with self._changed:
            for sample in self._samples(item):
                if self.config.type in _FILES:
                    self._changed.wait_for(lambda: not self._waiting or self._is_closed)
                self._waiting.append(sample)
                self._is_alive = not isinstance(sample, Outage)
                self._changed.notify_all()

    def take(self, seconds: float) -> tuple[Sample | Outage | None, bool]:
        """Wait a while for the next sample. Also say whether the source has shown life since the last call."""
        with self._changed:
            self._is_busy = False
            self._changed.wait_for(lambda: self._waiting or self._is_woken or self._is_closed, seconds)
            taken = self._waiting.popleft() if self._waiting else None
            is_alive, self._is_alive, self._is_woken = self._is_alive, False, False
            self._is_busy = taken is not None
            self._changed.notify_all()
        return taken() if callable(taken) else taken, is_alive

    def wake(self) -> None:
        with self._changed:
            self._is_woken = True
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _samples(self, item: Item | Outage) -> Iterator[Sample | Outage]:
        match item:
            case Whole(self.kind, sample) if self.config.type in _FILES:
                yield sample
            case Whole(self.kind, sample) if self._waiting and not isinstance(self._waiting[-1], Outage):
                self._waiting[-1] = sample
            case Whole(self.kind, sample) if self.is_due:
                self._due = max(self._due, time.monotonic()) + 1 / self.config.fps
                yield sample
            case Block() if self.kind == "sound":
                self._is_alive = True
                yield from self._sounds.add(item)
            case Message(payload):
                yield from self._readings(payload)
            case Lack(self.kind, problem):
                yield Outage(problem)
            case Outage():
                self._windows.clear()
                yield item
            case None if self.config.type == "topic":
                yield from self._silence()
            case None:
                self._is_alive = True

    def _readings(self, payload: bytes) -> Iterator[Sample | Outage]:
        now = time.monotonic()
        if now - self._message_at > self.config.timeout:
            self._windows.clear()
        self._message_at, self._message_problem = now, None
        try:
            readings = read_message(payload, self.config.columns)
        except InputError as error:
            self._message_problem = Outage(str(error))
            yield self._message_problem
            return
        self._is_alive = True
        yield from readings if self.kind == "row" else filter(None, [self._windows.add(readings)])

    def _silence(self) -> Iterator[Outage]:
        """A broker that is well says nothing about the sensor behind it."""
        limit = _SECONDS_WITHOUT_READINGS if self.config.frozen_after is None else self.config.frozen_after
        if self._message_problem is None and 0 < limit < time.monotonic() - self._message_at:
            self._message_problem = Outage(f"No reading has come for {limit:g} seconds. Check the sensor.")
            yield self._message_problem
        self._is_alive = self._message_problem is None

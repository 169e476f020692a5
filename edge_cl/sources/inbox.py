"""What a source has given one watch, until that watch's thread takes it."""

import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from edge_cl.errors import InputError
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.pictures import picture_in
from edge_cl.sources.readers.base import Block, Item, Lack, Message, Whole
from edge_cl.sources.readings import Topic
from edge_cl.spans.clips import Clip
from edge_cl.types import Kind

if TYPE_CHECKING:
    from edge_cl.spans.sounds import SoundCutter

_BACKLOG = 16
_FILES = ("folder", "video", "recording")
_SECONDS_WITHOUT_READINGS = 3600


class Outage(NamedTuple):
    """The source gives nothing usable. If it `is_over`, it was a file and never will again."""

    problem: str
    is_over: bool = False
    retry_at: float | None = None


class Inbox:
    """Holds a camera's newest frame, or the last few live sounds or readings. Files wait for their turn."""

    def __init__(self, config: WatchConfig, kind: Kind, last_picture: int | None = None) -> None:
        """`last_picture` is the checksum of a published one that an earlier run has dealt with."""
        self.config, self.kind = config, kind
        """The watch's kind, which its first sample may change."""
        self._changed = threading.Condition()
        self._waiting: deque[Whole | Outage] = deque(maxlen=_BACKLOG)
        self._is_busy = self._is_alive = self._is_woken = self._is_closed = False
        self._has_own_kind = False
        self._due = 0.0
        self._last_picture = last_picture
        self._message_at = time.monotonic()
        self._message_problem: Outage | None = None
        self._topic = Topic(kind, config.window, config.columns, config.stale_after)
        self.columns: list[str] = []
        """The learner's, by which messages are read."""
        self._cutter: SoundCutter | None = None
        self.lengths: list[float] | None = None
        """The learner's, if it needs its sounds cut to the length that it was taught."""

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """What it takes. A folder may turn out to be one of sounds, until it has given a picture."""
        is_open = self.config.type == "folder" and self.kind == "picture" and not self._has_own_kind
        return self.config.kinds if is_open else (self.kind,)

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

    def take(self, seconds: float) -> tuple[Whole | Outage | None, bool]:
        """Wait a while for the next sample. Also say whether the source has shown life since the last call."""
        with self._changed:
            self._is_busy = False
            self._changed.wait_for(lambda: self._waiting or self._is_woken or self._is_closed, seconds)
            taken = self._waiting.popleft() if self._waiting else None
            is_alive, self._is_alive, self._is_woken = self._is_alive, False, False
            self._is_busy = taken is not None
            self._changed.notify_all()
        if isinstance(taken, Whole) and callable(taken.sample):
            taken = Whole(taken.kind, taken.sample())
        return taken, is_alive

    def wake(self) -> None:
        with self._changed:
            self._is_woken = True
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _samples(self, item: Item | Outage) -> Iterator[Whole | Outage]:
        match item:
            case Whole(kind) if self.config.type in _FILES and kind in self.kinds:
                self._has_own_kind |= kind == self.kind
                yield item
            case Whole(self.kind) if self._waiting and not isinstance(self._waiting[-1], Outage):
                self._waiting[-1] = item
            case Whole(self.kind) if self.is_due:
                self._due = max(self._due, time.monotonic()) + 1 / self.config.fps
                yield item
            case Block() if self.kind == "sound":
                self._is_alive = True
                yield from (Whole("sound", clip) for clip in self._clips(item))
            case Message(payload, is_retained) if picture := picture_in(payload):
                yield from self._picture(picture, is_retained)
            case Message(payload, False) if self.kind != "picture":
                yield from self._readings(payload)
            case Message(payload, False) if payload:  # an empty one only clears what is retained
                self._message_problem = Outage("A message is no picture. Publish a JPEG or PNG, as it is or in Base64.")
                yield self._message_problem
            case Lack(self.kind, problem):
                yield Outage(problem)
            case Outage():
                self._cutter = None
                self._topic.clear()
                yield item
            case None if self.config.type == "topic":
                yield from self._silence()
            case None:
                self._is_alive = True

    def _clips(self, block: Block) -> Iterator[Clip]:
        from edge_cl.spans.sounds import SoundCutter

        if self._cutter is None or self._cutter.rate != block.rate:
            self._cutter = SoundCutter(block.rate, self.config.loudness)
        self._cutter.lengths = self.lengths
        return self._cutter.add(block.samples) if len(block.samples) else self._cutter.finish()

    def _picture(self, picture: bytes, is_retained: bool) -> Iterator[Whole]:
        """The broker repeats a retained picture at each connection. It counts once, or yesterday's cat would return."""
        checksum = zlib.crc32(picture)
        if not (is_retained and checksum == self._last_picture):
            self._message_at, self._message_problem, self._last_picture = time.monotonic(), None, checksum
            yield Whole("picture", picture)

    def _readings(self, payload: bytes) -> Iterator[Whole | Outage]:
        """A retained reading never comes here, as it may be of any age."""
        now = time.monotonic()
        if now - self._message_at > self.config.timeout:
            self._topic.clear()
        self._message_at, self._message_problem = now, None
        try:
            samples = self._topic.read(payload, self.columns, now)
        except InputError as error:
            self._message_problem = Outage(str(error))
            yield self._message_problem
            return
        self._is_alive = True
        yield from (Whole(self.kind, sample) for sample in samples)

    def _silence(self) -> Iterator[Outage]:
        """A broker that is well says nothing about its sensor. Pictures may come only when something happens."""
        usual = 0 if self.kind == "picture" else _SECONDS_WITHOUT_READINGS
        limit = usual if self.config.frozen_after is None else self.config.frozen_after
        if self._message_problem is None and 0 < limit < time.monotonic() - self._message_at:
            what = "picture" if self.kind == "picture" else "reading"
            self._message_problem = Outage(f"No {what} has come for {limit:g} seconds. Check the sensor.")
            yield self._message_problem
        self._is_alive = self._message_problem is None

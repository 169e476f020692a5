"""One open source, on a thread of its own, for all the watches that use it."""

import logging
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module

from edge_cl.errors import EdgeCLError
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.inbox import Inbox, Outage
from edge_cl.sources.pictures import picture_in
from edge_cl.sources.readers.base import Item, Items, Lack, LoginError, Message, Whole, beats
from edge_cl.types import Kind

_log = logging.getLogger(__name__)

# The module and function that read each type. They are imported when needed, as their libraries are large.
_READERS = {
    "url": "snapshots.snapshots",
    "usb": "video.video",
    "stream": "video.video",
    "video": "video.video",
    "folder": "folder.folder",
    "recording": "recording.recording",
    "microphone": "attached.microphone",
    "picamera": "attached.picamera",
    "topic": "topic.topic",
}
_RETRY_SECONDS = (0.25, 1, 2, 4, 8)
# Hikvision's and Dahua's cameras lock an address out after five to seven refused logins, for half an hour.
_LOGIN_RETRY_SECONDS = (600, 1800)
# A login that has worked is more likely refused by a busy camera than for having been changed.
_PROVEN_LOGIN_RETRY_SECONDS = (1, 10, *_LOGIN_RETRY_SECONDS)
_BUSY_POLL_SECONDS = 0.02


class Feed:
    """A source that fails is tried again for as long as it takes. Only a file that has been played is over."""

    def __init__(self, config: WatchConfig, inbox: Inbox) -> None:
        self.stop = threading.Event()
        self.failed = False
        """Whether a file could not be played."""
        self.inboxes: tuple[Inbox, ...] = (inbox,)
        self.thread = threading.Thread(target=self._run, name=f"source {config.type}", daemon=True)
        self._config = config
        self._lock = threading.Lock()
        self._pause_over = threading.Event()
        # What a watch that joins later must be told, as the source will not say it again.
        self._standing: dict[Kind | None, Item | Outage] = {}

    @property
    def fps(self) -> float:
        return max((inbox.config.fps for inbox in self.inboxes), default=1.0)

    @property
    def kinds(self) -> set[Kind]:
        return {kind for inbox in self.inboxes for kind in inbox.kinds}

    def is_due(self) -> bool:
        return any(inbox.is_due for inbox in self.inboxes)

    def beats(self) -> Iterator[None]:
        for _ in beats(lambda: self.fps, self.stop):
            while not any(inbox.is_ready for inbox in self.inboxes):
                if self.stop.wait(_BUSY_POLL_SECONDS):
                    return
            yield

    def join(self, inbox: Inbox) -> None:
        with self._lock:
            kind = "picture" if self._config.type == "topic" else inbox.kind
            if standing := self._standing.get(None) or self._standing.get(kind):
                inbox.put(standing)
            self.inboxes += (inbox,)

    def leave(self, inbox: Inbox) -> None:
        """With its last watch, the source is closed."""
        with self._lock:
            self.inboxes = tuple(one for one in self.inboxes if one is not inbox)
            if not self.inboxes:
                self.stop.set()
                self._pause_over.set()

    def retry(self) -> None:
        """If the source is being waited for, try it now."""
        self._pause_over.set()

    def _run(self) -> None:
        config, failures, refusals, has_worked = self._config, 0, 0, False
        is_once = config.type in ("video", "recording") and not config.loop
        while not self.stop.is_set():
            try:
                given = 0
                with closing(self._open()) as items:
                    for item in items:
                        self._give(item)
                        if not isinstance(item, Lack):
                            failures, refusals, has_worked, given = 0, 0, True, given + 1
                if not (self.stop.is_set() or (config.loop and given)):
                    return self._give(Outage("The file has been played to its end.", is_over=True))
            except LoginError as error:
                self._wait_out(error, _PROVEN_LOGIN_RETRY_SECONDS if has_worked else _LOGIN_RETRY_SECONDS, refusals)
                refusals += 1
            except Exception as error:
                self.failed = is_once
                # One hiccup of a working source is tried again before anyone is told.
                if is_once or failures or not has_worked:
                    self._give(Outage(describe(error, log=failures <= 1), is_over=is_once))
                if is_once:
                    return None
                self._pause(_RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)])
                failures += 1
        return None

    def _wait_out(self, error: LoginError, schedule: tuple[int, ...], refusals: int) -> None:
        seconds = schedule[min(refusals, len(schedule) - 1)]
        if seconds < 60:
            self._pause(seconds, Outage(str(error)) if refusals else None)
        else:
            wait = f"It is tried again in {seconds // 60} minutes, as cameras lock out a device that keeps trying."
            self._pause(seconds, Outage(f"{error} {wait}", retry_at=time.time() + seconds))

    def _pause(self, seconds: float, outage: Outage | None = None) -> None:
        self._pause_over.clear()  # before anyone hears of the outage, and asks for a retry
        if outage:
            self._give(outage)
        if not self.stop.is_set():
            self._pause_over.wait(seconds)

    def _open(self) -> Items:
        module, function = _READERS[self._config.type].split(".")
        return getattr(import_module(f"edge_cl.sources.readers.{module}"), function)(self._config, self)

    def _give(self, item: Item | Outage) -> None:
        with self._lock:
            if isinstance(item, Outage):
                self._standing = {None: item}
            else:
                self._standing.pop(None, None)
            is_still = isinstance(item, Whole) and (self._config.type, item.kind) == ("folder", "picture")
            if isinstance(item, Lack) or (isinstance(item, Whole) and is_still):
                self._standing[item.kind] = item
            elif isinstance(item, Message) and picture_in(item.payload):
                self._standing["picture"] = Message(item.payload, is_retained=True)
            inboxes = self.inboxes
        for inbox in inboxes:
            inbox.put(item)


def describe(error: Exception, log: bool) -> str:
    """Words for users. A library's own message may hold the address, so of that only its type and place are told."""
    if isinstance(error, EdgeCLError):
        return error.brief
    problem = f"The source failed unexpectedly, with {type(error).__name__}."
    if log:
        _log.error("%s\n%s", problem, "".join(traceback.format_tb(error.__traceback__)))
    return problem

"""Runs the watches of one configuration: their threads, their reconnecting, and their broker."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from edge_cl.devices import load_profile
from edge_cl.errors import EdgeCLError, StateError, quote
from edge_cl.inputs.data import PLURALS
from edge_cl.sources.base import Samples, beats, library
from edge_cl.sources.config import Config
from edge_cl.sources.folder import arrivals, folder_kind
from edge_cl.sources.state import WatchState
from edge_cl.sources.watch import Learners, Watch

_log = logging.getLogger(__name__)

_LIBRARIES = {"picamera": "picamera2", "usb": "av", "stream": "av", "video": "av", "microphone": "sounddevice"}
_TICKS_PER_SECOND = 2
_RETRY_SECONDS = (0.25, 1, 2, 4, 8)
_STOP_SECONDS = 2


class Station:
    """A source that fails is tried again for as long as it takes. Only a file that has been played is over."""

    def __init__(self, config: Config, learners: Learners, folder: Path) -> None:
        for source in config.watch.values():
            if source.type in _LIBRARIES:
                library(_LIBRARIES[source.type])
        self.watches = {name: Watch(name, source, learners, folder) for name, source in config.watch.items()}
        self.failed = False
        """Whether a file could not be played."""
        self._learners = learners
        self._stop = threading.Event()
        self._readers: list[threading.Thread] = []
        self._bridges = []
        if config.mqtt:
            from edge_cl.sources.mqtt import Bridge

            self._bridges = [Bridge(config.mqtt, watch) for watch in self.watches.values()]

    @property
    def finished(self) -> bool:
        """Whether every source was a file, and has been played."""
        return not any(reader.is_alive() for reader in self._readers)

    def listen(self, listener: Callable[[WatchState], None]) -> None:
        for watch in self.watches.values():
            watch.listeners.append(listener)

    def prepare(self, watch: Watch) -> None:
        """Create the watch's learner if need be, and check that it fits the source."""
        config = watch.config
        if config.type == "folder":
            watch.kind = folder_kind(config.place)
        self._learners.ensure(watch.name, config.backbone or load_profile().backbone_for(watch.kind))
        with self._learners.borrow(watch.name) as learner:
            kind, task = learner.kind, learner.task
        if config.type == "folder" and kind in ("picture", "sound"):
            watch.kind = kind
        if (kind, task) != (watch.kind, "classify"):
            raise StateError(
                f"The source needs a learner that classifies {watch.kind}s, but {quote(watch.name)} takes "
                f"{PLURALS[kind]} for the task {task}. Give the watch another name."
            )

    def start(self) -> None:
        for bridge in self._bridges:
            bridge.start()
        self._readers = [_spawn(self._read, watch) for watch in self.watches.values()]

    def stop(self) -> None:
        """Afterwards no learner is touched. A thread that hangs in its camera is left to end with the process."""
        self._stop.set()
        for bridge in self._bridges:
            bridge.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for reader in self._readers:
            reader.join(max(0.0, deadline - time.monotonic()))
        for watch in self.watches.values():
            watch.close()

    def _read(self, watch: Watch) -> None:
        failures, ticker = 0, None
        while not self._stop.is_set():
            try:
                if ticker is None:
                    self.prepare(watch)
                    watch.tick()
                    ticker = _spawn(self._tick, watch)
                given = 0
                with closing(self._open(watch)) as samples:
                    for sample in samples:
                        watch.see(sample)
                        failures, given = 0, given + 1
                if not (self._stop.is_set() or (watch.config.loop and given)):
                    watch.lose("The file has been played to its end.")
                    return
            except Exception as error:
                if ticker and watch.config.type in ("video", "recording") and not watch.config.loop:
                    watch.lose(_problem(watch, error))
                    self.failed = True
                    return
                # One hiccup of a working source is tried again before anyone is told.
                if failures or not watch.state.available:
                    watch.lose(_problem(watch, error))
                self._stop.wait(_RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)])
                failures += 1

    def _tick(self, watch: Watch) -> None:
        for _ in beats(_TICKS_PER_SECOND, self._stop):
            try:
                watch.tick()
            except Exception as error:
                watch.lose(_problem(watch, error))

    def _open(self, watch: Watch) -> Samples:
        config, stop = watch.config, self._stop
        match config.type:
            case "folder":
                return arrivals(config, watch.kind, stop)
            case "url":
                from edge_cl.sources.snapshots import snapshots

                return snapshots(config, stop)
            case "picamera":
                from edge_cl.sources.picamera import picamera

                return picamera(config, stop)
            case "microphone" | "recording":
                from edge_cl.sources.microphone import microphone, recording

                return (microphone if config.type == "microphone" else recording)(config, stop)
        from edge_cl.sources.video import video

        return video(config, stop)


def _spawn(work: Callable[[Watch], None], watch: Watch) -> threading.Thread:
    thread = threading.Thread(target=work, args=[watch], name=f"watch {watch.name}", daemon=True)
    thread.start()
    return thread


def _problem(watch: Watch, error: Exception) -> str:
    if isinstance(error, EdgeCLError):
        return str(error)
    # A library's own message may hold the address, so only its type and place are told.
    problem = f"The source failed unexpectedly, with {type(error).__name__}."
    if problem != watch.state.problem:
        _log.error("%s: %s\n%s", watch.name, problem, "".join(traceback.format_tb(error.__traceback__)))
    return problem

"""Runs the watches that the configuration file and the home folder name, and follows changes to both."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edge_cl.errors import EdgeCLError
from edge_cl.server.service import Service
from edge_cl.server.watching.routes import make_router
from edge_cl.sources.added import AddedSources, configuration
from edge_cl.sources.learners import LocalLearner, WatchedLearner
from edge_cl.sources.state import CONNECTING, WatchState

if TYPE_CHECKING:
    from edge_cl.sources.config import Config
    from edge_cl.sources.station import Post, Station

_log = logging.getLogger(__name__)

_POLL_SECONDS = 1


class Watching(Collector):
    """Until there is a source, nothing of pictures or sounds is imported."""

    def __init__(self, service: Service, config: Path | None) -> None:
        self._service, self._file, self._added = service, config, AddedSources(service.home)
        self._station: Station | None = None
        self._problems: dict[str, str | None] = {}
        self._provided: Config | None = None
        self._configuring = threading.RLock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow_files, name="sources", daemon=True)
        self._stamps = self._stamp_files()
        if config:
            self._configure(is_start=True)
        self.router = make_router(service, self._posts)
        service.metrics.registry.register(self)
        service.listen(self._hear)

    def start(self) -> None:
        with self._configuring:
            self._thread.start()
            if not self._file and self._added.path.exists():
                self._reconfigure()
            elif self._station:
                self._station.start()

    def provide(self, config: "Config") -> None:
        """Also run these watches, and use this broker if no other is named, until the next call. Nothing is stored.

        Any thread may call it, also before `start`. The watches are listed when it returns.
        """
        with self._configuring:
            self._provided = config
            self._reconfigure()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.ident:
            self._thread.join()
        with self._configuring:
            if self._station:
                self._station.stop()

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("edge_cl_watch_up", "1 while the source is available.", labels=["learner"])
        seen = CounterMetricFamily("edge_cl_watch_frames", "Samples from the source.", labels=["learner"])
        judged = CounterMetricFamily("edge_cl_watch_judged", "Samples and regions embedded.", labels=["learner"])
        for name, post in self._posts().items():
            up.add_metric([name], post.watch.state.available)
            seen.add_metric([name], post.watch.frames_seen)
            judged.add_metric([name], post.watch.judge.embedded)
        yield from (up, seen, judged)

    def _posts(self) -> dict[str, "Post"]:
        return self._station.posts if self._station else {}

    def _stamp_files(self) -> dict[Path, tuple[int, ...]]:
        stamps: dict[Path, tuple[int, ...]] = {}
        for path in filter(None, (self._file, self._added.path)):
            with suppress(OSError):
                found = path.stat()
                stamps[path] = found.st_ino, found.st_size, found.st_mtime_ns
        return stamps

    def _follow_files(self) -> None:
        while not self._stop.wait(_POLL_SECONDS):
            # An editor may be in the middle of saving, and half a file would remove watches.
            stamps = self._stamp_files()
            if stamps != self._stamps and not self._stop.wait(_POLL_SECONDS / 4) and stamps == self._stamp_files():
                self._stamps = stamps
                with self._configuring:
                    self._reconfigure()

    def _reconfigure(self) -> None:
        if self._stop.is_set():
            return
        before = self._posts()
        try:
            self._configure(is_start=False)
        except EdgeCLError as error:
            _log.warning("The watches stay as they were. %s", error)
        if self._station and self._thread.ident:
            self._station.start()
        for name in before.keys() ^ self._posts().keys():
            self._service.events.publish("watch", learner=name, available=False, label=None, value=None, unusual=None)

    def _configure(self, is_start: bool) -> None:
        from edge_cl.sources.station import Station, require_libraries

        config = configuration(self._file, self._added, self._provided)
        if is_start:
            require_libraries(config)
        self._station = self._station or Station(_PoolLearners(self._service), self._service.home.folder, self._tell)
        self._station.configure(config)

    def _hear(self, name: str, verb: str) -> None:
        if verb != "configure":
            self._service.stand_ins.discard(name)
        if self._station:
            self._station.hear(name, verb)

    def _tell(self, state: WatchState) -> None:
        verdict = {"label": state.label, "value": state.value, "unusual": state.unusual}
        self._service.events.publish("watch", learner=state.name, available=state.available, **verdict)
        if state.problem not in (None, CONNECTING, self._problems.get(state.name)):
            _log.warning("%s is unavailable. %s", state.name, state.problem)
        self._problems[state.name] = state.problem


class _PoolLearners:
    def __init__(self, service: Service) -> None:
        self._service = service

    def exists(self, name: str) -> bool:
        return self._service.home.path(name).exists()

    def ensure(self, name: str, settings: Mapping[str, Any]) -> None:
        if not self.exists(name) and self._service.pool.create(name, settings):
            self._service.changed(name, "create")
            self._service.stand_ins.add(name)

    def delete(self, name: str) -> None:
        self._service.pool.delete(name)
        self._service.changed(name, "delete")

    @contextmanager
    def borrow(self, name: str) -> Iterator[WatchedLearner]:
        with self._service.pool.borrow(name) as learner:
            yield LocalLearner(learner)

    def changed(self, name: str, verb: str, result: object = None) -> None:
        self._service.changed(name, verb, result)

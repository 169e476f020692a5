"""Which backbones there are, and how a first download is going."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

from edge_cl.backbones import CATALOGUE, is_cached
from edge_cl.backbones.base import Backbone
from edge_cl.devices import load_profile
from edge_cl.server.events import Events
from edge_cl.types import Kind

_SECONDS_BETWEEN_EVENTS = 0.2


@dataclass(frozen=True, slots=True)
class Download:
    """A stage of a download or build in plain words, the bytes done, and their total if it is known."""

    stage: str
    done: int
    total: int | None


@dataclass(frozen=True, slots=True)
class Offered:
    """A built-in backbone. `default` marks this device's choice for its kind."""

    name: str
    kind: Kind
    description: str
    licence: str
    default: bool
    cached: bool
    download_bytes: int
    download: Download | None


class Downloads:
    """Loads backbones where the page can watch."""

    def __init__(self, events: Events, check_running: Callable[[], None]) -> None:
        self._events = events
        self._check_running = check_running
        self._running: dict[str, Download] = {}

    def offered(self) -> list[Offered]:
        """The catalogue, as it stands on this device."""
        profile = load_profile()
        return [
            Offered(
                name,
                entry.kind,
                entry.description,
                entry.licence,
                default=name == profile.backbone_for(entry.kind),
                cached=is_cached(name, profile),
                download_bytes=entry.download_bytes,
                download=self._running.get(name),
            )
            for name, entry in CATALOGUE.items()
        ]

    def load(self, backbone: Backbone) -> None:
        """Load a backbone unless that is done. All its learners share it."""
        name, told = backbone.name, 0.0

        def report(stage: str, done: int, total: int | None) -> None:
            nonlocal told
            self._check_running()
            before = self._running.get(name)
            now = self._running[name] = Download(stage, done, total)
            due = time.monotonic() - told > _SECONDS_BETWEEN_EVENTS
            if due or done == total or before is None or before.stage != stage:
                told = time.monotonic()
                self._events.publish("download", backbone=name, **asdict(now))

        try:
            backbone.load(report)
        finally:
            self._running.pop(name, None)

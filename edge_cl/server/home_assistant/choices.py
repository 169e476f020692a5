"""What the owner chose, on the page and in the app's options, as the configuration of the server's watches."""

import json
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encode

from edge_cl.errors import EdgeCLError
from edge_cl.home import check_name
from edge_cl.server.home_assistant.supervisor import Supervisor
from edge_cl.sources.config import Config, parse_config
from edge_cl.sources.private import write_private

_log = logging.getLogger(__name__)

Chosen = dict[str, dict[str, Any]]
"""By a watch's name: its `camera`, and any further keys of the watch."""

_BROKER_POLL_SECONDS = 5


class Choices:
    """Only entity ids are stored. Addresses and passwords are the Supervisor's, and are asked for at each start."""

    def __init__(
        self, folder: Path, options: dict[str, Any], supervisor: Supervisor, provide: Callable[[Config], None]
    ) -> None:
        self._path = folder / ".cameras.json"
        self._topics = {check_name(topic["learner"]): topic for topic in options.get("topics", [])}
        self._usual = {check_name(one["learner"]): one["usual"] for one in options.get("inspections", [])}
        self._every_camera = {"frozen_after": options.get("frozen_after")}
        self._supervisor, self._provide = supervisor, provide
        self._changing = threading.Lock()
        self._own_broker = _own_broker(options)
        self.broker = self._own_broker or supervisor.broker()
        self.cameras = self._read()
        provide(self._config(self.cameras))

    def change(self, name: str, choice: dict[str, Any] | None) -> None:
        """Begin or replace a watch, or with None end it."""
        with self._changing:
            cameras = {each: chosen for each, chosen in (self.cameras | {name: choice}).items() if chosen}
            config = self._config(cameras)
            write_private(self._path, json.dumps(cameras, indent=2))
            self.cameras = cameras
            self._provide(config)

    def follow_broker(self, stop: threading.Event) -> None:
        """Join a broker that is installed or started later. One that has gone is waited for, with its entities."""
        while not self._own_broker and not stop.wait(_BROKER_POLL_SECONDS):
            if (found := self._supervisor.broker()) not in (None, self.broker):
                with self._changing:
                    self.broker = found
                    try:
                        self._provide(self._config(self.cameras))
                    except EdgeCLError as error:
                        _log.warning("The broker cannot be joined. %s", error)

    def _config(self, cameras: Chosen) -> Config:
        watches = {}
        if self.broker:
            for name, topic in self._topics.items():
                source = f"{self.broker['url']}/{percent_encode(topic['topic'])}"
                watches[name] = {"source": source, "kind": topic["kind"], "hold": topic.get("hold")}
        for name, choice in cameras.items():
            keys = {key: value for key, value in choice.items() if key != "camera"}
            watches[name] = self._supervisor.source(choice["camera"]) | self._every_camera | keys
        watches = {name: keys | {"usual": self._usual.get(name)} for name, keys in watches.items()}
        return parse_config({"watch": watches, "mqtt": self.broker}, "the app's settings")

    def _read(self) -> Chosen:
        try:
            return json.loads(self._path.read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError):
            # The owner has no shell with which to delete the file, and the learners are unharmed.
            _log.warning("The list of chosen cameras cannot be read. Choose them again, under the same names.")
            return {}


def _own_broker(options: dict[str, Any]) -> dict[str, Any] | None:
    if not (address := options.get("broker", "").strip().rstrip("/")):
        return None
    return {
        "url": address if "://" in address else f"mqtt://{address}",
        "username": options.get("broker_username"),
        "password": options.get("broker_password"),
    }

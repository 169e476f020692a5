"""Under which topic a watch publishes. Home Assistant's entities are named after it, so it is chosen once and kept."""

import re
import secrets
import socket
import time
from pathlib import Path
from typing import Any

from edge_cl.sources.config import MqttConfig
from edge_cl.sources.mqtt.connection import connected, run_until
from edge_cl.sources.private import PrivateFile

_RIVAL_SECONDS = 0.5


class Installation:
    """The id of a home folder, and the topic that each of its watches has taken."""

    def __init__(self, folder: Path) -> None:
        self._file = PrivateFile(folder / ".installation.json", "Restore it, or delete it for new entities.")
        with self._file.editing() as stored:
            self.id: str = stored.setdefault("id", secrets.token_hex(4))

    def topic(self, config: MqttConfig, name: str) -> str | None:
        """The topic that is configured, or that was taken earlier."""
        return f"{config.topic}/{name}" if config.topic else self._file.read().get("topics", {}).get(name)

    def take_topic(self, config: MqttConfig, name: str) -> str:
        """Take `edge-cl/HOST/NAME`, unless the broker says that it is another board's of the same host name."""
        topic = usual_topic(name)
        if self._claim(config, f"{topic}/owner") != self.id:
            topic = usual_topic(name, f"-{self.id}")
        with self._file.editing() as stored:
            stored.setdefault("topics", {})[name] = topic
        return topic

    def _claim(self, config: MqttConfig, topic: str) -> str:
        """Name this installation as the owner if there is none. Of two that do so at once, both see who came last."""
        owners: list[str] = []
        answered: list[Any] = []
        with connected(config) as client:
            client.on_message = lambda _client, _data, message: owners.append(message.payload.decode(errors="replace"))
            client.on_unsubscribe = lambda *_: answered.append(True)
            client.subscribe(topic)
            client.unsubscribe(f"{topic}/none")  # its answer comes after what is retained
            run_until(client, answered)
            if not owners:
                client.publish(topic, self.id, retain=True)
            deadline = time.monotonic() + _RIVAL_SECONDS
            while time.monotonic() < deadline and not client.loop(0.1):
                pass
        return owners[-1] if owners else self.id


def usual_topic(name: str, suffix: str = "") -> str:
    host = re.sub(r"[^\w-]", "-", socket.gethostname())
    return f"edge-cl/{host}{suffix}/{name}"

"""Tells a broker what a watch sees, and takes lessons from it."""

import json
import logging
import threading
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from edge_cl.errors import EdgeCLError, InputError
from edge_cl.inputs.items import Reading
from edge_cl.inputs.spelling import Speller
from edge_cl.sources.config import MqttConfig
from edge_cl.sources.discovery import Topics
from edge_cl.sources.state import WatchState
from edge_cl.sources.watch import Watch

_log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 30
_LONGEST_RETRY_SECONDS = 8


class Bridge:
    """Keeps what should be retained on the broker, sends each change of it once, and all of it on each connection.

    Everything goes at QoS 0 in a clean session. So nothing stale is sent after an outage, and no lesson arrives twice.
    Each watch has its own connection, and so its own last will: those of other processes may come and go beside it.
    """

    def __init__(self, config: MqttConfig, watch: Watch) -> None:
        self._config, self._watch = config, watch
        self._topics = Topics(config, watch.name)
        self._lock = threading.Lock()
        self._retained: dict[str, str] = {}
        self._labels: list[str] | None = None
        self._label: str | None = None
        self._connected = self._stopped = False
        self._complaint: str | None = None
        self._address = urlsplit(config.url.get_secret_value())
        self._client = self._make_client()
        self._tell(watch.state)
        watch.listeners.append(self._tell)

    def start(self) -> None:
        """Connect in the background, and again whenever the connection is lost."""
        port = self._address.port or (8883 if self._address.scheme == "mqtts" else 1883)
        self._client.connect_async(str(self._address.hostname), port, _KEEP_ALIVE_SECONDS)
        self._client.loop_start()

    def stop(self) -> None:
        with self._lock:
            if self._connected:
                self._client.publish(self._topics.status, "offline", retain=True)
            self._connected, self._stopped = False, True
        self._client.disconnect()
        self._client.loop_stop()

    def _make_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, self._topics.client_id)
        if login := self._config.login(self._address):
            client.username_pw_set(*login)
        if self._address.scheme == "mqtts":
            try:
                client.tls_set(str(self._config.certificate) if self._config.certificate else None)
            except OSError as error:
                raise InputError(f"Cannot use the broker's certificate: {error.strerror}. Give a PEM file.") from None
        client.will_set(self._topics.status, "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_SECONDS)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._complain("cannot be reached, or its certificate is not trusted")
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        return client

    def _tell(self, state: WatchState) -> None:
        topics = self._topics
        with self._lock:
            if self._config.discovery and state.labels is not None and state.labels != self._labels:
                self._announce(state, state.labels)
            # In this order, an available sensor never shows a label from before the outage.
            if not state.available:
                self._retain(topics.availability, "offline")
            if topics.state not in self._retained or state.label != self._label:
                self._label = state.label
                confidence = round(state.answer.confidence, 3) if state.answer and state.label is not None else None
                self._retain(topics.state, _json({"label": state.label, "confidence": confidence}))
            if state.available:
                self._retain(topics.availability, "online")

    def _announce(self, state: WatchState, labels: list[str]) -> None:
        topics = self._topics
        entities = topics.entities(state.kind, labels)
        for topic in [topic for topic in self._retained if topic_matches_sub(topics.buttons, topic)]:
            if topic not in entities:
                self._retain(topic, "")
                del self._retained[topic]
        for topic, entity in entities.items():
            self._retain(topic, _json(entity))
        if self._connected and self._labels is None:
            self._client.subscribe(topics.buttons)
        self._labels = labels

    def _retain(self, topic: str, payload: str) -> None:
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            if self._connected:
                self._client.publish(topic, payload, retain=True)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._complain(f"refuses the connection ({reason}); check the user name and password")
            return
        with self._lock:
            self._connected, self._complaint = True, None
            topics = self._topics
            # The broker answers the last with the buttons that it retains, of which some may be stale.
            wanted = [topics.teach, topics.undo, *([] if self._labels is None else [topics.buttons])]
            client.subscribe([(topic, 0) for topic in wanted])
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
            client.publish(self._topics.status, "online", retain=True)
        _log.info("%s: connected to the MQTT broker; its label is in %s.", topics.name, topics.state)

    def _on_disconnect(self, *_: Any) -> None:
        with self._lock:
            was_connected, self._connected = self._connected, False
        if was_connected:
            self._complain("has dropped the connection")
        elif not (self._stopped or self._complaint):
            self._complain("hangs up at once; check its port, and whether it needs mqtts://")

    def _complain(self, what: str) -> None:
        if what != self._complaint:
            _log.warning("%s: the MQTT broker %s. Watching goes on, and it is tried again.", self._watch.name, what)
        self._complaint = what

    def _on_message(self, client: Client, _data: Any, message: MQTTMessage) -> None:
        topics = self._topics
        # A retained command is an old one that the broker repeats. An empty one only clears that.
        if message.topic in (topics.teach, topics.undo) and message.payload and not message.retain:
            client.publish(topics.result, _json(self._obey(message)))
        elif message.retain and topic_matches_sub(topics.buttons, message.topic):
            with self._lock:
                if message.topic not in self._retained:
                    client.publish(message.topic, "", retain=True)

    def _obey(self, message: MQTTMessage) -> dict[str, Any]:
        watch = self._watch
        try:
            if message.topic == self._topics.undo:
                return {"undone": [asdict(event) for event in watch.undo()]}
            typed = message.payload.decode(errors="surrogateescape")
            label = Speller(Reading(label=typed, known_labels=watch.state.labels or ())).label(typed)
            return {"label": label, **asdict(watch.teach(str(label)))}
        except EdgeCLError as error:
            _log.warning("%s: a command from MQTT was refused. %s", watch.name, error)
            return {"error": type(error).__name__, "message": str(error)}
        except Exception:  # paho's thread would end with it, and the broker would never hear from us again
            _log.exception("%s: a command from MQTT failed.", watch.name)
            return {"error": "EdgeCLError", "message": "This is a fault in edge-cl. Its log has the details."}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

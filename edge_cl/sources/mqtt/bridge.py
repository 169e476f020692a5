"""Tells a broker what a watch sees, and takes lessons from it."""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub

from edge_cl.arguments import check_label
from edge_cl.datasets.items import Reading
from edge_cl.datasets.spelling import Speller
from edge_cl.errors import EdgeCLError, NotFoundError, quote
from edge_cl.results import Event
from edge_cl.sources.config import MqttConfig
from edge_cl.sources.mqtt import connection
from edge_cl.sources.mqtt.discovery import UNUSUAL, Topics, digest, entities
from edge_cl.sources.mqtt.identity import Installation, usual_topic
from edge_cl.sources.state import CONNECTING, Link, PartState, WatchState
from edge_cl.sources.teaching import Teacher
from edge_cl.types import Label

_log = logging.getLogger(__name__)

_LONGEST_RETRY_SECONDS = 8
_FAREWELL_SECONDS = 2
_STEPS = {"crop": "change of the crop or regions", "unknown": "lesson as unusual"}


class Bridge:
    """Keeps what should be retained on the broker, sends each change of it once, and all of it on each connection.

    Everything goes at QoS 0 in a clean session. So nothing stale is sent after an outage, and no lesson arrives twice.
    Each watch has its own connection, and so its own last will: those of other processes may come and go beside it.
    """

    def __init__(
        self, config: MqttConfig, installation: Installation, teacher: Teacher, on_link: Callable[[], None]
    ) -> None:
        self._config, self._installation, self._teacher, self._on_link = config, installation, teacher, on_link
        self._watch = watch = teacher.watch
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._retained: dict[str, str] = {}
        self._told: dict[str, object] = {}
        self._announced: object = None
        self._client = connection.make_client(config)  # a wrong certificate is reported at once
        self._topics = Topics(usual_topic(watch.name), config.discovery_prefix)
        self._is_placed = False
        topic = installation.topic(config, watch.name) or self._topics.base
        self.link = Link(False, CONNECTING, topic)
        self._connecting = threading.Thread(target=self._connect, name=f"broker of {watch.name}", daemon=True)
        watch.listeners = [*watch.listeners, self._tell]

    def start(self) -> None:
        """Connect in the background, and again whenever the connection is lost."""
        if self._connecting.ident is None:
            self._connecting.start()

    def stop(self, for_good: bool = False) -> None:
        """Go offline. A watch that has been removed `for_good` also leaves Home Assistant."""
        with self._lock:
            self._stop.set()
            for topic in self._entities_first(self._retained.keys() - {self._topics.owner}) if for_good else ():
                self._retain(topic, "")
        # Closing a socket that has unread input may lose its output too, so the last word is waited for.
        with suppress(RuntimeError):  # it is not connected
            last = self._client.publish(self._topics.status, "" if for_good else "offline", qos=1, retain=True)
            last.wait_for_publish(_FAREWELL_SECONDS)
        self._watch.listeners = [listener for listener in self._watch.listeners if listener != self._tell]
        self._client.disconnect()
        self._client.loop_stop()

    def _connect(self) -> None:
        installation, config, name = self._installation, self._config, self._watch.name
        pause = 1
        while True:
            try:
                base = installation.topic(config, name) or installation.take_topic(config, name)
                break
            except EdgeCLError as error:
                self._report(error.brief)
            if self._stop.wait(pause):
                return
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)
        # The same at every start. Else, after a power cut and a quick boot, the broker would give up the old
        # connection while the new one is up, and its last will would leave the watch offline for good.
        client = connection.make_client(config, f"edge-cl-{digest(base + installation.id)}")
        client.will_set(f"{base}/status", "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_SECONDS)
        client.on_connect, client.on_disconnect, client.on_message = self._on_connect, self._on_lost, self._on_message
        client.on_connect_fail = lambda *_: self._report(connection.UNREACHABLE)
        with self._lock:
            if not self._stop.is_set():
                self._client, self._topics, self._is_placed = client, Topics(base, config.discovery_prefix), True
                self._retain(self._topics.owner, installation.id)
                self._tell(self._watch.state)
                client.connect_async(*connection.host_and_port(config), connection.KEEP_ALIVE_SECONDS)
                client.loop_start()

    def _tell(self, state: WatchState) -> None:
        with self._lock:
            if not self._is_placed or self._stop.is_set():
                return
            names = state.labels, self._watch.binding.label_keys, list(state.parts), [one.id for one in state.regions]
            shape = state.mode, state.usual, state.kind, state.period, names
            is_reshaped = state.labels is not None and shape != self._announced
            if is_reshaped:
                self._announce(state)
            # In this order, an available sensor never shows a label from before the outage.
            if not state.available:
                self._retain(self._topics.availability, "offline")
            shown = self._show(state)
            if state.available:
                self._retain(self._topics.availability, "online")
            if is_reshaped:
                self._clear(topic for topic in self._retained.keys() - shown if _matches(self._topics.changing, topic))
                if self.link.connected and self._announced is None:
                    self._ask_for_leftovers()
                self._announced = shape

    def _announce(self, state: WatchState) -> None:
        wanted = entities(self._topics, state, self._watch.binding.label_keys) if self._config.discovery else {}
        # First, so that an entity can take over the id of one that it replaces.
        self._clear(topic for topic in self._retained.keys() - wanted if _matches([self._topics.configs], topic))
        for topic, entity in wanted.items():
            self._retain(topic, _json(entity))

    def _show(self, state: WatchState) -> set[str]:
        """Publish each part's state where it has changed, and return all the topics of such states."""
        topics = set()
        parts: dict[str | None, PartState] = {None: state, **{region.name: region for region in state.regions}}
        for region, part in parts.items():
            payload = _payload(state, part)
            topics.add(topic := self._topics.state(region))
            # A label is told once, with the confidence that it then had.
            if topic not in self._retained or self._told[topic] != payload:
                self._told[topic] = payload
                confidence = round(part.answer.confidence, 3) if part.answer and part.label is not None else None
                self._retain(topic, _json(payload | ({"confidence": confidence} if "label" in payload else {})))
            if state.usual is not None:
                topics.add(topic := self._topics.unusualness(region))
                self._retain(topic, _json(part.unusualness))
        return topics

    def _clear(self, topics: Iterable[str]) -> None:
        for topic in list(topics):
            self._retain(topic, "")
            del self._retained[topic]

    def _entities_first(self, topics: Iterable[str]) -> list[str]:
        """The order in which to clear them: an entity that is still there would complain of its empty state."""
        return sorted(topics, key=lambda topic: not _matches([self._topics.configs], topic))

    def _ask_for_leftovers(self) -> None:
        """The broker answers with what it retains, of which some may be stale."""
        wanted = [self._topics.configs] if self._config.discovery else []
        self._client.subscribe([(topic, 0) for topic in wanted + self._topics.changing])

    def _retain(self, topic: str, payload: str) -> None:
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            if self.link.connected:
                self._client.publish(topic, payload, retain=True)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._report(connection.REFUSES.format(reason))
            return
        with self._lock:
            client.subscribe([(topic, 0) for topic in (*self._topics.commands, self._topics.birth)])
            if self._announced is not None:
                self._ask_for_leftovers()
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
            client.publish(self._topics.status, "online", retain=True)
            self._report(None)

    def _on_lost(self, *_: Any) -> None:
        if self.link.connected:
            self._report("The MQTT broker has dropped the connection.")
        elif self.link.problem == CONNECTING:
            self._report(connection.HANGS_UP)

    def _report(self, problem: str | None) -> None:
        if problem == self.link.problem or self._stop.is_set():
            return
        topic = self._topics.base if self._is_placed else self.link.topic
        self.link = Link(problem is None, problem, topic)
        if problem:
            _log.warning("%s: %s Watching goes on, and it is tried again.", self._watch.name, problem)
        else:
            _log.info("%s: connected to the MQTT broker; its label is in %s/state.", self._watch.name, topic)
        self._on_link()

    def _on_message(self, client: Client, _data: Any, message: MQTTMessage) -> None:
        topics = self._topics
        if message.topic == topics.birth:
            if message.payload == b"online" and not message.retain:
                self._announce_again()
        elif _matches([topics.configs, *topics.changing], message.topic):
            with self._lock:
                if message.retain and message.topic not in self._retained:
                    client.publish(message.topic, "", retain=True)
        # A retained command is an old one that the broker repeats. An empty one only clears that.
        elif message.payload and not message.retain:
            client.publish(self._topics.result, _json(self._obey(message)))

    def _announce_again(self) -> None:
        """Home Assistant has started. It clears the messages of a device that is deleted there."""
        with self._lock:
            for topic, payload in self._retained.items():
                if payload and _matches([self._topics.configs], topic):
                    self._client.publish(topic, payload, retain=True)

    def _obey(self, message: MQTTMessage) -> dict[str, Any]:
        state = self._watch.state
        try:
            if message.topic == self._topics.undo:
                return _outcome("undone", self._teacher.undo())
            if message.topic == self._topics.redo:
                return _outcome("redone", self._teacher.redo())
            regions = {self._topics.teach(region): region for region in (None, *state.layout.regions)}
            if message.topic == self._topics.teach_unusual:
                label = None
            elif message.topic in regions:
                label = _label(message.payload.decode(errors="surrogateescape"), state)
            else:
                raise NotFoundError(f"There is no region {quote(message.topic.split('/')[-2])}.")
            lesson = self._teacher.teach(label, region=regions.get(message.topic))
            told = "Taught as unusual." if label is None else f"Taught {quote(label)}."
            return {"label": label, **asdict(lesson), "message": told}
        except EdgeCLError as error:
            _log.warning("%s: a command from MQTT was refused. %s", state.name, error)
            return {"error": type(error).__name__, "message": error.brief}
        except Exception:  # paho's thread would end with it, and the broker would never hear from us again
            _log.exception("%s: a command from MQTT failed.", state.name)
            return {"error": "EdgeCLError", "message": "This is a fault in edge-cl. Its log has the details."}


def _payload(state: WatchState, part: PartState) -> dict[str, Any]:
    payload: dict[str, Any] = {"label": part.label}
    if state.mode == "number":
        payload = {"value": part.value, "low": part.low, "high": part.high}
    if state.usual is not None:
        payload["unusual"] = part.unusual
    if part is state and state.regions and state.mode != "number":
        payload["regions"] = dict(Counter(region.label for region in state.regions if region.label is not None))
    return payload | ({"blocked": True} if part.blocked else {})


def _outcome(done: str, events: list[Event]) -> dict[str, Any]:
    """A button cannot say beforehand what it will take back, and that may be a region."""
    named = (
        _STEPS.get(one.kind, one.kind.replace("_", " ")) + ("" if one.label is None else f" {quote(one.label)}")
        for one in events
    )
    what = ", ".join(dict.fromkeys(named)) or "nothing"
    return {done: [asdict(event) for event in events], "message": f"{done.capitalize()}: {what}."}


def _label(typed: str, state: WatchState) -> Label | None:
    """What a command to teach means. A label is taken in the learner's own spelling."""
    if state.task == "regress":
        return check_label(typed, state.task)
    if typed == UNUSUAL and typed not in (state.labels or ()):
        return None
    return Speller(Reading(label=typed, known_labels=state.labels or ())).label(typed)


def _matches(patterns: Iterable[str], topic: str) -> bool:
    return any(topic_matches_sub(pattern, topic) for pattern in patterns)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

"""An MQTT topic on which a sensor publishes its readings, or a camera its pictures."""

from collections import deque
from typing import Any

from edge_cl.sources.config import WatchConfig
from edge_cl.sources.mqtt.connection import connected
from edge_cl.sources.readers.base import Demand, Items, Message, SourceError


def topic(config: WatchConfig, demand: Demand) -> Items:
    """Give each message."""
    messages: deque[Any] = deque()
    granted: list[Any] = []
    with connected(config) as client:
        client.on_message = lambda _client, _data, message: messages.append(message)
        client.on_subscribe = lambda _client, _data, _id, reasons, _properties: granted.extend(reasons)
        client.subscribe(config.topic)
        while not demand.stop.is_set():
            if client.loop(0.5):
                raise SourceError("The MQTT broker has dropped the connection.")
            if any(reason.is_failure for reason in granted):
                raise SourceError("The MQTT broker does not let this user read the topic.")
            while messages:
                message = messages.popleft()
                yield Message(message.payload, bool(message.retain))
            if granted:
                yield None

"""An MQTT topic on which a sensor publishes its readings."""

from collections import deque
from typing import Any

from edge_cl.sources.config import WatchConfig
from edge_cl.sources.mqtt.connection import connected
from edge_cl.sources.readers.base import Demand, Items, Message, SourceError


def topic(config: WatchConfig, demand: Demand) -> Items:
    """Give each message. One that the broker has retained may be of any age, and is left out."""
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
                if not (message := messages.popleft()).retain:
                    yield Message(message.payload)
            if granted:
                yield None

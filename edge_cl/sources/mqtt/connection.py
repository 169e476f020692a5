"""Connecting to a broker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_cl.errors import InputError
from edge_cl.sources.config import Peer
from edge_cl.sources.readers.base import SourceError

KEEP_ALIVE_SECONDS = 30
UNREACHABLE = "The MQTT broker cannot be reached, or its certificate is not trusted."
HANGS_UP = "The MQTT broker hangs up at once. Check its port, and whether it needs mqtts://."
REFUSES = "The MQTT broker refuses the connection ({}). Check the user name and password."
_ANSWER_SECONDS = 10


def make_client(broker: Peer, client_id: str = "") -> Client:
    """A client with the broker's login and certificate. Without an id, the broker gives it one."""
    client = Client(CallbackAPIVersion.VERSION2, client_id)
    if broker.login:
        client.username_pw_set(*broker.login)
    if broker.address.scheme == "mqtts":
        try:
            client.tls_set(str(broker.certificate) if broker.certificate else None)
        except OSError as error:
            raise InputError(f"Cannot use the broker's certificate: {error.strerror}. Give a PEM file.") from None
    return client


def host_and_port(broker: Peer) -> tuple[str, int]:
    address = broker.address
    return str(address.hostname), address.port or (8883 if address.scheme == "mqtts" else 1883)


@contextmanager
def connected(broker: Peer) -> Iterator[Client]:
    """A connection whose `loop` the caller runs, or `SourceError`."""
    client, reasons = make_client(broker), list[Any]()
    client.on_connect = lambda _client, _data, _flags, reason, _properties: reasons.append(reason)
    try:
        client.connect(*host_and_port(broker), KEEP_ALIVE_SECONDS)
    except OSError:
        raise SourceError(UNREACHABLE) from None
    try:
        run_until(client, reasons)
        if reasons[0].is_failure:
            raise SourceError(REFUSES.format(reasons[0]))
        yield client
    finally:
        client.disconnect()


def run_until(client: Client, answers: list[Any]) -> None:
    """Serve the connection until a callback has put something in the list."""
    deadline = time.monotonic() + _ANSWER_SECONDS
    while not answers:
        if (client.loop(0.5) or time.monotonic() > deadline) and not answers:
            raise SourceError(HANGS_UP)

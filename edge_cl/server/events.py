"""Events, from any thread to every open stream."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from edge_cl import limits
from edge_cl.server.responses import encode

_BACKLOG = 256
# Proxies drop a silent connection, and only a write reveals a reader that has vanished.
_HEARTBEAT_SECONDS = 20

_Queue = asyncio.Queue[bytes | None]


class Events:
    """Nothing is kept for a reader who is away. One who falls behind is cut off, and catches up on reconnecting."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._readers: list[_Queue] = []
        self._closed = False

    def publish(self, type: str, **fields: object) -> None:
        """Send an event to whoever is reading. This never waits."""
        if self._loop is not None and self._readers:
            with suppress(RuntimeError):  # the loop has ended
                self._loop.call_soon_threadsafe(self._deliver, _message(type, fields))

    async def stream(self) -> AsyncIterator[bytes]:
        """Yield server-sent events until the server stops. Past the limit, the oldest stream makes way."""
        if self._closed:
            return
        if len(self._readers) >= limits.EVENT_STREAMS:
            self._dismiss(self._readers[0])
        self._loop = asyncio.get_running_loop()
        queue: _Queue = asyncio.Queue()
        self._readers.append(queue)
        try:
            message: bytes | None = _message("ready", {})
            while message is not None:
                yield message
                try:
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        message = await queue.get()
                except TimeoutError:
                    message = b":\n\n"
        finally:
            if queue in self._readers:
                self._readers.remove(queue)

    def close(self) -> None:
        """End every stream. Call this on the event loop."""
        self._closed = True
        while self._readers:
            self._dismiss(self._readers[0])

    def _deliver(self, message: bytes) -> None:
        for queue in list(self._readers):
            if queue.qsize() < _BACKLOG:
                queue.put_nowait(message)
            else:
                self._dismiss(queue)

    def _dismiss(self, queue: _Queue) -> None:
        self._readers.remove(queue)
        queue.put_nowait(None)


def _message(type: str, fields: dict[str, object]) -> bytes:
    return b"data: " + encode({"type": type, **fields}) + b"\n\n"

"""A request that is sent again with its `Idempotency-Key` is answered again, but carried out once."""

import asyncio
import hashlib
from collections import OrderedDict
from typing import NamedTuple
from weakref import WeakValueDictionary

from python_multipart.multipart import parse_options_header
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_cl import limits
from edge_cl.server.requests import chunks
from edge_cl.server.responses import RefusedError

_KEPT_BYTES = 4 * 2**20

_Key = tuple[bytes, str, str, bytes]


class _Answer(NamedTuple):
    start: Message
    body: bytes
    asked: bytes | None
    """The digest of the request's body, if the route read it."""


class _Fingerprint:
    """Hashes a body as it is received. A form's boundary is left out, as clients draw a new one for each try."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._receive = receive
        self._boundary = parse_options_header(dict(scope["headers"]).get(b"content-type"))[1].get(b"boundary", b"")
        self._hash = hashlib.sha256()
        self._held = b""  # the last bytes, which may be the start of a boundary
        self.digest: bytes | None = None

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.request":
            data = (self._held + message.get("body", b"")).replace(self._boundary, b"")
            more = message.get("more_body", False)
            settled = max(0, len(data) - len(self._boundary)) if more else len(data)
            self._hash.update(data[:settled])
            self._held = data[settled:]
            self.digest = None if more else self._hash.digest()
        return message


class Repeats:
    """Keeps the latest answers to keyed requests. A refused request has changed nothing, and may be tried again."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._answers: OrderedDict[_Key, _Answer] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"idempotency-key")
        if not given or scope["method"] in ("GET", "HEAD"):
            await self._app(scope, receive, send)
            return
        key = given, scope["method"], scope["path"], scope["query_string"]
        body = _Fingerprint(scope, receive)
        async with self._turns.setdefault(key, asyncio.Lock()):
            if (answer := self._answers.get(key)) is None:
                await self._carry_out(key, scope, body, send)
                return
        async for _ in chunks(Request(scope, body.receive), limits.BACKUP_BYTES, in_memory=False):
            pass
        if answer.asked not in (None, body.digest):
            raise RefusedError(422, "This Idempotency-Key was used with another body. Use a new key for each action.")
        await send(dict(answer.start))
        await send({"type": "http.response.body", "body": answer.body})

    async def _carry_out(self, key: _Key, scope: Scope, body: _Fingerprint, send: Send) -> None:
        start: Message = {}

        async def keep(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif message.get("more_body"):  # a download, which changes nothing
                start.clear()
            elif start and start["status"] < 300:
                self._remember(key, _Answer(start, message["body"], body.digest))
            await send(message)

        await self._app(scope, body.receive, keep)

    def _remember(self, key: _Key, answer: _Answer) -> None:
        answers = self._answers
        answers[key] = answer
        size = sum(len(kept.body) for kept in answers.values())
        while len(answers) > limits.REPEATABLE_REQUESTS or (size > _KEPT_BYTES and len(answers) > 1):
            size -= len(answers.popitem(last=False)[1].body)

"""A request that is sent again with its `Idempotency-Key` is answered again, but carried out once."""

import asyncio
import hashlib
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

from python_multipart.multipart import parse_options_header
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_cl import limits
from edge_cl.results import Imported
from edge_cl.server.requests import chunks
from edge_cl.server.responses import RefusedError

_KEPT_BYTES = 4 * 2**20
_CUT_SHORT = 16
_PROGRESS = "edge_cl.progress"
_OTHER_BODY = "This Idempotency-Key was used with another body. Use a new key for each action."

_Key = tuple[bytes, str, str, bytes]


class _Answer(NamedTuple):
    start: Message
    body: bytes
    asked: bytes | None
    """The digest of the request's body, if the route read it."""


@dataclass
class Progress:
    """What earlier tries of a keyed import have taught, so that the next goes on from there."""

    imported: Imported | None = None
    asked: bytes | None = None
    body: "_Fingerprint | None" = None

    def so_far(self) -> Imported | None:
        """Call this once the request's body has been read."""
        if self.imported and self.body and self.asked != self.body.digest:
            raise RefusedError(422, _OTHER_BODY)
        return self.imported


def progress_of(request: Request) -> Progress:
    return request.scope.get(_PROGRESS) or Progress()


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
    """Keeps the latest answers to keyed requests. A refused one may be tried again.

    That has changed nothing, unless it is an import that was cut short. Then its `Progress` is kept.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._answers: OrderedDict[_Key, _Answer] = OrderedDict()
        self._cut_short: OrderedDict[_Key, Progress] = OrderedDict()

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
            raise RefusedError(422, _OTHER_BODY)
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

        progress = scope[_PROGRESS] = self._cut_short.pop(key, None) or Progress()
        progress.body, earlier = body, progress.imported
        try:
            await self._app(scope, body.receive, keep)
        finally:
            if progress.imported and key not in self._answers:
                progress.asked, progress.body = progress.asked if earlier else body.digest, None
                self._cut_short[key] = progress
                if len(self._cut_short) > _CUT_SHORT:
                    self._cut_short.popitem(last=False)

    def _remember(self, key: _Key, answer: _Answer) -> None:
        answers = self._answers
        answers[key] = answer
        size = sum(len(kept.body) for kept in answers.values())
        while len(answers) > limits.REPEATABLE_REQUESTS or (size > _KEPT_BYTES and len(answers) > 1):
            size -= len(answers.popitem(last=False)[1].body)

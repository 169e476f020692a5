"""A request that is sent again with its `Idempotency-Key` is answered again, but carried out once."""

import asyncio
import hashlib
from collections import OrderedDict
from dataclasses import dataclass
from weakref import WeakValueDictionary

from python_multipart.multipart import parse_options_header
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_cl import limits
from edge_cl.results import Imported
from edge_cl.server.requests import chunks
from edge_cl.server.responses import RefusedError, encode

_KEPT_BYTES = 4 * 2**20
_OUTCOME = "edge_cl.outcome"
_OTHER_BODY = "This Idempotency-Key was used with another body. Use a new key for each action."

_Key = tuple[bytes, str, str, bytes]


@dataclass
class Outcome:
    """What the tries of one request have come to."""

    digest: bytes | None = None
    """Of the request's body, if the route read it."""
    answer: tuple[Message, Message] | None = None
    imported: Imported | None = None
    """What an import had taught when it was cut short. The next try goes on from there."""
    size: int = 0


def outcome_of(request: Request) -> Outcome:
    return request.scope.get(_OUTCOME) or Outcome()


class Repeats:
    """Keeps the latest outcomes of keyed requests. One that was refused and changed nothing leaves none."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._outcomes: OrderedDict[_Key, Outcome] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"idempotency-key")
        if not given or scope["method"] in ("GET", "HEAD"):
            await self._app(scope, receive, send)
            return
        key = given, scope["method"], scope["path"], scope["query_string"]
        async with self._turns.setdefault(key, asyncio.Lock()):
            outcome = scope[_OUTCOME] = self._outcomes.get(key, Outcome())
            receive = _same_body(scope, receive, outcome)
            if outcome.answer is None:
                await self._carry_out(key, outcome, scope, receive, send)
                return
        async for _ in chunks(Request(scope, receive), limits.BACKUP_BYTES, in_memory=False):
            pass
        for message in outcome.answer:
            await send(dict(message))

    async def _carry_out(self, key: _Key, outcome: Outcome, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message = {}

        async def keep(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif message.get("more_body"):  # a download, which changes nothing
                start.clear()
            elif start and start["status"] < 300:
                outcome.answer, outcome.imported = (start, message), None
            await send(message)

        try:
            await self._app(scope, receive, keep)
        finally:
            if outcome.answer or outcome.imported:
                outcome.size = len(outcome.answer[1]["body"] if outcome.answer else encode(outcome.imported))
                self._remember(key, outcome)

    def _remember(self, key: _Key, outcome: Outcome) -> None:
        outcomes = self._outcomes
        outcomes[key] = outcome
        outcomes.move_to_end(key)
        size = sum(kept.size for kept in outcomes.values())
        while len(outcomes) > limits.REPEATABLE_REQUESTS or (size > _KEPT_BYTES and len(outcomes) > 1):
            size -= outcomes.popitem(last=False)[1].size


def _same_body(scope: Scope, receive: Receive, outcome: Outcome) -> Receive:
    """Hash a body as it is received, and at its end refuse it unless it is the one that the first try sent.

    A form's boundary is left out, as clients draw a new one for each try.
    """
    boundary = parse_options_header(dict(scope["headers"]).get(b"content-type"))[1].get(b"boundary", b"")
    hashed = hashlib.sha256()
    held = b""  # the last bytes, which may be the start of a boundary

    async def checked() -> Message:
        nonlocal held
        message = await receive()
        if message["type"] != "http.request":
            return message
        data = (held + message.get("body", b"")).replace(boundary, b"")
        more = message.get("more_body", False)
        settled = max(0, len(data) - len(boundary)) if more else len(data)
        hashed.update(data[:settled])
        held = data[settled:]
        if not more:
            if outcome.digest not in (None, hashed.digest()):
                raise RefusedError(422, _OTHER_BODY)
            outcome.digest = hashed.digest()
        return message

    return checked

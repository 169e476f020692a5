"""A request that is sent again with its `Idempotency-Key` is answered again, but carried out once."""

import asyncio
from collections import OrderedDict
from weakref import WeakValueDictionary

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_cl import limits

_KEPT_BYTES = 4 * 2**20

_Key = tuple[bytes, str, str, bytes]


class Repeats:
    """Keeps the latest answers to keyed requests. A refused request has changed nothing, and may be tried again."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._answers: OrderedDict[_Key, tuple[Message, bytes]] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"idempotency-key")
        if not given or scope["method"] in ("GET", "HEAD"):
            await self._app(scope, receive, send)
            return
        key = given, scope["method"], scope["path"], scope["query_string"]
        async with self._turns.setdefault(key, asyncio.Lock()):
            if key in self._answers:
                start, body = self._answers[key]
                await send(dict(start))
                await send({"type": "http.response.body", "body": body})
            else:
                await self._carry_out(key, scope, receive, send)

    async def _carry_out(self, key: _Key, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message = {}

        async def keep(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif message.get("more_body"):  # a download, which changes nothing
                start.clear()
            elif start and start["status"] < 300:
                self._remember(key, start, message["body"])
            await send(message)

        await self._app(scope, receive, keep)

    def _remember(self, key: _Key, start: Message, body: bytes) -> None:
        answers = self._answers
        answers[key] = start, body
        size = sum(len(body) for _, body in answers.values())
        while len(answers) > limits.REPEATABLE_REQUESTS or (size > _KEPT_BYTES and len(answers) > 1):
            size -= len(answers.popitem(last=False)[1][1])

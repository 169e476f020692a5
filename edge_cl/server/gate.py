"""What every request passes first: who may ask, and the headers of every answer."""

import asyncio
import hmac
import ipaddress
import socket
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_cl.errors import StateError, quote
from edge_cl.server.memory import TAKE_ROOM, Uploads
from edge_cl.server.responses import RefusedError, error_response
from edge_cl.server.service import Service

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; "
    "connect-src 'self'; worker-src 'self'; manifest-src 'self'; font-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_API_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_PAGE_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
    (b"content-security-policy", _POLICY.encode()),
    (b"referrer-policy", b"same-origin"),
]
_PUBLIC = {"/", "/docs", "/favicon.ico", "/healthz", "/openapi.json"}
# Nobody on the internet can own such a name, and so nobody can point it at this device.
_LOCAL_SUFFIXES = (".local", ".lan", ".home.arpa", ".internal")


class Gate:
    """Refuses other sites' pages, unknown host names and a wrong token.

    Without the first two, any web page that the owner visits could teach or erase a learner on their machine.
    """

    def __init__(self, app: ASGIApp, service: Service, token: str | None, hosts: Iterable[str]) -> None:
        self._app = app
        self._service = service
        self._token = token.encode() if token else None
        self._hosts = {_host_name(host) or host for host in hosts}
        self._own_name = socket.gethostname().lower()
        self._uploads = Uploads()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        public = scope["path"] in _PUBLIC or scope["path"].startswith("/page/")
        finished = self._service.metrics.timing(scope)
        answered = False

        async def answer(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                message["headers"] = [*message["headers"], *(_PAGE_HEADERS if public else _API_HEADERS)]
                finished(message["status"])
            await send(message)

        try:
            self._check_host(headers)
            if not public:
                self._check_origin(headers)
                self._check_token(headers)
            with self._uploads.request() as scope[TAKE_ROOM]:
                await self._app(scope, receive, answer)
        except RefusedError as error:
            await error_response(error, self._service.home.folder)(scope, receive, answer)
        except asyncio.CancelledError:  # the time that a stop allows has run out
            if not self._service.stopping.is_set():
                raise
            if not answered:
                stopped = StateError("The server stopped during this request. When it is back, check and try again.")
                await error_response(stopped, self._service.home.folder)(scope, receive, answer)

    def _check_host(self, headers: dict[bytes, bytes]) -> None:
        name = _host_name(headers.get(b"host", b"localhost").decode("latin-1"))
        if name == "localhost" or name.endswith(".localhost") or name in self._hosts or _is_address(name):
            return
        if self._token and (name == self._own_name or name.endswith(_LOCAL_SUFFIXES)):
            return
        raise RefusedError(
            403, f"This server does not answer to the name {quote(name)}. Use its address, or give it --allow-host."
        )

    def _check_origin(self, headers: dict[bytes, bytes]) -> None:
        if b"origin" in headers:
            site = headers[b"origin"].partition(b"://")[2].lower()
            # A reverse proxy may have replaced the Host header.
            own = site == headers.get(b"host", b"").lower() or _host_name(site.decode("latin-1")) in self._hosts
        else:
            own = headers.get(b"sec-fetch-site") not in (b"cross-site", b"same-site")
        if not own:
            raise RefusedError(403, "This request comes from another site's page. Use the server's own page.")

    def _check_token(self, headers: dict[bytes, bytes]) -> None:
        if self._token is None:
            return
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
            cause = "The token is wrong." if given else "This server needs its token."
            remedy = "Send the one that it was started with, as 'Authorization: Bearer TOKEN'."
            raise RefusedError(401, f"{cause} {remedy}", {"WWW-Authenticate": "Bearer"})


@lru_cache(maxsize=16)
def _host_name(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


@lru_cache(maxsize=16)
def _is_address(name: str) -> bool:
    """An address involves no name server, so it cannot be rebound."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True

"""What every request passes first: who may ask, and the headers of every answer."""

import asyncio
import base64
import hashlib
import hmac
import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_cl.errors import StateError, quote
from edge_cl.server.memory import TAKE_ROOM, Uploads
from edge_cl.server.responses import RefusedError, error_response
from edge_cl.server.service import Service

# The page's only inline script. Its addresses are relative, so at /prefix no file of it could be found.
_ADD_SLASH = b'if (!location.pathname.endsWith("/")) location.pathname += "/";'
_POLICY = (
    f"default-src 'none'; script-src 'self' 'sha256-{base64.b64encode(hashlib.sha256(_ADD_SLASH).digest()).decode()}'; "
    "style-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; connect-src 'self'; worker-src 'self'; "
    "manifest-src 'self'; font-src 'self'; base-uri 'none'; form-action 'self'"
)
_API_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_PUBLIC = {"/", "/docs", "/favicon.ico", "/healthz", "/openapi.json"}
# Nobody on the internet can own such a name, and so nobody can point it at this device.
_LOCAL_SUFFIXES = (".local", ".lan", ".home.arpa", ".internal")


@dataclass(frozen=True, slots=True)
class Access:
    """Who may ask, and by way of what."""

    token: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()
    """Further names that the server answers to."""
    prefix: str = ""
    """What a reverse proxy leaves in front of every path."""
    ingress: str | None = None
    """The IP address of Home Assistant's Supervisor, which has logged the user in. Then it alone may ask."""


class Gate:
    """Refuses other sites' pages, unknown host names and a wrong token.

    Without the first two, any web page that the owner visits could teach or erase a learner on their machine.
    """

    def __init__(self, app: ASGIApp, service: Service, access: Access) -> None:
        self._app = app
        self._service = service
        self._token = access.token.encode() if access.token else None
        self._hosts = {_host_name(host) or host for host in access.hosts}
        self._prefix = f"/{access.prefix.strip('/')}".rstrip("/")
        self._ingress = access.ingress
        self._own_name = socket.gethostname().lower()
        self._uploads = Uploads()
        framers = "'self'" if access.ingress else "'none'"
        self._page_headers = [
            (b"x-content-type-options", b"nosniff"),
            (b"cache-control", b"no-cache"),
            (b"content-security-policy", f"{_POLICY}; frame-ancestors {framers}".encode()),
            (b"referrer-policy", b"same-origin"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix) or "/"
        public = scope["path"] in _PUBLIC or scope["path"].startswith("/page/")
        finished = self._service.metrics.timing(scope)
        answered = False

        async def answer(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                message["headers"] = [*message["headers"], *(self._page_headers if public else _API_HEADERS)]
                finished(message["status"])
            await send(message)

        try:
            self._check(scope, public)
            with self._uploads.request() as scope[TAKE_ROOM]:
                await self._app(scope, receive, answer)
        except RefusedError as error:
            await error_response(error)(scope, receive, answer)
        except asyncio.CancelledError:  # the time that a stop allows has run out
            if not self._service.stopping.is_set():
                raise
            if not answered:
                stopped = StateError("The server stopped during this request. When it is back, check and try again.")
                await error_response(stopped)(scope, receive, answer)

    def _check(self, scope: Scope, public: bool) -> None:
        headers = dict(scope["headers"])
        if self._ingress:
            # The connection's own address: any header can be written by anyone. Home Assistant has checked its name.
            if scope["client"][0] != self._ingress:
                raise RefusedError(403, "This app answers only through Home Assistant. Open it in the sidebar.")
            if not public and _is_from_another_site(headers):
                raise RefusedError(403, "This request comes from another site's page. Open the app in the sidebar.")
            return
        self._check_host(headers)
        if not public:
            self._check_origin(headers)
            self._check_token(headers)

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
            own = not _is_from_another_site(headers)
        if not own:
            remedy = "Use the server's own page. Behind a reverse proxy, give the server its name with --allow-host."
            raise RefusedError(403, f"This request comes from another site's page. {remedy}")

    def _check_token(self, headers: dict[bytes, bytes]) -> None:
        if self._token is None:
            return
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
            cause = "The token is wrong." if given else "This server needs its token."
            remedy = "Send the one that it was started with, as 'Authorization: Bearer TOKEN'."
            raise RefusedError(401, f"{cause} {remedy}", {"WWW-Authenticate": "Bearer"})


def _is_from_another_site(headers: dict[bytes, bytes]) -> bool:
    return headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")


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

"""Flower's SuperLink, with TLS, node authentication, and a gate before all that is not for nodes."""

import json
import logging
import secrets
import socket
import sys

from flwr.superlink import extensions
from flwr.superlink.cli import flower_superlink
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .common import SECRET_HEADER, folder, given
from .keys import certify_link


class Gate:
    """Flower serves its control API on the nodes' port, to anyone: it registers keys and runs code.

    So only the nodes' routes are open to other machines, and control also takes a secret from the link's folder.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._secret = app, secret.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        admitted = scope["type"] == "lifespan" or self._admits(scope)
        await (self._app if admitted else PlainTextResponse("Forbidden", 403))(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        if scope["path"].startswith("/v1/fleet/"):
            return True
        shown = Headers(scope=scope).get(SECRET_HEADER, "").encode()
        allowed = scope["path"].startswith("/v1/runtime/") or secrets.compare_digest(shown, self._secret)
        return allowed and scope["client"][0] == "127.0.0.1"


def main() -> None:
    address, port, secret = given()["address"], given()["port"], secrets.token_hex()
    host = "127.0.0.1" if address in ("127.0.0.1", "localhost") else "0.0.0.0"
    try:  # Before a running link's files are replaced.
        socket.create_server((host, port)).close()
    except OSError as error:
        sys.exit(f"The link cannot listen on port {port}: {error.strerror}. Is it running already?")
    certify_link(folder(), address)
    (folder() / "link.json").write_text(json.dumps({"address": address, "port": port, "secret": secret}))
    extensions.get_middleware = lambda: (Middleware(Gate, secret),)
    logging.getLogger("uvicorn.access").addFilter(lambda _: False)  # Every node asks for work every few seconds.
    sys.argv[1:] = [
        f"--host={host}",
        f"--port={port}",
        f"--ssl-ca-certfile={folder() / 'authority.pem'}",
        f"--ssl-certfile={folder() / 'link.pem'}",
        f"--ssl-keyfile={folder() / 'link.key'}",
        f"--database={folder() / 'link.db'}",
        "--enable-supernode-auth",
        "--disable-runtime-dependency-installation",
    ]
    flower_superlink()


if __name__ == "__main__":
    main()

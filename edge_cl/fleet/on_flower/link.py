"""Flower's SuperLink, with TLS, node authentication, and a gate before all that is not for nodes."""

import json
import secrets
import socket
import sys

import uvicorn
from flwr.superlink.cli.flower_superlink import SuperLinkLifespan
from flwr.superlink.config_loader import SuperLinkLifespanConfig, load_control_authn_plugin
from flwr.superlink.main import create_app
from starlette.datastructures import Headers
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
    config = _config(host, port)
    gated = Gate(create_app(config, SuperLinkLifespan), secret)
    # No access log, as every node asks for work every few seconds. No proxy's headers, as the gate goes by address.
    uvicorn.run(
        gated,
        host=host,
        port=port,
        ssl_certfile=config.ssl_certfile,
        ssl_keyfile=config.ssl_keyfile,
        access_log=False,
        proxy_headers=False,
    )


def _config(host: str, port: int) -> SuperLinkLifespanConfig:
    """As `flower-superlink --enable-supernode-auth --disable-runtime-dependency-installation` has it."""
    authority, certificate, key = (folder() / name for name in ("authority.pem", "link.pem", "link.key"))
    return SuperLinkLifespanConfig(
        host=host,
        port=port,
        database=str(folder() / "link.db"),
        insecure=False,
        certificates=(authority.read_bytes(), certificate.read_bytes(), key.read_bytes()),
        ssl_ca_certfile=str(authority),
        ssl_certfile=str(certificate),
        ssl_keyfile=str(key),
        enable_supernode_auth=True,
        authn_plugin=load_control_authn_plugin(),
        isolation="subprocess",
        runtime_dependency_install=False,
        simulation=False,
        enable_event_log=False,
        # The rest belongs to servers and plugins that are not started.
        control_address="127.0.0.1:0",
        fleet_api_type="grpc-rere",
        fleet_api_address=None,
        health_server_address=None,
        superexec_auth_secret=None,
        event_log_plugin=None,
        fleet_event_log_plugin=None,
        artifact_provider=None,
    )


if __name__ == "__main__":
    main()

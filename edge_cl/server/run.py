"""Listens, serves until a signal, and stops cleanly."""

import ipaddress
import os
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import APIRouter

from edge_cl.devices import load_profile
from edge_cl.errors import InputError, quote
from edge_cl.home import Home, RunningServer
from edge_cl.server.app import create_app
from edge_cl.server.gate import Access
from edge_cl.server.memory import tune_allocator
from edge_cl.server.protocol import Protocol
from edge_cl.server.service import Service
from edge_cl.server.watching import Watching
from edge_cl.store.files import remove_leftovers

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_GRACE_SECONDS = 5
# Longer than clients keep an idle connection, so that it is never closed under a request.
_KEEP_ALIVE_SECONDS = 75


@dataclass(frozen=True, slots=True)
class Options:
    """Where the server listens, and who may ask."""

    host: str
    port: int
    access: Access
    certificate: Path | None = None
    key: Path | None = None
    watch: Path | None = None


Extension = Callable[[Service, Watching], AbstractContextManager[APIRouter]]
"""Entered before the watches start, and left before they stop. It gives further routes."""


def run(home: Home, options: Options, on_start: Callable[[str], None], extension: Extension | None = None) -> None:
    """Serve until SIGTERM, SIGHUP or Ctrl-C. `on_start` is given the address, once it listens."""
    tune_allocator(load_profile().runtime)
    _check_token(options.access.token)
    _check_certificate(options.certificate, options.key)
    with ExitStack() as signals, ExitStack() as stack:
        listener = stack.enter_context(_listen(options))
        url = _own_url(listener, secure=options.certificate is not None)
        certificate = str(options.certificate.absolute()) if options.certificate else None
        stack.enter_context(home.serving(RunningServer(url, options.access.token, certificate)))
        remove_leftovers(home.folder)
        service = Service(home)
        stack.callback(service.close)
        watching = Watching(service, options.watch)
        stack.callback(watching.stop)
        routers = [watching.router]
        if extension:
            routers.append(stack.enter_context(extension(service, watching)))
        config = uvicorn.Config(
            create_app(service, options.access, routers),
            ssl_certfile=options.certificate,
            ssl_keyfile=options.key,
            http=Protocol,
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        watching.start()
        server = _Server(config, service)
        # These outlast Uvicorn's own, so that a second signal cannot end the process while the learners close.
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signals.callback(signal.signal, number, signal.signal(number, server.handle_exit))
        on_start(url)
        server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.stopping.set()
        self._service.events.close()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's own handler raises the signal again, which would end the process before the learners close."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True


def _listen(options: Options) -> socket.socket:
    host = "127.0.0.1" if options.host == "localhost" else options.host.strip("[]")
    try:
        family, *_, address = socket.getaddrinfo(host, options.port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise InputError(f"{quote(host)} is no address of this machine. Use 127.0.0.1, or 0.0.0.0 for all.") from None
    if not (options.access.token or options.access.ingress) and not ipaddress.ip_address(address[0]).is_loopback:
        raise InputError(
            f"On {host}, others could teach and erase your learners, so a token is required. "
            "Set EDGE_CL_TOKEN to a long random secret, such as the output of `openssl rand -hex 16`."
        )
    try:
        listener = socket.create_server(address, family=family, dualstack_ipv6=address[0] == "::")
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot listen on {host}, port {options.port}: {reason}. Try another --port.") from None
    # Otherwise a body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _own_url(listener: socket.socket, secure: bool) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "127.0.0.1"
    return f"http{'s' if secure else ''}://{f'[{host}]' if ':' in host else host}:{port}"


def _check_token(token: str | None) -> None:
    if token and not all("!" <= letter <= "~" for letter in token):
        raise InputError("The token must fit in an HTTP header. Use only ASCII letters, digits and signs, no spaces.")


def _check_certificate(certificate: Path | None, key: Path | None) -> None:
    if certificate is None:
        if key is not None:
            raise InputError("--key is the key of a certificate. Give --certificate too.")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"Cannot use the certificate {certificate}: {error.strerror}. "
            "Give --certificate and its --key as PEM files without a password."
        ) from None

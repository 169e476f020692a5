"""Requests to a server. Its errors, and those of the network, are raised as edge-cl's own.

It is built on the standard library, as importing any other HTTP client costs more than a command's whole call.
"""

import json
import os
import re
import selectors
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import SplitResult, urlsplit

from edge_cl import errors
from edge_cl.client.encoding import EMPTY, Body, decode
from edge_cl.errors import EdgeCLError, InputError, StateError, StorageError, quote
from edge_cl.results import Imported

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 30  # less than the server keeps an idle connection
_END_OF_CERTIFICATE = "-----END CERTIFICATE-----"
_ERRORS = {name: kind for name, kind in vars(errors).items() if isinstance(kind, type)}


class Connection:
    """Keeps connections to one server open. It ignores proxy settings, as samples must go nowhere else."""

    def __init__(self, url: str, token: str | None, certificate: str | os.PathLike[str] | None) -> None:
        self._address = _checked_url(url)
        self.url = self._address.geturl()
        if token and not (isinstance(token, str) and token.isascii() and token.strip().isprintable()):
            raise InputError("The token must be ASCII text, as given to the server.")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token and token.strip() else {}
        self._trust = _trust(certificate) if self._address.scheme == "https" else None
        self._idle: list[tuple[HTTPConnection, float]] = []
        self._closed = False

    def ask(self, method: str, path: str, body: Body = EMPTY) -> Any:
        """Send a request, and return the JSON of its answer."""
        with self._exchange(method, path, body) as response:
            content = response.read()
        try:
            return json.loads(content)
        except ValueError:
            raise self._stranger(response, content) from None

    def download(self, path: str, file: BinaryIO) -> str:
        """Write an answer to the file as it arrives, and return its media type."""
        with self._exchange("GET", path, EMPTY) as response:
            while chunk := response.read(2**18):
                try:
                    file.write(chunk)
                except OSError as error:
                    raise StorageError(
                        f"Cannot write the download: {error.strerror}. Make room on the disk."
                    ) from error
            if response.length:
                raise HTTPException("the file was cut short")
        return response.headers["Content-Type"]

    def lines(self, path: str, method: str = "GET", body: Body = EMPTY) -> Iterator[bytes]:
        """Yield the lines of a stream as they arrive."""
        with self._exchange(method, path, body) as response:
            yield from response

    def close(self) -> None:
        """Close the connections."""
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    @contextmanager
    def _exchange(self, method: str, path: str, body: Body) -> Iterator[HTTPResponse]:
        if self._closed:
            raise StateError("This client is closed. Make a new one.")
        connection = self._reuse() or self._connect()
        try:
            with suppress(BrokenPipeError, ConnectionResetError):  # a refusal can come before the whole body is sent
                connection.request(method, self._address.path + path, body.content, self._headers | body.headers)
            response = connection.getresponse()
            if response.status >= 300:
                raise self._refusal(response)
            yield response
        except BaseException as error:
            connection.close()
            if not isinstance(error, OSError | HTTPException):
                raise
            raise EdgeCLError(
                f"The connection to {self.url} broke: {str(error).rstrip('.') or 'no answer'}. The request may have "
                "been carried out; a lesson that has an id can safely be sent again."
            ) from error
        self._idle.append((connection, time.monotonic()))

    def _reuse(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < _IDLE_SECONDS and _is_open(connection):
                    return connection
                connection.close()
        return None

    def _connect(self) -> HTTPConnection:
        place = self._address.netloc
        try:
            connection = HTTPSConnection(place, context=self._trust) if self._trust else HTTPConnection(place)
            connection.timeout = _CONNECT_SECONDS
            connection.connect()
        except (OSError, HTTPException, UnicodeError) as error:
            raise StateError(f"Cannot reach a server at {self.url}: {error}. Is `edge-cl serve` running?") from error
        connection.sock.settimeout(None)  # a first download or a long import takes as long as it takes
        return connection

    def _refusal(self, response: HTTPResponse) -> Exception:
        content = response.read()
        try:
            return error_of(json.loads(content))
        except (ValueError, LookupError, TypeError):
            return self._stranger(response, content)

    def _stranger(self, response: HTTPResponse, content: bytes) -> EdgeCLError:
        return EdgeCLError(
            f"{self.url} answered {response.status} with {quote(content.decode(errors='replace'))}, which is not from "
            "edge-cl. Check the address and port."
        )


def error_of(problem: dict[str, Any]) -> EdgeCLError:
    """The error that a server has sent as JSON."""
    error: EdgeCLError = _ERRORS.get(problem["error"], EdgeCLError)(problem["message"])
    if "imported" in problem:
        error.imported, error.cause_text = decode(Imported, problem["imported"]), problem["cause"]
    return error


def _is_open(connection: HTTPConnection) -> bool:
    """An idle connection has something to read only if the server has closed it."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)


def _checked_url(url: str) -> SplitResult:
    with suppress(ValueError, TypeError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            # The address of the routes is often given for that of the server.
            path = re.sub(r"(/v1(/learners)?)?/?$", "", parts.path)
            if re.fullmatch("[!-~]*", path):
                return parts._replace(path=path, query="", fragment="")
    raise InputError(f"{quote(url)} is not a server's address. Give one such as http://127.0.0.1:8470.")


def _trust(certificate: str | os.PathLike[str] | None) -> ssl.SSLContext:
    """Trust the system's authorities; or else that one certificate, under whatever name the server is reached."""
    if certificate is None:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        # Only the first of a chain: the others are authorities, which have signed for strangers too.
        first, end, _ = Path(certificate).read_text("ascii", "ignore").partition(_END_OF_CERTIFICATE)
        context.load_verify_locations(cadata=first + end)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot use the certificate {certificate}: {error}. Give the server's PEM file.") from None
    return context

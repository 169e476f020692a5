"""Requests to a server. Its errors, and those of the network, are raised as edge-cl's own."""

import os
import re
import ssl
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import httpx
from pydantic import TypeAdapter

from edge_cl import errors
from edge_cl.errors import EdgeCLError, InputError, StateError, quote

T = TypeVar("T")

# A first download or a long import takes as long as it takes.
_TIMEOUT = httpx.Timeout(None, connect=10)
_END_OF_CERTIFICATE = "-----END CERTIFICATE-----"
_ERRORS = {name: kind for name, kind in vars(errors).items() if isinstance(kind, type)}


class Connection:
    """Keeps connections to one server open. It ignores proxy settings, as samples must go nowhere else."""

    def __init__(self, url: str, token: str | None, certificate: str | os.PathLike[str] | None) -> None:
        self.url = _checked_url(url)
        if token and not (isinstance(token, str) and token.isascii() and token.strip().isprintable()):
            raise InputError("The token must be ASCII text, as given to the server.")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token.strip()}"} if token and token.strip() else {},
            verify=_trust(certificate) if self.url.scheme == "https" else False,
            timeout=_TIMEOUT,
            trust_env=False,
        )

    def ask(self, method: str, path: str, **content: Any) -> Any:
        """Send a request, and return the JSON of its answer."""
        with self.stream(method, path, **content) as response:
            response.read()
        try:
            return response.json()
        except ValueError:
            raise self._stranger(response) from None

    @contextmanager
    def stream(self, method: str, path: str, **content: Any) -> Iterator[httpx.Response]:
        """Send a request, and yield its answer unread."""
        if self._http.is_closed:
            raise StateError("This client is closed. Make a new one.")
        try:
            with self._http.stream(method, path, **content) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise StateError(f"Cannot reach a server at {self.url}: {error}. Is `edge-cl serve` running?") from error
        except httpx.HTTPError as error:
            raise EdgeCLError(
                f"The connection to {self.url} broke: {str(error).rstrip('.') or 'no answer'}. The request may have "
                "been carried out; a lesson that has an id can safely be sent again."
            ) from error

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def _refusal(self, response: httpx.Response) -> Exception:
        response.read()
        try:
            problem = response.json()
            return _ERRORS.get(problem["error"], EdgeCLError)(problem["message"])
        except (ValueError, LookupError, TypeError):
            return self._stranger(response)

    def _stranger(self, response: httpx.Response) -> EdgeCLError:
        return EdgeCLError(
            f"{self.url} answered {response.status_code} with {quote(response.text)}, which is not from edge-cl. "
            "Check the address and port."
        )


def decode(result: type[T], data: Any) -> T:
    """Turn an answer's JSON into the result that `Learner` gives. Fields of a newer server are ignored."""
    return _adapter(cast(Hashable, result)).validate_python(data)


def _checked_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.userinfo:
            # The address of the routes is often given for that of the server.
            return parsed.copy_with(path=re.sub(r"/v1(/learners)?/?$", "", parsed.path))
    except (httpx.InvalidURL, TypeError, UnicodeError):
        pass
    raise InputError(f"{quote(url)} is not a server's address. Give one such as http://127.0.0.1:8470.")


def _trust(certificate: str | os.PathLike[str] | None) -> ssl.SSLContext | bool:
    """Trust the usual authorities; or else that one certificate, under whatever name the server is reached."""
    if certificate is None:
        return True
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


@cache
def _adapter(result: Any) -> TypeAdapter[Any]:
    return TypeAdapter(result)

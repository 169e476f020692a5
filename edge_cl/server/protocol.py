"""Uvicorn's HTTP protocol, made to take a URL as it was typed. It overrides only what asyncio defines."""

import asyncio
import re
import string
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.h11_impl import H11Protocol

from edge_cl.server.responses import Problem, encode

_REQUEST_LINE = re.compile(rb"[A-Z]{3,7} (/[^\r\n]*) HTTP/1\.[01]\r?\n")
_SPACE_REFUSED = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n" + encode(
    Problem("InputError", "This is not valid HTTP. In a URL, write a space as %20.")
)


class Protocol(H11Protocol):
    """Built on h11, which bounds the size of headers.

    Only a connection's first bytes are looked at. Later ones may be a sample that looks like a request.
    """

    _unused: asyncio.Transport | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._unused = transport
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        transport, self._unused = self._unused, None
        if transport and (line := _REQUEST_LINE.match(data)):
            if b" " in line[1]:
                transport.write(_SPACE_REFUSED)
                transport.close()
                return
            # curl sends `?label=Grün` as it is, though HTTP allows only ASCII there.
            target = quote_from_bytes(line[1], safe=string.punctuation).encode()
            data = data[: line.start(1)] + target + data[line.end(1) :]
        super().data_received(data)

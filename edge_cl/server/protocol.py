"""Uvicorn's HTTP parser, made to take what curl sends and to refuse in the shape of every other error."""

import re
import string
from urllib.parse import quote_from_bytes

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from edge_cl.server.responses import Problem, encode

_REQUEST_LINE = re.compile(rb"[A-Z]{3,7} (/[^ \r\n]*) HTTP/1\.[01]\r?\n")
_MALFORMED = encode(Problem("InputError", "This is not valid HTTP. In a URL, write a space as %20."))


class Protocol(H11Protocol):
    """Built on h11, which bounds the size of headers.

    `conn` and `send_400_response` are no public part of Uvicorn. Should it rename them, only these two comforts go.
    """

    def data_received(self, data: bytes) -> None:
        # curl sends `?label=Grün` as it was typed, though HTTP allows only ASCII there.
        between_requests = hasattr(self, "conn") and self.conn.their_state is h11.IDLE
        if between_requests and (line := _REQUEST_LINE.match(data)) and not line[1].isascii():
            target = quote_from_bytes(line[1], safe=string.punctuation).encode()
            data = data[: line.start(1)] + target + data[line.end(1) :]
        super().data_received(data)

    def send_400_response(self, *_: object, **__: object) -> None:
        if hasattr(self, "conn") and self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            headers = [("content-type", "application/json"), ("connection", "close")]
            answer = h11.Response(status_code=400, headers=headers, reason=b"Bad Request")
            for event in answer, h11.Data(_MALFORMED), h11.EndOfMessage():
                self.transport.write(self.conn.send(event) or b"")
        self.transport.close()

"""A request's body, read and parsed within the limits. Samples stay in memory: none is spooled to disk."""

import asyncio
import io
import json
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import IO, Any

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from edge_cl import limits
from edge_cl.errors import InputError
from edge_cl.server.memory import RESERVE
from edge_cl.server.responses import RefusedError

_LARGE_BYTES = 2**18
# The closing quote is optional, or a string that never ends would be scanned again from each quote inside it.
_TOKENS = re.compile(r'([\[{])|([\]}])|"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


@dataclass(slots=True)
class Part:
    """One field or file of a multipart form."""

    name: str = ""
    media_type: str = ""
    is_file: bool = False
    content: IO[bytes] = field(default_factory=io.BytesIO)


def media_type(request: Request) -> str:
    """The body's type, without parameters."""
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def too_large(what: str, limit: int) -> RefusedError:
    """The refusal of something that has more than `limit` bytes."""
    return RefusedError(413, f"{what} is over the limit of {limit // 2**20:,} MiB. Send less at a time.")


async def chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    """Yield the body as it arrives. One that declares more than `limit` bytes is refused unread."""
    declared = int(request.headers.get("content-length", 0))
    if declared > limit:
        raise too_large("The request's body", limit)
    size, more = 0, True
    while more:
        try:
            async with asyncio.timeout(limits.UPLOAD_STALL_SECONDS):
                message = await request.receive()
        except TimeoutError:
            raise RefusedError(408, "The upload stalled. Send it again.", {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise RefusedError(400, "The request was cut short.")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        size += len(chunk)
        if size > limit:
            raise too_large("The request's body", limit)
        if size > _LARGE_BYTES and limit <= limits.BODY_BYTES:  # a backup goes to disk, and needs no room
            await request.scope[RESERVE](declared or limit)
        yield chunk


async def read_body(request: Request, limit: int) -> bytes:
    """Return the whole body."""
    body = io.BytesIO()
    async for chunk in chunks(request, limit):
        body.write(chunk)
    return body.getvalue()


async def read_parts(request: Request, limit: int, open_file: Callable[[], IO[bytes]] = io.BytesIO) -> list[Part]:
    """Return the parts of a multipart body. Each file is written to what `open_file` gives."""
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    form = _Form(open_file)
    try:
        if boundary:
            parser = form.parser(boundary)
            async for chunk in chunks(request, limit):
                parser.write(chunk)
    except FormParserError:
        form.complete = False
    if not form.complete:
        raise InputError("The multipart form is malformed or cut short. Let your client build it, as curl -F does.")
    return form.parts


def parse_json(data: bytes | str) -> Any:
    """Parse JSON whose size, depth and number of values are within the limits."""
    if len(data) > limits.JSON_BYTES:
        raise too_large("The JSON", limits.JSON_BYTES)
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
        _check_shape(text)
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except ValueError:
        cause = "a number has too many digits"
    raise InputError(f"This is not valid JSON: {cause}. Send a picture or sound as a file, with its own content type.")


def _check_shape(text: str) -> None:
    """Parsing turns two bytes into an object of 60, and nesting into recursion: so count first."""
    crowded = text.count(",") >= limits.JSON_VALUES
    depth = 0
    for number, token in enumerate(_TOKENS.finditer(text)):
        if crowded := crowded or number >= limits.JSON_STRINGS_AND_BRACKETS:
            break
        if token.lastindex:
            depth += 1 if token.lastindex == 1 else -1
            if depth > limits.JSON_DEPTH:
                raise RefusedError(413, f"The JSON is nested more than {limits.JSON_DEPTH} deep. Send flat samples.")
    if crowded:
        raise RefusedError(
            413,
            f"The JSON has more than {limits.JSON_VALUES:,} values, or {limits.JSON_STRINGS_AND_BRACKETS:,} strings "
            "and brackets. Send less at a time.",
        )


class _Form:
    """Collects what the multipart parser finds."""

    def __init__(self, open_file: Callable[[], IO[bytes]]) -> None:
        self.parts: list[Part] = []
        self.complete = False
        self._open_file = open_file
        self._header = bytearray()
        self._value = bytearray()
        self._field_bytes = 0

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._add_content,
                "on_end": self._end,
            },
        )

    def _begin_part(self) -> None:
        if len(self.parts) == limits.FORM_PARTS:
            raise RefusedError(413, f"The form has more than {limits.FORM_PARTS:,} parts. Send less at a time.")
        self.parts.append(Part())

    def _end_header(self) -> None:
        part = self.parts[-1]
        value, options = parse_options_header(bytes(self._value))
        if self._header.lower() == b"content-type":
            part.media_type = value.decode("latin-1")
        elif self._header.lower() == b"content-disposition":
            part.name = options.get(b"name", b"").decode(errors="replace")
            if part.name in ("file", "files") or (b"filename" in options and part.name in ("sample", "samples")):
                part.name, part.is_file, part.content = "file", True, self._open_file()
        self._header.clear()
        self._value.clear()

    def _add_content(self, data: bytes, start: int, end: int) -> None:
        part = self.parts[-1]
        if not part.is_file:
            self._field_bytes += end - start
            if self._field_bytes > limits.FORM_BYTES:
                raise too_large("What the form holds besides parts named 'file'", limits.FORM_BYTES)
        part.content.write(data[start:end])

    def _end(self) -> None:
        self.complete = True

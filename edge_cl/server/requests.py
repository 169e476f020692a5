"""A request becomes a route's arguments, whichever way they were sent. No sample is spooled to disk."""

import asyncio
import io
import json
import math
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl

from pydantic import ValidationError
from pydantic_core import from_json
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import Request

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.server.memory import TAKE_ROOM
from edge_cl.server.responses import RefusedError
from edge_cl.server.schemas import Arguments

A = TypeVar("A", bound=Arguments)
Pairs = list[tuple[str, Any]]

_MULTIPART = "multipart/form-data"
_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s{0,64}\{")
_STRICT_OBJECT = re.compile(_OBJECT.pattern + rb'\s*["}]')
_FIRST_FIELD = re.compile(rb"(\w{1,32})=")


class _Untyped(str):
    """Text from a form or query, which may stand for a number, a list, or true or false."""

    __slots__ = ()

    def typed(self) -> Any:
        """The JSON value that it spells, else the text."""
        try:
            return _parse_json((self.lower() if self.lower() in ("true", "false") else self).encode())
        except RefusedError:
            raise
        except InputError:
            return str(self)


async def read_arguments(request: Request, model: type[A]) -> A:
    """Read the arguments from the query string and the body."""
    limit = limits.BODY_BYTES if "file" in model.model_fields and not _is_json(request) else limits.JSON_BYTES
    if is_multipart(request):
        return _validated(model, _fields(request.scope["query_string"]) + await _parts(request, limit))
    return query_arguments(request, model, await read_body(request, limit))


def query_arguments(request: Request, model: type[A], body: bytes = b"") -> A:
    """Read them from the query string, and from a `body` that has been received already."""
    return _validated(model, _fields(request.scope["query_string"]) + (_pairs(request, model, body) if body else []))


def is_multipart(request: Request) -> bool:
    return _media_type(request) == _MULTIPART


async def read_body(request: Request, limit: int = limits.JSON_BYTES) -> bytes:
    """Return the whole body."""
    body = io.BytesIO()
    async for chunk in chunks(request, limit):
        body.write(chunk)
    return body.getvalue()


async def chunks(request: Request, limit: int, in_memory: bool = True) -> AsyncIterator[bytes]:
    """Yield the body as it arrives. One that declares more than `limit` bytes is refused unread."""
    size, more = 0, True
    _check_size("The request's body", int(request.headers.get("content-length", 0)), limit)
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
        _check_size("The request's body", size, limit)
        if in_memory:
            await request.scope[TAKE_ROOM](size)
        yield chunk


def _pairs(request: Request, model: type[Arguments], body: bytes) -> Pairs:
    declared = _media_type(request)
    # curl calls every body a form, and a browser calls it text, so the type alone cannot be trusted.
    # Text may begin with a brace too, but in a form that is JSON which has lost its quotes to a shell.
    if _is_json(request) or (_STRICT_OBJECT if declared == "text/plain" else _OBJECT).match(body):
        value = _parse_json(body)
        if value is None or isinstance(value, dict):
            return list((value or {}).items())
        if model.bare:
            return [(model.bare, value)]
    elif declared.endswith("urlencoded") and (first := _FIRST_FIELD.match(body)) and model.has(first[1].decode()):
        return _fields(body)
    elif "file" in model.model_fields:
        return [("file", body)]
    raise InputError(f"The body is no JSON object. Send one. {_expected(model)}")


def _fields(encoded: bytes) -> Pairs:
    _check_size("The form", len(encoded), limits.FORM_BYTES)
    try:
        fields = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=limits.FORM_PARTS)
    except UnicodeDecodeError:
        raise InputError("The query or form is not UTF-8 text. Encode it as UTF-8.") from None
    except ValueError:
        raise RefusedError(413, f"The form has more than {limits.FORM_PARTS:,} fields. Send less at a time.") from None
    return [(name, _Untyped(value)) for name, value in fields]


async def _parts(request: Request, limit: int) -> Pairs:
    """Starlette's wrapper of this parser would read a file without a file name as text, and take half a form."""
    parts: list[Field | File] = []
    ended: list[bool] = []
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    try:
        if boundary:
            parser = FormParser(
                _MULTIPART,
                on_field=parts.append,
                on_file=parts.append,
                on_end=lambda: ended.append(True),
                boundary=boundary,
                config={"MAX_MEMORY_FILE_SIZE": math.inf},
            )
            async for chunk in chunks(request, limit):
                parser.write(chunk)
                if len(parts) > limits.FORM_PARTS:
                    raise RefusedError(413, f"The form has more than {limits.FORM_PARTS:,} parts. Send less at a time.")
    except FormParserError:
        ended.clear()
    if not ended:
        raise InputError("The multipart form is malformed or cut short. Let your client build it, as curl -F does.")
    contents = [_named_content(part) for part in parts]
    parts.clear()  # the parser refers to itself, and would keep the files until a garbage collection
    text_bytes = sum(len(content) for name, content, _ in contents if name != "file")
    _check_size("What the form holds besides parts named 'file'", text_bytes, limits.FORM_BYTES)
    return [(name, _part_value(name, content, media_type)) for name, content, media_type in contents]


def _named_content(part: Field | File) -> tuple[str, bytes, str | None]:
    name = (part.field_name or b"").decode(errors="replace")
    if isinstance(part, Field):
        return "file" if name == "files" else name, part.value or b"", part.content_type
    with cast(io.BytesIO, part.file_object) as file:
        return "file" if name in ("files", "sample", "samples") else name, file.getvalue(), part.content_type


def _part_value(name: str, content: bytes, media_type: str | None) -> Any:
    if name == "file":
        return content
    if parse_options_header(media_type)[0] == b"application/json":
        return _parse_json(content)
    try:
        return _Untyped(content.decode())
    except UnicodeDecodeError:
        raise InputError(f"The field {quote(name)} is not UTF-8 text. Name a file's part 'file'.") from None


def _parse_json(data: bytes) -> Any:
    _check_size("The JSON", len(data), limits.JSON_BYTES)
    if len(data) >= limits.JSON_STRINGS_AND_BRACKETS:
        _check_count(data)
    # This parser is six times as quick. The standard one also takes UTF-16 and a lone surrogate, and explains better.
    with suppress(ValueError):
        return from_json(data, cache_strings=False)
    try:
        return json.loads(data)
    except RecursionError:
        raise RefusedError(413, "The JSON is nested too deep. Send flat samples.") from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except ValueError:
        cause = "a number has too many digits"
    raise InputError(f"This is not valid JSON: {cause}. Send a picture or sound as a file, with its own content type.")


def _check_count(data: bytes) -> None:
    """Parsing turns two bytes into an object of 60, so count first."""
    strings_and_brackets = data.count(b'"') // 2 + 2 * (data.count(b"[") + data.count(b"{"))
    if data.count(b",") >= limits.JSON_VALUES or strings_and_brackets > limits.JSON_STRINGS_AND_BRACKETS:
        raise RefusedError(
            413,
            f"The JSON has more than {limits.JSON_VALUES:,} values, or {limits.JSON_STRINGS_AND_BRACKETS:,} strings "
            "and brackets. Send less at a time.",
        )


def _validated(model: type[A], pairs: Iterable[tuple[str, Any]]) -> A:
    given: dict[str, list[Any]] = {}
    for name, value in pairs:
        if not model.has(name):
            raise InputError(f"{quote(name)} is not an argument here. {_expected(model)}")
        if name == "file" and not isinstance(value, bytes):
            raise InputError("'file' must be the file's content, as a multipart part. HTTP takes no path or URL.")
        if isinstance(value, _Untyped):
            is_text = model.takes_text(name) or (model.takes_list(name) and not value.startswith("["))
            value = str(value) if is_text else value.typed()
        given.setdefault(name, []).append(value)
    try:
        return model.model_validate({name: _joined(model, name, values) for name, values in given.items()})
    except ValidationError as error:
        # Not pydantic's own text, which echoes input of any size.
        first = error.errors(include_url=False)[0]
        name = str(first["loc"][0]) if first["loc"] else "The body"
        if first["type"] == "missing":
            raise InputError(f"'{name}' is missing. Send it in the JSON or form, or as ?{name}=….") from None
        raise InputError(f"{name} is {quote(first['input'])}. {first['msg']}.") from None


def _joined(model: type[Arguments], name: str, values: list[Any]) -> Any:
    """A form or query spells a list by repeating its name."""
    only_item = isinstance(values[0], str | bytes) and not model.takes_text(name)
    if model.takes_list(name) and (len(values) > 1 or only_item):
        return values
    if any(value != values[0] for value in values[1:]):
        raise InputError(f"'{name}' was given {len(values)} times, with different values. Give it once.")
    return values[-1]


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _is_json(request: Request) -> bool:
    return _media_type(request).endswith(("application/json", "+json"))


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise RefusedError(413, f"{what} is over the limit of {limit // 2**20:,} MiB. Send less at a time.")


def _expected(model: type[Arguments]) -> str:
    return f"This route takes {', '.join(model.model_fields) or 'no arguments'}."

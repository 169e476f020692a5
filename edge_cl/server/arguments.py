"""A request becomes a route's arguments, whichever way they were sent."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.requests import Request

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.server.bodies import Part, media_type, parse_json, read_body, read_parts, too_large
from edge_cl.server.responses import RefusedError
from edge_cl.server.schemas import TEXT, Arguments

A = TypeVar("A", bound=Arguments)
Pairs = list[tuple[str, Any]]

_FORM = "application/x-www-form-urlencoded"
_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s{0,64}\{")
_STRICT_OBJECT = re.compile(_OBJECT.pattern + rb'\s*["}]')
_FIRST_FIELD = re.compile(rb"(\w{1,32})=")


class _Untyped(str):
    """Text from a form or query, which may stand for a number, a list, or true or false."""

    __slots__ = ()

    def typed(self) -> Any:
        """The JSON value that it spells, else the text."""
        try:
            return parse_json(self.lower() if self.lower() in ("true", "false") else self)
        except RefusedError:
            raise
        except InputError:
            return str(self)


class Repeated(list[Any]):
    """The values of a field that a form gave more than once."""


async def read_arguments(request: Request, model: type[A]) -> A:
    """Read the arguments from the body and the query string."""
    return _validated(model, _query(request) + await _body(request, model))


def query_arguments(request: Request, model: type[A], fields: Iterable[Part] = ()) -> A:
    """Read them from the query string, and from the `fields` of a form that has been read already."""
    return _validated(model, _query(request) + [(part.name, _part_value(part)) for part in fields])


def _query(request: Request) -> Pairs:
    return _fields(request.scope["query_string"])


async def _body(request: Request, model: type[Arguments]) -> Pairs:
    declared = media_type(request)
    is_json = declared == "application/json" or declared.endswith("+json")
    takes_files = "file" in model.model_fields
    limit = limits.BODY_BYTES if takes_files and not is_json else limits.JSON_BYTES
    if declared == "multipart/form-data":
        return [(part.name, _part_value(part)) for part in await read_parts(request, limit)]
    body = await read_body(request, limit)
    if not body:
        return []
    # curl calls every body a form, and a browser calls it text, so the type alone cannot be trusted.
    # Text may begin with a brace too, but in a form that is JSON which has lost its quotes to a shell.
    if is_json or (_STRICT_OBJECT if declared == "text/plain" else _OBJECT).match(body):
        return _members(parse_json(body), model)
    if declared == _FORM and (first := _FIRST_FIELD.match(body)) and first[1].decode() in model.model_fields:
        return _fields(body)
    if takes_files:
        return [("file", body)]
    raise InputError(f"The body is {quote(body)}. Send a JSON object. {_expected(model)}")


def _members(value: Any, model: type[Arguments]) -> Pairs:
    if isinstance(value, dict):
        return list(value.items())
    if value is None:
        return []
    if model.bare is None:
        raise InputError(f"The body is {quote(value)}. Send a JSON object. {_expected(model)}")
    return [(model.bare, value)]


def _fields(encoded: bytes) -> Pairs:
    if len(encoded) > limits.FORM_BYTES:
        raise too_large("The form", limits.FORM_BYTES)
    try:
        fields = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=limits.FORM_PARTS)
    except UnicodeDecodeError:
        raise InputError("The query or form is not UTF-8 text. Encode it as UTF-8.") from None
    except ValueError:
        raise RefusedError(413, f"The form has more than {limits.FORM_PARTS:,} fields. Send less at a time.") from None
    return [(name, _Untyped(value)) for name, value in fields]


def _part_value(part: Part) -> Any:
    content = part.content.getvalue()  # type: ignore[attr-defined]
    if part.is_file:
        return content
    if part.media_type == "application/json":
        return parse_json(content)
    try:
        return _Untyped(content.decode())
    except UnicodeDecodeError:
        raise InputError(f"The field {quote(part.name)} is not UTF-8 text. Name a file's part 'file'.") from None


def _validated(model: type[A], pairs: Iterable[tuple[str, Any]]) -> A:
    given: dict[str, list[Any]] = {}
    for name, value in pairs:
        field = model.model_fields.get(name)
        if field is None:
            raise InputError(f"{quote(name)} is not an argument here. {_expected(model)}")
        if name == "file" and not isinstance(value, bytes):
            raise InputError("'file' must be the file's content, as a multipart part. HTTP takes no path or URL.")
        if isinstance(value, _Untyped):
            value = str(value) if TEXT in field.metadata else value.typed()
        given.setdefault(name, []).append(value)
    try:
        return model.model_validate({name: _single(model, name, values) for name, values in given.items()})
    except ValidationError as error:
        # Not pydantic's own text, which echoes input of any size.
        first = error.errors(include_url=False)[0]
        where = ".".join(map(str, first["loc"]))
        if first["type"] == "missing":
            raise InputError(f"'{where}' is missing. Send it in the JSON or form, or as ?{where}=….") from None
        raise InputError(f"{where or 'The body'} is {quote(first['input'])}. {first['msg']}.") from None


def _single(model: type[Arguments], name: str, values: list[Any]) -> Any:
    if name == "file":
        return values
    if len(values) > 1 and name == "label" and model.bare == "lessons":
        return Repeated(values)
    if any(value != values[0] for value in values[1:]):
        raise InputError(f"'{name}' was given {len(values)} times, with different values. Give it once.")
    return values[-1]


def _expected(model: type[Arguments]) -> str:
    return f"This route takes {', '.join(model.model_fields) or 'no arguments'}."

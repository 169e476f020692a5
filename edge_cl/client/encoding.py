"""Arguments become a request's body, and an answer's JSON becomes the result that `Learner` gives."""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Real
from types import NoneType, UnionType
from typing import Any, BinaryIO, NamedTuple, Union, get_args, get_origin, get_type_hints

from edge_cl.errors import InputError, quote


class Body(NamedTuple):
    content: bytes | BinaryIO | None
    headers: dict[str, str]


EMPTY = Body(None, {})


def as_json(arguments: Mapping[str, Any]) -> Body:
    return Body(dump(arguments), {"Content-Type": "application/json"})


def as_form(files: Sequence[bytes], arguments: Mapping[str, Any]) -> Body:
    """The arguments beside the files are JSON too, so that each arrives with its type."""
    boundary = os.urandom(16).hex()
    parts = [(f'"{name}"\r\nContent-Type: application/json', dump(value)) for name, value in arguments.items()]
    parts += [('"file"; filename="sample"', file) for file in files]
    pieces = []
    for heading, content in parts:
        pieces += [f"--{boundary}\r\nContent-Disposition: form-data; name={heading}\r\n\r\n".encode(), content, b"\r\n"]
    pieces.append(f"--{boundary}--\r\n".encode())
    return Body(b"".join(pieces), {"Content-Type": f"multipart/form-data; boundary={boundary}"})


def as_file(file: BinaryIO) -> Body:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return Body(file, {"Content-Type": "application/octet-stream", "Content-Length": str(size)})


def dump(value: object) -> bytes:
    """NaN and lone surrogates pass, for the server's learner to refuse."""
    try:
        return json.dumps(value, default=_plain, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError):
        raise InputError(f"{quote(value)} cannot be sent. Use text, numbers, lists and dicts.") from None


def decode(result: Any, data: Any) -> Any:
    """Make the dataclasses that the type `result` names. Fields of a newer server are ignored."""
    if result is NoneType:
        return None
    if not isinstance(data, list | dict):
        return data
    origin, inner, fields = _described(result)
    if fields is not None and isinstance(data, dict):
        return result(**{name: decode(hint, data[name]) for name, hint in fields.items() if name in data})
    if origin is list:
        return [decode(inner[0], item) for item in data]
    if origin is dict and isinstance(data, dict):
        return {key: decode(inner[1], value) for key, value in data.items()}
    if origin in (Union, UnionType):
        shaped = (option for option in inner if (get_origin(option) is list) == isinstance(data, list))
        return decode(next(shaped), data)
    return data


@cache
def _described(result: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any] | None]:
    """A type's origin and arguments, and the types of its fields if it is a dataclass."""
    return get_origin(result), get_args(result), get_type_hints(result) if dataclasses.is_dataclass(result) else None


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise InputError(f"{quote(value)} cannot be sent to a server. Use text, a number, or true or false.")

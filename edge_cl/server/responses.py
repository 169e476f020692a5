"""Results and errors as JSON."""

import dataclasses
import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from edge_cl import errors
from edge_cl.errors import BackboneError, EdgeCLError, InputError, NotFoundError, StateError, StorageError

_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


@dataclass(frozen=True, slots=True)
class Problem:
    """The one shape of every error. `error` is its Python class. A stopped import adds `imported` and `cause`."""

    error: str
    message: str


class RefusedError(InputError):
    """A request that is refused with a status of its own."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


class Json(Response):
    """Holds dataclasses and arrays too. `None` becomes `{}`."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return encode({} if content is None else content)


def encode(content: object) -> bytes:
    """Make valid JSON of any result, even one with an infinite number or a lone surrogate."""
    try:
        text = json.dumps(content, default=_plain, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return encode(json.loads(json.dumps(content, default=_plain), parse_constant=lambda _: None))
    return text.encode(errors="backslashreplace")


def error_response(error: EdgeCLError) -> Json:
    """Give the error the status that is true of it."""
    content = dataclasses.asdict(problem(error))
    if error.imported:
        cause = EdgeCLError(error.cause_text, path=error.path).brief
        content |= {"imported": error.imported, "cause": cause}
    return Json(content, _status(error), getattr(error, "headers", None))


def problem(error: EdgeCLError) -> Problem:
    """Name the error's public class, and say what happened, but not where on the device its file is."""
    public = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    return Problem(public.__name__, error.brief)


def is_disk_fault(error: BaseException) -> bool:
    """Tell a full or failing disk from a damaged file."""
    return any(
        isinstance(cause, OSError) or getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DISK_FAULTS
        for cause in _causes(error)
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: EdgeCLError) -> int:
    match error:
        case RefusedError():
            return error.status
        case InputError():
            return 422
        case NotFoundError():
            return 404
        case StorageError() if is_disk_fault(error):
            return 507
        case StateError():
            return 409
        case BackboneError():
            return 503
    return 500


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist()

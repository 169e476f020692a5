"""Samples as they came over HTTP become what a learner of that kind takes.

A picture or sound learner reads a `str` as a path. So only bytes ever reach one from here.
"""

from contextlib import suppress
from typing import Any

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.server.arguments import Repeated
from edge_cl.server.bodies import parse_json
from edge_cl.server.schemas import LearnMany, OneSample, Samples
from edge_cl.types import Kind, Sample

_FILE = "as a multipart 'file' or as the raw body. HTTP takes no path or URL"
_EXPECTED: dict[Kind, str] = {
    "picture": f"a picture, {_FILE}",
    "sound": f"a sound, {_FILE}",
    "text": 'text, as {"text": "…"} or as a UTF-8 body',
    "vector": 'a vector, as {"vector": [0.1, 0.2, …]}',
    "row": 'a table row, as {"row": {"column": 1.5, …}}',
}
_NAMES = ("text", "vector", "row", "sample")


def one_sample(arguments: OneSample, kind: Kind) -> Sample:
    """The sample of `learn`, `predict` or `embed`."""
    given = [(name, getattr(arguments, name)) for name in _NAMES if name in arguments.model_fields_set]
    if len(given) > 1:  # generated clients send null for the kinds that they do not use
        given = [(name, value) for name, value in given if value is not None]
    given += [("file", content) for content in arguments.file]
    if len(given) != 1:
        raise InputError(f"Expected one sample, but got {len(given) or 'none'}. This learner takes {_EXPECTED[kind]}.")
    name, value = given[0]
    if kind in ("vector", "row") and name == "file":
        with suppress(InputError):
            name, value = kind, parse_json(value)
    return _sample(name, value, kind)


def several_samples(arguments: Samples, kind: Kind) -> list[Sample]:
    """The samples of `rank` or `unlearn`."""
    if arguments.file and arguments.samples is None:
        return [_sample("file", content, kind) for content in arguments.file]
    if arguments.file or not isinstance(arguments.samples, list):
        raise InputError(f"'samples' is {quote(arguments.samples)}. Send either a list, or files named 'file'.")
    return [_sample("sample", item, kind) for item in arguments.samples]


def several_lessons(arguments: LearnMany, kind: Kind) -> list[tuple[Sample, Any] | InputError]:
    """The lessons of `learn_many`. One that cannot be read is there as its error."""
    items: list[Any]
    if arguments.file and arguments.lessons is None:
        labels = arguments.label if isinstance(arguments.label, Repeated) else [arguments.label] * len(arguments.file)
        if len(labels) != len(arguments.file):
            raise InputError(f"Got {len(arguments.file)} files and {len(labels)} labels. Send one label, or one each.")
        items = [[content, name] for content, name in zip(arguments.file, labels, strict=True)]
    elif arguments.file or not isinstance(arguments.lessons, list):
        raise InputError(f"'lessons' is {quote(arguments.lessons)}. Send either a list, or files named 'file'.")
    else:
        items = arguments.lessons
    if len(items) > limits.LESSONS_PER_REQUEST:
        raise InputError(f"Got {len(items):,} lessons. Send at most {limits.LESSONS_PER_REQUEST:,} at a time.")
    return [_lesson(item, arguments.label, kind) for item in items]


def _lesson(item: Any, common_label: Any, kind: Kind) -> tuple[Sample, Any] | InputError:
    if isinstance(item, dict) and len(item.keys() - {"label"}) == 1 and not item.keys().isdisjoint(_NAMES):
        name = next(name for name in item if name != "label")
        value, given = item[name], item.get("label", common_label)
    elif isinstance(item, list) and len(item) == 2:
        name, value, given = "file" if isinstance(item[0], bytes) else "sample", *item
    else:
        return InputError(f"The lesson is {quote(item)}. Send an object with 'label' and one of text, vector or row.")
    try:
        return _sample(name, value, kind), given
    except InputError as error:
        return error


def _sample(name: str, value: Any, kind: Kind) -> Sample:
    if name == "sample" and isinstance(value, dict) and len(value) == 1:
        ((inner_name, inner),) = value.items()
        # A row may have a single column called "text", but no cell is a list or an object.
        if inner_name in _NAMES and (kind != "row" or isinstance(inner, list | dict)):
            name, value = inner_name, inner
    if kind in ("picture", "sound"):
        if isinstance(value, bytes):
            return value
    elif kind == "text":
        if name == "file":
            return _text(value)
        if name in ("text", "sample"):
            return value
    elif name not in ("text", "file"):
        return value
    raise InputError(f"This learner takes {_EXPECTED[kind]}. It got the {name} {quote(value)}.")


def _text(content: bytes) -> str:
    # No character takes more than four bytes.
    if len(content) <= 4 * (limits.TEXT_CHARACTERS + 1):
        with suppress(UnicodeDecodeError):
            text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
            if "\0" not in text:
                return text
    raise InputError(
        f"This learner takes {_EXPECTED['text']}, of up to {limits.TEXT_CHARACTERS:,} characters. "
        f"It got a file of {len(content):,} bytes that is no such text."
    )

"""A request's arguments become a verb's: samples as the learner's kind reads them, and settings that name no path."""

from typing import Any

from edge_cl import limits
from edge_cl.backbones import CATALOGUE
from edge_cl.devices import AUTO, profile_names
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind
from edge_cl.server.schemas import SAMPLE_FIELDS
from edge_cl.types import Sample

Item = tuple[Sample, Any] | tuple[Sample, Any, Any]
"""A lesson of an import: its sample, its label and perhaps its origin."""

BUILT_IN = {"backbone": tuple(CATALOGUE), "device": (AUTO, *profile_names())}
_FIELDS = (*SAMPLE_FIELDS, "sample")


def check_built_in(settings: dict[str, Any]) -> dict[str, Any]:
    """Refuse a backbone or device that `Learner` would read as a path, and leave out what is null."""
    for name, known in BUILT_IN.items():
        if settings.get(name) is not None and settings[name] not in known:
            raise InputError(
                f"There is no {name} {quote(settings[name])}. Use {', '.join(known)}. HTTP takes no path or URL: "
                f"for a {name} of your own, create the learner with the command line."
            )
    return {name: value for name, value in settings.items() if value is not None}


def take_sample(given: dict[str, Any], kind: SampleKind) -> Sample:
    """Take the one sample out of the arguments."""
    found = [(name, given.pop(name)) for name in _FIELDS if name in given]
    if len(found) > 1:  # generated clients send null for the kinds that they do not use
        found = [(name, value) for name, value in found if value is not None]
    found += [("file", content) for content in given.pop("file", ())]
    if len(found) != 1:
        raise InputError(
            f"Expected one sample, but got {len(found) or 'none'}. This learner takes {kind.noun}, {kind.sent_as}."
        )
    return _sample(*found[0], kind)


def take_samples(given: dict[str, Any], kind: SampleKind) -> list[Sample]:
    """Take several samples out of the arguments."""
    return [_sample("sample", item, kind) for item in _take_items(given, "samples")]


def take_lessons(given: dict[str, Any], kind: SampleKind) -> list[Item | InputError]:
    """Take an import's lessons out of the arguments. One that cannot be read is there as its error."""
    label, origins, as_files = given.pop("label", None), given.pop("origins", None), "file" in given
    items = _take_items(given, "lessons")
    if as_files:
        items = list(map(list, zip(items, _each(items, label, "label"), _each(items, origins, "origin"), strict=True)))
    if len(items) > limits.LESSONS_PER_REQUEST:
        raise InputError(f"Got {len(items):,} lessons. Send at most {limits.LESSONS_PER_REQUEST:,} at a time.")
    return [_lesson(item, label, kind) for item in items]


def _take_items(given: dict[str, Any], name: str) -> list[Any]:
    files, items = given.pop("file", None), given.pop(name, None)
    if files and items is None:
        return files
    if files or not isinstance(items, list):
        raise InputError(f"'{name}' is {quote(items)}. Send either a list, or files named 'file'.")
    return items


def _each(files: list[bytes], given: Any, what: str) -> list[Any]:
    if not isinstance(given, list):
        return [given] * len(files)
    if len(given) != len(files):
        raise InputError(f"Got {len(files)} files and {len(given)} {what}s. Send one {what}, or one each.")
    return given


def _lesson(item: Any, common_label: Any, kind: SampleKind) -> Item | InputError:
    if isinstance(item, dict) and len(names := item.keys() - {"label", "origin"}) == 1 and names <= set(_FIELDS):
        name = names.pop()
        value, label, origin = item[name], item.get("label", common_label), item.get("origin")
    elif isinstance(item, list) and len(item) in (2, 3):
        name, (value, label, origin) = "sample", [*item, None][:3]
    else:
        return InputError(f"The lesson is {quote(item)}. Send an object with 'label' and the sample, {kind.sent_as}.")
    try:
        sample = _sample(name, value, kind)
    except InputError as error:
        return error
    return (sample, label) if origin is None else (sample, label, origin)


def _sample(name: str, value: Any, kind: SampleKind) -> Sample:
    if name == "sample" and isinstance(value, dict) and len(value) == 1:
        ((inner_name, inner),) = value.items()
        # A row may have a single column called "text", but no cell is a list or an object.
        if inner_name in _FIELDS and (isinstance(inner, list | dict) or inner_name == kind.name == "text"):
            name, value = inner_name, inner
    return kind.from_wire(name, value)

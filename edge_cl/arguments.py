"""Checks of what verbs take beside a sample: labels, ids, names, and lists of samples."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from numbers import Integral
from typing import Any

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.settings import finite
from edge_cl.types import Label, Sample, Task

# Control characters drive terminals, and half a surrogate pair cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
IMPORT_PREFIX = "import-"
VOTES = {
    **dict.fromkeys(["true", "yes", "y", "1", "+1", "like", "liked", "up"], True),
    **dict.fromkeys(["false", "no", "n", "0", "-1", "dislike", "disliked", "down"], False),
}


def check_label(label: object, task: Task) -> Label:
    """Check a label for a task. Votes and numbers may be spelled out, as in a file or a query string."""
    if task == "classify":
        return check_label_name(label)
    return _vote(label) if task == "rank" else _number(label)


def check_label_name(label: object) -> str:
    """Check a class's name. Outer spaces are dropped, and an accent is the same however it was typed."""
    return unicodedata.normalize("NFC", _text("label", label, limits.LABEL_CHARACTERS))


def check_id(value: object) -> str:
    """Check the id of a lesson or an answer. A whole number stands for its digits."""
    if isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 10**limits.ID_CHARACTERS:
        return str(value)
    return _text("id", value, limits.ID_CHARACTERS)


def check_snapshot_name(name: object) -> str:
    return _text("snapshot name", name, limits.NAME_CHARACTERS)


def import_group() -> str:
    """A new name for an import that was given no group. Unlike other groups, it is many steps of `undo`."""
    return IMPORT_PREFIX + os.urandom(6).hex()


def check_group(group: object) -> str | None:
    return None if group is None else _text("group", group, limits.ID_CHARACTERS)


def check_origin(origin: object) -> str | None:
    """It is only a note, often a file's name, so it is made to fit rather than cost its lesson."""
    if origin is None:
        return None
    if not isinstance(origin, str | os.PathLike):
        raise InputError(f"The origin is {quote(origin)}, but must be text. Pass it as a string.")
    text = _UNPRINTABLE.sub("\ufffd", os.fsdecode(origin)).strip()
    return (text if len(text) <= limits.ID_CHARACTERS else "…" + text[1 - limits.ID_CHARACTERS :]) or None


def check_ids(ids: object, least: int) -> list[str]:
    """Each once, in order."""
    found = list(islice(each(ids, "ids"), limits.UNDO_DEPTH + 1))
    if not least <= len(found) <= limits.UNDO_DEPTH:
        count = f"More than {limits.UNDO_DEPTH:,}" if found else "No"
        raise InputError(f"{count} ids arrived. Give from {least} to {limits.UNDO_DEPTH:,} at a time.")
    return list(dict.fromkeys(map(check_id, found)))


def each(items: object, what: str) -> Iterator[Any]:
    """Iterate over a list, but not over the letters of one sentence or the keys of one row."""
    if isinstance(items, str | bytes | os.PathLike | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Expected a list of {what}, but got {quote(items)}. Put even a single one in a list.")
    return iter(items)


def check_samples(samples: object, least: int, most: int) -> list[Sample]:
    found = list(islice(each(samples, "samples"), most + 1))
    if not least <= len(found) <= most:
        count = f"More than {most:,}" if found else "No"
        raise InputError(f"{count} samples arrived. Give from {least} to {most:,} at a time.")
    return found


def check_pair(pair: object) -> tuple[Sample, Any]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"Expected a (sample, label) pair, but got {quote(pair)}.")
    return pair[0], pair[1]


def check_item(item: object) -> tuple[Sample, Any, str | None]:
    """An item of an import: a pair, which may be followed by its origin."""
    if isinstance(item, tuple | list) and len(item) == 3 and isinstance(item[2], str | os.PathLike | None):
        return item[0], item[1], check_origin(item[2])
    return *check_pair(item), None


def _text(what: str, value: object, most: int) -> str:
    if not isinstance(value, str):
        field = what.split()[-1]
        remedy = f"Pass its `.{field}`." if hasattr(value, field) else "Pass it as a string."
        raise InputError(f"The {what} is {quote(value)}, but must be text. {remedy}")
    text = value.strip()
    if not text:
        raise InputError(f"The {what} is empty. Give it at least one character.")
    if len(text) > most:
        raise InputError(f"The {what} {quote(text)} has {len(text):,} characters. Shorten it to {most} or fewer.")
    if found := _UNPRINTABLE.search(text):
        raise InputError(f"The {what} {quote(text)} holds the unprintable character {found[0]!r}. Remove it.")
    return text


def _vote(label: object) -> bool:
    if finite(label) in (0, 1):
        return bool(label)
    is_truth = isinstance(label, bool) or getattr(label, "dtype", None) == "bool"  # NumPy's, without importing it
    if (is_truth or isinstance(label, str)) and (word := str(label).strip().lower()) in VOTES:
        return VOTES[word]
    raise InputError(
        f"The label is {quote(label)}, but a ranking learner takes true for a like or false for a dislike."
    )


def _number(label: object) -> float:
    try:
        number = finite(float(label) if isinstance(label, str) else label)
    except ValueError:
        number = None
    if number is None:
        raise InputError(f"The label is {quote(label)}, but a regression learner takes a finite number, such as 21.5.")
    return number


def as_cell(text: str | None) -> str | None:
    """Users' text for a CSV file. A spreadsheet would run what begins like a formula."""
    return f"'{text}" if text and text[0] in "=+-@\t\r" else text

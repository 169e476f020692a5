"""Checks of the short texts that users choose: labels, lesson ids and snapshot names."""

import re
import unicodedata
from numbers import Integral

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.settings import finite
from edge_cl.types import Label, Task

# Control characters drive terminals, and half a surrogate pair cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_VOTES = {"true": True, "yes": True, "like": True, "1": True, "false": False, "no": False, "dislike": False, "0": False}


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
    if isinstance(label, bool | np.bool_) or finite(label) in (0, 1):
        return bool(label)
    if isinstance(label, str) and label.strip().lower() in _VOTES:
        return _VOTES[label.strip().lower()]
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

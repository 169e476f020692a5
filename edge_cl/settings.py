"""A learner's settings, and the check of each value that a user gives."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, get_args

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.regions import check_crop, check_regions
from edge_cl.types import OnDrift, Task

FIXED = ("backbone", "task", "head", "head_options", "period")


@dataclass(frozen=True)
class Settings:
    """Complete and checked. Those in `FIXED` never change; docs/python.md explains each."""

    backbone: str
    task: Task
    head: str
    max_decay: float
    head_options: dict[str, float] = field(default_factory=dict)
    sequential: bool = False
    unknown_threshold: float | None = None
    min_confidence: float | None = None
    caution: float | None = None
    on_drift: OnDrift = "warn"
    undo_depth: int = 200
    device: str = "auto"
    keep_samples: bool = False
    crop: dict[str, float] | None = None
    regions: dict[str, dict[str, float]] = field(default_factory=dict)
    period: float | None = None


def check_settings(given: Mapping[str, object]) -> dict[str, Any]:
    """Check each setting on its own, and leave out those that are None."""
    for name in given:
        if name not in _CHECKS:
            raise InputError(f"There is no setting {quote(name)}. The settings are {', '.join(_CHECKS)}.")
    return {name: _CHECKS[name](name, value) for name, value in given.items() if value is not None}


def check_count(name: str, value: object, least: int, most: float = math.inf) -> int:
    """Check a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        wanted = f"from {least} to {most}" if math.isfinite(most) else f"of at least {least}"
        raise _refusal(name, value, f"a whole number {wanted}")
    return int(value)


def finite(value: object) -> float | None:
    """The value as a float, if it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    try:
        return float(value) if math.isfinite(value) else None
    except OverflowError:
        return None


def _refusal(name: str, value: object, wanted: str) -> InputError:
    return InputError(f"{name} is {quote(value)}, but must be {wanted}.")


def _name(name: str, value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise _refusal(name, value, "a name")
    return text


def _one_of(choices: tuple[str, ...]) -> Callable[[str, object], str]:
    def check(name: str, value: object) -> str:
        if not isinstance(value, str) or value not in choices:
            raise _refusal(name, value, f"one of {', '.join(choices)}")
        return value

    return check


def _share(name: str, value: object) -> float:
    number = finite(value)
    if number is None or not 0 <= number <= 1:
        raise _refusal(name, value, "a number from 0 to 1")
    return number


def _period(name: str, value: object) -> float:
    number = finite(value)
    if number is None or not 1 / limits.CELL_MAGNITUDE <= number <= limits.CELL_MAGNITUDE:
        raise _refusal(name, value, "the length of the round scale, a number above 0 such as 10 or 360")
    return number


def _threshold(name: str, value: object) -> float | None:
    return None if isinstance(value, str) and value == "auto" else _share(name, value)


def _switch(name: str, value: object) -> bool:
    is_numpys = getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", None) == 0
    if not (isinstance(value, bool) or is_numpys):
        raise _refusal(name, value, "true or false")
    return bool(value)


def _options(name: str, value: object) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise _refusal(name, value, 'names with numbers, such as {"slots": 256}')
    options: dict[str, float] = {}
    for key, option in value.items():
        number = finite(option)
        if number is None:
            raise _refusal(f"The head option {quote(key)}", option, "a finite number")
        options[key] = int(option) if isinstance(option, Integral) else number
    return options


_CHECKS: dict[str, Callable[[str, object], Any]] = {
    "backbone": _name,
    "task": _one_of(get_args(Task)),
    "head": _name,
    "head_options": _options,
    "max_decay": _share,
    "sequential": _switch,
    "unknown_threshold": _threshold,
    "min_confidence": _threshold,
    "caution": _threshold,
    "on_drift": _one_of(get_args(OnDrift)),
    "undo_depth": lambda name, value: check_count(name, value, 0, limits.UNDO_DEPTH),
    "device": _name,
    "keep_samples": _switch,
    "crop": check_crop,
    "regions": check_regions,
    "period": _period,
}

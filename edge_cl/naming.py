"""How columns are named and spelled. Files, requests, messages and the learner all go by this, and so agree."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

from edge_cl import limits


def flatten(value: object, name: str = "", lists: bool = True, depth: int = 0) -> Iterator[tuple[str, object]]:
    """Give each value inside objects and, if asked, inside lists a name of its own.

    >>> dict(flatten({"ENERGY": {"Power": [900, 40]}, "on": True}))
    {'ENERGY.Power 1': 900, 'ENERGY.Power 2': 40, 'on': True}
    """
    if depth < limits.RECORD_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from flatten(inner, f"{name}.{key}" if name else str(key), lists, depth + 1)
    elif depth < limits.RECORD_DEPTH and lists and isinstance(value, list | tuple) and len(value) <= limits.COLUMNS:
        for place, inner in enumerate(value, 1):
            yield from flatten(inner, f"{name} {place}", lists, depth + 1)
    else:
        yield name, value


def respell(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The known name for each of those that has one. "Heat " stands for a "heat" that is not among them."""
    lacking = {_key(name): name for name in known if name not in names}
    spelled = {name: name if name in known else lacking.pop(_key(name), None) for name in names}
    return {name: own for name, own in spelled.items() if own is not None}


def match(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Like `respell`, but where no name fits, one side may have an object around all that the other has.

    >>> match(["Time", "ENERGY.Power"], ["Power"]), match(["Power"], ["ENERGY.Power"])
    ({'ENERGY.Power': 'Power'}, {'Power': 'ENERGY.Power'})
    """
    if found := respell(names, known):
        return found
    fits = [{inner[name]: own for name, own in respell(inner, known).items()} for inner in _objects(names)]
    fits += [{name: inner[own] for name, own in respell(names, inner).items()} for inner in _objects(known)]
    fits = list(filter(None, fits))
    return fits[0] if len(fits) == 1 else {}


def _objects(names: Collection[str]) -> list[dict[str, str]]:
    """For each object that holds values, their names within it, and their full ones."""
    objects: dict[str, dict[str, str]] = {}
    for name in names:
        outer, dot, inner = name.rpartition(".")
        if dot:
            objects.setdefault(outer, {})[inner] = name
    return list(objects.values())


def _key(name: str) -> str:
    """Many programs write a list's first value as "acc.0"."""
    return re.sub(r"\.(\d{1,4})\b", lambda place: f" {int(place[1]) + 1}", folded(name))


@lru_cache(4_096)  # the same names come with every row
def folded(text: str) -> str:
    """What is left of a name or label without its case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spelling_key(text: str) -> str:
    """What all spellings of a label or category share: "Open", " open" and "open." have one."""
    key = folded(text)
    return key.removesuffix(".") if key[-2:-1].isalpha() else key


def words(name: str) -> list[str]:
    """The words of a name, however they are joined.

    >>> words("tRel"), words("Time (s)"), words("seg_train2")
    (['t', 'rel'], ['time', 's'], ['seg', 'train'])
    """
    return re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))

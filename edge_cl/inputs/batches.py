"""Checks of arguments that hold several samples."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from edge_cl.errors import InputError, quote
from edge_cl.types import Sample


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

"""Internal: the kinds of sample. Each says how its samples are decoded, checked, sent and worded.

Each has a module of its name, with a `KIND`. It is imported when first asked for, and loads decoders only to decode.
"""

from functools import cache
from importlib import import_module
from typing import get_args

from edge_cl.kinds.base import SampleKind
from edge_cl.types import Kind

KIND_NAMES: tuple[Kind, ...] = get_args(Kind)


@cache
def kind_named(name: Kind) -> SampleKind:
    return import_module(f"edge_cl.kinds.{name}").KIND

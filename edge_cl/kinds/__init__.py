"""Internal: the kinds of sample. Shells look a kind up, and never branch on its name.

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

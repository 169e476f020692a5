"""Internal: a sample becomes an embedding."""

import os
from typing import TYPE_CHECKING

from edge_cl.backbones.base import Backbone, Identity
from edge_cl.backbones.plain import TableBackbone, VectorBackbone
from edge_cl.errors import InputError, quote

if TYPE_CHECKING:
    from edge_cl.devices import Profile


def open_backbone(name: str | os.PathLike[str], profile: "Profile", identity: Identity | None = None) -> Backbone:
    """Return the backbone of that name."""
    if name == "embedding":
        return VectorBackbone()
    if name == "table":
        return TableBackbone()
    raise InputError(f"There is no backbone called {quote(name)}.")

"""Chooses the tensor that a model's grid is made from, by one rule for every kind of model and source.

It is a feature map or patch tokens, between two blocks, three quarters of the way to the embedding. Earlier ones
show little but texture, and later ones little of their own place. The built-in models' grids lie there too.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Any, NamedTuple, TypeVar

from edge_cl_export.custom.source import Preprocessing

Tensor = TypeVar("Tensor", bound=Hashable)

_DEPTH = 0.75
_MOST_PLACES_A_SIDE = 256
_MOST_OTHER_TOKENS = 8  # class, distillation and register tokens


class Operation(NamedTuple):
    """What makes a tensor: its inputs that depend on the picture, and whether it is a convolution or linear layer."""

    inputs: Sequence[Any]
    is_layer: bool


class Places(NamedTuple):
    """How a tensor lies over the picture."""

    height: int
    width: int
    channels: int
    channels_first: bool = False

    def tokens(self, tensor: Any) -> Any:
        """A NumPy or torch tensor as (1, tokens, channels)."""
        if self.channels_first:
            return tensor.reshape(1, self.channels, -1).swapaxes(1, 2)
        return tensor.reshape(1, -1, self.channels)


def between_blocks(embedding: Tensor, makers: Mapping[Tensor, Operation]) -> list[Tensor]:
    """The tensors that every path from the picture to the embedding passes through, the most suitable first."""
    inputs: dict[Tensor, Sequence[Tensor]] = {}
    waiting = [embedding]
    while waiting:
        if (tensor := waiting.pop()) not in inputs:
            inputs[tensor] = makers[tensor].inputs if tensor in makers else ()
            waiting += inputs[tensor]
    order = list(TopologicalSorter(inputs).static_order())
    last_read = {source: position for position, tensor in enumerate(order) for source in inputs[tensor]}
    depths, layers, needed_until = {}, 0, 0
    for position, tensor in enumerate(order):
        layers += tensor in makers and makers[tensor].is_layer
        if layers and needed_until <= position:
            depths[tensor] = layers, position
        needed_until = max(needed_until, last_read.get(tensor, 0))
    # Of those after one layer the last is best: it has been through the activation.
    return sorted(depths, key=lambda tensor: (abs(depths[tensor][0] - _DEPTH * layers), -depths[tensor][1]))


def first_with_places(
    shapes: Iterable[tuple[Tensor, Sequence[int]]], picture: Preprocessing, channels_first: bool
) -> tuple[Tensor, Places] | None:
    """The first tensor that is a feature map or patch tokens. `channels_first` is the source's usual layout."""
    for tensor, shape in shapes:
        found = _feature_map(shape, picture, channels_first) if len(shape) == 4 else _patch_tokens(shape, picture)
        if found and 1 < min(found[:2]) <= max(found[:2]) <= _MOST_PLACES_A_SIDE:
            return tensor, found
    return None


def _feature_map(shape: Sequence[int], picture: Preprocessing, channels_first: bool) -> Places | None:
    """Its rows and columns are the two axes that are in the picture's proportion."""
    if shape[0] != 1:
        return None
    layouts = [Places(shape[1], shape[2], shape[3]), Places(shape[2], shape[3], shape[1], channels_first=True)]
    return min(
        reversed(layouts) if channels_first else layouts,
        key=lambda places: abs(math.log(places.height * picture.width / (places.width * picture.height))),
    )


def _patch_tokens(shape: Sequence[int], picture: Preprocessing) -> Places | None:
    tokens = math.prod(shape[:-1])
    for patch in range(1, min(picture.height, picture.width)):
        height, width = picture.height // patch, picture.width // patch
        if 0 <= tokens - height * width <= _MOST_OTHER_TOKENS:
            return Places(height, width, shape[-1])
    return None

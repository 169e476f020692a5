"""Makes a torch module give its grid's tokens beside its embedding."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn

from edge_cl_export.custom.grid import Operation, Places, between_blocks, first_with_places
from edge_cl_export.custom.source import Preprocessing
from edge_cl_export.folder import GridLayer

_LAYERS = ("Convolution", "Addmm", "Mm")


class _Outputs(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, model: nn.Module, tap: tuple[str, Places] | None) -> None:
        super().__init__()
        self.model, self.tap = model, tap

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        if self.tap is None:
            return (self.model(picture),)
        name, places = self.tap
        taken: list[Tensor] = []

        def take(_: nn.Module, inputs: Any, output: Any) -> None:
            taken.append(_first(output).clone())

        with self.model.get_submodule(name).register_forward_hook(take):
            embedding = self.model(picture)
        return embedding, places.tokens(taken[0])


def with_grid(model: nn.Module, preprocessing: Preprocessing) -> tuple[nn.Module, GridLayer | None]:
    """A module that gives a tuple: the embedding, and the tokens if one of the model's parts has suitable ones."""
    outputs, runs = {}, Counter[str]()

    def note(name: str, output: Any) -> None:
        runs[name] += 1
        if isinstance(tensor := _first(output), Tensor):
            outputs[name] = tensor.grad_fn, tuple(tensor.shape)

    hooks = [
        part.register_forward_hook(lambda _, inputs, output, name=name: note(name, output))
        for name, part in model.named_modules()
    ]
    picture = torch.zeros(1, len(preprocessing.mean), preprocessing.height, preprocessing.width, requires_grad=True)
    with torch.enable_grad():  # autograd's record of the run is the model's graph
        embedding = model.requires_grad_(False)(picture.clone()).grad_fn
    for hook in hooks:
        hook.remove()

    # Of parts that end together, the outermost is noted last.
    parts = {node: (name, shape) for name, (node, shape) in outputs.items() if runs[name] == 1}
    candidates = (parts[node] for node in between_blocks(embedding, _operations(embedding)) if node in parts)
    tap = first_with_places(candidates, preprocessing, channels_first=True)
    return _Outputs(model, tap).eval(), tap and GridLayer(f"output of {tap[0].removeprefix('model.')}", *tap[1][:3])


def _operations(last: Any) -> dict[Any, Operation]:
    operations, waiting = {}, [last]
    while waiting:
        if (node := waiting.pop()) is not None and node not in operations:
            inputs = [source for source, _ in node.next_functions if source is not None]
            operations[node] = Operation(inputs, node.name().startswith(_LAYERS))
            waiting += inputs
    return operations


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) and output else output

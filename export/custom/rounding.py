"""Rounds weights to int8 so that a layer's output changes least, rather than each weight.

The result is still float, but lies on the grid that either runtime's quantiser will choose, so they lose nothing more.
The method is that of GPTQ (arXiv:2210.17323), in the form that needs no inverse (LDLQ, arXiv:2307.13304).
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_cl_export.custom.source import Array

_STEPS = 127
_DAMPING = 0.01  # so that a direction which the pictures lack is not taken to be free
_BLOCK = 64
_PICTURES = 32
_PLACES_A_PICTURE = 72


def rounded(weights: Array, inputs: Array) -> Array:
    """Round (outputs, features) weights one feature at a time, each making up for the errors of those before.

    `inputs` are (examples, features). With `inputs.T @ inputs = R @ R.T` and R upper triangular, the outputs' squared
    error is `|errors @ R|²`, and feature i is the last to enter its column i.
    """
    moments = (inputs.T @ inputs).astype(np.float64)
    moments[np.diag_indices_from(moments)] += _DAMPING * moments.diagonal().mean() or 1
    factor = np.linalg.cholesky(moments[::-1, ::-1])[::-1, ::-1]
    feedback = np.ascontiguousarray((factor / factor.diagonal()).T, np.float32)

    scales = np.abs(weights).max(axis=1).clip(1e-30) / _STEPS
    exact = np.ascontiguousarray(weights.T / scales)
    sets_scale = np.abs(exact) == np.abs(exact).max(axis=0)
    errors = np.zeros_like(exact)
    for start in range(0, len(exact), _BLOCK):
        owed = feedback[start : start + _BLOCK, :start] @ errors[:start]
        for i in range(start, start + len(owed)):
            wanted = exact[i] + owed[i - start] + feedback[i, start:i] @ errors[start:i]
            errors[i] = np.where(sets_scale[i], 0, exact[i] - np.rint(wanted).clip(-_STEPS, _STEPS))
    return ((exact - errors) * scales).T


def round_module(module: Any, tensors: Sequence[Array]) -> None:
    """Round, in place, the convolutions and linear layers that a torch module runs on these inputs."""
    import torch

    seen: dict[Any, list[Array]] = defaultdict(list)
    random = np.random.default_rng(0)

    def note(layer: Any, arguments: Any) -> None:
        values = arguments[0]
        if isinstance(layer, torch.nn.Conv2d):
            padding = [size // 2 * gap for size, gap in zip(layer.kernel_size, layer.dilation, strict=True)]
            values = torch.nn.functional.unfold(values, layer.kernel_size, layer.dilation, padding, layer.stride).mT
        places = values.reshape(-1, values.shape[-1]).numpy()
        seen[layer].append(places[random.permutation(len(places))[:_PLACES_A_PICTURE]])

    # Not their subclasses, which may transform the weights before they use them.
    layers = [layer for layer in module.modules() if type(layer) in (torch.nn.Conv2d, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    with torch.no_grad():
        for tensor in tensors[:_PICTURES]:
            module(torch.from_numpy(tensor))
        for hook in hooks:
            hook.remove()
        for layer, places in seen.items():
            (_round_linear if isinstance(layer, torch.nn.Linear) else _round_convolution)(layer, np.vstack(places))


def _round_convolution(layer: Any, inputs: Array) -> None:
    groups = np.split(layer.weight.detach().flatten(1).numpy(), layer.groups), np.split(inputs, layer.groups, axis=1)
    layer.weight.copy_(layer.weight.new_tensor(np.vstack(list(map(rounded, *groups)))).reshape(layer.weight.shape))


def _round_linear(layer: Any, inputs: Array) -> None:
    """All features share one int8 range, of which a transformer's few huge ones would leave little to the rest.

    So half of their excess moves into the weights (SmoothQuant, arXiv:2211.10438).
    """
    import torch

    peaks = np.abs(inputs).max(axis=0)
    excess = np.sqrt(peaks / (np.median(peaks) or np.inf)).clip(min=1)
    weight = layer.weight.new_tensor(rounded(layer.weight.detach().numpy() * excess, inputs / excess)).contiguous()
    shrink = layer.weight.new_tensor(1 / excess)
    # Hooks on the layer, and other code that reads its weights, must find them as they were.
    layer.forward = lambda x: torch.nn.functional.linear(x * shrink, weight, layer.bias)

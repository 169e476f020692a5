"""MobileNetV3 (Howard et al., arXiv:1905.02244), over timm's weight names.

The weights tell each layer's size, and which blocks expand, or squeeze and excite. The rest is in `_Variant`.
"""

from typing import NamedTuple

import numpy as np

from .models import Affine, Weights, folded
from .network import Array, Network, T

_CHANNELS_A_BLOCK = 16


class _Variant(NamedTuple):
    blocks: tuple[int, ...]
    """How many each stage has."""
    halving: tuple[int, ...]
    """The stages whose first block has stride 2."""
    relu_stages: int
    """So many stages use ReLU, and the later ones hard swish."""


LARGE = _Variant(blocks=(1, 2, 3, 4, 2, 3), halving=(1, 2, 3, 5), relu_stages=3)
SMALL = _Variant(blocks=(1, 2, 3, 2, 3), halving=(0, 1, 2, 4), relu_stages=2)


def mobilenet_v3(variant: _Variant, net: Network[T], weights: Weights, example: Array) -> dict[str, T]:
    """The mean of the last feature map, and the last map of stride 16."""
    last = len(variant.blocks) - 1
    x = _stages(variant, net, weights, _stem(net, weights, net.input(example)), range(last))
    grid = net.tokens(x)
    x = _stages(variant, net, weights, x, range(last, last + 1))
    x = _pointwise(net, x, folded(weights, f"blocks.{last + 1}.0.conv", f"blocks.{last + 1}.0.bn1"))
    return {"output": net.tokens(net.average_pool(net.hard_swish(x))), "grid": grid}


def over_time(net: Network[T], weights: Weights, example: Array) -> dict[str, T]:
    """The large model's last map of stride 16, for a picture of any width, with each column as one token."""
    last = len(LARGE.blocks) - 1
    x = _stages(LARGE, net, weights, _stem(net, weights, net.input(example, any_width=True)), range(last))
    rows, channels = len(example) // 16, len(weights(f"blocks.{last - 1}.0.bn3.bias"))
    columns = net.transpose(net.reshape(net.tokens(x), [rows, -1, channels]), [1, 0, 2])
    return {"output": net.reshape(columns, [-1, rows * channels])}


def _stem(net: Network[T], weights: Weights, x: T) -> T:
    return net.hard_swish(net.convolve(x, *folded(weights, "conv_stem", "bn1"), (2, 2), (1, 1)))


def _stages(variant: _Variant, net: Network[T], weights: Weights, x: T, stages: range) -> T:
    for stage in stages:
        for block in range(variant.blocks[stage]):
            stride = 2 if block == 0 and stage in variant.halving else 1
            x = _block(net, weights, x, f"blocks.{stage}.{block}", stride, relu=stage < variant.relu_stages)
    return x


def _block(net: Network[T], weights: Weights, x: T, name: str, stride: int, relu: bool) -> T:
    """An inverted residual: expand, filter each channel, squeeze and excite, and project."""

    def activated(y: T) -> T:
        return y if relu else net.hard_swish(y)  # ReLU is part of the convolution

    if f"{name}.conv_pwl.weight" in weights:
        expansion = folded(weights, f"{name}.conv_pw", f"{name}.bn1")
        depthwise = folded(weights, f"{name}.conv_dw", f"{name}.bn2")
        projection = folded(weights, f"{name}.conv_pwl", f"{name}.bn3")
        y, channels = activated(_pointwise(net, x, _more_outputs(expansion), relu)), expansion[0].shape[1]
    else:
        depthwise = folded(weights, f"{name}.conv_dw", f"{name}.bn1")
        projection = folded(weights, f"{name}.conv_pw", f"{name}.bn2")
        y, channels = x, len(depthwise[0])
    y = activated(net.convolve_depthwise(y, *_more_outputs(depthwise), stride, relu))
    if f"{name}.se.conv_reduce.weight" in weights:
        reduce, expand = (weights.layer(f"{name}.se.conv_{part}") for part in ("reduce", "expand"))
        squeezed = _pointwise(net, net.average_pool(y), _more_inputs(reduce), relu=True)
        y = net.multiply(y, net.hard_sigmoid(_pointwise(net, squeezed, _more_outputs(expand))))
    y = _pointwise(net, y, _more_inputs(projection))
    return net.add(y, x) if stride == 1 and channels == len(projection[0]) else y


def _pointwise(net: Network[T], x: T, layer: Affine, relu: bool = False) -> T:
    return net.convolve(x, *layer, (1, 1), (0, 0), relu)


def _more_outputs(layer: Affine) -> Affine:
    weight, bias = layer
    return _padded(weight, axis=0), _padded(bias, axis=0)


def _more_inputs(layer: Affine) -> Affine:
    weight, bias = layer
    return _padded(weight, axis=1), bias


def _padded(values: Array, axis: int) -> Array:
    """Add channels of zeros. onnxruntime has fast depthwise kernels only for whole blocks of channels."""
    widths = [(0, 0)] * values.ndim
    widths[axis] = 0, -values.shape[axis] % _CHANNELS_A_BLOCK
    return np.pad(values, widths)

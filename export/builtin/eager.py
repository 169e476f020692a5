"""Runs a model in float32 NumPy: slow, but independent of every runtime."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .network import Array, Network, Pair


class Eager(Network[Array]):
    """Feature maps are (height, width, channels). `ranges` notes what each would-be quantised one spanned."""

    def __init__(self) -> None:
        self.ranges: dict[str, tuple[float, float]] = {}

    def input(self, example: Array, any_width: bool = False) -> Array:
        return example

    def constant(self, values: Array) -> Array:
        return values

    def quantised(self, x: Array, name: str) -> Array:
        self.ranges[name] = float(x.min()), float(x.max())
        return x

    def convolve(self, x: Array, weight: Array, bias: Array, stride: Pair, padding: Pair, relu: bool = False) -> Array:
        return self.add(
            np.tensordot(_windows(x, weight.shape[2:], stride, padding), weight.T, ([4, 3, 2], [0, 1, 2])), bias, relu
        )

    def convolve_depthwise(self, x: Array, weight: Array, bias: Array, stride: int, relu: bool = False) -> Array:
        padding = weight.shape[-1] // 2
        windows = _windows(x, weight.shape[2:], (stride, stride), (padding, padding))
        return self.add(np.einsum("hwcij,cij->hwc", windows, weight[:, 0]), bias, relu)

    def hard_sigmoid(self, x: Array) -> Array:
        return (x / 6 + 0.5).clip(0, 1)

    def multiply(self, x: Array, factors: Array) -> Array:
        return x * factors

    def average_pool(self, x: Array) -> Array:
        return x.mean(axis=(0, 1), keepdims=True)

    def max_pool(self, x: Array) -> Array:
        return _windows(x, (3, 3), (2, 2), (1, 1)).max(axis=(3, 4))

    def tokens(self, x: Array) -> Array:
        return x.reshape(-1, x.shape[-1])

    def linear(self, x: Array, weight: Array, bias: Array, exact: bool = False) -> Array:
        return x @ weight.T + bias

    def layer_norm(self, x: Array, weight: Array, bias: Array, epsilon: float) -> Array:
        return (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + epsilon) * weight + bias

    def gelu(self, x: Array) -> Array:
        # NumPy has no erf. This approximation of x Φ(x) is within 0.001 (Hendrycks and Gimpel, 2016).
        return 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))

    def softmax(self, x: Array) -> Array:
        powers = np.exp(x - x.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    def add(self, a: Array, b: Array, relu: bool = False) -> Array:
        return np.maximum(a + b, 0) if relu else a + b

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def reshape(self, x: Array, shape: Sequence[int]) -> Array:
        return x.reshape(shape)

    def transpose(self, x: Array, axes: Sequence[int]) -> Array:
        return np.ascontiguousarray(x.transpose(axes))

    def concatenate(self, a: Array, b: Array) -> Array:
        return np.concatenate([a, b])

    def head(self, x: Array, like: Array) -> Array:
        return x[: len(like)]

    def mean(self, x: Array) -> Array:
        return x.mean(axis=0, keepdims=True)


def _windows(x: Array, size: tuple[int, ...], stride: Pair, padding: Pair) -> Array:
    """A view of shape (height, width, channels, *size)."""
    padded = np.pad(x, [(padding[0],) * 2, (padding[1],) * 2, (0, 0)])
    return sliding_window_view(padded, (*size, 1))[:: stride[0], :: stride[1], ..., 0]

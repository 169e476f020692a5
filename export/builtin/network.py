"""The operations that the built-in models are made of."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Pair: TypeAlias = tuple[int, int]
Ranges: TypeAlias = Mapping[str, Sequence[float]]
T = TypeVar("T")


class Network(ABC, Generic[T]):
    """Carries out or writes down operations on tensors of type `T`.

    A tensor is a feature map, in whichever layout the runtime likes, or tokens of shape (count, features).
    Weights are in PyTorch's layout.
    """

    @abstractmethod
    def input(self, example: Array, any_width: bool = False) -> T:
        """The feature map that is fed in, given an example of shape (height, width, channels)."""

    @abstractmethod
    def constant(self, values: Array) -> T: ...

    @abstractmethod
    def quantised(self, x: T, name: str) -> T:
        """Keep the map in 8 bits, over the range calibrated for `name`. So are the weights of a convolution of it."""

    @abstractmethod
    def convolve(self, x: T, weight: Array, bias: Array, stride: Pair, padding: Pair, relu: bool = False) -> T: ...

    @abstractmethod
    def convolve_depthwise(self, x: T, weight: Array, bias: Array, stride: int, relu: bool = False) -> T:
        """Convolve each channel with its own square kernel, padded by half its side. Always in float."""

    @abstractmethod
    def hard_sigmoid(self, x: T) -> T:
        """`clip(x / 6 + 1 / 2, 0, 1)`."""

    def hard_swish(self, x: T) -> T:
        return self.multiply(x, self.hard_sigmoid(x))

    @abstractmethod
    def multiply(self, x: T, factors: T) -> T:
        """Multiply a feature map by one of the same size, or by one of a single place."""

    @abstractmethod
    def average_pool(self, x: T) -> T:
        """The mean of a feature map, as a map of one place."""

    @abstractmethod
    def max_pool(self, x: T) -> T:
        """Pool a map without negative values over 3×3, with stride 2 and padding 1."""

    @abstractmethod
    def tokens(self, x: T) -> T:
        """Turn a feature map into one token a position, row by row."""

    @abstractmethod
    def linear(self, x: T, weight: Array, bias: Array, exact: bool = False) -> T:
        """`x Wᵀ + b`, in int8 unless `exact`. The range of `x` is measured as it passes, with no calibration."""

    def linear_by_token(self, x: T, weight: Array, bias: Array) -> T:
        """Like `linear`, with a range for each token, so that one token's outliers do not blur the others."""
        return self.linear(x, weight, bias)

    @abstractmethod
    def layer_norm(self, x: T, weight: Array, bias: Array, epsilon: float) -> T: ...

    @abstractmethod
    def gelu(self, x: T) -> T: ...

    @abstractmethod
    def softmax(self, x: T) -> T: ...

    @abstractmethod
    def add(self, a: T, b: T, relu: bool = False) -> T: ...

    @abstractmethod
    def matmul(self, a: T, b: T) -> T: ...

    @abstractmethod
    def reshape(self, x: T, shape: Sequence[int]) -> T: ...

    @abstractmethod
    def transpose(self, x: T, axes: Sequence[int]) -> T: ...

    @abstractmethod
    def concatenate(self, a: T, b: T) -> T:
        """The tokens of `a`, then those of `b`."""

    @abstractmethod
    def head(self, x: T, like: T) -> T:
        """The first tokens of `x`, as many as `like` has."""

    @abstractmethod
    def mean(self, x: T) -> T:
        """The mean token, of shape (1, features)."""


def quantise_weights(weight: Array) -> tuple[Array, Array]:
    """Round to int8, with one scale for each output channel."""
    scales = np.maximum(np.abs(weight).reshape(len(weight), -1).max(axis=1), 1e-6).astype(np.float32) / 127
    steps = weight / scales.reshape(-1, *[1] * (weight.ndim - 1))
    rounded = np.rint(steps)
    if weight.ndim == 4:
        rounded += _corrections((steps - rounded).reshape(-1, weight[0, 0].size)).reshape(weight.shape)
    return rounded.clip(-127, 127).astype(np.int8), scales


def _corrections(errors: Array) -> Array:
    """Round the closest calls the other way, until each kernel's errors cancel (SQuant, arXiv:2202.07471).

    Over a smooth part of a picture, a kernel's error is the sum of its weights' errors.
    """
    excess = np.rint(errors.sum(axis=1, keepdims=True))
    ranks = np.argsort(-errors * np.sign(excess), kind="stable").argsort()
    return np.sign(excess) * (ranks < np.abs(excess))


def quantise_bias(bias: Array, scales: Array) -> Array:
    """Round to int32, leaving the accumulator room for the products."""
    return np.rint(bias / scales).clip(-(2**30), 2**30).astype(np.int32)


def quantise_range(low: float, high: float) -> tuple[np.float32, int]:
    """The scale and zero point that spread a range over 0 to 255."""
    scale = np.float32((high - low) / 255)
    return scale, round(-low / float(scale))

"""A small network that learns from one sample at a time, with an optimiser of its own for each layer.

It is float32 and works in place, because the experiments take millions of steps. Each layer's last input is a
constant 1, so the bias is a weight like any other.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.blas import saxpy, sgemm, sger

from edge_cl.heads.rules import FadeAdamRule, FadeRule
from edge_cl.types import Matrix, Vector


def initial_weights(rng: np.random.Generator, outputs: int, inputs: int) -> Matrix:
    """PyTorch's default for a linear layer, with the biases as the last column."""
    return (rng.uniform(-1, 1, (outputs, inputs + 1)) / math.sqrt(inputs)).astype(np.float32)


def outer(column: Vector, row: Vector) -> Matrix:
    """`np.outer`, in less than half the time."""
    return sgemm(1.0, row[:, None], column[None]).T


class Layer(Protocol):
    """Its weights are `scale * weights`."""

    weights: Matrix
    scale: float

    def update(self, error: Vector, x: Vector, slope: Vector | None) -> None:
        """Learn from δ, the input and, in the last layer, the loss's curvature c."""


class Sgd:
    """w ← (1 − λ) w + α δ x. With `clip` = κ, w then stays within κ times the bound it was drawn from."""

    def __init__(self, weights: Matrix, step: float, decay: float = 0.0, clip: float | None = None) -> None:
        if decay and clip:
            raise ValueError("Give decay or clip, not both.")
        self.weights, self.scale, self.step, self.decay = weights, 1.0, step, decay
        self.bound = None if clip is None else np.float32(clip / math.sqrt(weights.shape[1] - 1))

    def update(self, error: Vector, x: Vector, slope: Vector | None) -> None:
        # Decay goes into one factor, which spares a pass over the weights.
        self.scale *= 1 - self.decay
        if self.scale < 1e-3:
            self.weights *= self.scale
            self.scale = 1.0
        sger(self.step / self.scale, x, error, a=self.weights.T, overwrite_a=True)
        if self.bound is not None:
            self.weights.clip(-self.bound, self.bound, out=self.weights)


class AdamW:
    """Adam with decoupled decay, w ← (1 − λ) w + α m̂ / (√v̂ + ε). PyTorch's `weight_decay` is λ / α."""

    def __init__(self, weights: Matrix, step: float, decay: float = 0.0) -> None:
        self.weights, self.scale, self.step, self.decay, self.count = weights, 1.0, step, decay, 0
        self.momentum, self.power, self.move = np.zeros((3, *weights.shape), np.float32)

    def update(self, error: Vector, x: Vector, slope: Vector | None) -> None:
        self.count += 1
        for moment, rate, column, row in (
            (self.momentum, FadeAdamRule.MOMENTUM, error, x),
            (self.power, FadeAdamRule.POWER, error * error, x * x),
        ):
            sgemm(1 - rate, row[:, None], column[None], rate, moment.T, overwrite_c=True)
        correction = math.sqrt(1 - FadeAdamRule.POWER**self.count)
        np.sqrt(self.power, out=self.move)
        self.move += FadeAdamRule.EPSILON * correction
        np.divide(self.momentum, self.move, out=self.move)
        if self.decay:
            self.weights *= 1 - self.decay
        step = self.step * correction / (1 - FadeAdamRule.MOMENTUM**self.count)
        saxpy(self.move.ravel(), self.weights.ravel(), a=step)


class FadeLayer:
    """A last layer that learns by the product's own rule."""

    def __init__(self, weights: Matrix, step: float, meta_step: float, log_decay: float) -> None:
        self.rule = FadeRule((len(weights), weights.shape[1]), step, meta_step, log_decay, np.float32)
        self.weights = self.rule.weights = weights
        self.scale = 1.0

    def update(self, error: Vector, x: Vector, slope: Vector | None) -> None:
        assert slope is not None
        self.rule.update(outer(error, x), outer(slope, x * x))


class Method(NamedTuple):
    """How the hidden layers learn, and how the last one does: each makes a layer from its first weights."""

    hidden: Callable[[Matrix], Layer]
    last: Callable[[Matrix], Layer]


class Network:
    """Fully connected, with rectifiers that let `leak` of a negative value through."""

    def __init__(self, sizes: Sequence[int], method: Method, rng: np.random.Generator, leak: float = 0.0) -> None:
        weights = [initial_weights(rng, outputs, inputs) for inputs, outputs in pairwise(sizes)]
        self.layers = [*map(method.hidden, weights[:-1]), method.last(weights[-1])]
        self.inputs = [np.ones(size + 1, np.float32) for size in sizes[:-1]]
        self.gates = [np.zeros(size, np.float32) for size in sizes[1:-1]]
        self.leak = np.float32(leak)

    def forward(self, x: Vector) -> Vector:
        self.inputs[0][:-1] = x
        for index, gate in enumerate(self.gates):
            z = self._apply(index)
            np.maximum(np.sign(z), self.leak, out=gate)
            np.multiply(z, gate, out=self.inputs[index + 1][:-1])
        return self._apply(-1)

    def backward(self, error: Vector, slope: Vector) -> None:
        """Learn from the last `forward`, given δ and c at the outputs."""
        for index in range(len(self.gates), 0, -1):
            layer = self.layers[index]
            below = error.dot(layer.weights)[:-1] * self.gates[index - 1]
            if layer.scale != 1:
                below *= layer.scale
            layer.update(error, self.inputs[index], slope if layer is self.layers[-1] else None)
            error = below
        self.layers[0].update(error, self.inputs[0], None)

    def _apply(self, index: int) -> Vector:
        layer = self.layers[index]
        z = layer.weights.dot(self.inputs[index])
        return z if layer.scale == 1 else z * layer.scale


def sgd(step: float, decay: float = 0.0, clip: float | None = None) -> Method:
    return Method(*2 * [lambda weights: Sgd(weights, step, decay, clip)])


def adamw(step: float, decay: float) -> Method:
    return Method(*2 * [lambda weights: AdamW(weights, step, decay)])


def fixed_last_decay(step: float, decay: float) -> Method:
    return Method(lambda weights: Sgd(weights, step), lambda weights: Sgd(weights, step, decay))


def fade_sgd(step: float, meta_step: float, log_decay: float) -> Method:
    return Method(lambda weights: Sgd(weights, step), lambda weights: FadeLayer(weights, step, meta_step, log_decay))

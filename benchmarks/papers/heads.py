"""The heads `experts` and `attention`. They follow the head protocol, but are no part of the product."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from edge_cl.heads.base import Decay, Shape
from edge_cl.heads.linear import LinearHead, softmax
from edge_cl.heads.moments import FAR, Moments
from edge_cl.types import Arrays, Matrix, Vector


class Experiment(LinearHead):
    """A head whose state is the attributes named in `arrays`. Nothing decays, and `sequential` has no effect."""

    default_max_decay = 0.0
    arrays: ClassVar[tuple[str, ...]]
    weights: Matrix

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.columns = Moments(shape.dimension)

    def is_sound(self) -> bool:
        return bool(np.isfinite(self.weights).all())

    def decay(self) -> Decay:
        return Decay(0.0, np.zeros(self.labels), 0.0)

    def widen(self, dimension: int) -> None:
        self.weights = _lengthened(self.weights, -1, dimension)
        self.columns.widen(dimension)

    def save(self) -> Arrays:
        return {**super().save(), **self.columns.save("column"), **{name: getattr(self, name) for name in self.arrays}}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self.columns.load("column", arrays)
        for name in self.arrays:
            setattr(self, name, arrays[name].copy())

    def _embedding(self, x: Vector) -> Vector:
        """A table row is standardised and made unit length."""
        if not self.shape.table:
            return x
        row = self.columns.standardise(x, FAR)
        return row / (math.hypot(*row) or 1)

    def _admit(self, x: Vector) -> Vector:
        """Make room for a lesson's label, and give its embedding."""
        if self.shape.table:
            self.columns.observe(x)
        self.weights = _lengthened(self.weights, -2, max(self.labels, 1))
        return self._embedding(x)


class Experts(Experiment):
    """A shared pool of 32 keys with linear experts, after arXiv:2601.20894. H counts each member's recent uses.

        chosen = top-2(key·x − routing · log(1 + H));   ω = softmax(key·x / 0.05);   ψ = 1 / (1 + modulation · H)
        logits = Σ ω W_e x;   W_e += 4 ψ ω (onehot − p) xᵀ;   key ← unit(key + 0.2 ψ (x − key))

    The routing penalty applies only while learning. Setting an option to 0 takes that part out.
    """

    name = "experts"
    tasks = ("classify",)
    defaults: ClassVar[Mapping[str, float]] = {"routing": 0.1, "modulation": 0.1}
    arrays = ("weights", "keys", "recent_uses", "uses")
    POOL, CHOSEN, TEMPERATURE, STEP, KEY_STEP, LEAK = 32, 2, 0.05, 4.0, 0.2, 0.001

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        keys = np.random.default_rng(0).standard_normal((self.POOL, shape.dimension), np.float32)
        self.keys = keys / np.linalg.norm(keys, axis=1, keepdims=True)
        self.weights = np.zeros((self.POOL, 1, shape.dimension), np.float32)
        self.recent_uses, self.uses = np.zeros((2, self.POOL))

    def evenness(self) -> float:
        """The entropy of the pool's use, from 0 for one member to 1 for all alike."""
        shares = self.uses[self.uses > 0] / self.uses.sum()
        return float(-shares @ np.log(shares) / math.log(self.POOL))

    def widen(self, dimension: int) -> None:
        super().widen(dimension)
        self.keys = _lengthened(self.keys, -1, dimension)

    def _read(self, x: Vector, penalty: Vector | float) -> tuple[np.ndarray, Vector, Vector]:
        """The chosen members, ω and p."""
        match = self.keys @ x
        chosen = np.argsort(penalty - match, kind="stable")[: self.CHOSEN]
        mix = softmax(match[chosen] / self.TEMPERATURE)
        return chosen, mix, softmax(mix @ (self.weights[chosen] @ x))

    def _probabilities(self, x: Vector) -> Vector:
        return self._read(self._embedding(x), 0.0)[2]

    def _value(self, x: Vector) -> float:
        raise self._cannot("give a number")

    def _learn(self, x: Vector, target: float) -> None:
        x = self._admit(x)
        chosen, mix, p = self._read(x, self.shape.options["routing"] * np.log1p(self.recent_uses))
        plasticity = 1 / (1 + self.shape.options["modulation"] * self.recent_uses[chosen])
        ascent = np.outer(np.eye(1, len(p), int(target), np.float32) - p, x)
        for member, share, pace in zip(chosen, mix.tolist(), plasticity.tolist(), strict=True):
            self.weights[member] += self.STEP * pace * share * ascent
            key = self.keys[member] + self.KEY_STEP * pace * (x - self.keys[member])
            self.keys[member] = key / np.linalg.norm(key)
        self.recent_uses *= 1 - self.LEAK
        self.recent_uses[chosen] += 1
        self.uses[chosen] += 1


class Attention(Experiment):
    """Linear attention over all lessons, after arXiv:2605.28705: the answer to q is mean(y xᵀq), so ŵ = mean(y x).

    That is a running mean, and needs no stored prompt. For classes y is one-hot.
    """

    name = "attention"
    tasks = ("classify", "regress")
    arrays = ("weights", "length")

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.weights = np.zeros((1, shape.dimension))
        self.length = np.zeros(1, np.int64)

    def extend(self, x: Matrix, y: Matrix) -> None:
        """Add samples to the prompt, one a row."""
        self.length += len(x)
        self.weights += (y.T @ x - len(x) * self.weights) / self.length

    def _probabilities(self, x: Vector) -> Vector:
        return softmax(self.labels * self.weights @ self._embedding(x))

    def _value(self, x: Vector) -> float:
        return float(self.weights[0] @ self._embedding(x))

    def _learn(self, x: Vector, target: float) -> None:
        x = self._admit(x)
        self.extend(x[None], np.array([[target]]) if self.regress else np.eye(1, self.labels, int(target)))


def _lengthened(array: Matrix, axis: int, length: int) -> Matrix:
    missing = length - array.shape[axis]
    return np.insert(array, [array.shape[axis]] * missing, 0, axis) if missing else array

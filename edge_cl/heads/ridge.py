"""The head `ridge`: least squares on all lessons so far, whatever their order, without keeping them.

It is our closed-form counterpart of TFGN's dense read and protected write (arXiv:2605.15053). Nothing decays,
so it cannot follow a relabelling. The bias is not penalised, and a table's columns count as standardised.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Decay, Shape
from edge_cl.heads.linear import LinearHead
from edge_cl.heads.moments import Moments
from edge_cl.types import Arrays, Matrix, Vector

LOWEST_RIDGE, HIGHEST_RIDGE = 1e-6, 1e6
BLOCK = 128


def least_squares_step(weights: Matrix, inverse: Matrix, x: Vector, y: Vector) -> None:
    """One step of recursive least squares, in place, from P = I / ridge:

        v = P x;   k = v / (1 + xᵀv);   W ← W + (y − W x) kᵀ;   P ← P − k vᵀ

    P shrinks along the inputs seen so far, so the write k points away from them.
    """
    v = inverse @ x
    damping = 1 + x @ v
    weights += np.outer(y - weights @ x, v / damping)
    # As a square, the change keeps P exactly symmetric. In blocks, it needs no second matrix of P's size.
    root = v / np.sqrt(damping)
    for start in range(0, len(root), BLOCK):
        inverse[start : start + BLOCK] -= np.outer(root[start : start + BLOCK], root)


class Ridge(LinearHead):
    """Ridge regression on the one-hot label, or on the number for `regress`.

    For embeddings, `square` is P and `cross` is W of `least_squares_step`. A table's scale changes with every row,
    which P cannot follow. There they are XᵀX and YᵀX of the standardised columns, and each answer solves for W.
    """

    name = "ridge"
    default_max_decay = 0.0
    defaults: ClassVar[Mapping[str, float]] = {"ridge": 1.0}

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.ridge = shape.options["ridge"]
        self.inputs = Moments(0)
        self.mean_output: Vector = np.zeros(0)
        self.square: Matrix = np.zeros((0, 0))
        self.cross: Matrix = np.zeros((0, 0))
        self._add_outputs()
        self._add_inputs(0, shape.dimension)

    @classmethod
    def check_options(cls, options: Mapping[str, float]) -> None:
        if not LOWEST_RIDGE <= options.get("ridge", 1.0) <= HIGHEST_RIDGE:
            raise InputError(
                f"The head option 'ridge' is {options['ridge']:g}. "
                f"Give a number from {LOWEST_RIDGE:g} to {HIGHEST_RIDGE:g}."
            )

    @classmethod
    def full_size(cls, dimension: int, labels: int, table: bool, grid: int, options: Mapping[str, float]) -> int:
        return 8 * dimension * (dimension + labels)

    def outputs(self, x: Vector) -> Vector:
        """The fitted one-hot label, or number."""
        inputs = self._inputs(x)
        if not self.shape.table:
            return self.mean_output + self.cross @ (inputs - self.inputs.mean)
        system = self.square + self.ridge * np.eye(len(inputs))
        return self.mean_output + self.cross @ np.linalg.solve(system, self.inputs.standardise(inputs))

    def exemplars(self, places: list[int]) -> Matrix:
        return self._extremes(self.inputs, places)

    def is_sound(self) -> bool:
        finite = np.isfinite(self.cross).all() and np.isfinite(self.square.diagonal()).all()
        return bool(finite) and self.inputs.is_sound() and self.targets.is_sound()

    def decay(self) -> Decay:
        return Decay(0.0, np.zeros(self.labels), 0.0)

    def input_moments(self) -> tuple[Vector, Vector]:
        return self.inputs.mean[: self.dimension], self.inputs.spread[: self.dimension]

    def widen(self, dimension: int) -> None:
        self._add_inputs(self.dimension, dimension - self.dimension)
        self.dimension = dimension

    def save(self) -> Arrays:
        fit = {"mean_output": self.mean_output, "square": self.square, "cross": self.cross}
        return {**super().save(), **self.inputs.save("input"), **fit}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self.inputs.load("input", arrays)
        self.mean_output, self.square, self.cross = (arrays[name].copy() for name in ("mean_output", "square", "cross"))

    def _probabilities(self, x: Vector) -> Vector:
        # Fitted one-hots sum to 1, but leave the right label too little when there are many. Squares sharpen them.
        sharpened = np.maximum(self.outputs(x), 1e-6) ** 2
        return sharpened / sharpened.sum()

    def _value(self, x: Vector) -> float:
        return self.outputs(x)[0]

    def _learn(self, x: Vector, target: float) -> None:
        self._add_outputs()
        outputs = len(self.mean_output)
        if self.sequential:
            self._add_inputs(len(self.square), self.dimension + outputs - len(self.square))
        inputs = self._inputs(x)
        y = np.array([target]) if self.regress else np.arange(outputs) == target
        # Welford: deviations from the means so far, weighted thus, add up to the scatter about the final means.
        count = self.inputs.count + 1
        weight = math.sqrt(1 - 1 / count)
        dx, dy = weight * (inputs - self.inputs.mean), weight * (y - self.mean_output)
        self.mean_output += (y - self.mean_output) / count
        spread = self.inputs.spread
        self.inputs.observe(inputs)
        if self.shape.table:
            scale = self.inputs.scale()
            rescale, dx = spread / scale, dx / scale
            self.square = self.square * np.outer(rescale, rescale) + np.outer(dx, dx)
            self.cross = self.cross * rescale + np.outer(dy, dx)
        else:
            least_squares_step(self.cross, self.square, dx, dy)

    def _inputs(self, x: Vector) -> Vector:
        return np.concatenate([x, self._context(len(self.square) - self.dimension)])

    def _add_outputs(self) -> None:
        if missing := (1 if self.regress else self.labels) - len(self.mean_output):
            self.mean_output = np.pad(self.mean_output, (0, missing))
            self.cross = np.pad(self.cross, ((0, missing), (0, 0)))

    def _add_inputs(self, start: int, count: int) -> None:
        """Insert inputs that have been 0 so far."""
        if not count:
            return
        places, added = [start] * count, np.arange(start, start + count)
        self.inputs.mean, self.inputs.spread = (np.insert(a, places, 0) for a in (self.inputs.mean, self.inputs.spread))
        self.cross = np.insert(self.cross, places, 0, axis=1)
        self.square = np.insert(np.insert(self.square, places, 0, axis=0), places, 0, axis=1)
        if not self.shape.table:
            self.square[added, added] = 1 / self.ridge

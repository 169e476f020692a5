"""The heads `fade`, `fade-adam` and `fade-idbd`: one linear layer that learns by a rule of `rules`.

The paper's inputs have coordinates of size 1, beside a constant 1 for the bias. So an embedding is multiplied by
√dimension, a table's columns and a regression's target are standardised, and α is `step` / ‖x‖², which makes one
`step` suit any width. For embeddings that is a constant.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Decay, Shape
from edge_cl.heads.linear import LinearHead, softmax
from edge_cl.heads.moments import FAR, WaryMoments
from edge_cl.heads.rules import LOWEST_LOG, FadeAdamRule, FadeIdbdRule, FadeRule
from edge_cl.types import Arrays, Mask, Matrix, Vector

RANGES = {"step": (1e-6, 1e3), "meta_step": (0.0, 1e3), "log_decay": (LOWEST_LOG, 0.0)}
LARGEST_WEIGHT = 1e9
LEAP = 1.02
# A softmax's error levels off and a regression's does not, so a regression takes this share of `step`.
REGRESSION_GAIN = 1 / 8


class Fade(LinearHead):
    """FADE on gradient descent. Weights are (outputs, bias + coordinates + previous label)."""

    name = "fade"
    default_max_decay = 0.1
    defaults: ClassVar[Mapping[str, float]] = {"step": 2.0, "meta_step": 2.0, "log_decay": -9.2}
    rule_type: ClassVar[type[FadeRule]] = FadeRule

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.columns = WaryMoments(shape.dimension if shape.table else 0)
        self.rule = self._new_rule(self._outputs(), 1 + shape.dimension)
        self.peak = 0.0

    @classmethod
    def check_options(cls, options: Mapping[str, float]) -> None:
        for name, value in options.items():
            low, high = RANGES[name]
            if not low <= value <= high:
                raise InputError(f"The head option {name!r} is {value:g}. Give a number from {low:g} to {high:g}.")

    def exemplars(self, places: list[int]) -> Matrix:
        return self._extremes(self.columns, places)

    def is_sound(self) -> bool:
        weights_are_sane = bool(np.abs(self.rule.weights).max() < LARGEST_WEIGHT)
        return weights_are_sane and self.targets.is_sound() and self.columns.is_sound()

    def decay(self) -> Decay:
        """Each weight's present λ, counted by the weight's size."""
        size = np.abs(self.rule.weights)
        lost = (np.exp(self.rule.log_decay).clip(0, self.max_decay) * size).sum(axis=1)
        held = size.sum(axis=1) + 1e-300
        return Decay(float(lost.sum() / held.sum()), (lost / held)[: self.labels], self.peak)

    def input_moments(self) -> tuple[Vector, Vector]:
        return self.columns.mean, self.columns.spread

    def widen(self, dimension: int) -> None:
        self._grow(len(self.rule.weights), dimension, self._context_width())
        self.columns.widen(dimension)

    def forget(self, label: int) -> None:
        """Drop the label's weights, and start every trace, moment and learned rate afresh.

        A softmax's rows sum to about zero, so the others would spell out the dropped one. Centring them removes
        that and changes no answer.
        """
        if self.shape.task != "classify":
            raise self._cannot("forget a label")
        weights = np.delete(self.rule.weights[: self.labels], label, axis=0)
        if label < self._context_width():
            weights = np.delete(weights, 1 + self.dimension + label, axis=1)
        self.labels -= 1
        self.rule = self._new_rule(self._outputs(), weights.shape[1])
        if self.labels:
            self.rule.weights[: self.labels] = weights - weights.mean(axis=0)
            self.columns.drop_values()
        else:
            self.columns = WaryMoments(len(self.columns.mean))
        if self.previous is not None:
            self.previous = None if self.previous == label else self.previous - (self.previous > label)

    def rebase(self, erased: Mask, moved: Mask) -> Vector:
        self.rule.weights[:, 1 + erased.nonzero()[0]] = 0
        return self.columns.rebase(erased, moved)

    def save(self) -> Arrays:
        rule = {name: getattr(self.rule, name) for name in self.rule.arrays}
        return {**super().save(), **self.columns.save("column"), **rule, "peak": np.array([self.peak], np.float64)}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self.columns.load("column", arrays)
        self.peak = float(arrays["peak"][0])
        for name in self.rule.arrays:
            setattr(self.rule, name, arrays[name].copy())

    def _probabilities(self, x: Vector) -> Vector:
        return softmax(self.rule.weights[: self.labels] @ self._inputs(x))

    def _value(self, x: Vector) -> float:
        return self.targets.mean[0] + self.targets.spread[0] * (self.rule.weights[0] @ self._inputs(x))

    def _observe_target(self, target: float) -> None:
        """When the target's spread leaps, restate the weights in the new units, so that no answer leaps with it.

        A slow change is left to carry the answers along: on a trend, that is where they should go.
        """
        mean, spread = self.targets.mean[0], self.targets.spread[0]
        super()._observe_target(target)
        weights, scale = self.rule.weights[0], self.targets.scale()[0]
        if self.targets.count <= WaryMoments.TRUSTED_ROWS or self.targets.spread[0] <= LEAP * spread:
            return
        # The previous target changes units along with the answer, so its weight stays.
        carried = weights[1 + self.dimension :].sum() if self.sequential else 0.0
        weights[: 1 + self.dimension] *= spread / scale
        weights[0] += (1 - carried) * (mean - self.targets.mean[0]) / scale

    def _learn(self, x: Vector, target: float) -> None:
        outputs = self._outputs()
        self._grow(outputs, self.dimension, outputs if self.sequential else self._context_width())
        if self.shape.table:
            self.columns.observe(x)
        inputs = self._inputs(x)
        squares, scores = inputs * inputs, self.rule.weights @ inputs
        gain = 1 / float(squares.sum())
        if self.regress:
            error, curvature = (self.targets.standardise(np.array([target])) - scores).clip(-FAR, FAR), squares[None]
            gain *= REGRESSION_GAIN
        else:
            p = softmax(scores)
            error, curvature = (np.arange(outputs) == target) - p, np.outer(p * (1 - p), squares)
        decay = self.rule.update(np.outer(error, inputs), curvature, self.max_decay, gain)
        self.peak = max(self.peak, float(decay.max()))

    def _inputs(self, x: Vector) -> Vector:
        context = self._context(self._context_width())
        if self.shape.table:
            return np.concatenate([[1.0], self.columns.standardise(x, FAR), context if self.regress else 2 * context])
        size = math.sqrt(self.dimension)
        return np.concatenate([[1.0], size * x.astype(np.float64), size / 2 * context])

    def _outputs(self) -> int:
        # A softmax over one label has no error, and would learn nothing of the first label until a second arrived.
        return 1 if self.regress else max(self.labels, 2)

    def _context_width(self) -> int:
        return self.rule.weights.shape[1] - 1 - self.dimension

    def _new_rule(self, outputs: int, inputs: int) -> FadeRule:
        options = self.shape.options
        rule = self.rule_type((outputs, inputs), options["step"], options["meta_step"], options["log_decay"])
        rule.cautious = self.regress
        return rule

    def _grow(self, outputs: int, dimension: int, context_width: int) -> None:
        """Make room for more labels or inputs, whose weights start as all weights did."""
        rows, width = self.rule.weights.shape
        if (rows, width) == (outputs, 1 + dimension + context_width):
            return
        grown = self._new_rule(outputs, 1 + dimension + context_width)
        places = np.r_[: 1 + self.dimension, 1 + dimension + np.arange(self._context_width())]
        for name in grown.arrays:
            getattr(grown, name)[:rows, places] = getattr(self.rule, name)
        self.rule, self.dimension = grown, dimension


class FadeAdam(Fade):
    """FADE on Adam."""

    name = "fade-adam"
    defaults: ClassVar[Mapping[str, float]] = {"step": 0.25, "meta_step": 2.0, "log_decay": -9.2}
    rule_type = FadeAdamRule


class FadeIdbd(Fade):
    """FADE with a learned step size for each weight."""

    name = "fade-idbd"
    defaults: ClassVar[Mapping[str, float]] = {"step": 2.0, "meta_step": 0.1, "log_decay": -9.2}
    rule_type = FadeIdbdRule

    def _new_rule(self, outputs: int, inputs: int) -> FadeRule:
        rule = super()._new_rule(outputs, inputs)
        if self.regress:
            # A regression's steps are shorter, and so is their trace h.
            assert isinstance(rule, FadeIdbdRule)
            rule.step_meta_step *= 4
        return rule

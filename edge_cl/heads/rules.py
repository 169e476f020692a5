"""The update rules of FADE (arXiv:2604.27063), in which each weight learns its own decay.

A rule owns the weights of one linear layer, shaped (outputs, inputs). It is given the ascent `u = δ x` and the
curvature `c x²` in that shape. For regression δ = y − ŷ and c = 1; for a softmax δ = onehot − p and c = p (1 − p).
Rows never mix, so a benchmark may stack independent runs as rows.
"""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from edge_cl.types import Matrix

LOWEST_LOG = -15.0


class FadeRule:
    """FADE on gradient descent. In this order, with `g` and `w` on the right from before the step:

        γ ← γ + θ u g;   λ = exp γ
        g ← g · max(0, 1 − λ − α c x²) − λ w
        w ← (1 − λ) w + α u

    The trace g is ∂w/∂γ. As in the paper's networks, γ stays within [−15, 0]. The cap `max_decay` on λ is ours.
    """

    arrays: ClassVar[tuple[str, ...]] = ("weights", "log_decay", "decay_trace")
    """The attributes that hold state. Each has the shape of the weights."""
    cautious = False
    """Whether to shorten a step that would go past its target, which is how a regression diverges. This is ours."""

    def __init__(
        self, shape: tuple[int, int], step: float, meta_step: float, log_decay: float, dtype: DTypeLike = np.float64
    ) -> None:
        self.step, self.meta_step, self.first_log_decay = step, meta_step, log_decay
        self.weights: Matrix = np.zeros(shape, dtype)
        self.log_decay: Matrix = np.full(shape, log_decay, dtype)
        self.decay_trace: Matrix = np.zeros(shape, dtype)

    def update(self, ascent: Matrix, curvature: Matrix, max_decay: float = 1.0, gain: float = 1.0) -> Matrix:
        """Take one step, with α multiplied by `gain`. Return the λ that was applied."""
        decay = self._adapt_decay(ascent, max_decay)
        step = gain * self.step / self._overshoot(gain * self.step, curvature)
        self._write(decay, step * ascent, step * curvature)
        return decay

    def _adapt_decay(self, ascent: Matrix, max_decay: float) -> Matrix:
        self.log_decay += self.meta_step * ascent * self.decay_trace
        # Far above the cap, γ would take long to come back. Pressed far down by a low cap, it would never rise again.
        ceiling = max(math.log(max_decay) if max_decay else LOWEST_LOG, self.first_log_decay)
        self.log_decay.clip(LOWEST_LOG, ceiling, out=self.log_decay)
        return np.exp(self.log_decay).clip(0, max_decay)

    def _overshoot(self, step: Matrix | float, curvature: Matrix) -> Matrix | float:
        """If `cautious`, what to divide α by so that Σ α c x², the share of its error that a step removes, is ≤ 1."""
        return np.maximum((step * curvature).sum(axis=1, keepdims=True), 1) if self.cautious else 1.0

    def _write(self, decay: Matrix, change: Matrix, damping: Matrix) -> Matrix:
        """Step `g` and `w`, given λ, α u and α c x². Return the share of a trace that survives the step."""
        kept = (1 - decay - damping).clip(0, 1)
        lost = decay * self.weights
        self.decay_trace *= kept
        self.decay_trace -= lost
        self.weights -= lost
        self.weights += change
        return kept


class FadeAdamRule(FadeRule):
    """FADE on Adam: the write is Adam's step α m̂ / (√v̂ + ε), and α in the trace is α / (√v̂ + ε).

    Each weight counts its own steps for the bias correction, since labels and columns may arrive late. Its steps do not
    grow with the error, so it has no need to be `cautious`.
    """

    arrays = (*FadeRule.arrays, "momentum", "power", "age")
    MOMENTUM, POWER, EPSILON = 0.9, 0.999, 1e-8

    def __init__(
        self, shape: tuple[int, int], step: float, meta_step: float, log_decay: float, dtype: DTypeLike = np.float64
    ) -> None:
        super().__init__(shape, step, meta_step, log_decay, dtype)
        self.momentum, self.power, self.age = np.zeros((3, *shape), dtype)

    def update(self, ascent: Matrix, curvature: Matrix, max_decay: float = 1.0, gain: float = 1.0) -> Matrix:
        decay = self._adapt_decay(ascent, max_decay)
        self.age += 1
        self.momentum += (1 - self.MOMENTUM) * (ascent - self.momentum)
        self.power += (1 - self.POWER) * (ascent * ascent - self.power)
        step = gain * self.step / (np.sqrt(self.power / self._filled(self.POWER)) + self.EPSILON)
        self._write(decay, step * self.momentum / self._filled(self.MOMENTUM), step * curvature)
        return decay

    def _filled(self, rate: float) -> Matrix:
        """1 − rateᵗ, several times faster than a power. Past e⁻⁴⁰ it is 1 to the last bit."""
        return 1 - np.exp((math.log(rate) * self.age).clip(-40, 0))


class FadeIdbdRule(FadeRule):
    """FADE with IDBD (Sutton, 1992), in which each weight learns its step size too. Beside FADE's own lines:

        β ← β + θ u h;   α = exp β
        h ← h · max(0, 1 − λ − α c x²) + α u

    The trace h is ∂w/∂β. The bounds on β are ours: α stays within a factor of e⁵ of `step`, where it starts.
    If `cautious`, β moves by at most 0.1 a step, and a shortening lasts, as in Autostep (Mahmood et al., 2012):
    step sizes that swing from one sample to the next diverge even when no single step overshoots.
    """

    arrays = (*FadeRule.arrays, "log_step", "step_trace")
    LEEWAY, STRIDE = 5.0, 0.1

    def __init__(
        self, shape: tuple[int, int], step: float, meta_step: float, log_decay: float, dtype: DTypeLike = np.float64
    ) -> None:
        super().__init__(shape, step, meta_step, log_decay, dtype)
        self.step_meta_step = meta_step
        self.log_step: Matrix = np.full(shape, math.log(step), dtype)
        self.step_trace: Matrix = np.zeros(shape, dtype)

    def update(self, ascent: Matrix, curvature: Matrix, max_decay: float = 1.0, gain: float = 1.0) -> Matrix:
        decay = self._adapt_decay(ascent, max_decay)
        move = self.step_meta_step * ascent * self.step_trace
        self.log_step += move.clip(-self.STRIDE, self.STRIDE) if self.cautious else move
        self.log_step.clip(math.log(self.step) - self.LEEWAY, math.log(self.step) + self.LEEWAY, out=self.log_step)
        if self.cautious:
            self.log_step -= np.log(self._overshoot(gain * np.exp(self.log_step), curvature))
        step = gain * np.exp(self.log_step)
        change = step * ascent
        self.step_trace *= self._write(decay, change, step * curvature)
        self.step_trace += change
        return decay

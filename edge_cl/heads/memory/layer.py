"""A linear layer that learns what the slots get wrong, and how fast to forget it."""

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, Rate, flush, padded, without
from edge_cl.types import Matrix, Vector


class Layer(Part):
    """FADE (arXiv:2604.27063) on the rows in play, with error δ, trace g = ∂w/∂γ and curvature c = p (1 − p):

        γ ← γ + θ Σ δ u g;   λ = exp γ
        g ← g · max(0, 1 − λ − α c u²) − λ w
        w ← (1 − λ) w + α δ u

    Unlike in the paper, all weights share one γ. One each did no better here, as the slots do most of the forgetting.
    """

    state = ("weights", "traces", "log_decay")

    def __init__(self, labels: int, width: int, constants: Constants) -> None:
        self.step, self.in_play = constants.layer_step, constants.slips / 2
        """The row of a label with a smaller error than `in_play` is left alone: neither written nor decayed."""
        self.weights: Matrix = np.zeros((labels, width), np.float32)
        self.traces: Matrix = np.zeros_like(self.weights)
        self.log_decay = Rate(-5.0, -11, -2, step=0.05, floor=1e-3)

    def learn(self, point: Vector, error: Vector, trust: float, max_decay: float, spared: Indices) -> float:
        """Take one step, and return the λ that it applied. The rows `spared` never decay, and are only added to."""
        size = np.abs(error)
        if len(spared):
            self.weights[spared] += self.step * trust * np.maximum(error[spared, None], 0) * point
            size[spared] = 0
        rows = (size > self.in_play / max(trust, 1e-9)).nonzero()[0]
        if not len(rows):
            return 0.0
        error, size = error.take(rows), size.take(rows)
        weights, traces = self.weights.take(rows, 0), self.traces.take(rows, 0)
        self.log_decay.ascend(float(error.dot(traces.dot(point))), trust)
        decay = min(trust * self.log_decay.value, max_decay)
        lost = decay * weights
        damping = (self.step * trust * size * (1 - size))[:, None] * (point * point)
        self.traces[rows] = traces * (1 - decay - damping) - lost  # α c u² ≤ ¼, so the factor is never negative.
        self.weights[rows] = weights - lost + (self.step * trust * error)[:, None] * point
        return decay

    def tidy(self) -> None:
        flush(self.weights)
        flush(self.traces)

    def grow(self, labels: int, width: int) -> None:
        self.weights, self.traces = padded(self.weights, labels, width), padded(self.traces, labels, width)

    def forget(self, label: int) -> None:
        self.weights, self.traces = without(self.weights, label), without(self.traces, label)

    def clear(self) -> None:
        """Start afresh: every row is a sum of past lessons' points, a forgotten label's among them."""
        self.weights[:] = self.traces[:] = 0

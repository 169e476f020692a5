"""A memory of votes that fades."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Decay, Head, Prediction, Shape
from edge_cl.heads.ranker.nearness import Nearness, column_relevance, kernel_of_one
from edge_cl.heads.ranker.order import PLACES_PER_EXPLORER, arrange
from edge_cl.types import Arrays, Matrix, Vector, Views

# The evidence that an even chance is worth. Most topics turn out worse than even, so untried ones get their turn.
PRIOR = 0.006

# The gate's three reasons to forget: a newer vote of the same kind, a surprise anywhere, a contrary vote nearby.
AGEING, SURPRISE, CONTRADICTION = 0.008, 0.1, 0.15
NEARBY = 0.025
# A stale like is shown and voted down. A wrongly dropped dislike costs a place each time it is tried again.
DISLIKE_SHARE = 0.3

META_STEP = 0.25
# The loss sees only what was shown, not what forgetting would bring to light, so unbounded it stops all forgetting.
LOG_DECAY_RANGE = (0.0, 2.5)
RECENT = 0.02


class Ranker(Head):
    """Each slot holds a voted item, its vote y and a mass m, which starts at 1. With the kernel k of `Nearness`:

        P(like) = (Σ k m y + PRIOR / 2) / (Σ k m + PRIOR)

    Masses decay by FADE (arXiv:2604.27063), with one γ for all slots behind a gate, and a trace g = ∂ log m / ∂γ:

        γ ← γ + θ · normalised(δ Σ g ∂P/∂log m);   λ = min(exp γ · gate, max_decay)
        g ← g − λ / (1 − λ);   m ← (1 − λ) m

    A vote on an item that has a slot takes over that slot. With all slots in use, the faintest vote of the more
    numerous kind gives way. Neither is decay, so `max_decay` stops neither.
    """

    name = "fade-memory"
    default_max_decay = 0.5
    defaults: ClassVar[Mapping[str, float]] = {"slots": 512}

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.slots = int({**self.defaults, **shape.options}["slots"])
        self.items: Matrix = np.zeros((0, shape.dimension), np.float64 if shape.table else np.float32)
        self.liked: Vector = np.zeros(0)
        self.mass: Vector = np.zeros(0)
        self.trace: Vector = np.zeros(0)
        self.votes = 0
        self.log_decay = self.gradient_power = self.rate = self.peak = 0.0
        self.rate_by_label: Vector = np.zeros(2)

    @classmethod
    def check_options(cls, options: Mapping[str, float]) -> None:
        slots = options.get("slots", cls.defaults["slots"])
        if slots != int(slots) or not 16 <= slots <= 4096:
            raise InputError(f"The option 'slots' must be a whole number from 16 to 4096, not {slots:g}.")

    @classmethod
    def full_size(cls, dimension: int, labels: int, table: bool, grid: int, options: Mapping[str, float]) -> int:
        return int(options["slots"]) * dimension * (8 if table else 4)

    def predict(self, x: Vector, views: Views | None = None) -> Prediction:
        if not self.votes:
            return _prediction(0.5)
        likes, evidence = self._weigh(self._nearness(x[None]).to_voted()[0])
        return _prediction(likes[0] / evidence[0])

    def answer(self, x: Vector, views: Views | None) -> Prediction:
        relevance = column_relevance(self.items, self.liked, self.mass) if self.shape.table else None
        likes, evidence = self._weigh(kernel_of_one(self.items, x, relevance))
        return Prediction(np.array([1, 0]) + np.array([-1, 1]) * (likes / evidence))

    def held_inputs(self) -> Matrix:
        return self.items

    def rank(self, candidates: Matrix) -> Vector:
        if not self.votes or not len(candidates):
            return np.full(len(candidates), 0.5)
        nearness = self._nearness(candidates)
        likes, evidence = self._weigh(nearness.to_voted()[0])
        # Without dislikes nothing else can dislodge an old taste, so the explorer moves up to where it is seen.
        likes_alone = self.mass @ (1 - self.liked) < 0.5
        first_explorer = PLACES_PER_EXPLORER // (2 if likes_alone else 1) - 1
        return arrange(likes, evidence, nearness, self.votes, first_explorer)

    def learn(self, x: Vector, target: float, views: Views | None = None, lesson_id: str | None = None) -> Prediction:
        chance, kept = 0.5, np.ones(len(self.mass), bool)
        if self.votes:
            kernel, twins = self._nearness(x[None]).to_voted()
            (likes,), (evidence,) = self._weigh(kernel)
            chance, kept = likes / evidence, ~twins[0]
            response = kernel[0] * self.mass * (self.liked - chance) / evidence
            self._learn_decay((target - chance) * float(response @ self.trace))
            self._fade(kernel[0], target, abs(target - chance))
        if kept.sum() == self.slots:
            numerous = self.liked == (self.liked.mean() > 0.5)
            kept[np.where(numerous, self.mass, np.inf).argmin()] = False
        self.items = np.concatenate([self.items[kept], x[None].astype(self.items.dtype)])
        self.liked = np.append(self.liked[kept], target)
        self.mass = np.append(self.mass[kept], 1.0)
        self.trace = np.append(self.trace[kept], 0.0)
        self.votes += 1
        return _prediction(chance)

    def exemplars(self, places: list[int]) -> Matrix:
        return self.items

    def is_sound(self) -> bool:
        return bool(np.isfinite(self.items[-1:]).all() and np.isfinite(self.mass.sum() + self.log_decay))

    def decay(self) -> Decay:
        return Decay(self.rate, self.rate_by_label.copy(), self.peak)

    def widen(self, dimension: int) -> None:
        self.items = np.pad(self.items, ((0, 0), (0, dimension - self.items.shape[1])))

    def save(self) -> Arrays:
        return {
            "items": self.items,
            "liked": self.liked,
            "mass": self.mass,
            "trace": self.trace,
            "rate_by_label": self.rate_by_label,
            "votes": np.array([self.votes], np.int64),
            "rates": np.array([self.log_decay, self.gradient_power, self.rate, self.peak]),
        }

    def load(self, arrays: Arrays) -> None:
        for name in ("items", "liked", "mass", "trace", "rate_by_label"):
            setattr(self, name, arrays[name].copy())
        self.votes = int(arrays["votes"][0])
        self.log_decay, self.gradient_power, self.rate, self.peak = arrays["rates"].tolist()

    def _nearness(self, candidates: Matrix) -> Nearness:
        relevance = column_relevance(self.items, self.liked, self.mass) if self.shape.table else None
        return Nearness(self.items, candidates.astype(self.items.dtype), relevance)

    def _weigh(self, kernel: Matrix) -> tuple[Vector, Vector]:
        """The evidence for a like of each candidate, and all the evidence about it."""
        return kernel @ (self.mass * self.liked) + PRIOR / 2, kernel @ self.mass + PRIOR

    def _learn_decay(self, gradient: float) -> None:
        self.gradient_power += max(1 / self.votes, RECENT) * (gradient**2 - self.gradient_power)
        step = META_STEP * gradient / (self.gradient_power**0.5 + 1e-3)
        self.log_decay = float(np.clip(self.log_decay + step, *LOG_DECAY_RANGE))

    def _fade(self, kernel: Vector, target: float, error: float) -> None:
        agrees = self.liked == target
        doubt = SURPRISE * error**4 + CONTRADICTION * ~agrees * kernel / (kernel + NEARBY)
        gate = AGEING * agrees + doubt * np.where(self.liked, 1.0, DISLIKE_SHARE)
        # A λ of 1 would make the trace infinite.
        cap = min(self.max_decay, 0.99)
        decay = np.minimum(np.exp(self.log_decay) * gate, cap)
        self.trace = self.trace - (decay < cap) * decay / (1 - decay)

        lost, kinds = self.mass * decay, np.stack([1 - self.liked, self.liked])
        step = max(1 / self.votes, RECENT)
        self.rate += step * (float(lost.sum() / self.mass.sum()) - self.rate)
        self.rate_by_label += step * (kinds @ lost / (kinds @ self.mass + 1e-300) - self.rate_by_label)
        self.peak = max(self.peak, float(decay.max()))
        self.mass = self.mass - lost


def _prediction(chance: float) -> Prediction:
    return Prediction(np.array([1 - chance, chance]), value=float(chance))

"""Eleven ways in which lessons reach a learner, cut from one labelled set of embeddings."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from benchmarks.data import Embeddings
from edge_cl import Learner
from edge_cl.types import Matrix, Vector

TUNING_SETS = ("banking77-minilm", "cifar100-dinov2")
NAMES = (
    "few", "sorted", "shuffled", "noisy", "rare", "mixed", "mixed-sorted",
    "late-swap", "permuted", "half-permuted", "taste",
)  # fmt: skip
TEST_EACH = 20


class Stream(NamedTuple):
    """With no test set, the score is test-then-train accuracy over the stream itself."""

    x: Matrix
    y: np.ndarray
    test_x: Matrix | None = None
    test_y: np.ndarray | None = None


class Model(Protocol):
    def learn(self, x: Vector, y: int) -> None: ...
    def predict(self, x: Vector) -> int: ...


class EdgeCL:
    """An in-memory `Learner` that takes numbers for labels."""

    def __init__(self, backbone: str = "embedding", **settings: Any) -> None:
        self.learner = Learner(backbone=backbone, **settings)

    def learn(self, x: Vector, y: int) -> None:
        self.learner.learn(x, str(y))

    def predict(self, x: Vector) -> int:
        best = self.learner.predict(x).best
        return -1 if best is None else int(best)

    def teach(self, x: Matrix, y: Iterable[int]) -> "EdgeCL":
        for sample, label in zip(x, y, strict=True):
            self.learn(sample, label)
        return self


def unit(x: Matrix) -> Matrix:
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def streams(data: Embeddings, seed: int, classes: int = 50, each: int = 60) -> dict[str, Stream]:
    """Every scenario, on random classes with `each` lessons."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(np.flatnonzero(np.bincount(data.y) >= each))[:classes]
    train = [rng.permutation(np.flatnonzero(data.y == c))[:each] for c in chosen]
    test = [np.flatnonzero(data.test_y == c)[:TEST_EACH] for c in chosen]
    x, test_x = unit(data.x[np.concatenate(train)]), unit(data.test_x[np.concatenate(test)])
    y, test_y = (np.repeat(np.arange(classes), [len(rows) for rows in part]) for part in (train, test))

    rng = np.random.default_rng(seed + 1)
    step, half, swapped = np.arange(len(y)), classes // 2, 2 * classes // 5
    order, first_five, phase = rng.permutation(len(y)), step % each < 5, step * 5 // len(y)
    mixed_x, mixed_y = x[order], y[order]
    noisy = np.where(rng.random(len(y)) < 0.2, rng.integers(classes, size=len(y)), mixed_y)
    rare = np.r_[np.flatnonzero(first_five & (y < half)), order[mixed_y >= half]]
    swap = np.r_[np.roll(np.arange(swapped), 1), swapped:classes]
    late = np.where(step < 0.85 * len(y), mixed_y, swap[mixed_y])
    permuted = np.array([rng.permutation(classes) for _ in range(5)])
    partly = np.array([np.r_[:half, half + rng.permutation(classes - half)] for _ in range(5)])
    taste = np.cumsum(rng.random((5, classes)) < [[0.5], [0.3], [0.3], [0.3], [0.3]], axis=0) % 2
    return {
        "few": Stream(x[first_five], y[first_five], test_x, test_y),  # five lessons a class, class by class
        "sorted": Stream(x, y, test_x, test_y),  # all lessons, class by class
        "shuffled": Stream(mixed_x, mixed_y, test_x, test_y),
        "noisy": Stream(mixed_x, noisy, test_x, test_y),  # a fifth of the labels are random
        "rare": Stream(x[rare], y[rare], test_x, test_y),  # half the classes: five lessons, then never again
        "mixed": Stream(mixed_x, mixed_y % 4, test_x, test_y % 4),  # each label covers many clusters
        "mixed-sorted": Stream(x, y % 4, test_x, test_y % 4),  # the same, one cluster after another
        "late-swap": Stream(mixed_x, late, test_x, swap[test_y]),  # two fifths of the labels change after a long calm
        "permuted": Stream(mixed_x, permuted[phase, mixed_y]),  # all labels change four times
        "half-permuted": Stream(mixed_x, partly[phase, mixed_y]),
        "taste": Stream(mixed_x, taste[phase, mixed_y]),  # like or dislike; 30% of topics flip four times
    }


def correct(model: Model, x: Matrix, y: np.ndarray | int) -> float:
    """The percentage of `x` that is answered `y`."""
    return 100 * float(np.mean(np.array([model.predict(sample) for sample in x]) == y))


def accuracy(model: Model, stream: Stream) -> float:
    """Teach the stream, and return its score in percent."""
    hits = []
    for x, y in zip(stream.x, stream.y.tolist(), strict=True):
        if stream.test_x is None:
            hits.append(model.predict(x) == y)
        model.learn(x, y)
    if stream.test_x is None or stream.test_y is None:
        return 100 * float(np.mean(hits))
    return correct(model, stream.test_x, stream.test_y)

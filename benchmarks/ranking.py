"""A simulated reader votes on a feed: the ranking head beside greedy logistic regression at its best step size.

The reader likes 5 of 30 topics, and in each of 80 rounds sees the top 5 of 50 candidates. The score is the share of
shown items that are of a liked topic. By chance it is 0.17.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from benchmarks import data
from edge_cl.heads.base import Shape
from edge_cl.heads.ranker import Ranker
from edge_cl.types import Matrix, Vector

STEPS = (0.1, 0.3, 1, 3, 10, 30)
FIXED_LOG_DECAYS = (0.5, 1.25, 2.0)


class Model(Protocol):
    def rank(self, candidates: Matrix) -> Vector: ...
    def learn(self, x: Vector, target: float) -> object: ...


class Reader(NamedTuple):
    """From round `changes_at`, five other topics are liked. `slips` is the share of votes that are wrong."""

    changes_at: int = 40
    slips: float = 0.0
    gives_dislikes: bool = True


READERS = {
    "taste changes": Reader(),
    "steady taste": Reader(changes_at=80),
    "changes, 15% slips": Reader(slips=0.15),
    "steady, likes alone": Reader(changes_at=80, gives_dislikes=False),
    "changes, likes alone": Reader(gives_dislikes=False),
}


class GreedyLogistic:
    def __init__(self, dimension: int, step: float) -> None:
        self.weights, self.bias, self.step = np.zeros(dimension), 0.0, step

    def rank(self, candidates: Matrix) -> Vector:
        return candidates @ self.weights

    def learn(self, x: Vector, target: float) -> None:
        error = target - (1 + np.tanh((x @ self.weights + self.bias) / 2)) / 2
        self.weights += self.step * error * x
        self.bias += self.step * error


class FixedDecay(Ranker):
    """The ranking head with a decay rate that is set, not learned."""

    def __init__(self, shape: Shape, log_decay: float) -> None:
        super().__init__(shape)
        self.log_decay = log_decay

    def _learn_decay(self, gradient: float) -> None:
        pass


def without_decay(shape: Shape) -> Ranker:
    head = Ranker(shape)
    head.max_decay = 0.0
    return head


def precision(model: Model, x: Matrix, y: np.ndarray, reader: Reader, seed: int) -> float:
    rng, slips = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    topics = rng.permutation(y.max() + 1)[:30]
    pool, hits = np.flatnonzero(np.isin(y, topics)), []
    for turn in range(80):
        offered = rng.choice(pool, 50, replace=False)
        liked = topics[:5] if turn < reader.changes_at else topics[5:10]
        for shown in offered[np.argsort(-model.rank(x[offered]), kind="stable")[:5]]:
            hits.append(y[shown] in liked)
            vote = hits[-1] != (slips.random() < reader.slips)
            if vote or reader.gives_dislikes:
                model.learn(x[shown], float(vote))
    return float(np.mean(hits))


def load(name: str) -> tuple[Matrix, np.ndarray]:
    x, y = data.emnist() if name == "emnist" else data.embeddings(name)[:2]
    x = x.astype(np.float32)
    return x / np.linalg.norm(x, axis=1, keepdims=True), y


def compare(x: Matrix, y: np.ndarray, reader: Reader, seeds: range, ablate: bool) -> str:
    def mean(make: Callable[[], Model]) -> float:
        return float(np.mean([precision(make(), x, y, reader, seed) for seed in seeds]))

    shape = Shape(x.shape[1], "rank")
    peer, step = max((mean(partial(GreedyLogistic, shape.dimension, step)), step) for step in STEPS)
    line = f"fade-memory {mean(partial(Ranker, shape)):.3f}   logistic {peer:.3f} (step {step:g})"
    if ablate:
        fixed = max(mean(partial(FixedDecay, shape, log_decay)) for log_decay in FIXED_LOG_DECAYS)
        line += f"   best fixed decay {fixed:.3f}   no decay {mean(partial(without_decay, shape)):.3f}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one set and one reader, with two seeds")
    quick = parser.parse_args().quick
    for name in ["banking77-minilm", "cifar100-dinov2", "emnist"][: 1 if quick else None]:
        x, y = load(name)
        for title, reader in list(READERS.items())[: 1 if quick else None]:
            line = compare(x, y, reader, range(2 if quick else 8), ablate=reader == Reader())
            print(f"{name:18}{title:22}{line}", flush=True)


if __name__ == "__main__":
    main()

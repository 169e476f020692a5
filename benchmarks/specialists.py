"""The yardstick: four families of learners, each tuned on the very stream that it is scored on.

Tuning takes minutes, so its results are kept in specialists.json. `python -m benchmarks.specialists` rewrites that.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.data import embeddings
from benchmarks.scenarios import TUNING_SETS, Model, Stream, accuracy, streams
from edge_cl.heads.linear import softmax
from edge_cl.heads.rules import FadeRule
from edge_cl.types import Vector

RESULTS = Path(__file__).with_suffix(".json")
SEEDS = (1, 2, 3)


class Means:
    """Nearest class mean, optionally forgetting at a fixed rate."""

    def __init__(self, labels: int, dimension: int, rate: float) -> None:
        self.means, self.counts, self.rate = np.zeros((labels, dimension), np.float32), np.zeros(labels), rate

    def learn(self, x: Vector, y: int) -> None:
        self.counts[y] += 1
        self.means[y] += max(1 / self.counts[y], self.rate) * (x - self.means[y])

    def predict(self, x: Vector) -> int:
        return int((self.means @ x / (np.linalg.norm(self.means, axis=1) + 1e-9)).argmax())


class Neighbours:
    """Weighted k nearest neighbours over a window of stored samples."""

    def __init__(self, dimension: int, k: int, window: int) -> None:
        self.x, self.y, self.k, self.count = np.zeros((window, dimension), np.float32), np.zeros(window, int), k, 0

    def learn(self, x: Vector, y: int) -> None:
        slot = self.count % len(self.y)
        self.x[slot], self.y[slot] = x, y
        self.count += 1

    def predict(self, x: Vector) -> int:
        similarity = self.x[: max(self.count, 1)] @ x
        near = np.argpartition(-similarity, min(self.k, len(similarity)) - 1)[: self.k]
        return int(np.bincount(self.y[near], np.exp(10 * similarity[near])).argmax())


class Lda:
    """Class means under a shared, shrunk covariance: what streaming LDA converges to."""

    def __init__(self, stream: Stream, shrinkage: float) -> None:
        means = np.array([stream.x[stream.y == c].mean(0) for c in range(stream.y.max() + 1)])
        covariance = np.cov((stream.x - means[stream.y]).T)
        covariance += shrinkage * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
        self.weights = np.linalg.solve(covariance, means.T).T
        self.bias = -0.5 * (means * self.weights).sum(1)

    def learn(self, x: Vector, y: int) -> None:
        """Nothing to do: it was fitted on the whole stream."""

    def predict(self, x: Vector) -> int:
        return int((self.weights @ x + self.bias).argmax())


class Fade:
    """The paper's FADE softmax layer on centred inputs of unit length."""

    def __init__(self, labels: int, dimension: int, step: float, log_decay: float) -> None:
        self.rule = FadeRule((labels, dimension + 1), step, 10, log_decay, np.float32)
        self.centre, self.count = np.zeros(dimension, np.float32), 0

    def learn(self, x: Vector, y: int) -> None:
        u = self._features(x)
        p = softmax(self.rule.weights @ u)
        self.rule.update(np.outer(np.eye(1, len(p), y, np.float32)[0] - p, u), np.outer(p * (1 - p), u * u))
        self.count += 1
        self.centre += (x - self.centre) / (self.count + 5)

    def predict(self, x: Vector) -> int:
        return int((self.rule.weights @ self._features(x)).argmax())

    def _features(self, x: Vector) -> Vector:
        return np.append((x - self.centre) / np.linalg.norm(x - self.centre), np.float32(0.1))


def tuned(stream: Stream) -> dict[str, float]:
    """Each family's best accuracy on the stream."""
    labels, dimension = int(stream.y.max()) + 1, stream.x.shape[1]
    fades = (0.3, -9), (1, -9), (3, -9), (3, -6.9), (3, -5), (10, -6.9), (10, -5), (10, -4.3)
    families: dict[str, Sequence[Model]] = {
        "fade": [Fade(labels, dimension, *settings) for settings in fades],
        "means": [Means(labels, dimension, rate) for rate in (0, 0.2, 0.35, 0.5)],
        "knn": [Neighbours(dimension, *settings) for settings in ((1, 3000), (10, 3000), (3, 150), (5, 300))],
        "lda": [Lda(stream, shrinkage) for shrinkage in (0.1, 0.3, 1, 3, 10) if stream.test_x is not None],
    }
    return {name: round(max(accuracy(m, stream) for m in models), 2) for name, models in families.items() if models}


def kept(name: str, seed: int, scenario: str) -> dict[str, float]:
    """What `tuned` gave for one stream of a tuning set."""
    return json.loads(RESULTS.read_text())[name][str(seed)][scenario]


if __name__ == "__main__":
    results = {
        name: {seed: {n: tuned(stream) for n, stream in streams(embeddings(name), seed).items()} for seed in SEEDS}
        for name in TUNING_SETS
    }
    RESULTS.write_text(json.dumps(results, separators=(",", ":")).replace("},", "},\n"))

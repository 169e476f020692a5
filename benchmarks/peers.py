"""Other libraries' online softmax classifiers, with steps that suit inputs of unit length.

Each has `prepare`, which puts an embedding into the library's own form, so that a timing can leave that out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from edge_cl.types import Vector


class Peer:
    def prepare(self, x: Vector) -> Any:
        raise NotImplementedError

    def answer(self, sample: Any) -> int:
        raise NotImplementedError

    def update(self, sample: Any, y: int) -> None:
        raise NotImplementedError

    def predict(self, x: Vector) -> int:
        return self.answer(self.prepare(x))

    def learn(self, x: Vector, y: int) -> None:
        self.update(self.prepare(x), y)


class River(Peer):
    def __init__(self, labels: int) -> None:
        from river import linear_model, optim

        self.model: Any = linear_model.SoftmaxRegression(optim.SGD(1.0))

    def prepare(self, x: Vector) -> dict[int, float]:
        return dict(enumerate(x.tolist()))

    def answer(self, sample: dict[int, float]) -> int:
        label = self.model.predict_one(sample)
        return -1 if label is None else int(label)

    def update(self, sample: dict[int, float], y: int) -> None:
        self.model.learn_one(sample, y)


class VowpalWabbit(Peer):
    def __init__(self, labels: int) -> None:
        from vowpalwabbit import Workspace

        self.model = Workspace(f"--oaa {labels} --loss_function logistic --quiet")

    def prepare(self, x: Vector) -> str:
        return "| " + " ".join(f"{index}:{value:.5f}" for index, value in enumerate(x.tolist()))

    def answer(self, sample: str) -> int:
        return int(self.model.predict(sample)) - 1

    def update(self, sample: str, y: int) -> None:
        self.model.learn(f"{y + 1} {sample}")


class ScikitLearn(Peer):
    def __init__(self, labels: int) -> None:
        from sklearn.linear_model import SGDClassifier

        self.model = SGDClassifier(loss="log_loss", learning_rate="constant", eta0=1.0, random_state=0)
        self.classes = np.arange(labels)

    def prepare(self, x: Vector) -> Vector:
        return x[None]

    def answer(self, sample: Vector) -> int:
        return int(self.model.predict(sample)[0]) if hasattr(self.model, "coef_") else -1

    def update(self, sample: Vector, y: int) -> None:
        self.model.partial_fit(sample, [y], classes=self.classes)


PEERS: dict[str, Callable[[int], Peer]] = {"River": River, "Vowpal Wabbit": VowpalWabbit, "scikit-learn": ScikitLearn}

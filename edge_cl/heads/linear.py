"""What the linear heads share: their tasks, their outputs, and the previous label as evidence."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from edge_cl.heads.base import Head, Prediction, Shape
from edge_cl.heads.moments import FAR, Moments, WaryMoments
from edge_cl.types import Arrays, Matrix, Task, Vector, Views


def softmax(logits: Vector) -> Vector:
    powers = np.exp(logits - logits.max())
    return powers / powers.sum()


class LinearHead(Head):
    """One output a label, or a single one for `regress`.

    With `sequential`, the previous label is one more input: one-hot for classes, and standardised for numbers.
    Those inputs come last, and get their weights only once a lesson needs them.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("classify", "rank", "regress")

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.dimension = shape.dimension
        self.regress = shape.task == "regress"
        self.labels = 2 if shape.task == "rank" else 0
        self.previous: float | None = None
        self.targets = WaryMoments(1)

    def predict(self, x: Vector, views: Views | None = None) -> Prediction:
        if not (self.targets.count if self.regress else self.labels):
            return Prediction(np.zeros(0))
        answer = self.answer(x, views)
        return answer if answer.value is None else answer._replace(value=float(answer.value))

    def answer(self, x: Vector, views: Views | None) -> Prediction:
        return Prediction(np.zeros(0), self._value(x)) if self.regress else Prediction(self._probabilities(x))

    def learn(self, x: Vector, target: float, views: Views | None = None, lesson_id: str | None = None) -> Prediction:
        prediction = self.predict(x)
        if self.regress:
            self._observe_target(target)
        else:
            self.labels = max(self.labels, int(target) + 1)
        self._learn(x, target)
        self.previous = float(target)
        return prediction

    def rank(self, candidates: Matrix) -> Vector:
        """The chance of a like. It does not explore."""
        if self.shape.task != "rank":
            raise self._cannot("rank")
        return np.array([self._probabilities(x)[1] for x in candidates])

    def save(self) -> Arrays:
        return {
            "labels": np.array([self.labels], np.int64),
            "previous": np.array([] if self.previous is None else [self.previous], np.float64),
            **self.targets.save("target"),
        }

    def load(self, arrays: Arrays) -> None:
        self.labels = int(arrays["labels"][0])
        self.previous = float(arrays["previous"][0]) if len(arrays["previous"]) else None
        self.targets.load("target", arrays)

    def _extremes(self, inputs: Moments, places: list[int]) -> Matrix:
        """The mean, with each of those columns in turn far above it, and far below.

        That is two deviations for a number, and six to reach a class that has only 3% of the rows.
        """
        steps = np.zeros((len(places), self.dimension))
        steps[np.arange(len(places)), places] = (2 if self.regress else 6) * inputs.spread[places]
        return inputs.mean[: self.dimension] + np.concatenate([steps, -steps])

    def _observe_target(self, target: float) -> None:
        self.targets.observe(np.array([target], np.float64))

    def _context(self, width: int) -> Vector:
        """The previous label as `width` inputs. All are 0 unless `sequential`."""
        context = np.zeros(width)
        if width and self.sequential and self.previous is not None:
            if self.regress:
                return self.targets.standardise(np.array([self.previous]), FAR)
            if self.previous < width:
                context[int(self.previous)] = 1
        return context

    @abstractmethod
    def _probabilities(self, x: Vector) -> Vector: ...

    @abstractmethod
    def _value(self, x: Vector) -> float: ...

    @abstractmethod
    def _learn(self, x: Vector, target: float) -> None:
        """Update the weights. `labels` and `targets` already count this lesson; `previous` is the one before."""

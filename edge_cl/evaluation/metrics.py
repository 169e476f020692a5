"""The usual measures of continual learning, read off an accuracy matrix.

`matrix[i, j]` is the accuracy on task j's test samples after learning tasks 0 to i. Transfer is as in Lopez-Paz and
Ranzato (arXiv:1706.08840), and forgetting as in Chaudhry et al. (arXiv:1801.10112). With one task both are 0.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from edge_cl.types import Matrix, Vector

T = TypeVar("T")


def accuracy_matrix(tasks: Sequence[T], learn: Callable[[T], object], test: Callable[[T], float]) -> Matrix:
    """Learn the tasks in turn, and test on all of them after each."""
    rows = []
    for task in tasks:
        learn(task)
        rows.append([test(other) for other in tasks])
    return np.array(rows, float)


def final_accuracy(matrix: Matrix) -> float:
    """The mean over tasks, once all are learned."""
    return float(matrix[-1].mean())


def cumulative_accuracy(matrix: Matrix) -> float:
    """The mean over stages of the mean over the tasks learned by then."""
    return float(np.mean([row[: stage + 1].mean() for stage, row in enumerate(matrix)]))


def forgetting(matrix: Matrix) -> float:
    """How far each earlier task ends below its best since it was learned, on average. Lower is better."""
    return _mean([matrix[task:-1, task].max() - matrix[-1, task] for task in range(len(matrix) - 1)])


def backward_transfer(matrix: Matrix) -> float:
    """What later tasks added to each earlier one, on average. Negative if they harmed it."""
    return _mean([matrix[-1, task] - matrix[task, task] for task in range(len(matrix) - 1)])


def forward_transfer(matrix: Matrix, untaught: Vector | float) -> float:
    """How far above `untaught`, the accuracy with no lessons, each task stood just before it was learned."""
    baseline = np.broadcast_to(untaught, len(matrix))
    return _mean([matrix[task - 1, task] - baseline[task] for task in range(1, len(matrix))])


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else 0.0

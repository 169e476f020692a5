"""A model's states for the pieces of a sample become one vector. A manifest names the way."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from edge_cl.types import Matrix, Vector

Weighted: TypeAlias = Iterable[tuple[Matrix, Any]]
"""For each piece, its states and how much each counts."""


def as_given(pieces: Weighted) -> Vector:
    """The model has pooled by itself."""
    ((output, _),) = pieces
    return output.ravel()


def mean(pieces: Weighted) -> Vector:
    return _moments(pieces)[0]


def mean_and_spread(pieces: Weighted) -> Vector:
    average, square = _moments(pieces)
    return np.concatenate([average, np.sqrt(np.maximum(square - average**2, 0))])


def _moments(pieces: Weighted) -> Matrix:
    sums, total = [], 0.0
    for output, weights in pieces:
        states = output.reshape(len(weights), -1).astype(np.float64)
        sums.append([weights @ states, weights @ states**2])
        total += weights.sum(dtype=np.float64)
    return np.sum(sums, axis=0) / total


POOLINGS: dict[str, Callable[[Weighted], Vector]] = {"none": as_given, "mean": mean, "mean_and_spread": mean_and_spread}

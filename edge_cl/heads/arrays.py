"""Array arithmetic that works on NumPy's arrays, and also on the tensors with which `freeze` traces an answer.

Code that answers never branches on the sample, but for shortcuts behind `surely`. So it is written once, for both.
"""

from typing import Any

import numpy as np

_PLACES = np.ndarray, np.integer


def surely(condition: Any) -> bool:
    """Whether a condition is known to hold. While tracing it never is, so the long way is what gets frozen."""
    return condition is True or condition is np.True_


def least(values: Any) -> Any:
    """A vector's smallest entry, or each column's. For a short vector, this is several times faster than `min`."""
    return values.item(values.argmin()) if type(values) is np.ndarray and values.ndim == 1 else values.min(axis=0)


def most(values: Any) -> Any:
    """A vector's largest entry."""
    return values.item(values.argmax()) if type(values) is np.ndarray else values.max()


def largest(values: Any, count: int) -> Any:
    """The places of a vector's `count` largest entries, in no order."""
    if type(values) is not np.ndarray:
        return values.places_of_largest(count)
    return values.argpartition(-count)[-count:] if len(values) > count else np.arange(len(values))


def nearest_among(rows: Any, vector: Any, among: Any, count: int) -> Any:
    """The places of the `count` rows, of those where `among` is 1, whose product with a vector is largest.

    The products must be under 4 in size. If there are too few such rows, others may fill up the count.
    """
    if type(among) is type(vector) is np.ndarray and len(places := among.nonzero()[0]):
        return places[largest(rows.take(places, 0) @ vector, count)]
    return largest(8 * among + rows @ vector, count)


def take(rows: Any, places: Any) -> Any:
    """The rows at these places."""
    return rows.take(places, 0) if isinstance(places, _PLACES) else places.take_from(rows)


def weighted(weights: Any, rows: Any) -> Any:
    """The weighted sum along the first axis. Weights with a second axis give one sum for each place on the last."""
    return weights @ rows if len(weights.shape) == 1 else np.einsum("kn,k...n->...n", weights, rows)


def squares(rows: Any) -> Any:
    """The squared length of each row."""
    return np.einsum("ij,ij->i", rows, rows) if type(rows) is np.ndarray else (rows * rows).sum(axis=1)


def lengths(rows: Any) -> Any:
    """The length of each row, never quite 0."""
    return np.sqrt(squares(rows) + 1e-20)


def softmax(logits: Any) -> Any:
    odds = np.exp((logits - most(logits)).astype(np.float64))
    return odds / odds.sum()

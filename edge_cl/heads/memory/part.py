"""What the head's parts share: saving, rates that learn themselves, and a little array arithmetic."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.types import Arrays, Matrix

Indices = NDArray[np.integer[Any]]


class Part:
    """Saves the attributes that `state` names: arrays, Python numbers and other parts."""

    state: ClassVar[tuple[str, ...]]

    def collect(self, prefix: str = "") -> Arrays:
        arrays: Arrays = {}
        for name in self.state:
            value = getattr(self, name)
            if isinstance(value, Part):
                arrays |= value.collect(f"{prefix}{name}.")
            else:
                arrays[prefix + name] = np.asarray(value, np.int64 if isinstance(value, int) else None)
        return arrays

    def restore(self, arrays: Arrays, prefix: str = "") -> None:
        for name in self.state:
            value = getattr(self, name)
            if isinstance(value, Part):
                value.restore(arrays, f"{prefix}{name}.")
            else:
                saved = arrays[prefix + name]
                setattr(self, name, saved.copy() if saved.ndim else saved.item())


class Rate(Part):
    """One rate, learned in log space by gradient ascent. Gradients are divided by their recent size plus `floor`."""

    state = ("log", "power", "count")

    def __init__(self, log: float, low: float, high: float, step: float, floor: float) -> None:
        self.log, self.low, self.high, self.step, self.floor = float(log), float(low), float(high), step, floor
        self.power, self.count = 0.0, 0

    @property
    def value(self) -> float:
        return math.exp(self.log)

    def ascend(self, gradient: float, trust: float) -> None:
        self.count += 1
        self.power += max(1 / self.count, 0.01) * (gradient * gradient - self.power)
        move = trust * self.step * gradient / (math.sqrt(self.power) + self.floor)
        self.log = min(max(self.log + move, self.low), self.high)


def padded(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    """The array, grown to `shape` with zeros."""
    if array.shape == shape:
        return array
    grown = np.zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def without(array: NDArray[Any], index: int, axis: int = 0) -> NDArray[Any]:
    """`np.delete` in C order. Products round by the layout, which must be that of a loaded state."""
    return np.ascontiguousarray(np.delete(array, index, axis))


def flush(array: Matrix) -> None:
    """Zero what has all but decayed, before it gets to subnormal numbers, which are many times slower."""
    array[np.abs(array) < 1e-9] = 0

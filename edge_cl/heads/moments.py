"""The running mean and spread of columns of any scale."""

import math

import numpy as np

from edge_cl.types import Arrays, Vector

ROUNDING = 8 * np.finfo(np.float64).eps
# In standard deviations. A column that has hardly varied makes a wild input of its first real change.
FAR = 8.0


class Moments:
    """Welford's method in float64. It keeps the standard deviation, whose square could overflow or vanish."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self.mean: Vector = np.zeros(width)
        self.spread: Vector = np.zeros(width)

    def observe(self, x: Vector) -> None:
        self.count += 1
        move = x / self.count - self.mean / self.count
        self.mean = self.mean + move
        self.spread = np.hypot(self.spread * math.sqrt(1 - 1 / self.count), move * math.sqrt(self.count - 1))

    def scale(self) -> Vector:
        """What to divide deviations by. It is infinite for a column that has varied by no more than rounding."""
        return np.where(self.spread > ROUNDING * np.abs(self.mean), self.spread, np.inf)

    def standardise(self, x: Vector, limit: float = 1e6) -> Vector:
        """How many standard deviations `x` is from the mean, up to `limit`. A constant column gives 0."""
        with np.errstate(over="ignore"):
            return 2 * ((x / 2 - self.mean / 2) / self.scale()).clip(-limit / 2, limit / 2)

    def widen(self, width: int) -> None:
        """Add columns that have been 0 so far."""
        self.mean, self.spread = (np.pad(array, (0, width - len(array))) for array in (self.mean, self.spread))

    def is_sound(self) -> bool:
        return bool(np.isfinite(self.mean).all() and np.isfinite(self.spread).all())

    def save(self, name: str) -> Arrays:
        count = np.array([self.count], np.int64)
        return {f"{name}_count": count, f"{name}_mean": self.mean, f"{name}_spread": self.spread}

    def load(self, name: str, arrays: Arrays) -> None:
        self.count = int(arrays[f"{name}_count"][0])
        self.mean, self.spread = arrays[f"{name}_mean"].copy(), arrays[f"{name}_spread"].copy()


class WaryMoments(Moments):
    """Moments that one glitch, such as a sensor's −9999, cannot flatten for good.

    A value counts as no more than `leash` standard deviations from the mean. The leash doubles for as long as values
    pull at it, so a lasting change gets through in a few rows.
    """

    TRUSTED_ROWS = 10

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.leash: Vector = np.full(width, FAR)

    def observe(self, x: Vector) -> None:
        if self.count >= self.TRUSTED_ROWS:
            with np.errstate(over="ignore"):
                reach = self.leash * self.scale()
            held = x.clip(self.mean - reach, self.mean + reach)
            x, self.leash = held, np.where(held == x, FAR, 2 * self.leash)
        super().observe(x)

    def widen(self, width: int) -> None:
        super().widen(width)
        self.leash = np.pad(self.leash, (0, width - len(self.leash)), constant_values=FAR)

    def save(self, name: str) -> Arrays:
        return {**super().save(name), f"{name}_leash": self.leash}

    def load(self, name: str, arrays: Arrays) -> None:
        super().load(name, arrays)
        self.leash = arrays[f"{name}_leash"].copy()

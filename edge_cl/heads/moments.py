"""The running mean and spread of columns of any scale."""

import math

import numpy as np

from edge_cl.types import Arrays, Mask, Matrix, Vector

ROUNDING = 8 * np.finfo(np.float64).eps
# In standard deviations. A column that has hardly varied makes a wild input of its first real change.
FAR = 8.0
OPENING = 16  # A column's opening ends when this many rows have differed from its commonest value.
GLITCH = 30.0  # In usual deviations from the median.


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


class Opening:
    """A tally of each column's first values, kept until there are enough to tell a glitch among them."""

    def __init__(self, width: int) -> None:
        self.values: Matrix = np.zeros((width, OPENING + 1))
        self.counts: Matrix = np.zeros_like(self.values)
        self.ended = np.zeros(width, bool)

    def observe(self, x: Vector) -> list[tuple[int, float, float]]:
        """Count a row. For each opening that ends with a glitch in it, give the column and a better mean and spread."""
        columns = (~self.ended).nonzero()[0]
        if not len(columns):
            return []
        places = ((self.values[columns] == x[columns, None]) | (self.counts[columns] == 0)).argmax(axis=1)
        self.values[columns, places] = x[columns]
        self.counts[columns, places] += 1
        counts = self.counts[columns]
        ending = columns[counts.sum(axis=1) - counts.max(axis=1) >= OPENING]
        mended = [(c, *moments) for c in ending if (moments := _without_glitches(self.values[c], self.counts[c]))]
        self.values[ending], self.counts[ending], self.ended[ending] = 0, 0, True
        return mended

    def widen(self, width: int, rows: int) -> None:
        """Add columns that have been 0 for this many rows."""
        known, added = len(self.ended), (0, width - len(self.ended))
        self.values, self.counts = (np.pad(array, (added, (0, 0))) for array in (self.values, self.counts))
        self.ended = np.pad(self.ended, added)
        self.counts[known:, 0] = rows

    def save(self, name: str) -> Arrays:
        return {
            f"{name}_values": self.values,
            f"{name}_counts": self.counts,
            f"{name}_ended": self.ended.view(np.uint8),
        }

    def load(self, name: str, arrays: Arrays) -> None:
        self.values, self.counts = arrays[f"{name}_values"].copy(), arrays[f"{name}_counts"].copy()
        self.ended = arrays[f"{name}_ended"].astype(bool)


def _without_glitches(values: Vector, counts: Vector) -> tuple[float, float] | None:
    """If a tally has glitches, its mean and spread with those held to `FAR` usual deviations from the median."""
    median = _quantile(values, counts, 0.5)
    deviations = values / 2 - median / 2
    usual = _quantile(np.abs(deviations), counts * (deviations != 0), 0.75)
    with np.errstate(all="ignore"):
        steps = np.where(counts > 0, deviations / usual, 0)
    glitches = np.abs(steps) > GLITCH
    if not usual or not glitches.any():
        return None
    steps[glitches] = FAR * np.sign(steps[glitches])
    mean = float(np.average(steps, weights=counts))
    return median + 2 * usual * mean, 2 * usual * math.sqrt(np.average((steps - mean) ** 2, weights=counts))


def _quantile(values: Vector, counts: Vector, share: float) -> float:
    order = values.argsort()
    return float(values[order[counts[order].cumsum().searchsorted(share * counts.sum())]])


class WaryMoments(Moments):
    """Moments that one glitch, such as a sensor's −9999, cannot flatten for good.

    A value counts as no more than `leash` standard deviations from the mean. The leash doubles for as long as values
    pull at it, so a lasting change gets through in a few rows. A column that has hardly varied yet has no spread to
    judge by, so its first values are judged later, by an `Opening`.
    """

    TRUSTED_ROWS = 10

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.leash: Vector = np.full(width, FAR)
        self.opening = Opening(width)

    def observe(self, x: Vector) -> None:
        if self.count >= self.TRUSTED_ROWS:
            with np.errstate(over="ignore"):
                reach = self.leash * self.scale()
            held = x.clip(self.mean - reach, self.mean + reach)
            x, self.leash = held, np.where(held == x, FAR, 2 * self.leash)
        super().observe(x)
        for column, mean, spread in self.opening.observe(x):
            self.mean[column], self.spread[column] = mean, spread

    def drop_values(self) -> None:
        """Keep the moments, but no value as it came."""
        self.opening.values[:] = self.opening.counts[:] = 0
        self.opening.ended |= self.spread > 0
        self.opening.values[:, 0] = np.where(self.opening.ended, 0, self.mean)
        self.opening.counts[:, 0] = np.where(self.opening.ended, 0, self.count)

    def rebase(self, erased: Mask, moved: Mask) -> Vector:
        """See `Head.rebase`."""
        mean = self.mean
        self.mean, self.spread = np.where(erased | moved, 0.0, mean), np.where(erased, 0.0, self.spread)
        self.opening.ended &= ~erased
        self.drop_values()
        return mean

    def widen(self, width: int) -> None:
        super().widen(width)
        self.leash = np.pad(self.leash, (0, width - len(self.leash)), constant_values=FAR)
        self.opening.widen(width, self.count)

    def save(self, name: str) -> Arrays:
        return {**super().save(name), f"{name}_leash": self.leash, **self.opening.save(f"{name}_opening")}

    def load(self, name: str, arrays: Arrays) -> None:
        super().load(name, arrays)
        self.leash = arrays[f"{name}_leash"].copy()
        self.opening.load(f"{name}_opening", arrays)

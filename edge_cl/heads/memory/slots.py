"""The memory: a bounded pool of slots, and the label means that follow from them."""

import math
from typing import NamedTuple

import numpy as np

from edge_cl.heads.memory.part import Indices, Part, flush, lengths, padded, without
from edge_cl.types import Matrix, Vector

NEIGHBOURS = 32
TOUCHING = 1e-5  # Added to every distance, which is divided by.
FEW = 5  # What this many lessons say is half believed.
NO_PARTNER = -1


class Neighbours(NamedTuple):
    """Copies of the slots nearest to a point, in no order. A distance is 1 − cosine; `least` is the smallest."""

    rows: Indices
    keys: Matrix
    points: Matrix
    values: Matrix
    counts: Vector
    distances: Vector
    least: float


class Slots(Part):
    """The first `used` rows of each of these arrays are in use, and the rest are 0:

    keys      the mean input of the slot's lessons
    points    the key under the metric
    values    its share of each label; they add up to 1 until some is unlearned or forgotten
    traces    ∂values / ∂(the gate's logit), for FADE
    counts    how many lessons it stands for
    origins   the label that most of those were taught with, whatever the values have become
    vouches   turns a product with it into familiarity: 1 / |key|, and less once its labels are unlearned
    partners  the slot that it would best merge with, if that is known

    For each label, `mass` is Σ count · value, `sums` is Σ count · value · point, and `norms` is that sum's length.
    """

    ROWS = ("keys", "points", "values", "traces", "counts", "origins", "vouches", "partners")
    state = (*ROWS, "used", "mass", "sums", "norms")
    mass: Vector
    sums: Matrix
    norms: Vector

    def __init__(self, size: int, dimension: int, table: bool) -> None:
        self.keys: Matrix = np.zeros((size, dimension), np.float64 if table else np.float32)
        self.points: Matrix = np.zeros((size, dimension + table), np.float32)
        self.values: Matrix = np.zeros((size, 0), np.float32)
        self.traces: Matrix = np.zeros((size, 0), np.float32)
        self.counts: Vector = np.zeros(size, np.float32)
        self.origins: Indices = np.zeros(size, np.int32)
        self.partners: Indices = np.zeros(size, np.int32)
        self.vouches: Vector = np.zeros(size, np.float32)
        self.table, self.used = table, 0
        self.total()

    @property
    def size(self) -> int:
        return len(self.counts)

    def holdings(self) -> Matrix:
        """How many lessons of each label each slot holds."""
        return self.values[: self.used] * self.counts[: self.used, None]

    def nearest(self, point: Vector) -> Neighbours:
        if self.used > NEIGHBOURS:
            rows = self.points[: self.used].dot(point).argpartition(-NEIGHBOURS)[-NEIGHBOURS:]
        else:
            rows = np.arange(self.used)
        points = self.points.take(rows, 0)
        # For close points 1 − cosine is mostly rounding, which differs between machines. This is the same, but exact.
        offsets = points - point
        distances = 0.5 * np.einsum("ij,ij->i", offsets, offsets) + TOUCHING
        keys, values, counts = self.keys.take(rows, 0), self.values.take(rows, 0), self.counts.take(rows)
        return Neighbours(rows, keys, points, values, counts, distances, distances.item(distances.argmin()))

    def add(self, key: Vector, point: Vector, label: int) -> None:
        slot = self.used
        self.used += 1
        self.keys[slot], self.points[slot], self.values[slot, label], self.counts[slot] = key, point, 1, 1
        self.origins[slot], self.vouches[slot], self.partners[slot] = label, 1, NO_PARTNER
        self.mass[label] += 1
        total = self.sums[label]
        total += point
        self.norms[label] = math.sqrt(float(total.dot(total)) + 1e-20)

    def fade(self, near: Neighbours, decay: Vector, label: int, protected: Indices) -> Vector:
        """Hand the share λ of each slot over to `label`, and return the mass that each label lost.

        values ← (1 − λ) values + λ onehot;   traces ← (1 − λ) (traces + Δvalues)
        """
        change = near.values * -decay[:, None]
        change[:, protected] = change[:, label] = 0
        change[:, label] = -change.sum(axis=1)
        self.values[near.rows] = near.values + change
        self.traces[near.rows] = (self.traces.take(near.rows, 0) + change) * (1 - decay[:, None])
        moved = near.counts.dot(change)
        self.mass = np.maximum(self.mass + moved, 0)
        # The means that hardly move wait for the next `total`.
        labels = (np.abs(moved) > 1e-3 * self.mass).nonzero()[0]
        sums = self.sums.take(labels, 0) + (change.take(labels, 1).T * near.counts).dot(near.points)
        self.sums[labels], self.norms[labels] = sums, lengths(sums)
        return np.maximum(-moved, 0)

    def remove(self, slots: Indices) -> None:
        """Free these slots, which the label sums no longer count. The last ones in use fill the holes."""
        kept = np.ones(self.used, bool)
        kept[slots] = False
        used = self.used - len(slots)
        holes, movers = slots[slots < used], used + kept[used:].nonzero()[0]
        renumbered = np.append(np.where(kept, np.arange(self.used), NO_PARTNER), NO_PARTNER)
        renumbered[movers] = holes
        self.partners[: self.used] = renumbered[self.partners[: self.used]]
        for name in self.ROWS:
            array = getattr(self, name)
            array[holes] = array[movers]
            array[used : self.used] = 0
        self.used = used

    def move(self, points: Matrix) -> None:
        """Take the points of a new metric."""
        self.points[: self.used], self.partners[: self.used] = points, NO_PARTNER
        flush(self.values)
        flush(self.traces)
        self.total()

    def total(self) -> None:
        """Work out afresh all that follows from the slots."""
        self.mass = np.zeros(self.values.shape[1], np.float32)
        self.sums = np.zeros((len(self.mass), self.points.shape[1]), np.float32)
        self.count_in(slice(self.used))

    def count_in(self, slots: Indices | slice) -> None:
        self._count(slots, 1)
        self.norms = lengths(self.sums)
        self.vouches[slots] = np.minimum(2 * self.values[slots].sum(axis=1), 1)
        if not self.table:
            self.vouches[slots] /= lengths(self.keys[slots])

    def count_out(self, slots: Indices) -> None:
        """Take slots out of the label sums, before they are changed and counted in again."""
        self._count(slots, -1)

    def _count(self, slots: Indices | slice, sign: int) -> None:
        holdings = self.values[slots] * (sign * self.counts[slots, None])
        self.mass = np.maximum(self.mass + holdings.sum(axis=0), 0)
        self.sums += holdings.T @ self.points[slots]

    def grow(self, size: int, labels: int, columns: int = 0) -> None:
        """Make room for this many slots and labels, and for `columns` more inputs."""
        width = self.points.shape[1] + columns
        self.keys, self.points = padded(self.keys, size, self.keys.shape[1] + columns), padded(self.points, size, width)
        self.values, self.traces = padded(self.values, size, labels), padded(self.traces, size, labels)
        for name in ("counts", "origins", "vouches", "partners"):
            setattr(self, name, padded(getattr(self, name), size))
        self.mass, self.sums = padded(self.mass, labels), padded(self.sums, labels, width)
        self.norms = np.maximum(padded(self.norms, labels), 1e-10)

    def forget(self, label: int) -> None:
        """Drop a label, and each slot that is mostly its own or was taught as such."""
        values, origins = self.values[: self.used], self.origins[: self.used]
        own = (origins == label) | (2 * values[:, label] > values.sum(axis=1))
        origins -= origins > label
        self.values, self.traces = without(self.values, label, 1), without(self.traces, label, 1)
        self.remove(own.nonzero()[0])
        self.total()

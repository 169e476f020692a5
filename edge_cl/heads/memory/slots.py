"""The memory: a bounded pool of slots, and the label means that follow from them."""

import json
import math
from typing import NamedTuple

import numpy as np

from edge_cl.heads.arrays import largest, least, lengths, most, squares, surely, take
from edge_cl.heads.base import UNKNOWN
from edge_cl.heads.memory.part import Indices, Part, flush, padded, without
from edge_cl.types import Arrays, Grid, Matrix, Vector

TOUCHING = 1e-5  # Added to every distance, which is divided by. Cosines this close differ by rounding alone.
NO_PARTNER = -1


class Neighbours(NamedTuple):
    """The slots nearest to a point, in no order. A distance is 1 − cosine; `least` is the smallest."""

    rows: Indices
    values: Matrix
    counts: Vector
    distances: Vector
    least: float


class Slots(Part):
    """The first `used` rows of each of these arrays are in use, and the rest are 0:

    keys      the mean input of the slot's lessons, with their plain views end to end
    grids     their mean grid, flattened; it has no columns unless they are pictures
    points    the key under the metric
    values    its share of each label. What they lack to add up to 1 is "none of mine"
    traces    ∂values / ∂(the gate's logit), for FADE
    counts    how many lessons it stands for
    origins   the label that most of those were taught with, whatever the values have become, or `UNKNOWN`
    serials   how many slots had been `added` when its oldest lesson was
    groups    the same for slots that repeat one sample, as a burst of frames does
    partners  the slot that it would best merge with, if that is known
    ids       its lesson's id, until it is merged

    For each label, `mass` is Σ count · value, `sums` is Σ count · value · point, and `norms` is that sum's length.
    """

    NUMBERS = (
        "keys",
        "grids",
        "points",
        "values",
        "traces",
        "counts",
        "origins",
        "serials",
        "groups",
        "partners",
    )
    state = (*NUMBERS, "used", "added", "mass", "sums", "norms")
    mass: Vector
    sums: Matrix
    norms: Vector

    def __init__(self, size: int, dimension: int, key_type: type, width: int) -> None:
        self.keys: Matrix = np.zeros((size, dimension), key_type)
        self.grids: Grid = np.zeros((size, 0), np.int8)
        self.points: Matrix = np.zeros((size, width), np.float32)
        self.values: Matrix = np.zeros((size, 0), np.float32)
        self.traces: Matrix = np.zeros((size, 0), np.float32)
        self.counts: Vector = np.zeros(size, np.float32)
        self.origins: Indices = np.zeros(size, np.int32)
        self.serials: Indices = np.zeros(size, np.int64)
        self.groups: Indices = np.zeros(size, np.int64)
        self.partners: Indices = np.zeros(size, np.int32)
        self.ids = np.zeros(size, object)
        self.used = self.added = 0
        self.total()

    @property
    def size(self) -> int:
        return len(self.counts)

    def collect(self, prefix: str = "") -> Arrays:
        ids = json.dumps(self.ids[: self.used].tolist()).encode()
        return super().collect(prefix) | {prefix + "ids": np.frombuffer(ids, np.uint8)}

    def restore(self, arrays: Arrays, prefix: str = "") -> None:
        super().restore(arrays, prefix)
        self.ids = np.zeros(self.size, object)
        self.ids[: self.used] = json.loads(arrays[prefix + "ids"].tobytes())

    def holdings(self) -> Matrix:
        """How many lessons of each label each slot holds."""
        return self.values[: self.used] * self.counts[: self.used, None]

    def newest(self) -> tuple[Indices, Indices]:
        """One slot of each group, and then the others. Each list has every origin's newest first, then its second."""
        order = (-self.serials[: self.used]).argsort(kind="stable")
        leads = np.zeros(self.used, bool)
        leads[np.unique(self.groups[order], return_index=True)[1]] = True
        return self._in_turns(order[leads]), self._in_turns(order[~leads])

    def nearest(self, point: Vector, count: int) -> Neighbours:
        points = self.points[: self.used]
        cosines = points @ point
        near = self._at(largest(cosines, count), cosines)
        if self.used > count and not surely(most(near.distances) - near.least > TOUCHING):
            # Of more equal slots than are heard, as a table of categories has, the newest are. Else rounding chooses.
            ranks = self.serials[: self.used].argsort(kind="stable").argsort().astype(np.float32)
            near = self._at(largest(cosines + (cosines >= most(cosines) - TOUCHING) * (1 + ranks), count), cosines)
        if surely(near.least > 0.02):
            return near
        # For close points 1 − cosine is mostly rounding, which differs between machines. This is the same, but exact.
        distances = 0.5 * squares(take(points, near.rows) - point) + TOUCHING
        return Neighbours(near.rows, near.values, near.counts, distances, least(distances))

    def nearest_to_each(self, cosines: Matrix, count: int) -> Neighbours:
        """For several points, each with a row of cosines. The points are the last axis of every array in the result."""
        count = min(count, self.used)
        rows = cosines.argpartition(-count, axis=1)[:, -count:].T
        distances = _distances(np.take_along_axis(cosines.T, rows, 0))
        return Neighbours(rows, self.values[rows].swapaxes(1, 2), self.counts[rows], distances, least(distances))

    def add(
        self, key: Vector, grid: Grid | None, point: Vector, label: int, lesson_id: str | None, group: int = 0
    ) -> None:
        slot = self.used
        self.used, self.added = slot + 1, self.added + 1
        self.serials[slot], self.groups[slot] = self.added, group or self.added
        self.keys[slot], self.points[slot], self.ids[slot] = key, point, lesson_id or 0
        self.counts[slot], self.origins[slot], self.partners[slot] = 1, label, NO_PARTNER
        if grid is not None:
            self.grids[slot] = grid.ravel()
        if label != UNKNOWN:
            self.values[slot, label] = 1
            self.mass[label] += 1
            total = self.sums[label]
            total += point
            self.norms[label] = math.sqrt(float(total.dot(total)) + 1e-20)

    def fade(self, near: Neighbours, decay: Vector, label: int, protected: Indices) -> Vector:
        """Hand the share λ of each slot over to `label`, and return the mass that each label lost.

        values ← (1 − λ) values + λ onehot;   traces ← (1 − λ) (traces + Δvalues)
        """
        change = near.values * -decay[:, None]
        if len(protected):
            change[:, protected] = 0
        if label != UNKNOWN:
            change[:, label] = 0
            change[:, label] = decay * np.maximum(1 - near.values.sum(axis=1), 0) - change.sum(axis=1)
        self.values[near.rows] = near.values + change
        self.traces[near.rows] = (self.traces.take(near.rows, 0) + change) * (1 - decay[:, None])
        moved = near.counts.dot(change)
        self.mass = np.maximum(self.mass + moved, 0)
        # The means that hardly move wait for the next `total`.
        labels = (np.abs(moved) > 1e-3 * self.mass).nonzero()[0]
        sums = self.sums.take(labels, 0) + (change.take(labels, 1).T * near.counts).dot(self.points.take(near.rows, 0))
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
        for name in (*self.NUMBERS, "ids"):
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
        self.count(slice(self.used), 1)

    def count(self, slots: Indices | slice, sign: int) -> None:
        """Add slots to the label sums, or with the sign −1 take them out before they are changed."""
        holdings = self.values[slots] * (sign * self.counts[slots, None])
        self.mass = np.maximum(self.mass + holdings.sum(axis=0), 0)
        self.sums += holdings.T @ self.points[slots]
        self.norms = lengths(self.sums)

    def grow(self, size: int, labels: int, columns: int = 0) -> None:
        """Make room for this many slots and labels, and for `columns` more inputs."""
        width = self.points.shape[1] + columns
        self.keys, self.points = padded(self.keys, size, self.keys.shape[1] + columns), padded(self.points, size, width)
        self.values, self.traces = padded(self.values, size, labels), padded(self.traces, size, labels)
        self.grids = padded(self.grids, size, self.grids.shape[1])
        for name in ("counts", "origins", "serials", "groups", "partners", "ids"):
            setattr(self, name, padded(getattr(self, name), size))
        self.mass, self.sums = padded(self.mass, labels), padded(self.sums, labels, width)
        self.norms = np.maximum(padded(self.norms, labels), 1e-10)

    def join(self, old: int, new: int) -> None:
        """Give all of one label to another."""
        for array in (self.values, self.traces):
            array[:, new] += array[:, old]
            array[:, old] = 0
        origins = self.origins[: self.used]
        origins[origins == old] = new

    def forget(self, label: int) -> None:
        """Drop a label, and each slot that is mostly its own or was taught as such."""
        values, origins = self.values[: self.used], self.origins[: self.used]
        own = (origins == label) | (values[:, label] > np.maximum(values.sum(axis=1), 0.5) / 2)
        origins -= origins > label
        self.values, self.traces = without(self.values, label, 1), without(self.traces, label, 1)
        self.remove(own.nonzero()[0])
        self.total()

    def _at(self, rows: Indices, cosines: Vector) -> Neighbours:
        distances = _distances(take(cosines, rows))
        values, counts = take(self.values[: self.used], rows), take(self.counts[: self.used], rows)
        return Neighbours(rows, values, counts, distances, least(distances))

    def _in_turns(self, slots: Indices) -> Indices:
        by_origin = self.origins[slots].argsort(kind="stable")
        origins = self.origins[slots[by_origin]]
        return slots[by_origin[np.lexsort((by_origin, np.arange(len(slots)) - origins.searchsorted(origins)))]]


def _distances(cosines: Matrix) -> Matrix:
    return np.maximum((1 + TOUCHING) - cosines, TOUCHING)

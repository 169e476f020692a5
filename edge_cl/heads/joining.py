"""Takes the slots out of one head, and adds them to another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edge_cl import limits
from edge_cl.heads.base import UNKNOWN, Head
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.heads.memory.head import FEWEST_SLOTS, MOST_SLOTS, FadeMemory
from edge_cl.heads.memory.part import Indices, Rate
from edge_cl.heads.memory.slots import NO_PARTNER, TOUCHING
from edge_cl.types import Grid, Mask, Matrix, Vector, Views

__all__ = ["Indices", "Joining", "Pool", "Streamed", "can_be_joined"]


class Pool(NamedTuple):
    """Slots as `Slots` describes them, oldest first. `grids` is (slots, rows, columns, numbers), and may be empty."""

    keys: Matrix
    grids: Grid
    values: Matrix
    counts: Vector
    origins: Indices
    groups: Indices

    def take(self, rows: Indices | Mask) -> "Pool":
        return Pool._make(array[rows] for array in self)

    def owners(self) -> Indices:
        return owners_of(self.values)

    def renumbered(self, numbers: Mapping[int, int], labels: int) -> "Pool":
        """Under another head's numbers, of which there are `labels`. What has no number there is left out."""
        pool = self.take(np.isin(self.origins, list(numbers)))
        theirs = [label for label in numbers if label != UNKNOWN]
        values = np.zeros((len(pool.counts), labels), np.float32)
        values[:, [numbers[label] for label in theirs]] = pool.values[:, theirs]
        return pool._replace(values=values, origins=np.array([numbers[label] for label in pool.origins.tolist()], int))

    def sample(self, rows: Indices, most: int) -> "Pool":
        """Up to `most` of these slots, evenly spread."""
        return self.take(rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)])


class Streamed(NamedTuple):
    """What a head learns from the stream, and cannot fit to its slots. `rates` are the scorer's, as logarithms.

    `widths` are those of the plain views in a key, of which `scatter` is the first's.
    """

    scatter: Matrix
    absorbed: Vector
    layer: Matrix
    rates: Vector
    widths: Indices


def can_be_joined(pool: Pool, streamed: Streamed, labels: int, size: int) -> bool:
    """Whether arrays from a file are those of a head with so many labels and slots. Comparisons refuse NaN too."""
    keys, grids, values, counts, origins, groups = pool
    scatter, absorbed, layer, rates, widths = streamed
    (slots, dimension), table = keys.shape, keys.dtype == np.float64
    bounded = (
        FEWEST_SLOTS <= size <= MOST_SLOTS
        and slots <= MOST_SLOTS + limits.LABELS
        and (slots == 0 or 0 < dimension <= limits.DIMENSIONS)
    )
    shaped = (
        (len(grids), grids.ndim, grids.dtype.name) == (slots, 4, "int8")
        and origins.dtype.kind == groups.dtype.kind == widths.dtype.kind == "i"
        and (widths.ndim, widths.sum()) == (1, dimension)
        and (not slots or (widths.min() > 0 and not (table and (len(widths) > 1 or grids.size))))
        and counts.shape == origins.shape == groups.shape == (slots,)
        and (values.shape, layer.shape) == ((slots, labels), (labels, dimension + table))
        and (absorbed.shape, rates.shape) == ((), (3,))
        and (not absorbed or scatter.shape == (widths[0], min(widths[0], EMBEDDINGS.block)))
    )
    ranges = (
        np.abs(keys) <= (4 * limits.CELL_MAGNITUDE if table else 1.01),
        values >= -1e-3,
        values.sum(axis=1) < 1.01,
        (counts > 0) & (counts < 1e6),
        (origins >= UNKNOWN) & (origins < labels),
        absorbed >= 0,
        *(np.abs(array) < 1e9 for array in streamed),
    )
    return bounded and shaped and all(inside.all() for inside in ranges)


def owners_of(values: Matrix) -> Indices:
    """The label that has most of each slot now, or `UNKNOWN`."""
    return np.column_stack([1 - values.sum(axis=1), values]).argmax(axis=1) + UNKNOWN


class Joining:
    """All that merging needs of a head, which must be one that `keeps_lessons`."""

    def __init__(self, head: Head | None) -> None:
        assert isinstance(head, FadeMemory)
        self._head = head

    @property
    def labels(self) -> int:
        return self._head.labels

    @property
    def protects(self) -> bool:
        return bool(len(self._head.protection.labels))

    def add_label(self) -> None:
        self._head.add_label()

    def refit(self) -> None:
        self._head.refit()

    def streamed(self) -> Streamed:
        metric, rates = self._head.model.metric.views[0], np.array([rate.log for rate in self._rates()])
        scatter = metric.scatter if metric.absorbed else metric.scatter[:0]
        return Streamed(scatter, np.array(metric.absorbed), self._head.model.layer.weights, rates, self._widths())

    def pool(self) -> Pool:
        slots = self._head.slots
        grids = slots.grids.reshape(slots.size, *self._head.model.relevance.shape)
        pool = Pool(slots.keys, grids, slots.values, slots.counts, slots.origins, slots.groups)
        return pool.take(slots.serials[: slots.used].argsort())

    def answers(self, pool: Pool) -> tuple[Indices, Mask]:
        """The head's best guess for each slot's mean, and whether it is sure of it."""
        best, sure = np.full(len(pool.counts), UNKNOWN), np.zeros(len(pool.counts), bool)
        for row, (x, views) in enumerate(self._inputs(pool) if self._head.labels else []):
            answer = self._head.predict(x, views)
            familiar = (answer.familiarity or 0.0) >= (answer.threshold or 0.0)
            best[row] = answer.probabilities.argmax()
            sure[row] = familiar and answer.probabilities[best[row]] >= answer.least_confidence
        return best, sure

    def victims(self, pool: Pool, labels: list[int]) -> Indices:
        """The protected label that each slot would take from as a lesson of its entry in `labels`, or `UNKNOWN`."""
        pairs = zip(self._inputs(pool), labels, strict=True)
        found = [self._head.contradicts(x, label, views) for (x, views), label in pairs]
        return np.array([UNKNOWN if victim is None else victim for victim in found], int)

    def least_known(self, pool: Pool, label: int | None, lessons: int) -> Vector:
        """Share `lessons` out among the slots, each up to its count, from the farthest from the head's `label` on.

        A slot that both hold lies at 0. One that was averaged into another lies nearer than a new lesson tends to.
        """
        own = (self._head.slots.origins[: self._head.slots.used] == label).nonzero()[0]
        order = np.arange(len(pool.counts))[::-1]
        if len(own) and pool.counts.sum() > lessons:
            scale = self._head.model.scaling.scale
            distances = _squared_distances(scale(pool.keys), scale(self._head.slots.keys[own]))
            if pool.grids.size:  # Frames of one scene may differ in their grids alone.
                flat = pool.grids.reshape(len(order), -1).astype(np.float32)
                distances += _squared_distances(flat, self._head.slots.grids[own].astype(np.float32)) / (
                    flat[0] @ flat[0] + 1
                )
            order = order[np.argsort(-distances.min(axis=1)[order], kind="stable")]
        counts = np.zeros(len(order), np.float32)
        counts[order] = np.diff(np.minimum(pool.counts[order].cumsum(), lessons), prepend=0)
        return counts

    def follow_corrections(self, corrected: Pool) -> None:
        """Where the head holds the very same slot, with more of its first label, take over the corrected values."""
        slots = self._head.slots
        rows = {key.tobytes(): row for row, key in enumerate(slots.keys[: slots.used])}
        for key, values, origin in zip(corrected.keys, corrected.values, corrected.origins.tolist(), strict=True):
            row = rows.get(key.tobytes())
            if (
                row is None
                or origin == UNKNOWN
                or slots.origins[row] != origin
                or origin in self._head.protection.labels
            ):
                continue
            if values[origin] < slots.values[row, origin]:
                slots.values[row] = values

    def settle_twins(self, pool: Pool) -> None:
        """Give one label to a sample that the head and the pool hold under two. Both may change.

        What was taught here stands. What came by an earlier merge gives way. Equal rows of a table may well differ.
        """
        slots = self._head.slots
        if self._head.shape.table or not slots.used:
            return
        own, theirs = owners_of(slots.values[: slots.used]), pool.owners()
        cosines = pool.keys @ slots.keys[: slots.used].T / len(self._widths())
        twins = (cosines > 1 - TOUCHING) & (theirs[:, None] != own)
        for row in twins.any(axis=1).nonzero()[0]:
            same = twins[row].nonzero()[0]
            same = same[(slots.grids[same] == pool.grids[row].ravel()).all(axis=1)]
            if len(firm := same[slots.ids[same].astype(bool) | np.isin(own[same], self._head.protection.labels)]):
                pool.values[row] = slots.values[firm[-1]]
            else:
                slots.values[same] = pool.values[row]

    def blend(self, theirs: Streamed, rows: Mapping[int, tuple[int, float]], share: float, say: float) -> None:
        """Take in the `share` of their stream that is new, which is `say` of all lessons here now.

        `rows` has our number and the same `say` for their labels. Sums are added, and the rest is averaged.
        """
        model = self._head.model
        for rate, log in zip(self._rates(), theirs.rates.tolist(), strict=True):
            rate.log += say * (min(max(log, rate.low), rate.high) - rate.log)
        if (
            self._head.shape.table
        ):  # The rest is in units of the columns' spreads, which differ from learner to learner.
            return
        if theirs.absorbed:
            model.metric.views[0].scatter += share * theirs.scatter
            model.metric.views[0].absorbed += share * float(theirs.absorbed)
            model.merged = 1
        for label, (own, part) in rows.items():
            if own not in self._head.protection.labels:
                model.layer.weights[own] += part * (theirs.layer[label] - model.layer.weights[own])

    def accept_views(self, widths: Indices, shape: tuple[int, ...]) -> bool:
        """Whether the head reads plain views of these widths and grids of this shape. A new head does from now on."""
        if not self._head.slots.added and (len(widths) > 1 or shape[0]):
            self._head.model.start(widths.tolist(), shape)
        return self._widths()[1:].tolist() == widths[1:].tolist() and tuple(self._head.model.relevance.shape) == shape

    def absorb(self, pool: Pool) -> None:
        """Add slots, and merge the pool back to its size. The head must be refitted before it is asked."""
        slots, model, count = self._head.slots, self._head.model, len(pool.counts)
        size, added = slots.size, slice(slots.used, slots.used + count)
        slots.grow(max(size, added.stop), self._head.labels)
        slots.keys[added], slots.grids[added] = pool.keys, pool.grids.reshape(count, slots.grids.shape[1])
        slots.values[added], slots.counts[added], slots.origins[added] = pool.values, pool.counts, pool.origins
        slots.serials[added] = slots.added + 1 + np.arange(count)
        slots.groups[added], slots.partners[added] = self._groups(pool), NO_PARTNER
        slots.used, slots.added = added.stop, slots.added + count
        slots.total()
        if not count:
            return
        model.fit_scaling()
        if slots.used <= size:
            return
        # Which slots are alike depends on the metric, and the old one has not seen the new labels.
        inputs = model.scaling.scale(slots.keys[: slots.used])
        model.metric.fit(inputs, slots, slots.newest()[0][: model.constants.horizon], 0)
        while slots.used > size:
            model.merge(min(slots.used - size, max(slots.used // 8, 1)), self._head.protection.labels)
        for name in (*slots.NUMBERS, "ids"):
            setattr(slots, name, getattr(slots, name)[:size].copy())

    def _widths(self) -> Indices:
        relevance = self._head.model.relevance
        return np.array([self._head.slots.keys.shape[1]], np.int32) if relevance.is_plain else relevance.widths

    def _rates(self) -> tuple[Rate, ...]:
        return self._head.model.scorer.means, self._head.model.scorer.vote, self._head.model.scorer.power

    def _groups(self, pool: Pool) -> Indices:
        """A sample that both were taught is one group. Else it would vouch for itself when it is left out."""
        slots, model = self._head.slots, self._head.model
        _, first, group = np.unique(pool.groups, return_index=True, return_inverse=True)
        groups = slots.added + 1 + first
        for number, (x, views) in enumerate(self._inputs(pool.take(first))):
            key, grid = model.relevance.inputs(x, views)
            own = (slots.origins[: slots.used] == pool.origins[first[number]]).nonzero()[0]
            close = own[model.scaling.distances(key, slots.keys[own]) < self._head.constants.duplicate].tolist()
            groups[number] = next(
                (slots.groups[slot] for slot in close if model.repeats(key, grid, slot)), groups[number]
            )
        return groups[group]

    def _inputs(self, pool: Pool) -> list[tuple[Vector, Views | None]]:
        if self._head.shape.table:
            return [(key, None) for key in pool.keys]
        return [(views.vector, views) for views in map(self._head.model.relevance.views, pool.keys, pool.grids)]


def _squared_distances(rows: Matrix, others: Matrix) -> Matrix:
    centre = others.mean(axis=0)  # Close rows would else differ by less than the rounding.
    rows, others = rows - centre, others - centre
    return np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * rows @ others.T

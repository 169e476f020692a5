"""Takes the slots out of one head, and adds them to another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edge_cl.heads.base import UNKNOWN
from edge_cl.heads.memory.head import FadeMemory
from edge_cl.heads.memory.part import Indices, Rate
from edge_cl.heads.memory.slots import NO_PARTNER, TOUCHING
from edge_cl.types import Grid, Mask, Matrix, Vector, Views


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


def owners_of(values: Matrix) -> Indices:
    """The label that has most of each slot now, or `UNKNOWN`."""
    return np.column_stack([1 - values.sum(axis=1), values]).argmax(axis=1) + UNKNOWN


def streamed_of(head: FadeMemory) -> Streamed:
    metric, rates = head.model.metric.views[0], np.array([rate.log for rate in _rates(head)])
    scatter = metric.scatter if metric.absorbed else metric.scatter[:0]
    return Streamed(scatter, np.array(metric.absorbed), head.model.layer.weights, rates, _widths(head))


def pool_of(head: FadeMemory) -> Pool:
    slots = head.slots
    grids = slots.grids.reshape(slots.size, *head.model.relevance.shape)
    pool = Pool(slots.keys, grids, slots.values, slots.counts, slots.origins, slots.groups)
    return pool.take(slots.serials[: slots.used].argsort())


def answers(head: FadeMemory, pool: Pool) -> tuple[Indices, Mask]:
    """The head's best guess for each slot's mean, and whether it is sure of it."""
    best, sure = np.full(len(pool.counts), UNKNOWN), np.zeros(len(pool.counts), bool)
    for row, (x, views) in enumerate(_inputs(head, pool) if head.labels else []):
        answer = head.predict(x, views)
        familiar = (answer.familiarity or 0.0) >= (answer.threshold or 0.0)
        best[row] = answer.probabilities.argmax()
        sure[row] = familiar and answer.probabilities[best[row]] >= answer.least_confidence
    return best, sure


def victims(head: FadeMemory, pool: Pool, labels: list[int]) -> Indices:
    """The protected label that each slot would take from as a lesson of its entry in `labels`, or `UNKNOWN`."""
    pairs = zip(_inputs(head, pool), labels, strict=True)
    found = [head.contradicts(x, label, views) for (x, views), label in pairs]
    return np.array([UNKNOWN if victim is None else victim for victim in found], int)


def least_known(head: FadeMemory, pool: Pool, label: int | None, lessons: int) -> Vector:
    """Share `lessons` out among the slots, each up to its count, beginning with the farthest from the head's `label`.

    A slot that both hold lies at 0. One that was averaged into another lies nearer to it than a new lesson tends to.
    """
    own = (head.slots.origins[: head.slots.used] == label).nonzero()[0]
    order = np.arange(len(pool.counts))[::-1]
    if len(own) and pool.counts.sum() > lessons:
        scale = head.model.scaling.scale
        distances = _squared_distances(scale(pool.keys), scale(head.slots.keys[own]))
        if pool.grids.size:  # Frames of one scene may differ in their grids alone.
            flat = pool.grids.reshape(len(order), -1).astype(np.float32)
            distances += _squared_distances(flat, head.slots.grids[own].astype(np.float32)) / (flat[0] @ flat[0] + 1)
        order = order[np.argsort(-distances.min(axis=1)[order], kind="stable")]
    counts = np.zeros(len(order), np.float32)
    counts[order] = np.diff(np.minimum(pool.counts[order].cumsum(), lessons), prepend=0)
    return counts


def follow_corrections(head: FadeMemory, corrected: Pool) -> None:
    """Where the head holds the very same slot, with more of its first label, take over the corrected values."""
    slots = head.slots
    rows = {key.tobytes(): row for row, key in enumerate(slots.keys[: slots.used])}
    for key, values, origin in zip(corrected.keys, corrected.values, corrected.origins.tolist(), strict=True):
        row = rows.get(key.tobytes())
        if row is None or origin == UNKNOWN or slots.origins[row] != origin or origin in head.protection.labels:
            continue
        if values[origin] < slots.values[row, origin]:
            slots.values[row] = values


def settle_twins(head: FadeMemory, pool: Pool) -> None:
    """Give one label to a sample that the head and the pool hold under two, as after a relabelling. Both may change.

    What was taught here stands. What came by an earlier merge gives way. Equal rows of a table may well differ.
    """
    slots = head.slots
    if head.shape.table or not slots.used:
        return
    own, theirs = owners_of(slots.values[: slots.used]), pool.owners()
    cosines = pool.keys @ slots.keys[: slots.used].T / len(_widths(head))
    twins = (cosines > 1 - TOUCHING) & (theirs[:, None] != own)
    for row in twins.any(axis=1).nonzero()[0]:
        same = twins[row].nonzero()[0]
        same = same[(slots.grids[same] == pool.grids[row].ravel()).all(axis=1)]
        if len(firm := same[slots.ids[same].astype(bool) | np.isin(own[same], head.protection.labels)]):
            pool.values[row] = slots.values[firm[-1]]
        else:
            slots.values[same] = pool.values[row]


def blend(head: FadeMemory, theirs: Streamed, rows: Mapping[int, tuple[int, float]], share: float, say: float) -> None:
    """Take in the `share` of their stream that is new, which is `say` of all lessons here now.

    `rows` has our number and the same `say` for their labels. Sums are added and the rest averaged, so all is bounded.
    """
    model = head.model
    for rate, log in zip(_rates(head), theirs.rates.tolist(), strict=True):
        rate.log += say * (min(max(log, rate.low), rate.high) - rate.log)
    if head.shape.table:  # The rest is in units of the columns' spreads, which differ from learner to learner.
        return
    if theirs.absorbed:
        model.metric.views[0].scatter += share * theirs.scatter
        model.metric.views[0].absorbed += share * float(theirs.absorbed)
        model.merged = 1
    for label, (own, part) in rows.items():
        if own not in head.protection.labels:
            model.layer.weights[own] += part * (theirs.layer[label] - model.layer.weights[own])


def accept_views(head: FadeMemory, widths: Indices, shape: tuple[int, ...]) -> bool:
    """Whether the head reads plain views of these widths and grids of this shape. A new head does from now on."""
    if not head.slots.added and (len(widths) > 1 or shape[0]):
        head.model.start(widths.tolist(), shape)
    return _widths(head)[1:].tolist() == widths[1:].tolist() and tuple(head.model.relevance.shape) == shape


def absorb(head: FadeMemory, pool: Pool) -> None:
    """Add slots, and merge the pool back to its size. The head must be refitted before it is asked."""
    slots, model, count = head.slots, head.model, len(pool.counts)
    size, added = slots.size, slice(slots.used, slots.used + count)
    slots.grow(max(size, added.stop), head.labels)
    slots.keys[added], slots.grids[added] = pool.keys, pool.grids.reshape(count, slots.grids.shape[1])
    slots.values[added], slots.counts[added], slots.origins[added] = pool.values, pool.counts, pool.origins
    slots.serials[added] = slots.added + 1 + np.arange(count)
    slots.groups[added], slots.partners[added] = _groups(head, pool), NO_PARTNER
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
        model.merge(min(slots.used - size, max(slots.used // 8, 1)), head.protection.labels)
    for name in (*slots.NUMBERS, "ids"):
        setattr(slots, name, getattr(slots, name)[:size].copy())


def _widths(head: FadeMemory) -> Indices:
    relevance = head.model.relevance
    return np.array([head.slots.keys.shape[1]], np.int32) if relevance.is_plain else relevance.widths


def _rates(head: FadeMemory) -> tuple[Rate, ...]:
    return head.model.scorer.means, head.model.scorer.vote, head.model.scorer.power


def _groups(head: FadeMemory, pool: Pool) -> Indices:
    """A sample that both were taught is one group. Else it would vouch for itself when it is left out."""
    slots, model = head.slots, head.model
    _, first, group = np.unique(pool.groups, return_index=True, return_inverse=True)
    groups = slots.added + 1 + first
    for number, (x, views) in enumerate(_inputs(head, pool.take(first))):
        key, grid = model.relevance.inputs(x, views)
        own = (slots.origins[: slots.used] == pool.origins[first[number]]).nonzero()[0]
        close = own[model.scaling.distances(key, slots.keys[own]) < head.constants.duplicate].tolist()
        groups[number] = next((slots.groups[slot] for slot in close if model.repeats(key, grid, slot)), groups[number])
    return groups[group]


def _inputs(head: FadeMemory, pool: Pool) -> list[tuple[Vector, Views | None]]:
    if head.shape.table:
        return [(key, None) for key in pool.keys]
    return [(views.vector, views) for views in map(head.model.relevance.views, pool.keys, pool.grids)]


def _squared_distances(rows: Matrix, others: Matrix) -> Matrix:
    centre = others.mean(axis=0)  # Close rows would else differ by less than the rounding.
    rows, others = rows - centre, others - centre
    return np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * rows @ others.T

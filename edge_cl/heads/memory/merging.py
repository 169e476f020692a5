"""Frees slots by averaging the pairs whose difference matters least."""

import numpy as np

from edge_cl.heads.memory.metric import Metric
from edge_cl.heads.memory.part import Indices
from edge_cl.heads.memory.slots import NO_PARTNER, Slots
from edge_cl.types import Vector

FREED = 1 / 16  # The share of the pool that one round frees.
HEAVIEST = 64  # No slot counts for more lessons, so that an old one can still move.
APART = 1.00005  # A distance is this minus the cosine, so that rounding cannot make it negative.
DUPLICATE = 0.03  # A distance.
RARITY = 50.0  # The pride of a slot that holds all of its label.


def merge(slots: Slots, metric: Metric, protected: Indices) -> None:
    """Merge the cheapest pairs of a full pool. The cost is Ward's, raised for slots that disagree on the label:

        distance · n₁ n₂ / (n₁ + n₂) · (1 + (pride₁ + pride₂) ‖values₁ − values₂‖²)

    A slot that holds much of its label is proud. So a stray wrong lesson dissolves, but a rare label does not.
    """
    share = slots.counts * slots.values.dot(1 / (slots.mass + 1e-3)) + slots.values[:, protected].sum(axis=1)
    pride = 1 + RARITY * share * share
    _find_partners(slots, pride)
    freed, into = _cheapest_merges(slots, pride)

    kept = np.unique(into)
    slots.count_out(np.concatenate([kept, freed]))
    joining = (kept[:, None] == into) * slots.counts[freed]
    counts = slots.counts[kept] + joining.sum(axis=1)
    for array in (slots.keys, slots.values, slots.traces):
        array[kept] += (joining / counts[:, None]) @ (array[freed] - array[into])
    slots.values[kept] = np.maximum(slots.values[kept], 0)  # Rounding can leave a hair less.
    slots.points[kept] = metric.project(slots.keys[kept])
    heaviest = np.where(joining.max(axis=1) > slots.counts[kept], freed[joining.argmax(axis=1)], kept)
    slots.origins[kept], slots.counts[kept] = slots.origins[heaviest], np.minimum(counts, HEAVIEST)
    slots.count_in(kept)
    slots.partners[kept] = NO_PARTNER
    slots.remove(freed)


def _find_partners(slots: Slots, pride: Vector) -> None:
    """Only slots that are new, have grown or have lost their partner look for one, which spares most of the work."""
    seekers = (slots.partners == NO_PARTNER).nonzero()[0]
    squares, lightness = np.einsum("ij,ij->i", slots.values, slots.values), 1 / slots.counts
    for start in range(0, len(seekers), 128):  # A few rows at a time stay in the processor's cache.
        some = seekers[start : start + 128]
        cost = (-2 * slots.values[some]) @ slots.values.T
        cost += squares
        cost += squares[some, None]
        cost *= pride[some, None] + pride
        cost += 1
        cost *= APART - slots.points[some] @ slots.points.T
        cost /= lightness[some, None] + lightness
        cost[np.arange(len(some)), some] = np.inf
        slots.partners[some] = cost.argmin(axis=1)


def _cheapest_merges(slots: Slots, pride: Vector) -> tuple[Indices, Indices]:
    """The slots to free, and the slot that each goes into."""
    partners, lightness = slots.partners, 1 / slots.counts
    difference = slots.values - slots.values[partners]
    disagreement = (pride + pride[partners]) * np.einsum("ij,ij->i", difference, difference)
    gaps = APART - np.einsum("ij,ij->i", slots.points, slots.points[partners])
    cost = gaps * (1 + disagreement) / (lightness + lightness[partners])
    order, wanted = cost.argsort(kind="stable"), max(int(FREED * slots.size), 1)
    into: dict[int, int] = {}
    kept: set[int] = set()
    for slot, partner in zip(order.tolist(), partners[order].tolist(), strict=True):
        # Near-duplicates may all join one slot, or the frames of a still camera would free a single slot a round.
        available = gaps[slot] < DUPLICATE or not (partner in kept or partner in into)
        if available and slot not in kept:
            into[slot] = into.get(partner, partner)
            kept.add(into[slot])
            if len(into) == wanted:
                break
    return np.array(list(into)), np.array(list(into.values()))

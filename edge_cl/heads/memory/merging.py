"""Frees slots by averaging the pairs whose difference matters least."""

import numpy as np

from edge_cl.heads.memory.metric import Metric
from edge_cl.heads.memory.part import Indices
from edge_cl.heads.memory.slots import NO_PARTNER, Slots
from edge_cl.types import Vector

FREED = 1 / 16  # The share of the pool that one round frees.
HEAVIEST = 64  # No slot counts for more lessons, so that an old one can still move.
DISAGREEMENT = 2.0
RARITY = 50.0


def merge(slots: Slots, metric: Metric, protected: Indices) -> None:
    """Merge the cheapest pairs of a full pool. The cost is Ward's, raised for slots that disagree on the label:

        distance · n₁ n₂ / (n₁ + n₂) · (1 + (pride₁ + pride₂) ‖values₁ − values₂‖²)

    A slot that holds much of its label is proud. So a stray wrong lesson dissolves, but a rare label does not.
    """
    worth = 1 / (slots.mass + 1e-3)
    share = slots.counts * slots.values.dot(worth) + slots.values[:, protected].sum(axis=1)
    pride = DISAGREEMENT / 2 * (1 + RARITY * share * share)
    _find_partners(slots, pride)
    kept, freed = _cheapest_pairs(slots, pride)

    counts = slots.counts[kept] + slots.counts[freed]
    weight = (slots.counts[freed] / counts)[:, None]
    for array in (slots.keys, slots.values, slots.traces):
        array[kept] += weight * (array[freed] - array[kept])
    slots.points[kept] = metric.project(slots.keys[kept])
    slots.origins[kept] = slots.origins[np.where(weight[:, 0] > 0.5, freed, kept)]
    slots.counts[kept] = np.minimum(counts, HEAVIEST)
    changed = np.zeros(slots.size, bool)
    changed[kept] = True
    slots.partners[changed | changed[slots.partners]] = NO_PARTNER
    slots.remove(freed)


def _find_partners(slots: Slots, pride: Vector) -> None:
    """Only slots that are new, changed or have lost their partner look for one, which spares most of the work."""
    seekers = (slots.partners == NO_PARTNER).nonzero()[0]
    squares, lightness = np.einsum("ij,ij->i", slots.values, slots.values), 1 / slots.counts
    for start in range(0, len(seekers), 128):  # A few rows at a time stay in the processor's cache.
        some = seekers[start : start + 128]
        distances = 1.00005 - slots.points[some] @ slots.points.T
        cost = (-2 * slots.values[some]) @ slots.values.T
        cost += squares
        cost += squares[some, None]
        cost *= pride[some, None] + pride
        cost += 1
        cost *= distances
        cost /= lightness[some, None] + lightness
        rows = np.arange(len(some))
        cost[rows, some] = np.inf
        slots.partners[some] = partners = cost.argmin(axis=1)
        slots.gaps[some] = distances[rows, partners]


def _cheapest_pairs(slots: Slots, pride: Vector) -> tuple[Indices, Indices]:
    partners, lightness = slots.partners, 1 / slots.counts
    difference = slots.values - slots.values[partners]
    disagreement = (pride + pride[partners]) * np.einsum("ij,ij->i", difference, difference)
    cost = slots.gaps * (1 + disagreement) / (lightness + lightness[partners])
    # When many want one partner, it is better to free fewer slots than to reach far down the list.
    wanted = max(int(FREED * slots.size), 1)
    order = cost.argsort(kind="stable")[: 3 * wanted]
    pairs: list[tuple[int, int]] = []
    taken: set[int] = set()
    for pair in zip(order.tolist(), partners[order].tolist(), strict=True):
        if len(pairs) < wanted and taken.isdisjoint(pair):
            taken.update(pair)
            pairs.append(pair)
    kept, freed = np.sort(pairs).T
    return kept, freed

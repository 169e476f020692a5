"""Frees slots by averaging the pairs whose difference matters least."""

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices
from edge_cl.heads.memory.slots import NO_PARTNER, TOUCHING, Slots
from edge_cl.types import Matrix, Vector


def cheapest_merges(slots: Slots, wanted: int, protected: Indices, constants: Constants) -> tuple[Indices, Indices]:
    """Up to `wanted` slots to free, and the slot that each goes into. The cost is Ward's, raised by disagreement:

        distance · n₁ n₂ / (n₁ + n₂) · (1 + 2 ‖values₁ − values₂‖²)

    So a stray wrong lesson dissolves. Reserved, and far dearer, are the slots of labels that have under half their
    share of the pool, and each label's newest lessons. Those show how single samples fare, which averages cannot.
    The part of a label that is protected, or has one slot left, counts a hundredfold, so that it is not mixed away.
    """
    values, counts, points = slots.values[: slots.used], slots.counts[: slots.used], slots.points[: slots.used]
    # "None of mine" counts as one more label.
    values = np.concatenate([values, 1 - values.sum(axis=1, keepdims=True)], axis=1)
    is_reserved = values.dot(2 * values.shape[1] * values.sum(axis=0) < slots.used) > 0.5
    is_reserved[slots.newest()[0][: int(constants.held_out * slots.used)]] = True
    reserved = np.where(is_reserved, np.float32(1e3), np.float32(1))
    values[:, np.union1d(protected, (values.sum(axis=0) < 1.5).nonzero()[0])] *= 100
    lightness = 1 / counts

    partners = slots.partners[: slots.used]
    _find_partners(partners, points, values, lightness, reserved)
    difference = values - values[partners]
    disagreement = 2 * np.einsum("ij,ij->i", difference, difference)
    gaps = (1 + 5 * TOUCHING) - np.einsum("ij,ij->i", points, points[partners])
    cost = gaps * (1 + disagreement) * (reserved + reserved[partners]) / (lightness + lightness[partners])
    # A pair may be listed twice. A dear one is not taken merely because the cheap ones are spoken for.
    order = cost.argsort(kind="stable")[: 2 * wanted]
    into: dict[int, int] = {}
    kept: set[int] = set()
    close = constants.least_radius / 2  # Slots go in pairs, but any number this near to one another may be merged.
    for slot, partner in zip(order.tolist(), partners[order].tolist(), strict=True):
        if slot not in kept and (not (partner in kept or partner in into) or gaps[slot] < close):
            into[slot] = into.get(partner, partner)
            kept.add(into[slot])
            if len(into) == wanted:
                break
    return np.array(list(into)), np.array(list(into.values()))


def average(slots: Slots, freed: Indices, into: Indices, max_count: int) -> Indices:
    """Average each freed slot into its partner. Return those, whose points are out of date and not counted."""
    kept = np.unique(into)
    slots.count(np.concatenate([kept, freed]), -1)
    joining = (kept[:, None] == into) * slots.counts[freed]
    counts = slots.counts[kept] + joining.sum(axis=1)
    shares = joining / counts[:, None]
    for array in (slots.keys, slots.values, slots.traces):
        array[kept] += shares @ (array[freed] - array[into])
    if slots.grids.size:
        moves = shares @ np.subtract(slots.grids[freed], slots.grids[into], dtype=np.float32)
        slots.grids[kept] = np.rint(slots.grids[kept] + moves)
    slots.values[kept] = np.maximum(slots.values[kept], 0)  # Rounding can leave a hair less.
    heaviest = np.where(joining.max(axis=1) > slots.counts[kept], freed[joining.argmax(axis=1)], kept)
    slots.origins[kept], slots.counts[kept] = slots.origins[heaviest], np.minimum(counts, max_count)
    np.minimum.at(slots.serials, into, slots.serials[freed])
    slots.partners[kept], slots.ids[kept] = NO_PARTNER, 0
    return kept


def _find_partners(partners: Indices, points: Matrix, values: Matrix, lightness: Vector, reserved: Vector) -> None:
    """Only slots that are new, have grown or have lost their partner look for one, which spares most of the work."""
    seekers = (partners == NO_PARTNER).nonzero()[0]
    squares = np.einsum("ij,ij->i", values, values)
    for start in range(0, len(seekers), 128):  # A few rows at a time stay in the processor's cache.
        some = seekers[start : start + 128]
        cost = (-4 * values[some]) @ values.T
        cost += 2 * squares
        cost += 2 * squares[some, None] + 1
        cost *= (1 + 5 * TOUCHING) - points[some] @ points.T
        cost *= reserved
        cost /= lightness[some, None] + lightness
        cost[np.arange(len(some)), some] = np.inf
        partners[some] = cost.argmin(axis=1)

"""Reads the head of a state that was packed in format 1. Only the default classifier's arrays have changed since."""

import numpy as np

from edge_cl.heads.memory import FadeMemory
from edge_cl.heads.memory.part import lengths
from edge_cl.state.state import State
from edge_cl.types import Arrays, Matrix

KEPT = {
    "slots.keys": "model.slots.keys",
    "slots.values": "model.slots.values",
    "slots.traces": "model.slots.traces",
    "slots.counts": "model.slots.counts",
    "slots.origins": "model.slots.origins",
    "merged": "model.merged",
    "layer.": "model.layer.",
    "reader.means.": "model.scorer.means.",
    "reader.vote.": "model.scorer.vote.",
    "reader.sharpness.": "model.scorer.power.",
    "echo.reach.": "model.duplicates.reach.",
    "gate.unrest": "gate.change_rate",
    "gate.": "gate.",
    "order.": "prior.",
    "protection.": "protection.",
    "loss": "loss",
    "peak": "peak",
}
"""The starts of names, then and now. All else is fitted to the slots anew."""

RIDGE = 0.1  # Keeps the layer's change small where the slots say little about it.


def load_format_1(state: State, arrays: Arrays) -> None:
    """Fill the head of a state that is otherwise complete."""
    head = state.head
    if not isinstance(head, FadeMemory):
        if head:
            head.load(arrays)
        return
    for _ in state.labels:
        head.add_label()
    head.slots.grow(len(arrays["slots.counts"]), head.labels)
    renamed = {}
    for name, array in arrays.items():
        if old := next((start for start in KEPT if name.startswith(start)), None):
            renamed[KEPT[old] + name.removeprefix(old)] = array
    head.load(head.save() | renamed)
    slots = head.slots
    slots.used = int(arrays["slots.used"])
    # Single lessons count as the newest, since those are left out to calibrate.
    slots.recency[: slots.used], slots.serials[: slots.used] = 1, slots.counts[: slots.used] == 1
    slots.groups[: slots.used], slots.added = np.arange(1, slots.used + 1), slots.used
    slots.total()
    if not head.shape.table:
        _group_repeats(head)
    if arrays["merged"] and not head.shape.table:
        head.model.metric.scatter = arrays["metric.scatter"].copy()
        head.model.metric.absorbed = float(min(state.lessons - slots.used, head.constants.scatter_horizon))
    head.refit()
    if arrays["merged"]:
        _carry_layer(head, arrays)
    for number, label in enumerate(state.labels):
        own = (slots.origins[: slots.used] == number).nonzero()[0]
        state.provenance.invent(number, label.name, label.lessons, slots.keys[own], slots.counts[own])


def _group_repeats(head: FadeMemory) -> None:
    """Or the frames of one press would vouch for each other, and all else would seem far off."""
    slots = head.slots
    for slot in range(1, slots.used):
        near = head.model.scaling.distances(slots.keys[slot], slots.keys[:slot]) < head.constants.duplicate
        if (repeated := near & (slots.origins[:slot] == slots.origins[slot])).any():
            slots.groups[slot] = slots.groups[repeated.argmax()]


def _carry_layer(head: FadeMemory, arrays: Arrays) -> None:
    """The points and the label means have moved. Let the layer make up for that, so each slot scores as it did."""
    slots, scorer, weights = head.slots, head.model.scorer, head.model.layer.weights

    def logits(points: Matrix, sums: Matrix, tightness: float) -> Matrix:
        return points @ (weights + scorer.means.value * tightness * sums / lengths(sums)[:, None]).T

    rows = slots.newest()[0][: head.constants.fitted_slots]
    points = slots.points[rows]
    lost = logits(arrays["slots.points"][rows], arrays["slots.sums"], float(arrays["reader.tightness"]))
    lost -= logits(points, slots.sums, scorer.tightness)
    lost -= lost.mean(axis=1, keepdims=True)
    weights += (points.T @ np.linalg.solve(points @ points.T + RIDGE * np.eye(len(points)), lost)).T

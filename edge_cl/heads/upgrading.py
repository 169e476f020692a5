"""Fills a new head from what a head of version 1 or 2 saved. Only migrations call this.

Only the default classifier's arrays have changed. Its slots and learned rates are kept, and all else is fitted anew.
"""

import zlib

import numpy as np

from edge_cl.heads.arrays import lengths
from edge_cl.heads.base import Head
from edge_cl.heads.memory import FadeMemory
from edge_cl.types import Arrays, Grid, Matrix
from edge_cl.views import picture_views

FROM_1_TO_2 = {
    "slots.": "model.slots.",
    "merged": "model.merged",
    "metric.scatter": "model.metric.scatter",
    "layer.": "model.layer.",
    "reader.sharpness.": "model.scorer.power.",
    "reader.": "model.scorer.",
    "echo.reach.": "model.duplicates.reach.",
    "gate.unrest": "gate.change_rate",
    "order.": "prior.",
}
"""The starts of names that changed."""
KEPT = (
    *(f"model.slots.{name}" for name in ("keys", "values", "traces", "counts", "origins", "serials", "groups")),
    *("model.slots.used", "model.slots.added", "model.slots.ids", "model.merged", "model.layer.", "model.scorer."),
    *("model.duplicates.", "gate.", "prior.", "protection.", "loss", "peak"),
)
RIDGE = 0.1  # Keeps the layer's change small where the slots say little about it.


def upgrade(head: Head, arrays: Arrays, version: int, lessons: int) -> None:
    """`head` is new, and has the saved one's shape. `lessons` is how many that had been taught."""
    if not isinstance(head, FadeMemory):
        head.load(arrays)
        return
    old = _as_version_2(arrays, head, lessons) if version == 1 else arrays
    model, slots = head.model, head.slots
    kept = {name: array for name, array in old.items() if name.startswith(KEPT)}
    kept["prior.history"] = kept["prior.history"][-len(head.prior.history) :]
    if "model.grid.shape" in old and old["model.grid.shape"].any():
        grids = old["model.slots.grids"].reshape(-1, *old["model.grid.shape"])
        kept["model.slots.keys"], grids = _split(old["model.slots.keys"], grids)
        kept["model.slots.grids"] = grids.reshape(len(grids), -1)
        model.start([head.shape.dimension, grids.shape[3]], grids.shape[1:])
    for _ in old["losses"]:
        head.add_label()
    slots.grow(len(old["model.slots.counts"]), head.labels)
    head.load(head.save() | kept)
    model.grow()
    slots.total()
    if version == 1:
        _group_repeats(head)
    if model.merged and not head.shape.table:
        model.metric.views[0].scatter = old["model.metric.scatter"].copy()
        model.metric.views[0].absorbed = float(old["model.metric.absorbed"])
    head.refit()
    if model.merged and slots.used:
        _carry_layer(head, old)


def upgrade_shared(arrays: Arrays) -> Arrays:
    """The `Pool` and `Streamed` of a file that version 2 shared, as they are now."""
    keys, grids, widths = arrays["keys"], arrays["grids"], [arrays["keys"].shape[1]]
    layer = arrays["layer"]
    if grids.size:
        keys, grids = _split(keys, grids)
        widths, layer = [*widths, grids.shape[3]], np.pad(layer, ((0, 0), (0, grids.shape[3])))
    return arrays | {"keys": keys, "grids": grids, "layer": layer, "widths": np.array(widths, np.int32)}


def checksums_of_lessons(head: Head, label: int) -> list[int]:
    """For each lesson that a head keeps of a label, the checksum of its slot."""
    assert isinstance(head, FadeMemory)
    slots = head.slots
    own = (slots.origins[: slots.used] == label).nonzero()[0]
    return [zlib.crc32(slots.keys[slot].tobytes()) for slot in own for _ in range(round(slots.counts[slot]))]


def _split(vectors: Matrix, grids: Grid) -> tuple[Matrix, Grid]:
    """Keys that end with the mean cell, and grids without it. Free slots stay 0."""
    views = list(map(picture_views, vectors, grids))
    return np.array([np.concatenate([one.vector, *one.others]) for one in views]), np.array([one.grid for one in views])


def _as_version_2(arrays: Arrays, head: FadeMemory, lessons: int) -> Arrays:
    renamed = {}
    for name, array in arrays.items():
        start = next((start for start in FROM_1_TO_2 if name.startswith(start)), "")
        renamed[FROM_1_TO_2.get(start, "") + name.removeprefix(start)] = array
    counts, used = arrays["slots.counts"], int(arrays["slots.used"])
    return renamed | {
        # Single lessons count as the newest, since those are left out to calibrate.
        "model.slots.serials": (counts == 1).astype(np.int64),
        "model.slots.groups": np.arange(1, len(counts) + 1, dtype=np.int64) * (np.arange(len(counts)) < used),
        "model.slots.added": np.array(used, np.int64),
        "model.slots.ids": np.frombuffer(str([0] * used).encode(), np.uint8),
        "model.metric.absorbed": np.array(min(max(lessons - used, 0), head.constants.scatter_horizon), float),
    }


def _group_repeats(head: FadeMemory) -> None:
    """Or the frames of one press would vouch for each other, and all else would seem far off."""
    slots = head.slots
    for slot in range(1, 0 if head.shape.table else slots.used):
        near = head.model.scaling.distances(slots.keys[slot], slots.keys[:slot]) < head.constants.duplicate
        if (repeated := near & (slots.origins[:slot] == slots.origins[slot])).any():
            slots.groups[slot] = slots.groups[repeated.argmax()]


def _carry_layer(head: FadeMemory, old: Arrays) -> None:
    """The points and the label means have moved. Let the layer make up for that, so each slot scores as it did."""
    slots, scorer, weights = head.slots, head.model.scorer, head.model.layer.weights

    def logits(points: Matrix, layer: Matrix, sums: Matrix, tightness: float) -> Matrix:
        return points @ (layer + scorer.means.value * tightness * sums / lengths(sums)[:, None]).T

    rows = slots.newest()[0][: head.constants.horizon]
    points, tightness = slots.points[rows], float(old["model.scorer.tightness"])
    lost = logits(old["model.slots.points"][rows], old["model.layer.weights"], old["model.slots.sums"], tightness)
    lost -= logits(points, weights, slots.sums, scorer.tightness)
    lost -= lost.mean(axis=1, keepdims=True)
    weights += (points.T @ np.linalg.solve(points @ points.T + RIDGE * np.eye(len(points)), lost)).T

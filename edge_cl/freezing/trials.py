"""Made-up embeddings like those that a learner was taught, to try its frozen file on."""

from typing import Any

import numpy as np

from edge_cl.heads.fade import Fade
from edge_cl.heads.memory import FadeMemory
from edge_cl.heads.ranker import Ranker
from edge_cl.state import State
from edge_cl.types import CELL_LENGTH, Embedding, Features, GridEmbedding, Matrix

_COUNT = 100


def trial_embeddings(state: State) -> list[Embedding]:
    """Blends of two lessons, from nearly one of them to mostly noise."""
    head: Any = state.head
    random = np.random.default_rng(0)
    lessons = _lessons(head, state.dimension, random)
    first, second = random.integers(len(lessons), size=(2, _COUNT))
    share, noise = random.random((2, _COUNT, 1)) ** 2

    def blended(rows: Any, spread: Any) -> Matrix:
        jitter = (0.02 + 2 * noise) * spread * random.normal(size=(_COUNT, rows.shape[1]))
        return (1 - share) * rows[first] + share * rows[second] + jitter

    if head.shape.table:
        return list(map(Features, blended(lessons, lessons.std(axis=0))))
    vectors = _unit(blended(lessons, state.dimension**-0.5)).astype(np.float32)
    if not isinstance(head, FadeMemory) or not head.model.grid.cells:
        return list(vectors)
    shape = head.model.grid.shape
    cells = blended(head.slots.grids, CELL_LENGTH * shape[2] ** -0.5).reshape(_COUNT, *shape)
    return list(map(GridEmbedding, vectors, np.rint(CELL_LENGTH * _unit(cells)).astype(np.int8)))


def _lessons(head: Any, dimension: int, random: np.random.Generator) -> Matrix:
    """A linear head keeps none, but knows its columns' moments."""
    if isinstance(head, FadeMemory):
        return head.slots.keys[: head.slots.used]
    if isinstance(head, Ranker):
        return head.items
    noise = random.normal(size=(_COUNT, dimension))
    if not head.shape.table:
        return _unit(noise)
    moments = head.columns if isinstance(head, Fade) else head.inputs
    return moments.mean[:dimension] + moments.spread[:dimension] * noise


def _unit(rows: Matrix) -> Matrix:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)

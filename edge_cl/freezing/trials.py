"""Made-up embeddings like those that a learner was taught, to try its frozen file on."""

from itertools import pairwise
from typing import Any

import numpy as np

from edge_cl.heads.base import Head
from edge_cl.types import CELL_LENGTH, Embedding, Features, Matrix, Vector, Views

_COUNT = 100


def trial_embeddings(head: Head, example: Views) -> list[Embedding]:
    """Blends of two lessons, from nearly one of them to mostly noise. They have the views that `example` has."""
    random = np.random.default_rng(0)
    lessons = _lessons(head, example, random)
    first, second = random.integers(len(lessons), size=(2, _COUNT))
    share, noise = random.random((2, _COUNT, 1)) ** 2
    spread = lessons.std(axis=0) if head.shape.table else flattened(_each(_usual_size, example))
    jitter = (0.02 + 2 * noise) * spread * random.normal(size=(_COUNT, lessons.shape[1]))
    blends = ((1 - share) * lessons[first] + share * lessons[second] + jitter).astype(np.float32)
    if head.shape.table:
        return list(map(Features, blends))
    return [_each(_at_its_length, unflattened(blend, example)) for blend in blends]


def flattened(embedding: Embedding) -> Vector:
    """All views end to end."""
    if isinstance(embedding, Views):
        return np.concatenate([part.ravel() for part in _parts(embedding)], dtype=np.float32)
    return np.asarray(embedding.values if isinstance(embedding, Features) else embedding, np.float32)


def unflattened(values: Any, like: Views) -> Views:
    """The way back, for an array or a tensor."""
    ends = np.cumsum([0, *(part.size for part in _parts(like))]).tolist()
    pieces = (values[start:end] for start, end in pairwise(ends))
    return _each(lambda part: next(pieces).reshape(part.shape), like)


def _lessons(head: Head, example: Views, random: np.random.Generator) -> Matrix:
    """The best that is at hand: single lessons, averaged ones, a table's moments, or noise."""
    width = len(flattened(example))
    recalled = (head.recall(lesson_id) for lesson_id in sorted(head.lesson_ids())[:_COUNT])
    singles = [flattened(embedding) for embedding in recalled if embedding is not None]
    held = head.held_inputs()
    if grids := [grid.ravel() for grid, _, _ in head.held_grids()][: len(held)]:
        held = np.hstack([held[: len(grids)], grids])
    for rows in np.array(singles), held:
        if len(rows) and rows.shape[1] == width:
            return rows
    if head.shape.table:
        return random.normal(*head.input_moments(), size=(_COUNT, width))
    return flattened(_each(_usual_size, example)) * random.normal(size=(_COUNT, width))


def _parts(views: Views) -> list[Any]:
    return [views.vector, *views.others, *([] if views.grid is None else [views.grid])]


def _each(change: Any, views: Views) -> Views:
    vector, others = change(views.vector), tuple(map(change, views.others))
    return Views(vector, others, None if views.grid is None else change(views.grid))


def _length(part: Any) -> int:
    """Of a vector, or of each cell of a grid."""
    return 1 if part.ndim == 1 else CELL_LENGTH


def _usual_size(part: Any) -> Any:
    return np.full(part.shape, _length(part) / np.sqrt(part.shape[-1]))


def _at_its_length(part: Any) -> Any:
    scaled = part * (_length(part) / np.linalg.norm(part, axis=-1, keepdims=True))
    return scaled if part.ndim == 1 else np.rint(scaled).astype(np.int8)

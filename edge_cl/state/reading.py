"""Asks a state, and puts what it says into the public results. Nothing here changes it."""

import math
from typing import Any

import numpy as np

from edge_cl.backbones.motion import usual_length
from edge_cl.errors import InputError
from edge_cl.heads.base import Head, Prediction
from edge_cl.heads.memory import FadeMemory
from edge_cl.heads.memory.familiarity import FARTHEST
from edge_cl.heads.registry import head_class
from edge_cl.results import Answer, Doubt, Forgetting
from edge_cl.settings import Settings
from edge_cl.state.changes import Change
from edge_cl.state.state import State, grid_of
from edge_cl.types import Embedding, Features, GridEmbedding, Matrix

# Regions always show the same places, while a first day says little about the next. Only what is far off is strange.
REGION_CAUTION = 1e-4
BLANK = "Every value of this row is missing."


def answer(state: State, embedding: Embedding, answer_id: str | None) -> Answer:
    head = state.reader()
    if head is None or not (len(state.labels) or state.settings.task == "regress"):
        return Answer(reason="Nothing has been taught yet.", id=answer_id, doubt="untaught")
    x, blank = state.vector(embedding), _is_blank(embedding)
    with np.errstate(all="ignore"):
        prediction = head.predict(x, grid_of(embedding))
    if state.settings.task == "regress":
        value = float(prediction.value or 0.0)
        _require_finite(value)
        return Answer(value=value, reason=BLANK if blank else None, id=answer_id, doubt="blank" if blank else None)

    ranks = state.settings.task == "rank"
    labels: list[str] | list[bool] = [False, True] if ranks else state.labels.names
    order = (-prediction.probabilities).argsort(kind="stable")
    ordered: list[str | bool] = list(map(labels.__getitem__, order.tolist()))
    chances = prediction.probabilities[order].tolist()
    _require_finite(sum(chances))
    doubt, reason = ("blank", BLANK) if blank else _doubt(state, head, prediction, chances[0])
    return Answer(
        label=None if doubt else ordered[0],
        best=ordered[0],
        confidence=chances[0],
        scores=dict(zip(ordered, chances, strict=True)),
        runner_up=ordered[1] if len(ordered) > 1 else None,
        reason=reason,
        value=prediction.probabilities.item(1) if ranks else None,
        id=answer_id,
        familiarity=prediction.familiarity,
        doubt=doubt,
        where=None if prediction.where is None else prediction.where.astype(float).round(3).tolist(),
    )


def least_familiarity(settings: Settings, head: Head, automatic: Any) -> Any:
    """The threshold under these settings, given the head's own: a number, or a frozen graph's tensor."""
    if settings.unknown_threshold is not None or not isinstance(head, FadeMemory):
        return settings.unknown_threshold
    if settings.caution is not None:
        return 1 - head.model.radii.shared(settings.caution)
    if settings.regions and head.labels > 1:
        return np.minimum(automatic, 1 - min(head.model.radii.shared(REGION_CAUTION), FARTHEST))
    return automatic


def relevance(state: State) -> Matrix | None:
    """How much each cell of a picture counts, as (rows, columns) from 0 to 1. None if all count alike."""
    head = state.head
    return (
        head.model.relevance() if isinstance(head, FadeMemory) and head.model.grid.cells and head.labels > 1 else None
    )


def window(state: State) -> int | None:
    """The usual number of samples in the windows of motion that were taught."""
    head = state.head
    if state.settings.backbone != "motion" or not isinstance(head, FadeMemory) or not head.slots.used:
        return None
    return usual_length(head.slots.keys[: head.slots.used].mean(axis=0))


def recall(state: State, lesson_id: str) -> Embedding | None:
    """The embedding of a lesson that still has a slot to itself. A row comes as the numbers that the head read."""
    head = state.head
    if not isinstance(head, FadeMemory) or not len(found := (head.slots.ids == lesson_id).nonzero()[0]):
        return None
    with np.errstate(over="ignore"):
        key = head.slots.keys[found[0]].astype(np.float32)
    if head.shape.table:
        return Features(key) if np.isfinite(key).all() else None
    key /= np.linalg.norm(key)
    grid = head.slots.grids[found[0]]
    return GridEmbedding(key, grid.reshape(head.model.grid.shape).copy()) if grid.size else key


def lesson_ids(state: State) -> set[str]:
    """Those that `recall` knows, and that `check` may name."""
    return set(filter(None, state.head.slots.ids)) if isinstance(state.head, FadeMemory) else set()


def has_averaged(state: State) -> bool:
    """Whether the head's memory has been full, so that some slots stand for several lessons."""
    return isinstance(state.head, FadeMemory) and bool(state.head.model.merged)


def size(state: State) -> int:
    """The bytes that the head holds, its free slots included."""
    return sum(array.nbytes for array in state.head.save().values()) if state.head else 0


def full_size(state: State, change: Change) -> int:
    """About how many bytes the head would come to hold, with the inputs and the label of this lesson."""
    embedding, settings = change.embeddings[0], state.settings
    table, grid = isinstance(embedding, dict | list | Features), grid_of(embedding)
    dimension = max(state.dimension, len(embedding[0] if isinstance(embedding, tuple) else embedding))
    labels = len(state.labels) + (change.label not in state.labels) if settings.task == "classify" else 2
    options = settings.head_options
    return head_class(settings.head, settings.task).full_size(
        dimension, labels, table, 0 if grid is None else grid.size, options
    )


def rank_scores(state: State, embeddings: tuple[Embedding, ...]) -> list[float]:
    """One score a candidate. Before the first vote all are equal."""
    head = state.reader()
    if head is None:
        return [0.5] * len(embeddings)
    candidates = state.matrix(embeddings)
    with np.errstate(all="ignore"):
        scores = head.rank(candidates)
    _require_finite(float(scores.sum()))
    return scores.tolist()


def forgetting(state: State) -> Forgetting:
    head = state.reader()
    if head is None:
        return Forgetting()
    decay = head.decay()
    by_label = dict(zip(state.labels.names, decay.by_label.tolist(), strict=False))
    return Forgetting(float(decay.rate), float(decay.peak), by_label)


def _is_blank(embedding: Embedding) -> bool:
    """A dead sensor's row is filled in with means, and would pass for the most ordinary sample of all."""
    if not isinstance(embedding, dict | list):
        return False
    return all(cell is None for cell in (embedding.values() if isinstance(embedding, dict) else embedding))


def _doubt(state: State, head: Head, prediction: Prediction, confidence: float) -> tuple[Doubt | None, str | None]:
    settings, familiarity = state.settings, prediction.familiarity
    threshold = least_familiarity(settings, head, prediction.threshold)
    if prediction.rejected and threshold:
        return "unfamiliar", "It is most like what was taught as unknown."
    if familiarity is not None and threshold is not None and familiarity < threshold:
        return "unfamiliar", f"Unlike anything taught: {_shortfall('familiarity', familiarity, threshold)}"
    least = prediction.least_confidence if settings.min_confidence is None else settings.min_confidence
    if confidence < least:
        return "ambiguous", f"The labels cannot be told apart for it: {_shortfall('confidence', confidence, least)}"
    return None, None


def _shortfall(name: str, value: float, needed: float) -> str:
    """Rounded apart, so that the two never read the same."""
    shown = math.ceil(round(100 * needed, 9))
    return f"its {name} is {min(math.floor(100 * value), shown - 1) / 100:.2f}, and {shown / 100:.2f} is needed."


def _require_finite(total: float) -> None:
    if not math.isfinite(total):
        raise InputError("This sample's values are too far from anything taught to compute with. Check their units.")

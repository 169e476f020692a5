"""Asks a state, and puts what it says into the public results. Nothing here changes it."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from edge_cl.backbones.motion import usual_length
from edge_cl.errors import InputError
from edge_cl.heads.base import Head, Prediction
from edge_cl.heads.registry import head_class
from edge_cl.results import Answer, Doubt, Forgetting
from edge_cl.settings import Settings
from edge_cl.state.changes import Change
from edge_cl.state.missing import with_gaps
from edge_cl.state.state import State, grid_of, views_of
from edge_cl.types import Embedding, Features, Matrix, Vector, Views

BLANK = "Every value of this row is missing."


def answer(state: State, embedding: Embedding, answer_id: str | None, allowance: float = 0.0) -> Answer:
    """The `allowance` is added to the familiarity."""
    head = state.reader()
    if head is None or not (len(state.labels) or state.settings.task == "regress"):
        return Answer(reason="Nothing has been taught yet.", id=answer_id, doubt="untaught")
    x = state.vector(embedding)
    # A dead sensor's row is all means, and would pass for the most ordinary sample of all.
    gaps, blank = state.columns.gaps(embedding) if isinstance(embedding, dict | list) else ([], False)
    ask = partial(
        _answer, state, head, views=views_of(embedding), blank=blank, answer_id=answer_id, allowance=allowance
    )
    found = ask(x)
    if blank or not gaps:
        return replace(found, missing=[gap.name for gap in gaps]) if blank else found
    # A column that the label's own lessons never had is not missing from it.
    label = state.labels.number(found.best) if isinstance(found.best, str) else int(bool(found.best))
    gaps = [gap for gap in gaps if gap.labels >> label & 1]
    with np.errstate(all="ignore"):
        return with_gaps(head, x, gaps, ask, found) if gaps else found


def _answer(
    state: State, head: Head, x: Vector, views: Views | None, blank: bool, answer_id: str | None, allowance: float
) -> Answer:
    with np.errstate(all="ignore"):
        prediction = head.predict(x, views)
    if allowance and prediction.familiarity is not None:
        prediction = prediction._replace(familiarity=min(prediction.familiarity + allowance, 1.0))
    if state.settings.task == "regress":
        return _number(state, head, prediction, blank, answer_id)

    ranks = state.settings.task == "rank"
    labels: list[str] | list[bool] = [False, True] if ranks else state.labels.names
    order = (-prediction.probabilities).argsort(kind="stable")
    ordered: list[str | bool] = list(map(labels.__getitem__, order.tolist()))
    chances = prediction.probabilities[order].tolist()
    _require_finite(sum(chances))
    doubt, reason = ("blank", BLANK) if blank else _doubt(state, head, prediction, chances[0])
    confidence = chances[0]
    if doubt == "unfamiliar" and (prediction.where is not None or len(labels) == 1):
        # Here "unusual" is an answer too, and the scores, which only compare the labels, know nothing of it.
        threshold = least_familiarity(state.settings, head, prediction.threshold)
        confidence = min(confidence, prediction.least_confidence * min((prediction.familiarity or 0.0) / threshold, 1))
    return Answer(
        label=None if doubt else ordered[0],
        best=ordered[0],
        confidence=confidence,
        scores=dict(zip(ordered, chances, strict=True)),
        runner_up=ordered[1] if len(ordered) > 1 else None,
        reason=reason,
        value=prediction.probabilities.item(1) if ranks else None,
        id=answer_id,
        familiarity=prediction.familiarity,
        doubt=doubt,
        rejected=doubt == "unfamiliar" and prediction.rejected,
        where=_where(prediction),
    )


def least_familiarity(settings: Settings, head: Head, automatic: Any) -> Any:
    """The threshold under these settings, given the head's own: a number, or a frozen graph's tensor."""
    if settings.unknown_threshold is not None:
        return settings.unknown_threshold
    return automatic if settings.caution is None else head.threshold(settings.caution)


def relevance(state: State) -> Matrix | None:
    """How much each cell of a picture counts, as (rows, columns) from 0 to 1. None if all count alike."""
    return state.head.relevance() if state.head else None


def window(state: State) -> int | None:
    """The usual number of samples in the windows of motion that were taught."""
    if state.settings.backbone != "motion" or not state.head or not len(held := state.head.held_inputs()):
        return None
    return usual_length(held.mean(axis=0))


def recall(state: State, lesson_id: str) -> Embedding | None:
    """The embedding of a lesson that still has a slot to itself. A row comes as the numbers that the head read."""
    return state.head.recall(lesson_id) if state.head else None


def lesson_ids(state: State) -> set[str]:
    """Those that `recall` knows, and that `check` may name."""
    return state.head.lesson_ids() if state.head else set()


def size(state: State) -> int:
    """The bytes that the head holds, its free slots included."""
    return sum(array.nbytes for array in state.head.save().values()) if state.head else 0


def full_size(state: State, change: Change) -> int:
    """About how many bytes the head would come to hold, with the inputs and the label of this lesson."""
    embedding, settings = change.embeddings[0], state.settings
    table, grid, views = isinstance(embedding, dict | list | Features), grid_of(embedding), views_of(embedding)
    dimension = max(state.dimension, len(embedding[0] if isinstance(embedding, tuple) else embedding))
    dimension += sum(map(len, views.others)) if views else 0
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


def _number(state: State, head: Head, prediction: Prediction, blank: bool, answer_id: str | None) -> Answer:
    value = float(prediction.value or 0.0)
    reach = state.tally.reach() if prediction.reach is None else prediction.reach
    _require_finite(abs(value) + reach)
    doubt, reason = ("blank", BLANK) if blank else _doubt(state, head, prediction, 1.0)
    return Answer(
        value=value,
        low=value - reach,
        high=value + reach,
        reason=reason,
        id=answer_id,
        familiarity=prediction.familiarity,
        doubt=doubt,
        where=_where(prediction),
    )


def _where(prediction: Prediction) -> list[list[float]] | None:
    return None if prediction.where is None else prediction.where.astype(float).round(3).tolist()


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

"""Asks a state, and puts what it says into the public results. Nothing here changes it."""

import math

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Prediction
from edge_cl.results import Answer, Forgetting
from edge_cl.state.state import State
from edge_cl.types import Embedding


def answer(state: State, embedding: Embedding, answer_id: str | None) -> Answer:
    head = state.reader()
    if head is None:
        return Answer(reason="Nothing has been taught yet.", id=answer_id)
    x = state.vector(embedding)
    with np.errstate(all="ignore"):
        prediction = head.predict(x)
    if state.settings.task == "regress":
        _require_finite(prediction.value or 0.0)
        return Answer(value=float(prediction.value or 0.0), reason=_why_blank(embedding), id=answer_id)

    ranks = state.settings.task == "rank"
    labels: list[str] | list[bool] = [False, True] if ranks else state.labels.names
    order = (-prediction.probabilities).argsort(kind="stable")
    ordered: list[str | bool] = list(map(labels.__getitem__, order.tolist()))
    chances = prediction.probabilities[order].tolist()
    _require_finite(sum(chances))
    best, reason = ordered[0], _why_blank(embedding) or _why_unknown(prediction, state.settings.unknown_threshold)
    return Answer(
        label=None if reason else best,
        best=best,
        confidence=chances[0],
        scores=dict(zip(ordered, chances, strict=True)),
        runner_up=ordered[1] if len(ordered) > 1 else None,
        reason=reason,
        value=prediction.probabilities.item(1) if ranks else None,
        id=answer_id,
        familiarity=None if prediction.familiarity is None else float(prediction.familiarity),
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


def _why_blank(embedding: Embedding) -> str | None:
    """A dead sensor's row is filled in with means, and would pass for the most ordinary sample of all."""
    if isinstance(embedding, np.ndarray):
        return None
    cells = embedding.values() if isinstance(embedding, dict) else embedding
    return "Every value of this row is missing." if all(cell is None for cell in cells) else None


def _why_unknown(prediction: Prediction, chosen: float | None) -> str | None:
    threshold = prediction.threshold if chosen is None else chosen
    if prediction.familiarity is None or threshold is None or prediction.familiarity >= threshold:
        return None
    return f"Unlike anything taught: its familiarity is {prediction.familiarity:.2f}, and {threshold:.2f} is needed."


def _require_finite(total: float) -> None:
    if not math.isfinite(total):
        raise InputError("This sample's values are too far from anything taught to compute with. Check their units.")

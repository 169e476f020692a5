"""What each head answers, as tensors. Each function here follows that head's `predict`."""

from typing import Any

import numpy as np

from edge_cl.freezing import memory
from edge_cl.freezing.tensors import Tensor, softmax, where
from edge_cl.heads.fade import Fade
from edge_cl.heads.memory import FadeMemory
from edge_cl.heads.moments import FAR
from edge_cl.heads.ranker import Ranker, nearness
from edge_cl.heads.ranker.head import PRIOR
from edge_cl.heads.ridge import Ridge
from edge_cl.state import State, reading


def answer(state: State, vector: Any, grid: Any) -> dict[str, Tensor]:
    """The outputs `scores` and `known`, as `edge_cl.state.reading.answer` gives them."""
    head, settings = state.reader(), state.settings
    least, familiar = 0.0, 1.0
    if isinstance(head, FadeMemory):
        scores, (familiarity, threshold, rejected) = memory.predict(head, vector, grid)
        threshold = reading.least_familiarity(settings, head, threshold)
        familiar = (familiarity >= threshold) * (1.0 - rejected * (threshold > 0))
        least = head.constants.least_confidence
    else:
        scores = next(function(head, vector) for kind, function in _OTHERS if isinstance(head, kind))
    least = least if settings.min_confidence is None else settings.min_confidence
    confident = scores.max() >= (-np.inf if settings.task == "regress" else least)
    return {"scores": scores.reshape(1, -1), "known": familiar * confident > 0}


def _fade(head: Fade, x: Any) -> Any:
    weights, coordinates = head.rule.weights[: max(head.labels, 1)], slice(1, 1 + head.dimension)
    others = head._inputs(np.zeros(head.dimension))
    others[coordinates] = 0
    if head.shape.table:
        inputs = ((x - head.columns.mean) * (1 / head.columns.scale())).clip(-FAR, FAR)
    else:
        inputs = head.dimension**0.5 * x
    outputs = weights[:, coordinates] @ inputs + weights @ others
    return head.targets.mean + head.targets.spread * outputs if head.regress else softmax(outputs)


def _ridge(head: Ridge, x: Any) -> Any:
    weights, centre = head.cross, head.inputs.mean[: head.dimension]
    if head.shape.table:
        system = head.square + head.ridge * np.eye(len(head.square))
        weights = np.linalg.solve(system, weights.T).T / head.inputs.scale()
    outputs = weights[:, : head.dimension] @ (x - centre) + head.outputs(centre)
    if head.regress:
        return outputs
    floored = np.maximum(outputs, 1e-6)
    return floored * floored / (floored * floored).sum()


def _ranker(head: Ranker, x: Any) -> Any:
    """The chances of a dislike and a like. Exploring needs a list of candidates, and is left out."""
    centre, votes = head.items.mean(axis=0), len(head.items)
    voted, x = head.items - centre, x - centre
    squares, weights = np.square(voted).sum(axis=0), np.ones(len(centre))
    if head.shape.table:  # the candidate has a say in each column's width
        span = np.maximum(voted.max(axis=0), x) - np.minimum(voted.min(axis=0), x)
        variance = (squares + x * x * (votes / (votes + 1))) / (votes + 1)
        widths = np.maximum(variance, span * span / 16) + (span <= 0)
        weights = nearness.column_relevance(head.items, head.liked, head.mass) / widths
    spread = np.maximum(2 * (squares @ weights) / max(votes - 1, 1), 1e-12)
    usual = spread ** (1 - 1 / votes) * nearness.ASSUMED_SPREAD ** (1 / votes)
    distances = ((voted - x) * (voted - x)) @ weights
    twins = distances <= spread * (1e-12 if head.shape.table else nearness.TWIN_DISTANCE)
    kernel = where(twins, nearness.TWIN_WEIGHT, np.exp(-nearness.SHARPNESS * distances / usual))
    like = (kernel @ (head.mass * head.liked) + PRIOR / 2) / (kernel @ head.mass + PRIOR)
    return np.array([1, 0]) + np.array([-1, 1]) * like


_OTHERS: list[tuple[type, Any]] = [(Fade, _fade), (Ridge, _ridge), (Ranker, _ranker)]

"""A state's answer, as tensors."""

from typing import Any, NamedTuple

import numpy as np

from edge_cl.scene.maps import as_map, matches
from edge_cl.scene.references import LEAST_MATCH, References
from edge_cl.state import State, reading
from edge_cl.types import Views


class Outputs(NamedTuple):
    """The chance of each label or else the value, and whether the answer has no doubt."""

    scores: Any
    known: Any


def answer(state: State, views: Views) -> Outputs:
    """What `edge_cl.state.reading.answer` gives for these views, and what the scene says to that."""
    head, settings = state.reader(), state.settings
    assert head is not None
    prediction: Any = head.answer(views.vector, views)
    known: Any = 1.0
    if threshold := reading.least_familiarity(settings, head, prediction.threshold):
        known = (prediction.familiarity >= threshold) * (1.0 - prediction.rejected)
    if views.grid is not None and (scene := fixed_scene(state)):
        known = known * (matches(as_map(views.grid), scene.maps).max() >= LEAST_MATCH)
    if settings.task == "regress":
        value = prediction.value.reshape(1)
        return Outputs(value, known * (value.sum() >= -np.inf))
    least = prediction.least_confidence if settings.min_confidence is None else settings.min_confidence
    return Outputs(prediction.probabilities, known * (prediction.probabilities.max() >= least))


def fixed_scene(state: State) -> References | None:
    """What a fixed camera's picture must show. A file gets no frame around a crop, and a region says too little."""
    if state.settings.regions:
        return None
    references = state.scene.parts if state.settings.crop else state.scene.whole
    return references if references.is_fixed else None

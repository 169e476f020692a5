"""The default head with one part taken out at a time, by patching it for as long as a run lasts."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from edge_cl.heads.memory import gate, layer, model, prior, unlearning
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.heads.memory.slots import Slots
from edge_cl.types import Matrix, Vector

Variant = Callable[[], AbstractContextManager[object]]


def _even_prior(self: prior.LabelPrior, sequential: bool) -> Vector:
    self.repeat = 0.0
    return np.ones(len(self.recent)) / len(self.recent)


def _with(**constants: float) -> Variant:
    return partial(patch.object, model, "EMBEDDINGS", replace(EMBEDDINGS, **constants))


PARTS: dict[str, Variant] = {
    "nothing": nullcontext,
    "label means": _with(mean_weight=1e-9),
    "slot vote": _with(vote_floor=1e4),
    "whitening": _with(shrinkage=1e6),
    "FADE layer": partial(patch.object, layer.Layer, "learn", lambda *_: 0.0),
    "slot decay": partial(patch.object, gate.Gate, "surprise", lambda *_: 0.0),
    "label prior": partial(patch.object, prior.LabelPrior, "chances", _even_prior),
}


def one_strength(lessons: float) -> Variant:
    """Unlearning that takes the same mass from the nearest slots for every topic, and nothing else."""

    def shares_to_take(points: Matrix, label: int, slots: Slots) -> Vector:
        nearest = np.argsort(-slots.points[: slots.used] @ points.sum(axis=0))
        held, shares = slots.holdings()[nearest, label], np.zeros(slots.used, np.float32)
        shares[nearest] = ((lessons - held.cumsum() + held) / (held + 1e-9)).clip(0, 1) * (held > 0)
        return shares

    return partial(patch.multiple, unlearning, shares_to_take=shares_to_take, STEPS=0)

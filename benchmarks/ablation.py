"""The default head with one part taken out at a time, by patching it for as long as a run lasts."""

import argparse
import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import data, everyday
from benchmarks.jobs import JOBS, Rounds
from benchmarks.report import Row, show
from benchmarks.scenarios import EdgeCL, accuracy, streams
from edge_cl import Learner
from edge_cl.heads.memory import duplicates, familiarity, gate, layer, model, prior, relevance, scoring, unlearning
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.learner.preparing import Prepared
from edge_cl.types import Matrix, Vector

Variant = Callable[[], AbstractContextManager[object]]


def _with(**constants: float) -> Variant:
    return partial(patch.object, model, "EMBEDDINGS", replace(EMBEDDINGS, **constants))


def _instead(owner: object, name: str, function: Callable[..., Any]) -> Variant:
    return partial(patch.object, owner, name, function)


def _even_prior(self: prior.LabelPrior, sequential: bool) -> Vector:
    self.repeat = 0.0
    return np.ones(len(self.recent)) / len(self.recent)


def _without_vote(*arguments: Any, whole: Any = scoring.Scorer.score) -> scoring.Terms:
    terms = whole(*arguments)
    return terms._replace(by_vote=0 * terms.by_vote)


def _vector_apart(key: Vector, grid: Matrix, keys: Matrix, grids: Any, among: Vector, scaling: Any, _: Any) -> Any:
    vector, light = familiarity.apart(key, keys, among, scaling)
    return familiarity.Apart(vector, light)


def _no_bounds(self: familiarity.Radii, lessons: Vector) -> tuple[Vector, Vector]:
    return np.full_like(lessons, EMBEDDINGS.least_radius), np.ones_like(lessons)


def _own_test(self: familiarity.Radii, *arguments: Any, whole: Any = familiarity.Radii.strangeness) -> float:
    with patch.object(self, "shared", np.full_like(self.shared, 1e9)):
        return whole(self, *arguments)


def _shared_test(self: familiarity.Radii, *arguments: Any, whole: Any = familiarity.Radii.strangeness) -> float:
    with patch.object(self, "own", self.own if len(self.own) == 1 else np.ones_like(self.own)):
        return whole(self, *arguments)


STREAMS = "sorted", "noisy", "rare", "mixed", "late-swap", "permuted", "taste"
STREAM_PARTS: dict[str, Variant] = {
    "nothing": nullcontext,
    "label means": _with(mean_weight=1e-9),
    "slot vote": _instead(scoring.Scorer, "score", _without_vote),
    "whitening": _with(shrinkage=1e6),
    "local scatter": _with(locality=0.0),
    "scatter of merges": _with(scatter_horizon=0),
    "FADE layer": _instead(layer.Layer, "learn", lambda *_: 0.0),
    "slot decay": _instead(gate.Gate, "surprise", lambda *_: 0.0),
    "label prior": _instead(prior.LabelPrior, "chances", _even_prior),
    "near-duplicates": _instead(duplicates.Duplicates, "may_matter", lambda *_: False),
}
FIGURES = {
    "door-held": ("right",),
    "parking": ("right",),
    "cat-flap": ("right",),
    "digits": ("best",),
    "objects": ("right", "fooled"),
    "trash-others": ("fooled",),
    "tiles": ("fooled",),
    "solar-shown": ("fooled",),
    "nonsense": ("fooled",),
}
VIEW_PARTS: dict[str, Variant] = {
    "nothing": nullcontext,
    "relevance": _instead(relevance, "weigh", lambda kernels, view, weights, *_: (weights, 0.05)),
    "Gaussian process": _instead(model.Model, "_mixed", lambda self, logits, *_: logits),
    "odd cells": _instead(model, "picture_apart", _vector_apart),
    "own radius": _instead(familiarity.Radii, "strangeness", _shared_test),
    "shared radius": _instead(familiarity.Radii, "strangeness", _own_test),
    "forgiving light": _with(light=0.0),
    "states of a scene": _instead(familiarity.Radii, "_allow_for_states", lambda *_: None),
    "widest radius": _with(unrelated=1.0),
    "floor for few lessons": _instead(familiarity.Radii, "_bounds", _no_bounds),
}


def one_strength(lessons: float) -> Variant:
    """Unlearning that takes the same mass from the nearest slots for every topic, and nothing else."""

    def shares_to_take(points: Matrix, label: int, fitted: model.Model) -> Vector:
        slots = fitted.slots
        nearest = np.argsort(-slots.points[: slots.used] @ points.sum(axis=0))
        held, shares = slots.holdings()[nearest, label], np.zeros(slots.used, np.float32)
        shares[nearest] = ((lessons - held.cumsum() + held) / (held + 1e-9)).clip(0, 1) * (held > 0)
        return shares

    return partial(patch.multiple, unlearning, shares_to_take=shares_to_take, _push=lambda *_: None)


def embedded(job: str) -> Rounds:
    """A job's rounds, embedded once: the result is kept in `.cache/`. Delete that after changing a backbone."""
    path, (backbone, rounds, _) = data.CACHE / f"{job}.pickle", JOBS[job]
    if not path.exists():
        data.CACHE.mkdir(exist_ok=True)
        embed = Learner(backbone=backbone, device="desktop").backbone.embed
        path.write_bytes(
            pickle.dumps([[[(embed(s), label) for s, label in pairs] for pairs in one] for one in rounds()])
        )
    for lessons, questions in pickle.loads(path.read_bytes()):
        yield [(Prepared(e), label) for e, label in lessons], [(Prepared(e), label) for e, label in questions]


def on_streams(quick: bool) -> Iterator[Row]:
    runs = streams(data.embeddings("cifar100-dinov2"), 4, *((4, 8) if quick else (25, 50)))
    for part, variant in STREAM_PARTS.items():
        with variant():
            yield part, *(accuracy(EdgeCL(), runs[name]) for name in STREAMS)


def on_jobs(jobs: dict[str, tuple[str, ...]]) -> Iterator[Row]:
    for part, variant in VIEW_PARTS.items():
        with variant():
            found = {job: everyday.measure(job, embedded(job), thorough=False) for job in jobs}
        yield part, *(found[job][name] for job, names in jobs.items() for name in names)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short form that checks the code, not the figures")
    quick = parser.parse_args(arguments).quick
    show("Streams, with one part taken out", ("without", *STREAMS), on_streams(quick))
    jobs = {"door": ("right",)} if quick else FIGURES
    columns = (f"{job} {name}" for job, names in jobs.items() for name in names)
    show("Everyday jobs, with one part taken out", ("without", *columns), on_jobs(jobs))


if __name__ == "__main__":
    main()

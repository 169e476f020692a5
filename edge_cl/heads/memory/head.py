"""The head itself: what a lesson does to the model, and the verbs that take knowledge away."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import ClassVar

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.arrays import softmax
from edge_cl.heads.base import UNKNOWN, Decay, Head, Prediction, Shape, Trial, Unlearning, Withdrawn
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.heads.memory.familiarity import radius_for
from edge_cl.heads.memory.gate import Gate
from edge_cl.heads.memory.model import Evidence, Model
from edge_cl.heads.memory.part import Part, padded, without
from edge_cl.heads.memory.prior import LabelPrior
from edge_cl.heads.memory.protection import Protection, is_within
from edge_cl.heads.memory.relevance import layout_of
from edge_cl.heads.memory.scoring import EMPTY
from edge_cl.heads.memory.slots import Neighbours
from edge_cl.heads.memory.unlearning import unlearn
from edge_cl.types import Arrays, Embedding, Features, Grid, Mask, Matrix, Vector, Views

FEWEST_SLOTS, MOST_SLOTS = 8, 8192


@dataclass
class _Asked:
    """The last question and what is known of it, so that a lesson need not read again what was just predicted."""

    question: tuple[bytes, bytes | None, bool]
    evidence: Evidence
    chances: Vector
    prediction: Prediction | None = None


class FadeMemory(Head, Part):
    """A `Model` that each lesson adds to, corrects and, as the labels grow, has fitted anew.

    The first lesson tells which views there are.
    """

    name = "fade-memory"
    default_max_decay = 0.9
    defaults: ClassVar[Mapping[str, float]] = {"slots": 512}
    tells_strangers = keeps_lessons = True
    state = ("model", "gate", "prior", "protection", "growth", "solved", "loss", "losses", "peak")

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.size = int(shape.options.get("slots", self.defaults["slots"]))
        self.model = Model(self.size, shape.dimension, shape.table)
        self.slots, self.constants = self.model.slots, self.model.constants
        self.gate, self.prior, self.protection = Gate(self.constants), LabelPrior(self.constants), Protection()
        self.losses: Vector = np.zeros(0)
        self.growth = self.solved = self.loss = self.peak = 0.0
        self._asked: _Asked | None = None

    @classmethod
    def check_options(cls, options: Mapping[str, float]) -> None:
        slots = options["slots"]
        if slots != int(slots) or not FEWEST_SLOTS <= slots <= MOST_SLOTS:
            raise InputError(f"slots must be a whole number from {FEWEST_SLOTS} to {MOST_SLOTS}, not {slots:g}.")

    @classmethod
    def full_size(cls, dimension: int, labels: int, table: bool, grid: int, options: Mapping[str, float]) -> int:
        slots = max(int(options["slots"]), labels + int(options["slots"]) // 2)
        per_slot = dimension * (12 if table else 8) + grid + 8 * labels
        return (
            slots * per_slot + labels * (12 * dimension + 4 * grid) + 8 * dimension * min(dimension, EMBEDDINGS.block)
        )

    @property
    def labels(self) -> int:
        return len(self.losses)

    def predict(self, x: Vector, views: Views | None = None) -> Prediction:
        if not self.slots.used:
            return Prediction(np.ones(self.labels) / max(self.labels, 1), None, 0.0, 1 - self.model.radii.radius)
        prediction = self._judge(*self.model.relevance.inputs(x, views))
        return Prediction(prediction.probabilities.copy(), *prediction[1:])

    def answer(self, x: Vector, views: Views | None) -> Prediction:
        key, grid = self.model.relevance.inputs(x, views)
        return self.model.judge(key, grid, *self._read(key, grid))

    def learn(self, x: Vector, target: float, views: Views | None = None, lesson_id: str | None = None) -> Prediction:
        """The target `UNKNOWN` says "none of mine"."""
        label, slots, model = int(target), self.slots, self.model
        if views and not slots.added:
            model.start(*layout_of(len(x), views))
        key, grid = model.relevance.inputs(x, views)
        asked = self._ask(key, grid) if slots.used else None
        foreseen = asked and self.labels and asked.chances.argmax() == label
        before = Prediction(asked.chances) if asked and foreseen else self.predict(x, views)
        if label == self.labels:
            self.add_label()
            asked = asked and self._ask(key, grid)
        evidence = asked and asked.evidence
        if evidence and grid is not None:
            evidence = evidence._replace(near=model.with_cells(evidence.near, grid))
        if evidence:
            self._correct(evidence, label)
        if label != UNKNOWN:
            self.prior.observe(label, self.sequential)
        self._asked = None
        point = evidence.point if evidence else model.point(key)
        group = self._group(key, grid, evidence.near, label) if evidence else 0
        if slots.used == slots.size:
            model.merge(max(int(self.constants.merged_share * (slots.size - self.labels)), 1), self.protection.labels)
        slots.add(key, grid, point, label, lesson_id, group)
        self._keep_up(key, label, first=not asked)
        return before

    def refit(self) -> None:
        """Fit all anew, after the slots were changed by other means than a lesson."""
        self.model.radii.growth[:] = self.constants.growth
        self._fit()

    def vector_alone(self) -> "FadeMemory":
        if self.model.relevance.is_plain:
            return self
        alone, dimension = FadeMemory(self.shape), self.shape.dimension
        for _ in range(self.labels):
            alone.add_label()
        saved = self.save()
        of_lessons = ("values", "counts", "origins", "serials", "groups", "used", "added", "ids")
        learned = "model.merged", "model.scorer.", "model.duplicates.", "prior.", "protection."
        starts = *learned, *(f"model.slots.{name}" for name in of_lessons)
        kept = {name: array for name, array in saved.items() if name.startswith(starts)}
        alone.slots.grow(self.slots.size, self.labels)
        alone.load(alone.save() | kept | {"model.slots.keys": self.slots.keys[:, :dimension]})
        alone.slots.total()
        alone.refit()
        return alone

    def leave_one_out(self) -> Trial:
        slots = self.slots
        shared = {id(array): array for array in (slots.keys, slots.grids)}  # Large, and only read.
        # Weighing views costs the cube of the lessons.
        most = self.constants.horizon if self.model.relevance.is_plain else 2 * self.constants.validated
        rows, chances = copy.deepcopy(self.model, shared).fit(most)
        # A lesson is held to the label that it was taught with, even if later ones have overruled it.
        rows, chances = rows[slots.origins[rows] != UNKNOWN], chances[slots.origins[rows] != UNKNOWN]
        taught, distinct = slots.origins[rows], slots.holdings()[slots.newest()[0]].sum(axis=0).round()
        ids = [name or "" for name in slots.ids[rows].tolist()]
        return Trial(ids, taught, chances, slots.values[rows, taught] < 0.5, distinct)

    def vote_as_of(self, x: Vector, views: Views | None, moment: int) -> Vector:
        near, votes = self._ask(*self.model.relevance.inputs(x, views)).evidence.near, np.zeros(self.labels)
        origins = self.slots.origins[near.rows]
        if (old := (self.slots.serials[near.rows] <= moment) & (origins != UNKNOWN)).any():
            distances = near.distances[old].astype(np.float64)
            weights = (distances.min() / distances) ** self.constants.vote_power * np.cbrt(near.counts[old])
            np.add.at(votes, origins[old], weights / weights.sum())
        return votes

    def moment(self) -> int:
        return self.slots.added

    def threshold(self, caution: float) -> float:
        return 1 - radius_for(caution, self.model.radii.usual, self.model.radii.deviation)

    def relevance(self) -> Matrix | None:
        return self.model.relevance.where() if self.model.relevance.grid_size and self.labels > 1 else None

    def recall(self, lesson_id: str) -> Embedding | None:
        if not len(found := (self.slots.ids == lesson_id).nonzero()[0]):
            return None
        with np.errstate(over="ignore"):
            key = self.slots.keys[found[0]].astype(np.float32)
        if self.shape.table:
            return Features(key) if np.isfinite(key).all() else None
        views = self.model.relevance.views(key, self.slots.grids[found[0]])
        return views.vector if self.model.relevance.is_plain else views

    def lesson_ids(self) -> set[str]:
        return set(filter(None, self.slots.ids))

    def held_inputs(self) -> Matrix:
        return self.slots.keys[: self.slots.used]

    def held_labels(self) -> Vector:
        return self.slots.origins[: self.slots.used].astype(np.float64)

    def held_grids(self) -> list[tuple[Grid, int, str]]:
        slots, shape = self.slots, self.model.relevance.shape
        rows: list[int] = slots.serials[: slots.used].argsort(kind="stable").tolist() if slots.grids.size else []
        return [(slots.grids[row].reshape(shape), slots.origins.item(row), slots.ids[row] or "") for row in rows]

    def is_sound(self) -> bool:
        """A lesson's point ends up in the norms, and its error in the gate. All else is bounded by construction."""
        return math.isfinite(float(self.slots.norms.sum()) + self.model.temperature + self.gate.logit.log)

    def decay(self) -> Decay:
        return Decay(self.loss, self.losses.copy(), self.peak)

    def add_label(self) -> None:
        """With very many labels the pool grows, so that each can have a slot of its own."""
        self._asked = None
        self.losses = padded(self.losses, self.labels + 1)
        self.slots.grow(max(self.slots.size, self.labels + self.size // 2), self.labels)
        self.model.grow()
        for part in (self.model.radii, self.prior, self.protection):
            part.grow(self.labels)

    def widen(self, dimension: int) -> None:
        self._asked = None
        self.slots.grow(self.slots.size, self.labels, dimension - self.slots.keys.shape[1])
        self.model.scaling.widen(dimension)
        self.model.metric.views[0].widen(self.slots.points.shape[1])
        self.model.grow()

    def save(self) -> Arrays:
        return self.collect()

    def load(self, arrays: Arrays) -> None:
        self._asked = None
        self.restore(arrays)

    def protect(self, label: int, protected: bool) -> None:
        self._asked = None
        self.protection.set(label, protected, self.slots.mass)

    def contradicts(self, x: Vector, label: int, views: Views | None = None) -> int | None:
        if not len(self.protection.labels) or not self.slots.used:
            return None
        x, grid = self.model.relevance.inputs(x, views)
        evidence, prediction = self._ask(x, grid).evidence, self._judge(x, grid)
        if (prediction.familiarity or 0.0) < (prediction.threshold or 0.0) or self.model.scaling.overlooks(x):
            return None
        belief = self.model.with_duplicates(softmax(evidence.logits), evidence.near, grid)
        victim, spreads = self.protection.victim(belief, label), self.constants.protected_spreads
        return victim if victim is not None and is_within(victim, x, self.slots, self.model.scaling, spreads) else None

    def merge_labels(self, old: int, new: int) -> None:
        self.slots.join(old, new)
        self._drop(old)
        self.refit()

    def forget(self, label: int) -> None:
        self._drop(label)
        self.model.layer.clear()
        self.model.metric.clear()
        self.refit()

    def withdraw(self, lessons: Sequence[Withdrawn]) -> None:
        for x, views, label, lesson_id in lessons:
            self._take_out(*self.model.relevance.inputs(x, views), label, lesson_id)
        self.slots.total()
        self.refit()

    def rebase(self, erased: Mask, moved: Mask) -> Vector:
        keys = self.slots.keys[: self.slots.used]
        keys[:, erased] = 0
        given = ~moved | (keys != 0)  # The other zeros only stand in for missing values, and would betray the origin.
        weights = given * self.slots.counts[: self.slots.used, None]
        mean = (weights * keys).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
        keys -= mean * (moved & given)
        self.model.metric.clear()
        self.refit()
        return mean

    def unlearn(self, samples: Matrix, label: int, views: Sequence[Views | None] = ()) -> Unlearning:
        self._asked = None
        if not self.slots.used:
            return Unlearning(0.0, 0.0, 0.0)
        keys = [self.model.relevance.inputs(*one)[0] for one in zip_longest(samples, views)]
        return unlearn(np.array(keys), label, self.model)

    def _fit(self) -> None:
        self._asked, self.growth, self.solved = None, 0.0, 0.0
        self.model.fit(self.constants.validated)

    def _keep_up(self, key: Vector, label: int, first: bool) -> None:
        """Refit once the labels have grown enough. The Gaussian process is solved more often, while that is cheap."""
        constants, model = self.constants, self.model
        due, growth = constants.growth * self.labels, 0.0
        if label != UNKNOWN:
            growth = 1 / max(self.slots.mass.item(label), 1)
            model.radii.growth[label] += max(growth, constants.growth / constants.horizon)
        self.growth += max(growth, due / constants.horizon)
        if self.growth >= due or first or model.scaling.overlooks(key):
            self._fit()
            return
        if self.prior.lessons % 32 == 0:
            model.survey()
        if not model.relevance.is_plain and self.growth - self.solved >= due * self.slots.used / constants.horizon:
            self.solved = self.growth
            model.solve()

    def _take_out(self, key: Vector, grid: Grid | None, label: int, lesson_id: str | None) -> None:
        """Take one lesson out of its slot or, if that is no longer known, out of its label's nearest."""
        slots, distances = self.slots, self.model.scaling.distances
        own = slots.ids[: slots.used] == lesson_id
        candidates = (own if own.any() else slots.origins[: slots.used] == label).nonzero()[0]
        if len(candidates):
            slot = candidates[distances(key, slots.keys[candidates]).argmin()]
            slots.counts[slot] -= 1
            slots.ids[slot] = 0
            if slots.counts[slot] < 0.5:
                slots.remove(np.array([slot]))
        # The lesson may have overruled others of the same sample. The latest of those now has the last word.
        close = (distances(key, slots.keys[: slots.used]) < self.constants.duplicate).nonzero()[0]
        if same := [slot for slot in close.tolist() if self.model.repeats(key, grid, slot)]:
            latest = slots.origins.item(max(same, key=slots.serials.item))
            if latest != label:
                slots.values[same] = np.arange(self.labels) == latest

    def _drop(self, label: int) -> None:
        self.losses = without(self.losses, label)
        for part in (self.model, self.prior, self.protection):
            part.forget(label)

    def _ask(self, key: Vector, grid: Grid | None) -> _Asked:
        question = key.tobytes(), None if grid is None else grid.tobytes(), self.sequential
        if self._asked is None or self._asked.question != question:
            self._asked = _Asked(question, *self._read(key, grid))
        return self._asked

    def _judge(self, key: Vector, grid: Grid | None) -> Prediction:
        asked = self._ask(key, grid)
        if asked.prediction is None:
            found = self.model.judge(key, grid, asked.evidence, asked.chances)
            asked.prediction = found._replace(familiarity=float(found.familiarity or 0), rejected=bool(found.rejected))
        return asked.prediction

    def _read(self, key: Vector, grid: Grid | None) -> tuple[Evidence, Vector]:
        model = self.model
        evidence = model.read(model.point(key), key, grid)
        prior = np.log(self.prior.chances(True) + 1e-30) if self.sequential and self.labels else None
        if len(self.protection.labels):
            bonus = self.protection.bonus(softmax(evidence.logits), self.slots.mass)
            bonus = bonus * self.constants.protection_bonus
            prior = bonus if prior is None else prior + bonus
        return evidence, model.chances(evidence, grid, prior)

    def _correct(self, evidence: Evidence, label: int) -> None:
        """Learn from how the evidence fared against the label."""
        near = evidence.near
        decay = self.model.duplicates.sameness(near)
        if label != UNKNOWN:
            self.gate.observe(near)
            if self.slots.mass.item(label) >= EMPTY and (gated := self._descend(evidence, label)) is not None:
                decay = gated if decay is None else np.maximum(gated, decay)
        kept = 1 - 1 / self.constants.recent
        self.loss *= kept
        self.losses *= kept
        if decay is not None:
            self._fade(near, decay, label)

    def _descend(self, evidence: Evidence, label: int) -> Vector | None:
        """Take the gradient steps, and return the decay that the gate asks for."""
        near, model, mass = evidence.near, self.model, self.slots.mass.item(label)
        # A run of one label says nothing about which rates are right.
        trust = 1.0 if self.sequential else (1 - self.prior.repeat) ** 2
        alone = softmax(evidence.logits)
        prior = self.prior.chances(self.sequential)
        belief = (alone * prior / alone.dot(prior) + 1e-20).astype(np.float32)  # Subnormal numbers are slow.
        model.duplicates.learn(belief, near, label, trust)
        # The end of a run is no surprise if the sample looks like its label.
        surprise = self.gate.surprise(max(belief.item(label), alone.item(label)), self.labels, mass)
        calm = min(self.constants.slips / self.gate.change_rate, 1.0) ** 2
        # It returns slowly, since outdated slots mislead the process long after the vote has got over them.
        model.calm = min(calm, model.calm * (1 + 1 / self.constants.horizon))
        if belief.item(label) > 1 - self.constants.slips:  # No error is left that is worth the time.
            for rate in (model.scorer.means, model.scorer.vote, model.scorer.power, self.gate.logit):
                rate.ascend(0.0, 0.0)
            return None
        error = -belief
        error[label] += 1
        traces = evidence.terms.attention.dot(self.slots.traces.take(near.rows, 0))
        self.gate.logit.ascend(float(traces.dot(model.scorer.learn(evidence.terms, near, error, trust))), trust)
        applied = model.layer.learn(evidence.point, error, trust, self.max_decay, self.protection.labels)
        self.peak = max(self.peak, applied)
        if evidence.features is not None:
            model.follow(evidence.features, label, trust)
        return self.gate.decay(near, belief, surprise)

    def _fade(self, near: Neighbours, decay: Vector, label: int) -> None:
        # The cap is rounded down to float32. Most lessons agree with their neighbours, and erase next to nothing.
        decay = np.minimum(decay, self.max_decay * (1 - 1e-7))
        if label != UNKNOWN and decay.dot(1 - near.values[:, label]) < 1e-3:
            return
        mass = self.slots.mass + EMPTY
        lost = self.slots.fade(near, decay, label, self.protection.labels)
        self.loss += float(lost.sum() / (mass.sum() + EMPTY)) / self.constants.recent
        self.losses += lost / mass / self.constants.recent
        self.peak = max(self.peak, decay.item(decay.argmax()))

    def _group(self, key: Vector, grid: Grid | None, near: Neighbours, label: int) -> int:
        """That of the slot which this lesson repeats, or 0."""
        slot = near.rows.item(near.distances.argmin())
        repeats = self.slots.origins.item(slot) == label and self.model.repeats(key, grid, slot)
        return self.slots.groups.item(slot) if repeats else 0

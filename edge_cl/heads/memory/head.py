"""The head itself: what a lesson does to the model, and the verbs that take knowledge away."""

import copy
import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Decay, Head, Prediction, Shape, Unlearning
from edge_cl.heads.memory.gate import Gate
from edge_cl.heads.memory.metric import BLOCK
from edge_cl.heads.memory.model import Evidence, LeftOut, Model
from edge_cl.heads.memory.part import Part, padded, without
from edge_cl.heads.memory.prior import LabelPrior
from edge_cl.heads.memory.protection import Protection, is_within
from edge_cl.heads.memory.scoring import EMPTY, softmax
from edge_cl.heads.memory.slots import UNKNOWN, Neighbours
from edge_cl.heads.memory.unlearning import unlearn
from edge_cl.types import Arrays, Embedding, Features, Grid, Mask, Matrix, Vector, Views

FEWEST_SLOTS, MOST_SLOTS = 8, 8192
LATELY = 0.01  # `decay` reports on about 1 / LATELY lessons.
FORESEEN = 0.97  # A lesson whose label had this chance has no error worth the time of learning from.


class _Asked(NamedTuple):
    """The last question and its outcome, so that a lesson need not read again what was just predicted."""

    question: tuple[bytes, bytes | None, bool]
    evidence: Evidence
    prediction: Prediction


class FadeMemory(Head, Part):
    """A `Model` that each lesson adds to, corrects and, as the labels grow, has fitted anew.

    If the first lesson has no grid, later ones are ignored.
    """

    name = "fade-memory"
    default_max_decay = 0.9
    defaults: ClassVar[Mapping[str, float]] = {"slots": 512}
    tells_strangers = keeps_lessons = True
    state = ("model", "gate", "prior", "protection", "growth", "loss", "losses", "peak")

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.size = int(shape.options.get("slots", self.defaults["slots"]))
        self.model = Model(self.size, shape.dimension, shape.table)
        self.slots, self.constants = self.model.slots, self.model.constants
        self.gate, self.prior, self.protection = Gate(self.constants), LabelPrior(), Protection()
        self.losses: Vector = np.zeros(0)
        self.growth = self.loss = self.peak = 0.0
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
        return slots * per_slot + labels * (12 * dimension + 4 * grid) + 8 * dimension * min(dimension, BLOCK)

    @property
    def labels(self) -> int:
        return len(self.losses)

    def predict(self, x: Vector, views: Views | None = None) -> Prediction:
        grid = views.grid if views else None
        if not self.slots.used:
            return Prediction(np.ones(self.labels) / max(self.labels, 1), None, 0.0, 1 - self.model.radii.shared())
        prediction = self._ask(x, grid).prediction
        return Prediction(prediction.probabilities.copy(), *prediction[1:])

    def learn(self, x: Vector, target: float, views: Views | None = None, lesson_id: str | None = None) -> Prediction:
        """The target `UNKNOWN` says "none of mine"."""
        label, slots, grid = int(target), self.slots, views.grid if views else None
        before = self._ask(x, grid).prediction if slots.used else self.predict(x)
        if label == self.labels:
            self.add_label()
        if grid is not None and grid[..., 0].size > 1 and not slots.used and not self.model.grid.cells:
            self.model.grid.start(grid, slots)
        evidence = (self._asked or self._ask(x, grid)).evidence if slots.used else None
        if evidence:
            self._correct(evidence, label)
        if label != UNKNOWN:
            self.prior.observe(label, self.sequential)
        self._asked = None
        point, group = (evidence.point, self._group(x, evidence, label)) if evidence else (self.model.point(x), 0)
        if slots.used == slots.size:
            self.model.merge(
                max(int(self.constants.merged_share * (slots.size - self.labels)), 1), self.protection.labels
            )
        slots.add(x, grid if self.model.grid.cells else None, point, label, lesson_id, group)
        mass = slots.mass.item(label) if label != UNKNOWN else self.constants.max_interval
        due = self.constants.growth * self.labels
        self.growth += max(1 / max(mass, 1), due / self.constants.max_interval)
        if self.growth >= due or not evidence or self.model.scaling.overlooks(x):
            self.refit()
        elif self.prior.lessons % 32 == 0:
            self.model.survey()
        return before

    def refit(self) -> None:
        self._asked, self.growth = None, 0.0
        self.model.fit(self.constants.validated_slots)

    def leave_one_out(self) -> LeftOut:
        """Ask about each slot without it, as the head stands now. This changes nothing."""
        shared = {id(array): array for array in (self.slots.keys, self.slots.grids)}  # Large, and only read.
        return copy.deepcopy(self.model, shared).fit(self.constants.fitted_slots)

    def vote_as_of(self, x: Vector, views: Views | None, moment: int) -> Vector:
        """Each label's share among the nearest of the first slots `added`, as they were taught."""
        near, votes = self._ask(x, views.grid if views else None).evidence.near, np.zeros(self.labels)
        origins = self.slots.origins[near.rows]
        if (old := (self.slots.serials[near.rows] <= moment) & (origins != UNKNOWN)).any():
            distances = near.distances[old].astype(np.float64)
            weights = (distances.min() / distances) ** self.constants.vote_power * np.cbrt(near.counts[old])
            np.add.at(votes, origins[old], weights / weights.sum())
        return votes

    def moment(self) -> int:
        return self.slots.added

    def threshold(self, caution: float) -> float:
        return 1 - self.model.radii.shared(caution)

    def relevance(self) -> Matrix | None:
        return self.model.relevance() if self.model.grid.cells and self.labels > 1 else None

    def recall(self, lesson_id: str) -> Embedding | None:
        if not len(found := (self.slots.ids == lesson_id).nonzero()[0]):
            return None
        with np.errstate(over="ignore"):
            key = self.slots.keys[found[0]].astype(np.float32)
        if self.shape.table:
            return Features(key) if np.isfinite(key).all() else None
        key /= np.linalg.norm(key)
        grid = self.slots.grids[found[0]]
        return Views(key, (), grid.reshape(self.model.grid.shape).copy()) if grid.size else key

    def lesson_ids(self) -> set[str]:
        return set(filter(None, self.slots.ids))

    def held_inputs(self) -> Matrix:
        return self.slots.keys[: self.slots.used]

    def held_grids(self) -> list[tuple[Grid, int, str]]:
        slots, shape = self.slots, self.model.grid.shape
        rows = slots.serials[: slots.used].argsort(kind="stable") if slots.grids.size else []
        return [(slots.grids[row].reshape(shape), slots.origins.item(row), slots.ids[row] or "") for row in rows]

    def has_averaged(self) -> bool:
        return bool(self.model.merged)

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
        self.model.layer.grow(*self.slots.sums.shape)
        for part in (self.model.grid, self.model.radii, self.prior, self.protection):
            part.grow(self.labels)

    def widen(self, dimension: int) -> None:
        self._asked = None
        self.slots.grow(self.slots.size, self.labels, dimension - self.slots.keys.shape[1])
        self.model.scaling.widen(dimension)
        self.model.metric.widen(self.slots.points.shape[1])
        self.model.layer.grow(*self.slots.sums.shape)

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
        _, evidence, prediction = self._ask(x, views.grid if views else None)
        if (prediction.familiarity or 0.0) < (prediction.threshold or 0.0) or self.model.scaling.overlooks(x):
            return None
        victim = self.protection.victim(self.model.duplicates.blend(softmax(evidence.logits), evidence.near), label)
        return victim if victim is not None and is_within(victim, x, self.slots, self.model.scaling) else None

    def merge_labels(self, old: int, new: int) -> None:
        self.slots.join(old, new)
        self._drop(old)
        self.refit()

    def forget(self, label: int) -> None:
        self._drop(label)
        self.model.layer.clear()
        self.model.metric.clear()
        self.refit()

    def withdraw(self, x: Vector, label: int, lesson_id: str | None) -> None:
        """Take one lesson out of its slot or, if that is no longer known, out of its label's nearest."""
        slots = self.slots
        distances = self.model.scaling.distances(x, slots.keys[: slots.used])
        own = slots.ids[: slots.used] == lesson_id
        candidates = (own if own.any() else slots.origins[: slots.used] == label).nonzero()[0]
        # The lesson had overruled earlier ones of the same sample, which now hold again.
        origins = slots.origins[: slots.used]
        overruled = ((distances < self.constants.duplicate) & (origins != label) & (origins != UNKNOWN)).nonzero()[0]
        slots.values[overruled] = origins[overruled, None] == np.arange(self.labels)
        if len(candidates):
            slot = candidates[distances[candidates].argmin()]
            slots.counts[slot] -= 1
            slots.ids[slot] = 0
            if slots.counts[slot] < 0.5:
                slots.remove(np.array([slot]))
        slots.total()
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

    def unlearn(self, samples: Matrix, label: int) -> Unlearning:
        self._asked = None
        if not self.slots.used:
            return Unlearning(0.0, 0.0, 0.0)
        return unlearn(samples, label, self.model)

    def _drop(self, label: int) -> None:
        self.losses = without(self.losses, label)
        for part in (self.slots, self.model.layer, self.model.grid, self.model.radii, self.prior, self.protection):
            part.forget(label)

    def _ask(self, x: Vector, grid: Grid | None) -> _Asked:
        grid = grid if self.model.grid.cells else None
        question = x.tobytes(), None if grid is None else grid.tobytes(), self.sequential
        if self._asked is None or self._asked.question != question:
            evidence = self.model.read(self.model.point(x), grid)
            prior: Vector | float = np.log(self.prior.chances(True) + 1e-30) if self.sequential and self.labels else 0.0
            if len(self.protection.labels):
                bonus = self.protection.bonus(softmax(evidence.logits), self.slots.mass)
                prior = prior + bonus * (self.constants.protection_bonus / self.model.temperature)
            self._asked = _Asked(question, evidence, self.model.predict(x, grid, evidence, prior))
        return self._asked

    def _correct(self, evidence: Evidence, label: int) -> None:
        """Learn from how the evidence fared against the label."""
        near = evidence.near
        decay = self.model.duplicates.sameness(near)
        if label != UNKNOWN:
            self.gate.observe(near)
            if self.slots.mass.item(label) >= EMPTY and (gated := self._descend(evidence, label)) is not None:
                decay = gated if decay is None else np.maximum(gated, decay)
        self.loss *= 1 - LATELY
        self.losses *= 1 - LATELY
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
        if belief.item(label) > FORESEEN:
            for rate in (model.scorer.means, model.scorer.vote, model.scorer.power, self.gate.logit):
                rate.ascend(0.0, 0.0)
            return None
        error = -belief
        error[label] += 1
        traces = evidence.terms.attention.dot(self.slots.traces.take(near.rows, 0))
        self.gate.logit.ascend(float(traces.dot(model.scorer.learn(evidence.terms, near, error, trust))), trust)
        applied = model.layer.learn(evidence.point, error, trust, self.max_decay, self.protection.labels)
        self.peak = max(self.peak, applied)
        if evidence.grid:
            model.grid.learn(evidence.grid, label, trust)
            # A camera that was moved shows as a run of errors. What was relevant before then gives way.
            faded = min(self.constants.relevance_decay * surprise, self.max_decay)
            self.slots.recency[: self.slots.used] = np.maximum(
                self.slots.recency[: self.slots.used] * (1 - faded), 1e-6
            )
            self.growth += faded
        return self.gate.decay(near, belief, surprise)

    def _fade(self, near: Neighbours, decay: Vector, label: int) -> None:
        # The cap is rounded down to float32. Most lessons agree with their neighbours, and erase next to nothing.
        decay = np.minimum(decay, self.max_decay * (1 - 1e-7))
        if label != UNKNOWN and decay.dot(1 - near.values[:, label]) < 1e-3:
            return
        mass = self.slots.mass + EMPTY
        lost = self.slots.fade(near, decay, label, self.protection.labels)
        self.loss += LATELY * float(lost.sum() / (mass.sum() + EMPTY))
        self.losses += LATELY * lost / mass
        self.peak = max(self.peak, decay.item(decay.argmax()))

    def _group(self, x: Vector, evidence: Evidence, label: int) -> int:
        """That of the slot which this lesson repeats, or 0."""
        nearest = int(evidence.near.distances.argmin())
        slot = evidence.near.rows.item(nearest)
        repeats = (
            self.slots.origins.item(slot) == label
            and not (evidence.grid and evidence.grid.layout[nearest] > self.constants.duplicate_layout)
            and self.model.scaling.distance(x, self.slots.keys[slot]) < self.constants.duplicate
        )
        return self.slots.groups.item(slot) if repeats else 0

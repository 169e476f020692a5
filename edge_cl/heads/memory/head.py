"""The head itself, which passes each lesson through its parts."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Decay, Head, Prediction, Shape, Unlearning
from edge_cl.heads.memory.echo import Echo
from edge_cl.heads.memory.familiarity import Familiarity
from edge_cl.heads.memory.gate import Gate
from edge_cl.heads.memory.layer import Layer
from edge_cl.heads.memory.merging import merge
from edge_cl.heads.memory.metric import Metric, TableMetric
from edge_cl.heads.memory.order import Order
from edge_cl.heads.memory.part import Part, padded, without
from edge_cl.heads.memory.protection import Protection
from edge_cl.heads.memory.reading import EMPTY, Reader, Reading
from edge_cl.heads.memory.slots import Neighbours, Slots
from edge_cl.heads.memory.unlearning import unlearn
from edge_cl.types import Arrays, Mask, Matrix, Vector

FEWEST_SLOTS, MOST_SLOTS = 8, 8192
REFIT = 500  # The metric is refitted when the lessons have grown by a fifth, or by this many.
LATELY = 0.01  # `decay` reports on about 1 / LATELY lessons.
FORESEEN = 0.99  # A lesson whose label had this chance has no error worth the time of learning from.
STEP, TABLE_STEP = 1.0, 0.6


class _Asked(NamedTuple):
    """The last question and its outcome, so that a lesson need not read again what was just predicted."""

    question: tuple[bytes, bool]
    reading: Reading
    prediction: Prediction


class FadeMemory(Head, Part):
    """Label means, a vote of the nearest slots and a FADE layer, in a metric that is learned as it goes."""

    name = "fade-memory"
    default_max_decay = 0.9
    defaults: ClassVar[Mapping[str, float]] = {"slots": 512}
    tells_strangers = True
    state = (
        "metric", "slots", "reader", "echo", "gate", "layer", "order", "familiarity",
        "protection", "next_refit", "merged", "practice", "loss", "losses", "peak",
    )  # fmt: skip

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.size = int(shape.options.get("slots", self.defaults["slots"]))
        self.metric = (TableMetric if shape.table else Metric)(shape.dimension)
        self.slots = Slots(self.size, shape.dimension, shape.table)
        self.layer = Layer(0, shape.dimension + shape.table, TABLE_STEP if shape.table else STEP)
        self.reader, self.familiarity = Reader(shape.table), Familiarity(shape.table)
        self.echo, self.gate, self.order = Echo(shape.table), Gate(), Order()
        self.protection = Protection()
        self.next_refit, self.merged = 1, 0
        self.losses: Vector = np.zeros(0)
        self.practice = self.loss = self.peak = 0.0
        self._asked: _Asked | None = None

    @classmethod
    def check_options(cls, options: Mapping[str, float]) -> None:
        slots = options["slots"]
        if slots != int(slots) or not FEWEST_SLOTS <= slots <= MOST_SLOTS:
            raise InputError(f"slots must be a whole number from {FEWEST_SLOTS} to {MOST_SLOTS}, not {slots:g}.")

    @property
    def labels(self) -> int:
        return len(self.losses)

    def predict(self, x: Vector) -> Prediction:
        if not self.slots.used:
            return Prediction(np.ones(self.labels) / max(self.labels, 1), None, 0.0, self.familiarity.threshold)
        probabilities, _, familiarity, threshold = self._ask(x).prediction
        return Prediction(probabilities.copy(), None, familiarity, threshold)

    def learn(self, x: Vector, target: float) -> Prediction:
        label, slots = int(target), self.slots
        before = self.predict(x)
        if label == self.labels:
            self._add_label()
        key = self.metric.admit(x)
        if slots.used:
            reading = self._ask(x).reading
            self._correct(reading, key, label)
            if self.merged and slots.mass[label] >= 1:
                self.familiarity.track(before.familiarity or 0.0)
        self._asked = None
        self.practice += self._trust
        self.order.observe(label, self.sequential)
        # Merging comes first, so that the newest lesson always has a slot to itself.
        if slots.used == slots.size:
            merge(slots, self.metric, self.protection.labels)
            self.merged = 1
        slots.add(key, reading.point if slots.used else self.metric.project(key), label)
        if self.order.lessons >= self.next_refit or self.metric.is_outdated():
            self._refit()
        elif self.order.lessons % 16 == 0:
            self.reader.survey(slots)
        return before

    def is_sound(self) -> bool:
        """A lesson's point ends up in the norms, and its error in the dials. All else is bounded by construction."""
        return math.isfinite(float(self.slots.norms.sum()) + self.reader.means.log + self.gate.logit.log)

    def decay(self) -> Decay:
        return Decay(self.loss, self.losses.copy(), self.peak)

    def widen(self, dimension: int) -> None:
        self._asked = None
        self.metric.widen(dimension)
        self.slots.grow(self.slots.size, self.labels, dimension - self.slots.keys.shape[1])
        self.layer.grow(*self.slots.sums.shape)

    def save(self) -> Arrays:
        return self.collect()

    def load(self, arrays: Arrays) -> None:
        self._asked = None
        self.restore(arrays)

    def protect(self, label: int, protected: bool) -> None:
        self._asked = None
        self.protection.set(label, protected, self.slots.mass)

    def contradicts(self, x: Vector, label: int) -> int | None:
        if not len(self.protection.labels) or not self.slots.used:
            return None
        _, reading, prediction = self._ask(x)
        if (prediction.familiarity or 0.0) < self.familiarity.threshold or self.metric.overlooks(x):
            return None
        victim = self.protection.victim(self.echo.blend(reading.odds / reading.odds.sum(), reading.near), label)
        if victim is None or not self.familiarity.is_within(victim, x, reading.point, self.slots):
            return None
        return victim

    def forget(self, label: int) -> None:
        self.losses = without(self.losses, label)
        for part in (self.slots, self.layer, self.order, self.protection):
            part.forget(label)
        self._start_afresh()

    def rebase(self, erased: Mask, moved: Mask) -> Vector:
        keys = self.slots.keys[: self.slots.used]
        keys[:, erased] = 0
        given = ~moved | (keys != 0)  # The other zeros only stand in for missing values, and would betray the origin.
        weights = given * self.slots.counts[: self.slots.used, None]
        mean = (weights * keys).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
        keys -= mean * (moved & given)
        self._start_afresh()
        return mean

    def _start_afresh(self) -> None:
        # The scatter and the centre are sums over lessons, which a few could be worked out from.
        self.metric = type(self.metric)(self.slots.keys.shape[1])
        self.metric.relearn(self.slots)
        # If little is left, refits must come as often as for a beginner.
        self.order.lessons = min(self.order.lessons, round(float(self.slots.mass.sum())))
        self._refit()

    def unlearn(self, samples: Matrix, label: int) -> Unlearning:
        self._asked = None
        if not self.slots.used:
            return Unlearning(0.0, 0.0, 0.0)
        return unlearn(self.metric.project(samples), label, self.slots, self.layer, self.reader)

    @property
    def _trust(self) -> float:
        """A run of one label says nothing about which settings are right."""
        return 1.0 if self.sequential else (1 - self.order.repeat) ** 2

    @property
    def _boldness(self) -> float:
        """The share of the logits that an answer takes. Few lessons prove little, and runs calibrate nothing.

        `practice` is the sum of the trust that the dials have learned with.
        """
        lessons = self.order.lessons
        return 0.3 + 0.4 * lessons / (lessons + 50) + 0.3 * self.practice / (self.practice + 200)

    def _ask(self, x: Vector) -> _Asked:
        question = x.tobytes(), self.sequential
        asked = self._asked
        if asked is None or asked.question != question:
            reading = self.reader.read(self.metric.project(x), self.slots, self.layer)
            odds = reading.odds * self.order.prior(True) if self.sequential else reading.odds
            odds = self.protection.favour(odds, self.slots.mass)
            odds = odds**self._boldness
            probabilities = self.echo.blend(odds / odds.sum(), reading.near)
            familiarity = self.familiarity.of(x, reading.near, self.slots) * self.metric.plausibility(x, reading.near)
            prediction = Prediction(probabilities, None, familiarity, self.familiarity.threshold)
            asked = self._asked = _Asked(question, reading, prediction)
        return asked

    def _add_label(self) -> None:
        """With very many labels the pool grows, so that each can have a slot of its own."""
        self._asked = None
        self.losses = padded(self.losses, self.labels + 1)
        self.slots.grow(max(self.slots.size, self.labels + self.size // 2), self.labels)
        self.layer.grow(*self.slots.sums.shape)
        self.order.grow(self.labels)
        self.protection.grow(self.labels)

    def _correct(self, reading: Reading, key: Vector, label: int) -> None:
        """Learn from how the reading fared against the label."""
        near, mass = reading.near, self.slots.mass.item(label)
        odds = reading.odds * self.order.prior(self.sequential)
        total = float(odds.sum())
        chance, decay = odds.item(label) / total, self.echo.twins(near)
        self.gate.observe(near)
        if mass >= EMPTY:
            self.metric.observe(key, label, near, self.slots)
        if chance > FORESEEN:
            self.gate.surprise(chance, self.labels, mass)
            for dial in (self.reader.means, self.reader.vote, self.reader.sharpness, self.gate.logit):
                dial.ascend(0.0, 0.0)
            self.echo.learn(odds / total, near, label, self._trust)
        elif mass >= EMPTY:
            belief = (odds / total + 1e-20).astype(np.float32)  # Subnormal numbers are slow.
            # The end of a run is no surprise if the sample looks like its label.
            chance = max(chance, reading.odds.item(label) / float(reading.odds.sum()))
            surprise = self.gate.surprise(chance, self.labels, mass)
            self._descend(reading, belief, label)
            gated = self.gate.decay(near, belief, surprise)
            decay = gated if decay is None else np.maximum(gated, decay)
        self.loss *= 1 - LATELY
        self.losses *= 1 - LATELY
        if decay is not None:
            self._fade(near, decay, label)

    def _descend(self, reading: Reading, belief: Vector, label: int) -> None:
        error = -belief
        error[label] += 1
        trust = self._trust
        self.echo.learn(belief, reading.near, label, trust)
        slope = self.reader.learn(reading, error, trust)
        traces = self.slots.traces.take(reading.near.rows, 0)
        self.gate.logit.ascend(float(reading.attention.dot(traces).dot(slope)), trust)
        self.peak = max(
            self.peak, self.layer.learn(reading.point, error, trust, self.max_decay, self.protection.labels)
        )

    def _fade(self, near: Neighbours, decay: Vector, label: int) -> None:
        # The cap is rounded down to float32. Most lessons agree with their neighbours, and erase next to nothing.
        decay = np.minimum(decay, self.max_decay * (1 - 1e-7))
        if decay.dot(1 - near.values[:, label]) < 1e-3:
            return
        mass = self.slots.mass + EMPTY
        lost = self.slots.fade(near, decay, label, self.protection.labels)
        self.loss += LATELY * float(lost.sum() / mass.sum())
        self.losses += LATELY * lost / mass
        self.peak = max(self.peak, decay.item(decay.argmax()))

    def _refit(self) -> None:
        self._asked = None
        self.next_refit = self.order.lessons + min(self.order.lessons // 5 + 1, REFIT)
        self.metric.refit(self.slots)
        self.slots.move(self.metric.project(self.slots.keys[: self.slots.used]))
        self.reader.survey(self.slots)
        self.echo.survey(self.slots)
        self.familiarity.measure(self.slots)
        self.layer.tidy()

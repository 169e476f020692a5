"""A head with its labels, columns, score and drift detector, moved on by one change at a time."""

from typing import NamedTuple, cast

import numpy as np

from edge_cl.errors import InputError, StateError, quote
from edge_cl.guard.drift import SETTLED_LESSONS, SURPRISE, Drift, DriftDetector
from edge_cl.guard.faults import learn_soundly
from edge_cl.heads.base import Head, Prediction
from edge_cl.heads.columns import Columns
from edge_cl.heads.registry import make_head
from edge_cl.results import Unlearned
from edge_cl.settings import Settings
from edge_cl.state.changes import Change
from edge_cl.state.labels import LabelRecord, Labels
from edge_cl.state.tally import Tally
from edge_cl.types import Embedding, Label, Matrix, Vector

VOTES = ("false", "true")


class Outcome(NamedTuple):
    """What a change has to report."""

    drift: Drift | None = None
    unlearned: Unlearned | None = None


class State:
    """The same changes in the same order always give the same state, bit for bit.

    An `EdgeCLError` from any method means that nothing has changed. After any other error, throw the state away.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.labels = Labels(LabelRecord(name, None) for name in VOTES if settings.task == "rank")
        self.columns = Columns()
        self.tally = Tally()
        self.detector = DriftDetector()
        self.head: Head | None = None  # The first lesson tells its dimension.
        self.dimension = 0

    @property
    def lessons(self) -> int:
        return self.tally.lessons if self.settings.task == "regress" else sum(label.lessons for label in self.labels)

    def new_head(self, dimension: int, table: bool) -> Head:
        return make_head(self.settings.head, dimension, self.settings.task, table, **self.settings.head_options)

    def vector(self, embedding: Embedding) -> Vector:
        """What the head reads for an embedding."""
        if not isinstance(embedding, np.ndarray):
            return (self.columns if self.head else Columns()).encode(embedding)
        if self.head and len(embedding) != self.dimension:
            raise InputError(
                f"This vector has {len(embedding):,} numbers, but the learner was taught on {self.dimension:,}. "
                "Use the same encoder as before, or create a new learner."
            )
        return embedding

    def matrix(self, embeddings: tuple[Embedding, ...]) -> Matrix:
        return np.array([self.vector(embedding) for embedding in embeddings])

    def reader(self) -> Head | None:
        """The head, set to answer under today's settings."""
        if self.head:
            self.head.max_decay, self.head.sequential = self.settings.max_decay, self.settings.sequential
        return self.head

    def vet(self, change: Change) -> None:
        """Refuse a new lesson that contradicts a protected label. One that was accepted is never vetted again."""
        if change.kind != "lesson" or not self.labels.protected or not (head := self.reader()):
            return
        victim = head.contradicts(self.vector(change.embeddings[0]), self.labels.number_or_next(_name(change.label)))
        if victim is not None:
            name = quote(self.labels[victim].name)
            raise StateError(
                f"This sample looks like the protected label {name}, but was taught as {quote(change.label)}. "
                f"If the lesson is right, unprotect {name} first."
            )

    def apply(self, change: Change) -> Outcome:
        if change.kind == "lesson":
            return Outcome(drift=self._learn(change))
        number = self.labels.number(_name(change.label))
        head = _tuned(cast(Head, self.head), change)
        if change.kind == "unlearn":
            return Outcome(unlearned=self._unlearn(head, number, change.embeddings))
        if change.kind == "rename":
            self.labels.rename(_name(change.label), cast(str, change.new))
        else:
            head.protect(number, change.kind == "protect")
            self.labels.protect(number, change.kind == "protect")
        return Outcome()

    def without(self, name: str) -> "State":
        """Forget a label. Use the state that is returned, and this one no longer."""
        if len(self.labels) == 1:
            return State(self.settings)
        number = self.labels.number(name)
        head = cast(Head, self.reader())
        head.forget(number)
        if head.shape.table:
            self.columns.forget(number, head)
        self.labels.remove(number)
        self.detector.reset()
        return self

    def _learn(self, change: Change) -> Drift | None:
        regress = self.settings.task == "regress"
        target = float(change.label) if regress else self.labels.number_or_next(_name(change.label))
        x = self._admit(change.embeddings[0], 0 if regress else int(target))
        before = learn_soundly(_tuned(cast(Head, self.head), change), x, target)
        if regress:
            return self._judge_value(before, target)
        return self._judge_label(before, int(target), self.labels.count_lesson(_name(change.label), change))

    def _admit(self, embedding: Embedding, label: int) -> Vector:
        """Like `vector`, but makes the head, and makes room in it for a table's new columns."""
        x = self.vector(embedding) if isinstance(embedding, np.ndarray) else self.columns.learn(embedding, label)
        if self.head is None:
            self.head = self.new_head(len(x), table=not isinstance(embedding, np.ndarray))
        elif len(x) > self.dimension:
            self.head.widen(len(x))
        self.dimension = len(x)
        return x

    def _judge_label(self, before: Prediction, number: int, label: LabelRecord) -> Drift | None:
        known = number < len(before.probabilities)
        self.tally.count(cast(Head, self.head), hit=known and int(before.probabilities.argmax()) == number)
        if label.lessons <= SETTLED_LESSONS:
            self.detector.skip()
        elif not label.interrupted:
            self.detector.warm_up(before, number)
        else:
            return self.detector.judge(before, number, self.tally.lessons)
        return None

    def _judge_value(self, before: Prediction, target: float) -> Drift | None:
        error, usual = abs(target - (before.value or 0.0)), self.tally.error
        self.tally.count(cast(Head, self.head), error=error)
        return None if usual is None else self.detector.observe(float(error > SURPRISE * usual), self.tally.lessons)

    def _unlearn(self, head: Head, number: int, embeddings: tuple[Embedding, ...]) -> Unlearned:
        label = self.labels[number]
        if label.protected:
            raise StateError(f"The label {quote(label.name)} is protected. Unprotect it before you unlearn from it.")
        return Unlearned(label.name, *map(float, head.unlearn(self.matrix(embeddings), number)))


def _name(label: Label) -> str:
    return label if isinstance(label, str) else VOTES[bool(label)]


def _tuned(head: Head, change: Change) -> Head:
    head.max_decay, head.sequential = change.max_decay, change.sequential
    return head

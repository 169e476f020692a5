"""A head with its labels, columns, score and drift detector, moved on by one change at a time."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from edge_cl import limits
from edge_cl.backbones.motion import PER_CHANNEL
from edge_cl.errors import InputError, StateError, quote
from edge_cl.guard.drift import SETTLED_LESSONS, SURPRISE, Drift, DriftDetector
from edge_cl.guard.faults import learn_soundly
from edge_cl.heads.base import UNKNOWN, Head, Prediction, Withdrawn
from edge_cl.heads.columns import Columns
from edge_cl.heads.registry import DEFAULT_HEADS, head_class, make_head
from edge_cl.results import Unlearned
from edge_cl.scene import Reference, Scene
from edge_cl.settings import Settings
from edge_cl.state.changes import Change
from edge_cl.state.labels import LabelRecord, Labels
from edge_cl.state.provenance import Provenance
from edge_cl.state.tally import Tally, difference
from edge_cl.types import Embedding, Features, Grid, Label, Matrix, Vector, Views

VOTES = ("false", "true")


class Outcome(NamedTuple):
    """What a change has to report."""

    drift: Drift | None = None
    unlearned: Unlearned | None = None
    stamp: int | None = None


class State:
    """The same changes in the same order always give the same state, bit for bit.

    An `EdgeCLError` from any method means that nothing has changed. After any other error, throw the state away.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.labels = Labels(LabelRecord(name, name) for name in VOTES if settings.task == "rank")
        self.columns, self.provenance = Columns(), Provenance()
        self.tally, self.detector = Tally(), DriftDetector()
        self.scene = Scene()
        self.head: Head | None = None  # The first lesson tells its dimension.
        self.dimension = 0
        self.unknowns = 0
        """How many lessons have said "none of mine"."""

    @property
    def lessons(self) -> int:
        return self.tally.lessons if self.settings.task == "regress" else sum(label.lessons for label in self.labels)

    @property
    def can_withdraw(self) -> bool:
        """Whether a lesson can be taken out without going back to before it."""
        return head_class(self.settings.head, self.settings.task).keeps_lessons

    def new_head(self, dimension: int, table: bool) -> Head:
        settings = self.settings
        return make_head(settings.head, dimension, settings.task, table, settings.period, **settings.head_options)

    def vector(self, embedding: Embedding) -> Vector:
        """What the head reads for an embedding."""
        if isinstance(embedding, dict | list):
            return (self.columns if self.head else Columns()).encode(embedding)
        x = embedding[0] if isinstance(embedding, tuple) else embedding
        x = self.columns.arrange(embedding) if isinstance(embedding, Features) else x
        if self.head and len(x) != self.dimension:
            raise InputError(
                f"This window has {len(x) // PER_CHANNEL} channels, but the learner was taught "
                f"{self.dimension // PER_CHANNEL}. Send the same channels, in the same order."
                if isinstance(embedding, Features)
                else f"This vector has {len(x):,} numbers, but the learner was taught on {self.dimension:,}. "
                "Use the same encoder as before, or create a new learner."
            )
        return x.astype(np.float64) if isinstance(embedding, Features) else x

    def matrix(self, embeddings: tuple[Embedding, ...]) -> Matrix:
        return np.array([self.vector(embedding) for embedding in embeddings])

    def reader(self) -> Head | None:
        """The head, set to answer under today's settings."""
        if self.head:
            self.head.max_decay, self.head.sequential = self.settings.max_decay, self.settings.sequential
        return self.head

    def scene_for(self, label: Label | None) -> Scene:
        """The scene in which a lesson of this label is looked for."""
        if isinstance(label, str):
            return self.scene.for_lesson(self.labels.number(label) if label in self.labels else None, False)
        return self.scene.for_lesson(label, self.settings.task == "regress")

    def vet(self, change: Change) -> None:
        """Refuse a new change that harms a protected label, or names none. A logged one is not vetted again."""
        if change.kind == "withdraw" and change.label is not None:
            self._unprotected(self._under_present_name(change), "take a lesson from it")
        elif change.kind == "merge_labels":
            self._unprotected(change, "merge it into another")
            self.labels.number(cast(str, change.new))
        if change.kind not in ("lesson", "unknown") or not self.labels.protected or not (head := self.reader()):
            return
        if isinstance(row := change.embeddings[0], dict) and self.columns.lacks(row):
            return
        number = UNKNOWN if change.label is None else self.labels.number_or_next(_name(change.label))
        victim = head.contradicts(self.vector(change.embeddings[0]), number, views_of(change.embeddings[0]))
        if victim is not None:
            name = quote(self.labels[victim].name)
            raise StateError(
                f"This sample looks like the protected label {name}, but was taught as "
                f"{'unknown' if change.label is None else quote(change.label)}. "
                f"If the lesson is right, unprotect {name} first."
            )

    def apply(self, change: Change) -> Outcome:
        change = self._under_present_name(change)
        match change.kind:
            case "lesson":
                return self._learn(change)
            case "unknown":
                return Outcome(stamp=self._learn_unknown(change))
            case "withdraw":
                self.withdraw([change])
            case "unlearn":
                number = self._unprotected(change, "unlearn from it")
                views = list(map(views_of, change.embeddings))
                outcome = self._tuned(change).unlearn(self.matrix(change.embeddings), number, views)
                return Outcome(unlearned=Unlearned(self.labels[number].name, *map(float, outcome)))
            case "rename":
                self.labels.rename(_name(change.label), cast(str, change.new))
            case "merge_labels":
                self._merge_labels(change)
            case "protect" | "unprotect":
                number = self.labels.number(_name(change.label))
                self._tuned(change).protect(number, change.kind == "protect")
                self.labels.protect(number, change.kind == "protect")
        return Outcome()

    def withdraw(self, changes: Sequence[Change]) -> None:
        """Take lessons out as well as can be done without going back to before them. One of no label here lapses."""
        changes = [
            change for change in map(self._under_present_name, changes) if change.label in (None, *self.labels.names)
        ]
        if not (changes and self.head):
            return
        numbers = [UNKNOWN if change.label is None else self.labels.number(_name(change.label)) for change in changes]
        lessons = [
            Withdrawn(self.vector(change.embeddings[0]), views_of(change.embeddings[0]), number, change.id)
            for change, number in zip(changes, numbers, strict=True)
        ]
        last = changes[-1]
        self._tuned(last).withdraw(lessons)
        if rows := [row for change in changes if isinstance(row := change.embeddings[0], dict | list)]:
            self.columns.withdraw(rows, self.head)
        self.scene = self.scene.without_lessons(change.id for change in changes)
        self.unknowns = max(self.unknowns - numbers.count(UNKNOWN), 0)
        for number in sorted(set(numbers) - {UNKNOWN}, reverse=True):
            self.labels.withdraw(number, numbers.count(number))
            if self.labels[number].lessons > 0:
                continue
            self._forget(number, self._heir(last) if last.edits else None)

    def without(self, name: str) -> "State":
        """Forget a label. Use the state that is returned, and this one no longer."""
        if len(self.labels) == 1 and not self.unknowns:
            return State(self.settings)
        self._forget(self.labels.number(name))
        return self

    def _learn(self, change: Change) -> Outcome:
        embedding, regress = change.embeddings[0], self.settings.task == "regress"
        number = 0 if regress else self.labels.number_or_next(_name(change.label))
        target = float(cast(float, change.label)) if regress else number
        x = self._admit(embedding, number)
        head, views = self._tuned(change), views_of(embedding)
        now, moments = head.moment(), self.detector.moments(number) if head.keeps_lessons else ()
        earlier = {since: head.vote_as_of(x, views, since) for since in moments}
        before = learn_soundly(head, x, target, views, change.id)
        if self.settings.task != "rank" and (grid := grid_of(embedding)) is not None:
            self.scene = self.scene.taught(Reference(grid, target, change.id or ""), change.cut, change.frame)
        if regress:
            drift = self._judge_value(before, target)
            return Outcome(None if change.edits else drift)
        stamp = (
            self.provenance.record(number, _name(change.label), change.id, embedding) if head.keeps_lessons else None
        )
        if change.opens or change.imported != self.labels.importing:
            self.detector.pause()
        label = self.labels.count_lesson(_name(change.label), change)
        self.tally.count(head, hit=number < len(before.probabilities) and int(before.probabilities.argmax()) == number)
        if label.lessons <= SETTLED_LESSONS or change.edits:
            self.detector.skip()
        elif not label.interrupted:
            self.detector.warm_up(before, number)
        else:
            return Outcome(self.detector.judge(before, number, change.corrects, now, earlier), stamp=stamp)
        return Outcome(stamp=stamp)

    def _learn_unknown(self, change: Change) -> int:
        self._require_memory("learn what is unknown")
        embedding = change.embeddings[0]
        x = self._admit(embedding, limits.LABELS)  # A number that no label has, so no `forget` takes its columns.
        learn_soundly(self._tuned(change), x, UNKNOWN, views_of(embedding), change.id)
        self.unknowns += 1
        return self.provenance.record(Provenance.UNKNOWN, None, change.id, embedding)

    def _merge_labels(self, change: Change) -> None:
        if change.new not in self.labels:  # Its lessons have been taken back since.
            self.labels.rename(_name(change.label), cast(str, change.new))
            return
        old, new = self._unprotected(change, "merge it into another"), self.labels.number(cast(str, change.new))
        if old == new:
            raise StateError(f"The label {quote(change.label)} cannot be merged with itself. Name two labels.")
        self._tuned(change).merge_labels(old, new)
        for part in (self.columns, self.provenance, self.labels):
            part.join(old, new)
        self.scene = self.scene.without_label(old, heir=new)
        self.detector.reset()

    def _under_present_name(self, change: Change) -> Change:
        label = self.labels.with_id(change.label_id)
        return change._replace(label=label.name) if label and label.name != change.label else change

    def _heir(self, withdrawal: Change) -> int:
        """The number of the label under which a lesson is about to be taught again."""
        if withdrawal.new is None:
            return limits.LABELS + 1  # Once the label has gone, this is the number that `_learn_unknown` uses.
        label = self.labels.with_id(withdrawal.new)
        return self.labels.number(label.name) if label else len(self.labels)

    def _forget(self, number: int, heir: int | None = None) -> None:
        """A table's columns and categories that only this label had go with it, unless an `heir` takes them."""
        head = cast(Head, self.head)
        head.forget(number)
        if heir is not None:
            self.columns.join(number, heir)
        elif self.columns.dimension:
            self.columns.forget(number, head)
        self.provenance.remove(number)
        self.labels.remove(number)
        self.scene = self.scene.without_label(number)
        self.detector.reset()

    def _admit(self, embedding: Embedding, label: int) -> Vector:
        """Like `vector`, but makes the head, and makes room in it for a table's new columns."""
        x = self.columns.learn(embedding, label) if isinstance(embedding, dict | list) else self.vector(embedding)
        if isinstance(embedding, Features):
            self.columns.learn_channels(embedding)
        if self.head is None:
            self.head = self.new_head(len(x), table=isinstance(embedding, dict | list | Features))
        elif len(x) > self.dimension:
            self.head.widen(len(x))
        self.dimension = len(x)
        return x

    def _judge_value(self, before: Prediction, target: float) -> Drift | None:
        error, usual = abs(difference(target, before.value or 0.0, self.settings.period)), self.tally.error
        self.tally.count_value(cast(Head, self.head), target, error)
        return None if usual is None else self.detector.observe(float(error > SURPRISE * usual))

    def _unprotected(self, change: Change, purpose: str) -> int:
        number = self.labels.number(_name(change.label))
        if self.labels[number].protected:
            raise StateError(f"The label {quote(change.label)} is protected. Unprotect it before you {purpose}.")
        return number

    def _require_memory(self, purpose: str) -> None:
        if not self.can_withdraw:
            raise StateError(
                f"The head {self.settings.head!r} cannot {purpose} for the task {self.settings.task!r}. "
                f"Create a learner that classifies with the head {DEFAULT_HEADS['classify']!r}."
            )

    def _tuned(self, change: Change) -> Head:
        head = cast(Head, self.head)
        head.max_decay, head.sequential = change.max_decay, change.sequential
        return head


def views_of(embedding: Embedding) -> Views | None:
    return embedding if isinstance(embedding, Views) else None


def grid_of(embedding: Embedding) -> Grid | None:
    return views.grid if (views := views_of(embedding)) else None


def _name(label: Label | None) -> str:
    return label if isinstance(label, str) else VOTES[bool(label)]

"""Adds another learner's knowledge to a state.

The stamps say how many of the other's lessons are new, label by label. That many lessons' worth of its slots are then
taken: those least like the slots that are here.
"""

import copy
import json
import secrets
from collections.abc import Collection

import numpy as np

from edge_cl.backbones.base import without_grid
from edge_cl.errors import StateError, quote
from edge_cl.heads.base import UNKNOWN
from edge_cl.heads.joining import Indices, Joining, Pool
from edge_cl.merging.aligning import align, arrange, credit
from edge_cl.merging.disputes import review
from edge_cl.merging.knowledge import Knowledge, numbers_in, require_memory
from edge_cl.results import Merged
from edge_cl.state.labels import LabelRecord, Labels
from edge_cl.state.provenance import EVERY
from edge_cl.state.state import State
from edge_cl.types import Vector


def merge(
    state: State, theirs: Knowledge, model: str, cautious: bool = False, taken_back: Collection[int] = ()
) -> tuple[State | None, Merged]:
    """Return a new state, or None if it would be the same. `model` is the identity of this state's backbone.

    Lessons whose stamps were `taken_back` here do not return.
    """
    require_memory(state)
    require_same_model(model, theirs.model)
    if not unseen(state, theirs, taken_back):
        return None, Merged()
    merging = Merging(copy.deepcopy(state), theirs, taken_back)
    verdict = review(merging.state, theirs, merging.offer(), merging.corrected(), cautious)
    offered = sum(merging.new.values())
    merging.leave_out(verdict.labels, verdict.slots)
    taken = merging.take(settle=True)
    names = list(theirs.labels)
    merged = Merged(
        lessons=sum(taken.values()),
        labels={names[label]: lessons for label, lessons in taken.items() if label != UNKNOWN},
        new_labels=merging.state.labels.names[len(state.labels) :],
        refused=offered - sum(taken.values()),
        disagreements=verdict.disagreements,
    )
    if not taken:
        return None, merged
    merging.head.refit()
    return merging.state, merged


def require_same_model(ours: str, theirs: str) -> None:
    here, there = json.loads(ours), json.loads(theirs)
    if here == there:
        return
    if without_grid(here) == without_grid(there):
        raise StateError(
            "One of these learners reads more views of its samples than the other, which an earlier edge-cl made. "
            "Teach that one afresh."
        )
    key = min((key for key in here | there if here.get(key) != there.get(key)), key=lambda key: (key != "weights", key))
    raise StateError(
        f"The learners have different backbones: the {key} entry is {quote(here.get(key))} here, and "
        f"{quote(there.get(key))} there. Their embeddings cannot be compared, so teach both with one backbone."
    )


def unseen(state: State, theirs: Knowledge, taken_back: Collection[int] = ()) -> dict[int, int]:
    """How many lessons are new, by their label's number. One that is held under another name is not."""
    held = np.sort(np.concatenate([state.provenance.hashes, np.array(taken_back, np.uint64)]))
    numbers, new = numbers_in(state, theirs), {}
    for label, lessons in theirs.lessons.items():
        ceiling = state.provenance[numbers[label]].ceiling if label in numbers else EVERY
        new[label] = theirs.provenance[label].count_new(lessons, held, ceiling)
    return {label: lessons for label, lessons in new.items() if lessons and len(theirs.pool.counts)}


class Merging:
    """One merge into a state, which it changes. After a `StateError`, throw the state away."""

    def __init__(self, state: State, theirs: Knowledge, taken_back: Collection[int] = ()) -> None:
        self._taken_back = np.array(taken_back, np.uint64)
        self.state, self._theirs, self._known = state, theirs, state.dimension
        self.new = unseen(state, theirs, taken_back)
        self.pool = self._fitted(theirs.pool)
        self.head = Joining(state.reader())
        self._rows, self._counts = self._new_slots()

    def offer(self) -> Pool:
        """The slots that would be added, with their labels' numbers."""
        return self.pool.take(self._rows)._replace(counts=self._counts)

    def corrected(self) -> Pool:
        """Their slots that have passed to a label which has new lessons."""
        owners = self.pool.owners()
        return self.pool.take((owners != self.pool.origins) & np.isin(owners, list(self.new)))

    def leave_out(self, labels: Collection[int], slots: Collection[int] = ()) -> None:
        """Drop whole labels, which stay new for another time, and single slots of the offer, which do not."""
        offer = self.offer()
        dropped = np.isin(offer.origins, list(labels)) | np.isin(offer.owners(), list(labels))
        dropped[list(slots)] = True
        for label in self.new:
            own = offer.origins == label
            if (own & dropped).any():
                self.new[label] = round(
                    self.new[label] * float(offer.counts[own & ~dropped].sum() / offer.counts[own].sum())
                )
        self.new = {label: lessons for label, lessons in self.new.items() if lessons and label not in labels}
        kept = ~dropped & np.isin(offer.origins, list(self.new))
        self._rows, self._counts = self._rows[kept], self._counts[kept]

    def take(self, settle: bool = False) -> dict[int, int]:
        """Return the lessons that were taken, by their label's number. The head must be refitted after this.

        A link does not `settle` a sample that comes with two labels: it cannot know which is the later one.
        """
        if not self.new:
            return {}
        state, theirs = self.state, self._theirs
        for label, lessons in self.new.items():
            self._count(label, lessons)
        numbers, total = numbers_in(state, theirs), sum(self.new.values())
        offer = self.offer().renumbered(numbers, self.head.labels)
        self.head.follow_corrections(self.corrected().renumbered(numbers, self.head.labels))
        if settle:
            self.head.settle_twins(offer)
        rows = {
            label: (numbers[label], lessons / state.labels[numbers[label]].lessons)
            for label, lessons in self.new.items()
            if label != UNKNOWN
        }
        share, say = total / sum(theirs.lessons.values()), total / (state.lessons + state.unknowns)
        self.head.blend(theirs.streamed, rows, share, say)
        if theirs.columns:
            credit(state.columns, self._known, offer)
        self.head.absorb(offer)
        state.scene = state.scene.joined(theirs.scene, {label: numbers[label] for label in rows})
        state.detector.reset()
        return self.new

    def _fitted(self, pool: Pool) -> Pool:
        """The pool in this state's coordinates. It makes the head, or room in it for new columns."""
        state, table = self.state, pool.keys.dtype == np.float64
        if self._theirs.columns:
            pool = pool._replace(keys=align(state.columns, self._theirs.columns, pool))
        elif self._theirs.channels:
            pool = pool._replace(keys=arrange(state.columns, self._theirs.channels, pool))
        widths = self._theirs.streamed.widths
        dimension = pool.keys.shape[1] if table else int(widths[0])
        if state.head is None:
            state.head = state.new_head(dimension, table)
        elif self._theirs.columns and dimension > state.dimension:
            state.head.widen(dimension)
        elif (dimension, table) != (state.dimension, state.head.shape.table):
            raise StateError(
                f"This learner's embeddings have {state.dimension:,} numbers, and the other's {dimension:,}. "
                "Both must be taught with the same encoder, or the same channels."
            )
        if not Joining(state.head).accept_views(widths, pool.grids.shape[1:]):
            raise StateError("The learners read different views of their samples. Teach both with the same backbone.")
        state.dimension = dimension
        return pool

    def _new_slots(self) -> tuple[Indices, Vector]:
        counts, numbers = np.zeros(len(self.pool.counts), np.float32), numbers_in(self.state, self._theirs)
        for label, lessons in self.new.items():
            rows = self._not_taken_back((self.pool.origins == label).nonzero()[0], label)
            if self.head.protects and len(old := rows[:-lessons]):
                # What an earlier merge left out is unlike all here too, and would crowd out what is new.
                refused = self.head.victims(self.pool.take(old), [numbers.get(label, self.head.labels)] * len(old))
                rows = np.setdiff1d(rows, old[refused != UNKNOWN])
            counts[rows] = self.head.least_known(self.pool.take(rows), numbers.get(label), lessons)
        return counts.nonzero()[0], counts[counts > 0]

    def _not_taken_back(self, rows: Indices, label: int) -> Indices:
        """Such slots are the least like those here, and so would be taken in place of the new ones.

        Slots and stamps are both in order of arrival, so they pair off from the end, until a slot is an average.
        """
        stamps = self._theirs.provenance[label].hashes
        singles = int(np.cumprod(self.pool.counts[rows][::-1] == 1).sum())
        paired = min(singles, len(stamps))
        is_taken_back = np.isin(stamps[len(stamps) - paired :], self._taken_back)
        return np.setdiff1d(rows, rows[len(rows) - paired :][is_taken_back])

    def _count(self, label: int, lessons: int) -> None:
        state, stamps = self.state, self._theirs.provenance[label]
        if label == UNKNOWN:
            state.unknowns += lessons
            state.provenance[UNKNOWN].unite(stamps)
            return
        name = list(self._theirs.labels)[label]
        number = state.labels.number_or_next(name)
        if name not in state.labels:
            record = LabelRecord(name, secrets.token_hex(6), interrupted=True)
            state.labels = Labels([*state.labels, record], state.labels.last, state.labels.importing)
            self.head.add_label()
        state.labels[number].lessons += lessons
        state.provenance[number].unite(stamps)

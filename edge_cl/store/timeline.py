"""The present state and the way back from it.

The state is always a checkpoint with the log's later changes applied. Going back never subtracts: it takes an earlier
checkpoint and applies fewer changes, which is why it is exact.
"""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from edge_cl.errors import EdgeCLError, NotFoundError, StateError, StorageError, quote
from edge_cl.guard.drift import REACH
from edge_cl.guard.faults import FaultError
from edge_cl.results import Cause, Event, Snapshot
from edge_cl.settings import Settings
from edge_cl.state import Change, State, pack, unpack
from edge_cl.state.state import Outcome
from edge_cl.store.answers import Answers
from edge_cl.store.checkpoints import Checkpoints
from edge_cl.store.database import Database
from edge_cl.store.history import History
from edge_cl.store.log import Log
from edge_cl.store.snapshots import Snapshots

logger = logging.getLogger("edge_cl")

WEAR_BYTES = 12_000  # A large state is checkpointed less often, so that it adds at most this much to a lesson.
RETRY_CHANGES = 50  # After a checkpoint found no room.


class NeededError(StateError):
    """A lesson cannot be taken out, because a later change rests on it."""


class Timeline:
    """Whatever changes it runs inside `transaction`, which keeps memory and file in step."""

    def __init__(self, database: Database, settings: Settings, checkpoint_interval: int = 500) -> None:
        self.database, self.settings, self._interval = database, settings, checkpoint_interval
        self.history, self.answers = History(database), Answers(database)
        self._log = Log(database)
        self.snapshots = Snapshots(database, self.history, self._log)
        self._checkpoints = Checkpoints(database, self._log)
        self._state: State | None = None
        self._touched = False
        self._due = 0  # Changes until the next checkpoint.

    @property
    def state(self) -> State:
        if self._state is None:
            number, packed = self._checkpoints.newest(math.inf)
            self._state = self._replay(packed, self._log.between(number, math.inf))
            self._due = self._spacing(len(packed)) - self._log.count(number, math.inf)
        return self._state

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of it reaches the disk, or none of it happened."""
        self._touched = False
        try:
            self.database.begin()
            yield
            self.database.commit()
        except BaseException:
            self.database.abandon()
            if self._touched:
                self._state = None
            raise
        if self._touched and self._due <= 0:
            self.checkpoint()

    def configure(self, settings: Settings, checkpoint_interval: int) -> None:
        self.settings, self._interval = settings, checkpoint_interval
        if self._state:
            self._state.settings = settings

    def apply(self, change: Change) -> Outcome:
        """Make a change. A refusal leaves the transaction fit to go on."""
        state, touched = self.state, self._touched
        state.vet(change)
        self._touched = True
        try:
            outcome = state.apply(change)
        except EdgeCLError:
            self._touched = touched
            raise
        except FaultError:
            self._state = None
            raise StateError(
                "This lesson was refused, because it would blow up what has been learned. "
                "Check the sample and its label for absurd values, and the head's step if you set one."
            ) from None
        self.database.defer(partial(self._write, time.time(), change))
        self._due -= 1
        return outcome

    def undoable(self) -> list[int]:
        """The numbers of the changes that can be taken back, newest first."""
        return self._log.latest(self.settings.undo_depth, after=self.database.get("undo_floor") or 0)

    def undo(self, steps: int) -> list[Event]:
        numbers = self.undoable()
        if steps > len(numbers):
            raise StateError(
                f"Cannot undo {steps:,}: the last {len(numbers):,} changes are all that can be taken back singly. "
                "Undo fewer, or roll back to a snapshot."
            )
        events = self._take_back(numbers[:steps], numbers[-1])
        self.history.record("undo", steps=steps)
        return events

    def retract(self, lesson_id: str) -> Event:
        lesson, numbers = self.history.lesson(lesson_id), self.undoable()
        if lesson is None:
            raise NotFoundError(f"No recent lesson has the id {quote(lesson_id)}. `history` lists them.")
        if lesson.undone:
            raise StateError(f"The lesson {quote(lesson_id)} has been taken back already.")
        if lesson.number not in numbers:
            raise StateError(
                f"The lesson {quote(lesson_id)} is beyond the undo depth: only the last {len(numbers):,} changes can "
                "be taken back singly. Roll back to a snapshot, or use `unlearn` or `forget`."
            )
        events = self._take_back([lesson.number], numbers[-1])
        self.history.record("retract", lesson_id, lesson.label)
        return events[0]

    def replace(self, lesson: Event) -> None:
        """Put an undoable lesson out of force for as long as the change that is applied next stands."""
        successor = self.history.last_number() + 1
        self._log.replace([lesson.number], successor)
        lapsed = self._rebuild(lesson.number)
        self._log.replace(lapsed, successor)
        self.history.mark_undone([lesson.number, *lapsed])

    def snapshot(self, name: str | None) -> Snapshot:
        snapshot = self.snapshots.add(name, None, self.state, self.history.last_number())
        self.history.record("snapshot", name=snapshot.name)
        return snapshot

    def snapshot_before(self, lessons: int, cause: Cause) -> Snapshot:
        """Keep the state from before the last so many lessons, or the oldest that the log reaches."""
        number = self._log.latest(lessons, kind="lesson")[-1] - 1
        base, packed = self._checkpoints.newest(self._base_of(number))
        state = self._replay(packed, self._log.between(base, number, as_of=number))
        return self.snapshots.add(None, cause, state, number)

    def rollback(self, name: str) -> Snapshot:
        """Return the snapshot of the state that was replaced."""
        packed = self.snapshots.read(name)
        replaced = self.snapshots.add(None, "rollback", self.state, self.history.last_number(), spare=name)
        self.history.record("rollback", name=name, replaced=replaced.name)
        self.history.return_to(*self.snapshots.moment(name))
        self.restart(unpack(packed, self.settings))
        return replaced

    def restart(self, state: State) -> None:
        """Go on from this state, with no log behind it."""
        self._touched, self._state = True, state
        self._log.remove_until(math.inf)
        self._checkpoints.remove_from(0)
        self._add_checkpoint()

    def abandon_state(self) -> State:
        """Hand over the state for a change that the log cannot hold. `restart` must follow."""
        self._touched = True
        return self.state

    def checkpoint(self) -> None:
        """Save the state unless that is done. With no room it can wait, since the log has every change."""
        try:
            if self._checkpoints.are_too_few() or self._log.count(self._checkpoints.newest_number(), math.inf):
                with self.database.transaction():
                    self._add_checkpoint()
        except StorageError as error:
            logger.warning("No checkpoint could be written; every lesson is safe in the log. %s", error)
            self._due = RETRY_CHANGES

    def _write(self, when: float, change: Change) -> None:
        detail = {"new": change.new} if change.new else {}
        self._log.append(self.history.record_at(when, change.kind, change.id, change.label, detail), change)

    def _add_checkpoint(self) -> None:
        packed = pack(self.state)
        self._due = self._spacing(len(packed))
        self._checkpoints.thin(self._horizon(), self._due)
        self._checkpoints.add(self.history.last_number(), packed)

    def _horizon(self) -> int:
        """The number from which on any state must be within reach."""
        reach = self._log.latest(max(self.settings.undo_depth, REACH))
        return self._base_of(reach[-1] - 1) if reach else 0

    def _base_of(self, number: int) -> int:
        """The latest number whose checkpoint can lead to the state of this one: they lack what has been replaced."""
        return min(self._log.replaced_since(number), default=number + 1) - 1

    def _spacing(self, size: int) -> int:
        # Memory is never rebuilt after a crash, so there checkpoints only serve going back.
        return max(self._interval, size // WEAR_BYTES) * (1 if self.database.path else 2)

    def _take_back(self, numbers: list[int], oldest_undoable: int) -> list[Event]:
        """Go on without these changes, and with those that they had replaced."""
        revived = self._log.remove(numbers)
        lapsed = self._rebuild(min(numbers + revived))
        self._log.remove(lapsed)
        # Taking changes back must not bring older ones into reach: no checkpoint is kept for those.
        self.database.set("undo_floor", oldest_undoable - 1)
        self.history.mark_undone(revived, undone=False)
        self.history.mark_undone(numbers + lapsed)
        return self.history.events(numbers + lapsed)

    def _rebuild(self, first: int) -> list[int]:
        """Follow a log that was edited from `first` on. Return the later changes that have lost their label by it."""
        self._checkpoints.remove_from(first)
        base, packed = self._checkpoints.newest(first - 1)
        spacing, lapsed = self._spacing(len(packed)), []
        state = self._replay(packed, self._log.between(base, first - 1))
        # If every checkpoint is soon lost to a step back like this one, the way from the last would grow without end.
        if self._log.count(base, first - 1) >= spacing:
            base = first - 1
            self._checkpoints.thin(self._horizon(), spacing)
            self._checkpoints.add(base, pack(state))
        for number, change in self._log.between(first - 1, math.inf):
            try:
                state.apply(change)
            except (EdgeCLError, FaultError) as error:
                # A label that has now never been taught needs no renaming, but its protection must not lapse unseen.
                if not isinstance(error, NotFoundError) or change.kind == "protect":
                    raise NeededError(
                        f"A later change ({change.kind} {quote(change.label)}) depends on this lesson. "
                        "Undo back to the lesson instead."
                    ) from None
                lapsed.append(number)
        self._touched, self._state = True, state
        self._due = spacing - self._log.count(base, math.inf)
        if self._checkpoints.are_too_few():
            self._add_checkpoint()
        return lapsed

    def _replay(self, packed: bytes, changes: Iterable[tuple[int, Change]]) -> State:
        state = unpack(packed, self.settings)
        for later, change in changes:
            try:
                state.apply(change)
            except EdgeCLError as error:  # Only after a damaged change was left out.
                logger.warning("%s: change %d no longer applies. %s", self.database.name, later, error)
        return state

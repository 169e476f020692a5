"""The present state, and how it is rebuilt.

The state is always a checkpoint with the log's later changes applied. Going back never subtracts: it takes an earlier
checkpoint and applies fewer changes, which is why it is exact.
"""

import logging
import random
import time
from collections.abc import Collection
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Self

from edge_cl.devices import Profile
from edge_cl.errors import EdgeCLError, NotFoundError, StateError, StorageError, quote
from edge_cl.guard.drift import REACH
from edge_cl.guard.faults import FaultError
from edge_cl.settings import Settings
from edge_cl.state import Change, State, pack, reading, unpack
from edge_cl.state.state import Outcome
from edge_cl.store.answers import Answers
from edge_cl.store.checkpoints import Checkpoints
from edge_cl.store.database import CACHE_BYTES, Database
from edge_cl.store.history import LESSONS, History, Trace
from edge_cl.store.log import Log
from edge_cl.store.memory import require_memory
from edge_cl.store.samples import Copy, Samples, digest
from edge_cl.store.shortcut import EVERY, MARGIN, Shortcut
from edge_cl.store.snapshots import Moment, Snapshots
from edge_cl.store.states import Recipe, States

logger = logging.getLogger("edge_cl")

WEAR_BYTES = 11_500  # A large state is checkpointed less often, so that it adds at most this much to a lesson.
IMPORT_LESSONS, IMPORT_WEAR_BYTES = 50, 50_000  # The same for the checkpoint that ends an import.
REOPENING = 2  # The changes that an opening counts as.
ASKED_SHARE = 1 / 6  # Of the spacing: the most changes that openings which only ask go on applying.
MEMORY_SPACING = 1_000
RETRY_CHANGES = 50  # After a checkpoint found no room.

_revisions = count()


class NeededError(StateError):
    """A lesson cannot be taken out, because a later change rests on it."""


class Note(NamedTuple):
    """What is kept of a change that does not shape the state. `sample` is new, or the serial number of a kept one."""

    group: str | None = None
    origin: str | None = None
    sample: Copy | int | None = None
    detail: dict[str, Any] | None = None


class Timeline:
    """Whatever changes it runs inside `transaction`, which keeps memory and file in step."""

    def __init__(self, database: Database, settings: Settings, profile: Profile | None = None) -> None:
        """Without a `profile` it serves only for reading."""
        self.database, self.settings, self._profile = database, settings, profile
        self.history, self.log = History(database, self._held_ids), Log(database)
        self.answers, self.samples = Answers(database), Samples(database, self.history)
        self.states, self.snapshots = States(database, self.log), Snapshots(database)
        self.checkpoints = Checkpoints(database, self.log, self.states)
        self.revision = next(_revisions)
        self.changes = 0  # Since it was opened.
        self.loaded: State | None = None
        """The present state, unless it must be read again."""
        self._touched = False
        self._size = 0  # Of the state, when last measured.
        self._due = 0  # Changes until the next checkpoint.
        self._is_reopened = database.path is not None  # Until its first change.
        self._shortcut, self._random = Shortcut(), random.Random()

    @property
    def state(self) -> State:
        if self.loaded is None:
            checkpoint, state = self.checkpoints.load(self.settings)
            self.loaded = self.states.replay(state, self.log.between(checkpoint.number))
            self._schedule()
        return self.loaded

    @property
    def spacing(self) -> int:
        """The changes between two checkpoints."""
        interval = self._profile.checkpoint_interval if self._profile else 0
        spacing = max(interval, self._size // WEAR_BYTES)
        # Memory is never rebuilt after a crash, so there checkpoints only serve going back.
        return spacing if self.database.path else min(4 * spacing, MEMORY_SPACING)

    @property
    def memory(self) -> int:
        """About how many bytes it holds."""
        return self._size + len(self._shortcut.packed) + self.answers.memory + CACHE_BYTES

    def new_id(self) -> str:
        """Random, so that no crash, rollback or restore can lead to one being used twice."""
        return f"{self._random.getrandbits(64):016x}"

    def transaction(self) -> Self:
        """For `with`: all of it reaches the disk, or none of it happened."""
        return self

    def __enter__(self) -> None:
        self._touched = False
        self.database.begin()

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._abandon()
            return
        try:
            self.database.commit()
        except BaseException:
            self._abandon()
            raise
        self.revision = next(_revisions)
        if self._touched and self._due <= 0:
            self._schedule()  # The state may have grown.
            if self._due <= 0 or self.checkpoints.need_repair:
                self.checkpoint()

    def configure(self, settings: Settings, profile: Profile) -> None:
        self.settings, self._profile, self.revision = settings, profile, next(_revisions)
        self._shortcut.largest = profile.learner_mib * 2**20 // 4
        if self.loaded:
            self.loaded.settings = settings
            self._schedule()

    def close(self) -> None:
        """The parts refer to each other, so what is large would else wait for a full garbage collection."""
        self.database.close()
        self.release_state()
        self._shortcut.drop()
        self.answers.drop_unsaved()

    def apply(self, change: Change, note: Note) -> Outcome:
        """Make a change. A refusal leaves the transaction fit to go on."""
        state, touched = self.state, self._touched
        shape = state.dimension, len(state.labels.names)
        if self._profile and change.kind in LESSONS:
            require_memory(state, change, self._profile)
        state.vet(change)
        if self.database.path and self._shortcut.age >= EVERY and not change.imported:
            self._shortcut.take(state, self.history.last_number())
        self._touched = True
        try:
            outcome = state.apply(change)
        except EdgeCLError:
            self._touched = touched
            raise
        except FaultError:
            self.loaded = None
            raise StateError(
                "This lesson was refused, because it would blow up what has been learned. "
                "Check the sample and its label for absurd values, and the head's step if you set one."
            ) from None
        if shape != (state.dimension, len(state.labels.names)):
            self._size = reading.size(state)
        self.database.defer(partial(self._write, time.time(), change, note))
        self._due, self._shortcut.age, self.changes = self._due - 1, self._shortcut.age + 1, self.changes + 1
        if self._is_reopened:
            self.database.set("reopenings", (self.database.get("reopenings") or 0) + 1)
            self._due, self._is_reopened = self._due - REOPENING, False
        return outcome

    def undoable(self) -> list[int]:
        """The numbers of the changes that can be taken back, newest first."""
        return self.log.latest(self.settings.undo_depth, after=self.database.get("undo_floor") or 0)

    def moment(self, number: int | None = None) -> Moment:
        """The present, or the moment of an event that the log reaches. It takes no room while the log lasts."""
        number = self.history.last_number() if number is None else number
        recipes = [
            checkpoint.recipe.then(self.log.between(checkpoint.number, number, as_of=number))
            for checkpoint in self.checkpoints.all(self._base_of(number))
        ]
        if not recipes:
            raise self.database.damaged("no checkpoint from that time is whole")
        saved = self.snapshots.saved_states()
        shared = [recipe for recipe in recipes if recipe.state in saved and len(recipe.changes) <= self.spacing]
        since = [*self.log.replaced_since(number), *self.history.withdrawn_since(number)]
        gone = sum(event.kind == "lesson" for event in self.history.events(since))
        lessons = self.state.lessons - self.history.count_lessons(after=number) + gone
        undone = frozenset(self.history.undone_until(number).difference(since))
        return Moment((shared or recipes)[-1], lessons, number, undone)

    def restart(self, state: State, recipe: Recipe | None = None) -> None:
        """Go on from this state, with no log behind it. A `recipe` for it saves writing the spare checkpoint."""
        self._touched, self.loaded = True, state
        self._shortcut.drop()
        self.checkpoints.remove_from(0)
        if recipe:
            self.checkpoints.add(self.history.last_number(), recipe)
        self.save()

    def abandon_state(self) -> State:
        """Hand over the state for a change that the log cannot hold. `restart` must follow."""
        self._touched = True
        return self.state

    def release_state(self) -> None:
        """Free the state's memory, for another that is about to take its place."""
        self._touched, self.loaded = True, None

    def after_import(self, lessons: int) -> None:
        """A batch writes little, so a long import can afford a checkpoint, which saves the next opening its work."""
        if lessons >= IMPORT_LESSONS and lessons * IMPORT_WEAR_BYTES >= len(pack(self.state)):
            self.checkpoint()

    def shorten_log(self) -> None:
        """For one that is opened again and again only to be asked, and would apply the same changes each time."""
        if self._unsaved() >= ASKED_SHARE * self.spacing:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Save the state unless that is done. With no room it can wait, since the log has every change."""
        try:
            if self._unsaved() or self.checkpoints.need_repair:
                with self.database.transaction():
                    self.save()
        except StorageError as error:
            logger.warning("No checkpoint could be written; every lesson is safe in the log. %s", error)
            self._due = RETRY_CHANGES

    def whole_state(self) -> Recipe:
        """A recipe for the present that needs no log."""
        return self.save() if self._unsaved() else self.checkpoints.all()[-1].recipe

    def save(self) -> Recipe:
        """Within a transaction: add a checkpoint of the present."""
        state = self.state
        self.checkpoints.thin(self._horizon(), self.spacing)
        recipe = self.checkpoints.save(self.history.last_number(), state)
        self.database.set("reopenings", 0)
        self._schedule()
        return recipe

    def sweep(self) -> None:
        """After a snapshot has gone: delete what it alone needed."""
        self.states.sweep()
        self.samples.sweep(self.snapshots.reachable)

    def rebuild(self, first: int) -> list[int]:
        """Follow a log that was edited from `first` on. Return the later changes that have lost their label by it."""
        self.release_state()
        self.checkpoints.remove_from(first)
        state, lapsed = self._state_before(first), []
        base = self.checkpoints.all()[-1]
        # If every checkpoint is soon lost to a step back like this one, the way from the last would grow without end.
        if self.log.count(base.number, first - 1) >= self.spacing:
            self.checkpoints.thin(min(self._horizon(), base.number), self.spacing)
            self.checkpoints.save(first - 1, state)
        for number, change in self.log.read(self.log.between(first - 1)):
            try:
                state.apply(change)
            except (EdgeCLError, FaultError) as error:
                # A label that has now never been taught needs no renaming, but its protection must not lapse unseen.
                lapses = isinstance(error, NotFoundError) and change.kind != "protect"
                if not lapses or (change.kind == "merge_labels" and change.label in state.labels):
                    raise NeededError(
                        f"A later change ({change.kind} {quote(change.label)}) depends on this lesson. "
                        "Undo back to the lesson instead."
                    ) from None
                lapsed.append(number)
        self.loaded = state
        self._schedule()
        if self.checkpoints.need_repair:
            self._due = 0
        return lapsed

    def _abandon(self) -> None:
        self.database.abandon()
        if self._touched:
            self.loaded = None
            self._shortcut.drop()

    def _state_before(self, first: int) -> State:
        shortcut = self._shortcut
        if shortcut.packed and self.checkpoints.all()[-1].number <= shortcut.number < first:
            state, changes = unpack(shortcut.packed, self.settings), self.log.between(shortcut.number, first - 1)
            return self.states.replay(state, changes)
        shortcut.drop()
        base, state = self.checkpoints.load(self.settings, until=first - 1)
        changes = self.log.between(base.number, first - 1)
        if self.database.path and len(changes) > MARGIN:
            shortcut.take(self.states.replay(state, changes[:-MARGIN]), changes[-MARGIN - 1], MARGIN)
            changes = changes[-MARGIN:]
        return self.states.replay(state, changes)

    def _write(self, when: float, change: Change, note: Note) -> None:
        detail = ({"new": change.new} if change.new else {}) | (note.detail or {})
        sample = self.samples.add(note.sample) if isinstance(note.sample, Copy) else note.sample
        trace = Trace(note.group, note.origin, digest(change.embeddings[0]) if change.id else None, sample)
        self.log.append(self.history.record_at(when, change.kind, change.id, change.label, detail, trace), change)

    def _held_ids(self) -> Collection[str]:
        return reading.lesson_ids(self.loaded) if self.loaded else ()

    def _unsaved(self) -> int:
        return self.log.count(self.checkpoints.all()[-1].number)

    def _schedule(self) -> None:
        """Each opening applies the unsaved changes again, so one that added to them counts as more of them."""
        self._size = reading.size(self.state)
        self._due = self.spacing - self._unsaved() - REOPENING * (self.database.get("reopenings") or 0)

    def _horizon(self) -> int:
        """The number from which on any state must be within reach."""
        oldest = min(self.log.latest(max(self.settings.undo_depth, REACH)), default=1) - 1
        needed = self.database.get("log_needed_after")
        return self._base_of(oldest if needed is None else min(oldest, needed))

    def _base_of(self, number: int) -> int:
        """The latest number whose checkpoint can lead to the state of this one: they lack what has been replaced."""
        return min(self.log.replaced_since(number), default=number + 1) - 1

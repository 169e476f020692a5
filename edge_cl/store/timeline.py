"""The present: a version of the events, and its state.

A change appends an event. Going back never subtracts: it moves to another version, whose state is a saved one with
the remaining changes applied. That is why it is exact.
"""

import logging
import random
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from typing import Any, Self

from edge_cl import watchfile
from edge_cl.devices import Profile
from edge_cl.errors import EdgeCLError, StateError, StorageError
from edge_cl.guard.drift import REACH
from edge_cl.guard.faults import FaultError
from edge_cl.results import Final
from edge_cl.state import Change, State, pack, reading
from edge_cl.state.state import Outcome
from edge_cl.store.answers import Answers
from edge_cl.store.database import CACHE_BYTES, Database
from edge_cl.store.events import Events, Link, Record
from edge_cl.store.log import Log
from edge_cl.store.memory import require_memory
from edge_cl.store.retention import sweep
from edge_cl.store.samples import Copy, Samples
from edge_cl.store.snapshots import Snapshots
from edge_cl.store.states import Route, States
from edge_cl.store.versions import Version, mark, marks

logger = logging.getLogger("edge_cl")

WEAR_BYTES = 11_500  # A large state is checkpointed less often, so that it adds at most this much to a lesson.
IMPORT_LESSONS, IMPORT_WEAR_BYTES = 50, 50_000  # The same for the checkpoints of an import.
REOPENING = 2  # The changes that an opening counts as.
WITHDRAWAL = 25  # The lessons that a call of `withdraw` counts as, since it fits the head anew.
ASKED_SHARE = 1 / 6  # Of the spacing: the most changes that openings which only ask go on applying.
LONG_SPACING = 1_000  # Within an import; and in memory, which no crash makes us rebuild.
PICTURE_SPACING = 200  # Within an import of pictures, which a retraction takes many times as long to learn again.
RETRY_CHANGES = 50  # After a checkpoint found no room.
SWEEP_EVERY, OVERWRITE_EVERY = 500, 50  # Events. The second holds while something that was taken back waits to go.
CACHE_EVERY = 50  # The state that is cached in memory is renewed after this many changes.
CACHE_MARGIN = 20  # One that is cached on the way back lies this far before the goal, as more steps back may follow.

_revisions = count()


class OutOfReachError(StateError):
    """No saved state leads to a version any longer."""


class Timeline:
    """Whatever changes it runs inside `transaction`, which keeps memory and file in step."""

    def __init__(self, database: Database, profile: Profile | None = None) -> None:
        """Without a `profile` it serves only for reading."""
        self.database, self.settings, self._profile = database, database.settings(), profile
        self.events, self.log, self.snapshots = Events(database), Log(database), Snapshots(database)
        self.answers, self.samples, self.states = Answers(database), Samples(database), States(database, self.log)
        self.revision = next(_revisions)
        self.moves = 0
        """Grows whenever the present changes otherwise than by one more event."""
        self._excluded: frozenset[int] = frozenset()
        self._digest: int | None = None  # None: it must be read again, with the excluded events.
        self._state: State | None = None
        self._size = 0  # Of the state, when last measured.
        self._unsaved = 0  # The cost of rebuilding the state, in lessons.
        self._lacks_spare = False
        self._cache_age, self._imported_in_a_row = CACHE_EVERY, 0
        self._is_reopened = database.path is not None  # Until its first change.
        self._random = random.Random()
        # Of the transaction:
        self._start, self._touched, self._is_import, self._sweep_due, self._renamed = 0, False, False, False, False

    @property
    def version(self) -> Version:
        if self._digest is None:
            stored = Version.from_json(self.database.get("present"))
            self._excluded, self._digest = stored.excluded, stored.digest ^ marks(self.log.numbers(stored.last))
        return Version(self.events.last, self._excluded, self._digest)

    @property
    def state(self) -> State:
        if self._state is None:
            self._state = self.states.build(self.version, self.settings)
            if self._state is None:
                raise self.database.damaged("no checkpoint is whole")
            self._measure()
        return self._state

    @property
    def spacing(self) -> int:
        """The changes between two checkpoints."""
        interval = self._profile.checkpoint_interval if self._profile else 0
        spacing = max(interval, self._size // WEAR_BYTES)
        return spacing if self.database.path else min(4 * spacing, LONG_SPACING)

    @property
    def import_spacing(self) -> int:
        """The same within an import, which ends with a checkpoint."""
        if any(self.state.scene):
            return max(PICTURE_SPACING, self._size // IMPORT_WEAR_BYTES)
        return max(LONG_SPACING, self.spacing)

    @property
    def cores(self) -> int:
        return self._profile.threads if self._profile else 1

    @property
    def window(self) -> int:
        """So many of the latest changes can always be left out."""
        return max(self.settings.undo_depth, REACH)

    @property
    def memory(self) -> int:
        """About how many bytes it holds."""
        return self._size + self.states.memory + self.answers.memory + CACHE_BYTES

    @property
    def final(self) -> Final | None:
        """What undo stops at, if that is an erasure."""
        return self._floor()[1]

    def new_id(self) -> str:
        """Random, so that no crash, rollback or restore can lead to one being used twice."""
        return f"{self._random.getrandbits(64):016x}"

    def use(self, profile: Profile) -> None:
        self._profile, self.revision = profile, next(_revisions)
        self.states.largest_in_memory = profile.learner_mib * 2**20 // 4

    def close(self) -> None:
        """The parts refer to each other, so what is large would else wait for a full garbage collection."""
        self.database.close()
        self._state = None
        self.states.drop_cache()
        self.answers.drop_unsaved()

    # Transactions

    def transaction(self) -> Self:
        """For `with`: all of it reaches the disk, or none of it happened."""
        return self

    def __enter__(self) -> None:
        self._start = self.events.last
        self._touched = self._is_import = self._sweep_due = self._renamed = False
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
        if self._renamed:
            self.publish_names()
        if self._touched:
            self._tidy()

    # Changing the present

    def record(self, record: Record) -> int:
        """Append an event that is not applied to the state, and return its number."""
        self._touched = True
        if record.replaces or record.effect:
            self._end_redo()
        return self.events.append(record, time.time())

    def apply(self, change: Change, record: Record, copy: Copy | None = None) -> Outcome:
        """Make a change, with its event and a `copy` of its sample. A refusal leaves the transaction fit to go on."""
        state, version, touched = self.state, self.version, self._touched
        shape = state.dimension, len(state.labels)
        if self.settings.task == "classify" and isinstance(change.label, str):
            known = change.label in state.labels
            label_id = state.labels[state.labels.number(change.label)].id if known else self.new_id()[:12]
            change = change._replace(label_id=label_id)
        if self._profile and change.kind in ("lesson", "unknown"):
            require_memory(state, change, self._profile)
        state.vet(change)
        if self._cache_age >= CACHE_EVERY and self.database.path and not change.imported:
            self.states.cache(state, version.last, version.digest)
            self._cache_age = 0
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

        sample, stamp = self.samples.add(copy) if copy else record.sample, outcome.stamp
        self._append(change, record._replace(sample=sample, stamp=None if stamp is None else stamp.to_bytes(8)))
        if shape != (state.dimension, len(state.labels)):
            self._size = reading.size(state)
        self._is_import, self._renamed = change.imported, self._renamed or change.new is not None
        self._imported_in_a_row = self._imported_in_a_row + 1 if change.imported else 0
        return outcome

    def withdraw(self, withdrawals: Sequence[tuple[Change, Record]]) -> None:
        """Take older lessons out of the head, all at once, since it is fitted anew each time."""
        if not withdrawals:
            return
        changes = [change for change, _ in withdrawals]
        for change in changes:
            self.state.vet(change)
        self._touched = True
        self.state.withdraw(changes)
        for change, record in withdrawals:
            self._append(change, record)
        self._unsaved, self.moves = self._unsaved + WITHDRAWAL, self.moves + 1
        self._note_taken_back(record.replaces or 0 for _, record in withdrawals)

    def move(self, version: Version, state: State | None = None, anew: bool = False) -> None:
        """Make another version the present. With a `state` it is a new root, which is saved.

        With `anew`, the state is rebuilt even if the digest is the same.
        """
        before = self.version
        differing = before.excluded ^ version.excluded
        if state is None and (anew or version.digest != before.digest):
            state = self._checkout(version, min(differing, default=version.last))
        self._touched = self._renamed = True
        self._state, self._excluded, self._digest = state or self._state, version.excluded, version.digest
        self.moves += 1
        self._note_taken_back(version.excluded - before.excluded)
        self._store_present()
        if self.states.router().shortest(self.version) is None:
            self.save()
        self._measure()

    def put(self, values: Mapping[str, Any]) -> None:
        """Set values of the `meta` table. "layout" is the settings `crop` and `regions`."""
        self._touched = True
        for key, value in values.items():
            if key == "layout":
                key, value, self._renamed = "settings", self.database.get("settings") | value, True
            self.database.set(key, value)
        self._read_settings()
        self.moves += 1

    def end_undo(self, record: Record, reason: Final) -> None:
        """Record an erasure. It cannot be undone, and undo does not pass over it."""
        self._end_redo()
        self.database.set("floor", [self.record(record), reason])

    def raise_floor(self, number: int) -> None:
        """Undo reaches only the events after this one."""
        if number > self._floor()[0]:
            self.database.set("floor", [number, None])

    def undo_links(self) -> list[Link]:
        return self.events.links("number > ?", self._floor()[0])

    def recent(self, count: int | None = None) -> tuple[int, ...]:
        """The last `count` changes, or all, as far as any of them can be left out exactly. Oldest first."""
        changes: tuple[int, ...] = ()
        for route in self.states.router().routes(self.version):
            changes = route.changes
            if count is not None and len(changes) >= count:
                return changes[len(changes) - count :]
        return changes

    def publish_names(self) -> None:
        """A watch's history knows labels and regions by their ids, and shows the names that they have now."""
        if self.database.path:
            regions = {region_id: name for name, region_id in (self.database.get("region_ids") or {}).items()}
            watchfile.set_names(self.database.path, self.state.labels.names_by_id(), regions)

    # Checkpoints

    def after_import(self, lessons: int) -> None:
        """A batch writes little, so a long import can afford a checkpoint, which saves the next opening its work."""
        is_long = lessons >= IMPORT_LESSONS and lessons * IMPORT_WEAR_BYTES >= len(pack(self.state))
        if is_long or self._unsaved >= self.spacing:
            self.checkpoint()

    def shorten_log(self) -> None:
        """For one that is opened again and again only to be asked, and would apply the same changes each time."""
        if self._unsaved >= ASKED_SHARE * self.spacing:
            self.checkpoint()

    def repair(self) -> None:
        """Read the state, and replace a checkpoint that proves damaged."""
        if self.state and self._lacks_spare:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Save the state unless that is done. With no room it can wait, since the log has every change."""
        try:
            with self._housekeeping():
                self.save_whole()
        except StorageError as error:
            logger.warning("No checkpoint could be written; every lesson is safe in the log. %s", error)
            self._unsaved, self._lacks_spare = self.spacing - RETRY_CHANGES, False

    def save_whole(self) -> None:
        """Within a transaction: see that the present needs no log."""
        routes = self._two_routes()
        if len(routes) < 2 or routes[0].changes or self.states.has_damage:
            self.save()

    def save(self) -> None:
        """Within a transaction: add a checkpoint of the present, and a spare if it has no other."""
        state = self.state
        self.sweep(checkpoints=1)  # First, so that the new one takes the place of an old one in the file.
        version = self.version
        last = max(filter(version.has, self.log.numbers()), default=version.last)
        for _ in range(max(2 - len(self._two_routes()), 1)):
            self.states.save(state, last, version.digest)
        self.database.set("reopenings", 0)
        self._measure()

    def sweep(self, checkpoints: int = 2) -> None:
        """Within a transaction: delete what nothing needs."""
        sweep(self, checkpoints)
        self._store_present()
        self._sweep_due = False

    def note_overwriting(self, is_pending: bool) -> None:
        """Whether undo or redo still hold something that was taken back."""
        if is_pending != bool(self.database.get("overwriting")):
            self.database.set("overwriting", is_pending)

    def forget_events(self, numbers: Iterable[int]) -> None:
        """These have been deleted."""
        self._excluded = self.version.excluded.difference(numbers)

    def _append(self, change: Change, record: Record) -> None:
        self._end_redo()
        digest = self.version.digest
        record = record._replace(id=change.id, label=change.label, label_id=change.label_id)
        number = self.events.append(record, time.time())
        self.database.defer(partial(self.log.write, number, change))
        self._digest = digest ^ mark(number)
        self._unsaved, self._cache_age = self._unsaved + 1, self._cache_age + 1
        if self._is_reopened:
            self.database.set("reopenings", (self.database.get("reopenings") or 0) + 1)
            self._unsaved, self._is_reopened = self._unsaved + REOPENING, False

    def _is_checkpoint_due(self) -> bool:
        """Only an import's own lessons bring one forward, or short imports would each write a whole state."""
        if self._is_import:
            return min(self._unsaved, self._imported_in_a_row) >= self.import_spacing
        return self._unsaved >= self.spacing

    def _tidy(self) -> None:
        if self._is_checkpoint_due():
            self._size = reading.size(self.state)  # It may have grown, and the spacing with it.
        if self._lacks_spare or self._is_checkpoint_due():
            self.checkpoint()
            return
        every = (
            OVERWRITE_EVERY if self.database.get("overwriting") else LONG_SPACING if self._is_import else SWEEP_EVERY
        )
        if self._sweep_due or self.events.last // every > self._start // every:
            try:
                with self._housekeeping():
                    self.sweep()
            except StorageError as error:
                logger.warning("What is no longer needed could not be deleted yet. %s", error)

    @contextmanager
    def _housekeeping(self) -> Iterator[None]:
        """A transaction that leaves the state as it is, but may trim the events."""
        try:
            with self.database.transaction():
                yield
        except BaseException:
            self._digest = None
            raise

    def _checkout(self, version: Version, first_difference: int) -> State:
        """Build a version's state, and on the way leave what makes the next step back quick."""
        saved, digest = self.states.router().shortest(version), version.digest
        is_near = saved is not None and len(saved.changes) < self.spacing + self.window
        for route in self.states.router(with_memory=is_near).routes(version):
            self._touched, self._state = True, None  # Two states may not fit in memory.
            if (state := self.states.load(route.state, self.settings)) is None:
                continue
            changes, done = route.changes, 0
            # If every checkpoint is soon lost to an edit like this one, the way from the last would grow without end.
            settled = self._pause(changes, len(changes) - self.window)
            shared = self._pause(changes, bisect_left(changes, first_difference) - CACHE_MARGIN)
            try:
                if settled >= self.spacing:
                    self.states.replay(state, changes[:settled])
                    self.states.save(state, changes[settled - 1], digest ^ marks(changes[settled:]))
                    done, self._sweep_due = settled, True
                if shared > done:
                    self.states.replay(state, changes[done:shared])
                    self.states.cache(state, changes[shared - 1], digest ^ marks(changes[shared:]))
                    done, self._cache_age = shared, CACHE_MARGIN
                return self.states.replay(state, changes[done:])
            except FaultError:
                raise StateError("Without that, a later lesson would blow up what has been learned.") from None
        raise OutOfReachError("That lies too far back to be rebuilt. Roll back to a snapshot instead.")

    def _pause(self, changes: Sequence[int], place: int) -> int:
        """The last place up to this one where a replay can stop: not among withdrawals, which are applied together."""
        withdrawals = set(self.log.numbers(kind="withdraw")) if place > 0 else ()
        while 0 < place < len(changes) and changes[place] in withdrawals:
            place -= 1
        return place

    def _abandon(self) -> None:
        self.database.abandon()
        if self._touched:
            self._state = self._digest = None
            self.moves += 1
            self.events.reload()
            self.states.drop_cache()
            self._read_settings()

    def _read_settings(self) -> None:
        self.settings = self.database.settings()
        if self._state:
            self._state.settings = self.settings

    def _end_redo(self) -> None:
        if self.database.get("redo"):
            self.database.set("redo", None)
            self._sweep_due = True

    def _note_taken_back(self, numbers: Iterable[int]) -> None:
        if (oldest := min(numbers, default=None)) is not None:
            self.states.note_taken_back(oldest)
            self.note_overwriting(True)

    def _floor(self) -> tuple[int, Final | None]:
        number, reason = self.database.get("floor") or (0, None)
        return number, reason

    def _store_present(self) -> None:
        """Changes that are logged after this count as in force, so a lesson need not write it."""
        self.database.set("present", self.version.to_json())

    def _two_routes(self) -> list[Route]:
        return list(islice(self.states.router().routes(self.version), 2))

    def _measure(self) -> None:
        """Each opening applies the unsaved changes again, so one that added to them counts as more of them."""
        routes = self._two_routes()
        changes = routes[0].changes if routes else ()
        withdrawals = set(changes).intersection(self.log.numbers(changes[0] - 1, "withdraw")) if changes else set()
        calls = sum(number - 1 not in withdrawals for number in withdrawals)
        reopenings = self.database.get("reopenings") or 0
        self._unsaved = len(changes) + WITHDRAWAL * calls + REOPENING * reopenings
        self._size, self._lacks_spare = reading.size(self.state), len(routes) < 2 or self.states.has_damage

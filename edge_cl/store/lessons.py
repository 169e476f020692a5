"""How a lesson is taken: once, guarded, and on disk before it is acknowledged."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from edge_cl import limits
from edge_cl.errors import HeldError, InputError, StateError, StorageError, quote
from edge_cl.guard.drift import Drift
from edge_cl.results import Event, Imported, Lesson, Skipped
from edge_cl.state import Change
from edge_cl.store.alarms import Alarms
from edge_cl.store.samples import Example, digest
from edge_cl.store.timeline import NeededError, Note, Timeline
from edge_cl.store.undoing import Undoing
from edge_cl.store.ways_back import WaysBack
from edge_cl.types import Label

PAUSE_SECONDS = 600  # After this, more lessons of a new label are no longer its introduction, and can be drift.
_NO_NOTE = Note()
_ANSWER_ID = re.compile("[0-9a-f]{16}")


class Offer(NamedTuple):
    """A lesson before it is taken. The label None says that the sample is none of the learner's."""

    example: Example
    label: Label | None
    id: str | None = None
    group: str | None = None
    origin: str | None = None
    corrects: bool = False


class Lessons:
    def __init__(self, timeline: Timeline, alarms: Alarms, ways_back: WaysBack, undoing: Undoing) -> None:
        self._timeline, self._alarms, self._ways_back, self._undoing = timeline, alarms, ways_back, undoing
        self._last_time = max((event.time for event in timeline.history.latest(1)), default=0.0)

    def learn(self, offer: Offer) -> Lesson:
        if offer.id is not None and (earlier := self._retried(offer)):
            return Lesson(offer.id, repeated=True, group=earlier.group)
        with self._timeline.transaction():
            return self._take(offer)

    def feedback(self, answer_id: str, label: Label | None, group: str | None, origin: str | None) -> Lesson:
        """The lesson's id starts with the answer's, which is how a repeat or a correction is recognised."""
        timeline, history = self._timeline, self._timeline.history
        earlier = history.last_lesson(f"{answer_id}-??????") if _ANSWER_ID.fullmatch(answer_id) else None
        if earlier and history.has_label(earlier, label):
            return Lesson(str(earlier.id), repeated=True, group=earlier.group)
        asked = timeline.answers.find(answer_id)
        corrects = asked.judged and asked.label != label
        offer = Offer(asked.example, label, f"{answer_id}-{timeline.new_id()[:6]}", group, origin, corrects)
        self._alarms.refuse_if_held()
        if earlier and earlier.number in timeline.undoable():
            with suppress(NeededError), timeline.transaction():
                self._undoing.replace([earlier])
                return self._take(offer, history.trace(earlier.number).sample)
        with timeline.transaction():
            return self._take(offer)

    def learn_batch(
        self, batch: Sequence[tuple[int, Offer | InputError]], before: Imported, snapshot: bool
    ) -> tuple[Imported, HeldError | None]:
        """Within a transaction: teach an import's next items. Refused ones are noted; a hold ends the import."""
        lessons, skipped, alarms, name, hold = 0, [], [], before.snapshot, None
        for index, offer in batch:
            if isinstance(offer, InputError):
                skipped.append(Skipped(index, str(offer)))
                continue
            try:
                self._alarms.refuse_if_held()
                opens = snapshot and not before.lessons + lessons
                drift = self._apply(offer, offer.id or self._timeline.new_id(), imported=True, opens=opens)
            except HeldError as error:
                hold = error
                break
            except StorageError:
                raise
            except (InputError, StateError) as error:
                skipped.append(Skipped(index, str(error)))
                continue
            lessons += 1
            # Only after a lesson is accepted, so that an import of nothing but bad items changes nothing.
            if lessons == 1 and before.group:
                found = self._ways_back.count_towards_group(before.group, 1, wanted=snapshot and name is None)
                name = name or (found if snapshot else None)
            if drift:
                alarms.append(self._alarms.sound(drift))
        if lessons and before.group:
            self._ways_back.count_towards_group(before.group, lessons - 1, wanted=False)
            self._tidy()
        self._ways_back.end_burst()
        skipped, alarms = before.skipped + skipped, before.alarms + alarms
        return replace(before, lessons=before.lessons + lessons, skipped=skipped, snapshot=name, alarms=alarms), hold

    def _retried(self, offer: Offer) -> Event | None:
        """The lesson that this one repeats. Another that has its id is an error."""
        timeline, history = self._timeline, self._timeline.history
        earlier = history.lesson(str(offer.id))
        if earlier is None or earlier.undone:
            return None
        # Format 1 noted no digest, so beyond its log such a lesson is known by its id and label alone.
        logged = (digest(change.embeddings[0]) for _, change in timeline.log.read([earlier.number]))
        noted = history.trace(earlier.number).digest or next(logged, None)
        same_sample = noted is None or noted == digest(offer.example.embedding)
        if same_sample and history.has_label(earlier, offer.label):
            return earlier
        if earlier.number <= history.last_number() - limits.HISTORY:
            return None
        other = f"the label {quote(earlier.label)}, not {quote(offer.label)}" if same_sample else "another sample"
        raise StateError(
            f"The id {quote(offer.id)} belongs to a lesson with {other}. "
            "Give each lesson an id of its own, and repeat one only to retry it."
        )

    def _take(self, offer: Offer, kept: int | None = None) -> Lesson:
        self._alarms.refuse_if_held()
        lesson_id = offer.id or self._timeline.new_id()
        drift = self._apply(offer, lesson_id, kept=kept)
        if offer.label is not None:
            self._ways_back.count_towards_burst()
        if offer.group:
            self._ways_back.count_towards_group(offer.group, 1)
        alarm = self._alarms.sound(drift) if drift else None
        if alarm and alarm.action == "rollback":
            self._ways_back.end_burst()
        self._tidy()
        return Lesson(lesson_id, alarm=alarm, group=offer.group)

    def _apply(
        self, offer: Offer, lesson_id: str, imported: bool = False, opens: bool = False, kept: int | None = None
    ) -> Drift | None:
        settings, now, example = self._timeline.settings, time.time(), offer.example
        change = Change(
            "unknown" if offer.label is None else "lesson",
            offer.label,
            settings.max_decay,
            settings.sequential,
            (example.embedding,),
            lesson_id,
            imported=imported,
            opens=opens or now - self._last_time > PAUSE_SECONDS,
            corrects=offer.corrects,
        )
        sample = (kept or example.copy) if settings.keep_samples else None
        note = _NO_NOTE
        if sample or offer.group or offer.origin or example.region:
            note = Note(offer.group, offer.origin, sample, {"region": example.region} if example.region else None)
        drift = self._timeline.apply(change, note).drift
        self._last_time = now
        return drift

    def _tidy(self) -> None:
        self._alarms.keep_up()
        if self._timeline.settings.keep_samples:
            self._timeline.samples.trim()

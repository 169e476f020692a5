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
from edge_cl.results import Imported, Lesson, Skipped
from edge_cl.state import Change
from edge_cl.store.alarms import Alarms
from edge_cl.store.automatic import AutomaticSnapshots
from edge_cl.store.editing import Editing
from edge_cl.store.events import Record, present_label
from edge_cl.store.samples import Example, digest
from edge_cl.store.timeline import Timeline
from edge_cl.store.undoing import ProtectionError
from edge_cl.types import Label

PAUSE_SECONDS = 600  # After this, more lessons of a new label are no longer its introduction, and can be drift.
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
    def __init__(self, timeline: Timeline, alarms: Alarms, automatic: AutomaticSnapshots, editing: Editing) -> None:
        self._timeline, self._alarms, self._automatic, self._editing = timeline, alarms, automatic, editing
        self._last_time = max((event.time for event in timeline.events.select(limit=1)), default=0.0)

    def learn(self, offer: Offer) -> Lesson:
        if offer.id is not None and (earlier := self._retried(offer)):
            return Lesson(offer.id, repeated=True, group=earlier.group)
        with self._timeline.transaction():
            return self._take(offer)

    def feedback(self, answer_id: str, label: Label | None, group: str | None, origin: str | None) -> Lesson:
        """The lesson's id starts with the answer's, which is how a repeat or a correction is recognised."""
        timeline, earlier = self._timeline, None
        if _ANSWER_ID.fullmatch(answer_id):
            found, stands = timeline.events.lesson(timeline.version, "id GLOB ?", f"{answer_id}-??????")
            earlier = found if stands else None
        if earlier and self._has_label(earlier, label):
            return Lesson(str(earlier.id), repeated=True, group=earlier.group)
        asked = timeline.answers.find(answer_id)
        corrects = asked.judged and asked.label != label
        offer = Offer(asked.example, label, f"{answer_id}-{timeline.new_id()[:6]}", group, origin, corrects)
        self._alarms.refuse_if_held()
        if earlier and earlier.number in timeline.recent(timeline.settings.undo_depth):
            with suppress(ProtectionError), timeline.transaction():
                self._editing.leave_out([earlier])
                return self._take(offer, earlier)
        with timeline.transaction():
            return self._take(offer)

    def learn_batch(
        self, batch: Sequence[tuple[int, Offer | InputError]], before: Imported, snapshot: bool
    ) -> tuple[Imported, HeldError | None]:
        """Within a transaction: teach an import's next items. Refused ones are noted; a hold ends the import."""
        lessons, skipped, alarms, name, hold = 0, list(before.skipped), before.alarms, before.snapshot, None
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
                found = self._automatic.count_towards_group(before.group, 1, wanted=snapshot and name is None)
                name = name or (found if snapshot else None)
            if drift and (alarm := self._alarms.sound(drift, before.group)):
                alarms = [alarm]
        if lessons and before.group:
            self._automatic.count_towards_group(before.group, lessons - 1, wanted=False)
        self._trim_samples()
        self._automatic.end_burst()
        return replace(before, lessons=before.lessons + lessons, skipped=skipped, snapshot=name, alarms=alarms), hold

    def _retried(self, offer: Offer) -> Record | None:
        """The lesson that this one repeats. Another that has its id is an error."""
        timeline = self._timeline
        earlier, stands = timeline.events.lesson(timeline.version, "id = ?", offer.id)
        if earlier is None or not stands:
            return None
        same_sample = earlier.digest in (None, digest(offer.example.embedding))
        if same_sample and self._has_label(earlier, offer.label):
            return earlier
        if earlier.number <= timeline.events.last - limits.HISTORY:
            return None
        other = f"the label {quote(earlier.label)}, not {quote(offer.label)}" if same_sample else "another sample"
        raise StateError(
            f"The id {quote(offer.id)} belongs to a lesson with {other}. "
            "Give each lesson an id of its own, and repeat one only to retry it."
        )

    def _has_label(self, lesson: Record, label: Label | None) -> bool:
        """Whether that is the lesson's label, as it was given or as it has been renamed since."""
        return label in (lesson.label, present_label(lesson, self._timeline.state.labels))

    def _take(self, offer: Offer, replaces: Record | None = None) -> Lesson:
        self._alarms.refuse_if_held()
        lesson_id = offer.id or self._timeline.new_id()
        drift = self._apply(offer, lesson_id, replaces=replaces)
        if offer.label is not None:
            self._automatic.count_towards_burst()
        if offer.group:
            self._automatic.count_towards_group(offer.group, 1)
        alarm = self._alarms.sound(drift) if drift else None
        if alarm and alarm.action == "rollback":
            self._automatic.end_burst()
        self._trim_samples()
        return Lesson(lesson_id, alarm=alarm, group=offer.group)

    def _apply(
        self, offer: Offer, lesson_id: str, imported: bool = False, opens: bool = False, replaces: Record | None = None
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
            frame=example.frame,
            cut=example.cut,
        )
        detail = {"region": example.region} if example.region else {}
        record = Record(
            change.kind, detail=detail, group=offer.group, origin=offer.origin, digest=digest(example.embedding)
        )
        if replaces:
            record = record._replace(sample=replaces.sample, first=replaces.lineage, replaces=replaces.number)
        copy = example.copy if settings.keep_samples and not record.sample else None
        drift = self._timeline.apply(change, record, copy).drift
        self._alarms.drop_if_lapsed()
        self._last_time = now
        return drift

    def _trim_samples(self) -> None:
        timeline = self._timeline
        if timeline.settings.keep_samples and timeline.samples.is_over_the_bound():
            timeline.samples.trim(timeline.events.gone(timeline.version), timeline.state.labels)

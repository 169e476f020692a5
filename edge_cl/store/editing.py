"""Lessons one by one: listing them, and removing or relabelling some.

A recent lesson is left out of the version, which is exact. An older one is withdrawn from the head, which needs its
embedding: from the log, from the head itself, or from its kept sample.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.results import Event, Lesson, Taught
from edge_cl.state import Change, reading
from edge_cl.state.changes import ChangeKind
from edge_cl.store.events import LESSONS, Record, present_label
from edge_cl.store.samples import Copy
from edge_cl.store.timeline import Timeline
from edge_cl.store.undoing import move_keeping_protections
from edge_cl.types import Embedding, Label

Embed = Callable[[Copy], Embedding]


class Editing:
    def __init__(self, timeline: Timeline, embed: Embed) -> None:
        self._timeline, self._events, self._embed = timeline, timeline.events, embed

    def lessons(self) -> Iterator[Taught]:
        """Those that stand, newest first."""
        timeline, labels, gone = self._timeline, self._timeline.state.labels, self._events.gone(self._timeline.version)
        is_editable, kept = self.editability(timeline.settings.undo_depth), timeline.samples.media_types()
        for lesson in self._events.select(f"kind IN {LESSONS}"):
            if lesson.number not in gone and not (lesson.label_id and labels.with_id(lesson.label_id) is None):
                detail = lesson.detail
                yield Taught(
                    number=lesson.number,
                    id=str(lesson.id),
                    label=present_label(lesson, labels),
                    time=detail.get("taught", lesson.time),
                    origin=lesson.origin,
                    group=lesson.group,
                    region=detail.get("region"),
                    sample=kept.get(lesson.sample or 0),
                    editable=is_editable(lesson),
                )

    def editability(self, depth: int | None) -> Callable[[Record], bool]:
        """Tells whether a lesson can be taken out, if that is exact for the last `depth` changes."""
        timeline = self._timeline
        recent, held = set(timeline.recent(depth)), reading.lesson_ids(timeline.state)
        if not timeline.state.can_withdraw:
            return lambda lesson: lesson.number in recent
        logged, kept = set(timeline.log.numbers()), timeline.samples.media_types()
        return lambda lesson: lesson.number in logged or lesson.id in held or lesson.sample in kept

    def find(self, ids: Sequence[str], standing: bool = True) -> list[Record]:
        """For each id, its lesson. Unless it must be `standing`, one that was taken back will do."""
        gone, found = self._events.gone(self._timeline.version), dict[str | None, Record]()
        for lesson in self._events.select(f"kind IN {LESSONS} AND id IN ({', '.join('?' * len(ids))})", *ids):
            if lesson.id not in found or (found[lesson.id].number in gone and lesson.number not in gone):
                found[lesson.id] = lesson
        for lesson_id in ids:
            if lesson_id not in found:
                raise NotFoundError(f"No recent lesson has the id {quote(lesson_id)}. `lessons` lists them.")
            if standing and found[lesson_id].number in gone:
                raise StateError(f"The lesson {quote(lesson_id)} has been taken back already.")
        return [found[lesson_id] for lesson_id in ids]

    def retract(self, lessons: Sequence[Record], group: str | None, depth: int | None) -> int:
        """Take lessons out as one step, those of the last `depth` changes exactly. Return the number of the call."""
        timeline, call = self._timeline, self._events.last + 1
        recent, older = self._split(lessons, depth)
        changes = [self._require_change(lesson) for lesson in older]
        for lesson in recent:
            timeline.record(_about(lesson, "retract", group, call))
        self.leave_out(recent)
        timeline.withdraw(
            [
                (_withdrawal(lesson, change, call), _about(lesson, "withdraw", group, call))
                for lesson, change in zip(older, changes, strict=True)
            ]
        )
        return call

    def shown(self, lessons: Sequence[Record]) -> list[Event]:
        return self._events.shown(lessons, self._timeline.version, self._timeline.state.labels)

    def relabel(self, ids: Sequence[str], label: Label | None, group: str) -> list[Lesson]:
        """Each is taken out, and taught again under its id. The owner means it, so it sounds no alarm."""
        timeline, settings, call = self._timeline, self._timeline.settings, self._events.last + 1
        changing = [lesson for lesson in self.find(ids) if present_label(lesson, timeline.state.labels) != label]
        changing.sort(key=lambda lesson: lesson.number)
        changes = {lesson.number: self._require_change(lesson) for lesson in changing}
        recent, older = self._split(changing, settings.undo_depth)
        self.leave_out(recent)
        withdrawals, labels, heir = [], timeline.state.labels, None
        if isinstance(label, str):
            heir = labels[labels.number(label)].id if label in labels else ""
        for lesson in older:
            change = _withdrawal(lesson, changes[lesson.number], call)
            record = _about(lesson, "withdraw", group, call)._replace(detail={"relabelled": True})
            withdrawals.append((change._replace(edits=True, new=heir), record))
        timeline.withdraw(withdrawals)
        withdrawn = {lesson.number for lesson in older}
        for lesson in changing:
            record = _about(lesson, "relabel", group, call)._replace(
                detail={"taught": lesson.time, **lesson.detail, "was": lesson.number},
                origin=lesson.origin,
                digest=lesson.digest,
                sample=lesson.sample,
                replaces=None if lesson.number in withdrawn else lesson.number,
            )
            kind: ChangeKind = "unknown" if label is None else "lesson"
            timeline.apply(changes[lesson.number]._replace(kind=kind, label=label, edits=True), record)
        changed = {lesson.id for lesson in changing}
        return [Lesson(id, id not in changed, group=group if id in changed else None) for id in ids]

    def leave_out(self, lessons: Collection[Record]) -> None:
        """Go on as if these recent lessons had never been taught. Events that name them as `replaces` must follow."""
        if lessons:
            version = self._timeline.version.without(lesson.number for lesson in lessons)
            move_keeping_protections(self._timeline, version)

    def change_of(self, lesson: Record) -> Change | None:
        """The lesson as a new change under today's settings, if its embedding can still be had."""
        timeline, settings = self._timeline, self._timeline.settings
        change = Change("lesson", lesson.label, settings.max_decay, settings.sequential, (), lesson.id)
        for _, logged in timeline.log.read([lesson.number]):
            return change._replace(embeddings=logged.embeddings, frame=logged.frame, cut=logged.cut)
        embedding = reading.recall(timeline.state, str(lesson.id))
        if embedding is None and timeline.state.can_withdraw and (copy := timeline.samples.get(lesson.sample)):
            embedding = self._embed(copy)
        is_part = bool(settings.crop or settings.regions)
        return None if embedding is None else change._replace(embeddings=(embedding,), cut=is_part)

    def _require_change(self, lesson: Record) -> Change:
        if change := self.change_of(lesson):
            return change
        raise self._too_old(lesson)

    def _too_old(self, lesson: Record) -> StateError:
        return StateError(
            f"The lesson {quote(lesson.id)} is beyond the undo depth, and the head does not hold it singly: only "
            f"the last {len(self._timeline.recent(self._timeline.settings.undo_depth)):,} changes can be taken back "
            "in any case. Roll back to a snapshot, or use `unlearn` or `forget`."
        )

    def _split(self, lessons: Collection[Record], depth: int | None) -> tuple[list[Record], list[Record]]:
        reach = set(self._timeline.recent(depth))
        recent = [lesson for lesson in lessons if lesson.number in reach]
        older = [lesson for lesson in lessons if lesson.number not in reach]
        if older and not self._timeline.state.can_withdraw:
            raise self._too_old(older[0])
        return recent, older


def _withdrawal(lesson: Record, change: Change, call: int) -> Change:
    return change._replace(kind="withdraw", label_id=lesson.label_id, call=call, frame=None)


def _about(lesson: Record, kind: str, group: str | None, call: int) -> Record:
    """An event that takes the lesson out."""
    return Record(
        kind,
        lesson.id,
        lesson.label,
        lesson.label_id,
        group=group,
        call=call,
        first=lesson.lineage,
        replaces=lesson.number,
    )

"""Lessons one by one: listing them, and removing or relabelling some.

Within the undo depth that is exact. An older lesson is withdrawn from the head, which needs its embedding: from the
head itself, or from its kept sample.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.results import Event, Lesson, Taught
from edge_cl.state import Change, reading
from edge_cl.state.changes import ChangeKind
from edge_cl.store.history import LESSONS
from edge_cl.store.samples import Copy
from edge_cl.store.timeline import Note, Timeline
from edge_cl.store.undoing import Undoing
from edge_cl.store.ways_back import WaysBack
from edge_cl.types import Embedding, Label

Embed = Callable[[Copy], Embedding]


class Editing:
    def __init__(self, timeline: Timeline, undoing: Undoing, ways_back: WaysBack) -> None:
        self._timeline, self._history, self._undoing, self._ways_back = timeline, timeline.history, undoing, ways_back

    def lessons(self) -> Iterator[Taught]:
        """Those that stand, newest first."""
        timeline, names = self._timeline, self._history.names()
        reach, held, kept = set(timeline.undoable()), reading.lesson_ids(timeline.state), timeline.samples.media_types()
        for event in reversed(self._history.standing()):
            if event.kind in LESSONS:
                yield Taught(
                    number=event.number,
                    id=str(event.id),
                    label=names.now(event.label, event.number),
                    time=event.detail.get("taught", event.time),
                    origin=event.origin,
                    group=event.group,
                    region=event.detail.get("region"),
                    sample=kept.get(event.number),
                    editable=event.number in reach or event.id in held or bool(held and event.number in kept),
                )

    def find(self, lesson_id: str) -> Event:
        lesson = self._history.lesson(lesson_id)
        if lesson is None:
            raise NotFoundError(f"No recent lesson has the id {quote(lesson_id)}. `lessons` lists them.")
        if lesson.undone:
            raise StateError(f"The lesson {quote(lesson_id)} has been taken back already.")
        return lesson

    def retract(self, ids: Sequence[str], embed: Embed) -> list[Event]:
        lessons = [self.find(lesson_id) for lesson_id in ids]
        recent, older = self._split(lessons)
        embeddings, group = [self._recall(lesson, embed) for lesson in older], self._timeline.new_id()
        if recent:
            self._undoing.take_back([lesson.number for lesson in recent], ids)
        for lesson, embedding in zip(older, embeddings, strict=True):
            self._withdraw(lesson, embedding, group)
        self._timeline.samples.erase(lesson.number for lesson in older)
        for lesson in recent:
            self._history.record("retract", lesson.id, lesson.label)
        return [self._history.events([lesson.number])[0] for lesson in lessons]

    def relabel(self, ids: Sequence[str], label: Label | None, group: str, embed: Embed) -> list[Lesson]:
        """Each is taken out, and taught again under its id. The owner means it, so it sounds no alarm."""
        names, lessons = self._history.names(), map(self.find, ids)
        changing = [lesson for lesson in lessons if names.now(lesson.label, lesson.number) != label]
        recent, older = self._split(sorted(changing, key=lambda lesson: lesson.number))
        logged = dict(self._timeline.log.read(lesson.number for lesson in recent))
        embeddings = [self._recall(lesson, embed) for lesson in older]
        if len(logged) < len(recent):
            raise self._timeline.database.damaged("one of these lessons cannot be read")
        if recent:
            self._undoing.replace(recent)
        for lesson in recent:
            self._teach_again(lesson, logged[lesson.number].embeddings[0], label, group)
        for lesson, embedding in zip(older, embeddings, strict=True):
            self._withdraw(lesson, embedding, group)
            self._teach_again(lesson, embedding, label, group)
        if changing:
            self._ways_back.count_towards_group(group, len(recent) + 2 * len(older))
        changed = {lesson.id for lesson in changing}
        return [Lesson(id, id not in changed, group=group if id in changed else None) for id in ids]

    def _split(self, lessons: Collection[Event]) -> tuple[list[Event], list[Event]]:
        reach = set(self._timeline.undoable())
        return [each for each in lessons if each.number in reach], [
            each for each in lessons if each.number not in reach
        ]

    def _recall(self, lesson: Event, embed: Embed) -> Embedding:
        timeline = self._timeline
        embedding = reading.recall(timeline.state, str(lesson.id))
        if (
            embedding is None
            and reading.lesson_ids(timeline.state)
            and (copy := timeline.samples.of_event(lesson.number))
        ):
            embedding = embed(copy)
        if embedding is None:
            raise StateError(
                f"The lesson {quote(lesson.id)} is beyond the undo depth, and the head does not hold it singly: only "
                f"the last {len(timeline.undoable()):,} changes can be taken back in any case. "
                "Roll back to a snapshot, or use `unlearn` or `forget`."
            )
        return embedding

    def _withdraw(self, lesson: Event, embedding: Embedding, group: str) -> None:
        label = self._history.names().now(lesson.label, lesson.number)
        self._apply("withdraw", lesson, embedding, label, Note(group, detail={"lesson": lesson.number}))
        self._history.mark_undone([lesson.number])

    def _teach_again(self, lesson: Event, embedding: Embedding, label: Label | None, group: str) -> None:
        detail = {"taught": lesson.time} | lesson.detail
        note = Note(group, lesson.origin, self._history.trace(lesson.number).sample, detail)
        self._apply("unknown" if label is None else "lesson", lesson, embedding, label, note)

    def _apply(self, kind: ChangeKind, lesson: Event, embedding: Embedding, label: Label | None, note: Note) -> None:
        settings = self._timeline.settings
        change = Change(kind, label, settings.max_decay, settings.sequential, (embedding,), lesson.id)
        self._timeline.apply(change._replace(corrects=kind == "lesson"), note)

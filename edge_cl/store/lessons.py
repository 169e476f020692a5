"""How a lesson is taken: once, guarded, and on disk before it is acknowledged."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from edge_cl.errors import HeldError, InputError, StateError, StorageError, quote
from edge_cl.guard.drift import Drift
from edge_cl.results import Alarm, Imported, Lesson, Skipped
from edge_cl.state import Change
from edge_cl.store.safeguards import Safeguards
from edge_cl.store.timeline import NeededError, Timeline
from edge_cl.types import Embedding, Label

PAUSE_SECONDS = 600  # After this, more lessons of a new label are no longer its introduction, and can be drift.


def new_id() -> str:
    """Random, so that no crash, rollback or restore can lead to one being used twice."""
    return secrets.token_hex(8)


@dataclass
class Import:
    """An import that is under way."""

    wants_snapshot: bool
    lessons: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    snapshot: str | None = None
    alarms: list[Alarm] = field(default_factory=list)

    def result(self) -> Imported:
        return Imported(self.lessons, sorted(self.skipped, key=lambda item: item.index), self.snapshot, self.alarms)


class Lessons:
    def __init__(self, timeline: Timeline, safeguards: Safeguards) -> None:
        self._timeline, self._safeguards = timeline, safeguards
        self._last_time = max((event.time for event in timeline.history.latest(1)), default=0.0)

    def learn(self, embedding: Embedding, label: Label, lesson_id: str | None) -> Lesson:
        history = self._timeline.history
        if lesson_id is not None and (earlier := history.lesson(lesson_id)) and not earlier.undone:
            if not history.has_label(earlier, label):
                raise StateError(
                    f"The id {quote(lesson_id)} belongs to a lesson with the label {quote(earlier.label)}, not "
                    f"{quote(label)}. Give each lesson an id of its own, and repeat one only to retry it."
                )
            return Lesson(lesson_id, repeated=True)
        with self._timeline.transaction():
            return self._take(embedding, label, lesson_id or new_id())

    def feedback(self, answer_id: str, label: Label) -> Lesson:
        """The lesson's id starts with the answer's, which is how a repeat or a correction is recognised."""
        history, prefix = self._timeline.history, f"{answer_id}-"
        if (earlier := history.last_lesson(prefix)) and history.has_label(earlier, label):
            return Lesson(str(earlier.id), repeated=True)
        embedding, lesson_id = self._timeline.answers.find(answer_id), prefix + new_id()[:6]
        self._safeguards.refuse_if_held()
        if earlier and earlier.number in self._timeline.undoable():
            with suppress(NeededError), self._timeline.transaction():
                self._timeline.replace(earlier)
                return self._take(embedding, label, lesson_id)
        with self._timeline.transaction():
            return self._take(embedding, label, lesson_id)

    def learn_batch(self, batch: Sequence[tuple[int, Embedding, Label]], progress: Import) -> None:
        """Teach an import's next items in one commit. Those that are refused are noted; a hold ends the import."""
        hold = None
        with self._timeline.transaction():
            for index, embedding, label in batch:
                try:
                    self._import_one(embedding, label, progress)
                except HeldError as error:
                    hold = error
                    break
                except StorageError:
                    raise
                except (InputError, StateError) as error:
                    progress.skipped.append(Skipped(index, str(error)))
        self._safeguards.end_burst()
        if hold:
            raise HeldError(f"The import stopped after {progress.lessons:,} lessons. {hold}")

    def _import_one(self, embedding: Embedding, label: Label, progress: Import) -> None:
        self._safeguards.refuse_if_held()
        opens = progress.wants_snapshot and not progress.lessons
        drift = self._apply(embedding, label, new_id(), imported=True, opens=opens)
        progress.lessons += 1
        # Taken after the first lesson that is accepted, so that an import of nothing but bad items changes nothing.
        if progress.wants_snapshot and progress.snapshot is None:
            progress.snapshot = self._timeline.snapshot_before(1, "import").name
        if drift:
            progress.alarms.append(self._safeguards.sound_alarm(drift))

    def _take(self, embedding: Embedding, label: Label, lesson_id: str) -> Lesson:
        self._safeguards.refuse_if_held()
        drift = self._apply(embedding, label, lesson_id)
        self._safeguards.count_towards_burst()
        return Lesson(lesson_id, alarm=self._safeguards.sound_alarm(drift) if drift else None)

    def _apply(
        self, embedding: Embedding, label: Label, lesson_id: str, imported: bool = False, opens: bool = False
    ) -> Drift | None:
        settings, now = self._timeline.settings, time.time()
        opens = opens or now - self._last_time > PAUSE_SECONDS
        change = Change(
            "lesson", label, settings.max_decay, settings.sequential, (embedding,), lesson_id, None, imported, opens
        )
        drift = self._timeline.apply(change).drift
        self._last_time = now
        return drift

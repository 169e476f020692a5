"""`Learner`: checks what arrives, embeds it, and hands it to the store."""

import logging
import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, Literal, Self, cast

from edge_cl import limits
from edge_cl.backbones.base import Backbone
from edge_cl.errors import BlankSampleError, InputError, StateError, StorageError
from edge_cl.inputs.batches import check_pair, check_samples, each
from edge_cl.inputs.labels import check_id, check_label, check_label_name, check_snapshot_name
from edge_cl.opening import open_parts, reconfigure
from edge_cl.results import Answer, Event, Imported, Lesson, Ranked, Skipped, Snapshot, Status, Unlearned
from edge_cl.settings import check_count, check_settings
from edge_cl.state import Change, reading
from edge_cl.state.changes import ChangeKind
from edge_cl.state.state import Outcome
from edge_cl.store.backups import restore_backup, write_backup
from edge_cl.store.erasure import erase_label
from edge_cl.store.files import check_path
from edge_cl.store.lessons import Import, Lessons, new_id
from edge_cl.store.safeguards import Safeguards
from edge_cl.store.timeline import Timeline
from edge_cl.types import Embedding, Kind, Label, OnDrift, Sample, Task, Vector

_logger = logging.getLogger("edge_cl")
_BATCH = 64


class Learner:
    """A backbone, a head and their history, in one SQLite file, or in memory if there is no path.

    A setting that is left out keeps its stored value, or takes its default. `backbone`, `task`, `head` and
    `head_options` are fixed at creation, which needs `backbone`. Threads may share a learner; processes may not.

    >>> with Learner(backbone="embedding") as compass:
    ...     lessons = [compass.learn([0, 1], "north"), compass.learn([1, 0], "east")]
    ...     compass.predict([0.1, 0.9]).best
    'north'
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        backbone: str | os.PathLike[str] | None = None,
        *,
        task: Task | None = None,
        head: str | None = None,
        head_options: Mapping[str, float] | None = None,
        max_decay: float | None = None,
        sequential: bool | None = None,
        unknown_threshold: float | Literal["auto"] | None = None,
        on_drift: OnDrift | None = None,
        undo_depth: int | None = None,
        device: str | os.PathLike[str] | None = None,
    ) -> None:
        fixed = {"backbone": backbone, "task": task, "head": head, "head_options": head_options}
        learning = {"max_decay": max_decay, "sequential": sequential, "unknown_threshold": unknown_threshold}
        given = check_settings({**fixed, **learning, "on_drift": on_drift, "undo_depth": undo_depth, "device": device})
        self._timeline, self._backbone = open_parts(None if path in (None, ":memory:") else check_path(path), given)
        self._safeguards = Safeguards(self._timeline)
        self._lessons = Lessons(self._timeline, self._safeguards)
        self._turn = _Turn(self._timeline)
        # SQLite's connection would else hold the file of a dropped learner until some later garbage collection.
        weakref.finalize(self, self._timeline.database.close).atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        path = self._timeline.database.path
        return f"Learner({path and str(path)!r}, backbone={self._backbone.name!r}, task={self.task!r})"

    @property
    def kind(self) -> Kind:
        """What its samples are: picture, sound, text, vector or row."""
        return self._backbone.kind

    @property
    def task(self) -> Task:
        return self._timeline.settings.task

    @property
    def labels(self) -> dict[str, int]:
        """The number of lessons of each label."""
        with self._turn as timeline:
            return {label.name: label.lessons for label in timeline.state.labels if label.lessons}

    @property
    def snapshots(self) -> dict[str, Snapshot]:
        """By name, oldest first."""
        with self._turn as timeline:
            return timeline.snapshots.all()

    def learn(self, sample: Sample, label: Label, id: str | int | None = None) -> Lesson:
        """Teach one sample. It is on disk when this returns. Retried with the same `id`, it counts once."""
        label, lesson_id = check_label(label, self.task), None if id is None else check_id(id)
        embedding = self._backbone.embed(sample)
        with self._turn:
            return self._lessons.learn(embedding, label, lesson_id)

    def learn_many(self, lessons: Iterable[tuple[Sample, Label]], snapshot: bool = True) -> Imported:
        """Teach (sample, label) pairs in order, after an automatic snapshot. Bad items are listed and skipped."""
        progress, waiting = Import(snapshot), []
        try:
            for index, pair in enumerate(each(lessons, "(sample, label) pairs")):
                try:
                    sample, label = check_pair(pair)
                    label = check_label(label, self.task)
                    waiting.append((index, self._backbone.embed(sample), label))
                except InputError as error:
                    progress.skipped.append(Skipped(index, str(error)))
                if len(waiting) == _BATCH:
                    batch, waiting = waiting, []
                    with self._turn:
                        self._lessons.learn_batch(batch, progress)
        finally:  # What was read before an interruption is kept.
            with self._turn:
                self._lessons.learn_batch(waiting, progress)
        return progress.result()

    def predict(self, sample: Sample, remember: bool = True) -> Answer:
        """Answer without learning or writing. With `remember`, the answer has an id for `feedback`."""
        try:
            embedding = self._backbone.embed(sample)
        except BlankSampleError as error:
            return Answer(reason=str(error))
        with self._turn as timeline:
            answer = reading.answer(timeline.state, embedding, new_id() if remember else None)
            if answer.id:
                timeline.answers.remember(answer.id, embedding)
            return answer

    def feedback(self, id: str, label: Label) -> Lesson:
        """Teach the sample behind an answer or a ranked item. A repeat does nothing; another label replaces it."""
        answer_id, label = check_id(id), check_label(label, self.task)
        with self._turn:
            return self._lessons.feedback(answer_id, label)

    def rank(self, samples: Iterable[Sample]) -> list[Ranked]:
        """Order candidates, best first. Their ids are on disk when this returns."""
        self._require_task("rank", "rank")
        embeddings = self._embed_all(samples, 0, limits.ANSWERS)
        with self._turn as timeline:
            scores = reading.rank_scores(timeline.state, embeddings)
            ranked = [Ranked(index, new_id(), score) for index, score in enumerate(scores)]
            for item in ranked:
                timeline.answers.remember(item.id, embeddings[item.index])
            self._save_answers([item.id for item in ranked])
        return sorted(ranked, key=lambda item: -item.score)

    def embed(self, sample: Sample) -> Vector:
        """The vector that the head reads for a sample."""
        embedding = self._backbone.embed(sample)
        with self._turn as timeline:
            return timeline.state.vector(embedding)

    def status(self) -> Status:
        """Its settings, and how it is doing."""
        with self._turn as timeline:
            state = timeline.state
            return Status(
                **asdict(timeline.settings),
                kind=self.kind,
                lessons=state.lessons,
                labels=self.labels,
                protected=list(state.labels.protected),
                columns=list(state.columns.names),
                accuracy=state.tally.accuracy,
                error=state.tally.error,
                forgetting=reading.forgetting(state),
                curve=list(state.tally.curve),
                undoable=len(timeline.undoable()),
                alarm=self._safeguards.alarm,
                held=self._safeguards.held,
            )

    def history(self, limit: int | None = None) -> list[Event]:
        """The latest lessons, alarms, rollbacks and other events, oldest first."""
        count = limits.HISTORY if limit is None else min(check_count("limit", limit, 0), limits.HISTORY)
        with self._turn as timeline:
            return timeline.history.latest(count)

    def configure(self, **settings: Any) -> None:
        """Change settings that are not fixed at creation."""
        given = check_settings(settings)
        with self._turn as timeline:
            self._backbone = reconfigure(timeline, given)

    def undo(self, steps: int = 1) -> list[Event]:
        """Take back the last changes, exactly. Return them, newest first."""
        steps = check_count("steps", steps, 1, limits.UNDO_DEPTH)
        with self._turn as timeline, timeline.transaction():
            self._safeguards.end_burst()
            return timeline.undo(steps)

    def retract(self, id: str | int) -> Event:
        """Take back one lesson within the undo depth, as if it had never been given."""
        lesson_id = check_id(id)
        with self._turn as timeline, timeline.transaction():
            self._safeguards.end_burst()
            return timeline.retract(lesson_id)

    def snapshot(self, name: str | None = None) -> Snapshot:
        """Keep the present state under a name."""
        name = None if name is None else check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            return timeline.snapshot(name)

    def rollback(self, name: str) -> Snapshot:
        """Return to a snapshot and end any hold. The state that it replaces is kept as the snapshot returned."""
        name = check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            self._safeguards.end_burst()
            self._safeguards.clear_alarm()
            return timeline.rollback(name)

    def delete_snapshot(self, name: str) -> None:
        name = check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            timeline.snapshots.remove(name)

    def resume(self) -> None:
        """Answer a drift alarm by going on from here."""
        with self._turn as timeline, timeline.transaction():
            if self._safeguards.alarm:
                self._safeguards.clear_alarm()
                timeline.history.record("resume")

    def rename(self, old: str, new: str) -> None:
        self._change("rename", old, new=check_label_name(new))

    def protect(self, label: str) -> None:
        """Keep what was learned about a label from decaying, and refuse lessons that contradict it."""
        self._change("protect", label)

    def unprotect(self, label: str) -> None:
        self._change("unprotect", label)

    def unlearn(self, samples: Iterable[Sample], label: str) -> Unlearned:
        """Learn that things like these samples are not `label`. It can be undone."""
        embeddings = self._embed_all(samples, 1, limits.UNLEARN_SAMPLES)
        return cast(Unlearned, self._change("unlearn", label, embeddings).unlearned)

    def forget(self, label: str) -> None:
        """Erase a label from the head, the history and every snapshot. It cannot be undone, and it clears undo."""
        self._require_task("classify", "forget")
        name = check_label_name(label)
        with self._turn as timeline:
            self._safeguards.end_burst()
            erase_label(timeline, name)

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write the whole learner to one portable file."""
        target = check_path(path)
        with self._turn as timeline:
            self._leave_complete()
            write_backup(timeline.database, target)

    @staticmethod
    def restore(backup: str | os.PathLike[str], path: str | os.PathLike[str], replace: bool = False) -> None:
        """Check a backup and make it the learner at `path`, which must not be open."""
        restore_backup(check_path(backup), check_path(path), replace)

    def close(self) -> None:
        """Leave a checkpoint and give up the file. Closing twice does no harm."""
        with self._turn.lock:
            database = self._timeline.database
            try:
                if database.path and not database.closed:
                    self._leave_complete()
            finally:
                database.close()

    def _change(
        self,
        kind: ChangeKind,
        label: str,
        embeddings: tuple[Embedding, ...] = (),
        new: str | None = None,
    ) -> Outcome:
        self._require_task("classify", kind)
        name = check_label_name(label)
        with self._turn as timeline, timeline.transaction():
            settings = timeline.settings
            return timeline.apply(Change(kind, name, settings.max_decay, settings.sequential, embeddings, new=new))

    def _embed_all(self, samples: Iterable[Sample], least: int, most: int) -> tuple[Embedding, ...]:
        embeddings = []
        for index, sample in enumerate(check_samples(samples, least, most)):
            try:
                embeddings.append(self._backbone.embed(sample))
            except InputError as error:
                raise InputError(f"The sample at index {index}: {error}") from error
        return tuple(embeddings)

    def _require_task(self, task: Task, verb: str) -> None:
        if self.task != task:
            raise StateError(f"`{verb}` is for a learner whose task is {task!r}, and this one's is {self.task!r}.")

    def _leave_complete(self) -> None:
        self._timeline.checkpoint()
        self._save_answers(self._timeline.answers.unsaved)

    def _save_answers(self, ids: list[str]) -> None:
        try:
            self._timeline.answers.commit(ids)
        except StorageError as error:  # Asking goes on when the disk is full.
            _logger.warning("The latest answers take feedback only until the learner is closed. %s", error)


def backbone_of(learner: Learner) -> Backbone:
    """Internal: for the shells, which show the download that a learner from elsewhere makes at its first sample."""
    return learner._backbone


class _Turn:
    """One thread's turn at an open learner. Embedding happens before it, so slow backbones run side by side."""

    def __init__(self, timeline: Timeline) -> None:
        self.lock = threading.RLock()
        self._timeline = timeline

    def __enter__(self) -> Timeline:
        self.lock.acquire()
        if self._timeline.database.closed:
            self.lock.release()
            raise StateError("This learner is closed. Open it again to go on.")
        return self._timeline

    def __exit__(self, *_: object) -> None:
        self.lock.release()

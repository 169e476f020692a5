"""`Learner`: checks what arrives, embeds it, and hands it to the store."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import islice
from typing import Any, Literal, Self, cast

from edge_cl import limits, opening
from edge_cl.arguments import (
    check_group,
    check_id,
    check_ids,
    check_item,
    check_label,
    check_label_name,
    check_origin,
    check_samples,
    check_snapshot_name,
    each,
    import_group,
)
from edge_cl.backbones import CATALOGUE
from edge_cl.backbones.base import Backbone
from edge_cl.batches import attempts
from edge_cl.errors import BlankSampleError, InputError, NotFoundError, StateError, quote
from edge_cl.kinds import kind_named
from edge_cl.learner import reteaching
from edge_cl.learner.advising import Adviser, TextAdvice
from edge_cl.learner.ahead import Ready, embedded_ahead
from edge_cl.learner.importing import Commits
from edge_cl.learner.preparing import Prepared, Preparer, is_as_taught
from edge_cl.learner.turn import Turn
from edge_cl.learner.waiting import Waiting
from edge_cl.regions import Box, Layout
from edge_cl.results import (
    Answer,
    Check,
    Event,
    FilesTaught,
    Frozen,
    Imported,
    Kept,
    Lesson,
    Merged,
    Preview,
    Ranked,
    Snapshot,
    Span,
    Status,
    Taught,
    Understood,
    Unlearned,
)
from edge_cl.scene import Scene
from edge_cl.scene.camera import judged, of_frame
from edge_cl.settings import check_count, check_settings
from edge_cl.spans.lessons import taught_lengths, taught_swings
from edge_cl.state import Change, checking, reading
from edge_cl.state.changes import ChangeKind
from edge_cl.state.state import VOTES, Outcome
from edge_cl.store import layouts
from edge_cl.store.answers import Asked
from edge_cl.store.backups import restore_backup, write_backup
from edge_cl.store.erasure import erase_label, erase_lessons
from edge_cl.store.events import Record
from edge_cl.store.files import check_path
from edge_cl.store.lessons import Offer
from edge_cl.store.store import Store
from edge_cl.store.timeline import Timeline
from edge_cl.types import Embedding, Kind, Label, OnDrift, Sample, Task, Vector, Views
from edge_cl.views import joined

AnyPath = str | os.PathLike[str]
Auto = Literal["auto"]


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
        unknown_threshold: float | Auto | None = None,
        min_confidence: float | Auto | None = None,
        caution: float | Auto | None = None,
        on_drift: OnDrift | None = None,
        period: float | None = None,
        undo_depth: int | None = None,
        keep_samples: bool | None = None,
        crop: Box | Sequence[float] | None = None,
        regions: Mapping[str, Box | Sequence[float]] | None = None,
        device: str | os.PathLike[str] | None = None,
    ) -> None:
        given = check_settings({name: value for name, value in locals().items() if name not in ("self", "path")})
        file = None if path in (None, ":memory:") else check_path(path)
        self._timeline, self._backbone = opening.open_parts(file, given)
        self._turn = Turn(self._timeline)
        # A learner that is dropped, or still open when the program ends, is closed too, so that its ids survive.
        weakref.finalize(self, self._turn.close_unless_forked, os.getpid())
        self._preparer = Preparer(self._backbone, self._timeline.settings)
        self._store = Store(self._timeline, self._preparer.embed_kept)
        self._adviser = Adviser(self._backbone)
        self._checked: tuple[int, Check] | None = None  # With the revision that it is of.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        path = self._timeline.database.path
        return f"Learner({path and str(path)!r}, backbone={self._backbone.name!r}, task={self.task!r})"

    @property
    def kind(self) -> Kind:
        """What its samples are: picture, sound, text, vector, row or motion."""
        return self._backbone.kind

    @property
    def task(self) -> Task:
        return self._timeline.settings.task

    @property
    def revision(self) -> int:
        """A number that is another after every change, and after reopening. Reading it never waits."""
        return self._timeline.revision

    @property
    def memory(self) -> int:
        """About how many bytes it holds, without its backbone. Reading it never waits."""
        return self._timeline.memory

    def configure(self, *, group: str | None = None, **settings: Any) -> None:
        """Change settings that are not fixed at creation. A change of crop or regions is a step of `undo`."""
        given, group = check_settings(settings), check_group(group)
        with self._turn as timeline:
            try:
                self._backbone = opening.reconfigure(timeline, given, group)
            finally:  # The settings stand even if wiping the samples found no room.
                self._follow_settings()

    def close(self) -> None:
        """Save the ids of the latest answers, and give up the file. Closing twice does no harm."""
        self._turn.close()

    # Asking

    def predict(self, sample: Sample, remember: bool = True, *, region: str | None = None) -> Answer:
        """Answer without learning or writing. With `remember`, the answer has an id for `feedback`.

        A learner with regions answers for each of them, unless one is named.
        """
        preparer = self._preparer
        try:
            if region is not None or isinstance(sample, Prepared) or not preparer.layout.regions:
                answer = self._answer(self.prepare(sample, region), remember)
                if answer.id:
                    self._adviser.on_samples([sample], [answer.id])
                return answer
            parts = self.prepare_parts(sample, list(preparer.layout.parts))
        except BlankSampleError as error:
            return Answer(reason=str(error), doubt="blank")
        answers = {part.region: self._answer(part, remember) for part in parts}
        whole = answers.pop(None, None) or of_frame(list(answers.values()))
        return replace(whole, regions={str(name): answer for name, answer in answers.items()})

    def rank(self, samples: Iterable[Sample]) -> list[Ranked]:
        """Order candidates, best first. Their ids are on disk when this returns."""
        self._require_task("rank", "rank")
        samples = check_samples(samples, 0, limits.ANSWERS)
        examples = list(map(self._preparer.example, self._prepare_all(samples)))
        with self._turn as timeline:
            scores = reading.rank_scores(timeline.state, tuple(example.embedding for example in examples))
            ranked = [Ranked(index, timeline.new_id(), score) for index, score in enumerate(scores)]
            for item in ranked:
                timeline.answers.remember(item.id, Asked(examples[item.index]))
            timeline.answers.save([item.id for item in ranked])
        self._adviser.on_samples(samples, [item.id for item in ranked])
        return sorted(ranked, key=lambda item: -item.score)

    def embed(self, sample: Sample, *, region: str | None = None) -> Vector:
        """The backbone's vector for a sample. That of a row is the numbers that the head reads."""
        prepared = sample if isinstance(sample, Prepared) else self._parts(sample, [region], None)[0]
        if self._backbone.joins_views:
            return joined(cast(Views, prepared.embedding))
        with self._turn as timeline:
            return timeline.state.vector(prepared.embedding)

    def scan(
        self,
        recording: Sample,
        *,
        rate: float | None = None,
        review: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> list[Span]:
        """List what is when in a long recording of sound or motion, as a watch would have heard it.

        `rate` is a recording of motion's readings a second, in place of its clock. With `review`, what has no label is
        listed too, and each span has an id for `feedback`. `progress` is called with the share that is done.
        """
        from edge_cl.spans.scanning import scan

        return scan(recording, self.status(), self.predict, rate, bool(review), progress)

    # Teaching. Changes with the same `group` are undone as one. An `origin` says where a lesson came from.

    def learn(
        self,
        sample: Sample,
        label: Label,
        id: str | int | None = None,
        *,
        group: str | None = None,
        origin: str | None = None,
        region: str | None = None,
        corrects: bool = False,
    ) -> Lesson:
        """Teach one sample. It is on disk when this returns. Retried with the same `id`, it counts once.

        `corrects` says that it is taught only because its answer was wrong or unsure.
        """
        return self._learn(sample, check_label(label, self.task), id, group, origin, region, bool(corrects))

    def learn_unknown(
        self,
        sample: Sample,
        id: str | int | None = None,
        *,
        group: str | None = None,
        origin: str | None = None,
        region: str | None = None,
    ) -> Lesson:
        """Teach that a sample is none of the labels."""
        self._require_task("classify", "learn_unknown")
        return self._learn(sample, None, id, group, origin, region, False)

    def feedback(self, id: str, label: Label | None, *, group: str | None = None, origin: str | None = None) -> Lesson:
        """Teach the sample behind an answer or a ranked item; the label None says that it is none of the labels.

        A repeat does nothing, and another label replaces the earlier one.
        """
        checked = None if label is None and self.task == "classify" else check_label(label, self.task)
        answer_id, group, origin = check_id(id), check_group(group), check_origin(origin)
        with self._turn:
            lesson = self._store.lessons.feedback(answer_id, checked, group, origin)
        advice = self._adviser.on_feedback(answer_id)
        return replace(lesson, advice=advice) if advice else lesson

    def learn_many(
        self,
        lessons: Iterable[tuple[Sample, Label] | tuple[Sample, Label, str]],
        snapshot: bool = True,
        *,
        group: str | None = None,
        origin: str | None = None,
        region: str | None = None,
    ) -> Imported:
        """Teach (sample, label) pairs in order, after an automatic snapshot. Bad items are listed and skipped.

        An item may have its own origin as a third. Whatever ends the import early has `imported`: what was kept.
        """
        group, origin = check_group(group) or import_group(), check_origin(origin)
        items = each(lessons, "(sample, label) pairs")
        self._preparer.layout.box(region)

        def offer(item: object, ready: Ready | None) -> Offer:
            sample, label, own_origin = check_item(item)
            label = check_label(label, self.task)
            example = self._preparer.example(self._prepare_lesson(sample, label, region, ready))
            return Offer(example, label, None, group, own_origin or origin)

        texts = TextAdvice(self._adviser)
        cores = 1 if region or self._preparer.layout else self._timeline.cores
        with closing(embedded_ahead(texts.noting(items), self._backbone, cores)) as ahead:
            offers = attempts(ahead, lambda pair: offer(*pair))
            imported = Commits(self._turn, self._store, bool(snapshot), group).run(offers)
        return replace(imported, advice=texts.advice())

    def learn_files(
        self, paths: AnyPath | Sequence[AnyPath], *, group: str | None = None, region: str | None = None, **options: Any
    ) -> FilesTaught:
        """Teach folders, archives or tables as `edge-cl learn` does, with its options for reading them."""
        from edge_cl.importing import learn_files

        return learn_files(self, paths, group, region, options)

    def preview_files(self, paths: AnyPath | Sequence[AnyPath], **options: Any) -> Understood:
        """Say how `learn_files` would read them. Nothing is taught."""
        from edge_cl.importing import preview_files

        return preview_files(self, paths, options)

    # Reviewing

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

    def status(self) -> Status:
        """Its settings, and how it is doing."""
        with self._turn as timeline:
            state = timeline.state
            kept = (
                timeline.samples.by_label(timeline.events.gone(timeline.version), state.labels)
                if timeline.settings.keep_samples
                else {}
            )
            undoable, next_undo, next_redo = self._store.undoing.outlook()
            return Status(
                **asdict(timeline.settings),
                kind=self.kind,
                lessons=state.lessons,
                labels=self.labels,
                protected=list(state.labels.protected),
                columns=list(state.columns.names),
                left_out=state.columns.left_out,
                accuracy=state.tally.accuracy,
                error=state.tally.error,
                forgetting=reading.forgetting(state),
                curve=list(state.tally.curve),
                undoable=undoable,
                alarm=self._store.alarms.current(),
                held=self._store.alarms.held,
                samples={_name(label): len(samples) for label, samples in kept.items() if label is not None},
                advice=list(self._advice(timeline)),
                window=reading.window(state),
                next_undo=next_undo,
                next_redo=next_redo,
                final=None if undoable else timeline.final,
                label_ids={label.name: label.id for label in state.labels},
                joined_ids={other: label.id for label in state.labels for other in label.joined},
                region_ids=layouts.region_ids(timeline),
                span=state.tally.span and list(state.tally.span),
                lengths=taught_lengths(state),
                swings=taught_swings(state),
            )

    def check(self) -> Check:
        """How well it knows its labels now, without a test set."""
        with self._turn as timeline:
            if self._checked is None or self._checked[0] != timeline.revision:
                self._checked = timeline.revision, checking.check(timeline.state)
            return deepcopy(self._checked[1])

    def history(self, limit: int | None = None, grouped: bool = False) -> list[Event]:
        """The latest lessons, alarms, rollbacks and other events, oldest first. If `grouped`, a group is one."""
        count = limits.HISTORY if limit is None else min(check_count("limit", limit, 0), limits.HISTORY)
        with self._turn as timeline:
            return timeline.events.latest(count, timeline.version, timeline.state.labels, bool(grouped))

    def lessons(
        self,
        label: Label | None = None,
        *,
        ids: Iterable[str | int] | None = None,
        unknown: bool = False,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Taught]:
        """The lessons that stand, newest first: all, one label's, the `unknown` ones, or those with these `ids`.

        To go on from a page of them, give the `number` of its last as `before`.
        """
        label = None if label is None else check_label(label, self.task)
        wanted = None if ids is None else set(check_ids(ids, 0))
        before = None if before is None else check_count("before", before, 0)
        limit = None if limit is None else check_count("limit", limit, 0, 2**31)

        def fits(lesson: Taught) -> bool:
            has_label = lesson.label == label or (label is None and not unknown)
            return has_label and (wanted is None or lesson.id in wanted) and (before is None or lesson.number < before)

        with self._turn:
            return list(islice(filter(fits, self._store.editing.lessons()), limit))

    def sample(self, id: str | int) -> Kept:
        """The small copy of a lesson's sample, as it was taught."""
        lesson_id = check_id(id)
        with self._turn as timeline:
            lesson, stands = timeline.events.lesson(timeline.version, "id = ?", lesson_id)
            copy = timeline.samples.get(lesson.sample) if lesson and stands else None
        if copy is None:
            raise NotFoundError(
                f"No sample is kept for the lesson {quote(lesson_id)}. "
                "With keep_samples on, the latest of each label are."
            )
        return Kept(*self._preparer.shown(copy))

    # Whole labels

    def rename(self, old: str, new: str, *, group: str | None = None) -> None:
        self._change("rename", old, group, new=check_label_name(new))

    def merge_labels(self, old: str, new: str, *, group: str | None = None) -> None:
        """Give all of the label `old` to the label `new`. It can be undone."""
        if check_label_name(old) == (new := check_label_name(new)):
            raise InputError(f"The label {quote(new)} cannot be joined to itself. Name two different labels.")
        self._change("merge_labels", old, group, new=new)

    def protect(self, label: str, *, group: str | None = None) -> None:
        """Keep what was learned about a label from decaying, and refuse lessons that contradict it."""
        self._change("protect", label, group)

    def unprotect(self, label: str, *, group: str | None = None) -> None:
        self._change("unprotect", label, group)

    def unlearn(
        self, samples: Iterable[Sample], label: str, *, group: str | None = None, region: str | None = None
    ) -> Unlearned:
        """Learn that things like these samples are not `label`. It can be undone."""
        samples = check_samples(samples, 1, limits.UNLEARN_SAMPLES)
        embeddings = tuple(each.embedding for each in self._prepare_all(samples, region))
        return cast(Unlearned, self._change("unlearn", label, group, embeddings).unlearned)

    def forget(self, label: str) -> None:
        """Erase a label and its lessons from every file, at once. This is final, and `undo` stops at it."""
        self._require_task("classify", "forget")
        name = check_label_name(label)
        with self._turn as timeline:
            self._store.automatic.end_burst()
            erase_label(timeline, self._store.editing, name)

    # Taking back

    def undo(self, steps: int = 1, group: str | None = None, *, expect: int | None = None) -> list[Event]:
        """Take back the last steps, or the changes of one `group`, exactly. Return their events, newest first.

        With `expect`, it is refused unless that is the `number` of `status().next_undo`.
        """
        steps, group = check_count("steps", steps, 1, limits.UNDO_DEPTH), check_group(group)
        if group and (steps != 1 or expect is not None):
            raise InputError("A group was given with steps or `expect`. Undo either the last steps, or one group.")
        with self._going_back() as store:
            return store.undoing.undo_group(group) if group else store.undoing.undo(steps, _check_expected(expect))

    def redo(self, steps: int = 1, *, expect: int | None = None) -> list[Event]:
        """Bring back what `undo` took, until the next other change. Return its events, oldest first."""
        steps = check_count("steps", steps, 1, limits.UNDO_DEPTH)
        with self._going_back() as store:
            return store.undoing.redo(steps, _check_expected(expect))

    def retract(self, id: str | int, erase: bool = False, *, group: str | None = None) -> Event:
        """Take back one lesson, as a step that can be undone. With `erase` it is overwritten at once, for good."""
        return self.retract_many([check_id(id)], erase, group=group)[0]

    def retract_many(self, ids: Iterable[str | int], erase: bool = False, *, group: str | None = None) -> list[Event]:
        """Take back several lessons as one step: all of them or, if one is refused, none."""
        checked, group = check_ids(ids, 1), check_group(group)
        with self._turn as timeline:
            editing = self._store.editing
            lessons = editing.find(checked, standing=not erase)
            events = [replace(event, undone=True) for event in editing.shown(lessons)]
            self._store.automatic.end_burst()
            if erase:
                erase_lessons(timeline, editing, lessons)
            else:
                with timeline.transaction():
                    editing.retract(lessons, group, timeline.settings.undo_depth)
        return events

    def relabel(self, ids: Iterable[str | int], label: Label | None, *, group: str | None = None) -> list[Lesson]:
        """Give lessons another label, or None for none of the labels. They keep their ids. It is one `undo`."""
        checked = None if label is None and self.task == "classify" else check_label(label, self.task)
        lesson_ids, group = check_ids(ids, 1), check_group(group) or self._timeline.new_id()
        with self._going_back() as store:
            store.alarms.refuse_if_held()
            return store.editing.relabel(lesson_ids, checked, group)

    def snapshot(self, name: str | None = None) -> Snapshot:
        """Keep the present state under a name."""
        name = None if name is None else check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            return self._store.rollbacks.snapshot(name)

    def preview_rollback(self, name: str) -> Preview:
        """What `rollback` would do to the lessons."""
        name = check_snapshot_name(name)
        with self._turn:
            return self._store.alarms.preview(name)

    def rollback(
        self, name: str, keep: bool = True, *, group: str | None = None, expect: int | None = None
    ) -> Snapshot:
        """Return to a snapshot and end any hold. The state that it replaces is the snapshot returned.

        That stays until it is deleted if it has lessons that no other has, unless `keep` is false. With `expect`, a
        preview's `number`, it is refused if anything has changed since that preview.
        """
        name, group, expect = check_snapshot_name(name), check_group(group), _check_expected(expect)
        with self._going_back() as store:
            return store.alarms.rollback(name, bool(keep), group, expect)

    def delete_snapshot(self, name: str) -> None:
        name = check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            self._store.rollbacks.delete(name)

    def resume(self) -> None:
        """Answer a drift alarm by going on from here."""
        with self._turn as timeline, timeline.transaction():
            self._store.alarms.resume()

    # Other files and learners

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write the whole learner to one portable file."""
        target = check_path(path)
        with self._turn as timeline:
            timeline.checkpoint()
            timeline.answers.save(timeline.answers.unsaved)
            write_backup(timeline.database, target)

    @staticmethod
    def restore(backup: str | os.PathLike[str], path: str | os.PathLike[str], replace: bool = False) -> None:
        """Check a backup and make it the learner at `path`, which must not be open."""
        restore_backup(check_path(backup), check_path(path), replace)

    def reteach(self, path: str | os.PathLike[str], **settings: Any) -> Imported:
        """Make a new learner at `path` from the kept samples. It has this one's settings, but for those given."""
        target, given = check_path(path), check_settings(settings)
        with self._turn as timeline:
            lessons, total = list(self._store.editing.lessons()), timeline.state.lessons + timeline.state.unknowns
            chosen, protected = reteaching.settings_for(timeline, lessons, given)
        unguarded: dict[str, Any] = chosen | {"on_drift": "warn"}
        with reteaching.drafting(target) as draft, Learner(draft, **unguarded) as new:
            if new.kind != self.kind:
                raise InputError(f"The samples are of the kind {self.kind}, and that backbone takes {new.kind}.")
            kept = reteaching.kept_offers(self._turn, lessons, new._preparer)
            imported = Commits(new._turn, new._store, False, None).run(kept)
            reteaching.settle_in(new, protected, chosen["on_drift"])
        return replace(imported, alarms=[], advice=reteaching.advice(lessons, total, imported))

    def freeze(self, path: str | os.PathLike[str], *, frigate: bool = False, labelmap: bool = False) -> Frozen:
        """Write the learner as it stands, backbone included, to one `.onnx` or `.tflite` file.

        `labelmap` also writes its labels to `labelmap.txt` beside it. With `frigate`, `path` is a folder, which gets
        the two files that Frigate's custom classification loads.
        """
        from edge_cl.freezing import check_target, freeze

        target = check_target(path, frigate, labelmap)
        with self._turn as timeline:
            return freeze(timeline.state, self._backbone, target)

    def share(self, path: str | os.PathLike[str]) -> None:
        """Write what it knows, for another's `merge`: no samples, history or ids."""
        from edge_cl.learner import sharing

        target = check_path(path)
        with self._turn as timeline:
            sharing.share(timeline, target)

    def merge(self, other: "str | os.PathLike[str] | Learner", cautious: bool = False) -> Merged:
        """Take in what another knows: a learner, or the path of one, of a backup or of what `share` wrote.

        It leaves a snapshot first, and is one `undo`. If `cautious`, what contradicts this learner is left out.
        """
        from edge_cl.learner import sharing

        source = other._turn if isinstance(other, Learner) else check_path(other)
        theirs = sharing.knowledge_in(source, self._timeline.database.path)
        with self._turn:
            return sharing.merge_into(self._store, theirs, bool(cautious))

    # For the shells and the benchmarks

    @property
    def backbone(self) -> Backbone:
        """Internal: the model that embeds its samples."""
        return self._backbone

    @property
    def waiting(self) -> Waiting:
        """Internal: a watch's frames that wait for a label."""
        return Waiting(self._turn)

    def prepare(self, sample: Sample, region: str | None = None) -> Prepared:
        """Internal: embed once, to ask about it or teach it later. It holds for as long as the crop and regions do."""
        return sample if isinstance(sample, Prepared) else self.prepare_parts(sample, [region])[0]

    def prepare_parts(self, sample: Sample, regions: Sequence[str | None]) -> list[Prepared]:
        """Internal: the same for several regions of one frame."""
        with self._turn as timeline:
            scene = timeline.state.scene
        return self._parts(sample, regions, scene)

    def shorten_log(self) -> None:
        """Internal: make the next opening quick, if this one was not."""
        with self._turn as timeline:
            timeline.shorten_log()

    def taught_layout(self) -> Layout:
        """Internal: the crop and regions that its lessons were taught through."""
        with self._turn as timeline:
            return layouts.taught_layout(timeline)

    def assume_taught_layout(self, layout: Layout) -> None:
        """Internal: if that is not on record, because a watch cut their pictures itself, it was this."""
        with self._turn as timeline, timeline.transaction():
            layouts.assume_taught_layout(timeline, layout)

    def _follow_settings(self) -> None:
        self._preparer = Preparer(self._backbone, self._timeline.settings)

    def _prepare_lesson(
        self, sample: Sample, label: Label | None, region: str | None, ready: Ready | None = None
    ) -> Prepared:
        if isinstance(sample, Prepared):
            if sample.sample is None or sample.sighting.serves_a_lesson:
                return sample
            sample, region = sample.sample, sample.region
        with self._turn as timeline:
            scene = timeline.state.scene_for(label)
        if ready:
            sample, embedding = ready[0], ready[1].result()
            if is_as_taught(embedding, scene):
                return Prepared(embedding, sample)
        return self._parts(sample, [region], scene, teaching=True)[0]

    def _parts(
        self, sample: Sample, regions: Sequence[str | None], scene: Scene | None, teaching: bool = False
    ) -> list[Prepared]:
        with self._turn as timeline:
            columns = timeline.state.columns.names
        return self._preparer.parts(kind_named(self.kind).fit(sample, columns), regions, scene, teaching)

    def _prepare_all(self, samples: Sequence[Sample], region: str | None = None) -> Iterator[Prepared]:
        cores = self._timeline.cores if self.kind == "text" and region is None else 1
        with closing(embedded_ahead(((sample,) for sample in samples), self._backbone, cores)) as ahead:
            for index, (_, ready) in enumerate(ahead):
                try:
                    yield Prepared(ready[1].result(), ready[0]) if ready else self.prepare(samples[index], region)
                except InputError as error:
                    raise InputError(f"The sample at index {index}: {error}") from error

    def _require_task(self, task: Task, verb: str) -> None:
        if self.task != task:
            raise StateError(f"`{verb}` is for a learner whose task is {task!r}, and this one's is {self.task!r}.")

    def _answer(self, prepared: Prepared, remember: bool) -> Answer:
        example = self._preparer.example(prepared) if remember else None
        with self._turn as timeline:
            answer_id = timeline.new_id() if example else None
            answer = reading.answer(timeline.state, prepared.embedding, answer_id, prepared.sighting.allowance)
            answer = judged(answer, timeline.state.scene, prepared.embedding, prepared.sighting, bool(prepared.region))
            if example and answer.id:
                timeline.answers.remember(answer.id, Asked(example, self.task == "classify", answer.label))
            return answer

    def _learn(
        self,
        sample: Sample,
        label: Label | None,
        id: str | int | None,
        group: str | None,
        origin: str | None,
        region: str | None,
        corrects: bool,
    ) -> Lesson:
        lesson_id, group, origin = None if id is None else check_id(id), check_group(group), check_origin(origin)
        prepared = self._prepare_lesson(sample, label, region)
        # Each lesson refines how a knock is measured, so a retry of this one need not get the very same embedding.
        if (
            prepared.sighting.knock
            and lesson_id
            and (same := self.lessons(label, ids=[lesson_id], unknown=label is None))
        ):
            return Lesson(lesson_id, repeated=True, group=same[0].group)
        example = self._preparer.example(prepared)
        with self._turn:
            lesson = self._store.lessons.learn(Offer(example, label, lesson_id, group, origin, corrects))
        advice = self._adviser.on_samples([sample])
        return replace(lesson, advice=advice) if advice else lesson

    def _change(
        self,
        kind: ChangeKind,
        label: str,
        group: str | None,
        embeddings: tuple[Embedding, ...] = (),
        new: str | None = None,
    ) -> Outcome:
        self._require_task("classify", kind)
        name, group = check_label_name(label), check_group(group)
        with self._turn as timeline, timeline.transaction():
            settings = timeline.settings
            change = Change(kind, name, settings.max_decay, settings.sequential, embeddings, new=new)
            detail = {"new": new} if new else {}
            if kind == "merge_labels" and new in (labels := timeline.state.labels):
                detail["into"] = labels[labels.number(str(new))].id
            return timeline.apply(change, Record(kind, detail=detail, group=group))

    @contextmanager
    def _going_back(self) -> Iterator[Store]:
        with self._turn as timeline:
            self._store.automatic.end_burst()
            with timeline.transaction():
                yield self._store
            self._follow_settings()

    def _advice(self, timeline: Timeline) -> Iterator[str]:
        layout, gain = timeline.database.get("stale_layout"), timeline.database.get("afresh")
        if gain:
            yield gain
        elif self.kind == "picture" and self._backbone.name in CATALOGUE and "grid" not in self._backbone.identity:
            yield (
                "This learner reads each picture only as a whole. A new one, taught afresh, would learn where to look: "
                "it needs far fewer lessons for a small difference, and is less upset by the light."
            )
        if layout and 0 < timeline.state.lessons < 2 * layout["lessons"]:
            yield (
                "Most of its lessons are from before its crop or regions changed, so answers may be wrong. "
                "Teach every label again, teach a new learner from its kept samples, or change back."
            )


def _check_expected(expect: object) -> int | None:
    return None if expect is None else check_count("expect", expect, 0)


def _name(label: Label) -> str:
    return label if isinstance(label, str) else VOTES[bool(label)]

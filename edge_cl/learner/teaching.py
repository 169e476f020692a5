"""The verbs that teach."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from edge_cl.arguments import check_group, check_id, check_item, check_label, check_origin, each, import_group
from edge_cl.errors import EdgeCLError, InputError, interrupted, stopped_after
from edge_cl.learner.core import Core
from edge_cl.results import Imported, Lesson
from edge_cl.store.lessons import Offer
from edge_cl.types import Label, Sample

_BATCH = 64


class Teaching(Core):
    """Changes with the same `group` are undone as one. An `origin` says where a lesson came from, for its owner."""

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
        items, advice = each(lessons, "(sample, label) pairs"), list[str | None]()
        self._preparer.layout.box(region)

        def offers() -> Iterator[Offer | InputError]:
            samples: list[Any] = []
            for item in items:
                try:
                    sample, label, own_origin = check_item(item)
                    label = check_label(label, self.task)
                    example = self._preparer.example(self._prepare(sample, region))
                except InputError as error:
                    yield error
                    continue
                if isinstance(sample, str):
                    samples.append(sample)
                if len(samples) == _BATCH:
                    advice.append(self._adviser.on_samples(samples))
                    samples = []
                yield Offer(example, label, None, group, own_origin or origin)
            advice.append(self._adviser.on_samples(samples))

        imported = self._import(offers(), bool(snapshot), group)
        return replace(imported, advice=next(filter(None, advice), None))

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
        example = self._preparer.example(self._prepare(sample, region))
        with self._turn:
            lesson = self._store.lessons.learn(Offer(example, label, lesson_id, group, origin, corrects))
        advice = self._adviser.on_samples([sample])
        return replace(lesson, advice=advice) if advice else lesson

    def _import(self, offers: Iterable[Offer | InputError], snapshot: bool, group: str | None) -> Imported:
        imported, waiting = Imported(0, [], None, [], group), list[tuple[int, Offer | InputError]]()

        def commit() -> None:
            nonlocal imported, waiting
            batch, waiting = waiting, []
            if not batch:
                return
            with self._turn as timeline:
                start, taught = timeline.history.last_number(), imported
                try:
                    with timeline.transaction():
                        taught, hold = self._store.lessons.learn_batch(batch, imported, snapshot)
                    imported = taught
                except BaseException:
                    if timeline.history.last_number() > start:  # Ctrl-C came while the disk took the commit, or after.
                        imported = taught
                    raise
            if hold:
                raise hold

        try:
            try:
                for item in enumerate(offers):
                    waiting.append(item)
                    if len(waiting) == _BATCH:
                        commit()
            finally:  # What was read before an interruption is kept.
                commit()
            with self._turn.lock:
                if not self._timeline.database.closed:
                    self._timeline.after_import(imported.lessons)
        except EdgeCLError as error:
            raise interrupted(error, imported) from error
        except BaseException as error:
            error.imported = imported  # type: ignore[attr-defined]
            error.add_note(stopped_after(imported))
            raise
        return imported

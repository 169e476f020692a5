"""What an owner does to a watch. A lesson is bound to the very sample that was shown."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from edge_cl.arguments import check_label
from edge_cl.errors import StateError, quote
from edge_cl.kinds.base import SmallCopy
from edge_cl.regions import Box, Effect, Layout, effect
from edge_cl.results import Event, Lesson, Status
from edge_cl.settings import check_settings
from edge_cl.sources.change import Thumbnail, is_same_scene
from edge_cl.sources.frames import Frame
from edge_cl.sources.learners import layout_of
from edge_cl.sources.watch import Watch
from edge_cl.types import Label, Sample

_DOUBLE_TAP_SECONDS = 1.0


class _Tap(NamedTuple):
    """The last lesson of a part, and what it showed."""

    lesson: str
    frame: int
    box: Box | None
    thumbnail: Thumbnail | None
    time: float


class Teacher:
    """A label of None means that the sample is none of the labels. A lesson whose `id` is known counts only once."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._taps: dict[str | None, _Tap] = {}

    def show(self) -> Frame:
        """The current frame, as a file. It can be taught by its number for a while."""
        return self.watch.kept.show(self._current())

    def show_unsure(self, id: int, whole: bool = False) -> SmallCopy:
        question = self.watch.kept.question(id)
        return question.frame.part(None if whole else question.about.box, question.knock)

    def teach(
        self,
        label: Label | None,
        number: int | None = None,
        region: str | None = None,
        id: str | None = None,
        group: str | None = None,
    ) -> Lesson:
        """Teach the current frame, or the one with that number. A numbered frame makes one lesson, however often."""
        watch = self.watch
        with self._turn() as status:
            if repeated := self._repeated([id]):
                return repeated[0]
            judge, box = watch.judge, watch.judge.layout.box(region)
            label = None if label is None else check_label(label, status.task)
            is_current = number is None or (judge.frame is not None and judge.frame.number == number)
            frame = self._current() if number is None or is_current else watch.kept.shown(number)
            tap = _Tap("", frame.number, box, frame.thumbnails.get(region), watch.clock())
            if number is not None and (earlier := self._tap_again(self._taps.get(region), tap, label, group)):
                return earlier
            part, sample = judge.parts.get(region), frame.sample
            if part and is_current:
                if part.frame != frame.number:
                    judge.look(frame, [part], watch.clock())
                with watch.borrow() as learner:
                    sample = learner.for_lesson(part.prepared, sample)
            corrects = bool(part and status.task == "classify" and part.verdict.label != label)
            lesson = self._learn(sample, label, id, region=region, group=group, corrects=corrects)
            watch.kept.answer(lesson.id, watch.kept.like(frame, region, part.weights if part else None))
            self._taps[region] = tap._replace(lesson=lesson.id)
            return lesson

    def teach_unsure(self, ids: list[int], label: Label | None, id: str | None, group: str | None) -> list[Lesson]:
        """Teach waiting samples, which then wait no more. Several are one group, and are undone as one."""
        kept, ids = self.watch.kept, list(dict.fromkeys(ids))
        names = [id] if len(ids) == 1 else [id and f"{id}-{one}" for one in ids]
        group = group or (secrets.token_hex(8) if len(ids) > 1 else None)
        with self._turn():
            lessons = self._repeated(names)
            done = {lesson.id for lesson in lessons}
            chosen = [(name, kept.question(one)) for name, one in zip(names, ids, strict=True) if name not in done]
            for name, question in chosen:
                sample, region = question.frame.sample, question.about.region
                lessons.append(self._learn(sample, label, name, region=region, group=group, corrects=True))
                kept.answer(lessons[-1].id, [question])
            return lessons

    def dismiss(self, id: int) -> None:
        with self._turn():
            self.watch.kept.remove([self.watch.kept.question(id)])

    def undo(self) -> list[Event]:
        """Take back the learner's last change."""
        with self._turn(), self.watch.borrow() as learner:
            return self._changed("undo", learner.verbs.undo())

    def redo(self) -> list[Event]:
        with self._turn(), self.watch.borrow() as learner:
            return self._changed("redo", learner.verbs.redo())

    def set_layout(
        self,
        settings: Mapping[str, Any],
        preview: bool = False,
        group: str | None = None,
        expect: Mapping[str, Any] | None = None,
    ) -> Effect:
        """Give the learner that `crop` or those `regions`, and say what it means for its lessons.

        Nothing changes unless it has what was to `expect`, so that one editor cannot wipe out another's work.
        """
        with self._turn() as status:
            if status.kind != "picture":
                raise StateError(f"{quote(self.watch.name)} takes no pictures, so it has no crop or regions.")
            before = layout_of(status)
            after = replace(before, **check_settings(settings))
            if after == before:
                return effect(after, after, status.lessons)
            if expect is not None and Layout(**check_settings(expect)) != before:
                raise StateError("The crop or regions were changed elsewhere meanwhile. Look at them, and try again.")
            with self.watch.borrow() as learner:
                outcome = learner.effect_of(status, after)
                if not preview:
                    learner.set_layout(after, group)
                    self._changed("configure", None)
            return outcome

    @contextmanager
    def _turn(self) -> Iterator[Status]:
        """Act on the learner as it is now, and show the outcome before answering."""
        watch = self.watch
        with watch.turn():
            watch.catch_up()
            if watch.status is None:
                raise StateError(watch.state.problem)
            try:
                yield watch.status
            finally:
                watch.catch_up()

    def _tap_again(self, last: _Tap | None, tap: _Tap, label: Label | None, group: str | None) -> Lesson | None:
        """A double tap repeats the last lesson. Another label for the very same frame corrects it."""
        if last is None or last.box != tap.box:
            return None
        is_same_frame = last.frame == tap.frame
        is_double = tap.time - last.time < _DOUBLE_TAP_SECONDS and is_same_scene(last.thumbnail, tap.thumbnail)
        if not (is_same_frame or is_double):
            return None
        with self.watch.borrow() as learner:
            for taught in learner.verbs.lessons(ids=[last.lesson]):
                if taught.label == label:
                    return Lesson(taught.id, True, group=taught.group)
                if is_same_frame and taught.editable:
                    return self._changed("relabel", learner.verbs.relabel([taught.id], label, group=group))[0]
        return None

    def _learn(self, sample: Sample, label: Label | None, id: str | None, corrects: bool, **about: Any) -> Lesson:
        with self.watch.borrow() as learner:
            if label is None:
                return self._changed("learn_unknown", learner.verbs.learn_unknown(sample, id, origin="watch", **about))
            lesson = learner.verbs.learn(sample, label, id, origin="watch", corrects=corrects, **about)
            return self._changed("learn", lesson)

    def _changed(self, verb: str, result: Any) -> Any:
        self.watch.learners.changed(self.watch.name, verb, result)
        self.watch.hear(verb)
        return result

    def _repeated(self, ids: list[str | None]) -> list[Lesson]:
        """Their samples may be gone by now."""
        if not any(ids):
            return []
        with self.watch.borrow() as learner:
            return [Lesson(one.id, True, group=one.group) for one in learner.verbs.lessons(ids=list(filter(None, ids)))]

    def _current(self) -> Frame:
        if (frame := self.watch.judge.frame) is None:
            raise StateError(self.watch.state.problem or "The source has given nothing yet. Try again when it has.")
        return frame

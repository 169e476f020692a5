"""What an owner does to a watch. A lesson is bound to the very sample that was shown."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.base import SmallCopy
from edge_cl.regions import Effect, effect
from edge_cl.results import Event, Lesson, Status
from edge_cl.settings import check_settings
from edge_cl.sources.frames import Frame, part_of
from edge_cl.sources.layouts import effect_of, layout_of, set_layout
from edge_cl.sources.learners import with_sample
from edge_cl.sources.watch import Watch
from edge_cl.types import Sample

_SHOWN_FRAMES = 60
_SHOWN_BYTES = 16 * 2**20


class Teacher:
    """A label of None means that the sample is none of the labels. A lesson whose `id` is known counts only once."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._shown: OrderedDict[int, Frame] = OrderedDict()
        self._showing = threading.Lock()

    def show(self) -> Frame:
        """The current frame, as a file. It is kept a while, so that it can be taught when others have followed."""
        frame = self._current()
        shown = replace(frame, sample=kind_named(frame.kind).from_file(frame.file.content))
        shown.file = frame.file
        with self._showing:
            self._shown[frame.number] = shown
            sizes = [len(one.file.content) for one in self._shown.values()]
            while len(sizes) > _SHOWN_FRAMES or sum(sizes[:-1]) > _SHOWN_BYTES:
                self._shown.popitem(last=False)
                del sizes[0]
        return shown

    def show_unsure(self, id: int) -> SmallCopy:
        waiting = self.watch.unsure.get(id)
        return part_of(waiting.file, waiting.box)

    def teach(
        self,
        label: str | None,
        number: int | None = None,
        region: str | None = None,
        id: str | None = None,
        group: str | None = None,
    ) -> Lesson:
        """Teach the current frame, or the one with that number."""
        watch = self.watch
        with self._turn():
            if repeated := self._repeated([id]):
                return repeated[0]
            scene = watch.scene
            scene.layout.box(region)
            frame = self._current() if number is None else self._find(number)
            part, sample = scene.parts.get(region), frame.sample
            if part and frame is scene.frame:
                if part.frame != frame.number:
                    scene.look(frame, [part], watch.clock())
                sample = with_sample(part.prepared, sample)
            corrects = bool(part and part.answered != label)
            lesson = self._learn(sample, label, id, region=region, group=group, corrects=corrects)
            watch.unsure.answer(lesson.id, watch.unsure.like(frame, region, part.weights if part else None))
            return lesson

    def teach_unsure(self, ids: list[int], label: str | None, id: str | None, group: str | None) -> list[Lesson]:
        """Teach waiting samples, which then wait no more. Several are one group, and are undone as one."""
        watch, ids = self.watch, list(dict.fromkeys(ids))
        names = [id] if len(ids) == 1 else [id and f"{id}-{one}" for one in ids]
        group = group or (secrets.token_hex(8) if len(ids) > 1 else None)
        with self._turn():
            lessons = self._repeated(names)
            done = {lesson.id for lesson in lessons}
            chosen = [(name, watch.unsure.get(one)) for name, one in zip(names, ids, strict=True) if name not in done]
            for name, waiting in chosen:
                sample = kind_named(watch.scene.kind).from_file(waiting.file.content)
                lessons.append(
                    self._learn(sample, label, name, region=waiting.about.region, group=group, corrects=True)
                )
                watch.unsure.answer(lessons[-1].id, [waiting])
            return lessons

    def dismiss(self, id: int) -> None:
        with self._turn():
            dismissed = self.watch.unsure.get(id)
            self.watch.unsure.keep(lambda one: one is not dismissed)

    def undo(self) -> list[Event]:
        """Take back the learner's last change."""
        with self._turn(), self.watch.borrow() as learner:
            return self._changed("undo", learner.undo())

    def set_layout(self, settings: dict[str, Any], preview: bool = False) -> Effect:
        """Give the learner that `crop` or those `regions`, and say what it means for its lessons."""
        with self._turn() as status:
            if status.kind != "picture":
                raise StateError(f"{quote(self.watch.name)} takes no pictures, so it has no crop or regions.")
            after = replace(layout_of(status), **check_settings(settings))
            if after == layout_of(status):
                return effect(after, after, status.lessons)
            with self.watch.borrow() as learner:
                outcome = effect_of(learner, status, after)
                if not preview:
                    set_layout(learner, after)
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

    def _learn(self, sample: Sample, label: str | None, id: str | None, corrects: bool, **about: Any) -> Lesson:
        with self.watch.borrow() as learner:
            if label is None:
                return self._changed("learn_unknown", learner.learn_unknown(sample, id, origin="watch", **about))
            return self._changed("learn", learner.learn(sample, label, id, origin="watch", corrects=corrects, **about))

    def _changed(self, verb: str, result: Any) -> Any:
        self.watch.learners.changed(self.watch.name, verb, result)
        self.watch.hear(verb)
        return result

    def _repeated(self, ids: list[str | None]) -> list[Lesson]:
        """Their samples may be gone by now."""
        if not any(ids):
            return []
        with self.watch.borrow() as learner:
            return [Lesson(one.id, True, group=one.group) for one in learner.lessons(ids=list(filter(None, ids)))]

    def _current(self) -> Frame:
        if (frame := self.watch.scene.frame) is None:
            raise StateError(self.watch.state.problem or "The source has given nothing yet. Try again when it has.")
        return frame

    def _find(self, number: int) -> Frame:
        current = self.watch.scene.frame
        if frame := current if current and current.number == number else self._shown.get(number):
            return frame
        raise NotFoundError("That frame is gone. Teach the current one.")

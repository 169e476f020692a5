"""What all of a learner's verbs share: opening, settings, one thread's turn, and closing."""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from edge_cl.errors import InputError, StateError
from edge_cl.learner.advising import Adviser
from edge_cl.learner.preparing import Prepared, Preparer
from edge_cl.opening import open_parts, reconfigure
from edge_cl.regions import Box
from edge_cl.results import Check
from edge_cl.settings import check_settings
from edge_cl.store.files import check_path
from edge_cl.store.store import Store
from edge_cl.store.timeline import Timeline
from edge_cl.types import Kind, OnDrift, Sample, Task

Auto = Literal["auto"]


class Core:
    _open: ClassVar[weakref.WeakValueDictionary[Path, "Core"]] = weakref.WeakValueDictionary()
    """By path. A file that is open cannot be read a second time, so `merge` asks its learner."""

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
        undo_depth: int | None = None,
        keep_samples: bool | None = None,
        crop: Box | Sequence[float] | None = None,
        regions: Mapping[str, Box | Sequence[float]] | None = None,
        device: str | os.PathLike[str] | None = None,
    ) -> None:
        given = check_settings({name: value for name, value in locals().items() if name not in ("self", "path")})
        self._timeline, self._backbone = open_parts(None if path in (None, ":memory:") else check_path(path), given)
        self._turn = Turn(self._timeline)
        # A learner that is dropped, or still open when the program ends, is closed too, so that its ids survive.
        weakref.finalize(self, _close_unless_forked, self._turn, os.getpid())
        self._store = Store(self._timeline)
        self._preparer = Preparer(self._backbone, self._timeline.settings)
        self._adviser = Adviser(self._backbone)
        self._checked: tuple[int, Check] | None = None  # With the revision that it is of.
        if self._timeline.database.path:
            self._open[self._timeline.database.path] = self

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

    def configure(self, **settings: Any) -> None:
        """Change settings that are not fixed at creation."""
        self._configure(check_settings(settings))

    def close(self) -> None:
        """Save the ids of the latest answers, and give up the file. Closing twice does no harm."""
        self._turn.close()

    def _configure(self, given: dict[str, Any], as_taught: bool = False) -> None:
        with self._turn as timeline:
            try:
                self._backbone = reconfigure(timeline, given, as_taught)
            finally:  # The settings stand even if wiping the samples found no room.
                self._preparer = Preparer(self._backbone, timeline.settings)

    def _prepare(self, sample: Sample, region: str | None = None) -> Prepared:
        return sample if isinstance(sample, Prepared) else self._preparer.one(sample, region)

    def _prepare_all(self, samples: Iterable[Sample], region: str | None = None) -> Iterator[Prepared]:
        for index, sample in enumerate(samples):
            try:
                yield self._prepare(sample, region)
            except InputError as error:
                raise InputError(f"The sample at index {index}: {error}") from error

    def _require_task(self, task: Task, verb: str) -> None:
        if self.task != task:
            raise StateError(f"`{verb}` is for a learner whose task is {task!r}, and this one's is {self.task!r}.")


class Turn:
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

    def close(self) -> None:
        with self.lock:
            timeline = self._timeline
            try:
                if timeline.database.path and not timeline.database.closed:
                    timeline.answers.save(timeline.answers.unsaved)
            finally:
                timeline.close()


def _close_unless_forked(turn: Turn, pid: int) -> None:
    """The file belongs to the process that opened it."""
    if os.getpid() == pid:
        turn.close()

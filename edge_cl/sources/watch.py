"""One source's samples meet one learner. It has no thread of its own: it is shown frames and told that time passes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from edge_cl import limits
from edge_cl.devices import load_profile
from edge_cl.errors import EdgeCLError, StateError, quote
from edge_cl.kinds import kind_named
from edge_cl.results import Status
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.history import Entry, History, history_path
from edge_cl.sources.keeping import Keeper
from edge_cl.sources.layouts import ConfiguredLayout, effect_of, layout_of, set_layout
from edge_cl.sources.learners import AnyLearner, Learners
from edge_cl.sources.looking import suggest_crop
from edge_cl.sources.readers.folder import folder_kind
from edge_cl.sources.scene import Scene
from edge_cl.sources.state import CONNECTING, RegionState, WatchState
from edge_cl.sources.unsure import UnsureQueue
from edge_cl.types import Kind, Sample

_RETRY_SECONDS = 8
_CLOSE_SECONDS = 10
# Each run numbers its frames from its own multiple of this, so that a page that outlives it cannot teach another's.
_FRAMES_A_RUN = 10**10


class Watch:
    """Any thread may call it. `state` never waits, and `listeners` hear when availability or any label changes."""

    def __init__(
        self,
        name: str,
        config: WatchConfig,
        learners: Learners,
        folder: Path,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self.config, self.learners, self.clock = name, config, learners, clock
        self.borrow = partial(learners.borrow, name)
        self.listeners: list[Callable[[WatchState], None]] = []
        self.frames_seen = 0
        self.status: Status | None = None
        self.scene = Scene(config, config.kind or config.kinds[0], self.borrow)
        self.unsure = UnsureQueue()
        self.history = History(history_path(folder, name))
        self._configured = ConfiguredLayout(name, config.layout, self.history, folder)
        self._keeper = Keeper(self.unsure, self.borrow)
        self._run = self.history.recall("runs") or 0
        self.history.note("runs", self._run + 1)
        self._lock = threading.RLock()
        self._heard: set[str] = set()
        self._changes: set[str] = set()
        self._source_problem: str | None = CONNECTING
        self._frame_problem: str | None = None
        self._learner_problem: str | None = None
        self._notice: str | None = None
        self._bad_frames = 0
        self._closed = False
        self._alive_at = self._retry_at = clock()
        self._told: object = None
        self.state = self._snapshot()

    def open(self) -> None:
        """Create the learner if need be, which may take a download, and check that it fits the source."""
        if self.status is None:
            self.learners.ensure(self.name, self.config.backbone or load_profile().backbone_for(self._new_kind()))
            with self.turn():
                if not self._closed:
                    self._follow(set())

    def hear(self, verb: str) -> None:
        """The learner has been changed. This never waits; the next frame or tick follows it."""
        self._heard.add(verb)

    def see(self, sample: Sample | None) -> None:
        """Take what the source gave: a frame, or None as a sign of life."""
        with self.turn():
            if self._closed:
                return
            self.catch_up()
            self._source_problem = None
            if sample is not None:
                self.frames_seen += 1
                self._see(sample)
            self._alive_at = self.clock()

    def lose(self, problem: str) -> None:
        """The source has failed."""
        with self.turn():
            self._source_problem, self._frame_problem = problem, None
            self.scene.drop()

    def tick(self) -> None:
        """Notice what no frame tells: a source that hangs, a sound that is over, and lessons from elsewhere."""
        with self.turn():
            if self._closed:
                return
            now, config = self.clock(), self.config
            if not self._source_problem and now - self._alive_at > config.timeout + 2 / config.fps:
                self.lose(f"The source has given nothing for {config.timeout:g} seconds.")
            self.catch_up()
            self.scene.tick(now)
            self.unsure.expire()

    def close(self) -> None:
        """Wait for work that has begun, and touch the learner no more."""
        is_ours = self._lock.acquire(timeout=_CLOSE_SECONDS)
        self._closed = True
        if is_ours:
            self._keeper.save(everything=True)
            self.history.close()
            self._lock.release()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have the watch to oneself, and afterwards tell what has changed."""
        with self._lock:
            try:
                yield
            finally:
                if not self._closed:
                    self._publish()

    def catch_up(self) -> None:
        """Within a turn, follow the changes to the learner that have been heard of."""
        is_news = bool(self._heard)
        while self._heard:
            self._changes.add(verb := self._heard.pop())
            if verb == "delete":
                self.history.clear()
        if self.status and (is_news or (self._learner_problem and self.clock() >= self._retry_at)):
            try:
                self.learners.ensure(self.name, self.config.backbone or self.status.backbone)
                self._follow(self._changes)
                self._changes, self._learner_problem = set(), None
            except EdgeCLError as error:
                self._learner_problem, self._retry_at = str(error), self.clock() + _RETRY_SECONDS

    def _see(self, sample: Sample) -> None:
        try:
            self.scene.see(self._run * _FRAMES_A_RUN + self.frames_seen, sample, self.clock)
            self.scene.ask(self.unsure, self.clock())
            self._frame_problem, self._bad_frames = None, 0
        except EdgeCLError as error:
            self._bad_frames += 1
            # One torn frame among many is no outage.
            if self._bad_frames > 1 or self.state.frame is None or not self.scene.is_camera:
                self._frame_problem = str(error)
                self.scene.drop()

    def _new_kind(self) -> Kind:
        config = self.config
        if config.kind is None and config.type == "folder" and not self.learners.exists(self.name):
            return folder_kind(config.place)
        return config.kind or config.kinds[0]

    def _follow(self, verbs: set[str]) -> None:
        before, is_replaced = self.status, bool(verbs & {"create", "delete", "restore"})
        with self.borrow() as learner:
            status = learner.status()
            self._check_fit(status)
            if before is None or is_replaced:
                status = self._give_layout(learner, status, verbs)
            layout = layout_of(status)
            fit = effect_of(learner, status, layout)
            if "forget" in verbs or is_replaced:
                self.unsure.clear()
            if "forget" in verbs or before is None:
                self._erase_forgotten(learner, status)
            self.unsure.room = limits.UNSURE_SAMPLES + len(layout.regions)
            if lessons := list(self.unsure.taught):
                standing = {lesson.id for lesson in learner.lessons(ids=lessons)}
                self.unsure.put(one for id in lessons if id not in standing for one in self.unsure.taught.pop(id))
            self.unsure.keep(lambda one: (one.about.region, one.box) in layout.parts.items())
            if before is None or is_replaced or verbs & {"configure", "forget"}:
                self._keeper.load(learner, status.keep_samples, layout)
        if before is None:
            self.scene = Scene(self.config, status.kind, self.borrow)
        self.status, self._notice = status, fit.message if fit.stale else None
        self.scene.follow(layout, is_replaced, self.clock())

    def _check_fit(self, status: Status) -> None:
        kinds = (self.scene.kind,) if self.status or self.config.kind else self.config.kinds
        if status.kind not in kinds or status.task != "classify":
            wanted = " or ".join(kind_named(kind).plural for kind in kinds)
            raise StateError(
                f"The source needs a learner that classifies {wanted}, but {quote(self.name)} takes "
                f"{kind_named(status.kind).plural} for the task {status.task}. Give the watch another name."
            )

    def _give_layout(self, learner: AnyLearner, status: Status, verbs: set[str]) -> Status:
        """A learner that takes the place of a deleted one goes on with its crop and regions."""
        current = layout_of(status)
        if status.kind != "picture":
            return status
        if self.status is None or "restore" in verbs:
            is_changed = self._configured.apply(learner, current)
        elif is_changed := bool(self.scene.layout and not current):
            set_layout(learner, self.scene.layout)
        if is_changed:
            self.learners.changed(self.name, "configure")
        return learner.status() if is_changed else status

    def _erase_forgotten(self, learner: AnyLearner, status: Status) -> None:
        """The learner no longer knows which label it has forgotten, so all that it lacks are erased."""
        if lacking := self.history.labels() - status.labels.keys():
            times = [event.time for event in learner.history() if event.kind == "forget"]
            if times and times[-1] != self.history.recall("forgot"):
                self.history.forget(lacking)
                self.history.note("forgot", times[-1])

    def _publish(self) -> None:
        self.state = state = self._snapshot()
        self._keeper.save()
        labels = {None: state.label} | {region.name: region.label for region in state.regions}
        if self.status and state.problem != CONNECTING:
            self.history.record({name: self._entry(labels[name], state.problem) for name in self.scene.parts})
        if (told := (state.problem, state.labels, labels, self.scene.layout)) != self._told:
            self._told = told
            for listener in self.listeners:
                listener(state)

    def _entry(self, label: str | None, problem: str | None) -> Entry:
        if problem:
            return Entry("unavailable", problem=problem)
        if label is not None:
            return Entry("label", label)
        return Entry("quiet" if self.scene.is_quiet(self.clock()) else "unsure")

    def _snapshot(self) -> WatchState:
        scene, problem = self.scene, self._learner_problem or self._source_problem or self._frame_problem
        layout = scene.layout
        seen = {
            name: (part.debouncer.label, part.debouncer.since, part.answer)
            for name, part in scene.parts.items()
            if not problem
        }
        nothing = None, None, None
        return WatchState(
            self.name,
            self.config.type,
            scene.kind,
            problem is None,
            problem,
            *seen.get(None, nothing),
            frame=scene.frame.number if scene.frame else None,
            frame_time=scene.frame.time if scene.frame else None,
            crop=layout.crop,
            regions=[RegionState(name, box, *seen.get(name, nothing)) for name, box in layout.regions.items()],
            suggested_crop=None if layout else suggest_crop(scene.parts[None].weights),
            notice=self._notice,
            unsure=[one.about for one in self.unsure.waiting],
            keeps_waiting=self._keeper.is_on,
            labels=list(self.status.labels) if self.status else None,
        )

"""One source's samples meet one learner. It has no thread of its own: it is shown frames and told that time passes."""

import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from edge_cl.errors import EdgeCLError
from edge_cl.home import Home
from edge_cl.kinds import kind_named
from edge_cl.results import Status
from edge_cl.sources.binding import REPLACING, Binding
from edge_cl.sources.change import suggest_crop
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.history import Entry, History
from edge_cl.sources.kept import KeptFrames
from edge_cl.sources.learners import Learners, layout_of
from edge_cl.sources.sounds import new_judge
from edge_cl.sources.state import CONNECTING, PartState, RegionState, WatchState
from edge_cl.types import Kind, Sample

_RETRY_SECONDS = 8
_CLOSE_SECONDS = 10
# A needle that never rests must neither wear out the card nor push its own past out of the history within hours.
_SECONDS_BETWEEN_NUMBERS = 5
# Each run numbers its frames from its own multiple of this, so that a page that outlives it cannot teach another's.
_FRAMES_A_RUN = 10**10
_ERASING = {"forget", "erase"}
_PART_FIELDS = [field.name for field in fields(PartState)]


class Watch:
    """Any thread may call it. `state` never waits, and `listeners` hear when availability or any answer changes."""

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
        self.judge = new_judge(config, config.kind or config.kinds[0], self.borrow)
        self.kept = KeptFrames(self.borrow)
        self.history = History(Home(folder).path(name))
        self.binding = Binding(name, config, learners, self.history)
        self._run = self.history.recall("runs") or 0
        self.history.note("runs", self._run + 1)
        self._lock = threading.RLock()
        self._heard: set[str] = set()
        self._changes: set[str] = set()
        self._source_problem: str | None = CONNECTING
        self._source_retry_at: float | None = None
        self._frame_problem: str | None = None
        self._learner_problem: str | None = None
        self._source_notice: str | None = None
        self._bad_frames = 0
        self._closed = False
        self._alive_at = self._retry_at = clock()
        self._told: object = None
        self.state = self._snapshot()

    @property
    def status(self) -> Status | None:
        return self.binding.status

    def open(self) -> None:
        """Create the learner if need be, which may take a download, and check that it fits the source."""
        if self.status is None:
            if self.binding.open():
                self._heard -= REPLACING  # by the watch itself
            with self.turn():
                if not self._closed:
                    self._follow(set())

    def hear(self, verb: str) -> None:
        """The learner has been changed. This never waits; the next frame or tick follows it."""
        self._heard.add(verb)

    def see(self, sample: Sample | None, kind: Kind | None = None) -> None:
        """Take what the source gave: a frame, by default of the watch's own kind, or None as a sign of life."""
        with self.turn():
            if self._closed:
                return
            self.catch_up()
            self._source_problem = self._source_retry_at = None
            if sample is not None and (kind in (None, self.judge.kind) or self._become(kind)):
                self.frames_seen += 1
                self._see(sample)
                if self._has_new_label():
                    self.hear("learn")
                    self.catch_up()
            self._alive_at = self.clock()

    def lose(self, problem: str, retry_at: float | None = None) -> None:
        """The source has failed."""
        with self.turn():
            self._source_problem, self._source_retry_at, self._frame_problem = problem, retry_at, None
            self.judge.drop()

    def tick(self) -> None:
        """Notice what no frame tells: a source that hangs, a sound that is over, and lessons from elsewhere."""
        with self.turn():
            if self._closed:
                return
            now, config = self.clock(), self.config
            if not self._source_problem and now - self._alive_at > config.timeout + 2 / config.fps:
                self.lose(f"The source has given nothing for {config.timeout:g} seconds.")
            self.catch_up()
            self.judge.tick(now)
            self.kept.expire()
            self._note_source(now)

    def close(self) -> None:
        """Wait for work that has begun, and touch the learner no more."""
        is_ours = self._lock.acquire(timeout=_CLOSE_SECONDS)
        self._closed = True
        if is_ours:
            if not (self._heard | self._changes) & (_ERASING | REPLACING):
                self.kept.save(everything=True)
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
                self._follow(self._changes)
                self._changes, self._learner_problem = set(), None
            except EdgeCLError as error:
                self._learner_problem, self._retry_at = error.brief, self.clock() + _RETRY_SECONDS

    def _see(self, sample: Sample) -> None:
        try:
            self.judge.see(self._run * _FRAMES_A_RUN + self.frames_seen, sample, self.clock)
            self.judge.ask(self.kept, self.clock())
            self._frame_problem, self._source_notice, self._bad_frames = None, None, 0
        except EdgeCLError as error:
            self._bad_frames += 1
            # One torn frame among many is no outage.
            if self._bad_frames > 1 or self.state.frame is None or not self.judge.is_camera:
                self._frame_problem = error.brief
                self.judge.drop()

    def _become(self, kind: Kind) -> bool:
        """An empty folder or a silent topic does not tell what it will give, so its first sample may correct that."""
        if not (self.frames_seen or self.config.kind) and self.binding.correct_guess(kind):
            self._heard -= REPLACING
            self._follow(set())
            return True
        given, taken = kind_named(kind).plural, kind_named(self.judge.kind).plural
        remark = f"The source gives {given}, but this learner takes {taken}. Watch them under another name."
        if self.config.type == "topic":
            self._frame_problem = remark
            self.judge.drop()
        else:  # another watch may be there for them
            self._source_notice = remark
        return False

    def _follow(self, verbs: set[str]) -> None:
        is_first, is_replaced = self.status is None, bool(verbs & REPLACING)
        status = self.binding.refresh(verbs)
        if is_first:
            self.judge = new_judge(self.config, status.kind, self.borrow)
            if interval := self.history.recall("interval"):
                self.judge.freeze.intervals.append(interval)
        if is_replaced or verbs & _ERASING:
            self.kept.clear()
        with self.borrow() as learner:
            self.kept.follow(learner, layout_of(status))
            if is_first or is_replaced or verbs & {"configure", *_ERASING}:
                self.kept.load(learner, status.kind, status.keep_samples)
        self.judge.follow(layout_of(status), self.binding.meaning, is_replaced, self.clock())

    def _note_source(self, now: float) -> None:
        """What the next run must know: that it is a camera, which may be frozen then, and which picture is old news."""
        judge = self.judge
        if judge.freeze.intervals:
            self.history.note("interval", judge.freeze.interval)
        if judge.frame and judge.kind == "picture" and judge.is_quiet(now):
            self.history.note("past picture", zlib.crc32(judge.frame.sample))

    def _has_new_label(self) -> bool:
        """An answer may show a change before it has been heard of, as in the midst of an import."""
        known = self.status.label_ids if self.status else {}
        labels = (part.debouncer.verdict.label for part in self.judge.parts.values())
        return any(label is not None and label not in known for label in labels)

    def _publish(self) -> None:
        self.state = state = self._snapshot()
        if not (self._heard | self._changes) & _ERASING:
            self.kept.save()
        entries = self._entries(state)
        if self.status and state.problem != CONNECTING and not self._has_new_label():
            is_stream = self.config.type != "folder"
            self.history.record(entries, _SECONDS_BETWEEN_NUMBERS if is_stream else 0)
        unusualness = [part.unusualness for part in state.parts.values()]
        told = state.problem, state.retry_at, state.kind, state.labels, self.judge.layout, self.judge.meaning
        if (told, entries, unusualness) != self._told:
            self._told = told, entries, unusualness
            for listener in self.listeners:
                listener(state)

    def _entries(self, state: WatchState) -> dict[str, Entry]:
        label_ids, entries = self.status.label_ids if self.status else {}, {}
        for part in state.parts.values():
            label = label_ids.get(part.label or "")
            id = part.id if isinstance(part, RegionState) else ""
            entries[id] = Entry(part.state, label, part.problem, part.value, part.low, part.high)
        return entries

    def _snapshot(self) -> WatchState:
        judge, status, frame = self.judge, self.status, self.judge.frame
        layout, meaning, is_quiet = judge.layout, judge.meaning, judge.is_quiet(self.clock())
        problem = self._learner_problem or self._source_problem or self._frame_problem
        outage = PartState(problem=problem)
        parts = {name: outage if problem else one.state(meaning, is_quiet) for name, one in judge.parts.items()}
        whole = parts[None] if None in parts else _together(list(parts.values()))
        # A crop that is out of view takes nothing from the regions beside it.
        is_available = any(part.state != "unavailable" for part in parts.values())
        region_ids = status.region_ids if status else {}
        return WatchState(
            **_fields(replace(whole, problem=None) if is_available else whole),
            name=self.name,
            source=self.config.type,
            kind=judge.kind,
            task=status.task if status else "classify",
            mode=meaning.mode,
            usual=meaning.usual,
            unit=self.config.unit,
            period=meaning.period,
            available=is_available,
            retry_at=self._source_retry_at,
            frame=frame.number if frame else None,
            frame_time=frame.time if frame else None,
            knock=judge.knock,
            crop=layout.crop,
            regions=[
                RegionState(**_fields(parts[name]), id=region_ids.get(name, name), name=name, box=box)
                for name, box in layout.regions.items()
            ],
            suggested_crop=None if layout else suggest_crop(judge.parts[None].weights),
            notice=self.binding.notice or self._source_notice,
            unsure=[one.about for one in self.kept.waiting],
            keeps_waiting=self.kept.is_storing,
            labels=list(status.labels) if status else None,
        )


def _fields(part: PartState) -> dict[str, Any]:
    return {name: getattr(part, name) for name in _PART_FIELDS}


def _together(regions: list[PartState]) -> PartState:
    """The state of a watch that has only regions. It is unusual as soon as one of them is."""
    if all(region.state == "unavailable" for region in regions):
        return PartState(blocked=regions[0].blocked, problem=regions[0].problem)
    unusual = [region.unusual for region in regions]
    degrees = [region.unusualness for region in regions if region.unusualness is not None]
    verdict = True if any(unusual) else None if None in unusual else False
    return PartState(state="quiet", unusual=verdict, unusualness=max(degrees, default=None))

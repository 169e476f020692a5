"""The verbs that show what a learner was taught, and how it is doing."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict
from itertools import islice

from edge_cl import limits
from edge_cl.arguments import check_id, check_ids, check_label
from edge_cl.backbones import CATALOGUE
from edge_cl.errors import NotFoundError, quote
from edge_cl.learner.core import Core
from edge_cl.results import Check, Event, Kept, Snapshot, Status, Taught
from edge_cl.settings import check_count
from edge_cl.state import checking, reading
from edge_cl.state.state import VOTES
from edge_cl.store.history import by_group
from edge_cl.store.timeline import Timeline
from edge_cl.types import Label


class Reviewing(Core):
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
            state, kept = timeline.state, timeline.samples.by_label()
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
                alarm=self._store.alarms.current(),
                held=self._store.alarms.held,
                samples={_name(label): len(samples) for label, samples in kept.items() if label is not None},
                advice=list(self._about_pictures(timeline)),
                window=reading.window(state),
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
            if not grouped:
                return timeline.history.latest(count)
            events = by_group(timeline.history.latest(limits.HISTORY))
        return events[max(len(events) - count, 0) :]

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
            lesson = timeline.history.lesson(lesson_id)
            copy = timeline.samples.of_event(lesson.number) if lesson and not lesson.undone else None
        if copy is None:
            raise NotFoundError(
                f"No sample is kept for the lesson {quote(lesson_id)}. "
                "With keep_samples on, the latest of each label are."
            )
        return Kept(*self._preparer.shown(copy))

    def _about_pictures(self, timeline: Timeline) -> Iterator[str]:
        is_built_in, layout = self._backbone.name in CATALOGUE, timeline.database.get("stale_layout")
        is_old = is_built_in or timeline.database.get("from_format_1")
        if self.kind == "picture" and is_old and "grid" not in self._backbone.identity:
            yield (
                "This learner reads each picture only as a whole. A new one, taught afresh, would learn where to look: "
                "it needs far fewer lessons for a small difference, and is less upset by the light."
                + ("" if is_built_in else " Export its model again first.")
            )
        if layout and 0 < timeline.state.lessons < 2 * layout["lessons"]:
            yield (
                "Most of its lessons are from before its crop or regions changed, so answers may be wrong. "
                "Teach every label again, reteach it, or change back."
            )


def _name(label: Label) -> str:
    return label if isinstance(label, str) else VOTES[bool(label)]

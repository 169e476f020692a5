"""Erasing a label or single lessons from every file, at once and for good.

The events are deleted, and so are the saved states that they went into. A version that can be rebuilt without those
is exactly what it would have been. Any other gets a saved state from which the label or the lessons are taken out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from edge_cl import watchfile
from edge_cl.errors import NotFoundError, StateError, StorageError, quote
from edge_cl.state import Change, State, reading
from edge_cl.store.database import Database, listed
from edge_cl.store.editing import Editing
from edge_cl.store.events import CHANGES, LESSONS, Record
from edge_cl.store.files import remove_leftovers
from edge_cl.store.samples import digest
from edge_cl.store.states import Route
from edge_cl.store.timeline import Timeline
from edge_cl.store.versions import Version, marks, new_root


def erase_label(timeline: Timeline, editing: Editing, name: str) -> None:
    """Remove a label under every name that it had, with its lessons under every label that they had.

    It may live on only in snapshots or the history, as after an `undo`.
    """
    with timeline.transaction():
        timeline.end_undo(Record("forget"), "forget")
        timeline.sweep()
        events, labels, present = timeline.events.select(), timeline.state.labels, timeline.version
        ids = _ids_called(timeline, name, events)
        gone, versions = timeline.events.gone(present), [present, *timeline.snapshots.versions().values()]
        # A lesson is the label's if it stands under it or, standing under none, ever had it.
        standing = {event.lineage: event for event in events if event.kind in LESSONS and event.number not in gone}
        lineages = {
            event.lineage
            for event in events
            if event.kind in LESSONS and standing.get(event.lineage, event).label_id in ids
        }

        def is_struck(event: Record) -> bool:
            detail = event.detail
            # Another label may have had the name only in changes that were taken back.
            undone_name = name in (event.label, detail.get("new")) and not any(v.has(event.number) for v in versions)
            return event.label_id in ids or detail.get("into") in ids or event.lineage in lineages or undone_name

        struck = list(filter(is_struck, events))
        path = timeline.database.path
        if not (ids or struck or (path and watchfile.has_label(path, name))):
            _refuse_former_name(timeline, name, events)
            labels.number(name)  # Raises, and lists the labels that there are.
        own = [event for event in struck if event.label_id in ids]
        called = {name, *(event.label for event in own), *(event.detail.get("new") for event in own)}
        names = {each for each in called if isinstance(each, str) and (each == name or each not in labels)}
        _Erasure(timeline, ids, struck, _changes(editing, struck, ids)).carry_out()
        timeline.answers.clear()
        timeline.database.set("unscrubbed", True)
        if path:
            # Before the commit, since the names could not be noted for another try.
            watchfile.forget_labels(path, ids, names)
    finish_erasing(timeline.database)


def erase_lessons(timeline: Timeline, editing: Editing, lessons: Sequence[Record]) -> None:
    """Remove lessons, with all that corrected them. They may have been taken back already."""
    with timeline.transaction():
        lineages = listed({lesson.lineage for lesson in lessons})
        changes = _changes(editing, timeline.events.select(f"ifnull(first, number) IN {lineages}"), set())
        gone = timeline.events.gone(timeline.version)
        standing = [lesson for lesson in lessons if lesson.number not in gone]
        editing.retract(standing, None, timeline.settings.undo_depth)
        timeline.end_undo(Record("erase", detail={"lessons": len(lessons)}), "erase")
        # No sweep yet: a snapshot is rebuilt without them by way of their entries in the log.
        struck = timeline.events.select(f"ifnull(first, number) IN {lineages}")
        erasure = _Erasure(timeline, set(), struck, changes)
        if not timeline.state.can_withdraw and (holding := erasure.snapshots_holding()):
            raise StateError(
                "Nothing was erased: this head cannot take an old lesson out of a snapshot. "
                f"Delete {', '.join(map(quote, holding))} first."
            )
        erasure.carry_out()
        answer_ids = {str(lesson.id).partition("-")[0] for lesson in lessons}  # Of those that came as feedback.
        digests = {digest(change.embeddings[0]) for change in changes.values()}
        timeline.answers.remove(answer_ids, digests | {lesson.digest for lesson in lessons})
        timeline.database.set("unscrubbed", True)
    finish_erasing(timeline.database)


def erase_samples(timeline: Timeline) -> None:
    """Within a transaction, when `keep_samples` is turned off. `finish_erasing` must follow."""
    if timeline.samples.clear():
        timeline.end_undo(Record("erase", detail={"samples": True}), "keep_samples")
    timeline.answers.drop_copies()
    timeline.database.set("unscrubbed", True)


def finish_erasing(database: Database) -> None:
    """Wipe the traces of what was deleted. Opening a learner calls this too, in case the power failed in between."""
    if not database.get("unscrubbed"):
        return
    if database.path:
        remove_leftovers(database.path.parent)
    try:
        database.scrub()
        database.set("unscrubbed", False)
    except StorageError as error:
        raise StorageError(
            f"That is done, but there was no room to wipe the traces of what was deleted from {database.name}. "
            "Free as much space as the file takes; they are wiped when the learner is next opened."
        ) from error


@dataclass
class _Erasure:
    """Takes the labels with these `ids` and the `struck` events out of the present and of every snapshot.

    `changes` has what is needed to withdraw a lesson, by its lineage.
    """

    timeline: Timeline
    ids: set[str]
    struck: list[Record]
    changes: dict[int, Change]
    _is_clean: dict[int, bool] = field(default_factory=dict)
    _rewritten: dict[int, tuple[int, int, int]] = field(default_factory=dict)  # Serial, digest, lessons taken.

    def snapshots_holding(self) -> list[str]:
        """Those that cannot be rebuilt without the struck events."""
        router = self.timeline.states.router()
        return [
            name
            for name, version in self.timeline.snapshots.versions().items()
            if all(self._within(route, version) for route in router.routes(version))
        ]

    def carry_out(self) -> None:
        timeline, numbers = self.timeline, {event.number for event in self.struck}
        router, snapshots = timeline.states.router(), timeline.snapshots.all()
        timeline.states.drop_cache()
        for name, version in timeline.snapshots.versions().items():
            if cleared := self._clear_snapshot(version, list(router.routes(version)), numbers):
                timeline.snapshots.rewrite(name, cleared[0], snapshots[name].lessons - cleared[1])
            else:  # It can never be rolled back to, but may still hold what is to go.
                timeline.snapshots.remove(name)

        present = timeline.version
        clean = [route for route in router.routes(present) if self._starts_clean(route, present)]
        state = self._without(timeline.state, Route(0, ()), present)  # A head that cannot forget refuses here.
        digest = present.digest ^ marks(numbers.intersection(clean[0].changes)) if clean else new_root()

        kept = {serial for serial, is_clean in self._is_clean.items() if is_clean}
        timeline.states.keep_only(kept | {serial for serial, _, _ in self._rewritten.values()})
        timeline.log.remove(numbers)
        self._remove_events(numbers)
        timeline.move(Version(present.last, present.excluded - numbers, digest), None if clean else state, anew=True)
        timeline.samples.remove_frames()
        timeline.sweep()

    def _clear_snapshot(self, version: Version, routes: list[Route], numbers: set[int]) -> tuple[Version, int] | None:
        """The version without what is to go, and how many lessons that takes. None if it is damaged."""
        clean = next((route for route in routes if self._starts_clean(route, version)), None)
        for route in [clean] if clean else routes:
            lessons = 0
            if clean:
                digest = version.digest ^ marks(numbers.intersection(route.changes))
            elif rewritten := self._rewrite(route, version):
                _, root, lessons = rewritten
                digest = root ^ marks(set(route.changes) - numbers)
            else:
                continue
            dropped = numbers.intersection(route.changes)
            for event in self.struck:
                if event.number in dropped and event.label is not None:
                    lessons += (event.kind in LESSONS) - (event.kind == "withdraw")
            return version._replace(digest=digest), lessons
        return None

    def _within(self, route: Route, version: Version) -> list[Record]:
        """The struck changes that went into a route's saved state."""
        later = set(route.changes)
        return [e for e in self.struck if e.kind in CHANGES and version.has(e.number) and e.number not in later]

    def _starts_clean(self, route: Route, version: Version) -> bool:
        if route.state not in self._is_clean:
            state = None if self._within(route, version) else self._load(route)
            self._is_clean[route.state] = state is not None and self.ids.isdisjoint(state.labels.names_by_id())
        return self._is_clean[route.state]

    def _rewrite(self, route: Route, version: Version) -> tuple[int, int, int] | None:
        """Each saved state is rewritten once, however many snapshots share it."""
        if route.state not in self._rewritten and (state := self._load(route)):
            lessons, root = state.lessons, new_root()
            state = self._without(state, route, version)
            last = next(each.last for each in self.timeline.states.router().saved if each.serial == route.state)
            self._rewritten[route.state] = self.timeline.states.save(state, last, root), root, lessons - state.lessons
        return self._rewritten.get(route.state)

    def _without(self, state: State, route: Route, version: Version) -> State:
        """Take the labels out of a route's saved state, and the struck lessons that it has under other labels."""
        for name in [label.name for label in state.labels if label.id in self.ids]:
            state = state.without(name)
        within = self._within(route, version)
        withdrawn = {event.replaces for event in within if event.kind == "withdraw"}
        lessons = [event for event in within if event.kind in LESSONS and event.number not in withdrawn]
        state.scene = state.scene.without_lessons(lesson.id for lesson in lessons)
        if state.can_withdraw:
            # In this state, a label that is to go may have been joined to one that stays.
            held = (lesson for lesson in lessons if not lesson.label_id or state.labels.with_id(lesson.label_id))
            withdrawals = (self._withdrawal(state, lesson) for lesson in held)
            state.withdraw(list(filter(None, withdrawals)))
        return state if state.lessons or state.unknowns else State(state.settings)

    def _withdrawal(self, state: State, lesson: Record) -> Change | None:
        """A lesson that was averaged with others, and whose embedding is nowhere else, has left no bytes of its own."""
        change, settings = self.changes.get(lesson.lineage), self.timeline.settings
        if change is None and (held := reading.recall(state, str(lesson.id))) is not None:
            change = Change("withdraw", None, settings.max_decay, settings.sequential, (held,))
        return change and change._replace(kind="withdraw", id=lesson.id, label=lesson.label, label_id=lesson.label_id)

    def _load(self, route: Route) -> State | None:
        return self.timeline.states.load(route.state, self.timeline.settings)

    def _remove_events(self, numbers: set[int]) -> None:
        """A group's name may tell whose lessons it had, so it goes with its last event."""
        timeline = self.timeline
        timeline.events.remove(numbers)
        remaining = set(timeline.database.column("SELECT DISTINCT group_name FROM events"))
        groups = {event.group for event in self.struck} - remaining - {None}
        undos = timeline.events.select("kind = 'undo'")
        timeline.events.remove(event.number for event in undos if event.detail.get("group") in groups)
        for group in groups:
            timeline.database.run("UPDATE snapshots SET group_name = NULL WHERE group_name = ?", group)


def _changes(editing: Editing, struck: list[Record], ids: set[str]) -> dict[int, Change]:
    """For the lessons that a state may hold under a label which stays."""
    lessons = [event for event in struck if event.kind in LESSONS]
    wanted, changes = {lesson.lineage for lesson in lessons if lesson.label_id not in ids}, dict[int, Change]()
    for lesson in lessons:
        if lesson.lineage in wanted and lesson.lineage not in changes and (change := editing.change_of(lesson)):
            changes[lesson.lineage] = change
    return changes


def _ids_called(timeline: Timeline, name: str, events: list[Record]) -> set[str]:
    """The ids of the present label of that name, and of those that once had it and are no longer in the present."""
    present = timeline.state.labels.names_by_id()
    ids = {event.label_id for event in events if event.label == name}
    ids |= {event.label_id for event in events if event.kind == "rename" and event.detail["new"] == name}
    for saved in timeline.states.router().saved:
        if state := timeline.states.load(saved.serial, timeline.settings):
            ids |= {id for id, called in state.labels.names_by_id().items() if called == name}
    return {id for id in ids | present.keys() if id and present.get(id, name) == name}


def _refuse_former_name(timeline: Timeline, name: str, events: list[Record]) -> None:
    for event in events:
        if event.label == name and (label := timeline.state.labels.with_id(event.label_id)):
            raise NotFoundError(f"The label {quote(name)} is now called {quote(label.name)}. Forget it by that name.")

"""The owner's snapshots, and returning to any snapshot so that no lesson is lost on the way.

Every lesson that the owner has not taken back is in the present or in a permanent snapshot. So the state that a
rollback replaces is permanent, unless a permanent one has all of it.
"""

import time
from typing import Any

from edge_cl import limits
from edge_cl.errors import StateError, StorageError, quote
from edge_cl.results import Preview, Snapshot
from edge_cl.store.database import listed
from edge_cl.store.events import LESSONS, Record
from edge_cl.store.timeline import OutOfReachError, Timeline
from edge_cl.store.versions import Delta, Version


class NoRoomError(StateError):
    """A rollback was refused, because the state that it would replace cannot be kept."""


class Rollbacks:
    """The value "source" of the `meta` table is the snapshot that was last rolled back to, if a permanent one has all
    of its lessons."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._snapshots = timeline, timeline.snapshots

    def snapshot(self, name: str | None) -> Snapshot:
        """One of the owner's. It may stay for years, so it is written whole and keeps none of the log."""
        timeline = self._timeline
        self._snapshots.require_room(name)
        timeline.save_whole()
        snapshot = self._snapshots.add(timeline.version, timeline.state.lessons, time.time(), None, name, True)
        timeline.record(Record("snapshot", detail={"name": snapshot.name}))
        return snapshot

    def delete(self, name: str) -> None:
        if self._snapshots.get(name).permanent:  # Others may have been free to go only because it had their lessons.
            replaced = (other.name for other in self._snapshots.all().values() if other.cause == "rollback")
            self._snapshots.set_permanent(replaced, True)
            self._timeline.database.set("source", None)
        self._snapshots.remove(name)
        self._timeline.sweep()

    def preview(self, name: str) -> Preview:
        timeline, lessons = self._timeline, self._snapshots.get(name).lessons
        events, present, target = timeline.events, timeline.version, self._target(name)
        now, then = events.gone(present), events.gone(target)
        differing = events.select(f"number IN {listed(now ^ then)}")
        lost = [event for event in differing if event.kind in LESSONS and event.number in then]
        regained = [event for event in differing if event.kind in LESSONS and event.number in now]
        edits = [
            event
            for event in reversed(differing)
            if event.number in target.excluded and event.kind not in ("lesson", "unknown", "rollback")
        ]
        count = max(sum(event.label is not None for event in regained), lessons - timeline.state.lessons)
        return Preview(
            lessons,
            lost=timeline.state.lessons - lessons + count,
            regained=count,
            lost_ids=[str(event.id) for event in lost],
            regained_ids=[str(event.id) for event in regained],
            edits=events.shown(edits, present, timeline.state.labels, grouped=True),
            number=present.last,
        )

    def return_to(self, name: str, keep: bool, group: str | None) -> Snapshot:
        """Return the snapshot of the state that was replaced."""
        timeline, before, target = self._timeline, self._timeline.version, self._target(name)
        replaced, is_covered = self.leave(keep)
        is_covered = is_covered or self._snapshots.get(name).permanent
        effect = {"delta": Delta.between(before, target).to_json()}
        # Recorded first, so that a sweep on the way knows what undoing it needs.
        self.record(name, replaced, group, effect=effect, source=name if is_covered else None, alarm=None)
        try:
            timeline.move(target._replace(last=timeline.events.last))
        except OutOfReachError:
            raise StorageError(
                f"The snapshot {quote(name)} is damaged. Roll back to another, and delete this one."
            ) from None
        self.expire(spare=name)
        return replaced

    def record(
        self,
        name: str,
        replaced: Snapshot,
        group: str | None,
        call: int | None = None,
        detail: dict[str, Any] | None = None,
        effect: dict[str, Any] | None = None,
        **values: Any,
    ) -> None:
        """The event of a rollback. It sets these `values` of the `meta` table, and undoing it sets them back."""
        timeline = self._timeline
        meta = {key: [timeline.database.get(key), value] for key, value in values.items()}
        detail = {"name": name, "replaced": replaced.name} | (detail or {})
        timeline.record(
            Record("rollback", detail=detail, group=group, call=call, effect={"meta": meta} | (effect or {}))
        )
        timeline.put(values)

    def leave(self, keep: bool) -> tuple[Snapshot, bool]:
        """A snapshot of the present, and whether all its lessons are in a permanent one."""
        timeline, existing = self._timeline, self._snapshots.all()
        present, state, source = timeline.version, timeline.state, existing.get(timeline.database.get("source"))
        equal = [existing[name] for name, each in self._snapshots.versions().items() if each.digest == present.digest]
        for snapshot in equal:
            if snapshot.permanent and snapshot.cause == "rollback":
                return snapshot, True
        is_covered = source in equal or any(snapshot.permanent for snapshot in equal)
        permanent = keep and not is_covered and state.lessons + state.unknowns > 0
        if permanent and source and source.cause == "rollback" and source.permanent:
            self._snapshots.set_permanent([source.name], False)  # The present grew from it, and so takes its place.
        elif permanent:
            self._require_room()
        snapshot = self._snapshots.add(present, state.lessons, time.time(), "rollback", permanent=permanent)
        return snapshot, permanent or is_covered

    def expire(self, spare: str) -> None:
        if self._snapshots.expire("rollback", spare):
            self._timeline.sweep()

    def _target(self, name: str) -> Version:
        """The snapshot's version as of now. Settings are no part of it, so a crop's events stay as they are."""
        timeline, version, present = self._timeline, self._snapshots.version(name), self._timeline.version
        links, crops = timeline.events.links("1"), set(timeline.events.numbers("kind = 'crop'"))
        excluded = {link.number for link in links if not version.has(link.number)} - crops
        others = present.excluded.difference(link.number for link in links)
        return Version(present.last, (present.excluded & crops) | excluded | others, version.digest)

    def _require_room(self) -> None:
        kept, router = self._snapshots.versions("cause = 'rollback' AND permanent"), self._timeline.states.router()
        routes = filter(None, map(router.shortest, kept.values()))
        if len(kept) >= limits.REPLACED_STATES or self._timeline.states.size(routes) >= limits.REPLACED_BYTES:
            raise NoRoomError(
                f"Earlier rollbacks have left {len(kept):,} snapshots with lessons that are nowhere else, and there is "
                "no room for another. Delete a 'before-rollback' snapshot that you no longer need, or roll back "
                "without keeping the present state."
            )

"""Taking snapshots and returning to them, so that no lesson is lost on the way.

Every lesson that the owner has not deleted is in the present or in a permanent snapshot. So the state that a rollback
replaces is permanent, unless it has not changed since it was a snapshot itself.
"""

import time

from edge_cl import limits
from edge_cl.errors import StateError, StorageError, quote
from edge_cl.results import Cause, Preview, Snapshot
from edge_cl.store.snapshots import Moment
from edge_cl.store.timeline import Timeline


class NoRoomError(StateError):
    """A rollback was refused, because the state that it would replace cannot be kept."""


class Rollbacks:
    """The record "resting" has the snapshot that the present was last equal to, and since which event."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._snapshots = timeline, timeline.snapshots

    def snapshot(self, name: str | None) -> Snapshot:
        """One of the owner's. It may stay for years, so it is written whole and keeps none of the log."""
        timeline = self._timeline
        self._snapshots.require_room(name)
        recipe = timeline.whole_state()
        snapshot = self._snapshots.add(timeline.moment()._replace(recipe=recipe), time.time(), None, name, True)
        self._rest(snapshot.name, timeline.history.record("snapshot", name=snapshot.name))
        return snapshot

    def keep(self, moment: Moment, cause: Cause, group: str | None = None) -> Snapshot:
        """An automatic one. `expire` must follow."""
        return self._snapshots.add(moment, self._timeline.history.time_after(moment.number), cause, group=group)

    def expire(self, cause: Cause, spare: str | None = None) -> None:
        if self._snapshots.expire(cause, spare):
            self._timeline.sweep()

    def delete(self, name: str) -> None:
        if self._snapshots.get(name).permanent:  # Others may have been free to go only because it had their lessons.
            replaced = (other.name for other in self._snapshots.all().values() if other.cause == "rollback")
            self._snapshots.set_permanent(replaced, True)
            self._timeline.database.set("resting", None)
        self._snapshots.remove(name)
        self._timeline.sweep()

    def preview(self, moment: Moment) -> Preview:
        history, present = self._timeline.history, self._timeline.state.lessons
        returning = history.events(history.undone_until(moment.number) - moment.undone)
        regained = max(sum(event.kind == "lesson" for event in returning), moment.lessons - present)
        return Preview(moment.lessons, present - moment.lessons + regained, regained)

    def return_to(self, moment: Moment, name: str, keep: bool = True, exact: bool = True) -> Snapshot:
        """Return the snapshot of the state that was replaced. Unless `exact`, the moment is not that of `name`."""
        timeline = self._timeline
        replaced, is_covered = self._leave(keep)
        timeline.release_state()
        state = timeline.states.build(moment.recipe, timeline.settings)
        if state is None:
            raise StorageError(f"The snapshot {quote(name)} is damaged. Roll back to another, and delete this one.")
        number = timeline.history.record("rollback", name=name, replaced=replaced.name)
        timeline.history.return_to(moment.number, moment.undone)
        timeline.restart(state, moment.recipe)
        is_covered = exact and (is_covered or self._snapshots.get(name).permanent)
        self._rest(name if is_covered else None, number)
        self.expire("rollback", spare=name)
        return replaced

    def _leave(self, keep: bool) -> tuple[Snapshot, bool]:
        """A snapshot of the present, and whether all its lessons are in a permanent one."""
        timeline, resting = self._timeline, self._timeline.database.get("resting")
        source = self._snapshots.all().get(resting["name"]) if resting else None
        is_source_replaced = source is not None and source.cause == "rollback" and source.permanent
        is_new = not resting or timeline.history.has_changed(resting["since"])
        if source and is_source_replaced and not is_new:
            return source, True
        moment, permanent = timeline.moment(), keep and is_new and timeline.state.lessons + timeline.state.unknowns > 0
        if permanent and source and is_source_replaced:  # The present grew from it, and so takes its place.
            self._snapshots.set_permanent([source.name], False)
        elif permanent:
            self._require_room()
        return self._snapshots.add(moment, time.time(), "rollback", permanent=permanent), permanent or not is_new

    def _require_room(self) -> None:
        kept = [moment.recipe for moment in self._snapshots.replaced_states()]
        if len(kept) >= limits.REPLACED_STATES or self._timeline.states.size(*kept) >= limits.REPLACED_BYTES:
            raise NoRoomError(
                f"Earlier rollbacks have left {len(kept):,} snapshots with lessons that are nowhere else, and there is "
                "no room for another. Delete a 'before-rollback' snapshot that you no longer need, or roll back "
                "without keeping the present state."
            )

    def _rest(self, name: str | None, since: int) -> None:
        self._timeline.database.set("resting", name and {"name": name, "since": since})

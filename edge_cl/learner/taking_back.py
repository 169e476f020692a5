"""The verbs that take things back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from edge_cl import limits
from edge_cl.arguments import check_group, check_id, check_ids, check_label, check_snapshot_name
from edge_cl.errors import InputError
from edge_cl.learner.core import Core
from edge_cl.results import Event, Lesson, Preview, Snapshot
from edge_cl.settings import check_count
from edge_cl.store.samples import Copy
from edge_cl.store.store import Store
from edge_cl.types import Embedding, Label


class TakingBack(Core):
    def undo(self, steps: int = 1, group: str | None = None) -> list[Event]:
        """Take back the last changes, or those of one `group`, exactly. Return them, newest first."""
        steps, group = check_count("steps", steps, 1, limits.UNDO_DEPTH), check_group(group)
        if group and steps != 1:
            raise InputError("Both steps and a group were given. Undo either so many steps, or one group.")
        with self._going_back() as store:
            return store.undoing.undo_group(group) if group else store.undoing.undo(steps)

    def retract(self, id: str | int) -> Event:
        """Take back one lesson. Within the undo depth, that is as if it had never been given."""
        return self.retract_many([check_id(id)])[0]

    def retract_many(self, ids: Iterable[str | int]) -> list[Event]:
        """Take back several lessons: all of them or, if one is refused, none."""
        checked = check_ids(ids, 1)
        with self._going_back() as store:
            return store.editing.retract(checked, self._embed_kept)

    def relabel(self, ids: Iterable[str | int], label: Label | None, *, group: str | None = None) -> list[Lesson]:
        """Give lessons another label, or None for none of the labels. They keep their ids. It is one `undo`."""
        checked = None if label is None and self.task == "classify" else check_label(label, self.task)
        lesson_ids, group = check_ids(ids, 1), check_group(group) or self._timeline.new_id()
        with self._going_back() as store:
            store.alarms.refuse_if_held()
            lessons = store.editing.relabel(lesson_ids, checked, group, self._embed_kept)
            store.alarms.keep_up()
            return lessons

    def snapshot(self, name: str | None = None) -> Snapshot:
        """Keep the present state under a name."""
        name = None if name is None else check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            return self._store.rollbacks.snapshot(name)

    def preview_rollback(self, name: str) -> Preview:
        """What `rollback` would do to the lessons."""
        name = check_snapshot_name(name)
        with self._turn:
            return self._store.alarms.preview(name)

    def rollback(self, name: str, keep: bool = True) -> Snapshot:
        """Return to a snapshot and end any hold. The state that it replaces is the snapshot returned.

        That stays until it is deleted if it has lessons that no other has, unless `keep` is false.
        """
        name = check_snapshot_name(name)
        with self._going_back() as store:
            return store.alarms.rollback(name, bool(keep))

    def delete_snapshot(self, name: str) -> None:
        name = check_snapshot_name(name)
        with self._turn as timeline, timeline.transaction():
            self._store.alarms.delete_snapshot(name)

    def resume(self) -> None:
        """Answer a drift alarm by going on from here."""
        with self._turn as timeline, timeline.transaction():
            self._store.alarms.resume()

    @contextmanager
    def _going_back(self) -> Iterator[Store]:
        with self._turn as timeline, timeline.transaction():
            self._store.ways_back.end_burst()
            yield self._store

    def _embed_kept(self, copy: Copy) -> Embedding:
        return self._backbone.embed(self._preparer.as_taught(copy))

"""The verbs that carry what a learner knows into another file, or take it from one."""

import json
import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_cl import limits
from edge_cl.arguments import import_group
from edge_cl.devices import load_profile
from edge_cl.errors import InputError, StateError
from edge_cl.learner.core import Core
from edge_cl.learner.labelling import Labelling
from edge_cl.learner.teaching import Teaching
from edge_cl.results import Frozen, Imported, Merged, Taught
from edge_cl.settings import check_settings
from edge_cl.store.backups import reading_copy, restore_backup, write_backup
from edge_cl.store.files import cannot, check_path, is_learner_file, is_vacant, replacing, replacing_shared
from edge_cl.store.lessons import Offer
from edge_cl.store.memory import require_memory_for_merge
from edge_cl.store.timeline import Timeline

if TYPE_CHECKING:
    from edge_cl.state.knowledge import Knowledge


class Copying(Teaching, Labelling):
    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write the whole learner to one portable file."""
        target = check_path(path)
        with self._turn as timeline:
            timeline.checkpoint()
            timeline.answers.save(timeline.answers.unsaved)
            write_backup(timeline.database, target)

    @staticmethod
    def restore(backup: str | os.PathLike[str], path: str | os.PathLike[str], replace: bool = False) -> None:
        """Check a backup and make it the learner at `path`, which must not be open."""
        restore_backup(check_path(backup), check_path(path), replace)

    def reteach(self, path: str | os.PathLike[str], **settings: Any) -> Imported:
        """Make a new learner at `path` from the kept samples. It has this one's settings, but for those given."""
        target, given = check_path(path), check_settings(settings)
        with self._turn as timeline:
            lessons = [lesson for lesson in self._store.editing.lessons() if lesson.sample][::-1]
            own, protected = timeline.settings, list(timeline.state.labels.protected)
        if not lessons:
            raise StateError("No samples are kept, so there is nothing to teach from. Turn keep_samples on, and teach.")
        if given.get("task", own.task) != own.task:
            raise InputError(f"The samples' labels are for the task {own.task!r}. Leave the task out.")
        _require_vacant(target)
        of_head = ("head_options", "max_decay", "unknown_threshold") if given.get("head", own.head) != own.head else ()
        chosen = {name: value for name, value in asdict(own).items() if name not in of_head} | given
        on_drift, chosen["on_drift"] = chosen["on_drift"], "warn"
        with replacing(target) as draft, type(self)(draft, **chosen) as new:
            _require_vacant(target)  # Again, now that nobody else can create it.
            if new.kind != self.kind:
                raise InputError(f"The samples are of the kind {self.kind}, and that backbone takes {new.kind}.")
            imported = new._import(self._offers(lessons, new), False, None)
            new._settle_in(protected if not of_head else [], on_drift)
        return replace(imported, alarms=[])

    def freeze(self, path: str | os.PathLike[str]) -> Frozen:
        """Write the learner as it stands, backbone included, to one `.onnx` or `.tflite` file."""
        from edge_cl.freezing import freeze

        target = check_path(path)
        with self._turn as timeline:
            return freeze(timeline.state, self._backbone, target)

    def share(self, path: str | os.PathLike[str]) -> None:
        """Write what it knows, for another's `merge`: no samples, history or ids."""
        from edge_cl.state.knowledge import pack_knowledge

        target = check_path(path)
        with self._turn as timeline:
            content = pack_knowledge(_knowledge(timeline))
        with replacing_shared(target) as draft:
            draft.write_bytes(content)

    def merge(self, other: "str | os.PathLike[str] | Core", cautious: bool = False) -> Merged:
        """Take in what another knows: a learner, or the path of one, of a backup or of what `share` wrote.

        It leaves a snapshot first, and clears undo. If `cautious`, what contradicts this learner is left out.
        """
        from edge_cl.state.merging import merge

        theirs = self._knowledge_of(other)
        with self._turn as timeline:
            self._store.alarms.refuse_if_held()
            state, merged = merge(timeline.state, theirs, _model(timeline), bool(cautious))
            if state is None:
                return merged
            require_memory_for_merge(timeline.state, state, load_profile(timeline.settings.device))
            with timeline.transaction():
                snapshot = self._store.rollbacks.keep(timeline.moment(), "merge")
                timeline.history.record("merge", lessons=merged.lessons)
                self._store.alarms.before_restart()
                timeline.restart(state)
                self._store.rollbacks.expire("merge")
            self._store.ways_back.end_burst()
        return replace(merged, snapshot=snapshot.name)

    def _offers(self, lessons: list[Taught], new: Core) -> Iterator[Offer | InputError]:
        group, ids = import_group(), set()
        for lesson in lessons:
            with self._turn as timeline:
                copy = timeline.samples.of_event(lesson.number)
            try:
                if copy is None:
                    raise InputError("Its sample has just been deleted.")
                example = new._preparer.anew(copy, lesson.region)
            except InputError as error:
                yield error
            else:
                yield Offer(example, lesson.label, None if lesson.id in ids else lesson.id, group, lesson.origin)
                ids.add(lesson.id)

    def _settle_in(self, protected: list[str], on_drift: str) -> None:
        """The old learner's lessons are no drift of the new one's."""
        with self._turn as timeline, timeline.transaction():
            self._store.alarms.resume()
            for name in timeline.snapshots.all():
                self._store.alarms.delete_snapshot(name)
        for label in protected:
            if label in timeline.state.labels:
                self._change("protect", label, None)
        self.configure(on_drift=on_drift)

    def _knowledge_of(self, other: "str | os.PathLike[str] | Core") -> "Knowledge":
        from edge_cl.state.knowledge import unpack_knowledge

        learner = other if isinstance(other, Core) else Core._open.get(check_path(other))
        if learner is not None and (learner is other or not learner._timeline.database.closed):
            with learner._turn as timeline:
                return deepcopy(_knowledge(timeline))  # It may be taught while this one merges.
        path, own = check_path(other), self._timeline.database.path
        if not path.is_file():
            raise InputError(f"There is no learner, backup or shared file at {path}. Check the path.")
        try:
            if not is_learner_file(path):
                return unpack_knowledge(_read(path))
        except OSError as error:
            raise cannot("read", path, error) from error
        with reading_copy(path, own and own.parent) as timeline:
            return _knowledge(timeline)


def _require_vacant(path: Path) -> None:
    if not is_vacant(path):
        raise StateError(f"{path.name} exists. Give the new learner another name.")


def _read(path: Path) -> bytes:
    if path.stat().st_size > limits.BACKUP_BYTES:
        raise InputError(f"{path.name} is no learner, backup or shared file. Check the path.")
    return path.read_bytes()


def _knowledge(timeline: Timeline) -> "Knowledge":
    from edge_cl.state.knowledge import extract

    return extract(timeline.state, _model(timeline))


def _model(timeline: Timeline) -> str:
    """Equal for two learners if their embeddings can be compared."""
    return json.dumps(timeline.database.get("identity"), sort_keys=True)

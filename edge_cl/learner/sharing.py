"""Takes knowledge out of a learner, a backup or a shared file, and merges it into a store."""

import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from edge_cl import limits
from edge_cl.devices import load_profile
from edge_cl.errors import InputError
from edge_cl.learner.turn import Turn
from edge_cl.merging.knowledge import Knowledge, extract, pack_knowledge, unpack_knowledge
from edge_cl.merging.merge import merge
from edge_cl.results import Merged
from edge_cl.store.backups import reading_copy
from edge_cl.store.events import Record
from edge_cl.store.files import cannot, is_learner_file, replacing_shared
from edge_cl.store.memory import require_memory_for_merge
from edge_cl.store.store import Store
from edge_cl.store.timeline import Timeline
from edge_cl.store.versions import Delta, new_root


def share(timeline: Timeline, path: Path) -> None:
    content = pack_knowledge(_knowledge(timeline))
    with replacing_shared(path) as draft:
        draft.write_bytes(content)


def knowledge_in(source: Turn | Path, own: Path | None) -> Knowledge:
    """A closed learner is read from a copy, which lies beside the merging learner's `own` file."""
    if isinstance(source, Path):
        source = Turn.at(source) or source
    if isinstance(source, Turn):
        with source as timeline:
            return deepcopy(_knowledge(timeline))  # It may be taught while this one merges.
    if not source.is_file():
        raise InputError(f"There is no learner, backup or shared file at {source}. Check the path.")
    try:
        if not is_learner_file(source):
            if source.stat().st_size > limits.BACKUP_BYTES:
                raise InputError(f"{source.name} is no learner, backup or shared file. Check the path.")
            return unpack_knowledge(source.read_bytes())
    except OSError as error:
        raise cannot("read", source, error) from error
    with reading_copy(source, own and own.parent) as timeline:
        return _knowledge(timeline)


def merge_into(store: Store, theirs: Knowledge, cautious: bool) -> Merged:
    timeline = store.timeline
    store.alarms.refuse_if_held()
    taken_back = timeline.events.taken_back(timeline.version)
    state, merged = merge(timeline.state, theirs, _model(timeline), cautious, taken_back)
    if state is None:
        return merged
    require_memory_for_merge(timeline.state, state, load_profile(timeline.settings.device))
    with timeline.transaction():
        snapshot, root = store.automatic.keep("merge"), new_root()
        delta = Delta(shift=timeline.version.digest ^ root)
        timeline.record(Record("merge", detail={"lessons": merged.lessons}, effect={"delta": delta.to_json()}))
        timeline.move(timeline.version._replace(digest=root), state)
        store.automatic.expire("merge")
    store.automatic.end_burst()
    return replace(merged, snapshot=snapshot.name)


def _knowledge(timeline: Timeline) -> Knowledge:
    return extract(timeline.state, _model(timeline))


def _model(timeline: Timeline) -> str:
    """Equal for two learners if their embeddings can be compared."""
    return json.dumps(timeline.database.get("identity"), sort_keys=True)

"""What one learner can give another, and its file. It has no samples, lesson ids or history."""

import io
import json
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple
from zipfile import ZIP_STORED, BadZipFile

import numpy as np

from edge_cl import limits
from edge_cl.arguments import check_label_name
from edge_cl.errors import InputError, StateError
from edge_cl.heads.base import UNKNOWN
from edge_cl.heads.joining import Joining, Pool, Streamed, can_be_joined
from edge_cl.heads.registry import DEFAULT_HEADS, head_class
from edge_cl.heads.upgrading import upgrade_shared
from edge_cl.scene import Scene
from edge_cl.state.provenance import Provenance
from edge_cl.state.state import State

FORMAT = 2


class SharedColumn(NamedTuple):
    """The coordinates of a table's column: one for its numbers, and one for each category's fingerprint."""

    name: str
    coordinate: int | None
    categories: dict[str, int]
    unit: str = ""
    left_out: bool = False


@dataclass(frozen=True)
class Knowledge:
    """`model` is the backbone's identity, as JSON. `size` is the head's option `slots`.

    A table's keys are float64, and hold its numbers as they were given. `channels` names those of motion.
    """

    model: str
    size: int
    labels: dict[str, int]
    unknowns: int
    columns: list[SharedColumn]
    provenance: Provenance
    pool: Pool
    streamed: Streamed
    scene: Scene
    channels: list[str]

    @property
    def lessons(self) -> dict[int, int]:
        """By the label's number, `UNKNOWN` included."""
        return {UNKNOWN: self.unknowns, **dict(enumerate(self.labels.values()))}


def extract(state: State, model: str) -> Knowledge:
    require_memory(state)
    head = Joining(state.head or state.new_head(0, False))
    pool, columns = head.pool(), []
    for name, column in state.columns.save()["columns"]:
        columns.append(SharedColumn(name, *(column[field] for field in SharedColumn._fields[1:])))
        if column["coordinate"] is not None:
            pool.keys[:, column["coordinate"]] += column["origin"]
    labels = {label.name: label.lessons for label in state.labels}
    size = int(state.settings.head_options["slots"])
    streamed, scene = head.streamed(), state.scene.to_share()
    channels = [] if columns else list(state.columns.names)
    return Knowledge(model, size, labels, state.unknowns, columns, state.provenance, pool, streamed, scene, channels)


def numbers_in(state: State, theirs: Knowledge) -> dict[int, int]:
    """The state's number for each of their labels that it has."""
    shared = {label: state.labels.number(name) for label, name in enumerate(theirs.labels) if name in state.labels}
    return {UNKNOWN: UNKNOWN, **shared}


def require_memory(state: State) -> None:
    task, head = state.settings.task, state.settings.head
    if task != "classify":
        raise StateError(
            f"Only learners that classify can be merged, and one of these has the task {task!r}. What it knows is "
            "a set of weights, in which one learner's lessons cannot be told from another's. Teach both instead."
        )
    if not head_class(head, task).keeps_lessons:
        raise StateError(
            f"The head {head!r} cannot be merged: in its weights, one learner's lessons cannot be told from "
            f"another's. Use learners with the default head, {DEFAULT_HEADS[task]!r}."
        )


def pack_knowledge(knowledge: Knowledge) -> bytes:
    """An .npz archive of arrays and one JSON record. Never pickle."""
    record = {name: getattr(knowledge, name) for name in ("model", "size", "labels", "unknowns", "columns", "channels")}
    text = np.frombuffer(json.dumps({"format": FORMAT, **record}).encode(), np.uint8)
    arrays = {"knowledge": text, **knowledge.streamed._asdict(), **knowledge.pool._asdict()}
    packed = io.BytesIO()
    np.savez(packed, **arrays, **knowledge.provenance.save(), **knowledge.scene.save())  # type: ignore[arg-type]
    return packed.getvalue()


def unpack_knowledge(packed: bytes) -> Knowledge:
    try:
        knowledge = _unpack(packed)
        if _is_sound(knowledge):
            return knowledge
    except (LookupError, TypeError, ValueError, AttributeError, EOFError, MemoryError, RuntimeError, BadZipFile):
        pass
    raise InputError("This is no learner, backup or shared file, or it is damaged. Use a whole file from edge-cl.")


def _unpack(packed: bytes) -> Knowledge:
    with np.lib.npyio.NpzFile(io.BytesIO(packed), allow_pickle=False) as archive:
        if any(entry.compress_type != ZIP_STORED for entry in archive.zip.infolist()):  # type: ignore[union-attr]
            raise ValueError("A compressed array can be of any size.")
        record = json.loads(archive["knowledge"].tobytes())
        if record["format"] not in (1, FORMAT):
            raise InputError("This file was shared by a later edge-cl. Upgrade this one to merge it.")
        arrays = dict(archive) if record["format"] == FORMAT else upgrade_shared(dict(archive))
    provenance = Provenance()
    provenance.load(arrays)
    if record["format"] != FORMAT and arrays["grids"].size:
        arrays |= Scene.of(zip(arrays["grids"], arrays["origins"].tolist(), repeat(""))).save()
    return Knowledge(
        json.dumps(dict(json.loads(record["model"])), sort_keys=True),
        int(record["size"]),
        {check_label_name(name): int(lessons) for name, lessons in record["labels"].items()},
        int(record["unknowns"]),
        [SharedColumn(*column) for column in record["columns"]],
        provenance,
        Pool(*(arrays[name] for name in Pool._fields)),
        Streamed(*(arrays[name] for name in Streamed._fields)),
        Scene.load(arrays),
        list(map(str, record.get("channels", ()))),
    )


def _is_sound(knowledge: Knowledge) -> bool:
    """Whether it can be merged without a fault."""
    pool, labels = knowledge.pool, len(knowledge.labels)
    dimension, table = pool.keys.shape[1], pool.keys.dtype == np.float64
    places = [place for column in knowledge.columns for place in (column.coordinate, *column.categories.values())]
    return (
        labels <= limits.LABELS
        and can_be_joined(pool, knowledge.streamed, labels, knowledge.size)
        and all(0 <= lessons < 2**53 for lessons in knowledge.lessons.values())
        and all(one.grid.shape == pool.grids.shape[1:] for references in knowledge.scene for one in references)
        and all(len(knowledge.provenance[label].hashes) for label, lessons in knowledge.lessons.items() if lessons)
        and all(isinstance(column.name, str) and isinstance(column.unit, str) for column in knowledge.columns)
        and all(place is None or (table and isinstance(place, int) and 0 <= place < dimension) for place in places)
    )

"""A state as bytes: an .npz archive of the head's arrays and one JSON record. Never pickle."""

import io
import json
from dataclasses import asdict
from typing import Any
from zipfile import BadZipFile

import numpy as np

from edge_cl.errors import StorageError
from edge_cl.guard.drift import DriftDetector, Pair
from edge_cl.heads.registry import VERSION
from edge_cl.results import Progress
from edge_cl.scene import Scene
from edge_cl.settings import Settings
from edge_cl.state.labels import LabelRecord, Labels
from edge_cl.state.state import State
from edge_cl.state.tally import Tally
from edge_cl.types import Arrays, Matrix

HEAD = "head."


def pack(state: State) -> memoryview:
    saved = state.head.save() if state.head else {}
    record = {
        "version": VERSION,
        "unknowns": state.unknowns,
        "dimension": state.dimension,
        "table": state.head is not None and state.head.shape.table,
        "labels": [vars(label) for label in state.labels],
        "last_label": state.labels.last,
        "importing": state.labels.importing,
        "columns": state.columns.save(),
        "tally": asdict(state.tally),
        "detector": asdict(state.detector),
        "rows": {name: len(array) for name, array in saved.items() if array.ndim == 2},
    }
    arrays = {HEAD + name: _trimmed(array) if array.ndim == 2 else array for name, array in saved.items()}
    arrays |= state.provenance.save() | state.scene.save()
    arrays["record"] = np.frombuffer(json.dumps(record, ensure_ascii=False).encode(), np.uint8)
    packed = io.BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type]
    return packed.getbuffer()


def unpack(packed: bytes | memoryview, settings: Settings) -> State:
    try:
        record, head_arrays, others = read_archive(packed)
        del packed  # The head copies its arrays, and three copies at once would be a small board's peak of memory.
        state = assemble(record, settings)
        state.provenance.load(others)
        state.scene = Scene.load(others)
        if state.head:
            state.head.load(head_arrays)
    except (LookupError, TypeError, ValueError, BadZipFile) as error:
        raise StorageError(
            "A saved state does not fit this learner's settings. Bring back a backup with `edge-cl restore`."
        ) from error
    return state


def read_archive(packed: bytes | memoryview) -> tuple[dict[str, Any], Arrays, Arrays]:
    """The record, the head's arrays, and the others."""
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        record = json.loads(archive["record"].tobytes())
        arrays = {name.removeprefix(HEAD): archive[name] for name in archive.files if name.startswith(HEAD)}
        others = {name: archive[name] for name in archive.files if not name.startswith(HEAD)}
    for name, rows in record["rows"].items():
        if len(arrays[name]) < rows:
            arrays[name] = np.pad(arrays[name], ((0, rows - len(arrays[name])), (0, 0)))
    return record, arrays, others


def assemble(record: dict[str, Any], settings: Settings) -> State:
    """The state that a record describes, with a head that is still empty."""
    state = State(settings)
    state.dimension, state.unknowns = record["dimension"], record["unknowns"]
    labels = (LabelRecord(**label) for label in record["labels"])
    state.labels = Labels(labels, record["last_label"], record["importing"])
    state.columns.load(record["columns"])
    state.tally = Tally(**record["tally"] | {"curve": [Progress(**point) for point in record["tally"]["curve"]]})
    state.detector = DriftDetector(**record["detector"])
    state.detector.pairs = [Pair(**pair) for pair in record["detector"].get("pairs", ())]
    if state.dimension:
        state.head = state.new_head(state.dimension, record["table"])
    return state


def _trimmed(array: Matrix) -> Matrix:
    """Without its last rows of zeros, which are most of a young head. The bits decide, so that −0.0 is kept."""
    bits = array.view(f"u{array.itemsize}")
    if bits[-1:].any():
        return array
    return array[: np.flatnonzero(bits.any(axis=1)).max(initial=-1) + 1]

"""A state as bytes: an .npz archive of the head's arrays and one JSON record. Never pickle."""

import io
import json
from dataclasses import asdict
from zipfile import BadZipFile

import numpy as np

from edge_cl.errors import StorageError
from edge_cl.guard.drift import DriftDetector
from edge_cl.results import Progress
from edge_cl.settings import Settings
from edge_cl.state.labels import LabelRecord, Labels
from edge_cl.state.state import State
from edge_cl.state.tally import Tally

HEAD = "head."


def pack(state: State) -> bytes:
    record = {
        "dimension": state.dimension,
        "table": state.head is not None and state.head.shape.table,
        "labels": [vars(label) for label in state.labels],
        "last_label": state.labels.last,
        "columns": state.columns.save(),
        "tally": asdict(state.tally),
        "detector": asdict(state.detector),
    }
    arrays = {HEAD + name: array for name, array in state.head.save().items()} if state.head else {}
    arrays["record"] = np.frombuffer(json.dumps(record, ensure_ascii=False).encode(), np.uint8)
    packed = io.BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type]
    return packed.getvalue()


def unpack(packed: bytes, settings: Settings) -> State:
    try:
        return _unpack(packed, settings)
    except (LookupError, TypeError, ValueError, BadZipFile) as error:
        raise StorageError(
            "A saved state does not fit this learner's settings. Bring back a backup with `edge-cl restore`."
        ) from error


def _unpack(packed: bytes, settings: Settings) -> State:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        record = json.loads(archive["record"].tobytes())
        arrays = {name.removeprefix(HEAD): archive[name] for name in archive.files if name.startswith(HEAD)}
    state = State(settings)
    state.dimension = record["dimension"]
    state.labels = Labels((LabelRecord(**label) for label in record["labels"]), record["last_label"])
    state.columns.load(record["columns"])
    state.tally = Tally(**record["tally"] | {"curve": [Progress(**point) for point in record["tally"]["curve"]]})
    state.detector = DriftDetector(**record["detector"])
    if state.dimension:
        state.head = state.new_head(state.dimension, record["table"])
        state.head.load(arrays)
    return state

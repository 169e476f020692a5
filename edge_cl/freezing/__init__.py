"""Internal: a learner becomes one ONNX or TFLite file that runs without edge-cl. See docs/freeze.md.

`pictures` and `heads` describe the computation once, as `tensors`. `onnx_file` or `tflite_file` writes that down, and
`checking` compares the result with the learner. This module needs none of them until `freeze` is called.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edge_cl.errors import InputError, StorageError
from edge_cl.results import Frozen

if TYPE_CHECKING:
    from edge_cl.backbones.base import Backbone
    from edge_cl.state import State

MARK = "frozen_by_edge_cl"


def freeze(state: "State", backbone: "Backbone", path: Path) -> Frozen:
    """Write the file whole, and only if it answers as the learner does."""
    from edge_cl.freezing.building import build

    form = check_target(path)
    content, metadata = build(state, backbone, form)
    save(content, path)
    return Frozen(str(path), form, metadata["input"], metadata["labels"], len(content), metadata["notes"])


def check_target(path: Path) -> str:
    """The format that the name asks for. Of all files only an earlier frozen one gives way, never another model."""
    form = path.suffix.lower()[1:]
    if form not in ("onnx", "tflite"):
        raise InputError(f"{path.name} does not say which format to write. End its name with .onnx or .tflite.")
    try:
        if path.exists() and path.stat().st_size and MARK.encode() not in path.read_bytes():
            raise InputError(f"{path.name} exists and is no frozen learner. Name another file, or remove that one.")
    except OSError as error:
        raise _cannot_write(path, error) from error
    return form


def save(content: bytes, path: Path) -> None:
    """Whole or not at all. Like the learner, it holds embeddings, so only its owner may read it."""
    draft = path.with_name(f".{secrets.token_hex(6)}.draft")
    try:
        draft.touch(0o600, exist_ok=False)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _cannot_write(path: Path, error: OSError) -> StorageError:
    return StorageError(f"Cannot write {path} ({error.strerror}). Name another file, or make room.")

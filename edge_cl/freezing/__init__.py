"""Internal: a learner becomes one ONNX or TFLite file that runs without edge-cl. See docs/freeze.md.

The learner's own code is run on `tensors`, which note down the computation. `onnx_file` or `tflite_file` writes that
out, and `checking` compares the result with the learner. This module needs none of them until `freeze` is called.
"""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge_cl.errors import InputError, StorageError, quote
from edge_cl.results import Frozen

if TYPE_CHECKING:
    from edge_cl.backbones.base import Backbone
    from edge_cl.state import State

MARK = "frozen_by_edge_cl"


class Target(NamedTuple):
    """Where to write, and in which `form`: `onnx`, `tflite` or `frigate`."""

    model: Path
    form: str
    labelmap: Path | None


def freeze(state: "State", backbone: "Backbone", target: Target) -> Frozen:
    """Write the file whole, and only if it answers as the learner does."""
    from edge_cl.freezing.building import build

    content, metadata = build(state, backbone, target.form)
    save(content, metadata["labels"], target)
    labels, notes = metadata["labels"], metadata["notes"]
    return Frozen(str(target.model), target.form, metadata["input"], labels, len(content), notes)


def check_target(name: str | os.PathLike[str], frigate: bool = False, labelmap: bool = False) -> Target:
    """Of all files only an earlier frozen one gives way, with its labels, and never another model."""
    try:
        path = Path(name).expanduser().resolve()
        form, is_file = path.suffix.lower()[1:], path.is_file()
    except (TypeError, ValueError, OSError, RuntimeError):
        raise InputError(f"{quote(name)} is no usable path. Name a file, such as 'door.onnx'.") from None
    if frigate and (is_file or form in ("onnx", "tflite")):
        raise InputError(f"Frigate loads a folder of two files, and {path.name} is a file's name. Name a folder.")
    if not frigate and form not in ("onnx", "tflite"):
        raise InputError(f"{path.name} does not say which format to write. End its name with .onnx or .tflite.")
    model = path / "model.tflite" if frigate else path
    labels = model.with_name("labelmap.txt") if frigate or labelmap else None
    try:
        is_again = model.exists() and MARK.encode() in model.read_bytes()
        taken = [file for file in (model, labels) if file and file.exists() and file.stat().st_size]
    except OSError as error:
        raise _cannot_write(model, error) from error
    if taken and not is_again:
        what = "is no frozen learner" if taken[0] == model else "belongs to another model"
        raise InputError(f"{taken[0].name} exists and {what}. Name another place, or remove that file.")
    return Target(model, "frigate" if frigate else form, labels)


def save(content: bytes, labels: Sequence[str | bool], target: Target) -> None:
    """Both files are whole before either is replaced. A model holds embeddings, so only its owner may read it."""
    files = {target.model: content}
    if target.labelmap:
        files[target.labelmap] = "".join(f"{label}\n" for label in labels).encode()
    drafts = {path: path.with_name(f".{secrets.token_hex(6)}.draft") for path in files}
    try:
        if target.form == "frigate":
            target.model.parent.mkdir(exist_ok=True)
        for path, draft in drafts.items():
            draft.touch(0o600, exist_ok=False)
            with draft.open("wb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise _cannot_write(target.model, error) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _cannot_write(path: Path, error: OSError) -> StorageError:
    return StorageError(f"Cannot write {path} ({error.strerror}). Name another file, or make room.", path=path)

"""Writes a model folder, the format that docs/export.md describes and `edge_cl.backbones.folder` reads."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
MANIFEST = "model.json"
PICTURE_STEPS = {"preprocessing": "pixels", "pooling": "none"}

Precision: TypeAlias = Literal["float", "int8"]


@dataclass(frozen=True)
class Graph:
    """One model file, and how to feed it."""

    runtime: Literal["onnx", "tflite"]
    file: str
    precision: Precision
    layout: Literal["nchw", "nhwc"] = "nchw"
    output: str | None = None
    """The name of the output that is the embedding, if that is not the first."""
    grid_output: str | None = None
    """The name of the output that ends with the grid layer's tokens: one a place, row by row."""


@dataclass(frozen=True)
class GridLayer:
    """The feature map or patch tokens that a picture's grid is made from."""

    layer: str
    height: int
    width: int
    channels: int
    cells: int | None = None
    """So many a side, if they are to be plain means of the map's places."""


def write_folder(
    folder: Path,
    *,
    name: str,
    kind: Literal["picture", "sound", "text"],
    licence: str,
    identity: Mapping[str, Any],
    steps: Mapping[str, str],
    graphs: Sequence[Graph],
    files: Mapping[str, bytes | memoryview],
    reference_input: NDArray[Any],
    reference_outputs: Sequence[NDArray[Any]],
    grid: GridLayer | None = None,
    further: str | None = None,
) -> None:
    """Create `folder`, which must be absent or empty, whole or not at all.

    `reference_outputs` are the embedding, and the tokens of `grid`. They must come from the source model, never from
    one of `graphs`: they are what those are judged by. `further` names a second model folder, which the caller is to
    write inside this one.
    """
    reference = BytesIO()
    outputs = zip(("output", "grid"), reference_outputs, strict=False)
    arrays: dict[str, Any] = {name: np.asarray(values, np.float32).ravel() for name, values in outputs}
    np.savez_compressed(reference, input=reference_input, **arrays)
    contents = {**files, "reference.npz": reference.getvalue()}
    manifest = {
        "format": FORMAT,
        "name": name,
        "kind": kind,
        "licence": licence,
        "identity": identity,
        "steps": steps,
        **({"grid": asdict(grid)} if grid else {}),
        **({"further": further} if further else {}),
        "graphs": [{key: value for key, value in asdict(graph).items() if value is not None} for graph in graphs],
        "checksums": {file: hashlib.sha256(data).hexdigest() for file, data in contents.items()},
    }
    contents[MANIFEST] = json.dumps(manifest, indent=2).encode() + b"\n"

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        draft = Path(scratch) / "model"  # the scratch folder itself is readable by its owner alone
        draft.mkdir()
        for file, data in contents.items():
            with (draft / file).open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())  # or a power cut could leave a finished folder of empty files
        draft.rename(folder)


def reference_picture(height: int, width: int, seed: int = 0) -> NDArray[np.uint8]:
    """Draw overlapping, shaded discs of all sizes, whose statistics are close to a photo's."""
    random = np.random.default_rng(seed)
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    picture = np.full((height, width, 3), 0.5)
    for radius in np.geomspace(0.5, 0.03, 24):
        top, left, shade = random.random(3)
        inside = np.hypot(y - top, x - left) < radius
        picture[inside] = (0.3 * random.random(3) + 0.5 * shade + 0.4 * (y - top)[..., None])[inside]
    return (255 * picture.clip(0, 1)).astype(np.uint8)

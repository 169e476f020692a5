"""What the user asks for, and what every kind of source offers."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_cl_export.folder import Graph, GridLayer

Array: TypeAlias = NDArray[Any]
Layout: TypeAlias = Literal["nchw", "nhwc"]
Runtime: TypeAlias = Literal["onnx", "tflite"]
Scaling: TypeAlias = tuple[list[float], list[float]]
"""Mean and standard deviation: a model is given (pixel / 255 - mean) / std."""

OWN_OUTPUT = "output"
"""As a layer: the model already ends in an embedding."""

SCALINGS: dict[str, Scaling] = {
    "imagenet": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "0..1": ([0.0], [1.0]),
    "-1..1": ([0.5], [0.5]),
    "0..255": ([0.0], [1 / 255]),
}


class ExportError(Exception):
    """The model cannot be exported as asked. Nothing was written."""


@dataclass(frozen=True)
class Request:
    """The options of `edge-cl export`. None leaves the choice to the source."""

    model: str
    folder: Path
    runtimes: Sequence[Runtime] = ()
    int8: bool = False
    photos: Sequence[Path] = ()
    size: str | None = None
    pixels: str | None = None
    channels: str | None = None
    layer: str | None = None
    licence: str | None = None


@dataclass(frozen=True)
class Preprocessing:
    """How a picture becomes a model's input. It is stored as it stands in the model's identity."""

    height: int
    width: int
    channels: str
    mean: list[float]
    std: list[float]
    resample: str = "bicubic"
    # A publisher's centre crop suits ImageNet. What a device is taught to notice may well be at the edge.
    crop: None = None

    @classmethod
    def choose(
        cls,
        request: Request,
        size: tuple[int, int] | None = None,
        scaling: Scaling | None = None,
        depth: int | None = None,
    ) -> "Preprocessing":
        """Take the user's options, else what the model states. Never guess: a wrong scale fails silently."""
        size = _size(request.size) if request.size else size
        scaling = _scaling(request.pixels) if request.pixels else scaling
        if size is None:
            raise ExportError(f"{request.model} does not state its picture size. Add --size, such as --size 224.")
        if scaling is None:
            raise ExportError(
                f"{request.model} does not state how its pixels are scaled. Add --pixels with what it was trained on: "
                f"{', '.join(SCALINGS)}, or MEAN/STD."
            )
        channels = request.channels or ("grey" if depth == 1 else "rgb")
        count = 1 if channels == "grey" else 3
        if depth not in (None, count):
            raise ExportError(f"{request.model} takes {depth} channels, but {channels} has {count}. See --channels.")
        if {len(values) for values in scaling} - {1, count}:
            raise ExportError(f"The pixels' mean and std must have 1 value or one a channel ({count}). See --pixels.")
        mean, std = ([float(value) for value in np.broadcast_to(values, count)] for values in scaling)
        return cls(*size, channels, mean, std)

    def tensor(self, picture: Array, layout: Layout = "nchw") -> Array:
        """Make a batch of one from RGB pixels of the right size."""
        if self.channels == "grey":
            picture = picture @ np.array([[0.299], [0.587], [0.114]])
        elif self.channels == "bgr":
            picture = picture[..., ::-1]
        scaled = ((picture / 255 - self.mean) / self.std).astype(np.float32)[None]
        return np.ascontiguousarray(scaled.transpose(0, 3, 1, 2) if layout == "nchw" else scaled)


class Source(ABC):
    """A model as its owner has it."""

    weights: str
    layer: str
    """Where the embedding is taken."""
    preprocessing: Preprocessing
    grid: GridLayer | None = None
    licence: str | None = None

    @abstractmethod
    def outputs(self, picture: Array) -> list[Array]:
        """The embedding and, with a grid, its tokens, according to the original. The graphs are judged by them."""

    @abstractmethod
    def graphs(self, pictures: Sequence[Array]) -> list[tuple[Graph, bytes]]:
        """Convert. `pictures` are for calibration. Afterwards, `embed` may no longer give the original's."""


def need(module: str, extra: str) -> ModuleType:
    """Import a heavy tool, or say how to install it."""
    try:
        return importlib.import_module(module)
    except (ImportError, OSError, RuntimeError) as error:
        raise ExportError(
            f"This export needs {module}, which cannot be imported ({first_line(error)}). On a desktop, in a virtual "
            f"environment of its own, run this in edge-cl's source folder: pip install '.[{extra}]'. "
            "A board needs only the folder that the export writes."
        ) from error


def unit_rows(embeddings: Sequence[Array] | Array) -> Array:
    """One row of length 1 for each embedding, whatever its shape."""
    rows = np.array(embeddings, np.float64).reshape(len(embeddings), -1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)


def first_line(error: BaseException) -> str:
    """The gist of another library's error, which may run to pages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")


def _size(text: str) -> tuple[int, int]:
    sides = text.lower().replace("×", "x").split("x")
    if len(sides) > 2 or not all(side.strip().isdecimal() and 8 <= int(side[:9]) <= 2048 for side in sides):
        raise ExportError(f"--size is {text!r}. Give 8 to 2048 pixels a side, as 224 or as WIDTHxHEIGHT.")
    return int(sides[-1]), int(sides[0])


def _scaling(text: str) -> Scaling:
    if text.lower() in SCALINGS:
        return SCALINGS[text.lower()]
    try:
        mean, std = ([float(value) for value in part.split(",")] for part in text.split("/"))
    except ValueError:
        mean = std = [np.nan]
    if not np.isfinite(mean + std).all() or min(std) <= 0:
        raise ExportError(
            f"--pixels is {text!r}. Use {', '.join(SCALINGS)}, or MEAN/STD for pixels from 0 to 1, "
            "such as 0.5,0.4,0.4/0.2,0.2,0.3."
        )
    return mean, std

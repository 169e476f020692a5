"""What wrapping an existing .onnx or .tflite file takes, whichever it is."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from edge_cl_export.custom.source import Array, ExportError, Layout, Preprocessing, Request, Scaling

Tensor = TypeVar("Tensor", str, int)


class Step(NamedTuple):
    """The operator that makes a tensor: whether it is a classifier or may follow one, and its computed inputs."""

    classifies: bool
    may_follow_classifier: bool
    inputs: Sequence[str] | Sequence[int]


def before_classifier(output: Tensor, maker: Callable[[Tensor], Step | None]) -> Tensor:
    """Walk back from the output, past softmax and the like, to the classifier's input. Without one, keep the output."""
    tensor = output
    while (step := maker(tensor)) and step.inputs:
        if step.classifies:
            return step.inputs[0]  # type: ignore[return-value]
        if not step.may_follow_classifier:
            break
        tensor = step.inputs[0]  # type: ignore[assignment]
    return output


def digest(request: Request) -> str:
    """Identify the file's weights."""
    try:
        return f"sha256:{hashlib.sha256(Path(request.model).read_bytes()).hexdigest()}"
    except OSError as error:
        raise ExportError(f"{request.model} cannot be read: {error.strerror}.") from error


def picture_input(
    request: Request, shape: Sequence[int], dtype: np.dtype, quantisation: tuple[float, int] | None = None
) -> tuple[Preprocessing, Layout]:
    """Work out how to feed an input of this shape, in which a free size is 0 or less."""
    if len(shape) != 4 or shape[0] > 1 or not {shape[1], shape[3]} & {1, 3}:
        raise ExportError(f"{request.model} takes a tensor of shape {list(shape)}, not one picture of 1 or 3 channels.")
    layout: Layout = "nhwc" if shape[3] in (1, 3) else "nchw"
    height, width, depth = shape[1:] if layout == "nhwc" else (*shape[2:], shape[1])
    size = (height, width) if min(height, width) > 0 else None
    preprocessing = Preprocessing.choose(request, size, _byte_scaling(dtype, quantisation), depth)
    if size and size != (preprocessing.height, preprocessing.width):
        raise ExportError(f"{request.model} takes {width}x{height} pixels only. Leave out --size.")
    return preprocessing, layout


def _byte_scaling(dtype: np.dtype, quantisation: tuple[float, int] | None) -> Scaling | None:
    """An 8-bit input spans the range of a pixel, which fixes the scaling."""
    if dtype not in (np.uint8, np.int8):
        return None
    scale, zero_point = quantisation or (1.0, 0)
    return [(zero_point - np.iinfo(dtype).min) / 255], [1 / (255 * scale)]


def as_input(tensor: Array, dtype: np.dtype, quantisation: tuple[float, int] | None = None) -> Array:
    """Give a float tensor the type of a model's input."""
    if dtype.kind == "f":
        return tensor.astype(dtype)
    scale, zero_point = quantisation or (1.0, 0)
    return np.rint(tensor / scale + zero_point).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

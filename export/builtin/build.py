"""From downloaded weights to a model folder."""

import json
from collections.abc import Callable, Mapping
from importlib import resources
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors import safe_open

from ..folder import Graph, reference_picture, write_folder
from . import models
from .eager import Eager
from .network import Array, Network

Runtime = Literal["onnx", "tflite"]

_ARCHITECTURES: dict[str, Callable[[Network[Any], models.Weights, Array], Any]] = {
    "dinov2-small": models.dinov2_small,
    "resnet18": models.resnet18,
    "whisper-tiny": models.whisper_tiny,
}


def build(folder: Path, recipe: Mapping[str, Any], sources: Mapping[str, Path], int8: bool = True) -> None:
    """Write the model folder that `recipe` describes; `edge_cl.backbones.cache` makes recipes."""
    name, runtime = recipe["name"], recipe["runtime"]
    graph = Graph(runtime, f"model.{runtime}", "int8" if int8 else "float", "nchw" if runtime == "onnx" else "nhwc")
    if name == "minilm":  # published as an int8 graph already
        files = {graph.file: sources["onnx/model_quantized.onnx"].read_bytes()}
        files["tokenizer.json"] = sources["tokenizer.json"].read_bytes()
        reference_input, reference_output = (np.array(_stored(name)[part]) for part in ("tokens", "output"))
    else:
        reference_input, example = _reference(recipe["kind"], recipe["identity"]["preprocessing"])
        reference_output = describe(Eager(), name, sources["model.safetensors"], example)
        writer = _writer(runtime, int8, _stored(name).get("ranges", {}))
        files = {graph.file: writer.finish(describe(writer, name, sources["model.safetensors"], example))}
    if recipe["kind"] == "sound":
        np.save(centre := BytesIO(), np.array(_stored(name)["centre"], np.float32))
        files["centre.npy"] = centre.getvalue()
    write_folder(
        folder,
        **{key: recipe[key] for key in ("name", "kind", "licence", "identity")},
        graphs=[graph],
        files=files,
        reference_input=reference_input,
        reference_output=reference_output,
    )


def describe(net: Network[Any], name: str, weights: Path, example: Array) -> Any:
    """Take `net` through a model's operations, and return its output."""
    with safe_open(weights, framework="numpy") as file:
        return _ARCHITECTURES[name](net, file.get_tensor, example)


def _reference(kind: str, preprocessing: Mapping[str, Any]) -> tuple[Array, Array]:
    """The reference input as the folder stores it, and as the network takes it."""
    if kind == "picture":
        pixels = reference_picture(preprocessing["height"], preprocessing["width"])
        return pixels, ((pixels / 255 - preprocessing["mean"]) / preprocessing["std"]).astype(np.float32)
    spectrogram = (reference_picture(100, 80)[:, :, 0] / 128 - 1).astype(np.float32)
    return spectrogram, spectrogram[None]


def _writer(runtime: Runtime, int8: bool, ranges: Mapping[str, list[float]]) -> Any:
    """Import only the one that is needed: a board may lack the other's packages."""
    if runtime == "onnx":
        from .onnx_writer import OnnxWriter

        return OnnxWriter(int8, ranges)
    from .tflite_writer import TfliteWriter

    return TfliteWriter(int8, ranges)


def _stored(name: str) -> dict[str, Any]:
    """What cannot be worked out from the weights; `python -m benchmarks.calibrate` measures it."""
    return json.loads((resources.files(__package__) / "measured.json").read_text()).get(name, {})

"""From downloaded weights to a model folder."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from ..folder import Graph, GridLayer, write_folder
from . import mobilenet, models
from .eager import Eager
from .network import Array, Network
from .preparing import PREPARE, measured

_ARCHITECTURES: dict[str, Callable[[Network[Any], models.Weights, Array], dict[str, Any]]] = {
    "mobilenet-v3": partial(mobilenet.mobilenet_v3, mobilenet.LARGE),
    "mobilenet-v3-small": partial(mobilenet.mobilenet_v3, mobilenet.SMALL),
    "dinov2-small": models.dinov2_small,
    "resnet18": models.resnet18,
    "sound": models.whisper_tiny,
    "spectrogram": mobilenet.over_time,
    "whisper-tiny": models.whisper_tiny,
    "minilm-multilingual": models.bert,
}


def build(folder: Path, recipe: Mapping[str, Any], sources: Mapping[str, Path]) -> None:
    """Write the model folder that `recipe` describes, but for its further model.

    `edge_cl.backbones.cache` makes recipes.
    """
    name, runtime, identity = recipe["name"], recipe["runtime"], dict(recipe["identity"])
    grid_layer = identity.pop("grid", None)
    identity.pop("spelling", None)  # it needs no model
    int8 = recipe["precision"] == "int8"
    graph = Graph(runtime, f"model.{runtime}", recipe["precision"], "nchw" if runtime == "onnx" else "nhwc")
    reference, example, files = PREPARE[recipe["steps"]["preprocessing"]](recipe, sources, int8)
    if name in _ARCHITECTURES:
        expected = describe(Eager(), name, sources["model.safetensors"], example)
        files[graph.file] = _write(name, runtime, int8, sources["model.safetensors"], example)
    else:  # published as an int8 graph already
        expected = {"output": np.array([measured(name)["output"]])}
        files[graph.file] = sources["onnx/model_quantized.onnx"].read_bytes()
    if recipe["steps"]["pooling"] == "mean":
        expected["output"] = expected["output"].mean(axis=0)
    grid = None
    if grid_layer:
        tokens, channels = expected["grid"].shape
        grid = GridLayer(grid_layer, math.isqrt(tokens), math.isqrt(tokens), channels, recipe["cells"])
    write_folder(
        folder,
        **{key: recipe[key] for key in ("name", "kind", "licence", "steps")},
        identity=identity,
        graphs=[replace(graph, grid_output="grid" if grid else None)],
        files=files,
        reference_input=reference,
        reference_outputs=list(expected.values()),
        grid=grid,
        further=recipe["further"] and recipe["further"]["name"],
    )


def describe(net: Network[Any], name: str, weights: Path, example: Array) -> dict[str, Any]:
    """Take `net` through a model's operations, and return its outputs by name."""
    with safe_open(weights, framework="numpy") as file:
        return _ARCHITECTURES[name](net, models.Weights(file), example)


def _write(name: str, runtime: str, int8: bool, weights: Path, example: Array) -> bytes:
    """Import only the writer that is needed: a board may lack the other's packages."""
    writer: Any
    if runtime == "onnx":
        from .onnx_writer import OnnxWriter

        writer = OnnxWriter(int8, measured(name).get("ranges", {}))
    else:
        from .tflite_writer import TfliteWriter

        writer = TfliteWriter(int8, measured(name).get("ranges", {}))
    return writer.finish(describe(writer, name, weights, example))

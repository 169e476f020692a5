"""Measure what the model builders cannot work out from weights, and write export/builtin/measured.json.

    python -m benchmarks.calibrate

That is ResNet-18's activation ranges, from 100 Office-Caltech photos, and the output of MiniLM's float graph.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.data import ROOT, files
from edge_cl.backbones import CATALOGUE, models_folder
from edge_cl.backbones.runtimes import open_model
from edge_cl.inputs.pictures import read_picture
from export.builtin.build import describe
from export.builtin.eager import Eager

SENTENCE = "The garage door has been open since the rain began."


def published(name: str, file: str) -> Path:
    """A file of a built-in model's pinned revision."""
    entry = CATALOGUE[name]
    return Path(
        hf_hub_download(entry.repository, file, revision=entry.revision, cache_dir=models_folder() / "downloads")
    )


def resnet18() -> dict[str, Any]:
    """Ranges that spend none of their 256 steps on outliers, least of all negative ones, which a ReLU drops anyway."""
    settings = CATALOGUE["resnet18"].preprocessing
    weights, paths = published("resnet18", "model.safetensors"), files("office_caltech10").paths
    seen = []
    for path in paths[:: len(paths) // 100][:100]:
        pixels = read_picture(path, settings["height"], settings["width"])
        net = Eager()
        describe(net, "resnet18", weights, ((pixels / 255 - settings["mean"]) / settings["std"]).astype(np.float32))
        seen.append(net.ranges)
    ranges = {}
    for name in seen[0]:
        lows, highs = np.array([photo[name] for photo in seen]).T
        ranges[name] = np.round([np.median(lows), np.quantile(highs, 0.95)], 3).tolist()
    return {"ranges": ranges}


def minilm() -> dict[str, Any]:
    tokenizer = Tokenizer.from_file(str(published("minilm", "tokenizer.json"))).compile()
    tokens = np.array([tokenizer.encode(SENTENCE, padding=None).ids])
    model = open_model("onnx", published("minilm", "onnx/model.onnx"), threads=1)
    output = model(tokens, np.ones_like(tokens), np.zeros_like(tokens))[0].mean(axis=0)
    return {"tokens": tokens[0].tolist(), "output": output.astype(float).round(3).tolist()}


if __name__ == "__main__":
    lines = [f'"{measure.__name__}": {json.dumps(measure())}' for measure in (resnet18, minilm)]
    (ROOT / "export" / "builtin" / "measured.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

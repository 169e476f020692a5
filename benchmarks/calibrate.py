"""Measure what the model builders cannot work out from weights, and write export/builtin/measured.json.

    python -m benchmarks.calibrate [MODEL ...]

That is ResNet-18's activation ranges, from 100 Office-Caltech photos; the output of MiniLM's float graph; and the
centre of Whisper's embeddings, from synthetic sounds. A new centre would be a new identity: learners depend on it.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.data import ROOT, files
from edge_cl.backbones import CATALOGUE, models_folder
from edge_cl.backbones.pooling import mean_and_spread
from edge_cl.backbones.preprocessing.log_mel import heard_pieces
from edge_cl.backbones.runtimes import open_model
from edge_cl.kinds.picture.decoding import read_picture
from edge_cl.kinds.sound.decoding import RATE
from edge_cl.types import Vector
from export.builtin.build import describe
from export.builtin.eager import Eager
from export.builtin.preparing import SENTENCE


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
    output = model(tokens, np.ones_like(tokens), np.zeros_like(tokens))[0][0].mean(axis=0)
    return {"tokens": tokens[0].tolist(), "output": output.astype(float).round(3).tolist()}


def whisper_tiny() -> dict[str, Any]:
    weights, random = published("whisper-tiny", "model.safetensors"), np.random.default_rng(0)
    summaries = []
    for _ in range(200):
        pieces = heard_pieces(_synthetic_sound(random))
        states = [describe(Eager(), "whisper-tiny", weights, piece.values[None])["output"] for piece in pieces]
        summaries.append(mean_and_spread(zip(states, (piece.weights for piece in pieces), strict=True)))
    return {"centre": np.mean(summaries, axis=0).round(3).tolist()}


def _synthetic_sound(random: np.random.Generator) -> Vector:
    """Noise, a gliding buzz or both, through a random filter, rising and falling at random."""
    length = int(RATE * random.uniform(0.3, 2))

    def wander(count: int, points: int) -> Vector:
        return np.interp(np.linspace(1, points, count), np.arange(1, points + 1), random.normal(size=points))

    cycles = np.cumsum(np.exp(random.uniform(4.5, 7) + 0.1 * wander(length, 4))) / RATE
    source = np.diff(np.floor(cycles), prepend=0) + 10 ** random.uniform(-3, 0) * random.normal(size=length)
    spectrum = np.fft.rfft(source - source.mean())
    decibels = 10 * wander(len(spectrum), 12) - np.linspace(0, random.uniform(0, 50), len(spectrum))
    sound = np.fft.irfft(spectrum * 10 ** (decibels / 20), length) * np.exp(random.uniform(0, 2) * wander(length, 10))
    return (sound / np.abs(sound).max()).astype(np.float32)


MEASURES = {"resnet18": resnet18, "minilm": minilm, "whisper-tiny": whisper_tiny}

if __name__ == "__main__":
    path = ROOT / "export" / "builtin" / "measured.json"
    measured = json.loads(path.read_text()) | {name: MEASURES[name]() for name in sys.argv[1:] or MEASURES}
    path.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(part)}' for name, part in measured.items()) + "\n}\n")

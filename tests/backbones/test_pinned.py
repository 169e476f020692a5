"""Learners store embeddings, so a real sample must give the same one in every release.

`python -m tests.backbones.test_pinned` adds what is new to `pinned.npz`, and changes nothing that is there.
An int8 model's output differs a little between processors, so some of what is fed to the model is pinned too.
"""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks.data import DATA
from edge_cl.backbones import open_backbone
from edge_cl.backbones.runtimes.base import Model
from edge_cl.devices import load_profile
from edge_cl.types import Views

PINNED = Path(__file__).with_name("pinned.npz")
PICTURES = ["data/garage/closed/2017-11-10_08_49a.jpg", "inputs/exif6.jpg", "inputs/rgba_junk.png", "inputs/grey16.tif"]
SOUNDS = ["inputs/ref.wav", "inputs/stereo44k.flac", "inputs/speech.mp3"]
TEXTS = [
    "I was charged twice for one coffee.",
    "Café’s Wi-Fi is down 👍🏽",
    "It rains in the hills, and is cold. " * 40,
]
CASES = {
    ("mobilenet-v3", "onnx"): PICTURES[:2],
    ("mobilenet-v3-small", "tflite"): PICTURES[:1],
    ("sound", "onnx"): SOUNDS[1:],
    ("dinov2-small", "onnx"): PICTURES,
    ("dinov2-small", "tflite"): PICTURES[:1],
    ("resnet18", "onnx"): PICTURES[:2],
    ("resnet18", "tflite"): PICTURES[:1],
    ("whisper-tiny", "onnx"): SOUNDS,
    ("minilm", "onnx"): TEXTS,
    ("minilm-multilingual", "onnx"): ["Garaj kapısı açık mı?", "车库的门开着吗？", TEXTS[-1]],
}
QUICK = {
    ("mobilenet-v3", "onnx"),
    ("dinov2-small", "onnx"),
    ("sound", "onnx"),
    ("whisper-tiny", "onnx"),
    ("minilm", "onnx"),
}


def views(embedding):
    """Each by its name."""
    vector, others, grid = embedding if isinstance(embedding, Views) else Views(embedding)
    named = {"vector": vector, "grid": grid} | {f"view{number}": view for number, view in enumerate(others, 1)}
    return {name: view for name, view in named.items() if view is not None}


def observe(name, runtime):
    """For each sample: 256 of the numbers that the model is fed, and each view."""
    backbone = open_backbone(name, replace(load_profile("desktop"), runtime=runtime))
    backbone.load()
    for number, sample in enumerate(CASES[name, runtime]):
        with patch.object(Model, "__call__", autospec=True, side_effect=Model.__call__) as model:
            embedding = backbone.embed(sample if backbone.kind == "text" else DATA.parent / sample)
        fed = model.call_args.args[1].ravel()
        parts = views(embedding)
        if name in ("dinov2-small", "resnet18"):  # They were released with their cells uncentred, and are pinned so.
            encoder = backbone.encoder()
            tokens = encoder.run(encoder.preprocessing.read(DATA.parent / sample))[1]
            parts = {"vector": embedding.vector, "grid": encoder.grid(tokens)}
        parts["fed"] = fed[np.linspace(0, len(fed) - 1, 256, dtype=int)].astype(np.float32)
        yield from ((f"{name} {runtime} {number} {part}", values) for part, values in parts.items())


@pytest.mark.parametrize(
    "case", [pytest.param(c, marks=[] if c in QUICK else pytest.mark.slow) for c in CASES], ids=str
)
def test_real_samples_embed_as_they_always_did(inputs, case):
    with np.load(PINNED) as pinned:
        observed = dict(observe(*case))
        assert observed.keys() == {key for key in pinned if key.startswith(" ".join(case))}
        for key, values in observed.items():
            now, then = values.ravel().astype(float), pinned[key].ravel().astype(float)
            if key.endswith("fed"):
                assert np.abs(now - then).mean() < 0.002, key  # an eighth of a pixel's step
            else:
                assert now @ then / np.linalg.norm(now) / np.linalg.norm(then) > 0.98, key


if __name__ == "__main__":
    before = dict(np.load(PINNED)) if PINNED.exists() else {}
    np.savez_compressed(PINNED, **{key: values for case in CASES for key, values in observe(*case)} | before)

"""What `edge-cl export` costs in fidelity and TrashNet accuracy. Run it in .venv-export; see docs/export.md."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import files
from edge_cl import Learner
from edge_cl.backbones import open_backbone
from edge_cl.cli.export import Product
from edge_cl.devices import load_profile
from edge_cl.inputs.pictures import read_picture
from edge_cl.types import Matrix
from edge_cl_export.custom.from_torch import open_torch
from edge_cl_export.custom.pipeline import export_model
from edge_cl_export.custom.source import Request
from tests.export.no_torchvision import stand_in

SIZES = {"facebook/dinov2-small": 112, "timm/resnet18.a1_in1k": 224}
ORDERS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SIZES))
    options = parser.parse_args()
    stand_in()
    paths, labels, is_test = files("trashnet")
    training = [path for path, test in zip(paths, is_test, strict=True) if not test]

    print("| Model | Build | MB | Mean cosine | Lowest | Accuracy |\n|---|---|---|---|---|---|")
    for model in options.models:
        size = SIZES.get(model, 224)
        pictures = [read_picture(path, size, size) for path in paths]
        with tempfile.TemporaryDirectory() as scratch:
            request = Request(model, Path(scratch), ["onnx", "tflite"], photos=training, size=str(size))
            source = open_torch(request)
            expected = np.array([source.embed(picture).ravel() for picture in pictures])
            expected /= np.linalg.norm(expected, axis=1, keepdims=True)
            print(f"| {model}, {size} px | PyTorch | | | | {accuracy(expected, labels, is_test):.1%} |", flush=True)
            for int8 in (False, True):
                result = export_model(replace(request, folder=Path(scratch, f"int8={int8}"), int8=int8), Product())
                for graph in result.graphs:
                    profile = replace(load_profile("desktop"), runtime=graph.runtime, threads=1)
                    backbone = open_backbone(result.folder, profile)
                    # A float build that matches on every test photo has the accuracy of its source.
                    chosen = np.ones_like(is_test) if int8 else is_test
                    actual = expected.copy()
                    actual[chosen] = [backbone.embed(pictures[index]) for index in np.flatnonzero(chosen)]
                    cosines = (actual * expected).sum(axis=1)[is_test]
                    print(
                        f"| | {graph.runtime} {graph.precision} | {graph.bytes / 1e6:.0f} | {cosines.mean():.4f} "
                        f"| {cosines.min():.4f} | {f'{accuracy(actual, labels, is_test):.1%}' if int8 else ''} |",
                        flush=True,
                    )


def accuracy(embeddings: Matrix, labels: np.ndarray, is_test: np.ndarray) -> float:
    """The default learner's, as a mean over shuffled orders of all training photos."""
    right = []
    for seed in range(ORDERS):
        order = np.random.default_rng(seed).permutation(np.flatnonzero(~is_test))
        with Learner(backbone="embedding") as learner:
            learner.learn_many((embeddings[index], str(labels[index])) for index in order)
            right += [learner.predict(embeddings[index]).best == labels[index] for index in np.flatnonzero(is_test)]
    return float(np.mean(right))


if __name__ == "__main__":
    main()

"""What `edge-cl export` costs in fidelity and TrashNet accuracy. Run it in .venv-export; see docs/measurements.md."""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import Files, files
from edge_cl import Learner
from edge_cl.cli.export import Product
from edge_cl.kinds.picture.decoding import read_picture
from edge_cl.types import Matrix
from edge_cl_export.custom.from_torch import open_torch
from edge_cl_export.custom.pipeline import export_model
from edge_cl_export.custom.source import Request
from tests.export.no_torchvision import stand_in

SIZES = {"facebook/dinov2-small": 112, "timm/resnet18.a1_in1k": 224, "microsoft/resnet-50": 224}
ORDERS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SIZES))
    parser.add_argument("--lessons", type=int, default=40, help="training photos a label")
    options = parser.parse_args()
    stand_in()
    paths, labels, is_test = files("trashnet")
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~is_test))
    taught = [index for label in np.unique(labels) for index in shuffled[labels[shuffled] == label][: options.lessons]]
    used = np.array([*taught, *np.flatnonzero(is_test)])

    print("| Model | Build | MB | Mean cosine | Lowest | Accuracy |\n|---|---|---|---|---|---|")
    for model in options.models:
        for row in measure(model, Files([paths[index] for index in used], labels[used], is_test[used])):
            print(f"| {' | '.join(row)} |", flush=True)


def measure(model: str, photos: Files) -> Iterator[list[str]]:
    """Give a row for the source, and one for each runtime and precision."""
    size = SIZES.get(model, 224)
    pictures = [read_picture(path, size, size) for path in photos.paths]
    training = [path for path, is_test in zip(photos.paths, photos.is_test, strict=True) if not is_test]
    with tempfile.TemporaryDirectory() as scratch:
        request = Request(model, Path(scratch), ["onnx", "tflite"], photos=training, size=str(size))
        source = open_torch(request)
        expected = np.array([source.outputs(picture)[0].ravel() for picture in pictures])
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
        yield [f"{model}, {size} px", "PyTorch float", "", "", "", f"{accuracy(expected, photos):.1%}"]

        for int8 in (True, False):
            result = export_model(replace(request, folder=Path(scratch, f"int8={int8}"), int8=int8), Product())
            for graph in result.graphs:
                # A float build only repeats its source, which a sample of the photos shows.
                step = 1 if int8 else 16
                actual = np.array(list(map(Product().load(result.folder, graph.runtime), pictures[::step])))
                cosines = (actual * expected[::step]).sum(axis=1)[photos.is_test[::step]]
                figures = f"{graph.bytes / 1e6:.0f}", f"{cosines.mean():.4f}", f"{cosines.min():.4f}"
                score = f"{accuracy(actual, photos):.1%}" if int8 else ""
                yield ["", f"{graph.runtime} {graph.precision}", *figures, score]


def accuracy(embeddings: Matrix, photos: Files) -> float:
    """The default learner's, as a mean over shuffled orders of the training photos."""
    _, labels, is_test = photos
    right = []
    for seed in range(ORDERS):
        order = np.random.default_rng(seed).permutation(np.flatnonzero(~is_test))
        with Learner(backbone="embedding") as learner:
            learner.learn_many((embeddings[index], str(labels[index])) for index in order)
            right += [learner.predict(embeddings[index]).best == labels[index] for index in np.flatnonzero(is_test)]
    return float(np.mean(right))


if __name__ == "__main__":
    main()

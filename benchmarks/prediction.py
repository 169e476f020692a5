"""What a whole prediction on a camera's JPEG costs, against one bare run of the backbone's graph.

python -m benchmarks.prediction [BACKBONE ...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data import files
from benchmarks.report import Row, show
from edge_cl import Learner
from edge_cl.backbones.runtimes.onnx import onnxruntime

LESSONS, QUESTIONS = 600, 150


def camera_jpeg(path: Path) -> bytes:
    with Image.open(path) as photo:
        photo.convert("RGB").resize((640, 480)).save(file := BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def measure(name: str, profile: Path) -> Row:
    paths, labels, _ = files("trashnet")
    order = np.random.default_rng(0).permutation(len(paths))
    with Learner(backbone=name, device=profile) as learner:
        learner.learn_many((paths[index], str(labels[index])) for index in order[:LESSONS])
        encoder = learner.backbone.encoder()  # type: ignore[attr-defined]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        bare = onnxruntime.InferenceSession(str(encoder.file), options)
        times = []
        for index in order[-QUESTIONS:]:
            jpeg = camera_jpeg(paths[index])
            pixels = encoder.preprocessing.read(jpeg)
            fed = {"input": np.ascontiguousarray(encoder.preprocessing.inputs(pixels)[0])}
            times.append(
                [
                    milliseconds(bare.run, None, fed),
                    milliseconds(encoder.run, pixels),
                    milliseconds(encoder.preprocessing.read, jpeg),
                    milliseconds(learner.predict, jpeg),
                ]
            )
    medians = np.median(times, axis=0)
    return f"`{name}`", *medians, *(f"{medians[-1] / graph:.2f}" for graph in medians[:2])


def milliseconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - start)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch, "one-thread.toml")
        profile.write_text('base = "desktop"\nruntime = "onnx"\nthreads = 1')
        header = "Backbone", "Bare graph, ms", "Graph as we run it", "Decoding", "Prediction", "÷ bare", "÷ ours"
        rows = (
            measure(name, profile) for name in sys.argv[1:] or ["mobilenet-v3", "mobilenet-v3-small", "dinov2-small"]
        )
        show(f"A 640×480 JPEG after {LESSONS} lessons, in median CPU time on one thread", header, rows)


if __name__ == "__main__":
    main()

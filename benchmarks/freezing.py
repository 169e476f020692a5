"""How often a frozen file gives its learner's `best` and "not sure". See docs/measurements.md.

python -m benchmarks.freezing [BACKBONE]
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data import files
from benchmarks.report import Row, show
from edge_cl import Learner
from tests.freezing.running import as_frigate_reads, as_frigate_resizes, open_frozen

Job = tuple[list[tuple[Path, str]], list[Path]]
FORMATS = "onnx", "tflite"


def door() -> Job:
    """Three daylight frames a state; then all other frames, and some other scenes."""
    paths, labels, _ = files("garage")
    lessons, questions = _drawn(paths, labels, np.array([np.mean(Image.open(path)) > 70 for path in paths]), 3)
    return lessons, questions + files("trashnet").paths[::300]


def digits() -> Job:
    paths, labels, _ = files("meter_digits")
    lessons, questions = _drawn(paths, labels, np.ones(len(paths), bool), 10)
    return lessons, questions[:: -(-len(questions) // 400)]


def trashnet() -> Job:
    paths, labels, is_test = files("trashnet")
    return _drawn(paths, labels, ~is_test, 30)[0], [paths[index] for index in np.flatnonzero(is_test)]


def _drawn(paths: list[Path], labels: np.ndarray, eligible: np.ndarray, count: int) -> Job:
    order = np.random.default_rng(0).permutation(np.flatnonzero(eligible))
    taught = [index for label in np.unique(labels) for index in order[labels[order] == label][:count]]
    return [(paths[index], str(labels[index])) for index in taught], [p for i, p in enumerate(paths) if i not in taught]


def agreement(
    backbone: str,
    runtime: str,
    lessons: list[tuple[Path, str]],
    questions: list[Path],
    formats: Sequence[str],
    folder: Path,
) -> list[float]:
    """For each format, the percentage of questions on which the file and a learner on `runtime` wholly agree."""
    (folder / "board.toml").write_text(f'base = "desktop"\nruntime = "{runtime}"\nthreads = 1')
    with Learner(backbone=backbone, device=folder / "board.toml") as learner:
        learner.learn_many(lessons)
        pictures = list(map(learner.backbone.encoder().preprocessing.read, questions))  # type: ignore[attr-defined]
        answers = [learner.predict(path, remember=False) for path in questions]
        shares = []
        for form in formats:
            labels = learner.freeze(folder / f"frozen.{form}").labels
            outputs = map(open_frozen(folder / f"frozen.{form}")[0], pictures)
            same = [
                (labels[scores.argmax()], known.item()) == (answer.best, answer.label is not None)
                for (scores, known), answer in zip(outputs, answers, strict=True)
            ]
            shares.append(100 * float(np.mean(same)))
    return shares


def frigate_agreement(backbone: str, lessons: list[tuple[Path, str]], questions: list[Path], folder: Path) -> float:
    """The percentage of questions for which Frigate, resizing them in its own way, would report the learner's label."""
    with Learner(backbone=backbone) as learner:
        learner.learn_many(lessons)
        run, _ = open_frozen(Path(learner.freeze(folder / "frigate", frigate=True).path))
        said = [as_frigate_reads(folder / "frigate", run(as_frigate_resizes(path))[0][0]) for path in questions]
        labels = [learner.predict(path, remember=False).label or "none" for path in questions]
    return 100 * float(np.mean([theirs == ours for theirs, ours in zip(said, labels, strict=True)]))


def rows(backbone: str) -> Iterator[Row]:
    for job in door, digits, trashnet:
        lessons, questions = job()
        with tempfile.TemporaryDirectory() as scratch:
            on_onnx = agreement(backbone, "onnx", lessons, questions, FORMATS, Path(scratch))
            on_tflite = agreement(backbone, "tflite", lessons, questions, ["tflite"], Path(scratch))
            in_frigate = frigate_agreement(backbone, lessons, questions, Path(scratch))
        yield job.__name__, str(len(questions)), on_onnx[0], *on_tflite, on_onnx[1], in_frigate


if __name__ == "__main__":
    header = "Job", "Pictures", ".onnx", ".tflite", ".tflite of a learner on ONNX", "Frigate"
    show('The same `best` and "not sure", in percent', header, rows(sys.argv[1] if sys.argv[1:] else "mobilenet-v3"))

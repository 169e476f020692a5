"""Merged learners against one that was taught everything, and what a board with swapped labels costs a fleet.

python -m benchmarks.merging [office] [banking] [tables] [swapped]
"""

import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.report import Row, show
from edge_cl import Learner
from edge_cl.fleet.combining import combine_files
from edge_cl.learner import Prepared

Lessons = Sequence[tuple[Any, str]]
Job = tuple[str, list[Lessons], Lessons]
"""A backbone, each learner's lessons, and the test."""

TABLES = "outdoor", "rialto", "keystroke", "weather"


def shuffled(lessons: Lessons, seed: int = 0) -> Lessons:
    return [lessons[index] for index in np.random.default_rng(seed).permutation(len(lessons))]


def taught(backbone: str, lessons: Lessons) -> Learner:
    learner = Learner(backbone=backbone, device="desktop")
    learner.learn_many(lessons, snapshot=False)
    return learner


def accuracy(learner: Learner, test: Lessons) -> float:
    return 100 * float(np.mean([learner.predict(sample, remember=False).best == label for sample, label in test]))


def office() -> Job:
    files, embeddings = data.files("office_caltech10"), data.whole_embeddings("office_caltech10", "dinov2-small")
    lessons = list(zip(map(Prepared, embeddings), files.labels.tolist(), strict=True))
    domains = np.array([file.name[0] for file in files.paths])
    parts = [[lessons[index] for index in np.flatnonzero((domains == one) & ~files.is_test)] for one in "acdw"]
    return "dinov2-small", list(map(shuffled, parts)), [lessons[index] for index in np.flatnonzero(files.is_test)]


def banking() -> Job:
    x, y, test_x, test_y = data.embeddings("banking77-minilm")
    parts = [shuffled(list(zip(x[y % 4 == part], map(str, y[y % 4 == part]), strict=True))) for part in range(4)]
    return "embedding", parts, list(zip(test_x, map(str, test_y), strict=True))


def table(name: str) -> Job:
    """The first and the second half of the log. The second learner gets its columns in reverse."""
    x, y = data.table(name)
    rows = [
        ({f"c{column}": cell for column, cell in enumerate(row)}, label)
        for row, label in zip(x.tolist(), y.tolist(), strict=True)
    ]
    lessons = [row for index, row in enumerate(rows) if index % 4]
    second = [(dict(reversed(row.items())), label) for row, label in lessons[len(lessons) // 2 :]]
    return "table", [shuffled(lessons[: len(lessons) // 2]), shuffled(second)], rows[::4]


def against_one(name: str, job: Job) -> Row:
    backbone, parts, test = job
    learners, merged = [taught(backbone, part) for part in parts], []
    with TemporaryDirectory() as folder:
        for number, (first, *others) in enumerate(itertools.permutations(learners)):
            first.backup(path := Path(folder, f"{number}.db"))
            with Learner(path) as learner:
                for other in others:
                    learner.merge(other)
                merged.append(accuracy(learner, test))
            path.unlink()
    whole = accuracy(taught(backbone, shuffled([lesson for part in parts for lesson in part])), test)
    return name, max(accuracy(learner, test) for learner in learners), whole, min(merged), max(merged)


def one_round(learners: Sequence[Learner]) -> None:
    with TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(learners))]
        for learner, file in zip(learners, files, strict=True):
            learner.share(file)
        combine_files(files, Path(folder, "combined"))
        for learner in learners:
            learner.merge(Path(folder, "combined"), cautious=True)


def with_swapped(name: str, backbone: str, parts: Sequence[Lessons], test: Lessons) -> Row:
    """The mean accuracy of the first two boards. The third has its labels swapped in pairs."""
    labels = sorted({label for _, label in parts[2]})
    swap = dict(zip(labels[::2], labels[1::2], strict=False)) | dict(zip(labels[1::2], labels[::2], strict=False))
    swapped, scores = [(sample, swap.get(label, label)) for sample, label in parts[2]], []
    for third in ([], [parts[2]], [swapped]):
        boards = [taught(backbone, part) for part in (*parts[:2], *third)]
        one_round(boards)
        scores.append(float(np.mean([accuracy(board, test) for board in boards[:2]])))
    return name, *scores


def swapped_rows() -> Iterator[Row]:
    backbone, (amazon, caltech, _, webcam), test = office()
    yield with_swapped("Office-Caltech: Amazon, webcam; Caltech", backbone, [amazon, webcam, caltech], test)
    backbone, parts, test = banking()
    lessons = shuffled([lesson for part in parts for lesson in part])[:4500]
    yield with_swapped("Banking77: 1,500 lessons each", backbone, [lessons[part::3] for part in range(3)], test)
    halves = [[lesson for lesson in lessons[:3000] if int(lesson[1]) % 2 == half] for half in range(2)]
    yield with_swapped("Banking77: half of the labels each; all", backbone, [*halves, lessons[3000:]], test)


def merged_rows(chosen: Sequence[str]) -> Iterator[Row]:
    if "office" in chosen:
        yield against_one("Office-Caltech, a domain each", office())
    if "banking" in chosen:
        yield against_one("Banking77, a quarter of the labels each", banking())
    if "tables" in chosen:
        yield from (against_one(f"`{name}`, a half each", table(name)) for name in TABLES)


def main() -> None:
    chosen = sys.argv[1:] or ["office", "banking", "tables", "swapped"]
    show("Accuracy", ["Job", "Best alone", "Taught all", "Merged, worst order", "Best order"], merged_rows(chosen))
    if "swapped" in chosen:
        show("After a round", ["Job", "Without the third", "Third right", "Third swapped"], swapped_rows())


if __name__ == "__main__":
    main()

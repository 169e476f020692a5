"""Learners that an earlier release was taught real data with, opened by this one.

It calls only the public interface, because it also runs under that release's Python, to teach them.
"""

import argparse
import csv
import json
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_cl import Learner

DATA = Path(os.environ.get("EDGE_CL_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
Pairs = list[tuple[Any, Any]]


class Case(NamedTuple):
    read: Callable[[], Pairs]
    lessons: int
    settings: dict[str, Any]


def folder(name: str) -> Pairs:
    return [(path, path.parent.name) for path in sorted((DATA / name).glob("*/*"))]


def sentences() -> Pairs:
    with (DATA / "banking77" / "train.csv").open(newline="") as file:
        return [(text, label) for text, label in list(csv.reader(file))[1:3000]]


def vectors(name: str) -> Pairs:
    with np.load(DATA.parent / "bench" / f"{name}.npz") as data:
        return list(zip(data["x"].astype(np.float32), map(str, data["y"]), strict=True))


def rows(name: str) -> Pairs:
    with (DATA / "tables" / f"{name}.csv").open(newline="") as file:
        header, *lines = csv.reader(file)
    return [(dict(zip(header, map(float, line[:-1]), strict=False)), line[-1]) for line in lines]


def votes() -> Pairs:
    return [(x, int(label) % 3 == 0) for x, label in vectors("banking77-minilm")]


def cases() -> Iterator[tuple[str, Case]]:
    """A young learner's whole log is applied again; an old one's oldest checkpoint is converted."""
    yield "pictures", Case(lambda: folder("trashnet"), 300, {"backbone": "dinov2-small"})
    yield "pictures-resnet", Case(lambda: folder("office_caltech10"), 200, {"backbone": "resnet18"})
    yield "sounds", Case(lambda: folder("esc10"), 150, {"backbone": "whisper-tiny"})
    yield "text", Case(sentences, 1500, {"backbone": "minilm"})
    for head in ("fade-memory", "fade", "fade-adam", "ridge"):
        yield f"vectors-{head}", Case(lambda: vectors("cifar100-dinov2"), 3000, {"backbone": "embedding", "head": head})
        yield f"rows-{head}", Case(lambda: rows("keystroke"), 1200, {"backbone": "table", "head": head})
    yield "rows-weather", Case(lambda: rows("weather"), 3000, {"backbone": "table"})
    yield "rows-outdoor", Case(lambda: rows("outdoor"), 3000, {"backbone": "table"})
    yield "votes", Case(votes, 1500, {"backbone": "embedding", "task": "rank"})
    for head in ("fade-idbd", "ridge"):
        settings = {"backbone": "table", "task": "regress", "head": head}
        yield f"amounts-{head}", Case(lambda: rows("air_quality"), 1500, settings)


def split(case: Case) -> tuple[Pairs, Pairs]:
    pairs = case.read()
    random.Random(0).shuffle(pairs)
    return pairs[: case.lessons], pairs[case.lessons :][: 400 if isinstance(pairs[0][0], Path) else 1500]


def inventory(learner: Learner) -> Any:
    """All that must be the same afterwards."""
    status = learner.status()
    held = [
        [status.lessons, status.labels, status.protected, status.columns, status.undoable],
        [[each.name, each.time, each.lessons, each.cause] for each in learner.snapshots.values()],
        [[each.number, each.time, each.kind, each.id, each.label, each.undone] for each in learner.history()],
    ]
    return json.loads(json.dumps(held))


def answers(learner: Learner, test: Pairs) -> list[Any]:
    found = [learner.predict(sample, remember=False) for sample, _ in test]
    return [answer.value if learner.task == "regress" else answer.best for answer in found]


def teach(into: Path) -> None:
    for name, case in cases():
        lessons, test = split(case)
        with Learner(into / f"{name}.db", **case.settings) as learner:
            learner.learn_many(lessons[: len(lessons) // 2])
            learner.snapshot("half")
            learner.learn_many(lessons[len(lessons) // 2 :])
            if (learner.status().head, learner.task) == ("fade-memory", "classify"):
                learner.protect(lessons[0][1])
            record = [inventory(learner), answers(learner, test), learner.predict(lessons[0][0]).id]
        (into / f"{name}.json").write_text(json.dumps(record))


def compare(taught: Path, scratch: Path) -> None:
    print(f"{'learner':22} {'whole':>6} {'same best':>10} {'before':>8} {'after':>8}")
    for name, case in cases():
        (lessons, test), (held, before, waiting) = split(case), json.loads((taught / f"{name}.json").read_text())
        with Learner(shutil.copy(taught / f"{name}.db", scratch)) as learner:
            whole, after = inventory(learner) == held, answers(learner, test)
            learner.feedback(waiting, lessons[0][1])
            learner.undo()
            whole &= answers(learner, test[:20]) == after[:20]
            whole &= len(learner.undo(20)) == 20
            learner.rollback("half")
            whole &= learner.status().lessons == len(lessons) // 2
        truth = [label for _, label in test]
        if case.settings.get("task") == "regress":
            errors = [np.abs(np.array(guesses) - np.array(truth, float)).mean() for guesses in (before, after)]
            print(f"{name:22} {whole!s:>6} {'(error)':>10} {errors[0]:8.3f} {errors[1]:8.3f}", flush=True)
        else:
            same, *right = (100 * np.mean(np.equal(*two)) for two in ((before, after), (before, truth), (after, truth)))
            print(f"{name:22} {whole!s:>6} {same:10.1f} {right[0]:8.1f} {right[1]:8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the earlier release's learners are kept")
    parser.add_argument("--python", help="the earlier release's Python, to teach them first")
    parser.add_argument("--teach", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.teach:
        given.folder.mkdir(parents=True)
        teach(given.folder)
        return
    if given.python:
        subprocess.run([given.python, "-P", __file__, given.folder, "--teach"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        compare(given.folder, Path(scratch))


if __name__ == "__main__":
    main()

"""Learners that a release wrote open, whole, in this one.

`N.zip` holds made-up learners of format version N, with what they answered. It is made once, when that version is
new, by `python -m tests.formats.test_formats`.
"""

import json
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest

from edge_cl import Learner
from edge_cl.heads.registry import HEADS
from edge_cl.store.schema import MIGRATIONS

HERE = Path(__file__).parent
LABELS = {"classify": ["ant", "bee", "cät"], "rank": [True, False, False], "regress": [1.0, 2.5, 4.0]}
PROBES = range(100, 103)


def sample(backbone, step):
    values = [step % 3 + step % 7 / 20, (step + 1) % 3 + step % 5 / 20, 1.0]
    return values if backbone == "embedding" else {"a": values[0], "b": values[1], "room": "xy"[step % 2]}


def readings(learner):
    answers = [learner.predict(sample(learner.status().backbone, step), remember=False) for step in PROBES]
    return [number for answer in answers for number in [*answer.scores.values(), answer.value or 0]]


def tour(learner):
    """Read all that a learner holds, and change it on the way."""
    seen = {"history": [asdict(event) for event in learner.history()], "labels": learner.labels}
    numbers = readings(learner)
    learner.undo(3)
    numbers += readings(learner)
    learner.rollback("early")
    return seen, numbers + readings(learner)


def make(archive, name, backbone, head, task):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "learner.db")
        options = {"slots": 16} if head == "fade-memory" else None
        with Learner(path, backbone=backbone, head=head, task=task, head_options=options) as learner:
            for step in range(30):
                learner.learn(sample(backbone, step), LABELS[task][step % 3])
                if step == 9:
                    learner.snapshot("early")
            waiting = learner.predict(sample(backbone, 0)).id
        archive.write(path, f"{name}.db")
        with Learner(path) as learner:
            archive.writestr(f"{name}.json", json.dumps([*tour(learner), waiting]))


def stored():
    for version in range(1, len(MIGRATIONS) + 1):
        with zipfile.ZipFile(HERE / f"{version}.zip") as archive:
            yield from ((version, name.removesuffix(".db")) for name in archive.namelist() if name.endswith(".db"))


def pytest_generate_tests(metafunc):
    metafunc.parametrize(("version", "name"), list(stored()))


def test_a_stored_learner_opens_whole(version, name, tmp_path):
    with zipfile.ZipFile(HERE / f"{version}.zip") as archive:
        path, (seen, numbers, waiting) = (
            archive.extract(f"{name}.db", tmp_path),
            json.loads(archive.read(f"{name}.json")),
        )
    with Learner(path) as learner:
        assert tour(learner) == (seen, pytest.approx(numbers, abs=1e-3))
        learner.feedback(waiting, LABELS[learner.task][0])
        assert learner.status().lessons == 11


if __name__ == "__main__":
    with zipfile.ZipFile(HERE / f"{len(MIGRATIONS)}.zip", "x", zipfile.ZIP_DEFLATED) as new:
        for head, task in HEADS:
            for backbone in ("embedding", "table"):
                make(new, f"{head}-{task}-{backbone}", backbone, head, task)

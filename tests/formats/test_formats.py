"""Learners that a release wrote open, whole, in this one.

`N.zip` holds made-up learners of format version N, with what they answered. It is made once, when that version is
new, by `python -m tests.formats.test_formats`.
"""

import json
import multiprocessing
import random
import sqlite3
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from edge_cl import Learner, StateError
from edge_cl.heads.registry import HEADS
from edge_cl.store.schema import FORMAT

HERE = Path(__file__).parent
LABELS = {"classify": ["ant", "bee", "cät"], "rank": [True, False, False], "regress": [1.0, 2.5, 4.0]}
PROBES = range(100, 103)


def sample(backbone, step):
    values = [step % 3 + step % 7 / 20, (step + 1) % 3 + step % 5 / 20, 1.0]
    return values if backbone == "embedding" else {"a": values[0], "b": values[1], "room": "xy"[step % 2]}


def answers(learner):
    return [learner.predict(sample(learner.status().backbone, step), remember=False) for step in PROBES]


def tour(learner):
    """Read all that a learner holds, and change it on the way."""
    seen = {"history": [asdict(event) for event in learner.history()], "labels": learner.labels}
    given = answers(learner)
    learner.undo(3)
    given += answers(learner)
    learner.rollback("early")
    return seen, given + answers(learner)


def numbers(given):
    return [number for answer in given for number in [*answer.scores.values(), answer.value or 0]]


def make(archive, name, backbone, head, task):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "learner.db")
        options = {"slots": 16} if head == "fade-memory" else None
        with Learner(path, backbone, head=head, task=task, head_options=options, keep_samples=True) as learner:
            for step in range(20):
                learner.learn(sample(backbone, step), LABELS[task][step % 3], origin="by hand")
                if step == 9:
                    learner.snapshot("early")
            learner.learn_many((sample(backbone, step), LABELS[task][step % 3]) for step in range(20, 30))
            waiting = learner.predict(sample(backbone, 0)).id
        archive.write(path, f"{name}.db")
        with Learner(path) as learner:
            seen, given = tour(learner)
            archive.writestr(f"{name}.json", json.dumps([seen, numbers(given), waiting]))


def stored():
    for file in sorted(HERE.glob("[0-9]*.zip")):
        with zipfile.ZipFile(file) as archive:
            yield from ((file.stem, name.removesuffix(".db")) for name in archive.namelist() if name.endswith(".db"))


def extract(version, name, folder):
    with zipfile.ZipFile(HERE / f"{version}.zip") as archive:
        return Path(archive.extract(f"{name}.db", folder)), *json.loads(archive.read(f"{name}.json"))


def edit(path, sql):
    with closing(sqlite3.connect(path)) as file, file:
        return file.execute(sql).fetchall()


@pytest.mark.parametrize(("version", "name"), list(stored()))
def test_a_stored_learner_opens_whole(version, name, tmp_path):
    path, had, scores, waiting = extract(version, name, tmp_path)
    with Learner(path) as learner:
        seen, given = tour(learner)
        history = [{field: event[field] for field in had["history"][0]} for event in seen["history"]]
        assert (history, seen["labels"]) == (had["history"], had["labels"])
        if learner.status().head == "fade-memory":  # Its scores change with its version, but its answers must not.
            assert [answer.best for answer in given] == 3 * [LABELS[learner.task][step % 3] for step in PROBES]
        else:
            assert numbers(given) == pytest.approx(scores, abs=1e-3)
        learner.feedback(waiting, LABELS[learner.task][0])
        assert learner.status().lessons == 11


@pytest.mark.parametrize("backbone", ["embedding", "table"])
def test_after_an_upgrade_reopening_undo_and_rollback_agree(backbone, tmp_path):
    path, had, *_ = extract(1, f"fade-memory-classify-{backbone}", tmp_path)
    with Learner(path) as learner:
        opened, last = answers(learner), had["history"][-1]["id"]
        assert learner.learn(sample(backbone, 29), "cät", id=last).repeated
        with pytest.raises(StateError, match="another sample"):
            learner.learn(sample(backbone, 2), "cät", id=last)
    assert not path.stat().st_mode & 0o077
    with Learner(path) as learner:
        assert answers(learner) == opened
        learner.learn(sample(backbone, 1), "cät")
        learner.undo()
        assert answers(learner) == opened
        learner.rollback(learner.rollback("early").name)
        assert answers(learner) == opened


@pytest.mark.parametrize("backbone", ["embedding", "table"])
def test_an_upgrade_keeps_the_slots_that_were_averaged(backbone, tmp_path):
    path, *_ = extract(1, f"fade-memory-classify-{backbone}", tmp_path)
    ((packed,),) = edit(path, "SELECT state FROM checkpoints ORDER BY number DESC LIMIT 1")
    with Learner(path) as learner, np.load(BytesIO(packed)) as old:
        keys = old["head.slots.keys"]
        assert np.array_equal(learner._timeline.state.head.slots.keys[: len(keys)], keys)


def test_a_damaged_log_costs_an_upgrade_no_lesson(tmp_path):
    path, had, *_ = extract(1, "fade-memory-classify-embedding", tmp_path)
    edit(path, "UPDATE log SET checksum = 0 WHERE number = 5")
    with Learner(path) as learner:
        assert learner.labels == had["labels"]


def test_a_learner_of_newer_heads_is_refused(tmp_path):
    Learner(tmp_path / "a.db", "embedding").close()
    edit(tmp_path / "a.db", "UPDATE meta SET value = value + 1 WHERE key = 'heads'")
    with pytest.raises(StateError, match="Upgrade edge-cl"):
        Learner(tmp_path / "a.db")


def open_until_killed(path, pipe):
    pipe.send(None)
    Learner(path).close()
    pipe.send(None)
    time.sleep(60)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kills", [5, pytest.param(200, marks=pytest.mark.slow)])
def test_a_kill_during_the_migration_loses_nothing(kills, tmp_path):
    def opened(folder):
        with Learner(folder / f"{name}.db") as learner:
            return learner.snapshots, tour(learner)

    name, rng, reached, span = "fade-memory-classify-table", random.Random(0), Counter(), 0.02
    extract(1, name, tmp_path)
    expected = opened(tmp_path)
    for turn in range(kills):
        path, (ours, theirs) = extract(1, name, tmp_path / str(turn))[0], multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=open_until_killed, args=(path, theirs))
        child.start()
        ours.recv()
        finished = ours.poll(rng.uniform(0, span))
        child.kill()
        child.join()
        span *= 0.8 if finished else 1.05  # So that the kills cover the migration on a machine of any speed.
        [(version,)] = edit(path, "PRAGMA user_version")
        reached[version, finished] += 1
        assert opened(path.parent) == expected
    assert kills < 200 or {(1, False), (FORMAT, False)} <= set(reached)


if __name__ == "__main__":
    with zipfile.ZipFile(HERE / f"{FORMAT}.zip", "x", zipfile.ZIP_DEFLATED) as new:
        for head, task in HEADS:
            for backbone in ("embedding", "table"):
                make(new, f"{head}-{task}-{backbone}", backbone, head, task)

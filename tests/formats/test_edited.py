"""Learners of format 2 that were edited in every way open with all their lessons, history, snapshots and undo.

`edited-2.zip` was written once, by this file under the release of format 2: `python test_edited.py ARCHIVE 12`.
Three of those twelve are kept.
"""

import json
import random
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from edge_cl import Learner, StateError

ARCHIVE = Path(__file__).with_name("edited-2.zip")


def edit_at_random(learner, seed):
    rng, numbers, names = random.Random(seed), np.random.default_rng(seed), ["ant", "bee", "cat"]

    def lesson():
        kind = rng.randrange(3)
        return (np.eye(4)[kind] + numbers.normal(0, 0.1, 4)).tolist(), names[kind]

    def some_ids():
        ids = [each.id for each in learner.lessons() if each.editable]
        return rng.sample(ids[: rng.choice([4, len(ids)])], 2)

    def rename(turn):
        learner.rename(names[turn % 3], f"name-{turn}")
        names[turn % 3] = f"name-{turn}"

    def correct(_):
        answer = learner.predict(lesson()[0])
        for name in rng.sample(names, 2):
            learner.feedback(answer.id, name)

    edits = [
        *[lambda turn: learner.learn(*lesson(), origin=f"origin-{turn}.")] * 4,
        lambda turn: learner.learn_many([lesson() for _ in range(14)], group=f"drop-{turn}"),
        lambda _: learner.relabel(some_ids(), rng.choice([*names, "dog"])),
        lambda _: learner.retract_many(some_ids()),
        lambda _: learner.merge_labels("dog", names[0]),
        lambda _: learner.undo(),
        lambda _: learner.snapshot(),
        lambda _: learner.rollback(list(learner.snapshots)[-1]),
        lambda _: [learner.protect(names[2]), learner.unprotect(names[2])],
        rename,
        correct,
    ]
    learner.learn_many(lesson() for _ in range(15))
    for turn in range(50):
        with suppress(StateError, ValueError, IndexError):  # There may be too few lessons, or no snapshot.
            rng.choice(edits)(turn)
    learner.learn_many([lesson() for _ in range(40 * (seed % 2))], group="last")
    learner.protect(sorted(learner.labels)[0])


def holdings(learner):
    status = learner.status()
    lessons = [
        [each.id, each.label, each.origin, each.sample and len(learner.sample(each.id).content)]
        for each in learner.lessons()
    ]
    return [status.labels, status.protected, lessons]


def tour(path, steps=None):
    """All that it holds: as it is, after each step of undo, and in each snapshot."""
    copy = shutil.copy(path, path.with_name("copy.db"))
    with Learner(path) as learner:
        history = [[each.number, each.time, each.id, each.label, each.group, each.undone] for each in learner.history()]
        undone = [holdings(learner)]
        while learner.status().undoable and len(undone) != steps:
            try:
                learner.undo()
            except StateError:
                break
            undone.append(holdings(learner))
    with Learner(copy) as learner:
        learner.resume()
        snapshots = {}
        for name, snapshot in learner.snapshots.items():
            with suppress(StateError):  # An automatic one may have made room.
                learner.rollback(name, keep=False)
                snapshots[name] = [snapshot.time, snapshot.lessons, holdings(learner)]
    return json.loads(json.dumps({"history": history, "undone": undone, "snapshots": snapshots}))


def stored():
    with zipfile.ZipFile(ARCHIVE) as archive:
        return [name.removesuffix(".db") for name in archive.namelist() if name.endswith(".db")]


def extract(name, folder):
    with zipfile.ZipFile(ARCHIVE) as archive:
        return Path(archive.extract(f"{name}.db", folder)), json.loads(archive.read(f"{name}.json"))


def pytest_generate_tests(metafunc):
    metafunc.parametrize("name", stored())


def test_an_edited_learner_opens_whole(name, tmp_path):
    path, had = extract(name, tmp_path)
    assert tour(path, len(had["undone"])) == had


def test_a_label_is_forgotten_with_all_that_it_had_before_the_migration(name, tmp_path):
    path, _ = extract(name, tmp_path)
    with Learner(path) as learner:
        for label in list(learner.labels)[:-1]:
            origins = [each.origin for each in learner.lessons(label) if each.origin]
            others = [each.id for each in learner.lessons() if each.label != label]
            learner.forget(label)
            held = b"".join(file.read_bytes() for file in tmp_path.iterdir())
            assert [origin for origin in origins if origin.encode() in held] == []
            assert [each.id for each in learner.lessons()] == others
        with pytest.raises(StateError, match="final"):
            learner.undo()


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as new, tempfile.TemporaryDirectory() as folder:
        Path(folder, "often.toml").write_text("checkpoint_interval = 10\nslots = 64\n")
        for seed in range(int(sys.argv[2])):
            file, settings = Path(folder, f"{seed}.db"), {"undo_depth": 12, "keep_samples": True}
            with Learner(
                file, ("embedding", "table")[seed // 2 % 2], device=Path(folder, "often.toml"), **settings
            ) as old:
                edit_at_random(old, seed)
                old.configure(device="desktop")
            new.write(file, file.name)
            new.writestr(f"{seed}.json", json.dumps(tour(file)))

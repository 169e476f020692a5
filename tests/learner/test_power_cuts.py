"""Killed processes and full disks."""

import json
import multiprocessing
import os
import random
import resource
import time
from collections import Counter

import pytest

from edge_cl import Learner, StateError
from tests.learner.streams import NAMES, X, Y, scores, scores_after, teach

START = list(range(20))


def after(steps, action):
    """The lessons that stand once an action is done."""
    verb, number = action
    return {"learn": [*steps, number % len(X)], "undo": steps[:-1], "rollback": START}[verb]


def act(learner, action):
    verb, number = action
    if verb == "learn":
        learner.learn(X[number % len(X)], NAMES[Y[number % len(X)]], id=number)
    elif verb == "undo":
        learner.undo()
    else:
        learner.rollback("start")


def work_until_killed(path, turn, pipe):
    """Announce each action before it starts, so that all but the last announced were acknowledged."""
    rng, learner = random.Random(turn), Learner(path)
    for number in range(turn * 100_000, (turn + 1) * 100_000):
        verb = rng.choices(["learn", "undo", "rollback"], [20, 2 * bool(learner.status().undoable), 1])[0]
        os.write(pipe, json.dumps([verb, number]).encode() + b"\n")
        act(learner, (verb, number))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kills", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_a_killed_process_loses_no_acknowledged_change(path, often, kills):
    with Learner(path, backbone="embedding", device=often) as learner:
        teach(learner, START)
        learner.snapshot("start")
    steps, rng, killed_in = START, random.Random(0), Counter()
    for turn in range(kills):
        reading, writing = os.pipe()
        child = multiprocessing.get_context("fork").Process(target=work_until_killed, args=(path, turn, writing))
        child.start()
        os.close(writing)
        with os.fdopen(reading) as announced:
            first = announced.readline()
            time.sleep(rng.uniform(0, 0.06))
            child.kill()
            child.join()
            *acknowledged, unsure = map(json.loads, [first, *announced])
        assert child.exitcode == -9
        killed_in[unsure[0]] += 1

        for action in acknowledged:
            steps = after(steps, action)
        with Learner(path) as learner:
            if unsure[0] == "learn":
                act(learner, unsure)  # The retry must count once, whether or not the first try got through.
            if unsure[0] == "learn" or learner.status().lessons != len(steps):
                steps = after(steps, unsure)
            elif unsure[0] == "rollback":
                act(learner, unsure)
                steps = START
            assert scores(learner) == scores_after(steps, device=often)
    assert kills < 200 or set(killed_in) == {"learn", "undo", "rollback"}


@pytest.fixture
def room():
    """Set how large a file may grow. Beyond that a write fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, before if size is None else (size, before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_on_a_full_disk_lessons_fail_and_predictions_go_on(path, room):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(20))
        room(path.with_name(f"{path.name}-wal").stat().st_size)
        for change in (lambda: teach(learner, [20]), learner.undo, learner.snapshot, lambda: learner.forget("ant")):
            with pytest.raises(StateError, match="disk is full"):
                change()
            assert scores(learner) == scores_after(range(20))
        room(None)
        teach(learner, [21])
        assert scores(learner) == scores_after([*range(20), 21])


def test_on_a_full_disk_a_learner_still_closes_and_opens(path, room, caplog):
    learner = Learner(path, backbone="embedding")
    teach(learner, range(20))
    learner.predict(X[0])
    room(path.with_name(f"{path.name}-wal").stat().st_size)
    learner.close()
    with Learner(path) as learner:
        assert scores(learner) == scores_after(range(20))
    assert "take feedback only until" in caplog.text

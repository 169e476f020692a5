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


VERBS = {"learn": 16, "undo": 3, "redo": 3, "retract": 1, "rollback": 1}


def follow(versions, undone, action):
    """Keep the lessons of each version that undo and redo can reach."""
    verb, number = action
    if verb == "undo":
        undone.append(versions.pop())
    elif verb == "redo":
        versions.append(undone.pop())
    else:
        present = versions[-1]
        versions.append({"learn": [*present, number], "retract": present[:-1], "rollback": START}[verb])
        undone.clear()


def act(learner, action):
    verb, number = action
    if verb == "learn":
        learner.learn(X[number % len(X)], NAMES[Y[number % len(X)]], id=number)
    elif verb == "retract":
        learner.retract(learner.lessons(limit=1)[0].id)
    elif verb == "rollback":
        learner.rollback("start")
    else:
        getattr(learner, verb)()


def work_until_killed(path, turn, pipe):
    """Announce each action before it starts, so that all but the last announced were acknowledged."""
    rng, learner = random.Random(turn), Learner(path)
    for number in range((turn + 1) * 100_000, (turn + 2) * 100_000):
        status = learner.status()
        possible = {"undo": status.next_undo, "redo": status.next_redo, "retract": status.lessons > len(START)}
        [verb] = rng.choices(list(VERBS), [weight * bool(possible.get(verb, True)) for verb, weight in VERBS.items()])
        os.write(pipe, json.dumps([verb, number, learner.history(1)[0].number]).encode() + b"\n")
        act(learner, (verb, number))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kills", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_a_killed_process_loses_no_acknowledged_change(path, often, kills):
    with Learner(path, backbone="embedding", device=often) as learner:
        teach(learner, START)
        learner.snapshot("start")
    versions, undone, rng, killed_in = [START[:count] for count in range(21)], [], random.Random(0), Counter()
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

        for verb, number, _ in acknowledged:
            follow(versions, undone, (verb, number))
        verb, number, last_event = unsure
        with Learner(path) as learner:
            # A lesson's retry must count once, whether or not the first try got through.
            if verb == "learn" or learner.history(1)[0].number == last_event:
                act(learner, (verb, number))
            follow(versions, undone, (verb, number))
            assert scores(learner) == scores_after([number % len(X) for number in versions[-1]], device=often)
    assert kills < 200 or set(killed_in) > {"learn", "undo"}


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

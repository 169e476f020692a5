"""Drift alarms and holds."""

import time

import numpy as np
import pytest

from benchmarks import drift
from benchmarks.data import embeddings
from benchmarks.scenarios import streams
from edge_cl import Learner, StateError
from edge_cl.guard.drift import DriftDetector
from tests.learner.streams import NAMES, X, Y, teach
from tests.support import clusters

SWAPPED = ("bee", "ant", "cat")


def swap_until_alarm(learner, start=200):
    for step in range(start, start + 60):
        if alarm := learner.learn(X[step], SWAPPED[Y[step]]).alarm:
            return alarm
    raise AssertionError("no alarm")


def test_an_alarm_names_the_labels_and_leaves_a_snapshot_from_before(learner):
    teach(learner, range(200))
    alarm = swap_until_alarm(learner)
    assert (sorted(alarm.labels), learner.status().alarm, learner.status().held) == (["ant", "bee"], alarm, False)
    assert learner.history()[-1].detail["labels"] == alarm.labels
    assert 200 <= learner.snapshots[alarm.snapshot].lessons <= 202


def test_a_hold_outlasts_a_restart_and_ends_with_resume(path):
    with Learner(path, backbone="embedding", on_drift="hold") as learner:
        teach(learner, range(200))
        swap_until_alarm(learner)
    with Learner(path) as learner:
        lessons = learner.status().lessons
        with pytest.raises(StateError, match="on hold"):
            teach(learner, [0])
        assert learner.predict(X[2]).best == "cat"
        learner.resume()
        teach(learner, [0])
        assert (learner.status().lessons, learner.history()[-2].kind) == (lessons + 1, "resume")


def test_rollback_on_drift_restores_and_holds():
    with Learner(backbone="embedding", on_drift="rollback") as learner:
        teach(learner, range(200))
        with pytest.raises(StateError, match=r"import stopped after \d+ lessons.*rolled back"):
            learner.learn_many((X[step], SWAPPED[Y[step]]) for step in range(200, 400))
        status = learner.status()
        assert status.held
        assert status.lessons >= 200
        assert [learner.predict(x).best for x in X[600:630]] == [NAMES[label] for label in Y[600:630]]


@pytest.mark.parametrize("labels", [2, 10])
@pytest.mark.parametrize("corrects", [False, True])
def test_two_labels_that_swap_are_noticed_after_five_lessons_a_label(labels, corrects):
    x, y = clusters(5 * labels + 60, labels, 48, spread=1)
    with Learner(backbone="embedding") as learner:
        learner.learn_many((sample, str(label)) for label in range(labels) for sample in x[y == label][:5])
        for sample, label in zip(x[-60:], np.where(y < 2, y ^ 1, y)[-60:].astype(str), strict=True):
            if not (corrects and learner.predict(sample).label == label):
                learner.learn(sample, label, corrects=corrects)
        assert sorted(learner.status().alarm.labels) == ["0", "1"]


@pytest.mark.parametrize("labels", [2, 6])
def test_an_owner_who_only_corrects_sets_off_nothing(labels):
    x, y = clusters(700, labels, 48, spread=3)
    with Learner(backbone="embedding") as learner:
        learner.learn_many((sample, str(label)) for label in range(labels) for sample in x[y == label][:10])
        for sample, label in zip(x[100:], y[100:].astype(str), strict=True):
            if (answer := learner.predict(sample)).label != label:
                learner.feedback(answer.id, label)
        assert learner.status().lessons > 10 * labels + 40
        assert learner.status().alarm is None


@pytest.mark.parametrize("seed", range(3))
def test_wrong_labels_that_are_scattered_raise_the_alarm_on_a_modest_learner_and_only_they_go(seed):
    (x, y), rng = clusters(226, 6, 48, spread=3, seed=seed), np.random.default_rng(seed)
    with Learner(backbone="embedding") as learner:
        learner.learn_many(zip(x[:96], y[:96].astype(str), strict=True))
        assert (
            np.mean(
                [learner.predict(sample).best == str(label) for sample, label in zip(x[126:], y[126:], strict=True)]
            )
            < 0.9
        )
        wrong = (y[96:126] + rng.integers(1, 6, 30)) % 6
        imported = learner.learn_many(zip(x[96:126], wrong.astype(str), strict=True))
        [alarm] = imported.alarms
        lost = learner.lessons(ids=learner.preview_rollback(alarm.snapshot).lost_ids)
        assert (len(lost) > 15, {lesson.group for lesson in lost}) == (True, {imported.group})


def test_an_alarm_follows_a_rename_and_the_lessons_that_raised_it(learner):
    teach(learner, range(200))
    imported = learner.learn_many((X[step], SWAPPED[Y[step]]) for step in range(200, 500))
    assert len(imported.alarms) == 1
    learner.rename("ant", "emmet")
    alarm = learner.status().alarm
    assert sorted(alarm.labels) == ["bee", "emmet"]
    learner.undo(group=imported.group)
    assert learner.status().alarm is None
    learner.redo()
    learner.rollback(alarm.snapshot)
    assert learner.status().alarm is None
    learner.undo()
    assert learner.status().alarm == alarm


def test_going_back_keeps_what_the_owner_relabelled(learner):
    early = teach(learner, range(120))[60]
    swap_until_alarm(learner, 120)
    [late] = teach(learner, [300])
    learner.relabel([early.id, late.id], "bee")
    learner.rollback(learner.status().alarm.snapshot)
    assert [lesson.label for lesson in learner.lessons(ids=[early.id, late.id])] == ["bee", "bee"]


def test_one_correction_is_not_drift(learner):
    teach(learner, range(200))
    learner.learn(X[201], "bee")
    assert not any(lesson.alarm for lesson in teach(learner, range(202, 260)))


def test_a_new_label_is_not_drift(learner):
    teach(learner, range(200))
    assert not any(learner.learn(x, "wasp").alarm for x in clusters(240, labels=4, seed=2)[0][3::4])


BY_LABEL = [(X[step], NAMES[label]) for label in (0, 1) for step in range(label, 120, 3)]


def taught_slowly(learner, monkeypatch):
    for pair in BY_LABEL:
        learner.learn(*pair)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)


@pytest.mark.parametrize("introduce", [lambda learner, _: learner.learn_many(BY_LABEL), taught_slowly])
@pytest.mark.parametrize("wrong", [("bee", None), (None, "ant"), ("bee", "ant")], ids=str)
@pytest.mark.parametrize("imported", [False, True])
def test_labels_taught_one_after_another_are_guarded(path, monkeypatch, introduce, wrong, imported):
    with Learner(path, backbone="embedding", on_drift="rollback") as learner:
        introduce(learner, monkeypatch)
    pairs = [(X[step], wrong[Y[step]]) for step in range(300, 420) if Y[step] < 2 and wrong[Y[step]]]
    with Learner(path) as learner:
        with pytest.raises(StateError, match="on hold"):
            learner.learn_many(pairs) if imported else [learner.learn(*pair) for pair in pairs]
        assert [learner.predict(x).best for x in X[600:602]] == ["ant", "bee"]


@pytest.mark.parametrize("slip", [False, True])
def test_a_rollback_on_drift_spares_the_labels_that_were_imported_before_it(slip):
    x, y = clusters(400, labels=10, seed=3)
    with Learner(backbone="embedding", on_drift="rollback") as learner:
        learner.learn_many((x[step], str(y[step])) for step in range(300) if y[step] < 3)
        if slip:
            learner.learn(x[300], "1")
        learner.learn_many((sample, str(label)) for label in range(3, 10) for sample in x[y == label][:5])
        imported = learner.labels
        with pytest.raises(StateError, match="on hold"):
            learner.learn_many((x[step], str((y[step] + 1) % 3)) for step in range(300) if y[step] < 3)
        assert all(0 <= learner.labels[name] - lessons <= slip for name, lessons in imported.items())


def test_a_label_that_takes_over_from_another_in_its_first_import_is_not_drift(learner):
    teach(learner, range(200))
    learner.learn_many((x, "wasp") for x in X[200:400][Y[200:400] == 0])
    learner.learn_many(((x, "wasp") for x in X[400:500][Y[400:500] == 1]), snapshot=False)
    assert learner.status().alarm is None


@pytest.mark.parametrize("glitch", [0, 1e30])
def test_a_regression_target_that_jumps_is_drift(glitch):
    rng = np.random.default_rng(0)
    with Learner(backbone="table", task="regress") as meter:
        lessons = [
            meter.learn([x], x + rng.normal(0, 0.1) + (step >= 400) * rng.choice([-9, 9]) + (step == 150) * glitch)
            for step, x in enumerate(rng.normal(size=440))
        ]
    assert 400 < next(step for step, lesson in enumerate(lessons) if lesson.alarm) < 420


@pytest.mark.parametrize("usual", [0.0, 0.05, 0.3])
def test_the_detector_ignores_a_steady_rate_and_sees_a_rise(usual):
    rng, detector = np.random.default_rng(0), DriftDetector()
    assert not any(detector.observe(rng.random() < usual) for _ in range(3000))
    assert any(detector.observe(rng.random() < usual + 0.5) for _ in range(60))


@pytest.mark.slow
def test_the_guard_on_real_sentences(data):
    cut = streams(embeddings("banking77-minilm"), seed=4)
    assert drift.alarms(cut["sorted"]) == []
    assert len(drift.alarms(cut["noisy"])) <= 1
    assert drift.delay(cut["late-swap"]) <= 60
    before, after = drift.sabotage(cut["shuffled"], "rollback")
    assert after >= before - 2

"""Going back from a drift alarm loses the bad lessons and nothing else."""

import pytest

from edge_cl import Learner, StateError, limits
from edge_cl.store import timeline
from tests.support import clusters

X, Y = clusters(1200, labels=6, seed=4)


def teach(learner, steps, swap=()):
    """Return the ids of the lessons that were wrong: those of the labels in `swap`."""
    wrong, other = set(), dict(zip(swap, swap[::-1], strict=True))
    for step in steps:
        lesson = learner.learn(X[step], str(other.get(Y[step], Y[step])))
        if Y[step] in swap:
            wrong.add(lesson.id)
    return wrong


def standing(learner):
    return {lesson.id for lesson in learner.lessons()}


def test_good_lessons_renames_and_protections_since_the_drift_began_stay(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(120))
        wrong = teach(learner, range(120, 240), swap=(0, 1))
        learner.rename("2", "two")
        learner.protect("3")
        learner.learn(X[2], "two")
        learner.learn(-X[0], "new")
        good = standing(learner) - wrong
    with Learner(path) as learner:
        alarm = learner.status().alarm
        assert alarm.lessons == learner.preview_rollback(alarm.snapshot).lost == len(wrong)
        replaced = learner.rollback(alarm.snapshot)
        status = learner.status()
        assert (standing(learner), status.lessons, status.alarm) == (good, len(good), None)
        assert (status.labels["two"], status.labels["new"], status.protected) == (41, 1, ["3"])
        assert [learner.predict(x).best for x in X[600:602]] == ["0", "1"]
        learner.rollback(replaced.name)
        assert standing(learner) == good | wrong


@pytest.mark.slow
def test_an_alarm_that_nobody_answers_keeps_its_snapshot_and_a_bounded_log(path, often, monkeypatch):
    monkeypatch.setattr(timeline, "REACH", 100)
    monkeypatch.setattr(limits, "DRIFT_CHANGES", 500)
    with Learner(path, backbone="embedding", device=often, undo_depth=20) as learner:
        teach(learner, range(120))
        wrong = teach(learner, range(120, 240), swap=(0, 1))
        first = learner.status().alarm
        learner.learn(-X[0], "gone")
        learner.forget("gone")
        wrong |= teach(learner, range(240, 480), swap=(0, 1))
        wrong |= teach(learner, range(480, 600), swap=(0, 2, 3, 1))
        alarm, good = learner.status().alarm, standing(learner) - wrong
        assert (alarm.snapshot, alarm.lessons) == (first.snapshot, len(wrong))
        learner.rollback(alarm.snapshot)
        assert (standing(learner), learner.status().lessons) == (good, len(good))
        learner.rollback(alarm.snapshot)
        assert learner.status().lessons == learner.snapshots[alarm.snapshot].lessons <= 122
        learner.undo(2)
        teach(learner, range(600, 1100))
        assert len(learner._timeline.log.numbers()) <= 120 + 500 + 100 + 3 * 10


@pytest.mark.parametrize("room", [True, False])
def test_an_automatic_rollback_keeps_the_good_lessons_and_holds(room, monkeypatch):
    monkeypatch.setattr(limits, "REPLACED_STATES", int(room))
    with Learner(backbone="embedding", on_drift="rollback") as learner:
        teach(learner, range(120))
        with pytest.raises(StateError, match="on hold"):
            teach(learner, range(120, 240), swap=(0, 1))
        alarm, before = learner.status().alarm, learner.labels
        assert (alarm.action, alarm.lessons > 0) == (("rollback", False) if room else ("hold", True))
        learner.rollback(alarm.snapshot, keep=False)
        assert learner.labels == before | {"0": 20, "1": 20}
        assert before["2"] > 20
        assert not learner.status().held


def test_what_the_owner_took_back_meanwhile_is_neither_regained_nor_lost_twice():
    with Learner(backbone="embedding", undo_depth=5) as learner:
        teach(learner, range(120))
        wrong = teach(learner, range(120, 240), swap=(0, 1))
        imported = learner.learn_many((X[step], str(Y[step])) for step in range(302, 400, 6))
        teach(learner, [303])
        learner.undo(group=imported.group)
        learner.retract(next(each.id for each in learner.lessons("1") if each.id in wrong and each.editable))
        good = standing(learner) - wrong
        learner.rollback(learner.status().alarm.snapshot)
        assert (standing(learner), learner.status().lessons) == (good, len(good))

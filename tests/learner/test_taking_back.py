"""Reopening, undo, retract and rollback give the very scores of that moment."""

import math
import sqlite3
from contextlib import closing

import pytest

from edge_cl import Learner, StateError
from edge_cl.state import State
from edge_cl.store import automatic, timeline
from tests.learner.streams import NAMES, X, Y, scores, scores_after, teach


def test_reopening_mid_stream_equals_an_unbroken_run(path):
    for start in range(0, 400, 100):
        with Learner(path, backbone="embedding") as learner:
            teach(learner, range(start, start + 100))
    with Learner(path) as learner:
        assert scores(learner) == scores_after(range(400))
        learner.undo(200)
        assert scores(learner) == scores_after(range(200))
        teach(learner, range(200, 300))
        assert scores(learner) == scores_after(range(300))


def test_undoing_the_last_few_lessons_applies_few_again(path, monkeypatch):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(95))
        expected, applied, apply = scores_after(range(93)), [], State.apply
        monkeypatch.setattr(State, "apply", lambda state, change: applied.append(change) or apply(state, change))
        learner.undo(2)
        assert (len(applied), scores(learner)) == (43, expected)


def test_undo_stops_at_its_depth_and_stays_stopped(path):
    with Learner(path, backbone="embedding", undo_depth=5) as learner:
        teach(learner, range(20))
        with pytest.raises(StateError, match="last 5 changes"):
            learner.undo(6)
        assert [event.label for event in learner.undo(2)] == ["bee", "ant"]
    with Learner(path) as learner:
        learner.undo(3)
        with pytest.raises(StateError, match="last 0 changes"):
            learner.undo()
        assert scores(learner) == scores_after(range(15))


def test_undo_takes_back_every_kind_of_change(learner):
    teach(learner, range(30))
    learner.unlearn([X[0], X[3]], "ant")
    learner.protect("bee")
    learner.rename("cat", "lynx")
    assert [event.kind for event in learner.undo(3)] == ["rename", "protect", "unlearn"]
    assert (scores(learner), learner.status().protected) == (scores_after(range(30)), [])


def test_undo_is_exact_across_a_change_of_settings():
    with Learner(backbone="embedding", max_decay=0.5) as learner:
        teach(learner, range(20))
        learner.configure(max_decay=0.0)
        teach(learner, range(20, 30))
        moment = scores(learner)
        teach(learner, [30])
        learner.undo()
        assert scores(learner) == moment


def test_undoing_the_first_lesson_frees_the_length(learner):
    learner.learn([1, 2, 3], "typo")
    learner.undo()
    teach(learner, range(9))
    assert scores(learner) == scores_after(range(9))


def test_retract_is_exact_within_the_depth_and_refused_beyond_by_a_head_without_slots():
    with Learner(backbone="embedding", head="fade", undo_depth=10) as learner:
        lessons = teach(learner, range(30))
        with pytest.raises(StateError, match="beyond the undo depth"):
            learner.retract(lessons[19].id)
        learner.retract(lessons[20].id)
        assert scores(learner) == scores_after([*range(20), *range(21, 30)], head="fade")
        with pytest.raises(StateError, match="already"):
            learner.retract(lessons[20].id)
        assert [event.id for event in learner.history() if event.undone] == [lessons[20].id]


def test_retracting_a_labels_only_lesson_takes_its_rename_along(learner):
    teach(learner, range(9))
    lesson = learner.learn(X[9], "dgo")
    learner.rename("dgo", "dog")
    learner.retract(lesson.id)
    assert scores(learner) == scores_after(range(9))


def test_a_retract_never_drops_a_protection(learner):
    first, *_ = teach(learner, range(3))
    learner.protect("ant")
    teach(learner, [3])
    with pytest.raises(StateError, match="protect 'ant'"):
        learner.retract(first.id)
    assert (learner.status().protected, learner.labels["ant"]) == (["ant"], 2)


def test_corrected_feedback_replaces_the_mistake_until_it_is_undone(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        answer = learner.predict(X[9])
        learner.feedback(answer.id, "atn")
        teach(learner, range(10, 20))
        learner.rename("atn", "aunt")
        mistaken = scores(learner), learner.labels
        learner.feedback(answer.id, "ant")
        assert scores(learner) == scores_after([*range(9), *range(10, 20), 9])
        assert [event.label for event in learner.history() if event.undone] == ["atn"]
    with Learner(path) as learner:
        learner.undo()
        assert (scores(learner), learner.labels) == mistaken
        assert not any(event.undone for event in learner.history()[:-2])


def test_feedback_that_cannot_be_taken_out_is_corrected_by_one_more_lesson():
    with Learner(backbone="embedding", undo_depth=5) as learner:
        teach(learner, range(9))
        answer = learner.predict(X[9])
        learner.feedback(answer.id, "wasp")
        teach(learner, range(5))
        lessons = learner.status().lessons
        learner.feedback(answer.id, "ant")
        assert (learner.status().lessons, learner.labels["wasp"]) == (lessons + 1, 1)


def test_a_refused_correction_leaves_the_first_feedback(learner):
    teach(learner, range(60))
    learner.protect("ant")
    answer = learner.predict(X[0])
    learner.feedback(answer.id, "ant")
    before = scores(learner), learner.status(), learner.history()
    with pytest.raises(StateError, match="protected"):
        learner.feedback(answer.id, "bee")
    assert (scores(learner), learner.status(), learner.history()) == before


def test_the_snapshot_before_a_burst_of_corrections_has_what_they_replaced(often, monkeypatch):
    with Learner(backbone="embedding", device=often) as learner:
        ids = [learner.predict(x).id for x in X[:60]]
        monkeypatch.setattr(automatic, "BURST_PAUSE_SECONDS", 0)
        for step, answer_id in enumerate(ids[:59]):
            learner.feedback(answer_id, NAMES[Y[step]])
        before = scores(learner)
        learner.feedback(ids[59], "wasp")
        monkeypatch.setattr(automatic, "BURST_PAUSE_SECONDS", math.inf)
        for answer_id in reversed(ids[10:59]):
            learner.feedback(answer_id, "wasp")
        learner.rollback(*learner.snapshots)
        assert scores(learner) == before
        assert sum(event.kind == "lesson" and not event.undone for event in learner.history()) == 59


def test_the_log_stays_bounded_when_older_lessons_are_retracted_all_along(path, often, monkeypatch):
    monkeypatch.setattr(timeline, "REACH", 0)
    with Learner(path, backbone="embedding", device=often, undo_depth=20) as learner:
        ids = []
        for step in range(0, 120, 3):
            ids += [lesson.id for lesson in teach(learner, range(step, step + 3))]
            learner.retract(ids.pop(max(len(ids) - 6, 0)))
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("SELECT count(*) FROM log").fetchone()[0] <= 2 * 20 + 2 * 10

"""Snapshots: what they cost, which of them make room, and that no rollback loses a lesson."""

import sqlite3
from contextlib import closing

import pytest

from edge_cl import Learner, StateError, limits
from edge_cl.results import Preview
from edge_cl.store import automatic
from tests.learner.streams import pairs, scores, scores_after, teach


def saved_states(learner):
    return learner._timeline.database.column("SELECT serial FROM states")


def test_a_rollback_can_itself_be_rolled_back(learner):
    teach(learner, range(10))
    learner.snapshot("ten")
    teach(learner, range(10, 20))
    assert learner.preview_rollback("ten") == Preview(lessons=10, lost=10, regained=0)
    replaced = learner.rollback("ten")
    assert (scores(learner), learner.status().undoable) == (scores_after(range(10)), 21)
    teach(learner, range(30, 33))
    assert learner.preview_rollback(replaced.name) == Preview(lessons=20, lost=3, regained=10)
    learner.rollback(replaced.name)
    assert scores(learner) == scores_after(range(20))


def test_looking_through_snapshots_keeps_the_present_under_one_name(learner):
    for week in range(6):
        teach(learner, range(5 * week, 5 * week + 5))
        learner.snapshot(f"week{week}")
    teach(learner, range(30, 35))
    present = learner.rollback("week5").name
    for _ in range(3):
        for week in range(6):
            learner.rollback(f"week{week}")
        learner.rollback(present)
    assert scores(learner) == scores_after(range(35))
    assert len(learner.snapshots) <= 6 + 1 + limits.AUTOMATIC_SNAPSHOTS_PER_CAUSE


def test_a_weekly_look_back_leaves_no_pile_of_snapshots(learner):
    learner.snapshot("start")
    for week in range(8):
        teach(learner, [week])
        learner.rollback(learner.rollback("start").name)
    assert [each.lessons for each in learner.snapshots.values() if each.permanent] == [0, 8]


def test_what_rollbacks_replace_is_kept_until_there_is_no_room_and_then_they_are_refused(learner, monkeypatch):
    monkeypatch.setattr(limits, "REPLACED_STATES", 6)
    teach(learner, range(9))
    learner.snapshot("start")
    names = []
    for step in range(10, 16):
        teach(learner, [step])
        names.append(learner.rollback("start").name)
    assert len(saved_states(learner)) <= 3  # The branches share the snapshot's.
    teach(learner, [16])
    with pytest.raises(StateError, match="no room for another"):
        learner.rollback("start")
    assert scores(learner) == scores_after([*range(9), 16])
    assert not learner.rollback("start", keep=False).permanent
    learner.rollback(names[0])
    assert scores(learner) == scores_after([*range(9), 10])


def test_the_present_is_kept_although_the_snapshot_that_it_came_from_was_deleted(learner):
    learner.snapshot("empty")
    teach(learner, range(9))
    learner.snapshot("nine")
    learner.delete_snapshot("nine")
    assert learner.rollback("empty").permanent


def test_a_name_is_given_once(learner):
    learner.snapshot("mine")
    with pytest.raises(StateError, match="already a snapshot"):
        learner.snapshot("mine")


def test_small_imports_write_no_state_and_spare_the_way_back_from_a_large_one(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        large = learner.learn_many(pairs(range(9, 60))).snapshot
        states = saved_states(learner)
        small = [learner.learn_many(pairs([step])).snapshot for step in range(60, 70)]
        assert (saved_states(learner), list(learner.snapshots)) == (states, [large, *small[-3:]])
        learner.rollback(small[-1])
        assert scores(learner) == scores_after(range(69))
        learner.rollback(large)
        assert scores(learner) == scores_after(range(9))


def test_a_snapshot_outlives_the_log_that_it_was_made_from(path, often):
    with Learner(path, backbone="embedding", device=often, undo_depth=20) as learner:
        teach(learner, range(15))
        name = learner.learn_many(pairs([15])).snapshot
        learner.undo(4)
        learner.learn_many(pairs(range(20, 400)), snapshot=False)
        learner.rollback(name)
        assert scores(learner) == scores_after(range(15), device=often)
        learner.configure(undo_depth=0)
        for other in learner.snapshots:
            learner.delete_snapshot(other)
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("SELECT count(*) FROM log").fetchone()[0] <= 15


def test_a_burst_leaves_one_snapshot_from_before_it(learner, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(automatic, "BURST_PAUSE_SECONDS", 0)
        teach(learner, range(61))
    assert learner.snapshots == {}
    teach(learner, range(61, 200))
    [burst] = learner.snapshots.values()
    events = learner.history()
    assert events[59].time <= burst.time < events[60].time
    learner.rollback(burst.name)
    assert (burst.cause, burst.lessons, scores(learner)) == ("burst", 60, scores_after(range(60)))


def test_a_burst_is_noticed_across_reopenings(path, monkeypatch):
    monkeypatch.setattr(automatic, "BURST_PAUSE_SECONDS", 600)
    with Learner(path, backbone="embedding") as learner:
        learner.learn_many(pairs(range(6)), snapshot=False)
    for start in range(6, 126, 20):
        with Learner(path) as learner:
            teach(learner, range(start, start + 20))
    with Learner(path) as learner:
        assert [(each.cause, each.lessons) for each in learner.snapshots.values()] == [("burst", 6)]


def test_closing_writes_no_state(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(30))
        states = saved_states(learner)
    with Learner(path) as learner:
        assert (saved_states(learner), scores(learner)) == (states, scores_after(range(30)))


def test_a_replaced_state_with_only_unknown_lessons_stays(learner):
    learner.snapshot("empty")
    learner.learn_unknown([1, 0])
    assert learner.rollback("empty").permanent

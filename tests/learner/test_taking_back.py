"""Reopening, undo, retract and rollback give the very scores of that moment."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from edge_cl import Learner, StateError, limits
from edge_cl.store import safeguards
from tests.learner.streams import NAMES, X, scores, scores_after, teach


def test_reopening_mid_stream_equals_an_unbroken_run(path):
    for start in range(0, 700, 175):
        with Learner(path, backbone="embedding") as learner:
            teach(learner, range(start, start + 175))
    with Learner(path) as learner:
        assert scores(learner) == scores_after(range(700))
        learner.undo(200)
        assert scores(learner) == scores_after(range(500))
        teach(learner, range(500, 600))
        assert scores(learner) == scores_after(range(600))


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


def test_retract_is_exact_within_the_depth_and_refused_beyond():
    with Learner(backbone="embedding", undo_depth=10) as learner:
        lessons = teach(learner, range(30))
        with pytest.raises(StateError, match="beyond the undo depth"):
            learner.retract(lessons[19].id)
        learner.retract(lessons[20].id)
        assert scores(learner) == scores_after([*range(20), *range(21, 30)])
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


def test_a_rollback_can_itself_be_rolled_back(learner):
    teach(learner, range(10))
    learner.snapshot("ten")
    teach(learner, range(10, 20))
    replaced = learner.rollback("ten")
    assert (scores(learner), learner.status().undoable) == (scores_after(range(10)), 0)
    learner.rollback(replaced.name)
    assert scores(learner) == scores_after(range(20))
    assert [event.kind for event in learner.history(2)] == ["rollback", "rollback"]


def test_automatic_snapshots_are_bounded_and_never_push_out_the_owners(learner):
    learner.snapshot("mine")
    with pytest.raises(StateError, match="already a snapshot"):
        learner.snapshot("mine")
    for _ in range(10):
        learner.rollback("mine")
    assert len(learner.snapshots) == 1 + limits.AUTOMATIC_SNAPSHOTS_PER_CAUSE
    oldest = list(learner.snapshots)[1]
    learner.rollback(oldest)
    assert {"mine", oldest} <= set(learner.snapshots)


def test_a_burst_leaves_one_snapshot_from_before_it(learner, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(safeguards, "BURST_PAUSE_SECONDS", 0)
        teach(learner, range(61))
    assert learner.snapshots == {}
    teach(learner, range(61, 200))
    [burst] = learner.snapshots.values()
    learner.rollback(burst.name)
    assert (burst.cause, scores(learner)) == ("burst", scores_after(range(60)))


class Timeline(RuleBasedStateMachine):
    """Whatever was done, a learner equals a fresh one that was given the surviving lessons."""

    DEPTH = 12

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "often.toml").write_text("checkpoint_interval = 10\nslots = 16\n")
        self.settings = {"device": self.folder / "often.toml", "undo_depth": self.DEPTH}
        self.learner = Learner(self.folder / "learner.db", backbone="embedding", **self.settings)
        self.lessons, self.undoable, self.snapshots = [], 0, {}

    def teardown(self):
        self.learner.close()
        shutil.rmtree(self.folder)

    @rule(pairs=st.lists(st.tuples(st.integers(0, 99), st.sampled_from(NAMES)), min_size=1, max_size=9))
    def learn(self, pairs):
        self.lessons += [(self.learner.learn(X[step], label).id, step, label) for step, label in pairs]
        self.undoable = min(self.undoable + len(pairs), self.DEPTH)

    @precondition(lambda self: self.undoable)
    @rule(data=st.data())
    def undo(self, data):
        steps = data.draw(st.integers(1, self.undoable))
        self.learner.undo(steps)
        self.lessons, self.undoable = self.lessons[:-steps], self.undoable - steps

    @precondition(lambda self: self.undoable)
    @rule(data=st.data())
    def retract(self, data):
        self.learner.retract(self.lessons.pop(-data.draw(st.integers(1, self.undoable)))[0])
        self.undoable -= 1

    @rule()
    def snapshot(self):
        self.snapshots[self.learner.snapshot().name] = list(self.lessons)

    @precondition(lambda self: self.snapshots)
    @rule(data=st.data())
    def rollback(self, data):
        name = data.draw(st.sampled_from(sorted(self.snapshots)))
        self.learner.rollback(name)
        self.lessons, self.undoable = list(self.snapshots[name]), 0

    @rule(cleanly=st.booleans())
    def reopen(self, cleanly):
        (self.learner if cleanly else self.learner._timeline.database).close()
        self.learner = Learner(self.folder / "learner.db")

    @invariant()
    def equals_a_fresh_learner(self):
        with Learner(backbone="embedding", **self.settings) as fresh:
            fresh.learn_many(((X[step], label) for _, step, label in self.lessons), snapshot=False)
            assert scores(self.learner) == scores(fresh)
            assert self.learner.labels == fresh.labels
        assert self.learner.status().undoable == self.undoable
        standing = [event.id for event in self.learner.history() if event.kind == "lesson" and not event.undone]
        assert standing == [lesson_id for lesson_id, _, _ in self.lessons]


TestTimeline = Timeline.TestCase
TestTimeline.settings = settings(max_examples=15, stateful_step_count=25, deadline=None, derandomize=True)

"""Reopening, undo, retract and rollback give the very scores of that moment."""

import math
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from edge_cl import Learner, StateError, limits
from edge_cl.store import safeguards, timeline
from tests.learner.streams import NAMES, X, Y, scores, scores_after, teach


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
        assert [event.label for event in learner.history() if event.undone] == ["atn", "atn"]
    with Learner(path) as learner:
        learner.undo()
        assert (scores(learner), learner.labels) == mistaken
        assert not any(event.undone for event in learner.history()[:-2])


@pytest.mark.parametrize(
    "since",
    [lambda learner: teach(learner, range(5)), lambda learner: [learner.protect("wasp"), learner.unprotect("wasp")]],
)
def test_feedback_that_cannot_be_taken_out_is_corrected_by_one_more_lesson(since):
    with Learner(backbone="embedding", undo_depth=5) as learner:
        teach(learner, range(9))
        answer = learner.predict(X[9])
        learner.feedback(answer.id, "wasp")
        since(learner)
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
        monkeypatch.setattr(safeguards, "BURST_PAUSE_SECONDS", 0)
        for step, answer_id in enumerate(ids[:59]):
            learner.feedback(answer_id, NAMES[Y[step]])
        before = scores(learner)
        learner.feedback(ids[59], "wasp")
        monkeypatch.setattr(safeguards, "BURST_PAUSE_SECONDS", math.inf)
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
        assert file.execute("SELECT count(*) FROM log").fetchone()[0] <= 20 + 2 * 10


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
    """Whatever was done, a learner equals a fresh one that was given the surviving lessons.

    `lessons` also has those that a correction has replaced: they take a step of undo, and can come back.
    """

    DEPTH = 12

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "often.toml").write_text("checkpoint_interval = 10\nslots = 16\n")
        self.settings = {"device": self.folder / "often.toml", "undo_depth": self.DEPTH}
        self.learner = Learner(self.folder / "learner.db", backbone="embedding", **self.settings)
        self.lessons, self.undoable, self.snapshots = [], 0, {}
        self.replaced_by = {}

    def standing(self, lessons):
        present = {lesson_id for lesson_id, _, _ in lessons}
        return [lesson for lesson in lessons if self.replaced_by.get(lesson[0], set()).isdisjoint(present)]

    def teardown(self):
        self.learner.close()
        shutil.rmtree(self.folder)

    @rule(pairs=st.lists(st.tuples(st.integers(0, 99), st.sampled_from(NAMES)), min_size=1, max_size=9))
    def learn(self, pairs):
        self.lessons += [(self.learner.learn(X[step], label).id, step, label) for step, label in pairs]
        self.undoable = min(self.undoable + len(pairs), self.DEPTH)

    @rule(step=st.integers(0, 99), label=st.sampled_from(NAMES))
    def give_feedback(self, step, label):
        self.lessons.append((self.learner.feedback(self.learner.predict(X[step]).id, label).id, step, label))
        self.learner._save_answers(self.learner._timeline.answers.unsaved)  # A crash would lose the answer.
        self.undoable = min(self.undoable + 1, self.DEPTH)

    def correctable(self):
        return [
            lesson for lesson in self.standing(self.lessons[len(self.lessons) - self.undoable :]) if "-" in lesson[0]
        ]

    @precondition(correctable)
    @rule(data=st.data())
    def correct_feedback(self, data):
        mistake, step, label = data.draw(st.sampled_from(self.correctable()))
        label = NAMES[NAMES.index(label) - 1]
        lesson = self.learner.feedback(mistake.partition("-")[0], label)
        self.replaced_by.setdefault(mistake, set()).add(lesson.id)
        self.lessons.append((lesson.id, step, label))
        self.undoable = min(self.undoable + 1, self.DEPTH)

    @precondition(lambda self: self.undoable)
    @rule(data=st.data())
    def undo(self, data):
        steps = data.draw(st.integers(1, self.undoable))
        self.learner.undo(steps)
        self.lessons, self.undoable = self.lessons[:-steps], self.undoable - steps

    @precondition(lambda self: self.undoable)
    @rule(data=st.data())
    def retract(self, data):
        lesson = data.draw(st.sampled_from(self.standing(self.lessons[-self.undoable :])))
        self.learner.retract(lesson[0])
        self.lessons.remove(lesson)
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
            fresh.learn_many(((X[step], label) for _, step, label in self.standing(self.lessons)), snapshot=False)
            assert scores(self.learner) == scores(fresh)
            assert self.learner.labels == fresh.labels
        assert self.learner.status().undoable == self.undoable
        standing = [event.id for event in self.learner.history() if event.kind == "lesson" and not event.undone]
        assert standing == [lesson_id for lesson_id, _, _ in self.standing(self.lessons)]


TestTimeline = Timeline.TestCase
TestTimeline.settings = settings(max_examples=15, stateful_step_count=25, deadline=None, derandomize=True)

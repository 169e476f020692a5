"""Whatever is done in whatever order, a learner equals a fresh one that was given the surviving changes."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from edge_cl import Learner, StateError, limits
from edge_cl.store import ways_back
from tests.learner.streams import NAMES, X, scores

DEPTH = 12
steps, labels, groups = st.integers(0, 99), st.sampled_from(NAMES), st.sampled_from([None, "phone", "tablet"])


class Step(NamedTuple):
    """A change, under its event's number. It `replaces` another for as long as it is in the list."""

    number: int
    verb: str
    arguments: tuple
    id: str | None = None
    group: str | None = None
    corrects: bool = False
    replaces: int | None = None


def standing(changes):
    replaced = {change.replaces for change in changes}
    return [change for change in changes if change.number not in replaced]


def lesson_ids(changes):
    return [change.id for change in standing(changes) if change.id]


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "often.toml").write_text("checkpoint_interval = 10\nslots = 32\n")
        self.device, self.serials = self.folder / "often.toml", count()
        self.learner = Learner(self.folder / "a.db", "embedding", device=self.device, undo_depth=0, keep_samples=True)
        self.changes, self.undoable, self.snapshots = [], 0, {}
        self.owed = set()  # The lessons that were acknowledged, and that the owner has not deleted.
        for step, label in enumerate(["dog", "eel", *NAMES]):
            self.learn([(100 + step, label)], None)
        self.learner.rollback(self.learner.snapshot("base").name)
        self.learner.configure(undo_depth=DEPTH)
        self.undoable = 0
        self.note_snapshots()

    def teardown(self):
        """Go and see that every lesson can really be reached."""
        reached = {lesson.id for lesson in self.learner.lessons()}
        self.learner.resume()
        for name in [name for name, snapshot in self.learner.snapshots.items() if snapshot.permanent]:
            self.learner.rollback(name, keep=False)
            reached |= {lesson.id for lesson in self.learner.lessons()}
        self.learner.close()
        shutil.rmtree(self.folder)
        assert reached >= self.owed

    def note(self, verb, *arguments, **named):
        """Add the change that the learner has just made."""
        last = self.changes[-1].number if self.changes else 0
        kinds = ("lesson", "unknown", "rename", "merge_labels")
        events = [e for e in self.learner.history() if e.number > last and e.kind in kinds and not e.undone]
        self.changes.append(Step(events[0].number, verb, arguments, events[0].id, events[0].group, **named))
        self.owed |= {events[0].id} - {None}
        self.undoable = min(self.undoable + 1, DEPTH)

    def note_snapshots(self, before=None):
        """An automatic one is named after the event that it follows."""
        for name, snapshot in self.learner.snapshots.items():
            if name not in self.snapshots:
                is_earlier = snapshot.cause in ("import", "burst", "drift")
                until = int(name.rpartition("-")[2]) if is_earlier else float("inf")
                source = self.changes if before is None else before
                self.snapshots[name] = [change for change in source if change.number <= until]
        self.snapshots = {name: self.snapshots[name] for name in self.learner.snapshots}

    def drop(self, going):
        before = set(lesson_ids(self.changes))
        self.changes = [change for change in self.changes if change not in going]
        self.undoable = max(self.undoable - len(going), 0)
        self.owed = self.owed - before | set(lesson_ids(self.changes))

    def reach(self):
        return self.changes[len(self.changes) - self.undoable :]

    def recent_lessons(self):
        return [change for change in standing(self.reach()) if change.id]

    def new_group(self, client):
        return client and f"{client}{next(self.serials)}"

    @rule(pairs=st.lists(st.tuples(steps, labels), min_size=1, max_size=15), client=groups)
    def learn(self, pairs, client):
        group = self.new_group(client)
        for step, label in pairs:
            self.learner.learn(X[step], label, group=group)
            self.note("learn", step, label)

    @rule(pairs=st.lists(st.tuples(steps, labels), min_size=1, max_size=15), client=groups)
    def learn_many(self, pairs, client):
        self.learner.learn_many([(X[step], label) for step, label in pairs], group=self.new_group(client))
        for step, label in pairs:
            self.note("learn", step, label)

    @rule(step=steps)
    def learn_unknown(self, step):
        self.learner.learn_unknown(-X[step])
        self.note("learn_unknown", step)

    @rule(step=steps, first=labels, second=labels)
    def give_feedback(self, step, first, second):
        answer = self.learner.predict(X[step])
        self.learner.feedback(answer.id, first)
        self.note("learn", step, first, corrects=answer.label != first)
        if not self.learner.feedback(answer.id, second).repeated:
            self.owed.remove(self.changes[-1].id)
            self.note("learn", step, second, corrects=answer.label != second, replaces=self.changes[-1].number)

    @precondition(lambda self: any(change.verb == "learn" for change in self.recent_lessons()))
    @rule(data=st.data(), label=labels)
    def relabel(self, data, label):
        lessons = st.sampled_from([change for change in self.recent_lessons() if change.verb == "learn"])
        chosen = sorted(data.draw(st.sets(lessons, min_size=1, max_size=3)))
        self.learner.relabel([change.id for change in chosen], label)
        for change in chosen:
            if change.arguments[1] != label:
                self.note("learn", change.arguments[0], label, corrects=True, replaces=change.number)

    @rule()
    def rename(self):
        names = ("eel", "elk") if "eel" in self.learner.labels else ("elk", "eel")
        self.learner.rename(*names)
        self.note("rename", *names)

    @precondition(lambda self: "dog" in self.learner.labels)
    @rule()
    def merge_labels(self):
        self.learner.merge_labels("dog", "ant")
        self.note("merge_labels", "dog", "ant")

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        group = self.changes[-1].group
        if group and not group.startswith("import-"):
            self.take_back_group(group, self.learner.undo)
        else:
            self.learner.undo()
            self.drop(self.changes[-1:])

    @precondition(lambda self: any(change.group for change in standing(self.changes)))
    @rule(data=st.data())
    def undo_group(self, data):
        group = data.draw(st.sampled_from(sorted({change.group for change in standing(self.changes)} - {None})))
        self.take_back_group(group, lambda: self.learner.undo(group=group))

    def take_back_group(self, group, undo):
        going, before = [change for change in standing(self.changes) if change.group == group], self.changes
        if set(going) <= set(self.reach()):
            undo()
            self.drop(going)
            return
        with suppress(StateError):  # Refused if too much has happened since. Then nothing may have changed.
            undo()
            self.note_snapshots(before)
            self.drop(going)
            self.undoable = 0

    @precondition(recent_lessons)
    @rule(data=st.data())
    def retract_many(self, data):
        ids = {change.id for change in data.draw(st.sets(st.sampled_from(self.recent_lessons()), min_size=1))}
        if all(change in self.reach() for change in self.changes if change.id in ids):
            self.learner.retract_many(sorted(ids))
            self.drop([change for change in self.changes if change.id in ids])

    @rule()
    def snapshot(self):
        self.learner.snapshot()

    @precondition(lambda self: self.snapshots)
    @rule(data=st.data(), times=st.integers(1, 5))
    def look_through_snapshots(self, data, times):
        self.learner.resume()
        for _ in range(times):
            name = data.draw(st.sampled_from(sorted(self.snapshots)))
            target, preview, had = self.snapshots[name], self.learner.preview_rollback(name), self.count(self.changes)
            self.learner.rollback(name)
            self.note_snapshots()
            self.changes, self.undoable = list(target), 0
            assert preview.lessons == self.count(target) == had - preview.lost + preview.regained

    @precondition(lambda self: len(self.snapshots) > 1)
    @rule(data=st.data())
    def delete_snapshot(self, data):
        name = data.draw(st.sampled_from(sorted(self.snapshots)))
        self.learner.delete_snapshot(name)
        lost = set(lesson_ids(self.snapshots.pop(name)))
        self.owed -= lost - self.kept_for_good()

    @rule(cleanly=st.booleans())
    def reopen(self, cleanly):
        (self.learner if cleanly else self.learner._timeline.database).close()
        self.learner = Learner(self.folder / "a.db")

    def count(self, changes):
        return sum(change.verb == "learn" for change in standing(changes))

    def kept_for_good(self):
        permanent = [self.snapshots[name] for name, each in self.learner.snapshots.items() if each.permanent]
        return {lesson for changes in (self.changes, *permanent) for lesson in lesson_ids(changes)}

    @invariant()
    def equals_a_fresh_learner_and_has_lost_nothing(self):
        self.note_snapshots()
        with Learner(backbone="embedding", device=self.device) as fresh:
            for change in standing(self.changes):
                if change.verb == "learn":
                    fresh.learn(X[change.arguments[0]], change.arguments[1], change.id, corrects=change.corrects)
                elif change.verb == "learn_unknown":
                    fresh.learn_unknown(-X[change.arguments[0]], change.id)
                else:
                    getattr(fresh, change.verb)(*change.arguments)
            assert (scores(self.learner), self.learner.labels) == (scores(fresh), fresh.labels)
            listed = self.learner.lessons()
            assert [(each.id, each.label) for each in listed] == [(each.id, each.label) for each in fresh.lessons()]
        assert self.learner.status().undoable == self.undoable
        assert all(each.lessons == self.count(self.snapshots[name]) for name, each in self.learner.snapshots.items())
        assert self.kept_for_good() >= self.owed


@pytest.mark.parametrize("examples", [2, pytest.param(25, marks=pytest.mark.slow)])
def test_any_order_of_verbs(examples):
    chosen = settings(
        max_examples=examples, stateful_step_count=30, deadline=None, derandomize=True, phases=["generate"]
    )
    with (
        mock.patch.multiple(ways_back, BURST_LESSONS=8, BURST_PAUSE_SECONDS=600),
        mock.patch.object(limits, "AUTOMATIC_SNAPSHOTS_PER_CAUSE", 2),
    ):
        run_state_machine_as_test(AnyOrder, settings=chosen)

"""`forget` leaves nothing of a label in the files."""

import numpy as np
import pytest

from edge_cl import Learner, StateError, limits
from edge_cl.errors import StorageError
from edge_cl.heads.columns import _fingerprint
from edge_cl.store.database import Database
from tests.learner.streams import X, Y, pairs, scores, scores_after, teach
from tests.support import clusters

SECRET = "secret-visitor"
SECRET_SAMPLES = clusters(40, labels=4, seed=5)[0][3::4]


def traces(path, embeddings, names=(SECRET,)):
    """How many of these names and embeddings are in the learner's files."""
    held = b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*") if file.suffix != ".lock")
    needles = [name.encode() for name in names]
    needles += [x[4:8].astype(kind).tobytes() for x in embeddings for kind in (np.float32, np.float64)]
    return sum(needle in held for needle in needles)


def teach_secret(learner, name=SECRET):
    for sample in SECRET_SAMPLES:
        learner.learn(sample, name)
        learner.predict(sample)
    return [learner.embed(sample) for sample in SECRET_SAMPLES]


def test_nothing_of_a_forgotten_label_is_left(path, often):
    with Learner(path, backbone="embedding", device=often) as learner:
        teach(learner, range(30))
        embeddings = teach_secret(learner)
        learner.snapshot("with")
        teach(learner, range(30, 90))
    assert traces(path, embeddings) > len(embeddings)
    with Learner(path) as learner:
        learner.forget(SECRET)
        assert traces(path, embeddings) == 0
        assert (learner.status().undoable, learner.history()[-1].kind) == (0, "forget")
        learner.rollback("with")
        assert learner.labels == {"ant": 10, "bee": 10, "cat": 10}
        assert [learner.predict(x).best for x in X[300:303]] == ["ant", "bee", "cat"]
    assert traces(path, embeddings) == 0


def home_row(step):
    return {"heat": 20.0 + 5 * (step % 2) + step / 100, "room": "hall"}, ("ant", "bee")[step % 2]


@pytest.mark.parametrize("head", ["fade-memory", "fade"])
def test_a_forgotten_label_takes_its_columns_categories_and_values_along(path, head, age):
    values = {"heat": 31.4159, "pulse": 72.7182, "pressure": 1013.1415}
    with Learner(path, backbone="table", head=head) as learner:
        learner.learn_many(map(home_row, range(20)))
        learner.learn_many([(values | {"room": "clinic"}, SECRET)] * 200)
        learner.snapshot("with")
        learner.learn_many(
            (row | {"pressure": 990.0 + (label == "bee")}, label) for row, label in map(home_row, range(20))
        )
    words = ["pulse", "clinic", _fingerprint("clinic"), "31.41", "72.71", "1013.14"]
    assert traces(path, [], words) == len(words)
    with Learner(path) as learner:
        age(learner)
        learner.forget(SECRET)
        assert traces(path, [], words) == 0
        assert learner.status().columns == ["heat", "room", "pressure"]
        for row, label in map(home_row, (40, 41)):
            assert learner.predict(row | {"pressure": 990.5}).best == label
        if head == "fade-memory":
            heat = learner.embed({"pressure": 990.5})[0]
            assert heat == pytest.approx(22.595, abs=0.1)
        learner.learn_many([({"heat": 9.0, "room": "shed", "damp": 0.7}, "cat")] * 10)
        assert (len(learner.embed({"heat": 1})), learner.predict({"heat": 9.0, "room": "shed"}).best) == (5, "cat")


def test_a_category_goes_with_the_last_label_that_had_it(path, age):
    with Learner(path, backbone="table") as learner:
        learner.learn_many([([1, "clinic"], "first"), ([2, "hall"], "ant"), ([3, "clinic"], "second")])
        age(learner)
        learner.forget("first")
        assert learner.embed([3, "clinic"]).sum() == 3 + 1
        learner.forget("second")
        assert learner.embed([3, "clinic"]).sum() == 3
    assert traces(path, [], [_fingerprint("clinic")]) == 0


def test_a_label_is_forgotten_under_its_former_names(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        embeddings = teach_secret(learner, "first-name")
        learner.snapshot("early")
        learner.rename("first-name", "second-name")
        learner.rename("second-name", SECRET)
        learner.forget(SECRET)
    assert traces(path, embeddings, ("first-name", "second-name", SECRET)) == 0


def test_forgetting_a_former_name_points_to_the_present_one(learner):
    teach(learner, range(9))
    learner.snapshot("early")
    learner.rename("ant", "emmet")
    with pytest.raises(StateError, match="now called 'emmet'"):
        learner.forget("ant")


def test_another_label_that_once_had_the_name_is_spared(learner):
    teach(learner, range(9))
    learner.snapshot("early")
    learner.rename("ant", "emmet")
    teach_secret(learner, "ant")
    learner.forget("ant")
    assert len(learner.lessons("emmet")) == 3
    learner.rollback("early")
    assert learner.predict(X[0]).best == "ant"


@pytest.mark.parametrize("take_back", [lambda learner: learner.undo(10), lambda learner: learner.rollback("before")])
def test_a_label_that_was_taken_back_can_still_be_forgotten(path, take_back):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        learner.snapshot("before")
        embeddings = teach_secret(learner)
        take_back(learner)
        learner.forget(SECRET)
    assert traces(path, embeddings) == 0


def test_an_alarm_does_not_keep_the_name(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(200))
        learner.rename("ant", SECRET)
        for step in range(200, 240):
            learner.learn(X[step], ("bee", "cat", SECRET)[Y[step]])
        assert SECRET in learner.status().alarm.labels
        learner.forget(SECRET)
    assert traces(path, []) == 0


def test_a_wipe_that_was_cut_short_is_finished_at_the_next_opening(path, monkeypatch):
    def no_room(_):
        raise StorageError("full")

    with monkeypatch.context() as patch, Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        embeddings = teach_secret(learner)
        for step in range(8):
            teach(learner, [step])
            learner.snapshot()
        for name in learner.snapshots:
            learner.delete_snapshot(name)
        patch.setattr(Database, "scrub", no_room)
        with pytest.raises(StateError, match="no room to wipe"):
            learner.forget(SECRET)
    assert traces(path, embeddings) > 0
    Learner(path).close()
    assert traces(path, embeddings) == 0


def test_forgetting_the_only_label_leaves_an_untaught_learner(learner):
    teach_secret(learner)
    learner.forget(SECRET)
    assert learner.predict(X[0]).best is None


@pytest.mark.parametrize(("head", "label"), [("fade-memory", "wasp"), ("ridge", "ant")])
def test_a_refused_forget_changes_nothing(head, label):
    with Learner(backbone="embedding", head=head) as learner:
        teach(learner, range(9))
        before = learner.status(), learner.history()
        with pytest.raises(StateError):
            learner.forget(label)
        assert (learner.status(), learner.history()) == before


@pytest.mark.parametrize("alice_stays", [True, False])
def test_a_label_whose_first_lesson_had_the_same_id_is_spared(learner, monkeypatch, alice_stays):
    monkeypatch.setattr(limits, "HISTORY", 5)
    learner.snapshot("empty")
    learner.learn(X[0], "alice", id=1)
    teach(learner, range(9))
    learner.snapshot("good")
    if not alice_stays:
        learner.rollback("empty")
    learner.learn(X[1], "bob", id=1)
    learner.forget("bob")
    learner.rollback("good")
    assert learner.labels["alice"] == 1


def test_a_label_leaves_snapshots_that_share_the_log_and_they_keep_the_rest(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        embeddings = teach_secret(learner, "first-name")
        learner.learn(X[0], SECRET)
        learner.merge_labels("first-name", SECRET)
        name = learner.learn_many(pairs([9])).snapshot
        learner.forget(SECRET)
        assert (traces(path, embeddings, ("first-name", SECRET)), learner.snapshots[name].lessons) == (0, 9)
        learner.rollback(name)
        assert scores(learner) == scores_after(range(9))


@pytest.mark.parametrize("task", ["regress", "rank"])
def test_a_lesson_is_not_called_erased_while_a_snapshot_holds_it(path, often, task):
    label = 1.0 if task == "regress" else True
    with Learner(path, "embedding", task=task, head="fade-memory", device=often, undo_depth=5) as learner:
        lesson, secret = learner.learn(SECRET_SAMPLES[0], label), [learner.embed(SECRET_SAMPLES[0])]
        learner.snapshot("with it")
        learner.retract(lesson.id)
        learner.learn_many(((X[step % len(X)], label) for step in range(400)), snapshot=False)
        with pytest.raises(StateError, match="Delete 'with it' first"):
            learner.retract(lesson.id, erase=True)
        assert learner.status().undoable
        learner.delete_snapshot("with it")
        learner.retract(lesson.id, erase=True)
        assert not traces(path, secret)


def test_an_erased_lesson_takes_its_answer_along_even_if_it_has_no_digest(path):
    """A picture's lesson of an earlier format has none."""
    with Learner(path, "embedding") as learner:
        teach(learner, range(6))
        secret = [learner.embed(SECRET_SAMPLES[0])]
        lesson = learner.feedback(learner.predict(SECRET_SAMPLES[0]).id, SECRET)
        learner.predict(SECRET_SAMPLES[0])
        learner._timeline.database.run("UPDATE events SET digest = NULL")
    with Learner(path) as learner:
        learner.retract(lesson.id, erase=True)
        assert not traces(path, secret)


@pytest.mark.parametrize(("task", "label"), [("regress", 1.0), ("rank", True), ("classify", "ant")])
def test_a_recent_lesson_is_erased_from_a_snapshot_exactly(path, task, label):
    def seen():
        return [item.score for item in learner.rank(X[:3])] if task == "rank" else learner.predict(X[9], False)

    with Learner(path, "embedding", task=task, head="fade-memory") as learner:
        learner.learn_many((sample, label) for sample in X[:5])
        without = seen()
        lesson, secret = learner.learn(SECRET_SAMPLES[0], label), [learner.embed(SECRET_SAMPLES[0])]
        learner.snapshot("with it")
        learner.learn(X[6], label)
        learner.retract(lesson.id, erase=True)
        assert not traces(path, secret)
        learner.rollback("with it")
        assert (learner.status().lessons, seen()) == (5, without)

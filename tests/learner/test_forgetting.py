"""`forget` leaves nothing of a label in the files."""

import numpy as np
import pytest

from edge_cl import Learner, StateError
from edge_cl.errors import StorageError
from edge_cl.store.database import Database
from tests.learner.streams import X, Y, teach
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
        for snapshot in [learner.snapshot() for _ in range(8)]:
            learner.delete_snapshot(snapshot.name)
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

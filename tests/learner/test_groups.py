"""Groups, imports that are cut short, and lessons one by one."""

import pytest

from edge_cl import InputError, Learner, StateError, limits
from edge_cl.errors import NotFoundError, StorageError
from edge_cl.store import timeline
from tests.learner.streams import NAMES, X, Y, pairs, scores, scores_after, teach


def press(learner, steps, group):
    return [learner.learn(X[step], NAMES[Y[step]], group=group) for step in steps]


def test_a_group_is_one_step_and_an_import_without_one_is_many(learner):
    imported = learner.learn_many(pairs(range(9)))
    press(learner, range(9, 14), "tap")
    assert len(learner.undo()) == 5
    assert len(learner.undo(2)) == 2
    assert scores(learner) == scores_after(range(7))
    assert len(learner.undo(group=imported.group)) == 7
    assert learner.labels == {}


def test_a_client_undoes_its_own_group_and_a_repeat_does_nothing(learner):
    teach(learner, range(9))
    for step in range(9, 15):
        press(learner, [step], ("mine", "yours")[step % 2])
    assert {event.group for event in learner.undo(group="mine")} == {"mine"}
    assert learner.undo(group="mine") == []
    assert scores(learner) == scores_after([*range(9), 9, 11, 13])
    with pytest.raises(NotFoundError, match="group 'ours'"):
        learner.undo(group="ours")
    with pytest.raises(InputError, match="either"):
        learner.undo(2, group="yours")


@pytest.mark.parametrize("singly", [False, True])
def test_a_group_beyond_the_undo_depth_is_taken_back_from_under_later_changes(singly):
    with Learner(backbone="embedding", undo_depth=10, keep_samples=True) as learner:
        teach(learner, range(9))
        press(learner, range(9, 70), "drop") if singly else learner.learn_many(pairs(range(9, 70)), group="drop")
        teach(learner, range(70, 73))
        learner.protect("ant")
        assert len(learner.undo(group="drop")) == 61
        assert (learner.status().protected, sum(learner.status().samples.values())) == (["ant"], 12)
        assert len(learner.lessons()) == 12
        learner.undo()
        assert scores(learner) == scores_after([*range(9), 70, 71, 72])
        assert (len(learner.redo(2)), sum(learner.status().samples.values())) == (62, 73)


def test_a_large_group_is_not_undone_at_the_cost_of_other_lessons(often):
    with Learner(backbone="embedding", undo_depth=10, device=often) as learner:
        imported = learner.learn_many(pairs(range(20)))
        teach(learner, range(20, 420))
        with pytest.raises(StateError, match=f"Roll back to '{imported.snapshot}'"):
            learner.undo(group=imported.group)
        assert learner.status().lessons == 420


def test_batches_of_one_group_are_one_import(learner):
    teach(learner, range(3))
    names = {learner.learn_many(pairs(range(start, start + 5)), group="sent").snapshot for start in range(3, 33, 5)}
    assert [each.lessons for each in learner.snapshots.values()] == [3] * len(names) == [3]
    last = learner.history(1, grouped=True)[0]
    assert (last.group, last.detail) == ("sent", {"count": 30, "labels": dict.fromkeys(NAMES, 10)})


def test_an_interrupted_import_says_what_it_kept(learner):
    def items(error):
        yield from [*pairs(range(70)), (X[0], "")]
        raise error

    with pytest.raises(StorageError, match=r"stopped after 70 lessons.*first 71 items\. Unplugged") as stopped:
        learner.learn_many(items(StorageError("Unplugged.")))
    learner.undo(group=stopped.value.imported.group)
    with pytest.raises(KeyboardInterrupt) as stopped:
        learner.learn_many(items(KeyboardInterrupt()))
    assert stopped.value.imported.lessons == learner.status().lessons == 70


def test_an_import_whose_learner_is_closed_counts_only_what_is_on_disk(path):
    learner = Learner(path, backbone="embedding")

    def items():
        yield from pairs(range(70))
        learner.close()

    with pytest.raises(StateError, match=r"after 64 lessons.*closed"):
        learner.learn_many(items())
    with Learner(path) as learner:
        assert learner.status().lessons == 64


def test_an_id_in_use_is_refused_for_another_sample(path):
    with Learner(path, backbone="table") as learner:
        learner.learn({"a": 1, "b": 2}, "ant", id="order-17")
        learner.rollback(learner.snapshot().name)  # Empties the log.
        assert learner.learn({"b": 2, "a": 1}, "ant", id="order-17").repeated
        with pytest.raises(StateError, match="another sample"):
            learner.learn({"a": 1, "b": 3}, "ant", id="order-17")
        with pytest.raises(NotFoundError):
            learner.feedback("order", "ant")


def test_lessons_are_listed_under_todays_names(learner):
    learner.learn_many([(X[0], "Ant", "ants/0.jpg"), (X[1], "bee"), (X[3], "ant")], origin="card")
    stranger = learner.learn_unknown(X[2], origin="x" * 300 + "\n")
    learner.merge_labels("Ant", "ant")
    learner.rename("ant", "emmet")
    emmets = learner.lessons("emmet")
    assert [(each.label, each.origin) for each in emmets] == [("emmet", "card"), ("emmet", "ants/0.jpg")]
    assert learner.lessons(before=emmets[0].number, limit=1)[0].label == "bee"
    assert learner.lessons(unknown=True) == learner.lessons(ids=[stranger.id, "never"]) == learner.lessons(limit=1)
    assert learner.labels == {"emmet": 2, "bee": 1}
    learner.undo(2)
    assert [each.label for each in learner.lessons()] == [None, "ant", "bee", "Ant"]


def test_several_lessons_are_retracted_all_or_not_at_all(learner):
    ids = [lesson.id for lesson in teach(learner, range(12))]
    with pytest.raises(NotFoundError):
        learner.retract_many([ids[3], "never"])
    assert [event.id for event in learner.retract_many([ids[7], ids[3]])] == [ids[7], ids[3]]
    assert scores(learner) == scores_after([0, 1, 2, 4, 5, 6, 8, 9, 10, 11])


def test_relabelled_lessons_keep_their_ids_and_one_undo_reverses_it(learner):
    teach(learner, range(9))
    ids = [learner.learn(X[step], "wasp", origin="slip").id for step in (9, 12)]
    before, mistaken = learner.lessons(ids=ids), scores(learner)
    learner.relabel(ids, "ant")
    assert [(each.id, each.time, each.origin) for each in learner.lessons("ant", limit=2)] == [
        (each.id, each.time, each.origin) for each in before
    ]
    assert learner.labels == {"ant": 5, "bee": 3, "cat": 3}
    assert all(lesson.repeated for lesson in learner.relabel(ids, "ant"))
    learner.undo()
    assert (scores(learner), learner.lessons(ids=ids)) == (mistaken, before)


def test_a_relabelled_lesson_that_is_retracted_does_not_come_back_under_its_old_label(learner):
    teach(learner, range(9))
    lesson = learner.learn(X[9], "wasp")
    learner.relabel([lesson.id], "bee")
    learner.relabel([lesson.id], None)
    learner.retract(lesson.id)
    assert scores(learner) == scores_after(range(9))


def test_only_feedback_that_differs_from_its_answer_corrects(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(60))
        answers = [learner.predict(X[step]) for step in (0, 3, 6)]
    assert [answer.label for answer in answers] == ["ant"] * 3
    with Learner(path) as learner:
        for answer, label in zip(answers, ("ant", "bee", None), strict=True):
            learner.feedback(answer.id, label)
        log = learner._timeline.log
        changes = [(change.kind, change.corrects) for _, change in log.read(log.numbers(60))]
    assert changes == [("lesson", False), ("lesson", True), ("unknown", True)]


@pytest.mark.parametrize("backbone", ["embedding", "table"])
def test_lessons_beyond_the_undo_depth_are_mended_through_the_head(path, backbone):
    with Learner(path, backbone=backbone, undo_depth=5) as learner:
        teach(learner, range(12))
        ids = [learner.learn(X[step], "wasp").id for step in (12, 15)]
        teach(learner, range(20, 26))
        before = scores(learner), learner.lessons()
        assert all(lesson.editable for lesson in before[1])
        learner.relabel(ids[:1], "ant")
        assert learner.retract(ids[1]).undone
    with Learner(path) as learner:
        assert (learner.labels, learner.predict(X[15]).best) == ({"ant": 7, "bee": 6, "cat": 6}, "ant")
        assert [(each.id, each.label) for each in learner.lessons(ids=ids)] == [(ids[0], "ant")]
        learner.undo(2)
        assert (scores(learner), learner.lessons()) == before


def test_a_lesson_that_the_head_has_averaged_away_is_mended_from_its_kept_sample():
    with Learner(backbone="embedding", head_options={"slots": 8}, undo_depth=0, keep_samples=True) as learner:
        first = teach(learner, range(30))[0]
        learner.relabel([first.id], "bee")
        assert (learner.labels, learner.status().samples) == ({"ant": 9, "bee": 11, "cat": 10},) * 2


def test_relabelling_more_than_undo_reaches_is_still_one_undo():
    with Learner(backbone="embedding", undo_depth=10) as learner:
        ids = [lesson.id for lesson in teach(learner, range(45))]
        learner.relabel(ids[::3], "emmet")
        assert learner.labels == {"emmet": 15, "bee": 15, "cat": 15}
        learner.undo()
        assert (scores(learner), len(learner.lessons("ant"))) == (scores_after(range(45)), 15)


def test_a_lesson_stays_listed_while_the_head_can_name_it(learner, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY", 10)
    monkeypatch.setattr(timeline, "SWEEP_EVERY", 10)
    first = teach(learner, range(90))[0]
    learner.rollback(learner.snapshot().name)
    teach(learner, range(90, 110))
    learner.retract(first.id)
    assert learner.status().lessons == 109

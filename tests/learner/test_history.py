"""Every change is one step of undo, redo brings it back, and only an erasure is final."""

import multiprocessing
import os
import struct

import numpy as np
import pytest

from edge_cl import Learner, StateError, limits
from edge_cl.learner.preparing import Prepared
from edge_cl.state import State
from edge_cl.store import timeline
from edge_cl.store.files import delete, scratch
from edge_cl.views import picture_views
from tests.learner.streams import X, Y, pairs, scores, scores_after, teach
from tests.learner.test_samples import BLUE, LEFT, RED, RIGHT, camera, frame  # noqa: F401


def held_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("which", [slice(3, 4), slice(55, 56), slice(0, 58)], ids=["old", "recent", "most"])
def test_a_retraction_of_any_age_or_size_is_one_step(path, which):
    with Learner(path, backbone="embedding", undo_depth=10, keep_samples=True) as learner:
        ids = [lesson.id for lesson in teach(learner, range(60))]
        before = scores(learner), learner.lessons()
        learner.retract_many(ids[which])
        after, step = (scores(learner), learner.lessons()), learner.status().next_undo
        assert (step.kind, step.count, learner.status().lessons) == ("retract", len(ids[which]), 60 - step.count)
        assert learner.history(1, grouped=True)[0].detail.get("count", 1) == step.count
        learner.undo()
        assert (scores(learner), learner.lessons()) == before
    with Learner(path) as learner:
        assert learner.status().next_redo == step
        learner.redo()
        assert (scores(learner), learner.lessons()) == after


def test_redo_lasts_until_the_next_other_change(learner):
    teach(learner, range(9))
    learner.undo(3)
    learner.snapshot()
    learner.configure(min_confidence=0.5)
    assert [event.label for event in learner.redo(2)] == ["ant", "bee"]
    assert scores(learner) == scores_after(range(8))
    teach(learner, [20])
    with pytest.raises(StateError, match="nothing to redo"):
        learner.redo()


def test_a_press_that_comes_twice_or_too_late_changes_nothing(learner):
    teach(learner, range(9))
    name = learner.snapshot().name
    number, preview = learner.status().next_undo.number, learner.preview_rollback(name)
    for verb in (learner.undo, learner.redo):
        verb(expect=number)
        with pytest.raises(StateError, match="Nothing was changed"):
            verb(expect=number)
    with pytest.raises(StateError, match="Nothing was changed"):
        learner.rollback(name, expect=preview.number)
    assert scores(learner) == scores_after(range(9))


def test_a_preview_names_the_lessons_and_edits_that_a_rollback_takes(learner):
    first, *_ = teach(learner, range(9))
    learner.snapshot("nine")
    [later] = teach(learner, [9])
    learner.retract(first.id)
    learner.rename("bee", "wasp")
    preview = learner.preview_rollback("nine")
    assert (preview.lost_ids, preview.regained_ids) == ([later.id], [first.id])
    assert [event.kind for event in preview.edits] == ["retract", "rename"]


@pytest.mark.parametrize(
    ("erase", "final"),
    [
        (lambda learner: learner.forget("cat"), "forget"),
        (lambda learner: learner.retract(learner.lessons()[0].id, erase=True), "erase"),
        (lambda learner: learner.configure(keep_samples=False), "keep_samples"),
    ],
)
def test_undo_never_passes_over_an_erasure(erase, final):
    with Learner(backbone="embedding", keep_samples=True) as learner:
        teach(learner, range(9))
        learner.undo()
        erase(learner)
        assert learner.status().next_redo is None
        teach(learner, [9])
        with pytest.raises(StateError, match="final"):
            learner.undo(2)
        learner.undo()
        assert (learner.status().final, learner.status().next_undo) == (final, None)


def test_a_group_whose_events_were_trimmed_is_still_undone_and_redone(monkeypatch):
    monkeypatch.setattr(limits, "HISTORY", 40)
    monkeypatch.setattr(timeline, "REACH", 10)
    monkeypatch.setattr(timeline, "LONG_SPACING", 60)
    with Learner(backbone="embedding", undo_depth=10, head="fade") as learner:
        teach(learner, range(9))
        learner.learn_many(pairs(range(9, 400)), group="drop")
        assert (len(learner.lessons()) < 200, learner.status().next_undo.count) == (True, 391)
        learner.undo(2)
        assert scores(learner) == scores_after(range(8), head="fade")
        learner.redo(2)
        assert scores(learner) == scores_after(range(400), head="fade")


def test_a_change_of_regions_is_a_step_and_a_renamed_region_keeps_its_id(camera):  # noqa: F811
    camera.configure(regions={"left": LEFT, "right": RIGHT})
    camera.learn(frame(RED, BLUE), "red", region="left")
    camera.configure(regions={"door": [0, 0, 0.45, 1], "left": [0.7, 0, 0.9, 0.2]})
    camera.configure(regions={"gate": [0, 0, 0.45, 1], "left": [0.7, 0, 0.9, 0.2]})
    status = camera.status()
    assert (status.region_ids, status.next_undo.detail["renamed"]) == (
        {"gate": "door", "left": "left"},
        {"door": "gate"},
    )
    camera.undo(2)
    assert (list(camera.predict(frame(RED, BLUE)).regions), camera.labels) == (["left", "right"], {"red": 1})
    camera.configure(regions={"right": LEFT, "left": RIGHT})
    assert camera.status().region_ids == {"right": "left", "left": "right"}


def test_a_label_keeps_its_id_through_a_rename_and_the_loss_of_its_first_lesson(learner):
    first, *_ = teach(learner, range(9))
    ids = learner.status().label_ids
    learner.rename("ant", "emmet")
    learner.retract(first.id)
    learner.merge_labels("bee", "cat")
    status = learner.status()
    assert (status.label_ids, status.joined_ids) == ({"emmet": ids["ant"], "cat": ids["cat"]}, {ids["bee"]: ids["cat"]})


def test_old_edits_are_not_applied_one_by_one_at_each_opening(path, monkeypatch):
    with Learner(path, backbone="embedding", undo_depth=5) as learner:
        ids = [lesson.id for lesson in teach(learner, range(45))]
        learner.relabel(ids[:30], "wasp")
    calls, withdraw = [], State.withdraw
    monkeypatch.setattr(
        State, "withdraw", lambda state, changes: calls.append(len(changes)) or withdraw(state, changes)
    )
    Learner(path).close()
    assert calls in ([], [30])


def test_a_sample_keeps_its_corrected_label_when_an_old_double_of_the_correction_is_retracted():
    with Learner(backbone="embedding", undo_depth=5) as learner:
        teach(learner, range(30))
        for _ in range(8):
            learner.learn(X[100], "wasp")
        double, _ = teach(learner, [100, 100])
        teach(learner, range(30, 40))
        learner.retract(double.id)
        assert learner.predict(X[100]).best == "bee"


def test_relabelling_all_old_rows_of_two_labels_keeps_their_categories(age):
    rows = [({"code": code, "load": 50 + step % 7}, code.lower()) for step in range(8) for code in ("E17", "E20", "OK")]
    with Learner(backbone="table") as learner:
        learner.learn_many(rows, snapshot=False)
        age(learner)
        for old, new in (("e17", "leak"), ("e20", "too hot")):
            learner.relabel([lesson.id for lesson in learner.lessons(old)], new)
        assert [learner.predict(row).best for row, _ in rows[:3]] == ["leak", "too hot", "ok"]


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_a_row_is_erased_with_its_own_columns_whatever_label_it_had_before(path, age, verb):
    secret = 123.456789
    with Learner(path, backbone="table", keep_samples=True) as learner:
        learner.learn_many((({"weight": 60.0 + step % 2 * 20 + step}, "ab"[step % 2]) for step in range(10)), False)
        slip = learner.learn({"weight": secret, "insulin": 7.25, "ward": "east"}, "b", origin="carol-miller.csv")
        learner.snapshot("with the slip")
        age(learner)
        learner.relabel([slip.id], "carol")
        learner.forget("carol") if verb == "forget" else learner.retract(slip.id, erase=True)
        traces = [b"carol", b"insulin", b"ward", b"7.25", repr(secret).encode(), struct.pack("d", secret)]
        assert [trace for trace in traces if trace in held_in(path.parent)] == []
        learner.rollback("with the slip")
        assert (learner.labels, learner.snapshots["with the slip"].lessons) == ({"a": 5, "b": 5}, 10)


def test_a_lesson_that_was_retracted_can_still_be_erased(path):
    with Learner(path, backbone="embedding", keep_samples=True) as learner:
        teach(learner, range(9))
        lesson = learner.learn(X[9], "ant", origin="private.jpg")
        content = learner.sample(lesson.id).content
        learner.retract(lesson.id)
        learner.retract(lesson.id, erase=True)
        assert not any(trace in held_in(path.parent) for trace in (b"private.jpg", content))
        assert scores(learner) == scores_after(range(9))


def write_a_draft_and_die(folder):
    with scratch(folder) as place:
        (place / "draft").write_text("Carol Miller")
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("verb", ["forget", "delete"])
def test_the_draft_of_a_killed_process_does_not_outlive_an_erasure(path, verb):
    with scratch(path.parent) as in_use:
        with Learner(path, backbone="embedding") as learner:
            teach(learner, range(3))
            child = multiprocessing.get_context("fork").Process(target=write_a_draft_and_die, args=(path.parent,))
            child.start()
            child.join()
            assert b"Carol" in held_in(path.parent)
            if verb == "forget":
                learner.forget("ant")
        if verb == "delete":
            delete(path)
        assert (b"Carol" in held_in(path.parent), in_use.exists()) == (False, True)


@pytest.mark.parametrize("backbone", ["embedding", "table"])
@pytest.mark.parametrize("take_back", ["undo", "retract", "relabel"])
def test_what_was_taken_back_does_not_return_from_a_peer(backbone, take_back):
    strays = [x for x, label in zip(X[100:130], Y[100:130], strict=True) if label == 2]
    with Learner(backbone=backbone) as ours, Learner(backbone=backbone) as peer:
        ours.learn_many(pairs(range(30)))
        ids = [ours.learn(-x, "ant", group="slip").id for x in strays]
        peer.merge(ours)
        peer.learn(X[33], "ant")
        {"undo": ours.undo, "retract": lambda: ours.retract_many(ids), "relabel": lambda: ours.relabel(ids, "bee")}[
            take_back
        ]()
        assert ours.merge(peer).labels == {"ant": 1}
        assert not any(ours.predict(-x).label == "ant" for x in strays)
        ours.undo()
        assert ours.labels["ant"] == 10


def test_reteach_says_how_many_lessons_it_lacks(path, tmp_path):
    with Learner(path, backbone="embedding", keep_samples=True) as learner:
        teach(learner, range(9))
        answer = learner.predict(X[9])
    with Learner(path) as learner:
        learner.feedback(answer.id, "ant")
        assert learner.reteach(tmp_path / "new.db").advice.startswith("1 of the 10 lessons have no kept sample")


def picture_lessons(count):
    cells, vectors = np.random.default_rng(0).normal(size=(count, 2, 2, 8)), np.eye(3, dtype=np.float32)
    return [(Prepared(picture_views(vectors[step % 3], cells[step])), "abc"[step % 3]) for step in range(count)]


def test_a_short_import_of_pictures_writes_no_checkpoint(path, monkeypatch):
    monkeypatch.setattr(timeline, "PICTURE_SPACING", 20)
    lessons, saved = picture_lessons(35), []
    with Learner(path, backbone="embedding") as learner:
        for lesson in lessons[:30]:
            learner.learn(*lesson)
        monkeypatch.setattr(timeline.Timeline, "save", saved.append)
        assert learner.learn_many(lessons[30:]).lessons == 5
    assert not saved


def test_a_retraction_after_an_import_of_pictures_does_not_learn_all_of_it_again(path, monkeypatch):
    monkeypatch.setattr(timeline, "PICTURE_SPACING", 20)
    with Learner(path, backbone="embedding") as learner:
        learner.learn_many(picture_lessons(90))
    with Learner(path) as learner:
        applied, apply = [], State.apply
        monkeypatch.setattr(State, "apply", lambda state, change: applied.append(change) or apply(state, change))
        learner.retract(learner.lessons()[15].id)
        assert learner.status().lessons == 89
    assert 15 <= len(applied) < 15 + 20


def test_an_import_that_is_embedded_ahead_equals_one_lesson_at_a_time(camera, tmp_path):  # noqa: F811
    file, colours = tmp_path / "frame.png", [(RED, BLUE, (20, 200, step))[step % 3] for step in range(150)]

    def frames():
        """One file that is written again and again, with a broken one and a picture in memory among them."""
        for step, colour in enumerate(colours):
            file.write_bytes(b"torn") if step == 70 else frame(colour, colour).save(file)
            yield frame(colour, colour) if step == 100 else file, "abc"[step % 3]

    (tmp_path / "cores.toml").write_text("threads = 3\n")
    camera.configure(device=tmp_path / "cores.toml")
    imported = camera.learn_many(frames())
    assert [item.index for item in imported.skipped] == [70]
    with Learner(backbone="mean-colour") as singly:
        for step, lesson in enumerate(frames()):
            if step != 70:
                singly.learn(*lesson)
        assert camera.predict(frame(RED, BLUE)).scores == singly.predict(frame(RED, BLUE)).scores

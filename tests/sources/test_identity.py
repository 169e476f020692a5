"""A watch follows renames and erasures, whether or not it runs, and a press counts once."""

import pytest

from edge_cl.errors import StateError
from edge_cl.regions import check_box
from tests.sources.scenes import CLOSED, OPEN, PERSON, STRANGE, scene, side_by_side
from tests.sources.test_history import held_by

LEFT, RIGHT = check_box("left", [0, 0, 0.5, 1]), check_box("right", [0.5, 0, 1, 1])


def past(rig):
    return [span.label for span in rig.spans() if span.state == "label"]


@pytest.mark.parametrize("is_running", [True, False])
def test_history_follows_renames_and_joins_and_forget_takes_only_its_own(rig, is_running):
    rig.learner.learn(scene(PERSON), "Carol Miller")
    rig.learner.learn(scene(STRANGE), "Mrs Miller")
    rig(debounce=0).show(OPEN, PERSON, STRANGE, CLOSED)
    if not is_running:
        rig.watch.close()
    rig.change("rename", "open", "ajar")
    rig.change("merge_labels", "Mrs Miller", "Carol Miller")
    assert past(rig) == ["ajar", "Carol Miller", "Carol Miller", "closed"]
    rig.change("undo")
    assert past(rig) == ["ajar", "Carol Miller", "Mrs Miller", "closed"]
    rig.change("redo")
    rig.change("rename", "Carol Miller", "open")
    rig.learner.forget("open")  # The watch has not heard of it yet.
    assert past(rig) == ["ajar", "(forgotten)", "(forgotten)", "closed"]
    assert not held_by(rig.folder, "Miller")


def test_forget_reaches_a_label_that_only_the_history_still_has(rig):
    door = rig(debounce=0)
    door.show(PERSON)
    door.teacher.teach("Carol Miller")
    door.teacher.undo()
    assert past(door) == ["Carol Miller"]
    door.change("forget", "Carol Miller")
    assert past(door) == ["(forgotten)"]
    assert not held_by(rig.folder, "Miller")


def test_a_label_is_in_the_history_by_its_name_although_its_import_has_not_ended(rig):
    door = rig(debounce=0)
    door.learner.learn(scene(PERSON), "person")
    door.show(PERSON)
    assert past(door) == ["person"]


def test_an_erased_lessons_frame_does_not_come_back_to_wait(rig):
    frame = scene(STRANGE)
    rig.learner.configure(keep_samples=True)
    [waiting] = rig().show(frame).unsure
    rig.show(*[OPEN] * 3)
    [lesson] = rig.teacher.teach_unsure([waiting.id], "ajar", None, None)
    assert [len(rig.change(verb).unsure) for verb in ("undo", "redo")] == [1, 0]
    rig.learner.retract(lesson.id, erase=True)
    rig.watch.hear("erase")
    assert rig.show(OPEN).unsure == []
    rig.watch.close()
    assert not any(frame[1000:1040] in file.read_bytes() for file in rig.folder.iterdir())


def test_a_renamed_region_keeps_its_id_its_past_and_its_waiting_frames(rig):
    lot = rig(regions={"a": LEFT, "b": RIGHT})
    before = lot.show(side_by_side(OPEN, STRANGE))
    lot.teacher.set_layout({"regions": {"a": LEFT, "bay": RIGHT}}, group="mine")
    after = lot.watch.state
    assert [region.id for region in after.regions] == [region.id for region in before.regions]
    assert [(one.id, one.region) for one in after.unsure] == [(before.unsure[0].id, "bay")]
    assert [(span.region, span.end) for span in lot.spans()] == [("a", None), ("bay", None)]
    assert [region.name for region in lot.change("undo", group="mine").regions] == ["a", "b"]
    assert len(lot.spans(region="b")) == 1


def test_a_renamed_label_stays_the_usual_one_and_keeps_its_key(rig):
    line = rig(usual="open")
    assert line.change("rename", "open", "good").usual == "good"
    line.change("learn", scene(PERSON), "open")
    keys = line.watch.binding.label_keys
    assert (keys["good"], len(set(keys.values()))) == ("open", 3)


def test_an_editor_that_began_with_other_regions_changes_nothing(rig):
    lot = rig(regions={"a": LEFT})
    began = {"crop": None, "regions": {"a": LEFT}}
    lot.teacher.set_layout({"regions": {"a": LEFT, "phone": RIGHT}}, expect=began)
    with pytest.raises(StateError, match="changed elsewhere"):
        lot.teacher.set_layout({"regions": {"desktop": LEFT}}, expect=began)
    assert list(lot.learner.status().regions) == ["a", "phone"]


def test_a_double_tap_is_one_lesson_and_a_second_label_replaces_the_first(rig):
    door = rig()
    first = door.show(STRANGE).frame
    door.teacher.show()
    taught = door.teacher.teach("ajar", first, id="a")
    second = door.show(STRANGE).frame
    again = [door.teacher.teach("ajar", first, id="b"), door.teacher.teach("ajar", second, id="c")]
    assert [(one.id, one.repeated) for one in again] == [(taught.id, True)] * 2
    door.teacher.teach("stuck", first)
    assert {label: count for label, count in door.learner.labels.items() if count} == {
        "open": 1,
        "closed": 1,
        "stuck": 1,
    }
    assert not door.teacher.teach("stuck", door.show(STRANGE, STRANGE).frame).repeated

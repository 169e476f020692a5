"""What an owner does to a watch: lessons, waiting samples, the crop and the regions."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from edge_cl.errors import NotFoundError
from edge_cl.regions import check_box
from tests.sources.scenes import OPEN, PERSON, STRANGE, scene, side_by_side

LEFT, RIGHT = check_box("left", [0, 0, 0.5, 1]), check_box("right", [0.5, 0, 1, 1])


def test_the_frame_that_was_shown_is_taught_once_and_never_another(rig):
    door = rig()
    door.show(STRANGE)
    number = door.teacher.show().number
    for _ in range(20):
        door.show(OPEN)
        door.teacher.show()
    assert [door.teacher.teach("ajar", number, id="press").repeated for _ in "12"] == [False, True]
    assert [door.learner.predict(scene(seed)).label for seed in (STRANGE, OPEN)] == ["ajar", "open"]
    rig().show(PERSON)
    assert door.teacher.teach("ajar", number, id="press").repeated
    with pytest.raises(NotFoundError):
        door.teacher.teach("ajar", number)
    assert door.learner.labels["ajar"] == 1


def test_unsure_scenes_wait_once_each_and_again_when_their_lesson_is_undone(rig):
    door = rig()
    [waiting] = door.show(*[OPEN] * 2, *[STRANGE] * 12, *[OPEN] * 12, *[STRANGE] * 12).unsure
    door.teacher.teach_unsure([waiting.id], "ajar", None, None)
    assert (door.watch.state.label, door.watch.state.unsure) == ("ajar", [])
    assert door.change("undo").unsure == [waiting]
    door.teacher.teach("ajar")
    assert door.watch.state.unsure == []
    assert door.change("forget", "ajar").unsure == []


def test_two_doubtful_scenes_that_differ_by_a_door_both_wait_and_outlast_a_swaying_tree(rig):
    def night(door=30, tree=0):
        pixels = np.asarray(Image.open(BytesIO(scene(STRANGE, brightness=0.3)))).copy()
        pixels[50:68, 90:106], pixels[:12, tree : tree + 6] = door, 120
        return pixels

    door = rig()
    opened, _ = door.show(night(), night(), night(90), night(90)).unsure
    for tree in range(6, 180, 6):
        door.show(*[night(tree=tree)] * 2)
    assert len(door.watch.state.unsure) == 12
    assert opened in door.watch.state.unsure


def test_several_waiting_regions_are_taught_and_undone_as_one_or_not_at_all(rig):
    lot = rig(regions={"left": LEFT, "right": RIGHT})
    ids = [one.id for one in lot.show(side_by_side(STRANGE, PERSON)).unsure]
    assert Image.open(BytesIO(lot.teacher.show_unsure(ids[0]).content)).size == (192, 144)
    with pytest.raises(NotFoundError):
        lot.teacher.teach_unsure([*ids, 7], "van", "press", None)
    assert "van" not in lot.learner.labels
    for _ in "12":
        assert len(lot.teacher.teach_unsure(ids, "van", "press", None)) == lot.learner.labels["van"] == 2
    assert [region.label for region in lot.watch.state.regions] == ["van", "van"]
    assert [one.id for one in lot.change("undo").unsure] == ids


@pytest.mark.parametrize("keep_samples", [False, True])
def test_waiting_frames_are_in_a_file_only_with_keep_samples(rig, keep_samples):
    def is_stored():
        return any(frame[1000:1040] in file.read_bytes() for file in rig.folder.iterdir())

    frame = scene(STRANGE)
    rig.learner.configure(keep_samples=keep_samples)
    waiting = rig().show(frame).unsure
    assert is_stored() == keep_samples
    assert rig().show(OPEN).unsure == (waiting if keep_samples else [])
    assert len(rig.show(frame, frame).unsure) == 1
    rig.change("configure", keep_samples=False)
    assert not is_stored()


def test_a_change_of_crop_says_what_it_means_until_the_next_lesson(rig):
    door = rig()
    waiting = door.show(STRANGE).unsure
    assert not door.teacher.set_layout({"crop": {}}).changed
    assert door.teacher.set_layout({"crop": RIGHT}, preview=True).stale
    assert (door.watch.state.crop, door.watch.state.unsure, door.watch.state.notice) == (None, waiting, None)
    door.teacher.set_layout({"crop": RIGHT})
    assert (door.learner.status().crop, door.watch.state.unsure) == (RIGHT, [])
    assert "2 lessons stay, but of the whole frame" in rig().show(OPEN).notice
    assert not door.teacher.set_layout({"crop": {}}, preview=True).stale
    door.teacher.teach("open")
    assert door.watch.state.notice is None


def test_a_drawn_crop_outlives_a_restart_but_not_an_edit_of_the_configured_one(rig):
    rig(crop=LEFT).teacher.set_layout({"crop": RIGHT})
    assert rig(crop=LEFT).watch.state.crop == rig().watch.state.crop == rig(crop=LEFT).watch.state.crop == RIGHT
    assert rig(crop=[0, 0, 1, 0.5]).watch.state.crop["bottom"] == 0.5
    assert rig(crop={}).watch.state.crop is None

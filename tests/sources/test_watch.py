"""How frames become labels."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from edge_cl.errors import StateError
from edge_cl.regions import Layout
from edge_cl.results import Answer
from edge_cl.sources.change import change_weights, changed_share, suggest_crop, thumbnails
from tests.sources.scenes import CLOSED, OPEN, PERSON, STRANGE, scene, side_by_side

HALVES = {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]}


def test_a_noisy_but_unchanged_scene_is_judged_once_a_minute_and_else_leaves_the_learner_alone(rig):
    door = rig()
    door.show(OPEN)
    loans = door.lender.loans
    door.show(*[OPEN] * 118)
    assert (door.watch.judge.embedded, door.lender.loans) == (1, loans)
    door.show(*[OPEN] * 4)
    assert (door.watch.judge.embedded, door.told) == (2, ["open"])


def test_small_slow_and_dim_changes_are_all_noticed(rig):
    for frames in (
        [scene(OPEN), scene(OPEN, patch=255)],
        [scene(OPEN, brightness=1 - step / 100) for step in range(10)],
        [scene(OPEN, brightness=0.15), scene(OPEN, brightness=0.15, patch=255)],
    ):
        door = rig()
        door.show(*frames)
        assert door.watch.judge.embedded >= 2


def test_change_counts_where_the_learner_looks():
    def changed(rows, columns, weights):
        frame = np.full((720, 1280, 3), 90, np.uint8)
        before = thumbnails(frame, Layout())[None]
        frame[rows, columns] = 250
        return changed_share(before, thumbnails(frame, Layout())[None], weights) >= 0.005

    where = np.full((8, 8), 0.05)
    where[2, 5] = 1
    answer = Answer(label="on", scores={"on": 0.9, "off": 0.1}, where=where.tolist())
    lamp, tree = (slice(200, 212), slice(880, 892)), (slice(0, 700), slice(0, 400))
    assert [changed(*lamp, None), changed(*tree, None)] == [False, True]
    assert [changed(*lamp, change_weights(answer)), changed(*tree, change_weights(answer))] == [True, False]
    assert suggest_crop(change_weights(answer)) == {"left": 0.562, "top": 0.188, "right": 0.812, "bottom": 0.438}
    assert suggest_crop(np.ones((8, 8))) is None
    assert change_weights(Answer(doubt="unfamiliar", where=where.tolist())) is None


def test_a_label_must_last_to_count_and_is_told_once(rig):
    door = rig()
    assert door.show(OPEN, CLOSED, CLOSED, OPEN, STRANGE, CLOSED, CLOSED).label == "open"
    door.show(CLOSED, CLOSED, CLOSED, STRANGE, STRANGE, STRANGE)
    assert door.told == ["open", "closed", None]


def test_a_label_that_no_frame_supports_falls_although_no_other_lasts(rig):
    rig.learner.learn(scene(PERSON), "person")
    door = rig()
    assert door.show(CLOSED, *[OPEN, PERSON] * 3).label is None
    assert door.show(OPEN, OPEN, OPEN).label == "open"


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_label_can_hold_through_a_short_doubt_but_gives_way_to_another(rig, tmp_path, is_folder):
    door = rig(str(tmp_path) if is_folder else "http://camera/", hold=5)
    door.show(OPEN, *[STRANGE] * 9, OPEN, *[STRANGE] * 6, *[CLOSED] * 3)
    assert door.told == ["open", "closed"]
    assert door.show(STRANGE, *[None if is_folder else STRANGE] * 10).label is None


@pytest.mark.parametrize(
    ("frame", "problem"),
    [(scene(OPEN, brightness=0.01), "black"), (scene(OPEN)[:900], "damaged"), (b"<html>secret</html>", "no picture")],
    ids=["black", "torn", "page"],
)
def test_a_black_or_broken_picture_is_unavailable_and_never_a_label(rig, frame, problem):
    door = rig()
    assert door.show(OPEN, frame, OPEN).available
    state = door.show(frame, frame)
    assert (state.available, state.label, state.answer) == (False, None, None)
    assert problem in state.problem
    assert "secret" not in state.problem
    with pytest.raises(StateError, match=problem):
        door.teacher.teach("closed")
    door.show(CLOSED)
    assert door.told == ["open", "unavailable", "closed"]


def test_a_camera_that_hangs_or_freezes_is_unavailable(rig):
    door = rig()
    door.show(OPEN)
    door.now += 12
    door.watch.tick()
    assert door.told == ["open", "unavailable"]
    assert rig(frozen_after=3).show(*[OPEN] * 10).available
    door.show(*[scene(OPEN)] * 20)
    assert door.told == ["open", "unavailable"]


def test_any_change_of_the_learner_counts_at_once_and_embeds_nothing_again(rig):
    door = rig(crop=[0, 0, 0.9, 1])
    door.show(STRANGE)
    door.teacher.teach("ajar")
    calls = door.learner.backbone.calls
    assert door.watch.state.label == "ajar"
    assert door.change("rename", "ajar", "half open").label == "half open"
    door.teacher.undo()
    door.teacher.undo()
    assert (door.watch.state.label, door.watch.state.labels) == (None, ["open", "closed"])
    assert door.learner.backbone.calls == calls


def test_regions_share_their_lessons_and_only_those_that_changed_are_judged(rig):
    def labels(*seeds):
        return [region.label for region in lot.show(*[side_by_side(*seeds)] * 3).regions]

    lot = rig(regions=HALVES)
    assert labels(OPEN, CLOSED) == ["open", "closed"]
    assert labels(OPEN, STRANGE) == ["open", None]
    assert (lot.watch.judge.embedded, lot.watch.state.label) == (3, None)
    lot.teacher.teach("van", region="right")
    assert labels(STRANGE, CLOSED) == ["van", "closed"]
    assert lot.learner.predict(side_by_side(CLOSED, STRANGE)).regions["right"].label == "van"


def test_only_the_crop_is_compared_and_taught(rig):
    door = rig(crop=HALVES["right"])
    door.show(scene(OPEN), scene(OPEN, patch=255))
    assert door.watch.judge.embedded == 1
    door.teacher.teach("right")
    half = Image.open(BytesIO(scene(OPEN))).crop((96, 0, 192, 144))
    assert door.learner.predict(half, region="whole").label == door.learner.predict(scene(OPEN)).label == "right"
    assert Image.open(BytesIO(door.teacher.show().file.content)).size == (192, 144)


def test_a_learner_of_another_kind_is_refused(rig):
    with pytest.raises(StateError, match=r"a learner of sounds .* but 'door' takes pictures"):
        rig("microphone")

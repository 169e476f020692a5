"""How frames become a label, on a clock that the tests turn."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from benchmarks.watching import OneLearner
from edge_cl import Learner
from edge_cl.errors import NotFoundError, StateError
from edge_cl.sources.config import Crop, WatchConfig
from edge_cl.sources.watch import Watch
from tests.sources.scenes import PixelLearner, scene

OPEN, CLOSED, STRANGE = 1, 2, 3
RIGHT_HALF = Crop(left=0.5, top=0, right=1, bottom=1)


class Rig:
    def __init__(self, folder, learner, source="http://camera/", **settings):
        self.now, self.told, self.learner = 0.0, [], learner
        config = WatchConfig(source=source, **settings)
        self.watch = Watch("door", config, OneLearner(learner), folder, lambda: self.now)
        self.watch.tick()
        self.watch.listeners.append(lambda state: self.told.append(state.label if state.available else "unavailable"))

    def show(self, *frames):
        for frame in frames:
            self.now += 0.5
            self.watch.see(scene(frame, int(2 * self.now)) if isinstance(frame, int) else frame)
            self.watch.tick()
        return self.watch.state


@pytest.fixture
def rig(tmp_path):
    with PixelLearner() as learner:
        learner.learn(scene(OPEN), "open")
        learner.learn(scene(CLOSED), "closed")
        yield lambda **settings: Rig(tmp_path, learner, **settings)


def test_a_noisy_but_unchanged_scene_is_judged_once_a_minute(rig):
    door = rig()
    door.show(*[OPEN] * 119)
    assert door.watch.frames_judged == 1
    door.show(*[OPEN] * 4)
    assert (door.watch.frames_judged, door.told) == (2, ["open"])


def test_small_slow_and_dim_changes_are_all_noticed(rig):
    for frames in (
        [scene(OPEN), scene(OPEN, patch=255)],
        [scene(OPEN, brightness=1 - step / 100) for step in range(10)],
        [scene(OPEN, brightness=0.15), scene(OPEN, brightness=0.15, patch=255)],
    ):
        door = rig()
        door.show(*frames)
        assert door.watch.frames_judged >= 2


def test_a_label_must_last_to_count_and_is_told_once(rig):
    door = rig()
    assert door.show(OPEN, CLOSED, CLOSED, OPEN, CLOSED, STRANGE, CLOSED, CLOSED).label == "open"
    door.show(CLOSED, CLOSED, CLOSED, STRANGE, STRANGE, STRANGE)
    assert door.told == ["open", "closed", None]


@pytest.mark.parametrize(
    ("frame", "problem"),
    [(scene(OPEN, brightness=0.01), "black"), (scene(OPEN)[:900], "damaged"), (b"<html>secret</html>", "no picture")],
)
def test_a_black_or_broken_picture_is_unavailable_and_never_a_label(rig, frame, problem):
    door = rig()
    assert door.show(OPEN, frame, OPEN).available
    state = door.show(frame, frame)
    assert (state.available, state.label, state.answer) == (False, None, None)
    assert problem in state.problem
    assert "secret" not in state.problem
    with pytest.raises(StateError, match=problem):
        door.watch.teach("closed")
    door.show(CLOSED)
    assert door.told == ["open", "unavailable", "closed"]


def test_a_camera_that_hangs_or_freezes_is_unavailable(rig):
    hanging, frozen = rig(), rig(frozen_after=3)
    hanging.show(OPEN)
    hanging.now += 12
    hanging.watch.tick()
    assert frozen.show(*[OPEN] * 10).available
    frozen.show(*[scene(OPEN)] * 10)
    assert hanging.told == frozen.told == ["open", "unavailable"]


def test_an_unchanged_scene_is_judged_again_after_any_lesson(rig):
    door = rig()
    door.show(STRANGE)
    door.watch.teach("ajar")
    assert door.watch.state.label == "ajar"
    door.learner.rename("ajar", "half open")
    door.watch.tick()
    assert door.watch.state.label == "half open"
    door.watch.undo()
    door.watch.undo()
    assert (door.watch.state.label, door.watch.state.labels) == (None, ["open", "closed"])


def test_the_frame_that_was_shown_is_the_one_that_is_taught(rig):
    door = rig()
    door.show(STRANGE)
    number, _, _ = door.watch.show()
    door.show(OPEN, OPEN)
    door.watch.teach("ajar", number)
    assert [door.learner.predict(scene(seed)).label for seed in (STRANGE, OPEN)] == ["ajar", "open"]
    with pytest.raises(NotFoundError):
        door.watch.teach("ajar", number + 1)


def test_unsure_scenes_wait_once_each_within_a_bound_and_can_be_taught(rig, tmp_path):
    door = rig()
    [waiting] = door.show(*[OPEN] * 12, *[STRANGE] * 12, *[OPEN] * 12, *[STRANGE] * 12).unsure
    door.watch.teach_unsure(waiting.id, "ajar")
    assert (door.watch.state.label, door.watch.state.unsure) == ("ajar", [])
    for seed in range(10, 30):
        door.now += 5
        door.show(seed)
    assert len(door.watch.state.unsure) == 12
    assert not list(tmp_path.iterdir())


def test_only_the_crop_is_compared_and_taught(rig):
    door = rig(crop=RIGHT_HALF)
    door.show(scene(OPEN), scene(OPEN, patch=255))
    assert door.watch.frames_judged == 1
    door.watch.teach("right")
    assert door.learner.predict(Image.open(BytesIO(scene(OPEN))).crop((96, 0, 192, 144))).label == "right"
    assert Image.open(BytesIO(door.watch.show()[1])).size == (192, 144)


def test_a_drawn_crop_outlives_a_restart_but_not_an_edit_of_the_configured_one(rig):
    door = rig()
    door.show(OPEN)
    door.watch.set_crop(RIGHT_HALF)
    assert door.told == ["open", None]
    assert rig().watch.state.crop == RIGHT_HALF.model_dump()
    assert rig(crop=[0, 0, 1, 0.5]).watch.state.crop["bottom"] == 0.5


class PitchLearner(Learner):
    def learn(self, sample, label):
        return super().learn(_spectrum(sample), label)

    def predict(self, sample, remember=True):
        return super().predict(_spectrum(sample), remember)


def _spectrum(sample):
    return np.abs(np.fft.rfft(sample[0], 64))


def test_a_sound_holds_its_label_briefly_and_labelling_it_later_does_not_ring_again(tmp_path):
    beep = np.sin(np.arange(8_000) * 0.8) / 2, 16_000
    with PitchLearner(backbone="embedding") as learner:
        kitchen = Rig(tmp_path, learner, "microphone")
        [waiting] = kitchen.show(None, beep, *[None] * 8).unsure
        assert kitchen.watch.unsure.get(waiting.id).media_type == "audio/wav"
        kitchen.watch.teach("oven")
        assert (kitchen.watch.state.label, kitchen.watch.state.unsure) == (None, [])
        assert kitchen.show(beep, None).label == "oven"
        assert kitchen.show(*[None] * 6).label is None

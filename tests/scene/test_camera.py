"""A fixed camera that is knocked or blocked, through the public verbs and a real model."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageFilter

from benchmarks.knocks import view
from edge_cl import Learner
from edge_cl.regions import cut
from edge_cl.results import Knock
from edge_cl.scene import Scene
from tests.scene.yard import DOOR, GATE, fog, teach, yard

BACKBONE = "mobilenet-v3"
KNOCK = 0.1, -0.07, 2


@pytest.fixture(scope="module")
def door():
    return teach(Learner(backbone=BACKBONE))


@pytest.fixture
def runs(monkeypatch):
    """Counts how often a learner's model runs."""

    def count(learner):
        calls = []
        for verb in "embed", "places":
            run = getattr(learner.backbone, verb)
            monkeypatch.setattr(learner.backbone, verb, lambda sample, run=run: calls.append(1) or run(sample))
        return calls

    return count


def scene_of(learner):
    return learner._timeline.state.scene


def is_found(knock, right, down, angle, within=0.03):
    return np.allclose([knock.right, knock.down, knock.angle / 100], [right, down, angle / 100], atol=within)


@pytest.mark.parametrize("knock", [KNOCK, (-0.16, 0.05, 0), (0, 0.12, -3)])
def test_a_knock_is_measured_and_needs_no_lesson(door, knock):
    for state in "open", "closed":
        answer = door.predict(yard(state, *knock))
        assert answer.label == state
        assert is_found(answer.knock, *knock)


@pytest.mark.parametrize("settings", [{}, {"crop": DOOR}])
def test_a_camera_that_stands_still_runs_the_model_once(runs, settings):
    learner = teach(Learner(backbone=BACKBONE, **settings))
    calls = runs(learner)
    answer = learner.predict(yard("open", light=0.9))
    assert (answer.label, answer.knock, len(calls)) == ("open", None, 1)


@pytest.mark.slow
def test_a_knock_is_no_fault_for_a_learner_that_knows_its_scene_closely(data):
    closed, opened = (sorted((data / "garage" / state).iterdir()) for state in ("closed", "open"))
    learner, knock = Learner(backbone=BACKBONE), Knock(-0.06, 0.05, 1)
    learner.learn_many((view(path), "closed") for path in closed[::2])
    assert [learner.predict(view(path, knock)).label for path in closed[1:12:2]].count("closed") >= 5
    assert {learner.predict(view(path, knock)).doubt for path in opened[:4]} == {"unfamiliar"}


def test_what_does_not_show_the_scene_is_blocked(door):
    snow = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    for picture in fog(), snow, Image.new("RGB", (320, 240), "white"), yard("open", seed=1).rotate(180):
        answer = door.predict(picture)
        assert (answer.label, answer.doubt) == (None, "blocked")


@pytest.mark.parametrize("crop", [None, [0.28, 0.07, 0.56, 0.5]])
@pytest.mark.slow
def test_haze_is_blocked_and_a_large_thing_is_unusual(data, crop):
    closed, learner = sorted((data / "garage/closed").iterdir()), Learner(backbone=BACKBONE, crop=crop)
    learner.learn_many((view(path), "closed") for path in closed[::2])
    frame = view(closed[1])
    hazy = Image.blend(frame.filter(ImageFilter.GaussianBlur(20)), Image.new("RGB", frame.size, "silver"), 0.7)
    frame.paste(yard("open").resize((frame.width // 2, frame.height)), (frame.width // 8, 0))
    assert [learner.predict(picture).doubt for picture in (hazy, frame)] == ["blocked", "unfamiliar"]


def test_a_number_is_not_trusted_through_fog():
    level = Learner(backbone=BACKBONE, task="regress")
    for value, state in enumerate(["open", "closed"] * 2):
        level.learn(yard(state, light=1 - value / 20), value)
    assert level.predict(fog()).doubt == "blocked"


def test_an_open_file_is_followed_although_it_can_be_read_only_once(door):
    yard("open", *KNOCK).save(file := BytesIO(), "PNG")
    file.seek(0)
    assert is_found(door.predict(file).knock, *KNOCK)


def test_embed_gives_the_picture_as_it_is(door):
    knocked = yard("open", *KNOCK)
    assert np.array_equal(door.embed(knocked), Learner(backbone=BACKBONE).embed(knocked))


def test_a_camera_that_was_turned_elsewhere_can_be_taught_and_keeps_its_first_view():
    learner = teach(Learner(backbone=BACKBONE))
    elsewhere = {state: yard(state, seed=1).rotate(180) for state in ("closed", "open")}
    for state, picture in elsewhere.items():
        learner.learn(picture, state)
    assert [learner.predict(picture).best for picture in elsewhere.values()] == list(elsewhere)
    assert learner.predict(elsewhere["open"]).doubt != "blocked"
    assert (learner.predict(yard("open")).label, learner.predict(fog()).doubt) == ("open", "blocked")
    learner.undo(2)
    assert learner.predict(elsewhere["open"]).doubt == "blocked"


def test_a_lesson_after_a_knock_is_taught_in_its_old_place_and_once():
    learner, knocked = teach(Learner(backbone=BACKBONE, keep_samples=True)), yard("closed", *KNOCK)
    assert not learner.learn(knocked, "closed", "a").repeated
    assert learner.learn(knocked, "closed", "a").repeated
    answer = learner.predict(yard("open", *KNOCK))
    assert answer.label == "open"
    assert is_found(answer.knock, *KNOCK)
    assert learner.predict(learner.sample("a").content).knock is None


@pytest.mark.parametrize("crop", [None, DOOR])
def test_an_import_follows_a_knock_as_single_lessons_do(crop):
    lessons = [(yard(state, light=light), state) for light in (0.8, 1.0) for state in ("closed", "open")]
    lessons.append((yard("closed", *KNOCK), "closed"))
    singly, at_once = (Learner(backbone=BACKBONE, crop=crop) for _ in range(2))
    for lesson in lessons:
        singly.learn(*lesson)
    at_once.learn_many(lessons)
    assert at_once.predict(yard("open")).scores == singly.predict(yard("open")).scores


def test_a_crop_and_regions_follow_and_one_that_has_left_the_view_is_blocked(tmp_path):
    with Learner(tmp_path / "a.db", BACKBONE, crop=DOOR, regions={"door": DOOR, "gate": GATE}) as learner:
        teach(learner, [None, "gate"])
        before = learner.predict(yard("open", -0.1, 0.08, 2), remember=False)
    assert [before.label, before.regions["door"].label, before.regions["gate"].best] == ["open"] * 3
    assert is_found(before.knock, -0.1, 0.08, 2, within=0.01)
    with Learner(tmp_path / "a.db") as learner:
        assert learner.predict(yard("open", -0.1, 0.08, 2), remember=False) == before
        answers = learner.predict(yard("closed", 0.15)).regions
        assert (answers["door"].best, answers["gate"].doubt) == ("closed", "blocked")
        learner.configure(crop=False)
        blocked = learner.predict(fog())
        assert {blocked.doubt, *(answer.doubt for answer in blocked.regions.values())} == {"blocked"}
        assert learner.predict(cut(yard("open"), learner.status().regions["door"]), region="whole").label == "open"


def test_a_crop_whose_frames_were_never_seen_is_followed_by_itself():
    """As a learner of an earlier release has it."""
    learner = teach(Learner(backbone=BACKBONE, crop=[0.2, 0.2, 0.75, 0.8]))
    learner._timeline.state.scene = Scene(parts=scene_of(learner).parts)
    answer = learner.predict(yard("open", 0.08, -0.06))
    assert answer.label == "open"
    assert is_found(answer.knock, 0.08, -0.06, 0)
    assert learner.predict(fog()).doubt == "blocked"


def test_bursts_of_different_things_are_no_fixed_camera():
    learner = Learner(backbone=BACKBONE)
    for seed in 1, 2:
        for light in 0.9, 1, 1.1:
            learner.learn(yard("open", light=light, seed=seed).crop((0, 0, 110, 240)), f"thing {seed}")
    assert learner.predict(fog()).doubt != "blocked"


def test_a_move_that_is_taught_as_a_label_is_not_followed():
    learner = Learner(backbone=BACKBONE)
    for label, right in ("aligned", 0), ("shifted", 0.1):
        for light in 0.9, 1, 1.1:
            learner.learn(yard("closed", right, light=light), label)
    answer = learner.predict(yard("closed", 0.1, light=0.95))
    assert (answer.label, answer.knock) == ("shifted", None)


def test_a_thing_that_slides_before_a_plain_wall_is_no_knock():
    def slid(x):
        wall = Image.new("RGB", (320, 240), "beige")
        wall.paste(yard("open").resize((110, 110)), (x, 65))
        return wall

    learner = Learner(backbone=BACKBONE)
    for label, light in ("a", 1), ("b", 0):
        learner.learn(slid(100 + light), label)
    assert scene_of(learner).whole.is_fixed
    assert learner.predict(slid(135)).knock is None


def test_a_thing_before_a_bare_wall_is_unusual_and_not_in_the_way():
    learner = Learner(backbone=BACKBONE)
    for shade in 190, 200, 210:
        learner.learn(wall := Image.new("RGB", (320, 240), (shade,) * 3), "clear")
    wall.paste(yard("open").resize((150, 150)), (90, 50))
    assert learner.predict(wall).doubt == "unfamiliar"


def test_the_scene_is_undone_and_forgotten_with_its_lessons(tmp_path):
    def grids(learner):
        return [reference.grid.tobytes() for reference in scene_of(learner).whole]

    with teach(Learner(tmp_path / "a.db", BACKBONE)) as learner:
        before = grids(learner)
        learner.learn(yard("open", seed=2), "van")
        learner.undo()
        assert grids(learner) == before
        learner.forget("closed")
        assert grids(learner) == before[3:]
        assert {reference.label for reference in scene_of(learner).whole} == {0}
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("a.db*"))
    assert [grid[:256] in stored for grid in before] == [False] * 3 + [True] * 3


def test_a_merged_learner_knows_both_cameras(tmp_path):
    ours, theirs = teach(Learner(backbone=BACKBONE)), teach(Learner(backbone=BACKBONE), seed=1)
    theirs.share(tmp_path / "theirs")
    ours.merge(tmp_path / "theirs")
    for seed in 0, 1:
        assert is_found(ours.predict(yard("open", *KNOCK, seed=seed)).knock, *KNOCK)


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["dinov2-small", "resnet18", "mobilenet-v3-small"])
@pytest.mark.parametrize("settings", [{}, {"crop": DOOR}])
def test_every_backbone_with_a_grid_follows_and_blocks(backbone, settings):
    learner = teach(Learner(backbone=backbone, **settings))
    answer = learner.predict(yard("open", *KNOCK))
    assert answer.best == "open"
    assert is_found(answer.knock, *KNOCK)
    assert learner.predict(fog()).doubt == "blocked"

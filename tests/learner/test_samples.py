"""`keep_samples`, and reading frames through a crop or regions."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from edge_cl import InputError, Learner, StateError, limits, opening
from edge_cl.backbones.base import Backbone
from edge_cl.errors import NotFoundError
from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.store import timeline
from tests.learner.streams import X, pairs, scores, scores_after, teach

LEFT, RIGHT = [0, 0, 0.5, 1], [0.5, 0, 1, 1]
RED, BLUE = (200, 20, 20), (20, 20, 200)


def in_files(path, content):
    """Whether the start, the middle or the end of it is in any file."""
    held = b"".join(file.read_bytes() for file in path.parent.glob("*.db*") if file.suffix != ".lock")
    return any(content[start : start + 40] in held for start in (0, len(content) // 2, len(content) - 40))


def long_vector(seed):
    """Its copy takes several pages."""
    return np.random.default_rng(seed).normal(size=600)


@pytest.fixture
def keeper(path):
    with Learner(path, backbone="embedding", keep_samples=True) as learner:
        yield learner


@pytest.mark.parametrize(
    "remove",
    [
        lambda learner: [learner.undo(), learner.rename("ant", "bee"), learner.rename("bee", "ant")],
        lambda learner: learner.retract("secret", erase=True),
        lambda learner: learner.forget("visitor"),
        lambda learner: learner.configure(keep_samples=False),
        lambda learner: [learner.snapshot(), learner.relabel(["secret"], "spy"), learner.forget("spy")],
    ],
    ids=["undo", "retract", "forget", "off", "relabel"],
)
def test_a_sample_leaves_the_files_with_its_lesson(keeper, path, remove):
    keeper.learn(long_vector(0), "ant", id="other")
    keeper.snapshot("before")
    keeper.learn(long_vector(1), "visitor", id="secret")
    content = keeper.sample("secret").content
    assert in_files(path, content)
    remove(keeper)
    assert not in_files(path, content)
    with pytest.raises(NotFoundError):
        keeper.sample("secret")
    assert keeper.status().samples == ({"ant": 1} if keeper.status().keep_samples else {})


@pytest.mark.parametrize(
    "remove",
    [
        lambda learner: learner.retract("secret"),
        lambda learner: learner.delete_snapshot(learner.rollback("before").name),
    ],
    ids=["retract", "rollback"],
)
def test_what_was_taken_back_returns_whole_and_is_overwritten_once_undo_cannot_reach_it(keeper, path, remove):
    keeper.configure(undo_depth=5)
    keeper.snapshot("before")
    keeper.learn(long_vector(1), "visitor", id="secret")
    content, numbers = keeper.sample("secret").content, keeper.embed(long_vector(1)).tobytes()
    keeper.backup(path.parent / "backups" / "a")  # It leaves a checkpoint that holds the lesson.
    remove(keeper)
    keeper.undo()
    assert keeper.sample("secret").content == content
    keeper.redo()
    keeper.learn_many([(long_vector(0), "ant")] * (5 + timeline.OVERWRITE_EVERY), snapshot=False)
    assert (in_files(path, content), in_files(path, numbers)) == (False, False)


def test_no_sample_is_kept_by_default_nor_one_that_was_only_asked_about(keeper, path):
    keeper.learn(long_vector(0), "ant", id="first")
    content = keeper.sample("first").content
    keeper.undo()
    keeper.predict(long_vector(0))
    keeper.configure(keep_samples=False)
    keeper.learn(long_vector(0), "ant")
    keeper.waiting.put("frame", content, "application/json", {})
    keeper.close()
    assert not in_files(path, content)


def test_samples_follow_feedback_rollbacks_and_backups(keeper, tmp_path):
    keeper.snapshot("empty")
    answer = keeper.predict([1, 2, 3])
    keeper.feedback(answer.id, "ant")
    lesson = keeper.feedback(answer.id, "bee")
    replaced = keeper.rollback("empty")
    assert keeper.status().samples == {}
    keeper.rollback(replaced.name)
    keeper.waiting.put("frame", b"jpeg", "image/jpeg", {"region": None})
    keeper.backup(tmp_path / "backup")
    Learner.restore(tmp_path / "backup", tmp_path / "new.db")
    with Learner(tmp_path / "new.db") as restored:
        assert json.loads(restored.sample(lesson.id).content) == pytest.approx([1, 2, 3])
        assert (restored.status().samples, restored.lessons()[0].sample) == ({"bee": 1}, "application/json")
        assert restored.waiting.all() == [("frame", b"jpeg", "image/jpeg", {"region": None})]


@pytest.mark.parametrize("bound", [("KEPT_SAMPLES", 20), ("KEPT_SAMPLE_BYTES", 7000)], ids=str)
def test_a_flood_of_one_label_leaves_the_others_their_samples(keeper, monkeypatch, bound):
    monkeypatch.setattr(limits, *bound)
    monkeypatch.setattr(limits, "HISTORY", 100)
    monkeypatch.setattr(timeline, "SWEEP_EVERY", 10)
    rare = teach(keeper, [1, 2, 4])
    keeper.rename("bee", "wasp")
    keeper.learn_many([(X[0], "ant")] * 700, snapshot=False)
    keeper.rollback(keeper.snapshot().name)
    keeper.learn_many([(X[0], "ant")] * 100, snapshot=False)
    samples = keeper.status().samples
    assert (samples["wasp"], samples["cat"], 10 < samples["ant"] < 25) == (2, 1, True)
    assert [lesson.id for lesson in keeper.lessons("wasp")] == [rare[2].id, rare[0].id]


def test_past_the_bound_room_is_made_for_several_lessons_at_once(keeper, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_SAMPLES", 100)
    keeper.learn_many(pairs(range(100)), snapshot=False)
    kept = []
    for step in range(4):
        teach(keeper, [step])
        kept.append(sum(keeper.status().samples.values()))
    assert kept == [98, 99, 100, 98]


def test_reteach_makes_the_learner_that_the_standing_lessons_would(keeper, tmp_path):
    keeper.learn_many(pairs(range(30)), origin="card")
    keeper.learn(X[30], "wasp")
    keeper.undo()
    keeper.protect("bee")
    assert keeper.reteach(tmp_path / "new.db", undo_depth=7).lessons == 30
    with Learner(tmp_path / "new.db") as new:
        status = new.status()
        assert (status.protected, status.undo_depth, status.samples) == (["bee"], 7, keeper.labels)
        assert [(each.id, each.origin) for each in new.lessons()] == [(each.id, "card") for each in keeper.lessons()]
        assert scores(new)[0] == pytest.approx(scores_after(range(30))[0], abs=1e-4)
    with pytest.raises(StateError, match="exists"):
        keeper.reteach(tmp_path / "new.db")
    with pytest.raises(InputError, match="that backbone takes row"):
        keeper.reteach(tmp_path / "rows.db", backbone="table")
    assert not list(tmp_path.glob("rows*")) + list(tmp_path.glob(".*"))


def test_reteach_without_samples_says_why(learner, path):
    teach(learner, range(3))
    with pytest.raises(StateError, match="keep_samples"):
        learner.reteach(path)


class MeanColour(Backbone):
    name, kind, identity = "mean-colour", "picture", {"name": "mean-colour"}

    def embed(self, sample):
        colour = np.asarray(open_picture(sample, 8), np.float32).mean(axis=(0, 1))
        return colour / np.linalg.norm(colour)


@pytest.fixture
def camera(path, monkeypatch):
    monkeypatch.setattr(opening, "open_backbone", lambda *_: MeanColour())
    with Learner(path, backbone="mean-colour", keep_samples=True) as learner:
        yield learner


def frame(left, right):
    picture = Image.new("RGB", (64, 32), left)
    picture.paste(right, (32, 0, 64, 32))
    return picture


def shown(learner, lesson):
    return Image.open(io.BytesIO(learner.sample(lesson.id).content))


def test_a_frame_is_read_through_the_crop_and_can_be_retaught_through_another(camera, tmp_path):
    camera.configure(crop=LEFT)
    lesson = camera.learn(frame(RED, BLUE), "one")
    camera.learn(frame(BLUE, RED), "other")
    assert (camera.predict(frame(RED, RED)).best, shown(camera, lesson).size) == ("one", (32, 32))
    camera.reteach(tmp_path / "new.db", crop=RIGHT)
    with Learner(tmp_path / "new.db") as new:
        assert new.predict(frame(RED, RED)).best == "other"
        assert shown(new, lesson).getpixel((16, 16)) == pytest.approx(BLUE, abs=5)


def test_another_crop_is_warned_of_until_it_is_changed_back(camera, caplog):
    camera.learn(frame(RED, BLUE), "one")
    camera.configure(crop=LEFT)
    assert "answers may be wrong" in caplog.text
    assert any("crop or regions changed" in line for line in camera.status().advice)
    camera.configure(crop={})
    assert not any("crop" in line for line in camera.status().advice)
    assert [event.detail["stale"] for event in camera.history(2)] == [True, False]


def test_regions_share_their_lessons(camera):
    camera.configure(regions={"left": LEFT, "right": RIGHT})
    with pytest.raises(InputError, match="which region"):
        camera.learn(frame(RED, BLUE), "red")
    camera.learn(frame(RED, BLUE), "red", region="left")
    camera.learn(frame(BLUE, BLUE), "blue", region="whole")
    answer = camera.predict(frame(BLUE, RED))
    assert (answer.label, {name: each.best for name, each in answer.regions.items()}) == (
        None,
        {"left": "blue", "right": "red"},
    )
    lesson = camera.feedback(answer.regions["right"].id, "red")
    assert camera.lessons(limit=1)[0].region == "right"
    assert shown(camera, lesson).getpixel((16, 16)) == pytest.approx(RED, abs=5)


def test_only_pictures_have_a_crop(learner):
    with pytest.raises(InputError, match="for pictures"):
        learner.configure(crop=LEFT)

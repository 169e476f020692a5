"""README.md, python.md, safety.md, inputs.md and the guides, through `Learner` and through `Client`."""

import dataclasses
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge_cl import Answer, BackboneError, Client, EdgeCLError, InputError, Learner, Lesson, Ranked, StateError, Status
from edge_cl.errors import HeldError, LockedError, NotFoundError, StorageError
from tests.servers import serve

pytestmark = pytest.mark.slow

DIRECTIONS = {"east": [1, 0, 0, 0], "north": [0, 1, 0, 0], "up": [0, 0, 1, 0]}


def lessons(count, seed=0, labels=tuple(DIRECTIONS)):
    noise = np.random.default_rng(seed).normal(0, 0.05, (count, 4))
    return [(DIRECTIONS[labels[n % len(labels)]] + noise[n], labels[n % len(labels)]) for n in range(count)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(params=["Learner", "Client"])
def make(request):
    with ExitStack() as opened:

        def make(**settings):
            if request.param == "Learner":
                return opened.enter_context(Learner("it.db", **settings))
            client = opened.enter_context(Client(request.getfixturevalue("server").url, "it", token=None, **settings))
            opened.callback(client.delete)
            return client

        yield make


def test_pictures_in_every_form(make):
    door = make(backbone="dinov2-small")
    assert isinstance(door.learn("open.jpg", "open"), Lesson)
    door.learn(Path("closed.jpg").read_bytes(), "closed")
    answer = door.predict("now.jpg")
    assert isinstance(answer, Answer)
    assert (answer.best, answer.runner_up, list(answer.scores)) == ("open", "closed", ["open", "closed"])
    assert answer.confidence == answer.scores["open"]
    assert 0 <= answer.familiarity <= 1
    assert door.predict("open.jpg").label == "open"

    picture = Image.open("closed.jpg").convert("RGB")
    with Path("closed.jpg").open("rb") as file:
        forms = Path("closed.jpg"), file, picture, np.array(picture)
        assert {door.predict(form).best for form in forms} == {"closed"}
    assert door.embed("now.jpg").shape == (384,)

    door.feedback(answer.id, "closed")
    assert door.labels == {"open": 1, "closed": 2}
    door.undo()
    assert door.predict("now.jpg").scores == answer.scores


def test_text(make):
    mail = make(backbone="minilm")
    mail.learn("Your parcel arrives tomorrow", " delivery ")
    mail.learn("Invoice 204 is overdue", "money")
    assert mail.predict("The courier is on the way").best == "delivery"
    assert mail.predict("The courier is on the way", remember=False).id is None
    with pytest.raises(InputError):
        mail.learn("", "money")


def test_sounds(make):
    tones = make(backbone="whisper-tiny")
    tones.learn("low.wav", "low")
    tones.learn("high.wav", "high")
    assert tones.predict((0.3 * np.sin(np.arange(44_100) * 3000 * 2 * np.pi / 44_100), 44_100)).best == "high"
    silence = np.zeros(16_000), 16_000
    assert tones.predict(silence).label is None
    with pytest.raises(InputError):
        tones.learn(silence, "low")


def test_a_sensor(make):
    gas = make(backbone="table", task="regress")
    for n in range(200):
        gas.learn({"ohms": 1000 * (n * 7 % 20), "warmth": "21.5", "fan": "on"}, n * 7 % 20 / 2)
    answer = gas.predict({"ohms": 8000, "warmth": None, "fan": "on"})
    assert answer.value == pytest.approx(4, abs=1)
    gas.feedback(answer.id, 4.2)
    assert gas.status().columns == ["ohms", "warmth", "fan"]
    assert gas.status().error < 2.5
    assert gas.predict([8000, 21.5, "on"]).value == pytest.approx(4, abs=1)


def test_a_feed(make):
    news = make(backbone="embedding", task="rank")
    ranked = news.rank(list(DIRECTIONS.values()))
    assert all(isinstance(one, Ranked) for one in ranked)
    assert [one.index for one in ranked] == [0, 1, 2]
    news.feedback(ranked[2].id, True)
    news.learn(DIRECTIONS["east"], False)
    assert [one.index for one in news.rank(list(DIRECTIONS.values()))] == [2, 1, 0]
    assert news.labels == {"true": 1, "false": 1}
    answer = news.predict(DIRECTIONS["up"])
    assert answer.best is True
    assert answer.value == answer.scores[True] > 0.5


def test_settings_and_status(make):
    chosen = {"max_decay": 0.1, "sequential": True, "unknown_threshold": 0.5, "on_drift": "hold", "undo_depth": 50}
    learner = make(backbone="embedding", head="fade-memory", head_options={"slots": 64}, device="pi-4", **chosen)
    learner.learn_many(lessons(30))
    status = learner.status()
    assert isinstance(status, Status)
    assert dataclasses.asdict(status).items() >= (chosen | {"lessons": 30, "kind": "vector", "held": False}).items()
    assert (status.head_options["slots"], status.protected, status.alarm) == (64, [], None)
    assert 0.5 < status.accuracy <= 1
    assert 0 <= status.forgetting.rate <= status.forgetting.peak <= 0.1

    learner.configure(unknown_threshold="auto", sequential=False)
    assert learner.predict(DIRECTIONS["up"]).label == "up"
    stranger = learner.predict([0, 0, 0, 1])
    assert (stranger.label, bool(stranger.reason), stranger.best in DIRECTIONS) == (None, True, True)
    with pytest.raises(StateError):
        learner.configure(task="rank")


def test_taking_back(make):
    learner, question = make(backbone="embedding"), [1, 0.5, 0, 0]
    imported = learner.learn_many([*lessons(12), ([0, 0, 0, 0], "east")])
    assert (imported.lessons, [skipped.index for skipped in imported.skipped], imported.alarms) == (12, [12], [])
    before = learner.predict(question).scores

    assert [learner.learn(question, "up", id="a").repeated for _ in range(2)] == [False, True]
    learner.rename("up", "high")
    assert [event.kind for event in learner.undo(2)] in (["rename", "lesson"], ["lesson", "rename"])
    assert not learner.learn(question, "north", id="a").repeated
    assert learner.retract("a").label == "north"
    assert learner.predict(question).scores == before

    answer = learner.predict(question)
    learner.feedback(answer.id, "up")
    assert learner.feedback(answer.id, "up").repeated
    learner.feedback(answer.id, "east")
    assert learner.labels == {"east": 5, "north": 4, "up": 4}
    learner.undo(steps=1)
    assert learner.labels == {"east": 4, "north": 4, "up": 5}
    learner.undo(5)  # As CHANGELOG.md says, a retraction is a step: so it and its lesson count too.
    assert learner.status().lessons == 10

    assert learner.snapshot("ten").lessons == 10
    replaced = learner.rollback(imported.snapshot)
    assert imported.snapshot.startswith("before-import-")
    assert (learner.labels, learner.snapshots[replaced.name].cause) == ({}, "rollback")
    learner.rollback("ten")
    learner.delete_snapshot("ten")
    assert (learner.status().lessons, "ten" in learner.snapshots) == (10, False)
    assert [event.kind for event in learner.history()].count("rollback") == 2
    assert len(learner.history(limit=3)) == 3


def test_guards(make):
    learner = make(backbone="embedding", on_drift="hold")
    learner.learn_many(lessons(90), snapshot=False)
    learner.protect("up")
    with pytest.raises(StateError):
        learner.learn(DIRECTIONS["up"], "east")
    learner.unprotect("up")
    with pytest.raises(StateError):
        learner.rename("up", "east")

    swapped = {"east": "north", "north": "east"}
    given = (learner.learn(sample, swapped[label]) for sample, label in lessons(60, 1, tuple(swapped)))
    alarm = next(lesson.alarm for lesson in given if lesson.alarm)
    assert (set(alarm.labels) <= set(swapped), alarm.action, learner.status().held) == (True, "hold", True)
    with pytest.raises(HeldError):
        learner.learn(DIRECTIONS["up"], "up")
    learner.rollback(alarm.snapshot)
    learner.resume()
    assert learner.predict(DIRECTIONS["east"]).best == "east"

    done = learner.unlearn([DIRECTIONS["north"]], "north")
    assert (done.removed > 0, 0 <= done.leakage <= 1, 0 <= done.cost <= 1) == (True, True, True)
    learner.forget("up")
    assert set(learner.labels) == {"east", "north"}
    with pytest.raises(NotFoundError):
        learner.protect("up")


def test_backups(make):
    learner = make(backbone="embedding")
    learner.learn_many(lessons(9))
    learner.backup("it.backup")
    Learner.restore("it.backup", "copy.db", replace=False)
    with Learner("copy.db") as copy:
        assert copy.predict([1, 1, 0, 0]).scores == learner.predict([1, 1, 0, 0]).scores
        copy.undo()
        assert copy.status().lessons == 8


def test_one_owner_and_ids_that_outlive_it():
    with Learner("a.db", backbone="embedding") as learner:
        learner.learn([1, 0], "east")
        answer = learner.predict([0, 1])
        with pytest.raises(LockedError):
            Learner("a.db")
    with Learner("a.db") as learner:
        learner.feedback(answer.id, "north")
        assert learner.labels == {"east": 1, "north": 1}


def test_errors():
    assert all(issubclass(error, EdgeCLError) for error in (InputError, StateError, BackboneError))
    assert all(issubclass(error, StateError) for error in (NotFoundError, LockedError, HeldError, StorageError))
    with pytest.raises(StateError):
        Client("http://127.0.0.1:9", "it").status()


@pytest.mark.parametrize("head", ["fade-memory", "fade", "ridge"])
def test_heads_in_memory(head):
    learner = Learner(backbone="embedding", head=head)
    learner.learn_many(lessons(30))
    assert [learner.predict(sample).label for sample in DIRECTIONS.values()] == list(DIRECTIONS)


def test_an_own_profile():
    Path("mine.toml").write_text(
        'base = "pi-4"\nslots = 100\nthreads = 4\ninput_size = 224\ncheckpoint_interval = 50\n'
    )
    with Learner(backbone="embedding", device="mine.toml") as learner:
        assert learner.status().head_options["slots"] == 100

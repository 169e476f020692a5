"""A `Client` is given the same calls as a `Learner`, and must give the same results and errors."""

import dataclasses
import inspect
import io
import socket
import subprocess
import sys
from decimal import Decimal
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edge_cl
from edge_cl import Client, EdgeCLError, InputError, Learner, StateError
from edge_cl.errors import HeldError, NotFoundError
from tests.server.support import picture, saved
from tests.support import clusters


def comparable(result):
    """Everything, with its type, except what differs between any two learners: times and random ids."""
    if dataclasses.is_dataclass(result):
        random = ("id", "time", "group", "label_ids", "joined_ids", "lost_ids", "regained_ids")
        fields = (field.name for field in dataclasses.fields(result) if field.name not in random)
        return type(result), {name: comparable(getattr(result, name)) for name in fields}
    if isinstance(result, dict):
        return [(key, type(key), comparable(value)) for key, value in result.items() if key not in ("id", "taught")]
    if isinstance(result, list | tuple):
        return [comparable(item) for item in result]
    if isinstance(result, np.ndarray):
        return result.dtype, result.tolist()
    return isinstance(result, bool), result


def outcome(call, learner):
    try:
        return comparable(call(learner))
    except EdgeCLError as error:
        return type(error), str(error)


class Twins:
    def __init__(self, local, remote):
        self.local, self.remote = local, remote

    def agree(self, call):
        """Both succeed, alike."""
        result = call(self.local)
        assert comparable(call(self.remote)) == comparable(result)
        return result

    def refuse(self, call, error=InputError):
        """Both refuse, in the same words."""
        kind, message = outcome(call, self.local)
        assert issubclass(kind, error)
        assert outcome(call, self.remote) == (kind, message)


@pytest.fixture
def twins(server, name, tmp_path):
    made = []

    def make(backbone="embedding", **settings):
        made.append(Learner(tmp_path / f"{name}.db", backbone=backbone, **settings))
        made.append(Client(server.url, name, backbone=backbone, **settings))
        return Twins(*made)

    yield make
    for learner in made:
        learner.close()


def test_client_has_every_verb_with_the_same_arguments():
    for verb, member in inspect.getmembers(Learner):
        is_internal = verb.startswith("_") or (member.__doc__ or "").startswith("Internal")
        if not is_internal and verb not in ("restore", "reteach", "memory", "revision"):
            ours = getattr(Client, verb)
            assert isinstance(ours, property) == isinstance(member, property)
            if callable(member):
                shapes = [
                    [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
                    for f in (ours, member)
                ]
                assert shapes[0] == shapes[1], verb


def test_every_verb_gives_the_same_result(twins):
    both = twins(max_decay=0.2, head_options={"slots": 32})
    x, y = clusters(30)
    names = ["<b>a/ü</b>", "true", "7"]
    both.agree(lambda it: it.predict(x[0]))
    for index in range(20):
        both.agree(lambda it, i=index: it.learn(x[i], names[y[i]], id=i))
    for call in [
        lambda it: it.learn(x[0], names[0], id="0"),
        lambda it: it.snapshot("early"),
        lambda it: it.feedback(it.predict(x[20]).id, names[y[20]]),
        lambda it: it.predict(x[21], remember=False).id,
        lambda it: it.embed(3 * x[22]),
        lambda it: it.retract(18),
        lambda it: it.rename("7", "seven"),
        lambda it: it.protect("true"),
        lambda it: it.unprotect("true"),
        lambda it: it.unlearn(x[[0, 3]], names[0]),
        lambda it: it.undo(2),
        lambda it: it.configure(unknown_threshold=0.5, on_drift="hold"),
        lambda it: it.configure(unknown_threshold="auto", task="classify"),
        lambda it: it.configure(min_confidence=0, caution=0.1, keep_samples=True),
        lambda it: it.learn_unknown(-x[0], id="stranger", group="press", origin="test"),
        lambda it: it.feedback(it.predict(-x[1]).id, None, group="press"),
        lambda it: it.sample("stranger"),
        lambda it: it.relabel({3}, "true"),
        lambda it: it.retract_many(iter([4, "5"])),
        lambda it: it.undo(group="press"),
        lambda it: (it.check(), it.lessons("true", limit=3), it.lessons(ids=[1, 2])),
        lambda it: [(event.kind, event.detail.get("count")) for event in it.history(grouped=True)],
        lambda it: it.merge_labels("seven", "true"),
        lambda it: it.preview_rollback("early"),
        lambda it: it.rollback("early").lessons,
        lambda it: it.snapshots["early"],
        lambda it: it.delete_snapshot("early"),
        lambda it: it.resume(),
        lambda it: it.forget("true"),
        lambda it: (it.kind, it.task, it.labels, [event.kind for event in it.history()], len(it.history(2))),
    ]:
        both.agree(call)
        both.agree(lambda it: (it.predict(x[29]), it.status()))


def test_refusals_are_the_same_and_change_nothing(twins):
    both = twins()
    both.agree(lambda it: it.learn([1, 0], "a", id="first"))
    for sample in [[np.nan, 1], [np.inf, 1], [0, 0], [], "text", b"\xff\xd8\xff", None, [[1, 0], [0, 1]], {"a": 1}]:
        both.refuse(lambda it, s=sample: it.learn(s, "a"))
    for label in ["", " ", None, True, 3, "\ud800", "a\n b", "x" * 201, ["a"]]:
        both.refuse(lambda it, label=label: it.learn([0, 1], label))
    with pytest.raises(InputError, match="cannot be sent"):
        both.remote.learn([0, 1], b"a")
    both.refuse(lambda it: it.learn([1, 2, 3], "a"), EdgeCLError)
    both.refuse(lambda it: it.learn([1, 0], "b", id="first"), StateError)
    both.refuse(lambda it: it.feedback("gone", "a"), NotFoundError)
    both.refuse(lambda it: it.rollback("never"), NotFoundError)
    both.refuse(lambda it: it.protect("b"), NotFoundError)
    both.refuse(lambda it: it.rename("a", "\ud800"))
    both.refuse(lambda it: it.undo(0))
    both.refuse(lambda it: it.undo(5), StateError)
    both.refuse(lambda it: it.history(-1))
    both.refuse(lambda it: it.rank([[1, 0]]), StateError)
    both.refuse(lambda it: it.unlearn([[1, 0], [0, 0]], "a"))
    both.refuse(lambda it: it.unlearn("one", "a"))
    both.refuse(lambda it: it.configure(max_decay=2))
    both.refuse(lambda it: it.configure(colour="red"))
    both.refuse(lambda it: it.configure(task="rank"), StateError)
    assert both.agree(lambda it: it.status()).lessons == 1


def test_an_import_of_several_batches_leaves_one_snapshot_and_lists_bad_items(twins):
    both = twins()
    x, y = clusters(300)
    lessons = [(vector, str(label)) for vector, label in zip(x, y, strict=True)]
    lessons[0], lessons[280], lessons[281], lessons[299] = (x[0], ""), ([1, 2], "1"), "no pair", ([np.nan] * 16, "1")
    local, remote = (it.learn_many(iter(lessons)) for it in (both.local, both.remote))
    assert remote.skipped == local.skipped
    assert [item.index for item in remote.skipped] == [0, 280, 281, 299]
    assert remote.lessons == 296
    assert list(both.remote.snapshots) == [remote.snapshot]
    both.agree(lambda it: it.predict(x[5]))
    assert len(both.remote.undo(group=remote.group)) > 0
    assert both.remote.labels == {}


def test_an_interrupted_import_keeps_what_was_read(twins):
    def lessons():
        yield [1, 0], "a"
        raise KeyboardInterrupt

    remote = twins().remote
    with pytest.raises(KeyboardInterrupt):
        remote.learn_many(lessons(), snapshot=False)
    assert (remote.labels, remote.snapshots) == ({"a": 1}, {})


def test_ctrl_c_while_the_server_works_on_a_batch_counts_that_batch_once(twins, monkeypatch):
    remote, wait = twins().remote, HTTPConnection.getresponse

    def interrupt(_):
        monkeypatch.setattr(HTTPConnection, "getresponse", wait)
        raise KeyboardInterrupt

    monkeypatch.setattr(HTTPConnection, "getresponse", interrupt)
    with pytest.raises(KeyboardInterrupt) as stopped:
        remote.learn_many([([1, step], "a") for step in range(300)])
    assert stopped.value.imported.lessons == remote.labels["a"] == 256


@pytest.mark.slow
def test_a_hold_ends_an_import_with_the_count_of_all_batches(twins):
    both = twins(on_drift="hold")
    x, y = clusters(500)
    lessons = [(x[i], str((y[i] + (i >= 300)) % 3)) for i in range(500)]
    with pytest.raises(HeldError) as held:
        both.remote.learn_many(lessons)
    taught = both.remote.status().lessons
    assert taught > 300
    assert f"after {taught} lessons" in str(held.value)
    assert held.value.imported.lessons == taught


def test_a_ranking_learner_keeps_true_and_false(twins):
    both = twins(task="rank")
    x, _ = clusters(12)
    both.agree(lambda it: it.predict(x[0]))
    both.agree(lambda it: it.rank([]))
    both.agree(lambda it: it.learn(x[0], np.True_))
    both.agree(lambda it: it.feedback(it.rank(x[1:6])[0].id, False))
    both.agree(lambda it: it.learn_many([(x[6], True), (x[7], "perhaps")], snapshot=False))
    answer = both.agree(lambda it: it.predict(x[9]))
    assert set(answer.scores) == {True, False}
    both.agree(lambda it: (it.rank(x), it.history(), it.labels, it.status()))


def test_rows_and_numbers_arrive_unchanged(twins):
    both = twins("table", task="regress")
    rows = [
        {"heat": np.float32(0.1), "text": "hall", "open": np.True_, 4: Decimal("1.5")},
        {"heat": float("nan"), "text": " 12 ", "open": None},
        {"text": "attic"},
        np.array([1e30, 2, 3, 4]),
    ]
    for number, row in enumerate(rows):
        both.agree(lambda it, row=row, number=number: it.learn(row, np.float32(number / 3)))
        both.agree(lambda it, row=row: (it.predict(row), it.embed(row)))
    both.refuse(lambda it: it.learn({"heat": [1]}, 1))
    both.refuse(lambda it: it.learn({"heat": 1}, float("nan")))
    both.agree(lambda it: (it.history(), it.status()))


def test_motion_arrives_unchanged(twins):
    both, window = twins("motion"), np.random.default_rng(0).normal(size=(50, 3))
    both.agree(lambda it: it.learn_many([(window, "still"), (window.cumsum(0), "moving")], snapshot=False))
    both.agree(lambda it: (it.predict(window), it.embed(window)))


def test_text_arrives_unchanged(twins):
    both = twins("minilm")
    both.agree(lambda it: it.learn('{"text": "wo ist meine Karte? ü"}', "card"))
    both.agree(lambda it: it.predict("/etc/passwd"))
    for sample in ["", "\ud800", b"bytes", 3]:
        both.refuse(lambda it, s=sample: it.predict(s))


def test_every_form_of_picture_gives_the_same_embedding(twins, tmp_path):
    both = twins("dinov2-small")
    image = picture(0, (1001, 703))  # large enough to be shrunk, by a factor that divides neither side
    (tmp_path / "a.jpg").write_bytes(saved(image))
    exif = Image.Exif()
    exif[274] = 6
    see_through = picture(1).convert("RGBA")
    see_through.putalpha(picture(2).convert("L"))
    for make in [
        lambda: str(tmp_path / "a.jpg"),
        lambda: io.BytesIO(saved(picture(1), "PNG")),
        lambda: np.asarray(image)[:, ::-1],
        lambda: Image.open(io.BytesIO(saved(image, exif=exif))),
        lambda: see_through,
    ]:
        both.agree(lambda it, make=make: it.embed(make()))
    for sample in ["a sentence", tmp_path, saved(image)[:900], np.zeros((4, 4, 3)), [1, 2]]:
        both.refuse(lambda it, s=sample: it.learn(s, "a"))
    lessons = [(tmp_path / "a.jpg", "a & b=ü"), (saved(image)[:900], "a"), ("gone.jpg", "a"), (picture(1), "7")]
    assert both.agree(lambda it: it.learn_many(lessons, snapshot=False)).lessons == 2
    both.agree(lambda it: it.learn(picture(3), "a + b", id=5))
    both.agree(lambda it: (it.unlearn([picture(1)], "7"), it.labels))


def test_regions_answer_alike(twins):
    left, right = ({"left": start, "top": 0, "right": start + 0.5, "bottom": 1} for start in (0, 0.5))
    both = twins("resnet18", regions={"left": left, "right": right})
    for region in ("left", "right"):
        both.agree(lambda it, region=region: it.learn(picture(0), region, region=region))
    assert both.agree(lambda it: it.predict(picture(0))).regions["right"].best == "right"
    both.agree(lambda it: (it.configure(regions={}, crop=left), it.embed(picture(1)), it.status()))


@pytest.mark.slow
def test_every_form_of_sound_gives_the_same_answer(twins):
    both = twins("whisper-tiny")
    noise = np.random.default_rng(0).normal(size=(22_050, 2))
    for sample in [(noise / 8, 44_100), ((noise[:, 0] * 3000).astype(np.int16), 16_000)]:
        both.agree(lambda it, s=sample: it.embed(s))
    both.refuse(lambda it: it.predict((np.full(8000, np.nan), 16_000)))
    both.refuse(lambda it: it.predict((noise, 5)))
    silence = np.zeros(8000), 16_000
    assert "silence" in both.agree(lambda it: it.predict(silence)).reason
    both.refuse(lambda it: it.learn(silence, "quiet"))


def test_a_backup_comes_down_and_goes_up_again(twins, server, name, tmp_path):
    remote = twins().remote
    remote.learn_many([([1, 0], "a"), ([0, 1], "b")])
    scores = remote.predict([1, 2]).scores
    remote.backup(tmp_path / "copy")
    remote.learn([1, 2], "c")
    with pytest.raises(StateError, match="exists"):
        remote.restore(tmp_path / "copy")
    remote.restore(tmp_path / "copy", replace=True)
    assert remote.predict([1, 2]).scores == scores
    Learner.restore(tmp_path / "copy", tmp_path / "moved.db")
    with Learner(tmp_path / "moved.db") as moved:
        assert moved.predict([1, 2]).scores == scores

    with pytest.raises(InputError, match="is no backup"):
        remote.backup(tmp_path / "moved.db")
    remote.backup(tmp_path / "copy")
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="no backup"):
        remote.backup(tmp_path / "thesis.txt")
    with pytest.raises(InputError, match="cannot be restored"):
        remote.restore(tmp_path / "thesis.txt", replace=True)
    assert remote.predict([1, 2]).scores == scores

    remote.delete()
    assert not list(server.home.glob(f"{name}.*"))
    with pytest.raises(NotFoundError):
        remote.status()


def test_a_client_needs_only_the_standard_library():
    program = "import sys; sys.path.insert(0, sys.argv[1]); from edge_cl import Client; Client('localhost', 'a')"
    subprocess.run([sys.executable, "-S", "-I", "-c", program, Path(edge_cl.__file__).parents[1]], check=True)


def test_proxy_settings_are_ignored(server, name, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for variable in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        client = Client(server.url, name)
    with client, pytest.raises(NotFoundError):  # the server's own answer: the proxy is gone
        client.status()


def test_a_missing_server_and_a_closed_client_are_explained(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(StateError, match="Cannot reach"):
            Client(f"127.0.0.1:{unused.getsockname()[1]}", "a", backbone="table")
    with pytest.raises(InputError, match="address"):
        Client("ftp://127.0.0.1", "a")
    with Client(server.url, "a") as client:
        pass
    with pytest.raises(StateError, match="closed"):
        client.status()


@pytest.mark.parametrize("ending", ["/", "/v1", "/v1/learners/"])
def test_the_address_may_include_the_start_of_the_routes(server, name, ending):
    with Client(server.url + ending, name, backbone="embedding") as client:
        client.learn([1, 0], "east")
        assert client.labels == {"east": 1}

"""The ways to send arguments and samples, and what is refused."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from edge_cl import Client, Learner
from edge_cl.kinds import KIND_NAMES
from tests.server.support import connect, events, ok, picture, refused, saved
from tests.servers import COMMAND
from tests.support import clusters

CURL = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


def test_a_vector_can_be_sent_in_every_unambiguous_way(http, create):
    path = create()
    ways = [
        {"json": {"vector": [3, 4], "label": "7"}},
        {"json": {"sample": [3, 4], "label": "7"}},
        {"json": {"sample": {"vector": [3, 4]}, "label": "7"}},
        {"json": {"vector": [3, 4], "text": None, "id": None}, "params": {"label": "7"}},
        {"json": [3, 4], "params": {"label": "7"}},
        {"content": b'{"vector": [3, 4], "label": "7"}', "headers": CURL},
        {"content": '{"vector": [3, 4], "label": "7"}'.encode("utf-16"), "headers": JSON},
        {"content": b'\xef\xbb\xbf{"vector": [3, 4], "label": "7"}'},
        {"content": b"[3, 4]", "headers": CURL, "params": {"label": "7"}},
        {"data": {"vector": "[3, 4]", "label": "7"}},
        {"files": {"vector": (None, "[3, 4]"), "label": (None, "7")}},
    ]
    for way in ways:
        ok(http.post(f"{path}/learn", **way))
    assert ok(http.get(f"{path}/labels")) == {"7": len(ways)}
    assert ok(http.post(f"{path}/predict?remember=false", json=[3, 4]))["id"] is None
    assert len(ok(http.post(f"{path}/undo"))) == 1
    assert len(ok(http.post(f"{path}/undo?steps=2", headers=JSON))) == 2
    assert len(ok(http.get(f"{path}/history?limit=3"))) == 3


def test_text_can_be_sent_in_every_unambiguous_way(http, create):
    path = create("minilm", task="rank")
    text = "[Köln] a=b & c+d"
    expected = ok(http.post(f"{path}/embed", json={"text": text}))
    for way in [
        {"json": text},
        {"content": text.encode(), "headers": CURL},
        {"data": {"text": text}},
        {"files": {"file": ("a.txt", text.encode("utf-16"))}},
    ]:
        assert ok(http.post(f"{path}/embed", **way)) == expected
    ok(http.post(f"{path}/learn?label=true", content=text))
    ranked = ok(http.post(f"{path}/rank", json={"samples": ["tax law", {"text": text}]}))
    assert sorted(item["index"] for item in ranked) == [0, 1]
    ok(http.post(f"{path}/feedback", data={"id": ranked[0]["id"], "label": "false"}))
    assert ok(http.get(f"{path}/labels")) == {"true": 1, "false": 1}
    assert "takes text" in refused(http.post(f"{path}/predict", content=saved(picture(0))), 422)


def test_a_row_with_one_column_called_text_is_a_row(http, create):
    path = create("table", task="rank")
    ok(http.post(f"{path}/learn", json={"row": {"text": "a"}, "label": True}))
    assert len(ok(http.post(f"{path}/rank", json=[{"text": "a"}, {"row": {"text": "b"}}]))) == 2


def test_bad_lessons_of_an_import_are_listed_by_their_place(http, create):
    path = create()
    lessons = [{"vector": [1, 0], "label": "a"}, {"text": "hi", "label": "a"}, 5, [[0, 1], "b"], {"vector": [1, 1]}]
    imported = ok(http.post(f"{path}/learn_many", json={"lessons": lessons}))
    assert imported["lessons"] == 2
    reasons = {item["index"]: item["reason"] for item in imported["skipped"]}
    assert reasons.keys() == {1, 2, 4}
    assert "takes a vector" in reasons[1]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"vector": [NaN, 1], "label": "a"}', "finite"),
        (b'{"vector": [1e999, 1], "label": "a"}', "finite"),
        (b'{"vector": [1, 2, 3], "label": "a"}', "3"),
        (b'{"vector": [1, 0], "label": ""}', "empty"),
        (b'{"vector": [1, 0], "label": "\\ud800"}', "unprintable"),
        (b'{"vector": [1, 0], "\\ud800": 1}', "not an argument"),
        (b'{"vector": [1, 0], "lable": "a"}', "'lable' is not an argument"),
        (b'{"vector": [1, 0]}', "'label' is missing"),
        (b'{"vector": [1, 0], "row": [1, 0], "label": "a"}', "got 2"),
        (b'{"text": "hello", "label": "a"}', "takes a vector"),
        (b'{"label": "a"}', "got none"),
        (b'{"vector": [1, 0], "label": "a"', "not valid JSON"),
        (b'{"vector": [' + b"9" * 5000 + b"]}", "digits"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF", "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_explained_and_changes_nothing(http, create, body, words):
    path = create()
    ok(http.post(f"{path}/learn", json={"vector": [1, 0], "label": "a"}))
    before = ok(http.get(path)), ok(http.get(f"{path}/history"))
    assert words in refused(http.post(f"{path}/learn", content=body, headers=JSON), 422)
    assert (ok(http.get(path)), ok(http.get(f"{path}/history"))) == before


def test_a_form_spells_a_list_by_repeating_and_no_label_as_unknown(http, create):
    path = create()
    for number in range(3):
        ok(http.post(f"{path}/learn?label=a&id={number}", json=[1, number]))
    for query, expected in [("ids=1", ["1"]), ("ids=0&ids=2", ["2", "0"]), ('ids=["0",1]', ["1", "0"])]:
        assert [lesson["id"] for lesson in ok(http.get(f"{path}/lessons?{query}"))] == expected
    answer = ok(http.post(f"{path}/predict", json=[-1, 0]))["id"]
    assert "missing" in refused(http.post(f"{path}/feedback?id={answer}"), 422)
    assert "both" in refused(http.post(f"{path}/feedback?id={answer}&label=a&unknown=true"), 422)
    ok(http.post(f"{path}/feedback?id={answer}&unknown=true"))
    assert [lesson["label"] for lesson in ok(http.get(f"{path}/lessons?limit=2"))] == [None, "a"]
    assert "integer" in refused(http.get(f"{path}/lessons?limit=some"), 422)


def test_a_window_of_motion_is_json_or_a_table(http, create):
    embed, window = f"{create('motion')}/embed", [[step % 3, step % 5 / 2] for step in range(20)]
    expected = ok(http.post(embed, json={"motion": window}))
    table = "x,y\n" + "".join(f"{x},{y}\n" for x, y in window)
    for way in [{"json": window}, {"content": table, "headers": CURL}, {"files": {"file": table}}]:
        assert ok(http.post(embed, **way)) == expected
    refused(http.post(embed, json={"motion": __file__}), 422)


def test_malformed_forms_and_queries_are_refused(http, create):
    path = create()
    cut_short = b'--x\r\nContent-Disposition: form-data; name="label"\r\n\r\na'
    for kind, body in [("; boundary=x", cut_short), ("; boundary=x", b"nonsense"), ("", cut_short)]:
        response = http.post(f"{path}/learn", content=body, headers={"Content-Type": f"multipart/form-data{kind}"})
        assert "malformed" in refused(response, 422)
    assert "UTF-8" in refused(http.post(f"{path}/learn?label=%FF", json=[1, 0]), 422)
    assert "2 times" in refused(http.post(f"{path}/learn?label=a", json={"vector": [1, 0], "label": "b"}), 422)
    assert "boolean" in refused(http.post(f"{path}/predict?remember=perhaps", json=[1, 0]), 422)


def test_a_query_as_curl_sends_it_may_hold_any_letter(server, http, create):
    path = create()

    def send(label):
        with connect(server.url) as connection:
            head = f"POST {path}/learn?label={label} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5"
            connection.sendall(f"{head}\r\nConnection: close\r\n\r\n[1,0]".encode())
            return connection.makefile("rb").read()

    assert send("Grün%20語").startswith(b"HTTP/1.1 200")
    assert b'{"error": "InputError", "message"' in send("two words")
    assert ok(http.get(f"{path}/labels")) == {"Grün 語": 1}


def test_text_sent_to_a_picture_learner_is_never_opened_as_a_path(http, create, tmp_path):
    path = create("dinov2-small")
    photo = tmp_path / "private.jpg"
    photo.write_bytes(saved(picture(0)))
    file = str(photo)
    for way in [
        {"json": {"text": file}},
        {"json": {"vector": file}},
        {"json": {"sample": file}},
        {"json": {"sample": {"sample": file}}},
        {"json": {"file": file}},
        {"json": {"file": [file]}},
        {"json": file},
        {"params": {"file": file}},
        {"data": {"sample": file}},
        {"content": file},
        {"files": {"file": (None, file)}},
    ]:
        refused(http.post(f"{path}/predict", **way), 422)
    refused(http.post(f"{path}/unlearn", json={"samples": [file], "label": "a"}), 422)
    imported = ok(http.post(f"{path}/learn_many", json=[[file, "a"], {"text": file, "label": "a"}]))
    assert (imported["lessons"], len(imported["skipped"])) == (0, 2)
    assert "damaged" in refused(http.post(f"{path}/learn?label=a", content=photo.read_bytes()[:700]), 422)
    assert ok(http.get(path))["lessons"] == 0


def test_a_device_file_is_neither_taken_nor_shown(server, http, create, name, tmp_path):
    profile = tmp_path / "mine.toml"
    profile.write_text("threads = 1")
    for settings in [
        {"backbone": str(tmp_path)},
        {"backbone": ["table"]},
        {"backbone": "table", "device": str(profile)},
    ]:
        assert "no path" in refused(http.put(f"/v1/learners/{name}", json=settings), 422)
    assert "no path" in refused(http.post(f"{create(suffix='-other')}/configure", json={"device": str(profile)}), 422)

    Learner(server.home / f"{name}.db", backbone="table", device=profile).close()
    assert ok(http.get(f"/v1/learners/{name}"))["device"] == "mine.toml"
    backup = http.get(f"/v1/learners/{name}/backup").content
    assert "no path" in refused(http.post(f"/v1/learners/{name}-new/restore", content=backup), 422)
    ok(http.post(f"/v1/learners/{name}/restore", files={"file": backup}, data={"replace": "true"}))

    profile.unlink()
    message = http.post(f"/v1/learners/{name}/configure", json={"undo_depth": 5}).json()["message"]
    assert "mine.toml" in message
    assert str(tmp_path) not in message


def test_put_can_be_repeated_but_not_contradicted(http, create, name):
    path = create(max_decay=0.1)
    assert http.put(path, json={"backbone": "embedding", "max_decay": 0.1}).status_code == 200
    assert ok(http.put(path, json={"undo_depth": 7}))["undo_depth"] == 7
    refused(http.put(path, json={"backbone": "table"}), 409, "StateError")
    assert f"at {name}-new.db, and a new one needs a backbone" in refused(http.put(f"{path}-new"), 422)
    refused(http.put(f"{path}-new", json={"backbone": "table", "task": "guess"}), 422)
    refused(http.get(f"{path}-new"), 404, "NotFoundError")


def test_wrong_routes_and_names_have_the_one_shape(http, create):
    path = create()
    refused(http.delete(f"{path}/"), 404, "NotFoundError")
    refused(http.post(f"{path}/dance"), 404, "NotFoundError")
    assert "Send a POST" in refused(http.get(f"{path}/undo"), 405)
    assert path.rpartition("/")[2] in [listed["name"] for listed in ok(http.get("/v1/learners/"))]
    for name in ("%2E%2E", ".server.json", "a%00", "a b", "x" * 101):
        assert "cannot name" in refused(http.put(f"/v1/learners/{name}", json={"backbone": "table"}), 422)
    ok(http.get(path))


def test_damaged_files_are_listed_and_can_be_deleted(server, http, create, name):
    create()
    (server.home / f"{name}-junk.db").write_bytes(b"junk" * 2000)
    (server.home / f"{name}-empty.db").touch()
    Learner(server.home / f"{name}-edited.db", backbone="table").close()
    with closing(sqlite3.connect(server.home / f"{name}-edited.db")) as database, database:
        database.execute("UPDATE meta SET value = '{\"x\": 1}' WHERE key = 'settings'")
    listed = {entry["name"]: entry for entry in ok(http.get("/v1/learners"))}
    assert (listed[name]["kind"], listed[name]["error"]) == ("vector", None)
    assert f'edge_cl_learner_up{{learner="{name}-junk"}} 0.0' in http.get("/metrics").text
    for damaged in (f"{name}-junk", f"{name}-empty", f"{name}-edited"):
        assert str(server.home) not in listed[damaged]["error"]["message"]
        assert http.get(f"/v1/learners/{damaged}").status_code == 409
        ok(http.delete(f"/v1/learners/{damaged}"))


def test_python_the_command_and_http_give_the_same_scores_for_a_photo(server, http, name, tmp_path):
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(saved(picture(9, (640, 480))))
    with Learner(server.home / f"{name}.db", backbone="dinov2-small") as learner:
        learner.learn_many((picture(seed), "abc"[seed % 3]) for seed in range(6))
        scores = learner.predict(photo).scores
    assert len(set(scores.values())) == 3
    path = f"/v1/learners/{name}/predict"
    assert ok(http.post(path, content=photo.read_bytes(), headers=CURL))["scores"] == scores
    assert ok(http.post(path, files={"file": photo.read_bytes()}))["scores"] == scores
    assert ok(http.post(path, files={"file": (None, photo.read_bytes())}))["scores"] == scores  # with no file name
    with Client(server.url, name) as client:
        assert client.predict(photo).scores == scores
    printed = subprocess.check_output([*COMMAND, "predict", name, photo, "--json", "--home", server.home], text=True)
    assert json.loads(re.search(r'"scores": (\{.*?\})', printed)[1]) == scores


def test_changes_reach_the_event_stream_and_the_metrics(http, create, name):
    with http.stream("GET", "/v1/events") as response:
        stream = events(response)
        assert next(stream) == {"type": "ready"}
        path = create()
        for _ in range(2):
            ok(http.post(f"{path}/learn", json={"vector": [1, 0], "label": "a", "id": "retried"}))
        ok(http.post(f"{path}/predict", json=[1, 0]))
        assert f'edge_cl_lessons_total{{learner="{name}"}} 1.0' in http.get("/metrics").text
        ok(http.delete(path))
        assert [next(stream) for _ in range(3)] == [
            {"type": "changed", "learner": name, "verb": verb} for verb in ("create", "learn", "delete")
        ]
    metrics = http.get("/metrics").text
    assert f'"{name}"' not in metrics
    assert 'edge_cl_requests_total{route="predict",status="200"}' in metrics


@pytest.mark.parametrize("action", ["warn", "hold"])
def test_an_alarm_reaches_the_event_stream(http, create, name, action):
    path = create(on_drift=action)
    x, y = clusters(200)
    lessons = [[x[i].tolist(), str((y[i] + (i >= 120)) % 3)] for i in range(200)]
    with http.stream("GET", "/v1/events") as response:
        stream = events(response)
        next(stream)
        http.post(f"{path}/learn_many", json=lessons)
        alarm = ok(http.get(path))["alarm"]
        assert alarm["action"] == action
        told = next(event for event in stream if event["type"] == "alarm")
        # Since the first was told, later alarms may have added labels, and later lessons would be lost too.
        first = {"labels": alarm["labels"][: max(len(told["labels"]), 2)], "lessons": told["lessons"]}
        assert told == {"type": "alarm", "learner": name, **alarm, **first}


def test_each_kind_has_one_default_backbone(http):
    offered = ok(http.get("/v1/backbones"))
    assert sorted(entry["kind"] for entry in offered if entry["default"]) == sorted(KIND_NAMES)
    assert next(entry for entry in offered if entry["name"] == "table")["cached"]


def test_plain_text_may_begin_with_a_brace(http, create):
    embed, plain = f"{create('minilm')}/embed", {"Content-Type": "text/plain;charset=UTF-8"}
    text = "{name} lost a card"
    expected = ok(http.post(embed, json={"text": text}))
    assert ok(http.post(embed, content=text, headers=plain)) == expected
    assert ok(http.post(embed, content=json.dumps({"text": text}, indent=1), headers=plain)) == expected
    assert "not valid JSON" in refused(http.post(embed, content="{text: lost a card}", headers=CURL), 422)

"""Dropped files are read by the reader of `edge-cl learn`, and taught a step at a time."""

import io
import zipfile
from contextlib import closing

import httpx
import pytest
from fastapi.testclient import TestClient

from edge_cl import Client, InputError, Learner, StateError
from edge_cl.home import Home
from edge_cl.server import imports
from edge_cl.server.app import create_app
from edge_cl.server.gate import Access
from edge_cl.server.service import Service
from tests.servers import serve

pytestmark = pytest.mark.slow

TABLE = "when;x;room;state\n" + "".join(f"10:{n:02};{n % 2 * 9},5;hall;{('off', 'on')[n % 2]}\n" for n in range(20))


def recording(level, header="x,y", rows=30):
    return header + "".join(f"\n{level + n % 3},{n % 5}" for n in range(rows))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture
def drop(server, request):
    """Upload files for a new learner. Give a client of it, and the function that asks about the import."""
    name = request.node.name[5:40].partition("[")[0]
    with httpx.Client(base_url=f"{server.url}/v1/learners/{name}", trust_env=False, timeout=60) as http:

        def drop(backbone, files):
            learner = Client(server.url, name, backbone=backbone)
            request.addfinalizer(learner.close)
            path = f"imports/{http.post('imports').json()['id']}"
            for file, content in files.items():
                http.post(f"{path}/files", params={"name": file}, content=content).raise_for_status()

            def ask(step, status=200, **options):
                reply = http.delete(path) if step == "end" else http.post(f"{path}/{step}", json=options)
                assert reply.status_code == status, reply.text
                return reply.json()

            return learner, ask

        yield drop


def test_a_table_is_shown_before_it_is_taught_and_counts_once(drop, tmp_path):
    learner, ask = drop("table", {"log.csv": TABLE})
    shown = ask("preview")
    assert shown["summary"][1:] == ["Labels: state", "Numbers: x", "Categories: room", "Left out: when (clock)"]
    assert (shown["labels"], shown["complete"], learner.labels) == ({"off": 10, "on": 10}, True, {})
    assert ask("teach") == ask("teach")
    (tmp_path / "log.csv").write_text(TABLE)
    with Learner(backbone="table") as local:
        assert local.preview_files(tmp_path / "log.csv").summary == shown["summary"]
        assert local.learn_files(tmp_path / "log.csv").labels == learner.labels == {"off": 10, "on": 10}
        assert local.predict({"x": 9}).scores == learner.predict({"x": 9}).scores
        with pytest.raises(InputError, match="no option 'seperator'"):
            local.learn_files(tmp_path / "log.csv", seperator=";")
    assert learner.learn_files([tmp_path / "log.csv"], label="on").labels == {"on": 20}
    ask("end")
    ask("teach", 404)


def test_a_choice_settles_a_problem(drop):
    files = {f"set/{split}/{label}/1.csv": recording(ord(label)) for split in ("train", "test") for label in "ab"}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    for upload in files, {"set.zip": archive.getvalue()}:
        _, ask = drop("motion", upload)
        shown = ask("preview")
        assert "one level down" in shown["problem"]
        assert "--" not in shown["problem"]
        found = [ask("preview", **choice["options"])["labels"] for choice in shown["choices"]]
        assert found == [{"a": 1, "b": 1}, {"test": 2, "train": 2}, {"a": 2, "b": 2}]


def test_a_stray_table_does_not_decide_a_folders_channels(drop):
    files = {f"moves/{label}/{n}.csv": recording(ord(label) + n) for label in "ab" for n in range(2)}
    learner, ask = drop("motion", {"moves/a/0-index.csv": "take,seconds kept\n1,7\n2,4\n3,9\n"} | files)
    taught = ask("teach")
    assert (taught["labels"], taught["skips"], learner.status().columns) == ({"a": 2, "b": 2}, 1, ["x", "y"])


def test_an_import_goes_on_after_an_error_and_follows_a_rename(home, monkeypatch):
    def refuse(_, lessons, *__, **___):
        next(lessons)
        raise StateError("Not now.")

    monkeypatch.setattr(imports, "_STEP_SECONDS", 0)
    base = "http://localhost/v1/learners"
    with closing(Service(Home(home))) as service, TestClient(create_app(service, Access()), base) as http:
        http.put("plug", json={"backbone": "table"})
        path = f"plug/imports/{http.post('plug/imports').json()['id']}"
        http.post(f"{path}/files?name=log.csv", content=TABLE + "10:59;oops;hall;on\n")
        assert [http.post(f"{path}/teach").json()["lessons"] for _ in range(2)] == [1, 2]
        http.post("plug/rename", json={"old": "on", "new": "running"})
        with monkeypatch.context() as broken:
            broken.setattr(Learner, "learn_many", refuse)
            assert http.post(f"{path}/teach").status_code == 409
        taught = [http.post(f"{path}/teach").json() for _ in range(22)][-1]
        assert (taught["done"], taught["skips"], taught["total"]) == (True, 1, 21)
        assert http.get("plug/labels").json() == {"off": 10, "running": 10}


def test_a_table_cannot_name_a_file_of_the_server(drop, tmp_path):
    (secret := tmp_path / "secret.csv").write_text(recording(0))
    rows = f"file,label\nown.csv,a\n{secret},b\n../../../../..{secret},b\n"
    _, ask = drop("motion", {"all/list.csv": rows, "all/own.csv": recording(5)})
    shown = ask("preview", folder="all/list.csv")
    assert (shown["labels"], len(shown["skipped"])) == ({"a": 1}, 2)
    assert ask("preview", folder=str(secret))["problem"]

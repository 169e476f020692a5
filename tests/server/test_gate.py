"""Who may ask, and the page's headers."""

import mimetypes
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from edge_cl import BackboneError, Client, InputError, Learner
from edge_cl.backbones import pull
from edge_cl.devices import load_profile
from edge_cl.home import Home
from edge_cl.server.app import create_app
from edge_cl.server.gate import Access
from edge_cl.server.responses import problem
from edge_cl.server.service import Service
from tests.server.support import connect, ok, picture, refused, saved


@pytest.mark.parametrize("host", ["localhost:1", "127.0.0.1", "[::1]:8470", "LOCALHOST.", "pi.example:443"])
def test_the_servers_own_names_are_answered(http, host):
    ok(http.get("/v1/backbones", headers={"Host": host}))


@pytest.mark.parametrize(
    "host", ["other.example", "127.0.0.1.other.example", "localhost.other.example", "pi.local", "["]
)
def test_other_names_are_refused(http, host):
    for path in ("/", "/v1/learners"):
        assert "--allow-host" in refused(http.get(path, headers={"Host": host}), 403)


def test_only_the_servers_own_page_may_teach(server, http, create):
    path = create()

    def teach(**headers):
        return http.post(f"{path}/learn?label=a", content="[1, 0]", headers=headers)

    for origin in ("http://other.example", "null", "http://127.0.0.1:1", ""):
        refused(teach(Origin=origin), 403)
    refused(http.get(f"{path}/backup", headers={"Sec-Fetch-Site": "cross-site"}), 403)
    assert ok(http.get(path))["lessons"] == 0
    ok(teach(Origin=server.url))
    ok(teach(Origin="https://pi.example"))  # through a reverse proxy
    assert http.get("/", headers={"Sec-Fetch-Site": "cross-site"}).is_success  # a link to the page


@pytest.mark.parametrize(("path", "kind"), [("/", "html"), ("/docs", "html"), ("/page/icon.svg", "svg")])
def test_the_page_may_load_nothing_from_elsewhere(http, path, kind):
    response = http.get(path)
    assert kind in response.headers["Content-Type"]
    sources = {word for rule in response.headers["Content-Security-Policy"].split(";") for word in rule.split()[1:]}
    assert {source for source in sources if "sha256-" not in source} == {"'none'", "'self'", "blob:", "data:"}
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_the_headers_of_home_assistants_ingress_earn_no_trust_outside_the_app(http):
    ingress = {"X-Ingress-Path": "/api/hassio_ingress/abc", "X-Hass-Source": "core.ingress"}
    refused(http.get("/v1/learners", headers=ingress | {"Host": "homeassistant.local:8123"}), 403)
    refused(http.get("/v1/cameras", headers=ingress), 404, "NotFoundError")


def test_a_prefix_may_be_left_on_or_stripped_and_the_token_is_needed_either_way(home):
    service = Service(Home(home))
    app = create_app(service, Access("secret", prefix="my/edge/"))
    with closing(service), TestClient(app, "http://localhost") as client:
        for prefix in ("/my/edge", ""):
            assert "<html" in client.get(prefix).text
            refused(client.get(f"{prefix}/v1/learners"), 401)
            assert ok(client.get(f"{prefix}/v1/learners", headers={"Authorization": "Bearer secret"})) == []
        refused(client.get("/my/edgev1/learners", headers={"Authorization": "Bearer secret"}), 404, "NotFoundError")


@pytest.mark.parametrize("path", ["/page/../app.py", "/page/%2e%2e/app.py", "/page/%00", "/page/" + "x" * 300])
def test_only_the_pages_files_are_served(server, path):
    with connect(server.url) as connection:
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 404"


def test_the_app_answers_a_lifespan_and_calls_a_script_a_script_whatever_the_system_says(home):
    mimetypes.add_type("text/plain", ".js")  # as Windows' registry may
    service = Service(Home(home))
    with closing(service), TestClient(create_app(service, Access()), "http://localhost") as client:
        assert client.get("/page/js/main.js").headers["Content-Type"].startswith("text/javascript")


def test_the_schema_describes_every_verb(http):
    paths = ok(http.get("/openapi.json"))["paths"]
    verbs = {verb for verb in dir(Client) if not verb.startswith("_")}
    verbs -= {"close", "kind", "task", "status", "delete", "learn_files", "preview_files"}  # the last two are imports/
    assert {path.rpartition("/")[2] for path in paths if path.startswith("/v1/learners/{name}/")} >= verbs
    for operation in (operation for methods in paths.values() for operation in methods.values()):
        assert operation["description"]
        assert "4XX" in operation["responses"]
        assert "422" not in operation["responses"]  # FastAPI's own shape, which is never sent


def test_errors_keep_the_senders_text_but_not_the_devices_folders():
    learner, model = Path("/home/a user/learners/a.db"), Path("/opt/my models/mine")
    for error, message in [
        (
            InputError(f"No learner at {learner}, for '/my/label'.", path=learner),
            "No learner at a.db, for '/my/label'.",
        ),
        (
            BackboneError(f"The files in {model} (open '{model}/y.onnx').", path=model),
            "The files in mine (open 'mine/y.onnx').",
        ),
        (InputError("Use PUT /v1/learners/a. See /docs."), "Use PUT /v1/learners/a. See /docs."),
    ]:
        assert problem(error).message == message


def test_refused_files_are_named_without_the_home_folder(server, http, create):
    path = create()
    backup = http.get(f"{path}/backup").content
    for route, content in [
        ("/restore", backup),
        ("-new/restore", b"junk" * 2000),
        ("-new/restore", backup[: len(backup) // 2]),
        ("-new/restore", b""),
        ("/merge", b"junk" * 2000),
        ("/merge", backup[: len(backup) // 2]),
        ("/merge?other=nobody", b""),
        ("/reteach?name=other", b""),
        ("/freeze?format=frigate", b""),
    ]:
        response = http.post(path + route, content=content)
        assert response.is_client_error
        assert str(server.home) not in response.json()["message"]


def test_a_model_folder_that_is_damaged_or_gone_is_named_without_its_place(server, http, name, tmp_path):
    folder = shutil.copytree(pull("mobilenet-v3-small", load_profile()), tmp_path / "my models" / "mine")
    Learner(server.home / f"{name}.db", backbone=folder).close()
    shutil.copy(server.home / f"{name}.db", server.home / f"{name}-later.db")
    next(folder.glob("*.npz")).write_bytes(b"junk")
    damaged = refused(http.post(f"/v1/learners/{name}/embed", content=saved(picture(0))), 503, "BackboneError")
    assert damaged.startswith("mine/")
    shutil.rmtree(folder)
    assert refused(http.get(f"/v1/learners/{name}-later"), 503, "BackboneError").startswith("mine is not")

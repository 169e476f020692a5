"""Starting and stopping, and servers that are set up in their own way."""

import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from edge_cl import BackboneError, Client, InputError, Learner, StateError
from edge_cl.cli import main
from edge_cl.errors import StorageError
from edge_cl.home import Home
from tests.server.support import connect, events, ok, picture, refused, saved
from tests.servers import COMMAND, PATIENCE, serve, wait_for
from tests.support import clusters, require

TOKEN = "a-long-secret"


def http_for(server, **options):
    return httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False, **options)


def test_with_a_token_it_answers_only_its_holders_and_stops_cleanly(home):
    with serve(home, env={"EDGE_CL_TOKEN": TOKEN}) as server, http_for(server, verify=False) as http:
        assert ok(http.get("/healthz"))["token_required"]
        assert http.get("/").is_success
        for path in ("/v1/learners", "/v1/events", "/metrics", f"/v1/learners?token={TOKEN}"):
            refused(http.get(path), 401)
        assert "wrong" in refused(http.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}x"}), 401)
        with pytest.raises(InputError, match="token"):
            Client(server.url, "a", backbone="embedding")

        found = Home(home).server()
        with Client(found.url, "a", found.token, backbone="embedding") as client:
            answer = client.predict([1, 0])
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "pi.local"}
        with http.stream("GET", "/v1/events", headers=headers) as response:
            stream = events(response)
            assert next(stream) == {"type": "ready"}
            server.process.send_signal(signal.SIGTERM)
            assert list(stream) == []
        assert server.process.wait(PATIENCE) == 0
        assert server.log.read_text().count("\n") == 2
        assert TOKEN not in server.log.read_text()
    assert Home(home).server() is None
    with Learner(home / "a.db") as learner:
        assert not learner.feedback(answer.id, "saved at the stop").repeated


@pytest.mark.slow
def test_a_start_that_cannot_work_is_explained(capsys, tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, words in [
            (["--host", "0.0.0.0"], "token is required"),
            (["--port", str(taken.getsockname()[1])], "another --port"),
            (["--token", "two words"], "no spaces"),
            (["--certificate", str(tmp_path / "junk.pem")], "PEM"),
            (["--device", "toaster"], "no device profile"),
        ]:
            with pytest.raises(SystemExit) as ended:
                main(["serve", "--port", "0", *options])
            assert ended.value.code == 1
            assert words in capsys.readouterr().err


@pytest.mark.slow
def test_after_a_kill_nothing_is_lost_and_the_stale_record_is_harmless(home):
    with serve(home) as server, Client(server.url, "a", backbone="embedding") as client:
        client.learn([1, 0], "kept")
        server.process.kill()
        server.process.wait()
    assert Home(home).server() is None
    assert "kept" in subprocess.check_output([*COMMAND, "status", "a"], text=True)
    (home / ".scratch-0123456789ab").mkdir()
    with serve(home) as server, Client(server.url, "a") as client:
        assert client.labels == {"kept": 1}
        assert not (home / ".scratch-0123456789ab").exists()


@pytest.mark.slow
def test_a_stop_does_not_wait_for_a_stalled_upload(home):
    with serve(home) as server, connect(server.url) as connection:
        head = "POST /v1/learners/a/learn HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nExpect: 100-continue"
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert b"100 Continue" in connection.recv(100)
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        assert connection.recv(12) == b"HTTP/1.1 409"
        assert "Traceback" not in server.log.read_text()


@pytest.mark.slow
def test_https_with_a_self_signed_certificate_opens_in_the_browser_and_serves_commands(home, tmp_path):
    require(shutil.which("openssl"), "needs openssl")
    for name in ("own", "other"):
        command = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=pi.local -keyout {name}.key -out {name}.pem"
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    options = "--certificate", tmp_path / "own.pem", "--key", tmp_path / "own.key", "--token", TOKEN, "--open"
    with serve(home, *options, env={"BROWSER": "echo opened %s"}) as server:
        assert server.url.startswith("https://")
        wait_for(lambda: f"opened {server.url}" in server.log.read_text(), "the browser")
        with Client(server.url, "a", TOKEN, certificate=tmp_path / "own.pem", backbone="embedding") as client:
            client.learn([1, 0], "secure")
        assert "secure" in subprocess.check_output([*COMMAND, "status", "a"], text=True)
        for certificate in (None, tmp_path / "other.pem"):
            with pytest.raises(StateError, match="CERTIFICATE_VERIFY_FAILED"):
                Client(server.url, "a", TOKEN, certificate=certificate, undo_depth=1)


@pytest.mark.slow
def test_without_a_network_a_first_use_is_503_and_leaves_no_learner(home, tmp_path):
    offline = {"EDGE_CL_MODELS": str(tmp_path / "models"), "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    with serve(home, env=offline | {"HF_HUB_CACHE": str(tmp_path / "hub")}) as server, http_for(server) as http:
        message = refused(http.put("/v1/learners/a", json={"backbone": "minilm"}), 503, "BackboneError")
        assert str(tmp_path) not in message
        with pytest.raises(BackboneError):
            Client(server.url, "a", backbone="minilm")
        assert ok(http.get("/v1/learners")) == []


@pytest.mark.slow
def test_a_first_download_shows_its_progress(home, tmp_path):
    def cached():
        return next(entry for entry in ok(http.get("/v1/backbones")) if entry["name"] == "minilm")["cached"]

    with serve(home, env={"EDGE_CL_MODELS": str(tmp_path / "models")}) as server, http_for(server) as http:
        assert not cached()
        with http.stream("GET", "/v1/events") as response:
            stream = events(response)
            next(stream)
            ok(http.put("/v1/learners/a", json={"backbone": "minilm"}))
            first = next(stream)
        assert (first["type"], first["backbone"]) == ("download", "minilm")
        assert first.keys() >= {"stage", "done", "total"}
        assert cached()


@pytest.mark.slow
def test_a_command_shows_the_download_that_the_server_makes_for_it(home, tmp_path):
    with serve(home, env={"EDGE_CL_MODELS": str(tmp_path / "models")}):
        ran = subprocess.run([*COMMAND, "create", "a", "--backbone", "minilm"], check=True, capture_output=True)
    assert b"minilm" in ran.stderr


@pytest.mark.slow
def test_a_learner_from_another_machine_shows_the_download_at_its_first_sample(home, tmp_path):
    home.mkdir()
    Learner(home / "a.db", backbone="minilm").close()
    with serve(home, env={"EDGE_CL_MODELS": str(tmp_path / "models")}) as server, http_for(server) as http:
        with http.stream("GET", "/v1/events") as response:
            stream = events(response)
            next(stream)
            ok(http.post("/v1/learners/a/learn", json={"text": "hello", "label": "greeting"}))
            first = next(stream)
        assert (first["type"], first["backbone"]) == ("download", "minilm")
    with serve(home, env={"EDGE_CL_MODELS": str(tmp_path / "others")}):
        ran = subprocess.run([*COMMAND, "predict", "a", "--text", "hello"], check=True, capture_output=True)
    assert b"minilm" in ran.stderr


@pytest.mark.slow
def test_on_a_full_disk_lessons_are_507_and_predictions_go_on(home):
    require(sys.platform == "linux", "needs prlimit")
    import resource

    with serve(home) as server, http_for(server) as http, Client(server.url, "a", backbone="embedding") as client:
        client.learn([1, 0], "a")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
        refused(http.post("/v1/learners/a/learn?label=b", json=[0, 1]), 507, "StorageError")
        refused(http.get("/v1/learners/a/backup"), 507, "StorageError")
        refused(http.post("/v1/learners/b/restore", content=bytes(100_000)), 507, "StorageError")
        with pytest.raises(StorageError):
            client.learn([0, 1], "b")
        assert client.predict([1, 0]).label == "a"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        client.learn([0, 1], "b")
        assert client.labels == {"a": 1, "b": 1}


@pytest.mark.slow
def test_eight_clients_and_commands_at_once_lose_nothing_and_learners_stay_apart(home, tmp_path):
    x, y = clusters(800, labels=2)
    names = {"straight": "ab", "opposite": "ba"}
    table = tmp_path / "lessons.jsonl"
    table.write_text("".join(f'{{"vector": {x[i].tolist()}, "label": "{"ab"[y[i]]}"}}\n' for i in range(20)))

    def teach_and_ask(number):
        name = list(names)[number % 2]
        with Client(server.url, name, backbone="embedding") as client:
            for i in range(100 * number, 100 * number + 100):
                if i % 3:
                    client.learn(x[i], names[name][y[i]], id=i)
                else:
                    client.feedback(client.predict(x[i]).id, names[name][y[i]])
                client.predict(x[i], remember=False)
            while not all(future.done() for future in running):  # however slowly the commands start
                client.predict(x[0])
                time.sleep(0.2)

    def command(*arguments):
        subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)

    with serve(home) as server, http_for(server) as http, ThreadPoolExecutor(12) as threads:
        ok(http.put("/v1/learners/straight", json={"backbone": "embedding"}))
        commands = [("learn", "straight", table), ("backup", "straight", tmp_path / "backup"), ("list",)]
        running = [threads.submit(command, *arguments) for arguments in commands]
        list(threads.map(teach_and_ask, range(8)))
        for future in running:
            future.result()
        for name, labels in names.items():
            with Client(server.url, name) as client:
                assert client.status().lessons == 400 + 20 * (name == "straight")
                assert [client.predict(x[i]).label for i in range(20)] == [labels[y[i]] for i in range(20)]
        assert not re.search(r'status="5', http.get("/metrics").text)


@pytest.mark.slow
def test_with_its_models_cached_a_whole_run_opens_no_outgoing_connection(home, tmp_path):
    require(shutil.which("strace"), "needs strace, which also sees what native libraries do")
    samples = {
        "dinov2-small": picture(0),
        "minilm": "a sentence",
        "whisper-tiny": (np.random.default_rng(0).normal(size=8000) / 8, 16_000),
    }
    for backbone in samples:
        Learner(backbone=backbone).close()
    (tmp_path / "a.jpg").write_bytes(saved(picture(1)))

    def traced(name):
        calls = "--trace=connect,sendto,sendmsg,sendmmsg"
        as_for_a_user = "env", "-u", "ORT_DISABLE_TELEMETRY"  # the tests set it, but the product must do so itself
        return [*as_for_a_user, "strace", "-D", "-f", "--seccomp-bpf", calls, "-o", tmp_path / name, *COMMAND]

    def addresses(name):
        return re.findall(r"sa_family=AF_INET.*", (tmp_path / name).read_text())

    teach = "learn", "photos", tmp_path / "a.jpg", "--label", "a"
    subprocess.run([*traced("alone"), *teach], check=True, capture_output=True)
    with serve(home, command=traced("server")) as server, http_for(server) as http:
        for backbone, sample in samples.items():
            with Client(server.url, backbone, backbone=backbone) as client:
                client.learn(sample, "a")
                assert client.predict(sample).best == "a"
        for path in ("/", "/docs", "/openapi.json", "/metrics", "/v1/backbones", "/v1/learners/photos/backup"):
            assert http.get(path).is_success
        subprocess.run([*traced("beside"), *teach], check=True, capture_output=True)
    assert addresses("alone") == addresses("server") == []
    # The trace does show a connection where there is one.
    assert addresses("beside")
    assert all('"127.0.0.1"' in address for address in addresses("beside"))

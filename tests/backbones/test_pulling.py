"""First use, against a local stand-in for Hugging Face that serves MiniLM's real files."""

import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.calibrate import published
from edge_cl.backbones import CATALOGUE, is_cached, models_folder, open_backbone, pull
from edge_cl.backbones.base import without_grid
from edge_cl.devices import load_profile
from edge_cl.errors import BackboneError
from export.folder import reference_picture

PROFILE = load_profile("desktop")
ENTRY = CATALOGUE["minilm"]
PICTURE = reference_picture(60, 80)
DINOV2_DOWNLOAD = "models--facebook--dinov2-small"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.file = self.path.partition(f"/resolve/{ENTRY.revision}/")[2]
        if self.server.refusals and self.command in self.server.refusals[0]:
            self.send_response(self.server.refusals.pop(0)[1])
            self.send_header("Retry-After", self.server.retry_after)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return False
        self.send_response(200 if self.file in self.server.files else 404)
        self.send_header("X-Repo-Commit", ENTRY.revision)
        self.send_header("ETag", ENTRY.files.get(self.file, ""))
        self.send_header("Content-Length", str(len(self.server.files.get(self.file, b""))))
        self.end_headers()
        return True

    def do_GET(self):
        if not self.do_HEAD():
            return
        self.server.sent.append(self.file)
        with suppress(ConnectionError):
            self.wfile.write(self.server.files.get(self.file, b""))

    def log_message(self, *_):
        pass


def use(monkeypatch, models, port):
    monkeypatch.setenv("EDGE_CL_MODELS", str(models))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    files = {file: published("minilm", file).read_bytes() for file in ENTRY.files}
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.sent, server.refusals, server.retry_after = files, [], [], "1"
        use(monkeypatch, tmp_path / "models", server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


@pytest.mark.slow
def test_first_use_reports_progress_and_its_folder_works_on_a_board_with_no_network(
    hub, dead_port, tmp_path, monkeypatch
):
    reports = []
    assert not is_cached("minilm", PROFILE)
    folder = pull("minilm", PROFILE, lambda *report: reports.append(report))
    done = [done for stage, done, total in reports if total == ENTRY.download_bytes]
    assert done == sorted(done)
    assert 0 == done[0] < sorted(set(done))[1] < done[-1] == sum(map(len, hub.files.values())) == ENTRY.download_bytes

    shutil.copytree(folder, tmp_path / "board" / folder.name)
    use(monkeypatch, tmp_path / "board", dead_port)
    assert is_cached("minilm", PROFILE)
    assert len(open_backbone("minilm", PROFILE).embed("hello").vector) == 384


def test_no_network_at_first_use_says_what_to_do(dead_port, tmp_path, monkeypatch):
    use(monkeypatch, tmp_path / "models", dead_port)
    with pytest.raises(BackboneError, match=r"could not be downloaded.*edge-cl pull"):
        open_backbone("minilm", PROFILE).load()
    assert not is_cached("minilm", PROFILE)


@pytest.fixture
def build_without_grid(dead_port, tmp_path, monkeypatch):
    """A board with no network and no downloads, whose picture model was built before there were grids."""
    downloads, built = models_folder() / "downloads", pull("dinov2-small", PROFILE)
    folder = shutil.copytree(built, tmp_path / "models" / built.name)
    manifest = json.loads((folder / "model.json").read_text())
    del manifest["grid"], manifest["graphs"][0]["grid_output"]
    (folder / "model.json").write_text(json.dumps(manifest))
    use(monkeypatch, tmp_path / "models", dead_port)
    return downloads


@pytest.mark.slow
def test_a_build_without_a_grid_serves_its_learners_and_is_rebuilt_for_new_ones(build_without_grid, tmp_path):
    with_grid = CATALOGUE["dinov2-small"].identity(PROFILE.input_size)
    assert open_backbone("dinov2-small", PROFILE, without_grid(with_grid)).embed(PICTURE).shape == (384,)
    with pytest.raises(BackboneError, match=r"out of date.*edge-cl pull"):
        open_backbone("dinov2-small", PROFILE, with_grid).embed(PICTURE)

    shutil.copytree(build_without_grid / DINOV2_DOWNLOAD, tmp_path / "models/downloads" / DINOV2_DOWNLOAD, True)
    assert open_backbone("dinov2-small", PROFILE, with_grid).embed(PICTURE).grid.shape == (8, 8, 128)
    assert open_backbone("dinov2-small", PROFILE).embed(PICTURE).grid.shape == (8, 8, 128)


def test_a_models_folder_that_cannot_be_written_is_named(dead_port, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    use(monkeypatch, tmp_path / "file" / "models", dead_port)
    with pytest.raises(BackboneError, match="EDGE_CL_MODELS"):
        open_backbone("minilm", PROFILE).load()


@pytest.mark.slow
def test_a_wrong_download_is_refused_and_the_next_try_is_fresh(hub):
    right = hub.files["tokenizer.json"]
    hub.files["tokenizer.json"] = right[::-1]
    with pytest.raises(BackboneError, match="wrong checksum"):
        pull("minilm", PROFILE)
    assert not is_cached("minilm", PROFILE)
    hub.files["tokenizer.json"] = right
    assert (pull("minilm", PROFILE) / "tokenizer.json").read_bytes() == right


@pytest.mark.slow
def test_a_busy_or_failing_hub_is_asked_again(hub):
    hub.refusals = [("HEAD", 429), ("HEAD", 503), ("GET", 500)]
    assert (pull("minilm", PROFILE) / "tokenizer.json").read_bytes() == hub.files["tokenizer.json"]
    assert not hub.refusals


@pytest.mark.slow
def test_a_hub_that_asks_for_an_hours_wait_is_not_waited_for(hub):
    hub.refusals, hub.retry_after = [("HEAD", 429)], "3600"
    with pytest.raises(BackboneError, match=r"429.*Try again later"):
        pull("minilm", PROFILE)


@pytest.mark.slow
def test_processes_that_pull_at_once_download_once(hub):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: pull("minilm", PROFILE), range(3)))) == 1
    assert sorted(hub.sent) == sorted(ENTRY.files)


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["Downloading", "Building"])
def test_a_killed_pull_does_not_spoil_the_next(hub, tmp_path, stage):
    def interrupt(now, done, total):
        if now.startswith(stage) and (done or not total):
            raise KeyboardInterrupt  # which kills the builder outright

    with pytest.raises(KeyboardInterrupt):
        pull("minilm", PROFILE, interrupt)
    assert len(open_backbone("minilm", PROFILE).embed("hello").vector) == 384
    assert not [*(tmp_path / "models").glob(".minilm-onnx.*"), *tmp_path.rglob("*.incomplete")]


@pytest.mark.slow
def test_a_damaged_model_is_rebuilt_from_its_download(hub):
    (pull("minilm", PROFILE) / "model.onnx").write_bytes(b"")
    assert len(open_backbone("minilm", PROFILE).embed("hello").vector) == 384
    assert len(hub.sent) == len(ENTRY.files)

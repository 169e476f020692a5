import json
import os
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest

from edge_cl.cli import doctor, main
from edge_cl.cli.isolation import isolated
from edge_cl.errors import BackboneError
from tests.export.classifiers import write_onnx


@pytest.fixture
def run(capsys):
    def command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--json"])
        return ended.value.code, json.loads(capsys.readouterr().out)

    return command


@pytest.fixture
def model(run, tmp_path, monkeypatch):
    """A models folder with one tiny model in it."""
    monkeypatch.setenv("EDGE_CL_MODELS", str(tmp_path / "models"))
    run("export", write_onnx(tmp_path / "a.onnx"), tmp_path / "models" / "tiny", "--pixels=-1..1")
    return tmp_path / "models" / "tiny"


def findings(report, state):
    return {finding["check"]: finding for finding in reversed(report["findings"]) if finding["state"] == state}


def test_a_sound_install_is_healthy_and_nothing_is_downloaded(run, model, home):
    status, report = run("doctor", "--device", "pi-4")
    assert (status, report["healthy"]) == (0, True)
    assert findings(report, "ok").keys() >= {"device", "onnx", "tflite", "model", "disk"}
    assert findings(report, "note")["model"]["remedy"] == "edge-cl pull mobilenet-v3"
    assert [path.name for path in model.parent.glob("[!.]*")] == ["tiny"]
    assert not home.exists()


def test_every_fault_is_found_in_one_run(run, model, tmp_path, monkeypatch):
    (model / "model.onnx").write_bytes(b"cut short")
    (tmp_path / "throttled").write_text("50000\n")
    monkeypatch.setattr(doctor, "_THROTTLED", tmp_path / "throttled")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3e6))
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)

    status, report = run("doctor", "--device", "pi-9")
    failed = findings(report, "failed")
    assert (status, failed.keys()) == (1, {"device", "model", "disk", "camera"})
    assert "checksum" in failed["model"]["detail"]
    assert "system's NumPy" in failed["camera"]["remedy"]
    assert "3 MB free" in failed["disk"]["detail"]
    assert "power" in findings(report, "note")


def test_a_board_without_a_runtime_is_told_what_to_install(run, model, monkeypatch):
    monkeypatch.setattr("edge_cl.backbones.installed_runtimes", list)
    failed = findings(run("doctor", "--device", "pi-32bit", "--home", model / "model.json")[1], "failed")
    assert failed["tflite"]["remedy"].endswith(" -m pip install --upgrade ai-edge-litert")
    assert "cannot be written" in failed["disk"]["detail"]


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGKILL")
def test_a_runtime_that_crashes_is_reported():
    with pytest.raises(BackboneError, match="crashed"):
        isolated(_die)


def test_bench_measures_each_backbone_and_leaves_no_learner(run, model, home):
    status, report = run("bench", model, "table", "--samples", 3)
    assert status == 0
    assert [(result["backbone"], result["runtime"]) for result in report["backbones"]] == [
        (str(model), "onnx"),
        ("table", None),
    ]
    for result in report["backbones"]:
        assert 0 < result["predict"]["median_ms"] <= result["predict"]["worst_ms"]
        assert 20 < result["peak_mib"] < 20_000
    assert not list(home.iterdir())


def test_bench_names_an_unknown_backbone(run):
    status, report = run("bench", "resnet")
    assert (status, report["error"]) == (1, "InputError")

"""Run with .ci/emulated.

Every inference takes seconds here. So each test sends few pictures, and the two long ones share out the pairs of
processor and runtime between them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.data import files
from edge_cl import Client, Learner
from edge_cl.cli import main
from tests.emulated.boards import A53_ONNX, A53_TFLITE, A72_ONNX, A72_TFLITE, A76_ONNX, A76_TFLITE, ARM32
from tests.export.classifiers import write_per_channel_tflite

pytestmark = pytest.mark.emulated

LIBRARIES = {"onnx": ("onnxruntime",), "tflite": ("ai_edge_litert", "tflite_runtime")}
LABELS = "bike", "keyboard", "mug"


@pytest.fixture(scope="module")
def photos(data):
    """Webcam photos by label."""
    paths = files("office_caltech10").paths
    return {label: [path for path in paths if path.parent.name == label and "webcam" in path.name] for label in LABELS}


def runtimes_in(process):
    mapped = Path(f"/proc/{process.pid}/maps").read_text()
    return {runtime for runtime, names in LIBRARIES.items() if any(f"/site/{name}/" in mapped for name in names)}


@pytest.mark.parametrize("board", [ARM32, A53_ONNX, A72_TFLITE, A76_ONNX], ids=str)
def test_teach_predict_roll_back_kill_and_get_the_same_answer(board, home, photos):
    question = photos["mug"][1]
    with board.serve(home) as server, Client(server.url, "desk", backbone=board.backbone) as desk:
        desk.learn(photos["bike"][0], "bike")
        desk.learn(photos["mug"][0], "mug")
        good = desk.predict(question)
        assert good.best == "mug"

        desk.snapshot("good")
        desk.feedback(good.id, "bike")
        assert desk.labels == {"bike": 2, "mug": 1}
        desk.rollback("good")
        assert runtimes_in(server.process) == {board.runtime}
        server.process.kill()
        server.process.wait()

    with board.serve(home) as server, Client(server.url, "desk") as desk:
        assert desk.labels == {"bike": 1, "mug": 1}
        assert desk.predict(question).scores == good.scores


@pytest.mark.parametrize("board", [ARM32, A53_TFLITE, A72_ONNX, A76_TFLITE], ids=str)
def test_a_learner_taught_here_through_onnx_goes_on_there(board, home, photos, tmp_path):
    home.mkdir()
    (tmp_path / "here.toml").write_text('runtime = "onnx"\ninput_size = 112')
    with pytest.MonkeyPatch.context() as here:
        here.setenv("EDGE_CL_DEVICE", str(tmp_path / "here.toml"))
        with Learner(home / "desk.db", backbone=board.backbone) as desk:
            embeddings = {label: [desk.embed(path) for path in photos[label][:8]] for label in LABELS}
            desk.learn_many((path, label) for label in LABELS[:2] for path in photos[label][:4])
            expected = desk.predict(photos["keyboard"][7])

    # The very same embeddings on both sides, so that only the head's arithmetic differs.
    lessons = [(embeddings[label][index], label) for index in range(6) for label in LABELS]
    questions = [embedding for label in LABELS for embedding in embeddings[label][6:]]

    def go_on(learner):
        answers = [learner.predict(question) for question in questions]
        learner.undo(2)
        learner.learn_many(lessons[12:])
        return answers + [learner.predict(question) for question in questions]

    with Learner(home / "vectors.db", backbone="embedding") as moved, Learner(backbone="embedding") as kept:
        for embedding, label in lessons[:12]:
            moved.learn(embedding, label)
            kept.learn(embedding, label)
        answers_here = go_on(kept)

    with board.serve(home) as server, Client(server.url, "desk") as desk, Client(server.url, "vectors") as moved:
        worst = 0
        for there, here in zip(go_on(moved), answers_here, strict=True):
            assert (there.label, there.best) == (here.label, here.best)
            worst = max(worst, *(abs(there.scores[label] - here.scores[label]) for label in LABELS))
        print(f"{board}: scores differ by at most {worst:.1e}")
        assert worst <= 1e-3

        desk.learn(photos["mug"][0], "mug")
        assert desk.predict(photos["keyboard"][7]).best == expected.best == "keyboard"
        assert runtimes_in(server.process) == {board.runtime}

    with Learner(home / "desk.db") as back_here:
        assert back_here.predict(photos["mug"][1]).best == "mug"


@pytest.mark.parametrize(("board", "bits"), [(ARM32, 32), (A53_ONNX, 64)], ids=str)
def test_the_board_runs_the_wheel_with_the_systems_numpy(board, bits):
    script = """
import importlib.util, json, struct, edge_cl, edge_cl.devices, numpy
onnx = bool(importlib.util.find_spec("onnxruntime"))
print(json.dumps([edge_cl.__file__, numpy.__version__, 8 * struct.calcsize("P"), onnx, edge_cl.devices.detect()]))
"""
    file, numpy, found_bits, has_onnx, detected = board.run("-c", script)
    assert "/site/edge_cl/" in file
    assert (numpy, found_bits) == ("1.24.2", bits)
    assert has_onnx == (bits == 64)
    assert (detected == "pi-32bit") == (bits == 32)


def test_a_model_that_the_old_runtime_computes_wrongly_is_refused_at_load(tmp_path, capsys):
    """tflite-runtime takes weights that are scaled per channel without a word, and gives nonsense."""
    model, folder = write_per_channel_tflite(tmp_path / "a.tflite"), tmp_path / "models" / "mine"
    with pytest.raises(SystemExit):
        main(["export", str(model), str(folder), "--pixels=-1..1", "--layer=output", "--json"])
    assert np.isclose(json.loads(capsys.readouterr().out)["graphs"][0]["cosine"], 1, atol=1e-3)

    report = ARM32.run("-m", "edge_cl.cli", "doctor", "--json", env={"EDGE_CL_MODELS": str(folder.parent)})
    (failure,) = [finding["detail"] for finding in report["findings"] if finding["state"] == "failed"]
    assert "tflite_runtime 2.14.0 computes the model" in failure

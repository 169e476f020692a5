"""The multilingual model, sounds and frozen learners, on ARM. Run with .ci/emulated."""

import json

import numpy as np
import pytest

from benchmarks.data import files
from benchmarks.freezing import door
from edge_cl import Learner
from tests.emulated.boards import A53_ONNX, A53_TFLITE, ARM32, Board

pytestmark = pytest.mark.emulated

LESSONS = {
    "door": ["Close the garage door", "Is the front door locked?", "Open the gate for the van"],
    "weather": ["Will it rain tomorrow?", "How cold is it outside?", "Is a storm on its way?"],
    "music": ["Play some jazz", "Skip this song", "Turn the radio up"],
}
QUESTIONS = {"Mach das Garagentor zu": "door", "Yarın yağmur yağacak mı?": "weather", "播放爵士乐": "music"}

ASK = """
import json, sys
from edge_cl import Learner
with Learner(sys.argv[1]) as learner:
    print(json.dumps([learner.predict(sample).scores for sample in json.loads(sys.argv[2])]))
"""
RUN_ALONE = """
import importlib, json, sys
import numpy
sys.modules["edge_cl"] = None
file, package, pixels = sys.argv[1], importlib.import_module(sys.argv[2]), numpy.load(sys.argv[3])
if file.endswith(".onnx"):
    scores, known = package.InferenceSession(file).run(None, {"input": pixels})
else:
    scores, known = map(package.Interpreter(file).get_signature_runner()(input=pixels).get, ["scores", "known"])
print(json.dumps([scores[0].tolist(), known.item()]))
"""


def test_a_multilingual_learner_answers_there_as_here(tmp_path):
    board = Board("cortex-a72", "pi-4", "onnx", "minilm-multilingual")
    with Learner(tmp_path / "home.db", backbone=board.backbone) as learner:
        learner.learn_many((text, label) for label, texts in LESSONS.items() for text in texts)
        here = list(map(learner.predict, QUESTIONS))
    there = board.run("-c", ASK, tmp_path / "home.db", json.dumps(list(QUESTIONS)), env=board.environment(tmp_path))
    for scores, answer, label in zip(there, here, QUESTIONS.values(), strict=True):
        assert max(scores, key=scores.get) == answer.best == label
        assert scores == pytest.approx(answer.scores, abs=0.03)


@pytest.mark.parametrize(
    "board",
    [Board("cortex-a72", "pi-4", "onnx", "sound"), Board("cortex-a53", "pi-zero-2w", "tflite", "sound")],
    ids=str,
)
def test_a_sound_learner_answers_there_as_here(board, data, tmp_path):
    paths, digits, _ = files("fsdd")
    spoken = [(path, str(digit)) for path, digit in zip(paths, digits, strict=True) if digit in np.unique(digits)[:3]]
    question, label = spoken[-1]
    with Learner(tmp_path / "home.db", backbone=board.backbone) as learner:
        learner.learn_many(spoken[:-1:9])
        here = learner.predict(question)
    (there,) = board.run("-c", ASK, tmp_path / "home.db", json.dumps([str(question)]), env=board.environment(tmp_path))
    assert max(there, key=there.get) == here.best == label
    assert there == pytest.approx(here.scores, abs=0.03)


@pytest.mark.parametrize(
    ("board", "package"),
    [(A53_ONNX, "onnxruntime"), (A53_TFLITE, "ai_edge_litert.interpreter"), (ARM32, "tflite_runtime.interpreter")],
    ids=str,
)
def test_a_frozen_learner_runs_there_without_edge_cl(board, package, data, tmp_path):
    lessons, (frame, *_) = door()
    file = tmp_path / f"door.{board.runtime}"
    with Learner(backbone=board.backbone) as learner:
        learner.learn_many(lessons)
        here = learner.predict(frame)
        frozen = learner.freeze(file)
        np.save(tmp_path / "pixels.npy", learner.backbone.encoder().preprocessing.read(frame)[None])
    scores, known = board.run("-c", RUN_ALONE, file, package, tmp_path / "pixels.npy")
    assert frozen.labels[np.argmax(scores)] == here.best == frame.parent.name
    assert known == (here.label is not None)
    assert dict(zip(frozen.labels, scores, strict=True)) == pytest.approx(here.scores, abs=0.03)

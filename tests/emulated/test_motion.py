"""A motion learner answers on the emulated boards as it does here. Run with .ci/emulated."""

import json

import numpy as np
import pytest

from edge_cl import Learner
from tests.emulated.boards import A53_ONNX, ARM32

pytestmark = pytest.mark.emulated

THERE = """
import json, sys
from edge_cl import Learner
lessons, questions = json.load(open(sys.argv[1]))
with Learner(sys.argv[2]) as moved, Learner(backbone="motion") as fresh:
    fresh.learn_many(lessons)
    answers = [learner.predict(question) for learner in (moved, fresh) for question in questions]
print(json.dumps([[answer.label, answer.best, answer.scores] for answer in answers]))
"""


@pytest.mark.parametrize("board", [ARM32, A53_ONNX], ids=str)
def test_a_motion_learner_answers_there_as_here(board, data, tmp_path):
    folders = sorted((data / "imu_gestures").iterdir())[:4]
    lessons = [(str(folder / f"rep{number}.csv"), folder.name) for folder in folders for number in range(5)]
    questions = [str(folder / f"rep{number}.csv") for folder in folders for number in (6, 20)]
    with Learner(tmp_path / "a.db", backbone="motion") as learner:
        assert learner.learn_many(lessons).lessons == 20
        here = [learner.predict(question) for question in questions] * 2
    (tmp_path / "job.json").write_text(json.dumps([lessons, questions]))

    there = board.run("-c", THERE, tmp_path / "job.json", tmp_path / "a.db")
    assert [answer[:2] for answer in there] == [[answer.label, answer.best] for answer in here]
    worst = np.abs(
        np.subtract([[*answer[2].values()] for answer in there], [[*answer.scores.values()] for answer in here])
    ).max()
    print(f"{board}: scores differ by at most {worst:.1e}")
    assert worst <= 1e-3

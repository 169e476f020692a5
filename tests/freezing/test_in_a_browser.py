"""Frozen files in the real LiteRT.js, in Chromium. .ci/litert-js installs it."""

import base64
import json
import shutil

import numpy as np
import pytest

from benchmarks.data import CACHE
from benchmarks.freezing import door
from edge_cl import Learner
from edge_cl.kinds.picture.decoding import read_picture
from tests.freezing.running import as_frigate_reads, as_frigate_resizes
from tests.support import clusters, require

pytestmark = pytest.mark.browser

PACKAGES = CACHE / "litert-js/node_modules/@litertjs"
ORIGIN = "http://127.0.0.1"  # Every request is answered from files, before it is sent.
IMPORTS = {"imports": {"@litertjs/wasm-utils": "/wasm-utils/dist/index.js"}}
START = """async () => {
  window.litert = await import("/core/dist/index.js");
  await litert.loadLiteRt("/core/wasm/");
}"""
RUN = """async ([address, type, shape, inputs]) => {
  const model = await litert.loadAndCompile(address, { accelerator: "wasm" });
  const answers = [];
  for (const text of inputs) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    const outputs = await model.run([new litert.Tensor(new window[type](bytes.buffer), shape)]);
    answers.push(outputs.map((output) => [...output.toTypedArray()]));
  }
  return answers;
}"""


@pytest.fixture(scope="module")
def run():
    """`run(file, inputs)` gives the file's outputs for each input."""
    require(PACKAGES.is_dir(), "there is no LiteRT.js; run .ci/litert-js")
    require(program := shutil.which("chromium"), "no chromium on PATH")
    files = {}

    def respond(route):
        if name := route.request.url.removeprefix(f"{ORIGIN}/"):
            route.fulfill(path=files.get(name, PACKAGES / name))
        else:
            route.fulfill(content_type="text/html", body=f'<script type="importmap">{json.dumps(IMPORTS)}</script>')

    def run_file(file, inputs):
        files["model"], kind = file, "Uint8Array" if inputs[0].dtype == np.uint8 else "Float32Array"
        texts = [base64.b64encode(values.tobytes()).decode() for values in inputs]
        return page.evaluate(RUN, ["/model", kind, [1, *inputs[0].shape], texts])

    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page()
        page.route("**", respond)
        page.goto(f"{ORIGIN}/")
        page.evaluate(START)
        yield run_file
        browser.close()


def test_a_door_learner_answers_there_as_here_and_when_fed_as_frigate_does(run, data, tmp_path):
    lessons, frames = door()
    frames = frames[::3]
    with Learner(backbone="mobilenet-v3") as learner:
        learner.learn_many(lessons)
        answers = [learner.predict(frame) for frame in frames]
        labels = learner.freeze(tmp_path / "door.tflite").labels
        learner.freeze(tmp_path / "door", frigate=True)
    assert {answer.label for answer in answers} == {"open", "closed", None}

    outputs = run(tmp_path / "door.tflite", [read_picture(frame, 176, 176, None, "bilinear", True) for frame in frames])
    for (scores, known), answer in zip(outputs, answers, strict=True):
        assert dict(zip(labels, scores, strict=True)) == pytest.approx(answer.scores, abs=0.01)
        assert known == [answer.label is not None]

    outputs = run(tmp_path / "door/model.tflite", list(map(as_frigate_resizes, frames)))
    said = [as_frigate_reads(tmp_path / "door", scores) for (scores,) in outputs]
    assert said == [answer.label or "none" for answer in answers]


def test_so_does_a_head_alone(run, tmp_path):
    x, y = clusters(40)
    with Learner(backbone="embedding", task="regress", head="fade-memory", period=3) as learner:
        learner.learn_many(zip(x[:30], y + 0.5, strict=False))
        learner.freeze(tmp_path / "angle.tflite")
        expected = [learner.predict(vector).value for vector in x[30:]]
    assert [value for (value,), _ in run(tmp_path / "angle.tflite", x[30:])] == pytest.approx(expected, abs=0.01)

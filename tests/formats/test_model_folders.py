"""Model folders that a release wrote load in this one, and its learners still find their built-in backbones.

`models-N.zip` holds tiny made-up models of format N, with their embeddings of one picture, and the catalogue's
identities. It is made once, when that format is new, by `python -m tests.formats.test_model_folders`.
"""

import json
import shutil
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_cl.backbones import CATALOGUE, open_backbone
from edge_cl.backbones.folder import FORMAT
from edge_cl.cli.export import Product
from edge_cl.devices import load_profile
from edge_cl_export.custom.pipeline import export_model
from edge_cl_export.custom.source import Request
from tests.backbones.test_folders import make
from tests.export.classifiers import write_onnx, write_tflite

HERE = Path(__file__).parent
MODELS = {"both": ["onnx", "tflite"], "grey": ["onnx"], "wrapped": ["onnx"], "integer": ["tflite"]}
PICTURE = (np.arange(30 * 50 * 3).reshape(30, 50, 3) ** 2 // 4000 % 256).astype(np.uint8)


def profile(runtime):
    return replace(load_profile("desktop"), runtime=runtime, threads=1)


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_CL_MODELS", str(tmp_path / "cache"))
    shutil.unpack_archive(HERE / f"models-{request.param}.zip", tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


@pytest.mark.parametrize(("name", "runtime"), [(name, runtime) for name in MODELS for runtime in MODELS[name]])
def test_a_stored_model_folder_embeds_as_it_did(stored, tmp_path, name, runtime):
    identity, embedding = stored["models"][name]
    backbone = open_backbone(tmp_path / name, profile(runtime), identity)
    assert backbone.runtime == runtime
    np.testing.assert_allclose(backbone.embed(PICTURE), embedding, atol=0.03 if name == "integer" else 0.003)


def test_the_built_in_backbones_keep_their_identities(stored):
    for name, identity in stored["catalogue"].items():
        assert open_backbone(name, profile("onnx"), identity).identity == identity


def write_models(folder):
    make(folder / "both", channels="bgr")
    make(folder / "grey", ["onnx"], channels="grey")
    with tempfile.TemporaryDirectory() as scratch:
        floating, integer = write_onnx(Path(scratch, "a.onnx")), write_tflite(Path(scratch, "a.tflite"), np.uint8)
        export_model(Request(str(floating), folder / "wrapped", pixels="imagenet"), Product())
        export_model(Request(str(integer), folder / "integer"), Product())
    models = {name: open_backbone(folder / name, profile("onnx")) for name in MODELS}
    expected = {
        "models": {name: [model.identity, model.embed(PICTURE).tolist()] for name, model in models.items()},
        "catalogue": {name: open_backbone(name, profile("onnx")).identity for name in CATALOGUE},
    }
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        write_models(Path(made))
        with zipfile.ZipFile(HERE / f"models-{FORMAT}.zip", "x", zipfile.ZIP_DEFLATED) as new:
            for file in sorted(Path(made).rglob("*.*")):
                new.write(file, file.relative_to(made))

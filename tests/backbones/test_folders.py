"""Model folders, with tiny real graphs on both runtimes."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from edge_cl.backbones import open_backbone, pull, runtimes
from edge_cl.backbones.runtimes.base import Model
from edge_cl.devices import load_profile
from edge_cl.errors import BackboneError, InputError, StateError
from edge_cl.types import CELL_LENGTH
from export.builtin.onnx_writer import OnnxWriter
from export.builtin.tflite_writer import TfliteWriter
from export.folder import PICTURE_STEPS, Graph, GridLayer, reference_picture, write_folder

ONNX = replace(load_profile("desktop"), threads=1)
TFLITE = replace(ONNX, runtime="tflite")
HEIGHT, WIDTH = 8, 12
LAYOUTS = {"onnx": "nchw", "tflite": "nhwc"}
PICTURE = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
both = pytest.mark.parametrize("profile", [ONNX, TFLITE], ids=["onnx", "tflite"])


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_CL_MODELS", str(tmp_path / "models"))


def weight(channels="rgb"):
    return np.random.default_rng(1).normal(size=(16, 1 if channels == "grey" else 3, HEIGHT, WIDTH)).astype(np.float32)


def expected(pixels, channels="rgb"):
    planes = {"rgb": pixels, "bgr": pixels[:, :, ::-1], "grey": pixels @ [[0.299], [0.587], [0.114]]}[channels]
    output = np.einsum("hwc,ochw->o", (planes / 255 - 0.5) / 0.25, weight(channels))
    return output / np.linalg.norm(output)


def make(path, offered=("onnx", "tflite"), channels="rgb", gain=1, grid_gain=None):
    """A folder whose graphs multiply the whole picture by `gain * weight`. Its grid layer is the scaled picture."""
    files, kernel = {}, gain * weight(channels)
    for runtime in offered:
        net = {"onnx": OnnxWriter, "tflite": TfliteWriter}[runtime](False, {})
        x = net.input(kernel[0].transpose(1, 2, 0))
        outputs = {"output": net.tokens(net.convolve(x, kernel, np.zeros(16, np.float32), (1, 1), (0, 0)))}
        if grid_gain:
            outputs["grid"] = net.linear(net.tokens(x), grid_gain * np.eye(3, dtype="f"), np.zeros(3, "f"))
        files[f"model.{runtime}"] = net.finish(outputs)
    preprocessing = {"height": HEIGHT, "width": WIDTH, "channels": channels, "mean": [0.5], "std": [0.25]}
    reference = reference_picture(HEIGHT, WIDTH)
    write_folder(
        path,
        name="tiny",
        kind="picture",
        licence="MIT",
        identity={"weights": "seed 1", "pooling": "none", "preprocessing": preprocessing},
        steps=PICTURE_STEPS,
        graphs=[Graph(name, f"model.{name}", "float", LAYOUTS[name], None, grid_gain and "grid") for name in offered],
        grid=grid_gain and GridLayer("pixels", HEIGHT, WIDTH, 3),
        files=files,
        reference_input=reference,
        reference_outputs=[expected(reference, channels), reference / 255 - 0.5],
    )
    return path


def edit(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


@both
@pytest.mark.parametrize("channels", ["rgb", "bgr", "grey"])
def test_a_folder_embeds_as_its_manifest_says(tmp_path, profile, channels):
    backbone = open_backbone(make(tmp_path / "m", channels=channels), profile)
    assert backbone.runtime == profile.runtime
    np.testing.assert_allclose(backbone.embed(PICTURE), expected(PICTURE, channels), atol=1e-5)


@both
def test_threads_that_share_a_backbone_each_get_their_own_embedding(tmp_path, profile):
    folder, pictures = make(tmp_path / "m"), [np.roll(PICTURE, shift) for shift in range(64)]
    with ThreadPoolExecutor(8) as pool:
        embeddings = list(pool.map(lambda picture: open_backbone(folder, profile).embed(picture), pictures))
    np.testing.assert_allclose(embeddings, [expected(picture) for picture in pictures], atol=1e-5)


@both
def test_a_grids_cells_lie_as_the_picture_does(tmp_path, profile):
    vector, (mean,), grid = open_backbone(make(tmp_path / "m", grid_gain=1), profile).embed(PICTURE)
    np.testing.assert_allclose(vector, expected(PICTURE), atol=1e-5)
    assert grid.dtype == np.int8
    cells = (PICTURE / 255 - 0.5).reshape(8, 6, 2, 3).mean(axis=2)
    cells /= np.linalg.norm(cells, axis=2, keepdims=True)
    centred = cells - cells.mean(axis=(0, 1))
    np.testing.assert_allclose(mean * np.linalg.norm(cells.mean(axis=(0, 1))), cells.mean(axis=(0, 1)), atol=0.005)
    np.testing.assert_allclose(grid, CELL_LENGTH * centred / np.linalg.norm(centred, axis=2, keepdims=True), atol=4)


def test_a_learner_gets_only_the_grid_that_it_was_taught_on(tmp_path):
    old, new = make(tmp_path / "old"), make(tmp_path / "new", grid_gain=1)
    without, with_grid = (open_backbone(folder, ONNX).identity for folder in (old, new))
    assert open_backbone(new, ONNX, without).embed(PICTURE).shape == (16,)
    assert open_backbone(new, ONNX, without).encoder() is open_backbone(new, ONNX, with_grid).encoder()
    for folder, identity in (old, with_grid), (new, with_grid | {"grid": "another layer"}):
        with pytest.raises(StateError, match="taught with the grid"):
            open_backbone(folder, ONNX, identity)


@both
def test_a_grid_that_is_computed_wrongly_is_refused(tmp_path, profile):
    with pytest.raises(BackboneError, match="wrongly"):
        open_backbone(make(tmp_path / "m", grid_gain=-1), profile).load()


def test_a_manifest_may_state_the_quantisation_that_an_onnx_file_cannot(tmp_path):
    folder = make(tmp_path / "m", ["onnx"])
    edit(folder, lambda manifest: manifest["graphs"][0].update(output_quantisation=[0.5, 1]))
    output = np.einsum("hwc,ochw->o", (PICTURE / 255 - 0.5) / 0.25, weight()) - 1
    np.testing.assert_allclose(open_backbone(folder, ONNX).embed(PICTURE), output / np.linalg.norm(output), atol=1e-5)


def test_the_other_runtime_stands_in(tmp_path, monkeypatch):
    assert open_backbone(make(tmp_path / "a", ["tflite"]), ONNX).runtime == "tflite"
    monkeypatch.setattr(runtimes, "installed_runtimes", lambda: ["tflite"])
    assert open_backbone(make(tmp_path / "b"), ONNX).runtime == "tflite"
    with pytest.raises(BackboneError, match="Install onnxruntime"):
        open_backbone(make(tmp_path / "c", ["onnx"]), ONNX).load()


@both
@pytest.mark.parametrize("gain", [-1, 0, np.float32("nan")])
def test_a_model_that_is_computed_wrongly_is_refused_every_time(tmp_path, profile, gain):
    backbone = open_backbone(make(tmp_path / "m", gain=gain), profile)
    for _ in range(2):
        with pytest.raises(BackboneError, match="wrongly"):
            backbone.embed(PICTURE)


def test_a_pass_is_remembered_for_that_runtime_alone(tmp_path, monkeypatch):
    folder, runs, run = make(tmp_path / "m"), [], Model.__call__
    monkeypatch.setattr(Model, "__call__", lambda model, values: runs.append(type(model)) or run(model, values))
    for profile in ONNX, replace(ONNX, threads=2), TFLITE:
        open_backbone(folder, profile).load()
    assert [kind.__name__ for kind in runs] == ["OnnxModel", "TfliteModel"]


def test_a_folder_works_where_nothing_can_be_written(tmp_path):
    (tmp_path / "models").write_text("a file, where a folder is wanted")
    assert len(open_backbone(make(tmp_path / "m"), ONNX).embed(PICTURE)) == 16


def test_a_learner_follows_a_moved_folder_and_refuses_a_changed_one(tmp_path):
    identity = json.loads(json.dumps(open_backbone(make(tmp_path / "m"), ONNX).identity))
    moved = shutil.move(tmp_path / "m", tmp_path / "moved")
    assert open_backbone(moved, TFLITE, identity).name == str(moved)
    with pytest.raises(BackboneError, match="Put the folder back"):
        open_backbone(tmp_path / "m", ONNX, identity)
    with pytest.raises(StateError, match="preprocessing"):
        open_backbone(make(tmp_path / "m", channels="bgr"), ONNX, identity)


@pytest.mark.parametrize("file", ["model.onnx", "reference.npz", "model.json"])
@pytest.mark.parametrize("missing", [False, True])
def test_a_damaged_or_missing_file_is_named(tmp_path, file, missing):
    path = make(tmp_path / "m") / file
    path.unlink() if missing else path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(BackboneError, match=file):
        open_backbone(tmp_path / "m", ONNX).load()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=2), "Upgrade"),
        (lambda manifest: manifest["steps"].update(preprocessing="os"), "steps preprocessing"),
        (lambda manifest: manifest["steps"].update(pooling="mean"), "do not suit a picture model"),
        (lambda manifest: manifest.update(grid={"layer": "", "height": 2, "width": 2, "channels": 4}), "grid_output"),
        (lambda manifest: manifest.update(graphs=[]), "graphs"),
        (lambda manifest: manifest.update(checksums={}), "no checksum"),
        (lambda manifest: manifest["graphs"][0].update(file="../model.onnx"), "file"),
        (lambda manifest: manifest["graphs"][0].update(file="model.tflite"), "cannot load"),
        (lambda manifest: manifest["graphs"][0].update(layout="nhwc"), "failed to run"),
        (lambda manifest: manifest["identity"].pop("preprocessing"), "not valid"),
        (lambda manifest: manifest["identity"]["preprocessing"].update(std=[0]), "std"),
        (lambda manifest: manifest["identity"]["preprocessing"].update(mean=[0, 1]), "mean"),
        (lambda manifest: manifest["identity"]["preprocessing"].update(sharpen=1), "sharpen"),
        (lambda manifest: manifest["identity"]["preprocessing"].update(height=9), "do not fit"),
    ],
)
def test_a_wrong_manifest_is_refused_with_the_cause(tmp_path, change, cause):
    edit(make(tmp_path / "m"), change)
    with pytest.raises(BackboneError, match=cause):
        open_backbone(tmp_path / "m", ONNX).load()


def test_pulling_a_folder_checks_it(tmp_path):
    folder = make(tmp_path / "m")
    assert pull(str(folder), ONNX) == folder
    (folder / "model.tflite").write_bytes(b"")
    with pytest.raises(BackboneError, match="checksum is wrong"):
        pull(str(folder), ONNX)


@pytest.mark.parametrize(("here", "built"), [(True, "onnx"), (False, "tflite")])
def test_only_a_pull_for_this_machine_goes_by_its_runtimes(monkeypatch, here, built):
    monkeypatch.setattr("edge_cl.backbones.installed_runtimes", lambda: ["onnx"])
    monkeypatch.setattr("edge_cl.backbones.model.verified_build", build := Mock())
    pull("resnet18", TFLITE, here=here)
    assert build.call_args.args[2] == built


def test_writing_over_a_folder_fails_and_leaves_it_whole(tmp_path):
    folder = make(tmp_path / "parent" / "m")
    with pytest.raises(OSError, match=r"not empty|exists"):
        make(folder, channels="bgr")
    assert list(folder.parent.iterdir()) == [folder]
    np.testing.assert_allclose(open_backbone(folder, ONNX).embed(PICTURE), expected(PICTURE), atol=1e-5)


@pytest.mark.parametrize("name", ["dinov2", "", "no/such/folder", "nul\0", "x" * 5000, None, 3], ids=range(7))
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(InputError, match="dinov2-small, resnet18"):
        open_backbone(name, ONNX)

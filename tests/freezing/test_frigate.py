"""The folder that Frigate's custom classification loads, used as Frigate uses it."""

import numpy as np
import pytest

from benchmarks.freezing import door, frigate_agreement
from edge_cl import Learner
from edge_cl.backbones.folder import PictureSettings
from edge_cl.errors import InputError, StateError
from edge_cl.freezing import frigate
from edge_cl.kinds.picture.decoding import read_picture
from edge_cl_export.folder import reference_picture
from tests.backbones.test_folders import make
from tests.freezing.running import as_frigate_reads, open_frozen
from tests.freezing.test_freezing import scenes, taught


@pytest.mark.parametrize(
    ("height", "width", "crop", "resample"),
    [
        (176, 176, None, "bilinear"),
        (112, 112, None, "bicubic"),
        (240, 320, 0.875, "bicubic"),
        (224, 224, None, "bicubic"),
    ],
)
def test_the_graph_resizes_as_the_learner_does(height, width, crop, resample):
    settings = PictureSettings(height=height, width=width, crop=crop, resample=resample, mean=[0], std=[1])
    pixels = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)
    errors = frigate.resized(pixels, settings) - read_picture(pixels, height, width, crop, resample).astype(float)
    assert np.abs(errors).max() <= 2
    assert np.abs(errors).mean() < 0.02


def test_frigate_reports_the_learners_label_or_none(tmp_path):
    learner, folder = Learner(backbone=make(tmp_path / "m", grid_gain=1)), tmp_path / "lamps"
    pictures = [*scenes(30)[:20].repeat(14, axis=1).repeat(28, axis=2), reference_picture(224, 224)]
    pictures = [read_picture(picture, 224, 224) for picture in pictures]
    learner.learn_many((picture, ["2 lamps", "tür"][number % 2]) for number, picture in enumerate(pictures[:10]))
    frozen = learner.freeze(folder, frigate=True)
    assert (folder / "labelmap.txt").read_text() == "none\n2 lamps\ntür\n"
    assert (frozen.path, frozen.labels) == (str(folder / "model.tflite"), ["none", "2 lamps", "tür"])

    run, _ = open_frozen(folder / "model.tflite")
    said = [as_frigate_reads(folder, run(picture)[0][0]) for picture in pictures]
    assert said == [learner.predict(picture).label or "none" for picture in pictures]
    assert set(said) == set(frozen.labels)


def test_a_label_called_none_is_frigates_too():
    scores = frigate.scores(np.array([0.1, 0.9]), True, ["cat", "none"])
    assert (frigate.labelmap(["cat", "none"]), scores.tolist()) == (["none", "cat"], pytest.approx([0.98, 0.02]))


def test_frigates_own_model_is_never_replaced_but_an_earlier_frozen_one_is(tmp_path):
    learner, folder = Learner(backbone=make(tmp_path / "m")), tmp_path / "lamps"
    learner.learn(scenes(1)[0], "on")
    learner.freeze(folder, frigate=True)
    learner.learn(scenes(2)[1], "off")
    learner.freeze(folder, frigate=True)
    assert (folder / "labelmap.txt").read_text() == "none\non\noff\n"

    (folder / "model.tflite").write_bytes(b"trained by Frigate")
    with pytest.raises(InputError, match=r"model\.tflite exists and is no frozen learner"):
        learner.freeze(folder, frigate=True)
    with pytest.raises(InputError, match=r"labelmap\.txt exists and belongs to another model"):
        learner.freeze(folder / "other.onnx", labelmap=True)
    with pytest.raises(InputError, match="Name a folder"):
        learner.freeze(tmp_path / "lamps.tflite", frigate=True)
    assert sorted(file.name for file in folder.iterdir()) == ["labelmap.txt", "model.tflite"]


def test_only_a_picture_classifier_is_for_frigate(tmp_path):
    with pytest.raises(StateError, match="Frigate gives labels to pictures"):
        taught(6).freeze(tmp_path / "folder", frigate=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["mobilenet-v3", "dinov2-small"])
def test_a_door_learner_agrees_on_real_frames(data, tmp_path, backbone):
    assert frigate_agreement(backbone, *door(), tmp_path) >= 97

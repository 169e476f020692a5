"""Run with .venv-export/bin/python, which .ci/export-env makes."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from benchmarks.data import files
from edge_cl.backbones import open_backbone
from edge_cl.devices import load_profile
from edge_cl.types import CELL_LENGTH
from edge_cl_export.custom.rounding import round_module
from tests.export.classifiers import write_tflite
from tests.export.no_torchvision import stand_in

pytestmark = pytest.mark.torch

OWN_MODEL = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.head = nn.Linear(16, 4)
        self.body = nn.Sequential(nn.Conv2d(3, 16, 3, bias=False), nn.BatchNorm2d(16), nn.ReLU(), nn.Dropout())

    def forward(self, x):
        return self.head(self.body(x).amax(dim=(2, 3))).log_softmax(dim=1)

if __name__ == "__main__":
    raise SystemExit("training would start here")
"""


@pytest.fixture(scope="module")
def trash(data, tmp_path_factory):
    """Eight training and eight test photos of each TrashNet label."""
    folder = tmp_path_factory.mktemp("trashnet")
    paths, labels, is_test = files("trashnet")
    for label in set(labels):
        for split, chosen in (("train", ~is_test), ("test", is_test)):
            (folder / split / label).mkdir(parents=True)
            for index in np.flatnonzero(chosen & (labels == label))[::4][:8]:
                (folder / split / label / paths[index].name).symlink_to(paths[index])
    return folder


def cosines(result, publisher, pictures):
    """Each graph's lowest cosine to `publisher`, which gets ImageNet-scaled pixels, prepared here independently."""
    import torch

    assert "error" not in result, result
    size = result["preprocessing"]["width"], result["preprocessing"]["height"]
    pixels = [np.asarray(Image.open(path).resize(size)) for path in pictures]
    scaled = (np.array(pixels) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        expected = torch.nn.functional.normalize(publisher(torch.tensor(scaled).float().permute(0, 3, 1, 2))).numpy()
    found, grids = {}, []
    for profile in map(load_profile, ("desktop", "pi-32bit")):
        backbone = open_backbone(result["folder"], profile)
        embeddings = list(map(backbone.embed, pixels))
        found[backbone.runtime] = min(x.vector @ y for x, y in zip(embeddings, expected, strict=True))
        encoder = backbone.encoder()
        grids.append(np.array([encoder.grid(encoder.run(picture)[1]) for picture in pixels]) / CELL_LENGTH)
    assert (grids[0] * grids[1]).sum(axis=-1).mean() > 0.97
    return found


@pytest.fixture
def unseen(trash):
    return sorted(trash.glob("test/*/*"))[::6]


def test_dinov2_agrees_with_its_publisher_in_int8_on_both_runtimes(export, unseen):
    from transformers import AutoModel

    result = export("facebook/dinov2-small", "--runtime=onnx", "--runtime=tflite", "--int8", "--size=112")
    model = AutoModel.from_pretrained("facebook/dinov2-small")
    found = cosines(result, lambda batch: model(batch).pooler_output, unseen)
    assert min(found["onnx"], found["tflite"]) >= 0.98
    assert max(graph["bytes"] for graph in result["graphs"]) < 30e6
    assert (result["licence"], result["grid"]) == ("apache-2.0", "output of encoder.layer.8")


@pytest.mark.parametrize(("options", "least"), [([], 0.999), (["--int8"], 0.98)])
def test_resnet18_agrees_with_its_publisher_on_both_runtimes(export, trash, unseen, options, least):
    stand_in()
    import timm

    name = "timm/resnet18.a1_in1k"
    result = export(name, "--runtime=onnx", "--runtime=tflite", "--calibrate", trash / "train", *options)
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    found = cosines(result, lambda batch: model.forward_features(batch).mean(dim=(2, 3)), unseen)
    assert min(found["onnx"], found["tflite"]) >= least
    assert result["grid"] == "output of layer3"


def test_a_model_outside_the_catalogue_goes_from_export_to_learn_to_predict(export, trash, unseen):
    def run(*arguments):
        command = [sys.executable, "-m", "edge_cl.cli", *arguments, "--json"]
        return json.loads(subprocess.check_output(command))

    folder = export("microsoft/resnet-50")["folder"]
    run("learn", "bins", trash / "train", "--backbone", folder)
    answers = run("predict", "bins", *unseen)
    assert sum(answer["best"] == path.parent.name for answer, path in zip(answers, unseen, strict=True)) >= 5


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (["--runtime=onnx", "--runtime=tflite"], lambda net, x: net.body(x).amax(dim=(2, 3))),
        (["--layer=body.0"], lambda net, x: net.body[0](x).mean(dim=(2, 3))),
        (["--layer=output"], lambda net, x: net(x)),
    ],
    ids=["before the classifier", "a named layer", "its own output"],
)
def test_an_own_module_is_cut_where_asked(export, tmp_path, photos, options, part):
    (tmp_path / "net.py").write_text(OWN_MODEL)
    result = export(f"{tmp_path}/net.py:Net", "--size=48x32", "--pixels=imagenet", *options)
    exec(OWN_MODEL, names := {"__name__": "net"})
    net = names["Net"]().eval()
    assert min(cosines(result, lambda batch: part(net, batch), sorted(photos.glob("*.png"))).values()) > 0.99999
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in tmp_path.glob("out/model/*"))


def test_a_float_tflite_file_becomes_int8_and_only_the_result_is_printed(export, tmp_path):
    result = export(write_tflite(tmp_path / "a.tflite"), "--pixels=-1..1", "--int8")
    assert [(graph["precision"], graph["worst_cosine"] > 0.99) for graph in result["graphs"]] == [("int8", True)]


def test_rounding_a_module_keeps_what_each_layer_takes_and_gives():
    import torch
    from torch import nn

    torch.manual_seed(0)
    net = nn.Sequential(nn.Conv2d(4, 8, 3, groups=2, padding="same"), nn.Flatten(), nn.Linear(72, 5))
    net[0].bias.data[0] = 50
    inputs, taken = torch.randn(20, 1, 4, 3, 3), []
    net[2].register_forward_hook(lambda _, given, output: taken.append(torch.cat([given[0], output], 1).detach()))
    net(inputs[0])
    round_module(net, inputs[1:].numpy())
    net(inputs[0])
    assert 1e-5 < (taken[0] - taken[-1]).abs().max() < 0.1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("{}/net.py", "net.py:build"),
        ("{}/net.py:Other", "has no 'Other'"),
        ("{}/net.py:torch", "has no 'torch' that is a torch module"),
        ("{}/absent.py:Net", "No such file"),
        ("{}/weights.pt", "FILE.py:NAME"),
        ("{}", "neither a folder with a config.json"),
        ("sentence-transformers/all-MiniLM-L6-v2", "does not take pictures"),
    ],
)
def test_what_is_no_picture_model_is_explained(export, tmp_path, model, message):
    (tmp_path / "net.py").write_text(OWN_MODEL)
    (tmp_path / "weights.pt").write_bytes(b"PK")
    assert message in export(model.format(tmp_path), "--size=32", "--pixels=0..1")["message"]

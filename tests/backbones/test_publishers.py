"""The graphs that are built without PyTorch, against the publishers' own models in PyTorch."""

import csv
import json
from dataclasses import asdict, replace
from importlib import resources

import numpy as np
import pytest

from benchmarks.calibrate import published
from benchmarks.data import files
from edge_cl.backbones import CATALOGUE, open_backbone
from edge_cl.backbones.grid import GridPooling
from edge_cl.backbones.preprocessing.spectrogram import log_mel, mel_power
from edge_cl.backbones.runtimes import open_model
from edge_cl.devices import load_profile
from edge_cl.kinds.picture.decoding import read_picture
from edge_cl.kinds.sound.decoding import RATE, read_sound
from export.builtin.build import build
from export.builtin.models import DINOV2_GRID_BLOCKS, WHISPER_BLOCKS
from export.builtin.preparing import SENTENCE

pytestmark = pytest.mark.torch

PROFILE = replace(load_profile("desktop"), threads=1)
OTHER_SCRIPTS = [
    "Дверь гаража открыта с утра",
    "باب المرآب مفتوح منذ الصباح",
    "गैराज का दरवाज़ा खुला है",
    "ガレージのドアが開いています。ＯＫ？",
    "ประตูโรงรถเปิดอยู่",
    "Très  bien\t👍🏽\n ᚠᚢᚦ ½",
    "Ja",
    "Mein Paket ist seit drei Wochen unterwegs, und niemand sagt mir, wo es steckt. " * 6,
]
BUILDS = [(runtime, int8) for runtime in ("onnx", "tflite") for int8 in (False, True)]


@pytest.fixture(autouse=True)
def torch():
    import torch

    torch.set_num_threads(1)
    with torch.no_grad():
        yield torch


def pretrained(name):
    from transformers import AutoModel

    published(name, "config.json")
    return AutoModel.from_pretrained(published(name, "model.safetensors").parent).eval()


def built(parent, name, runtime, int8, size=0):
    entry, folder = CATALOGUE[name], parent / f"{runtime}-{int8}"
    recipe = asdict(entry) | {"identity": entry.identity(size), "runtime": runtime}
    recipe["precision"] = "int8" if int8 else "float"
    build(folder, recipe, {file: published(name, file) for file in entry.files})
    return folder


def check(title, actual, expected, int8):
    cosines = [
        a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b) for a, b in zip(actual, expected, strict=True)
    ]
    print(f"{title}, {'int8' if int8 else 'float'}: mean {np.mean(cosines):.5f}, least {min(cosines):.5f}")
    assert min(cosines) >= (0.98 if int8 else 0.999)


@pytest.mark.parametrize(
    ("name", "size", "count"), [("resnet18", 224, 24), ("dinov2-small", 112, 24), ("dinov2-small", 224, 4)]
)
def test_a_picture_model_matches_its_publishers(torch, data, tmp_path, name, size, count):
    sets = [files(part).paths for part in ("trashnet", "office_caltech10")]
    photos = [paths[index] for paths in sets for index in np.linspace(3, len(paths) - 1, count // 2, dtype=int)]
    if name == "resnet18":
        from tests.export.no_torchvision import stand_in

        stand_in()
        import timm

        model = timm.create_model("resnet18.a1_in1k", checkpoint_path=str(published(name, "model.safetensors"))).eval()
        model.reset_classifier(0)
        mean, std = model.pretrained_cfg["mean"], model.pretrained_cfg["std"]
    else:
        model = pretrained(name)
        settings = json.loads(published(name, "preprocessor_config.json").read_text())
        mean, std = settings["image_mean"], settings["image_std"]
    pixels = (np.array([read_picture(photo, size, size) for photo in photos]) / 255 - mean) / std
    batch = torch.tensor(pixels).float().permute(0, 3, 1, 2)
    if name == "resnet18":
        expected, (maps,) = model(batch), model.forward_intermediates(batch, [3], intermediates_only=True)
        tokens, side = maps.flatten(2).mT, 14
    else:
        output = model(batch, output_hidden_states=True)
        expected, side = output.pooler_output, size // 14
        tokens = model.layernorm(output.hidden_states[DINOV2_GRID_BLOCKS])[:, 1:]
    pooling = GridPooling(side, side, tokens.shape[-1])
    grids = list(map(pooling, tokens.numpy()))

    for runtime, int8 in BUILDS:
        encoder = open_backbone(built(tmp_path, name, runtime, int8, size), PROFILE).encoder()
        vectors, places = zip(*(encoder.run(encoder.preprocessing.read(photo)) for photo in photos), strict=True)
        check(f"{name} at {size} on {runtime}", vectors, expected.numpy(), int8)
        check("  its cells", list(map(encoder.grid, places)), grids, int8)


def mobilenet(name):
    from tests.export.no_torchvision import stand_in

    stand_in()
    import timm

    architecture = CATALOGUE[name].repository.removeprefix("timm/")
    return timm.create_model(architecture, checkpoint_path=str(published(name, "model.safetensors"))).eval()


def feature_maps(torch, model, pixels):
    """The last one, and that of stride 16, for (count, height, width, 3) pixels from 0 to 1."""
    batch = (pixels - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    last, stages = model.forward_intermediates(torch.tensor(batch).float().permute(0, 3, 1, 2))
    return last, stages[-2]


@pytest.mark.parametrize(("name", "size"), [("mobilenet-v3", 176), ("mobilenet-v3", 224), ("mobilenet-v3-small", 160)])
def test_mobilenet_matches_its_publishers(torch, data, name, size):
    photos = files("trashnet").paths[::200] + files("office_caltech10").paths[::200]
    pixels = np.array([read_picture(photo, size, size, None, "bilinear", halve=True) for photo in photos]) / 255
    last, middle = feature_maps(torch, mobilenet(name), pixels)
    sevenfold = middle.repeat_interleave(7, 2).repeat_interleave(7, 3)
    cells = torch.nn.functional.avg_pool2d(sevenfold, size // 16).permute(0, 2, 3, 1)
    means = cells.mean((1, 2), keepdim=True)
    grids = torch.nn.functional.normalize(cells - means, dim=3)

    for runtime in "onnx", "tflite":
        views = list(map(open_backbone(name, replace(PROFILE, runtime=runtime, input_size=size)).embed, photos))
        check(f"{name} at {size} on {runtime}", [each.vector for each in views], last.mean((2, 3)).numpy(), False)
        check("  its mean cell", [each.others[0] for each in views], means.numpy(), False)
        check("  its grid", [each.grid.astype(float) for each in views], grids.numpy(), False)


@pytest.mark.parametrize("runtime", ["onnx", "tflite"])
def test_the_model_that_sees_a_spectrogram_matches_its_publishers(torch, data, runtime):
    encoder, model = open_backbone("sound", replace(PROFILE, runtime=runtime)).encoder(), mobilenet("mobilenet-v3")
    actual, expected = [], []
    for path in files("esc10").paths[::100] + files("fsdd").paths[::300]:
        (piece,) = encoder.further.preprocessing.pieces(encoder.preprocessing.read(path))
        actual.append(encoder.further.run(piece.values)[0])
        expected.append(feature_maps(torch, model, piece.values[None, :, :, None])[1][0].permute(2, 1, 0).numpy())
    check(f"the spectrogram's model on {runtime}", actual, expected, False)


def test_whisper_matches_its_publishers_encoder(torch, data, tmp_path):
    from transformers import WhisperFeatureExtractor

    sounds = [read_sound(path) for part in ("esc10", "fsdd") for path in files(part).paths[::150]]
    inputs = [log_mel(mel_power(sound))[: len(sound) // 320 * 2] for sound in sounds]
    for sound, ours in zip(sounds, inputs, strict=True):
        theirs = WhisperFeatureExtractor()(sound, sampling_rate=RATE, padding=False).input_features[0]
        assert np.abs(ours - theirs.T[: len(ours)]).max() < 1e-3

    encoder = pretrained("whisper-tiny").encoder
    positions, expected = encoder.embed_positions.weight, []
    for features in inputs:
        # The publisher's encoder takes as many frames as it has positions.
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions[: len(features) // 2])
        encoder.config.max_source_positions = len(features) // 2
        states = encoder(torch.tensor(features.T[None]), output_hidden_states=True).hidden_states
        expected.append(states[WHISPER_BLOCKS].numpy())

    for runtime, int8 in BUILDS:
        model = open_model(runtime, built(tmp_path, "whisper-tiny", runtime, int8) / f"model.{runtime}", threads=1)
        maps = [features.T[None, :, None] if runtime == "onnx" else features[None, None] for features in inputs]
        check(f"whisper-tiny on {runtime}", [model(values)[0] for values in maps], expected, int8)


def test_minilm_matches_its_publishers(data):
    from transformers import AutoModel, AutoTokenizer

    source = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModel.from_pretrained(source).eval()
    with (data / "banking77" / "test.csv").open(newline="") as file:
        texts = [SENTENCE, *(row[0] for row in list(csv.reader(file))[1::100])]
    expected = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy() for text in texts]

    check("minilm", [open_backbone("minilm", PROFILE).embed(text).vector for text in texts], expected, int8=True)
    stored = json.loads((resources.files("export.builtin") / "measured.json").read_text())["minilm"]["output"]
    check("minilm's reference", [np.array(stored)], expected[:1], int8=False)


def test_the_multilingual_model_matches_its_publishers(torch, data, tmp_path):
    from tokenizers import Tokenizer

    name, texts = "minilm-multilingual", list(OTHER_SCRIPTS)
    for path in sorted(data.glob("xsid/*_test.csv")):
        with path.open(newline="", encoding="utf-8") as file:
            texts += [row[0] for row in list(csv.reader(file))[1::10]]
    tokenizer, model = Tokenizer.from_file(str(published(name, "tokenizer.json"))), pretrained(name)
    expected = [
        model(torch.tensor([tokenizer.encode(text).ids])).last_hidden_state[0].mean(0).numpy() for text in texts
    ]
    for int8 in False, True:
        backbone = open_backbone(built(tmp_path, name, "onnx", int8), PROFILE)
        check(f"{name} on {len(texts)} texts", [backbone.embed(text).vector for text in texts], expected, int8)

"""The catalogue's models, pulled into the user's cache as at first use."""

import os
import re
import subprocess
import sys
import zlib
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from benchmarks.backbones import accuracy, draw
from benchmarks.data import files, vector_of, whole_embeddings
from edge_cl import Learner, limits
from edge_cl.backbones import CATALOGUE, open_backbone
from edge_cl.backbones.base import without_grid
from edge_cl.backbones.spelling import spelling
from edge_cl.devices import load_profile
from edge_cl.errors import BlankSampleError, InputError, StateError
from edge_cl.kinds.sound.decoding import RATE
from export.folder import reference_picture
from tests.backbones.test_pinned import views

ONNX = load_profile("desktop")
TFLITE = replace(ONNX, runtime="tflite")
PICTURE = reference_picture(60, 80)


def beep(hertz, seconds=0.4):
    time = np.arange(int(seconds * RATE)) / RATE
    return 0.3 * np.sin(2 * np.pi * hertz * time) * np.minimum(1, 50 * np.minimum(time, seconds - time))


def cosines(first, second):
    """One for each view."""
    pairs = zip(*(map(np.ravel, views(embedding).values()) for embedding in (first, second)), strict=True)
    return [a.astype(float) @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs]


def similarity(name, a, b):
    backbone = open_backbone(name, ONNX)
    return vector_of(backbone.embed(a)) @ vector_of(backbone.embed(b))


def test_opening_is_shared_and_fetches_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_CL_MODELS", str(tmp_path / "models"))
    for name, entry in CATALOGUE.items():
        backbone = open_backbone(name, ONNX)
        assert (backbone.name, backbone.kind) == (name, entry.kind)
        assert open_backbone(name, ONNX) is backbone
        assert open_backbone(name, TFLITE).identity == backbone.identity
    assert not (tmp_path / "models").exists()


def test_a_learner_keeps_its_input_size_on_any_board():
    identity = open_backbone("dinov2-small", replace(ONNX, input_size=170)).identity
    assert identity["preprocessing"]["height"] == 168
    assert open_backbone("dinov2-small", TFLITE, identity).identity == identity


@pytest.mark.parametrize("name", ["resnet18", "minilm", "table"])
def test_another_backbones_identity_is_refused(name):
    with pytest.raises(StateError, match="was taught with"):
        open_backbone(name, ONNX, open_backbone("dinov2-small", ONNX).identity)


def test_a_profile_can_enlarge_mobilenets_input_but_not_its_grid():
    sizes = [open_backbone("mobilenet-v3", replace(ONNX, input_size=size)) for size in (112, 230)]
    assert [backbone.identity["preprocessing"]["width"] for backbone in sizes] == [176, 224]
    assert (sizes[0].embed(PICTURE).grid.shape, sizes[0].places(PICTURE).shape) == ((7, 7, 112), (11, 11, 112))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("mobilenet-v3", 0.9999),
        ("mobilenet-v3-small", 0.9999),
        ("dinov2-small", 0.95),
        ("resnet18", 0.95),
        ("sound", 0.98),
        ("whisper-tiny", 0.98),
    ],
)
def test_both_runtimes_give_the_same_views(name, least):
    sample = PICTURE if CATALOGUE[name].kind == "picture" else (beep(700), RATE)
    first, second = (open_backbone(name, profile).embed(sample) for profile in (ONNX, TFLITE))
    assert vector_of(first).dtype == vector_of(second).dtype == np.float32
    assert np.linalg.norm(vector_of(first)) == pytest.approx(1)
    assert min(cosines(first, second)) > least


@pytest.mark.parametrize("size", [(1920, 1080), (1280, 720), (640, 480), (333, 301), (1500, 200)], ids=str)
def test_a_jpeg_that_is_decoded_at_a_fraction_of_its_size_gives_the_views_of_its_pixels(data, size):
    """Lessons may be uploads, while a watch gets a video's frames as arrays."""
    Image.open(files("garage").paths[0]).resize(size).save(jpeg := BytesIO(), "JPEG", quality=90)
    embed = open_backbone("mobilenet-v3", ONNX).embed
    assert min(cosines(embed(jpeg.getvalue()), embed(np.asarray(Image.open(jpeg))))) > 0.99


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_tflite_weights_are_not_resident_twice():
    open_backbone("resnet18", TFLITE).embed(PICTURE)
    mappings = Path("/proc/self/smaps").read_text()
    sizes = re.findall(r"resnet18-tflite/model.tflite\n.*?Rss: +(\d+) kB", mappings, re.DOTALL)
    assert max(map(int, sizes)) < 5_000


def test_the_wrong_kind_of_sample_is_refused():
    with pytest.raises(InputError, match="takes pictures, not text"):
        open_backbone("dinov2-small", ONNX).embed("where is my card?")
    with pytest.raises(InputError, match="takes text, but got a picture"):
        open_backbone("minilm", ONNX).embed(b"\xff\xd8\xff\xe0")


def test_text_is_compared_by_meaning():
    assert similarity("minilm", "My card is gone", "I lost my credit card") > 0.6
    assert similarity("minilm", "My card is gone", "It rains in the hills") < 0.2


def test_spelling_counts_signed_character_n_grams():
    expected = np.zeros(1024)
    for gram in " ab", "ab ", " ab ", " ab ", " ", "门", " ", " 门", "门 ", " 门 ":
        code = zlib.crc32(gram.encode())
        expected[code % 1024] += 1 if code & 1024 else -1
    np.testing.assert_allclose(spelling("Ab\t门"), expected / np.linalg.norm(expected), atol=1e-6)
    assert np.array_equal(spelling("Tu\u0308r"), spelling("TÜR"))


def test_only_a_new_text_learner_reads_spelling():
    new = open_backbone("minilm", ONNX)
    old = open_backbone("minilm", ONNX, without_grid(new.identity))
    vector, (spelled,), _ = new.embed(" hello ")
    assert np.array_equal(old.embed("hello"), vector)
    assert np.allclose(spelled, spelling("hello"), atol=1e-3)
    assert old.encoder() is new.encoder()


def test_emoji_are_read_by_name():
    assert similarity("minilm", "🍕", "pizza") > 0.7 > 0.5 > similarity("minilm", "🚗", "pizza")
    assert similarity("minilm", "fine 👍🏽", "fine 👍") == pytest.approx(1)


def test_text_past_the_models_window_counts():
    weather, money = "It rains in the hills and the wind is cold. " * 24, "My bank card was declined. " * 30
    assert similarity("minilm", weather + money, money) > similarity("minilm", weather, money) + 0.3


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("", InputError, "empty"),
        (" \n\t", InputError, "empty"),
        ("half \ud83d", InputError, "position 5"),
        ("x" * (limits.TEXT_CHARACTERS + 1), InputError, "100,001 characters"),
        (None, InputError, "takes text"),
        (PICTURE, InputError, "takes text"),
        ("\u200b\0", BlankSampleError, "read nothing"),
        ("ᚠᚢᚦ", BlankSampleError, "read nothing"),
    ],
    ids=range(8),
)
def test_unusable_text_is_refused_with_the_cause(text, error, cause):
    with pytest.raises(error, match=cause):
        open_backbone("minilm", ONNX).embed(text)


def test_a_sound_is_the_same_when_quieter_or_amid_silence_or_hiss():
    sound, silence = (beep(700), RATE), np.zeros(12 * RATE)
    assert similarity("whisper-tiny", sound, (beep(700) / 20, RATE)) > 0.99
    assert similarity("whisper-tiny", sound, (np.r_[silence, beep(700), silence], RATE)) > 0.95
    hiss = 2e-4 * np.random.default_rng(0).normal(size=RATE)
    assert similarity("whisper-tiny", sound, (np.r_[hiss, beep(700), hiss], RATE)) > 0.95
    assert similarity("whisper-tiny", sound, (beep(2000), RATE)) < 0.85


def test_sound_does_not_depend_on_where_in_a_clip_it_lies():
    embed, hiss = open_backbone("sound", ONNX).embed, 0.003 * np.random.default_rng(0).normal(size=6 * RATE)
    tune = np.r_[beep(700, 0.2), beep(1100, 0.3)]

    def amid(background, second):
        return embed((background + np.pad(tune, (int(second * RATE), len(background)))[: len(background)], RATE))

    for background, least in (0 * hiss, 0.999), (hiss, 0.85):
        short = amid(background[:RATE], 0.25)
        assert min(min(cosines(short, amid(background, second))) for second in (0.2, 0.613, 2.9, 5.3)) > least
    assert min(cosines(embed((tune, RATE)), amid(0 * hiss, 2))) > 0.999
    assert max(cosines(embed((tune, RATE)), embed((beep(2000), RATE)))) < 0.8


def test_a_steady_sound_does_not_depend_on_its_length(data):
    embed, motor = open_backbone("sound", ONNX).embed, soundfile.read(data / "motors/bebop.flac", frames=RATE // 2)[0]
    first, *others = (embed((np.tile(motor, times), RATE)) for times in (1, 2, 5, 24))
    assert min(min(cosines(first, other)) for other in others) > 0.97


@pytest.mark.parametrize("place", [0, 319, 8_000, RATE + 99])
def test_a_single_click_is_a_sound_wherever_it_is(place):
    vector, (picture,), _ = open_backbone("sound", ONNX).embed((np.eye(1, RATE + 100, place)[0], RATE))
    assert [vector @ vector, picture @ picture] == pytest.approx([1, 1], abs=1e-5)


@pytest.mark.parametrize("name", ["sound", "whisper-tiny"])
@pytest.mark.parametrize("profile", [ONNX, pytest.param(TFLITE, marks=pytest.mark.slow)], ids=["onnx", "tflite"])
def test_a_sounds_embedding_does_not_depend_on_the_lengths_before_it(name, profile):
    backbone = open_backbone(name, profile)
    first, *others, again = (backbone.embed((beep(700, seconds), RATE)) for seconds in (0.4, 0.025, 0.41, 11, 0.4))
    assert all(map(np.array_equal, views(first).values(), views(again).values()))
    assert all(np.isfinite(view).all() for other in others for view in views(other).values())


def test_silence_is_never_taught_or_labelled():
    with Learner(backbone="sound") as learner:
        learner.learn((beep(700), RATE), "oven")
        assert learner.predict((np.zeros(RATE), RATE)).label is None
        with pytest.raises(InputError, match="silence"):
            learner.learn((np.zeros(RATE), RATE), "oven")
        assert learner.labels == {"oven": 1}


def test_a_cached_model_starts_no_connection_process_or_telemetry():
    open_backbone("minilm", ONNX).load()
    script = """
import os, sys

def watch(event, arguments):
    if event.startswith(("socket.", "subprocess.")):
        print(event)
    if event == "import" and arguments[0] in ("onnxruntime", "huggingface_hub", "onnx"):
        print(arguments[0], os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(watch)
from edge_cl.backbones import open_backbone
from edge_cl.devices import load_profile

print(len(open_backbone("minilm", load_profile("desktop")).embed("hello").vector))
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == ["onnxruntime 1", "384"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("esc10", 93), ("fsdd", 94)])
def test_sounds_are_learned_label_by_label(data, name, least):
    assert accuracy(whole_embeddings(name, "sound"), files(name), draw(files(name)), "sound") >= least

"""A frozen file, run without edge-cl, against the learner that it came from."""

import re
import shutil

import numpy as np
import onnx
import pytest

from benchmarks.data import ROOT
from benchmarks.freezing import agreement, door
from edge_cl import Learner
from edge_cl.cli.export import Product
from edge_cl.errors import BackboneError, InputError, StateError, StorageError
from edge_cl.freezing import building
from edge_cl_export.custom.pipeline import export_model
from edge_cl_export.custom.source import Request
from tests.backbones.test_folders import HEIGHT, WIDTH, make
from tests.export.classifiers import write_onnx, write_tflite
from tests.freezing.running import open_frozen
from tests.support import clusters

FORMATS = "onnx", "tflite"
X, Y = clusters(120, spread=1.2)
STRANGERS = np.random.default_rng(1).normal(size=(20, 16)).astype(np.float32)
QUESTIONS = np.concatenate([X[:5], 3 * X[60:], STRANGERS])


def compare(learner, folder, samples, fed=None, formats=FORMATS):
    """Check each format on the samples, and give whether each got a label."""
    samples = [sample for sample in samples if not learner.predict(sample).knock]  # a file follows none
    answers = [learner.predict(sample) for sample in samples]
    known = [answer.doubt is None for answer in answers]
    for form in formats:
        frozen = learner.freeze(folder / f"frozen.{form}")
        run, metadata = open_frozen(folder / f"frozen.{form}")
        assert metadata["labels"] == frozen.labels
        scores, flags = map(np.concatenate, zip(*map(run, samples if fed is None else fed), strict=True))
        expected = [[answer.scores[label] for label in frozen.labels] or [answer.value] for answer in answers]
        np.testing.assert_allclose(scores, expected, atol=3e-3)
        assert (flags.dtype, flags.tolist()) == (bool if form == "onnx" else np.float32, known)
    return known


def taught(count=60, **settings):
    learner = Learner(backbone="embedding", **settings)
    learner.learn_many((x, f"label {y}") for x, y in zip(X[:count], Y, strict=False))
    return learner


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sequential": True},
        {"head_options": {"slots": 16}},
        {"caution": 0.4},
        {"unknown_threshold": 0.6, "min_confidence": 0},
        {"head": "fade", "min_confidence": 0.9},
        {"head": "fade-adam", "sequential": True, "min_confidence": 0.9},
        {"head": "ridge", "sequential": True, "min_confidence": 0.9},
    ],
    ids=str,
)
def test_a_vector_learner_answers_and_doubts_alike(tmp_path, settings):
    assert set(compare(taught(**settings), tmp_path, QUESTIONS)) == {True, False}


def test_so_does_one_whose_vectors_are_whitened_in_blocks(tmp_path):
    x, y = clusters(60, dimension=600, spread=3)
    learner = Learner(backbone="embedding")
    learner.learn_many(zip(x[:40], map(str, y), strict=False))
    compare(learner, tmp_path, x[40:])


@pytest.mark.parametrize("count", [1, 2, 4])
def test_so_does_one_of_very_few_lessons(tmp_path, count):
    compare(taught(count), tmp_path, QUESTIONS)


def test_so_does_one_with_unknowns_corrections_and_a_protected_label(tmp_path):
    learner = taught(30)
    learner.protect("label 0")
    learner.learn_many((x, f"label {y}") for x, y in zip(X[30:60], Y[30:60], strict=True) if y == 1)
    learner.learn(X[1], "label 2")
    before = compare(learner, tmp_path, QUESTIONS)
    for sample in X[62:80:3]:
        learner.learn_unknown(sample)
    assert sum(compare(learner, tmp_path, QUESTIONS)) < sum(before)


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["embedding", "table"])
@pytest.mark.parametrize(
    ("task", "head"),
    [
        ("classify", "fade-memory"),
        ("classify", "ridge"),
        ("rank", "fade-memory"),
        ("rank", "fade"),
        ("regress", "fade-idbd"),
        ("regress", "ridge"),
        ("regress", "fade-memory"),
    ],
)
def test_every_task_freezes_and_a_table_takes_its_embedding(tmp_path, backbone, task, head):
    rows = [
        {"heat": 20 + 9 * float(x[0]), "noise": float(x[1]), "room": "abc"[y], "fixed": 5}
        for x, y in zip(X, Y, strict=True)
    ]
    samples = rows if backbone == "table" else X
    labels = {"classify": [f"label {y}" for y in Y], "rank": (Y == 1).tolist(), "regress": (10.0 * Y).tolist()}[task]
    learner = Learner(backbone=backbone, task=task, head=head)
    learner.learn_many(zip(samples[:60], labels, strict=False))
    compare(learner, tmp_path, samples[60:], [learner.embed(sample).astype(np.float32) for sample in samples[60:]])
    assert ("head alone" in str(learner.freeze(tmp_path / "frozen.onnx").notes)) == (backbone == "table")


def test_a_table_with_more_equal_rows_than_neighbours_answers_alike(tmp_path):
    rows = [{"room": room, "door": door} for room in "abc" for door in (0, 1)]
    chances, learner = np.random.default_rng(0).random(360), Learner(backbone="table")
    learner.learn_many((rows[n % 6], str((n % 6 < 2) ^ (chance < 0.2))) for n, chance in enumerate(chances))
    compare(learner, tmp_path, rows, [learner.embed(row).astype(np.float32) for row in rows])


def scenes(count, height=HEIGHT, width=WIDTH):
    """One still scene with a corner that is lit or not, by turns, under noise of growing strength."""
    random = np.random.default_rng(0)
    pictures = random.uniform(0, 255, (height, width, 3)) + np.zeros((count, 1, 1, 1))
    pictures[::2, :3, :4] = 250
    pictures += np.geomspace(4, 300, count)[:, None, None, None] * random.normal(size=pictures.shape)
    return pictures.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("channels", "labels", "grid"),
    [("rgb", "ab", 1), ("rgb", "aa", 1), ("rgb", "ab?", 1), ("bgr", "ab", None), ("grey", "ab", None)],
)
def test_a_picture_learner_takes_pixels(tmp_path, channels, labels, grid):
    learner, pictures = Learner(backbone=make(tmp_path / "m", channels=channels, grid_gain=grid)), scenes(40)
    for number, picture in enumerate(pictures[:10]):
        learner.learn(picture, labels[number % 2])
    if "?" in labels:
        learner.learn_unknown(pictures[20])
    assert set(compare(learner, tmp_path, [*pictures, 255 - pictures[0]])) == {True, False}


@pytest.mark.parametrize("period", [None, 4])
def test_a_picture_learner_of_numbers_gives_its_value_and_its_doubt(tmp_path, period):
    learner = Learner(backbone=make(tmp_path / "m", grid_gain=1), task="regress", period=period)
    pictures = np.concatenate([scenes(20), 255 - scenes(3)])
    learner.learn_many((picture, 1.0 + 2 * (number % 2)) for number, picture in enumerate(pictures[:10]))
    assert set(compare(learner, tmp_path, pictures)) == {True, False}


def test_a_text_learner_takes_what_embed_gives_and_says_what_that_lacks(tmp_path):
    lessons = {"lights": ["Turn the lamp on", "It is too dark here"], "music": ["Play some jazz", "Next song, please"]}
    learner = Learner(backbone="minilm")
    learner.learn_many((text, label) for label, texts in lessons.items() for text in texts)
    before = learner.predict("Switch the lamp off").scores
    frozen = learner.freeze(tmp_path / "frozen.onnx", labelmap=True)
    run, _ = open_frozen(tmp_path / "frozen.onnx")
    labels = (tmp_path / "labelmap.txt").read_text().splitlines()
    answers = [run(learner.embed(text)) for text in ("Switch the lamp on", "Play the next song", "Rome is in Italy")]
    assert [labels[scores.argmax()] if known[0] else None for scores, known in answers] == ["lights", "music", None]
    assert "one of the two views" in str(frozen.notes)
    assert learner.predict("Switch the lamp off").scores == before


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_sound_learner_takes_what_embed_gives_and_answers_alike(tmp_path, task):
    time, hiss = np.arange(16_000) / 16_000, np.random.default_rng(0).normal(0, 0.02, (24, 16_000))
    pitches = [(300, 700, 1500)[number % 3] * (1 + number / 200) for number in range(24)]
    hums = [(0.2 * np.sin(2 * np.pi * pitch * time) + hiss[number], 16_000) for number, pitch in enumerate(pitches)]
    learner = Learner(backbone="sound", task=task)
    learner.learn_many((hums[n], "abc"[n % 3] if task == "classify" else pitches[n] / 1000) for n in range(18))
    asked = [*hums[18:], (hiss[0], 16_000)]
    fed = list(map(learner.embed, asked))
    assert np.linalg.norm(fed, axis=1) == pytest.approx(1, abs=1e-5)
    assert any(compare(learner, tmp_path, asked, fed))


def test_a_learner_with_regions_takes_one_that_is_cut_out(tmp_path):
    learner, pictures = Learner(backbone=make(tmp_path / "m", grid_gain=1), regions={"all": [0, 0, 1, 1]}), scenes(40)
    for number, picture in enumerate(pictures[:10]):
        learner.learn(picture, "ab"[number % 2], region="all")
    assert "Cut the crop or a region" in str(learner.freeze(tmp_path / "frozen.onnx").notes)
    run, metadata = open_frozen(tmp_path / "frozen.onnx")
    assert metadata["regions"] == {"all": {"left": 0, "top": 0, "right": 1, "bottom": 1}}
    pictures = [picture for picture in pictures if not learner.predict(picture, region="all").knock]
    labelled = [learner.predict(picture, region="all").label is not None for picture in pictures]
    assert [run(picture)[1].item() for picture in pictures] == labelled


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "write", "pixels"),
    [
        ("a.onnx", lambda path: write_onnx(path, opset=11), "imagenet"),
        ("a.onnx", lambda path: write_onnx(path, opset=18), "-1..1"),
        ("a.tflite", lambda path: write_tflite(path, np.uint8), None),
        ("a.tflite", lambda path: write_tflite(path, np.int8, pooled=False), None),
    ],
    ids=range(4),
)
def test_an_exported_model_freezes_in_its_own_format(tmp_path, name, write, pixels):
    export_model(Request(str(write(tmp_path / name)), tmp_path / "m", pixels=pixels), Product())
    learner, pictures = Learner(backbone=tmp_path / "m"), scenes(20, 16, 24)
    learner.learn_many((picture, "ab"[number % 2]) for number, picture in enumerate(pictures[:8]))
    own, other = FORMATS if name == "a.onnx" else FORMATS[::-1]
    compare(learner, tmp_path, pictures, formats=[own])
    with pytest.raises(BackboneError, match=f"has no {other} graph"):
        learner.freeze(tmp_path / f"frozen.{other}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backbone", "form"), [("mobilenet-v3", "onnx"), ("mobilenet-v3-small", "tflite"), ("dinov2-small", "onnx")]
)
def test_a_frozen_door_learner_agrees_on_real_frames(data, tmp_path, backbone, form):
    assert agreement(backbone, form, *door(), [form], tmp_path) == [100]
    if form == "onnx":
        onnx.checker.check_model(tmp_path / "frozen.onnx")


@pytest.mark.slow
def test_the_docs_programs_run_the_files(data, tmp_path, monkeypatch, capsys):
    lessons, (frame, *_) = door()
    programs = re.findall(r"```python\n(.*?)```", (ROOT / "docs/freeze.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    shutil.copy(frame, "frame.jpg")
    learner = Learner(backbone="mobilenet-v3")
    learner.learn_many(lessons)
    for form in FORMATS:
        learner.freeze(f"door.{form}")
    exec("".join(programs), {})
    assert capsys.readouterr().out.split() == [frame.parent.name] * 2


def test_a_file_that_disagrees_is_refused_and_the_earlier_one_stays(tmp_path, monkeypatch):
    learner, path = taught(head="fade"), tmp_path / "frozen.onnx"
    learner.freeze(path)
    earlier, unit = path.read_bytes(), building.unit
    monkeypatch.setattr(building, "unit", lambda vector: 1.2 * unit(vector))
    with pytest.raises(StateError, match="would not answer as the learner does"):
        learner.freeze(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


def test_a_column_that_32_bits_cannot_hold_is_refused(tmp_path):
    learner = Learner(backbone="table")
    learner.learn_many(({"count": 1e9 + step}, "low" if step < 10 else "high") for step in range(20))
    with pytest.raises(StateError, match="32-bit"):
        learner.freeze(tmp_path / "frozen.onnx")


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("frozen.pt", InputError, r"\.onnx or \.tflite"),
        ("other.onnx", InputError, "no frozen learner"),
        ("absent/frozen.onnx", StorageError, "Cannot write"),
    ],
)
def test_a_wrong_target_is_refused_and_nothing_changes(tmp_path, name, error, cause):
    other = write_onnx(tmp_path / "other.onnx").read_bytes()
    with pytest.raises(error, match=cause):
        taught(6).freeze(tmp_path / name)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [other]


def test_an_untaught_learner_has_nothing_to_freeze(tmp_path):
    learner = taught(0)
    for _ in range(2):
        with pytest.raises(StateError, match="Teach it first"):
            learner.freeze(tmp_path / "frozen.onnx")
        learner.learn_unknown(X[0])

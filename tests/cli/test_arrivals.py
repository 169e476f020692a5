"""What people bring from Teachable Machine, Edge Impulse, inspection data sets and smart plugs."""

import io
import json
import tracemalloc
import zipfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from edge_cl.datasets.items import Reading
from edge_cl.datasets.paths import read_data
from edge_cl.errors import InputError
from tests.cli.reading import plain


def png(pixels):
    Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


PHOTO = png(np.random.default_rng(0).integers(256, size=(32, 32, 3)))
MASK = png(255 * np.eye(32))


def labels(path, **reading):
    return Counter(item.problem or item.label for item in read_data([path], Reading(**reading)))


def packed(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_every_report_gives_its_right_result(inputs, run):
    reports = inputs / "reports"
    assert labels(reports / "project.tm") == {"Class 1": 3, "Class 2": 3}
    assert labels(reports / "ei_motion/training") == {"still": 3, "knock": 3}
    assert labels(reports / "with_masks").keys() == {"good", "crack", "stain"}
    assert labels(reports / "only_good/train") == {"good": 2}
    assert "only_good/train," in run("learn", "a", reports / "only_good", status=1).err
    assert "WAV" in run("learn", "a", reports / "hum.1a2b3c4d.json", "--backbone", "motion", "-l", "hum", status=1).err
    assert "Numbers: ENERGY.Power, ENERGY.Voltage" in run("learn", "log", reports / "console.txt", "-l", "on").err
    assert "Left out: energy (running total)" in run("learn", "plug", reports / "counter_taught.jsonl").err
    assert run("evaluate", "plug", reports / "counter_later.jsonl", "--json").json["unknown"] <= 0.1


def test_a_teachable_machine_project_has_its_labels_in_its_names(tmp_path):
    files = {"v1.2 ok-!-0.jpg": PHOTO, "Class 10-!-0.jpg": PHOTO, "on/off-!-0.jpg": PHOTO, "manifest.json": "{}"}
    assert labels(packed(tmp_path / "project.tm", files)) == {"v1.2 ok": 1, "Class 10": 1, "on/off": 1}
    classes = [packed(tmp_path / f"{name}-samples.zip", {"0.jpg": PHOTO}) for name in ("cat", "dog")]
    assert [item.label for item in read_data(classes, Reading())] == ["cat", "dog"]


def test_a_stray_picture_beside_the_labels_folders_does_not_make_them_one_label(tmp_path):
    archive = packed(tmp_path / "a.zip", dict.fromkeys(["pets/cat/0.png", "pets/dog/0.png", "pets/cover.png"], PHOTO))
    assert labels(archive) == {"cat": 1, "dog": 1, "This file is in no label's sub-folder.": 1}


def test_edge_impulses_list_of_labels_counts_more_than_its_names(write, tmp_path):
    payload = {"interval_ms": 16, "sensors": [{"name": "b"}, {"name": "a"}], "values": [[1, 5], [3, 2], [2, 4]]}
    for name in "wave.1.json", "wave.2.json":
        write(f"set/training/{name}", json.dumps({"protected": {}, "payload": payload}))
    assert labels(tmp_path / "set/training") == {"wave": 2}
    files = [{"path": f"wave.{n}.json", "label": {"label": label}} for n, label in [(1, "wave"), (2, "idle")]]
    write("set/training/info.labels", json.dumps({"files": files}))
    found = [(item.sample, item.label) for item in read_data([tmp_path / "set/training"], Reading())]
    assert found == [({"b": [1, 3, 2], "a": [5, 2, 4]}, label) for label in ("wave", "idle")]


@pytest.mark.parametrize(
    "masks", ["ground_truth/crack/0_mask.png", "Masks/0.png", "crack/0_mask.png", "crack/GT/0.png"]
)
def test_masks_are_never_taught(write, tmp_path, masks):
    for name, content in {"good/0.png": PHOTO, "crack/0.png": PHOTO, masks: MASK}.items():
        write(f"parts/{name}", content)
    assert labels(tmp_path / "parts") == {"good": 1, "crack": 1}


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("mask/crack/0.png", png(255 - 255 * np.eye(32))),
        ("ground_truth/crack/0.png", png(255 * np.outer(np.hanning(32), np.hanning(32)))),
        ("crack/0_label.png", MASK),
        ("Masken/0.png", MASK),
    ],
    ids=["white", "soft", "label", "German"],
)
def test_masks_of_other_looks_and_names_are_left_out_too(write, tmp_path, name, mask):
    for place, content in {"good/0.png": PHOTO, "crack/0.png": PHOTO, name: mask}.items():
        write(f"parts/{place}", content)
    assert labels(tmp_path / "parts") == {"good": 1, "crack": 1}


def test_a_face_with_a_mask_is_taught(write, tmp_path):
    for name in "mask", "no_mask":
        write(f"faces/{name}/0.png", PHOTO)
    assert labels(tmp_path / "faces") == {"mask": 1, "no_mask": 1}


@pytest.mark.parametrize("part", ["", "bottle"])
def test_mvtecs_layout_stops_with_a_remedy_that_works_also_in_an_archive(tmp_path, part):
    places = {"train/good": PHOTO, "test/good": PHOTO, "test/crack": PHOTO, "ground_truth/crack": MASK}
    files = {f"{name}/{place}/0.png": content for name in ("bottle", "cable") for place, content in places.items()}
    archive = packed(tmp_path / "all.zip", files)
    with pytest.raises(InputError, match=r"Give the folder \S*all.zip/bottle/train,"):
        labels(archive / part)
    with pytest.raises(InputError, match=r"Give the folder \S*all.zip/bottle/train,"):
        labels(archive / "bottle", label="good")
    with pytest.raises(InputError, match="only masks"):
        labels(packed(tmp_path / "masks.zip", {"crack/0_mask.png": MASK}))
    assert labels(archive / "bottle/train") == {"good": 1}
    assert labels(archive / "bottle", label_level=2) == {"good": 2, "crack": 1}


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_an_archive_is_streamed_whatever_its_compression(tmp_path, compression):
    rows = "x,y\n" + "".join(f"{n % 7},{n % 3}{' ' * 5_000}\n" for n in range(2_000))
    archive = packed(
        tmp_path / "a.zip", {"a/day.csv": rows, "b/day.csv": rows[:60_000], "b/log.bin": bytes(2**23)}, compression
    )
    read_data([archive], Reading(kind="motion"))  # imports what it needs
    tracemalloc.start()
    try:
        assert labels(archive, kind="motion", window=10) == {"a": 200, "b": 1, "This is not a window of motion.": 1}
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_steady_reading_in_a_plugs_energy_object_is_no_total(write):
    line = json.dumps({"ENERGY": {"Total": 12.5, "Power": 0}}) + "\n"
    first = next(iter(read_data([write("idle.jsonl", line * 20)], Reading(label="idle"))))
    assert plain("row", first.sample) == {"ENERGY.Power": 0}


def test_an_archive_that_cannot_be_read_whole_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"a/0.png in .* rare compression"):
        labels(packed(tmp_path / "a.zip", {"a/0.png": PHOTO}, zipfile.ZIP_LZMA))
    archive = packed(tmp_path / "a.zip", {"a/0.png": PHOTO + bytes(9_000) + b"mark"}, zipfile.ZIP_STORED)
    archive.write_bytes(archive.read_bytes().replace(b"mark", b"dark"))
    assert [*labels(archive)] == [f"Cannot read {archive}/a/0.png: it is damaged."]


@pytest.mark.parametrize(
    ("name", "rises", "kept"),
    [
        ("ENERGY.Total", lambda on, noise: 0, False),
        ("Zählerstand", lambda on, noise: on * (0.03 + noise / 100), False),
        ("pulses", lambda on, noise: round(on * 9 + noise), False),
        ("tempo", lambda on, noise: 1, True),
        ("age", lambda on, noise: noise, True),
        ("total", lambda on, noise: noise - 0.5, True),
    ],
)
def test_a_running_total_is_left_out_but_not_what_a_table_is_sorted_by(write, name, rises, kept):
    random = np.random.default_rng(0)
    states, noises = random.random(60) < 0.4, random.random(60)
    values = 50 + np.cumsum(list(map(rises, states, noises)))
    lines = "".join(f"{value:.3f},{900 * on + 2},{'ab'[int(on)]}\n" for value, on in zip(values, states, strict=True))
    first = next(iter(read_data([write("t.csv", f"{name},power,label\n{lines}")], Reading())))
    assert list(plain("row", first.sample)) == [name] * kept + ["power"]

"""Folders as cameras, file managers and archives leave them."""

import os

import pytest

from edge_cl.datasets.items import Reading
from edge_cl.datasets.paths import read_data
from edge_cl.errors import InputError

JPEG, WAV = b"\xff\xd8\xff\xe0", b"RIFF\0\0\0\0WAVE"


def listed(root, *paths, **reading):
    items = read_data(paths or [root], Reading(**reading))
    return [(os.path.relpath(item.origin, root), item.problem or item.label) for item in items]


def test_sub_folders_are_the_labels_and_clutter_is_ignored(write, tmp_path):
    root = tmp_path / "p"
    for name in ("dog/b.JPG", "dog/2024/c.png", "cat/no_extension", "Cat /z.jpeg", "cat/a.jpg", "loose.jpg"):
        write(f"p/{name}", JPEG)
    for name in ("cat/._a.jpg", ".cache/x.jpg", "__MACOSX/cat/a.jpg", "dog/Thumbs.db", "dog/@eaDir/b.jpg", ".DS_Store"):
        write(f"p/{name}", JPEG)
    write("p/dog/notes.txt", "good boy")
    write("p/dog/bark.wav", WAV)
    (root / "dog/again").symlink_to(root)
    os.mkfifo(root / "dog/pipe")
    assert listed(root) == [
        ("Cat /z.jpeg", "cat"),
        ("cat/a.jpg", "cat"),
        ("cat/no_extension", "cat"),
        ("dog/2024/c.png", "dog"),
        ("dog/b.JPG", "dog"),
        ("dog/bark.wav", "This is not a picture."),
        ("dog/notes.txt", "This is not a picture."),
        ("dog/pipe", "This is not a picture."),
        ("loose.jpg", "This file is in no label's sub-folder."),
    ]


def test_a_flat_folder_needs_a_label_unless_several_are_named(write, tmp_path):
    cats, dogs = write("cat/a.jpg", JPEG).parent, write("dog/b.jpg", JPEG).parent
    with pytest.raises(InputError, match="--label"):
        listed(tmp_path, cats)
    assert listed(tmp_path, cats, label="pet") == [("cat/a.jpg", "pet")]
    assert listed(tmp_path, cats, dogs) == [("cat/a.jpg", "cat"), ("dog/b.jpg", "dog")]


def test_train_and_test_are_not_taken_for_labels(write, tmp_path):
    for name in ("train/cat/a.jpg", "train/dog/a.jpg", "test/cat/a.jpg"):
        write(f"p/{name}", JPEG)
    with pytest.raises(InputError, match=r"one level down.*p/train"):
        listed(tmp_path / "p")


def test_a_stray_file_among_named_pictures_is_listed(write, tmp_path):
    found = listed(tmp_path, write("a.txt", "hello"), write("b.jpg", JPEG), tmp_path / "c.jpg", label="x")
    assert [what == "x" for _, what in found] == [False, True, False]


def test_text_files_in_a_folder_are_one_sample_each(write, tmp_path):
    write("mail/spam/1.txt", "Günstig!\r\nBuy now".encode("utf-16"))
    data = read_data([tmp_path / "mail"], Reading())
    assert (data.kind, [(item.sample, item.label) for item in data]) == ("text", [("Günstig!\nBuy now", "spam")])

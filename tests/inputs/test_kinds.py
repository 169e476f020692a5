"""What every kind of sample must do."""

import json
import subprocess
import sys

import numpy as np
import pytest

from edge_cl.errors import InputError
from edge_cl.kinds import KIND_NAMES, kind_named
from edge_cl.kinds.motion import read_motion
from edge_cl.kinds.picture.decoding import open_picture, read_picture
from edge_cl.kinds.row import read_row
from edge_cl.kinds.sound.decoding import read_sound
from edge_cl.kinds.text import read_text
from edge_cl.kinds.vector import read_vector

READERS = {
    "picture": lambda sample: read_picture(sample, 112, 112) / 255,
    "sound": read_sound,
    "text": lambda sample: np.array(list(read_text(sample).encode())),
    "vector": read_vector,
    "row": lambda sample: np.array(read_row(sample)),
    "motion": read_motion,
}


@pytest.fixture(params=KIND_NAMES)
def kind(request):
    return kind_named(request.param)


def test_a_sample_crosses_the_wire_unchanged(kind):
    sample, read = kind.example(3), READERS[kind.name]
    wire = kind.to_wire(sample)
    [(field, value)] = [("file", wire)] if kind.schema is None else json.loads(json.dumps(wire)).items()
    assert np.array_equal(read(kind.from_wire(field, value)), read(sample))


def test_a_small_copy_reads_back_as_nearly_the_same_sample(kind):
    sample, read = kind.example(3), READERS[kind.name]
    content, _ = kind.small_copy(sample)
    assert len(content) < 64_000
    assert np.abs(read(kind.from_file(content)) - read(sample)).mean() < 0.02


def test_a_copy_keeps_more_of_a_picture_of_which_only_a_part_is_read():
    pixels, kind = np.zeros((1_200, 1_600, 3), np.uint8), kind_named("picture")
    heights = [open_picture(kind.small_copy(pixels, share).content, 9_999).height for share in (1, 0.5, 0.01)]
    assert heights == [256, 512, 1_080]


def test_what_is_no_sample_is_an_input_error_and_no_request_names_a_file(kind):
    with pytest.raises(InputError):
        kind.to_wire(object())
    if kind.name in ("picture", "sound", "motion"):
        with pytest.raises(InputError, match="This learner takes"):
            kind.from_wire("sample", __file__)


def test_naming_a_picture_to_a_server_needs_no_heavy_import(tmp_path):
    (tmp_path / "a.jpg").write_bytes(kind_named("picture").example(0))
    script = """
import sys
from edge_cl.cli.samples import Reading, gather, kind_named
[item] = gather({"paths": sys.argv[1:]}, Reading(kind="picture", labelled=False))
kind_named("picture").to_wire(item.sample)
print([name for name in ("numpy", "PIL", "chardet", "edge_cl.tables.cells") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.jpg"], text=True).strip() == "[]"

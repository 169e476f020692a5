import os
import sys
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge_cl import limits
from edge_cl.errors import InputError
from edge_cl.kinds.files import sniff
from edge_cl.kinds.picture import decoding as pictures
from edge_cl.kinds.picture.decoding import read_picture
from export.folder import reference_picture
from tests.inputs.real_files import cases, read_capped
from tests.support import require

pytestmark = pytest.mark.filterwarnings("error", "ignore:(possibly )?corrupt EXIF|truncated file read")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PIXELS = reference_picture(96, 128)
CAUSES = {"empty.jpg": "empty", "truncated.jpg": "cut short", "truncated.png": "cut short", "sliver.png": "too thin"}


def saved(image, format, **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


def distance(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize(("file", "reference"), cases("picture", "same"))
def test_a_picture_as_people_save_it_gives_the_right_pixels(inputs, file, reference):
    if file.endswith(".heic"):
        require(find_spec("pillow_heif"), "pillow-heif is not installed")
    if file.endswith(".avif"):
        require(find_spec("PIL.AvifImagePlugin"), "this Pillow is too old for AVIF")
    expected = Image.open(inputs / reference).convert("RGB").resize((112, 112), Image.Resampling.BICUBIC)
    assert distance(read_picture(inputs / file, 112, 112), expected) < 3
    assert sniff(inputs / file) == sniff((inputs / file).read_bytes()) == "picture"


@pytest.mark.parametrize("file", ["exif6.jpg", "exif6.tif", "rgba_junk.png", "grey16.png", "palette_trns.png"])
def test_a_pillow_image_is_read_like_its_file_and_stays_usable(inputs, file):
    with Image.open(inputs / file) as image:
        for _ in range(2):
            assert np.array_equal(read_picture(image, 224, 224), read_picture(inputs / file, 224, 224))


@pytest.mark.parametrize(("file", "_"), cases("picture", "refuse"))
def test_a_bad_picture_is_refused_with_the_cause(inputs, file, _):
    with pytest.raises(InputError, match="megapixels" if "huge" in file else CAUSES.get(file, "not a picture")):
        read_picture(inputs / file, 112, 112)


def test_without_its_plugin_heic_is_refused_by_name(inputs, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"HEIC.*pillow-heif"):
        read_picture(inputs / "photo.heic", 112, 112)


def test_every_form_of_a_sample_gives_the_same_pixels(tmp_path):
    image, path = Image.fromarray(PIXELS), tmp_path / "a.png"
    image.save(path)
    data = path.read_bytes()
    padded = [np.dstack([PIXELS, np.full(PIXELS.shape[:2], fill, np.uint8)]) for fill in (0, 255)]
    flipped_twice = PIXELS[:, :, ::-1].copy()[:, :, ::-1]
    for sample in path, str(path), data, bytearray(data), BytesIO(data), image, PIXELS, flipped_twice, *padded:
        assert np.array_equal(read_picture(sample, 96, 128), PIXELS)


def test_a_crop_is_centred_and_keeps_proportions():
    assert np.array_equal(read_picture(PIXELS, 96, 96, crop=1), PIXELS[:, 16:112])
    assert np.array_equal(read_picture(PIXELS, 48, 48, crop=0.5), PIXELS[24:72, 40:88])


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_the_quick_way_to_shrink_agrees_with_the_slow_one(format):
    large = Image.fromarray(PIXELS).resize((1283, 961))
    expected = large.resize((56, 56), Image.Resampling.BICUBIC)
    assert distance(read_picture(saved(large, format, compress_level=1), 56, 56), expected) < 1.2


@pytest.fixture
def all_large(monkeypatch):
    """Treat every picture as a large one, in strips of a few rows."""
    monkeypatch.setattr(pictures, "_LARGE_PIXELS", 0)
    monkeypatch.setattr(pictures, "_STRIP_PIXELS", 1000)


@pytest.mark.parametrize("size", [7, 50])
def test_converting_in_strips_leaves_no_trace(all_large, size):
    opaque = Image.fromarray(PIXELS).convert("RGBA")
    assert np.array_equal(read_picture(saved(opaque, "PNG"), size, size), read_picture(PIXELS, size, size))


def test_a_picture_that_would_exhaust_the_boards_memory_is_refused(all_large, monkeypatch, tmp_path):
    (tmp_path / "meminfo").write_text("MemTotal:  427000 kB\nMemAvailable:  100 kB\n")
    monkeypatch.setattr(pictures, "_MEMORY_REPORT", tmp_path / "meminfo")
    for format in "JPEG", "PNG", "BMP":
        assert read_picture(saved(Image.fromarray(PIXELS), format), 8, 8).shape == (8, 8, 3)
    with pytest.raises(InputError, match="not enough memory"):
        read_picture(saved(Image.fromarray(PIXELS), "WEBP"), 8, 8)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ("where is my card?", "not text"),
        ("a" * 5000, "not text"),
        ("nul\0", "not text"),
        ("\ud800", "not text"),
        (Path(), "folder"),
        (b"RIFF\0\0\0\0WAVEfmt ", "got a file in WAV"),
        (bytes(limits.FILE_BYTES + 1), "larger than 64 MiB"),
        (PIXELS / 255, "float64"),
        (PIXELS.transpose(2, 0, 1), "shape"),
        (PIXELS[:0], "too thin"),
        ([1, 2, 3], "takes a picture"),
        (None, "takes a picture"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_picture_is_refused_with_the_cause(sample, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_picture(sample, 8, 8)
    assert len(str(caught.value).encode()) < 400


@linux
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    assert sniff(tmp_path / "a.jpg") == "picture"
    with pytest.raises(InputError, match="pipe"):
        read_picture(tmp_path / "a.jpg", 8, 8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM"])
def test_random_damage_gives_pixels_or_an_input_error(format):
    data, random = saved(Image.fromarray(PIXELS[:24, :24]), format), np.random.default_rng(0)
    refused = 0
    for attempt in range(30):
        damaged = np.frombuffer(data[: random.integers(1, len(data))] if attempt % 3 == 0 else data, np.uint8).copy()
        damaged[random.integers(0, min(len(damaged), 150), 2)] = random.integers(0, 256, 2)
        try:
            assert read_picture(damaged.tobytes(), 8, 8).shape == (8, 8, 3)
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_only_a_jpeg_that_decodes_in_little_memory_gets_the_higher_limit(monkeypatch, mode):
    monkeypatch.setattr(limits, "PICTURE_PIXELS", 1000)
    image = Image.fromarray(PIXELS).convert(mode)
    assert read_picture(saved(image, "JPEG"), 4, 4).shape == (4, 4, 3)
    with pytest.raises(InputError, match="128×96 pixels"):
        read_picture(saved(image, "JPEG", progressive=True), 4, 4)


def test_text_files_are_neither_pictures_nor_sounds(tmp_path):
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-16-le":
        for header in "BMI,age,weight,height,label", "P5,P6,label", "ID3,label":
            assert sniff(header.encode(encoding)) is None
    assert sniff(tmp_path / "missing.csv") is None


@linux
def test_huge_pictures_are_refused_in_little_memory(inputs):
    messages = read_capped(24, *(inputs / file for file in ("huge_header.png", "huge_169mp.png", "sliver.png")))
    assert ["pixels" in message for message in messages] == [True] * 3


@linux
@pytest.mark.parametrize(
    ("size", "mode", "file", "mebibytes"),
    [
        ((4032, 3024), "RGB", "a.jpg", 16),
        pytest.param((12000, 9000), "RGB", "a.jpg", 32, marks=pytest.mark.slow),
        pytest.param((4032, 3024), "RGBA", "a.png", 64, marks=pytest.mark.slow),
    ],
)
def test_a_phones_photo_is_read_in_little_memory(tmp_path, size, mode, file, mebibytes):
    Image.new(mode, size, "olive").save(tmp_path / file)
    assert read_capped(mebibytes, tmp_path / file) == [[224, 224, 3]]

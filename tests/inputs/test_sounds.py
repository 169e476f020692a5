import sys
from io import BytesIO

import numpy as np
import pytest
import soundfile

from edge_cl import limits
from edge_cl.errors import BlankSampleError, InputError
from edge_cl.kinds.files import sniff
from edge_cl.kinds.sound.decoding import RATE, read_frames, read_sound
from tests.inputs.real_files import cases, read_capped

pytestmark = pytest.mark.filterwarnings("error")

CAUSES = {
    "memo.m4a": "M4A.*WAV, FLAC or MP3",
    "browser.webm": "WebM.*WAV, FLAC or MP3",
    "silent.wav": "silence",
    "zero_frames.wav": "0 ms",
    "empty.wav": "empty",
    "too_short.wav": "5 ms",
    "float_nan.wav": "NaN",
    "one_hour.flac": "longer than 300",
}


def tone(rate=RATE, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


@pytest.mark.parametrize(("file", "reference"), cases("sound", "same"))
def test_a_sound_as_people_save_it_gives_the_right_samples(inputs, file, reference):
    expected, sound = soundfile.read(inputs / reference)[0], read_sound(inputs / file)
    assert sound.dtype == np.float32
    assert len(sound) == pytest.approx(len(expected), abs=2)
    lossy = file.endswith((".ogg", ".mp3")) or file in {"really_mp3.WAV", "rate8k.wav", "pcm8.wav"}
    error = np.linalg.norm(np.resize(sound, len(expected)) - expected) / np.linalg.norm(expected)
    assert error < (0.3 if lossy else 0.03)
    assert sniff(inputs / file) == sniff((inputs / file).read_bytes()) == "sound"


@pytest.mark.parametrize(("file", "_"), cases("sound", "refuse"))
def test_a_bad_sound_is_refused_with_the_cause(inputs, monkeypatch, file, _):
    monkeypatch.setitem(sys.modules, "av", None)  # with it, an M4A is read
    with pytest.raises(InputError, match=CAUSES[file]) as caught:
        read_sound(inputs / file)
    assert isinstance(caught.value, BlankSampleError) == (file == "silent.wav")


@pytest.mark.parametrize(
    "sample",
    [
        (tone(), RATE),
        [tone().tolist(), float(RATE)],
        (tone(44_100).astype(np.float32), np.int32(44_100)),
        (tone(48_000, 3)[:24_000], 48_000),
        ((tone() * 2**15).astype(np.int16), RATE),
        ((tone() * 2**15).astype(int).tolist(), RATE),
        ((tone() * 2**31).astype(np.int32), RATE),
        (np.rint(tone() * 128 + 128).astype(np.uint8), RATE),
        (np.c_[tone(), tone()], RATE),
        (np.c_[tone(), tone()].T, RATE),
        (np.c_[0 * tone(), tone()], RATE),
        (np.c_[tone(), -tone()], RATE),
    ],
)
def test_every_form_of_samples_gives_the_same_sound(sample):
    before = np.array(sample[0])
    assert np.abs(read_sound(sample) - tone())[200:-200].max() < 0.005
    assert np.array_equal(sample[0], before)
    soundfile.write(file := BytesIO(), *read_frames(*sample), "FLOAT", format="WAV")
    assert np.array_equal(read_sound(file.getvalue()), read_sound(sample))


def test_blocks_join_without_a_seam():
    assert np.abs(read_sound((tone(48_000, 3), 48_000)) - tone(seconds=3))[200:-200].max() < 0.001


@pytest.mark.parametrize("rate", [RATE, 48_000])
@pytest.mark.parametrize("offset", [0, 0.2])
@pytest.mark.parametrize("hiss", [0, 3e-4])
def test_a_muted_microphone_is_silence_whatever_its_offset_and_hiss(rate, offset, hiss):
    with pytest.raises(BlankSampleError):
        read_sound((offset + hiss * np.random.default_rng(0).normal(size=rate), rate))


def test_a_faint_click_in_a_long_silence_is_a_sound():
    assert read_sound((np.r_[np.zeros(5 * RATE), 0.02 * tone(seconds=0.01)], RATE)).max() > 0.009


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (tone(), r"\(samples, rate\)"),
        ((RATE, tone()), r"\(samples, rate\)"),
        (("beep", RATE), r"\(samples, rate\)"),
        *(((tone(), rate), "rate is") for rate in (0, -1, 16, float("nan"), 10**400)),
        (([], RATE), "0 ms"),
        ((np.ones((999, 17)), RATE), "17 channels"),
        ((tone() * 1e39, RATE), "huge"),
        ((np.broadcast_to(0.0, RATE * limits.SOUND_SECONDS + 1), RATE), "longer than"),
        ("a dog barks", "not text"),
        (b"\xff\xd8\xff\xe0", "got a file in JPEG"),
        (b"RIFF\0\0\0\0WAVEfmt ", "damaged"),
    ],
)
def test_what_is_no_sound_is_refused_with_the_cause(sample, cause):
    with pytest.raises(InputError, match=cause):
        read_sound(sample)


def test_without_soxr_only_other_rates_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "soxr", None)
    assert len(read_sound((tone(), RATE))) == len(tone())
    with pytest.raises(InputError, match="install soxr"):
        read_sound((tone(), 44_100))


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "AIFF", "CAF"])
def test_random_damage_gives_finite_samples_or_an_input_error(format):
    soundfile.write(file := BytesIO(), tone(seconds=0.1), RATE, format=format)
    random, refused = np.random.default_rng(0), 0
    for _ in range(30):
        damaged = np.frombuffer(file.getvalue(), np.uint8).copy()
        damaged[random.integers(0, 80, 2)] = random.integers(0, 256, 2)
        try:
            assert np.isfinite(read_sound(damaged.tobytes())).all()
        except InputError:
            refused += 1
    assert refused


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_hour_is_refused_in_little_memory(inputs):
    assert "longer than" in read_capped(16, inputs / "one_hour.flac")[0]

"""Cutting a stream of sound, and sparing the model, with answers that go by pitch."""

import numpy as np
import pytest

from edge_cl import Answer
from edge_cl.spans.closer import without_noise
from edge_cl.spans.joining import join
from edge_cl.spans.listening import Listener
from edge_cl.spans.sounds import SoundCutter

RATE = 16_000
PITCHES = {"hum": 200, "whine": 3000, "beep": 1500}


def hiss(seconds, level=0.005):
    return np.random.default_rng(round(10 * seconds)).normal(0, level, round(seconds * RATE)).astype(np.float32)


def tone(name, seconds, level=0.3):
    pitch = PITCHES.get(name, 700)
    return hiss(seconds) + level * np.sin(2 * np.pi * pitch * np.arange(round(seconds * RATE)) / RATE)


def cut(*parts, **options):
    return list(SoundCutter(RATE, **options).cut(np.array_split(np.concatenate(parts), 37)))


def events(*parts, **options):
    return [round(clip.end - clip.start, 1) for clip in cut(*parts, **options) if not clip.is_background]


class Ear:
    """Names the loudest pitch, and counts how often it is asked. It slips at the askings in `slips`."""

    def __init__(self, slips=()):
        self.asked, self._slips = 0, slips

    def __call__(self, sample):
        self.asked += 1
        samples, rate = sample
        pitch = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
        label = next((name for name, own in PITCHES.items() if abs(pitch - own) < 5), None)
        return Answer(label="slip" if self.asked in self._slips else label, confidence=0.9)


def answered(*parts, ear=None):
    listener = Listener(ear or Ear(), {})
    return [(clip, listener.answer(clip)) for clip in cut(*parts)]


def spans(*parts, ear=None, remember=None):
    return [(span.label, span.start, span.end) for span in join(answered(*parts, ear=ear), remember)]


def test_silence_and_steady_noise_do_not_stand_out_but_a_beep_above_them_does():
    assert events(hiss(5, 0)) == events(hiss(5, 0), hiss(5, 0.0003)) == events(hiss(5, 0.05)) == []
    beeps = hiss(2), tone("beep", 0.3), hiss(0.2), tone("beep", 0.3), hiss(2), tone("beep", 0.1), hiss(1)
    assert events(*beeps) == [1.2, 1]


def test_a_clip_holds_the_very_samples_of_its_time():
    stream = np.concatenate([hiss(2.3), tone("beep", 2.7), hiss(3)])
    for clip in cut(stream):
        assert np.array_equal(clip.sample[0], stream[round(clip.start * RATE) : round(clip.end * RATE)])


def test_a_long_sound_is_cut_and_its_short_rest_is_no_new_sound():
    assert events(hiss(1), tone("beep", 4.1), hiss(1), tone("beep", 0.1), hiss(1)) == [2, 2, 1]


def test_a_fan_becomes_background_and_a_beeping_alarm_never_does():
    assert len(events(hiss(30, 0.002), hiss(120, 0.05))) <= 15
    assert len(events(hiss(1), *[tone("beep", 1), hiss(1)] * 40)) == 40


def test_sounds_are_cut_to_the_lengths_that_were_taught():
    assert events(hiss(3), tone("beep", 0.1), hiss(5), lengths=(3, 3)) == [3]
    assert events(hiss(3), tone("hum", 2), hiss(1), lengths=(0.5, 0.5)) == [0.7, 0.5, 0.5, 0.5]
    assert {round(clip.end - clip.start, 1) for clip in cut(tone("hum", 15), lengths=(4, 5))} == {5}


@pytest.mark.parametrize(("level", "most"), [(0, 0), (0.0003, 0), (0.01, 16)])
def test_ten_quiet_minutes_cost_next_to_nothing(level, most):
    answered(hiss(600, level), ear=(ear := Ear()))
    assert ear.asked <= most


def test_a_steady_sound_is_one_span_and_one_as_loud_of_another_pitch_is_the_next():
    [hum, whine] = spans(hiss(5), tone("hum", 60), tone("whine", 60), hiss(5))
    assert (hum, whine) == (("hum", 5, pytest.approx(65, abs=1)), ("whine", hum[2], pytest.approx(125, abs=1)))


def test_a_slip_in_a_steady_sound_is_mended_within_two_seconds():
    [_, slip, _] = spans(tone("hum", 200), ear=Ear(slips=[7]))
    assert slip[0] == "slip"
    assert slip[2] - slip[1] <= 2


def test_a_span_bridges_a_short_stranger_but_not_a_long_one():
    hum = tone("hum", 10, 0.02)
    assert [label for label, *_ in spans(hum, tone("slam", 0.3), hum)] == ["hum"]
    assert [label for label, *_ in spans(hum, tone("talk", 6), hum)] == ["hum", "hum"]


def test_for_review_a_stranger_is_a_span_apart_from_the_background():
    found = spans(hiss(3), tone("slam", 0.5), hiss(3.5), remember=lambda sample: "id")
    assert found == [(None, 0, 3), (None, 3, 3.8), (None, 4, 7)]


def test_a_steady_sound_does_not_get_the_label_of_a_sudden_one():
    def labels(swing, *parts):
        listener = Listener(Ear(), {"hum": swing})
        return {listener.answer(clip).label for clip in cut(*parts)}

    assert labels(2, tone("hum", 5)) == {"hum"}
    assert labels(9, tone("hum", 5)) == {None}
    assert labels(9, hiss(2), tone("hum", 0.5), hiss(2)) == {"hum", None}


def test_a_sound_that_has_no_label_as_a_whole_is_tried_in_parts():
    assert [label for label, *_ in spans(hiss(3), tone("talk", 0.8, 0.6), tone("beep", 1), hiss(2))] == ["beep"]


def test_a_sound_is_tried_without_the_noise_of_the_room():
    hum = tone("talk", 7, 0.02)
    hum[3 * RATE : 3 * RATE + 2000] += tone("beep", 0.125, 0.3)
    [clip] = [clip for clip in cut(hum) if not clip.is_background]
    before, after = (np.abs(np.fft.rfft(samples)) for samples, _ in (clip.sample, *clip.closer()))
    assert after[[700, 1500]] / before[[700, 1500]] == pytest.approx([0.1**0.5, 1], abs=0.03)
    assert not without_noise(np.zeros(999), RATE).any()


def test_the_faint_end_of_a_sound_is_not_taken_for_the_room():
    room, faint = tone("hum", 8, 0.02), tone("beep", 1, 0.02)
    again = tone("beep", 1, 0.6), tone("hum", 0.8, 0.2)
    assert [answer.label for clip, answer in answered(room, faint, *again) if not clip.is_background] == ["beep"]

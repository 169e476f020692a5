"""What the two models of the backbone `sound` share: they hear only the part of a clip in which something happens."""

from abc import ABC

import numpy as np

from edge_cl import limits
from edge_cl.backbones.preprocessing import Preprocessing
from edge_cl.backbones.preprocessing.log_mel import HEARD_DECIBELS, gain
from edge_cl.backbones.preprocessing.spectrogram import HOP
from edge_cl.kinds.sound.decoding import RATE, read_sound
from edge_cl.types import Matrix, Sample, Vector

ROWS_A_SECOND = 100

_FRAME = 2 * HOP
_MARGIN_FRAMES = 8
_LEAST_SAMPLES = round(limits.SOUND_MIN_SECONDS * RATE)
_BACKGROUND_QUANTILE = 0.1
_ABOVE_BACKGROUND_DECIBELS = 6
_ALWAYS_KEPT_DECIBELS = 13  # below the peak, so that a steady sound is not taken for its own background


class Audible(Preprocessing, ABC):
    def read(self, sample: Sample) -> Vector:
        sound = _without_silence(_without_background(read_sound(sample)))
        return sound * np.float32(gain(sound))


def _without_background(sound: Vector) -> Vector:
    """Cut off the steady noise before and after a sound, but for a margin in which its onset and decay show."""
    frames = np.pad(sound, (0, -len(sound) % _FRAME), mode="reflect").reshape(-1, _FRAME)
    decibels = 10 * np.log10(frames.var(axis=1) + 1e-20)
    peak, background = decibels.max(), np.quantile(decibels, _BACKGROUND_QUANTILE)
    least = np.clip(background + _ABOVE_BACKGROUND_DECIBELS, peak - HEARD_DECIBELS, peak - _ALWAYS_KEPT_DECIBELS)
    first, last = np.flatnonzero(decibels >= least)[[0, -1]]
    return sound[max(first - _MARGIN_FRAMES, 0) * _FRAME : (last + 1 + _MARGIN_FRAMES) * _FRAME]


def _without_silence(sound: Vector) -> Vector:
    """This cuts to the sample, so that silence around a sound changes nothing at all."""
    swing = np.abs(sound - sound.mean())
    is_heard = swing >= swing.max() * 10 ** (-HEARD_DECIBELS / 20)
    start = min(is_heard.argmax(), len(sound) - _LEAST_SAMPLES)
    end = len(sound) - is_heard[::-1].argmax()
    return sound[start : max(end, start + _LEAST_SAMPLES)]


def looped(rows: Matrix, start: int, stop: int) -> Matrix:
    """Part of a spectrogram that repeats for ever. Padded with silence, half a second of hum would be another sound."""
    return rows[np.arange(start, stop) % len(rows)]

"""What the two models of the backbone `sound` share: they hear only the part of a clip in which something happens."""

from abc import ABC

import numpy as np

from edge_cl.backbones.preprocessing import Preprocessing
from edge_cl.backbones.preprocessing.log_mel import HEARD_DECIBELS, gain
from edge_cl.backbones.preprocessing.spectrogram import HOP
from edge_cl.kinds.sound.decoding import read_sound
from edge_cl.types import Matrix, Sample, Vector

ROWS_A_SECOND = 100

_FRAME = 2 * HOP
_BACKGROUND_QUANTILE = 0.1
_ABOVE_BACKGROUND_DECIBELS = 6
_ALWAYS_KEPT_DECIBELS = 13  # below the peak, so that a steady sound is not taken for its own background


class Audible(Preprocessing, ABC):
    def read(self, sample: Sample) -> Vector:
        sound = audible_part(read_sound(sample))
        return sound * np.float32(gain(sound))


def audible_part(sound: Vector) -> Vector:
    """Cut off the silence or the steady background before and after a sound, but for one frame of 20 ms."""
    power = sound[: len(sound) // _FRAME * _FRAME].reshape(-1, _FRAME).var(axis=1)
    decibels = 10 * np.log10(power + 1e-20)
    peak, background = decibels.max(), np.quantile(decibels, _BACKGROUND_QUANTILE)
    least = np.clip(background + _ABOVE_BACKGROUND_DECIBELS, peak - HEARD_DECIBELS, peak - _ALWAYS_KEPT_DECIBELS)
    first, last = np.flatnonzero(decibels >= least)[[0, -1]]
    return sound[max(first - 1, 0) * _FRAME : (last + 2) * _FRAME]


def at_least_a_second(rows: Matrix) -> Matrix:
    """A shorter spectrogram is repeated. Padded with silence, half a second of a hum would be another sound."""
    return rows if len(rows) >= ROWS_A_SECOND else rows[np.arange(ROWS_A_SECOND) % len(rows)]

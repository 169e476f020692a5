"""Spectrograms, and Whisper's input features (Radford et al., arXiv:2212.04356, section 2.2) without the padding."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_cl.types import Matrix, Vector

HOP = 160
HIGHEST_HERTZ = 8_000

_WINDOW = 400
_BANDS = 80
_BATCH = 500


def band_power(sound: Vector, window: int, filters: Matrix) -> Matrix:
    """The power of 16 kHz sound in each of the `filters`, one row for each 10 ms."""
    frames = sliding_window_view(np.pad(sound, window // 2, mode="reflect"), window)[::HOP][: len(sound) // HOP]
    taper = np.hanning(window + 1)[:-1]
    spectra = (np.fft.rfft(frames[at : at + _BATCH] * taper) for at in range(0, len(frames), _BATCH))
    return np.concatenate([(bins.real**2 + bins.imag**2).astype(np.float32) @ filters for bins in spectra])


def triangles(corners: Vector, window: int) -> Matrix:
    """Filters of height 1, as (frequencies, bands). Each rises from one corner to the next, and falls to the third."""
    low, centre, high = corners[:-2], corners[1:-1], corners[2:]
    hertz = np.linspace(0, HIGHEST_HERTZ, window // 2 + 1)[:, None]
    return np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(min=0)


def mel_power(sound: Vector) -> Matrix:
    """The power in Whisper's 80 bands."""
    return band_power(sound, _WINDOW, _filters())


def log_mel(power: Matrix, decibels: float = 80) -> Matrix:
    """Keep so many decibels below the peak, scaled to about -1 to 1."""
    decades = np.log10(np.maximum(power, 1e-10))
    return (np.maximum(decades, decades.max() - decibels / 10) + 4) / 4


@cache
def _filters() -> Matrix:
    """Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz (15 mels) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(HIGHEST_HERTZ / 1000) / step, _BANDS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    return (triangles(corners, _WINDOW) * 2 / (corners[2:] - corners[:-2])).astype(np.float32)

"""Whisper's input features (Radford et al., arXiv:2212.04356, section 2.2), without the padding to 30 s."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_cl.types import Matrix, Vector

HOP = 160
_WINDOW = 400
_BANDS = 80
_BATCH = 500
_HIGHEST_HERTZ = 8_000


def mel_power(sound: Vector) -> Matrix:
    """The power of 16 kHz sound in 80 mel bands, one row for each 10 ms."""
    frames = sliding_window_view(np.pad(sound, _WINDOW // 2, mode="reflect"), _WINDOW)[::HOP][: len(sound) // HOP]
    taper = np.hanning(_WINDOW + 1)[:-1]
    spectra = (np.fft.rfft(frames[at : at + _BATCH] * taper) for at in range(0, len(frames), _BATCH))
    return np.concatenate([(bins.real**2 + bins.imag**2).astype(np.float32) @ _filters() for bins in spectra])


def log_mel(power: Matrix, decibels: float = 80) -> Matrix:
    """Keep so many decibels below the peak, scaled to about -1 to 1."""
    decades = np.log10(np.maximum(power, 1e-10))
    return (np.maximum(decades, decades.max() - decibels / 10) + 4) / 4


@cache
def _filters() -> Matrix:
    """Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz (15 mels) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(_HIGHEST_HERTZ / 1000) / step, _BANDS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    low, centre, high = corners[:-2], corners[1:-1], corners[2:]
    hertz = np.linspace(0, _HIGHEST_HERTZ, _WINDOW // 2 + 1)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(min=0)
    return (triangles * 2 / (high - low)).astype(np.float32)

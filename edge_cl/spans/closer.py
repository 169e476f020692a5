"""A sound in a stream is heard together with the room. These are ways to hear it more as it was taught: alone."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_cl.types import Sample, Vector

_SPARE_SECONDS = 0.2  # A sound that is no more than this over a second has no parts.
_HOPS_A_SECOND = 125
_HOPS_A_FRAME = 4
_SMOOTHING = 5, 3  # frames and frequencies
_OVERSUBTRACTION = 2  # or half of the noise would be above its median, and stay
_LEAST_POWER = 0.1  # Taking away more leaves chirps, which are less familiar than the noise was.


def closer_looks(samples: Vector, rate: int) -> Iterator[Sample]:
    """The sound without the room's noise, and then each second of it, overlapping by about half."""
    yield without_noise(samples, rate), rate
    spare = len(samples) - rate
    if spare > _SPARE_SECONDS * rate:
        for start in np.linspace(0, spare, 1 + math.ceil(2 * spare / rate), dtype=int):
            yield samples[start : start + rate], rate


def without_noise(samples: Vector, rate: int) -> Vector:
    """Spectral subtraction (Berouti et al., 1979). The noise at each frequency is its median over the clip."""
    hop = rate // _HOPS_A_SECOND
    size = _HOPS_A_FRAME * hop
    taper = np.hanning(size + 1)[:-1]
    spectra = np.fft.rfft(sliding_window_view(np.pad(samples, size), size)[::hop] * taper)

    edged = np.pad(np.square(np.abs(spectra)), [(side // 2, side // 2) for side in _SMOOTHING], "edge")
    power = sum(edged[frame:, band:][: len(spectra), : spectra.shape[1]] for frame, band in np.ndindex(_SMOOTHING))
    kept = 1 - _OVERSUBTRACTION * np.median(power, axis=0) / (power + 1e-12)
    frames = np.fft.irfft(spectra * np.sqrt(np.maximum(kept, _LEAST_POWER))) * taper

    # Overlap and add. Each sample has been tapered twice in each of its frames.
    sound = np.zeros(len(frames) * hop + size)
    for start in range(0, size, hop):
        sound[start : start + len(frames) * hop] += frames[:, start : start + hop].ravel()
    return (sound[size : size + len(samples)] * (hop / (taper @ taper))).astype(np.float32)

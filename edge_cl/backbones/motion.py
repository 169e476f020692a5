"""The motion backbone: a window of any length becomes a fixed number of measurements a channel.

After QUANT (arXiv:2308.00928), it sorts the values within intervals of the signal, its differences and its spectrum.
Ours are the means of bands of the sorted values in place of quantiles, the two views without scale, and the duration.
Learners store what it gives, so the features can never change without a new `identity`.
"""

import math
from itertools import pairwise

import numpy as np

from edge_cl.backbones.base import Backbone
from edge_cl.types import Embedding, Features, Matrix, Sample, Vector

# For each view, pairs of how many intervals it is cut into and how many bands each gives.
_SIGNAL = (1, 5), (4, 3), (8, 2)
_DIFFERENCES = (1, 5), (2, 3), (4, 2)
_SPECTRUM = (1, 5), (2, 3), (4, 3), (8, 3)
_DISTRIBUTION = ((1, 5),)
_SHAPE = ((16, 1),)
PER_CHANNEL = 1 + sum(
    intervals * bands for intervals, bands in _SIGNAL + _DIFFERENCES + _SPECTRUM + _DISTRIBUTION + _SHAPE
)
_LEAST_POINTS = 64
_SPECTRUM_FLOOR = 1e-3  # of a channel's standard deviation
_RESTING_PACE = 0.2


class MotionBackbone(Backbone):
    def __init__(self) -> None:
        self.name, self.kind, self.identity = "motion", "motion", {"weights": "motion-1"}

    def embed(self, sample: Sample) -> Embedding:
        from edge_cl.kinds.motion import read_window  # It brings the table reader, which would slow every command.

        window = read_window(sample)
        return Features(features(window.values).astype(np.float32).ravel(), window.channels)


def features(window: Matrix) -> Matrix:
    """From (samples, channels) to (channels, `PER_CHANNEL`). Each channel's last is the log of the window's length."""
    signal, length = np.ascontiguousarray(window.T), len(window)
    centred = signal - signal[:, :1]  # first, so that a constant channel is exactly zero
    centred -= centred.mean(axis=1, keepdims=True)
    deviation = centred.std(axis=1, keepdims=True)
    deviation[deviation == 0] = 1
    standard = centred / deviation
    spectrum = np.abs(np.fft.rfft(centred * np.hanning(length))) / math.sqrt(length)
    return np.hstack([
        *_bands(signal, _SIGNAL),
        *_bands(np.diff(signal), _DIFFERENCES),
        *_bands(np.log(spectrum + _SPECTRUM_FLOOR * deviation), _SPECTRUM),
        *_bands(standard, _DISTRIBUTION),
        *_bands(_by_energy(standard), _SHAPE),
        np.full((len(signal), 1), math.log(length)),
    ])  # fmt: skip


def usual_length(mean_features: Vector) -> int:
    """The geometric mean of the lengths of the windows whose features have this mean."""
    return round(math.exp(mean_features[-1]))


def _bands(view: Matrix, levels: tuple[tuple[int, int], ...]) -> list[Matrix]:
    """Sort each interval, and average equal shares of it, from the lowest values to the highest."""
    channels, length = view.shape
    finest = levels[-1][0]
    # Values are repeated until the intervals are equal. Interpolating would smooth short windows and not long ones.
    points = finest * math.ceil(max(length, _LEAST_POINTS) / finest)
    view = view[:, (2 * np.arange(points) + 1) * length // (2 * points)]
    found = []
    for intervals, bands in levels:
        ordered = np.sort(view.reshape(channels, intervals, -1))
        edges = [band * ordered.shape[2] // bands for band in range(bands + 1)]
        means = np.add.reduceat(ordered, edges[:-1], axis=2) / [end - start for start, end in pairwise(edges)]
        found.append(means.reshape(channels, -1))
    return found


def _by_energy(standard: Matrix) -> Matrix:
    """Resample at equal steps of energy, so that a gesture has the same shape whether it begins early or late."""
    spent = np.cumsum(np.square(standard).mean(axis=0) + _RESTING_PACE)
    return standard[:, np.searchsorted(spent, (np.arange(_LEAST_POINTS) + 0.5) / _LEAST_POINTS * spent[-1])]

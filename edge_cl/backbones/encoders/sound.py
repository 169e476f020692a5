"""Sounds: level, take the spectrogram, run, and sum up the moments that are heard."""

from collections.abc import Callable

import numpy as np

from edge_cl.backbones.encoders import Encoder
from edge_cl.backbones.encoders.spectrogram import log_mel, mel_power
from edge_cl.backbones.folder import Folder, Graph
from edge_cl.backbones.runtimes.base import Model
from edge_cl.inputs.sounds import RATE, loudness, read_sound
from edge_cl.types import Matrix, Sample, Vector

_LOUDNESS = 0.2
_LARGEST_GAIN = 30  # so that a quiet room stays quiet, and is not blown up into rain
_HEARD_DECIBELS = 50
_PIECE = 10 * RATE  # attention's time and memory grow with the square of the length


class SoundEncoder(Encoder):
    def __init__(self, model: Model, folder: Folder, graph: Graph) -> None:
        super().__init__(model, folder, graph)
        # Most of a summary is the same for every sound. Left in, it would give any two a cosine of 0.97.
        self._centre = np.load(folder.path / "centre.npy", allow_pickle=False)

    def encode(self, sample: Sample) -> Vector:
        return summarise(read_sound(sample), self.run) - self._centre

    def run(self, prepared: Matrix) -> Matrix:
        return self._run_map(prepared[None])


def summarise(sound: Vector, run: Callable[[Matrix], Matrix]) -> Vector:
    """The mean and the spread of the model's states, alike from further away or with silence around the sound."""
    sound = sound * np.float32(min(_LOUDNESS / loudness(sound), _LARGEST_GAIN))
    powers = [mel_power(piece) for piece in np.array_split(sound, -(-len(sound) // _PIECE))]
    loudest = max(power.sum(axis=1).max() for power in powers)
    total, moments = 0.0, []
    for power in powers:
        heard = _audibility(power.sum(axis=1) / loudest)
        if heard.any():
            first, last = np.flatnonzero(heard)[[0, -1]]
            span = slice(max(0, first - 2), last + 3)
            states = run(log_mel(power[span])).astype(np.float64)
            weights = np.add.reduceat(heard[span], 2 * np.arange(len(states)))  # a state covers two rows
            total += weights.sum()
            moments.append([weights @ states, weights @ states**2])
    mean, square = np.sum(moments, axis=0) / total
    return np.concatenate([mean, np.sqrt(np.maximum(square - mean**2, 0))])


def _audibility(shares: Vector) -> Vector:
    """1 for the loudest moment, falling evenly in decibels to 0."""
    return np.maximum(1 + 10 * np.log10(np.maximum(shares, 1e-12)) / _HEARD_DECIBELS, 0)

"""Sounds: level, take the spectrogram, run, and sum up the moments that are heard."""

import threading
from collections.abc import Callable

import numpy as np

from edge_cl.backbones.encoders import Encoder
from edge_cl.backbones.encoders.spectrogram import HOP, log_mel, mel_power
from edge_cl.backbones.folder import Folder, Graph
from edge_cl.backbones.runtimes.base import Model
from edge_cl.inputs.sounds import loudness, read_sound
from edge_cl.types import Matrix, Sample, Vector

_LOUDNESS = 0.2
_LARGEST_GAIN = 30  # so that a quiet room stays quiet, and is not blown up into rain
# Whisper keeps 80 dB of the spectrogram, but the last 20 are the hiss of the room and the microphone.
_KEPT_DECIBELS = 60
_HEARD_DECIBELS = 40
_MARGIN_ROWS = 2
_PIECE_ROWS = 1000  # attention's time and memory grow with the square of the length


class SoundEncoder(Encoder):
    def __init__(self, model: Model, folder: Folder, graph: Graph) -> None:
        super().__init__(model, folder, graph)
        # Most of a summary is the same for every sound. Left in, it would give any two a cosine of 0.97.
        self._centre = np.load(folder.path / "centre.npy", allow_pickle=False)
        self._one_sound = threading.Lock()  # many clients at once must not multiply the peak of memory

    def encode(self, sample: Sample) -> Vector:
        with self._one_sound:
            return summarise(read_sound(sample), self.run) - self._centre

    def run(self, prepared: Matrix) -> Matrix:
        return self._run_map(prepared[None])


def summarise(sound: Vector, run: Callable[[Matrix], Matrix]) -> Vector:
    """The mean and the spread of the model's states, alike from further away or with silence around the sound."""
    gain = min(_LOUDNESS / loudness(sound), _LARGEST_GAIN)
    power = mel_power(np.pad(sound, (_MARGIN_ROWS + 2) * HOP)) * np.float32(gain**2)
    heard = _audibility(power.sum(axis=1))
    first, last = np.flatnonzero(heard)[[0, -1]]
    rows = np.arange(len(power))[max(0, first - _MARGIN_ROWS) : last + 1 + _MARGIN_ROWS]
    moments = []
    for piece in np.array_split(rows, -(-len(rows) // _PIECE_ROWS)):
        states = run(log_mel(power[piece], _KEPT_DECIBELS)).astype(np.float64)
        weights = np.add.reduceat(heard[piece], 2 * np.arange(len(states)))  # a state covers two rows
        moments.append([weights @ states, weights @ states**2])
    mean, square = np.sum(moments, axis=0) / heard.sum(dtype=np.float64)
    return np.concatenate([mean, np.sqrt(np.maximum(square - mean**2, 0))])


def _audibility(power: Vector) -> Vector:
    """1 for the loudest moment, falling evenly in decibels to 0."""
    return np.maximum(1 + 10 * np.log10(np.maximum(power / power.max(), 1e-12)) / _HEARD_DECIBELS, 0)

"""Sounds: level, take the spectrogram, and weigh each moment by how well it is heard."""

import threading

import numpy as np

from edge_cl.backbones.preprocessing import Piece, Preprocessing
from edge_cl.backbones.preprocessing.spectrogram import HOP, log_mel, mel_power
from edge_cl.kinds.sound.decoding import loudness, read_sound
from edge_cl.types import Matrix, Sample, Vector

_LOUDNESS = 0.2
_LARGEST_GAIN = 30  # so that a quiet room stays quiet, and is not blown up into rain
# Whisper keeps 80 dB of the spectrogram, but the last 20 are the hiss of the room and the microphone.
_KEPT_DECIBELS = 60
_HEARD_DECIBELS = 40
_MARGIN_ROWS = 2
_PIECE_ROWS = 1000  # attention's time and memory grow with the square of the length
_ROWS_A_STATE = 2

_one_sound = threading.Lock()  # many clients at once must not multiply the peak of memory


class LogMel(Preprocessing):
    """For a model that takes Whisper's features, and has a state for each 20 ms."""

    def pieces(self, sample: Sample) -> list[Piece]:
        with _one_sound:
            return heard_pieces(read_sound(sample))

    def inputs(self, values: Matrix) -> list[Matrix]:
        return self._as_map(values[None])


def heard_pieces(sound: Vector) -> list[Piece]:
    """They are alike from further away, or with silence around the sound."""
    gain = min(_LOUDNESS / loudness(sound), _LARGEST_GAIN)
    power = mel_power(np.pad(sound, (_MARGIN_ROWS + 2) * HOP)) * np.float32(gain**2)
    heard = _audibility(power.sum(axis=1))
    first, last = np.flatnonzero(heard)[[0, -1]]
    kept = np.arange(len(power))[max(0, first - _MARGIN_ROWS) : last + 1 + _MARGIN_ROWS]
    return [
        Piece(log_mel(power[rows], _KEPT_DECIBELS), np.add.reduceat(heard[rows], range(0, len(rows), _ROWS_A_STATE)))
        for rows in np.array_split(kept, -(-len(kept) // _PIECE_ROWS))
    ]


def _audibility(power: Vector) -> Vector:
    """1 for the loudest moment, falling evenly in decibels to 0."""
    return np.maximum(1 + 10 * np.log10(np.maximum(power / power.max(), 1e-12)) / _HEARD_DECIBELS, 0)


STEP = LogMel

"""Sounds: level, take the spectrogram, and weigh each moment by how well it is heard."""

import numpy as np

from edge_cl.backbones.preprocessing import Piece, Preprocessing
from edge_cl.backbones.preprocessing.spectrogram import HOP, log_mel, mel_power
from edge_cl.kinds.sound.decoding import loudness, read_sound
from edge_cl.types import Matrix, Sample, Vector

HEARD_DECIBELS = 40

_LOUDNESS = 0.2
_LARGEST_GAIN = 30  # so that a quiet room stays quiet, and is not blown up into rain
# Whisper keeps 80 dB of the spectrogram, but the last 20 are the hiss of the room and the microphone.
_KEPT_DECIBELS = 60
_MARGIN_ROWS = 2
_PIECE_ROWS = 1000  # attention's time and memory grow with the square of the length
_ROWS_A_STATE = 2


class LogMel(Preprocessing):
    """For a model that takes Whisper's features, and has a state for each 20 ms."""

    def read(self, sample: Sample) -> Vector:
        return read_sound(sample)

    def pieces(self, decoded: Vector) -> list[Piece]:
        return heard_pieces(decoded)

    def inputs(self, values: Matrix) -> list[Matrix]:
        return self._as_map(values[None])


def heard_pieces(sound: Vector) -> list[Piece]:
    """They are alike from further away, or with silence around the sound."""
    power = mel_power(np.pad(sound, (_MARGIN_ROWS + 2) * HOP)) * np.float32(gain(sound) ** 2)
    heard = audibility(power.sum(axis=1))
    first, last = np.flatnonzero(heard)[[0, -1]]
    kept = np.arange(len(power))[max(0, first - _MARGIN_ROWS) : last + 1 + _MARGIN_ROWS]
    return [heard_piece(power[rows], heard[rows]) for rows in np.array_split(kept, -(-len(kept) // _PIECE_ROWS))]


def heard_piece(power: Matrix, weights: Vector) -> Piece:
    """From rows of the spectrogram, and how much each counts."""
    return Piece(log_mel(power, _KEPT_DECIBELS), np.add.reduceat(weights, range(0, len(power), _ROWS_A_STATE)))


def gain(sound: Vector) -> float:
    """The factor that brings a sound to the usual level."""
    return min(_LOUDNESS / max(loudness(sound), 1e-12), _LARGEST_GAIN)


def audibility(power: Vector) -> Vector:
    """1 for the loudest moment, falling evenly in decibels to 0."""
    return np.maximum(1 + 10 * np.log10(np.maximum(power / power.max(), 1e-12)) / HEARD_DECIBELS, 0)


STEP = LogMel

"""Sounds, for Whisper, in windows of one second. Its positions would make a whole clip's states tell its length."""

import math

import numpy as np

from edge_cl.backbones.preprocessing import Piece
from edge_cl.backbones.preprocessing.audible import ROWS_A_SECOND, Audible, looped
from edge_cl.backbones.preprocessing.log_mel import audibility, heard_piece
from edge_cl.backbones.preprocessing.spectrogram import mel_power
from edge_cl.types import Matrix, Vector

_SPARE_ROWS = 10  # no further window is spent on so few
_FAINTEST_WINDOW = 0.01  # as a share of the loudest one's power


class LogMelWindows(Audible):
    def pieces(self, decoded: Vector) -> list[Piece]:
        """As few windows as cover the sound are spread evenly over it, and each counts by its power."""
        power = mel_power(decoded)
        if len(power) < ROWS_A_SECOND:
            power = looped(power, 0, ROWS_A_SECOND)
        loudness, rest = power.sum(axis=1), len(power) - ROWS_A_SECOND
        heard = audibility(loudness)
        starts = np.linspace(0, rest, 1 + math.ceil((rest - _SPARE_ROWS) / ROWS_A_SECOND), dtype=int)
        windows = [slice(start, start + ROWS_A_SECOND) for start in starts]
        shares = np.array([loudness[window].sum() for window in windows])
        return [
            heard_piece(power[window], heard[window] * (share / heard[window].sum()))
            for window, share in zip(windows, shares, strict=True)
            if share >= _FAINTEST_WINDOW * shares.max()
        ]

    def inputs(self, values: Matrix) -> list[Matrix]:
        return self._as_map(values[None])


STEP = LogMelWindows

"""Sounds, for a picture model: the spectrogram in grey, with time running to the right."""

import math
from functools import cache

import numpy as np

from edge_cl.backbones.folder import Folder, Graph, SoundPictureSettings
from edge_cl.backbones.preprocessing import Piece
from edge_cl.backbones.preprocessing.audible import Audible, looped
from edge_cl.backbones.preprocessing.spectrogram import HIGHEST_HERTZ, band_power, triangles
from edge_cl.types import Matrix, Vector

_WINDOW = 512
_LOWEST_HERTZ = 50
_KEPT_DECIBELS = 70
_ROWS_A_STATE = 16
_LEAST_STATES = 6
_MOST_STATES_A_PIECE = 16  # the runtime keeps the working memory of the widest


class SoundPicture(Audible):
    """For a model that has one state for each 160 ms, which keeps the frequencies apart."""

    def __init__(self, folder: Folder, graph: Graph) -> None:
        super().__init__(folder, graph)
        self._settings = settings = SoundPictureSettings.model_validate(folder.identity["preprocessing"])
        self._mean, self._std = np.array([settings.mean, settings.std], np.float32)[:, :, None, None]

    def pieces(self, decoded: Vector) -> list[Piece]:
        """White is the loudest point of the whole sound."""
        power = band_power(decoded, _WINDOW, _filters(self._settings.bands))
        power /= power.max() + np.float32(1e-30)
        np.maximum(power, 10 ** (-_KEPT_DECIBELS / 10), out=power)
        states = np.arange(max(round(len(power) / _ROWS_A_STATE), _LEAST_STATES))
        parts = np.array_split(states, math.ceil(len(states) / _MOST_STATES_A_PIECE))
        return [_piece(looped(power, (part[0] - 1) * _ROWS_A_STATE, (part[-1] + 2) * _ROWS_A_STATE)) for part in parts]

    def inputs(self, values: Matrix) -> list[Matrix]:
        planes = (values - self._mean) / self._std
        return self._as_map(planes.transpose(1, 2, 0))


def _piece(power: Matrix) -> Piece:
    """Each state counts by the root of its mean amplitude, but for the first and the last.

    Those are a margin. The model sees the picture's edges, and so would tell a short sound from a long one.
    """
    shades = 1 + np.log10(power) * np.float32(10 / _KEPT_DECIBELS)
    weights = np.sqrt(np.sqrt(power).reshape(len(power) // _ROWS_A_STATE, -1).mean(axis=1))
    weights[[0, -1]] = 0
    return Piece(shades.T, weights)


@cache
def _filters(bands: int) -> Matrix:
    """Triangles of equal height on HTK's mel scale, which is even in `log(700 + hertz)`."""
    corners = np.geomspace(700 + _LOWEST_HERTZ, 700 + HIGHEST_HERTZ, bands + 2) - 700
    return triangles(corners, _WINDOW).astype(np.float32)


STEP = SoundPicture

"""Notices a camera that has frozen, and sends the very same file for long.

A still screen does that too. What tells them apart is noise: a sensor's picture differs faintly all over, from one file
to the next and from one pixel to the next, whereas a screen is flat and changes only where something is drawn.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.sources.readers.base import SourceError
from edge_cl.types import Mask, Sample

_Pixels = NDArray[np.int16]

# A camera is frozen after this many intervals: five minutes, or longer for a webcam that renews its picture slowly.
_INTERVALS, _USUAL_INTERVAL = 4, 75
_COMPARED_PIXELS = 120
_FAINT_LEVELS = 3
# Even a picture that is mostly black or white, as by night, has noise in a little more than this.
_NOISY_SHARE = 0.1


class FreezeCheck:
    """With `seconds`, any source freezes after that long, and with 0 none does. By default only a camera does.

    Noise between two files proves a camera for good. Without that proof, a source counts as one for as long as what
    it last drew is a grainy JPEG: it may have been frozen from the start. Grain alone would not do, as snapshots of a
    well compressed video mostly differ in too few places.
    """

    def __init__(self, seconds: float | None) -> None:
        self.intervals: deque[float] = deque(maxlen=8)
        """The seconds between the last files of a proven camera."""
        self._seconds = seconds
        self._file: bytes | None = None
        self._pixels: _Pixels | None = None
        self._since = 0.0
        self._is_grainy = False

    @property
    def interval(self) -> float:
        """The time within which a camera renews its picture."""
        return max([_USUAL_INTERVAL, *self.intervals])

    def check(self, sample: Sample, now: float) -> None:
        """Raise `SourceError` if the source has frozen."""
        if self._seconds == 0 or not isinstance(sample, bytes):
            return
        if sample != self._file:
            self._renew(sample, now)
        may_freeze = self._seconds or self.intervals or self._is_grainy
        if may_freeze and now - self._since > (self._seconds or _INTERVALS * self.interval):
            raise SourceError(
                "The camera keeps sending the very same picture. Restart it, or if that is its way, "
                "set frozen_after = 0 for it."
            )

    def _renew(self, file: bytes, now: float) -> None:
        is_proven = bool(self.intervals)
        if not (is_proven or self._seconds):
            pixels = np.asarray(open_picture(file, _COMPARED_PIXELS).convert("L"), np.int16)
            is_proven, has_grain = _noise(self._pixels, pixels)
            self._pixels, self._is_grainy = pixels, has_grain and file.startswith(b"\xff\xd8")
        if is_proven and self._file:
            self.intervals.append(now - self._since)
        self._file, self._since = file, now


def _noise(earlier: _Pixels | None, pixels: _Pixels) -> tuple[bool, bool]:
    """Whether a picture differs from the one before mostly by noise, and whether what is new in it has grain."""
    # With nothing to compare, all is new.
    change = np.full(pixels.shape, 255) if earlier is None or earlier.shape != pixels.shape else pixels - earlier
    faint, clear = _is_faint(change).mean(), (np.abs(change) > _FAINT_LEVELS).mean()
    grain = _is_faint(pixels - np.roll(pixels, 1, axis=1)) & (change != 0)
    return faint > max(clear, _NOISY_SHARE), grain.mean() > _NOISY_SHARE


def _is_faint(difference: _Pixels) -> Mask:
    return (difference != 0) & (np.abs(difference) <= _FAINT_LEVELS)

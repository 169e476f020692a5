"""Notices a camera that has frozen, and sends the very same file for long.

A still screen does that too, and no single picture tells the two apart. Their past does: a camera's sensor has noise,
so that its picture differs a little all over from one file to the next, whereas a screen changes only where something
is drawn. So only a source that has shown such noise can freeze.
"""

from collections import deque

import numpy as np

from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.sources.readers.base import SourceError
from edge_cl.types import Sample

# A camera is frozen after this many intervals: five minutes, or longer for a webcam that renews its picture slowly.
_INTERVALS, _USUAL_INTERVAL = 4, 75
_COMPARED_PIXELS = 120
_FAINT_LEVELS = 3
# Even a picture that is mostly black or white, as by night, has noise in a tenth of its pixels.
_NOISY_SHARE = 0.05


class FreezeCheck:
    """With `seconds`, any source freezes after that long, and with 0 none does."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._file: bytes | None = None
        self._since = 0.0
        self.intervals: deque[float] = deque(maxlen=8)
        """The seconds between a camera's last files. It is empty until the source has shown that it is one."""

    @property
    def interval(self) -> float:
        """The time within which a camera renews its picture, or 0 if the source is not known to be one."""
        return max(_USUAL_INTERVAL, *self.intervals) if self.intervals else 0

    def check(self, sample: Sample, now: float) -> None:
        """Raise `SourceError` if the source has frozen."""
        if self._seconds == 0 or not isinstance(sample, bytes):
            return
        if sample != self._file:
            if self._file and (self.intervals or _differ_by_noise(self._file, sample)):
                self.intervals.append(now - self._since)
            self._file, self._since = sample, now
        limit = self._seconds or _INTERVALS * self.interval
        if limit and now - self._since > limit:
            raise SourceError(
                "The camera keeps sending the very same picture. Restart it, or if that is its way, "
                "set frozen_after = 0 for it."
            )


def _differ_by_noise(one: bytes, other: bytes) -> bool:
    """Whether many pixels differ faintly, and more than differ clearly."""
    before, now = (np.asarray(open_picture(file, _COMPARED_PIXELS).convert("L"), np.int16) for file in (one, other))
    if before.shape != now.shape:
        return False
    difference = np.abs(now - before)
    clear = np.mean(difference > _FAINT_LEVELS)
    faint = np.mean(difference > 0) - clear
    return bool(faint > max(clear, _NOISY_SHARE))

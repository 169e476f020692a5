"""Cuts a stream of sound into the sounds that stand out, and the background between them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_cl.kinds.sound.decoding import SILENCE
from edge_cl.spans.clips import Clip
from edge_cl.spans.closer import closer_looks
from edge_cl.types import Vector

DECIBELS = 12.0
"""How far above the background a sound stands out, unless a watch says otherwise."""

_GAP_SECONDS = 2.05  # one piece of a long sound, or the pause in an alarm's pattern
_BLOCKS_PER_SECOND = 10
# All in blocks.
_MARGIN = 2
_PAUSE = 5
_LONGEST = 20
_WINDOW = 10
_MEMORY = 300

_BAND_HERTZ = (100, 300, 550, 850, 1250, 1800, 2600, 3800, 5500)
_TOP_HERTZ = 7500
_SPECTRA_PER_SECOND = 20


class SoundCutter:
    """A sound lasts from when it is `decibels` above the background until a pause, and from one to two seconds.
    The rest is cut by the second.

    The background's level is that of the quietest tenth of the last half minute. So a fan soon becomes part of it,
    and an alarm that beeps on and off never does. If `lengths` is set, a sound is cut to between that many seconds,
    and the background to the longer.
    """

    def __init__(self, rate: int, decibels: float = DECIBELS, lengths: Sequence[float] | None = None) -> None:
        self.rate, self.lengths = rate, lengths
        self._size, self._factor = rate // _BLOCKS_PER_SECOND, 10 ** (decibels / 20)
        self._levels: deque[float] = deque(maxlen=_MEMORY)
        self._rest: Vector = np.zeros(0, np.float32)
        self._blocks: list[Vector] = []
        """The sound that is being heard or else, since the last clip, the background."""
        self._before: deque[Vector] = deque(maxlen=_MARGIN)
        self._heard = 0
        self._quiet: int | None = None
        """The blocks since the sound was last loud. None between sounds."""
        self._goes_on = False

    def cut(self, pieces: Iterable[Vector]) -> Iterator[Clip]:
        """The clips of a whole stream."""
        for samples in pieces:
            yield from self.add(samples)
        yield from self.finish()

    def add(self, samples: Vector) -> Iterator[Clip]:
        """Take mono samples of any number, and give the clips that end within them."""
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) - len(samples) % self._size
        blocks, self._rest = samples[:whole].reshape(-1, self._size), samples[whole:]
        for block, level in zip(blocks, blocks.std(axis=1).tolist(), strict=True):
            yield from self._hear(block, level)

    def finish(self) -> Iterator[Clip]:
        """The stream has ended, though it may begin again."""
        if self._quiet is not None:
            yield from self._end_sound()
            self._quiet = None
        elif self._blocks and len(self._blocks) >= min(self._bounds()[1] // 2, self._heard):
            yield self._background()

    def _bounds(self) -> tuple[int, int, int]:
        """In blocks: the shortest sound, a window of the background, and the longest sound."""
        if self.lengths is None:
            return _WINDOW, _WINDOW, _LONGEST
        shortest, longest = (max(round(seconds * _BLOCKS_PER_SECOND), _MARGIN + 1) for seconds in self.lengths)
        return shortest, longest, longest + (0 if self._goes_on else _MARGIN)

    def _hear(self, block: Vector, level: float) -> Iterator[Clip]:
        shortest, window, longest = self._bounds()
        self._levels.append(level)
        is_loud = level > max(SILENCE, sorted(self._levels)[len(self._levels) // 10] * self._factor)
        if is_loud and self._quiet is None:
            self._blocks, self._goes_on = list(self._before), False
        self._quiet = 0 if is_loud else None if self._quiet is None else self._quiet + 1
        self._blocks.append(block)
        self._before.append(block)
        self._heard += 1
        if self._quiet is None:
            if len(self._blocks) >= window:
                yield self._background()
        elif len(self._blocks) >= longest or (self._quiet >= _PAUSE and len(self._blocks) >= shortest):
            yield from self._end_sound()

    def _end_sound(self) -> Iterator[Clip]:
        shortest, _, longest = self._bounds()
        quiet = self._quiet or 0
        length = max(len(self._blocks) - max(quiet - _MARGIN, 0), shortest)
        # The short rest of a sound that was cut is dropped: alone, it sounds like something else.
        if len(self._blocks) - quiet > (longest // 2 - _MARGIN if self._goes_on else 0):
            blocks = self._blocks[:length]
            clip, samples = self._clip(blocks), np.concatenate(blocks)
            if self._goes_on:
                clip = clip._replace(goes_on=True, swing=swing(samples, self.rate))
            yield clip if self.lengths else clip._replace(closer=partial(closer_looks, samples, self.rate))
        self._blocks, self._goes_on = [], quiet < _PAUSE
        if not self._goes_on:
            self._quiet = None

    def _background(self) -> Clip:
        clip, samples = self._clip(self._blocks), np.concatenate(self._blocks)
        loudest = max(islice(reversed(self._levels), len(self._blocks)))
        self._blocks = []
        if loudest <= SILENCE:
            return clip._replace(sample=None, spectrum=np.zeros(len(_BAND_HERTZ)))
        return clip._replace(spectrum=_band_levels(samples, self.rate), swing=swing(samples, self.rate))

    def _clip(self, blocks: list[Vector]) -> Clip:
        """Of the first of the blocks that are held."""
        first, seconds = self._heard - len(self._blocks), self._size / self.rate
        samples = np.concatenate(blocks)
        return Clip((samples, self.rate), first * seconds, (first + len(blocks)) * seconds, _GAP_SECONDS)


def swing(samples: Vector, rate: int) -> float:
    """The decibels from a sound's quieter moments to its loud ones: 1 for a hiss, 3 for a motor, 25 for a bark."""
    size = rate // _SPECTRA_PER_SECOND
    levels = samples[: len(samples) // size * size].reshape(-1, size).std(axis=1)
    faintest = levels.max() / 100 + 1e-9
    audible = np.flatnonzero(levels + 1e-9 >= faintest)
    low, high = np.quantile(levels[audible[0] : audible[-1] + 1].clip(min=faintest), [0.25, 0.95])
    return 20 * math.log10(high / low)


def _band_levels(samples: Vector, rate: int) -> Vector:
    """The decibels in each band. What is fainter than silence hardly counts."""
    hop = rate // _SPECTRA_PER_SECOND
    taper = np.hanning(2 * hop)
    frames = sliding_window_view(samples - samples.mean(), len(taper))[::hop]
    power = np.square(np.abs(np.fft.rfft(frames * taper))).mean(axis=0) / (hop * (taper @ taper))
    edges = np.searchsorted(np.fft.rfftfreq(len(taper), 1 / rate), [*_BAND_HERTZ, _TOP_HERTZ])
    bands = np.diff(np.append(0, power.cumsum())[edges])
    return 10 * np.log10(bands + SILENCE**2 / len(bands))

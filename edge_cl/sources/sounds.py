"""A stream of sound, cut into the sounds that stand out from its background."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from edge_cl.kinds.sound.decoding import SILENCE
from edge_cl.sources.readers.base import BLOCKS_PER_SECOND, Block
from edge_cl.types import Vector

# All in blocks.
_BEFORE = 2
_PAUSE = 5
_LONGEST = 20
_BACKGROUND = 300


class SoundFinder:
    """Finds each sound that is `decibels` above the background.

    The background is the level of the quietest tenth of the last half minute. So a fan soon becomes part of it, and
    an alarm that beeps on and off never does.
    """

    def __init__(self, decibels: float) -> None:
        self._factor = 10 ** (decibels / 20)
        self._levels: deque[float] = deque(maxlen=_BACKGROUND)
        self._before: deque[Vector] = deque(maxlen=_BEFORE)
        self._sound: list[Vector] = []
        self._rest: Vector = np.zeros(0, np.float32)
        self._quiet, self._goes_on = 0, False

    def add(self, block: Block) -> Iterator[tuple[Vector, int]]:
        """Take samples of any number, and give (samples, rate) for each sound that ends within them."""
        size = block.rate // BLOCKS_PER_SECOND
        self._rest = np.concatenate([self._rest, block.samples])
        while len(self._rest) >= size:
            self._hear(self._rest[:size])
            self._rest = self._rest[size:]
            if self._quiet >= _PAUSE or len(self._sound) >= _LONGEST:
                yield from self._end(block.rate)
        if not len(block.samples):
            yield from self._end(block.rate)

    def _hear(self, block: Vector) -> None:
        self._levels.append(level := float(block.std()))
        is_loud = level > max(SILENCE, sorted(self._levels)[len(self._levels) // 10] * self._factor)
        self._quiet = 0 if is_loud else self._quiet + 1
        if self._sound or is_loud:
            self._sound += [*self._before, block]
            self._before.clear()
        else:
            self._before.append(block)

    def _end(self, rate: int) -> Iterator[tuple[Vector, int]]:
        blocks = self._sound[: len(self._sound) - max(0, self._quiet - _BEFORE)]
        # The short rest of a sound that was cut is dropped: alone, it sounds like something else.
        if len(blocks) > (_LONGEST // 2 if self._goes_on else 0):
            yield np.concatenate(blocks), rate
        self._sound, self._goes_on = [], self._quiet < _PAUSE

"""Cuts a stream of readings into windows of motion."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from edge_cl.spans.clips import Clip

T = TypeVar("T")

_OVERLAPPING = 4
"""With two, a gesture may lie a quarter of a window from where it was taught, and a fifth of them are missed."""
_PAUSE_STEPS = 50
"""A logger has paused if its clock jumps by this many of its usual steps. Some stamp a few dozen readings at once."""


class Windows(Generic[T]):
    """Gathers single readings into windows, of which `overlapping` hold each reading."""

    def __init__(self, length: int, overlapping: int = 2) -> None:
        self.length, self.stride = length, max(length // overlapping, 1)
        self.gathered: list[T] = []

    def add(self, reading: T) -> list[T] | None:
        """Give a window if one is complete."""
        self.gathered.append(reading)
        if len(self.gathered) < self.length:
            return None
        window, self.gathered = self.gathered, self.gathered[self.stride :]
        return window

    def clear(self) -> None:
        """After a gap, no window may join what came before to what comes next."""
        self.gathered = []


def motion_clips(readings: Iterable[tuple[float, Sequence[float] | None]], length: int) -> Iterator[Clip]:
    """The windows of readings that come with their seconds. A broken reading is None, and is left out.

    Windows overlap, so each stands for the time that is nearer to its middle than to any other's.
    """
    windows, last = Windows[tuple[float, Sequence[float]]](length, _OVERLAPPING), None
    whole = ((time, values) for time, values in readings if values is not None)
    for window in filter(None, map(windows.add, whole)):
        times, samples = np.array([time for time, _ in window]), np.array([values for _, values in window])
        steps = np.diff(times)
        if steps.max() > _PAUSE_STEPS * (steps.sum() - steps.max()) / max(len(steps) - 1, 1) > 0:
            continue
        seconds = float(steps.mean()) * length
        start, gap = float(times[0]), 1.1 * seconds
        clip = Clip(samples, start, start + seconds, gap, goes_on=last is not None, overlap=0.9 * seconds)
        if last:
            middle = (clip.start + last.end) / 2
            yield last._replace(end=min(last.end, middle))
            clip = clip._replace(start=max(clip.start, middle))
        last = clip
    if last:
        yield last
    elif len(rest := windows.gathered) > max(length // 2, 1):  # A recording that is a little short is one window.
        yield Clip(np.array([values for _, values in rest]), rest[0][0], rest[-1][0], 0)

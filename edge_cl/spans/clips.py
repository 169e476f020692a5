"""The pieces that a stream is judged in."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from edge_cl.types import Sample, Vector


class Clip(NamedTuple):
    """A sample, with its seconds in the stream. That of silence is None.

    It joins a span of its label that has ended at most `gap` seconds before it.
    A clip of the background, as against one that stands out from it, has its `spectrum`: the decibels in some bands.
    One that `goes_on` is a further piece of a long sound. It shares readings with those that begin less than
    `overlap` seconds from it. `closer` gives other ways to hear it, for when it has no label as it is. A sound that
    lasts has its `swing`.
    """

    sample: Sample | None
    start: float
    end: float
    gap: float
    spectrum: Vector | None = None
    goes_on: bool = False
    overlap: float = 0.0
    swing: float | None = None
    closer: Callable[[], Iterable[Sample]] = tuple

    @property
    def is_background(self) -> bool:
        return self.spectrum is not None

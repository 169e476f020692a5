"""The pieces that a stream is judged in."""

from typing import NamedTuple

from edge_cl.types import Sample, Vector


class Clip(NamedTuple):
    """A sample, with its seconds in the stream. That of silence is None.

    It joins a span of its label that has ended at most `gap` seconds before it.
    A clip of the background, as against one that stands out from it, has its `spectrum`: the decibels in some bands.
    One that `goes_on` is a further piece of a long sound. It shares readings with those that begin less than
    `overlap` seconds from it. `closer` are parts of it, to be tried if it has no label as a whole. A sound that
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
    closer: tuple[Sample, ...] = ()

    @property
    def is_background(self) -> bool:
        return self.spectrum is not None

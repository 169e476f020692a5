"""Joins the answers of successive clips into spans."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from edge_cl.results import Answer, Span
from edge_cl.spans.clips import Clip
from edge_cl.types import Sample

_NEIGHBOURS = 4  # No more spans than this fit within one window.


class _Peak(NamedTuple):
    """How typical of its label a run's best clip is, and when that was."""

    strength: float
    time: float
    overlap: float


class _Run:
    """Successive clips of one label, or of none. Only the most typical sample is kept."""

    def __init__(self, clip: Clip, answer: Answer, start: float) -> None:
        self.label, self.is_background = answer.label, clip.is_background
        self.start = self.end = start
        self.typical, self.peak = clip.sample, _Peak(-1.0, start, 0.0)
        self._total, self._clips = 0.0, 0
        self.add(clip, answer)

    def goes_on_with(self, clip: Clip, answer: Answer) -> bool:
        """Without a label, a sound that stands out is no part of the background around it."""
        if answer.label != self.label or clip.start - self.end > clip.gap:
            return False
        return self.label is not None or (clip.is_background if self.is_background else clip.goes_on)

    def add(self, clip: Clip, answer: Answer) -> None:
        self.end, self._total, self._clips = clip.end, self._total + answer.confidence, self._clips + 1
        strength = answer.confidence * (1.0 if answer.familiarity is None else answer.familiarity)
        if strength > self.peak.strength:
            self.typical, self.peak = clip.sample, _Peak(strength, (clip.start + clip.end) / 2, clip.overlap)

    def span(self, answer_id: str | None) -> Span:
        label = None if self.label is None else str(self.label)
        return Span(round(self.start, 3), round(self.end, 3), label, self._total / self._clips, answer_id)


def join(answered: Iterable[tuple[Clip, Answer]], remember: Callable[[Sample], str | None] | None = None) -> list[Span]:
    """Give spans that never overlap, in order. One goes on through a short time without a label.

    For review, `remember` gives an id for each span's most typical sample, and what has no label is a span too.
    """
    runs = (run for run in _runs(answered) if remember or run.label is not None)
    found = [(run.span(remember(run.typical) if remember else None), run.peak) for run in runs]
    spans = [replace(span, label=None) if _is_outdone(found, n) else span for n, (span, _) in enumerate(found)]
    return [span for span in spans if remember or span.label is not None]


def _runs(answered: Iterable[tuple[Clip, Answer]]) -> Iterator[_Run]:
    held: list[_Run] = []  # A run, and then the doubtful ones that it may yet bridge.
    for clip, answer in answered:
        if clip.sample is None:
            continue
        if held and held[-1].goes_on_with(clip, answer):
            held[-1].add(clip, answer)
        elif held and answer.label is not None and held[0].goes_on_with(clip, answer):
            del held[1:]
            held[0].add(clip, answer)
        else:
            run = _Run(clip, answer, max(clip.start, held[-1].end) if held else clip.start)
            if held and (answer.label is not None or clip.start - held[0].end > clip.gap):
                yield from held
                held = []
            held.append(run)
    yield from held


def _is_outdone(found: list[tuple[Span, _Peak]], place: int) -> bool:
    """Non-maximum suppression: half of one gesture often looks like another, so the same readings get one label."""
    span, peak = found[place]
    return span.end - span.start < peak.overlap and any(
        other.label is not None and rival.strength > peak.strength and abs(rival.time - peak.time) < peak.overlap
        for other, rival in found[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]
    )

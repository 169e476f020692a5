"""Reads a long recording once, from start to end, and gives its spans. Memory does not grow with its length."""

import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from numbers import Real
from typing import BinaryIO

from edge_cl.errors import InputError, StateError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.recordings import open_recording
from edge_cl.results import Answer, Span, Status
from edge_cl.spans.clips import Clip
from edge_cl.spans.joining import join
from edge_cl.spans.listening import Listener
from edge_cl.spans.motion import motion_clips
from edge_cl.types import Sample

Progress = Callable[[float], object]

_USUAL_WINDOW = 200


def require_scannable(status: Status) -> None:
    if status.kind not in ("sound", "motion") or status.task != "classify":
        raise StateError(
            "Only a learner that classifies sounds or motion can scan a recording. "
            f"This one takes {kind_named(status.kind).plural}, for the task {status.task!r}."
        )
    if not status.lessons:
        raise StateError("Nothing has been taught yet, so a scan would find nothing. Teach a few examples first.")


def scan(
    recording: Sample,
    status: Status,
    predict: Callable[[Sample, bool], Answer],
    rate: float | None,
    review: bool,
    progress: Progress | None,
) -> list[Span]:
    """`predict` is the learner's, and `status` says how its lessons were cut."""
    require_scannable(status)
    report = progress or (lambda _: None)
    if status.kind == "motion":
        clips = _motion_clips(recording, status, rate, report)
    elif rate is None:
        clips = _sound_clips(recording, status, report)
    else:
        raise InputError("A sound's rate is in its file, or given as (samples, rate). Leave `rate` out.")
    listener = Listener(lambda sample: predict(sample, False), status.swings)
    remember = (lambda sample: predict(sample, True).id) if review else None
    with closing(clips):
        spans = join(((clip, listener.answer(clip)) for clip in clips), remember)
    report(1.0)
    return spans


def _sound_clips(recording: Sample, status: Status, report: Progress) -> Generator[Clip, None, None]:
    from edge_cl.kinds.sound import KIND
    from edge_cl.kinds.sound.decoding import RATE, from_file, from_frames, read_frames
    from edge_cl.spans.sounds import SoundCutter

    cutter = SoundCutter(RATE, lengths=status.lengths)
    if isinstance(recording, tuple | list) and len(recording) == 2:
        frames, rate = read_frames(recording[0], recording[1], is_long=True)
        for clip in cutter.cut(from_frames(frames, rate)):
            yield clip
            report(min(clip.end * rate / len(frames), 1.0))
        return
    with open_recording(recording, KIND) as file:
        yield from _reporting(cutter.cut(from_file(file, KIND.format_name(file), is_long=True)), file, report)


def _motion_clips(
    recording: Sample, status: Status, rate: float | None, report: Progress
) -> Generator[Clip, None, None]:
    from edge_cl.kinds.motion import KIND, stream

    if rate is not None and (isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < rate < math.inf):
        raise InputError(f"rate is {quote(rate)}, but must be a number above 0: the readings a second.")
    with open_recording(recording, KIND) as file:
        readings = _timed(stream(file, status.columns), rate)
        yield from _reporting(motion_clips(readings, status.window or _USUAL_WINDOW), file, report)


def _timed(
    readings: Iterable[tuple[float | None, Sequence[float] | None]], rate: float | None
) -> Iterator[tuple[float, Sequence[float] | None]]:
    """With neither a rate nor a clock, a reading counts as one second. One that lacks its time has the last one's."""
    latest, has_clock = 0.0, False
    for number, (time, values) in enumerate(readings):
        has_clock |= time is not None
        if rate:
            time = number / rate
        elif time is None:
            time = latest if has_clock or values is None else number
        if time < latest - 1:
            raise InputError(f"The recording's clock goes back at reading {number + 1:,}. Give its rate instead.")
        latest = max(latest, time)
        yield latest, values


def _reporting(clips: Iterable[Clip], file: BinaryIO, report: Progress) -> Iterator[Clip]:
    """A compressed file may not say how long it is, so progress is the share of its bytes that have been read."""
    size, done = file.seek(0, os.SEEK_END), 0.0
    file.seek(0)
    for clip in clips:
        yield clip
        report(done := max(done, file.tell() / size))

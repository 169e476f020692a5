"""Steady sounds in a watch, and scans of long recordings: `python -m benchmarks.listening [JOB ...]`.

Every scan runs on one thread, in a process of its own, so that its peak of memory is its own.
"""

import re
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import cast

import numpy as np
import soundfile

from benchmarks.data import DATA, found
from benchmarks.report import Row, show
from edge_cl import Learner, Span
from edge_cl.kinds.sound.decoding import RATE, read_sound
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.inbox import Inbox
from edge_cl.sources.learners import Learners, LocalLearner
from edge_cl.sources.readers.base import Block, Whole
from edge_cl.sources.teaching import Teacher
from edge_cl.sources.watch import Watch
from edge_cl.types import Vector

LESSONS = 10
Event = tuple[float, float, str]


class Room:
    """A watch of a microphone that runs on the sound's own clock, and so as fast as it can. It lends its learner."""

    def __init__(self, learner: Learner, folder: Path) -> None:
        self.learner, self.seconds, config = learner, 0.0, WatchConfig(source="microphone")
        self.watch = Watch("room", config, cast(Learners, self), folder, lambda: self.seconds)
        self.watch.open()
        self.teacher, self._inbox = Teacher(self.watch), Inbox(config, "sound")
        self._inbox.lengths = learner.status().lengths

    def play(self, *sounds: Vector) -> list[str | None]:
        """Give the watch's label after each tenth of a second."""
        sound, labels = np.concatenate(sounds).astype(np.float32), []
        for block in np.array_split(sound, round(10 * len(sound) / RATE)):
            self.seconds += len(block) / RATE
            self._inbox.put(Block(block, RATE))
            taken, _ = self._inbox.take(0)
            self.watch.see(taken.sample if isinstance(taken, Whole) else None)
            self.watch.tick()
            labels.append(self.watch.state.label)
        return labels

    def exists(self, name: str) -> bool:
        return True

    def borrow(self, name: str) -> AbstractContextManager[LocalLearner]:
        return nullcontext(LocalLearner(self.learner))

    def ensure(self, *_: object) -> None:
        pass

    changed = ensure


def folders(name: str) -> dict[str, list[Path]]:
    return {folder.name: sorted(folder.iterdir()) for folder in sorted(found(DATA / name).iterdir())}


def split(paths: list[Path], random: np.random.Generator) -> tuple[list[Path], list[Vector]]:
    """The files to teach, and the sounds of the others."""
    mixed = [paths[index] for index in random.permutation(len(paths))]
    return mixed[:LESSONS], [read_sound(path) for path in mixed[LESSONS:]]


def joined(clips: list[Vector], seconds: int, random: np.random.Generator) -> Vector:
    """Clips one after another, drawn at random."""
    drawn = random.integers(len(clips), size=1 + seconds * RATE // min(map(len, clips)))
    return np.concatenate([clips[index] for index in drawn])[: seconds * RATE]


def mix_in(background: Vector, clips: list[tuple[Vector, str]], random: np.random.Generator) -> list[Event]:
    """Add each clip, at its own level, somewhere within its own share of the time."""
    share, events = len(background) // len(clips), []
    for place, (clip, label) in enumerate(clips):
        start = place * share + int(random.integers(2 * RATE, share - len(clip) - 2 * RATE))
        background[start : start + len(clip)] += clip
        events.append((start / RATE, (start + len(clip)) / RATE, label))
    return events


def score(spans: list[Span], events: list[Event]) -> tuple[float, int]:
    """The percent of events that a span of their label overlaps, and the spans that overlap no such event."""
    hits = np.array(
        [
            [span.label == label and span.start < end and start < span.end for start, end, label in events]
            for span in spans
        ],
        bool,
    ).reshape(len(spans), len(events))
    return 100 * hits.any(axis=0).mean(), int((~hits.any(axis=1)).sum())


def scan_apart(lessons: list[tuple[Path, str]], sound: Vector) -> tuple[list[Span], float, float]:
    """The spans, how many times real time that took of the processor, and the peak MiB."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        soundfile.write(recording := Path(folder, "recording.wav"), sound / max(1, abs(sound).max()), RATE)
        spans, seconds, peak = process.submit(_scan, lessons, recording).result()
    return spans, len(sound) / RATE / seconds, peak


def _scan(lessons: list[tuple[Path, str]], recording: Path) -> tuple[list[Span], float, float]:
    (profile := recording.with_name("one.toml")).write_text('base = "desktop"\nthreads = 1\n')
    with Learner(backbone="sound", device=profile) as learner:
        learner.learn_many(lessons)
        start = time.process_time()
        spans = learner.scan(recording)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return spans, time.process_time() - start, peak


def home(minutes: int, seed: int, is_even: bool) -> Row:
    """Clips of a baby and of breaking glass, one a minute, in the background clips that were not taught.

    As they come, those jump by up to 38 dB from one second to the next. An even background is at -30 dB.
    """
    random, groups = np.random.default_rng(seed), folders("home_sounds")
    labels = "baby_cry", "baby_laugh", "glass_break"
    parts = {label: split(groups[label], random) for label in (*labels, "background")}
    background = [clip * (10 ** (-30 / 20) / clip.std() if is_even else 1) for clip in parts["background"][1]]
    sound = joined(background, 60 * minutes, random)
    events = mix_in(sound, [(parts[labels[n % 3]][1][n // 3], labels[n % 3]) for n in range(minutes)], random)
    spans, speed, peak = scan_apart([(path, label) for label, (paths, _) in parts.items() for path in paths], sound)
    spans = [span for span in spans if span.label != "background"]
    return (
        f"{minutes} minutes, {'even' if is_even else 'jumping'} background, draw {seed}",
        *score(spans, events),
        speed,
        peak,
    )


def phrase(seed: int, minutes: int = 6) -> Row:
    """One phrase is taught. It comes 20 times amid the other five, which are spoken without a break."""
    random, groups = np.random.default_rng(seed), folders("wake_words")
    label = list(groups)[seed]
    paths, untaught = split(groups.pop(label), random)
    others = [read_sound(path) for paths in groups.values() for path in paths]
    pieces, events, at = [], [], 0.0
    for clip in untaught[:20]:
        while at < (len(events) + 1) * 3 * minutes:
            pieces.append(others[random.integers(len(others))])
            at += len(pieces[-1]) / RATE
        events.append((at, at := at + len(clip) / RATE, label))
        pieces.append(clip)
    spans, speed, peak = scan_apart([(path, label) for path in paths], np.concatenate(pieces))
    share, false_spans = score(spans, events)
    return f"`{label}` amid other speech, for an hour", share, false_spans * 3600 / at, speed, peak


def motors(backbone: str) -> Iterator[Row]:
    """Ten lessons of a second for each motor. Then 5 s of hiss, and each motor for two minutes."""
    lessons = folders("motors/lessons")
    with Learner(backbone=backbone) as learner, tempfile.TemporaryDirectory() as folder:
        learner.learn_many((path, label) for label, paths in lessons.items() for path in paths)
        room, hiss = Room(learner, Path(folder)), np.random.default_rng(0).normal(0, 0.002, 600 * RATE)
        sounds = [(label, np.resize(read_sound(DATA / f"motors/{label}.flac"), 120 * RATE)) for label in lessons]
        room.play(hiss[: 5 * RATE])
        for truth, sound in [*sounds, (None, hiss)]:
            before, labels = room.watch.judge.embedded, room.play(sound)
            right, wrong = np.mean([(label == truth, label not in (truth, None)) for label in labels], axis=0)
            runs = (room.watch.judge.embedded - before) * 60 * RATE / len(sound)
            yield f"`{backbone}`", truth or "then ten minutes of hiss", 100 * right, 100 * wrong, runs
        room.watch.close()


def main() -> None:
    jobs = sys.argv[1:] or ["motors", "home", "phrase"]
    if "motors" in jobs:
        header = "Backbone", "Played", "Right, % of the time", "Wrong", "Model runs a minute"
        show("A watch", header, (row for backbone in ("sound", "whisper-tiny") for row in motors(backbone)))
    homes = [(6, 0, True), *((60, seed, is_even) for is_even in (True, False) for seed in range(3))]
    scans = [partial(home, *job) for job in homes if "home" in jobs]
    scans += [partial(phrase, seed) for seed in range(3) if "phrase" in jobs]
    if scans:
        header = "Recording", "Found, %", "False spans", "Times real time", "Peak MiB"
        show("Scans", header, (scan() for scan in scans), ".0f")


if __name__ == "__main__":
    main()

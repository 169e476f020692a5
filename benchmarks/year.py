"""A simulated year of a camera's learner: its accuracy, memory, file and speed, month by month. Linux only.

Each day it is asked about some pictures, and its owner corrects a few of the answers that were wrong or not sure. It is
closed and opened again every week, and gets an import every month. Now and then the owner slips: mostly they notice
and undo it, and once they import a folder under wrong labels and roll that back. See docs/storage.md.
"""

import argparse
import csv
import resource
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.data import DATA, files, found
from benchmarks.report import show
from benchmarks.storage import bytes_written
from edge_cl import Learner

Pairs = list[tuple[Any, str]]

BACKBONE, DEVICE = "dinov2-small", "pi-4"
MONTHS, DAYS, WEEK = 12, 30, 7
FIRST_LESSONS_A_LABEL, ASKED_A_DAY, CORRECTIONS_A_DAY, IMPORTED_A_MONTH = 3, 24, 4, 60
NOTICED_SLIP_EVERY, UNNOTICED_SLIP_EVERY, BAD_IMPORT_MONTH = 10, 45, 7


def bin_camera() -> tuple[Pairs, Pairs]:
    paths, labels, is_test = files("trashnet")
    pairs = list(zip(paths, labels.tolist(), strict=True))
    return [pairs[index] for index in np.flatnonzero(~is_test)], [pairs[index] for index in np.flatnonzero(is_test)]


def car_park() -> tuple[Pairs, Pairs]:
    """Each space of each frame. The last two of the six days are held out."""
    folder = found(DATA / "pklot")
    (_, *boxes), (_, *rows) = (
        csv.reader((folder / name).read_text().splitlines()) for name in ("boxes.csv", "labels.csv")
    )
    box_of = {space: tuple(map(int, box)) for space, *box in boxes}
    frames = {path.stem: Image.open(path) for path in (folder / "frames").iterdir()}
    held_out = sorted({frame[:10] for frame in frames})[-2:]
    parts: tuple[Pairs, Pairs] = [], []
    for frame, space, label in rows:
        parts[frame[:10] in held_out].append((frames[frame].crop(box_of[space]), label))
    return parts


CAMERAS = {"trashnet": bin_camera, "pklot": car_park}


class Year:
    """One learner and its owner. Each picture is embedded once, beforehand, so times are those of head and store."""

    def __init__(self, path: Path, seen: Pairs, held_out: Pairs, seed: int) -> None:
        self.path, self.rng = path, np.random.default_rng(seed)
        self.learner = Learner(path, backbone=BACKBONE, device=DEVICE)
        self.seen, self.held_out = (
            [(self.learner.prepare(sample), label) for sample, label in pairs] for pairs in (seen, held_out)
        )
        self.labels = sorted({label for _, label in seen})
        self.milliseconds: dict[str, list[float]] = defaultdict(list)
        self.alarms = 0

    def months(self, years: int) -> Iterator[list[str | float]]:
        written = bytes_written()
        for label in self.labels:
            for sample, _ in [pair for pair in self.draw(len(self.seen)) if pair[1] == label][:FIRST_LESSONS_A_LABEL]:
                self.learner.learn(sample, label)
        for month in range(1, years * MONTHS + 1):
            self.milliseconds.clear()
            if month == BAD_IMPORT_MONTH:
                bad = [(sample, self.other_than(label)) for sample, label in self.draw(IMPORTED_A_MONTH)]
                self.learner.rollback(self.learner.learn_many(bad).snapshot)
            self.alarms += len(self.learner.learn_many(self.draw(IMPORTED_A_MONTH)).alarms)
            for day in range((month - 1) * DAYS + 1, month * DAYS + 1):
                self.live(day)
            yield [str(month), *self.figures(), (bytes_written() - written) / 1e6]
        self.learner.close()

    def live(self, day: int) -> None:
        answers = [(self.learner.predict(sample), label) for sample, label in self.draw(ASKED_A_DAY)]
        # Wrong and unsure answers first. If there is none, the owner confirms the least confident.
        answers.sort(key=lambda pair: (pair[0].label == pair[1], pair[0].confidence))
        faulty = sum(answer.label != label for answer, label in answers)
        for answer, label in answers[: max(1, min(faulty, CORRECTIONS_A_DAY))]:
            self.alarms += bool(self.timed("lesson", self.learner.feedback, answer.id, label).alarm)
        if day % NOTICED_SLIP_EVERY == 0:
            self.slip()
            self.timed("undo", self.learner.undo)
        if day % UNNOTICED_SLIP_EVERY == 0:
            self.slip()
        if day % WEEK == 0:
            self.learner.close()
            self.learner = self.timed("open", Learner, self.path)

    def slip(self) -> None:
        [(sample, label)] = self.draw(1)
        self.learner.learn(sample, self.other_than(label))

    def figures(self) -> list[str | float]:
        answers = [(self.learner.predict(sample, remember=False), label) for sample, label in self.held_out]
        shares = [(one.best == label, one.label == label, one.label not in (None, label)) for one, label in answers]
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        return [
            f"{self.learner.status().lessons:,}",
            *100 * np.mean(shares, axis=0),
            self.learner.memory / 2**20,
            resident / 2**20,
            sum(file.stat().st_size for file in self.path.parent.iterdir()) / 1e6,
            *(statistics.median(self.milliseconds[verb]) for verb in ("lesson", "undo", "open")),
        ]

    def draw(self, count: int) -> Pairs:
        return [self.seen[index] for index in self.rng.choice(len(self.seen), count, replace=False)]

    def other_than(self, label: str) -> str:
        return str(self.rng.choice([other for other in self.labels if other != label]))

    def timed(self, name: str, verb: Callable[..., Any], *arguments: object) -> Any:
        start = time.process_time()
        result = verb(*arguments)
        self.milliseconds[name].append(1e3 * (time.process_time() - start))
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camera", nargs="?", choices=CAMERAS, default="trashnet")
    parser.add_argument("--years", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    header = "Month", "Lessons", "Best %", "Right %", "Wrong %", "Learner MiB", "Process MiB", "File MB"
    header += "Lesson ms", "Undo ms", "Open ms", "MB written so far"
    with tempfile.TemporaryDirectory() as folder:
        year = Year(Path(folder, "camera.db"), *CAMERAS[options.camera](), options.seed)
        title = f"{options.camera}: held-out pictures at each month's end; median CPU times"
        show(title, header, year.months(options.years))
    print(f"\nDrift alarms outside the bad import: {year.alarms}")


if __name__ == "__main__":
    main()

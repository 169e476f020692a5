"""Times each verb through Python, HTTP and the command line, beside its peer or its floor. Linux only.

Every job runs at a usual size and at ten times that. No input here was used to tune the speed: the photos, sentences
and sounds are of other sets than those that were profiled, and the rows are drawn afresh.
"""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from PIL import Image
from river import forest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from benchmarks.data import DATA, files
from benchmarks.report import Row, show
from benchmarks.watching import changing
from edge_cl import Client, Learner
from tests.servers import serve

PHOTOS, SENTENCES, ROWS, SOUNDS, MINUTES, FRAME = 100, 300, 2000, 30, 1, (640, 480)
BACKBONES = {"photos": "mobilenet-v3", "sentences": "minilm", "rows": "table", "sounds": "sound"}
REPEATS = 3


class Inputs:
    """The files of one size, in a folder of their own."""

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self._rng, self._serial = folder, np.random.default_rng(1), count()
        self.photos = self._link("photos", "office_caltech10", round(PHOTOS * scale))
        self.sounds = self._link("sounds", "fsdd", round(SOUNDS * scale))

        with (DATA / "banking77/test.csv").open(newline="", encoding="utf-8") as file:
            header, *sentences = csv.reader(file)
        self.sentences = sentences[: round(SENTENCES * scale)]
        self._write("sentences", header, self.sentences)
        self.candidates = [text for text, _ in self.sentences[::6]]
        (folder / "candidates.txt").write_text("\n".join(text.replace("\n", " ").strip() for text in self.candidates))

        states = self._rng.integers(4, size=round(ROWS * scale))
        readings = self._rng.normal(size=(4, 12))[states] + 1.5 * self._rng.normal(size=(len(states), 12))
        self.rows = [(row, f"state {state}") for row, state in zip(readings.round(3).tolist(), states, strict=True)]
        self._write("rows", [*"abcdefghijkl", "state"], [[*row, state] for row, state in self.rows])

        self.frame = folder / "frame.jpg"
        size = tuple(round(side * scale**0.5) for side in FRAME)
        Image.open(next((DATA / "mall").glob("*.jpg"))).resize(size).save(self.frame, quality=85)

        self.recording = folder / "recording.wav"
        sound = self._rng.normal(0, 1e-3, round(MINUTES * scale * 60 * 8000))
        for place, (path, _) in zip(range(0, len(sound) - 24000, 24000), self.sounds, strict=False):
            digit = soundfile.read(path)[0]
            sound[place : place + len(digit)] += digit
        soundfile.write(self.recording, sound, 8000)

    def source(self, name: str) -> Path:
        return self.folder / (name if name in ("photos", "sounds") else f"{name}.csv")

    def fresh(self, suffix: str = "") -> Path:
        """A path that nothing has used."""
        return self.folder / f"made-{next(self._serial)}{suffix}"

    def _link(self, name: str, data_set: str, size: int) -> list[tuple[Path, str]]:
        paths = files(data_set).paths
        chosen = [paths[index] for index in np.linspace(0, len(paths) - 1, size).astype(int)]
        for path in chosen:
            (self.folder / name / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, self.folder / name / path.parent.name)
        return [(path, path.parent.name) for path in chosen]

    def _write(self, name: str, header: list[str], rows: list[list[Any]]) -> None:
        with self.source(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])


class Commands:
    """A learner's verbs as runs of `edge-cl`, with no server: each starts Python and opens the learner."""

    def __init__(self, home: Path, name: str) -> None:
        self._environment, self._name = os.environ | {"EDGE_CL_HOME": str(home)}, name
        self.peak = 0.0
        """The resident MiB of the last run."""

    def run(self, verb: str, *arguments: object) -> Any:
        # A child's `ru_maxrss` starts at its parent's, which here is the larger. GNU time is a small parent.
        with tempfile.NamedTemporaryFile("r") as peak:
            command = ["time", "-f%M", "-o", peak.name, sys.executable, "-m", "edge_cl.cli", verb, self._name]
            command += [*map(str, arguments), "--json"]
            done = subprocess.run(command, env=self._environment, capture_output=True, check=True)
            self.peak = int(peak.read()) / 1024
        return json.loads(done.stdout)


class Job(NamedTuple):
    """A verb on a learner: as a method and as a command. `arguments` prepares a call, and is not timed."""

    title: str
    learner: str
    method: str
    command: str
    arguments: Callable[[Any], tuple[list[Any], list[Any]]]
    floor: str
    repeats: int = REPEATS


def same(*arguments: object) -> tuple[list[Any], list[Any]]:
    return list(arguments), list(arguments)


def jobs(inputs: Inputs) -> Iterator[Job]:
    """In an order in which each finds the learner as it needs it."""
    for name in BACKBONES:
        source = inputs.source(name)
        yield Job(f"import {name}", name, "learn_files", "learn", lambda _, s=source: ([[s]], [s]), name, 1)
    ranked = [inputs.candidates], [inputs.folder / "candidates.txt"]
    yield Job("`rank`", "feed", "rank", "rank", lambda _: ranked, "candidates")
    yield Job("`scan`", "sounds", "scan", "scan", lambda _: same(inputs.recording), "recording", 1)

    def job(verb: str, arguments: Callable[[Any], Any], floor: str, repeats: int = REPEATS) -> Job:
        return Job(f"`{verb}`", "photos", verb, verb, arguments, floor, repeats)

    def lesson(ask: Callable[..., Any]) -> str:
        """One from the middle of those that can be taken back exactly."""
        return ask("lessons")[PHOTOS // 2]["id"]

    def relabelled(ask: Callable[..., Any]) -> tuple[list[Any], list[Any]]:
        chosen = lesson(ask)
        return [[chosen], "other"], [chosen, "--label", "other"]

    def rolled_back(ask: Callable[..., Any]) -> tuple[list[Any], list[Any]]:
        ask("snapshot", name := inputs.fresh().name)
        ask("undo")
        return same(name)

    frame, labels = inputs.frame, sorted({label for _, label in inputs.photos})
    yield job("predict", lambda _: same(frame), "frame")
    yield job("embed", lambda _: same(frame), "frame")
    yield job("learn", lambda _: ([frame, labels[0]], [frame, "--label", labels[0]]), "frame")
    for verb in "status", "history", "lessons":
        yield job(verb, lambda _: same(), "commit")
    yield job("check", lambda _: same(), "folds", 1)
    yield job("undo", lambda _: same(), "refit")
    yield job("redo", lambda _: same(), "refit")
    yield job("retract", lambda ask: same(lesson(ask)), "refit")
    yield job("relabel", relabelled, "refit")
    yield job("snapshot", lambda _: same(inputs.fresh().name), "commit")
    yield job("rollback", rolled_back, "refit")
    yield job("rename", lambda _: same(labels[1], "renamed"), "commit", 1)
    yield job("protect", lambda _: same(labels[2]), "commit", 1)
    yield job("unlearn", lambda _: ([[frame], labels[0]], [frame, "--label", labels[0]]), "refit", 1)
    yield job("backup", lambda _: same(inputs.fresh(".db")), "copy")
    yield job("share", lambda _: same(inputs.fresh(".share")), "copy")
    yield job("merge", lambda _: same(inputs.folder / "other.share"), "refit", 1)
    yield job("freeze", lambda _: same(inputs.fresh(".onnx")), "refit", 1)
    yield job("forget", lambda _: ([labels[3]], [labels[3], "--yes"]), "refit", 1)


FLOORS = {
    "photos": "decode and bare graph",
    "sentences": "`embed` alone",
    "sounds": "`embed` alone",
    "rows": "River's forest",
    "candidates": "`embed` alone",
    "recording": "`embed` of each second",
    "frame": "decode and bare graph",
    "commit": "write and sync 4 kB",
    "folds": "scikit-learn, 5 folds",
    "refit": "scikit-learn refits",
    "copy": "copy and sync the file",
}


def floors(inputs: Inputs, learner_file: Path) -> dict[str, float]:
    """The milliseconds of each peer or floor."""
    pictures, sentences, sounds = (Learner(backbone=BACKBONES[name]) for name in ("photos", "sentences", "sounds"))
    encoder = pictures.backbone.encoder()
    for learner, sample in (pictures, inputs.frame), (sentences, "Ready"), (sounds, inputs.sounds[0][0]):
        learner.embed(sample)
    pixels = encoder.preprocessing.read(inputs.frame)

    def bare(path: Path) -> None:
        with Image.open(path) as picture:
            picture.draft("RGB", (224, 224))
            picture.load()
        encoder.run(pixels)

    def river() -> None:
        model = forest.ARFClassifier(seed=0)
        for cells, label in inputs.rows:
            model.predict_one(row := dict(enumerate(cells)))
            model.learn_one(row, label)

    def each_second() -> None:
        for second in soundfile.blocks(inputs.recording, 8000):
            sounds.embed((second, 8000))

    def write(content: bytes) -> None:
        with inputs.fresh().open("wb", buffering=0) as file:
            file.write(content)
            os.fsync(file.fileno())

    vectors, labels = [pictures.embed(path) for path, _ in inputs.photos], [label for _, label in inputs.photos]
    once = {
        "photos": lambda: [bare(path) for path, _ in inputs.photos],
        "sentences": lambda: [sentences.embed(text) for text, _ in inputs.sentences],
        "sounds": lambda: [sounds.embed(path) for path, _ in inputs.sounds],
        "rows": river,
        "candidates": lambda: [sentences.embed(text) for text in inputs.candidates],
        "recording": each_second,
        "folds": lambda: cross_val_score(LogisticRegression(C=100), vectors, labels),
    }
    often = {
        "frame": partial(bare, inputs.frame),
        "commit": partial(write, bytes(4096)),
        "refit": lambda: LogisticRegression(C=100).fit(vectors, labels),
        "copy": lambda: write(learner_file.read_bytes()),
    }
    times = {name: milliseconds(step) for name, step in once.items()}
    return times | {name: statistics.median(milliseconds(step) for _ in range(REPEATS)) for name, step in often.items()}


def milliseconds(step: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    step(*arguments)
    return 1000 * (time.perf_counter() - start)


def ask_learner(learner: Learner | Client, verb: str, *arguments: object) -> Any:
    """As a command's JSON would answer."""
    result = getattr(learner, verb)(*arguments)
    return [{"id": lesson.id} for lesson in result] if verb == "lessons" else result


def ask_commands(commands: Commands, verb: str, *arguments: object) -> Any:
    return commands.run(verb, *(("--limit", PHOTOS) if verb == "lessons" else arguments))


class Figures(NamedTuple):
    floor: float
    python: float
    http: float
    command: float
    peak: float


def measure(scale: float) -> dict[tuple[str, str], Figures]:
    """By each job's title and its floor's name."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        inputs, server = Inputs(folder, scale), stack.enter_context(serve(folder / "served"))
        with Learner(backbone=BACKBONES["photos"]) as other:
            other.learn_many((path, "rubbish") for path in files("trashnet").paths[: len(inputs.photos) // 10])
            other.share(folder / "other.share")

        interfaces = {}
        for name, backbone in (BACKBONES | {"feed": "minilm"}).items():
            task = "rank" if name == "feed" else "classify"
            local = stack.enter_context(Learner(folder / f"{name}.db", backbone, task=task))
            remote = stack.enter_context(Client(server.url, name, backbone=backbone, task=task))
            commands = Commands(folder / "commands", name)
            commands.run("create", "--backbone", backbone, "--task", task)
            interfaces[name] = local, remote, commands

        timed = {}
        for job in jobs(inputs):
            local, remote, commands = interfaces[job.learner]
            runs = []
            for _ in range(job.repeats):
                times = [
                    milliseconds(getattr(learner, job.method), *job.arguments(partial(ask_learner, learner))[0])
                    for learner in (local, remote)
                ]
                arguments = job.arguments(partial(ask_commands, commands))[1]
                runs.append([*times, milliseconds(commands.run, job.command, *arguments), commands.peak])
            timed[job.title, job.floor] = np.median(runs, axis=0)
        floor = floors(inputs, folder / "commands/photos.db")
    return {(title, FLOORS[name]): Figures(floor[name], *figures) for (title, name), figures in timed.items()}


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"


def rows(usual: dict[tuple[str, str], Figures], large: dict[tuple[str, str], Figures]) -> Iterator[Row]:
    for job, small in usual.items():
        pairs = list(zip(small, large[job], strict=True))
        ratios = small.python / small.floor, large[job].python / large[job].floor
        yield *job, *(" → ".join(map(rounded, pair)) for pair in (*pairs[:2], ratios, *pairs[2:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=10, help="the larger size, as a multiple of the usual one")
    options = parser.parse_args()
    header = "Verb", "Beside", "Its ms", "Python, ms", "Ratio", "HTTP, ms", "Command, ms", "Command, MiB"
    show(f"The usual size → {options.scale:g} times that", header, rows(measure(1), measure(options.scale)))
    watches = ((str(regions), *changing(regions)) for regions in (1, 40))
    show(
        "A watch whose regions all change, in CPU time a frame",
        ("Regions", "Watch, ms", "Bare graph, ms", "Ratio"),
        ((regions, cost, bare, cost / bare) for regions, cost, bare in watches),
    )


if __name__ == "__main__":
    main()

"""What a server writes and holds when many learners are taught in turn. Linux only."""

import argparse
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import files
from benchmarks.footprint import cpu_seconds, peak_mib
from benchmarks.storage import bytes_written
from edge_cl import Client, Learner
from edge_cl.devices import Profile, load_profile
from edge_cl.store.timeline import REOPENING
from tests.servers import serve

Lessons = Iterator[tuple[Any, str]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", default=["vectors", "photos"], help="vectors, photos, or both")
    parser.add_argument("--profile", default="pi-4")
    parser.add_argument("--learners", type=int, default=50)
    options = parser.parse_args()
    profile = load_profile(options.profile)
    print(f"| Samples | kB written a lesson | CPU ms a lesson | Peak MiB, of {profile.memory_mib} |\n|---|---|---|---|")
    for samples in options.samples:
        backbone, lessons = ("embedding", vectors()) if samples == "vectors" else (profile.picture_backbone, photos())
        with tempfile.TemporaryDirectory() as home:
            count = prepare(Path(home), profile, backbone, lessons, options.learners)
            figures = measure(Path(home), profile, lessons, options.learners, count)
            print(f"| {samples} | {' | '.join(figures)} |", flush=True)


def vectors() -> Lessons:
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(10, 384))
    return ((centres[label] + rng.normal(size=384), str(label)) for label in cycle(range(10)))


def photos() -> Lessons:
    paths, labels, _ = files("trashnet")
    return ((paths[index], str(labels[index])) for index in cycle(np.random.default_rng(0).permutation(len(paths))))


def prepare(home: Path, profile: Profile, backbone: str, lessons: Lessons, learners: int) -> int:
    """Make learners with full slots, spread evenly between two checkpoints. Return how many lessons lie between those.

    So many learners do not fit in memory together, so each is opened for each of its lessons.
    """
    with Learner(home / "first", backbone=backbone, device=profile.name) as learner:
        learner.learn_many(islice(lessons, profile.slots), snapshot=False)
        count, taught = math.ceil(learner._timeline.spacing / (1 + REOPENING)), 0
    for number in reversed(range(learners)):
        while taught < count - 1 - math.ceil(number * count / learners):
            with Learner(home / "first") as learner:
                learner.learn(*next(lessons))
            taught += 1
        shutil.copy(home / "first", home / f"{number}.db")
    return count


def measure(home: Path, profile: Profile, lessons: Lessons, learners: int, count: int) -> list[str]:
    """Teach the learners in turn, `count` lessons in all, so that checkpoints are counted at their true rate."""
    with serve(home, "--device", profile.name) as server, ExitStack() as stack:
        pid = server.process.pid
        clients = [stack.enter_context(Client(server.url, str(number))) for number in range(learners)]
        clients[0].predict(next(lessons)[0], remember=False)  # loads the backbone
        written, cpu = bytes_written(pid), cpu_seconds(pid)
        for client, (sample, label) in zip(cycle(clients), islice(lessons, count)):
            client.learn(sample, label)
        written, cpu = bytes_written(pid) - written, cpu_seconds(pid) - cpu
        return [f"{written / count / 1e3:.0f}", f"{1e3 * cpu / count:.0f}", f"{peak_mib(pid):.0f}"]


if __name__ == "__main__":
    main()

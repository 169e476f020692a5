"""The tables of docs/backbones.md: what each backbone costs, and how well the default head learns on it.

python -m benchmarks.backbones [cost] [pictures] [sounds]
"""

import re
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.data import Files, embedded, files
from edge_cl import Learner
from edge_cl.backbones import CATALOGUE, open_backbone, pull
from edge_cl.devices import Profile, load_profile
from edge_cl.types import Matrix, Sample

DESKTOP = load_profile("desktop")
SENTENCE = "I was charged twice for the same coffee, and I would like one of the payments back."


def cost() -> None:
    print(
        "| Backbone | Runtime | Download, MB | Model, MB | Peak, MiB | CPU, ms | Against the first |\n"
        + "|---" * 7
        + "|"
    )
    photo, sound = files("trashnet").paths[0], files("esc10").paths[0]
    first = None
    for name, size, sample in [
        ("resnet18", 224, photo),
        ("dinov2-small", 112, photo),
        ("dinov2-small", 224, photo),
        ("whisper-tiny", 0, sound),
        ("minilm", 0, SENTENCE),
    ]:
        for runtime in CATALOGUE[name].runtimes:
            profile = replace(DESKTOP, runtime=runtime, input_size=size, threads=1)  # type: ignore[arg-type]
            model = pull(name, profile) / f"model.{runtime}"
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                peak, seconds = fresh.submit(_measure, name, profile, sample).result()
            first = first or seconds
            sizes = f"{CATALOGUE[name].download_bytes / 1e6:.0f} | {model.stat().st_size / 1e6:.0f} | {peak:.0f}"
            print(f"| {_title(name, size)} | {runtime} | {sizes} | {1000 * seconds:.0f} | {seconds / first:.2f} |")


def _measure(name: str, profile: Profile, sample: Sample) -> tuple[float, float]:
    """The process's peak memory in MiB, and the median CPU time of decoding and embedding."""
    backbone = open_backbone(name, profile)
    clock = []
    for _ in range(16):
        backbone.embed(sample)
        clock.append(time.process_time())
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(peak) / 1024, float(np.median(np.diff(clock)))


def pictures() -> None:
    print("| Backbone | TrashNet, 10 a label | 30 a label | all |\n" + "|---" * 4 + "|")
    data = files("trashnet")
    thirty = draw(data, 30, seed=0)
    for name, size in ("resnet18", 224), ("dinov2-small", 112), ("dinov2-small", 224):
        if CATALOGUE[name].identity(size) == CATALOGUE[name].identity(DESKTOP.input_size):
            x = embedded("trashnet", name)
            everything = f"{accuracy(x, data, draw(data)):.1f}"
        else:  # only the photos that are needed, as this size is slow
            backbone, needed = open_backbone(name, replace(DESKTOP, input_size=size)), data.is_test.copy()
            needed[thirty] = True
            some = np.array([backbone.embed(data.paths[index]) for index in np.flatnonzero(needed)])
            x, everything = some[np.cumsum(needed) - 1], "not run"
        ten = np.mean([accuracy(x, data, thirty[part::3]) for part in range(3)])
        print(f"| {_title(name, size)} | {ten:.1f} | {accuracy(x, data, thirty):.1f} | {everything} |", flush=True)


def sounds() -> None:
    print("| `whisper-tiny` on | 3 a label | 10 a label | all |\n" + "|---" * 4 + "|")
    for name, title in ("esc10", "ESC-10"), ("fsdd", "FSDD"):
        data, x = files(name), embedded(name, "whisper-tiny")
        few = [np.mean([accuracy(x, data, draw(data, count, seed)) for seed in range(3)]) for count in (3, 10)]
        print(f"| {title} | {few[0]:.1f} | {few[1]:.1f} | {accuracy(x, data, draw(data)):.1f} |")


def accuracy(x: Matrix, data: Files, lessons: Sequence[int]) -> float:
    """The percentage of the test split that a default learner gets right after these lessons, in this order."""
    with Learner(backbone="embedding") as learner:
        learner.learn_many((x[index], str(data.labels[index])) for index in lessons)
        answers = [learner.predict(embedding, remember=False).best for embedding in x[data.is_test]]
    return 100 * float(np.mean(np.array(answers) == data.labels[data.is_test]))


def draw(data: Files, count: int | None = None, seed: int = 0) -> list[int]:
    """So many training samples of each label, or all of them, label by label."""
    random = np.random.default_rng(seed)
    groups = [np.flatnonzero(~data.is_test & (data.labels == label)) for label in np.unique(data.labels)]
    return np.concatenate([random.permutation(group)[:count] if count else group for group in groups]).tolist()


def _title(name: str, size: int) -> str:
    return f"`{name}`, {size} px" if size else f"`{name}`"


if __name__ == "__main__":
    tables = {"cost": cost, "pictures": pictures, "sounds": sounds}
    for table in sys.argv[1:] or tables:
        tables[table]()
        print()

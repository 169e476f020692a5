"""What each backbone costs, and how well the default head learns on it. See docs/measurements.md.

python -m benchmarks.backbones [cost] [pictures] [sounds] [languages]
"""

import csv
import re
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import DATA, Files, files, whole_embeddings
from edge_cl import Learner
from edge_cl.backbones import CATALOGUE, open_backbone, pull
from edge_cl.devices import Profile, load_profile
from edge_cl.kinds import kind_named
from edge_cl.learner import Prepared
from edge_cl.types import Sample

DESKTOP = load_profile("desktop")
PICTURES = [
    ("mobilenet-v3", 176),
    ("mobilenet-v3", 224),
    ("mobilenet-v3-small", 160),
    ("dinov2-small", 112),
    ("resnet18", 224),
]
SENTENCE = "I was charged twice for the same coffee, and I would like one of the payments back."


def cost() -> None:
    print("| Backbone | Runtime | Download, MB | Model, MB | Peak, MiB | CPU, ms |\n" + "|---" * 6 + "|")
    photo, second = kind_named("picture").example(0), kind_named("sound").example(0)
    samples = {"picture": photo, "sound": second, "text": SENTENCE}
    for name, size in [*PICTURES, ("sound", 0), ("whisper-tiny", 0), ("minilm", 0), ("minilm-multilingual", 0)]:
        for runtime in CATALOGUE[name].runtimes:
            profile = replace(DESKTOP, runtime=runtime, input_size=size, threads=1)  # type: ignore[arg-type]
            stored = sum(file.stat().st_size for file in pull(name, profile).rglob("*.*"))
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                peak, seconds = fresh.submit(_measure, name, profile, samples[CATALOGUE[name].kind]).result()
            sizes = f"{CATALOGUE[name].download_bytes / 1e6:.0f} | {stored / 1e6:.0f} | {peak:.0f}"
            print(f"| {_title(name, size)} | {runtime} | {sizes} | {1000 * seconds:.1f} |", flush=True)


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
    print("| Backbone | TrashNet | A meter's digits |\n" + "|---" * 3 + "|")
    for name, size in PICTURES:
        backbone, means = open_backbone(name, replace(DESKTOP, input_size=size)), []
        for data in files("trashnet"), files("meter_digits"):
            thirty = draw(data, 30, seed=0)
            x = {index: backbone.embed(data.paths[index]) for index in [*thirty, *np.flatnonzero(data.is_test)]}
            means.append(np.mean([accuracy(x, data, thirty[part::3], name) for part in range(3)]))
        print(f"| {_title(name, size)} | {means[0]:.1f} | {means[1]:.1f} |", flush=True)


def languages() -> None:
    """Each text backbone on xSID, and how often `minilm` says that it cannot read so many of its lessons."""
    print("| xSID in | `minilm` | `minilm-multilingual` | Noticed from 1 lesson | 5 | 30 |\n" + "|---" * 6 + "|")
    english, random = open_backbone("minilm", DESKTOP), np.random.default_rng(0)
    for language in "en", "de", "tr", "zh":
        lessons, questions = (_texts(f"{language}_{part}") for part in ("train", "test"))
        row = []
        for name in "minilm", "minilm-multilingual":
            with Learner(backbone=name) as learner:
                learner.learn_many(sorted(lessons, key=lambda lesson: lesson[1]))
                row.append(np.mean([learner.predict(text, remember=False).best == label for text, label in questions]))
        texts = [text for text, _ in lessons + questions]
        for count in 1, 5, 30:
            row.append(np.mean([bool(english.advice(random.choice(texts, count).tolist())) for _ in range(500)]))
        print(f"| {language} | {' | '.join(f'{100 * share:.1f}' for share in row)} |", flush=True)


def _texts(name: str) -> list[tuple[str, str]]:
    with (DATA / "xsid" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return [(text, label) for text, label in csv.reader(file)][1:]


def sounds() -> None:
    print("| Backbone | ESC-10, 3 a label | 10 a label | FSDD, 3 a label | 10 a label |\n" + "|---" * 5 + "|")
    for backbone in "sound", "whisper-tiny":
        means = []
        for name, count in product(["esc10", "fsdd"], [3, 10]):
            data, x = files(name), whole_embeddings(name, backbone)
            means.append(np.mean([accuracy(x, data, draw(data, count, seed), backbone) for seed in range(3)]))
        print(f"| `{backbone}` | {' | '.join(f'{mean:.1f}' for mean in means)} |", flush=True)


def accuracy(x: Any, data: Files, lessons: Sequence[int], backbone: str = "embedding") -> float:
    """The percentage of the test split that a default learner gets right after these embeddings, in this order."""
    with Learner(backbone=backbone) as learner:
        learner.learn_many((Prepared(x[index]), str(data.labels[index])) for index in lessons)
        answers = [learner.predict(Prepared(x[index]), remember=False).best for index in np.flatnonzero(data.is_test)]
    return 100 * float(np.mean(np.array(answers) == data.labels[data.is_test]))


def draw(data: Files, count: int | None = None, seed: int = 0) -> list[int]:
    """So many training samples of each label, or all of them, label by label."""
    random = np.random.default_rng(seed)
    groups = [np.flatnonzero(~data.is_test & (data.labels == label)) for label in np.unique(data.labels)]
    return np.concatenate([random.permutation(group)[:count] if count else group for group in groups]).tolist()


def _title(name: str, size: int) -> str:
    return f"`{name}`, {size} px" if size else f"`{name}`"


if __name__ == "__main__":
    tables = {"cost": cost, "pictures": pictures, "sounds": sounds, "languages": languages}
    for table in sys.argv[1:] or tables:
        tables[table]()
        print()

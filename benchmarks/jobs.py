"""What people really teach a small device: a few samples, label by label, and then questions about others.

A job yields rounds of (lessons, questions). A question whose label is None is a stranger.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.data import DATA, emnist, found

Pairs = list[tuple[Any, str | None]]
Rounds = Iterator[tuple[Pairs, Pairs]]
PICTURES, SOUNDS, TEXT, LANGUAGES, MOTION = "dinov2-small", "whisper-tiny", "minilm", "minilm-multilingual", "motion"


def folders(name: str) -> dict[str, list[Path]]:
    return {path.name: sorted(path.iterdir()) for path in sorted(found(DATA / name).iterdir()) if path.is_dir()}


def rows(name: str) -> list[list[str]]:
    with found(DATA / name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def draws(
    groups: Mapping[str, Sequence[Any]], lessons: int, questions: int, seeds: int, taught: list[str] | int | None = None
) -> Rounds:
    """`taught` lists the labels to teach, or says how many to draw. The others are strangers."""
    for seed in range(seeds):
        rng, teach, ask = np.random.default_rng(seed), [], []
        known = taught if isinstance(taught, list) else list(rng.permutation(list(groups))[:taught])
        for label, samples in groups.items():
            mixed = [samples[index] for index in rng.permutation(len(samples))]
            teach += [(sample, label) for sample in mixed[:lessons] if label in known]
            ask += [(sample, label if label in known else None) for sample in mixed[lessons : lessons + questions]]
        yield teach, ask


def drawn(name: str, *sizes: int) -> Callable[[], Rounds]:
    return lambda: draws(folders(name), *sizes)


def garage() -> tuple[Pairs, list[bool]]:
    """Every frame, and whether it is by day."""
    frames = [(Image.open(path).convert("RGB"), label) for label, paths in folders("garage").items() for path in paths]
    return frames, [np.asarray(frame).mean() > 70 for frame, _ in frames]


def held(frame: Image.Image, rng: np.random.Generator) -> list[Image.Image]:
    """What holding the button gives: one moment, with sensor noise and a little flicker."""
    pixels = np.asarray(frame.resize((640, 360)), float)
    noisy = (pixels * rng.uniform(0.97, 1.03) + rng.normal(0, 3, pixels.shape) for _ in range(8))
    return [Image.fromarray(copy.clip(0, 255).astype(np.uint8)) for copy in noisy]


def door(box: tuple[int, ...] | None = None, moments: int = 3, hold: bool = False, closed_nights: int = 0) -> Rounds:
    """Daylight frames of each state, then all other frames and other scenes. With `closed_nights`, only nights."""
    frames, day = garage()
    frames = [(frame.crop(box) if box else frame, label) for frame, label in frames]
    others = sorted((DATA / "pklot/frames").iterdir())[::8] + [paths[0] for paths in folders("trashnet").values()]
    for seed in range(5):
        rng, picked = np.random.default_rng(seed), []
        order = rng.permutation(len(frames))
        for state, daylight, count in (
            ("closed", True, moments),
            ("open", True, moments),
            ("closed", False, closed_nights),
        ):
            picked += [index for index in order if day[index] == daylight and frames[index][1] == state][:count]
        teach = [frames[index] for index in picked]
        if hold:
            teach = [(copy, label) for frame, label in teach for copy in held(frame, rng)]
        ask = [frames[index] for index in order if index not in picked and not (closed_nights and day[index])]
        yield teach, ask + [(path, None) for path in others]


def door_moved(again: int) -> Rounds:
    """As `door`. Then the view shifts by a tenth, right and down, and so many frames a state are taught again."""
    frames, day = garage()
    width, height = frames[0][0].size
    shift = (1, 0, -width // 10, 0, 1, -height // 10)
    moved = [(frame.transform(frame.size, Image.Transform.AFFINE, shift), label) for frame, label in frames]
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(frames))
        states = [
            [index for index in order if day[index] and frames[index][1] == state] for state in ("closed", "open")
        ]
        later = [indices[-1 - turn] for turn in range(again) for indices in states]
        teach = [frames[index] for indices in states for index in indices[:3]] + [moved[index] for index in later]
        yield teach, [moved[index] for index in order if index not in later]


def parking() -> Rounds:
    """A learner for each space, taught on the first day that shows both its states, and asked on the later days."""
    frames = {path.stem: Image.open(path).convert("RGB") for path in found(DATA / "pklot/frames").iterdir()}
    labels = rows("pklot/labels.csv")
    for space, *box in rows("pklot/boxes.csv"):
        by_day = defaultdict(list)
        for frame, _, label in sorted(row for row in labels if row[1] == space):
            by_day[frame[:10]].append((frames[frame].crop(tuple(map(int, box))), label))
        days = list(by_day.values())
        first = next((index for index, day in enumerate(days[:4]) if len({label for _, label in day}) == 2), None)
        if first is not None:
            yield days[first], [pair for day in days[first + 1 :] for pair in day]


def tiles() -> Rounds:
    """Only good parts are taught. Every fault is a stranger."""
    groups = folders("magnetic_tile")
    faults = [(path, None) for label, paths in groups.items() if label != "Free" for path in paths]
    return ((teach, ask + faults) for teach, ask in draws({"good": groups["Free"]}, 60, 100, 2))


def letters() -> Rounds:
    """Handwritten capitals from A to J, as pictures."""
    pixels, y = emnist()
    groups = {str(k): list(map(Image.fromarray, pixels[y == k][:60].reshape(-1, 28, 28))) for k in range(10, 20)}
    return draws(groups, 10, 15, 3)


def home() -> Rounds:
    groups = folders("home_sounds") | {"speech": [path for paths in folders("wake_words").values() for path in paths]}
    return draws(groups, 10, 30, 3, ["baby_cry", "baby_laugh", "glass_break"])


def intents() -> Rounds:
    groups = defaultdict(list)
    for text, label in rows("banking77/train.csv"):
        groups[label].append(text)
    return draws(groups, 10, 8, 3, 20)


def requests(language: str) -> Rounds:
    teach, ask = ([(text, label) for text, label in rows(f"xsid/{language}_{part}.csv")] for part in ("train", "test"))
    yield sorted(teach, key=lambda pair: pair[1]), ask


def windows(name: str) -> dict[str, list[np.ndarray]]:
    """Each label's recordings in time order, as arrays of (samples, channels)."""
    header, columns = (1, slice(2, 8)) if name == "imu_gestures" else (0, slice(0, 3))
    return {
        label: [
            np.loadtxt(path, delimiter=",", skiprows=header)[:, columns]
            for path in sorted(paths, key=lambda path: int("".join(filter(str.isdigit, path.stem))))
        ]
        for label, paths in folders(name).items()
    }


def in_time_order(name: str) -> Rounds:
    groups = windows(name)
    teach, ask = (
        [(window, label) for label, own in groups.items() for window in own[part]]
        for part in (slice(10), slice(10, None))
    )
    yield teach, ask


def fan_faults() -> Rounds:
    """Only the healthy fan is taught, at every speed. With a weight on a blade it is a stranger."""
    groups = windows("ceiling_fan")
    healthy = {label: own for label, own in groups.items() if "0_weight" in label}
    faults = [(window, None) for label, own in groups.items() if label not in healthy for window in own[::2]]
    for teach, ask in draws(healthy, 15, 40, 2):
        yield [(window, "healthy") for window, _ in teach], [(window, "healthy") for window, _ in ask] + faults


JOBS: dict[str, tuple[str, Callable[[], Rounds]]] = {
    "door": (PICTURES, door),
    "door-cropped": (PICTURES, partial(door, (420, 110, 700, 360))),
    "door-held": (PICTURES, partial(door, moments=1, hold=True)),
    "door-night": (PICTURES, partial(door, closed_nights=3)),
    **{f"door-moved-{again}": (PICTURES, partial(door_moved, again)) for again in (0, 2, 3)},
    "parking": (PICTURES, parking),
    "digits": (PICTURES, drawn("meter_digits", 10, 15, 3)),
    "trash-3": (PICTURES, drawn("trashnet", 3, 20, 5)),
    "trash-10": (PICTURES, drawn("trashnet", 10, 25, 3)),
    "objects": (PICTURES, drawn("office_caltech10", 10, 15, 3, 5)),
    "tiles": (PICTURES, tiles),
    "letters": (PICTURES, letters),
    "one-phrase": (SOUNDS, drawn("wake_words", 10, 20, 4, 1)),
    "phrases": (SOUNDS, drawn("wake_words", 10, 20, 3, 3)),
    "home-sounds": (SOUNDS, home),
    "intents": (TEXT, intents),
    **{f"requests-{language}": (LANGUAGES, partial(requests, language)) for language in ("en", "de", "tr", "zh")},
    "gestures": (MOTION, lambda: draws(windows("imu_gestures"), 10, 20, 2)),
    "gestures-later": (MOTION, partial(in_time_order, "imu_gestures")),
    "fan": (MOTION, partial(in_time_order, "ceiling_fan")),
    "fan-faults": (MOTION, fan_faults),
}

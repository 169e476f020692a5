"""What people really teach a small device: a few samples, label by label, and then questions about others.

A job yields rounds of (lessons, questions). A question whose label is None is a stranger.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from PIL import Image, ImageDraw

from benchmarks.data import DATA, emnist, found

Pairs = list[tuple[Any, Any]]
Rounds = Iterator[tuple[Pairs, Pairs]]
PICTURES, SOUNDS, TEXT, LANGUAGES, MOTION = "mobilenet-v3", "sound", "minilm", "minilm-multilingual", "motion"
FAULTY = "faulty"


class Job(NamedTuple):
    backbone: str
    rounds: Callable[[], Rounds]
    settings: Mapping[str, Any] = {}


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


def trash_and_others() -> Rounds:
    """Three kinds of rubbish, from the first photos of each, which differ much. The strangers are other scenes."""
    kinds = {kind: paths for kind, paths in folders("trashnet").items() if kind in ("glass", "metal", "paper")}
    others = [path for name in ("garage", "solar_cells", "weather") for path in sorted(DATA.glob(f"{name}/*/*"))[:20]]
    lessons = [(path, kind) for kind, paths in kinds.items() for path in paths[:10]]
    asked = [(path, kind) for kind, paths in kinds.items() for path in paths[-25:]]
    yield lessons, asked + [(path, None) for path in others]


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


def door_moved() -> Rounds:
    """The camera is knocked after its lessons, by up to a tenth of its view and 3 degrees, and is not taught again."""
    knocks = [(0.1, 0.1, 0), (-0.1, 0.05, 0), (0.03, -0.02, 0), (-0.06, -0.08, 2), (0.08, 0, -3)]

    def view(frame: Image.Image, right: float = 0.0, down: float = 0.0, angle: float = 0.0) -> Image.Image:
        box = (0.1 + 0.8 * right, 0.1 + 0.8 * down, 0.9 + 0.8 * right, 0.9 + 0.8 * down)
        return frame.rotate(angle, Image.Resampling.BILINEAR).crop(tuple(np.multiply(box, frame.size * 2).round()))

    for (teach, ask), knock in zip(door(), knocks, strict=True):
        yield [(view(f), label) for f, label in teach], [(view(f, *knock), label) for f, label in ask if label]


def door_blank() -> Rounds:
    """Days and nights are taught. The strangers are what a blinded, fogged or broken camera sends."""
    frames, _ = garage()
    width, height = size = frames[0][0].size
    card = Image.new("RGB", size, "navy")
    ImageDraw.Draw(card).text((width // 3, height // 2), "NO SIGNAL", font_size=60)
    flat = [Image.new("RGB", size, (level,) * 3) for level in (20, 60, 128, 200, 255)]
    snow = Image.fromarray(np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)).convert("RGB")
    fogged = [frame.resize((4, 3), Image.Resampling.BOX).resize(size) for frame, _ in frames[::9]]
    states = {state: [frame for frame, label in frames if label == state] for state in ("closed", "open")}
    for teach, ask in draws(states, 4, 12, 5):
        yield teach, ask + [(blank, None) for blank in (card, snow, *flat, *fogged)]


def later(name: str, before: str, step: int = 1) -> Rounds:
    """Lessons are drawn from the files that are dated `before` a day, and every `step`th later one is asked."""
    groups = folders(name)
    ask = [(path, label) for label, own in groups.items() for path in [p for p in own if p.name >= before][::step]]
    for teach, _ in draws({label: [p for p in own if p.name < before] for label, own in groups.items()}, 10, 0, 4):
        yield sorted(teach, key=lambda pair: pair[0].name), ask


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


def parts(name: str, good: str, shown: int = 0) -> Rounds:
    """60 good parts are taught, and then `shown` faulty ones. Every other fault is a stranger."""
    groups = folders(name)
    faults = [path for label, paths in groups.items() if label != good for path in paths]
    for seed, (teach, ask) in enumerate(draws({"good": groups[good]}, 60, 100, 2)):
        mixed = [faults[index] for index in np.random.default_rng(seed).permutation(len(faults))]
        yield teach + [(path, FAULTY) for path in mixed[:shown]], ask + [(path, None) for path in mixed[3:]]


def numbers(name: str, lessons: int, low: float = -np.inf, high: float = np.inf) -> Rounds:
    """The first lessons in time are taught, and the rest asked. The strangers are other scenes."""
    pairs = [((DATA / name).parent / file, float(value)) for file, value in rows(name) if low <= float(value) <= high]
    others = [*(paths[0] for paths in folders("trashnet").values()), Image.new("RGB", (320, 240))]
    yield pairs[:lessons], pairs[lessons:] + [(other, None) for other in others]


def letters() -> Rounds:
    """Handwritten capitals from A to J, as pictures."""
    pixels, y = emnist()
    groups = {str(k): list(map(Image.fromarray, pixels[y == k][:60].reshape(-1, 28, 28))) for k in range(10, 20)}
    return draws(groups, 10, 15, 3)


def home() -> Rounds:
    groups = folders("home_sounds") | {"speech": [path for paths in folders("wake_words").values() for path in paths]}
    return draws(groups, 10, 30, 3, ["baby_cry", "baby_laugh", "glass_break"])


def motors(seconds: float) -> Rounds:
    """Lessons of one second, and then later recordings in pieces of another length."""
    ask: Pairs = []
    for label in "bebop", "mambo":
        sound, rate = soundfile.read(found(DATA / f"motors/{label}.flac"))
        length = int(seconds * rate)
        ask += [((sound[at : at + length], rate), label) for at in range(0, len(sound) - length, max(length, rate))]
    ask += [(paths[0], None) for name in ("esc10", "wake_words") for paths in folders(name).values()]
    yield [(path, label) for label, paths in folders("motors/lessons").items() for path in paths], ask


def nonsense() -> Rounds:
    """Three intents of five German sentences. The strangers are random keys."""
    groups, rng = defaultdict(list), np.random.default_rng(0)
    for text, label in rows("xsid/de_train.csv") + rows("xsid/de_test.csv"):
        groups[label].append(text)

    def word() -> str:
        return "".join(rng.choice(list("asdfghjklqwertzuiop"), rng.integers(3, 9)))

    for teach, ask in draws({label: texts for label, texts in groups.items() if len(texts) >= 15}, 5, 10, 6, 3):
        keys = [(" ".join(word() for _ in range(rng.integers(1, 4))), None) for _ in range(20)]
        yield teach, [pair for pair in ask if pair[1]] + keys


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


def few_gestures() -> Rounds:
    """The first ten of each of four gestures, as a newcomer teaches them. The other gestures are strangers."""
    teach, ask = next(in_time_order("imu_gestures"))
    for seed in range(6):
        known = list(np.random.default_rng(seed).permutation(list(folders("imu_gestures")))[:4])
        yield [pair for pair in teach if pair[1] in known], [(w, label if label in known else None) for w, label in ask]


def fan_faults() -> Rounds:
    """Only the healthy fan is taught, at every speed. With a weight on a blade it is a stranger."""
    groups = windows("ceiling_fan")
    healthy = {label: own for label, own in groups.items() if "0_weight" in label}
    faults = [(window, None) for label, own in groups.items() if label not in healthy for window in own[::2]]
    for teach, ask in draws(healthy, 15, 40, 2):
        yield [(window, "healthy") for window, _ in teach], [(window, "healthy") for window, _ in ask] + faults


JOBS = {
    "door": Job(PICTURES, door),
    "door-cropped": Job(PICTURES, partial(door, (420, 110, 700, 360))),
    "door-held": Job(PICTURES, partial(door, moments=1, hold=True)),
    "door-night": Job(PICTURES, partial(door, closed_nights=3)),
    "door-moved": Job(PICTURES, door_moved),
    "door-blank": Job(PICTURES, door_blank),
    "parking": Job(PICTURES, parking),
    "weather": Job(PICTURES, partial(later, "weather", "2016-08", 5)),
    "cat-flap": Job(PICTURES, partial(later, "cat_flap", "2014-02")),
    "digits": Job(PICTURES, drawn("meter_digits", 10, 15, 3)),
    "trash-3": Job(PICTURES, drawn("trashnet", 3, 20, 5)),
    "trash-10": Job(PICTURES, drawn("trashnet", 10, 25, 3)),
    "trash-others": Job(PICTURES, trash_and_others),
    "objects": Job(PICTURES, drawn("office_caltech10", 10, 15, 3, 5)),
    "letters": Job(PICTURES, letters),
    "tiles": Job(PICTURES, partial(parts, "magnetic_tile", "Free")),
    "tiles-shown": Job(PICTURES, partial(parts, "magnetic_tile", "Free", 3)),
    "solar": Job(PICTURES, partial(parts, "solar_cells", "good")),
    "solar-shown": Job(PICTURES, partial(parts, "solar_cells", "good", 1)),
    "dial": Job(PICTURES, partial(numbers, "dial/readings.csv", 30, 1, 9), {"task": "regress"}),
    "dial-round": Job(PICTURES, partial(numbers, "dial/readings.csv", 30), {"task": "regress", "period": 10}),
    "crowd": Job(PICTURES, partial(numbers, "mall/counts.csv", 50), {"task": "regress"}),
    "one-phrase": Job(SOUNDS, drawn("wake_words", 10, 20, 4, 1)),
    "phrases": Job(SOUNDS, drawn("wake_words", 10, 20, 3, 3)),
    "home-sounds": Job(SOUNDS, home),
    "events": Job(SOUNDS, drawn("esc10", 3, 15, 5, 6)),
    **{f"motors-{seconds}s": Job(SOUNDS, partial(motors, seconds)) for seconds in (0.5, 1, 5)},
    "intents": Job(TEXT, intents),
    "nonsense": Job(LANGUAGES, nonsense),
    **{f"requests-{language}": Job(LANGUAGES, partial(requests, language)) for language in ("en", "de", "tr", "zh")},
    "gestures": Job(MOTION, lambda: draws(windows("imu_gestures"), 10, 20, 2)),
    "gestures-later": Job(MOTION, partial(in_time_order, "imu_gestures")),
    "gestures-few": Job(MOTION, few_gestures),
    "fan": Job(MOTION, partial(in_time_order, "ceiling_fan")),
    "fan-faults": Job(MOTION, fan_faults),
}

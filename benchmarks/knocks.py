"""How well a knocked camera is followed, and a blocked one refused: `python -m benchmarks.knocks [BACKBONE]`.

A camera is a window on four fifths of each real frame, and a knock moves and turns that window.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks.data import DATA, found
from benchmarks.report import Row, show
from edge_cl import Learner
from edge_cl.results import Knock
from edge_cl.types import Label

VIEW = 0.8
SIZES = {"none": 0.0, "up to 4% and 1°": 0.04, "up to 12% and 3°": 0.12}
QUESTIONS = 20


class Shot(NamedTuple):
    """A frame, with the truth of each region, or of None."""

    path: Path
    truths: dict[str | None, Label]


class Job(NamedTuple):
    settings: dict[str, Any]
    lessons: list[Shot]
    questions: list[Shot]
    tolerance: float = 0.0


def view(path: Path, knock: Knock | None = None) -> Image.Image:
    knock, frame = knock or Knock(0, 0, 0), Image.open(path).convert("RGB")
    left, top = (1 - VIEW) / 2 - VIEW * knock.right, (1 - VIEW) / 2 - VIEW * knock.down
    box = np.multiply((left, top, left + VIEW, top + VIEW), frame.size * 2).round()
    return frame.rotate(-knock.angle, Image.Resampling.BILINEAR).crop(tuple(box))


def in_view(pixels: list[int], size: tuple[int, int]) -> list[float]:
    return ((np.divide(pixels, size * 2) - (1 - VIEW) / 2) / VIEW).tolist()


def rows(name: str) -> list[list[str]]:
    with found(DATA / name).open(newline="") as file:
        return list(csv.reader(file))[1:]


def door(cropped: bool) -> Job:
    """Three daylight frames a state, and then days and nights."""
    shots = [Shot(path, {None: path.parent.name}) for path in sorted(found(DATA / "garage").glob("*/*"))]
    days = [shot for shot in shots if np.asarray(Image.open(shot.path)).mean() > 70]
    lessons = [shot for state in ("closed", "open") for shot in [s for s in days if s.truths[None] == state][:3]]
    crop = in_view([420, 110, 700, 360], Image.open(shots[0].path).size)
    return Job({"crop": crop} if cropped else {}, lessons, [shot for shot in shots if shot not in lessons])


def car_park() -> Job:
    """The spaces that stay in view are regions. The first day is taught."""
    paths = sorted(found(DATA / "pklot/frames").iterdir())
    size = Image.open(paths[0]).size
    boxes = {space: in_view(list(map(int, box)), size) for space, *box in rows("pklot/boxes.csv")}
    regions = {space: box for space, box in boxes.items() if min(box) > 0.1 and max(box) < 0.9}
    labels = {(frame, space): label for frame, space, label in rows("pklot/labels.csv")}
    shots = [Shot(p, {s: labels[p.stem, s] for s in regions if (p.stem, s) in labels}) for p in paths]
    return Job({"regions": regions}, shots[:5], shots[5:])


def numbers(name: str, lessons: int, tolerance: float, **settings: Any) -> Job:
    shots = [Shot((DATA / name).parent / file, {None: float(value)}) for file, value in rows(name)]
    return Job({"task": "regress"} | settings, shots[:lessons], shots[lessons:], tolerance)


def measure(name: str, job: Job, backbone: str) -> Iterator[Row]:
    learner, random = Learner(backbone=backbone, **job.settings), np.random.default_rng(0)
    for shot in job.lessons:
        frame = view(shot.path)
        for region, truth in shot.truths.items():
            learner.learn(frame, truth, region=region)
    period = job.settings.get("period", np.inf)
    for size, most in SIZES.items():
        right, wrong, followed, blocked = [], [], [], []
        for shot in job.questions[:: -(-len(job.questions) // QUESTIONS)]:
            knock = Knock(*random.uniform(-most, most, 3) * (1, 1, 25))
            whole = learner.predict(view(shot.path, knock), remember=False)
            followed.append(whole.knock is not None)
            for region, truth in shot.truths.items():
                answer = whole.regions[region] if whole.regions and region else whole
                error = abs((answer.value or 0) - truth) if isinstance(truth, float) else answer.best != truth
                is_close = min(error, period - error) <= job.tolerance
                right.append(answer.doubt is None and is_close)
                wrong.append(answer.doubt is None and not is_close)
                blocked.append(answer.doubt == "blocked")
        yield name, size, *(100 * float(np.mean(some)) for some in (right, wrong, blocked, followed))


def main() -> None:
    backbone = sys.argv[1] if len(sys.argv) > 1 else "mobilenet-v3"
    jobs = {
        "Door": door(cropped=False),
        "Door, cropped": door(cropped=True),
        "Car park, regions": car_park(),
        "Dial, to within 0.7": numbers("dial/readings.csv", 30, 0.7, period=10),
        "Crowd, to within 8": numbers("mall/counts.csv", 50, 8),
    }
    measured = (row for name, job in jobs.items() for row in measure(name, job, backbone))
    show(f"`{backbone}`, in percent", ("Camera", "Knock", "Right", "Wrong", "Blocked", "Followed"), measured, ".0f")


if __name__ == "__main__":
    main()

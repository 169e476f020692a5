"""Is the garage door open? Five pictures of each state by day, and two lessons on the first night.

    python examples/door.py [FOLDER [PICTURE ...]]

FOLDER has a sub-folder of pictures for each state. Without it the pictures are drawn.
The first run downloads the picture model.
"""

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance

from edge_cl import Learner

STATES = ("open", "closed")
chance = random.Random(0)


def camera(state: str, light: float = 1.0) -> Image.Image:
    """Draw a garage, a little differently each time."""
    picture = Image.new("RGB", (320, 240), "skyblue")
    draw, left = ImageDraw.Draw(picture), 70 + chance.randint(-8, 8)
    draw.rectangle((0, 200, 320, 240), "grey")
    draw.rectangle((left - 30, 60, left + 210, 200), "firebrick")
    draw.polygon((left - 45, 60, left + 90, 15, left + 225, 60), "dimgrey")
    draw.rectangle((left, 85, left + 180, 200), "ivory" if state == "closed" else "black")
    if state == "closed":
        for y in range(85, 200, 16):
            draw.line((left, y, left + 180, y), "grey", 2)
    else:
        draw.rounded_rectangle((left + 40, 140, left + 140, 190), 12, "steelblue")
    return ImageEnhance.Brightness(picture).enhance(light * chance.uniform(0.9, 1.1))


def with_drawings(door: Learner) -> None:
    for state in STATES:
        for _ in range(5):
            door.learn(camera(state), state)
    for state in STATES:
        door.learn(camera(state, light=0.25), state)

    for time, light in (("day", 1.0), ("night", 0.25)):
        for state in STATES:
            print(f"{state} by {time} -> {door.predict(camera(state, light)).label or 'not sure'}")
    print("dead camera ->", door.predict(camera("closed", light=0)).label or "not sure")


def with_files(door: Learner, folder: Path, pictures: list[str]) -> None:
    imported = door.learn_many((path, path.parent.name) for path in sorted(folder.glob("*/*")))
    print(f"Learned {door.labels}, and skipped {len(imported.skipped)}.")
    for picture in pictures:
        print(f"{picture} -> {door.predict(picture).label or 'not sure'}")


with Learner(backbone="mobilenet-v3") as learner:
    if sys.argv[1:]:
        with_files(learner, Path(sys.argv[1]), sys.argv[2:])
    else:
        with_drawings(learner)

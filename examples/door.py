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


def camera(state: str, light: float = 1.0, knock: int = 0) -> Image.Image:
    """Draw a garage before a hedge, in light that is never the same. A knock moves it all by so many pixels."""
    picture = Image.new("RGB", (320, 240), "skyblue")
    draw, left = ImageDraw.Draw(picture), 70 + knock
    hedge = random.Random(1)
    for _ in range(300):
        x, y = knock + hedge.randint(-60, 340), hedge.randint(30, 240)
        draw.ellipse((x, y, x + 24, y + 24), (hedge.randint(0, 120), hedge.randint(60, 220), 40))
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
    knocked = door.predict(camera("open", knock=32))
    print(f"knocked by {knocked.knock.right if knocked.knock else 0:.1f} of the view ->", knocked.label or "not sure")
    print("dead camera ->", door.predict(camera("closed", light=0)).doubt)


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

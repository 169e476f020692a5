"""A drawn yard with a door in it, as a camera that can be knocked sees it."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

DOOR = [0.4, 0.35, 0.6, 0.65]
GATE = [0.8, 0.4, 0.96, 0.64]
_SIZE, _MARGIN = (320, 240), 80


@cache
def _clutter(seed):
    random, wall = np.random.default_rng(seed), Image.new("RGB", (480, 400), "grey")
    draw = ImageDraw.Draw(wall)
    for number in range(220):
        corner = random.integers(-20, 480, 2)
        shape = draw.ellipse if number % 2 else draw.rectangle
        shape([*corner, *(corner + random.integers(8, 60, 2))], tuple(random.integers(256, size=3).tolist()))
    return wall


def yard(state, right=0.0, down=0.0, angle=0.0, light=1.0, seed=0):
    """The door and the gate are both `open` or both `closed`. The scene has moved by those shares and degrees."""
    wall = _clutter(seed).copy()
    draw = ImageDraw.Draw(wall)
    for box in DOOR, GATE:
        left, top, end, bottom = np.multiply(box, _SIZE * 2) + _MARGIN
        draw.rectangle((left, top, end, bottom), "ivory" if state == "closed" else "black")
        for y in np.arange(top, bottom, 10) if state == "closed" else ():
            draw.line((left, y, end, y), "dimgrey", 2)
    left, top = round(_MARGIN - right * _SIZE[0]), round(_MARGIN - down * _SIZE[1])
    seen = wall.rotate(-angle, Image.Resampling.BILINEAR).crop((left, top, left + _SIZE[0], top + _SIZE[1]))
    return ImageEnhance.Brightness(seen).enhance(light)


def teach(learner, regions=(None,), **how):
    for state in "closed", "open":
        for light in 0.8, 1.0, 1.1:
            for region in regions:
                learner.learn(yard(state, light=light, **how), state, region=region)
    return learner


def fog():
    return yard("open").resize((4, 3), Image.Resampling.BOX).resize(_SIZE, Image.Resampling.BICUBIC)

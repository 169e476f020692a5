"""Draws `Answer.where` on its picture, for `predict --show`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from edge_cl.errors import InputError
from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.regions import SIDES, Box, Layout
from edge_cl.results import Answer
from edge_cl.types import Sample

_SIDE = 1080
_COLOUR = "#ff3000"
_OPACITY = 0.6


def draw(sample: Sample, answer: Answer, layout: Layout, region: str | None, path: Path) -> None:
    """Tint the whole frame where the answer, or that of each of its regions, has high numbers."""
    parts: dict[str | None, Answer] = dict(answer.regions.items()) if answer.regions else {region: answer}
    if not (maps := [(layout.box(name), part.where) for name, part in parts.items() if part.where]):
        raise InputError(
            "This answer has nothing to show. That takes a learner of pictures with lessons, a backbone with a grid "
            "and the default head. `edge-cl status` says if teaching afresh would help."
        )
    frame = open_picture(sample, _SIDE)
    mask = Image.new("L", frame.size)
    for box, where in maps:
        mask = ImageChops.lighter(mask, _placed(where, box, frame.size))
    try:
        Image.composite(Image.new("RGB", frame.size, _COLOUR), frame, mask).save(path)
    except (ValueError, KeyError):
        raise InputError(f"--show is {path}, but must end in .png, .jpg or the like.") from None


def _placed(where: list[list[float]], box: Box | None, size: tuple[int, int]) -> Image.Image:
    left, top, right, bottom = np.multiply([box[side] for side in SIDES] if box else [0, 0, 1, 1], size * 2)
    cells = Image.fromarray(np.rint(255 * _OPACITY * np.array(where)).astype(np.uint8))
    tile = cells.resize((max(1, round(right - left)), max(1, round(bottom - top))), Image.Resampling.BILINEAR)
    tile = tile.rotate(-(box or {}).get("angle", 0), expand=True)
    mask = Image.new("L", size)
    mask.paste(tile, (round((left + right - tile.width) / 2), round((top + bottom - tile.height) / 2)))
    return mask

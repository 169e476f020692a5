"""Reads a picture, or parts of it, from where they lie now: a camera that was knocked is followed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge_cl.backbones.base import Backbone
from edge_cl.regions import SIDES, Box, cut, moved
from edge_cl.results import Answer, Knock
from edge_cl.scene.following import Look, follow, is_in_place, seems_moved
from edge_cl.scene.maps import in_view
from edge_cl.scene.references import References
from edge_cl.scene.scene import Scene
from edge_cl.types import Embedding, Grid, Sample, Views
from edge_cl.views import picture_views

if TYPE_CHECKING:
    from PIL.Image import Image

BLOCKED = (
    "The picture does not show the scene that was taught. Check the lens and the light. "
    "If the camera has been turned on purpose, teach it again."
)
OUT_OF_VIEW = "The camera has moved so far that this is out of its view. Turn it back."

_FRAME_PIXELS = 240  # more than a backbone reads, and few enough to be turned quickly
_FRAME_NUMBERS = 64  # a frame has many more cells than a lesson's grid, so each can do with fewer numbers
# Of the cells, to believe a knock. A false one could hide a fault at a whole picture's edge; a missed one hurts parts.
_WHOLE_SHARE, _PARTS_SHARE = 1 / 2, 1 / 3
_CLEAR_MATCH = 0.5
_HAZE_PIXELS = 56
_LEAST_SHARPNESS = 2.5  # in grey levels of second differences: a garage by night has 15, and a grey sea 3 to 7
_LEAST_IN_VIEW = 0.7
_OTHER_CONTENT = 0.25  # about the distance between two pictures of a place that share no content


class Sighting(NamedTuple):
    """How a picture was read. One that is `cut` is a part of a frame, whose grid is `frame` if that was looked at."""

    knock: Knock | None = None
    cut: bool = False
    frame: Grid | None = None
    is_outside: bool = False
    is_hazy: bool = False

    @property
    def allowance(self) -> float:
        """The familiarity that a whole picture may have lost with the strip that is out of view."""
        if self.knock is None or self.cut:
            return 0.0
        return _OTHER_CONTENT * (1 - (1 - abs(self.knock.right)) * (1 - abs(self.knock.down)))

    @property
    def serves_a_lesson(self) -> bool:
        """An answer may have done without the frame, or have followed a move that is itself to be taught."""
        return self.knock is None and (self.frame is not None or not self.cut)


def read_whole(backbone: Backbone, scene: Scene, sample: Sample) -> tuple[Embedding, Sighting]:
    """Embed a whole picture. The model runs again only if the picture seems to have moved."""
    embedding, known = backbone.embed(sample), scene.whole
    if not known.is_fixed or (grid := _grid_of(embedding)) is None:
        return embedding, Sighting()
    if seems_moved(known, grid):
        frame = _shrunk(sample)
        restored = cache(partial(moved_back, frame))
        embed = cache(lambda knock: backbone.embed(restored(knock)))

        def look(knock: Knock) -> Look:
            return Look(restored(knock), _grid(embed(knock)))

        if knock := follow(known, grid, look, frame.width / frame.height, _WHOLE_SHARE):
            return _filled_in(embed(knock), known, knock, frame), Sighting(knock)
    return embedding, Sighting(is_hazy=_is_hazy(known, grid, sample))


def read_parts(
    backbone: Backbone, scene: Scene | None, frame: "Image", boxes: Sequence[Box], teaching: bool
) -> list[tuple[Embedding, Sighting]]:
    """Embed parts of a frame. To answer, the frame itself is embedded only if the first part is not found in place."""
    embed = cache(lambda index, knock: backbone.embed(cut(frame, boxes[index], knock)))
    knock, whole, aspect = None, None, frame.width / frame.height
    first = _grid_of(embed(0, None))

    def look_at_part(knock: Knock | None) -> Look:
        return Look(cut(frame, boxes[0], knock), _grid(embed(0, knock)))

    if scene and first is not None and (teaching or not is_in_place(scene.parts, first)):
        look = cache(partial(_look_at_frame, backbone, _shrunk(frame)))
        if scene.has_fixed_frames:
            if seems_moved(scene.frames, look(None).grid):
                knock = follow(scene.frames, look(None).grid, look, aspect, _PARTS_SHARE)
        elif not scene.frames and len(boxes) == 1 and scene.parts.is_fixed and seems_moved(scene.parts, first):
            knock = _follow_part(scene, boxes[0], aspect, look_at_part)
        whole = look(knock).grid
    is_hazy = bool(scene and whole is not None and scene.has_fixed_frames and _is_hazy(scene.frames, whole, frame))
    return [
        (embed(index, knock), Sighting(knock, True, whole, bool(knock and _is_outside(box, knock, aspect)), is_hazy))
        for index, box in enumerate(boxes)
    ]


def judged(answer: Answer, scene: Scene, embedding: Embedding, sighting: Sighting, is_region: bool) -> Answer:
    """The head's answer, with what the scene has to say about the picture."""
    if (grid := _grid_of(embedding)) is None:
        return answer
    if _is_blocked(scene, grid, sighting, is_region) or (sighting.is_hazy and answer.doubt == "unfamiliar"):
        return replace(answer, label=None, doubt="blocked", reason=BLOCKED, knock=sighting.knock)
    if sighting.knock is None:
        return answer
    if sighting.is_outside or (not sighting.cut and _looks_outside(answer, sighting.knock)):
        return replace(answer, label=None, doubt="blocked", reason=OUT_OF_VIEW, knock=sighting.knock)
    return replace(answer, knock=sighting.knock)


def of_frame(regions: Sequence[Answer]) -> Answer:
    """The answer for a frame of which only the regions are read."""
    if all(answer.doubt == "blocked" for answer in regions):
        return Answer(doubt="blocked", reason=regions[0].reason, knock=regions[0].knock)
    return Answer(reason="It reads regions: see `regions`.", knock=regions[0].knock)


def moved_back(frame: "Image", knock: Knock | None) -> "Image":
    """The frame as it would be without the knock.

    The strip that the camera no longer sees keeps what lies there now. Black would be unlike anything taught.
    """
    from PIL import Image

    if knock is None:
        return frame
    restored = frame.copy()
    restored.paste(cut(frame, None, knock), mask=cut(Image.new("1", frame.size, 1), None, knock))
    return restored


def opened(sample: Sample, side: int) -> "Image":
    from edge_cl.kinds.picture.decoding import open_picture

    return open_picture(sample, side)


def _shrunk(sample: Sample) -> "Image":
    picture = opened(sample, _FRAME_PIXELS)
    scale = min(1.0, _FRAME_PIXELS / min(picture.size))
    return picture.resize((round(scale * picture.width), round(scale * picture.height)))


def _filled_in(embedding: Embedding, known: References, knock: Knock, frame: "Image") -> Embedding:
    """With the scene's usual cells in and beside the strip that is out of view, or that would pass for a fault.

    Cells that tell the labels apart stay, for as long as they are in view.
    """
    from PIL import Image

    assert isinstance(embedding, Views)
    grid = _grid(embedding)
    rows, columns, _ = grid.shape
    seen = cut(Image.new("L", frame.size, 255), None, knock).resize((columns, rows), Image.Resampling.BOX)
    share = np.asarray(seen) / 255
    # A cell hears what its neighbours see.
    edged = np.pad(share < 0.5, 1)
    is_touched = (share < 0.98) | edged[:-2, 1:-1] | edged[2:, 1:-1] | edged[1:-1, :-2] | edged[1:-1, 2:]
    is_filled = is_touched & ~(known.telling_cells() & (share >= 0.5))
    return embedding._replace(grid=np.where(is_filled[:, :, None], known.usual(grid), grid))


def _is_hazy(known: References, grid: Grid, sample: Sample) -> bool:
    """Whether a picture that shows its scene only faintly has no sharp edges either. A van or an intruder has some."""
    from PIL import Image

    if not known.lacks(grid, _CLEAR_MATCH):
        return False
    small = opened(sample, _HAZE_PIXELS).convert("L").resize((_HAZE_PIXELS, _HAZE_PIXELS), Image.Resampling.BOX)
    grey = np.asarray(small, np.float32)
    return bool(sum(np.abs(np.diff(grey, 2, axis)).mean() for axis in (0, 1)) < _LEAST_SHARPNESS)


def _is_blocked(scene: Scene, grid: Grid, sighting: Sighting, is_region: bool) -> bool:
    if not sighting.cut:
        return scene.whole.is_fixed and scene.whole.lacks(grid)
    if sighting.frame is None:
        return False
    if scene.frames:
        return scene.has_fixed_frames and scene.frames.lacks(sighting.frame)
    return not is_region and scene.parts.is_fixed and scene.parts.lacks(grid)


def _follow_part(scene: Scene, box: Box, aspect: float, look: Callable[[Knock | None], Look]) -> Knock | None:
    """Where no frame was ever seen, as by a learner of an earlier release, the crop itself is followed."""
    width, height = box["right"] - box["left"], box["bottom"] - box["top"]
    cos, sin = math.cos(math.radians(box.get("angle", 0))), math.sin(math.radians(box.get("angle", 0)))

    def of_frame(knock: Knock) -> Knock:
        right, down = knock.right * width, knock.down * height
        return Knock(cos * right - sin * down / aspect, sin * right * aspect + cos * down, 0.0)

    knock = follow(
        scene.parts, look(None).grid, lambda knock: look(of_frame(knock)), aspect * width / height, _WHOLE_SHARE
    )
    return knock and of_frame(knock)


def _look_at_frame(backbone: Backbone, frame: "Image", knock: Knock | None) -> Look:
    picture = moved_back(frame, knock)
    places = backbone.places(picture)
    assert places is not None
    return Look(picture, _grid(picture_views(np.zeros(0), places[:, :, :_FRAME_NUMBERS])))


def _grid_of(embedding: Embedding) -> Grid | None:
    return embedding.grid if isinstance(embedding, Views) else None


def _grid(embedding: Embedding) -> Grid:
    grid = _grid_of(embedding)
    assert grid is not None
    return grid


def _is_outside(box: Box, knock: Knock, aspect: float) -> bool:
    def inside(box: Box) -> float:
        left, top, right, bottom = (min(max(box[side], 0), 1) for side in SIDES)
        return (right - left) * (bottom - top)

    return inside(moved(box, knock, aspect)) < _LEAST_IN_VIEW * inside(box)


def _looks_outside(answer: Answer, knock: Knock) -> bool:
    """Whether two thirds of what the answer goes by have left the view."""
    if not answer.where:
        return False
    where = np.array(answer.where)
    where -= where.min()
    return bool(where[in_view(knock, *where.shape)].sum() < where.sum() / 3)

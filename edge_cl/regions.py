"""The parts of a frame that a picture learner reads: its crop, and its named regions."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.results import Knock

if TYPE_CHECKING:
    from PIL.Image import Image

Box: TypeAlias = dict[str, float]
"""`left`, `top`, `right` and `bottom`, as shares of the frame. With an `angle`, it is then turned that many degrees
clockwise about its centre."""

WHOLE = "whole"
"""In place of a region's name: the picture as it is, as one that has been cut already."""
SIDES = ("left", "top", "right", "bottom")
_SMALLEST = 0.01
# Twice the largest usual input of a backbone, so that shrinking the frame first leaves no trace.
_CUT_PIXELS = 448


@dataclass(frozen=True, slots=True)
class Layout:
    """A learner's `crop` and `regions`, both checked. Regions lie in the whole frame, not in the crop."""

    crop: Box | None = None
    regions: dict[str, Box] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.crop or self.regions)

    @property
    def parts(self) -> dict[str | None, Box | None]:
        """What is read of a frame. The part None is the crop or, if there are no regions either, the whole frame."""
        parts: dict[str | None, Box | None] = {None: self.crop} if self.crop or not self.regions else {}
        return parts | dict(self.regions.items())

    @property
    def share(self) -> float:
        """The least width or height of any part."""
        boxes = filter(None, self.parts.values())
        return min((min(box["right"] - box["left"], box["bottom"] - box["top"]) for box in boxes), default=1.0)

    @property
    def side(self) -> int:
        """The pixels that a frame's shorter side should keep when it is decoded for cutting."""
        return math.ceil(_CUT_PIXELS / self.share)

    def box(self, region: str | None) -> Box | None:
        """The part of that name, or an error that lists the regions."""
        parts = self.parts | {WHOLE: None}
        if (region is None or isinstance(region, str)) and region in parts:
            return parts[region]
        if not self.regions:
            raise InputError(f"This learner has no regions, so it has no {quote(region)}. Leave the region out.")
        fault = "Say which region of the frame is meant" if region is None else f"There is no region {quote(region)}"
        raise InputError(f"{fault}. The regions are {quote(list(self.regions), 200)}.")


def cut(frame: "Image", box: Box | None, knock: Knock | None = None) -> "Image":
    """That part of the frame, upright, from where a `knock` has moved it. What lies outside the frame is black."""
    from PIL import Image

    if knock:
        box = moved(box, knock, frame.width / frame.height)
    if box is None:
        return frame
    left, top, right, bottom = (box[side] * size for side, size in zip(SIDES, frame.size * 2, strict=True))
    if "angle" not in box:
        return frame.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
    width, height = math.ceil(right - left), math.ceil(bottom - top)
    cos, sin = math.cos(math.radians(box["angle"])), math.sin(math.radians(box["angle"]))
    x, y = (left + right - cos * width + sin * height) / 2, (top + bottom - sin * width - cos * height) / 2
    return frame.transform(
        (width, height), Image.Transform.AFFINE, (cos, -sin, x, sin, cos, y), Image.Resampling.BILINEAR
    )


def moved(box: Box | None, knock: Knock, aspect: float) -> Box:
    """Where a box, or the whole view, lies after a knock, in a frame that is `aspect` times as wide as high."""
    box = box or dict(zip(SIDES, (0.0, 0.0, 1.0, 1.0), strict=True))
    x, y = (box["left"] + box["right"] - 1) / 2, (box["top"] + box["bottom"] - 1) / 2
    cos, sin = math.cos(math.radians(knock.angle)), math.sin(math.radians(knock.angle))
    right = knock.right + (cos * x - sin * y / aspect) - x
    down = knock.down + (sin * x * aspect + cos * y) - y
    shifted = {side: box[side] + shift for side, shift in zip(SIDES, (right, down) * 2, strict=True)}
    angle = box.get("angle", 0) + knock.angle
    return shifted | {"angle": angle} if angle else shifted


def check_crop(name: str, value: object) -> Box | None:
    """Check the setting `crop`. False, "none" and anything empty mean the whole frame."""
    if value is False or (isinstance(value, str | list | tuple | dict) and value in ("none", "", [], (), {})):
        return None
    return check_box(name, value)


def check_regions(name: str, value: object) -> dict[str, Box]:
    """Check the setting `regions`."""
    if not isinstance(value, Mapping) or len(value) > limits.REGIONS:
        raise InputError(
            f"{name} is {quote(value)}, but must be up to {limits.REGIONS} names with boxes, "
            'such as {"left door": [0, 0.2, 0.5, 0.9]}.'
        )
    regions = {_check_name(region): check_box(f"The region {quote(region)}", box) for region, box in value.items()}
    if len(regions) < len(value):
        raise InputError("Two regions have the same name. Give each its own.")
    return regions


def check_box(name: str, value: object) -> Box:
    """Check a box that is given by the names of its sides, or as a list in their order, with the angle last."""
    given: Any = value
    if isinstance(value, Sequence) and len(value) in (4, 5):
        given = dict(zip((*SIDES, "angle"), value, strict=False))
    if not (isinstance(given, Mapping) and given.keys() - {"angle"} == {*SIDES} and all(map(_fits, given.values()))):
        raise InputError(
            f"{name} is {quote(value)}, but must be four numbers from 0 to 1: left, top, right, bottom. "
            "An angle in degrees may follow."
        )
    box = {side: float(given[side]) for side in SIDES}
    left, top, right, bottom = box.values()
    if angle := math.remainder(given.get("angle", 0), 360):
        box["angle"] = angle
    # A long box that is turned can lie inside the frame although, unturned, it would not.
    inside = ((left + right) / 2, (top + bottom) / 2) if angle else (left, top, right, bottom)
    if not all(0 <= share <= 1 for share in inside) or max(right - left, bottom - top) > 2:
        raise InputError(f"{name} lies outside the frame. Its sides are shares from 0 to 1, not pixels.")
    if round(min(right - left, bottom - top), 9) < _SMALLEST:
        raise InputError(
            f"{name} is too small. Right must be at least {_SMALLEST} more than left, and bottom than top."
        )
    return box


@dataclass(frozen=True, slots=True)
class Effect:
    """What another layout means for a learner's `lessons`. They are `stale` if they show what it no longer reads."""

    changed: bool
    lessons: int
    stale: bool
    message: str


def effect(before: Layout, after: Layout, lessons: int, keeps_samples: bool = False) -> Effect:
    """Say what it means for the lessons if the learner reads `after` in place of `before`."""
    if before == after:
        return Effect(False, lessons, False, "Nothing changes.")
    if not lessons:
        return Effect(True, 0, False, "Nothing has been taught yet, so no lesson is affected.")
    old, new = list(before.parts.values()), list(after.parts.values())
    stay = "Its lesson stays" if lessons == 1 else f"Its {lessons:,} lessons stay"
    if all(box in old for box in new):
        return Effect(True, lessons, False, f"{stay}, and what it reads from now on, it has read before.")
    if before and after.regions and (before.regions or before.crop in new):
        advice = "A new or moved part is answered well only if it frames its thing as the taught ones did."
        return Effect(True, lessons, False, f"{stay}, shared by all regions. {advice}")
    seen = "the regions" if before.regions else "the old crop" if before.crop else "the whole frame"
    remedy = "Reteach it from its kept samples" if keeps_samples and not after.regions else "Teach every label again"
    message = f"{stay}, but of {seen}, which it will no longer see, so answers may be wrong. {remedy}, or change back."
    return Effect(True, lessons, True, message)


def _check_name(name: object) -> str:
    text = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if not (0 < len(text) <= limits.NAME_CHARACTERS and text.isprintable()):
        raise InputError(f"{quote(name)} cannot name a region. Use 1 to {limits.NAME_CHARACTERS} printable characters.")
    if text == WHOLE:
        raise InputError(f"{WHOLE!r} stands for the whole picture. Give the region another name.")
    return text


def _fits(value: Any) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and abs(value) < 1e9  # NaN is not

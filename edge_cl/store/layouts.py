"""A change of crop or regions, as a step that can be undone. A region has an id, which a rename keeps."""

import logging
from dataclasses import asdict
from itertools import count
from typing import Any

from edge_cl.regions import SIDES, Box, Layout, effect
from edge_cl.store.events import Record
from edge_cl.store.timeline import Timeline

logger = logging.getLogger("edge_cl")

SAME_REGION = 0.5  # A name that goes and one that comes are one region if their boxes overlap this much.


def layout_of(timeline: Timeline) -> Layout:
    return Layout(timeline.settings.crop, timeline.settings.regions)


def region_ids(timeline: Timeline) -> dict[str, str]:
    """A region's id is the name that it first had."""
    stored = timeline.database.get("region_ids") or {}
    return {name: stored.get(name, name) for name in timeline.settings.regions}


def taught_layout(timeline: Timeline) -> Layout:
    """What the lessons were taught through: an earlier layout, if none has been given since it was left."""
    noted = timeline.database.get("stale_layout")
    if noted and noted["lessons"] == timeline.state.lessons:
        return Layout(**noted["taught"])
    return layout_of(timeline)


def assume_taught_layout(timeline: Timeline, layout: Layout) -> None:
    """Within a transaction: if it is not on record what the lessons were taught through, it was this."""
    if timeline.database.get("layout_unknown"):
        noted = {"taught": asdict(layout), "lessons": timeline.state.lessons}
        timeline.put({"layout_unknown": False, "stale_layout": noted})


def change_layout(timeline: Timeline, after: Layout, keeps_samples: bool, group: str | None) -> None:
    """Within a transaction: set another layout, and say what that means for the lessons."""
    before, taught, lessons = layout_of(timeline), taught_layout(timeline), timeline.state.lessons
    if after == before:
        return
    outcome = effect(taught, after, lessons, keeps_samples)
    renamed = _renamed(before.regions, after.regions)
    values: dict[str, Any] = {
        "layout": asdict(after),
        "region_ids": _new_ids(region_ids(timeline), renamed, list(after.regions)),
        "stale_layout": {"taught": asdict(taught), "lessons": lessons} if outcome.stale else None,
    }
    earlier = {key: timeline.database.get(key) for key in values}
    earlier |= {"layout": asdict(before), "region_ids": region_ids(timeline)}
    detail = {
        "stale": outcome.stale,
        "message": outcome.message if outcome.changed else "It reads again what its lessons showed.",
        "crop": before.crop != after.crop,
        "added": [name for name in after.regions if name not in before.regions and name not in renamed.values()],
        "removed": [name for name in before.regions if name not in after.regions and name not in renamed],
        "moved": [name for name, box in after.regions.items() if before.regions.get(name, box) != box],
        "renamed": renamed,
    }
    meta = {key: [earlier[key], value] for key, value in values.items()}
    timeline.record(Record("crop", detail=detail, group=group, effect={"meta": meta}))
    timeline.put(values)
    if outcome.stale:
        logger.warning("%s", outcome.message)


def _renamed(before: dict[str, Box], after: dict[str, Box]) -> dict[str, str]:
    """Old name to new. A box that is the very same under another name is renamed even if that name was in use."""
    unchanged = {name for name, box in before.items() if after.get(name) == box}
    pairs = [
        (_overlap(before[old], after[new]), old, new)
        for old in before.keys() - unchanged
        for new in after.keys() - unchanged
        if before[old] == after[new] or (old not in after and new not in before)
    ]
    renamed: dict[str, str] = {}
    for overlap, old, new in sorted(pairs, reverse=True):
        if overlap >= SAME_REGION and old not in renamed and new not in renamed.values():
            renamed[old] = new
    return renamed


def _overlap(one: Box, other: Box) -> float:
    """Intersection over union, of the boxes unturned."""

    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    starts = (max(one[side], other[side]) for side in SIDES[:2])
    ends = (min(one[side], other[side]) for side in SIDES[2:])
    shared = area(*starts, *ends)
    return shared / (sum(area(*(box[side] for side in SIDES)) for box in (one, other)) - shared)


def _new_ids(ids: dict[str, str], renamed: dict[str, str], names: list[str]) -> dict[str, str]:
    kept = {name: id for name, id in ids.items() if name in names and name not in renamed}
    kept |= {new: ids[old] for old, new in renamed.items()}
    for name in names:
        if name not in kept:
            candidates = (name if n == 1 else f"{name} {n}" for n in count(1))
            kept[name] = next(free for free in candidates if free not in kept.values())
    return {name: kept[name] for name in names}

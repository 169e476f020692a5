"""All that a learner knows of what its camera sees."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from edge_cl.scene.references import MOST_REFERENCES, Reference, References
from edge_cl.types import Arrays, Grid

_PREFIX = "scene."
_SETTLED_AMOUNTS = 8  # One amount is often close to the last, so two say little.


class Scene(NamedTuple):
    """References of the lessons that were `whole` pictures, of those that were `parts`, and of the parts' `frames`.

    A frame's grid is finer than a lesson's, because a small region must be followed more precisely than the head reads.
    A scene never changes, so it is read without the learner's lock.
    """

    whole: References = References()
    parts: References = References()
    frames: References = References()

    @classmethod
    def of(cls, lessons: Iterable[tuple[Grid, float, str]], cut: bool = False) -> "Scene":
        """From each lesson's grid, label and id, where its frame is no longer known."""
        scene = cls()
        for grid, label, lesson_id in lessons:
            if label >= 0:  # What was taught as unknown is no view of the scene.
                scene = scene.taught(Reference(grid, label, lesson_id), cut)
        return scene

    @property
    def has_fixed_frames(self) -> bool:
        """A part that is found in place adds no frame, so the frames alone may be too few to tell."""
        return bool(self.frames) and (self.frames.is_fixed or self.parts.is_fixed)

    def for_lesson(self, label: float | None, is_amount: bool) -> "Scene":
        """The scene in which a lesson is looked for. `label` is None if it is a new one.

        That the whole picture has moved may be the very thing that is being taught. So a lesson that says something
        new is taken as it is, until enough others have differed without moving.
        """
        seen = {reference.label for reference in self.whole}
        is_settled = len(seen) >= (_SETTLED_AMOUNTS if is_amount else 2)
        return self if is_settled or label in seen else self._replace(whole=References())

    def taught(self, lesson: Reference, cut: bool = False, frame: Grid | None = None) -> "Scene":
        if not cut:
            return self._replace(whole=self.whole.taught(lesson))
        frames = self.frames if frame is None else self.frames.taught(lesson._replace(grid=frame))
        return Scene(self.whole, self.parts.taught(lesson), frames)

    def without_lessons(self, ids: Iterable[str | None]) -> "Scene":
        going = set(ids)
        return self._changed(lambda reference: None if reference.id in going else reference)

    def without_label(self, number: int, heir: int | None = None) -> "Scene":
        """Later labels move up by one. The label's references go with it, unless an `heir` takes them."""

        def renumbered(reference: Reference) -> Reference | None:
            label = heir if reference.label == number else reference.label
            return None if label is None else reference._replace(label=label - (label > number))

        return self._changed(renumbered)

    def joined(self, theirs: "Scene", numbers: Mapping[int, int]) -> "Scene":
        """With another learner's references, of those labels that have a number here. Any known already count once."""

        def join(ours: References, others: References) -> References:
            known = {reference.grid.tobytes() for reference in ours}
            taken = (one for one in others if one.label in numbers and one.grid.tobytes() not in known)
            return reduce(References.taught, (one._replace(label=numbers[int(one.label)]) for one in taken), ours)

        return Scene(join(self.whole, theirs.whole), join(self.parts, theirs.parts), self.frames)

    def to_share(self) -> "Scene":
        """Without the lessons' ids, and without the frames, which show more than the lessons did."""
        return Scene(self.whole, self.parts)._changed(lambda reference: reference._replace(id=""))

    def save(self) -> Arrays:
        return {
            f"{_PREFIX}{name}.{field}": np.array(values)
            for name, references in self._asdict().items()
            for field, values in zip(Reference._fields, zip(*references, strict=True), strict=False)
        }

    @classmethod
    def load(cls, arrays: Arrays) -> "Scene":
        """From any arrays, among which may be those of `save`. If those are unsound, it raises `ValueError`."""

        def references(name: str) -> References:
            if f"{_PREFIX}{name}.grid" not in arrays:
                return References()
            grids, labels, ids, lessons = (arrays[f"{_PREFIX}{name}.{field}"] for field in Reference._fields)
            if (grids.ndim, grids.dtype.name) != (4, "int8") or not grids.size or len(grids) > MOST_REFERENCES:
                raise ValueError("These are no grids of a scene.")
            rows = zip(grids, labels.tolist(), ids.tolist(), lessons.tolist(), strict=True)
            return References(Reference(grid, float(label), str(id), int(count)) for grid, label, id, count in rows)

        return cls(*map(references, cls._fields))

    def _changed(self, change: Callable[[Reference], Reference | None]) -> "Scene":
        return Scene(*(References(filter(None, map(change, references))) for references in self))

"""A few of the lessons' grids, against which a picture is matched."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_cl.scene.maps import as_map, blend, is_plain, matches
from edge_cl.types import CELL_LENGTH, Grid, Mask, Matrix

MOST_REFERENCES = 24
LEAST_MATCH = 0.15
"""Other scenes, fog and blank pictures match at about 0.1 or less. The same scene by night, or a year on, has more."""
_FIXED_MATCH = 0.35
"""Lessons of a fixed camera match those of other labels at 0.4 to 0.9, and objects and close-ups mostly below 0.3."""
_FIXED_SHARE = 2 / 3
_ACROSS_LABELS = 0.75  # Two labels' grids must be this much more alike than one label's, for one of them to go.


class Reference(NamedTuple):
    """A lesson's grid, which stands for `lessons` of its label. That is the label's number, or the value taught."""

    grid: Grid
    label: float
    id: str
    lessons: int = 1


class References:
    """The most diverse of the grids taught, oldest first. So a camera that was turned and taught anew has two views.

    They never change: each change gives new ones.
    """

    def __init__(self, references: Iterable[Reference] = (), maps: Matrix | None = None) -> None:
        self._references = tuple(references)
        self._maps = maps

    def __len__(self) -> int:
        return len(self._references)

    def __iter__(self) -> Iterator[Reference]:
        return iter(self._references)

    @property
    def maps(self) -> Matrix:
        """One for each reference. Each is made by itself, so that a reopened scene has the very same bits."""
        if self._maps is None:
            self._maps = np.array([as_map(reference.grid) for reference in self])
        return self._maps

    @cached_property
    def is_fixed(self) -> bool:
        """Whether most lessons show the same place as one of another label, or as any other if all have one label.

        Bursts of one object each do not make a fixed camera: the next picture of it may well be taken elsewhere.
        Nor do plain pictures, which all match: a thing before a bare wall is unusual, and not in the camera's way.
        """
        if len(self) < 2:
            return False
        same_label = self._same_label()
        counted = ~np.eye(len(self), dtype=bool) if same_label.all() else ~same_label
        is_shared = ((matches(self.maps, self.maps) >= _FIXED_MATCH) & counted).any(axis=1)
        lessons = np.array([0 if is_plain(reference.grid) else reference.lessons for reference in self])
        return bool(lessons[is_shared].sum() >= _FIXED_SHARE * lessons.sum() > 0)

    def lacks(self, grid: Grid, least: float = LEAST_MATCH) -> bool:
        """Whether a picture shows none of them."""
        return not self or bool(matches(as_map(grid), self.maps).max() < least)

    def usual(self, grid: Grid) -> Grid:
        """The mean of the grids that are most like this one."""
        mean = blend(self._grids(), matches(as_map(grid), self.maps)[0])
        return np.rint(CELL_LENGTH * mean).astype(np.int8)

    def telling_cells(self) -> Mask:
        """Those in which the labels differ clearly more than in most."""
        grids = self._grids()
        means = np.array([grids[own].mean(axis=0) for own in np.unique(self._same_label(), axis=0)])
        spread = means.var(axis=0).sum(axis=-1)
        return spread > 2 * np.median(spread)

    def taught(self, new: Reference) -> "References":
        """With one more reference. If that is one too many, the older of the two that are most alike goes."""
        if not self:
            return References([new])
        grown = References([*self, new], np.concatenate([self.maps, as_map(new.grid)[None]]))
        return grown if len(grown) <= MOST_REFERENCES else grown._thinned()

    def _thinned(self) -> "References":
        same_label = self._same_label()
        alike = matches(self.maps, self.maps) * np.where(same_label, 1, _ACROSS_LABELS)
        alike[np.tril_indices(len(self))] = -np.inf
        older, newer = divmod(int(alike.argmax()), len(self))
        references = list(self)
        if same_label[older, newer]:
            lessons = references[older].lessons + references[newer].lessons
            references[newer] = references[newer]._replace(lessons=lessons)
        del references[older]
        return References(references, np.delete(self.maps, older, axis=0))

    def _grids(self) -> Matrix:
        return np.array([reference.grid for reference in self], np.float32)

    def _same_label(self) -> Mask:
        labels = np.array([reference.label for reference in self])
        return labels[:, None] == labels
